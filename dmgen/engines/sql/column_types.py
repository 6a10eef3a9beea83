"""The columns of files and of `Sql` results, as the language's types."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa
from pyarrow import types

from dmgen.engines.sql.dialect import SqlDialect, field_names
from dmgen.formats.names import INT96_ZONE
from dmgen.plan.types import (
    BOOL,
    DATE,
    DURATION,
    FLOAT,
    INT,
    MAX_DIGITS,
    NULL,
    TEXT,
    TIME,
    Ambiguity,
    Field,
    Type,
    decimal,
    list_of,
)

_MICROSECONDS_PER = {"s": "* 1000000", "ms": "* 1000", "us": "", "ns": "// 1000"}


def fields_of(schema: pa.Schema, doubts: Mapping[str, Ambiguity]) -> tuple[Field, ...]:
    """`doubts` names a nested field as "a.b"."""

    def doubted(path: str, type_: Type) -> Type:
        inner = tuple(Field(name, doubted(f"{path}.{name}", each)) for name, each in type_.fields)
        return replace(type_, fields=inner, ambiguity=doubts.get(path))

    return tuple(
        Field(field.name, doubted(field.name, convert_column("", field.type, SqlDialect("UTC"))[1])) for field in schema
    )


def convert_column(sql: str, stored: pa.DataType, dialect: SqlDialect, depth: int = 0) -> tuple[str, Type]:
    """The SQL and the type for a column of this Arrow type. What the language has no type for becomes text."""
    if types.is_dictionary(stored):
        stored = stored.value_type
    if types.is_null(stored):
        return "NULL", NULL
    if types.is_boolean(stored):
        return sql, BOOL
    if types.is_integer(stored):
        return (f"CAST({sql} AS HUGEINT)" if types.is_uint64(stored) else sql), INT
    if types.is_decimal(stored) and stored.precision <= MAX_DIGITS:
        if stored.scale > 0:
            return sql, decimal(stored.scale)
        return f"CAST({sql} AS {'BIGINT' if stored.precision <= 18 else 'HUGEINT'})", INT
    if types.is_floating(stored) or types.is_decimal(stored):
        # By way of its shortest digits, so that a 32-bit 0.1 stays 0.1. NaN marks a missing value.
        wide = sql if types.is_float64(stored) else f"CAST(CAST({sql} AS VARCHAR) AS DOUBLE)"
        return f"nullif({wide}, CAST('nan' AS DOUBLE))", FLOAT
    if types.is_date(stored):
        return f"CAST({sql} AS DATE)", DATE
    if types.is_timestamp(stored):
        if stored.tz == INT96_ZONE:
            return dialect.from_timestamptz(f"make_timestamptz(epoch_us({sql}))"), TIME
        if stored.tz:
            return dialect.from_timestamptz(f"CAST({sql} AS TIMESTAMPTZ)"), TIME
        return f"CAST(CAST({sql} AS TIMESTAMP) AS {dialect.timestamp_type})", TIME
    if types.is_interval(stored):
        return sql, DURATION
    if types.is_duration(stored):
        return f"to_microseconds({sql} {_MICROSECONDS_PER[stored.unit]})", DURATION
    if types.is_list(stored) or types.is_large_list(stored) or types.is_fixed_size_list(stored):
        item, type_ = convert_column(f"item{depth}", stored.value_type, dialect, depth + 1)
        return f"list_transform({sql}, lambda item{depth}: {item})", list_of(type_)
    if types.is_struct(stored) and stored.num_fields and all(field.name for field in stored):
        fields = {
            field.name: convert_column(f"struct_extract_at({sql}, {place})", field.type, dialect, depth)
            for place, field in enumerate(stored, 1)
        }
        type_ = Type("row", fields=tuple(Field(name, inner) for name, (_, inner) in fields.items()))
        rebuilt = ", ".join(f"{field_names(type_)[name]}: {value}" for name, (value, _) in fields.items())
        return f"CASE WHEN {sql} IS NOT NULL THEN {{{rebuilt}}} END", type_
    return f"CAST({sql} AS VARCHAR)", TEXT
