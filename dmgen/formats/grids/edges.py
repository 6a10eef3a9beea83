"""Reads the top and the bottom of a grid, and accounts for each row that is not data."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from dmgen.errors import pluralize
from dmgen.formats.cells.chunk import Chunk
from dmgen.formats.grids.footer import _is_column_total, _is_labelled_total, _split_footer
from dmgen.formats.grids.header import TableHeader
from dmgen.formats.grids.rows import GridLayout, GridRow


def header_notes(header: TableHeader, grid: GridLayout, name: str) -> list[str]:
    notes = (
        [f"{name}: {pluralize(header.title_count, _row_word(grid))} above the table left out"]
        if header.title_count
        else []
    )
    if header.row and header.last_row > header.row.number:
        notes.append(f"{name}: the units in {_row_word(grid)} {header.last_row} left out")
    if not header.row and grid.request.settings.header is None:
        notes.append(f"{name}: the first {_row_word(grid)} holds data, so the columns are column_1, column_2 and so on")
    return notes


def last_chunk(
    tail: Sequence[GridRow], grid: GridLayout, body: Callable[[], Iterable[Chunk]], name: str, notes: list[str]
) -> Chunk:
    """The data among the last rows. `body` gives all the rows above them once more, to check a total."""
    rows, below = _split_footer(tail, grid)
    unit = _row_word(grid)
    if rows and grid.request.settings.footer is None and _is_labelled_total(last := rows[-1]):

        def others() -> Iterable[Chunk]:
            yield from body()
            yield grid.chunk_from_rows(rows[:-1])

        if _is_column_total(last, grid, others):
            rows.pop()
            notes.append(f"{name}: the totals in {unit} {last.number} left out")
        else:
            notes.append(f"{name}: {unit} {last.number} is labelled as a total but is no sum, so it is read as data")
    if below:
        notes.append(f"{name}: {pluralize(len(below), unit)} below the table left out, from {unit} {below[0].number}")
    return grid.chunk_from_rows(rows)


def _row_word(grid: GridLayout) -> str:
    return grid.location.rpartition(" ")[2]
