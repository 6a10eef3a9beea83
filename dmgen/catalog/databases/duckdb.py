"""The driver for a DuckDB file, which leaves the file free for another program to write."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb

from dmgen.cache.digests import stat_signature
from dmgen.catalog.databases.driver import Batches, Connection, ConnectOptions, TableName, find_table
from dmgen.catalog.databases.duckdb_snapshots import MAX_SNAPSHOT_BYTES, RETRY_SECONDS, duckdb_snapshot
from dmgen.errors import DmError
from dmgen.formats.duckdb_file import duckdb_batches, duckdb_error, duckdb_table_sql, duckdb_tables, open_duckdb
from dmgen.formats.sql_text import quote_string

_DEFINITIONS_QUERY = """
SELECT view_name, sql FROM duckdb_views() WHERE database_name = current_database() AND NOT internal
UNION ALL SELECT function_name, macro_definition FROM duckdb_functions() WHERE NOT internal
"""
# The share of the time limit that may go to waiting for a writer, so that its own error comes first.
_WAIT_SHARE = 0.8


class DuckDbConnection(Connection):
    """Reads a snapshot of the file or, if it is too large to copy, the file itself without a lock."""

    default_schema = "main"

    def __init__(self, address: str, options: ConnectOptions) -> None:
        self._path, self._options = Path(address), options
        deadline = time.monotonic() + options.timeout * _WAIT_SHARE
        self._is_in_place = self._path.stat().st_size > MAX_SNAPSHOT_BYTES
        self._opened, self._base_folder = self._path, _base_folder(self._path.resolve(), options.readable)
        with self._translating_errors():
            if not self._is_in_place:
                self._opened = duckdb_snapshot(self._path, options.store, deadline)
            self._database = self._open(deadline)
            self._database.execute(f"SET file_search_path = {quote_string(str(self._base_folder))}")
        self._signature = stat_signature(self._opened.stat())
        # POSIX drops a process's locks on a file when the process closes any descriptor of it.
        self._opened.open("rb").close()

    def close(self) -> None:
        self._database.close()
        if self._is_in_place and stat_signature(self._path.stat()) != self._signature:
            raise DmError("it changed while it was read", hint="build again once it is complete")

    def cancel(self) -> None:
        self._database.interrupt()

    def tables(self) -> list[TableName]:
        return [TableName(*table) for table in duckdb_tables(self._database)]

    def table_sql(self, name: str) -> str:
        return duckdb_table_sql(self._database, *find_table(name, self.tables()))

    def definitions(self) -> list[tuple[str, str]]:
        """Return the name and the SQL of each view and macro."""
        return self._database.execute(_DEFINITIONS_QUERY).fetchall()

    def batches(self, query: str) -> Batches:
        with self._translating_errors():
            yield from duckdb_batches(self._database, query)

    def _open(self, deadline: float) -> duckdb.DuckDBPyConnection:
        options, folder = self._options, self._base_folder
        # DuckDB checks a relative path against the working directory before it tries the search path.
        as_checked = (Path(os.path.relpath(each, folder)).resolve() for each in options.readable)
        readable = [*options.readable, *(each for each in as_checked if not each.exists())]
        while True:
            try:
                return open_duckdb(self._opened, self._path.stem, options.timezone, options.store, readable)
            except duckdb.IOException as error:
                if "lock" not in str(error):
                    raise
                if time.monotonic() > deadline:
                    raise DmError("another program has it open for writing", hint="close that program") from None
            time.sleep(RETRY_SECONDS)

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.Error, OSError) as error:
            hint = f"to allow a local file or folder, list it in `reads` under {self._options.settings_location}"
            if self._options.readable:
                hint += f"; a relative path starts at {self._base_folder.name}/, and must not exist where dmgen is run"
            raise duckdb_error(error, self._opened, self._path.name, hint) from None


def _base_folder(file: Path, readable: Sequence[Path]) -> Path:
    """Return the folder that the relative paths in a file's views start at: its dbt project's, or else its own."""
    around = (folder for path in (*readable, file) for folder in (path, *path.parents))
    return next((folder for folder in around if (folder / "dbt_project.yml").is_file()), file.parent)
