"""Separates the footnotes and the totals below a table from its data, and reports the rows that are left out."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from dmgen.errors import pluralize
from dmgen.formats.arrays import filter_by, matches, string_array
from dmgen.formats.inference.chunk import Chunk
from dmgen.formats.inference.durations import DURATION_PATTERN, convert_durations
from dmgen.formats.inference.numbers import NUMBER_PATTERNS, measure_numbers, to_plain_numbers
from dmgen.formats.inference.value_patterns import cell_kind
from dmgen.formats.tabular.header import TableHeader
from dmgen.formats.tabular.rows import GridLayout, GridRow

# The limit for footnotes that could as well be rows with many empty cells.
_MAX_FOOTER_ROWS = 60
_RULE = re.compile("_{5,}|-{5,}|={5,}")
_COPYRIGHT = re.compile(r"(?i)©|\(c\)|copyright")
_NOTE = re.compile(r"(?i)(?:(?:data )?sources?|notes?|fuente|quelle|fonte|bron)\s*:|```|©|\(\d+ rows?|[*†#]+ ")
_TOTAL = re.compile(r"(?i)(?:(?:\w+ )?totals?|totale|totaal|sum|summe|(?:ins)?gesamt|gesamtsumme|合計|合计|итого):?")


def header_notes(header: TableHeader, grid: GridLayout, name: str) -> list[str]:
    """Return notes about the rows above the data that were left out, and about a missing header."""
    unit, notes = _row_word(grid), []
    if header.title_count:
        notes.append(f"{name}: {pluralize(header.title_count, unit)} above the table left out")
    if header.row and header.joined_from:
        notes.append(f"{name}: {unit}s {header.joined_from} to {header.row.number} joined as the header")
    if header.row and header.last_row > header.row.number:
        first, last = header.row.number + 1, header.last_row
        span = f"{unit}s {first} to {last}" if last > first else f"{unit} {last}"
        notes.append(f"{name}: the {header.left_out} in {span} left out")
    if not header.row and grid.request.settings.header is None:
        notes.append(f"{name}: the first {unit} holds data, so the columns are column_1, column_2 and so on")
    return notes


def last_chunk(
    tail: Sequence[GridRow],
    grid: GridLayout,
    body: Callable[[], Iterable[Chunk]],
    name: str,
    notes: list[str],
    *,
    uncalculated: Container[int] = (),
) -> Chunk:
    """Return the data among the last rows. `body` reads all the earlier rows again, if a total must be checked.

    `uncalculated` has the numbers of the rows in which a formula has no saved value.
    """
    rows, below = _split_footer(tail, grid)
    unit = _row_word(grid)

    def others() -> Iterable[Chunk]:
        yield from body()
        yield grid.chunk_from_rows(rows[:-1])

    if rows and grid.request.settings.footer is None:
        last = rows[-1]
        is_labelled = _has_total_label(last) and (len(last.filled) > 1 or last.number in uncalculated)
        if is_labelled:
            is_total = last.number in uncalculated or _is_column_total(last, grid, others)
        else:
            is_total = (
                grid.is_analytics and _is_unlabelled(rows) and _is_column_total(last, grid, others, at_least=True)
            )
        if is_total:
            rows.pop()
            notes.append(f"{name}: the totals in {unit} {last.number} left out")
        elif is_labelled:
            notes.append(f"{name}: {unit} {last.number} is labelled as a total but is not a sum, so it is read as data")
    if below:
        notes.append(f"{name}: {pluralize(len(below), unit)} below the table left out, from {unit} {below[0].number}")
    return grid.chunk_from_rows(rows)


def _split_footer(tail: Sequence[GridRow], grid: GridLayout) -> tuple[list[GridRow], list[GridRow]]:
    """Split the last rows of a table into data and footnotes."""
    rows = [row for row in tail if row.filled and row.number not in grid.request.settings.skip]
    end, width = len(rows), len(grid.names)
    if (declared := grid.request.settings.footer) is not None:
        end = max(0, end - declared)
        return rows[:end], rows[end:]
    if (rule := _last_rule(rows, width)) is not None:
        return rows[:rule], rows[rule:]
    start = end
    while start and _may_be_note(rows[start - 1], width):
        if end - start >= _MAX_FOOTER_ROWS and not is_outside_table(rows[start - 1], width):
            break
        start -= 1
    blank = {row.number for row in tail if not row.filled}
    body = rows[max(0, start - 8) : start]
    if 1 < end - start <= _MAX_FOOTER_ROWS and any(_is_scattered(row, body) for row in rows[start:]):
        return rows[:start], rows[start:]
    for at in range(start, end):
        # So many rows of the table's width, with words where the data has words, are likelier sparse records.
        is_sparse_data = end - at > _MAX_FOOTER_ROWS and len(rows[at].cells) == width and not _has_no_words(body, 0)
        if (not is_sparse_data or _NOTE.match(rows[at].filled[0])) and _starts_notes(rows[at], body, blank, width):
            return rows[:at], rows[at:]
    return rows, []


def is_outside_table(row: GridRow, width: int) -> bool:
    """Return whether a row has another number of cells than the table, or only a text at its start."""
    return len(row.cells) != width or (width > 1 and not any(row.cells[1:]) and cell_kind(row.cells[0]) == "word")


def _last_rule(rows: Sequence[GridRow], width: int) -> int | None:
    """Return the index of the highest line such as `_____` that has only footnotes below it.

    Rows of the table's width may be sparse records, unless a copyright or a note is among them.
    """
    found, has_note, may_be_data = None, False, False
    for at in reversed(range(len(rows))):
        row = rows[at]
        if _RULE.fullmatch(row.filled[0]) and len(row.filled) == 1 < width:
            found = at if has_note or not may_be_data else found
            continue
        has_note = has_note or bool(_NOTE.match(row.filled[0]) or _COPYRIGHT.match(row.filled[0]))
        may_be_data = may_be_data or len(row.cells) == width
        if len(row.cells) == width and len(row.filled) > 1:
            has_figures = any(cell_kind(cell) == "number" for cell in row.filled)
            if has_figures or 2 * len(row.filled) > width:
                break
    return found


def _has_total_label(row: GridRow) -> bool:
    words = [cell for cell in row.filled if cell_kind(cell) == "word" and not re.fullmatch(DURATION_PATTERN, cell)]
    return len(words) == 1 and bool(_TOTAL.fullmatch(words[0]))


def _is_unlabelled(rows: Sequence[GridRow]) -> bool:
    """Return whether the last row, and no other, lacks its first cell."""
    return len(rows) > 1 and not rows[-1].cells[0] and all(row.cells[0] for row in rows[:-1])


def _is_column_total(
    row: GridRow, grid: GridLayout, chunks: Callable[[], Iterable[Chunk]], at_least: bool = False
) -> bool:
    """Return whether a number in the row is the sum of its column. The label alone could be a firm called Total.

    With `at_least`, the first number may be more than the sum, as a report of the top rows gives the total of all.
    """
    totals = {
        (name, separator): total
        for name, cell in zip(grid.names, row.cells, strict=False)
        for separator in ".,"
        if cell and len(total := _numeric_cells(string_array([cell]), separator))
    }
    sums = dict.fromkeys(totals, 0.0)
    count = 0
    for chunk in chunks():
        count += len(chunk.row_numbers)
        for name, separator in totals:
            sums[name, separator] += _sum(_numeric_cells(chunk.columns[name], separator))

    def agrees(total: pa.Array, found: float) -> bool:
        # Each value may have been rounded to the decimal places that are shown.
        scale = measure_numbers(total).scale
        tolerance = (count**0.5 * 10.0**-scale if scale else 0) + abs(found) * 1e-11
        return bool(found) and abs(_sum(total) - found) <= tolerance

    first = next(iter(totals), None)
    if at_least and first and _sum(totals[first]) >= sums[first] > 0:
        return True
    return any(agrees(total, sums[key]) for key, total in totals.items())


def _numeric_cells(cells: pa.Array, separator: str) -> pa.Array:
    patterns = ("whole", "point?", "comma?", "point" if separator == "." else "comma")
    is_number = matches(cells, "|".join(NUMBER_PATTERNS[name] for name in patterns))
    durations = convert_durations(filter_by(cells, matches(cells, DURATION_PATTERN))).cast(pa.int64())
    return pa.concat_arrays([to_plain_numbers(filter_by(cells, is_number), separator), durations.cast(pa.string())])


def _sum(numbers: pa.Array) -> float:
    return float(pc.sum(numbers.cast(pa.float64())).as_py() or 0)


def _may_be_note(row: GridRow, width: int) -> bool:
    if _NOTE.match(row.filled[0]):
        return len(row.filled) <= 2 or len(row.cells) != width
    if len(row.cells) != width:
        return cell_kind(row.filled[0]) == "word"
    return 2 * len(row.filled) <= width and all(cell_kind(cell) == "word" for cell in row.filled)


def _is_scattered(row: GridRow, body: Sequence[GridRow]) -> bool:
    """Return whether a row lacks its first cell, and has a value in a column where the data has no words."""
    return not row.cells[0] and any(cell and _has_no_words(body, at) for at, cell in enumerate(row.cells))


def _has_no_words(body: Sequence[GridRow], at: int) -> bool:
    kinds = {cell_kind(row.cell(at)) for row in body} - {"blank"}
    return bool(kinds) and "word" not in kinds


def _starts_notes(row: GridRow, body: Sequence[GridRow], blank: set[int], width: int) -> bool:
    """Return whether a possible footnote has further evidence for it. It could also be data with empty cells."""
    first = row.filled[0]
    if _NOTE.match(first) and (len(row.filled) == 1 < width or len(row.cells) != width or row.number - 1 in blank):
        return True
    at = row.cells.index(first)
    out_of_place = _has_no_words(body, at)
    prose = len(first.split()) > 3 or ":" in first
    if row.number - 1 in blank:
        return out_of_place or prose or len(row.cells) == 1 or (" " in first and len(row.cells) != width)
    return len(row.filled) == 1 and ((out_of_place and at == 0 and " " in first) or (len(row.cells) == 1 and prose))


def _row_word(grid: GridLayout) -> str:
    """Return "line" for a CSV file, and "row" for a worksheet."""
    return grid.location.rpartition(" ")[2]
