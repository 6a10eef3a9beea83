"""Implements what a program can do with the span that a `DateRange` or a `Range` has chosen."""

from __future__ import annotations

import math
from decimal import Decimal
from fractions import Fraction

from dmgen.language.diagnostics.columns import resolve_column_name
from dmgen.language.document import Input
from dmgen.language.evaluation import interpolation, span_arithmetic
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.host import Host
from dmgen.language.evaluation.span_arithmetic import ends_of, next_value
from dmgen.language.evaluation.values import InputValue, Scalar, SpanValue, Value
from dmgen.plan import exprs, steps
from dmgen.plan.exprs import all_of, case, cast, predicate, text, truncate
from dmgen.plan.nodes import Apply, Cell, Chosen, Expr, IsAll, Literal, Measure, Parameter, Picked, Plan
from dmgen.plan.tree import Node, rewrite
from dmgen.plan.types import MAX_DIGITS, NULL, TEXT, Duration, common_type, decimal

# The column of a subquery for one end of a span, by which `uses_span_end` recognises it.
_END_COLUMN = steps.HIDDEN_PREFIX + "span end"


def is_span(value: Value) -> bool:
    """Return whether a value is a derived span, or an input that chooses a span."""
    return isinstance(value, SpanValue) or (isinstance(value, InputValue) and value.span_column is not None)


def span_of(argument: Argument) -> SpanValue:
    """Return the argument as a span, or raise if it is neither a derived span nor an input that chooses one."""
    value = argument.value
    if isinstance(value, SpanValue):
        return value
    if not (isinstance(value, InputValue) and is_span(value)):
        is_column = isinstance(value, Scalar) and value.table
        hint = "for the value in the row before, write `Lag(...)`" if is_column else None
        raise argument.type_error("a `DateRange` or a `Range` input", hint)
    parameter = value.input.parameter
    if value.input.kind == "Presets":
        presets = _preset_spans(parameter.options)
        return SpanValue(value.input, presets, presets, None)
    is_chosen = all_of([Chosen(parameter.options.refs["start"], parameter), predicate("not", IsAll(parameter))])
    chosen = _outer_ends(steps.where(parameter.options, is_chosen))
    return SpanValue(value.input, chosen, _outer_ends(parameter.options), parameter.step)


def previous(span: SpanValue) -> SpanValue:
    spans = span_arithmetic.previous(span.spans)
    if span.input.kind == "Presets":
        return span._replace(spans=spans, bounds=span_arithmetic.previous(span.bounds))
    return span._replace(spans=spans, bounds=span_arithmetic.previous_bounds(span.bounds, span.input.parameter.step))


def shift(symbol: str, left: Argument, right: Argument) -> SpanValue:
    """Evaluate `span + offset`, `offset + span` or `span - offset`."""
    if not is_span(left.value):
        if symbol == "-":
            raise right.error("A span cannot be subtracted.", "take its `:start` or `:end`, or write the span first")
        left, right = right, left
    span = span_of(left)
    offset = _offset(right, span, -1 if symbol == "-" else 1)
    spans = span_arithmetic.shifted(span.spans, offset)
    bounds = span_arithmetic.shifted(span.bounds, offset, are_bounds=span.input.kind != "Presets")
    step = span.step
    is_aligned = isinstance(step, Literal) and not Fraction(offset.value) % Fraction(step.value)
    return SpanValue(span.input, spans, bounds, step if is_aligned else None)


def end_named(owner: Argument, name: Argument) -> Scalar:
    """Evaluate `span:start` or `span:end`."""
    ends = dict(zip(("start", "end"), chosen_ends(span_of(owner)), strict=True))
    found = resolve_column_name(name.string(), ends, name.span, "A span")
    return Scalar(ends[found], None, found)


def chosen_ends(span: SpanValue) -> list[Expr]:
    """Return the start and the excluded end in the current state. They are null at All."""
    return [_in_current_state(span, end) for end in ends_of(span.spans)]


def outer_bounds(span: SpanValue) -> list[Expr]:
    """Return a start and an end that the span lies within, whatever its input has chosen."""
    return _outer_cells(span.bounds)


def preset_bounds(control: Input) -> list[Expr]:
    """Return a start and an end that all of an input's presets lie within."""
    options = control.parameter.options
    if control.kind == "Presets":
        return _outer_cells(_preset_spans(options))
    return _outer_cells(steps.where(options, exprs.any_of(options.refs[name] for name, _ in control.presets)))


