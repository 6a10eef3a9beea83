"""The tables of a DuckDB file that a service's folder holds, or that a `path` names."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from pathlib import Path

from dmgen.catalog.databases.file_contents import FileContents
from dmgen.catalog.databases.source import DatabaseSource
from dmgen.catalog.source import BrokenSource, Source
from dmgen.catalog.sources.files import FileSource
from dmgen.errors import DmError
from dmgen.formats.sql_text import table_name


@dataclass
class DuckDbFile(FileSource):
    """The file, or one table in it, while a service lists its tables. A `DatabaseSource` then does the reading."""

    # The file's own `reads`, for the tables that have other settings of their own.
    reads: tuple[str, ...] = ()

    @classmethod
    def of(cls, source: FileSource) -> DuckDbFile:
        given = {each.name: getattr(source, each.name) for each in fields(FileSource) if each.init}
        return cls(**given, reads=source.settings.reads)

    def table_names(self) -> list[str]:
        return [table_name(*table) for table in self.contents().tables]

    def for_reading(self) -> Source:
        try:
            # A `path` to a file of one table needs no `table`.
            return self._source_of(self.settings.table or self.table_names()[0])
        except DmError as error:
            return BrokenSource(self.id, self.settings, self.settings_location, self.context, error)

    def contents(self) -> FileContents:
        return self._source_of(None).contents()[0]

    def _source_of(self, table: str | None) -> DatabaseSource:
        settings = replace(self.settings, path=(), format=None, table=table, reads=self.settings.reads or self.reads)
        arguments = self.id, settings, self.settings_location, self.context, self.folder
        return DatabaseSource(*arguments, file=self._path(), file_origin=self.origin())

    def _path(self) -> Path:
        if self.discovered_path:
            return self.discovered_path
        if len(inputs := self.inputs()) > 1:
            raise DmError(f"{self.id} matches {len(inputs)} DuckDB files.", hint="declare a table for each")
        return inputs[0].path
