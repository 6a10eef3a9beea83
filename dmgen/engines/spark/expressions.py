"""Compiles aggregates and windows to Spark SQL that gives the same results as DuckDB."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

from dmgen.engines.spark.dialect import DAY_MICROSECONDS, SparkDialect, named_struct
from dmgen.engines.spark.duckdb_udfs import DuckDbUdfs
from dmgen.engines.spark.scalars import native_writer
from dmgen.engines.sql.expressions import ExpressionWriter
from dmgen.engines.sql.query_builder import OrderKey, Relation, order_by
from dmgen.engines.sql.scalars import scalar_sql
from dmgen.errors import DmError
from dmgen.plan.nodes import Apply, Expr, Literal, Measure, Plan, Window
from dmgen.plan.types import DURATION, FLOAT, Duration, decimal

# A float is split at these powers of two, because parts of the same magnitude add up exactly in any order.
_SPLIT_EXPONENTS = (78, 52, 26, 0, -26, -52, -78)
# For each type, an expression whose ascending order is the value's descending order.
_REVERSED = {
    "bool": "NOT {0}",
    "date": "- unix_date({0})",
    "time": "- unix_micros({0})",
    "duration": "- ({0}).total",
    "text": "translate(hex({0}), '0123456789ABCDEF', 'FEDCBA9876543210') || 'G'",
    **dict.fromkeys(("int", "float", "decimal"), "- {0}"),
}
# The aggregates for which Spark's own function gives what DuckDB's does.
_PLAIN_AGGREGATES = {"count": "count", "min": "min", "max": "max"}
# Writes an aggregate, given its name and the SQL of its value for each row.
_Fold = Callable[[str, str], str]


class SparkExpressionWriter(ExpressionWriter):
    """Writes expressions in Spark SQL, and falls back to a DuckDB UDF where Spark's result would differ."""

    _dialect: SparkDialect

    def __init__(
        self, source: Relation, dialect: SparkDialect, relation: Callable[[Plan], Relation], udfs: DuckDbUdfs
    ) -> None:
        super().__init__(source, dialect, relation)
        self._udfs = udfs

    def _scalar(self, expr: Apply, args: list[str]) -> str:
        if writer := native_writer(expr, self._dialect.zone):
            return scalar_sql(expr, args, self._dialect, writer)
        return self._udfs.apply(expr, args)

    def _measure(self, measure: Measure) -> str:
        if measure.op in ("first", "last"):
            return self._first_or_last(measure)
        if measure.op == "listing":
            return self._listing(measure, "")
        return self._aggregate(measure, "")

    def _joined(self, expr: Measure | Window, value: str, separator: str, over: str) -> str:
        placed = named_struct([_ascending([*self.sort_keys(expr.order), *self._source.order]), value])
        items = f"sort_array(collect_list(CASE WHEN {value} IS NOT NULL THEN {placed} END){over}).f1"
        return f"CASE WHEN count({value}){over} > 0 THEN array_join({items}, {separator}) END"

    def _filter(self, where: Expr | None) -> str:
        # Not every Spark version allows FILTER in a window, so `_aggregate` turns the excluded values into nulls.
        return ""

    def _aggregate(self, expr: Measure | Window, over: str) -> str:
        args = [self._only_where(expr, sql) for sql in [*map(self.value, expr.args)] or ["1"]]
        floats = [f"CAST({sql} AS DOUBLE)" for sql in args]
        match expr.op:
            case "count_distinct" if over:
                # A set would distinguish -0.0 from 0.0, and adding zero removes the sign.
                return f"size(collect_set({args[0]}{' + 0D' * (expr.args[0].type == FLOAT)}){over})"
            case "count_distinct":
                return f"count(DISTINCT {args[0]})"
            case "quantile":
                return f"percentile({floats[0]}, {expr.detail}D){over}"
            case "stddev":
                return f"stddev_samp({floats[0]}){over}"
            case "corr":
                x, y = (f"CASE WHEN {other} IS NOT NULL THEN {value} END" for value, other in (floats, floats[::-1]))
                spread = f"nullif(stddev_pop({x}){over} * stddev_pop({y}){over}, 0)"
                return f"nullif(covar_pop({x}, {y}){over} / {spread}, CAST('nan' AS DOUBLE))"
        return self._folded(expr, args[0], lambda op, sql: f"{op}({sql}){over}")

    def _folded(self, expr: Measure | Window, value: str, fold: _Fold) -> str:
        if expr.op not in ("sum", "mean"):
            return fold(_PLAIN_AGGREGATES[expr.op], value)
        if expr.args[0].type == FLOAT:
            total = _float_sum(value, fold)
        else:
            total = fold("sum", f"CAST({value} AS {self._dialect.type(decimal(expr.args[0].type.scale))})")
        if expr.op == "sum":
            return f"coalesce({total}, 0)"
        return f"(CAST({total} AS DOUBLE) / nullif({fold('count', value)}, 0))"

    def _first_or_last(self, expr: Measure | Window) -> str:
        position = self._only_where(expr, _ascending([*self.sort_keys(expr.order), *self._source.order]))
        return f"{'min_by' if expr.op == 'first' else 'max_by'}({self.value(expr.args[0])}, {position})"

    def _window_order(self, keys: list[OrderKey]) -> str:
        return order_by(keys) or " ORDER BY NULL"

    def _first_or_last_window(self, window: Window, partition: str, ordered: str) -> str:
        over = partition if window.frame == "all" else f"{ordered} ROWS UNBOUNDED PRECEDING"
        return f"{self._first_or_last(window)} OVER ({over})"

    def _calendar_window(self, window: Window, reach: Duration, partition: str) -> str:
        [(axis, _)] = window.order
        timestamp, value = self._unix_microseconds(axis), self.value(window.args[0])
        sign = 1 if window.op == "lead" else -1
        is_moving, position = window.frame == "moving", _ascending(self._source.order)
        clock = reach.microseconds - is_moving

        def over(shortest: int, longest: int) -> str:
            ends = sorted([0 if is_moving else sign * shortest, sign * longest])
            frame = " AND ".join(f"{abs(end)}L {'PRECEDING' if end < 0 else 'FOLLOWING'}" for end in ends)
            return f" OVER ({partition} ORDER BY {timestamp} RANGE BETWEEN {frame})"

        length = reach.days * DAY_MICROSECONDS + clock
        if not reach.months and (not reach.days or axis.type.kind == "date" or self._dialect.zone == "UTC"):
            frame = over(length, length)
            sql = self._aggregate(window, frame) if is_moving else f"min_by({value}, {position}){frame}"
        else:
            # A frame has a fixed length, but months and days do not. So collect a wider frame, and filter its rows.
            by_calendar = Literal(reach._replace(microseconds=0), DURATION)
            target = self._unix_microseconds(Apply("shift", (axis, by_calendar), axis.type, "+" if sign > 0 else "-"))
            slack = 3 * DAY_MICROSECONDS if reach.months else DAY_MICROSECONDS // 8
            shortest, longest = (length + reach.months * days * DAY_MICROSECONDS for days in (28, 31))
            frame = over(shortest - slack, longest + slack)
            rows = f"collect_list({named_struct([timestamp, position, value])}){frame}"
            first = "array_min(filter(bound.candidates, other -> other.f0 = bound.target)).f2"
            result = self._folded(window, "other.f2", _fold_collected_rows) if is_moving else first
            sql = self._dialect.with_bindings({"candidates": rows, "target": f"{target} + {sign * clock}"}, result)
        return f"CASE WHEN {timestamp} IS NOT NULL THEN {sql} END"

    def _unix_microseconds(self, timestamp: Expr) -> str:
        sql = self.value(timestamp)
        return f"(unix_date({sql}) * {DAY_MICROSECONDS})" if timestamp.type.kind == "date" else f"unix_micros({sql})"


