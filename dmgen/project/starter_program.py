"""The text of a first dashboard for some tables."""

from __future__ import annotations

from collections.abc import Iterator

from dmgen.catalog.table import LoadedTable
from dmgen.language.quoting import text_literal
from dmgen.project.starter_groups import MIN_GROUP_SIZE, RunQuery
from dmgen.project.starter_page import page_lines
from dmgen.project.starter_roles import ColumnRoles, infer_roles, title_of

_MAX_PAGES = 12
_LOG_COLUMNS = ["time", "address", "user", "method", "url", "path", "status", "bytes", "referrer", "agent"]

_PREAMBLE = f"""\
# Edit this file while `dmgen serve --watch` runs, and the page follows.
# Anyone may read what a site shows. So this starts with groups of {MIN_GROUP_SIZE} rows or more, and no single rows.
# To publish rows, add a grid such as `Grid(rows |> Select(:a, :b))`.
function Total(values) = If(Count(values) >= {MIN_GROUP_SIZE}, Sum(values), null)
function Average(values) = If(Count(values) >= {MIN_GROUP_SIZE}, Mean(values), null)"""

_LOG_PAGE = """\
missing = rows |> Where(:status == 404)

Row {{
  Value(Count(rows), title = "Requests")
  Value(CountDistinct(rows:address), title = "Addresses")
  Value(Count(rows, where = :status >= 400) / Count(rows), title = "Failed", format = "percent")
  Value(Total(rows:bytes) / 1_000_000, title = "Sent", format = "#,##0.0 MB")
}}
Row(widths = [2, 1]) {{
  Line(rows, x = {grain}(:time), y = Count(), y_title = "Requests", title = "Requests by {period}")
  Bar(Distinct(rows:status), y_title = "Requests", title = "Status codes")
}}
Row {{
  Grid(Distinct(rows:path) |> Where(:count >= {least}) |> Take(10), title = "Most requested",
    subtitle = "{least} times or more")
  Grid(Distinct(missing:path) |> Where(:count >= {least}) |> Take(10), title = "Not found",
    subtitle = "{least} times or more")
}}"""


def starter_program(name: str, tables: list[LoadedTable], query: RunQuery) -> str:
    """A page for each table. Of many, those with the most to show come first."""
    ranked = sorted(((infer_roles(table), table) for table in tables), key=lambda each: each[0].interest, reverse=True)
    pages = [
        "\n".join(
            [
                f"page {text_literal(title_of(name if len(tables) == 1 else table.id.rpartition('.')[2]))} {{",
                *(f"  {line}".rstrip() for line in _page(table, roles, query)),
                "}",
            ]
        )
        for roles, table in ranked[:_MAX_PAGES]
    ]
    return "\n\n".join([f"program {text_literal(title_of(name))}", _PREAMBLE, *pages]) + "\n"


def _page(table: LoadedTable, roles: ColumnRoles, query: RunQuery) -> Iterator[str]:
    definition = f"rows = Table({text_literal(table.id)})"
    yield from (f"# {doubt.message}" for doubt in list(table.ambiguities.values())[:5])
    if table.schema.names[: len(_LOG_COLUMNS)] == _LOG_COLUMNS:
        grain = roles.times[0][1] if roles.times else "Day"
        yield definition
        yield from _LOG_PAGE.format(grain=grain, period=grain.lower(), least=MIN_GROUP_SIZE).split("\n")
    else:
        yield from page_lines(definition, roles, query)
