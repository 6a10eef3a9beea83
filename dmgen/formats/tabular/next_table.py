"""Recognises the start of another table in a file that holds several, as reports of Google Analytics do."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import dropwhile

from dmgen.formats.inference.value_patterns import cell_kind
from dmgen.formats.tabular.rows import GridRow

# How many rows on each side of a blank line are examined.
CONTEXT_ROWS = 16


def starts_next_table(header: GridRow | None, before: Sequence[GridRow], after: Sequence[GridRow]) -> bool:
    """Return whether the rows after a blank line are a header of their own, with any titles, and its data."""
    rest = list(dropwhile(lambda row: row.is_comment or len(row.filled) < 2, after))
    if not header or not rest or any(cell_kind(cell) != "word" for cell in rest[0].filled):
        return False
    names, titles = rest[0], [row for row in after if row.number < rest[0].number and row.filled]
    has_comments = any(row.is_comment for row in titles)
    if names.filled == header.filled:
        return has_comments
    if not all(row.is_comment or (row.cells[0] and cell_kind(row.cells[0]) == "word") for row in titles):
        return False
    if len(rest) == 1 or not rest[1].filled:
        return has_comments
    if not any(name and _is_value(rest[1].cell(at)) for at, name in enumerate(names.cells)):
        return False
    if has_comments or len(header.cells) != len(names.cells) == len(rest[1].cells):
        return True
    # A row with one stray word is likelier than a header, unless that word is also a name in the first header.
    words = [name for at, name in enumerate(names.cells) if name and _has_only_values(before, at)]
    return len(set(words)) > 1 or any(word in header.filled for word in words)


def _is_value(cell: str | None) -> bool:
    return cell_kind(cell) in ("number", "date")


def _has_only_values(rows: Sequence[GridRow], at: int) -> bool:
    """Return whether a column has numbers or dates, and no words."""
    cells = [row.cell(at) for row in rows]
    return any(map(_is_value, cells)) and all(cell_kind(cell) != "word" for cell in cells)
