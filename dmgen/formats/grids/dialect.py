"""Finds the separator and the quote of a CSV file from its first lines."""

from __future__ import annotations

import re
from collections import Counter
from contextlib import suppress
from itertools import islice

from dmgen.formats.grids.header import HEAD_ROWS, LeadingRows
from dmgen.formats.grids.records import CsvDialect, UnclosedQuoteError, parse_rows
from dmgen.formats.grids.rows import GridRow
from dmgen.settings.service import ReadSettings

# Where two fit equally, the earlier wins: commas stand inside the cells of the others more often than the reverse.
_DELIMITERS = "\t;,|"
_SINGLE_QUOTED = re.compile(r"'[^'\r\n]*'(?:[\t;,|] ?'[^'\r\n]*')+[\r\n]")
# Excel takes the separator from such a first line.
SEPARATOR_LINE = re.compile(r'(?i)"?sep=([ -~\t])"?[\t;,|]*(?:\r\n?|\n)')


def detect_dialect(head: str, settings: ReadSettings) -> CsvDialect:
    quote = settings.quote if settings.quote is not None else "'" if _SINGLE_QUOTED.match(head) else '"'
    if settings.delimiter:
        return CsvDialect(settings.delimiter, quote)
    if told := SEPARATOR_LINE.match(head):
        return CsvDialect(told[1], quote)
    fits = {
        delimiter: _score_delimiter(head, CsvDialect(delimiter, quote))
        for delimiter in _DELIMITERS
        if delimiter in head
    }
    best = max(fits, key=fits.__getitem__, default=None)
    return CsvDialect(best if best and fits[best] else "\t" if settings.format == "tsv" else ",", quote)


def first_rows(head: str, dialect: CsvDialect, count: int) -> list[tuple[GridRow, int]]:
    """As many as can be read. A fault among them is reported when the data is."""
    found: list[tuple[GridRow, int]] = []
    with suppress(UnclosedQuoteError):
        found.extend(islice(parse_rows(head, dialect), count))
    return found


def _score_delimiter(head: str, dialect: CsvDialect) -> int:
    """How many rows this separator cuts into the same number of cells."""
    rows = [row for row, _ in first_rows(head, dialect, HEAD_ROWS) if row.filled]
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    if not widths:
        return 0
    width, count = widths.most_common(1)[0]
    if len(rows[0].cells) > 1:
        return 2 * count + (len(rows[0].cells) == width)
    # The first line is a title, or else the name of the only column, some of whose values hold this character.
    first = next(index for index, row in enumerate(rows) if len(row.cells) == width)
    set_apart = rows[first].number > rows[first - 1].number + 1
    steady = 2 * count > len(rows) - first and (count > 1 or set_apart)
    return 2 * count if steady and (set_apart or width > 2 or LeadingRows(rows).looks_like_header(first)) else 0
