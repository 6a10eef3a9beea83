"""Works out which dates a table covers, to tell whether it has the whole of a compared span."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dmgen.library.visuals.compared_spans import SpanPair
from dmgen.library.visuals.date_sources import DateSource, TestedDates, date_sources, finest, option_sources
from dmgen.library.visuals.timeline import with_usual_gap
from dmgen.plan import exprs, steps
from dmgen.plan.exprs import cast, period_end, truncate
from dmgen.plan.nodes import Aggregate, Measure, Parameter, Plan, Projection, Ref, Window
from dmgen.plan.types import Grain, fineness, period_type

_COLUMNS = ("first", "last", "first_period", "periods_end", "gap")


class Coverage(NamedTuple):
    """Tables with a row for each source of dates. Their columns are those of `_source_coverage`."""

    # Of the tables that a view reads. It looks past the filters on the parameters `ignored`.
    tested: Plan | None
    ignored: frozenset[Parameter]
    # Of the column that the input's control shows the extent of anyway.
    public: Plan | None


def coverage_of(pair: SpanPair, tests: Sequence[TestedDates]) -> Coverage:
    """Return the coverage of the dates that are tested against a span.

    The data does not start where one category's rows do. So rows of the input's own table are judged by all of it, and
    those of another table by all that any state selects.
    """
    options = option_sources(pair.parameter)
    groups = [date_sources(each.table, each.dates) for each in tests]
    are_options = [bool(options) and all(_is_among(each, options) for each in group) for group in groups]
    groups = [options if is_own else group for group, is_own in zip(groups, are_options, strict=True)]
    tested = _coverage(pair, [group for group in groups if group])
    public = _coverage(pair, [options]) if tests and options and not pair.parameter.options.parameters else None
    ignored = frozenset[Parameter]().union(*(each.table.parameters for each in tests))
    return Coverage(tested, ignored, public)


def _is_among(source: DateSource, options: Sequence[DateSource]) -> bool:
    """Whether the dates are some of those of the options, or are picked from them, as each customer's first one is."""
    if any(each.includes(source) for each in options):
        return True
    table, dates = source.origin.table, source.original_dates
    if not (isinstance(table, Aggregate | Projection) and isinstance(dates, Ref)):
        return False
    picked = dict(table.columns)[dates.name]
    if not (isinstance(picked, Measure | Window) and picked.op in ("min", "max", "first", "last")):
        return False
    earlier = date_sources(table.input, finest(picked.args[0]))
    return bool(earlier) and all(_is_among(each, options) for each in earlier)


def _coverage(pair: SpanPair, groups: Sequence[Sequence[DateSource]]) -> Plan | None:
    if not groups:
        return None
    span_type = pair.compared.start.type
    has_hours = span_type.kind == "time" and all(each.dates.type.kind == "time" for g in groups for each in g)
    # Data may start or end within its usual gap of a boundary, but only within the month or the step that it reaches.
    step = pair.chosen.start.type.grain if pair.chosen else span_type.grain
    period: Grain = "day" if has_hours else min(step or "month", "month", key=fineness)
    tables = dict.fromkeys(_source_coverage(group, "hour" if has_hours else "day", period) for group in groups)
    return steps.union_of(list(tables), _COLUMNS)


def _source_coverage(sources: Sequence[DateSource], unit: Grain, period: Grain) -> Plan:
    """Return the `first` and `last` day or hour, the periods around them, and the usual `gap` in microseconds."""
    dated = [steps.select(each.table, {"day": cast(truncate(each.dates, unit), period_type(unit))}) for each in sources]
    rows = steps.union_of(dated, ["day"])
    days, gap = with_usual_gap(rows, rows.refs["day"])
    first, last = exprs.min_and_max(days.refs["day"])
    columns = (first, last, truncate(first, period), period_end(truncate(last, period)), gap)
    return steps.summarise(days, {}, dict(zip(_COLUMNS, columns, strict=True)))