def _fold_collected_rows(op: str, sql: str) -> str:
    """Aggregate the rows that `_calendar_window` collected, from the target time onwards."""
    values = f"array_compact(transform(filter(bound.candidates, other -> other.f0 >= bound.target), other -> {sql}))"
    if op == "sum":
        return f"aggregate(slice({values}, 2, size({values})), get({values}, 0), (total, more) -> total + more)"
    return f"{'size' if op == 'count' else f'array_{op}'}({values})"


def _float_sum(value: str, fold: _Fold) -> str:
    """Sum floats accurately, since Spark has no compensated sum.

    Adding a large number and subtracting it again rounds a value to a multiple of that number's last bit.
    """
    rounded = [f"({value} + {1.5 * 2 ** (power + 52)!r}D - {1.5 * 2 ** (power + 52)!r}D)" for power in _SPLIT_EXPONENTS]
    parts = [rounded[0], *(f"{finer} - {coarser}" for coarser, finer in pairwise([*rounded, value]))]
    # Splitting infinity gives NaN.
    return f"nanvl({' + '.join(fold('sum', part) for part in reversed(parts))}, {fold('sum', parts[0])})"


def _ascending(keys: Sequence[OrderKey]) -> str:
    """Return one struct whose ascending order is the order of these keys."""
    fields = []
    for key in keys:
        if key.descending and key.type.kind not in _REVERSED:
            raise DmError(f"Spark cannot find the first or last row by a {key.type.kind} in descending order.")
        fields += [f"{key.sql} IS NULL", _REVERSED[key.type.kind].format(key.sql) if key.descending else key.sql]
    return named_struct(fields or ["0"])
