"""The interface of a database driver: a read-only connection that lists tables and streams Arrow batches."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from dmgen.cache.store import CacheStore
from dmgen.errors import DmError, suggest
from dmgen.formats.sql_text import quote_identifier

Batches = Generator[pa.RecordBatch, None, None]

MAX_CONNECT_SECONDS = 10
_LITERALS_AND_COMMENTS = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?\*/""", re.DOTALL)
_QUERY_START = re.compile(r"[\s(]*(?:select|with|values|table|from)\b", re.IGNORECASE)
# Some of these words also name functions, and columns that follow a table's name.
_WRITES = re.compile(
    r";|(?<![\w.$])(?:insert|update|delete|merge|into|drop|alter|create|exec|execute)\b(?!\s*\()", re.I
)


class ConnectOptions(NamedTuple):
    """What a driver needs besides the URL."""

    # The limit for one use of the connection, in seconds.
    timeout: int
    timezone: str
    store: CacheStore
    # Where the table's settings are, for hints.
    settings_location: str = "the table's settings"
    # The files and folders that a DuckDB file's SQL may read.
    readable: Sequence[Path] = ()


class TableName(NamedTuple):
    schema: str
    name: str


class Connection(ABC):
    """An open connection, which changes nothing in the database. Its methods may raise the driver's own exceptions."""

    # The schema whose tables need no prefix.
    default_schema: str | None = None
    identifier_quote = '"'

    @abstractmethod
    def __init__(self, address: str, options: ConnectOptions) -> None:
        """Connect to a URL, or open the file at a path."""

    @abstractmethod
    def tables(self) -> list[TableName]:
        """Return the tables and views, in the order in which a name without a schema is looked up."""

    @abstractmethod
    def batches(self, query: str) -> Batches:
        """Yield the result of a query, as `store_database_rows` takes it."""

    @abstractmethod
    def close(self) -> None: ...

    def cancel(self) -> None:  # noqa: B027 (a driver need not support it)
        """Stop the running query from another thread, where the server does not enforce the time limit itself."""

    def own_tables(self) -> list[TableName]:
        """Return the tables that belong to the database in the URL."""
        return self.tables()

    def table_sql(self, name: str) -> str:
        """Return the SQL name of the table that a `table` setting names."""
        return ".".join(map(self.quote, find_table(name, self.tables())))

    def describe(self, table_sql: str) -> pa.Schema:
        """Return the columns of a table that the account may read."""
        return self.result_schema(f"SELECT * FROM {table_sql} WHERE 1 = 0")

    def primary_key(self, table_sql: str) -> list[str]:
        """Return the columns that give a table's rows a repeatable order, if it needs any and sorting is cheap."""
        return []

    def column_sql(self, field: pa.Field) -> str:
        """Return the SQL that selects a column which `describe` gave."""
        return self.quote(field.name)

    def on_or_after(self, column_sql: str, day: date) -> str:
        """Return a condition for the dates or times from the start of a day, in the session's time zone."""
        return f"{column_sql} >= '{day.isoformat()}'"

    def quote(self, name: str) -> str:
        return quote_identifier(name, self.identifier_quote)

    def result_schema(self, query: str) -> pa.Schema:
        first, *_ = self.batches(query)
        return first.schema


def find_table(name: str, tables: Sequence[TableName]) -> TableName:
    """Return the table that a name means, with or without its schema. An exact match wins over another letter case."""
    by_spelling: dict[str, TableName] = {}
    for table in tables:
        for spelling in (table.name, f"{table.schema}.{table.name}"):
            by_spelling.setdefault(spelling, table)
    similar = (table for spelling, table in by_spelling.items() if spelling.casefold() == name.casefold())
    if not (found := by_spelling.get(name) or by_spelling.get(name.lower()) or next(similar, None)):
        raise DmError(f"it has no table `{name}`", hint=suggest(name, by_spelling, "tables"))
    return found


def require_only_reads(query: str) -> None:
    """Catch a statement that writes, for a driver that cannot make the server refuse it."""
    code = _LITERALS_AND_COMMENTS.sub(" ", query)
    if not _QUERY_START.match(code) or _WRITES.search(code):
        raise DmError("`sql` must be one query, which only reads", hint="quote a name that is also a keyword")
