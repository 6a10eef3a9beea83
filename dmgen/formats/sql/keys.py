"""Noticing a row that a database would have replaced or skipped, because it repeats a key."""

from __future__ import annotations

from array import array
from collections.abc import Sequence

from dmgen.formats.sql.literals import RowValues


class _UniqueKey:
    """The hashes of a key's values so far: eight bytes a row, until a statement needs to look them up."""

    def __init__(self, places: Sequence[int]) -> None:
        self._positions = places
        self._pending = array("q")
        self._seen: set[int] = set()

    def repeats(self, cells: RowValues, *, look: bool) -> bool:
        values = tuple([cells[place] for place in self._positions])
        if None in values:
            return False
        if look:
            self._seen.update(self._pending)
            del self._pending[:]
        self._pending.append(hash(values))
        return look and hash(values) in self._seen
