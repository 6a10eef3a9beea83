"""Columns as NumPy arrays of dictionary codes, made from the Arrow batches of a query."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dmgen.engines.results import to_records
from dmgen.plan.passes.page.program import value_json
from dmgen.plan.types import MICROSECONDS, Field, Type

Integers = NDArray[Any]
# Arrow can neither hash nor sort all of these, so they go through Python as JSON.
_AS_JSON = ("null", "duration", "list", "row")
_SAMPLE_ROWS = 20_000


class CodedColumn(NamedTuple):
    """Row i holds `values[codes[i]]`, or null if its code is `value_count`. The values are distinct."""

    codes: Integers
    # None where they are not published.
    values: pa.Array | None
    value_count: int
    has_null: bool

    @property
    def size(self) -> int:
        """The number of distinct codes."""
        return self.value_count + self.has_null

    def take(self, rows: Integers | slice) -> CodedColumn:
        """Return some rows, with only the values that they hold."""
        codes = self.codes[rows]
        if len(codes) * 8 < self.size:
            used, codes = np.unique(codes, return_inverse=True)
        else:
            is_used = np.zeros(self.size, bool)
            is_used[codes] = True
            used, codes = np.flatnonzero(is_used), (np.cumsum(is_used, dtype=np.int32) - 1)[codes]
        known = used[used < self.value_count]
        values = None if self.values is None else self.values.take(arrow_integers(known))
        return CodedColumn(codes, values, len(known), len(known) < len(used))

    def relabelled(self, labels: Integers) -> CodedColumn:
        """Return the column without its values, and with a new code for each of them."""
        return CodedColumn(
            narrow(np.append(labels, self.value_count))[self.codes], None, self.value_count, self.has_null
        )


class ColumnBuilder:
    """Collects one column from batches, as codes. Only the distinct values of each batch stay in memory."""

    def __init__(self, field: Field, zone: str) -> None:
        self._field = field
        self._zone = zone
        self._codes: list[Integers] = []
        self._dictionaries: list[pa.Array] = []

    def add(self, array: pa.Array) -> None:
        type_ = self._field.type
        if type_.kind in _AS_JSON:
            records = to_records(pa.Table.from_arrays([array], ["value"]), [self._field])
            texts = [None if each is None else json.dumps(value_json(each, type_, self._zone)) for (each,) in records]
            array = pa.array(texts, pa.string())
        elif type_.kind == "float":
            array = _with_plain_floats(array.cast(pa.float64()))
        elif type_.kind == "int":
            array = array if pa.types.is_decimal(array.type) else array.cast(pa.int64())
        encoded = pc.dictionary_encode(array, null_encoding="encode")
        self._codes.append(narrow(numpy_values(encoded.indices, np.int32)))
        self._dictionaries.append(encoded.dictionary)

    def finish(self, *, sorts: bool) -> CodedColumn:
        """Return the column. With `sorts`, its values are ascending."""
        if not self._codes:
            return CodedColumn(np.zeros(0, np.uint8), pa.nulls(0, pa.string()), 0, False)
        united = pc.dictionary_encode(pa.concat_arrays(self._dictionaries), null_encoding="encode")
        values = united.dictionary
        if not sorts:
            order = np.argsort(numpy_values(values.is_null().cast(pa.uint8()), np.uint8), kind="stable")
        elif self._field.type.kind in _AS_JSON:
            keys = [_sort_key(text and json.loads(text), self._field.type) for text in values.to_pylist()]
            order = np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)
        else:
            order = numpy_values(pc.sort_indices(values), np.int64)
        new_codes = narrow(inverse(order))[numpy_values(united.indices, np.int32)]
        starts = np.cumsum([0, *map(len, self._dictionaries)])
        codes = np.concatenate([new_codes[start:][each] for start, each in zip(starts, self._codes, strict=False)])
        count = len(values) - values.null_count
        self._codes, self._dictionaries = [], []
        return CodedColumn(codes, values.take(arrow_integers(order[:count])), count, count < len(values))


def codes_by_parent(column: CodedColumn, parent: CodedColumn) -> Integers | None:
    """Return the column's code for each code of the parent, or None if the parent does not determine the column."""
    if column.size > parent.size:
        return None
    by_parent = np.zeros(parent.size, column.codes.dtype)
    # Most pairs of columns are ruled out by a sample.
    for rows in dict.fromkeys([min(_SAMPLE_ROWS, len(column.codes)), len(column.codes)]):
        by_parent[parent.codes[:rows]] = column.codes[:rows]
        if not np.array_equal(by_parent[parent.codes[:rows]], column.codes[:rows]):
            return None
    return by_parent


