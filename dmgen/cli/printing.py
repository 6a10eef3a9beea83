"""Values on standard output: as a table for people, or as JSON, CSV or Arrow for programs."""

from __future__ import annotations

import csv
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import Any, TextIO
from unicodedata import category

from dmgen.engines.results import records
from dmgen.errors import DmError, display_width, located
from dmgen.language.document import Print, Program
from dmgen.plan.display import as_iso, as_json, as_text, rows_as_json
from dmgen.plan.types import Duration, Field, Record, Type
from dmgen.project.run import Run
from dmgen.steering.statements import Printed

# A table for people shows this many rows, unless a program prints it.
_ROWS_SHOWN = 1_000
_BATCH_ROWS = 65_536
_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def print_values(run: Run, program: Program, format_: str, *, whole: bool = False) -> None:
    """Only one value fits a JSON, CSV or Arrow document, so earlier prints then go to standard error."""
    last = program.statements[-1] if program.statements else None
    streams = isinstance(last, Print) and (format_ == "arrow" or (last.shape == "table" and not whole))
    if isinstance(last, Print) and streams:
        program = replace(program, statements=program.statements[:-1])
    printed = run.answers.printed(program)
    for note in (f"note: {table.id}: {note}" for table in run.tables.loaded.values() for note in table.notes):
        print(note, file=sys.stderr)
    for position, value in enumerate(printed):
        is_result = format_ == "table" or (position == len(printed) - 1 and not streams)
        print_value(value, format_ if is_result else "table", sys.stdout if is_result else sys.stderr, whole=whole)
    if isinstance(last, Print) and streams:
        with located(last.span):
            _print_large(run, last, format_)
    elif not printed and format_ != "table":
        raise DmError("There is no value to print.", hint="end with an expression")


def print_value(value: Printed, format_: str, stream: TextIO, *, whole: bool) -> None:
    cell = value.rows[0][0] if value.rows else None
    if value.shape == "scalar" and format_ in ("table", "json"):
        text = "null" if cell is None else _visible(as_text(cell, value.fields[0].type), keep="\n\t")
        print(as_json(cell) if format_ == "json" else text, file=stream)
    elif value.shape == "row" and format_ == "json":
        print(*rows_as_json(value.fields, value.rows) or ["null"], file=stream)
    else:
        shown = value.rows if whole or format_ != "table" else value.rows[:_ROWS_SHOWN]
        _print_rows(value.fields, [shown], len(value.rows), format_, stream)


def _print_large(run: Run, statement: Print, format_: str) -> None:
    """A table straight from Arrow, a batch at a time."""
    fields = statement.table.fields
    table = run.answers.table_at_defaults(statement.table, statement.span)
    if format_ == "arrow":
        from dmgen.engines.export import write_arrow

        write_arrow(table, fields, sys.stdout.buffer)
        return
    count = min(table.num_rows, _ROWS_SHOWN) if format_ == "table" else table.num_rows
    batches = (records(table.slice(at, min(_BATCH_ROWS, count - at)), fields) for at in range(0, count, _BATCH_ROWS))
    _print_rows(fields, batches, table.num_rows, format_, sys.stdout)


def _print_rows(
    fields: Sequence[Field], batches: Iterable[Sequence[Record]], total: int, format_: str, stream: TextIO
) -> None:
    if format_ == "table":
        stream.writelines(f"{line}\n" for line in _aligned(fields, [row for batch in batches for row in batch], total))
    elif format_ == "csv":
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(_as_text_cell(name) for name, _ in fields)
        types = [type_ for _, type_ in fields]
        writer.writerows(map(_csv_cell, row, types) for batch in batches for row in batch)
    else:
        separator = "[\n"
        for batch in filter(None, batches):
            stream.write(separator + ",\n".join(rows_as_json(fields, batch)))
            separator = ",\n"
        stream.write("[]\n" if separator == "[\n" else "\n]\n")


def _aligned(fields: Sequence[Field], rows: Sequence[Record], total: int) -> Iterator[str]:
    columns = []
    for position, (name, type_) in enumerate(fields):
        cells = [
            _visible(name),
            *("null" if row[position] is None else _visible(as_text(row[position], type_)) for row in rows),
        ]
        width = max(map(display_width, cells))
        gaps = (" " * (width - display_width(cell)) for cell in cells)
        padded = [gap + cell if type_.is_number else cell + gap for gap, cell in zip(gaps, cells, strict=True)]
        columns.append([padded[0], "-" * width, *padded[1:]])
    yield from ("  ".join(line).rstrip() for line in zip(*columns, strict=True))
    if total > len(rows):
        yield f"({len(rows):,} of {total:,} rows; `--format csv` gives them all)"
    elif not rows:
        yield "(no rows)"


def _visible(text: str, keep: str = "") -> str:
    """Control characters in data must not steer the terminal."""
    if text.isprintable():
        return text
    return "".join(ascii(each)[1:-1] if category(each) == "Cc" and each not in keep else each for each in text)


def _csv_cell(value: Any, type_: Type) -> str:
    if isinstance(value, str):
        return _as_text_cell(value)
    if isinstance(value, date | Duration):
        return as_iso(value)
    return as_json(value) if isinstance(value, list | dict) else as_text(value, type_)


def _as_text_cell(text: str) -> str:
    """A spreadsheet would run a cell such as `=1+1`. A leading quote keeps it text."""
    return f"'{text}" if text.startswith(_STARTS_A_FORMULA) and len(text) > 1 else text
