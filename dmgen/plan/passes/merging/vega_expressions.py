"""Translates expressions over merged values to Vega's expression language.

Only numbers and field names are ever written into the code. All other constants are passed as data.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from dmgen.plan.nodes import Apply, Literal
from dmgen.plan.types import FLOAT, Type

# For each field of the partial rows, the sum of its absolute values.
FieldTotals = Mapping[str, float]
MagnitudeBound = Callable[[FieldTotals], float]


class CannotMerge(Exception):
    """The plan cannot be merged in the page. `what` names the measure or step responsible, in the user's terms."""

    def __init__(self, what: str, hint: str | None = None) -> None:
        self.what = what
        self.hint = hint


class VegaExpr(NamedTuple):
    """An expression in Vega's language."""

    code: str
    # An upper bound on its absolute value, used to check that integers and decimals stay exact.
    bound: MagnitudeBound = lambda _: 0


_INFIX = {"add": "+", "subtract": "-", "multiply": "*"}
_ORDERINGS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_FLOAT_FUNCTIONS = {
    "sqrt": "sqrt({0})",
    "ln": "log({0})",
    "log": "log({0}) / log({1})",
    "exp": "exp({0})",
    "pow": "pow({0}, {1})",
}
_OPERATION_LABELS = {
    "to_text": "turning a number into text",
    "interpolate": "text that is built from it",
    "format_number": "`Format`",
}


def vega_literal(literal: Literal) -> VegaExpr | None:
    if not literal.type.is_number or literal.value is None:
        return None
    return VegaExpr(f"({float(literal.value)!r})", lambda _: abs(float(literal.value)))


def vega_operation(expr: Apply, args: list[VegaExpr]) -> VegaExpr:
    """Translate an operation, given its translated operands. Raise CannotMerge if Vega could differ from SQL."""
    op, codes = expr.op, [arg.code for arg in args]

    def largest(totals: FieldTotals) -> float:
        return max(arg.bound(totals) for arg in args)

    def if_all_valid(code: str, otherwise: str = "null") -> str:
        return f"({' && '.join(f'isValid({each})' for each in codes)} ? {code} : {otherwise})"

    on_numbers = all(arg.type.is_number for arg in expr.args)
    if op in _INFIX and on_numbers:

        def bound(totals: FieldTotals) -> float:
            first, second = (arg.bound(totals) for arg in args)
            return first * second if op == "multiply" else first + second

        return VegaExpr(if_all_valid(round_to_scale(f"({codes[0]} {_INFIX[op]} {codes[1]})", expr.type)), bound)
    if op in ("divide", *_FLOAT_FUNCTIONS):
        code = _FLOAT_FUNCTIONS.get(op, "{0} / {1}").format(*codes)
        return VegaExpr(if_all_valid(f"(isFinite({code}) ? {code} : null)"))
    if op in ("negate", "floor", "ceil", "round") and on_numbers:
        code = _rounded(codes[0], expr.detail) if op == "round" else f"{'-' if op == 'negate' else op}({codes[0]})"
        return VegaExpr(if_all_valid(code), lambda totals: largest(totals) + 1)
    if op in _ORDERINGS and all(arg.type.is_number or arg.type.kind == "date" for arg in expr.args):
        return VegaExpr(if_all_valid(f"{codes[0]} {_ORDERINGS[op]} {codes[1]}", "false"))
    if op in ("least", "greatest") and on_numbers:
        edge = "MAX_VALUE" if op == "least" else "-MAX_VALUE"
        extreme = f"{'min' if op == 'least' else 'max'}({', '.join(f'isValid({c}) ? {c} : {edge}' for c in codes)})"
        return VegaExpr(f"({' || '.join(f'isValid({each})' for each in codes)} ? {extreme} : null)", largest)
    if op in ("eq", "one_of"):
        return VegaExpr(f"({' || '.join(f'{codes[0]} === {each}' for each in codes[1:])})")
    if op in ("and", "or", "not"):
        return VegaExpr(f"!{codes[0]}" if op == "not" else f"!!({(' && ' if op == 'and' else ' || ').join(codes)})")
    if op == "coalesce":
        return VegaExpr(f"(isValid({codes[0]}) ? {codes[0]} : {codes[1]})", largest)
    if op == "case":
        branches = "".join(f"{when} ? {then} : " for when, then in zip(codes[:-1:2], codes[1::2], strict=True))
        return VegaExpr(f"({branches}{codes[-1]})", largest)
    if op == "cast" and (on_numbers or expr.args[0].type.kind == expr.type.kind):
        return args[0]
    if op in _OPERATION_LABELS:
        raise CannotMerge(_OPERATION_LABELS[op], "show the number itself, with `format =`")
    raise CannotMerge("a step after the aggregate")


def round_to_scale(code: str, type_: Type) -> str:
    """Round a decimal to its scale, which removes the error that floating-point arithmetic leaves."""
    return f"(round({code} * 1e{type_.scale}) / 1e{type_.scale})" if type_.kind == "decimal" else code


def round_float(code: str, type_: Type) -> str:
    """Round a float to the 12 significant digits that the build publishes."""
    if type_ != FLOAT:
        return code
    return f"(isValid({code}) ? ({code} < 0 ? -1 : 1) * toNumber(format(abs({code}), '.11e')) : null)"


def _rounded(code: str, digits: int) -> str:
    return f"({code} < 0 ? -1 : 1) * round(abs({code}) * 1e{digits} * 1.0000000000000002) / 1e{digits}"