def uses_span_end(expr: Expr) -> bool:
    return any(isinstance(part, Cell) and _END_COLUMN in part.table.refs for part in exprs.subexpressions(expr))


def with_widest_spans(plan: Plan) -> Plan:
    """Return the plan as if each input that chooses a span of steps had chosen all its steps."""

    def replacement(part: Node) -> Node | None:
        if isinstance(part, Chosen | IsAll) and part.parameter.kind == "span":
            return exprs.TRUE if isinstance(part, Chosen) else exprs.FALSE
        return part if isinstance(part, Parameter) else None

    return rewrite(plan, replacement)


def contains(span: SpanValue, value: Expr) -> Expr:
    """Test a value against a span. It is made as coarse as the ends allow, since a site may publish sums by it."""
    type_ = span.type
    if value.type == NULL:
        value = cast(value, type_)
    elif type_.grain:
        value = truncate(value, type_.grain)
    elif span.step:
        value = Apply("bin", (value, span.step), span.step.type)
    shared = common_type(value.type, type_)
    assert shared
    return predicate("in_span", *(cast(each, shared) for each in (value, *chosen_ends(span), *outer_bounds(span))))


def describe(span: SpanValue, host: Host) -> list[str | Expr]:
    """Return the parts of a span's label, such as "2016-01 to 2016-06", or "none" at All."""
    first, end = ends_of(span.spans)
    last = interpolation.last_value(end, has_whole_numbers=span.input.has_whole_numbers)
    if span.input.kind == "Presets" and not span.type.grain:
        # A duration of instants starts and ends one microsecond after the times that a reader would expect.
        is_midnight = predicate("eq", cast(truncate(first, "day"), first.type), first)
        first, last = case([(is_midnight, first)], next_value(first, back=True)), next_value(end, back=True)
    ends = [_in_current_state(span, each) for each in (first, last or end)]
    at_all = case([(exprs.is_null(ends[0]), text(host.translate("none")))], Literal(None, TEXT))
    return interpolation.describe_ends(ends, host, excludes_end=last is None, instead=at_all)


def _preset_spans(options: Plan) -> Plan:
    """Return each preset's name and span. A preset matches `after < value <= last`, at the grain of `last`."""
    name, after, last = options.refs.values()
    start = next_value(truncate(after, last.type.grain) if last.type.grain else after)
    presets = steps.where(options, predicate("not", predicate("eq", name, text(""))))
    return steps.select(presets, {"preset": name, "start": start, "end": next_value(last)})


def _outer_cells(spans: Plan) -> list[Expr]:
    both = _outer_ends(spans)
    return [steps.cell(steps.keep_columns(both, [name])) for name in both.refs]


def _outer_ends(spans: Plan) -> Plan:
    """Return one row with the first start and the last end."""
    start, end = ends_of(spans)
    ends = {"start": Measure("min", (start,), start.type), "end": Measure("max", (end,), end.type)}
    return steps.summarise(spans, {}, ends)


def _in_current_state(span: SpanValue, value: Expr) -> Expr:
    """Return a subquery for an expression over the columns of `span.spans`."""
    table = steps.derive(span.spans, {_END_COLUMN: value})
    if span.input.kind == "Presets":
        parameter = span.input.parameter
        picked = Picked(parameter, parameter.options.fields[0].name, TEXT)
        table = steps.where(table, predicate("eq", table.refs["preset"], picked))
    return steps.cell(steps.keep_columns(table, [_END_COLUMN]))


def _offset(argument: Argument, span: SpanValue, sign: int) -> Literal:
    """Return how far to move a span, as a duration or an exact number."""
    kind = "duration" if span.type.is_temporal else "number"
    type_, amount = argument.single(kind).type, argument.constant(kind)
    if isinstance(amount, Duration):
        return Literal(Duration(*(sign * part for part in amount)), type_)
    if amount is None or not math.isfinite(amount):
        raise argument.error(f"A span cannot be shifted by {'null' if amount is None else amount}.")
    exact = Decimal(str(amount))
    exact = exact.copy_negate() if sign < 0 else exact
    scale = -int(exact.as_tuple().exponent)
    if max(exact.adjusted(), scale) >= MAX_DIGITS // 2:
        raise argument.error("This number has too many digits to shift a span by.", "round it with `Round(x, 6)`")
    return exprs.integer(int(exact)) if exact == int(exact) else Literal(exact, decimal(scale))
