"""Moves the conditions that compare a column with a parameter to the top of a plan, past the row-by-row steps."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from dmgen.plan.exprs import all_of, conjuncts
from dmgen.plan.nodes import Apply, Chosen, Explode, Expr, Filter, Join, Plan, Projection, PublishAll, Ref, Sort, Uses
from dmgen.plan.steps import derive, hidden_name, where


class PulledConditions(NamedTuple):
    """A table without some of its conditions, and those conditions by the temporary column that each reads."""

    table: Plan
    conditions: dict[str, Expr]


def pull_up(plan: Plan, wanted: Callable[[Expr], bool]) -> PulledConditions:
    """Remove the `wanted` conditions that can be moved. Applying them to the returned table gives the same rows."""
    if not plan.parameters:
        return PulledConditions(plan, {})
    if isinstance(plan, Join):
        return _through_join(plan, wanted)
    has_windows = isinstance(plan, Projection) and any(expr.uses & Uses.WINDOW for _, expr in plan.columns)
    if has_windows or not isinstance(plan, Filter | Sort | Explode | Projection | PublishAll):
        return PulledConditions(plan, {})
    table, conditions = pull_up(plan.input, wanted)
    if isinstance(plan, Projection):
        carried = tuple((name, table.refs[name]) for name in conditions)
        return PulledConditions(Projection(table, plan.columns + carried), conditions)
    if not isinstance(plan, Filter):
        return PulledConditions(plan.with_(input=table), conditions)
    remaining: list[Expr] = []
    values: dict[str, Expr] = {}
    for condition in conjuncts(plan.condition):
        value = row_operand(condition)
        if value is None or not wanted(condition):
            remaining.append(condition)
            continue
        name = hidden_name(f"pulled {plan.digest.hex()}", {*table.refs, *values})
        values[name] = value
        conditions[name] = _replace_operand(condition, value, Ref(name, value.type))
    return PulledConditions(derive(where(table, all_of(remaining)), values), conditions)


def _through_join(join: Join, wanted: Callable[[Expr], bool]) -> PulledConditions:
    """Pull conditions through a join, but only from a side that the join never pads with nulls."""
    left = pull_up(join.left, wanted) if join.kind not in ("right", "full") else PulledConditions(join.left, {})
    right = pull_up(join.right, wanted) if join.kind == "inner" else PulledConditions(join.right, {})
    if left.conditions.keys() & right.conditions.keys():
        right = PulledConditions(join.right, {})
    return PulledConditions(join.with_(left=left.table, right=right.table), left.conditions | right.conditions)


def _replace_operand(condition: Expr, value: Expr, column: Ref) -> Expr:
    return condition.map(lambda part: column if part == value else part)


def row_operand(condition: Expr) -> Expr | None:
    """Return the only operand that reads the row, if the parameters that the condition tests do not affect it."""
    if not (isinstance(condition, Chosen) or is_equality(condition) or _tests_a_period(condition)):
        return None
    operands = [operand for operand in condition.operands if operand.uses & Uses.COLUMNS]
    # The steps of a range may vary with the parameters that its options depend on.
    allowed = condition.parameter.options.parameters if isinstance(condition, Chosen) else frozenset()
    return operands[0] if condition.parameters and len(operands) == 1 and operands[0].parameters <= allowed else None


def is_equality(condition: Expr) -> bool:
    return isinstance(condition, Apply) and condition.op == "eq"


def _tests_a_period(condition: Expr) -> bool:
    """Whether it tests against a span, or compares periods. Either way, the tested column has few distinct values."""
    if not isinstance(condition, Apply):
        return False
    is_ordering = condition.op in ("lt", "le", "gt", "ge")
    return condition.op == "in_span" or (is_ordering and all(each.type.grain for each in condition.args))
