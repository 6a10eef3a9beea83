"""CSV text to rows, one at a time. It is slow, but forgives odd quoting and knows each row's line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from dmgen.formats.cells.table import MAX_COLUMNS
from dmgen.formats.grids.rows import GridRow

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
