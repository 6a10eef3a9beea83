"""Finds the header row of a CSV file or a worksheet, below any titles, and names the columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from dmgen.errors import DmError
from dmgen.formats.inference.value_patterns import CellKind, cell_kind
from dmgen.formats.names import unique_column_names
from dmgen.formats.request import ReadRequest
from dmgen.formats.tabular.rows import GridRow

# The number of rows that are examined, and how many of the fullest serve as a sample of the data.
HEAD_ROWS = 120
_TYPICAL_ROWS = 8
_YEAR = re.compile("(?:1[89]|20)[0-9]{2}")
_UNIT = re.compile(
    r"[(\[][^0-9]{1,12}[)\]]|[-%$£€#]|°?[CF]|[kcmµ]?[gms](?:/[sh]|[23²³])?|[kMG]?Wh?|h|min|hPa|ppm|EUR|USD|GBP"
)


class TableHeader(NamedTuple):
    """The column names, and the row that they come from, if there is one."""

    names: list[str]
    row: GridRow | None
    # The data starts below the row with this number.
    last_row: int
    # The number of non-blank rows above the header.
    title_count: int = 0


def find_header(head: Sequence[GridRow], location: str, request: ReadRequest) -> TableHeader:
    """Find the header in `head`, the first rows including blank ones. At least one row must not be blank."""
    declared = request.settings.header
    rows = [row for row in head if row.filled and row.number not in request.settings.skip] or [head[0]]
    if isinstance(declared, tuple):
        return TableHeader(unique_column_names(declared), None, 0)
    if declared is False:
        return TableHeader(unique_column_names([None] * len(rows[0].cells)), None, 0)
    if declared is not None and declared is not True:
        if not (row := next((each for each in rows if each.number == declared), None)):
            raise DmError(f"{location} {declared} is empty, but `header` under {request.settings_location} names it.")
        return _header_from_row(row, rows, 0)
    top = LeadingRows(rows)
    index = top.header_index()
    if declared is None and top.is_data(index):
        return TableHeader(unique_column_names([None] * len(rows[index].cells)), None, rows[index].number - 1, index)
    header = _header_from_row(rows[index], rows, index)
    return header._replace(last_row=rows[index + 1].number) if top.has_units(index + 1) else header


def _header_from_row(row: GridRow, rows: list[GridRow], title_count: int) -> TableHeader:
    cells = [" ".join(cell.split()) if cell else None for cell in row.cells]
    # The header may have a trailing delimiter that the data rows lack.
    longest = max((len(each.cells) for each in rows if each.number > row.number), default=len(cells))
    while len(cells) > longest and not cells[-1]:
        cells.pop()
    return TableHeader(unique_column_names(cells), row, row.number, title_count)


class LeadingRows:
    """The first non-blank rows of a table, with the heuristics that distinguish titles, header and data."""

    def __init__(self, rows: list[GridRow]) -> None:
        self._rows = rows
        counts = Counter(len(row.cells) for row in rows if len(row.cells) > 1) or Counter([1])
        self._width = max(counts, key=lambda width: (counts[width], width))
        full_width = (row for row in rows if len(row.cells) == self._width)
        self._used_columns = len({at for row in full_width for at, cell in enumerate(row.cells) if cell})
        self._kinds: dict[str | None, CellKind] = {}

    def header_index(self) -> int:
        """Return the index of the header. A row is skipped as a title only if a later row is a better header."""
        full = next((index for index, row in enumerate(self._rows) if self._is_full(row)), 0)
        if full and not self._starts_table(full):
            return full - 1
        return self._row_with_most_names(self._skip_metadata(full))

    def _starts_table(self, index: int) -> bool:
        """Return whether this row starts the table, rather than the row above it."""
        above, row = self._rows[index - 1], self._rows[index]
        if self.looks_like_header(index) or above.filled[0].startswith(("#", "```")):
            return True
        all_names = all(self._kind(cell) == "word" or _YEAR.fullmatch(cell) for cell in row.filled)
        if len(above.filled) == 1 and above.cells[0] and self._used_columns > 2:
            return not self.is_data(index)
        if self.looks_like_header(index - 1) and not all_names:
            return False
        return all_names and (row.number > above.number + 1 or len(above.filled) == 1 < len(above.cells))

    def is_data(self, index: int) -> bool:
        """Return whether a row has numbers and dates where the rows below do. Years or days as names do not count."""
        row, typed_columns = self._rows[index], self._typed_columns(index)
        cells = {at: cell for at, kind in typed_columns.items() if (cell := row.cell(at)) and self._kind(cell) == kind}
        if not cells or self.looks_like_header(index) or len(cells) < sum(self._kind(c) != "word" for c in row.filled):
            return False
        below = [each.cell(at) or "" for each in self._rows[index + 1 :][:_TYPICAL_ROWS] for at in cells]
        if all(map(_YEAR.fullmatch, cells.values())) and not all(map(_YEAR.fullmatch, filter(None, below))):
            return False
        run = [int(cell) for cell in cells.values() if cell.isascii() and cell.isdigit() and len(cell) < 5]
        counts_up = len(run) == len(cells) > 1 and run[0] < 2 and all(b == a + 1 for a, b in pairwise(run))
        return not (counts_up and 0 not in cells)

    def has_units(self, index: int) -> bool:
        """Return whether a row holds only units, at least one of them above a typed column."""
        if index + 1 >= len(self._rows) or not all(map(_UNIT.fullmatch, self._rows[index].filled)):
            return False
        row, typed_columns = self._rows[index], self._typed_columns(index)
        return any(row.cell(at) for at in typed_columns) and self._width > 1 and not self._is_record_with_gaps(row)

    def _skip_metadata(self, first: int) -> int:
        """Skip an export's metadata, which can be as wide as a narrow table, but ends at a blank row."""
        rows = self._rows
        for index in range(first + 1, min(len(rows) - 1, first + 20)):
            if rows[index].number > rows[index - 1].number + 1:
                all_names = all(self._kind(cell) == "word" for cell in rows[index].filled)
                typed_columns = self._typed_columns(index)
                fitting = [
                    all(self._kind(row.cell(at)) in (kind, "blank") for at, kind in typed_columns.items())
                    for row in rows[first + 1 : index]
                ]
                is_table = bool(fitting) and all(fitting) and self.looks_like_header(first)
                labelled = all(len(row.filled) <= 2 for row in rows[first:index])
                is_header = all_names and self._is_full(rows[index]) and self.looks_like_header(index)
                return index if is_header and labelled and not is_table else first
        return first

    def _row_with_most_names(self, first: int) -> int:
        """Choose among several rows of words, such as groups, names and units, by the number of distinct names."""
        last = first
        while last + 2 < len(self._rows) and self.looks_like_header(last + 1):
            last += 1
        return max(range(first, last + 1), key=lambda index: len(set(self._rows[index].filled)))

    def _is_record_with_gaps(self, row: GridRow) -> bool:
        """Return whether a row such as `F,-` is a record with unknown numbers, although it looks like units."""
        return bool(row.cells[0]) and "-" in row.cells[1:]

    def _is_full(self, row: GridRow) -> bool:
        wide_enough = len(row.cells) >= self._width or len(row.filled) >= self._used_columns
        return wide_enough and 2 * len(row.filled) > self._used_columns and not self._is_comment(row)

    def _is_comment(self, row: GridRow) -> bool:
        return bool(row.filled) and row.filled[0].startswith("# ") and len(row.cells) != self._width

    def looks_like_header(self, index: int) -> bool:
        """Return whether a row has a word above a typed column and, unless it is the first row, no value above any."""
        row, typed_columns = self._rows[index], self._typed_columns(index)
        kinds = {self._kind(row.cell(at)) for at in typed_columns if not _YEAR.fullmatch(row.cell(at) or "")}
        return kinds - {"blank"} == {"word"} if index else "word" in kinds

    def _typed_columns(self, index: int) -> dict[int, CellKind]:
        """Return the columns that hold mostly numbers, dates or booleans below this row."""
        below = [row for row in self._sample_rows if row.number > self._rows[index].number]
        typed_columns: dict[int, CellKind] = {}
        for at in range(self._width):
            kinds = Counter(kind for row in below if (kind := self._kind(row.cells[at])) != "blank")
            if kinds and (kind := max(kinds, key=lambda each: (kinds[each], each != "word"))) != "word":
                typed_columns[at] = kind
        return typed_columns

    @cached_property
    def _sample_rows(self) -> list[GridRow]:
        fitting = [row for row in self._rows if len(row.cells) == self._width]
        fullest = sorted(fitting, key=lambda row: (-len(row.filled), -row.number))
        return fullest[: min(_TYPICAL_ROWS, 1 + 2000 // self._width)]

    def _kind(self, cell: str | None) -> CellKind:
        if cell not in self._kinds:
            self._kinds[cell] = cell_kind(cell)
        return self._kinds[cell]
