"""`dmgen fetch`: lists, checks and runs the fetchers of a project."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from dmgen.catalog.source import SourceContext
from dmgen.catalog.sources.discovery import normalize_name, visible_entries
from dmgen.errors import DmError, DmErrors, collect_errors, suggest
from dmgen.fetchers.result import EntityNotFound, FetchResult
from dmgen.project.project import Project
from dmgen.settings.fetchers import FetcherDefinition, ServiceFetchers, load_fetchers


def list_fetchers(project: Project, name: str | None = None, *, skip_errors: bool = False) -> list[FetcherDefinition]:
    """Return all fetchers, or those with this ID or service name. Invalid settings raise DmErrors by default."""
    found: list[FetcherDefinition] = []
    errors: list[DmError] = []
    for service, folder in _service_folders(project).items():
        if name is None or f"{name}.".startswith(f"{service}."):
            with collect_errors(errors):
                found += load_fetchers(folder, service).fetchers
    if errors and not skip_errors:
        raise DmErrors(errors)
    chosen = [each for each in found if name in (None, each.id, each.service)]
    if name is not None and not chosen:
        known = [each.id for each in list_fetchers(project)]
        raise DmError(f"There is no fetcher `{name}`.", hint=suggest(name, known, "fetchers"))
    return chosen


def run_fetcher(
    project: Project, fetcher: FetcherDefinition, *, entity: str | None = None, full: bool = False
) -> FetchResult:
    """Run one fetcher. If it fails, the entity store is unchanged."""
    from dmgen.fetchers.job import FetchJob  # noqa: PLC0415 (`check` and the server only list fetchers)

    settings = _fetch_settings(project, fetcher.service)
    try:
        return FetchJob(_source_context(project), settings, fetcher, entity, full).run()
    finally:
        project.store.trim()


def run_fetchers(
    project: Project, fetchers: Sequence[FetcherDefinition], *, entity: str | None = None, full: bool = False
) -> Iterator[FetchResult]:
    """Run the fetchers, and raise their errors at the end. Only one of them needs to know `entity`."""
    errors: list[DmError] = []
    if entity is not None and not (entity := entity_key(entity)):
        raise DmError("An entity's key cannot be empty.")
    for fetcher in fetchers:
        with collect_errors(errors):
            yield run_fetcher(project, fetcher, entity=entity, full=full)
    if len(errors) < len(fetchers):
        errors = [each for each in errors if not isinstance(each, EntityNotFound)]
    if errors:
        raise DmErrors(errors)


def entity_key(typed: str) -> str:
    """Normalize a key that a person typed to the form in which keys are stored."""
    return unicodedata.normalize("NFC", typed.strip())


def check_fetchers(project: Project) -> None:
    """Raise DmErrors for the errors that can be found without fetching."""
    errors: list[DmError] = []
    for source in (source for fetcher in list_fetchers(project) for source in fetcher.sources):
        from dmgen.fetchers.fetch.transform import RecordTransform  # noqa: PLC0415 (only projects with fetchers)

        with collect_errors(errors):
            RecordTransform(source)
    if errors:
        raise DmErrors(errors)


def forget_source(project: Project, name: str) -> list[str]:
    """Remove the stored records of a fetcher or source, and return the IDs of the sources that were removed."""
    from dmgen.fetchers.job import forget  # noqa: PLC0415 (as in `run_fetcher`)

    services = (each for each in _service_folders(project) if f"{name}.".startswith(f"{each}."))
    service = next(services, name.partition(".")[0])
    return forget(_source_context(project), _fetch_settings(project, service), name)


def _service_folders(project: Project) -> dict[str, Path]:
    folder = project.root / "sources"
    entries = visible_entries(folder) if folder.is_dir() else []
    return {normalize_name(entry.name): Path(entry.path) for entry in entries if entry.is_dir()}


def _fetch_settings(project: Project, service: str) -> ServiceFetchers:
    return load_fetchers(_service_folders(project).get(service, project.root / "sources" / service), service)


def _source_context(project: Project) -> SourceContext:
    return SourceContext(project.root, project.settings.timezone, project.store, False, project.options.progress)
