"""The record of each aggregate: its type rule, its value on no rows, how it splits in two stages, and what it reveals.

Each back end has one function for each record, or declines it by name: engines/sql/expressions.py for DuckDB,
engines/spark/expressions.py for Spark, and templates/scripts/query/aggregates.js for the page.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Literal as OneOf
from typing import Protocol

from dmgen.plan.exprs import TRUE, all_of, case, cast, coalesce, integer, predicate
from dmgen.plan.nodes import Apply, Expr, Literal, Measure
from dmgen.plan.types import FLOAT, INT, TEXT, Type

AMOUNTS = ("number", "duration")
# A float is split at these powers of two, because parts of the same magnitude add up exactly, in any order.
_SPLIT_EXPONENTS = (26, 0, -26, -52)
_MAX_SPLIT_FLOAT = 1e30
# The `detail` of a partial sum that gives infinity in place of NaN. NaN is stored as null, which a total would skip.
NAN_AS_INFINITY = "NaN as infinity"
DEFAULT_SEPARATOR = ", "


class FirstStage(Protocol):
    """Collects the columns of the small groups that an aggregate is computed from."""

    def statistic(self, measure: Measure) -> Expr:
        """Return the column that holds this aggregate of each small group."""

    def key(self, value: Expr) -> Expr:
        """Group by this value too, and return its column."""


@dataclass(frozen=True)
class AggregateOperator:
    """What the compiler knows about an aggregate. `label` is the function that a user writes."""

    label: str
    # The argument types that it accepts. Empty means any.
    accepts: tuple[str, ...] = ()
    # None means the type of its argument.
    result_type: Type | None = None
    operand_count: int = 1
    # On no rows it is zero, or else null.
    is_zero_when_empty: bool = False
    reads_order: bool = False
    # What it needs of its argument: only which values are equal, one value that it picks and passes on, or all values.
    reveals: OneOf["equality", "one value", "values"] = "values"
    # The aggregate that totals its results for parts of the rows, as a sum totals counts.
    totalled_by: str | None = None
    # Returns it as an expression over the small groups. It is None if all the rows are needed at once.
    split: Callable[[Measure, FirstStage], Expr] | None = None


def _total(measure: Measure, first: FirstStage) -> Expr:
    op = AGGREGATES[measure.op].totalled_by
    assert op
    return Measure(op, (first.statistic(measure),), measure.type)


def _split_sum(measure: Measure, first: FirstStage) -> Expr:
    # The smallest part is added first, so that parts that cancel give exactly zero.
    totals = [_total(part, first) for part in reversed(_exact_sums(measure))]
    return reduce(lambda total, larger: Apply("add", (total, larger), FLOAT), totals)


def _split_mean(measure: Measure, first: FirstStage) -> Expr:
    total, count = _split_sum(measure, first), _total(measure.with_(op="count", type=INT), first)
    return Apply("divide", (cast(total, FLOAT), cast(count, FLOAT)), FLOAT)


def _split_count_distinct(measure: Measure, first: FirstStage) -> Expr:
    [value] = measure.args
    counted = case([(measure.where, value)], Literal(None, value.type)) if measure.where else value
    return Measure("count_distinct", (first.key(counted),), INT)


def _split_stddev(measure: Measure, first: FirstStage) -> Expr:
    statistics = (measure.with_(op="count", type=INT), measure, *_exact_sums(measure))
    return Measure("pooled_stddev", tuple(map(first.statistic, statistics)), FLOAT)


def _exact_sums(measure: Measure) -> list[Measure]:
    """Return sums that add up to that of the measure's argument, largest first. None of them is rounded.

    Adding a large float and subtracting it again rounds a value to a multiple of that float's last bit.
    """
    [value] = measure.args
    total = measure.with_(op="sum", type=value.type)
    if value.type != FLOAT:
        return [total]

    def calculate(op: str, left: Expr, right: Expr) -> Expr:
        return Apply(op, (left, right), FLOAT)

    # Splitting infinity would give NaN, so a very large value goes whole into the first part.
    limits = (("gt", -_MAX_SPLIT_FLOAT), ("lt", _MAX_SPLIT_FLOAT))
    is_moderate = all_of(predicate(op, value, Literal(limit, FLOAT)) for op, limit in limits)
    moderate = case([(is_moderate, value)], Literal(0.0, FLOAT))
    offsets = (Literal(1.5 * 2.0 ** (exponent + 52), FLOAT) for exponent in _SPLIT_EXPONENTS)
    rounded = [calculate("subtract", calculate("add", moderate, offset), offset) for offset in offsets]
    largest = total.with_(args=(case([(is_moderate, rounded[0])], value),), detail=NAN_AS_INFINITY)
    others = (calculate("subtract", finer, coarser) for coarser, finer in pairwise([*rounded, moderate]))
    return [largest, *(total.with_(args=(part,)) for part in others)]


AGGREGATES = {
    "count": AggregateOperator(
        "Count", (), INT, is_zero_when_empty=True, reveals="equality", totalled_by="sum", split=_total
    ),
    "count_distinct": AggregateOperator(
        "CountDistinct", (), INT, is_zero_when_empty=True, reveals="equality", split=_split_count_distinct
    ),
    "sum": AggregateOperator("Sum", AMOUNTS, is_zero_when_empty=True, totalled_by="sum", split=_split_sum),
    "mean": AggregateOperator("Mean", AMOUNTS, FLOAT, split=_split_mean),
    "min": AggregateOperator("Min", totalled_by="min", split=_total),
    "max": AggregateOperator("Max", totalled_by="max", split=_total),
    "quantile": AggregateOperator("Quantile", AMOUNTS, FLOAT),
    "stddev": AggregateOperator("StdDev", AMOUNTS, FLOAT, split=_split_stddev),
    # The second stage of `StdDev`. Its operands are each group's count, its standard deviation, and its exact sums.
    "pooled_stddev": AggregateOperator("StdDev", ("number",), FLOAT),
    "corr": AggregateOperator("Corr", ("number",), FLOAT, operand_count=2),
    "first": AggregateOperator("First", reads_order=True, reveals="one value"),
    "last": AggregateOperator("Last", reads_order=True, reveals="one value"),
    # Its `detail` is the separator, if that is not `DEFAULT_SEPARATOR`.
    "listing": AggregateOperator("Concat", (), TEXT, reads_order=True),
}
# The aggregates that only the page computes. DuckDB and Spark decline them.
PAGE_ONLY_AGGREGATES = frozenset(["pooled_stddev"])


def with_empty_default(measure: Measure, value: Expr) -> Expr:
    """Return a measure's looked-up value, with zero for a missing group if the measure is zero on no rows."""
    return coalesce(value, cast(integer(0), value.type)) if AGGREGATES[measure.op].is_zero_when_empty else value


def is_row_test(expr: Expr | None) -> bool:
    """Whether it is the measure behind `Any` and `All`: true if its `where` holds for some row, and else null."""
    return isinstance(expr, Measure) and expr.op == "max" and expr.args == (TRUE,)


def measure_label(measure: Measure) -> str:
    """Return the name of the function that a user writes for this measure."""
    if is_row_test(measure):
        return "Any"
    return "Median" if measure.op == "quantile" and measure.detail == 0.5 else AGGREGATES[measure.op].label
