"""A table or a query of a live PostgreSQL database, streamed as Arrow through ADBC."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from dmgen.errors import DmError, suggest
from dmgen.formats.cells.chunk import Chunk, FieldPath, Stored
from dmgen.formats.cells.table import Job
from dmgen.formats.names import column_names, sql_name
from dmgen.formats.request import Request

_TABLES = """
SELECT table_schema::text, table_name::text FROM information_schema.tables
WHERE table_schema NOT IN ('pg_catalog', 'information_schema')
ORDER BY array_position(current_schemas(false), table_schema::name), 1, 2
"""
_PRIMARY_KEY = """
SELECT attname::text FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey)
WHERE indisprimary AND indrelid = '{}'::regclass ORDER BY array_position(indkey::int2[], attnum)
"""


def read_postgres(uri: str, sql: str | None, timeout: int, request: Request) -> Iterator[Job]:
    """Its faults may quote the URI, so the caller takes the secrets out."""
    try:
        import adbc_driver_postgresql
    except ImportError:
        raise DmError("reading PostgreSQL needs its driver", hint='pip install "dmgen[postgres]"') from None
    import adbc_driver_manager as adbc

    if "connect_timeout" not in uri:
        uri += f"{'&' if '?' in uri else '?'}connect_timeout={min(timeout, 10)}"
    try:
        with adbc_driver_postgresql.connect(uri) as database, adbc.AdbcConnection(database) as connection:

            def run(query: str) -> Iterator[pa.RecordBatch]:
                with adbc.AdbcStatement(connection) as statement:
                    statement.set_sql_query(query)
                    with pa.RecordBatchReader.from_stream(statement.execute_query()[0]) as reader:
                        yield pa.RecordBatch.from_arrays(
                            [pa.nulls(0, each) for each in reader.schema.types], schema=reader.schema
                        )
                        yield from reader

            with adbc.AdbcStatement(connection) as statement:
                statement.set_sql_query(f"SET default_transaction_read_only = on; SET statement_timeout = '{timeout}s'")
                statement.execute_update()
            query = sql.strip().rstrip(";") if sql else _select_all(request.settings.table or "", run)
            (schema, *_) = (batch.schema for batch in list(run(f"SELECT * FROM ({query}\n) AS found LIMIT 0")))
            yield from _chunks(schema, run(_portable(query, schema)), request)
    except (adbc.Error, pa.ArrowException, OSError) as error:
        cause = re.sub(r"(?s)^\w+: |\[libpq\] |Query was:.*|SQLSTATE.*|LINE \d+:.*", "", str(error))
        raise DmError(f"the database of {request.table_id} cannot be read: {' '.join(cause.split())}") from None


def _select_all(name: str, run: Any) -> str:
    """In the order of the primary key, as a table has none of its own."""
    tables: dict[str, str] = {}
    for schema, table in _rows(run(_TABLES)):
        for spelt in (table, f"{schema}.{table}"):
            tables.setdefault(spelt, f"{sql_name(schema)}.{sql_name(table)}")
    if not (table := tables.get(name) or tables.get(name.lower())):
        raise DmError(f"the database has no table `{name}`", hint=suggest(name, tables, "tables"))
    key = [sql_name(column) for (column,) in _rows(run(_PRIMARY_KEY.format(table.replace("'", "''"))))]
    return f"SELECT * FROM {table}" + (f" ORDER BY {', '.join(key)}" if key else "")


def _rows(batches: Iterator[pa.RecordBatch]) -> list[tuple[Any, ...]]:
    return [row for batch in batches for row in zip(*batch.to_pydict().values(), strict=True)]


def _portable(query: str, schema: pa.Schema) -> str:
    """The server converts the types that the driver would hand over as raw bytes."""
    columns = []
    for index, field in enumerate(schema):
        name, kind = f"c{index}", _type_name(field)
        if kind == "money":
            name += "::numeric"
        elif field.type == pa.month_day_nano_interval():
            name = f"(extract(epoch FROM {name}) * 1000000)::int8"
        elif field.type == pa.float32():
            name += "::text::float8"
        elif kind != "numeric" and not _is_native(field.type):
            name += "::text"
        columns.append(name)
    aliases = ", ".join(f"c{index}" for index in range(len(schema)))
    return f"SELECT {', '.join(columns)} FROM ({query}\n) AS found({aliases})"


def _type_name(field: pa.Field) -> str:
    named = (field.metadata or {}).get(b"ADBC:postgresql:typname", b"").decode()
    return str(getattr(field.type, "type_name", named))


def _is_native(kind: pa.DataType) -> bool:
    if pa.types.is_list(kind):
        return _is_native(kind.value_type)
    is_moment = pa.types.is_date(kind) or pa.types.is_timestamp(kind)
    return bool(is_moment or pa.types.is_integer(kind) or kind in (pa.bool_(), pa.float64(), pa.string()))


def _chunks(schema: pa.Schema, batches: Iterator[pa.RecordBatch], request: Request) -> Iterator[Job]:
    names, done = column_names(schema.names), 0
    stored: dict[FieldPath, Stored] = {}
    for name, field in zip(names, schema, strict=True):
        stored[name,] = stored[name, "[]"] = "number" if _type_name(field) in ("numeric", "money") else "text"
    for batch in batches:
        columns = {name: getattr(array, "storage", array) for name, array in zip(names, batch.columns, strict=True)}
        for name, field in zip(names, schema, strict=True):
            if field.type == pa.month_day_nano_interval():
                columns[name] = columns[name].view(pa.duration("us"))
        request.progress.advance(batch.nbytes)
        yield partial(Chunk, columns, "row", np.arange(done, done + len(batch)) + 1, stored)
        done += len(batch)
