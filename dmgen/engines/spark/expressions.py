"""Aggregates and windows in Spark's SQL."""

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

# A float is cut at these powers of two, and parts of one size add up exactly, in whatever order they come.
_SPLIT_EXPONENTS = (78, 52, 26, 0, -26, -52, -78)
_REVERSED = {
    "bool": "NOT {0}",
    "date": "- unix_date({0})",
    "time": "- unix_micros({0})",
    "duration": "- ({0}).total",
    "text": "translate(hex({0}), '0123456789ABCDEF', 'FEDCBA9876543210') || 'G'",
    **dict.fromkeys(("int", "float", "decimal"), "- {0}"),
}
# The aggregate `op` of a value for each row.
_Fold = Callable[[str, str], str]


class SparkExpressionWriter(ExpressionWriter):
    _dialect: SparkDialect

    def __init__(
        self, source: Relation, dialect: SparkDialect, relation: Callable[[Plan], Relation], borrowing: DuckDbUdfs
    ) -> None:
        super().__init__(source, dialect, relation)
        self._udfs = borrowing

    def _scalar(self, expr: Apply, args: list[str]) -> str:
        if writer := native_writer(expr, self._dialect.zone):
            return scalar_sql(expr, args, self._dialect, writer)
        return self._udfs.apply(expr, args)

    def _measure(self, measure: Measure) -> str:
        if measure.op in ("first", "last"):
            return self._first_or_last(measure)
        if measure.op == "listing":
            placed = named_struct([_ascending(self._source.order), value := self.value(measure.args[0])])
            return f"CASE WHEN count({value}) > 0 THEN array_join(sort_array(collect_list({placed})).f1, ', ') END"
        return self._aggregate(measure, "")

    def _filter(self, where: Expr | None) -> str:
        # Not every version takes FILTER in a window, so the values are left out instead.
        return ""

    def _aggregate(self, expr: Measure | Window, over: str) -> str:
        args = [self._only_where(expr, sql) for sql in [*map(self.value, expr.args)] or ["1"]]
        floats = [f"CAST({sql} AS DOUBLE)" for sql in args]
        match expr.op:
            case "count_distinct" if over:
                # Zero has a sign, which a set would tell apart.
                return f"size(collect_set({args[0]}{' + 0D' * (expr.args[0].type == FLOAT)}){over})"
            case "count_distinct":
                return f"count(DISTINCT {args[0]})"
            case "quantile":
                return f"percentile({floats[0]}, {expr.detail}D){over}"
            case "stddev":
                return f"stddev_samp({floats[0]}){over}"
            case "corr":
                x, y = (f"CASE WHEN {other} IS NOT NULL THEN {own} END" for own, other in (floats, floats[::-1]))
                spread = f"nullif(stddev_pop({x}){over} * stddev_pop({y}){over}, 0)"
                return f"nullif(covar_pop({x}, {y}){over} / {spread}, CAST('nan' AS DOUBLE))"
        return self._folded(expr, args[0], lambda op, sql: f"{op}({sql}){over}")

    def _folded(self, expr: Measure | Window, value: str, fold: _Fold) -> str:
        if expr.op not in ("sum", "mean"):
            return fold(expr.op, value)
        if expr.args[0].type == FLOAT:
            total = _float_sum(value, fold)
        else:
            total = fold("sum", f"CAST({value} AS {self._dialect.type(decimal(expr.args[0].type.scale))})")
        return (
            f"coalesce({total}, 0)"
            if expr.op == "sum"
            else f"(CAST({total} AS DOUBLE) / nullif({fold('count', value)}, 0))"
        )

    def _first_or_last(self, expr: Measure | Window) -> str:
        place = self._only_where(expr, _ascending([*self.sort_keys(expr.order), *self._source.order]))
        return f"{'min_by' if expr.op == 'first' else 'max_by'}({self.value(expr.args[0])}, {place})"

    def _window_order(self, keys: list[OrderKey]) -> str:
        return order_by(keys) or " ORDER BY NULL"

    def _first_or_last_window(self, window: Window, partition: str, ordered: str) -> str:
        over = partition if window.frame == "all" else f"{ordered} ROWS UNBOUNDED PRECEDING"
        return f"{self._first_or_last(window)} OVER ({over})"

    def _calendar_window(self, window: Window, reach: Duration, partition: str) -> str:
        [(axis, _)] = window.order
        moment, value, sign = (
            self._unix_microseconds(axis),
            self.value(window.args[0]),
            1 if window.op == "lead" else -1,
        )
        is_moving, place = window.frame == "moving", _ascending(self._source.order)
        clock = reach.microseconds - is_moving

        def over(least: int, most: int) -> str:
            ends = sorted([0 if is_moving else sign * least, sign * most])
            frame = " AND ".join(f"{abs(end)}L {'PRECEDING' if end < 0 else 'FOLLOWING'}" for end in ends)
            return f" OVER ({partition} ORDER BY {moment} RANGE BETWEEN {frame})"

        length = reach.days * DAY_MICROSECONDS + clock
        if not reach.months and (not reach.days or axis.type.kind == "date" or self._dialect.zone == "UTC"):
            frame = over(length, length)
            sql = self._aggregate(window, frame) if is_moving else f"min_by({value}, {place}){frame}"
        else:
            # Spark's frames have one length, and months and days do not. So a wider one is collected, and narrowed.
            by_calendar = Literal(reach._replace(microseconds=0), DURATION)
            far = self._unix_microseconds(Apply("shift", (axis, by_calendar), axis.type, "+" if sign > 0 else "-"))
            slack = 3 * DAY_MICROSECONDS if reach.months else DAY_MICROSECONDS // 8
            frame = over(
                length + reach.months * 28 * DAY_MICROSECONDS - slack,
                length + reach.months * 31 * DAY_MICROSECONDS + slack,
            )
            values = {
                "near": f"collect_list({named_struct([moment, place, value])}){frame}",
                "far": f"{far} + {sign * clock}",
            }
            first = "array_min(filter(bound.near, other -> other.f0 = bound.far)).f2"
            sql = self._dialect.with_bindings(
                values, self._folded(window, "other.f2", _over_near_rows) if is_moving else first
            )
        return f"CASE WHEN {moment} IS NOT NULL THEN {sql} END"

    def _unix_microseconds(self, moment: Expr) -> str:
        sql = self.value(moment)
        return f"(unix_date({sql}) * {DAY_MICROSECONDS})" if moment.type.kind == "date" else f"unix_micros({sql})"