def sort_rows(columns: Sequence[CodedColumn]) -> list[Integers]:
    """Return the codes of each column, with the rows sorted by all the columns in turn."""
    # Codes are packed into 64-bit words, since one word sorts many times faster than several keys do.
    words: list[Integers] = []
    places = []
    free = 0
    for column in columns:
        bits = max(1, (column.size - 1).bit_length())
        if bits > free:
            words.append(np.zeros(len(column.codes), np.uint64))
            free = 64
        free -= bits
        words[-1] |= column.codes.astype(np.uint64) << np.uint64(free)
        places.append((len(words) - 1, np.uint64(free), np.uint64(2**bits - 1), column.codes.dtype))
    if len(words) == 1:
        words[0].sort()
    elif words:
        order = np.lexsort(words[::-1])
        words = [word[order] for word in words]
    return [((words[word] >> shift) & mask).astype(dtype) for word, shift, mask, dtype in places]


def inverse(order: Integers) -> Integers:
    """Return the position of each number in a permutation."""
    positions = np.empty(len(order), np.int32)
    positions[order] = np.arange(len(order), dtype=np.int32)
    return positions


def narrow(codes: Integers) -> Integers:
    return codes.astype(np.min_scalar_type(int(codes.max(initial=0))))


# Arrow's own conversions to and from NumPy import pandas, which takes longer than a small build.


def numpy_values(array: pa.Array, dtype: Any, width: int = 1) -> NDArray[Any]:
    """Return the buffer of a fixed-width array, as `width` items for each value. Nulls hold anything."""
    items = np.frombuffer(array.buffers()[1] or b"", dtype, (array.offset + len(array)) * width)
    return items[array.offset * width :]


def arrow_integers(integers: Integers) -> pa.Array:
    return pa.Array.from_buffers(pa.int64(), len(integers), [None, pa.py_buffer(integers.astype(np.int64))])


def _with_plain_floats(array: pa.Array) -> pa.Array:
    """Return floats with null in place of NaN, and 0.0 in place of -0.0, which Arrow would tell apart."""
    is_valid = ~numpy_values(pc.is_null(array, nan_is_null=True).cast(pa.uint8()), bool)
    floats = np.where(is_valid, numpy_values(array, np.float64), 0.0) + 0.0
    buffers = [pa.py_buffer(np.packbits(is_valid, bitorder="little")), pa.py_buffer(floats)]
    return pa.Array.from_buffers(pa.float64(), len(array), buffers)


def _sort_key(value: Any, type_: Type) -> tuple[Any, ...]:
    """Return a key by which values in the evaluator's JSON form sort as they do in the engine."""
    if value is None:
        return (1,)
    if type_.item:
        return 0, [_sort_key(item, type_.item) for item in value]
    if type_.kind == "row":
        return 0, [_sort_key(item, inner) for item, (_, inner) in zip(value, type_.fields, strict=True)]
    if type_.kind == "duration":
        return 0, (value[0] * 30 + value[1]) * MICROSECONDS["d"] + int(value[2])
    return 0, value if type_.kind == "text" else float(value) if type_.kind == "float" else int(value)
