"""Finds the header row of a CSV file or a worksheet, below any titles, and names the columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise, takewhile
from typing import NamedTuple

from dmgen.errors import DmError
from dmgen.formats.inference.value_patterns import CellKind, cell_kind
from dmgen.formats.names import unique_column_names
from dmgen.formats.request import ReadRequest
from dmgen.formats.tabular.header_names import join_rows, unnamed_count
from dmgen.formats.tabular.rows import GridRow, MergedRange
from dmgen.settings.service import ReadSettings

# The number of rows that are examined, and how many of the fullest serve as a sample of the data.
HEAD_ROWS = 120
_TYPICAL_ROWS = 8
YEAR = re.compile("(?:1[89]|20)[0-9]{2}")
_UNIT = re.compile(
    r"[(\[][^0-9]{1,12}[)\]]|[-%$£€#]|°?[CF]|[kcmµ]?[gms](?:/[sh]|[23²³])?|[kMG]?Wh?|h|min|hPa|ppm|EUR|USD|GBP"
    r"|[0-9]{4}\s?=\s?100|in\s\(?(?:%|1000)\)?|(?:Tsd|Mill|Mrd)\.\sEUR|Anzahl|Prozent"
)
# The labels of rows that describe the series of a statistical export.
_METADATA_LABEL = re.compile(
    r"(?i)(?:series |important |pre|next |base |unique )?"
    r"(?:title|cdid|description|units?|frequency|source|notes?|release|publication|multiplier|currency|identifier|type|id)"
    r"(?: dataset id| date)?:?|(?:base|index) period|seasonal adjustment|price|data type|series (?:start|end)"
)
# What survey tools write below a question that has one answer.
_SURVEY_LABELS = {"Response", "Open-Ended Response"}
_MAX_HEADER_ROWS = 6


class TableHeader(NamedTuple):
    """The column names, and the row that they come from, if there is one. Several rows are joined into the last."""

    names: list[str]
    row: GridRow | None
    # The data starts below the row with this number.
    last_row: int
    # The number of non-blank rows above the header.
    title_count: int = 0
    # The number of the first row, if several were found to make up the header.
    joined_from: int = 0
    # What any rows between the header and the data hold.
    left_out: str = "units"


def header_depth(settings: ReadSettings) -> int:
    """Return how many rows `find_header` needs."""
    declared = settings.header if isinstance(settings.header, tuple) else (settings.header,)
    return HEAD_ROWS + max((each for each in declared if isinstance(each, int)), default=0)


def find_header(
    head: Sequence[GridRow], location: str, request: ReadRequest, merges: Sequence[MergedRange] = ()
) -> TableHeader:
    """Find the header in `head`, the first rows including blank ones. At least one row must not be blank."""
    declared = request.settings.header
    rows = [row for row in head if row.filled and row.number not in request.settings.skip] or [head[0]]
    if isinstance(declared, tuple) and isinstance(declared[0], str):
        return TableHeader(unique_column_names(map(str, declared)), None, 0)
    if declared is False:
        return TableHeader(unique_column_names([None] * len(rows[0].cells)), None, 0)
    if declared is not None and declared is not True:
        numbers = declared if isinstance(declared, tuple) else (declared,)
        if empty := next((each for each in numbers if all(row.number != each for row in rows)), None):
            raise DmError(f"{location} {empty} is empty, but `header` under {request.settings_location} names it.")
        return _header_from_row(join_rows([row for row in rows if row.number in numbers], merges), rows, 0)
    if described := _described_series(rows):
        index, last = described
        return _header_from_row(rows[index], rows, index)._replace(last_row=rows[last].number, left_out="details")
    if (questions := _survey_questions(rows)) is not None:
        header = _header_from_row(join_rows(rows[questions : questions + 2], merges), rows, questions)
        return header._replace(joined_from=rows[questions].number)
    top = LeadingRows(rows, merges)
    index = top.header_index()
    if declared is None and top.is_data(index):
        return TableHeader(unique_column_names([None] * len(rows[index].cells)), None, rows[index].number - 1, index)
    first, last = top.header_rows(index)
    # Units are part of the names only if those are not distinct without them.
    has_units = (
        first < last and top.has_units(last) and not unnamed_count(join_rows(rows[first:last], merges), rows[last])
    )
    joined = rows[first : last + 1 - has_units]
    header = _header_from_row(join_rows(joined, merges), rows, first)
    return header._replace(last_row=rows[last].number, joined_from=joined[0].number if len(joined) > 1 else 0)


def _survey_questions(rows: Sequence[GridRow]) -> int | None:
    """Return the index of a row of questions above a row of choices, which is how SurveyMonkey writes."""
    index = next((at for at, row in enumerate(rows) if len(row.filled) > 1), len(rows))
    if index + 2 >= len(rows):
        return None
    questions, choices, *records = rows[index:]
    labelled = [at for at, cell in enumerate(choices.cells) if cell in _SURVEY_LABELS]
    if not labelled or choices.cells[0] or choices.number > questions.number + 1:
        return None
    is_a_value = any(row.cell(at) in _SURVEY_LABELS for row in records for at in labelled)
    is_needed = unnamed_count(questions, choices) or 2 * len(labelled) > len(choices.filled)
    return index if is_needed and not is_a_value else None


def _described_series(rows: Sequence[GridRow]) -> tuple[int, int] | None:
    """Find rows such as `Unit,Index` above rows that start with a period, which is how the UK's ONS writes.

    Return the indexes of the row of names, and of the last row before the data.
    """
    labels = list(takewhile(lambda label: not _starts_with_period(label), (row.cells[0] or "" for row in rows)))
    is_metadata = [bool(_METADATA_LABEL.fullmatch(label)) for label in labels]
    periods = [row.cells[0] or "" for row in rows[len(labels) :][:_TYPICAL_ROWS]]
    if sum(is_metadata) < 2 or not periods or 2 * sum(map(_starts_with_period, periods)) <= len(periods):
        return None
    # Any other row is a header or data, and the usual rules apply to it.
    first = next((at for at, row in enumerate(rows[: len(labels)]) if len(row.filled) > 1), len(labels))
    return (first, len(labels) - 1) if first + 2 < len(labels) and all(is_metadata[first + 1 :]) else None


def _starts_with_period(label: str) -> bool:
    return bool(YEAR.match(label)) or cell_kind(label) == "date"


def _header_from_row(row: GridRow, rows: list[GridRow], title_count: int) -> TableHeader:
    cells = [" ".join(cell.split()) if cell else None for cell in row.cells]
    # The header may have a trailing delimiter that the data rows lack.
    longest = max((len(each.cells) for each in rows if each.number > row.number), default=len(cells))
    while len(cells) > longest and not cells[-1]:
        cells.pop()
    return TableHeader(unique_column_names(cells), row, row.number, title_count)


class LeadingRows:
    """The first non-blank rows of a table, with the heuristics that distinguish titles, header and data."""

    def __init__(self, rows: list[GridRow], merges: Sequence[MergedRange] = ()) -> None:
        self._rows = rows
        self._merges = merges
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

    def header_rows(self, index: int) -> tuple[int, int]:
        """Return the indexes of the first and the last of the rows that make up the header with this one."""
        first = last = index
        while last - first < _MAX_HEADER_ROWS and self._continues_header(first, last + 1):
            last += 1
        while first and last - first < _MAX_HEADER_ROWS and self._completes_header(first - 1, last):
            first -= 1
        return first, last + self.has_units(last + 1)

    def _continues_header(self, first: int, index: int) -> bool:
        """Return whether a row holds further names, below a header that starts at `first`."""
        rows = self._rows
        if index + 1 >= len(rows):
            return False
        above, row = join_rows(rows[first:index], self._merges), rows[index]
        # A row's label does not count as a name for the columns below an empty corner.
        corner = next(at for at, cell in enumerate(above.cells) if cell)
        used = row._replace(cells=[None] * corner + [*row.cells[corner:]])
        names_more = unnamed_count(above, used) > unnamed_count(join_rows(rows[first : index + 1], self._merges), used)
        has_merged_groups = names_more and any(each.first_row == above.number and each.is_wide for each in self._merges)
        if has_merged_groups and any(
            each.first_row <= above.number < row.number <= each.last_row for each in self._merges
        ):
            return True
        if not self._are_adjacent_names(index - 1):
            return False
        # A record would have a label, which the header would name.
        lacks_label = not (above.cells[0] and row.cells[0])
        if has_merged_groups and lacks_label and not self.is_data(index):
            return True
        # `x` is a symbol for a missing figure, and years are names only if the rows below have none.
        typed_columns = self._typed_columns(index)
        cells = {at: cell for at in typed_columns if (cell := row.cell(at)) and cell not in ("x", "X", "/")}
        is_data = self.is_data(index) or any(YEAR.fullmatch(rows[index + 1].cell(at) or "") for at in cells)
        name_kinds = ("word", "number", "date") if lacks_label else ("word",)
        has_names = sum(self._kind(cell) in name_kinds for cell in cells.values()) > 1 and not is_data
        if self.has_units(index):
            return names_more
        return (has_names and names_more) or (self.looks_like_header(index) and self._share_stub(index - 1))

    def _completes_header(self, index: int, last: int) -> bool:
        """Return whether a row holds the names of groups, which the header below it needs."""
        rows = self._rows
        if not self._are_adjacent_names(index) or not any(rows[index].cells[1:]):
            return False
        if index + 1 == last and self.looks_like_header(last) and self._share_stub(index):
            return True
        are_years = len(set(rows[index].filled)) > 1 and all(map(YEAR.fullmatch, rows[index].filled))
        if are_years and not rows[index].cells[0] and not rows[last].cells[0]:
            return True
        below, joined = (join_rows(rows[start : last + 1], self._merges) for start in (index + 1, index))
        return unnamed_count(joined, joined) < unnamed_count(below, joined) and self._has_groups(index)

    def _has_groups(self, index: int) -> bool:
        """Return whether a row has the cells of a table, unlike a title that holds the separator."""
        return len(self._rows[index].cells) >= len(self._rows[index + 1].cells) - 1 and not self._rows[index].is_comment

    def _are_adjacent_names(self, index: int) -> bool:
        """Return whether this row and the next follow each other, and hold no figures but years and dates."""
        upper, lower = self._rows[index : index + 2]
        figures = (cell for cell in (*upper.filled, *lower.filled) if self._kind(cell) in ("number", "bool"))
        return lower.number == upper.number + 1 and all(map(YEAR.fullmatch, figures))

    def _share_stub(self, index: int) -> bool:
        """Return whether this row and the next leave the first column without a name, and fill the same others."""
        upper, lower = ([bool(cell) for cell in row.cells] for row in self._rows[index : index + 2])
        return upper == lower and not upper[0] and any(row.cells[0] for row in self._sample_rows)

    def _starts_table(self, index: int) -> bool:
        """Return whether this row starts the table, rather than the row above it."""
        above, row = self._rows[index - 1], self._rows[index]
        if self.looks_like_header(index) or above.filled[0].startswith(("#", "```")):
            return True
        all_names = all(self._kind(cell) == "word" or YEAR.fullmatch(cell) for cell in row.filled)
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
        if all(map(YEAR.fullmatch, cells.values())) and not all(map(YEAR.fullmatch, filter(None, below))):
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
        """Return whether a row is a comment. The last comment may be the header, if it has the table's width."""
        if not (row.filled and row.filled[0].startswith("# ")):
            return False
        below = next((each for each in self._rows if each.number > row.number), row)
        return len(row.cells) != self._width or below.is_comment or below.number > row.number + 1

    def looks_like_header(self, index: int) -> bool:
        """Return whether a row has a word above a typed column and, unless it is the first row, no value above any."""
        row, typed_columns = self._rows[index], self._typed_columns(index)
        kinds = {self._kind(row.cell(at)) for at in typed_columns if not YEAR.fullmatch(row.cell(at) or "")}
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
