"""Removes windows from a query where it can do without them, because DuckDB copies and sorts every row for one."""

from __future__ import annotations

from collections import defaultdict
from functools import cache

from dmgen.plan import nodes
from dmgen.plan.exprs import all_of, column_names, predicate, replace_subexpressions, subexpressions
from dmgen.plan.nodes import Expr, Literal, Measure, Plan, Projection, Uses, Window
from dmgen.plan.operators import AGGREGATES
from dmgen.plan.steps import summarise, with_disjoint_names
from dmgen.plan.tree import Node, walk


def with_fewer_windows(plan: Plan) -> Plan:
    """Return an equivalent plan without the windows that nothing reads, and with joins in place of some others."""
    parts = list(walk(plan))
    if not any(isinstance(part, Window) for part in parts):
        return plan
    needed: defaultdict[Plan, set[str]] = defaultdict(set, {plan: set(plan.refs)})
    # A step is deeper than all its inputs, so each table is reached after everything that reads it.
    for table in sorted((part for part in parts if isinstance(part, Plan)), key=lambda each: -each.depth):
        if table in needed:
            _add_needs(table, needed)

    @cache
    def pruned(part: Node) -> Node:
        if isinstance(part, Projection) and part in needed:
            unused = {name for name, expr in part.columns if expr.uses & Uses.WINDOW} - needed[part]
            columns = ((name, Literal(None, expr.type) if name in unused else expr) for name, expr in part.columns)
            part = part.with_(columns=tuple(columns)) if unused else part
        part = part.map(pruned)
        return _windows_as_joins(part) if isinstance(part, Projection) else part

    result = pruned(plan)
    assert isinstance(result, Plan)
    return result


def _add_needs(table: Plan, needed: defaultdict[Plan, set[str]]) -> None:
    """Record the columns that a step reads from its inputs and its subqueries."""
    if isinstance(table, Projection):
        exprs = [expr for name, expr in table.columns if name in needed[table]]
    else:
        exprs = [child for child in table.children if isinstance(child, Expr)]
    names = set(column_names(*exprs))
    if not isinstance(table, Projection | nodes.Aggregate):
        names |= needed[table] | set(table.per if isinstance(table, nodes.Slice | nodes.RequireUnique) else ())
    for source in nodes.child_tables(table):
        needed[source] |= set(source.refs) if isinstance(table, nodes.RawSql) else names
    for part in (each for expr in exprs for each in subexpressions(expr)):
        for subquery in nodes.child_tables(part):
            needed[subquery] |= set(subquery.refs)


def _windows_as_joins(plan: Projection) -> Plan:
    """Look up the aggregates of whole partitions in a grouped table, if the rows are cheap to read twice."""
    windows = [part for _, expr in plan.columns for part in subexpressions(expr) if isinstance(part, Window)]
    if not windows or not all(map(_is_group_total, windows)) or not _only_filters_and_maps_a_scan(plan.input):
        return plan
    table, totals = plan.input, dict[Expr, Expr]()
    for per in dict.fromkeys(window.per for window in windows):
        own = {str(n): each for n, each in enumerate(dict.fromkeys(windows)) if each.per == per}
        keys = {f"key{n}": key for n, key in enumerate(per)}
        measures = {name: Measure(w.op, w.args, w.type, w.where, detail=w.detail) for name, w in own.items()}
        groups, columns = with_disjoint_names(summarise(plan.input, keys, measures), table)
        is_same_group = all_of(predicate("eq", key, columns[name]) for name, key in keys.items())
        table = nodes.Join(table, groups, "left", is_same_group)
        totals |= {window: columns[name] for name, window in own.items()}
    return Projection(table, tuple((name, replace_subexpressions(expr, totals.get)) for name, expr in plan.columns))


def _is_group_total(window: Window) -> bool:
    has_plain_keys = all(
        key.uses == Uses.COLUMNS and key.type.kind not in ("null", "list", "row") for key in window.per
    )
    return (
        window.op in AGGREGATES and window.frame == "all" and bool(window.per) and has_plain_keys and not window.order
    )


def _only_filters_and_maps_a_scan(table: Plan) -> bool:
    while isinstance(table, nodes.Filter | Projection):
        if any(each.uses & ~Uses.COLUMNS for each in table.children if isinstance(each, Expr)):
            return False
        table = table.input
    return isinstance(table, nodes.Scan)
