"""Functions that build, inspect and rewrite expressions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from dmgen.plan import types
from dmgen.plan.nodes import Apply, Expr, Literal, Measure, Ref, Window
from dmgen.plan.types import BOOL, FLOAT, INT, MICROSECONDS, NULL, TEXT, Duration, Grain, Type

TRUE = Literal(True, BOOL)
FALSE = Literal(False, BOOL)
NULL_LITERAL = Literal(None, NULL)
COUNT = Measure("count", (), INT)
# The `detail` of a `case` that takes each of its branches once for each row, and so hides none of them.
EVERY_BRANCH = "every branch"
ROW_NUMBER = Window("row_number", (), INT)
ONE_MICROSECOND = Literal(Duration(microseconds=1), Type("duration"))
# The comparison that gives the same result when the operands are swapped.
MIRRORED_OPS = {"eq": "eq", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}

# The operations whose result can be null as well as true or false.
_MAY_BE_NULL = ("case", "coalesce", "cast", "field", "item", "greatest", "least")
_PERIOD_LENGTHS = {
    "hour": Duration(microseconds=MICROSECONDS["h"]),
    "day": Duration(days=1),
    "week": Duration(days=7),
    "month": Duration(months=1),
    "quarter": Duration(months=3),
    "year": Duration(months=12),
}


def integer(value: int) -> Literal:
    return Literal(value, INT)


def text(value: str) -> Literal:
    return Literal(value, TEXT)


def predicate(op: str, *args: Expr) -> Expr:
    return Apply(op, args, BOOL)


def all_of(conditions: Iterable[Expr]) -> Expr:
    return _combine_conditions("and", conditions, TRUE)


def any_of(conditions: Iterable[Expr]) -> Expr:
    return _combine_conditions("or", conditions, FALSE)


def conjuncts(condition: Expr) -> tuple[Expr, ...]:
    """Split a condition into the terms that it joins with `and`."""
    return _terms("and", condition, TRUE)


def is_null(value: Expr) -> Expr:
    return predicate("eq", value, NULL_LITERAL)


def is_not_null(value: Expr) -> Expr:
    return predicate("not", is_null(value))


def min_and_max(values: Expr) -> tuple[Measure, Measure]:
    return Measure("min", (values,), values.type), Measure("max", (values,), values.type)


def coalesce(value: Expr, otherwise: Expr) -> Expr:
    return Apply("coalesce", (value, otherwise), types.with_annotations_of([value.type, otherwise.type]))


def case(branches: Sequence[tuple[Expr, Expr]], otherwise: Expr) -> Expr:
    """Return the value of the first branch whose condition is true. All values must have the type of `otherwise`."""
    if not branches:
        return otherwise
    type_ = types.with_annotations_of([otherwise.type, *(value.type for _, value in branches)])
    return Apply("case", (*(part for branch in branches for part in branch), otherwise), type_)


def cast(value: Expr, target: Type) -> Expr:
    """Convert a value to a type that can hold it, such as the result of `common_type`."""
    if value.type == target:
        return value
    if isinstance(value, Literal) and not isinstance(value.value, list):
        return Literal(_cast_value(value.value, target), target)
    return Apply("cast", (value,), target)


def truncate(value: Expr, grain: Grain) -> Expr:
    """Return the period of this grain that contains a date or time."""
    return value if value.type.grain == grain else Apply("truncate", (value,), types.period_type(grain), grain)


def shift_by(value: Expr, duration: Expr, *, back: bool = False) -> Expr:
    """Add a duration to a date or time. A month plus 1mo is still a month, but a month plus 1d is a day."""
    grain = types.common_grain(value.type.grain, duration.type.grain)
    return Apply("shift", (value, duration), types.period_type(grain), "-" if back else "+")


def period_length(grain: Grain) -> Literal:
    return Literal(_PERIOD_LENGTHS[grain], Type("duration", grain))


def period_end(period: Expr) -> Expr:
    """Return the start of the next period."""
    assert period.type.grain
    return shift_by(period, period_length(period.type.grain))


def subexpressions(expr: Expr) -> Iterator[Expr]:
    """Yield the expression and each one inside it, without entering subqueries."""
    yield expr
    for operand in expr.operands:
        yield from subexpressions(operand)


def column_names(*exprs: Expr) -> list[str]:
    return list(dict.fromkeys(part.name for expr in exprs for part in subexpressions(expr) if isinstance(part, Ref)))


def replace_subexpressions(expr: Expr, replacement: Callable[[Expr], Expr | None]) -> Expr:
    """Replace subexpressions from the outside in, without entering subqueries."""
    return replacement(expr) or expr.map(
        lambda child: replace_subexpressions(child, replacement) if isinstance(child, Expr) else child
    )


def substitute(expr: Expr, columns: Mapping[str, Expr]) -> Expr:
    """Replace references to these columns with their expressions."""
    return replace_subexpressions(expr, lambda part: columns.get(part.name, part) if isinstance(part, Ref) else None)


def on_nulls(expr: Expr) -> Expr:
    """Return an expression's value for a row in which every column is null."""
    return replace_subexpressions(expr, lambda part: Literal(None, part.type) if isinstance(part, Ref) else None)


def relax(condition: Expr, replacement: Callable[[Expr, bool], Expr | None], helpful_outcome: bool = True) -> Expr:
    """Return a condition that holds wherever this one does, by replacing the tests that `and`, `or` and `not` join.

    `replacement` gets a test, and the outcome of it that helps the condition to hold. It returns a test that has that
    outcome at least as often, or None to assume the outcome.
    """
    if not isinstance(condition, Apply) or condition.op not in ("and", "or", "not"):
        return replacement(condition, helpful_outcome) or (TRUE if helpful_outcome else FALSE)
    terms = tuple(relax(each, replacement, helpful_outcome != (condition.op == "not")) for each in condition.args)
    if terms == condition.args:
        return condition
    if condition.op == "not":
        return FALSE if TRUE in terms else TRUE if FALSE in terms else predicate("not", *terms)
    if condition.op == "and":
        return FALSE if FALSE in terms else all_of(terms)
    return TRUE if TRUE in terms else any_of(terms)


def _combine_conditions(op: str, conditions: Iterable[Expr], neutral: Expr) -> Expr:
    terms = tuple(term for condition in conditions for term in _terms(op, condition, neutral))
    if len(terms) == 1 and isinstance(terms[0], Apply) and terms[0].op not in _MAY_BE_NULL:
        return terms[0]
    # Even a single term is wrapped, because the operation turns null into false.
    return predicate(op, *terms) if terms else neutral


def _terms(op: str, condition: Expr, neutral: Expr) -> tuple[Expr, ...]:
    if condition == neutral:
        return ()
    return condition.args if isinstance(condition, Apply) and condition.op == op else (condition,)


def _cast_value(value: Any, target: Type) -> Any:
    if value is None:
        return None
    if target == FLOAT:
        return float(value)
    if target.kind == "decimal":
        return Decimal(f"{Decimal(value):.{target.scale}f}")
    if target.kind == "time" and type(value) is date:
        return datetime(value.year, value.month, value.day)
    return value
