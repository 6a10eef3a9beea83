"""The tables of a project, by ID."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TypeVar, cast

from dmgen.cache.digests import digest
from dmgen.cache.store import Store
from dmgen.catalog.finding import visible_entries
from dmgen.catalog.folder_service import FolderService, normal_name
from dmgen.catalog.source import Broken, Clash, Context, Provider, Rows, Source
from dmgen.catalog.table import LoadedTable
from dmgen.catalog.vega import VegaService
from dmgen.errors import DmError, suggest
from dmgen.formats.names import split_name
from dmgen.plan.types import matching_names
from dmgen.settings.project import Settings

T = TypeVar("T")


class Catalog:
    """One for each build: every source is asked once, and its answer or its fault is kept. Threads may share it."""

    def __init__(
        self,
        root: Path,
        settings: Settings,
        store: Store,
        *,
        offline: bool = False,
        progress: Callable[[str], None] | None = None,
    ) -> None:
        self._context = Context(root.absolute(), settings.timezone, store, offline, progress)
        self._listing = threading.RLock()
        self._locks: dict[str, threading.RLock] = {}
        self._outcomes: dict[tuple[str, str], object] = {}

    def ids(self) -> list[str]:
        """Sorted. A table that cannot be read is listed too, and fails when it is loaded."""
        with self._listing:
            sources = [source for provider in self._providers.values() for source in provider.sources().values()]
        if clash := next((source for source in sources if isinstance(source, Clash)), None):
            raise _anew(clash.error)
        return sorted(source.id for source in sources if source.id not in self._providers)

    def faults(self) -> list[DmError]:
        """What is wrong with the services' settings and code, as far as listing their tables shows."""
        with self._listing:
            sources = [source for provider in self._providers.values() for source in provider.sources().values()]
        errors = {id(source.error): source.error for source in sources if isinstance(source, Broken)}
        return [*map(_anew, errors.values())]

    def fingerprint(self, table_id: str) -> str:
        """That of `load`, but without parsing a file."""
        source = self._source(table_id)
        if isinstance(loaded := self._outcomes.get(("load", source.id)), LoadedTable):
            return loaded.fingerprint
        return self._once("fingerprint", source, lambda: _fingerprint(source, source.version()))

    def load(self, table_id: str) -> LoadedTable:
        """For an ID that `ids` lacks, the fault says why: its service or its file may be broken."""
        source = self._source(table_id)
        return self._once("load", source, lambda: _loaded(source, source.rows()))

    def watched_paths(self) -> list[Path]:
        """Files and folders whose changes change tables. Some may not exist yet."""
        folder = self._context.root / "sources"
        with self._listing:
            paths = {path for provider in self._providers.values() for path in provider.watched_paths()}
        inside = folder.resolve()
        return [folder, *sorted({path.resolve() for path in paths if not path.resolve().is_relative_to(inside)})]

    def polled_ids(self) -> list[str]:
        """The tables whose changes show only in their fingerprints, from a new catalog."""
        with self._listing:
            return sorted(table_id for provider in self._providers.values() for table_id in provider.polled_ids())

    @cached_property
    def _providers(self) -> dict[str, Provider]:
        folder = self._context.root / "sources"
        providers: dict[str, Provider] = {"Vega": VegaService(self._context)}
        for entry in visible_entries(folder) if folder.is_dir() else []:
            if entry.is_dir():
                providers[normal_name(entry.name)] = FolderService(Path(entry.path), self._context)
        return providers

    def _source(self, table_id: str) -> Source:
        with self._listing:
            owners = [provider for name, provider in self._providers.items() if table_id.startswith(f"{name}.")]
            sources = {name: source for owner in owners for name, source in owner.sources(table_id).items()}
        if table_id in sources:
            return sources[table_id]
        holders = [each for each in sources.values() if isinstance(each, Broken) and table_id.startswith(f"{each.id}.")]
        if holders:
            return holders[-1]
        raise DmError(f"There is no table `{table_id}`.", hint=self._hint(table_id))

    def _hint(self, table_id: str) -> str | None:
        folder = self._context.root / "sources"
        for entry in visible_entries(folder) if folder.is_dir() else []:
            stem, kind = split_name(entry.name)
            if kind and entry.is_file() and stem in table_id.split("."):
                return f"a data file belongs in a service's folder: sources/Data/{entry.name} is `Data.{stem}`"
        return suggest(table_id, self.ids(), "tables")

    def _once(self, job: str, source: Source, work: Callable[[], T]) -> T:
        with self._locks.setdefault(source.id, threading.RLock()):
            if (job, source.id) not in self._outcomes:
                try:
                    self._outcomes[job, source.id] = self._outcomes.get(("fault", source.id)) or work()
                except DmError as error:
                    self._outcomes[job, source.id] = error
                    if job == "fingerprint":
                        self._outcomes["fault", source.id] = error
            outcome = self._outcomes[job, source.id]
        if isinstance(outcome, DmError):
            raise _anew(outcome)
        return cast(T, outcome)


def _anew(error: DmError) -> DmError:
    """Each program that meets a fault gives it a place of its own."""
    return DmError(error.message, error.span, error.hint)


def _fingerprint(source: Source, version: str) -> str:
    return digest(version, source.origin(), source.settings.description, source.settings.default_range)


def _loaded(source: Source, rows: Rows) -> LoadedTable:
    parsed, default_range = rows.parsed, source.settings.default_range
    return LoadedTable(
        id=source.id,
        fingerprint=_fingerprint(source, rows.version),
        schema=parsed.schema,
        data=parsed.parts,
        doubts=parsed.doubts,
        origin=source.origin(),
        description=source.settings.description,
        notes=parsed.notes,
        range_column=_range_column(default_range.column, source, rows) if default_range else None,
        range_last=default_range.last if default_range else None,
        parsed=rows.fresh,
    )


def _range_column(written: str, source: Source, rows: Rows) -> str:
    import pyarrow as pa

    schema, start = rows.parsed.schema, f"`default_range` under {source.home} names `{written}`"
    if not (names := matching_names(written, schema.names)):
        raise DmError(f"{start}, which is not a column.", hint=suggest(written, schema.names, "columns"))
    kind, doubt = schema.field(names[0]).type, rows.parsed.doubts.get(names[0])
    if not (pa.types.is_date(kind) or pa.types.is_timestamp(kind) or pa.types.is_null(kind)):
        raise DmError(f"{start}, which does not hold dates.", hint=doubt.message if doubt else None)
    return names[0]
