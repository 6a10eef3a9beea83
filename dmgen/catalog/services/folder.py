"""A folder under sources/: its data files, what its service.toml declares, and the code or the process behind it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from dmgen.catalog.access.guarded_files import GuardedFiles
from dmgen.catalog.source import BrokenSource, DuplicateSource, ServiceBackend, ServiceProvider, Source, SourceContext
from dmgen.catalog.sources.discovery import data_files_in, normalize_name
from dmgen.catalog.sources.files import FileSource, InputSource, container_format, tables_inside
from dmgen.errors import DmError, closest_name, suggest
from dmgen.formats.request import toml_key
from dmgen.settings.service import ServiceSettings, TableSettings, load_service_settings

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


# MERGED: The services that installed packages offer.


_ENTRY_POINT_GROUP = "dmgen.services"


def installed_services() -> dict[str, EntryPoint]:
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group=_ENTRY_POINT_GROUP)}


# MERGED: What a service's folder holds.


class ServiceFolder:
    # `cached_property` would make the threads of all folders wait for one another.
    _settings: ServiceSettings | None = None
    _declared: dict[str, TableSettings] | None = None
    _files: list[tuple[str, Path]] | None = None
    _backend: tuple[ServiceBackend | None] | None = None

    def __init__(self, path: Path, context: SourceContext) -> None:
        self.path = path
        self.name = normalize_name(path.name)
        self.context = context

    def settings(self) -> ServiceSettings:
        self._settings = self._settings or load_service_settings(self.path)
        return self._settings

    def declared_tables(self) -> dict[str, TableSettings]:
        self._declared = self._declared or {normalize_name(name): each for name, each in self.settings().tables.items()}
        return self._declared

    def source_fields(self, name: str) -> tuple[str, TableSettings, str, SourceContext]:
        home = f"[tables.{toml_key(name)}] in sources/{self.name}/service.toml"
        return f"{self.name}.{name}", self.declared_tables().get(name, self.settings().defaults), home, self.context

    def data_files(self) -> list[tuple[str, Path]]:
        self._files = self._files or (list(data_files_in(self.path, "")) if self.path.exists() else [])
        return self._files

    def static_sources(self) -> list[Source]:
        """Those of its files and its settings."""
        placed = {
            name: table for name, table in self.declared_tables().items() if table.path or table.url or table.database
        }
        files = [(name, path) for name, path in self.data_files() if name not in placed]
        sources = [self._declared_source(name, table) for name, table in placed.items()]
        if self.settings().fetchers or self.settings().categories:
            from dmgen.catalog.sources.entities import fetched_files

            sources += (entities := self._entity_sources()).values()
            if any(name in entities for name, _ in files):
                fetched = fetched_files(self.path, self.name)
                files = [(name, path) for name, path in files if name not in entities or path.resolve() not in fetched]
        return sources + [
            FileSource(*self.source_fields(name), folder=self.path, discovered_path=path) for name, path in files
        ]

    def backend(self) -> ServiceBackend | None:
        """None of its code has run yet."""
        self._backend = self._backend or (self._find_backend(),)
        return self._backend[0]

    def _find_backend(self) -> ServiceBackend | None:
        has_script = (self.path / "service.py").exists()
        if self.settings().url:
            from dmgen.catalog.services.remote import RemoteBackend

            if has_script:
                raise DmError(f"sources/{self.name} has both a service.py and a `url`.", hint="remove one of them")
            return RemoteBackend(self.name, self.settings(), self.source_fields, self.context)
        entry = (
            None if has_script or self.data_files() or self.static_sources() else installed_services().get(self.name)
        )
        if not has_script and not entry:
            return None
        from dmgen.catalog.services.python_backend import PythonBackend

        code = entry or self.path / "service.py"
        return PythonBackend(self.name, code, self.settings(), self.source_fields, self.context)

    def _declared_source(self, name: str, table: TableSettings) -> Source:
        if table.database == "spark" or any("://" in path for path in table.path):
            from dmgen.catalog.spark.sources import cluster_source

            return cluster_source(*self.source_fields(name))
        if table.url:
            from dmgen.catalog.sources.url import UrlSource

            return UrlSource(*self.source_fields(name))
        if table.database:
            from dmgen.catalog.databases.source import DatabaseSource

            return DatabaseSource(*self.source_fields(name), folder=self.path)
        return FileSource(*self.source_fields(name), folder=self.path)

    def _entity_sources(self) -> dict[str, Source]:
        """The tags repeat each category's cells, so with no rules of their own they leave out any that has some."""
        from dmgen.catalog.sources.entities import entity_sources
        from dmgen.language.syntax.quoting import text_literal
        from dmgen.settings.fetchers import TAGS_TABLE

        sources: dict[str, Source] = {
            each.name: each for each in entity_sources(self.path, self.name, self.source_fields)
        }
        rules = {name: source.settings for name, source in sources.items()}
        guarded = [
            name for name, each in rules.items() if each.hides_cells or not self.context.user.is_allowed_by(each.allow)
        ]
        if guarded and not rules[TAGS_TABLE].has_rules:
            listed = ", ".join(map(text_literal, guarded))
            sources[TAGS_TABLE].settings = replace(rules[TAGS_TABLE], rows=f":category not in [{listed}]")
        return sources


_NO_SETTINGS = TableSettings()


