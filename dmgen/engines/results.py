"""Arrow results as Python values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import UTC
from typing import TYPE_CHECKING, Any

from dmgen.errors import DmError
from dmgen.plan.types import Duration, Field, Record, Type

if TYPE_CHECKING:
    import pyarrow as pa

Converter = Callable[[Any], Any]


def records(table: pa.Table, fields: Sequence[Field]) -> list[Record]:
    columns = []
    for column, (name, type_) in zip(table.columns, fields, strict=True):
        try:
            values = column.to_pylist()
        except (OverflowError, ValueError):
            raise DmError(f"`{name}` holds a date outside the years 1 to 9999.") from None
        is_plain_int = type_.kind == "int" and "int" in str(column.type)
        convert = None if is_plain_int else _converter(type_)
        columns.append([value if value is None else convert(value) for value in values] if convert else values)
    return list(zip(*columns, strict=True))


def _converter(type_: Type) -> Converter | None:
    if type_.item:
        item = _or_same(type_.item)
        return lambda values: [item(value) for value in values]
    if type_.kind == "row":
        fields = {name: _or_same(inner) for name, inner in type_.fields}
        return lambda row: {
            name: convert(cell) for (name, convert), cell in zip(fields.items(), row.values(), strict=True)
        }
    return _CONVERTERS.get(type_.kind)


def _or_same(type_: Type) -> Converter:
    convert = _converter(type_)
    return lambda value: convert(value) if convert and value is not None else value


_CONVERTERS: dict[str, Converter] = {
    "int": int,
    "float": lambda value: float(value) if value == value else None,
    "time": lambda value: value if value.tzinfo else value.replace(tzinfo=UTC),
    "duration": lambda value: Duration(value.months, value.days, value.nanoseconds // 1000),
}
