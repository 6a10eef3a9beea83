"""The driver for a SQLite file that a `database` setting names."""

from __future__ import annotations

from datetime import date
from pathlib import Path

from dmgen.cache.digests import FileContent
from dmgen.catalog.databases.driver import Batches, Connection, ConnectOptions, TableName
from dmgen.formats.request import InputFile
from dmgen.formats.sqlite import sqlite_batches
from dmgen.formats.sqlite_file import sqlite_table_names


class SqliteConnection(Connection):
    """Opens the file for each query, read-only."""

    default_schema = "main"

    def __init__(self, address: str, options: ConnectOptions) -> None:
        self._file = InputFile(Path(address), "it", FileContent(0, b""))

    def close(self) -> None:
        pass

    def tables(self) -> list[TableName]:
        return [TableName("main", name) for name in sqlite_table_names(self._file)]

    def table_sql(self, name: str) -> str:
        # An index that covers every column would otherwise give the rows in its own order.
        return f"{super().table_sql(name)} NOT INDEXED"

    def on_or_after(self, column_sql: str, day: date) -> str:
        # SQLite holds dates as text, which sorts by time only in ISO form.
        return f"{super().on_or_after(column_sql, day)} OR {column_sql} NOT LIKE '____-__-__%'"

    def batches(self, query: str) -> Batches:
        yield from sqlite_batches(self._file, query)
