"""Infers from a chart's plan how to fill periods that have no rows, and whether its first and last are incomplete."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from dmgen.language.evaluation.arithmetic import to_microseconds
from dmgen.library.visuals.lineage import ColumnOrigin, trace_columns
from dmgen.plan import exprs, steps
from dmgen.plan.exprs import all_of, cast, coalesce, column_names, predicate, subexpressions, truncate
from dmgen.plan.gap_filling import GapRule
from dmgen.plan.nodes import Apply, Explode, Expr, Literal, Measure, Plan, Ref, Uses, Window
from dmgen.plan.operators import AGGREGATES
from dmgen.plan.passes.lifting.domain import in_dependency_order
from dmgen.plan.passes.remove_input import without_filters
from dmgen.plan.types import DATE, DURATION, FLOAT, MICROSECONDS, TIME, Grain, Type, list_of

_TOTALS = [op for op, each in AGGREGATES.items() if each.is_zero_when_empty]
# These give zero when all their operands are zero.
_KEEP_ZERO = ("add", "subtract", "negate", "cast", "round", "floor", "ceil", "greatest", "least", "from_microseconds")
# The periods that data can cover only in part.
_GRAINS = ("week", "month", "quarter", "year")
# A weekend is a usual gap in daily data, and an outage is not.
_USUAL_GAP_QUANTILE = 0.9
# Months and years differ a little in length.
_TOLERANCE = Literal(1.1, FLOAT)


class Timeline:
    """A table that is shown along the column `axis`, with a series for each value of the columns `series`."""

    def __init__(self, plan: Plan, axis: str, series: Sequence[str] = ()) -> None:
        self._plan, self._axis, self._series = plan, axis, tuple(series)
        self._paths = trace_columns(plan, None if series else axis)
        self._origins = [path[-1] for path in self._paths]

    @property
    def totals(self) -> tuple[str, ...]:
        """The columns that are counts or sums, and so are zero where there are no rows."""
        return tuple(
            name
            for name in self._plan.refs
            if all(_is_total(each.columns[name]) for each in self._origins)
            if any(each.columns[name].uses & Uses.AGGREGATE for each in self._origins)
        )

    def gaps(self, amounts: Sequence[str], *, fills_zeros: bool, is_stacked: bool) -> GapRule | None:
        """Return how to fill the missing values of the columns `amounts`, or None if nothing is known about them."""
        keys = (self._axis, *self._series)
        if any(each.columns[name].reads_other_rows for each in self._origins for name in keys):
            return None
        step, zero = self._step() if fills_zeros else None, self.totals
        carried = tuple(name for name in self._plan.refs if all(self._is_running(each, name) for each in self._origins))
        if not step or set(amounts).isdisjoint(zero):
            if not is_stacked or set(amounts).isdisjoint(carried):
                return None
            step = None if step == "dates" else step
        from_zero = tuple(name for name in carried if all(_starts_at_zero(path, name) for path in self._paths))
        # A series for each year has no zeros in the other years, nor have actual sales in the months of a forecast.
        within_series = (len(self._origins) > 1 and not carried) or any(map(self._has_dated_series, self._origins))
        return GapRule(self._axis, self._series, zero, carried, from_zero, step, within_series)

    def edges(self, amounts: Sequence[str]) -> Plan | None:
        """Return a table that says whether the first and last period are incomplete, if that lowers an amount."""
        return None if set(amounts).isdisjoint(self.totals) else _edges_plan(self._paths, self._axis)

    def _step(self) -> str | None:
        """Return the step between the values of the axis: a grain, "number", "dates" (to be inferred) or None."""
        type_ = self._plan.refs[self._axis].type
        definitions = [list(subexpressions(each.columns[self._axis])) for each in self._origins]
        if type_.kind == "int":
            is_date_part = all(isinstance(parts[0], Apply) and parts[0].op == "part" for parts in definitions)
            return "number" if is_date_part else None
        if not type_.is_temporal:
            return None
        is_truncated = any(isinstance(part, Apply) and part.op == "truncate" for parts in definitions for part in parts)
        # A plain column of dates may hold one a month.
        return "dates" if type_.grain == "day" and not is_truncated else type_.grain

    def _has_dated_series(self, origin: ColumnOrigin) -> bool:
        series = column_names(*(origin.columns[name] for name in self._series))
        return not set(series).isdisjoint(column_names(origin.columns[self._axis]))

    def _is_running(self, origin: ColumnOrigin, name: str) -> bool:
        """Return whether a column accumulates along the axis, within each series."""
        window = _running_window(origin.columns[name])
        if window is None:
            return False
        axis = set(column_names(origin.columns[self._axis]))
        series = set(column_names(*(origin.columns[each] for each in self._series)))
        ascends = all(not descending and axis & set(column_names(key)) for key, descending in window.order[:1])
        # Series that are looked up from a key, such as a team's name, read other columns than the window does.
        return ascends and bool(window.per) == bool(series) and (axis & set(column_names(*window.per))) <= series


def _is_total(expr: Expr) -> bool:
    """Return whether an expression is zero for a group that has no rows."""
    match expr:
        case Measure():
            return expr.op in _TOTALS and not any(map(_running_window, expr.args))
        case Literal():
            return expr.value == 0 and expr.type.is_number
        case Apply(op="multiply", args=factors):
            others = [each for each in factors if not _is_total(each)]
            return len(others) < len(factors) and not any(each.reads_other_rows for each in others)
        case Apply(op="divide", args=(amount, divisor)):
            return _is_total(amount) and _is_fixed(divisor)
        case Apply(op="case", args=(*branches, otherwise)):
            is_chosen_by_key = not any(condition.reads_other_rows for condition in branches[::2])
            return is_chosen_by_key and all(map(_is_total, (*branches[1::2], otherwise)))
        case Apply(op="coalesce" | "microseconds", args=(amount, *_)):
            return _is_total(amount)
        case Apply():
            return expr.op in _KEEP_ZERO and all(map(_is_total, expr.args))
    return False


def _is_fixed(expr: Expr) -> bool:
    """Return whether it is the same in every row: a constant, or the grand total that `Share` divides by."""
    if isinstance(expr, Window):
        return expr.frame == "all" and expr.op in _TOTALS and not expr.per
    return not isinstance(expr, Ref | Measure) and all(map(_is_fixed, expr.operands))


def _running_window(expr: Expr) -> Window | None:
    """Return the running aggregate that an expression is, scales, or takes the last value of in each group."""
    match expr:
        case Window(frame="running"):
            return expr
        case Measure(op="last" | "max" | "sum", args=(value,), where=None):
            return _running_window(value)
        case Apply(op="multiply" | "divide", args=(value, factor)) if _is_fixed(factor):
            return _running_window(value)
        case Apply(op="multiply", args=(factor, value)) if _is_fixed(factor):
            return _running_window(value)
        case Apply(args=(value,)) if expr.op in _KEEP_ZERO:
            return _running_window(value)
    return None


def _starts_at_zero(path: Sequence[ColumnOrigin], name: str) -> bool:
    """Return whether a running total starts from zero, which is unknown if a later filter hides its first rows."""
    origin, window = next((each, found) for each in path if (found := _running_window(each.columns[name])))
    return window.op in _TOTALS and not origin.conditions


def with_usual_gap(rows: Plan, day: Expr) -> tuple[Plan, Expr]:
    """Return a table with each distinct `day` or hour, and an aggregate of it: the usual microseconds between two."""
    days = steps.summarise(rows, {"day": day}, {})
    this_day = days.refs["day"]
    previous_day = Window("lag", (this_day,), day.type, order=((this_day, False),), reach=1)
    gaps = steps.derive(days, {"gap": _time_between(previous_day, this_day)})
    quantile = Measure("quantile", (gaps.refs["gap"],), FLOAT, detail=_USUAL_GAP_QUANTILE)
    least = Literal(float(MICROSECONDS["h" if day.type.kind == "time" else "d"]), FLOAT)
    return gaps, Apply("multiply", (coalesce(quantile, least), _TOLERANCE), FLOAT)


def _edges_plan(paths: Sequence[Sequence[ColumnOrigin]], axis: str) -> Plan | None:
    """Return one row with the first and last period, and the first and last that the data covers completely.

    A period is covered if its rows come as close to its boundary as the data's days usually are to each other.
    """
    found = [origin for path in paths if (origin := _truncation_origin(path, axis))]
    if len(found) != 1:
        return None
    [origin] = found
    period = origin.columns[axis]
    assert isinstance(period, Apply)
    day = truncate(period.args[0], "day")
    # The data does not end where one category's rows do, so only the inputs that choose dates narrow it.
    rows = _with_inputs_at_all(steps.where(origin.table, all_of(origin.conditions)), dates_too=False)
    gaps, usual_gap = with_usual_gap(_with_inputs_at_all(rows, dates_too=True), day)
    if rows.parameters != gaps.parameters:
        return _summarise_edges(rows, day, period.detail, steps.aggregate_of(gaps, usual_gap))
    # With no choice of dates, the first and last day are all that counts, and the table is read only once.
    first_and_last = Apply("list", exprs.min_and_max(gaps.refs["day"]), list_of(DATE))
    ends = steps.summarise(gaps, {}, {"days": first_and_last, "gap": usual_gap})
    days = Explode(ends, "day", ends.refs["days"])
    return _summarise_edges(days, days.refs["day"], period.detail, days.refs["gap"])


def _truncation_origin(path: Sequence[ColumnOrigin], axis: str) -> ColumnOrigin | None:
    """Return the step at which the axis is computed from finer dates."""
    for origin in path:
        period = origin.columns[axis]
        if isinstance(period, Apply):
            reads_this_table = not period.reads_other_rows and origin.table.refs.keys() >= set(column_names(period))
            is_long_period = period.op == "truncate" and period.detail in _GRAINS
            return origin if is_long_period and reads_this_table and not origin.is_narrowed else None
    return None


def _with_inputs_at_all(rows: Plan, *, dates_too: bool) -> Plan:
    inputs = [
        each
        for each in in_dependency_order(rows.parameters)
        if each.kind != "one" and (dates_too or not each.options.fields[0].type.is_temporal)
    ]
    return reduce(partial(without_filters, keeps_dependents=True), inputs, rows)


def _summarise_edges(rows: Plan, day: Expr, grain: Grain, gap: Expr) -> Plan:
    period = truncate(day, grain)
    from_start = predicate("le", _time_between(period, exprs.period_end(day)), gap)
    to_end = predicate("le", _time_between(day, exprs.period_end(period)), gap)
    measures = {
        "first_period": Measure("min", (period,), period.type),
        "first_complete": Measure("min", (period,), period.type, from_start),
        "last_period": Measure("max", (period,), period.type),
        "last_complete": Measure("max", (period,), period.type, to_end),
    }
    return steps.summarise(rows, {}, measures)


def _time_between(start: Expr, end: Expr) -> Expr:
    """Return the microseconds from one date or time to another."""
    if start.type.kind == "time":
        return cast(to_microseconds(Apply("time_between", (cast(start, TIME), cast(end, TIME)), DURATION)), FLOAT)
    return cast(to_microseconds(Apply("days_between", (start, end), Type("duration", "day"))), FLOAT)
