"""Replaces the values of columns that are only counted or matched with codes that say nothing about them.

A value's code follows from the published columns of its rows, and not from the value. So even a viewer who knows every
possible value cannot tell which has which code.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.graph.page_tables.columns import (
    CodedColumn,
    Integers,
    arrow_integers,
    codes_by_parent,
    inverse,
    numpy_values,
)

# The constants of SplitMix64, which spreads similar numbers over all 64 bits.
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_MIXERS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
_BATCH_ROWS = 2**16
# The work grows with the square of this number, and a few columns already tell nearly all values apart.
_MAX_PAIRED_COLUMNS = 3


def shuffled(column: CodedColumn, published: Sequence[CodedColumn], hidden: Sequence[CodedColumn]) -> CodedColumn:
    """Return a column that is only counted, with new codes.

    `published` are the table's columns that are final, and `hidden` the others that are still to be shuffled.
    """
    assert column.values is not None
    # Values that determine the same other columns get neighbouring codes, so that those columns compress to little.
    determined = [
        found[: column.value_count] for each in published if (found := codes_by_parent(each, column)) is not None
    ]
    paired = hidden[:_MAX_PAIRED_COLUMNS]
    signatures = _refined_signatures([column, *paired], published) if paired else _signatures(column, published)
    # Values with equal signatures are interchangeable, unless a hidden column tells them apart.
    ties = [_secret_order(column.values, signatures)] if hidden else []
    return column.relabelled(inverse(np.lexsort([*ties, signatures, *determined])))


def shuffled_together(members: Sequence[tuple[CodedColumn, Sequence[CodedColumn]]]) -> list[CodedColumn]:
    """Return columns that are matched with each other, with a shared number in place of each value.

    Each member is a column and the final columns of its table.
    """
    dictionaries = [column.values for column, _ in members if column.values is not None and column.value_count]
    if not dictionaries:
        return [column for column, _ in members]
    common = pa.unify_schemas(
        [pa.schema([("value", each.type)]) for each in dictionaries], promote_options="permissive"
    )
    united = pc.dictionary_encode(pa.concat_arrays([each.cast(common[0].type) for each in dictionaries]))
    starts = np.cumsum([0, *(column.value_count for column, _ in members)])
    positions = np.split(numpy_values(united.indices, np.int32), starts[1:-1])
    signatures = np.zeros(len(united.dictionary), np.uint64)
    for number, ((column, published), own) in enumerate(zip(members, positions, strict=True)):
        signatures[own] += _signatures(column, published) * np.uint64(2 * number + 1)
    labels = inverse(np.lexsort([_secret_order(united.dictionary, signatures), signatures]))
    return [
        column.relabelled(inverse(np.argsort(labels[own])))._replace(values=arrow_integers(np.sort(labels[own])))
        for (column, _), own in zip(members, positions, strict=True)
    ]


def _refined_signatures(columns: Sequence[CodedColumn], published: Sequence[CodedColumn]) -> Integers:
    """Return the signatures of the first of some hidden columns, which also reflect how it pairs with the others."""

    def as_signatures(column: CodedColumn, others: Sequence[CodedColumn]) -> CodedColumn:
        hashes = np.append(_signatures(column, others), np.uint64(0))
        return column._replace(codes=(hashes >> np.uint64(32)).astype(np.uint32)[column.codes])

    first, *rest = columns
    described = [as_signatures(each, published) for each in columns]
    return _signatures(first, [*published, *(as_signatures(each, [*published, *described]) for each in rest)])


def _signatures(column: CodedColumn, published: Sequence[CodedColumn]) -> Integers:
    """Return a hash, for each value, of what its rows hold in the published columns."""
    signatures = np.zeros(column.size, np.uint64)
    for start in range(0, len(column.codes), _BATCH_ROWS):
        rows = slice(start, start + _BATCH_ROWS)
        hashes = np.full(len(column.codes[rows]), _GOLDEN_RATIO)
        for each in published:
            hashes += each.codes[rows].astype(np.uint64)
            hashes *= _GOLDEN_RATIO
        for shift, multiplier in _MIXERS:
            hashes ^= hashes >> np.uint64(shift)
            hashes *= np.uint64(multiplier)
        np.add.at(signatures, column.codes[rows], hashes)
    return signatures[: column.value_count]


def _secret_order(values: pa.Array, signatures: Integers) -> Integers:
    """Return a random number for each value. To repeat them, one must know every value and which signature is its."""
    order = numpy_values(pc.sort_indices(values), np.int64)
    seed = repr(values.take(arrow_integers(order)).to_pylist()).encode() + signatures[order].tobytes()
    return np.frombuffer(hashlib.shake_128(seed).digest(8 * len(order)), np.uint64)[inverse(order)]
