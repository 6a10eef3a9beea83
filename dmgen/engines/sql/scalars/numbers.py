"""SQL for operations on numbers."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from dmgen.engines.sql.dialect import SqlDialect
from dmgen.engines.sql.scalars.registry import WRITERS, writer_for
from dmgen.plan.nodes import Apply, Expr, Literal
from dmgen.plan.types import FLOAT, INT, MAX_DIGITS, Type, decimal

_NAN = "CAST('nan' AS DOUBLE)"
_TOO_LARGE = f"A float here is too large to round, as a whole number has at most {MAX_DIGITS} digits."
_SYMBOLS = {"add": "+", "subtract": "-", "multiply": "*"}
_TEMPLATES = {
    "divide": "(CAST({0} AS DOUBLE) / nullif(CAST({1} AS DOUBLE), 0))",
    "sqrt": f"nullif(sqrt({{0}}), {_NAN})",
    "ln": f"nullif(ln(nullif({{0}}, 0)), {_NAN})",
    "log": f"nullif(log10(nullif({{0}}, 0)) / nullif(log10(nullif({{1}}, 0)), 0), {_NAN})",
    "exp": "exp({0})",
    "pow": f"nullif(pow({{0}}, {{1}}), {_NAN})",
    **{op: f"nullif({op}({{0}}), {_NAN})" for op in ("sin", "cos", "tan", "asin", "acos", "atan")},
}
WRITERS.update(_TEMPLATES)


def _widen(sql: str, type_: Type, result: Type, dialect: SqlDialect) -> str:
    """Cast an exact number to the widest type of its kind, since a narrower one could overflow."""
    if not result.is_exact:
        return sql
    return f"CAST({sql} AS {dialect.type(INT if result == INT else decimal(type_.scale))})"


def _is_wide(operand: Expr, result: Type) -> bool:
    """Whether an operand needs no cast. DuckDB takes seconds to plan a long sum with a cast around each term."""
    return isinstance(operand, Apply) and operand.op in _SYMBOLS and operand.type == result


@writer_for("add", "subtract", "multiply")
def _arithmetic(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    result, keeps_scales = operation.type, operation.op == "multiply"
    first, second = (
        sql if _is_wide(arg, result) else _widen(sql, arg.type if keeps_scales else result, result, dialect)
        for sql, arg in zip(args, operation.args, strict=True)
    )
    return f"({first} {_SYMBOLS[operation.op]} {second})"


@writer_for("negate")
def _negate(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    return f"(- {_widen(args[0], operation.type, operation.type, dialect)})"


@writer_for("modulo")
def _modulo(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    return _remainder(operation, args, operation.type, dialect)


def _remainder(operation: Apply, args: Sequence[str], type_: Type, dialect: SqlDialect) -> str:
    """Return a remainder that has the sign of the divisor, as in Python and spreadsheets."""
    second = operation.args[1]
    if type_ == INT and isinstance(second, Literal) and 0 < (second.value or 0) < 2**62:
        # Nothing can overflow here, and 128-bit division takes five times as long.
        divisor = f"CAST({args[1]} AS BIGINT)"
        return f"(({args[0]} % {divisor} + {divisor}) % {divisor})"
    number, divisor = (_widen(sql, type_, type_, dialect) for sql in args)
    remainder = f"({number} % nullif({divisor}, 0))"
    return f"CASE WHEN sign({remainder}) = -sign({divisor}) THEN {remainder} + {divisor} ELSE {remainder} END"


@writer_for("bin")
def _bin(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    number, width = (arg.type for arg in operation.args)
    if FLOAT in (number, width):
        quotient = _TEMPLATES["divide"].format(*args)
        # The quotient is rounded first, because 0.3 / 0.1 falls just short of 3.
        count = dialect.floored(dialect.rounded(quotient, 9))
        if width != FLOAT:
            exact = dialect.to_integer(count) if width == INT else f"TRY_CAST({count} AS DECIMAL({MAX_DIGITS}, 0))"
            count = _error_if_too_large(quotient, exact, dialect)
        return f"({count} * {_widen(args[1], width, width, dialect)})"
    finer = max(number, width, key=lambda type_: type_.scale)
    remainder = _remainder(operation, args, finer, dialect)
    return f"CAST({_widen(args[0], finer, finer, dialect)} - {remainder} AS {dialect.type(width)})"


@writer_for("floor", "ceil")
def _floor(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    if operation.args[0].type != FLOAT:
        return f"TRY_CAST({operation.op}({args[0]}) AS {dialect.type(INT)})"
    floored = dialect.floored(args[0]) if operation.op == "floor" else f"(- {dialect.floored(f'(- {args[0]})')})"
    return _error_if_too_large(args[0], dialect.to_integer(floored), dialect)


@writer_for("round")
def _round(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    source = operation.args[0].type
    if source == FLOAT:
        # The float that prints as 1.005 is slightly less than that, but should still round up.
        nudge = f"CASE WHEN abs({args[0]}) < 1e{12 - operation.detail} THEN 1.0000000000000002e0 ELSE 1 END"
        rounded = dialect.rounded(f"({args[0]} * {nudge})", operation.detail)
        return _error_if_too_large(args[0], dialect.to_integer(rounded), dialect) if operation.type == INT else rounded
    rounded = f"round({_widen(args[0], source, source, dialect)}, {operation.detail})"
    return f"TRY_CAST({rounded} AS {dialect.type(INT)})" if operation.type == INT else rounded


def _error_if_too_large(number: str, whole: str, dialect: SqlDialect) -> str:
    """Return `whole`, or fail where the float `number` is finite but has more digits than a whole number can."""
    return dialect.error_if(f"abs({number}) BETWEEN 1e{MAX_DIGITS} AND {sys.float_info.max}", _TOO_LARGE, whole)
