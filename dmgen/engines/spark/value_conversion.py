"""Converts values between DuckDB's types and their representation on Spark. All the SQL here is DuckDB's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial

import duckdb
import pyarrow as pa

from dmgen.engines.duckdb.connections import connect
from dmgen.engines.duckdb.errors import translate_duckdb_errors
from dmgen.engines.results import portable_column
from dmgen.engines.spark.dialect import DAY_MICROSECONDS
from dmgen.engines.sql.dialect import SqlDialect, field_names, nullable_struct
from dmgen.plan.types import MAX_DIGITS, Field, Type

_DURATION_PARTS = ("total", "months", "days")
_Convert = Callable[[str, Type], str]


def to_spark(sql: str, type_: Type, depth: int = 0) -> str:
    if type_.item:
        return f"list_transform({sql}, lambda item{depth}: {to_spark(f'item{depth}', type_.item, depth + 1)})"
    if type_.kind == "row":
        names = field_names(type_)
        values = (to_spark(f"({sql}).{names[name]}", inner, depth) for name, inner in type_.fields)
        return nullable_struct(sql, (f"f{n}" for n in range(len(names))), values)
    if type_.kind == "duration":
        months = f"date_part('year', {sql}) * 12 + date_part('month', {sql})"
        return nullable_struct(sql, _DURATION_PARTS, (f"epoch_us({sql})", months, f"date_part('day', {sql})"))
    overrides = {"int": f"DECIMAL({MAX_DIGITS}, 0)", "time": "TIMESTAMPTZ"}
    return f"CAST({sql} AS {overrides.get(type_.kind) or SqlDialect('UTC').type(type_)})"


def from_spark(sql: str, type_: Type, dialect: SqlDialect, depth: int = 0) -> str:
    if type_.item:
        item = from_spark(f"item{depth}", type_.item, dialect, depth + 1)
        return f"list_transform({sql}, lambda item{depth}: {item})"
    if type_.kind == "row":
        values = (from_spark(f"({sql}).f{n}", each.type, dialect, depth) for n, each in enumerate(type_.fields))
        return nullable_struct(sql, field_names(type_).values(), values)
    if type_.kind == "duration":
        total, months, days = (f"({sql}).{part}" for part in _DURATION_PARTS)
        clock = f"to_microseconds({total} - ({months} * 30 + {days}) * {DAY_MICROSECONDS})"
        return f"(to_months(CAST({months} AS INTEGER)) + to_days(CAST({days} AS INTEGER)) + {clock})"
    return dialect.from_timestamptz(sql) if type_.kind == "time" else f"CAST({sql} AS {dialect.type(type_)})"


def table_from_spark(table: pa.Table, fields: Sequence[Field], zone: str) -> pa.Table:
    columns = convert_columns(table, fields, zone, partial(from_spark, dialect=SqlDialect(zone)))
    return pa.table(columns, names=[f"c{n}" for n in range(len(fields))])


def evaluate_in_duckdb(expressions: Sequence[str], columns: Sequence[pa.Array], zone: str) -> pa.Table:
    """Evaluate expressions over the columns, which they refer to as a0, a1 and so on."""
    table = pa.table(list(columns), names=[f"a{n}" for n in range(len(columns))])
    listed = ", ".join(f"{sql} AS c{n}" for n, sql in enumerate(expressions))
    with translate_duckdb_errors(), _database(zone).cursor() as connection:
        return connection.register("given", table).sql(f"SELECT {listed} FROM given").to_arrow_table()


def convert_columns(table: pa.Table, fields: Sequence[Field], zone: str, convert: _Convert) -> list[pa.ChunkedArray]:
    """Apply `to_spark` or `from_spark` to each column."""
    expressions = [convert(f"a{n}", type_) for n, (_, type_) in enumerate(fields)]
    columns = zip(evaluate_in_duckdb(expressions, table.columns, zone).columns, fields, strict=True)
    return [portable_column(column, type_) if type_.kind == "int" else column for column, (_, type_) in columns]


@cache
def _database(zone: str) -> duckdb.DuckDBPyConnection:
    return connect(zone, {"threads": 1})
