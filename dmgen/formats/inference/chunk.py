"""Rows on their way from a reader to their types."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

import pyarrow as pa

from dmgen.formats.arrays import IntArray
from dmgen.formats.request import quote_value

# The names that lead to a nested field. ITEM stands for the items of a list.
FieldPath = tuple[str, ...]
ITEM = "[]"

# What a source knows of a column's values.
#   cell: nothing, as in a CSV file.  string: it holds them as text, so they are no numbers, but may be dates.
#   text: they are text and nothing else.  number: if they are numbers, a program wrote them, with a point.
#   exact: the same, and every digit counts.
SourceType = Literal["cell", "string", "text", "number", "exact"]


class Chunk(NamedTuple):
    # Text, structs and lists of text, or arrays that have their type already.
    columns: Mapping[str, pa.Array]
    # Such as "sources/Trans/stats.csv, line", which a row's number completes.
    location: str
    row_numbers: IntArray
    source_types: Mapping[FieldPath, SourceType] = {}
    # A file that is not separated by commas may come from where `1.234` is over a thousand.
    delimiter: str = ","
    # The columns that have no name of their own. One that has no value either is only a stray separator.
    unnamed: frozenset[str] = frozenset()


class ValueExample(NamedTuple):
    """The first value of a kind, and how many there are."""

    location: str
    value: str
    total: int

    def __str__(self) -> str:
        return f"{quote_value(self.value)} ({self.location})"
