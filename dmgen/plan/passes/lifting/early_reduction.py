"""Making the table small before its rows are matched with states.

It is then read once, at the speed of a plain GROUP BY, however many pages and states there are. Each rewrite gives an
equal plan, or None where it does not apply.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from dmgen.plan.exprs import all_of, replace_subexpressions
from dmgen.plan.nodes import Aggregate, Chosen, Expr, Filter, Parameter, Plan, Ref, Slice, Uses
from dmgen.plan.passes.pull_up import PulledConditions, pull_up
from dmgen.plan.passes.two_stage_aggregate import in_two_stages
from dmgen.plan.steps import HIDDEN_PREFIX, keep_columns, summarise

# A longer slice may leave nearly all the rows of each option.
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
    """A state that asks for `:ship == ship` holds the rows of one value, so the step can be done for each value."""
    table, conditions = _pull_up_unneeded(plan, lambda condition: not isinstance(condition, Chosen))
    # With no keys, a state that holds no rows must still get its row.
    if not conditions or (isinstance(plan, Aggregate) and not plan.keys):
        return None
    if isinstance(plan, Slice):
        each: Plan = plan.with_(input=table, per=(*conditions, *plan.per))
    else:
        each = plan.with_(input=table, keys=(*((name, table.refs[name]) for name in conditions), *plan.keys))
    return Reduction(keep_columns(Filter(each, all_of(conditions.values())), plan.refs))


def _aggregate_early(plan: Aggregate) -> Reduction | None:
    """The plan, and in it the filtered small groups that each state adds up."""
    table, conditions = _pull_up_unneeded(plan, lambda _: True)
    if not conditions or not (stages := in_two_stages(plan)):
        return None
    groups = stages.first_stage(table, tuple((name, table.refs[name]) for name in conditions))
    kept = Filter(groups, all_of(conditions.values()))
    return Reduction(stages.second_stage(kept), kept)


def _slice_early(plan: Slice) -> Reduction | None:
    """The plan, and in it the first rows of each option, among which are the first rows of every state."""
    if plan.stop > _MAX_EARLY_SLICE_ROWS:
        return None
    table, conditions = _pull_up_unneeded(plan, lambda _: True)
    if not conditions:
        return None
    candidates = Filter(Slice(table, 0, plan.stop, (*conditions, *plan.per)), all_of(conditions.values()))
    return Reduction(keep_columns(plan.with_(input=candidates), plan.refs), candidates)


def _aggregate_by_fixed_keys(plan: Aggregate) -> Reduction | None:
    """For keys that ask about a state's rows, as bins do: the plan, and in it the groups by their other parts."""
    if not any(key.parameters and key.uses & Uses.TABLE for _, key in plan.keys):
        return None
    parts: dict[Expr, str] = {}

    def as_column(part: Expr) -> Expr | None:
        is_fixed = part.uses & Uses.COLUMNS and not part.parameters
        return Ref(parts.setdefault(part, f"{HIDDEN_PREFIX}part{len(parts)}"), part.type) if is_fixed else None

    keys = {name: replace_subexpressions(key, as_column) for name, key in plan.keys}
    stages = in_two_stages(plan.with_(keys=tuple((name, part) for part, name in parts.items())))
    if not stages or not parts:
        return None
    groups = stages.first_stage(plan.input)
    return Reduction(summarise(groups, keys, stages.results), groups)


def _pull_up_unneeded(
    plan: Aggregate | Slice, wanted: Callable[[Expr], bool], needed: frozenset[Parameter] = frozenset()
) -> PulledConditions:
    """A condition stays where the rest still reads its parameter: without it, every row would meet every state."""

    def is_free(condition: Expr) -> bool:
        return needed.isdisjoint([condition.parameter] if isinstance(condition, Chosen) else condition.parameters)

    pulled = pull_up(plan.input, lambda condition: wanted(condition) and is_free(condition))
    needed |= plan.with_(input=pulled.table).parameters
    return pulled if all(map(is_free, pulled.conditions.values())) else _pull_up_unneeded(plan, wanted, needed)
