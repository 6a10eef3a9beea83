"""Splits an aggregate in two: one over small groups, and one that combines their counts and sums."""

from __future__ import annotations

from typing import NamedTuple

from dmgen.plan.exprs import case, cast
from dmgen.plan.nodes import Aggregate, Apply, Expr, Literal, Measure, NamedExprs, Plan, Ref
from dmgen.plan.steps import HIDDEN_PREFIX, summarise
from dmgen.plan.types import FLOAT, INT

# How to total each aggregate over groups. For example, the sum of the groups' counts is the count of all the rows.
COMBINED_BY = {"count": "sum", "sum": "sum", "min": "min", "max": "max"}


class TwoStageAggregate(NamedTuple):
    """An aggregate in two stages. The first computes `partials` by `keys`, and the second `results`."""

    original: Aggregate
    keys: NamedExprs
    partials: tuple[tuple[str, Measure], ...]
    results: dict[str, Expr]

    def first_stage(self, rows: Plan, also_by: NamedExprs = ()) -> Plan:
        return Aggregate(rows, self.keys + also_by, self.partials)

    def second_stage(self, groups: Plan) -> Plan:
        return summarise(groups, {name: groups.refs[name] for name, _ in self.original.keys}, self.results)


def in_two_stages(plan: Aggregate) -> TwoStageAggregate | None:
    """Split the aggregate, or return None if a measure, such as a median, needs all its rows at once."""
    if any(measure.op not in (*COMBINED_BY, "mean", "count_distinct") for _, measure in plan.measures):
        return None
    keys = dict(plan.keys)
    partials: dict[Measure, str] = {}

    def combined(partial: Measure) -> Expr:
        name = partials.setdefault(partial, f"{HIDDEN_PREFIX}partial{len(partials)}")
        return Measure(COMBINED_BY[partial.op], (Ref(name, partial.type),), partial.type)

    results: dict[str, Expr] = {}
    for name, measure in plan.measures:
        if measure.op == "count_distinct":
            [value] = measure.args
            counted = case([(measure.where, value)], Literal(None, value.type)) if measure.where else value
            keys[column := f"{HIDDEN_PREFIX}distinct{len(keys)}"] = counted
            results[name] = Measure("count_distinct", (Ref(column, value.type),), INT)
        elif measure.op == "mean":
            parts = (measure.with_(op="sum", type=measure.args[0].type), measure.with_(op="count", type=INT))
            results[name] = Apply("divide", tuple(cast(combined(part), FLOAT) for part in parts), FLOAT)
        else:
            results[name] = combined(measure)
    named_partials = tuple((name, measure) for measure, name in partials.items())
    return TwoStageAggregate(plan, tuple(keys.items()), named_partials, results)
