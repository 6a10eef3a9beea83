"""Reads CSV and TSV files as people save them, with titles, footnotes and irregular quoting.

The body is split into blocks of whole rows. Arrow parses a block whose quoting is regular, which is the fast path, and
`csv_parser` parses the others.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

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
from dmgen.formats.blocks import MAX_RECORD_SIZE, text_blocks
from dmgen.formats.inference.chunk import Chunk
from dmgen.formats.inference.typed_table import MAX_COLUMNS, ChunkJob
from dmgen.formats.request import FileSplit, InputFile, ReadRequest
from dmgen.formats.tabular.csv_parser import (
    PADDING,
    SEPARATOR_LINE,
    WIDE_PADDING,
    CsvDialect,
    UnclosedQuoteError,
    detect_dialect,
    first_rows,
    parse_rows,
)
from dmgen.formats.tabular.footer import header_notes, last_chunk
from dmgen.formats.tabular.header import HEAD_ROWS, find_header
from dmgen.formats.tabular.rows import GridLayout, GridRow

# This much of the end of the file is held back as `tail`, to look for footnotes and totals.
TAIL_SIZE = 16 << 10
TAIL_ROWS = 80

_HEAD_SIZE = 1 << 20
# How other kinds of file start, in lower case.
_NOT_CSV = {"pk\x03\x04": "a workbook or a zip archive", "<!doctype html": "a web page", "<html": "a web page"}
_LF, _CR = 10, 13


def read_csv(source: InputFile, request: ReadRequest, notes: list[str]) -> Iterator[ChunkJob]:
    """Yield the chunks of a file or of its split. A split also reads the start of the file, for its header."""
    split = source.split
    from_start = replace(source, split=split and FileSplit(0, source.content.size if split.start else split.end, 1))
    blocks = text_blocks(from_start, request)
    first = next(blocks, b"")
    head = first[: first.find(b"\n", _HEAD_SIZE) + 1 or None].decode()
    for start, kind in _NOT_CSV.items():
        if head[:100].lstrip().lower().startswith(start):
            raise DmError(f"{source.display_path} is {kind}, not CSV.")

    settings, location = request.settings, f"{source.display_path}, line"
    dialect = detect_dialect(head, settings)
    top = first_rows(head, dialect, HEAD_ROWS + (settings.header if isinstance(settings.header, int) else 0))
    rows = [row for row, _ in top][1 if SEPARATOR_LINE.match(head) else 0 :]
    if not any(row.filled for row in rows):
        cause = "opens a quote that is never closed" if dialect.quote and dialect.quote in head else "is empty"
        raise DmError(f"{source.display_path} {cause}: it has no header.")
    if max(len(row.cells) for row in rows) > MAX_COLUMNS:
        raise DmError(f"{source.display_path} has over {MAX_COLUMNS:,} columns, which is the limit.")
    header = find_header(rows, location, request)
    grid = GridLayout(location, header.names, header.row, request, dialect.delimiter)
    is_first, is_last = not (split and split.start), not split or split.end == source.content.size
    notes += header_notes(header, grid, source.name) if is_first else []

    above = head[: max((end for row, end in top if row.number <= max(header.last_row, rows[0].number - 1)), default=0)]
    line = 1 + above.count("\n") + above.count("\r") - above.count("\r\n")

    def body_of(start: bytes, rest: Iterator[bytes]) -> CsvBody:
        return CsvBody(chain([start[len(above.encode()) :]], rest), line, dialect, grid)

    def read_again() -> Iterator[Chunk]:
        again = text_blocks(replace(source, split=None), request)
        return (job() for job in body_of(next(again, b""), again))

    if split and split.start:
        body = CsvBody(text_blocks(source, request), split.first_line, dialect, grid)
    else:
        body = body_of(first, blocks)
    yield from body
    last = last_chunk(body.tail, grid, read_again, source.name, notes) if is_last else grid.chunk_from_rows(body.tail)
    yield lambda: last


class CsvBody:
    """The rows below the header. Iterating yields jobs for all but the last rows, which are then in `tail`."""

    def __init__(self, blocks: Iterable[bytes], line: int, dialect: CsvDialect, grid: GridLayout) -> None:
        self._blocks = blocks
        self._line = line
        self._dialect = dialect
        self._grid = grid
        self._rest = b""
        self.tail: list[GridRow] = []

    def __iter__(self) -> Iterator[ChunkJob]:
        for block in self._blocks:
            self._rest = data = self._rest + block
            if len(data) > TAIL_SIZE:
                yield self._split_fast(data) or partial(self._grid.chunk_from_rows, self._split_slow(data))
            if len(self._rest) > MAX_RECORD_SIZE:
                cause = f"{self._grid.location} {self._line} starts rows of over {MAX_RECORD_SIZE >> 20} MB, the limit."
                raise DmError(cause, hint="look for a quote that is never closed")
        try:
            self.tail = [row for row, _ in parse_rows(self._rest.decode(), self._dialect, self._line)]
        except UnclosedQuoteError as unclosed:
            raise self._unclosed_quote_error(unclosed) from None

    def _split_fast(self, data: bytes) -> ChunkJob | None:
        """Take whole rows from `data` by counting quotes, or return None if its quoting is irregular."""
        array = np.frombuffer(data, np.uint8)
        ends = _line_ends(data, array)
        last_lines = np.arange(len(ends))
        if (quote := self._dialect.quote.encode()) and quote in data:
            quotes = np.flatnonzero(array == quote[0])
            if not _has_regular_quoting(array, quotes, self._dialect):
                return None
            last_lines = np.flatnonzero(np.searchsorted(quotes, ends) % 2 == 0)
        count = _rows_before_tail(ends[last_lines], len(data))
        if not count:
            return partial(self._grid.chunk_from_rows, [])
        cut = int(ends[last_lines[count - 1]]) + 1
        row_numbers = self._line + np.concatenate([[0], last_lines[: count - 1] + 1])
        self._rest, self._line = data[cut:], self._line + int(last_lines[count - 1]) + 1
        return partial(self._read_with_arrow, memoryview(data)[:cut], row_numbers)

    def _split_slow(self, data: bytes) -> list[GridRow]:
        """Take whole rows from `data` by parsing them one at a time."""
        content, found = data.decode(), []
        try:
            for record in parse_rows(content, self._dialect, self._line):
                found.append(record)
        except UnclosedQuoteError as unclosed:
            if not unclosed.at_end:
                raise self._unclosed_quote_error(unclosed) from None
        count = _rows_before_tail(np.array([end for _, end in found], np.int64), len(content))
        if count:
            self._rest, self._line = content[found[count - 1][1] :].encode(), found[count][0].number
        return [row for row, _ in found[:count]]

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


def _rows_before_tail(ends: IntArray, size: int) -> int:
    """Count the rows before the tail, which has at least `TAIL_SIZE` bytes and, if they are short, `TAIL_ROWS` rows."""
    by_size = int(np.searchsorted(ends, size - TAIL_SIZE))
    at_most = int(np.searchsorted(ends, size - 64 * TAIL_SIZE))
    return max(0, min(max(min(by_size, len(ends) - TAIL_ROWS), at_most), len(ends) - 1))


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
