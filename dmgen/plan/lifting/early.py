"""Making the table small before its rows are matched with states.

It is then read once, at the speed of a plain GROUP BY, however many pages and states there are. Each rewrite gives an
equal plan, or None where it does not apply.
"""

from __future__ import annotations

from collections.abc import Callable

from dmgen.plan.exprs import all_of
from dmgen.plan.lifting.pull_up import Pulled, pull_up
from dmgen.plan.nodes import Aggregate, Chosen, Expr, Filter, Parameter, Plan, Slice
from dmgen.plan.steps import keep
from dmgen.plan.two_stages import in_two_stages


def per_value(plan: Aggregate | Slice) -> Plan | None:
    """A state that asks for `:ship == ship` holds the rows of one value, so the step can be done for each value."""
    table, conditions = _pulled(plan, lambda condition: not isinstance(condition, Chosen))
    # With no keys, a state that holds no rows must still get its row.
    if not conditions or (isinstance(plan, Aggregate) and not plan.keys):
        return None
    if isinstance(plan, Slice):
        each: Plan = plan.with_(input=table, per=(*conditions, *plan.per))
    else:
        each = plan.with_(input=table, keys=(*((name, table.refs[name]) for name in conditions), *plan.keys))
    return keep(Filter(each, all_of(conditions.values())), plan.refs)


def grouped_first(plan: Aggregate) -> tuple[Plan, Plan] | None:
    """The plan, and in it the filtered small groups that each state adds up."""
    table, conditions = _pulled(plan, lambda _: True)
    if not conditions or not (stages := in_two_stages(plan)):
        return None
    groups = stages.first(table, tuple((name, table.refs[name]) for name in conditions))
    kept = Filter(groups, all_of(conditions.values()))
    return stages.second(kept), kept


def _pulled(
    plan: Aggregate | Slice, wanted: Callable[[Expr], bool], needed: frozenset[Parameter] = frozenset()
) -> Pulled:
    """A condition stays where the rest still reads its parameter: without it, every row would meet every state."""

    def is_free(condition: Expr) -> bool:
        return needed.isdisjoint([condition.parameter] if isinstance(condition, Chosen) else condition.parameters)

    pulled = pull_up(plan.input, lambda condition: wanted(condition) and is_free(condition))
    needed |= plan.with_(input=pulled.table).parameters
    return pulled if all(map(is_free, pulled.conditions.values())) else _pulled(plan, wanted, needed)
