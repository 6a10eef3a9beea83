"""Lists the tables of a DuckDB or SQLite file, and finds what its views depend on."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from dmgen.cache.store import CacheStore
from dmgen.catalog.databases.duckdb_snapshots import duckdb_file_version
from dmgen.errors import DmError
from dmgen.formats.request import InputFile
from dmgen.formats.sql_text import quote_identifier, table_name
from dmgen.formats.version import readers_version

if TYPE_CHECKING:
    from dmgen.catalog.databases.driver import Connection
    from dmgen.catalog.databases.duckdb import DuckDbConnection

_WORD = re.compile(r"\w+")
_QUOTED_NAMES = [re.compile(each) for each in (r'"((?:[^"]|"")+)"', r"'([^']+)'", r"`([^`]+)`", r"\[([^]]+)]")]
_VOLATILE = re.compile(
    r"\b(?:current_(?:date|time|timestamp|localtime|localtimestamp)|localtime|localtimestamp|sample|tablesample)\b"
    r"|\b(?:now|today|age|ago|random|uuid\w*|gen_random_uuid|get_current_\w+|transaction_timestamp)\W?\s*\(",
    re.IGNORECASE,
)


class FileContents(NamedTuple):
    """The tables and views of a file, and the SQL of its views and macros."""

    # The schema and the name of each, starting with the schema `main`.
    tables: list[tuple[str, str]]
    # By lower-case name. Those of one name in several schemas are joined.
    definitions: dict[str, str]

    @classmethod
    def of(cls, tables: Iterable[tuple[str, str]], definitions: Iterable[tuple[str, str]]) -> FileContents:
        joined: dict[str, str] = {}
        for name, sql in definitions:
            joined[name.lower()] = f"{joined.get(name.lower(), '')} {sql}"
        return cls([(schema, name) for schema, name in tables], joined)

    def names_of_tables_read(self, table: str) -> Iterator[str]:
        """Yield each way to name a table or, if it is a view, the tables that it may read."""
        schemas = {name: schema for schema, name in reversed(self.tables)}
        [(_, short_name), *_] = [each for each in self.tables if table_name(*each) == table] or [("", table)]
        is_view, used = short_name.lower() in self.definitions, self.names_used_by(quote_identifier(short_name))
        for schema, name in self.tables:
            if name.lower() in used if is_view else table_name(schema, name) == table:
                yield f"{schema}.{name}"
                if schemas[name] == schema:
                    yield name

    def names_used_by(self, sql: str) -> set[str]:
        """Return the lower-case names in some SQL, and in the views and macros that it uses, directly or not."""
        found, pending = set[str](), [sql]
        while pending:
            text = pending.pop().lower()
            quoted = {name.replace('""', '"') for pattern in _QUOTED_NAMES for name in pattern.findall(text)}
            added = (set(_WORD.findall(text)) | quoted) - found
            found |= added
            pending += [self.definitions[name] for name in added if name in self.definitions]
        return found

    def is_volatile(self, sql: str) -> bool:
        """Return whether the result of some SQL may change while the file does not, as with `current_date`."""
        used = (self.definitions.get(name, "") for name in self.names_used_by(sql))
        return any(map(_VOLATILE.search, (sql, *used)))


def duckdb_contents(
    path: Path, store: CacheStore, use: Callable[[Callable[[Connection], FileContents]], FileContents]
) -> tuple[FileContents, str]:
    """Return a DuckDB file's contents and its version. On a cache miss, `use` runs a function on a connection to it."""
    try:
        version = duckdb_file_version(path, store)
        if record := store.get(key := f"contents of {version} {readers_version()}"):
            tables, definitions = json.loads(record)
            return FileContents.of(tables, definitions.items()), version
        contents = use(_read_contents)
        if duckdb_file_version(path, store) == version:
            store.put(key, json.dumps(contents).encode())
    except OSError as error:
        raise DmError(f"{path.name} cannot be read: {error.strerror}.") from None
    return contents, version


def sqlite_contents(file: InputFile) -> FileContents:
    from dmgen.formats.sqlite_file import open_sqlite  # noqa: PLC0415 (most builds open no SQLite file)

    with open_sqlite(file) as database:
        rows = database.execute("SELECT name, type, sql FROM sqlite_master WHERE type IN ('table', 'view')").fetchall()
    return FileContents.of(
        [("main", row[0]) for row in rows], [(name, sql) for name, kind, sql in rows if kind == "view"]
    )


def _read_contents(connection: Connection) -> FileContents:
    return FileContents.of(connection.tables(), cast("DuckDbConnection", connection).definitions())
