"""Opens SQLite files read-only, and lists their tables without loading Arrow."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from dmgen.errors import DmError
from dmgen.formats.request import InputFile, ReadRequest


def sqlite_table_names(source: InputFile, request: ReadRequest | None = None) -> list[str]:
    with open_sqlite(source) as database:
        listed = database.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY name")
        return [name for (name,) in listed if not name.startswith("sqlite_")]


def read_only_uri(source: InputFile) -> str:
    return f"{source.path.absolute().as_uri()}?mode=ro"


@contextmanager
def open_sqlite(source: InputFile) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(read_only_uri(source), uri=True)) as database:
            yield database
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise DmError(f"{source.display_path} cannot be read as a SQLite database: {error}.") from None
