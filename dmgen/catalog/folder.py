"""What a service's folder holds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dmgen.catalog.files import FileSource
from dmgen.catalog.finding import is_table_folder, normalize_name, visible_entries
from dmgen.catalog.installed import installed_services
from dmgen.catalog.source import ServiceBackend, Source, SourceContext
from dmgen.errors import DmError
from dmgen.formats.names import split_extension
from dmgen.formats.request import toml_key
from dmgen.settings.service import ServiceSettings, TableSettings, load_service_settings

_MAX_DEPTH = 16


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
            from dmgen.catalog.entities import fetched_files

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
            from dmgen.catalog.http_service import RemoteBackend

            if has_script:
                raise DmError(f"sources/{self.name} has both a service.py and a `url`.", hint="remove one of them")
            return RemoteBackend(self.name, self.settings(), self.source_fields, self.context)
        entry = (
            None if has_script or self.data_files() or self.static_sources() else installed_services().get(self.name)
        )
        if not has_script and not entry:
            return None
        from dmgen.catalog.python_tables import PythonBackend
        from dmgen.catalog.scripts import InstalledPackage, ServiceScript

        code = InstalledPackage(entry) if entry else ServiceScript(self.path / "service.py")
        return PythonBackend(self.name, code, self.settings(), self.source_fields, self.context)

    def _declared_source(self, name: str, table: TableSettings) -> Source:
        if table.database == "spark" or any("://" in path for path in table.path):
            from dmgen.catalog.cluster.tables import cluster_source

            return cluster_source(*self.source_fields(name))
        if table.url:
            from dmgen.catalog.remote import UrlSource

            return UrlSource(*self.source_fields(name))
        if table.database:
            from dmgen.catalog.database import DatabaseSource

            return DatabaseSource(*self.source_fields(name), folder=self.path)
        return FileSource(*self.source_fields(name), folder=self.path)

    def _entity_sources(self) -> dict[str, Source]:
        """The tags repeat each category's cells, so with no rules of their own they leave out any that has some."""
        from dmgen.catalog.entities import entity_sources
        from dmgen.language.quoting import text_literal
        from dmgen.settings.fetcher import TAGS_TABLE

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


def data_files_in(folder: Path, prefix: str) -> Iterator[tuple[str, Path]]:
    for entry in visible_entries(folder):
        path, (stem, kind) = Path(entry.path), split_extension(normalize_name(entry.name))
        if not entry.is_dir():
            if kind and stem.upper() != "README":
                yield prefix + stem, path
        elif is_table_folder(path, visible_entries(path)):
            yield prefix + stem, path
        elif prefix.count(".") < _MAX_DEPTH and not folder.resolve().is_relative_to(path.resolve()):
            yield from data_files_in(path, f"{prefix}{stem}.")
