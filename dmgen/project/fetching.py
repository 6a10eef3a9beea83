"""The fetchers of a project."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from dmgen.catalog.finding import normal_name, visible_entries
from dmgen.catalog.source import Context
from dmgen.errors import DmError, DmErrors, collecting, suggest
from dmgen.fetchers.outcome import Fetched, NotFound
from dmgen.project.project import Project
from dmgen.settings.fetching import Declared, Fetching, load_fetching


def list_fetchers(project: Project, name: str | None = None, *, past_faults: bool = False) -> list[Declared]:
    """All of them, or those that a fetcher's ID or a service's name means. Raises DmErrors for faulty settings."""
    found: list[Declared] = []
    errors: list[DmError] = []
    for service, folder in _services(project).items():
        if name is None or f"{name}.".startswith(f"{service}."):
            with collecting(errors):
                found += load_fetching(folder, service).fetchers
    if errors and not past_faults:
        raise DmErrors(errors)
    chosen = [each for each in found if name in (None, each.id, each.service)]
    if name is not None and not chosen:
        known = [each.id for each in list_fetchers(project)]
        raise DmError(f"There is no fetcher `{name}`.", hint=suggest(name, known, "fetchers"))
    return chosen


def run_fetcher(project: Project, fetcher: Declared, *, entity: str | None = None, full: bool = False) -> Fetched:
    """If it raises, the store is as it was."""
    from dmgen.fetchers.job import Job

    try:
        return Job(_context(project), _fetching(project, fetcher.service), fetcher, entity, full).run()
    finally:
        project.store.trim()


def run_fetchers(
    project: Project, fetchers: Sequence[Declared], *, entity: str | None = None, full: bool = False
) -> Iterator[Fetched]:
    """One that fails does not stop the rest. An entity need be known to only one of them."""
    errors: list[DmError] = []
    if entity is not None and not (entity := entity_key(entity)):
        raise DmError("An entity's key cannot be empty.")
    for fetcher in fetchers:
        with collecting(errors):
            yield run_fetcher(project, fetcher, entity=entity, full=full)
    if len(errors) < len(fetchers):
        errors = [each for each in errors if not isinstance(each, NotFound)]
    if errors:
        raise DmErrors(errors)


def entity_key(typed: str) -> str:
    """Return a key that a person typed in the form in which keys are stored."""
    return unicodedata.normalize("NFC", typed.strip())


def check_fetchers(project: Project) -> None:
    """Raises DmErrors with the faults that show without fetching."""
    errors: list[DmError] = []
    for feed in (feed for fetcher in list_fetchers(project) for feed in fetcher.sources):
        from dmgen.fetchers.fetch.template import Template

        with collecting(errors):
            Template(feed)
    if errors:
        raise DmErrors(errors)


def forget_source(project: Project, name: str) -> list[str]:
    from dmgen.fetchers.job import forget

    service = next((each for each in _services(project) if f"{name}.".startswith(f"{each}.")), name.partition(".")[0])
    return forget(_context(project), _fetching(project, service), name)


def _services(project: Project) -> dict[str, Path]:
    folder = project.root / "sources"
    entries = visible_entries(folder) if folder.is_dir() else []
    return {normal_name(entry.name): Path(entry.path) for entry in entries if entry.is_dir()}


def _fetching(project: Project, service: str) -> Fetching:
    return load_fetching(_services(project).get(service, project.root / "sources" / service), service)


def _context(project: Project) -> Context:
    return Context(project.root, project.settings.timezone, project.store, False, project.options.progress)
