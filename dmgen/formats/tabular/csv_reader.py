"""Reads CSV and TSV files as people save them, with titles, footnotes, irregular quoting and further tables."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

from dmgen.errors import DmError, pluralize
from dmgen.formats.blocks import text_blocks
from dmgen.formats.inference.annotations import Publisher
from dmgen.formats.inference.chunk import Chunk
from dmgen.formats.inference.typed_table import MAX_COLUMNS, ChunkJob
from dmgen.formats.request import FileSplit, InputFile, ReadRequest
from dmgen.formats.tabular.csv_body import CsvBody
from dmgen.formats.tabular.csv_parser import SEPARATOR_LINE, CsvDialect, detect_dialect, first_rows
from dmgen.formats.tabular.footer import header_notes, last_chunk
from dmgen.formats.tabular.header import TableHeader, find_header, header_depth
from dmgen.formats.tabular.next_table import CONTEXT_ROWS, next_table_evidence
from dmgen.formats.tabular.rows import GridLayout, GridRow
from dmgen.formats.tabular.stubs import with_filled_stubs
from dmgen.settings.service import ReadSettings

_HEAD_SIZE = 1 << 20
# How other kinds of file start, in lower case.
_NOT_CSV = {"pk\x03\x04": "a workbook or a zip archive", "<!doctype html": "a web page", "<html": "a web page"}
# The names of the dimensions, and then of the one across the columns, as in `freq,unit,geo\TIME_PERIOD`.
_EUROSTAT_CORNER = re.compile(r"\w+(?:,\w+)*\\\w+")
_RULE_BELOW_FIGURES = re.compile(r"[;,\t][-+0-9.,x/()]+\r?\n(_{10})[;,\t]*\r?\n")
_RULE_SEARCH_SIZE = 20_000
_GENESIS_TITLE = re.compile(r"GENESIS-Tab(?:el)?le: .+|Tab(?:el)?le: [0-9][-0-9A-Za-z]{3,}")
_GENESIS_COPYRIGHT = re.compile(r'(?m)^"?(?:©|\(C\)).*Statisti')
_ANALYTICS_BANNER = re.compile("# -{20,}")


class _CsvTable(NamedTuple):
    """One table of a file, whose header has been read."""

    header: TableHeader
    grid: GridLayout
    dialect: CsvDialect
    body: CsvBody


def read_csv(source: InputFile, request: ReadRequest, notes: list[str]) -> Iterator[ChunkJob]:
    """Yield the chunks of a file or of its split. A split also reads the start of the file, for its header."""
    split, number = source.split, _table_number(request)
    from_start = replace(source, split=split and FileSplit(0, source.content.size if split.start else split.end, 1))
    header, grid, dialect, body = _open_table(from_start, request, number)
    is_first, is_last = not (split and split.start), not split or split.end == source.content.size
    notes += header_notes(header, grid, source.name) if is_first else []
    if split and split.start:
        body = CsvBody(text_blocks(source, request), split.first_line, dialect, grid)

    def read_again() -> Iterator[Chunk]:
        return (job() for job in _open_table(replace(source, split=None), request, number).body)

    def jobs() -> Iterator[ChunkJob]:
        yield from body
        if split and (body.following or number > 1 or grid.publisher == "genesis"):
            # On an error in a split, the cluster reads the file whole.
            raise DmError(f"{source.display_path} cannot be read in parts.")
        if is_last:
            last = last_chunk(body.tail, grid, read_again, source.name, notes)
        else:
            last = grid.chunk_from_rows(body.tail)
        if body.following and not request.settings.table:
            notes.append(f"{source.name}: another table left out, from line {body.following[0]}; table = 2 reads it")
        yield lambda: last

    yield from with_filled_stubs(jobs()) if grid.publisher == "genesis" else jobs()


def _table_number(request: ReadRequest) -> int:
    if not re.fullmatch("[1-9][0-9]{0,5}", table := request.settings.table or "1"):
        raise DmError(f"`table` under {request.settings_location} must be a number for a CSV file, such as 2.")
    return int(table)


def _open_table(source: InputFile, request: ReadRequest, number: int) -> _CsvTable:
    """Read a file up to the body of its table with this number. The settings for a layout apply to that table alone."""
    blocks, line, settings = text_blocks(source, request), 1, request.settings
    earlier = ReadSettings(format=settings.format, delimiter=settings.delimiter, quote=settings.quote, table="1")
    is_analytics = False
    for count in range(1, number):
        _, grid, _, body = _read_header(blocks, line, source, replace(request, settings=earlier), is_analytics)
        is_analytics = grid.is_analytics
        deque(body, maxlen=0)
        if not body.following:
            cause = f"{source.display_path} holds {pluralize(count, 'table')}"
            raise DmError(f"{cause}, but `table` under {request.settings_location} is {number}.")
        line, blocks = body.following
    return _read_header(blocks, line, source, request, is_analytics)


def _read_header(
    blocks: Iterator[bytes], line: int, source: InputFile, request: ReadRequest, is_analytics: bool
) -> _CsvTable:
    """Read the header of the table that starts at this line, with the first of the blocks."""
    first = next(blocks, b"")
    # What is left of a block after an earlier table may be too little to find a header in.
    first += next(blocks, b"") if line > 1 else b""
    head = first[: first.find(b"\n", _HEAD_SIZE) + 1 or None].decode()
    has_genesis_footer = (last_rule := head.rfind("\n_____")) > 0 and bool(_GENESIS_COPYRIGHT.search(head, last_rule))
    # The footnotes below a rule may outnumber the rows of a short table.
    if not request.settings.header and (rule := _RULE_BELOW_FIGURES.search(head, 0, _RULE_SEARCH_SIZE)):
        head = head[: rule.start(1)]
    for start, kind in _NOT_CSV.items():
        if head[:100].lstrip().lower().startswith(start):
            raise DmError(f"{source.display_path} is {kind}, not CSV.")

    location, dialect = f"{source.display_path}, line", detect_dialect(head, request.settings)
    top = first_rows(head, dialect, header_depth(request.settings), line)
    rows = [row for row, _ in top][1 if SEPARATOR_LINE.match(head) else 0 :]
    if not (title := next((row for row in rows if row.filled), None)):
        cause = "opens a quote that is never closed" if dialect.quote and dialect.quote in head else "is empty"
        raise DmError(f"{source.display_path} {cause}: it has no header.")
    if max(len(row.cells) for row in rows) > MAX_COLUMNS:
        raise DmError(f"{source.display_path} has over {MAX_COLUMNS:,} columns, which is the limit.")
    is_declared = request.settings.header is not None
    if not is_declared and _has_trends_lists(rows):
        cause = f"{source.display_path} holds the lists TOP and RISING of Google Trends, which are not one table."
        raise DmError(cause, hint="save each list as a file of its own, below a header such as `query,score`")
    is_analytics = is_analytics or (line == 1 and bool(_ANALYTICS_BANNER.fullmatch(title.filled[0])))
    is_report = (title.is_comment or line > 1) and not is_declared
    header = find_header(_first_table(rows, is_analytics) if is_report else rows, location, request)
    header = _with_grand_total(header, rows) if is_analytics else header
    publisher = "genesis" if has_genesis_footer else _publisher(title, header)
    grid = GridLayout(
        location, header.names, header.row, request, dialect.delimiter, publisher, is_analytics=is_analytics
    )

    above = head[: max((end for row, end in top if row.number <= max(header.last_row, rows[0].number - 1)), default=0)]
    line += above.count("\n") + above.count("\r") - above.count("\r\n")
    body = CsvBody(chain([first[len(above.encode()) :]], blocks), line, dialect, grid)
    return _CsvTable(header, grid, dialect, body)


def _first_table(rows: Sequence[GridRow], is_analytics: bool) -> Sequence[GridRow]:
    """Return the rows before the second table of a report, which would otherwise outweigh a short first one."""
    header, start = None, 0
    for at, (above, row) in enumerate(pairwise([GridRow(0, [None]), *rows])):
        if not header:
            header, start = row if len(row.filled) > 1 and not row.is_comment else None, at + 1
        elif row.filled and not above.filled:
            evidence = next_table_evidence(header, rows[start:at], rows[at:][:CONTEXT_ROWS], is_analytics)
            if evidence in ("strong", "ambiguous"):
                return rows[:at]
    return rows


def _with_grand_total(header: TableHeader, rows: Sequence[GridRow]) -> TableHeader:
    """Extend a header over the totals below it, which an exploration of Google Analytics labels in an extra cell."""
    row = next((each for each in rows if each.number == header.last_row + 1), None)
    if row and not row.cells[0] and len(row.cells) == len(header.names) + 1 and row.cells[-1]:
        return header._replace(last_row=row.number, left_out="totals")
    return header


def _has_trends_lists(rows: Sequence[GridRow]) -> bool:
    headings = {row.cells[0] for above, row in pairwise(rows) if len(row.cells) == 1 and not above.filled}
    return headings >= {"TOP", "RISING"}


def _publisher(title: GridRow, header: TableHeader) -> Publisher | None:
    if _EUROSTAT_CORNER.fullmatch(header.names[0]):
        return "eurostat"
    return "genesis" if header.title_count and _GENESIS_TITLE.fullmatch(title.filled[0]) else None
