"""Maps the Arrow types of files and of `Sql` results to the language's types."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa

from dmgen.engines.sql.dialect import SqlDialect, field_names, nullable_struct
from dmgen.formats.names import INT96_ZONE, KEY_ERROR, WRITTEN_GRAIN
from dmgen.plan import types
from dmgen.plan.types import GRAINS, MAX_DIGITS, Ambiguity, Field, Type

_MICROSECONDS_PER = {"s": "* 1000000", "ms": "* 1000", "us": "", "ns": "// 1000"}


def fields_of(schema: pa.Schema, ambiguities: Mapping[str, Ambiguity]) -> tuple[Field, ...]:
    """Return a table's fields, each with its ambiguity, if it has one. `ambiguities` names a nested field as "a.b"."""

    def annotated(path: str, type_: Type) -> Type:
        inner = tuple(Field(name, annotated(f"{path}.{name}", each)) for name, each in type_.fields)
        return replace(type_, fields=inner, ambiguity=ambiguities.get(path))

    def type_of(column: pa.Field) -> Type:
        type_ = annotated(column.name, convert_column("", column.type, SqlDialect("UTC"))[1])
        metadata = column.metadata or {}
        grain = next((each for each in GRAINS if each.encode() == metadata.get(WRITTEN_GRAIN)), None)
        return replace(
            type_, written_grain=grain, key_error=metadata.get(KEY_ERROR, b"").decode(errors="replace") or None
        )

    return tuple(Field(each.name, type_of(each)) for each in schema)


def convert_column(sql: str, stored: pa.DataType, dialect: SqlDialect, depth: int = 0) -> tuple[str, Type]:
    """Return SQL that converts a column of this Arrow type, and the resulting type. Unknown types become text."""
    if pa.types.is_dictionary(stored):
        stored = stored.value_type
    if pa.types.is_null(stored):
        return "NULL", types.NULL
    if pa.types.is_boolean(stored):
        return sql, types.BOOL
    if pa.types.is_integer(stored):
        return (f"CAST({sql} AS HUGEINT)" if pa.types.is_uint64(stored) else sql), types.INT
    if pa.types.is_decimal(stored) and stored.precision <= MAX_DIGITS:
        if stored.scale > 0:
            return sql, types.decimal(stored.scale)
        return f"CAST({sql} AS {'BIGINT' if stored.precision <= 18 else 'HUGEINT'})", types.INT
    if pa.types.is_floating(stored) or pa.types.is_decimal(stored):
        # The cast goes through text, so that a 32-bit 0.1 stays 0.1. NaN marks a missing value.
        wide = sql if pa.types.is_float64(stored) else f"CAST(CAST({sql} AS VARCHAR) AS DOUBLE)"
        return f"nullif({wide}, CAST('nan' AS DOUBLE))", types.FLOAT
    if pa.types.is_date(stored):
        return f"CAST({sql} AS DATE)", types.DATE
    if pa.types.is_timestamp(stored):
        if stored.tz == INT96_ZONE:
            return dialect.from_timestamptz(f"make_timestamptz(epoch_us({sql}))"), types.TIME
        if stored.tz:
            return dialect.from_timestamptz(f"CAST({sql} AS TIMESTAMPTZ)"), types.TIME
        return f"CAST(CAST({sql} AS TIMESTAMP) AS {dialect.timestamp_type})", types.TIME
    if pa.types.is_interval(stored):
        return sql, types.DURATION
    if pa.types.is_duration(stored):
        return f"to_microseconds({sql} {_MICROSECONDS_PER[stored.unit]})", types.DURATION
    if pa.types.is_list(stored) or pa.types.is_large_list(stored) or pa.types.is_fixed_size_list(stored):
        item, type_ = convert_column(f"item{depth}", stored.value_type, dialect, depth + 1)
        return f"list_transform({sql}, lambda item{depth}: {item})", types.list_of(type_)
    if pa.types.is_struct(stored) and stored.num_fields and all(field.name for field in stored):
        fields = {
            field.name: convert_column(f"struct_extract_at({sql}, {position})", field.type, dialect, depth)
            for position, field in enumerate(stored, 1)
        }
        type_ = Type("row", fields=tuple(Field(name, inner) for name, (_, inner) in fields.items()))
        return nullable_struct(sql, field_names(type_).values(), (value for value, _ in fields.values())), type_
    return f"CAST({sql} AS VARCHAR)", types.TEXT
