"""The argument `drill`, with which a viewer opens the rows behind a chart's mark or a grid's cell."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from dmgen.errors import DmError
from dmgen.language.diagnostics.columns import column_reference
from dmgen.language.document import Drill, Visual
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.scope import NeedsTable
from dmgen.language.evaluation.values import ListValue, Scalar, Table
from dmgen.library.visuals.grid_lineage import Grouping, Origin, Trace, trace_table
from dmgen.library.visuals.options import flag
from dmgen.plan import exprs, nodes, steps
from dmgen.plan.checks.disclosure import consent_in, with_consent
from dmgen.plan.nodes import Apply, Expr, Literal, Plan
from dmgen.plan.types import BOOL

_PAGE_SIZE = 15
# The function `Grid`, which is passed in because it takes `drill` too.
GridFunction = Callable[..., Visual]


class _SourceRows(NamedTuple):
    """Rows that a view's table is computed from."""

    table: Plan
    # The columns that the author knows, without any that a join has added.
    names: list[str]
    # The values by which a row is matched to a mark or a cell.
    matched: list[Expr]


def with_drill(visual: Visual, argument: Argument | None, grid: GridFunction, *, selects_columns: bool) -> Visual:
    """Return a chart or a grid, with a grid of the rows behind it if the `drill` argument asks for one.

    `selects_columns` says that the last step of its table is the view's own choice of columns, and not the author's.
    """
    if argument is None or _flag(argument) is False:
        return visual
    shown = _without_filled_gaps(visual.tables["data"])
    trace = trace_table(shown)
    if grouping := _own_grouping(trace) or _joined_grouping(trace):
        keys = _key_columns(shown, trace, grouping, argument, is_grid=visual.kind == "Grid")
        conditions = {name: _conditions(trace, grouping, ref) for name, ref in shown.refs.items() if name not in keys}
        tests = {name: each for name, each in conditions.items() if each is not None}
        tested = list(dict.fromkeys(expr for each in tests.values() for expr, _ in each))
        table, key_values = trace.rows_behind(grouping, {name: trace.columns[name] for name in keys})
        rows = _SourceRows(table, list(grouping.rows.refs), [*key_values.values(), *tested])
    elif any(each.grouping or each.kind == "amount" for each in _origins(trace)):
        hint = "chart the rows themselves, or the result of a `Group` or a `Pivot`"
        raise argument.error("`drill` cannot tell which rows these totals come from.", hint)
    else:
        keys, tests, tested = list(shown.refs), {name: [] for name in shown.refs}, []
        rows = _before_selection(visual.tables["data"]) if selects_columns else _own_rows(shown)

    details = _rows_grid(rows, argument, grid)
    data = details.tables["data"]
    first = len(data.fields) - len(rows.matched)
    cells = {
        name: tuple((first + len(keys) + tested.index(expr), value) for expr, value in each)
        for name, each in tests.items()
    }
    details = replace(details, tables={"data": with_consent(data, consent_in(shown))})
    drill = Drill(details, {name: first + index for index, name in enumerate(keys)}, cells)
    return replace(visual, options={**visual.options, "drill": list(cells) or keys}, drill=drill)


def _flag(argument: Argument) -> bool | None:
    """Return the argument if it is true or false, or None if it lists columns."""
    try:
        value = argument.value
    except NeedsTable:
        return None
    return flag(argument) if isinstance(value, Scalar) and value.expr.type == BOOL else None


def _without_filled_gaps(table: Plan) -> Plan:
    """Leave out the rows that a final `Complete` adds, which have no rows behind them."""
    match table:
        case nodes.Projection() | nodes.Sort() | nodes.PublishAll() | nodes.Pivoted():
            return table.with_(input=_without_filled_gaps(table.input))
        case nodes.Union(inputs=(present, added)):
            while isinstance(added, nodes.Projection):
                added = added.input
            if isinstance(added, nodes.Join) and added.kind == "anti":
                wanted = added.left.input if isinstance(added.left, nodes.Filter) else added.left
                if (
                    isinstance(wanted, nodes.Explode)
                    and isinstance(wanted.items, Apply)
                    and wanted.items.op == "series"
                ):
                    return present
    return table


def _origins(trace: Trace) -> list[Origin]:
    return [origin for column in trace.columns.values() for origin in trace.origins_of(column)]


def _own_grouping(trace: Trace) -> Grouping | None:
    """Return the grouping that the table has one row for each group of, and not one that it only looks values up in."""
    if trace.unique is None:
        return None
    return next((each for each in trace.groupings if set(each.keys) == set(exprs.column_names(*trace.unique))), None)


def _joined_grouping(trace: Trace) -> Grouping | None:
    """Return the grouping of the first aggregate of a table that has joined its groups to others, such as targets."""
    parts = (part for column in trace.columns.values() for part in exprs.subexpressions(column))
    # After `Unpivot`, which aggregate a column holds differs from row to row.
    if any(isinstance(part, Apply) and part.detail == exprs.EVERY_BRANCH for part in parts):
        return None
    return next((origin.grouping for origin in _origins(trace) if origin.grouping), None)


