"""CSV text to rows, one at a time. It is slow, but forgives odd quoting and knows each row's line."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import NamedTuple

from dmgen.formats.inference.typed_table import MAX_COLUMNS
from dmgen.formats.tabular.header import HEAD_ROWS, LeadingRows
from dmgen.formats.tabular.rows import GridRow
from dmgen.settings.service import ReadSettings

# What is trimmed from each end of a cell.
WIDE_PADDING = "\u00a0\u3000\ufeff"
PADDING = " \t\r\n\0" + WIDE_PADDING
LINE_END = re.compile(r"\r\n?|\n")


class CsvDialect(NamedTuple):
    delimiter: str
    # Empty where no character quotes.
    quote: str


class UnclosedQuoteError(Exception):
    """A cell's opening quote has no partner."""

    def __init__(self, line: int, start: int, at_end: bool) -> None:
        self.line = line
        # Where its row starts, and whether more text might still close it.
        self.start = start
        self.at_end = at_end


def parse_rows(text: str, dialect: CsvDialect, line: int = 1) -> Iterator[tuple[GridRow, int]]:
    """Each row, and the offset at which it ends. All of a line past the limit of columns is one cell."""
    position = 0
    while position < len(text):
        found = LINE_END.search(text, position)
        stop, end = found.span() if found else (len(text), len(text))
        content = text[position:stop]
        if dialect.quote and dialect.quote in content:
            cells, end = _parse_quoted_row(text, position, dialect, line)
            yield GridRow(line, cells), end
            line += len(LINE_END.findall(text, position, end))
        else:
            padding, parts = PADDING + dialect.delimiter, content.split(dialect.delimiter, MAX_COLUMNS)
            yield GridRow(line, [cell.strip(padding) or None for cell in parts]), end
            line += 1
        position = end


def _parse_quoted_row(text: str, start: int, dialect: CsvDialect, line: int) -> tuple[list[str | None], int]:
    quote, position = dialect.quote, start
    cells: list[str | None] = []
    while len(cells) < MAX_COLUMNS:
        found = _cell_pattern(dialect).match(text, position)
        assert found
        doubled, slashed, bare, separator = found.groups()
        if doubled is not None:
            cells.append(doubled.replace(quote * 2, quote).strip(PADDING))
        elif slashed is not None:
            cells.append(re.sub(rf"\\([\\{quote}])", r"\1", slashed).strip(PADDING))
        else:
            bare = bare.strip(PADDING)
            # Such as `"Big" Jim`, where the quotes are part of the text.
            if bare.startswith(quote) and bare.replace(quote * 2, "").count(quote) == 1 and bare.count(quote) % 2:
                rest = text[text.index(quote, position) + 1 :]
                raise UnclosedQuoteError(line, start, at_end=quote not in rest.replace(quote * 2, ""))
            cells.append(bare or None)
        position = found.end()
        if separator != dialect.delimiter:
            return cells, position
    end = line_end.end() if (line_end := LINE_END.search(text, position)) else len(text)
    return [*cells, text[position:end].strip(PADDING + dialect.delimiter) or None], end


@cache
def _cell_pattern(dialect: CsvDialect) -> re.Pattern[str]:
    delimiter, quote = map(re.escape, dialect)
    gap = "" if dialect.delimiter == " " else " *+" if dialect.delimiter == "\t" else "[ \t]*+"
    doubled = f"{gap}=?{quote}((?:[^{quote}]++|{quote}{quote})*+){quote}{gap}"
    slashed = rf"{gap}{quote}((?:[^{quote}\\]++|\\.)*+){quote}{gap}"
    return re.compile(rf"(?s)(?:{doubled}|{slashed}|([^{delimiter}\r\n]*+))({delimiter}|\r\n?|\n|\Z)")


# MERGED: Finds the separator and the quote of a CSV file from its first lines.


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
