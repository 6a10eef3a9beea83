"""Lists the tables of a DuckDB file, and finds what its views depend on. The result is cached by the file's content."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from dmgen.cache.store import CacheStore
from dmgen.catalog.databases.duckdb_snapshots import duckdb_file_version
from dmgen.errors import DmError
from dmgen.formats.version import readers_version

if TYPE_CHECKING:
    from dmgen.catalog.databases.driver import Connection
    from dmgen.catalog.databases.duckdb import DuckDbConnection

_WORD = re.compile(r"\w+")
_QUOTED = re.compile(r""""((?:[^"]|"")+)"|'([^']+)\'""")
_VOLATILE = re.compile(
    r"\b(?:current_(?:date|time|timestamp|localtime|localtimestamp)|localtime|localtimestamp|sample|tablesample)\b"
    r"|\b(?:now|today|age|ago|random|uuid\w*|gen_random_uuid|get_current_\w+|transaction_timestamp)\W?\s*\(",
    re.IGNORECASE,
)


class DuckDbContents(NamedTuple):
    """The tables and views of a file, and the SQL of its views and macros."""

    # The schema and the name of each, starting with the schema `main`.
    tables: list[tuple[str, str]]
    # By lower-case name. Those of one name in several schemas are joined.
    definitions: dict[str, str]

    def names_used_by(self, sql: str) -> set[str]:
        """Return the lower-case names in some SQL, and in the views and macros that it uses, directly or not."""
        found, pending = set[str](), [sql]
        while pending:
            text = pending.pop().lower()
            quoted = {name.replace('""', '"') or string for name, string in _QUOTED.findall(text)}
            added = (set(_WORD.findall(text)) | quoted) - found
            found |= added
            pending += [self.definitions[name] for name in added if name in self.definitions]
        return found

    def is_volatile(self, sql: str) -> bool:
        """Return whether the result of some SQL may change while the file does not, as with `current_date`."""
        used = (self.definitions.get(name, "") for name in self.names_used_by(sql))
        return any(map(_VOLATILE.search, (sql, *used)))


def duckdb_contents(
    path: Path, store: CacheStore, use: Callable[[Callable[[Connection], DuckDbContents]], DuckDbContents]
) -> tuple[DuckDbContents, str]:
    """Return a file's contents and its version. On a cache miss, `use` runs a function on a connection to it."""
    try:
        version = duckdb_file_version(path, store)
        if record := store.get(key := f"contents of {version} {readers_version()}"):
            tables, definitions = json.loads(record)
            return DuckDbContents([(schema, name) for schema, name in tables], definitions), version
        contents = use(_read_contents)
        if duckdb_file_version(path, store) == version:
            store.put(key, json.dumps(contents).encode())
    except OSError as error:
        raise DmError(f"{path.name} cannot be read: {error.strerror}.") from None
    return contents, version


def _read_contents(connection: Connection) -> DuckDbContents:
    definitions: dict[str, str] = {}
    for name, sql in cast("DuckDbConnection", connection).definitions():
        definitions[name.lower()] = f"{definitions.get(name.lower(), '')} {sql}"
    return DuckDbContents(list(connection.tables()), definitions)
