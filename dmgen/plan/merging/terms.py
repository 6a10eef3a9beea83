"""Expressions over merged values, in Vega's expression language.

Only numbers and names of fields are ever written into one. All other constants travel as data.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from dmgen.plan.nodes import Apply, Expr, Literal
from dmgen.plan.types import FLOAT, Type

# For each field of the partial rows, the sum of the sizes of its values.
Totals = Mapping[str, float]
Bound = Callable[[Totals], float]


class CannotMerge(Exception):
    """`what` names the measure or step in the user's words, and `cure` what to change besides the input."""

    def __init__(self, what: str, cure: str | None = None) -> None:
        self.what = what
        self.hint = cure


class Term(NamedTuple):
    code: str
    # No exact number that it can give is larger than this.
    bound: Bound = lambda _: 0


_INFIX = {"add": "+", "subtract": "-", "multiply": "*"}
_ORDERINGS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_ON_FLOATS = {
    "sqrt": "sqrt({0})",
    "ln": "log({0})",
    "log": "log({0}) / log({1})",
    "exp": "exp({0})",
    "pow": "pow({0}, {1})",
}
_NAMES = {"to_text": "turning a number into text", "interpolate": "a text made from it", "format_number": "`Format`"}


def number(literal: Literal) -> Term | None:
    if not literal.type.is_number or literal.value is None:
        return None
    return Term(f"({float(literal.value)!r})", lambda _: abs(float(literal.value)))


def operation(expr: Apply, args: list[Term]) -> Term:
    op, codes = expr.op, [arg.code for arg in args]

    def largest(totals: Totals) -> float:
        return max(arg.bound(totals) for arg in args)

    def of_values(code: str, otherwise: str = "null") -> str:
        return f"({' && '.join(f'isValid({each})' for each in codes)} ? {code} : {otherwise})"

    on_numbers = all(arg.type.is_number for arg in expr.args)
    if op in _INFIX and on_numbers:

        def bound(totals: Totals) -> float:
            first, second = (arg.bound(totals) for arg in args)
            return first * second if op == "multiply" else first + second

        return Term(of_values(exact(f"({codes[0]} {_INFIX[op]} {codes[1]})", expr.type)), bound)
    if op in ("divide", *_ON_FLOATS):
        code = _ON_FLOATS.get(op, "{0} / {1}").format(*codes)
        return Term(of_values(f"(isFinite({code}) ? {code} : null)"))
    if op in ("negate", "floor", "ceil", "round") and on_numbers:
        code = _rounded(codes[0], expr.detail) if op == "round" else f"{'-' if op == 'negate' else op}({codes[0]})"
        return Term(of_values(code), lambda totals: largest(totals) + 1)
    if op in _ORDERINGS and all(arg.type.is_number or arg.type.kind == "date" for arg in expr.args):
        return Term(of_values(f"{codes[0]} {_ORDERINGS[op]} {codes[1]}", "false"))
    if op in ("least", "greatest") and on_numbers:
        edge = "MAX_VALUE" if op == "least" else "-MAX_VALUE"
        extreme = f"{'min' if op == 'least' else 'max'}({', '.join(f'isValid({c}) ? {c} : {edge}' for c in codes)})"
        return Term(f"({' || '.join(f'isValid({each})' for each in codes)} ? {extreme} : null)", largest)
    if op in ("eq", "one_of"):
        return Term(f"({' || '.join(f'{codes[0]} === {each}' for each in codes[1:])})")
    if op in ("and", "or", "not"):
        return Term(f"!{codes[0]}" if op == "not" else f"!!({(' && ' if op == 'and' else ' || ').join(codes)})")
    if op == "coalesce":
        return Term(f"(isValid({codes[0]}) ? {codes[0]} : {codes[1]})", largest)
    if op == "case":
        branches = "".join(f"{when} ? {then} : " for when, then in zip(codes[:-1:2], codes[1::2], strict=True))
        return Term(f"({branches}{codes[-1]})", largest)
    if op == "cast" and (on_numbers or expr.args[0].type.kind == expr.type.kind):
        return args[0]
    raise CannotMerge(_NAMES.get(op, "a step after the aggregate"), _cure(expr))


def exact(code: str, type_: Type) -> str:
    """A decimal without the error that binary arithmetic leaves in its last places."""
    return f"(round({code} * 1e{type_.scale}) / 1e{type_.scale})" if type_.kind == "decimal" else code


def published(code: str, type_: Type) -> str:
    if type_ != FLOAT:
        return code
    return f"(isValid({code}) ? ({code} < 0 ? -1 : 1) * toNumber(format(abs({code}), '.11e')) : null)"


def _rounded(code: str, digits: int) -> str:
    return f"({code} < 0 ? -1 : 1) * round(abs({code}) * 1e{digits} * 1.0000000000000002) / 1e{digits}"


def _cure(expr: Expr) -> str | None:
    return "show the number itself, with `format =`" if isinstance(expr, Apply) and expr.op in _NAMES else None
