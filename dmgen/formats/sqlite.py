"""Reads a table or a query from a SQLite file, through ADBC."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterator
from functools import partial

import adbc_driver_manager as adbc
import adbc_driver_sqlite
import numpy as np
import pyarrow as pa

from dmgen.errors import DmError, suggest
from dmgen.formats.arrays import normalize_nfc
from dmgen.formats.inference.chunk import Chunk, FieldPath, SourceType
from dmgen.formats.inference.typed_table import ChunkJob, read_files
from dmgen.formats.names import unique_column_names
from dmgen.formats.parsed_table import ParsedTable
from dmgen.formats.request import InputFile, ReadRequest
from dmgen.formats.sql_text import add_condition, quote_identifier
from dmgen.formats.sqlite_file import open_sqlite, read_only_uri, sqlite_table_names
from dmgen.language import limits

_ROWS_PER_BATCH = 50_000
# A SQLite column may mix types from row to row, so all values are read as text. `quote` keeps every digit of a real.
_AS_TEXT = "CASE typeof({0}) WHEN 'real' THEN quote({0}) WHEN 'blob' THEN hex({0}) ELSE CAST({0} AS TEXT) END"


def query_sqlite(source: InputFile, request: ReadRequest, sql: str | None, where: str | None) -> ParsedTable:
    """Read the table of a `database` setting. The arguments are those of `read_sqlite`."""
    return read_files(partial(read_sqlite, sql=sql, where=where), [source], request)


def read_sqlite(
    source: InputFile, request: ReadRequest, notes: list[str], sql: str | None = None, where: str | None = None
) -> Iterator[ChunkJob]:
    """Yield the rows of `sql`, or of the table in the settings. `where` is a condition that the rows must meet."""
    query = add_condition((sql or _select_all(source, request)).strip().rstrip(";"), where)
    with open_sqlite(source) as database:
        _check_recursion_ends(database, query, source)
        description = database.execute(f"SELECT * FROM ({query}\n) LIMIT 0").description
        names = unique_column_names(column[0] for column in description)
        aliases = [f"c{index}" for index in range(len(names))]
        rows = f"WITH dmgen_rows({', '.join(aliases)}) AS ({query}\n)"
        numeric = (f"EXISTS (SELECT 1 FROM dmgen_rows WHERE typeof({each}) IN ('integer', 'real'))" for each in aliases)
        has_numbers = database.execute(f"{rows} SELECT {', '.join(numeric)}").fetchone()
    source_types: dict[FieldPath, SourceType] = {
        (name,): "number" if numeric else "string" for name, numeric in zip(names, has_numbers, strict=True)
    }

    # The driver takes its types from the first rows, which may be all null, so a row of text goes first.
    first, values = ", ".join(["''"] * len(names)), ", ".join(map(_AS_TEXT.format, aliases))
    location, done = f"{source.display_path}, {'query' if sql else 'table'} row", -1
    try:
        with (
            adbc_driver_sqlite.connect(read_only_uri(source)) as driver,
            adbc.AdbcConnection(driver) as connection,
            adbc.AdbcStatement(connection) as statement,
        ):
            statement.set_options(**{"adbc.sqlite.query.batch_rows": _ROWS_PER_BATCH})
            statement.set_sql_query(f"{rows} SELECT {first} UNION ALL SELECT {values} FROM dmgen_rows")
            with pa.RecordBatchReader.from_stream(statement.execute_query()[0]) as batches:
                for batch in batches:
                    batch.validate(full=True)
                    request.progress.advance(batch.nbytes)
                    columns = map(normalize_nfc, batch.slice(int(done < 0)).columns)
                    numbers = np.arange(max(done, 0), done + len(batch)) + 1
                    yield partial(Chunk, dict(zip(names, columns, strict=True)), location, numbers, source_types)
                    done += len(batch)
    except (adbc.Error, pa.ArrowException, OSError) as error:
        raise DmError(f"{source.display_path} cannot be read: {error}.") from None


def _select_all(source: InputFile, request: ReadRequest) -> str:
    names = sqlite_table_names(source, request)
    name = request.settings.table or (names[0] if len(names) == 1 else None)
    if name is None:
        raise DmError(f"{source.display_path} has {len(names)} tables.", hint=request.setting_hint("table"))
    if name.lower() not in map(str.lower, names):
        raise DmError(f"{source.display_path} has no table `{name}`.", hint=suggest(name, names, "tables"))
    # An index that covers every column would otherwise give the rows in its own order.
    return f"SELECT * FROM {quote_identifier(name)} NOT INDEXED"


def _check_recursion_ends(database: sqlite3.Connection, query: str, source: InputFile) -> None:
    """Run a recursive view or query against a time limit, which is the only way to detect an endless one."""
    actions: set[int] = set()

    def record(action: int, *_: object) -> int:
        actions.add(action)
        return sqlite3.SQLITE_OK

    database.set_authorizer(record)
    database.execute(f"EXPLAIN SELECT * FROM ({query}\n)")
    if sqlite3.SQLITE_RECURSIVE not in actions:
        return
    deadline = time.monotonic() + limits.RECURSIVE_SQL_SECONDS
    database.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
    try:
        database.execute(f"SELECT count(*) FROM ({query}\n)").fetchone()
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_INTERRUPT:
            raise
        limit = f"the limit of {limits.RECURSIVE_SQL_SECONDS} seconds"
        raise DmError(f"A recursive query of {source.display_path} runs past {limit}.") from None
    database.set_progress_handler(None, 0)
