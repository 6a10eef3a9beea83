"""Evaluates a call once for each option of a parameter, and merges the results into one value.

This lets a `Choice` or a loop variable be used where a constant is needed, as in `Take(t, n)` or `t:"{metric}"`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dmgen.errors import DmError, Span
from dmgen.language import limits
from dmgen.language.document import Conditional
from dmgen.language.evaluation.call import NeedsConstant, PinnedOptions
from dmgen.language.evaluation.host import Host
from dmgen.language.evaluation.values import Column, InputValue, Scalar, SpanValue, Table, Tabular, Value, Visualization
from dmgen.plan.exprs import all_of, case, cast, predicate
from dmgen.plan.nodes import Expr, Filter, Literal, Picked, Slice, Union
from dmgen.plan.steps import conform, one_row
from dmgen.plan.types import NULL, Field, Type, common_type

# Values, each with the condition under which it applies. Exactly one condition holds.
_Branches = Sequence[tuple[Expr, Value]]
_USE_IF_HINT = "show each case in its own `if` block"


def evaluate_unrolled(evaluate: Callable[[PinnedOptions], Value], host: Host, pins: PinnedOptions) -> Value:
    """Call `evaluate`. If it needs a parameter as a constant, call it again with each option pinned."""
    try:
        return evaluate(pins)
    except NeedsConstant as need:
        parameter = need.parameter
        if parameter.kind != "one" or parameter.options.parameters or parameter in pins:
            raise DmError(need.message, need.span) from None
        fields = parameter.options.fields
        options = host.rows(Slice(parameter.options, 0, limits.UNROLLED_OPTIONS + 1))
        if not 0 < len(options) <= limits.UNROLLED_OPTIONS:
            hint = f"that works for 1 to {limits.UNROLLED_OPTIONS} options"
            raise DmError(need.message, need.span, hint) from None
        branches = []
        for option in {repr(option): option for option in options}.values():
            cells = list(zip(fields, option, strict=True))
            pin = {name: value for (name, _), value in cells}
            picked = (predicate("eq", Picked(parameter, *field), Literal(value, field.type)) for field, value in cells)
            branches.append((all_of(picked), evaluate_unrolled(evaluate, host, {**pins, parameter: pin})))
        assert need.span
        return merge_branches(branches, parameter.name, need.span)


def merge_branches(branches: _Branches, name: str, span: Span) -> Value:
    """Return one value that equals each branch's value where its condition holds. `name` is what they depend on."""
    conditions = [condition for condition, _ in branches]
    values = [value for _, value in branches]
    first = values[0]
    if len(values) == 1:
        return first
    visualizations = [(when, value) for when, value in branches if isinstance(value, Visualization)]
    if len(visualizations) == len(values):
        blocks = (Conditional(one_row({"value": when}), value.blocks, (), span) for when, value in visualizations)
        return Visualization(tuple(blocks))
    if any(isinstance(value, SpanValue | InputValue) for value in values):
        return _merge_spans(branches, name, span)
    scalars = [value for value in values if isinstance(value, Scalar | Column)]
    if len(scalars) == len(values) and len({(type(value), value.table) for value in scalars}) == 1:
        shared = _common_type([value.expr.type for value in scalars], name, span)
        exprs = [cast(value.expr, shared) for value in scalars]
        result_name = scalars[0].name if len({value.name for value in scalars}) == 1 else name
        expr = case(list(zip(conditions, exprs[:-1], strict=False)), exprs[-1])
        return scalars[0]._replace(expr=expr, name=result_name or name)
    plans = [value.plan for value in values if isinstance(value, Tabular)]
    if len(plans) != len(values) or len({tuple(plan.refs) for plan in plans}) > 1:
        raise DmError(f"This must have the same columns for every value of `{name}`.", span, _USE_IF_HINT)
    fields = [
        Field(column, _common_type([plan.refs[column].type for plan in plans], name, span)) for column in plans[0].refs
    ]
    cases = tuple(Filter(conform(plan, fields), when) for when, plan in zip(conditions, plans, strict=True))
    union = Union(cases, tuple(fields))
    return Column(union, union.refs[first.name], first.name) if isinstance(first, Column) else Table(union)


def _merge_spans(branches: _Branches, name: str, span: Span) -> SpanValue:
    spans = [value for _, value in branches if isinstance(value, SpanValue)]
    if len(spans) != len(branches) or len({each.input.parameter for each in spans}) > 1:
        message = f"`{name}` cannot choose among inputs, but only among spans that are derived from one input."
        raise DmError(message, span, "choose among the tests instead, as in `If(condition, :d in a, :d in b)`")
    type_ = _common_type([each.type for each in spans], name, span)
    first = spans[0]
    fields = tuple(Field(column, type_ if column in ("start", "end") else old) for column, old in first.spans.fields)
    cases = tuple(Filter(conform(each.spans, fields), when) for (when, _), each in zip(branches, spans, strict=True))
    bounds = tuple(conform(each.bounds, fields) for each in spans)
    step = first.step if all(each.step for each in spans) else None
    return SpanValue(first.input, Union(cases, fields), Union(bounds, fields), step)


def _common_type(types: Sequence[Type], name: str, span: Span) -> Type:
    shared = NULL
    for type_ in types:
        wider = common_type(shared, type_)
        if wider is None:
            raise DmError(f"This is {shared} for one value of `{name}`, and {type_} for another.", span, _USE_IF_HINT)
        shared = wider
    return shared
