"""Splits the rows below a CSV file's header into blocks, up to the end of the table.

Arrow parses a block whose quoting is regular, which is the fast path, and `csv_parser` parses the others.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from dmgen.errors import DmError
from dmgen.formats.arrays import (
    ByteArray,
    IntArray,
    Mask,
    byte_lengths,
    filter_by,
    null_where,
    string_bytes,
    string_scalar,
    to_mask,
)
from dmgen.formats.blocks import MAX_RECORD_SIZE
from dmgen.formats.inference.chunk import Chunk
from dmgen.formats.inference.typed_table import ChunkJob
from dmgen.formats.tabular.csv_parser import (
    PADDING,
    WIDE_PADDING,
    CsvDialect,
    UnclosedQuoteError,
    first_rows,
    parse_rows,
)
from dmgen.formats.tabular.footer import is_outside_table
from dmgen.formats.tabular.next_table import CONTEXT_ROWS, next_table_evidence
from dmgen.formats.tabular.rows import GridLayout, GridRow

# This much of the end of the file is held back as `tail`, to look for footnotes and totals.
TAIL_SIZE = 16 << 10
TAIL_ROWS = 80

# A block with more blank lines than this has them between its rows, and not between tables.
_MAX_GAPS = 50
_LF, _CR = 10, 13


class _RowIndex(NamedTuple):
    """The byte offset and the line at which each whole row of a block starts, and at which the rest does."""

    starts: IntArray
    lines: IntArray
    # The rows themselves, if they had to be parsed to be found.
    parsed: list[GridRow] | None = None


class CsvBody:
    """The rows below the header. Iterating yields jobs for all but the last rows, which are then in `tail`."""

    def __init__(self, blocks: Iterable[bytes], line: int, dialect: CsvDialect, grid: GridLayout) -> None:
        self._blocks = iter(blocks)
        self._line = line
        self._dialect = dialect
        self._grid = grid
        self._rest = b""
        self.tail: list[GridRow] = []
        # The first line and the text of what follows, if another table does.
        self.following: tuple[int, Iterator[bytes]] | None = None

    def __iter__(self) -> Iterator[ChunkJob]:
        for block in self._blocks:
            self._rest = data = self._rest + block
            rows = self._locate_rows(data)
            if (end := self._end_of_table(data, rows)) is not None:
                self.following = int(rows.lines[end]), chain([data[rows.starts[end] :]], self._blocks)
                self._rest = data = data[: rows.starts[end]]
                rows = rows._replace(starts=rows.starts[: end + 1], lines=rows.lines[: end + 1])
            if count := self._rows_before_tail(data, rows):
                self._rest, self._line = data[rows.starts[count] :], int(rows.lines[count])
                if rows.parsed is None:
                    yield partial(self._read_with_arrow, memoryview(data)[: rows.starts[count]], rows.lines[:count])
                else:
                    yield partial(self._grid.chunk_from_rows, rows.parsed[:count])
            if self.following:
                break
            if len(self._rest) > MAX_RECORD_SIZE:
                cause = f"{self._grid.location} {self._line} starts rows of over {MAX_RECORD_SIZE >> 20} MB, the limit."
                raise DmError(cause, hint="look for a quote that is never closed")
        try:
            self.tail = [row for row, _ in parse_rows(self._rest.decode(), self._dialect, self._line)]
        except UnclosedQuoteError as unclosed:
            raise self._unclosed_quote_error(unclosed) from None

    def _locate_rows(self, data: bytes) -> _RowIndex:
        """Find the rows by counting quotes or, if the quoting is irregular, by parsing them one at a time."""
        array = np.frombuffer(data, np.uint8)
        ends = _line_ends(data, array)
        line_starts, first_lines, parsed = np.concatenate([[0], ends + 1]), np.arange(len(ends) + 1), None
        if not (quote := self._dialect.quote.encode()) or quote not in data:
            return _RowIndex(line_starts, self._line + first_lines)
        if _has_regular_quoting(array, quotes := np.flatnonzero(array == quote[0]), self._dialect):
            first_lines = np.flatnonzero(np.searchsorted(quotes, line_starts) % 2 == 0)
        else:
            parsed = self._parse_whole_rows(data)
            first_lines = np.array([row.number - self._line for row in parsed] or [0], np.int64)
        return _RowIndex(line_starts[first_lines], self._line + first_lines, parsed)

    def _parse_whole_rows(self, data: bytes) -> list[GridRow]:
        found: list[GridRow] = []
        try:
            found.extend(row for row, _ in parse_rows(data.decode(), self._dialect, self._line))
        except UnclosedQuoteError as unclosed:
            if not unclosed.at_end:
                raise self._unclosed_quote_error(unclosed) from None
        return found

    def _parse(self, data: bytes, rows: _RowIndex, start: int, stop: int) -> list[GridRow]:
        """Parse a few rows by their indexes. The file's last row may have no line end."""
        text = data[rows.starts[start] : rows.starts[stop] if stop < len(rows.starts) else None].decode()
        return [row for row, _ in first_rows(text, self._dialect, stop - start, int(rows.lines[start]))]

    def _blank_rows(self, data: bytes, rows: _RowIndex) -> IntArray:
        """Return the indexes of the rows that are empty, or have only separators."""
        array, lengths = np.frombuffer(data, np.uint8), np.diff(rows.starts)
        short = np.flatnonzero(lengths <= len(self._grid.names) + 1)
        return short[np.isin(array[rows.starts[short]], [_LF, _CR, ord(self._dialect.delimiter)])]

    def _end_of_table(self, data: bytes, rows: _RowIndex) -> int | None:
        """Return the index of the row that starts another table, if there is one."""
        settings, blank = self._grid.request.settings, self._blank_rows(data, rows)
        # `footer` counts from the end of the file, unless a table is chosen.
        if settings.footer is not None and not settings.table:
            return None
        for at in (np.setdiff1d(blank + 1, blank) if len(blank) else blank)[:_MAX_GAPS].tolist():
            before = self._parse(data, rows, max(0, at - CONTEXT_ROWS), at)
            after = [row for row in self._parse(data, rows, at, at + CONTEXT_ROWS) if row.number not in settings.skip]
            evidence = next_table_evidence(self._grid.header, before, after, self._grid.is_analytics)
            if evidence == "strong" or (evidence and settings.table):
                return int(at)
            # A word that is listed under `null` shows that its row is a record.
            if evidence == "ambiguous" and set(settings.null).isdisjoint(after[0].filled):
                choice = f"{self._grid.request.setting_hint('table = 1', 'table = 2')} to read one of them"
                cause = f"{self._grid.location} {after[0].number} may start a second table."
                raise DmError(cause, hint=f"{choice}, or `footer = 0` if the file is one table")
        return None

    def _rows_before_tail(self, data: bytes, rows: _RowIndex) -> int:
        """Count the rows before the tail, which has `TAIL_SIZE` bytes, `TAIL_ROWS` short rows and the whole footer."""
        ends, size = rows.starts[1:], len(data)
        by_size = int(np.searchsorted(ends, size - TAIL_SIZE))
        at_least = int(np.searchsorted(ends, size - 64 * TAIL_SIZE))
        count = max(0, min(max(min(by_size, len(ends) - TAIL_ROWS), at_least), len(ends) - 1))
        if footer := self._grid.request.settings.footer:
            filled = np.delete(np.arange(len(ends)), self._blank_rows(data, rows))
            return min(count, int(filled[-footer - TAIL_ROWS])) if len(filled) > footer + TAIL_ROWS else 0
        around = self._parse(data, rows, count - 1, count + 2) if count else []
        is_in_footer = any(row.filled and is_outside_table(row, len(self._grid.names)) for row in around)
        return min(count, at_least) if is_in_footer else count

    def _read_with_arrow(self, data: memoryview, row_numbers: IntArray) -> Chunk:
        """Parse rows with Arrow, or with the row-by-row parser if Arrow finds other rows than expected."""
        grid, (delimiter, quote) = self._grid, self._dialect
        try:
            table = csv.read_csv(
                pa.BufferReader(pa.py_buffer(data)),
                csv.ReadOptions(column_names=grid.names, use_threads=False, block_size=len(data) + 1),
                csv.ParseOptions(
                    delimiter=delimiter, quote_char=quote or False, newlines_in_values=True, ignore_empty_lines=False
                ),
                csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(grid.names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                ),
            )
        except pa.ArrowInvalid:
            table = None
        if table is None or table.num_rows != len(row_numbers):
            rows = parse_rows(str(data, "utf-8"), self._dialect, int(row_numbers[0]))
            return grid.chunk_from_rows([row for row, _ in rows])
        columns = [_trim_cells(each.combine_chunks() if each.num_chunks > 1 else each.chunk(0)) for each in table]
        is_data = self._data_row_mask(columns) & ~np.isin(row_numbers, grid.request.settings.skip)
        return grid.chunk_from_columns([filter_by(column, is_data) for column in columns], row_numbers[is_data])

    def _data_row_mask(self, columns: list[pa.Array]) -> Mask:
        """Return a mask of the rows that are neither blank nor a repeat of the header."""
        blank = np.ones(len(columns[0]), np.bool_)
        for column in columns:
            if blank.any():
                blank &= byte_lengths(column) == 0
        header = self._grid.header
        repeat = np.full(len(blank), header is not None and len(columns) > 1)
        for column, name in zip(columns, header.cells if header else (), strict=False):
            if repeat.any():
                repeat &= to_mask(pc.equal(column, string_scalar(name))) if name else byte_lengths(column) == 0
        return np.asarray(~(blank | repeat))

    def _unclosed_quote_error(self, unclosed: UnclosedQuoteError) -> DmError:
        hint = self._grid.request.setting_hint('quote = ""')
        cause = f"{self._grid.location} {unclosed.line} opens a quote that is never closed."
        return DmError(cause, hint=f"correct the line or, if quotes mean nothing in this file, {hint}")


