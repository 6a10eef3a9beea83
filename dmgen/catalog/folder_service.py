"""A folder under sources/: its data files, the tables that its service.toml declares, and its service.py."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from dmgen.catalog.files import FileSource, InputSource
from dmgen.catalog.finding import is_table_folder, visible_entries
from dmgen.catalog.source import Broken, Clash, Context, Provider, Source
from dmgen.errors import DmError, nearest, suggest
from dmgen.formats.names import CONTAINER_FORMATS, split_name
from dmgen.formats.request import toml_key
from dmgen.settings.service import TableSettings, load_service_settings

_MAX_DEPTH = 16
_UNSET = TableSettings()


class FolderService(Provider):
    def __init__(self, folder: Path, context: Context) -> None:
        self._folder = folder
        self._name = normal_name(folder.name)
        self._context = context
        self._opened: dict[str, list[Source]] = {}

    def sources(self, table_id: str | None = None) -> dict[str, Source]:
        found: dict[str, Source] = {}
        for outer in self._outer:
            if table_id is None or f"{table_id}.".startswith(f"{outer.id}.") or isinstance(outer, Broken):
                for source in self._tables_of(outer):
                    found[source.id] = self._clash(found[source.id], source) if source.id in found else source
        return found

    def watched_paths(self) -> list[Path]:
        return [path for source in self._outer for path in source.watched_paths()]

    def polled_ids(self) -> list[str]:
        return [source.id for source in self._outer if source.polled]

    @cached_property
    def _declared(self) -> dict[str, TableSettings]:
        return {normal_name(name): table for name, table in load_service_settings(self._folder).tables.items()}

    @cached_property
    def _outer(self) -> list[Source]:
        """The tables that can be told without opening a data file."""
        try:
            files = list(self._data_files(self._folder, ""))
        except OSError as error:
            return [self._broken("", DmError(f"Cannot list sources/{self._name}: {error.strerror}."))]
        try:
            declared = self._declared
            placed = {name: table for name, table in declared.items() if table.path or table.url or table.database}
            sources = [self._placed(name, table) for name, table in placed.items()]
            for name, path in files:
                if name not in placed:
                    sources.append(FileSource(*self._identity(name), folder=self._folder, found=path))
            return self._with_strays(sources + self._python_tables())
        except DmError as error:
            # The settings might have limited any of the tables, so none is read without them.
            return [self._broken(name, error) for name in ["", *(name for name, _ in files)]]

    def _data_files(self, folder: Path, prefix: str) -> Iterator[tuple[str, Path]]:
        for entry in visible_entries(folder):
            path, (stem, kind) = Path(entry.path), split_name(normal_name(entry.name))
            if not entry.is_dir():
                if kind and stem.upper() != "README":
                    yield prefix + stem, path
            elif is_table_folder(path, visible_entries(path)):
                yield prefix + stem, path
            elif prefix.count(".") < _MAX_DEPTH and not folder.resolve().is_relative_to(path.resolve()):
                yield from self._data_files(path, f"{prefix}{stem}.")

    def _placed(self, name: str, table: TableSettings) -> Source:
        if table.url:
            from dmgen.catalog.remote import UrlSource

            return UrlSource(*self._identity(name))
        if table.database:
            from dmgen.catalog.database import DatabaseSource

            return DatabaseSource(*self._identity(name), folder=self._folder)
        return FileSource(*self._identity(name), folder=self._folder)

    def _python_tables(self) -> list[Source]:
        if not (path := self._folder / "service.py").exists():
            return []
        from dmgen.catalog.python_tables import PythonSource, Script

        script, sources = Script(path), []
        try:
            tables = script.tables()
        except DmError as error:
            return [self._broken("", error)]
        for name, function in tables.items():
            table_id, table, home, context = self._identity(name)
            table = replace(table, description=table.description or " ".join((function.__doc__ or "").split()))
            sources.append(PythonSource(table_id, table, home, context, script=script, function=function))
        return list(sources)

    def _tables_of(self, outer: Source) -> list[Source]:
        """A workbook, a database file or a dump stands for the tables in it."""
        if not isinstance(outer, FileSource) or outer.settings.table or outer.settings.sheet:
            return [outer]
        key = f"{outer.id} {outer.found}"
        if key not in self._opened:
            self._opened[key] = self._open(outer) if _container_format(outer) else [outer]
        return self._opened[key]

    def _open(self, outer: FileSource) -> list[Source]:
        is_workbook = _container_format(outer) == "xlsx"
        try:
            if not (names := outer.table_names()):
                raise DmError(f"{outer.origin()} holds no tables.")
        except DmError as error:
            return [Broken(outer.id, _UNSET, outer.home, self._context, error)]
        sources: list[Source] = [outer] if is_workbook or (not outer.found and len(names) == 1) else []
        for inner in names:
            name = f"{self._short(outer)}.{normal_name(inner)}"
            table_id, table, home, _ = self._identity(name)
            if not (table.path or table.url or table.database):
                own = table if name in self._declared else outer.settings
                own = replace(own, path=outer.settings.path, format=outer.settings.format)
                own = replace(own, sheet=inner) if is_workbook else replace(own, table=inner)
                sources.append(replace(outer, id=table_id, settings=own, home=home))
        return sources

    def _with_strays(self, sources: list[Source]) -> list[Source]:
        """Settings for a table that is not there may be meant for one that is, which is then not read without them."""
        if any(isinstance(source, Broken) for source in sources):
            return sources
        names = [self._short(source) for source in sources]
        for name in sorted(self._declared.keys() - names):
            holders = [source for source in sources if name.startswith(f"{self._short(source)}.")]
            inner = [table for holder in holders for table in self._tables_of(holder)]
            if not any(self._short(table) == name or isinstance(table, Broken) for table in inner):
                known = [each for each in (*names, *map(self._short, inner)) if each not in self._declared]
                hint = suggest(name, known) or "give it a `path`, a `url` or a `database`"
                error = DmError(f"{self._identity(name)[2]} names no file or table of the service.", hint=hint)
                sources = [*(self._broken(each, error) for each in (name, nearest(name, known)) if each), *sources]
        return sources

    def _short(self, source: Source) -> str:
        return source.id.removeprefix(f"{self._name}.")

    def _identity(self, name: str) -> tuple[str, TableSettings, str, Context]:
        home = f"[tables.{toml_key(name)}] in sources/{self._name}/service.toml"
        return f"{self._name}.{name}", self._declared.get(name, _UNSET), home, self._context

    def _broken(self, name: str, error: DmError) -> Broken:
        return Broken(f"{self._name}.{name}" if name else self._name, _UNSET, "", self._context, error)

    def _clash(self, first: Source, second: Source) -> Source:
        if isinstance(first, Broken):
            return first
        both = " and ".join(_described(source, self._context.root) for source in (first, second))
        error = DmError(f"{both} are both the table {first.id}.", hint="rename one, or start its name with _")
        return Clash(first.id, _UNSET, "", self._context, error)


def normal_name(name: str) -> str:
    """macOS keeps the accents of file names apart from their letters, and keyboards do not."""
    return name if name.isascii() else unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def _container_format(source: FileSource) -> str | None:
    name = source.found.name if source.found else source.settings.path[0]
    kind = source.settings.format or split_name(name)[1]
    return kind if kind in CONTAINER_FORMATS else None


def _described(source: Source, root: Path) -> str:
    if isinstance(source, FileSource) and source.found:
        return source.found.relative_to(root).as_posix()
    return source.home if isinstance(source, InputSource | Broken) else source.origin()
