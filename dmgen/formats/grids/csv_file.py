"""CSV and TSV files as people save them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from dmgen.errors import DmError
from dmgen.formats.blocks import text_blocks
from dmgen.formats.cells.chunk import Chunk
from dmgen.formats.cells.table import MAX_COLUMNS, ChunkJob
from dmgen.formats.grids.csv_blocks import CsvBody
from dmgen.formats.grids.dialect import SEPARATOR_LINE, detect_dialect, first_rows
from dmgen.formats.grids.edges import header_notes, last_chunk
from dmgen.formats.grids.header import HEAD_ROWS, find_header
from dmgen.formats.grids.rows import GridLayout
from dmgen.formats.request import FileSplit, InputFile, ReadRequest

_HEAD_SIZE = 1 << 20
_NOT_CSV = {"PK\x03\x04": "a workbook or a zip archive", "<!doctype html": "a web page", "<html": "a web page"}


def read_csv(source: InputFile, request: ReadRequest, notes: list[str]) -> Iterator[ChunkJob]:
    span = source.split
    top_span = replace(source, split=span and FileSplit(0, source.content.size if span.start else span.end, 1))
    blocks = text_blocks(top_span, request)
    first = next(blocks, b"")
    head = first[: first.find(b"\n", _HEAD_SIZE) + 1 or None].decode()
    for start, kind in _NOT_CSV.items():
        if head[:100].lstrip().lower().startswith(start.lower()):
            raise DmError(f"{source.display_path} is {kind}, not CSV.")

    settings, place = request.settings, f"{source.display_path}, line"
    dialect = detect_dialect(head, settings)
    top = first_rows(head, dialect, HEAD_ROWS + (settings.header if isinstance(settings.header, int) else 0))
    rows = [row for row, _ in top][1 if SEPARATOR_LINE.match(head) else 0 :]
    if not any(row.filled for row in rows):
        cause = "opens a quote that is never closed" if dialect.quote and dialect.quote in head else "is empty"
        raise DmError(f"{source.display_path} {cause}: it has no header.")
    if max(len(row.cells) for row in rows) > MAX_COLUMNS:
        raise DmError(f"{source.display_path} has over {MAX_COLUMNS:,} columns, which is the limit.")
    header = find_header(rows, place, request)
    grid = GridLayout(place, header.names, header.row, request, dialect.delimiter)
    is_first, is_last = not (span and span.start), not span or span.end == source.content.size
    notes += header_notes(header, grid, source.name) if is_first else []

    above = head[: max((end for row, end in top if row.number <= max(header.last_row, rows[0].number - 1)), default=0)]
    line = 1 + above.count("\n") + above.count("\r") - above.count("\r\n")

    def body_of(start: bytes, rest: Iterator[bytes]) -> CsvBody:
        return CsvBody(chain([start[len(above.encode()) :]], rest), line, dialect, grid)

    def once_more() -> Iterator[Chunk]:
        again = text_blocks(replace(source, split=None), request)
        return (job() for job in body_of(next(again, b""), again))

    body = CsvBody(text_blocks(source, request), span.first_line, dialect, grid) if span and span.start else None
    body = body or body_of(first, blocks)
    yield from body
    last = last_chunk(body.tail, grid, once_more, source.name, notes) if is_last else grid.chunk_from_rows(body.tail)
    yield lambda: last
