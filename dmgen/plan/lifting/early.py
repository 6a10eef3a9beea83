"""Making the table small before its rows are matched with states.

It is then read once, at the speed of a plain GROUP BY, however many pages and states there are. Each rewrite gives an
equal plan, or None where it does not apply.
"""

from __future__ import annotations

from dmgen.plan.exprs import all_of
from dmgen.plan.lifting.pull_up import pull_up
from dmgen.plan.nodes import Aggregate, Chosen, Filter, Plan, Slice
from dmgen.plan.steps import keep
from dmgen.plan.two_stages import in_two_stages


def per_value(plan: Aggregate | Slice) -> Plan | None:
    """A state that asks for `:ship == ship` holds the rows of one value, so the step can be done for each value."""
    table, conditions = pull_up(plan.input, lambda condition: not isinstance(condition, Chosen))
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
    table, conditions = pull_up(plan.input, lambda _: True)
    if not conditions or not (stages := in_two_stages(plan)):
        return None
    groups = stages.first(table, tuple((name, table.refs[name]) for name in conditions))
    kept = Filter(groups, all_of(conditions.values()))
    return stages.second(kept), kept
