"""Compiles expressions, including aggregates, windows and subqueries, to SQL."""

from __future__ import annotations

import math
from collections.abc import Callable

from dmgen.engines.sql.dialect import SqlDialect
from dmgen.engines.sql.query_builder import OrderKey, Relation, order_by
from dmgen.engines.sql.scalars import scalar_sql
from dmgen.engines.sql.scalars.logic import NULLABLE_PREDICATES, plain_equality
from dmgen.engines.sql.scalars.strings import TOO_LONG
from dmgen.errors import DmError
from dmgen.language import limits
from dmgen.plan.exprs import TRUE, all_of, is_not_null
from dmgen.plan.nodes import Apply, Cell, Expr, InTable, Literal, Measure, Plan, Ref, SortKeys, Window
from dmgen.plan.operators import DEFAULT_SEPARATOR, NAN_AS_INFINITY
from dmgen.plan.types import DURATION, FLOAT, NULL, TEXT, Duration

# {over} is the FILTER and OVER clauses.
_AGGREGATES = {
    "count": "count({0}){over}",
    "count_distinct": "count(DISTINCT {0}){over}",
    "sum": "coalesce({sum}({0}){over}, 0)",
    "mean": "(CAST({sum}({0}){over} AS DOUBLE) / nullif(count({0}){over}, 0))",
    "min": "min({0}){over}",
    "max": "max({0}){over}",
    "quantile": "quantile_cont(CAST({0} AS DOUBLE), {detail}){over}",
}
# The aggregates that measure a spread. DuckDB's own lose digits if the values are large and close together, so they get
# each value's distance from one of the others. {sorted} keeps the last digits independent of thread timing.
_SPREADS = {
    "stddev": "stddev_samp({0}{sorted}){over}",
    "corr": "nullif(corr({0}, {1}{sorted}){over}, CAST('nan' AS DOUBLE))",
}


