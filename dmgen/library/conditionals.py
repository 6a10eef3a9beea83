"""Functions that choose between values."""

from __future__ import annotations

from collections.abc import Sequence

from dmgen.language.evaluation.argument import Argument, unify
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call, CallResult
from dmgen.language.evaluation.unrolling import merge_branches
from dmgen.language.evaluation.values import Column, ListValue, Scalar
from dmgen.plan.exprs import NULL_LITERAL, all_of, any_of, case, predicate
from dmgen.plan.nodes import Apply, Expr

FUNCTIONS = FunctionGroup("Choosing")


@FUNCTIONS.add("If")
def if_(call: Call, condition: Argument, then: Argument, otherwise: Argument) -> CallResult:
    """`then` where the condition holds, and `otherwise` elsewhere. They may also be tables, spans or visualizations.

    games |> Derive(outcome = If(:level >= 10, "veteran", "novice"))
    """
    return _choose(call, [condition], [then, otherwise])


@FUNCTIONS.add("Case", usage="condition, value, ..., otherwise")
def case_(
    call: Call, condition: Argument, value: Argument, *more: Argument, otherwise: Argument | None = None
) -> CallResult:
    """The value after the first condition that holds. With none it is `otherwise`, or null if that is left out.

    games |> Derive(length = Case(:minutes < 10, "short", :minutes < 60, "medium", "long"))
    """
    arguments = [condition, value, *more]
    if len(arguments) % 2 and otherwise:
        raise arguments[-1].error("This condition has no value.")
    last = arguments.pop() if len(arguments) % 2 else otherwise or value.with_value(Scalar(NULL_LITERAL))
    return _choose(call, arguments[::2], [*arguments[1::2], last])


def _add_extreme(name: str, adjective: str) -> None:
    @FUNCTIONS.add(name, doc=f"The {adjective} of the values that are not null.\n\n{name}(3, 1.5, null)")
    def extreme(call: Call, a: Argument, b: Argument, *more: Argument) -> Expr:
        values, type_ = unify([a, b, *more], ordered=True)
        return Apply(name.lower(), tuple(values), type_)


_add_extreme("Least", "smallest")
_add_extreme("Greatest", "largest")


def _choose(call: Call, conditions: Sequence[Argument], values: Sequence[Argument]) -> CallResult:
    """Return the value for the first true condition. The last value has no condition, and is the default."""
    tests = [conditions[0].expr("bool")]
    # Inside a function only the branch that is taken is evaluated, so that the function can call itself.
    if (call.context.call_depth and not tests[0].uses and not tests[0].parameters) or call.can_short_circuit(tests[0]):
        if call.constant(tests[0], conditions[0].span):
            return values[0].value
        return _choose(call, conditions[1:], values[1:]) if conditions[1:] else values[1].value
    tests += [condition.expr("bool") for condition in conditions[1:]]
    tables = {value.value.table for value in values if isinstance(value.value, Column)}
    if all(isinstance(value.value, Scalar | Column | ListValue) for value in values) and len(tables) < 2:
        results, _ = unify(values)
        return case(list(zip(tests, results, strict=False)), results[-1])
    for condition, each in zip(conditions, tests, strict=True):
        if each.varies_by_row:
            raise condition.error(f"{condition.quoted} changes from row to row, so the values must be scalars.")
    if not any(each.parameters for each in tests):
        matches = (position for position, each in enumerate(tests) if call.constant(each, call.span))
        return values[next(matches, len(tests))].value
    # A value is taken if no earlier condition holds, and its own does.
    taken = [all_of([predicate("not", any_of(tests[:n])), *tests[n : n + 1]]) for n in range(len(values))]
    branches = [(when, value.value) for when, value in zip(taken, values, strict=True)]
    return merge_branches(branches, conditions[0].span.text, call.span)
