"""Totals of a grouped table, as totals of its rows. The page can then merge them without a second grouping."""

from __future__ import annotations

from dataclasses import replace

from dmgen.plan.nodes import Aggregate, Expr, Measure, Pivoted, Plan, Project, PublishAll, Ref, Sort

# The total of each group's aggregate is that aggregate of all the rows.
_TOTALLED_BY = {"count": "sum", "sum": "sum", "min": "min", "max": "max"}


def _skip_grouping(totals: Aggregate) -> Aggregate:
    """The same totals with no grouping before them, where each can do without it."""
    found = {name: _as_row_measure(measure, totals.input) for name, measure in totals.measures}
    usable = {name: each for name, each in found.items() if each}
    if not usable or len(usable) < len(found):
        return totals
    rows = next(iter(usable.values()))[0]
    return replace(totals, input=rows, measures=tuple((name, measure) for name, (_, measure) in usable.items()))


def _as_row_measure(total: Measure, table: Plan) -> tuple[Plan, Measure] | None:
    column: Expr | None = total.args[0] if total.args and not total.where else None
    while isinstance(column, Ref) and isinstance(table, Project | Sort | PublishAll | Pivoted):
        column = dict(table.columns)[column.name] if isinstance(table, Project) else column
        table = table.input
    if not isinstance(column, Ref) or not isinstance(table, Aggregate):
        return None
    inner = dict(table.measures).get(column.name)
    fits = inner and _TOTALLED_BY.get(inner.op) == total.op and inner.type == total.type
    return (table.input, inner) if inner and fits else None
