"""Rows of cells, as the edges of a table are examined: one at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dmgen.errors import DmError, pluralize
from dmgen.formats.arrays import IntArray, normalize_nfc, string_array
from dmgen.formats.inference.chunk import Chunk
from dmgen.formats.inference.typed_table import MAX_COLUMNS
from dmgen.formats.request import ReadRequest, quote_value


class GridRow(NamedTuple):
    number: int
    # Trimmed. An empty cell is None, unless it is in quotes.
    cells: Sequence[str | None]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    def cell(self, index: int) -> str | None:
        return self.cells[index] if index < len(self.cells) else None


class GridLayout(NamedTuple):
    """Where the rows of a table come from, and the columns that they must fit."""

    # Such as "sources/Trans/stats.csv, line".
    location: str
    names: list[str]
    # The header as it was written, if there is one.
    header: GridRow | None
    request: ReadRequest
    delimiter: str = ","

    def chunk_from_rows(self, rows: Sequence[GridRow]) -> Chunk:
        """The rows that hold data, as columns."""
        width, skipped = len(self.names), self.request.settings.skip
        repeat = self.header.filled if self.header and width > 1 else None
        kept = [row for row in rows if any(row.cells) and row.number not in skipped]
        kept = [row for row in kept if not repeat or repeat[0] not in row.cells or row.filled != repeat]
        cells = [row.cells if len(row.cells) == width else self._fit_to_width(row) for row in kept]
        columns = zip(*cells, strict=True) if cells else [()] * width
        return self.chunk_from_columns([*map(string_array, columns)], np.array([row.number for row in kept], np.int64))

    def chunk_from_columns(self, columns: list[pa.Array], numbers: IntArray) -> Chunk:
        unnamed = frozenset(name for at, name in enumerate(self.names) if self.header and not self.header.cell(at))
        named = dict(zip(self.names, map(normalize_nfc, columns), strict=True))
        return Chunk(named, self.location, numbers, {}, self.delimiter, unnamed)

    def _fit_to_width(self, row: GridRow) -> list[str | None]:
        width, cure = len(self.names), self.request.setting_hint
        if len(row.cells) > width and not any(row.cells[width:]):
            return list(row.cells[:width])
        if len(row.cells) < width and self.request.settings.short_rows:
            return [*row.cells, *[None] * (width - len(row.cells))]
        against = f"the header (line {self.header.number})" if self.header else "the table"
        shown = quote_value(self.delimiter.join(cell or "" for cell in row.cells))
        cells = pluralize(len(row.cells), "cell") if len(row.cells) <= MAX_COLUMNS else f"over {MAX_COLUMNS:,} cells"
        cause = f"{self.location} {row.number} has {cells}, but {against} has {width}: {shown}."
        skip = f"if the line is not data, set `skip = [{row.number}]`"
        if len(row.cells) < width:
            missing = f"if only its last cells are missing, {cure('short_rows = true')}"
            raise DmError(cause, hint=f"correct the line; {missing}; {skip}")
        others = cure("header", "delimiter")
        raise DmError(cause, hint=f"put quotes around a cell that holds the separator, or {others}; {skip}")
