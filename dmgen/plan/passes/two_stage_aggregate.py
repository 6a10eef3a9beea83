"""Splits an aggregate in two: one over small groups, and one that combines their counts and sums.

Lifting, growing logs and the page's own queries all use this pass.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from dmgen.plan.exprs import subexpressions
from dmgen.plan.nodes import Aggregate, Expr, Measure, NamedExprs, Plan, Ref
from dmgen.plan.operators import AGGREGATES, PAGE_ONLY_AGGREGATES
from dmgen.plan.steps import HIDDEN_PREFIX, summarise


class TwoStageAggregate(NamedTuple):
    """An aggregate in two stages. The first computes `partials` by `keys`, and the second `results`."""

    original: Aggregate
    keys: NamedExprs
    partials: tuple[tuple[str, Measure], ...]
    results: dict[str, Expr]

    def first_stage(self, rows: Plan, also_by: NamedExprs = ()) -> Aggregate:
        return Aggregate(rows, self.keys + also_by, self.partials)

    def second_stage(self, groups: Plan) -> Plan:
        return summarise(groups, {name: groups.refs[name] for name, _ in self.original.keys}, self.results)


def in_two_stages(plan: Aggregate, declined: Collection[str] = PAGE_ONLY_AGGREGATES) -> TwoStageAggregate | None:
    """Split the aggregate, or return None if a measure, such as a median, needs all its rows at once.

    `declined` names the aggregates that the back end of the second stage lacks.
    """
    first = _FirstStage(dict(plan.keys))
    results: dict[str, Expr] = {}
    for name, measure in plan.measures:
        if not (split := AGGREGATES[measure.op].split):
            return None
        results[name] = split(measure, first)
        if any(isinstance(part, Measure) and part.op in declined for part in subexpressions(results[name])):
            return None
    partials = tuple((name, measure) for measure, name in first.partials.items())
    return TwoStageAggregate(plan, tuple(first.keys.items()), partials, results)


class _FirstStage:
    def __init__(self, keys: dict[str, Expr]) -> None:
        self.keys = keys
        self.partials: dict[Measure, str] = {}

    def statistic(self, measure: Measure) -> Expr:
        return Ref(self.partials.setdefault(measure, f"{HIDDEN_PREFIX}partial{len(self.partials)}"), measure.type)

    def key(self, value: Expr) -> Expr:
        self.keys[name := f"{HIDDEN_PREFIX}distinct{len(self.keys)}"] = value
        return Ref(name, value.type)
