"""Writes printed values as plain text, for a terminal or a notification."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from unicodedata import category

from dmgen.errors import display_width
from dmgen.graph.checks_and_prints import PrintedValue
from dmgen.plan.types import Field, Record
from dmgen.plan.value_format import as_text


def printed_text(value: PrintedValue) -> str:
    if value.shape != "scalar":
        return "\n".join(table_lines(value.fields, value.rows))
    cell = value.rows[0][0] if value.rows else None
    return "null" if cell is None else escape_control_characters(as_text(cell, value.fields[0].type), keep="\n\t")


def table_lines(fields: Sequence[Field], rows: Sequence[Record]) -> Iterator[str]:
    """Return a table's lines: the header, a rule, and the rows in aligned columns."""
    columns = []
    for position, (name, type_) in enumerate(fields):
        texts = ("null" if row[position] is None else as_text(row[position], type_) for row in rows)
        cells = list(map(escape_control_characters, (name, *texts)))
        width = max(map(display_width, cells))
        gaps = (" " * (width - display_width(cell)) for cell in cells)
        padded = [gap + cell if type_.is_number else cell + gap for gap, cell in zip(gaps, cells, strict=True)]
        columns.append([padded[0], "-" * width, *padded[1:]])
    return ("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def row_count_summary(count: int, displayed: int, max_counted: int) -> str:
    """Return the note under an empty or truncated table, whose query stopped one row past `max_counted`."""
    if count <= displayed:
        return "" if count else "no rows"
    return f"the first {displayed:,} of {f'more than {max_counted:,}' if count > max_counted else f'{count:,}'} rows"


def escape_control_characters(text: str, keep: str = "") -> str:
    """Escape control characters other than those in `keep`, so that data cannot control the terminal."""
    if text.isprintable():
        return text
    return "".join(ascii(each)[1:-1] if category(each) == "Cc" and each not in keep else each for each in text)
