"""`Grid`, and `Field`, which styles one of its columns."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from dmgen.errors import error_location
from dmgen.language.document import Visual
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.interpolation import split_text
from dmgen.language.evaluation.scope import RowScope
from dmgen.language.evaluation.values import GridField, Scalar
from dmgen.library.grouping import group_by
from dmgen.library.visuals.options import check_arguments, flag, format_for, make_visual
from dmgen.plan import steps
from dmgen.plan.exprs import cast, column_names
from dmgen.plan.nodes import Expr, Measure, Ref, Uses
from dmgen.plan.types import BOOL, FLOAT, NULL

FUNCTIONS = FunctionGroup("Visualizations")
_Style = dict[str, Any]

_CELL_KINDS = ("text", "bar", "scale", "change", "link", "image")
_PAGE_SIZE = 20
_MAX_PAGE_SIZE = 5000


@FUNCTIONS.add("Grid", usage="table, Field(...), ..., columns =, link =, rows =, search =, totals =")
def grid(
    call: Call,
    table: Argument,
    *fields: Argument,
    columns: Argument | None = None,
    link: Argument | None = None,
    rows: Argument | None = None,
    search: Argument | None = None,
    totals: Argument | None = None,
    **named: Argument,
) -> Visual:
    """A table that viewers can sort and search, `rows` (20) to a page. It shows every column, or those listed in
    `columns`; a `Field` styles one. `link` makes a link of each row. `totals` is true, or the columns to sum.

        Grid(Distinct(games:ship), Field(:count, title = "Games", cell = "bar"), totals = true)
    """
    check_arguments(call, named, ("columns", "link", "rows", "search", "totals"))
    plan = table.table()
    scope = call.row_scope(plan)
    styles: dict[str, _Style] = {} if columns else {name: {"expr": ref} for name, ref in plan.refs.items()}
    # A column that only hidden rows have gets a heading only if this grid names it.
    unnamed = {name for name in styles if steps.is_placeholder(plan, name)}
    for argument in (*(columns.in_scope(scope).items() if columns else ()), *fields):
        name, style = _column(argument.in_scope(scope), scope)
        styles[name] = styles.get(name, {}) | style
        unnamed.discard(name)
    if unnamed and totals:
        unnamed -= set(column_names(*(item.per_row(scope) for item in totals.in_scope(scope).items())))
    styles = {name: style for name, style in styles.items() if name not in unnamed} or styles
    if not styles:
        raise call.error("A grid needs at least one column.")
    if link:
        parts = split_text(link.per_row(scope, "text"))
        # The link goes on the column that it is made from, where that is shown.
        linked = next((name for name, style in styles.items() if style["expr"] in parts), next(iter(styles)))
        styles[linked]["link"] = parts
    visible = {name: style.pop("expr") for name, style in styles.items()}
    summed = _summed(totals, visible, scope)
    results = {name: total for name, style in styles.items() if (total := style.pop("total", summed.get(name)))}
    for style in styles.values():
        if "link" in style:
            style["link"] = [part if isinstance(part, str) else _position(part, visible) for part in style["link"]]
    tables = {"data": steps.select(plan, visible)} | ({"totals": steps.summarise(plan, {}, results)} if results else {})
    options = {"fields": list(styles.values()), "rows": min(rows.count(1), _MAX_PAGE_SIZE) if rows else _PAGE_SIZE}
    return make_visual(call, named, tables, options | ({"search": flag(search)} if search else {}))


@FUNCTIONS.add("Field")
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
) -> GridField:
    """How a `Grid` shows a column, or a value computed from the row. `cell` is "bar", "scale" (a shade by size),
    "change" (a rise or a fall), "link" or "image"; the last two take their address from `link`, or else from the value.
    `total` is an aggregate for the last row.

        Grid(games |> Take(5), columns = [:ship, Field(:score, cell = "scale", total = Mean(:score))])
    """
    scope = call.enclosing_rows("write it inside `Grid(table, ...)`")
    kind = cell.choice(_CELL_KINDS) if cell else "text"
    name, expr = column.named_per_row(scope, *(["number"] if kind in ("bar", "scale", "change") else []))
    style: _Style = {"expr": expr, "down_is_good": flag(down_is_good)} | ({"cell": kind} if cell else {})
    if title:
        style["title"] = title.string()
    if format_:
        style["format"] = format_for(format_, expr.type)
    if link or kind in ("link", "image"):
        style["link"] = split_text(link.per_row(scope, "text")) if link else [expr]
    if total:
        style["total"] = _total(total, expr, call.row_scope(scope.table, groups=True))
    return GridField(name, style)


def _column(argument: Argument, scope: RowScope) -> tuple[str, _Style]:
    value = argument.value
    if isinstance(value, GridField):
        return value.name, value.style
    expr = argument.non_constant(scope)
    return (value.name if isinstance(value, Scalar) else None) or argument.span.text, {"expr": expr}


def _total(total: Argument, column: Expr, groups: RowScope) -> Expr | None:
    expr = total.per_row(groups)
    if expr.type == BOOL and not expr.uses:
        if flag(total) and not column.type.is_number and column.type != NULL:
            raise total.error("Only numbers can be summed.", "write an aggregate, such as `Count()`")
        return _sum(column) if flag(total) else None
    if not expr.uses & Uses.AGGREGATE:
        raise total.error("A total is an aggregate.", "write `Sum(:a)`, `Mean(:a)` or `Sum(:a) / Sum(:b)`")
    with error_location(total.span):
        group_by(groups.table, {"total": expr})
    return expr


def _summed(totals: Argument | None, visible: Mapping[str, Expr], scope: RowScope) -> dict[str, Expr]:
    """Return the sum of each column that the argument `totals` asks for."""
    if totals is None:
        return {}
    wanted = [item.per_row(scope) for item in totals.in_scope(scope).items()]
    if len(wanted) == 1 and wanted[0].type == BOOL and not isinstance(wanted[0], Ref):
        # The first column names the rows.
        wanted = [expr for expr in list(visible.values())[1:] if expr.type.is_number] if flag(totals) else []
    if any(not (expr.type.is_number or expr.type == NULL) or expr not in visible.values() for expr in wanted):
        raise totals.error("`totals` is true, or columns of numbers that the grid shows.")
    return {name: _sum(expr) for name, expr in visible.items() if expr in wanted}


def _sum(column: Expr) -> Expr:
    values = cast(column, FLOAT) if column.type == NULL else column
    return Measure("sum", (values,), values.type)


def _position(value: Expr, columns: dict[str, Expr]) -> int:
    """Return the index of a link's value among the columns, appending it if it is not one of them."""
    if value not in columns.values():
        columns[steps.unused_name(value.name if isinstance(value, Ref) else "link", columns, "_")] = value
    return list(columns.values()).index(value)
