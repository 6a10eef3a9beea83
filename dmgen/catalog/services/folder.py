"""The service of a folder under sources/. It lists the folder's tables, and closes those that are unsafe to read."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from dmgen.catalog.access.guarded_files import GuardedFiles
from dmgen.catalog.services.dispatch import FolderContents, as_duckdb_file, builtin_service
from dmgen.catalog.source import BrokenSource, DuplicateSource, ServiceProvider, Source, SourceContext
from dmgen.catalog.sources.discovery import normalize_name
from dmgen.catalog.sources.files import FileSource, InputSource, container_format, tables_inside
from dmgen.errors import DmError, closest_name, suggest
from dmgen.settings.service import TableSettings
from dmgen.threads import OnceCache


class FolderService(ServiceProvider):
    """A folder's data files, the tables that its service.toml declares, and those of its backend.

    An installed package's service is one too, and its folder need not exist.
    """

    def __init__(self, folder: Path, context: SourceContext, guarded_files: GuardedFiles) -> None:
        self._contents = FolderContents(folder, context)
        self._name = self._contents.name
        self._context = context
        self._guarded_files = guarded_files
        self._cache = OnceCache()
        # A project's own sources/User has the uploads too, but an upload never replaces one of its tables.
        self._uploads = builtin_service("User", context) if self._name == "User" else None

    def sources(self, table_id: str | None = None) -> dict[str, Source]:
        by_id: dict[str, Source] = {}
        for outer in self._top_level_sources():
            if table_id is None or f"{table_id}.".startswith(f"{outer.id}.") or isinstance(outer, BrokenSource):
                for source in self._cache.get(("tables of", id(outer)), partial(self._tables_of, outer)):
                    by_id[source.id] = self._duplicate(by_id[source.id], source) if source.id in by_id else source
        return (self._uploads.sources(table_id) if self._uploads else {}) | by_id

    def is_quick_to_list(self) -> bool:
        with suppress(DmError, OSError):
            return self._contents.backend() is None
        return True

    def messages(self) -> Collection[str]:
        backend = self._contents.backend() if self._is_allowed() else None
        return backend.messages() if backend else ()

    def send(self, message: str, arguments: Mapping[str, object]) -> object:
        backend = self._contents.backend()
        assert backend
        return backend.send(message, arguments)

    def watched_paths(self) -> list[Path]:
        with suppress(DmError, OSError):
            return [path for source in self._contents.static_sources() for path in source.watched_paths()]
        return []

    def polled_ids(self) -> list[str]:
        # A view in a DuckDB file may depend on the clock, or on other files.
        polled = (each for each in self._top_level_sources() if each.is_polled or as_duckdb_file(each))
        return [table.id for source in polled for table in self._expand_container(source)]

    def _is_allowed(self) -> bool:
        return self._context.user.is_allowed_by(self._contents.settings().allow)

    def _top_level_sources(self) -> list[Source]:
        """Return the sources that are known without opening a data file, so a workbook counts as one."""
        return self._cache.get("top level", self._list_sources)

    def _list_sources(self) -> list[Source]:
        try:
            files = self._contents.data_files()
        except OSError as error:
            return [self._broken("", DmError(f"Cannot list sources/{self._name}: {error.strerror}."))]
        try:
            if not self._is_allowed():
                return [self._broken("", DmError(f"{self._name} is closed."), allow=self._contents.settings().allow)]
            return self._check_unmatched_settings(self._contents.static_sources() + self._backend_sources())
        except DmError as error:
            # The settings may restrict any of the tables, so none can be read without them.
            return [self._broken(name, error) for name in ["", *(name for name, _ in files)]]

    def _backend_sources(self) -> list[Source]:
        backend = self._contents.backend()
        try:
            return list(backend.sources().values()) if backend else []
        except DmError as error:
            return [self._broken("", error)]

    def _tables_of(self, outer: Source) -> list[Source]:
        return [self._close_if_guarded(source, outer).for_reading() for source in self._expand_container(outer)]

    def _expand_container(self, source: Source) -> list[Source]:
        source = as_duckdb_file(source) or source
        if not isinstance(source, FileSource) or not container_format(source):
            return [source]
        name, contents = self._table_name(source), self._contents
        expand = partial(tables_inside, source, name, contents.declared_tables(), contents.source_fields)
        return self._cache.get((name, source.discovered_path), expand)

    def _close_if_guarded(self, source: Source, outer: Source) -> Source:
        """Close a data file with no rules of its own, if it would expose what another table or some code hides."""
        settings = source.settings
        if isinstance(source, FileSource) and source.id != outer.id and self._reads_table_with_rules(source, outer):
            source.settings = replace(settings, allow=())
        if not isinstance(source, FileSource) or not source.discovered_path or settings.has_rules:
            return source
        if self._guarded_files.covers(source.discovered_path, settings.table or settings.sheet):
            source.settings = replace(settings, allow=())
        elif cause := self._guarded_files.unresolved_rule(source.discovered_path):
            message = f"{source.id} is closed, because access rules that cannot be evaluated may cover its file."
            return self._broken(self._table_name(source), DmError(message, hint=cause))
        return source

    def _reads_table_with_rules(self, source: FileSource, outer: Source) -> bool:
        """Return whether a table of a database file shows the rows of one that has rules, and has none itself."""
        own_name, prefix = source.settings.table, f"{self._table_name(outer)}."
        declared = self._contents.declared_tables().items()
        ruled = {name.removeprefix(prefix) for name, table in declared if name.startswith(prefix) and table.has_rules}
        # The rules of the whole file already hold for its views.
        path = None if outer.settings.has_rules else source.discovered_path
        if not own_name or own_name in ruled or not (ruled or (path and self._guarded_files.covers(path, None))):
            return False
        from dmgen.catalog.access.related_tables import tables_sharing_rows  # noqa: PLC0415 (few projects need it)

        names = tables_sharing_rows(source)
        return any(normalize_name(name) in ruled or (path and self._guarded_files.covers(path, name)) for name in names)

    def _check_unmatched_settings(self, sources: list[Source]) -> list[Source]:
        """Add an error for each [tables.NAME] that matches no table.

        It may be a misspelling, so the table with the closest name fails too, and is not read without its settings.
        """
        # A broken backend lists no tables, so the settings may well be for those.
        is_complete = not any(isinstance(source, BrokenSource) and source.id == self._name for source in sources)
        names = [self._table_name(source) for source in sources]
        declared, backend = self._contents.declared_tables(), self._contents.backend()
        for name in sorted(declared.keys() - names):
            containers = [source for source in sources if name.startswith(f"{self._table_name(source)}.")]
            inner = [table for container in containers for table in self._expand_container(container)]
            if any(self._table_name(table) == name or isinstance(table, BrokenSource) for table in inner):
                continue
            candidates = [other for other in (*names, *map(self._table_name, inner)) if other not in declared]
            closest = closest_name(name, candidates)
            is_unmatched = closest or not (backend and backend.lists_per_user)
            if is_unmatched and (is_complete or (closest and declared[name].has_rules)):
                _, _, location, _ = self._contents.source_fields(name)
                hint = suggest(name, candidates) or "give it a `path`, a `url` or a `database`"
                error = DmError(f"{location} names no file or table of the service.", hint=hint)
                sources = [*(self._broken(each, error) for each in (name, closest) if each), *sources]
        return sources

    def _table_name(self, source: Source) -> str:
        return source.id.removeprefix(f"{self._name}.")

    def _broken(self, name: str, error: DmError, allow: tuple[str, ...] | None = None) -> BrokenSource:
        """Return a source that raises the error. With an empty name, it stands for the whole service."""
        table_id = f"{self._name}.{name}" if name else self._name
        return BrokenSource(table_id, TableSettings(allow=allow), "", self._context, error)

    def _duplicate(self, first: Source, second: Source) -> Source:
        if isinstance(first, BrokenSource):
            return first
        both = " and ".join(_describe_source(source, self._context.root) for source in (first, second))
        error = DmError(f"{both} are both the table {first.id}.", hint="rename one, or start its name with _")
        return DuplicateSource(first.id, TableSettings(), "", self._context, error)


def _describe_source(source: Source, root: Path) -> str:
    if isinstance(source, FileSource) and source.discovered_path:
        return source.discovered_path.relative_to(root).as_posix()
    return source.settings_location if isinstance(source, InputSource | BrokenSource) else source.origin()
