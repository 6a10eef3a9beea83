"""Functions of numbers."""

from __future__ import annotations

import math

from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.plan.exprs import cast
from dmgen.plan.nodes import Apply, Expr, Literal
from dmgen.plan.types import FLOAT, INT, MAX_DIGITS, decimal

FUNCTIONS = FunctionGroup("Numbers")


@FUNCTIONS.add("Round")
def round_(call: Call, number: Argument, digits: Argument | None = None) -> Expr:
    """The number rounded to `digits` decimals (none by default). Halves round away from zero; -2 means hundreds.

    Round(2.675, 2)
    """
    value = number.expr("number")
    places = digits.constant("int") if digits else 0
    if digits and (places is None or abs(places) > MAX_DIGITS):
        raise digits.error(f"`Round` takes between -{MAX_DIGITS} and {MAX_DIGITS} digits.")
    if value.type.is_exact and places >= value.type.scale:
        return value
    return Apply("round", (value,), INT if places <= 0 else FLOAT if value.type == FLOAT else decimal(places), places)


def _add_rounding(name: str, direction: str, example: str) -> None:
    @FUNCTIONS.add(name, doc=f"The number rounded {direction} to a whole number.\n\n{name}({example})")
    def to_integer(call: Call, number: Argument) -> Expr:
        value = number.expr("number")
        return value if value.type == INT else Apply(name.lower(), (value,), INT)


_add_rounding("Floor", "down", "-1.5")
_add_rounding("Ceil", "up", "1.2")


@FUNCTIONS.add("Abs")
def abs_(call: Call, number: Argument) -> Expr:
    """A number or duration without its sign.

    Abs(-3)
    """
    value = number.expr("number", "duration")
    return Apply("greatest", (value, Apply("negate", (value,), value.type)), value.type)


@FUNCTIONS.add("Sqrt")
def sqrt(call: Call, number: Argument) -> Expr:
    """The square root; null below zero.

    Sqrt(2)
    """
    return _on_floats("sqrt", number)


@FUNCTIONS.add("Log")
def log(call: Call, number: Argument, base: Argument | None = None) -> Expr:
    """The natural logarithm, or the logarithm to `base`; null at zero and below.

    Log(1000, 10)
    """
    return _on_floats("log", number, base) if base else _on_floats("ln", number)


@FUNCTIONS.add("Exp")
def exp(call: Call, number: Argument) -> Expr:
    """e to this power.

    Exp(1)
    """
    return _on_floats("exp", number)


@FUNCTIONS.add("Pow")
def pow_(call: Call, number: Argument, power: Argument) -> Expr:
    """The number to this power, as a float; null where there is no such real number.

    Pow(2, 10)
    """
    return _on_floats("pow", number, power)


def _add_trigonometry(name: str, description: str, example: str) -> None:
    @FUNCTIONS.add(name, doc=f"{description}\n\n{name}({example})")
    def function(call: Call, number: Argument) -> Expr:
        return _on_floats(name.lower(), number)


_add_trigonometry("Sin", "The sine of an angle in radians.", "30 * Pi() / 180")
_add_trigonometry("Cos", "The cosine of an angle in radians.", "Pi()")
_add_trigonometry("Tan", "The tangent of an angle in radians.", "Pi() / 4")
_add_trigonometry("Asin", "The angle in radians that has this sine; null outside -1 to 1.", "0.5")
_add_trigonometry("Acos", "The angle in radians that has this cosine; null outside -1 to 1.", "0.5")
_add_trigonometry("Atan", "The angle in radians that has this tangent.", "1")


@FUNCTIONS.add("Pi")
def pi(call: Call) -> Expr:
    """The number π, which is 180 degrees in radians.

    Pi()
    """
    return Literal(math.pi, FLOAT)


@FUNCTIONS.add("Bin")
def bin_(call: Call, number: Argument, width: Argument) -> Expr:
    """The start of the bin of this width that contains the number.

    games |> Group(minutes = Bin(:minutes, 30), games = Count())
    """
    step = width.expr("number")
    if isinstance(step, Literal) and not (step.value or 0) > 0:
        raise width.error("A width must be more than zero.")
    return Apply("bin", (number.expr("number"), step), step.type)


def _on_floats(op: str, *numbers: Argument) -> Expr:
    return Apply(op, tuple(cast(number.expr("number"), FLOAT) for number in numbers), FLOAT)
