"""The source of a table in a database. It caches each part that it has fetched, for `max_age` and `--offline`."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from dmgen.cache.digests import digest
from dmgen.catalog.access.secrets import expand_variables
from dmgen.catalog.databases.drivers import DUCKDB, SQLITE, Database, find_database
from dmgen.catalog.databases.file_contents import FileContents, duckdb_contents
from dmgen.catalog.selection import EVERYTHING, RowExtent, Selection
from dmgen.catalog.source import Source, SourceRows
from dmgen.catalog.sources.polled import is_within_max_age, offline_error
from dmgen.errors import DmError
from dmgen.formats.readers import check_read_settings
from dmgen.formats.sql_text import quote_identifier
from dmgen.formats.version import readers_version

if TYPE_CHECKING:
    from dmgen.catalog.databases.driver import Connection

T = TypeVar("T")

_MAX_CACHED_PARTS = 16


class _CachedPart(NamedTuple):
    """The record of one fetch."""

    selection: Selection
    version: str
    # The serialized schema of the whole table, if only some of its columns were fetched.
    all_columns: str
    fetched_at: float
    # The time that its default range counts back from.
    as_of: float
    # The version of the DuckDB file, if nothing else decides the rows.
    file_version: str


@dataclass
class DatabaseSource(Source):
    """A table or a query in a database. A server is asked again for each build, and a DuckDB file when it changes."""

    # The folder that the paths in its settings are relative to.
    folder: Path
    # A fetcher's cursor, as a column and a number or a date. Rows before it are not read.
    since: tuple[str, int | date] | None = None
    selection: Selection = EVERYTHING
    # The DuckDB file that gave the table its name, where there is no `database`, and how pages describe it.
    file: Path | None = None
    file_origin: str = ""
    _part: _CachedPart | None = field(default=None, init=False)
    _rows: SourceRows | None = field(default=None, init=False)

    is_polled = True
    version_reads_rows = True

    def origin(self) -> str:
        if self.file:
            return self.file_origin
        return f"database table {self.settings.table}" if self.settings.table else "database query"

    def select(self, selection: Selection) -> Source:
        return self if self.settings.sql or selection == self.selection else replace(self, selection=selection)

    def fetched_selection(self) -> Selection:
        return self._part.selection if self._part else self.selection

    def watched_paths(self) -> list[Path]:
        with suppress(DmError):
            if (database := self._database()).driver == DUCKDB:
                return [Path(database.address)]
        return []

    def version(self) -> str:
        self._part = self._part or next(iter(self._current_parts()), None)
        return self._part.version if self._part else self.rows().version

    def rows(self) -> SourceRows:
        self._rows = self._rows or self._cached_rows() or self._fetch()
        return self._rows

    def contents(self) -> tuple[FileContents, str]:
        """Return the contents and the version of its DuckDB file."""
        return duckdb_contents(Path(self._database().address), self.context.store, self._use)

    def _database(self) -> Database:
        if self.file:
            return Database(DUCKDB, str(self.file), "")
        template, location = self.settings.database or "", self.settings_location
        return find_database(expand_variables(template, location), template, self.folder, f"under {location}")

    def _use(self, work: Callable[[Connection], T]) -> T:
        from dmgen.catalog.databases.driver import ConnectOptions  # noqa: PLC0415 (it loads pyarrow)

        context, location = self.context, self.settings_location
        paths = (Path(expand_variables(each, location)).expanduser() for each in self.settings.reads)
        readable = [(self.folder / path).resolve() for path in paths]
        options = ConnectOptions(self.settings.timeout, context.timezone, context.store, location, readable)
        return self._database().use(work, options, f"The database of {self.id}")

    def _cache_key(self) -> str:
        """Return a digest of all that decides the rows, apart from the database's content and the selection."""
        settings, context = self.settings, self.context
        limits = settings.default_range, settings.rows is None, settings.reads, self.since
        read_options = list(settings.read_options().values())
        return digest("parts", self.id, context.timezone, self._database().address, settings.sql, read_options, limits)

    def _recorded_parts(self) -> list[_CachedPart]:
        records = json.loads(self.context.store.get(self._cache_key()) or "[]")
        return [_CachedPart(Selection.from_json(selection), *rest) for selection, *rest in records]

    def _current_parts(self) -> list[_CachedPart]:
        """Return the cached parts that hold the selection and may be used, with the newest first."""
        is_offline, file_version = self._is_offline(), self._file_version()
        return [
            part
            for part in self._recorded_parts()
            if part.selection.covers(self.selection)
            and (part.selection.rows != RowExtent.DEFAULT_RANGE or part.as_of <= self._now().timestamp())
            and (
                is_offline
                or is_within_max_age(part.fetched_at, self.settings.max_age)
                or (file_version and part.file_version == file_version)
            )
        ]

    def _cached_rows(self) -> SourceRows | None:
        # An unchanged build of a DuckDB file calls only `version`, and loads no pyarrow.
        from dmgen.formats.parsed_table import load_cached_table, schema_from_hex  # noqa: PLC0415

        for part in [self._part] if self._part else self._current_parts():
            if parsed := load_cached_table(part.version, self.context.store):
                self._part = part
                columns = schema_from_hex(part.all_columns) if part.all_columns else None
                return SourceRows(parsed, part.version, False, part.selection, columns)
        return None

    def _fetch(self) -> SourceRows:
        from dmgen.catalog.databases.fetching import fetch_selection, fetch_whole  # noqa: PLC0415 (it loads pyarrow)
        from dmgen.formats.parsed_table import cache_table, schema_to_hex  # noqa: PLC0415

        settings, store, now, driver = self.settings, self.context.store, self._now(), self._database().driver
        check_read_settings("database", settings, self.settings_location)
        if settings.reads and driver != DUCKDB:
            raise DmError(f"`reads` under {self.settings_location} applies only to DuckDB files.", hint="remove it")
        if self._is_offline():
            raise offline_error(f"The part of {self.id} that is needed" if self._recorded_parts() else self.id)
        request, started, file_version = self.read_request(settings), time.time(), self._file_version()
        # Only the values of a SQLite column show its type.
        if self.selection == EVERYTHING or driver == SQLITE:
            fetched = self._use(lambda connection: fetch_whole(connection, settings, request, self.since))
        else:
            fetched = self._use(lambda connection: fetch_selection(connection, settings, request, self.selection, now))
        parsed, selection, all_columns = fetched
        columns = schema_to_hex(all_columns) if all_columns else ""
        version = digest(parsed.content_digest(), selection, columns)
        cache_table(version, parsed, store)
        file_version = file_version if file_version == self._file_version() else ""
        self._part = _CachedPart(selection, version, columns, started, now.timestamp(), file_version)
        others = [part for part in self._recorded_parts() if not selection.covers(part.selection)]
        store.put(self._cache_key(), json.dumps([self._part, *others][:_MAX_CACHED_PARTS]).encode())
        return SourceRows(parsed, version, True, selection, all_columns)

    def _file_version(self) -> str:
        """Return the version of its DuckDB file, or "" if anything else can change the rows."""
        if self._database().driver != DUCKDB or self.settings.reads:
            return ""
        contents, version = self.contents()
        sql = self.settings.sql or " ".join(map(quote_identifier, (self.settings.table or "").split(".")))
        return "" if contents.is_volatile(sql) else digest(version, readers_version())

    def _is_offline(self) -> bool:
        return self.context.offline and not self._database().is_file

    def _now(self) -> datetime:
        return self.context.now or datetime.now(UTC)
