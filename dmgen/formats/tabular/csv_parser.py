"""A row-by-row CSV parser, and the detection of a file's delimiter and quote character.

The parser is slow, but it tolerates irregular quoting and knows the line of each row. It reads the first and last rows
of a file, and any block that Arrow cannot.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import NamedTuple

from dmgen.formats.inference.typed_table import MAX_COLUMNS
from dmgen.formats.inference.value_patterns import cell_kind
from dmgen.formats.tabular.header import HEAD_ROWS, LeadingRows
from dmgen.formats.tabular.rows import GridRow
from dmgen.settings.service import ReadSettings

# What is trimmed from each end of a cell.
WIDE_PADDING = "\u00a0\u3000\ufeff"
PADDING = " \t\r\n\0" + WIDE_PADDING
_LINE_END = re.compile(r"\r\n?|\n")

# On a tie the earlier one wins, because commas occur inside cells more often than the other delimiters do.
_DELIMITERS = "\t;,|"
_SINGLE_QUOTED = re.compile(r"'[^'\r\n]*'(?:[\t;,|] ?'[^'\r\n]*')+[\r\n]")
_SINGLE_QUOTED_CELL = re.compile(r"(?:^|(?<=[\t;,|])) ?'(?:[^']|'(?! *(?:[\t;,|]|$)))*+' *(?=[\t;,|]|$)")
_DOUBLE_QUOTED_CELL = re.compile(r'(?:^|[\t;,|]) ?"')
_SAMPLE_SIZE = 20_000
# Excel takes the separator from such a first line.
SEPARATOR_LINE = re.compile(r'(?i)"?sep=([ -~\t])"?[\t;,|]*(?:\r\n?|\n)')


class CsvDialect(NamedTuple):
    delimiter: str
    # Empty if the file uses no quoting.
    quote: str


class UnclosedQuoteError(Exception):
    """A cell has an opening quote but no closing quote."""

    def __init__(self, line: int, at_end: bool) -> None:
        self.line = line
        # Whether more text could still close the quote.
        self.at_end = at_end


def parse_rows(text: str, dialect: CsvDialect, line: int = 1) -> Iterator[tuple[GridRow, int]]:
    """Yield each row with the offset at which it ends. Cells beyond the column limit are joined into one."""
    position = 0
    while position < len(text):
        found = _LINE_END.search(text, position)
        stop, end = found.span() if found else (len(text), len(text))
        content = text[position:stop]
        if dialect.quote and dialect.quote in content:
            cells, end = _parse_quoted_row(text, position, dialect, line)
            yield GridRow(line, cells), end
            line += len(_LINE_END.findall(text, position, end))
        else:
            padding, parts = PADDING + dialect.delimiter, content.split(dialect.delimiter, MAX_COLUMNS)
            yield GridRow(line, [cell.strip(padding) or None for cell in parts]), end
            line += 1
        position = end


def _parse_quoted_row(text: str, position: int, dialect: CsvDialect, line: int) -> tuple[list[str | None], int]:
    quote = dialect.quote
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
            # Paired quotes are part of the text, as in `"Big" Jim`. Only an unpaired one is an error.
            if bare.startswith(quote) and bare.replace(quote * 2, "").count(quote) == 1 and bare.count(quote) % 2:
                rest = text[text.index(quote, position) + 1 :]
                raise UnclosedQuoteError(line, at_end=quote not in rest.replace(quote * 2, ""))
            # Programs that write single quotes seldom escape an apostrophe, as in `'O'Brien'`.
            is_quoted = quote == "'" and len(bare) > 2 and bare[0] == bare[-1] == quote
            cells.append(bare[1:-1] if is_quoted else bare or None)
        position = found.end()
        if separator != dialect.delimiter:
            return cells, position
    end = line_end.end() if (line_end := _LINE_END.search(text, position)) else len(text)
    return [*cells, text[position:end].strip(PADDING + dialect.delimiter) or None], end


@cache
def _cell_pattern(dialect: CsvDialect) -> re.Pattern[str]:
    """Return a pattern for one cell and its terminator. Quotes may be escaped by doubling or with a backslash."""
    delimiter, quote = map(re.escape, dialect)
    gap = "" if dialect.delimiter == " " else " *+" if dialect.delimiter == "\t" else "[ \t]*+"
    doubled = f"{gap}=?{quote}((?:[^{quote}]++|{quote}{quote})*+){quote}{gap}"
    slashed = rf"{gap}{quote}((?:[^{quote}\\]++|\\.)*+){quote}{gap}"
    return re.compile(rf"(?s)(?:{doubled}|{slashed}|([^{delimiter}\r\n]*+))({delimiter}|\r\n?|\n|\Z)")


def detect_dialect(head: str, settings: ReadSettings) -> CsvDialect:
    """Return the dialect from the settings, or else the one that best fits `head`, the start of the file."""
    quote = settings.quote if settings.quote is not None else _detect_quote(head)
    if settings.delimiter:
        return CsvDialect(settings.delimiter, quote)
    if declared := SEPARATOR_LINE.match(head):
        return CsvDialect(declared[1], quote)
    scores = {each: _score_delimiter(head, CsvDialect(each, quote)) for each in _DELIMITERS if each in head}
    best = max(scores, key=scores.__getitem__, default=None)
    return CsvDialect(best if best and scores[best] else "\t" if settings.format == "tsv" else ",", quote)


def _detect_quote(head: str) -> str:
    """Return a single quote if that surrounds all the names in the header, or nearly all the text below it.

    One cell in double quotes outweighs the text below the header.
    """
    if _SINGLE_QUOTED.match(head):
        return "'"
    sample = head[:_SAMPLE_SIZE]
    quoted = unquoted = 0
    for at, line in enumerate(sample.splitlines()[:HEAD_ROWS] if "'" in sample else ()):
        rest, count = _SINGLE_QUOTED_CELL.subn("", line)
        if _DOUBLE_QUOTED_CELL.search(rest):
            return '"'
        if not at:
            continue
        # Decimal commas and grouped digits fall apart here, but their parts are still numbers.
        has_bare_text = '"' in rest or any(cell_kind(cell.strip()) == "word" for cell in re.split("[\t;,|]", rest))
        quoted, unquoted = quoted + bool(count and not has_bare_text), unquoted + has_bare_text
    return "'" if quoted > 4 * unquoted else '"'


def first_rows(head: str, dialect: CsvDialect, count: int, line: int = 1) -> list[tuple[GridRow, int]]:
    """Parse up to `count` rows, stopping at an unclosed quote. That error is reported when the data is read."""
    found: list[tuple[GridRow, int]] = []
    with suppress(UnclosedQuoteError):
        found.extend(islice(parse_rows(head, dialect, line), count))
    return found


def _score_delimiter(head: str, dialect: CsvDialect) -> int:
    """Score a delimiter by the number of rows that it splits into the same number of cells."""
    rows = [row for row, _ in first_rows(head, dialect, HEAD_ROWS) if row.filled]
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    if not widths:
        return 0
    width, count = widths.most_common(1)[0]
    if len(rows[0].cells) > 1:
        return 2 * count + (len(rows[0].cells) == width)
    # The first line is a title, or else the name of the only column, some of whose values hold this character.
    first = next(index for index, row in enumerate(rows) if len(row.cells) == width)
    follows_blank_line = rows[first].number > rows[first - 1].number + 1
    is_consistent = 2 * count > len(rows) - first and (count > 1 or follows_blank_line)
    is_table = is_consistent and (follows_blank_line or width > 2 or LeadingRows(rows).looks_like_header(first))
    return 2 * count if is_table else 0
