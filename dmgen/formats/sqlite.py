"""Reads a table or a query from a SQLite file, through ADBC."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterator

import adbc_driver_manager as adbc
import adbc_driver_sqlite
import pyarrow as pa

from dmgen.errors import DmError, suggest
from dmgen.formats.arrays import normalize_nfc
from dmgen.formats.database_rows import database_chunks, empty_batch, inferred_field
from dmgen.formats.inference.typed_table import ChunkJob
from dmgen.formats.request import InputFile, ReadRequest
from dmgen.formats.sql_text import quote_identifier
from dmgen.formats.sqlite_file import open_sqlite, read_only_uri, sqlite_table_names
from dmgen.language import limits

_ROWS_PER_BATCH = 50_000
# A SQLite column may mix types from row to row, so all values are read as text. `quote` keeps every digit of a real.
_AS_TEXT = "CASE typeof({0}) WHEN 'real' THEN quote({0}) WHEN 'blob' THEN hex({0}) ELSE CAST({0} AS TEXT) END"


def read_sqlite(source: InputFile, request: ReadRequest, notes: list[str]) -> Iterator[ChunkJob]:
    """Yield the rows of the table in the settings."""
    batches = sqlite_batches(source, f"SELECT * FROM {_from_clause(source, request)}")
    yield from database_chunks(batches, f"{source.display_path}, table row", request)


def sqlite_batches(source: InputFile, query: str) -> Iterator[pa.RecordBatch]:
    """Yield the rows of a query as strings for type inference, after a batch that has none."""
    with open_sqlite(source) as database:
        _check_recursion_ends(database, query, source)
        description = database.execute(f"SELECT * FROM ({query}\n) LIMIT 0").description
        aliases = [f"c{index}" for index in range(len(description))]
        rows = f"WITH dmgen_rows({', '.join(aliases)}) AS ({query}\n)"
        numeric = (f"EXISTS (SELECT 1 FROM dmgen_rows WHERE typeof({each}) IN ('integer', 'real'))" for each in aliases)
        has_numbers = database.execute(f"{rows} SELECT {', '.join(numeric)}").fetchone()
    described = zip(description, has_numbers, strict=True)
    schema = pa.schema(inferred_field(name, "number" if numeric else "string") for (name, *_), numeric in described)
    yield empty_batch(schema)

    # The driver takes its types from the first rows, which may be all null, so a row of text goes first.
    first, values = ", ".join(["''"] * len(aliases)), ", ".join(map(_AS_TEXT.format, aliases))
    try:
        with (
            adbc_driver_sqlite.connect(read_only_uri(source)) as driver,
            adbc.AdbcConnection(driver) as connection,
            adbc.AdbcStatement(connection) as statement,
        ):
            statement.set_options(**{"adbc.sqlite.query.batch_rows": _ROWS_PER_BATCH})
            statement.set_sql_query(f"{rows} SELECT {first} UNION ALL SELECT {values} FROM dmgen_rows")
            with pa.RecordBatchReader.from_stream(statement.execute_query()[0]) as batches:
                for number, batch in enumerate(batches):
                    batch.validate(full=True)
                    columns = [*map(normalize_nfc, batch.slice(int(number == 0)).columns)]
                    yield pa.RecordBatch.from_arrays(columns, schema=schema)
    except (adbc.Error, pa.ArrowException, OSError) as error:
        raise DmError(f"{source.display_path} cannot be read: {error}.") from None


def _from_clause(source: InputFile, request: ReadRequest) -> str:
    names = sqlite_table_names(source, request)
    name = request.settings.table or (names[0] if len(names) == 1 else None)
    if name is None:
        raise DmError(f"{source.display_path} has {len(names)} tables.", hint=request.setting_hint("table"))
    if name.lower() not in map(str.lower, names):
        raise DmError(f"{source.display_path} has no table `{name}`.", hint=suggest(name, names, "tables"))
    # An index that covers every column would otherwise give the rows in its own order.
    return f"{quote_identifier(name)} NOT INDEXED"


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