class FolderService(ServiceProvider):
    """An installed package's service needs no folder, and takes its settings from one that holds nothing else."""

    def __init__(self, folder: Path, context: SourceContext, claims: GuardedFiles) -> None:
        self._folder = ServiceFolder(folder, context)
        self._name = normalize_name(folder.name)
        self._context = context
        self._guarded_files = claims
        self._container_tables: dict[str, list[Source]] = {}
        self._top_level: list[Source] | None = None

    def sources(self, table_id: str | None = None) -> dict[str, Source]:
        found: dict[str, Source] = {}
        for outer in self._top_level_sources():
            if table_id is None or f"{table_id}.".startswith(f"{outer.id}.") or isinstance(outer, BrokenSource):
                for source in map(self._close_if_guarded, self._expand_container(outer)):
                    found[source.id] = self._duplicate(found[source.id], source) if source.id in found else source
        return found

    def is_quick_to_list(self) -> bool:
        with suppress(DmError, OSError):
            return self._folder.backend() is None
        return True

    def messages(self) -> Collection[str]:
        backend = self._folder.backend() if self._is_allowed() else None
        return backend.messages() if backend else ()

    def send(self, message: str, arguments: Mapping[str, object]) -> object:
        backend = self._folder.backend()
        assert backend
        return backend.send(message, arguments)

    def watched_paths(self) -> list[Path]:
        with suppress(DmError, OSError):
            return [path for source in self._folder.static_sources() for path in source.watched_paths()]
        return []

    def polled_ids(self) -> list[str]:
        return [source.id for source in self._top_level_sources() if source.is_polled]

    def _is_allowed(self) -> bool:
        return self._context.user.is_allowed_by(self._folder.settings().allow)

    def _top_level_sources(self) -> list[Source]:
        """The tables that can be told without opening a data file."""
        if self._top_level is None:
            self._top_level = self._list_sources()
        return self._top_level

    def _list_sources(self) -> list[Source]:
        try:
            files = self._folder.data_files()
        except OSError as error:
            return [self._broken("", DmError(f"Cannot list sources/{self._name}: {error.strerror}."))]
        try:
            if not self._is_allowed():
                closed = TableSettings(allow=self._folder.settings().allow)
                return [replace(self._broken("", DmError(f"{self._name} is closed.")), settings=closed)]
            return self._check_unmatched_settings(self._folder.static_sources() + self._backend_tables())
        except DmError as error:
            # The settings might have limited any of the tables, so none is read without them.
            return [self._broken(name, error) for name in ["", *(name for name, _ in files)]]

    def _backend_tables(self) -> list[Source]:
        backend = self._folder.backend()
        try:
            return list(backend.sources().values()) if backend else []
        except DmError as error:
            return [self._broken("", error)]

    def _expand_container(self, outer: Source) -> list[Source]:
        if not isinstance(outer, FileSource) or not container_format(outer):
            return [outer]
        key = f"{outer.id} {outer.discovered_path}"
        if key not in self._container_tables:
            self._container_tables[key] = tables_inside(
                outer, self._table_name(outer), self._folder.declared_tables(), self._folder.source_fields
            )
        return self._container_tables[key]

    def _close_if_guarded(self, source: Source) -> Source:
        settings = source.settings
        if not isinstance(source, FileSource) or not source.discovered_path or settings.has_rules:
            return source
        if self._guarded_files.covers(source.discovered_path, settings.table or settings.sheet):
            source.settings = replace(settings, allow=())
        elif cause := self._guarded_files.unresolved_rule(source.discovered_path):
            error = DmError(
                f"{source.id} is closed, because access rules that cannot be evaluated may cover its file.", hint=cause
            )
            return self._broken(self._table_name(source), error)
        return source

    def _check_unmatched_settings(self, sources: list[Source]) -> list[Source]:
        """Settings for a table that is not there may be meant for one that is, which is then not read without them."""
        # A service that is broken lists no tables, so its settings may well be for those.
        is_whole = not any(isinstance(source, BrokenSource) and source.id == self._name for source in sources)
        names, declared, backend = (
            [*map(self._table_name, sources)],
            self._folder.declared_tables(),
            self._folder.backend(),
        )
        for name in sorted(declared.keys() - names):
            holders = [source for source in sources if name.startswith(f"{self._table_name(source)}.")]
            inner = [table for holder in holders for table in self._expand_container(holder)]
            if any(self._table_name(table) == name or isinstance(table, BrokenSource) for table in inner):
                continue
            known = [each for each in (*names, *map(self._table_name, inner)) if each not in declared]
            meant = closest_name(name, known)
            is_stray = meant or not (backend and backend.lists_per_user)
            if is_stray and (is_whole or (meant and declared[name].has_rules)):
                hint = suggest(name, known) or "give it a `path`, a `url` or a `database`"
                error = DmError(
                    f"{self._folder.source_fields(name)[2]} names no file or table of the service.", hint=hint
                )
                sources = [*(self._broken(each, error) for each in (name, meant) if each), *sources]
        return sources

    def _table_name(self, source: Source) -> str:
        return source.id.removeprefix(f"{self._name}.")

    def _broken(self, name: str, error: DmError) -> BrokenSource:
        return BrokenSource(f"{self._name}.{name}" if name else self._name, _NO_SETTINGS, "", self._context, error)

    def _duplicate(self, first: Source, second: Source) -> Source:
        if isinstance(first, BrokenSource):
            return first
        both = " and ".join(_describe_source(source, self._context.root) for source in (first, second))
        error = DmError(f"{both} are both the table {first.id}.", hint="rename one, or start its name with _")
        return DuplicateSource(first.id, _NO_SETTINGS, "", self._context, error)


def _describe_source(source: Source, root: Path) -> str:
    if isinstance(source, FileSource) and source.discovered_path:
        return source.discovered_path.relative_to(root).as_posix()
    return source.settings_location if isinstance(source, InputSource | BrokenSource) else source.origin()
