"""The operators == != < <= > and >=."""

from __future__ import annotations

import operator
import re

from dmgen.language.argument import Argument
from dmgen.language.default_range import require_within_default_range
from dmgen.language.values import InputValue, describe_type
from dmgen.plan import periods
from dmgen.plan.exprs import all_of, cast, predicate, truncate
from dmgen.plan.nodes import Expr, Literal
from dmgen.plan.types import BOOL, INT, NULL, TEXT, common_type, fineness

COMPARISON_OPS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_MIRRORED = {"eq": "eq", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


def compare(op: str, left: Argument, right: Argument) -> Expr:
    for one, other in ((left, right), (right, left)):
        if isinstance(one.value, InputValue):
            name, column = one.value.input.name, other.span.text
            message = f"`{name}` can also be All, so it cannot be compared with `{left.call.name}`."
            if op not in ("eq", "ne"):
                raise one.error(message, f"declare `{name}` as a `Choice`, which is always one value")
            raise one.error(message, f"write `{column} {'not in' if op == 'ne' else 'in'} {name}`")
    if op == "ne":
        equal = compare("eq", left, right)
        return Literal(not equal.value, BOOL) if isinstance(equal, Literal) else predicate("not", equal)
    first, second = left.expr(ordered=op != "eq"), right.expr(ordered=op != "eq")
    if isinstance(first, Literal) and isinstance(second, Literal):
        for operand in (left, right) if left.span.text[0] == right.span.text[0] == '"' else ():
            operand.reject_quoted_column()
        if first.type == second.type == INT and None not in (first.value, second.value):
            return Literal(getattr(operator, op)(first.value, second.value), BOOL)
    elif isinstance(first, Literal) and first.type.is_temporal:
        op, left, right, first, second = _MIRRORED[op], right, left, second, first
    if first.type.is_temporal and second.type.is_temporal:
        require_within_default_range(left, op, right)
        require_within_default_range(right, _MIRRORED[op], left)
        is_written = isinstance(second, Literal) and second.value is not None
        if is_written and fineness(first.type.grain) > fineness(second.type.grain):
            return _compare_with_period(op, first, second)
    return predicate(op, *make_comparable(left, first, right, second))


def make_comparable(left: Argument, first: Expr, right: Argument, second: Expr) -> tuple[Expr, Expr]:
    """Two values in forms that the engine compares as the language does. A period stands for each moment in it."""
    shared = common_type(first.type, second.type)
    if shared is None:
        span = left.span.through(right.span) if left.span.start < right.span.start else right.span
        doubt = first.type.ambiguity or second.type.ambiguity
        words = f"{describe_type(first.type)} with {describe_type(second.type)}"
        error = right.error(
            doubt.message if doubt else f"Cannot compare {words}.", _comparison_hint(left, right, first, second)
        )
        error.span = span
        raise error
    if first.type.is_temporal and second.type.is_temporal:
        grain = min(first.type.grain, second.type.grain, key=fineness)
        return (truncate(first, grain), truncate(second, grain)) if grain else (first, second)
    if NULL in (first.type, second.type):
        return first, second
    return cast(first, shared), cast(second, shared)


def _compare_with_period(op: str, moment: Expr, period: Expr) -> Expr:
    """Plain bounds on the column, which let the engine skip the parts of a file that lie outside them."""
    start, end = cast(period, moment.type), cast(periods.period_end(period), moment.type)
    bounds = {
        "eq": [("ge", start), ("lt", end)],
        "lt": [("lt", start)],
        "le": [("lt", end)],
        "gt": [("ge", end)],
        "ge": [("ge", start)],
    }
    return all_of(predicate(bound_op, moment, bound) for bound_op, bound in bounds[op])


def _comparison_hint(left: Argument, right: Argument, first: Expr, second: Expr) -> str | None:
    if first.type.ambiguity or second.type.ambiguity:
        return None
    for one, other, written in ((first, second, right.span.text), (second, first, left.span.text)):
        if one.type.is_temporal and other.type in (TEXT, INT):
            if date := re.fullmatch(r'"?(\d{4}(?:-\d\d){0,2})"?', written):
                return f"write a date with `@`, as in `@{date[1]}`"
            if date := re.fullmatch(r"(\d{4})(\d\d)(\d\d)?", written):
                return f"write a date with `@`, as in `@{'-'.join(filter(None, date.groups()))}`"
            if other.type == INT and one.type.grain and re.fullmatch(r"\d\d?", written):
                return f'write `Part(:date, "{one.type.grain}")` for a number, or a date such as `@2017-07`'
            if other.type == INT:
                return "convert the number with `ToDate` or `ToTime`, or take a number from the date with `Part`"
            return "write a date such as `@2017-07-04`, or convert text with `ToDate(...)`"
        if one.type.is_number and other.type == TEXT:
            # Compared as texts, "10" would be less than "9", and "07" would differ from "7".
            if isinstance(other, Literal):
                return "a number has no quotes"
            return "convert the text with `ToNumber(...)`; if it is a code and not an amount, put the code in quotes"
        if one.type.item:
            return "write `in` to look for a value in a list"
        if one.type.kind == "duration" and other.type.is_number:
            return "give the number a unit, as in `7d`"
    return None
