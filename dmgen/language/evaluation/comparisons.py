"""Implements the operators == != < <= > >=, `in` and `not`."""

from __future__ import annotations

import operator
import re

from dmgen.errors import DmError
from dmgen.language.document import Input
from dmgen.language.evaluation import spans
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.default_range import require_span_within_default_range, require_within_default_range
from dmgen.language.evaluation.values import (
    Column,
    InputValue,
    ListValue,
    Range,
    Scalar,
    SpanValue,
    Table,
    describe_type,
)
from dmgen.plan import exprs
from dmgen.plan.checks.keys import require_distinct_keys
from dmgen.plan.exprs import FALSE, all_of, any_of, cast, is_null, predicate, text, truncate
from dmgen.plan.nodes import Apply, Chosen, Expr, InTable, IsAll, Literal, Picked, Ref
from dmgen.plan.steps import HIDDEN_PREFIX, select
from dmgen.plan.types import BOOL, INT, NULL, TEXT, common_type, fineness

COMPARISON_OPS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
# The column that names the options of a `DateRange` with presets.
PRESET_COLUMN = HIDDEN_PREFIX + "preset"


def compare(op: str, left: Argument, right: Argument) -> Expr:
    """Apply one of the values of `COMPARISON_OPS`. A date equals a longer period if it lies within that period."""
    for one, other in ((left, right), (right, left)):
        if isinstance(one.value, InputValue):
            name, column = one.value.input.name, other.span.text
            message = f"`{name}` can also be All, so it cannot be compared with `{left.call.name}`."
            if op not in ("eq", "ne"):
                raise one.error(message, f"declare `{name}` as a `Choice`, which is always one value")
            if one.value.input.kind == "Search" and column == '""':
                raise one.error(message, f'write `if "" in {name} {{ ... }} else {{ ... }}` to test for an empty one')
            raise one.error(message, f"write `{column} {'not in' if op == 'ne' else 'in'} {name}`")
    if op == "ne":
        equal = compare("eq", left, right)
        return Literal(not equal.value, BOOL) if isinstance(equal, Literal) else predicate("not", equal)
    first, second = left.expr(ordered=op != "eq"), right.expr(ordered=op != "eq")
    # A test such as `:price != 0` treats the column as numbers.
    if op == "eq" and not any(isinstance(each, Literal) and each.type in (INT, NULL) for each in (first, second)):
        require_distinct_keys([first, second])
    if isinstance(first, Literal) and isinstance(second, Literal):
        for operand in (left, right) if left.span.text[0] == right.span.text[0] == '"' else ():
            operand.reject_quoted_column()
        if first.type == second.type == INT and None not in (first.value, second.value):
            return Literal(getattr(operator, op)(first.value, second.value), BOOL)
    elif isinstance(first, Literal) and first.type.is_temporal:
        op, left, right, first, second = exprs.MIRRORED_OPS[op], right, left, second, first
    if first.type.is_temporal and second.type.is_temporal:
        require_within_default_range(left, op, right)
        require_within_default_range(right, exprs.MIRRORED_OPS[op], left)
        is_literal = isinstance(second, Literal) and second.value is not None
        if is_literal and fineness(first.type.grain) > fineness(second.type.grain):
            return _compare_with_period(op, first, second)
    return predicate(op, *make_comparable(left, first, right, second))


def make_comparable(left: Argument, first: Expr, right: Argument, second: Expr) -> tuple[Expr, Expr]:
    """Return the expressions of two arguments, cast to a common type. Dates are truncated to the coarser grain."""
    shared = common_type(first.type, second.type)
    if shared is None:
        span = left.span.through(right.span) if left.span.start < right.span.start else right.span
        if ambiguity := first.type.ambiguity or second.type.ambiguity:
            raise DmError(ambiguity.message[0].upper() + ambiguity.message[1:], span)
        message = f"Cannot compare {describe_type(first.type)} with {describe_type(second.type)}."
        raise DmError(message, span, _comparison_hint(left, right, first, second))
    if first.type.is_temporal and second.type.is_temporal:
        grain = min(first.type.grain, second.type.grain, key=fineness)
        return (truncate(first, grain), truncate(second, grain)) if grain else (first, second)
    if NULL in (first.type, second.type):
        return first, second
    return cast(first, shared), cast(second, shared)


def _compare_with_period(op: str, value: Expr, period: Expr) -> Expr:
    """Compare using plain bounds on the value, which let the engine skip the parts of a file outside them."""
    start, end = cast(period, value.type), cast(exprs.period_end(period), value.type)
    bounds = {
        "eq": [("ge", start), ("lt", end)],
        "lt": [("lt", start)],
        "le": [("lt", end)],
        "gt": [("ge", end)],
        "ge": [("ge", start)],
    }
    return all_of(predicate(bound_op, value, bound) for bound_op, bound in bounds[op])


def _comparison_hint(left: Argument, right: Argument, first: Expr, second: Expr) -> str | None:
    for one, other, source in ((first, second, right.span.text), (second, first, left.span.text)):
        if one.type.is_temporal and other.type in (TEXT, INT):
            if date := re.fullmatch(r'"?(\d{4}(?:-\d\d){0,2})"?', source):
                return f"write a date with `@`, as in `@{date[1]}`"
            if date := re.fullmatch(r"(\d{4})(\d\d)(\d\d)?", source):
                return f"write a date with `@`, as in `@{'-'.join(filter(None, date.groups()))}`"
            if other.type == INT and one.type.grain and re.fullmatch(r"\d\d?", source):
                return f'write `Part(:date, "{one.type.grain}")` for a number, or a date such as `@2017-07`'
            if other.type == INT:
                return "convert the number with `ToDate` or `ToTime`, or take a number from the date with `Part`"
            return "write a date such as `@2017-07-04`, or convert text with `ToDate(...)`"
        if one.type.is_number and other.type == TEXT:
            # Compared as strings, "10" would be less than "9", and "07" would differ from "7".
            if isinstance(other, Literal):
                return "a number has no quotes"
            return "convert the text with `ToNumber(...)`; if it is a code and not an amount, put the code in quotes"
        if one.type.item:
            return "write `in` to look for a value in a list"
        if one.type.kind == "duration" and other.type.is_number:
            return "give the number a unit, as in `7d`"
    return None


