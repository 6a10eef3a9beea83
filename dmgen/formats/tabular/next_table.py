"""Recognises the start of another table in a file that holds several, as reports of Google Analytics do."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import dropwhile, pairwise
from typing import Literal

from dmgen.formats.inference.value_patterns import cell_kind
from dmgen.formats.tabular.header import YEAR
from dmgen.formats.tabular.rows import GridRow

# How many rows on each side of a blank line are examined.
CONTEXT_ROWS = 16

# How well rows show that they start a table. With weak evidence they are likelier a record with stray words.
Evidence = Literal["strong", "ambiguous", "weak"]


def next_table_evidence(
    header: GridRow | None, before: Sequence[GridRow], after: Sequence[GridRow], is_analytics: bool
) -> Evidence | None:
    """Return the evidence, if any, that the rows after a blank line are any titles, a header and its data."""
    rest = list(dropwhile(lambda row: row.is_comment or len(row.filled) < 2, after))
    if not header or not rest or not _are_names(rest[0], header, [*before, *rest[1:2]]):
        return None
    names, titles = rest[0], [row for row in after if row.number < rest[0].number and row.filled]
    has_comments = any(row.is_comment for row in titles)
    if has_comments and is_analytics:
        return "strong"
    if names.filled == header.filled:
        return "ambiguous" if has_comments else None
    if not all(row.is_comment or (row.cells[0] and cell_kind(row.cells[0]) == "word") for row in titles):
        return None
    has_other_width = len(names.cells) != len(header.cells)
    if len(rest) == 1 or not rest[1].filled:
        return None if not has_comments else "strong" if has_other_width else "weak"
    if not any(name and _is_value(rest[1].cell(at)) for at, name in enumerate(names.cells)):
        return None
    if has_other_width and (has_comments or len(names.cells) == len(rest[1].cells)):
        return "strong"
    # The names that would be stray values, if this row were a record.
    strays = {name for at, name in enumerate(names.cells) if name and _has_only_values(before, at)}
    if strays.intersection(header.filled):
        return "strong"
    if not strays:
        return "weak" if has_comments else None
    is_one_plain_word = len(strays) == 1 and min(strays).islower() and not titles
    # As a record, a row of years would be added to the figures with no error.
    if not any(map(YEAR.fullmatch, strays)) and (is_one_plain_word or _letter_cases(names) - _letter_cases(header)):
        return "weak"
    first_has_titles = header.number > 1
    return "strong" if titles and (len(strays) > 1 or first_has_titles) else "ambiguous"


def _are_names(row: GridRow, header: GridRow, around: Sequence[GridRow]) -> bool:
    """Return whether a row has only words, apart from years that repeat the header's or are consecutive."""
    figures = {at: cell for at, cell in enumerate(row.cells) if cell and cell_kind(cell) != "word"}
    if not all(map(YEAR.fullmatch, figures.values())):
        return False
    if not figures or (len(figures) > 1 and all(cell == header.cell(at) for at, cell in figures.items())):
        return True
    repeats = set(figures.values()) <= set(header.filled)
    are_consecutive = len(figures) > 1 and all(abs(int(b) - int(a)) == 1 for a, b in pairwise(figures.values()))
    records = (each for each in around if each.number > header.number)
    return (repeats or are_consecutive) and not any(
        YEAR.fullmatch(each.cell(at) or "") for each in records for at in figures
    )


def _letter_cases(row: GridRow) -> set[tuple[bool, bool]]:
    """Return how a row's cells are written: whether each starts with a capital, and whether it has only capitals."""
    return {(cell[0].isupper(), cell.isupper()) for cell in row.filled}


def _is_value(cell: str | None) -> bool:
    return cell_kind(cell) in ("number", "date")


def _has_only_values(rows: Sequence[GridRow], at: int) -> bool:
    """Return whether a column has numbers or dates, and no words."""
    cells = [row.cell(at) for row in rows]
    return any(map(_is_value, cells)) and all(cell_kind(cell) != "word" for cell in cells)
