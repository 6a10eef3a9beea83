"""A table in a Spark session, and the mapping from Arrow's types to Spark's."""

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
    """A DataFrame with columns s0, s1 and so on, and their Arrow types. A column that Spark cannot hold is left out."""

    rows: Any
    types: Sequence[pa.DataType]
    # The integer columns that put the rows in order. With none, they are in the order of their values.
    row_numbers: tuple[str, ...]


def backquoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def is_list(type_: pa.DataType) -> bool:
    return bool(types.is_list(type_) or types.is_large_list(type_) or types.is_fixed_size_list(type_))


def spark_type(type_: pa.DataType) -> str | None:
    """Return Spark's type for an Arrow type, if it has one. Nanoseconds, durations and nested nulls are integers."""
    if types.is_dictionary(type_):
        return spark_type(type_.value_type)
    if types.is_timestamp(type_):
        return "BIGINT" if type_.unit == "ns" else "TIMESTAMP" if type_.tz else "TIMESTAMP_NTZ"
    if types.is_decimal(type_):
        return f"DECIMAL({type_.precision}, {type_.scale})" if type_.precision <= _MAX_PRECISION else None
    if is_list(type_):
        item = "INT" if types.is_null(type_.value_type) else spark_type(type_.value_type)
        return item and f"ARRAY<{item}>"
    if types.is_struct(type_) and type_.num_fields:
        fields = {each.name: "INT" if types.is_null(each.type) else spark_type(each.type) for each in type_}
        listed = ", ".join(f"{backquoted(name)}: {inner}" for name, inner in fields.items())
        return f"STRUCT<{listed}>" if all(fields) and all(fields.values()) else None
    return next((name for matches, name in _SIMPLE_TYPES.items() if matches(type_)), None)