def logical_not(condition: Expr) -> Expr:
    """Negate a condition. An input that is set to All filters nothing, so its negation excludes nothing either."""
    opposite = predicate("not", condition)
    match condition:
        case Chosen(parameter=parameter):
            return any_of([IsAll(parameter), opposite])
        case Apply(op="or", args=(Apply(op="eq", args=(Picked(column=name), _)) as is_all, _)) if name == PRESET_COLUMN:
            return any_of([is_all, opposite])
    return opposite


def is_in(left: Argument, right: Argument) -> Expr:
    """Test membership in a range, a list, an input's selection, a span, a column or a period."""
    container = right.value
    if isinstance(container, Range):
        start, stop = right.range_ends()
        return all_of([compare("ge", left, start), compare("lt", left, stop)])
    if isinstance(container, ListValue):
        left.expr()
        return _any_equal([compare("eq", left, item) for item in right.items()], left)
    if isinstance(container, InputValue):
        return _is_selected(left, right, container.input)
    if isinstance(container, SpanValue):
        return _is_in_span(left, right, container)
    if isinstance(container, Column | Table):
        column = container if isinstance(container, Column) else right.column()
        if (ambiguity := column.expr.type.ambiguity) and ambiguity.is_unusable:
            raise right.error(ambiguity.message)
        require_distinct_keys([left.expr(), column.expr])
        value, candidate = make_comparable(left, left.expr(), right, column.expr)
        return InTable(value, select(column.table, {"value": candidate}))
    if isinstance(container, Scalar) and container.expr.type.item:
        make_comparable(left, left.expr(), right, Ref("item", container.expr.type.item))
        return predicate("list_has", right.expr(), left.expr())
    if isinstance(container, Scalar) and (container.expr.type.grain or isinstance(container.expr, Picked)):
        return compare("eq", left, right)
    if isinstance(container, Scalar) and container.expr.type == NULL and container.expr.uses:
        return _any_equal([], left)
    is_text = isinstance(container, Scalar) and container.expr.type == TEXT
    hint = "write `Contains(text, part)` to look inside a text" if is_text else "write `==` to compare with one value"
    raise right.type_error("a list, a range, a column, a period or an input", hint)


def _any_equal(tests: list[Expr], left: Argument) -> Expr:
    """Combine equality tests with `or`. Those against literals become one test, which the engine does by hashing."""
    value = left.expr()
    plain = [
        each
        for each in tests
        if isinstance(each, Apply) and each.op == "eq" and each.args[0] == value
        if isinstance(each.args[1], Literal) and each.args[1].value is not None
    ]
    merged = [predicate("one_of", value, *(each.args[1] for each in plain))] if plain else []
    others = set(tests) - set(plain)
    return any_of([*merged, *(each for each in tests if each in others)]) if tests else all_of([is_null(value), FALSE])


def _is_in_span(left: Argument, right: Argument, span: SpanValue) -> Expr:
    value = left.expr(ordered=True)
    make_comparable(left, value, right, Ref("start", span.type))
    if value.type.is_temporal and fineness(value.type.grain) < fineness(span.type.grain):
        message = f"{right.quoted} can start or end inside the {value.type.grain}s of {left.quoted}."
        raise left.error(message, "filter the rows before they are grouped, or keep the span to whole periods")
    require_span_within_default_range(left, right, spans.outer_bounds(span))
    return spans.contains(span, value)


def _is_selected(left: Argument, right: Argument, control: Input) -> Expr:
    parameter = control.parameter
    if control.kind == "Search":
        searched = left.expr("text", "int")
        return Chosen(searched if searched.type == TEXT else Apply("to_text", (searched,), TEXT), parameter)
    value = left.expr(ordered=control.kind in ("DateRange", "Presets", "Range"))
    if control.kind != "Range":
        require_distinct_keys([value])
    name, option = parameter.options.fields[1 if control.kind == "Presets" else 0]
    make_comparable(left, value, right, Ref(name, option))
    if control.presets:
        require_span_within_default_range(left, right, spans.preset_bounds(control))
    if control.kind == "Presets":
        preset, after, last = (Picked(parameter, *field) for field in parameter.options.fields)
        bounds = (predicate(op, *make_comparable(left, value, right, end)) for op, end in (("gt", after), ("le", last)))
        return any_of([predicate("eq", preset, text("")), all_of(bounds)])
    if control.kind == "Range":
        assert parameter.step
        return Chosen(Apply("bin", (value, parameter.step), option), parameter)
    if option.is_temporal and value.type != NULL:
        if fineness(value.type.grain) < fineness(option.grain):
            message = f"`{control.name}` chooses shorter periods than the {value.type.grain}s of {left.quoted}."
            raise left.error(message, "filter the rows before they are grouped, or give the input a longer `step`")
        return Chosen(truncate(value, option.grain) if option.grain else value, parameter)
    return Chosen(value, parameter)
