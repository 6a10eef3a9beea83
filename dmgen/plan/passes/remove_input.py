"""Removes the conditions on one input from a plan."""

from __future__ import annotations

from collections.abc import Callable

from dmgen.plan.checks.disclosure import reads_data
from dmgen.plan.exprs import TRUE, all_of, conjuncts
from dmgen.plan.nodes import Chosen, Expr, Filter, IsAll, Parameter, Picked, Plan
from dmgen.plan.steps import where
from dmgen.plan.tree import Node, rewrite


def without_input(plan: Plan, parameter: Parameter) -> Plan:
    """Return the plan as if the input were at All. If it has no All, drop the conditions that test only it."""

    def as_all(part: Node) -> Node | None:
        return TRUE if isinstance(part, Chosen | IsAll) and part.parameter == parameter else None

    def tests_only_it(condition: Expr) -> bool:
        return _direct_parameters(condition) == {parameter}

    return rewrite(_without_conditions(plan, tests_only_it) if parameter.kind == "one" else plan, as_all)


def without_filters(plan: Plan, parameter: Parameter) -> Plan:
    """Return the plan with the rows that any state of the input selects.

    That differs from All for a span that is derived from the input's, since at All it matches nothing.
    """

    def tests_its_choice(condition: Expr) -> bool:
        return parameter in condition.parameters and not reads_data(condition)

    return without_input(_without_conditions(plan, tests_its_choice), parameter)


def _without_conditions(plan: Plan, is_dropped: Callable[[Expr], bool]) -> Plan:
    def replacement(part: Node) -> Node | None:
        if not part.parameters or isinstance(part, Parameter):
            return part
        if isinstance(part, Filter) and any(map(is_dropped, conjuncts(part.condition))):
            remaining = all_of(each for each in conjuncts(part.condition) if not is_dropped(each))
            return rewrite(where(part.input, remaining), replacement)
        return None

    return rewrite(plan, replacement)


def _direct_parameters(expr: Expr) -> set[Parameter]:
    """Return the parameters that the expression names, ignoring subqueries and other parameters' options."""
    direct = {expr.parameter} if isinstance(expr, Picked | Chosen | IsAll) else set()
    return direct.union(*map(_direct_parameters, expr.operands))
