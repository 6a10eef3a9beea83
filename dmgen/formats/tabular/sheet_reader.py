"""Reads one worksheet of an Excel or OpenDocument workbook, with the same header and footer rules as a CSV file."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from python_calamine import CalamineSheet, CellError

from dmgen.errors import DmError, pluralize, suggest
from dmgen.formats.inference.chunk import FieldPath, SourceType
from dmgen.formats.inference.durations import duration_text
from dmgen.formats.inference.infer_type import RECALCULATE_HINT
from dmgen.formats.inference.typed_table import ChunkJob
from dmgen.formats.request import InputFile, ReadRequest
from dmgen.formats.tabular.csv_body import TAIL_ROWS
from dmgen.formats.tabular.footer import header_notes, last_chunk
from dmgen.formats.tabular.header import TableHeader, find_header, header_depth
from dmgen.formats.tabular.merged_cells import with_merged_labels
from dmgen.formats.tabular.rows import GridLayout, GridRow, MergedRange
from dmgen.formats.tabular.sheet_xml import SheetDetails, sheet_details
from dmgen.formats.tabular.workbook import open_workbook, sheet_names

_CELLS_PER_CHUNK = 500_000
_MAX_NOTE_ROWS = 2000


class _SheetSurvey(NamedTuple):
    """What one pass over all the cells finds."""

    # The numbers of the last row with a value, and of the last with several.
    last: int
    last_record: int
    # The row number of each error cell.
    errors: list[int]
    duration_columns: set[int]


def read_sheet(source: InputFile, request: ReadRequest, notes: list[str]) -> Iterator[ChunkJob]:
    """Yield the chunks of the sheet that the settings name, or of the first one."""
    names, settings = sheet_names(source, request), request.settings
    name = settings.sheet or next(iter(names), "")
    if name not in names:
        raise DmError(f"{source.display_path} has no sheet `{name}`.", hint=suggest(name, names, "sheets"))
    details = sheet_details(source, name)
    with open_workbook(source) as book:
        sheet = book.get_sheet_by_name(name, load_merged_cells=details.merged_ranges is None)
    location = f"{source.display_path}, sheet `{name}`, row"
    if not sheet.start and details.unsaved_formulas:
        raise _unsaved_formula_error(f"{location} {details.unsaved_formulas[0][0] + 1}")
    if not sheet.start:
        raise DmError(f"Sheet `{name}` of {source.display_path} is empty.")
    # The cells of a row start at the first column that is in use.
    left = sheet.start[1]
    ranges = sheet.merged_cell_ranges if details.merged_ranges is None else details.merged_ranges
    merges = [MergedRange(first[0] + 1, end[0] + 1, first[1] - left, end[1] - left) for first, end in ranges]

    def cells(after: int = 0) -> Iterator[GridRow]:
        separator = settings.decimal or "."
        for number, values in islice(enumerate(sheet.iter_rows(), 1), after, None):
            yield GridRow(number, [_cell_text(value, separator) for value in values])

    last, last_record, errors, duration_columns = _survey(sheet)
    if errors:
        count = f"{pluralize(len(errors), 'cell')} with an error such as #DIV/0!"
        notes.append(f"{source.name}: {count} read as empty (the first is in row {errors[0]})")
    top = list(islice(cells(), sheet.start[0] + header_depth(settings)))
    header = find_header(top, location, request, [each for each in merges if each.first_row <= len(top)])
    source_types: dict[FieldPath, SourceType] = {
        (name,): "duration" for at, name in enumerate(header.names) if at in duration_columns
    }
    grid = GridLayout(location, header.names, header.row, request, source_types=source_types)
    notes += header_notes(header, grid, source.name)
    held_back = TAIL_ROWS + 2 * (settings.footer or 0)
    tail_start = max(header.last_row, max(last_record, last - _MAX_NOTE_ROWS) - held_back)
    # A merged duration is an amount.
    labels = [each for each in merges if each.first_row > header.last_row and each.first_column not in duration_columns]
    amounts: set[str] = set()

    def rows() -> Iterator[GridRow]:
        return with_merged_labels(cells(header.last_row), labels, header, amounts) if labels else cells(header.last_row)

    def body(all_rows: Iterator[GridRow]) -> Iterator[ChunkJob]:
        remaining = islice(all_rows, tail_start - header.last_row)
        for first in remaining:
            group = list(chain([first], islice(remaining, _CELLS_PER_CHUNK // len(grid.names))))
            request.progress.advance(source.content.size * len(group) // last)
            yield partial(grid.chunk_from_rows, group)

    yield from body(unread := rows())
    tail = list(islice(unread, last - tail_start))
    for column in sorted(amounts):
        notes.append(f"{source.name}: each merged number in the column {column} read once, in its first row")
    totals = _rows_of_aggregates(details, tail, tail_start, left)
    notes += [f"{source.name}: the totals in row {number} left out" for number in sorted(totals)]
    tail = [row for row in tail if row.number not in totals]
    unsaved = [(row + 1, column - left) for row, column in details.unsaved_formulas if row + 1 not in totals]
    uncalculated = {number for number, at in unsaved if 0 <= at < len(grid.names)}
    chunk = last_chunk(
        tail, grid, lambda: (job() for job in body(rows())), source.name, notes, uncalculated=uncalculated
    )
    left_out = {row.number for row in tail if row.filled}.difference(chunk.row_numbers.tolist())
    if beside := [number for number, at in unsaved if not 0 <= at < len(grid.names)]:
        count = f"{pluralize(len(beside), 'formula')} with no saved value"
        notes.append(f"{source.name}: {count} beside the table left out (the first is in row {beside[0]})")
    formulas = _unsaved_by_column([each for each in unsaved if each[0] not in left_out], header, grid)
    yield partial(chunk._replace, unsaved_formulas=formulas)


def _rows_of_aggregates(details: SheetDetails, tail: list[GridRow], tail_start: int, left: int) -> set[int]:
    """Return the numbers of the last rows that hold nothing but formulas such as `SUM(B2:B9)` with no saved value."""
    if not details.aggregates:
        return set()
    values = {(row.number - 1, at + left) for row in tail for at, cell in enumerate(row.cells) if cell}
    other_rows = {row for row, _ in values.union(details.unsaved_formulas) - details.aggregates}
    return {row + 1 for row, _ in details.aggregates if row >= tail_start and row not in other_rows}


def _unsaved_by_column(cells: list[tuple[int, int]], header: TableHeader, grid: GridLayout) -> dict[str, str]:
    """Return where each column's first formula with no saved value is. Raise if one is the name of a column."""
    found: dict[str, str] = {}
    for number, at in cells:
        if number in grid.request.settings.skip or not 0 <= at < len(grid.names):
            continue
        if header.row and number == header.row.number:
            raise _unsaved_formula_error(f"{grid.location} {number}")
        if number > header.last_row:
            found.setdefault(grid.names[at], f"{grid.location} {number}")
    return found


def _unsaved_formula_error(location: str) -> DmError:
    return DmError(f"The formula in {location} has no saved value.", hint=RECALCULATE_HINT)


def _survey(sheet: CalamineSheet) -> _SheetSurvey:
    last, last_record, errors, duration_columns = 1, 1, [], set()
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for number, values in enumerate(rows, 1):
        types = [*map(type, values)]
        errors += [number] * (count := types.count(CellError))
        if filled := len(values) - count - values.count(""):
            last, last_record = number, number if filled > 1 else last_record
        if timedelta in types:
            duration_columns |= {at for at, kind in enumerate(types) if kind is timedelta}
    return _SheetSurvey(last, last_record, errors, duration_columns)


def _cell_text(value: object, separator: str) -> str | None:
    """Write a cell as it would appear in a CSV file, so that the same type inference applies."""
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, float):
        # A spreadsheet has 15 significant digits. Any further ones are floating-point noise.
        whole = value.is_integer() and abs(value) < 2**63
        return str(int(value)) if whole else f"{value:.15g}".replace(".", separator)
    if isinstance(value, timedelta):
        return duration_text(value)
    return str(value).lower() if isinstance(value, bool) else str(value)
