"""The part of a database's table that programs use, which is all that is fetched."""

from __future__ import annotations

import enum
from collections.abc import Iterable
from typing import Any, NamedTuple


class RowExtent(enum.IntEnum):
    """How many of a table's rows are selected. Each extent includes those before it."""

    NONE = 0
    DEFAULT_RANGE = 1
    ALL = 2


class Selection(NamedTuple):
    """Some rows of some columns. None stands for all the columns."""

    rows: RowExtent
    # Sorted, so that equal selections have equal digests.
    columns: tuple[str, ...] | None = ()

    @classmethod
    def of(cls, rows: RowExtent, columns: Iterable[str] | None) -> Selection:
        return cls(rows, None if columns is None else tuple(sorted(set(columns))))

    @classmethod
    def from_json(cls, fields: list[Any]) -> Selection:
        return cls.of(RowExtent(fields[0]), fields[1])

    def union(self, other: Selection) -> Selection:
        columns = None if self.columns is None or other.columns is None else self.columns + other.columns
        return Selection.of(max(self.rows, other.rows), columns)

    def covers(self, other: Selection) -> bool:
        return self.union(other) == self


# Only the names and the types of the columns.
NOTHING = Selection(RowExtent.NONE)
EVERYTHING = Selection(RowExtent.ALL, None)
