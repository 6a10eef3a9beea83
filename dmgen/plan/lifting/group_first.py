"""Grouping the rows once, before they are repeated for each state that holds them.

Counts and sums of the small groups add up to those of the large ones, so the table is read once, at the speed of a
plain GROUP BY, however many states there are.
"""

from __future__ import annotations

from dmgen.plan.exprs import all_of, case, cast
from dmgen.plan.lifting.pull_up import pull_up
from dmgen.plan.nodes import Aggregate, Apply, Expr, Filter, Literal, Measure, Plan, Ref
from dmgen.plan.steps import HIDDEN, summarise
from dmgen.plan.types import FLOAT, INT

_COMBINED_BY = {"count": "sum", "sum": "sum", "min": "min", "max": "max"}


def group_first(plan: Aggregate) -> tuple[Plan, Plan] | None:
    """An equal plan and its filtered small groups, if a condition can wait and every measure can be combined."""
    if any(measure.op not in (*_COMBINED_BY, "mean", "count_distinct") for _, measure in plan.measures):
        return None
    table, conditions = pull_up(plan.input, lambda _: True)
    if not conditions:
        return None
    keys = dict(plan.keys) | {name: table.refs[name] for name in conditions}
    partials: dict[Measure, str] = {}

    def combined(partial: Measure) -> Expr:
        name = partials.setdefault(partial, f"{HIDDEN}partial{len(partials)}")
        return Measure(_COMBINED_BY[partial.op], (Ref(name, partial.type),), partial.type)

    results: dict[str, Expr] = {}
    for name, measure in plan.measures:
        if measure.op == "count_distinct":
            [value] = measure.args
            counted = case([(measure.where, value)], Literal(None, value.type)) if measure.where else value
            keys[column := f"{HIDDEN}distinct{len(keys)}"] = counted
            results[name] = Measure("count_distinct", (Ref(column, value.type),), INT)
        elif measure.op == "mean":
            parts = (measure.with_(op="sum", type=measure.args[0].type), measure.with_(op="count", type=INT))
            results[name] = Apply("divide", tuple(cast(combined(part), FLOAT) for part in parts), FLOAT)
        else:
            results[name] = combined(measure)
    inner = Aggregate(table, tuple(keys.items()), tuple((name, measure) for measure, name in partials.items()))
    kept = Filter(inner, all_of(conditions.values()))
    return summarise(kept, {name: inner.refs[name] for name, _ in plan.keys}, results), kept
