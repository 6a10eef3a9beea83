"""Values on standard output: as a table for people, or as JSON, CSV or Arrow for programs."""

from __future__ import annotations

import csv
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from typing import Any, TextIO

from dmgen.engines.results import records
from dmgen.errors import DmError, located
from dmgen.language.document import Print, Program
from dmgen.plan.display import as_iso, as_json, as_text, rows_as_json
from dmgen.plan.exprs import COUNT
from dmgen.plan.steps import summarise
from dmgen.plan.types import Duration, Field, Record, Type
from dmgen.project.run import Run
from dmgen.steering.statements import Printed, first_rows
from dmgen.views.plain_text import aligned, printed_text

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
    for note in run.notes():
        print(f"note: {note}", file=sys.stderr)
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
        print(as_json(cell) if format_ == "json" else printed_text(value), file=stream)
    elif value.shape == "row" and format_ == "json":
        print(*rows_as_json(value.fields, value.rows) or ["null"], file=stream)
    else:
        shown = value.rows if whole or format_ != "table" else value.rows[:_ROWS_SHOWN]
        _print_rows(value.fields, [shown], len(value.rows), format_, stream)


def _print_large(run: Run, statement: Print, format_: str) -> None:
    """A table straight from Arrow, a batch at a time."""
    fields = statement.table.fields
    wanted = first_rows(statement, _ROWS_SHOWN + 1) if format_ == "table" else statement
    table = run.answers.table_at_defaults(wanted.table, statement.span)
    if format_ == "arrow":
        from dmgen.engines.export import write_arrow

        write_arrow(table, fields, sys.stdout.buffer)
        return
    count = total = table.num_rows
    if format_ == "table" and total > _ROWS_SHOWN:
        counted = run.answers.table_at_defaults(summarise(statement.table, {}, {"rows": COUNT}), statement.span)
        count, total = _ROWS_SHOWN, int(counted.column(0)[0].as_py())
    batches = (records(table.slice(at, min(_BATCH_ROWS, count - at)), fields) for at in range(0, count, _BATCH_ROWS))
    _print_rows(fields, batches, total, format_, sys.stdout)


def _print_rows(
    fields: Sequence[Field], batches: Iterable[Sequence[Record]], total: int, format_: str, stream: TextIO
) -> None:
    if format_ == "table":
        rows = [row for batch in batches for row in batch]
        stream.writelines(f"{line}\n" for line in aligned(fields, rows))
        if total > len(rows):
            print(f"({len(rows):,} of {total:,} rows; `--format csv` gives them all)", file=stream)
        elif not rows:
            print("(no rows)", file=stream)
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


def _csv_cell(value: Any, type_: Type) -> str:
    if isinstance(value, str):
        return _as_text_cell(value)
    if isinstance(value, date | Duration):
        return as_iso(value)
    return as_json(value) if isinstance(value, list | dict) else as_text(value, type_)


def _as_text_cell(text: str) -> str:
    """A spreadsheet would run a cell such as `=1+1`. A leading quote keeps it text."""
    return f"'{text}" if text.startswith(_STARTS_A_FORMULA) and len(text) > 1 else text
