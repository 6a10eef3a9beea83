"""Reads a table or a query from a live PostgreSQL database, streamed as Arrow through ADBC."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import adbc_driver_manager as adbc
import numpy as np
import pyarrow as pa

from dmgen.errors import DmError, suggest
from dmgen.formats.inference.chunk import ITEM, Chunk, FieldPath, SourceType
from dmgen.formats.inference.typed_table import ChunkJob, build_typed_table
from dmgen.formats.names import unique_column_names
from dmgen.formats.parsed_table import ParsedTable
from dmgen.formats.request import ReadRequest
from dmgen.formats.sql_text import add_condition, quote_identifier

_TABLES_QUERY = """
SELECT nspname::text, relname::text, pg_class.oid::int8
FROM pg_class JOIN pg_namespace ON relnamespace = pg_namespace.oid
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname NOT IN ('pg_catalog', 'information_schema')
ORDER BY array_position(current_schemas(false), nspname), 1, 2
"""
_PRIMARY_KEY_QUERY = """
SELECT attname::text FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey)
WHERE indisprimary AND indrelid = {} ORDER BY array_position(indkey::int2[], attnum)
"""
_NATIVE_TYPES = re.compile(r"(?:smallint|integer|bigint|boolean|double precision|text|date|timestamp .*zone)(?:\[\])?")
# The server converts all other types, by default to text, because the driver returns money in cents and many types as
# raw bytes.
_CONVERSIONS = {
    "money": "{}::numeric::text",
    "real": "{}::text::float8",
    "interval": "(extract(epoch FROM {}) * 1000000)::int8",
    "inet": "abbrev({})",
    "character varying[]": "{}::text[]",
    "numeric[]": "{}::text[]",
}


def query_postgres(uri: str, request: ReadRequest, sql: str | None, where: str | None, timeout: int) -> ParsedTable:
    """Read the rows of `sql`, or of the table in the settings. Errors may quote the URI, so the caller masks it."""
    return build_typed_table(_stream(uri, request, sql, where, timeout), request)


def _stream(uri: str, request: ReadRequest, sql: str | None, where: str | None, timeout: int) -> Iterator[ChunkJob]:
    try:
        import adbc_driver_postgresql  # noqa: PLC0415 (an optional dependency)
    except ImportError:
        raise DmError("Reading PostgreSQL needs its driver.", hint='pip install "dmgen[postgres]"') from None

    if "connect_timeout" not in uri:
        uri += f"{'&' if '?' in uri else '?'}connect_timeout={min(timeout, 10)}"
    try:
        with (
            adbc_driver_postgresql.connect(uri) as database,
            adbc.AdbcConnection(database) as connection,
            _read_only_transaction(connection, timeout),
        ):
            query = sql.strip().rstrip(";") if sql else _select_all(connection, request.settings.table or "")
            yield from _query_chunks(connection, add_condition(query, where), request)
    except (adbc.Error, pa.ArrowException, OSError) as error:
        cause = re.sub(r"(?s)^\w+: |\[libpq\] |Query was:.*|SQLSTATE.*|LINE \d+:.*", "", str(error))
        cause = " ".join(cause.split()).rstrip(".")
        hint = f"to wait longer, {request.setting_hint('timeout')}" if "statement timeout" in cause else None
        raise DmError(f"The database of {request.table_id} cannot be read: {cause}.", hint=hint) from None


@contextmanager
def _read_only_transaction(connection: adbc.AdbcConnection, timeout: int) -> Iterator[None]:
    """Run the block in one transaction that leaves nothing in the session, which a pooler shares with other clients.

    The rollback also undoes any setting that the query made. After an error, closing the connection does the same.
    """
    _execute(connection, f"BEGIN READ ONLY; SET LOCAL statement_timeout = '{timeout}s'")
    yield
    _execute(connection, "ROLLBACK")


def _execute(connection: adbc.AdbcConnection, sql: str) -> None:
    with adbc.AdbcStatement(connection) as statement:
        statement.set_sql_query(sql)
        statement.execute_update()


def _select_all(connection: adbc.AdbcConnection, name: str) -> str:
    """Return a query for a whole table, sorted by its primary key so that the row order is repeatable."""
    tables: dict[str, tuple[str, int]] = {}
    for schema, table, oid in _rows(connection, _TABLES_QUERY):
        for spelling in (table, f"{schema}.{table}"):
            tables.setdefault(spelling, (f"{quote_identifier(schema)}.{quote_identifier(table)}", oid))
    if not (found := tables.get(name) or tables.get(name.lower())):
        raise DmError(f"The database has no table `{name}`.", hint=suggest(name, tables, "tables"))
    quoted_name, oid = found
    key = [quote_identifier(column) for (column,) in _rows(connection, _PRIMARY_KEY_QUERY.format(oid))]
    return f"SELECT * FROM {quoted_name}" + (f" ORDER BY {', '.join(key)}" if key else "")


def _query_chunks(connection: adbc.AdbcConnection, query: str, request: ReadRequest) -> Iterator[ChunkJob]:
    """Run the query, with every column converted to a type that the driver returns correctly."""
    (empty,) = _batches(connection, f"SELECT * FROM ({query}\n) AS found LIMIT 0")
    names = unique_column_names(empty.schema.names)
    aliases = [f"c{index}" for index in range(len(names))]
    subquery = f"({query}\n) AS found({', '.join(aliases)})"
    # `coalesce` with NULL resolves a domain to its base type.
    type_queries = ", ".join(f"pg_typeof(coalesce({each}, NULL))::text AS {each}" for each in aliases)
    row_of_nulls = f"(SELECT) AS one_row LEFT JOIN (SELECT * FROM {subquery} LIMIT 0) AS no_rows ON true"
    (types,) = _rows(connection, f"SELECT {type_queries} FROM {row_of_nulls}")

    source_types: dict[FieldPath, SourceType] = {}
    selected = []
    for name, alias, kind in zip(names, aliases, types, strict=True):
        source_types[name,] = source_types[name, ITEM] = "exact" if kind.startswith(("numeric", "money")) else "text"
        selected.append(alias if _NATIVE_TYPES.fullmatch(kind) else _CONVERSIONS.get(kind, "{}::text").format(alias))
    done = 0
    for batch in _batches(connection, f"SELECT {', '.join(selected)} FROM {subquery}"):
        typed = zip(names, batch.columns, types, strict=True)
        columns = {name: array.view(pa.duration("us")) if kind == "interval" else array for name, array, kind in typed}
        request.progress.advance(batch.nbytes)
        yield partial(Chunk, columns, "row", np.arange(done, done + len(batch)) + 1, source_types)
        done += len(batch)


def _batches(connection: adbc.AdbcConnection, query: str) -> Iterator[pa.RecordBatch]:
    """Yield the result in batches. The first is empty, so that a result with no rows still has its columns."""
    with adbc.AdbcStatement(connection) as statement:
        statement.set_sql_query(query)
        with pa.RecordBatchReader.from_stream(statement.execute_query()[0]) as reader:
            yield pa.RecordBatch.from_arrays([pa.nulls(0, each) for each in reader.schema.types], schema=reader.schema)
            yield from filter(len, reader)


def _rows(connection: adbc.AdbcConnection, query: str) -> list[tuple[Any, ...]]:
    batches = _batches(connection, query)
    return [row for batch in batches for row in zip(*(each.to_pylist() for each in batch.columns), strict=True)]
