"""A table in a Spark session, and the Spark types that stand for Arrow's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import types

_SIMPLE_TYPES = {
    types.is_boolean: "BOOLEAN",
    types.is_uint64: "DECIMAL(20, 0)",
    types.is_integer: "BIGINT",
    types.is_duration: "BIGINT",
    types.is_float64: "DOUBLE",
    types.is_float32: "FLOAT",
    types.is_string: "STRING",
    types.is_large_string: "STRING",
    types.is_string_view: "STRING",
    types.is_binary: "BINARY",
    types.is_large_binary: "BINARY",
    types.is_fixed_size_binary: "BINARY",
    types.is_date: "DATE",
}
_MAX_PRECISION = 38


class SparkFrame(NamedTuple):
    """The columns s0, s1 and so on of `rows` have these Arrow types. One that Spark cannot hold is left out."""

    rows: Any
    types: Sequence[pa.DataType]
    # The whole-number columns that put the rows in order. With none, they are in the order of their values.
    row_numbers: tuple[str, ...]


def backquoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def is_list(stored: pa.DataType) -> bool:
    return bool(types.is_list(stored) or types.is_large_list(stored) or types.is_fixed_size_list(stored))


def spark_type(stored: pa.DataType) -> str | None:
    """Nanoseconds and durations are read as their numbers, and nested values that are all null as whole numbers."""
    if types.is_dictionary(stored):
        return spark_type(stored.value_type)
    if types.is_timestamp(stored):
        return "BIGINT" if stored.unit == "ns" else "TIMESTAMP" if stored.tz else "TIMESTAMP_NTZ"
    if types.is_decimal(stored):
        return f"DECIMAL({stored.precision}, {stored.scale})" if stored.precision <= _MAX_PRECISION else None
    if is_list(stored):
        item = "INT" if types.is_null(stored.value_type) else spark_type(stored.value_type)
        return item and f"ARRAY<{item}>"
    if types.is_struct(stored) and stored.num_fields:
        fields = {each.name: "INT" if types.is_null(each.type) else spark_type(each.type) for each in stored}
        listed = ", ".join(f"{backquoted(name)}: {inner}" for name, inner in fields.items())
        return f"STRUCT<{listed}>" if all(fields) and all(fields.values()) else None
    return next((name for holds, name in _SIMPLE_TYPES.items() if holds(stored)), None)
