"""Rewrites a comparison with a slider so that it reads only which step a value lies in, and not the value itself.

The stored table then tells rows apart no more finely than the slider does, and can hold sums by step.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from dmgen.plan import exprs, steps
from dmgen.plan.exprs import cast, predicate
from dmgen.plan.nodes import Apply, Cell, Expr, Measure, Parameter, Projection, Ref
from dmgen.plan.passes.page.nodes import ChosenOptions, IsChosen
from dmgen.plan.types import FLOAT

# The `detail` of a `case` that rounds a value to a slider's steps.
_ROUNDED = "rounded to steps"
# The `detail` of a test of a row's rank against a slider, in a table that was cut at the slider's last value.
WITHIN_SLIDER = "within slider"
_ORDERINGS = ("lt", "le", "gt", "ge")


def with_rounded_operand(condition: Expr, live: frozenset[Parameter]) -> Expr:
    """Return an equivalent condition. It differs only if it compares a static value with a live slider."""
    if not isinstance(condition, Apply) or condition.op not in _ORDERINGS:
        return condition
    op, (value, chosen) = condition.op, condition.args
    if chosen.varies_by_row:
        op, value, chosen = exprs.MIRRORED_OPS[op], chosen, value
    chosen = chosen.args[0] if isinstance(chosen, Apply) and chosen.op == "cast" else chosen
    slider = chosen_slider(chosen)
    if not slider or not value.varies_by_row or not live.isdisjoint(value.parameters | slider.options.parameters):
        return condition
    return predicate(op, _rounded(value, slider, up=op in ("gt", "le")), chosen)


def chosen_slider(value: Expr) -> Parameter | None:
    """Return the live slider whose value a normalized expression is, if it is one."""
    match value:
        case Cell(table=Projection(input=ChosenOptions(condition=IsChosen(parameter=parameter)))):
            return parameter if parameter.kind == "one" and parameter.step else None
    return None


def lone_thresholds(conditions: Sequence[Expr], definitions: Mapping[str, Expr]) -> set[Expr]:
    """Return the conditions that test a rounded value against a slider which no other condition depends on.

    The slider's loosest state then shows all the rows that are stored, and each further state takes one step away.
    """
    found: set[Expr] = set()
    for condition in conditions:
        match condition:
            case Apply(args=(Ref(name=name), chosen)) if slider := chosen_slider(chosen):
                is_rounded = isinstance(column := definitions[name], Apply) and column.detail == _ROUNDED
                if is_rounded and all(slider not in other.parameters for other in conditions if other != condition):
                    found.add(condition)
    return found


def follow_from_totals(measures: Iterable[Measure]) -> bool:
    """Whether each step's measures are the difference of two states' totals. A least or greatest value is not."""
    return all(measure.op in ("count", "sum") for measure in measures)


def _rounded(value: Expr, slider: Parameter, *, up: bool) -> Expr:
    """Round a value down or up to one of the slider's values, or to one step beyond them."""
    assert slider.step
    [option] = slider.options.refs.values()
    type_, step = option.type, cast(slider.step, option.type)
    first, last = (steps.aggregate_of(slider.options, each) for each in exprs.min_and_max(option))
    # Rounding up is rounding down from the other end.
    origin, far_end = (last, first) if up else (first, last)
    onward, back, short_of = ("subtract", "add", "gt") if up else ("add", "subtract", "lt")

    def is_short_of(bound: Expr) -> Expr:
        return predicate(short_of, value, cast(bound, value.type))

    ends = (cast(origin, value.type), value) if up else (value, cast(origin, value.type))
    rounded: Expr = Apply(onward, (origin, Apply("bin", (Apply("subtract", ends, value.type), step), type_)), type_)
    if value.type == FLOAT:
        # The division may be off in its last digit, and the result must compare exactly as the value does.
        before, after = (Apply(each, (rounded, step), type_) for each in (back, onward))
        rounded = exprs.case([(is_short_of(rounded), before), (is_short_of(after), rounded)], after)
    branches = [(is_short_of(origin), Apply(back, (origin, step), type_)), (is_short_of(far_end), rounded)]
    beyond = exprs.case([(exprs.is_not_null(value), far_end)], cast(exprs.NULL_LITERAL, type_))
    return exprs.case(branches, beyond).with_(detail=_ROUNDED)
