"""Joins the rows of a header that names groups of columns above the columns themselves."""

from __future__ import annotations

from collections.abc import Sequence

from dmgen.formats.tabular.rows import GridRow, MergedRange


def join_rows(rows: Sequence[GridRow], merges: Sequence[MergedRange]) -> GridRow:
    """Return one row in which each cell has the names above it too, as in `Sales 2024`.

    A group spans its merged cells or, in a row that has none, the columns up to the next group.
    """
    width = max(len(row.cells) for row in rows)
    parts: list[list[str]] = [[] for _ in range(width)]
    starts_group = [False] * width
    for depth, row in enumerate(rows):
        ends = {each.first_column: each.last_column for each in merges if each.first_row == row.number and each.is_wide}
        name, end = None, 0
        for at in range(width):
            if cell := row.cell(at):
                name, end, starts_group[at] = cell, ends.get(at, at) if ends else width, True
            elif starts_group[at] or at > end:
                name = None
            if name and name not in parts[at][-1:] and (cell or any(lower.cell(at) for lower in rows[depth + 1 :])):
                parts[at].append(name)
    return GridRow(rows[-1].number, [" ".join(names) or None for names in parts])


def unnamed_count(header: GridRow, used: GridRow) -> int:
    """Count the columns that have a cell in `used`, but no name of their own in the header."""
    names = [header.cell(at) for at, cell in enumerate(used.cells) if cell]
    return len(names) - len(set(filter(None, names)))
