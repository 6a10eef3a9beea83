"""A large table as lines of CSV or JSON. Arrow writes the plain values, and each other one is written on its own."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.cli.layouts import ExportFormat
from dmgen.engines.results import to_records
from dmgen.formats.arrays import (
    IntArray,
    Mask,
    filter_by,
    from_numpy,
    null_where,
    string_array,
    string_bytes,
    string_scalar,
    to_ints,
    to_mask,
)
from dmgen.formats.inference.dates import DAY, MAX_TIMESTAMP, MIN_TIMESTAMP, utc_to_local
from dmgen.formats.parallel import map_in_order
from dmgen.plan.types import Field
from dmgen.plan.value_format import SIGNIFICANT_DIGITS

_BATCH_BYTES = 4 << 20


def lines(table: pa.Table, layout: ExportFormat) -> Iterator[str]:
    """Many rows at a time."""
    step = max(1, len(table) * _BATCH_BYTES // (table.nbytes + len(table) * sum(map(len, layout.before)) + 1))

    def written(start: int) -> str:
        columns = (column.combine_chunks() for column in table.slice(start, step).columns)
        parts = []
        for before, column, field in zip(layout.before, columns, layout.fields, strict=True):
            parts += [string_scalar(before), _cells(column, field, layout)]
        return str(string_bytes(_joined(*parts, string_scalar(layout.end))).data, "utf-8")

    return map_in_order(written, range(0, len(table), step))


def _cells(column: pa.Array, field: Field, layout: ExportFormat) -> pa.Array:
    cells = _plain(column, layout)
    rest = to_mask(cells.is_null()) & to_mask(column.is_valid())
    if rest.any():
        values = to_records(pa.Table.from_arrays([filter_by(column, rest)], [""]), [field])
        singly = string_array([layout.cell(value, field.type) for (value,) in values])
        cells = pc.replace_with_mask(cells, from_numpy(rest), singly)
    return pc.coalesce(cells, string_scalar(layout.cell(None, field.type)))


def _plain(column: pa.Array, layout: ExportFormat) -> pa.Array:
    """Null for a value that Arrow would write differently."""
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return column.cast(pa.string())
    if pa.types.is_decimal(kind):
        return _unless(column.cast(pa.string()), "E")
    if pa.types.is_float64(kind):
        return _floats(column, layout.point)
    if pa.types.is_string(kind):
        cells = _unless(column, layout.unusual)
    elif pa.types.is_date32(kind):
        cells = null_where(column, _is_far(to_ints(column.view(pa.int32())) * DAY)).cast(pa.string())
    elif pa.types.is_timestamp(kind) and kind.unit == "us":
        cells = _times(column)
    else:
        return pa.nulls(len(column), pa.string())
    return _joined(string_scalar(layout.quote), cells, string_scalar(layout.quote)) if layout.quote else cells


def _floats(column: pa.Array, point: str) -> pa.Array:
    numbers = to_ints(column.view(pa.int64())).view(np.float64)
    # Between these, neither Arrow nor Python writes an exponent.
    is_plain = to_mask(column.is_valid()) & ((abs(numbers) >= 1e-4) & (abs(numbers) < 9e9) | (numbers == 0))
    numbers = np.where(is_plain, numbers, 0)
    powers = np.array([10**power for power in range(SIGNIFICANT_DIGITS + 4)], np.float64)
    scale = powers[::-1][np.searchsorted(powers[1:] / 1e4, abs(numbers), "right")]
    digits = np.rint(numbers * scale)
    # The product is rounded already, so it cannot tell which side of a half the number lies on.
    is_plain &= abs(numbers * scale - digits) < 0.499
    cells = from_numpy(rounded := digits / scale + 0.0, is_plain).cast(pa.string())
    return (
        pc.if_else(from_numpy(rounded == np.rint(rounded)), _joined(cells, string_scalar(point)), cells)
        if point
        else cells
    )


def _times(column: pa.Array) -> pa.Array:
    instants = to_ints(column)
    clock = utc_to_local(instants, column.type.tz) if column.type.tz else instants
    is_plain = to_mask(column.is_valid()) & ~_is_far(instants) & ((clock - instants) % 60_000_000 == 0)
    cells = from_numpy(clock // 10**6, is_plain).view(pa.timestamp("s")).cast(pa.string())
    if (has_fraction := clock % 10**6 != 0).any():
        finer = from_numpy(clock, is_plain).view(pa.timestamp("us")).cast(pa.string())
        cells = pc.if_else(from_numpy(has_fraction), finer, cells)
    minutes, places = np.unique((clock - instants) // 60_000_000, return_inverse=True)
    zones = [f"{'+-'[each < 0]}{abs(each) // 60:02}:{abs(each) % 60:02}" if each else "Z" for each in minutes.tolist()]
    return _joined(pc.binary_replace_slice(cells, 10, 11, "T"), string_array(zones).take(from_numpy(places)))


def _is_far(microseconds: IntArray) -> Mask:
    return np.asarray((microseconds < MIN_TIMESTAMP) | (microseconds > MAX_TIMESTAMP))


def _unless(cells: pa.Array, pattern: str) -> pa.Array:
    return null_where(cells, to_mask(pc.match_substring_regex(cells, pattern)))


def _joined(*parts: pa.Array | pa.Scalar) -> pa.Array:
    return pc.binary_join_element_wise(*parts, string_scalar(""))