def _over_near_rows(op: str, sql: str) -> str:
    values = f"array_compact(transform(filter(bound.near, other -> other.f0 >= bound.far), other -> {sql}))"
    if op == "sum":
        return f"aggregate(slice({values}, 2, size({values})), get({values}, 0), (total, more) -> total + more)"
    return f"{'size' if op == 'count' else f'array_{op}'}({values})"


def _float_sum(value: str, fold: _Fold) -> str:
    """Spark has no compensated sum. Adding a large number and taking it away again rounds to a multiple of its unit."""
    rounded = [f"({value} + {1.5 * 2 ** (cut + 52)!r}D - {1.5 * 2 ** (cut + 52)!r}D)" for cut in _SPLIT_EXPONENTS]
    parts = [rounded[0], *(f"{finer} - {coarser}" for coarser, finer in pairwise([*rounded, value]))]
    # The parts of infinity are no numbers.
    return f"nanvl({' + '.join(fold('sum', part) for part in reversed(parts))}, {fold('sum', parts[0])})"


def _ascending(keys: Sequence[OrderKey]) -> str:
    """One value that puts rows in the order of these keys."""
    fields = []
    for key in keys:
        if key.descending and key.type.kind not in _REVERSED:
            raise DmError(f"Spark cannot find the first or last row by a {key.type.kind} in descending order.")
        fields += [f"{key.sql} IS NULL", _REVERSED[key.type.kind].format(key.sql) if key.descending else key.sql]
    return named_struct(fields or ["0"])