def _key_columns(shown: Plan, trace: Trace, grouping: Grouping, argument: Argument, *, is_grid: bool) -> list[str]:
    """Return the columns that tell the groups apart, and raise if the view lacks one."""
    names = {expr: name for name, expr in trace.columns.items()}
    keys = []
    for hidden, key in grouping.keys.items():
        if name := names.get(trace.table.refs[hidden]):
            keys.append(name)
        elif key.varies_by_row:
            column = column_reference(_key_name(shown, key))
            hint = f"add `{column}` to `columns`" if is_grid else f"add `tooltip = [{column}]`"
            raise argument.error(f"`drill` finds a group's rows by its keys, and this view lacks `{column}`.", hint)
    return keys


def _key_name(shown: Plan, key: Expr) -> str:
    groupings = (each for each in steps.lineage(shown) if isinstance(each, nodes.Aggregate))
    return min((name for each in groupings for name, expr in each.keys if expr == key), default="key")


def _conditions(trace: Trace, grouping: Grouping, column: Expr) -> list[tuple[Expr, Literal]] | None:
    """Return the values that a group's row must have to count in a column, or None if the column is no aggregate of it.

    A pivot's cell, and an aggregate with `where`, count only some of their group's rows.
    """
    origins = trace.origins_of(trace.resolve(column))
    measures = [each.measure for each in origins if each.grouping is grouping and each.measure]
    if not measures:
        return None
    terms = [exprs.conjuncts(each.where or exprs.TRUE) for each in measures]
    common = [term for term in terms[0] if all(term in each for each in terms)]
    either = exprs.any_of(exprs.all_of(term for term in each if term not in common) for each in terms)
    if all(len(each) > len(common) for each in terms):
        common.append(either)
    return [_as_equality(term) for term in common]


def _as_equality(condition: Expr) -> tuple[Expr, Literal]:
    """Write a condition as an expression and its value, so that all of a pivot's columns share one expression."""
    match condition:
        case Apply(op="eq", args=(expr, Literal() as value)) if value.type == expr.type:
            return expr, value
    return exprs.all_of([condition]), exprs.TRUE


def _before_selection(shown: Plan) -> _SourceRows:
    """Return the rows of a view that groups nothing, with the columns that it leaves out."""
    while isinstance(shown, nodes.PublishAll):
        shown = shown.input
    if isinstance(shown, nodes.Projection):
        return _SourceRows(shown.input, list(shown.input.refs), [expr for _, expr in shown.columns])
    return _own_rows(shown)


def _own_rows(shown: Plan) -> _SourceRows:
    return _SourceRows(shown, list(shown.refs), list(shown.refs.values()))


def _levels(rows: _SourceRows) -> Iterator[_SourceRows]:
    """Yield the rows and, as long as those are groups too, the rows behind them."""
    while True:
        yield rows
        trace = trace_table(rows.table)
        if not (grouping := _own_grouping(trace)):
            return
        values = {str(index): trace.resolve(expr) for index, expr in enumerate(rows.matched)}
        table, matched = trace.rows_behind(grouping, values)
        rows = _SourceRows(table, list(grouping.rows.refs), list(matched.values()))


def _rows_grid(nearest: _SourceRows, argument: Argument, grid: GridFunction) -> Visual:
    """Return the grid of the nearest rows that have the argument's columns. `true` means all those of the furthest."""
    *nearer, furthest = _levels(nearest)
    if _flag(argument):
        private = argument.call.host.flow(furthest.table).private_columns
        names = [name for name in furthest.names if name not in private and not name.startswith(steps.HIDDEN_PREFIX)]
        columns = tuple(Scalar(furthest.table.refs[name], furthest.table, name) for name in names)
        return _grid_of(furthest, argument.with_value(ListValue(columns, (argument.span,) * len(names))), grid)
    for rows in nearer:
        try:
            return _grid_of(rows, argument, grid)
        except DmError:
            continue
    return _grid_of(furthest, argument, grid)


def _grid_of(rows: _SourceRows, columns: Argument, grid: GridFunction) -> Visual:
    """Return a grid of these columns. Its table ends with the matched values, which it does not display."""
    visual = grid(columns.call, columns.with_value(Table(rows.table)), columns=columns)
    if len(visual.tables) > 1:
        raise columns.error("The rows that `drill` opens cannot have totals or sparklines.")
    data = visual.tables["data"]
    is_selection = isinstance(data, nodes.Projection) and data.input == rows.table
    shown: Mapping[str, Expr] = dict(data.columns) if isinstance(data, nodes.Projection) and is_selection else data.refs
    matched = {steps.unused_name(f"match {index}", shown, "_"): expr for index, expr in enumerate(rows.matched)}
    options = {**visual.options, "rows": _PAGE_SIZE, "search": True}
    return Visual(
        "Grid", columns.span, tables={"data": steps.select(rows.table, {**shown, **matched})}, options=options
    )
