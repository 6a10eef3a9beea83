"""Follows a chart's columns back through its plan, to find how they were computed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from dmgen.plan import nodes, steps
from dmgen.plan.exprs import column_names, substitute
from dmgen.plan.nodes import Expr, Plan, Slice, Sort

# Inlining definitions can double an expression at each step, so the search stops at this many nodes.
_MAX_EXPRESSION_SIZE = 300
_MAX_PATHS = 100


class ColumnOrigin(NamedTuple):
    """A chart's columns, written as expressions over an earlier table of its plan."""

    table: Plan
    columns: Mapping[str, Expr]
    # The filters between that table and the chart. None of them reads an aggregate or a window.
    conditions: tuple[Expr, ...] = ()
    # Whether `conditions` fail to say exactly which of its rows the chart uses, as after an inner join.
    is_narrowed: bool = False


def trace_columns(plan: Plan, axis: str | None) -> list[list[ColumnOrigin]]:
    """Return the paths of a plan's columns back through its steps, with one path for each input of a `Union`.

    A path ends where rows are picked by their amounts, as in a top-N, since a row that is missing there is not zero. It
    continues past a `Take` only if the rows are sorted by the column `axis`.
    """
    paths, pending = [], [[ColumnOrigin(plan, plan.refs)]]
    while pending:
        path = pending.pop()
        earlier = [each for each in _step_back(path[-1], axis) if _is_usable(each)]
        pending += [[*path, each] for each in earlier]
        if not earlier or (isinstance(path[-1].table, nodes.Union) and len(earlier) < len(path[-1].table.children)):
            paths.append(path)
        if len(paths) + len(pending) > _MAX_PATHS:
            return [path[:1]]
    return paths


def _is_usable(origin: ColumnOrigin) -> bool:
    is_small = all(expr.size <= _MAX_EXPRESSION_SIZE for expr in (*origin.columns.values(), *origin.conditions))
    return is_small and not any(each.reads_other_rows for each in origin.conditions)


def _step_back(origin: ColumnOrigin, axis: str | None) -> Iterator[ColumnOrigin]:
    table, conditions = origin.table, origin.conditions
    match table:
        case nodes.Projection() | nodes.Aggregate():
            definitions = dict(table.columns)
            columns = {name: substitute(expr, definitions) for name, expr in origin.columns.items()}
            conditions = tuple(substitute(each, definitions) for each in conditions)
            yield ColumnOrigin(table.input, columns, conditions, origin.is_narrowed)
        case Sort() | nodes.PublishAll() | nodes.Pivoted():
            yield origin._replace(table=table.input)
        case nodes.Filter():
            yield origin._replace(table=table.input, conditions=(*conditions, table.condition))
        case Slice(input=Sort(keys=((key, _), *_))) if axis and key == origin.columns[axis] and not table.per:
            taken = nodes.InTable(key, steps.select(table, {"value": key}))
            yield origin._replace(table=table.input, conditions=(*conditions, taken))
        case nodes.Union():
            yield from (origin._replace(table=each) for each in table.inputs)
        case nodes.Join(kind="left", left=source) | nodes.Explode(input=source):
            reads_added = not source.refs.keys() >= set(column_names(*conditions))
            yield origin._replace(table=source, is_narrowed=origin.is_narrowed or reads_added)
        case nodes.Join(kind="inner" | "semi" | "anti"):
            yield origin._replace(table=table.left, conditions=(*conditions, table.condition), is_narrowed=True)
