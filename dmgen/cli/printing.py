"""Prints a program's values: as a table for people, or as JSON, CSV or Arrow for other programs."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import TextIO

import pyarrow as pa

from dmgen.engines.results import to_records, write_arrow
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

# The `table` format shows this many rows, except in `dmgen run`.
_MAX_TABLE_ROWS = 1_000
# Python writes fewer cells than this as JSON in less time than DuckDB takes to start.
_MIN_CELLS_FOR_DUCKDB = 20_000


def print_values(run: ProjectRun, program: Program, format_: str, stream: TextIO, *, whole: bool = False) -> None:
    """Run a program's checks and print its values. With `whole`, the `table` format shows every row.

    Only one value fits a JSON, CSV or Arrow document, so earlier values then go to standard error.
    """
    last = program.statements[-1] if program.statements else None
    # A final table may be large, so it stays in Arrow instead of becoming Python values.
    final = last if isinstance(last, Print) and (format_ == "arrow" or (last.shape == "table" and not whole)) else None
    printed = run.results.run_statements(replace(program, statements=program.statements[:-1]) if final else program)
    for warning in run.warnings():
        print(f"note: {warning}", file=sys.stderr)
    for position, value in enumerate(printed):
        if format_ == "table" or (position == len(printed) - 1 and not final):
            print_value(value, format_, stream, whole=whole, zone=run.queries.zone)
        else:
            print_value(value, "table", sys.stderr, whole=whole)
    if final:
        with error_location(final.span):
            _print_from_arrow(run, final, format_, stream)
    elif not printed and format_ != "table":
        raise DmError("There is no value to print.", hint="end with an expression")


def print_value(value: PrintedValue, format_: str, stream: TextIO, *, whole: bool, zone: str = "UTC") -> None:
    """Print one value as a table, JSON or CSV. `zone` is the project's time zone, in which CSV writes times."""
    if format_ == "csv":
        _export(value.rows, value.fields, format_, zone, stream)
    elif format_ == "json":
        print(_json_document(value), file=stream)
    elif value.shape == "scalar":
        print(printed_text(value), file=stream)
    else:
        _print_table(value.fields, value.rows if whole else value.rows[:_MAX_TABLE_ROWS], len(value.rows), stream)


def _print_from_arrow(run: ProjectRun, statement: Print, format_: str, stream: TextIO) -> None:
    def query(plan: Plan) -> pa.Table:
        return run.results.table_at_defaults(plan, statement.span)

    plan = printed_table(statement, lambda each: to_records(query(each), each.fields))
    fields = plan.fields
    if format_ == "arrow":
        write_arrow(query(plan), fields, stream.buffer)
    elif format_ == "table":
        first_rows = query(Slice(plan, 0, _MAX_TABLE_ROWS + 1))
        if (total := len(first_rows)) > _MAX_TABLE_ROWS:
            total = int(query(summarise(plan, {}, {"rows": COUNT})).column(0)[0].as_py())
        _print_table(fields, to_records(first_rows.slice(0, _MAX_TABLE_ROWS), fields), total, stream)
    elif len(table := query(plan)) * len(fields) < _MIN_CELLS_FOR_DUCKDB and format_ == "json":
        print(_json_document(PrintedValue("table", fields, to_records(table, fields))), file=stream)
    else:
        _export(table, fields, format_, run.queries.zone, stream)


def _export(
    rows: pa.Table | Sequence[Record], fields: Sequence[Field], format_: str, zone: str, stream: TextIO
) -> None:
    from dmgen.engines.duckdb import export  # noqa: PLC0415 (other output of a cached result needs no DuckDB)

    (export.write_csv if format_ == "csv" else export.write_json)(rows, fields, zone, stream)


def _json_document(value: PrintedValue) -> str:
    if value.shape == "scalar":
        return as_json(value.rows[0][0] if value.rows else None)
    names = [name for name, _ in value.fields]
    objects = [as_json(dict(zip(names, row, strict=True))) for row in value.rows]
    if value.shape == "row":
        return objects[0] if objects else "null"
    return "[\n" + ",\n".join(objects) + "\n]" if objects else "[]"


def _print_table(fields: Sequence[Field], rows: Sequence[Record], total: int, stream: TextIO) -> None:
    stream.writelines(f"{line}\n" for line in table_lines(fields, rows))
    if total > len(rows):
        print(f"({len(rows):,} of {total:,} rows; `--format csv` gives them all)", file=stream)
    elif not rows:
        print("(no rows)", file=stream)
