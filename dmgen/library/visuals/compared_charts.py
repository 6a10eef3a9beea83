"""`compare =` on a Line, an Area or a Bar: the same series over another span, to be drawn under the chosen periods."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.span_arithmetic import next_value
from dmgen.library.visuals.compared_spans import ComparedSpan, SpanPair, compared_span, one_for_each
from dmgen.library.visuals.coverage import Coverage, coverage_of
from dmgen.library.visuals.date_sources import finest
from dmgen.library.visuals.lineage import trace_columns
from dmgen.library.visuals.timeline import Timeline
from dmgen.plan import exprs, nodes, steps
from dmgen.plan.exprs import all_of, any_of, case, cast, column_names, integer, predicate, truncate
from dmgen.plan.gap_filling import GapRule
from dmgen.plan.nodes import Apply, Expr, Literal, Measure, Plan, Ref, Window
from dmgen.plan.types import DATE, GRAIN_MONTHS, INT, TEXT, TIME, Grain, Type, fineness

MAX_OVERLAYS = 2
_CALENDAR_GRAINS = ("month", "quarter", "year")

ChannelNames = Mapping[str, tuple[str, ...]]


class Overlay(NamedTuple):
    """A chart's series over a compared span."""

    # The role of its table, whose last column is for the view to write each row's real dates into.
    role: str
    channels: ChannelNames
    gaps: GapRule | None
    pair: SpanPair
    coverage: Coverage
    # The pair's table, and how far the span moves: by `months`, and by the time from `origin` to `target`.
    spans: Plan
    # Whether its rows were moved before they were grouped. If not, the view moves its periods.
    is_moved: bool
    # Its name in the legend, if the author gave one.
    versus: str | None


def overlays(
    compare: Argument, versus: Argument | None, plan: Plan, channels: ChannelNames, options: Mapping[str, Any]
) -> tuple[dict[str, Plan], list[Overlay]]:
    """Return the tables by role, and an overlay for each item of `compare`."""
    items = compare.items()
    if len(items) > MAX_OVERLAYS:
        raise compare.error(f"A chart can show {MAX_OVERLAYS} comparisons, and this has {len(items)}.")
    plan, channels = _compared_series(compare, plan, channels, options)
    [axis] = channels["x"]
    gaps = Timeline(plan, axis, channels.get("color", ())).gaps(channels["y"], fills_zeros=True, is_stacked=False)
    dates = steps.unused_name("compared", plan.refs, "_")
    tables: dict[str, Plan] = {}
    found = []
    for item, label in zip(items, one_for_each(versus, len(items)), strict=True):
        span = _span_of_dates(item, options)
        earlier, grain = span.apply_to(plan), plan.refs[axis].type.grain
        spans = _with_offset(span.pair, "day", by_months=grain != "week")
        moved = _moved(earlier, axis, spans) if grain and _cuts_periods(span.pair, grain) else None
        if not moved:
            spans = _with_offset(span.pair, grain, by_months=grain != "week")
        tables[role := f"compare {len(tables)}"] = steps.derive(moved or earlier, {dates: Literal(None, TEXT)})
        coverage = coverage_of(span.pair, span.tested_dates(plan))
        shown, name = {**channels, "dates": (dates,)}, label.constant("text") if label else None
        found.append(Overlay(role, shown, gaps, span.pair, coverage, spans, bool(moved), name))
    return tables, found


def _span_of_dates(item: Argument, options: Mapping[str, Any]) -> ComparedSpan:
    span = compared_span(item)
    if not span or not span.pair.compared.start.type.is_temporal:
        hint = "write `Previous(when)` or `when - 1y`; for a fixed level, put a `Rule` in a `Layer`"
        raise item.type_error("a span of dates for `compare`", hint)
    if (name := span.pair.parameter.name) == options.get("select", [None])[0]:
        message = f"A chart that chooses `{name}` shows all its dates, so it has no span to compare."
        raise item.error(message, "leave out `select` or `compare`")
    return span


def _compared_series(
    compare: Argument, plan: Plan, channels: ChannelNames, options: Mapping[str, Any]
) -> tuple[Plan, ChannelNames]:
    """Return what the overlay draws: each series of the chart, or the height of their stack."""
    if len(channels["x"]) > 1 or not plan.refs[channels["x"][0]].type.is_temporal or options.get("horizontal"):
        raise compare.error("`compare` needs dates along `x`.", "write `x = Month(:date)`")
    if "facet" in channels:
        raise compare.error("A chart with `facet` cannot have `compare`.", "use `color`, or a chart in a `for` loop")
    kept = {channel: names for channel, names in channels.items() if channel in ("x", "y", "color")}
    kind, stack = compare.call.name, options.get("stack", "stacked")
    has_series = "color" in kept or len(kept["y"]) > 1
    if kind == "Line" or not has_series or (kind == "Area" and stack == "overlaid"):
        return steps.keep_columns(plan, dict.fromkeys(name for names in kept.values() for name in names)), kept
    if stack != "stacked" or len(kept["y"]) > 1:
        message = f"One dashed line cannot stand for these series of `{kind}`."
        raise compare.error(message, "use `Line`, which compares each series, or stack them by `color`")
    axis, amount = (plan.refs[kept[channel][0]] for channel in "xy")
    height = steps.summarise(plan, {axis.name: axis}, {amount.name: Measure("sum", (amount,), amount.type)})
    return height, {"x": kept["x"], "y": kept["y"]}


