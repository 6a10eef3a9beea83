"""Removes the window columns that a query never reads. DuckDB drops other unused columns, but computes these."""

from __future__ import annotations

from collections import defaultdict
from functools import cache

from dmgen.plan import nodes
from dmgen.plan.exprs import column_names, subexpressions
from dmgen.plan.nodes import Expr, Literal, Plan, Projection, Uses, Window
from dmgen.plan.tree import Node, walk


def without_unused_windows(plan: Plan) -> Plan:
    """Return the plan with null in place of each column that has a window and that nothing reads."""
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
        return part.map(pruned)

    return plan.map(pruned)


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
