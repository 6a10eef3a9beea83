"""Removes the conditions on one input from a plan."""

from __future__ import annotations

from dmgen.plan.exprs import TRUE, all_of, conjuncts
from dmgen.plan.nodes import Chosen, Expr, Filter, IsAll, Parameter, Picked, Plan
from dmgen.plan.steps import where
from dmgen.plan.tree import Node, rewrite


def without_input(plan: Plan, parameter: Parameter) -> Plan:
    """Return the plan as if the input were at All. If it has no All, drop the conditions that test only it."""

    def as_all(part: Node) -> Node | None:
        return TRUE if isinstance(part, Chosen | IsAll) and part.parameter == parameter else None

    return rewrite(_without_conditions(plan, parameter) if parameter.kind == "one" else plan, as_all)


def _without_conditions(plan: Plan, parameter: Parameter) -> Plan:
    def is_dropped(condition: Expr) -> bool:
        return _direct_parameters(condition) == {parameter}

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