def _cuts_periods(pair: SpanPair, grain: Grain) -> bool:
    """Whether the two spans can start at different places within their weeks, months, quarters or years."""
    assert pair.chosen
    steps_ = [each.start.type.grain for each in (pair.compared, pair.chosen)]
    if grain == "week":
        return pair.relation != "week" and steps_ != ["week", "week"]
    if grain not in _CALENDAR_GRAINS:
        return False
    if pair.relation in GRAIN_MONTHS:
        return GRAIN_MONTHS[pair.relation] < GRAIN_MONTHS[grain]
    return any(fineness(step) > fineness(grain) for step in steps_)


def _with_offset(pair: SpanPair, unit: Grain | None, *, by_months: bool) -> Plan:
    """Add how far the compared span's first `unit` is from the chosen span's, in months if the spans are that apart."""
    table = pair.table
    type_ = TIME if any(each.type.kind == "time" for each in table.fields) or unit in (None, "hour") else DATE
    start, end, chosen_start, chosen_end = (
        cast(table.refs[name], type_) for name in ("start", "end", "chosen_start", "chosen_end")
    )
    origin, target = (truncate(each, unit) if unit else each for each in (start, chosen_start))
    months = Apply("diff", (truncate(origin, "month"), truncate(target, "month")), INT, "month")
    is_months: Expr = exprs.TRUE
    if unit not in _CALENDAR_GRAINS:

        def moves(old: Expr, new: Expr) -> Expr:
            return predicate("eq", Apply("shift", (new, _months(months)), type_, "-"), old)

        # A span that ends with a month's last day may have moved either its end or that day.
        ends = [moves(end, chosen_end), moves(next_value(end, back=True), next_value(chosen_end, back=True))]
        is_months = all_of([moves(start, chosen_start), any_of(ends)]) if by_months else exprs.FALSE
    offset = {"months": case([(is_months, months)], integer(0)), "origin": case([(is_months, target)], origin)}
    return steps.derive(table, offset | {"target": target})


def _months(count: Expr) -> Expr:
    month = exprs.period_length("month")
    return Apply("repeat_duration", (month, count), month.type)


def _moved(plan: Plan, axis: str, spans: Plan) -> Plan | None:
    """Group the rows by the period that their dates move into, so that each has the days of the one drawn above it.

    Return None if the rows were grouped before they were filtered, or if a later step needs the real period.
    """
    if not isinstance(plan, nodes.Step) or plan.parameters.isdisjoint(spans.parameters):
        return None
    others = [each for each in plan.children if isinstance(each, Expr)]
    if isinstance(plan, nodes.Projection | nodes.Aggregate):
        period = dict(plan.columns)[axis]
        others = [expr for name, expr in plan.columns if name != axis]
        if isinstance(plan, nodes.Aggregate) and (dates := _finer_dates(plan.input, period)):
            keys = dict(plan.keys) | {axis: _moved_period(dates, period.type, spans)}
            return plan.with_(keys=tuple(keys.items())) if axis in dict(plan.keys) else None
        if not isinstance(period, Ref):
            return None
        axis = period.name
    if not isinstance(plan, nodes.Sort) and axis in column_names(*map(_without_order, others)):
        return None
    moved = _moved(plan.input, axis, spans) if axis in plan.input.refs else None
    return moved and plan.with_(input=moved)


def _finer_dates(table: Plan, period: Expr) -> Expr | None:
    """Return the days or times that a period is computed from, if the table still has them."""
    dates = finest(period)
    if fineness(dates.type.grain) >= fineness("day"):
        return dates
    if not isinstance(dates, Ref):
        return None
    for origin in trace_columns(table, None)[0]:
        source = finest(origin.columns[dates.name])
        if source.type.is_temporal and fineness(source.type.grain) >= fineness("day"):
            return next((table.refs[name] for name, each in origin.columns.items() if each == source), None)
    return None


def _moved_period(dates: Expr, type_: Type, spans: Plan) -> Expr:
    assert type_.grain
    days = Apply("days_between", (spans.refs["origin"], spans.refs["target"]), Type("duration", "day"))
    moved = truncate(dates, "day")
    for duration in (_months(spans.refs["months"]), days):
        moved = exprs.shift_by(moved, steps.cell(steps.select(spans, {"offset": duration})))
    return truncate(moved, type_.grain)


def _without_order(expr: Expr) -> Expr:
    """Remove the order of windows and aggregates, which moving every date keeps."""

    def unordered(part: Expr) -> Expr | None:
        return _without_order(part.with_(order=())) if isinstance(part, Window | Measure) and part.order else None

    return exprs.replace_subexpressions(expr, unordered)
