"""Rows of cells from a CSV file or a worksheet, and their conversion to columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dmgen.errors import DmError, pluralize
from dmgen.formats.arrays import IntArray, normalize_nfc, string_array
from dmgen.formats.inference.annotations import Publisher
from dmgen.formats.inference.chunk import Chunk, FieldPath, SourceType
from dmgen.formats.inference.typed_table import MAX_COLUMNS
from dmgen.formats.request import ReadRequest, quote_value


class GridRow(NamedTuple):
    """A row of cells with its line or row number."""

    number: int
    # The cells are trimmed. An empty cell is None, unless it was quoted.
    cells: Sequence[str | None]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def is_comment(self) -> bool:
        first = self.cells[0] or ""
        return first.startswith(("# ", "##", "#-")) or (first == "#" and len(self.filled) == 1)

    def cell(self, index: int) -> str | None:
        return self.cells[index] if index < len(self.cells) else None


class MergedRange(NamedTuple):
    """Merged cells of a worksheet, by row numbers and by indexes into a row's cells. Both ends are included."""

    first_row: int
    last_row: int
    first_column: int
    last_column: int

    @property
    def is_wide(self) -> bool:
        return self.last_column > self.first_column


class GridLayout(NamedTuple):
    """The columns of a CSV file or a worksheet, which every data row must fit."""

    # The start of a row's location, such as "sources/Trans/stats.csv, line".
    location: str
    names: list[str]
    # The header as it was written, if there is one.
    header: GridRow | None
    request: ReadRequest
    delimiter: str = ","
    publisher: Publisher | None = None
    source_types: Mapping[FieldPath, SourceType] = {}
    # Whether the file starts with the banner of Google Analytics, whose totals have no label.
    is_analytics: bool = False

    def chunk_from_rows(self, rows: Sequence[GridRow]) -> Chunk:
        """Turn rows into a chunk, leaving out blank rows, skipped rows and repeats of the header."""
        width, skipped = len(self.names), self.request.settings.skip
        names = self.header.filled if self.header and width > 1 else None
        data_rows = [row for row in rows if any(row.cells) and row.number not in skipped]
        if names:
            data_rows = [row for row in data_rows if names[0] not in row.cells or row.filled != names]
        cells = [row.cells if len(row.cells) == width else self._fit_to_width(row) for row in data_rows]
        columns = zip(*cells, strict=True) if cells else [()] * width
        row_numbers = np.array([row.number for row in data_rows], np.int64)
        return self.chunk_from_columns([*map(string_array, columns)], row_numbers)

    def chunk_from_columns(self, columns: list[pa.Array], row_numbers: IntArray) -> Chunk:
        unnamed = frozenset(name for at, name in enumerate(self.names) if self.header and not self.header.cell(at))
        named = dict(zip(self.names, map(normalize_nfc, columns), strict=True))
        return Chunk(named, self.location, row_numbers, self.source_types, self.delimiter, unnamed, self.publisher)

    def _fit_to_width(self, row: GridRow) -> list[str | None]:
        """Drop empty extra cells, or pad a short row if the settings allow it. Raise an error otherwise."""
        width, setting_hint = len(self.names), self.request.setting_hint
        if len(row.cells) > width and not any(row.cells[width:]):
            return list(row.cells[:width])
        # A separator at the end of the header makes a last column with no name, which a row need not have.
        lacks_only_unnamed = self.header and not any(self.header.cells[len(row.cells) :])
        if len(row.cells) < width and (self.request.settings.short_rows or lacks_only_unnamed):
            return [*row.cells, *[None] * (width - len(row.cells))]
        against = f"the header (line {self.header.number})" if self.header else "the table"
        row_text = quote_value(self.delimiter.join(cell or "" for cell in row.cells))
        cells = pluralize(len(row.cells), "cell") if len(row.cells) <= MAX_COLUMNS else f"over {MAX_COLUMNS:,} cells"
        cause = f"{self.location} {row.number} has {cells}, but {against} has {width}: {row_text}."
        skip = f"if the line is not data, set `skip = [{row.number}]`"
        if len(row.cells) < width:
            missing = f"if only its last cells are missing, {setting_hint('short_rows = true')}"
            raise DmError(cause, hint=f"correct the line; {missing}; {skip}")
        others = setting_hint("header", "delimiter")
        raise DmError(cause, hint=f"put quotes around a cell that holds the separator, or {others}; {skip}")
