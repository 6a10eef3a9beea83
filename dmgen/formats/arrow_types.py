"""Converts Arrow's many types and encodings to those that dmgen stores as Parquet."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.formats.arrays import from_numpy, to_mask

# Parquet's intervals, which DuckDB writes, reach Arrow as plain bytes.
_PARQUET_INTERVAL = np.dtype([("months", "<u4"), ("days", "<u4"), ("time", "<u4")])
_ARROW_INTERVAL = np.dtype([("months", "<i4"), ("days", "<i4"), ("time", "<i8")])
_MICROSECONDS_PER_DAY = 86_400_000_000
_DAYS_PER_MONTH = 30


def stored_type(given: pa.DataType) -> pa.DataType:
    """Drop the encodings that can differ between batches. Parquet encodes the values again anyway."""
    if pa.types.is_dictionary(given) or pa.types.is_run_end_encoded(given):
        return stored_type(given.value_type)
    if isinstance(given, pa.ExtensionType):
        return stored_type(given.storage_type)
    if pa.types.is_interval(given):
        return pa.duration("us")
    if pa.types.is_timestamp(given) and given.tz:
        return pa.timestamp(given.unit, "UTC")
    return _map_leaves(given, lambda leaf: _plain(leaf.value_type if pa.types.is_dictionary(leaf) else leaf))


def to_stored(array: pa.Array, target: pa.DataType) -> pa.Array:
    """Convert an array to a type that `stored_type` gave."""
    if array.type == target:
        return array
    if pa.types.is_dictionary(array.type):
        return to_stored(array.dictionary, target).take(array.indices)
    if pa.types.is_run_end_encoded(array.type):
        return to_stored(pc.run_end_decode(array), target)
    if isinstance(array.type, pa.ExtensionType):
        return to_stored(array.storage, target)
    if pa.types.is_duration(target) and (pa.types.is_interval(array.type) or array.type == pa.binary(12)):
        array = _to_duration(array)
    # Arrow cannot decode a nested dictionary of views in one step.
    return array.cast(_map_leaves(array.type, _plain) if array.type.num_fields else target).cast(target)


def _plain(leaf: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(leaf):
        return pa.dictionary(leaf.index_type, _plain(leaf.value_type))
    if pa.types.is_string_view(leaf) or pa.types.is_large_string(leaf):
        return pa.string()
    return pa.binary() if pa.types.is_binary_view(leaf) or pa.types.is_large_binary(leaf) else leaf


def _map_leaves(given: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    def changed(field: pa.Field) -> pa.Field:
        return field.with_type(_map_leaves(field.type, change))

    if pa.types.is_struct(given):
        return pa.struct(map(changed, given))
    if pa.types.is_map(given):
        return pa.map_(changed(given.key_field), changed(given.item_field))
    if pa.types.is_large_list(given):
        return pa.large_list(changed(given.value_field))
    if pa.types.is_list(given) or pa.types.is_fixed_size_list(given):
        return pa.list_(changed(given.value_field), getattr(given, "list_size", -1))
    return change(given)


def _to_duration(intervals: pa.Array) -> pa.Array:
    """Convert intervals to durations. A month counts as 30 days, as in DuckDB and PostgreSQL."""
    if not len(intervals):
        return pa.nulls(0, pa.duration("us"))
    layout = _ARROW_INTERVAL if pa.types.is_interval(intervals.type) else _PARQUET_INTERVAL
    parts = np.frombuffer(intervals.buffers()[1], layout, len(intervals), intervals.offset * layout.itemsize)
    months, days, time = (parts[name].astype(np.int64) for name in ("months", "days", "time"))
    # Arrow counts the time in nanoseconds, and Parquet in milliseconds.
    time = time // 1000 if layout is _ARROW_INTERVAL else time * 1000
    microseconds = (months * _DAYS_PER_MONTH + days) * _MICROSECONDS_PER_DAY + time
    return from_numpy(microseconds, to_mask(intervals.is_valid())).view(pa.duration("us"))
