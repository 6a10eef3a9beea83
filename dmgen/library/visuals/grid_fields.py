"""The functions that describe a grid's columns and its further rows: `Field`, `Fields`, `Sparkline` and `Subtotal`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from dmgen.errors import error_location
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.interpolation import split_text
from dmgen.language.evaluation.scope import RowScope
from dmgen.language.evaluation.values import GridField, ListValue
from dmgen.library.conversions import date_pattern
from dmgen.library.grouping import group_by
from dmgen.library.visuals.grid_lineage import Trace, trace_table
from dmgen.library.visuals.options import flag, format_for
from dmgen.plan.nodes import Expr, Literal, Uses
from dmgen.plan.types import BOOL, FLOAT, NULL, TEXT
from dmgen.plan.value_format import as_iso, as_text

# How to display a column. Its "expr" computes the column's values.
Style = dict[str, Any]

_NUMBER_CELLS = ("bar", "scale", "change")
_CELL_KINDS = ("text", *_NUMBER_CELLS, "sparkline", "link", "image")
_ALIGNMENTS = ("left", "center", "right")
_OUTSIDE_GRID = "write it inside `Grid(table, ...)`"


def field(
    call: Call,
    column: Argument,
    *,
    title: Argument | None = None,
    format_: Argument | None = None,
    cell: Argument | None = None,
    link: Argument | None = None,
    total: Argument | None = None,
    down_is_good: Argument | None = None,
    heading: Argument | None = None,
    align: Argument | None = None,
) -> GridField:
    """How a `Grid` shows a column, or a value computed from the row. `cell` is "bar", "scale" (a shade by size),
    "change" (a rise or a fall), "sparkline" (of a list of numbers), "link" or "image"; the last two take their address
    from `link`, or else from the value. `total` is true, false, an aggregate of the grid's rows, or a text such as
    "Net income". Neighbouring columns with the same `heading` stand under it. `align` is "left", "center" or "right".

        Grid(games |> Take(5), columns = [:ship, Field(:score, cell = "scale", total = Mean(:score))])
    """
    scope = call.enclosing_rows(_OUTSIDE_GRID)
    kind = cell.choice(_CELL_KINDS) if cell else "text"
    name, expr = column.named_per_row(scope, *(["number"] * (kind in _NUMBER_CELLS) + ["list"] * (kind == "sparkline")))
    values = (expr.type.item or NULL) if kind == "sparkline" else expr.type
    if kind == "sparkline" and not (values.is_number or values == NULL):
        raise column.error(f"A sparkline needs a list of numbers, but this is a {expr.type}.")
    style = {"expr": expr, **_texts(title=title, heading=heading), **_appearance(cell, down_is_good, align)}
    if format_:
        style["format"] = format_for(format_, values)
    if link or kind in ("link", "image"):
        style["link"] = split_text(link.per_row(scope, "text")) if link else [expr]
    if total:
        style |= _total(total, expr, call.row_scope(scope.table, groups=True))
    return GridField(name, style)


def fields(
    call: Call,
    columns: Argument | None = None,
    *,
    format_: Argument | None = None,
    cell: Argument | None = None,
    down_is_good: Argument | None = None,
    heading: Argument | None = None,
    align: Argument | None = None,
    title_format: Argument | None = None,
) -> ListValue:
    """Like `Field`, for a list of columns, whose bars or shades then share one scale. With no list, it styles the
    columns that a `Pivot` made or, in any other table, the numbers. `title_format` writes a pivot's dates, as in "%b".

        Grid(games |> Pivot(:genome, columns = :difficulty, values = Count()), Fields(cell = "scale"))
    """
    scope = call.enclosing_rows(_OUTSIDE_GRID)
    table, shared = scope.table, _texts(heading=heading) | _appearance(cell, down_is_good, align)
    if cell:
        cell.choice(("text", *_NUMBER_CELLS))
    headings = pivot_headings(trace_table(table), table.refs)
    numbers = [name for name, type_ in table.fields[1:] if type_.is_number]
    names = columns.column_names(table) if columns else list(headings) or numbers
    styles: dict[str, Style] = {}
    for name in names:
        ref = table.refs[name]
        if cell and shared["cell"] != "text" and not (ref.type.is_number or ref.type == NULL):
            raise cell.error(f'A "{shared["cell"]}" is for numbers, but `{name}` is {ref.type}.')
        styles[name] = {"expr": ref, **shared, "scale": names[0], "is_implied": not columns}
        if format_:
            styles[name]["format"] = format_for(format_, ref.type)
        if title_format and name in headings and headings[name].value is not None:
            if not headings[name].type.is_temporal:
                raise title_format.error("`title_format` is for a pivot whose columns are dates.")
            styles[name]["date_title"] = (as_iso(headings[name].value), date_pattern(title_format))
    return ListValue(tuple(GridField(*each) for each in styles.items()), (call.span,) * len(styles))


def sparkline(
    call: Call,
    value: Argument,
    *,
    by: Argument,
    title: Argument | None = None,
    format_: Argument | None = None,
    heading: Argument | None = None,
) -> GridField:
    """A column of small lines, for a `Grid` of a table that `Group` or `Pivot` made. Both `value`, an aggregate, and
    `by`, a period or a number, are written over the rows from before that step.

        Grid(games |> Group(:genome, games = Count()), Sparkline(Count(), by = Month(:played), title = "By month"))
    """
    groupings = trace_table(call.enclosing_rows(_OUTSIDE_GRID).table).groupings
    if not groupings:
        hint = 'for a column of lists, write `Field(:a, cell = "sparkline")`'
        raise call.error("`Sparkline` needs a table that `Group` or `Pivot` made.", hint)
    rows = groupings[0].rows
    name, amount = value.named_per_row(call.row_scope(rows, groups=True), "number")
    if not amount.uses & Uses.AGGREGATE:
        raise value.error("A sparkline shows an aggregate.", "write `Sum(:a)` or `Count()`")
    period = by.per_row(call.row_scope(rows), "temporal", "number")
    if not period.varies_by_row or (period.type.is_temporal and not period.type.grain):
        raise by.error("`by` is the period of each row.", "write `Month(:date)` or `Day(:time)`")
    with error_location(value.span):
        group_by(rows, {"period": period, "value": amount})
    style = {"expr": Literal(None, FLOAT), "cell": "sparkline", "trend": (period, amount), "total": False}
    style |= _texts(title=title, heading=heading) | ({"format": format_for(format_, amount.type)} if format_ else {})
    return GridField(f"{name}_trend", style)


def subtotal(call: Call, title: Argument, *, where: Argument) -> GridField:
    """A further row of a `Grid`, with the totals of the rows that meet a condition. It follows the last of them, or its
    group.

        Grid(games |> Group(:level, games = Count()), Subtotal("Up to level 3", where = :level <= 3))
    """
    return GridField(title.string(), {"subtotal": where.per_row(call.enclosing_rows(_OUTSIDE_GRID), "bool")})


def pivot_headings(trace: Trace, columns: Mapping[str, Expr]) -> dict[str, Literal]:
    """Return the value that each column of a `Pivot` is for. Such a column is named after that value."""
    return {
        name: origin.heading
        for name, expr in columns.items()
        for origin in trace.origins_of(trace.resolve(expr))
        if origin.heading and name.rstrip("_") == _heading_name(origin.heading).rstrip("_")
    }


def _heading_name(heading: Literal) -> str:
    return "null" if heading.value is None else as_text(heading.value, heading.type)


def _texts(**arguments: Argument | None) -> Style:
    return {name: argument.string() for name, argument in arguments.items() if argument}


def _appearance(cell: Argument | None, down_is_good: Argument | None, align: Argument | None) -> Style:
    style: Style = {"cell": cell.choice(_CELL_KINDS)} if cell else {}
    style |= {"down_is_good": flag(down_is_good)} if down_is_good else {}
    return style | ({"align": align.choice(_ALIGNMENTS)} if align else {})


def _total(total: Argument, column: Expr, groups: RowScope) -> Style:
    expr = total.per_row(groups)
    if expr.type == BOOL and not expr.uses:
        if flag(total) and not column.type.is_number and column.type != NULL:
            raise total.error("Only numbers can be summed.", "write an aggregate, such as `Count()`")
        return {"total": flag(total)}
    if expr.type == TEXT and not expr.uses and not column.type.is_number:
        return {"total_label": total.string()}
    if not expr.uses & Uses.AGGREGATE:
        raise total.error("A total is an aggregate.", "write `Sum(:a)`, `Mean(:a)` or `Sum(:a) / Sum(:b)`")
    with error_location(total.span):
        group_by(groups.table, {"total": expr})
    return {"total": expr}
