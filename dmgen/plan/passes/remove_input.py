"""Removes the conditions on one input from a plan."""

from __future__ import annotations

from collections.abc import Callable

from dmgen.plan.checks.disclosure import reads_data
from dmgen.plan.exprs import TRUE, all_of, conjuncts, relax
from dmgen.plan.nodes import Apply, Chosen, Expr, Filter, IsAll, Parameter, Picked, Plan, Ref
from dmgen.plan.steps import HIDDEN_PREFIX, where
from dmgen.plan.tree import Node, rewrite, walk


def without_input(plan: Plan, parameter: Parameter) -> Plan:
    """Return the plan as if the input were at All. If it has no All, drop the conditions that test only it.

    Loops and inputs whose options depend on it keep those options, so the result may still depend on it through them.
    """
    return _at_all(plan, parameter, parts_to_keep(plan, parameter))


def parts_to_keep(root: Node, parameter: Parameter) -> set[Node]:
    """Return the parts that define other parameters, which must stay as they are when one parameter is replaced."""
    loop_rows = filter(_is_row_of_a_loop, walk(root, enters=lambda part: parameter in part.parameters))
    return _definitions_of_others(root, parameter).union(loop_rows)


def without_filters(plan: Plan, parameter: Parameter, *, keeps_dependents: bool = False) -> Plan:
    """Return the plan with the rows that any state of the input selects.

    That differs from All for a span that is derived from the input's, since at All it matches nothing.

    A parameter that depends on the input becomes a new one, with the options of every state. No page has that one, so a
    plan that goes into a view needs `keeps_dependents`.
    """

    def unless_it_tests_the_choice(test: Expr, _: bool) -> Expr | None:
        return None if parameter in test.parameters and not reads_data(test) else test

    kept = _definitions_of_others(plan, parameter) if keeps_dependents else set()
    relaxed = _with_conditions(plan, lambda condition: relax(condition, unless_it_tests_the_choice), kept)
    return _at_all(relaxed, parameter, kept)


def named_parameters(plan: Node) -> set[Parameter]:
    """Return the parameters that the plan uses itself, and not only through the options of others."""
    parts = walk(plan, enters=lambda part: bool(part.parameters) and not isinstance(part, Parameter))
    return {part for part in parts if isinstance(part, Parameter)}


def _definitions_of_others(plan: Node, parameter: Parameter) -> set[Node]:
    """Return the plan's other parameters, and the parts of them that the tests of a span repeat."""
    others = plan.parameters - {parameter}
    # Only spans and presets have options of several columns. Any other options may equal a table of the program's.
    spans = (each for each in others if each.is_input and len(each.options.fields) > 1)
    return {*others, *(part for each in spans for part in (each.options, each.step) if part)}


def _is_row_of_a_loop(part: Node) -> bool:
    """Whether it picks the current row of a numbered loop, which is how the page gets such a loop's variable."""
    match part:
        case Filter(condition=Apply(op="eq", args=(Ref(name=name), Picked(parameter=loop)))):
            return name.startswith(HIDDEN_PREFIX) and not loop.is_input
    return False


def _at_all(plan: Plan, parameter: Parameter, kept: set[Node]) -> Plan:
    def as_all(part: Node) -> Node | None:
        if isinstance(part, Chosen | IsAll) and part.parameter == parameter:
            return TRUE
        return part if part in kept else None

    def without_test(condition: Expr) -> Expr:
        return TRUE if _direct_parameters(condition) == {parameter} else condition

    return rewrite(_with_conditions(plan, without_test, kept) if parameter.kind == "one" else plan, as_all)


def _with_conditions(plan: Plan, change: Callable[[Expr], Expr], kept: set[Node]) -> Plan:
    """Apply a change to each term of each filter."""

    def replacement(part: Node) -> Node | None:
        if not part.parameters or isinstance(part, Parameter) or part in kept:
            return part
        if isinstance(part, Filter):
            terms = tuple(map(change, conjuncts(part.condition)))
            if terms != conjuncts(part.condition):
                return rewrite(where(part.input, all_of(terms)), replacement)
        return None

    return rewrite(plan, replacement)


def _direct_parameters(expr: Expr) -> set[Parameter]:
    """Return the parameters that the expression names, ignoring subqueries and other parameters' options."""
    direct = {expr.parameter} if isinstance(expr, Picked | Chosen | IsAll) else set()
    return direct.union(*map(_direct_parameters, expr.operands))