def _line_ends(data: bytes, array: ByteArray) -> IntArray:
    ends = np.flatnonzero(array == _LF)
    if b"\r" in data:
        returns = np.flatnonzero(array == _CR)
        alone = returns[array[np.minimum(returns + 1, len(array) - 1)] != _LF]
        ends = np.union1d(ends, alone) if len(alone) else ends
    return ends


def _has_regular_quoting(array: ByteArray, quotes: IntArray, dialect: CsvDialect) -> bool:
    """Return whether every quote opens a cell, closes one or is doubled, so that counting quotes finds the row ends."""
    borders = np.zeros(256, np.bool_)
    borders[[ord(dialect.delimiter), ord(dialect.quote), _LF, _CR]] = True
    # At either end of the text, a quote is its own neighbour.
    before, after = array.take(quotes[0::2] - 1, mode="clip"), array.take(quotes[1::2] + 1, mode="clip")
    return bool(borders.take(before).all() and borders.take(after).all())


def _trim_cells(column: pa.Array) -> pa.Array:
    data = string_bytes(column)
    if not len(data) or (data.min() > ord(" ") and data.max() < 128):
        return column
    is_wide = data.max() > 127 and any((data == character.encode()[0]).any() for character in WIDE_PADDING)
    trimmed = pc.utf8_trim(column, PADDING) if is_wide else pc.ascii_trim(column, PADDING.removesuffix(WIDE_PADDING))
    if len(string_bytes(trimmed)) == len(data):
        return column
    return null_where(trimmed, (byte_lengths(trimmed) == 0) & (byte_lengths(column) > 0))
