"""Finds columns that write one number in two ways, such as the versions 3.1 and 3.10, which may be different keys."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from dmgen.formats.arrays import filter_by, matches
from dmgen.formats.inference.infer_type import ColumnEvidence
from dmgen.formats.inference.numbers import NumberSize
from dmgen.formats.request import quote_value

# Returns the cells of a column again, chunk by chunk.
ColumnReader = Callable[[str], Iterable[pa.Array]]

# A column with more distinct values than this, no two of them equal, holds measurements.
_MAX_DISTINCT = 1_000_000
_AMOUNT_NAME = re.compile(
    r"(?:^|[\W_]|[a-z](?=[A-Z]))"
    r"(?i:(?:price|amount|cost|total|fee|tax|tip|fare|discount|balance|salary|rate|rating|score|weight)s?)$"
)


def spelling_conflict(column: ColumnEvidence, read_column: ColumnReader | None) -> str | None:
    """Return the error for using a column of numbers as a key, if that would merge values that are written differently.

    The statistics rule out nearly every column. Without `read_column`, one that they do not is taken to conflict. The
    message quotes no cell, as it is shown to users who may not see them all.
    """
    stats = column.stats
    size = reduce(NumberSize.merged, stats.sizes.values(), NumberSize())
    is_plain = stats.source_types == {"cell"} and stats.units.keys() == {""}
    if column.declared_type or not is_plain or stats.total("comma", "comma?") or _AMOUNT_NAME.search(column.name):
        return None
    if "code with exponent" in stats.traits:
        example, pattern = "12E3 and 120E2", "[0-9]+(?:[eE][0-9]+)?"
    elif size.padded and size.fewest_places < size.scale:
        example, pattern = "3.1 and 3.10", r"[0-9]+\.[0-9]+"
    else:
        return None
    if read_column and not _has_equal_numbers(read_column(column.name), pattern):
        return None
    return (
        f"Column {quote_value(column.name)} of {column.request.table_id} cannot be a key: it writes one number in two "
        f'ways, like {example}. To keep them apart, {column.types_hint("text")}, or `"number"` if they are the same.'
    )


def _has_equal_numbers(chunks: Iterable[pa.Array], pattern: str) -> bool:
    """Return whether two different strings that match the pattern are the same number."""
    seen = pa.nulls(0, pa.string())
    for cells in chunks:
        distinct = pc.unique(cells)
        seen = pc.unique(pa.concat_arrays([seen, filter_by(distinct, matches(distinct, pattern))]))
        if pc.count_distinct(seen.cast(pa.float64())).as_py() < len(seen):
            return True
        if len(seen) > _MAX_DISTINCT:
            break
    return False
