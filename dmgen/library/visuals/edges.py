"""The query that finds whether the data covers the whole of its first and last week, month, quarter or year."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from dmgen.language.arithmetic import to_microseconds
from dmgen.library.visuals.origins import ColumnOrigin, is_per_row
from dmgen.plan import periods, steps
from dmgen.plan.display import MICROSECONDS
from dmgen.plan.exprs import all_of, cast, coalesce, column_names, predicate, truncate
from dmgen.plan.lifting.domain import in_dependency_order
from dmgen.plan.nodes import Apply, Explode, Expr, Literal, Measure, Plan, Window
from dmgen.plan.types import DATE, FLOAT, Grain, Type, list_of
from dmgen.plan.without_input import without_input

_GRAINS = ("week", "month", "quarter", "year")
# A weekend is a usual gap in daily data, and an outage is not.
_USUAL_GAP_QUANTILE = 0.9
# Months and years differ a little in length.
_TOLERANCE = Literal(1.1, FLOAT)


def _edges_plan(paths: Sequence[Sequence[ColumnOrigin]], axis: str) -> Plan | None:
    """One row: the first period, the first that is covered from its start, the last, and the last that is covered to
    its end. A period is covered if its rows come as close to its boundary as the data's days usually are to each other.
    """
    found = [origin for path in paths if (origin := _where_truncated(path, axis))]
    if len(found) != 1:
        return None
    [origin] = found
    period = origin.columns[axis]
    assert isinstance(period, Apply)
    day = truncate(period.args[0], "day")
    # The data does not end where one category's rows do, so only the inputs that choose dates narrow it.
    rows = _with_inputs_at_all(steps.where(origin.table, all_of(origin.conditions)), dates_too=False)
    every_day = steps.summarise(_with_inputs_at_all(rows, dates_too=True), {"day": day}, {})
    gaps = _with_gaps(every_day)
    usual_gap = _usual_gap(gaps.refs["gap"])
    if rows.parameters != every_day.parameters:
        return _summarise_edges(rows, day, period.detail, steps.aggregate_of(gaps, usual_gap))
    # With no choice of dates, the first and last day are all that counts, and the table is read only once.
    first, last = (Measure(op, (gaps.refs["day"],), DATE) for op in ("min", "max"))
    ends = steps.summarise(gaps, {}, {"days": Apply("list", (first, last), list_of(DATE)), "gap": usual_gap})
    days = Explode(ends, "day", ends.refs["days"])
    return _summarise_edges(days, days.refs["day"], period.detail, days.refs["gap"])


def _where_truncated(path: Sequence[ColumnOrigin], axis: str) -> ColumnOrigin | None:
    """The step at which the axis is made from finer dates."""
    for origin in path:
        period = origin.columns[axis]
        if isinstance(period, Apply):
            is_own = is_per_row(period) and origin.table.refs.keys() >= set(column_names(period))
            is_usable = period.op == "truncate" and period.detail in _GRAINS and is_own and not origin.is_narrowed
            return origin if is_usable else None
    return None


def _with_inputs_at_all(rows: Plan, *, dates_too: bool) -> Plan:
    inputs = [
        each
        for each in in_dependency_order(rows.parameters)
        if each.kind != "one" and (dates_too or not each.options.fields[0].type.is_temporal)
    ]
    return reduce(without_input, inputs, rows)


def _summarise_edges(rows: Plan, day: Expr, grain: Grain, gap: Expr) -> Plan:
    period = truncate(day, grain)
    from_start = predicate("le", _time_between(period, periods.period_end(day)), gap)
    to_end = predicate("le", _time_between(day, periods.period_end(period)), gap)
    measures = {
        "first_period": Measure("min", (period,), period.type),
        "first_complete": Measure("min", (period,), period.type, from_start),
        "last_period": Measure("max", (period,), period.type),
        "last_complete": Measure("max", (period,), period.type, to_end),
    }
    return steps.summarise(rows, {}, measures)


def _with_gaps(days: Plan) -> Plan:
    day = days.refs["day"]
    return steps.derive(days, {"gap": _time_between(Window("lag", (day,), DATE, order=((day, False),), reach=1), day)})


def _usual_gap(gaps: Expr) -> Expr:
    usual = Measure("quantile", (gaps,), FLOAT, detail=_USUAL_GAP_QUANTILE)
    return Apply("multiply", (coalesce(usual, Literal(float(MICROSECONDS["d"]), FLOAT)), _TOLERANCE), FLOAT)


def _time_between(start: Expr, end: Expr) -> Expr:
    """The microseconds from one date to another."""
    return cast(to_microseconds(Apply("days_between", (start, end), Type("duration", "day"))), FLOAT)
