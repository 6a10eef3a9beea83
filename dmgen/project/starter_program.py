"""The text of a first dashboard for some tables."""

from __future__ import annotations

from collections.abc import Iterator

from dmgen.catalog.table import LoadedTable
from dmgen.language.columns import written
from dmgen.language.keywords import STATEMENT_WORDS
from dmgen.language.lexer import KEYWORDS
from dmgen.language.literals import WORDS
from dmgen.language.quoting import text_literal
from dmgen.project.starter_roles import Roles, roles_of, words

_MAX_PAGES = 12
_GRID_COLUMNS = 10
_LOG_COLUMNS = ["time", "address", "user", "method", "url", "path", "status", "bytes", "referrer", "agent"]
_TAKEN = {*KEYWORDS, *STATEMENT_WORDS, *WORDS, "rows", "shown"}

_LOG_PAGE = """\
input method = Dropdown(rows:method)
shown = rows |> Where(:method in method)
missing = shown |> Where(:status == 404)

Row {{
  Value(Count(shown), title = "Requests")
  Value(CountDistinct(shown:address), title = "Addresses")
  Value(Count(shown, where = :status >= 400) / Count(shown), title = "Failed", format = "percent")
  Value(Sum(shown:bytes) / 1_000_000, title = "Sent", format = "#,##0.0 MB")
}}
Row(widths = [2, 1]) {{
  Line(shown, x = {grain}(:time), y = Count(), y_title = "Requests", title = "Requests by {period}")
  Bar(Distinct(shown:status), y_title = "Requests", title = "Status codes")
}}
Row {{
  Grid(Distinct(shown:path) |> Take(10), title = "Most requested")
  Grid(Distinct(missing:path) |> Take(10), title = "Not found")
}}"""


def program_for(name: str, tables: list[LoadedTable]) -> str:
    """A page for each table. Of many, those with the most to show come first."""
    ranked = sorted(((roles_of(table), table) for table in tables), key=lambda each: each[0].interest, reverse=True)
    pages = [
        "\n".join(
            [
                f"page {text_literal(_title(name if len(tables) == 1 else table.id.rpartition('.')[2]))} {{",
                *(f"  {line}".rstrip() for line in _page(table, roles)),
                "}",
            ]
        )
        for roles, table in ranked[:_MAX_PAGES]
    ]
    advice = "# Edit this file while `dmgen serve --watch` runs, and the page follows."
    return "\n\n".join([f"program {text_literal(_title(name))}", advice, *pages]) + "\n"


def _page(table: LoadedTable, roles: Roles) -> Iterator[str]:
    yield f"rows = Table({text_literal(table.id)})"
    yield from (f"# {doubt.message}" for doubt in list(table.doubts.values())[:5])
    yield ""
    if table.schema.names[: len(_LOG_COLUMNS)] == _LOG_COLUMNS:
        grain = roles.time[1] if roles.time else "Day"
        yield from _LOG_PAGE.format(grain=grain, period=grain.lower()).split("\n")
        return

    inputs: dict[str, str] = {}
    for column in roles.categories[:2]:
        name = words(column).replace(" ", "_")
        usable = name.isascii() and name.isidentifier() and name not in _TAKEN and name not in inputs.values()
        inputs[column] = name if usable else f"choice_{len(inputs) + 1}"
        yield f"input {inputs[column]} = Dropdown(rows{written(column)}, label = {text_literal(_title(column))})"
    conditions = " and ".join(f"{written(column)} in {name}" for column, name in inputs.items())
    shown = "shown" if inputs else "rows"
    if inputs:
        yield from (f"shown = rows |> Where({conditions})", "")

    values = [f'Value(Count({shown}), title = "Rows")']
    for column, aggregate in list(roles.measures.items())[:3]:
        values.append(
            f"Value({aggregate}({shown}{written(column)}), title = {text_literal(_measured(column, aggregate))})"
        )
    yield from _row(values)
    charts = list(_charts(shown, roles, inputs))
    if len(charts) % 2:
        yield from _row([charts.pop(0)])
    for first in range(0, len(charts), 2):
        yield from _row(charts[first : first + 2])
    if roles.shown:
        columns = ", ".join(map(written, roles.shown[:_GRID_COLUMNS]))
        order, title = (f" |> Sort(Desc({written(roles.time[0])}))", "Latest") if roles.time else ("", "First")
        yield f'Grid({shown}{order} |> Take(50), rows = 10, title = "{title} rows",'
        yield f"  columns = [{columns}])"


def _charts(shown: str, roles: Roles, inputs: dict[str, str]) -> Iterator[str]:
    column, aggregate = next(iter(roles.measures.items()), ("", ""))
    counted = ("Count()", "Rows")
    measured = (f"{aggregate}({written(column)})", _measured(column, aggregate)) if column else counted
    if roles.time:
        when, grain = roles.time
        x, amount, label = f"{grain}({written(when)})" if grain else written(when), *measured
        title = f"{label} by {grain.lower() or words(when)}"
        # A line would draw amounts across the periods that have none.
        chart = "Line" if aggregate == "Mean" else "Bar"
        titles = f"y_title = {text_literal(label)},\n  title = {text_literal(title)}"
        yield f"{chart}({shown}, x = {x}, y = {amount}, {titles})"
    for index, group in enumerate([*roles.categories[:2], *roles.names[:2], *roles.categories[2:]][:3]):
        amount, label = counted if aggregate == "Mean" and (index == 1 or group in roles.names) else measured
        name = "amount" if group.strip().lower() != "amount" else "total"
        steps = f"{shown} |> Group({written(group)}, {name} = {amount}) |> Sort(Desc(:{name}))"
        top, title = "", f"{label} by {words(group) or group}"
        if group in roles.names:
            top, title = " |> Take(10)", f"{title}, top ten"
        select = f", select = {inputs[group]}" if group in inputs else ""
        channels = f'x = :{name}, y = {written(group)}{select}, x_title = {text_literal(label)}, y_title = ""'
        yield f"Bar({steps}{top},\n  {channels}, title = {text_literal(title)})"
    if column and roles.labels:
        label, title = roles.labels[0], f"{_title(column)}, top ten"
        channels = f'x = {written(column)}, y = {written(label)}, y_title = ""'
        yield f"Bar({shown} |> Top(10, by = {written(column)}),\n  {channels}, title = {text_literal(title)})"
    if column:
        title = f"Spread of {words(column) or column}"
        yield f'Histogram({shown}, x = {written(column)}, y_title = "Rows", title = {text_literal(title)})'


def _row(blocks: list[str]) -> list[str]:
    lines = "\n".join(blocks).split("\n")
    return ["Row {", *(f"  {line}" for line in lines), "}"] if len(blocks) > 1 else lines


def _measured(column: str, aggregate: str) -> str:
    name = words(column) or column
    return f"Mean {name}" if aggregate == "Mean" else _title(name if "total" in name else f"total {name}")


def _title(name: str) -> str:
    return words(name).capitalize() or name
