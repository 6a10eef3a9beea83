"""Implements the operators + - * / and %."""

from __future__ import annotations

import operator
from decimal import Decimal

from dmgen.language import limits
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.values import describe_type
from dmgen.plan import exprs
from dmgen.plan.exprs import cast, integer, text
from dmgen.plan.nodes import Apply, Expr, Literal
from dmgen.plan.types import DURATION, FLOAT, INT, MAX_DIGITS, NULL, TEXT, TIME, Type, common_type, decimal

_OPS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "modulo"}
_WHOLE_NUMBER_OPS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
# Of 38 digits, this leaves eight before the point.
_MAX_SCALE = 30
# A chain of `+` on strings is flattened into operations of at most this many operands.
_MAX_CONCATENATED = 20


def negate(operand: Argument) -> Expr:
    if operand.expr().type.kind in ("text", "date", "time") and not operand.expr().type.ambiguity:
        raise operand.type_error("a number", f"to sort with the largest first, write `Desc({operand.span.text})`")
    value = operand.expr("number", "duration")
    if isinstance(value, Literal) and value.type.is_number and value.value is not None:
        number = value.value
        return Literal(number.copy_negate() if isinstance(number, Decimal) and number else -number, value.type)
    return Apply("negate", (value,), value.type)


def calculate(call: Call, left: Argument, right: Argument) -> Expr:
    """Apply the binary operator `call.name` to numbers, dates, durations or strings."""
    symbol = call.name
    first, second = left.expr(), right.expr()
    if NULL in (first.type, second.type):
        # An empty column could stand for numbers, dates or durations, so the result fits any use too.
        return Apply("null_like", (first, second), NULL)
    if first.type.is_number and second.type.is_number:
        return _number_arithmetic(call, first, second)
    if result := _time_arithmetic(symbol, first, second):
        return result
    if symbol == "+" and first.type == second.type == TEXT and not (first.type.ambiguity and second.type.ambiguity):
        return _concatenate(call, first, second)
    if ambiguity := first.type.ambiguity or second.type.ambiguity:
        raise call.error(ambiguity.message)
    kinds = {first.type.kind, second.type.kind}
    hint = None
    if "text" in kinds:
        hint = 'place a value in a text with braces, as in "Total: {x}", or convert text with `ToNumber(...)`'
    elif first.type.is_temporal and symbol == "/":
        hint = "write a date with dashes, as in `@2017-07-04`"
    elif first.type.is_temporal and second.type.is_number:
        hint = "give the number a unit, as in `7d`, or multiply: `:days * 1d`"
    raise call.error(f"`{symbol}` does not work on {describe_type(first.type)} and {describe_type(second.type)}.", hint)


def _concatenate(call: Call, first: Expr, second: Expr) -> Expr:
    literals = [each.value for each in (first, second) if isinstance(each, Literal) and each.value is not None]
    if len(literals) == 2:
        if len(joined := "".join(literals)) > limits.TEXT_BYTES:
            raise call.error(f"This text grows past the limit of {limits.TEXT_BYTES:,} bytes.")
        return text(joined)
    is_chain = isinstance(first, Apply) and first.op == "concatenate" and len(first.args) < _MAX_CONCATENATED
    return Apply("concatenate", (*(first.operands if is_chain else [first]), second), TEXT)


def _number_arithmetic(call: Call, first: Expr, second: Expr) -> Expr:
    symbol = call.name
    if symbol == "/" or FLOAT in (first.type, second.type):
        return Apply(_OPS[symbol], (cast(first, FLOAT), cast(second, FLOAT)), FLOAT)
    if first.type == second.type == INT:
        # Folded here so that a recursive function reaches its base case without a query at each level.
        numbers = [each.value for each in (first, second) if isinstance(each, Literal) and each.value is not None]
        if len(numbers) == 2 and symbol in _WHOLE_NUMBER_OPS:
            result = _WHOLE_NUMBER_OPS[symbol](*numbers)
            if abs(result) >= 10**MAX_DIGITS:
                raise call.error(f"This number has more than the limit of {MAX_DIGITS} digits.")
            return integer(result)
        return Apply(_OPS[symbol], (first, second), INT)
    scales = (first.type.scale, second.type.scale)
    scale = sum(scales) if symbol == "*" else max(scales)
    if symbol == "*" and scale > _MAX_SCALE:
        hint = "round a factor with `Round(x, 6)`, or use `Pow`, which gives a float"
        raise call.error(f"This exact product has more than the limit of {_MAX_SCALE} decimals.", hint)
    return Apply(_OPS[symbol], (first, second), decimal(scale))


def _time_arithmetic(symbol: str, first: Expr, second: Expr) -> Expr | None:
    """Apply an operator to dates, times and durations, or return None if it is not defined for the operands."""
    # These operators commute, so put a date before a duration, and a duration before a number.
    if symbol in "+*" and second.type.kind in ("date", "time", "duration") and first.type.kind != second.type.kind:
        first, second = (second, first) if second.type.is_temporal or first.type.is_number else (first, second)
    by_duration = second.type.kind == "duration"
    if first.type.is_temporal and by_duration and symbol in "+-":
        return exprs.shift_by(first, second, back=symbol == "-")
    if first.type.is_temporal and second.type.is_temporal and symbol == "-":
        if first.type.kind == second.type.kind == "date":
            return Apply("days_between", (second, first), Type("duration", "day"))
        return Apply("time_between", (cast(second, TIME), cast(first, TIME)), DURATION)
    if first.type.kind != "duration":
        return None
    if by_duration and symbol in "+-":
        return Apply(_OPS[symbol], (first, second), common_type(first.type, second.type) or DURATION)
    if by_duration and symbol == "/":
        return Apply("divide", (cast(to_microseconds(first), FLOAT), cast(to_microseconds(second), FLOAT)), FLOAT)
    if second.type == INT and symbol == "*":
        return Apply("repeat_duration", (first, second), first.type)
    if second.type.is_number and symbol in "*/":
        return from_microseconds(Apply(_OPS[symbol], (cast(to_microseconds(first), FLOAT), cast(second, FLOAT)), FLOAT))
    return None


def to_microseconds(duration: Expr) -> Expr:
    return Apply("microseconds", (duration,), INT)


def from_microseconds(count: Expr) -> Expr:
    return Apply("from_microseconds", (count,), DURATION)
