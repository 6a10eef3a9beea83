"""Reads one worksheet of an Excel or OpenDocument workbook, with the same header and footer rules as a CSV file."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from itertools import chain, islice
from typing import Any

from python_calamine import CalamineSheet, CellError

from dmgen.errors import DmError, pluralize, suggest
from dmgen.formats.inference.typed_table import ChunkJob
from dmgen.formats.request import InputFile, ReadRequest
from dmgen.formats.tabular.csv_reader import TAIL_ROWS
from dmgen.formats.tabular.footer import header_notes, last_chunk
from dmgen.formats.tabular.header import HEAD_ROWS, find_header
from dmgen.formats.tabular.rows import GridLayout, GridRow
from dmgen.formats.tabular.workbook import open_workbook, sheet_names

_CELLS_PER_CHUNK = 500_000


def read_sheet(source: InputFile, request: ReadRequest, notes: list[str]) -> Iterator[ChunkJob]:
    """Yield the chunks of the sheet that the settings name, or of the first one."""
    names, settings = sheet_names(source, request), request.settings
    name = settings.sheet or next(iter(names), "")
    if name not in names:
        raise DmError(f"{source.display_path} has no sheet `{name}`.", hint=suggest(name, names, "sheets"))
    with open_workbook(source) as book:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    if not sheet.start:
        raise DmError(f"Sheet `{name}` of {source.display_path} is empty.")

    def rows(after: int = 0) -> Iterator[GridRow]:
        separator = settings.decimal or "."
        for number, values in islice(enumerate(sheet.iter_rows(), 1), after, None):
            yield GridRow(number, [_cell_text(value, separator) for value in values])

    location = f"{source.display_path}, sheet `{name}`, row"
    last, errors = _last_row_and_errors(sheet)
    if errors:
        cells = f"{pluralize(len(errors), 'cell')} with an error such as #DIV/0!"
        notes.append(f"{source.name}: {cells} read as empty (the first is in row {errors[0]})")
    top = list(islice(rows(), sheet.start[0] + HEAD_ROWS + (settings.header if type(settings.header) is int else 0)))
    header = find_header(top, location, request)
    grid = GridLayout(location, header.names, header.row, request)
    notes += header_notes(header, grid, source.name)
    tail_start = max(header.last_row, last - TAIL_ROWS)

    def body() -> Iterator[ChunkJob]:
        remaining = islice(rows(header.last_row), tail_start - header.last_row)
        for first in remaining:
            group = list(chain([first], islice(remaining, _CELLS_PER_CHUNK // len(grid.names))))
            request.progress.advance(source.content.size * len(group) // last)
            yield partial(grid.chunk_from_rows, group)

    yield from body()
    tail = list(islice(rows(tail_start), last - tail_start))
    chunk = last_chunk(tail, grid, lambda: (job() for job in body()), source.name, notes)
    yield lambda: chunk


def _last_row_and_errors(sheet: CalamineSheet) -> tuple[int, list[int]]:
    """Return the number of the last row that has a value, and the row number of each error cell."""
    last, errors = 1, []
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for number, values in enumerate(rows, 1):
        errors += [number] * (count := [*map(type, values)].count(CellError))
        if count + values.count("") < len(values):
            last = number
    return last, errors


def _cell_text(value: object, separator: str) -> str | None:
    """Write a cell as it would appear in a CSV file, so that the same type inference applies."""
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, float):
        # A spreadsheet has 15 significant digits. Any further ones are floating-point noise.
        whole = value.is_integer() and abs(value) < 2**63
        return str(int(value)) if whole else f"{value:.15g}".replace(".", separator)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value).lower() if isinstance(value, bool) else str(value)
