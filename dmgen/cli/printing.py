"""Values on standard output: as a table for people, or as JSON, CSV or Arrow for programs."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import TextIO

from dmgen.cli.layouts import LAYOUTS
from dmgen.engines.results import to_records
from dmgen.errors import DmError, error_location
from dmgen.graph.checks_and_prints import PrintedValue, printed_table
from dmgen.language.document import Print, Program
from dmgen.plan.exprs import COUNT
from dmgen.plan.nodes import Plan, Slice
from dmgen.plan.steps import summarise
from dmgen.plan.types import Field, Record
from dmgen.plan.value_format import as_json
from dmgen.project.run import ProjectRun
from dmgen.views.plain_text import printed_text, table_lines

# A table for people shows this many rows, unless a program prints it.
_ROWS_SHOWN = 1_000
# Fewer cells than this are written before Arrow's functions would have loaded.
_MANY_CELLS = 20_000


def print_values(run: ProjectRun, program: Program, format_: str, *, whole: bool = False) -> None:
    """Only one value fits a JSON, CSV or Arrow document, so earlier prints then go to standard error."""
    last = program.statements[-1] if program.statements else None
    streams = isinstance(last, Print) and (format_ == "arrow" or (last.shape == "table" and not whole))
    if isinstance(last, Print) and streams:
        program = replace(program, statements=program.statements[:-1])
    printed = run.results.run_statements(program)
    for note in run.warnings():
        print(f"note: {note}", file=sys.stderr)
    for position, value in enumerate(printed):
        is_result = format_ == "table" or (position == len(printed) - 1 and not streams)
        print_value(value, format_ if is_result else "table", sys.stdout if is_result else sys.stderr, whole=whole)
    if isinstance(last, Print) and streams:
        with error_location(last.span):
            _print_large(run, last, format_)
    elif not printed and format_ != "table":
        raise DmError("There is no value to print.", hint="end with an expression")


def print_value(value: PrintedValue, format_: str, stream: TextIO, *, whole: bool) -> None:
    first = value.rows[0] if value.rows else None
    if value.shape == "scalar" and format_ != "csv":
        print(as_json(first and first[0]) if format_ == "json" else printed_text(value), file=stream)
    elif value.shape == "row" and format_ == "json":
        print(as_json(first and dict(zip((name for name, _ in value.fields), first, strict=True))), file=stream)
    elif format_ == "table":
        _print_aligned(value.fields, value.rows if whole else value.rows[:_ROWS_SHOWN], len(value.rows), stream)
    else:
        layout = LAYOUTS[format_](value.fields)
        stream.writelines(layout.document(map(layout.line, value.rows)))


def _print_large(run: ProjectRun, statement: Print, format_: str) -> None:
    """A table straight from Arrow."""

    def rows(plan: Plan) -> Sequence[Record]:
        return to_records(run.results.table_at_defaults(plan, statement.span), plan.fields)

    whole = printed_table(statement, rows)
    fields = whole.fields
    wanted = Slice(whole, 0, _ROWS_SHOWN + 1) if format_ == "table" and statement.shape == "table" else whole
    table = run.results.table_at_defaults(wanted, statement.span)
    if format_ == "arrow":
        from dmgen.engines.results import write_arrow

        write_arrow(table, fields, sys.stdout.buffer)
    elif format_ == "table":
        if (total := len(table)) > _ROWS_SHOWN:
            counted = run.results.table_at_defaults(summarise(whole, {}, {"rows": COUNT}), statement.span)
            total = int(counted.column(0)[0].as_py())
        _print_aligned(fields, to_records(table.slice(0, _ROWS_SHOWN), fields), total, sys.stdout)
    elif len(table) * len(fields) < _MANY_CELLS:
        print_value(PrintedValue("table", fields, to_records(table, fields)), format_, sys.stdout, whole=True)
    else:
        from dmgen.cli.in_bulk import lines

        layout = LAYOUTS[format_](fields)
        sys.stdout.writelines(layout.document(lines(table, layout)))


def _print_aligned(fields: Sequence[Field], rows: Sequence[Record], total: int, stream: TextIO) -> None:
    stream.writelines(f"{line}\n" for line in table_lines(fields, rows))
    if total > len(rows):
        print(f"({len(rows):,} of {total:,} rows; `--format csv` gives them all)", file=stream)
    elif not rows:
        print("(no rows)", file=stream)
