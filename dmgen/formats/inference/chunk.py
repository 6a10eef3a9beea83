"""The batches of rows that readers hand to type inference."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

import pyarrow as pa

from dmgen.formats.arrays import IntArray
from dmgen.formats.inference.annotations import Publisher
from dmgen.formats.request import quote_value

# The names that lead to a nested field. ITEM stands for the items of a list.
FieldPath = tuple[str, ...]
ITEM = "[]"

# What the source format says about a column's values:
# - cell: nothing, as in a CSV file.
# - string: they are stored as strings, so they are not numbers, but they may be dates.
# - text: they are text and nothing else.
# - number: a program wrote them, so any numbers among them have a decimal point.
# - exact: like number, and no digit may be lost.
# - duration: a workbook formats some of them as lengths of time.
SourceType = Literal["cell", "string", "text", "number", "exact", "duration"]


class Chunk(NamedTuple):
    """A batch of rows as a reader found them, before their types are inferred."""

    # Arrays of strings, structs and lists of strings, or arrays that already have their type.
    columns: Mapping[str, pa.Array]
    # The start of a row's location, such as "sources/Trans/stats.csv, line". The row number completes it.
    location: str
    row_numbers: IntArray
    source_types: Mapping[FieldPath, SourceType] = {}
    # A file with another delimiter may come from a locale in which `1.234` means 1234.
    delimiter: str = ","
    # The columns that have no name in the header. If one has no values either, it comes from a stray delimiter.
    unnamed: frozenset[str] = frozenset()
    # The statistical office whose layout the file has.
    publisher: Publisher | None = None
    # By column, the location of a formula that has no saved value.
    unsaved_formulas: Mapping[str, str] = {}


class ValueExample(NamedTuple):
    """The first of a group of similar values, with its location and the size of the group."""

    location: str
    value: str
    total: int

    def __str__(self) -> str:
        return f"{quote_value(self.value)} ({self.location})"
