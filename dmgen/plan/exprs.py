"""Makers of common expressions, and ways to take them apart."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from dmgen.plan.nodes import Apply, Expr, Literal, Measure, Ref
from dmgen.plan.types import (
    BOOL,
    FLOAT,
    INT,
    MICROSECONDS,
    NULL,
    TEXT,
    Duration,
    Grain,
    Type,
    common_grain,
    period_type,
)

TRUE = Literal(True, BOOL)
FALSE = Literal(False, BOOL)
NULL_LITERAL = Literal(None, NULL)
COUNT = Measure("count", (), INT)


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
    return _terms("and", condition, TRUE)


def is_null(value: Expr) -> Expr:
    return predicate("eq", value, NULL_LITERAL)


def coalesce(value: Expr, otherwise: Expr) -> Expr:
    return Apply("coalesce", (value, otherwise), _type_with_ambiguity([value, otherwise]))


def case(branches: Sequence[tuple[Expr, Expr]], otherwise: Expr) -> Expr:
    """The value of the first branch whose condition holds. All values have the type of `otherwise`."""
    if not branches:
        return otherwise
    type_ = _type_with_ambiguity([otherwise, *(value for _, value in branches)])
    return Apply("case", (*(part for branch in branches for part in branch), otherwise), type_)


def cast(value: Expr, target: Type) -> Expr:
    """The value as a type that holds it, such as the one `common_type` gave."""
    if value.type == target:
        return value
    if isinstance(value, Literal) and not isinstance(value.value, list):
        return Literal(_cast_value(value.value, target), target)
    return Apply("cast", (value,), target)


def truncate(moment: Expr, grain: Grain) -> Expr:
    """The period of this grain that holds the moment."""
    return moment if moment.type.grain == grain else Apply("truncate", (moment,), period_type(grain), grain)


def subexpressions(expr: Expr) -> Iterator[Expr]:
    """The expression and each one inside it, without those of the tables that it asks."""
    yield expr
    for operand in expr.operands:
        yield from subexpressions(operand)


def column_names(*exprs: Expr) -> list[str]:
    return list(dict.fromkeys(part.name for expr in exprs for part in subexpressions(expr) if isinstance(part, Ref)))


def replace_subexpressions(expr: Expr, replacement: Callable[[Expr], Expr | None]) -> Expr:
    """Replace parts from the outside in, leaving the tables that the expression asks as they are."""
    return replacement(expr) or expr.map(
        lambda child: replace_subexpressions(child, replacement) if isinstance(child, Expr) else child
    )


def substitute(expr: Expr, columns: Mapping[str, Expr]) -> Expr:
    return replace_subexpressions(expr, lambda part: columns.get(part.name, part) if isinstance(part, Ref) else None)


def _type_with_ambiguity(values: Sequence[Expr]) -> Type:
    return next((value.type for value in values if value.type.ambiguity), values[0].type)


def _combine_conditions(op: str, conditions: Iterable[Expr], neutral: Expr) -> Expr:
    terms = tuple(term for condition in conditions for term in _terms(op, condition, neutral))
    if len(terms) == 1 and (isinstance(terms[0], Apply) and terms[0].op not in _MAY_BE_NULL):
        return terms[0]
    # Even around a single term, the operation turns null into false.
    return predicate(op, *terms) if terms else neutral


_MAY_BE_NULL = ("case", "coalesce", "cast", "field", "item", "greatest", "least")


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


# MERGED: Years, months and days as stretches of time.


_PERIOD_LENGTHS = {
    "hour": Duration(microseconds=MICROSECONDS["h"]),
    "day": Duration(days=1),
    "week": Duration(days=7),
    "month": Duration(months=1),
    "quarter": Duration(months=3),
    "year": Duration(months=12),
}
# The shortest time that there is.
ONE_MICROSECOND = Literal(Duration(microseconds=1), Type("duration"))


def period_length(grain: Grain) -> Literal:
    return Literal(_PERIOD_LENGTHS[grain], Type("duration", grain))


def shift_by(moment: Expr, duration: Expr, *, back: bool = False) -> Expr:
    """A period moved by whole periods keeps its grain: a month and 1mo is a month, but a month and 1d is a day."""
    grain = common_grain(moment.type.grain, duration.type.grain)
    return Apply("shift", (moment, duration), period_type(grain), "-" if back else "+")


def period_end(moment: Expr) -> Expr:
    """The start of the next period."""
    assert moment.type.grain
    return shift_by(moment, period_length(moment.type.grain))
