"""Converts query results, which are Arrow tables, to Python values and to Arrow streams for other programs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import Any, BinaryIO
from zoneinfo import ZoneInfo

import pyarrow as pa

from dmgen.errors import DmError
from dmgen.plan.types import Duration, Field, Record, Type

_Converter = Callable[[Any], Any]
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_DAY = _EPOCH.toordinal()
_NEAR_END_OF_9999 = datetime(9999, 12, 30, tzinfo=UTC) - _EPOCH


def to_records(table: pa.Table, fields: Sequence[Field]) -> list[Record]:
    """Return the rows of a result as tuples of the Python values that plan/types.py describes."""
    columns = []
    for column, (name, type_) in zip(table.columns, fields, strict=True):
        try:
            columns.append(_values(column, type_))
        except (OverflowError, ValueError):
            raise DmError(f"`{name}` holds a date outside the years 1 to 9999.") from None
    return list(zip(*columns, strict=True))


def write_arrow(table: pa.Table, fields: Sequence[Field], sink: BinaryIO) -> None:
    """Write a result as an Arrow IPC stream, with the plan's column names and portable types."""
    columns = [portable_column(column, type_) for column, (_, type_) in zip(table.columns, fields, strict=True)]
    named = pa.Table.from_arrays(columns, names=[name for name, _ in fields])
    with pa.ipc.new_stream(sink, named.schema) as writer:
        for batch in named.to_batches():
            # DuckDB leaves old memory, perhaps from hidden rows, under its nulls. `take` copies only the values.
            writer.write_batch(batch.take(pa.arange(0, len(batch))))


def portable_column(column: pa.ChunkedArray, type_: Type) -> pa.ChunkedArray:
    """Narrow integers to 64 bits if they fit, and mark timestamps that have no time zone as UTC."""
    if type_.kind == "int":
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.int64())
    return column.cast(pa.timestamp("us", "UTC")) if type_.kind == "time" and not column.type.tz else column


def _values(column: pa.ChunkedArray, type_: Type) -> list[Any]:
    """Convert a column. Building dates, times and 128-bit integers from raw values is several times faster."""
    arrow_type = str(column.type)
    convert: _Converter | None
    if arrow_type == "date32[day]":
        values, convert = _raw_values(column, "int32"), _date
    elif arrow_type.startswith("timestamp[us"):
        values, convert = _raw_values(column, "int64"), partial(_time, column.type.tz and ZoneInfo(column.type.tz))
    elif type_.kind == "int" and arrow_type == "decimal128(38, 0)":
        values, convert = _raw_values(column, pa.binary(16)), _int128
    else:
        values, convert = column.to_pylist(), None if type_.kind == "int" and "int" in arrow_type else _converter(type_)
    return [value if value is None else convert(value) for value in values] if convert else values


def _raw_values(column: pa.ChunkedArray, width: str | pa.DataType) -> list[Any]:
    return [number for chunk in column.chunks for number in chunk.view(width).to_pylist()]


def _int128(bits: bytes) -> int:
    return int.from_bytes(bits, "little", signed=True)


def _date(days: int) -> date:
    return date.fromordinal(_EPOCH_DAY + days)


def _time(zone: ZoneInfo | None, microseconds: int) -> datetime:
    since = timedelta(microseconds=microseconds)
    if zone is None:
        return _EPOCH + since
    if since < _NEAR_END_OF_9999:
        return (_EPOCH + since).astimezone(zone)
    # Databases write "never" as the last second of 9999, which west of Greenwich is past that year in UTC.
    return (_EPOCH + (since - timedelta(days=2))).astimezone(zone) + timedelta(days=2)


def _converter(type_: Type) -> _Converter | None:
    if type_.item:
        item = _nullable_converter(type_.item)
        return lambda values: [item(value) for value in values]
    if type_.kind == "row":
        fields = [(name, _nullable_converter(inner)) for name, inner in type_.fields]
        return lambda row: {name: convert(cell) for (name, convert), cell in zip(fields, row.values(), strict=True)}
    return _CONVERTERS.get(type_.kind)


def _nullable_converter(type_: Type) -> _Converter:
    convert = _converter(type_)
    return lambda value: convert(value) if convert and value is not None else value


_CONVERTERS: dict[str, _Converter] = {
    "int": int,
    "float": lambda value: float(value) if value == value else None,
    "time": lambda value: value if value.tzinfo else value.replace(tzinfo=UTC),
    "duration": lambda value: Duration(value.months, value.days, value.nanoseconds // 1000),
}
