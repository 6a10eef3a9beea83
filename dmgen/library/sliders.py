"""The values of a `Slider`, and its use as a number of rows."""

from __future__ import annotations

import math
from decimal import Decimal
from typing import Any

from dmgen.errors import DmError
from dmgen.language.evaluation.argument import Argument
from dmgen.library.bin_widths import explicit_width
from dmgen.plan import exprs, steps
from dmgen.plan.exprs import cast
from dmgen.plan.nodes import Apply, Expr, Filter, Literal, Parameter, Picked, Plan
from dmgen.plan.passes.page.thresholds import WITHIN_SLIDER
from dmgen.plan.types import BOOL, FLOAT, INT, Type, common_type, decimal, list_of

MAX_SLIDER_STEPS = 100_000
# A browser keeps a slider's value as a float, which has this many exact digits.
_MAX_DIGITS = 15


def slider_values(low: Argument | None, high: Argument, step: Argument | None) -> tuple[Plan, Literal]:
    """Return a table of a slider's values, and its step. An end that comes from data is widened to a whole step."""
    width = explicit_width(step) if step else exprs.integer(1)
    if step and not width.type.is_exact:
        raise _too_many_digits(step)
    first = _end(low, width, is_last=False) if low else exprs.integer(0)
    last = _end(high, width, is_last=True)
    type_ = _shared_type(first, width)
    exact = _shared_type(cast(first, type_), last)
    length = Apply("subtract", (cast(last, exact), cast(first, exact)), exact)
    whole_steps = Apply("divide", (Apply("bin", (length, width), width.type), width), FLOAT)
    count = Apply("add", (Apply("round", (whole_steps,), INT, 0), exprs.integer(1)), INT)
    if not count.parameters:
        _require_sensible_count(high, high.call.constant(count, high.span))
    positions = steps.from_list("step", steps_up_to(count))
    offset = Apply("multiply", (positions.refs["step"], width), width.type)
    return steps.select(positions, {"value": Apply("add", (cast(first, type_), cast(offset, type_)), type_)}), width


def slider_default(default: Argument, options: Plan, low: Argument | None, high: Argument) -> tuple[Any, ...]:
    """Return the `default` of a slider's parameter. One that comes from data moves to a step, as the ends do."""
    value = default.single("number")
    if not value.uses and not value.parameters:
        return (_exact_number(default).value,)
    if low and value == low.single("number"):
        return ()
    if value.parameters or options.parameters:
        hint = "write a number, or leave it out to start at `min`"
        raise default.error("The default of a `Slider` cannot depend on the page or on an input.", hint)
    step = options.refs["value"]
    at_most = exprs.predicate("le", cast(step, FLOAT), cast(value, FLOAT))
    candidates = options if value == high.single("number") else steps.where(options, at_most)
    chosen = default.call.constant(steps.aggregate_of(candidates, exprs.min_and_max(step)[1]), default.span)
    return () if chosen is None else (chosen,)


def steps_up_to(count: Expr) -> Expr:
    """Return the list of the whole numbers from 0 up to `count`, without it."""
    return Apply("series", (exprs.integer(0), count, exprs.integer(1)), list_of(INT))


def greatest_count(count: Argument) -> int:
    """Return a number of rows to take. For a slider that is its last value, and `within_slider` drops the surplus."""
    if not (slider := _slider_of(count)):
        return count.count()
    _, greatest = exprs.min_and_max(*slider.options.refs.values())
    return max(0, count.call.constant(steps.aggregate_of(slider.options, greatest), count.span) or 0)


def within_slider(table: Plan, rank: Expr, count: Argument) -> Plan:
    """Keep the rows whose rank is at most a slider's value. For any other count, keep all rows."""
    if not _slider_of(count):
        return table
    name = steps.hidden_name("rank", table.refs)
    ranked = steps.derive(table, {name: rank})
    is_within = Apply("le", (ranked.refs[name], count.single("int")), BOOL, WITHIN_SLIDER)
    return steps.keep_columns(Filter(ranked, is_within), table.refs)


def _exact_number(argument: Argument) -> Literal:
    """Return a constant as a whole number or a decimal."""
    number = argument.constant("number")
    if number is None or not math.isfinite(number):
        raise argument.error(f"A `Slider` needs a number here, but this is {'null' if number is None else number}.")
    exact = Decimal(str(number)).normalize()
    places = max(0, -int(exact.as_tuple().exponent))
    if max(exact.adjusted(), 0) + places >= _MAX_DIGITS:
        raise _too_many_digits(argument)
    return Literal(exact, decimal(places)) if places else exprs.integer(int(exact))


def _slider_of(count: Argument) -> Parameter | None:
    value = count.single("int")
    return value.parameter if isinstance(value, Picked) and value.parameter.step else None


def _end(argument: Argument, width: Literal, *, is_last: bool) -> Expr:
    value = argument.single("number")
    if not value.uses and not value.parameters:
        return _exact_number(argument)
    if not is_last:
        return Apply("bin", (value, width), width.type)
    return Apply("negate", (Apply("bin", (Apply("negate", (value,), value.type), width), width.type),), width.type)


def _require_sensible_count(high: Argument, count: int | None) -> None:
    if count is not None and count < 1:
        raise high.error("The `max` of a `Slider` cannot be less than its `min`.")
    if count is not None and count - 1 > MAX_SLIDER_STEPS:
        message = f"This `Slider` has {count - 1:,} steps, more than the limit of {MAX_SLIDER_STEPS:,}."
        raise high.error(message, "give it a longer `step`")


def _shared_type(first: Expr, second: Expr) -> Type:
    shared = common_type(first.type, second.type)
    assert shared
    return shared


def _too_many_digits(argument: Argument) -> DmError:
    return argument.error(f"A `Slider` takes numbers of at most {_MAX_DIGITS} digits.", "round it with `Round(x, 2)`")
