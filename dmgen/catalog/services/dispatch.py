"""Chooses the class for each table and service, from its settings and files.

This is the one place that imports the kinds of source. Each is imported when a project first needs it, which keeps
the others and their libraries (urllib3, pyarrow, the fetchers' settings) out of an unchanged build.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from dmgen.catalog.source import ServiceBackend, ServiceProvider, Source, SourceContext
from dmgen.catalog.sources.discovery import data_files_in, is_duckdb_file, normalize_name
from dmgen.catalog.sources.files import FileSource, declares_source
from dmgen.catalog.sources.patterns import as_url
from dmgen.errors import DmError
from dmgen.formats.names import split_extension
from dmgen.formats.request import toml_key
from dmgen.settings.service import ServiceSettings, TableSettings, load_service_settings
from dmgen.threads import OnceCache

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

BUILTIN_SERVICES = ("Vega", "User")


def builtin_service(name: str, context: SourceContext) -> ServiceProvider:
    from dmgen.catalog.services.builtin import UploadService, VegaService  # noqa: PLC0415

    return UploadService(context) if name == "User" else VegaService(context)


def installed_services() -> dict[str, EntryPoint]:
    """Return the services that installed packages provide, by name."""
    from importlib.metadata import entry_points  # noqa: PLC0415

    return {entry.name: entry for entry in entry_points(group="dmgen.services")}


def as_duckdb_file(source: Source) -> FileSource | None:
    """Return the source for a DuckDB file, or None if this is anything else. One named `.db` may be SQLite too."""
    if type(source) is not FileSource:
        return None
    path = source.discovered_path or source.folder / source.settings.path[0]
    format_ = source.settings.format or split_extension(path.name)[1]
    if format_ != "duckdb" and not (format_ == "sqlite" and is_duckdb_file(path)):
        return None
    from dmgen.catalog.databases.duckdb_tables import DuckDbFile  # noqa: PLC0415

    return DuckDbFile.of(source)


class FolderContents:
    """The contents of a folder under sources/, as sources and a backend. Each part is read once, when it is needed."""

    def __init__(self, path: Path, context: SourceContext) -> None:
        self.path = path
        self.name = normalize_name(path.name)
        self.context = context
        self._cache = OnceCache()

    def settings(self) -> ServiceSettings:
        return self._cache.get("settings", lambda: load_service_settings(self.path))

    def declared_tables(self) -> dict[str, TableSettings]:
        tables = self.settings().tables
        return self._cache.get("tables", lambda: {normalize_name(name): table for name, table in tables.items()})

    def data_files(self) -> list[tuple[str, Path]]:
        return self._cache.get("files", lambda: list(data_files_in(self.path)) if self.path.exists() else [])

    def source_fields(self, name: str) -> tuple[str, TableSettings, str, SourceContext]:
        settings = self.declared_tables().get(name, self.settings().defaults)
        location = f"[tables.{toml_key(name)}] in sources/{self.name}/service.toml"
        return f"{self.name}.{name}", settings, location, self.context

    def static_sources(self) -> list[Source]:
        """Return the tables that its settings and data files define, which takes none of its code."""
        declared = {name: table for name, table in self.declared_tables().items() if declares_source(table)}
        files = [(name, path) for name, path in self.data_files() if name not in declared]
        sources = [self._declared_source(name, table) for name, table in declared.items()]
        if self.settings().fetchers or self.settings().categories:
            from dmgen.catalog.sources.entities import entity_sources, fetched_files  # noqa: PLC0415

            entities = entity_sources(self.path, self.name, self.source_fields)
            sources += entities.values()
            # A fetcher may read a file that has the name of its category.
            if any(name in entities for name, _ in files):
                fetched = fetched_files(self.path, self.name)
                files = [(name, path) for name, path in files if name not in entities or path.resolve() not in fetched]
        return sources + [FileSource(*self.source_fields(name), self.path, path) for name, path in files]

    def backend(self) -> ServiceBackend | None:
        """Return its Python code or its other process, if it has one. Neither is started yet."""
        return self._cache.get("backend", self._find_backend)

    def _declared_source(self, name: str, table: TableSettings) -> Source:
        fields = self.source_fields(name)
        if urls := list(filter(None, map(as_url, table.path))):
            from dmgen.catalog.sources.stores.address import SCHEMES, scheme_of  # noqa: PLC0415

            if all(scheme_of(url) in SCHEMES for url in urls):
                return self._store_source(FileSource(*fields, folder=self.path))
        if table.database == "spark" or urls:
            from dmgen.catalog.spark.sources import cluster_source  # noqa: PLC0415

            return cluster_source(*fields)
        if table.url:
            from dmgen.catalog.sources.url import UrlSource  # noqa: PLC0415

            return UrlSource(*fields)
        if table.database:
            from dmgen.catalog.databases.source import DatabaseSource  # noqa: PLC0415

            return DatabaseSource(*fields, folder=self.path)
        return FileSource(*fields, folder=self.path)

    def _store_source(self, here: FileSource) -> Source:
        if self.context.settings.engine == "duckdb":
            return here
        from dmgen.catalog.spark.sources import cluster_or_store_source  # noqa: PLC0415

        return cluster_or_store_source(here)

    def _find_backend(self) -> ServiceBackend | None:
        script = self.path / "service.py"
        if self.settings().url:
            from dmgen.catalog.services.remote import RemoteBackend  # noqa: PLC0415

            if script.exists():
                raise DmError(f"sources/{self.name} has both a service.py and a `url`.", hint="remove one of them")
            return RemoteBackend(self.name, self.settings(), self.source_fields, self.context)
        # A folder with code or tables of its own hides an installed service of the same name.
        is_empty = not (script.exists() or self.data_files() or self.static_sources())
        entry_point = installed_services().get(self.name) if is_empty else None
        if not (entry_point or script.exists()):
            return None
        from dmgen.catalog.services import code_loader, python_backend  # noqa: PLC0415

        code = code_loader.InstalledPackage(entry_point) if entry_point else code_loader.ServiceScript(script)
        return python_backend.PythonBackend(code, self.name, self.settings(), self.source_fields, self.context)
