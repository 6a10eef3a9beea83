"""Computes the previous and the shifted spans of a table of spans.

Such a table has the columns `start` and `end`, of one type, and a span excludes its end. A table of bounds has the same
columns: every span lies within one of its rows.
"""

from __future__ import annotations

from dmgen.plan import exprs
from dmgen.plan.exprs import all_of, case, cast, period_end, predicate, shift_by, truncate
from dmgen.plan.nodes import Apply, Expr, Literal, Plan
from dmgen.plan.steps import derive
from dmgen.plan.types import DURATION, INT, MICROSECONDS, TIME, Duration, Grain, Type, common_type

_WHOLE_MONTHS = ("month", "quarter", "year")


def ends_of(spans: Plan) -> tuple[Expr, Expr]:
    return spans.refs["start"], spans.refs["end"]


def with_ends(spans: Plan, start: Expr, end: Expr) -> Plan:
    return derive(spans, {"start": start, "end": end})


def next_value(value: Expr, *, back: bool = False) -> Expr:
    """Return the next period, or the next instant. With `back`, return the one before."""
    grain = value.type.grain
    return shift_by(value, exprs.period_length(grain) if grain else exprs.ONE_MICROSECOND, back=back)


def previous(spans: Plan) -> Plan:
    """Return the spans of equal length just before: by whole months, or else by days, or else by the clock."""
    start, end = ends_of(spans)
    if start.type.is_number:
        return with_ends(spans, _back_by_length(start, end), start)
    if start.type.grain in _WHOLE_MONTHS:
        return with_ends(spans, _back_by_months(start, end, start.type), start)
    type_ = _previous_type(start.type)
    is_whole_months = all_of(predicate("eq", cast(truncate(each, "month"), type_), each) for each in (start, end))
    branches = [(is_whole_months, _back_by_months(start, end, type_))]
    if type_.kind == "time":
        days = _days_between(start, end)
        branches.append((predicate("eq", _back(end, days), start), _back(start, days)))
    return with_ends(spans, case(branches, cast(_back_by_length(start, end), type_)), cast(start, type_))


def previous_bounds(bounds: Plan, step: Expr | None) -> Plan:
    """Return bounds for the result of `previous`. `step` is the least length of a span of numbers."""
    start, end = ends_of(bounds)
    if start.type.is_number:
        assert step
        return with_ends(bounds, _back_by_length(start, end), Apply("subtract", (end, step), end.type))
    last_start = next_value(end, back=True)
    if start.type.grain in _WHOLE_MONTHS:
        return with_ends(bounds, _back_by_months(start, end, start.type), last_start)
    # Months and days vary in length, so a shorter span may reach further back than the longest one.
    type_ = _previous_type(start.type)
    first_whole_month = period_end(truncate(next_value(start, back=True), "month"))
    starts = [cast(_back_by_length(start, end), type_), _back_by_months(first_whole_month, end, type_)]
    if type_.kind == "time":
        starts.append(_back(start, _days_between(start, end)))
    return with_ends(bounds, Apply("least", tuple(starts), type_), cast(last_start, type_))


def shifted(spans: Plan, offset: Literal, *, are_bounds: bool = False) -> Plan:
    """Return the spans, or their bounds, moved by a number or a duration."""
    if offset.type.is_number:
        type_ = common_type(spans.refs["start"].type, offset.type)
        assert type_
        return with_ends(spans, *(Apply("add", (each, offset), type_) for each in ends_of(spans)))
    for part in _parts(offset.value):
        is_by_calendar = spans.refs["start"].type.kind == "time" and not part.value.microseconds
        if is_by_calendar and are_bounds:
            spans = _widened_to_days(spans)
        start, end = ends_of(spans)
        new_start = shift_by(start, part)
        new_end = _end_plus_months(start, end, part) if part.value.months else shift_by(end, part)
        if is_by_calendar:
            # Where the clocks change, both ends may land on one instant.
            new_end = Apply("greatest", (new_end, next_value(new_start)), new_end.type)
        spans = with_ends(spans, new_start, new_end)
    return spans


def _previous_type(type_: Type) -> Type:
    """Return the type of a previous span's ends. Weeks may make up whole months, and the months before those do not."""
    return Type("date", "day") if type_.grain == "week" else type_


def _back(value: Expr, duration: Expr) -> Expr:
    """Subtract a duration that is known to keep the value's grain."""
    return Apply("shift", (value, duration), value.type, "-")


def _days_between(start: Expr, end: Expr) -> Expr:
    days = (truncate(each, "day") if each.type.kind == "time" else each for each in (start, end))
    return Apply("days_between", tuple(days), Type("duration", "day"))


def _back_by_length(start: Expr, end: Expr) -> Expr:
    if start.type.is_number:
        return Apply("subtract", (start, Apply("subtract", (end, start), start.type)), start.type)
    if start.type.kind == "date":
        return _back(start, _days_between(start, end))
    return _back(start, Apply("time_between", (cast(start, TIME), cast(end, TIME)), DURATION))


def _back_by_months(start: Expr, end: Expr, type_: Type) -> Expr:
    first, after = (each if each.type.grain in _WHOLE_MONTHS else truncate(each, "month") for each in (start, end))
    month = exprs.period_length("month")
    months = Apply("repeat_duration", (month, Apply("diff", (first, after), INT, "month")), month.type)
    return cast(_back(first, months), type_)


def _end_plus_months(start: Expr, end: Expr, months: Expr) -> Expr:
    """Move a span's end. If the new month lacks its day, the span runs to that month's end, and so loses no day."""
    moved = shift_by(end, months)
    if end.type.grain in _WHOLE_MONTHS:
        return moved
    conditions = [predicate("lt", *(Apply("part", (each,), INT, "day") for each in (moved, end)))]
    if end.type.kind == "time":
        # A span within one day keeps its hours, on the month's last day.
        conditions.append(predicate("lt", truncate(start, "day"), truncate(end, "day")))
    return case([(all_of(conditions), cast(period_end(truncate(moved, "month")), moved.type))], moved)


def _widened_to_days(bounds: Plan) -> Plan:
    """Round bounds outward to midnight, since adding days or months does not keep the order of times of day."""
    start, end = ends_of(bounds)
    return with_ends(bounds, cast(truncate(start, "day"), start.type), cast(period_end(truncate(end, "day")), end.type))


def _parts(duration: Duration) -> list[Literal]:
    """Split a duration into its months, days and clock time, each with the longest grain that divides it."""
    months, days, microseconds = duration
    parts: dict[Duration, Grain | None] = {
        Duration(months=months): "month" if months % 3 else "quarter" if months % 12 else "year",
        Duration(days=days): "day" if days % 7 else "week",
        Duration(microseconds=microseconds): None if microseconds % MICROSECONDS["h"] else "hour",
    }
    return [Literal(part, Type("duration", grain)) for part, grain in parts.items() if any(part)]
