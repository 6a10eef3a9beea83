"""Shrinks a table before its rows are joined with the states of parameters.

The table is then read once, at the speed of a plain GROUP BY, however many pages and states there are. Each rewrite
returns an equivalent plan, or None if it does not apply.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from dmgen.plan.exprs import all_of, replace_subexpressions
from dmgen.plan.nodes import Aggregate, Chosen, Expr, Filter, Parameter, Plan, Ref, Slice, Uses
from dmgen.plan.passes.pull_up import PulledConditions, is_equality, pull_up
from dmgen.plan.passes.two_stage_aggregate import in_two_stages
from dmgen.plan.steps import HIDDEN_PREFIX, keep_columns, summarise

# A longer slice may keep nearly all the rows of each option.
_MAX_EARLY_SLICE_ROWS = 1_000


class Reduction(NamedTuple):
    """A plan that is equivalent to the original, and the table in it that must not be reduced again."""

    plan: Plan
    reduced_table: Plan | None = None


def reduce_early(plan: Aggregate | Slice) -> Reduction | None:
    """Return the result of the first rewrite that applies, if any does."""
    if isinstance(plan, Slice):
        return _compute_per_value(plan) or _slice_early(plan)
    return _compute_per_value(plan) or _aggregate_by_fixed_keys(plan) or _aggregate_early(plan)


def _compute_per_value(plan: Aggregate | Slice) -> Reduction | None:
    """Run the step for each value of a column, since a condition like `:ship == ship` selects only one value."""
    table, conditions = _pull_up_unneeded(plan, is_equality)
    # With no keys, a state that has no rows must still get its row.
    if not conditions or (isinstance(plan, Aggregate) and not plan.keys):
        return None
    if isinstance(plan, Slice):
        per_value: Plan = plan.with_(input=table, per=(*conditions, *plan.per))
    else:
        per_value = plan.with_(input=table, keys=(*((name, table.refs[name]) for name in conditions), *plan.keys))
    return Reduction(keep_columns(Filter(per_value, all_of(conditions.values())), plan.refs))


def _aggregate_early(plan: Aggregate) -> Reduction | None:
    """Aggregate into small groups first, so that each state only filters and combines those."""
    table, conditions = _pull_up_unneeded(plan, lambda _: True)
    if not conditions or not (stages := in_two_stages(plan)):
        return None
    groups = stages.first_stage(table, tuple((name, table.refs[name]) for name in conditions))
    filtered = Filter(groups, all_of(conditions.values()))
    return Reduction(stages.second_stage(filtered), filtered)


def _slice_early(plan: Slice) -> Reduction | None:
    """Take the first rows of each option first, since they include the first rows of every state."""
    if plan.stop > _MAX_EARLY_SLICE_ROWS:
        return None
    table, conditions = _pull_up_unneeded(plan, lambda _: True)
    if not conditions:
        return None
    candidates = Filter(Slice(table, 0, plan.stop, (*conditions, *plan.per)), all_of(conditions.values()))
    return Reduction(keep_columns(plan.with_(input=candidates), plan.refs), candidates)


def _aggregate_by_fixed_keys(plan: Aggregate) -> Reduction | None:
    """Where keys contain a subquery on the state's rows, as bins do, first group by their other parts."""
    if not any(key.parameters and key.uses & Uses.TABLE for _, key in plan.keys):
        return None
    fixed: dict[Expr, str] = {}

    def as_column(part: Expr) -> Expr | None:
        is_fixed = part.uses & Uses.COLUMNS and not part.parameters
        return Ref(fixed.setdefault(part, f"{HIDDEN_PREFIX}part{len(fixed)}"), part.type) if is_fixed else None

    keys = {name: replace_subexpressions(key, as_column) for name, key in plan.keys}
    stages = in_two_stages(plan.with_(keys=tuple((name, part) for part, name in fixed.items())))
    if not stages or not fixed:
        return None
    groups = stages.first_stage(plan.input)
    return Reduction(summarise(groups, keys, stages.results), groups)


def _pull_up_unneeded(
    plan: Aggregate | Slice, wanted: Callable[[Expr], bool], needed: frozenset[Parameter] = frozenset()
) -> PulledConditions:
    """Pull up the conditions whose parameters the rest of the plan does not read.

    Any other condition must stay, or every row would be joined with every state.
    """

    def is_free(condition: Expr) -> bool:
        return needed.isdisjoint([condition.parameter] if isinstance(condition, Chosen) else condition.parameters)

    pulled = pull_up(plan.input, lambda condition: wanted(condition) and is_free(condition))
    needed |= plan.with_(input=pulled.table).parameters
    return pulled if all(map(is_free, pulled.conditions.values())) else _pull_up_unneeded(plan, wanted, needed)