class ExpressionWriter:
    """Writes expressions over the rows of `source`. `relation` compiles the table of a subquery."""

    def __init__(self, source: Relation, dialect: SqlDialect, relation: Callable[[Plan], Relation]) -> None:
        self._source = source
        self._dialect = dialect
        self._relation = relation

    def value(self, expr: Expr) -> str:
        """Return the SQL for an expression's value."""
        if expr.type == NULL and not isinstance(expr, Measure):
            return "NULL"
        match expr:
            case Literal():
                return self._dialect.literal(expr.value, expr.type)
            case Ref():
                return self._source.columns[expr.name]
            case Apply() if expr.op in NULLABLE_PREDICATES:
                return f"coalesce({self.condition(expr)}, FALSE)"
            case Apply():
                return self._apply(expr, [self.value(arg) for arg in expr.args])
            case Measure(op="sum") if expr.detail == NAN_AS_INFINITY:
                # NaN is greater than every other float.
                return f"least({self._measure(expr)}, {self._dialect.literal(math.inf, FLOAT)})"
            case Measure():
                return self._measure(expr)
            case Window():
                return self._window(expr)
            case Cell():
                table = self._relation(expr.table)
                return f"(SELECT {_only_column(table)} FROM {table.name})"
            case InTable():
                return self._in_table(expr)
        raise AssertionError(f"{expr!r} should have been lifted")

    def condition(self, expr: Expr) -> str:
        """Return SQL for a context where null counts as false. It is simpler, so the engine can optimise it."""
        if not isinstance(expr, Apply) or not (expr.op in NULLABLE_PREDICATES or expr.op == "eq"):
            return self.value(expr)
        args = [self.condition(arg) if expr.op in ("and", "or") else self.value(arg) for arg in expr.args]
        return plain_equality(expr, args) or self._apply(expr, args)

    def sort_keys(self, keys: SortKeys) -> list[OrderKey]:
        """Compile sort keys, leaving out the constant ones."""
        varying = ((key, descending) for key, descending in keys if key.uses and key.type != NULL)
        return [OrderKey(self.value(key), key.type, descending) for key, descending in varying]

    def _apply(self, expr: Apply, args: list[str]) -> str:
        sql = self._scalar(expr, args)
        if len(sql) > limits.COMPILED_CHARACTERS:
            hint = "compute a part of it as a column first, with `Derive`"
            size = f"{limits.COMPILED_CHARACTERS:,} characters"
            raise DmError(f"An expression here exceeds the limit of {size} when it is compiled to SQL.", hint=hint)
        return sql

    def _scalar(self, expr: Apply, args: list[str]) -> str:
        return scalar_sql(expr, args, self._dialect)

    def _in_table(self, expr: InTable) -> str:
        table, value = self._relation(expr.table), self.value(expr.value)
        column = _only_column(table)
        has_null = f"EXISTS (SELECT 1 FROM {table.name} WHERE {column} IS NULL)"
        if expr.table.fields[0].type == NULL:
            return f"({value} IS NULL AND {has_null})"
        is_among = f"{value} IN (SELECT {column} FROM {table.name} WHERE {column} IS NOT NULL)"
        return f"CASE WHEN {value} IS NULL THEN {has_null} ELSE {is_among} END"

    def _measure(self, measure: Measure) -> str:
        if measure.op in ("first", "last"):
            order = order_by([*self.sort_keys(measure.order), *self._source.order])
            return f"{measure.op}({self.value(measure.args[0])}{order}){self._filter(measure.where)}"
        if measure.op == "listing":
            return self._listing(measure, "")
        return self._aggregate(measure, self._filter(measure.where))

    def _listing(self, expr: Measure | Window, over: str) -> str:
        """Write `Concat`, which fails where its result is too long."""
        separator = self._dialect.literal(DEFAULT_SEPARATOR if expr.detail is None else expr.detail, TEXT)
        joined = self._joined(expr, self._only_where(expr, self.value(expr.args[0])), separator, over)
        return self._dialect.error_if(f"{self._dialect.byte_length}({joined}) > {limits.TEXT_BYTES}", TOO_LONG, joined)

    def _joined(self, expr: Measure | Window, value: str, separator: str, over: str) -> str:
        order = "" if over else order_by([*self.sort_keys(expr.order), *self._source.order])
        return f"string_agg({value}, {separator}{order}){over}"

    def _aggregate(self, expr: Measure | Window, over: str) -> str:
        # The engine computes an argument before it applies FILTER, so an excluded row could raise an error.
        values = ((arg, self.value(arg)) for arg in expr.args)
        args = [self._only_where(expr, sql) if isinstance(arg, Apply) else sql for arg, sql in values] or ["*"]
        if expr.op in _SPREADS:
            return self._spread(expr, args, over)
        sum_function = "fsum" if expr.args and expr.args[0].type == FLOAT else "sum"
        return _AGGREGATES[expr.op].format(*args, over=over, sum=sum_function, detail=expr.detail)

    def _spread(self, expr: Measure | Window, args: list[str], over: str) -> str:
        values = [
            f"CAST({sql} AS {self._dialect.type(FLOAT if arg.type == NULL else arg.type)})"
            for sql, arg in zip(args, expr.args, strict=True)
        ]
        if isinstance(expr, Measure):
            return (
                self._group_stddev(values[0], over)
                if len(values) == 1
                else self._group_corr(values[0], values[1], over)
            )
        distances = [f"CAST({value} - {self._first_counted(expr, value)} AS DOUBLE)" for value in values]
        by_value = order_by(self.sort_keys(tuple((arg, False) for arg in expr.args))) if expr.frame == "all" else ""
        return _SPREADS[expr.op].format(*distances, sorted=by_value, over=over)

    def _group_stddev(self, value: str, over: str) -> str:
        distances = "list_transform(bound.items, lambda item: CAST(item - bound.low AS DOUBLE))"
        spread = f"list_stddev_samp({distances})"
        return self._dialect.with_bindings(
            {"items": f"list_sort(list({value}){over})", "low": f"min({value}){over}", "high": f"max({value}){over}"},
            f"CASE WHEN isfinite(CAST(bound.high - bound.low AS DOUBLE)) THEN {spread} END",
        )

    def _group_corr(self, x: str, y: str, over: str) -> str:
        """Write a correlation as the cosine between the two lists of distances from their means."""
        bind = self._dialect.with_bindings
        pairs = f"list({{'x': {x}, 'y': {y}}}){over}"
        complete = f"list_sort(list_filter({pairs}, lambda pair: pair.x IS NOT NULL AND pair.y IS NOT NULL))"
        distances = {
            name: f"list_transform(bound.pairs, lambda pair: CAST(pair.{name} - bound.pairs[1].{name} AS DOUBLE))"
            for name in "xy"
        }
        means = {f"mean_{name}": f"list_avg(bound.{name})" for name in "xy"}
        x, y = (f"list_transform(bound.{name}, lambda item: item - bound.mean_{name})" for name in "xy")
        norms = "sqrt(list_dot_product(bound.x, bound.x)) * sqrt(list_dot_product(bound.y, bound.y))"
        result = bind({"x": x, "y": y}, f"list_dot_product(bound.x, bound.y) / nullif({norms}, 0)")
        with_means = bind({"x": "bound.x", "y": "bound.y"} | means, result)
        return f"nullif({bind({'pairs': complete}, bind(distances, with_means))}, CAST('nan' AS DOUBLE))"

    def _first_counted(self, window: Window, value: str) -> str:
        """Select the value in the first row that the window counts in this partition. Every frame has that row."""
        is_counted = all_of([window.where or TRUE, *map(is_not_null, window.args)])
        keys = window.order if window.frame != "all" else tuple((arg, False) for arg in window.args)
        order = order_by([*self.sort_keys(keys), *(self._source.order if window.frame != "all" else ())])
        return self._in_partition(window, f"first({value}{order}){self._filter(is_counted)}")

    def _only_where(self, expr: Measure | Window, sql: str) -> str:
        return f"CASE WHEN {self.condition(expr.where)} THEN {sql} END" if expr.where else sql

    def _filter(self, where: Expr | None) -> str:
        return f" FILTER (WHERE {self.condition(where)})" if where else ""

    def _window(self, window: Window) -> str:
        per = ", ".join(self.value(key) for key in window.per if key.uses and key.type != NULL)
        partition = f"PARTITION BY {per}" if per else ""
        if isinstance(window.reach, Duration):
            return self._calendar_window(window, window.reach, partition)
        keys = self.sort_keys(window.order)
        ordered = partition + self._window_order(keys if window.op == "rank" else [*keys, *self._source.order])
        if window.op in ("row_number", "rank"):
            return f"{window.op}() OVER ({ordered})"
        if window.op in ("lag", "lead"):
            return f"{window.op}({self.value(window.args[0])}, {window.reach}) OVER ({ordered})"
        if window.op in ("first", "last"):
            return self._first_or_last_window(window, partition, ordered)
        if window.op == "listing":
            return self._listing(window, f" OVER ({ordered} {_ordered_frame(window)})")
        start = f"{window.reach - 1}" if window.frame == "moving" else "UNBOUNDED"
        over = partition if window.frame == "all" else f"{ordered} ROWS {start} PRECEDING"
        return self._aggregate(window, f"{self._filter(window.where)} OVER ({over})")

    def _window_order(self, keys: list[OrderKey]) -> str:
        return order_by(keys)

    def _first_or_last_window(self, window: Window, partition: str, ordered: str) -> str:
        # The value is wrapped in a struct, so that IGNORE NULLS skips only the rows that `where` excludes.
        is_included = self.condition(window.where) if window.where else "TRUE"
        wrapped = f"CASE WHEN {is_included} THEN {{'v': {self.value(window.args[0])}}} END"
        return f"({window.op}_value({wrapped} IGNORE NULLS) OVER ({ordered} {_ordered_frame(window)})).v"

    def _calendar_window(self, window: Window, reach: Duration, partition: str) -> str:
        """Write a window whose reach is a duration instead of a number of rows."""
        [(axis, _)] = window.order
        sql_type = "TIMESTAMP" if axis.type.kind == "date" else self._dialect.timestamp_type
        timestamp = f"CAST({self.value(axis)} AS {sql_type})"
        if window.frame != "moving":
            offset = f"{'-' if window.op == 'lag' else '+'} {self._dialect.literal(reach, DURATION)}"
            return self._calendar_lookup(window, timestamp, f"{timestamp} {offset}")
        start = self._dialect.literal(reach._replace(microseconds=reach.microseconds - 1), DURATION)
        over = f" OVER ({partition} ORDER BY {timestamp} RANGE {start} PRECEDING)"
        # Finding the frames is most of the work, and a separate sum and count would each do it.
        mean = f"{'favg' if window.args[0].type == FLOAT else 'avg'}({self.value(window.args[0])}){over}"
        sql = mean if window.op == "mean" else self._aggregate(window, over)
        return f"CASE WHEN {timestamp} IS NOT NULL THEN {sql} END"

    def _calendar_lookup(self, window: Window, timestamp: str, wanted: str) -> str:
        """Select the value in the first row at the `wanted` time. A join is ten times as fast as a window frame."""
        first = f"first({self.value(window.args[0])}{order_by(self._source.order)})"
        return self._in_partition(window, first, (timestamp, wanted))

    def _in_partition(self, window: Window, aggregate: str, time: tuple[str, str] | None = None) -> str:
        """Select an aggregate of this row's partition. `time` is the SQL of each row's time, and of the one wanted."""
        per = {f"per{n}": self.value(key) for n, key in enumerate(window.per) if key.uses and key.type != NULL}
        keys = [f"{sql} AS {name}" for name, sql in per.items()]
        tests = [f"{name} IS NOT DISTINCT FROM {sql}" for name, sql in per.items()]
        if time:
            keys.append(f"{time[0]} AS row_time")
            tests.insert(0, f"row_time = {time[1]}")
        rows = f"SELECT {', '.join([*keys, f'{aggregate} AS found'])} FROM {self._source.name} GROUP BY ALL"
        return f"(SELECT found FROM ({rows}) WHERE {' AND '.join(tests) or 'TRUE'})"


def _ordered_frame(window: Window) -> str:
    return f"ROWS BETWEEN UNBOUNDED PRECEDING AND {'UNBOUNDED FOLLOWING' if window.frame == 'all' else 'CURRENT ROW'}"


def _only_column(table: Relation) -> str:
    [column] = table.columns.values()
    return column
