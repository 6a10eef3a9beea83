"""The dates of a compared span, and how much of it the data covers. logic/compared_dates.js is the page's twin."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from dmgen.errors import ResultTooLarge, Span
from dmgen.library.visuals.compared_spans import Relation, SpanPair
from dmgen.library.visuals.coverage import Coverage
from dmgen.plan.locale import Locale
from dmgen.plan.types import GRAIN_MILLISECONDS
from dmgen.plan.value_format import DisplayColumn, axis_value, display_formatter
from dmgen.views.columns import describe_column
from dmgen.views.view import ViewContext
from dmgen.views.view_data import Dataset, JsonRow
from dmgen.views.words import Translator


class Shortfall(NamedTuple):
    """What the data lacks of the compared and the chosen span."""

    # Whether it has nothing of one of them.
    is_total: bool
    # A sentence for each end of the data that cuts through a span.
    reasons: list[str]


def spans_dataset(pair: SpanPair, span: Span, context: ViewContext) -> Dataset:
    """Return the dataset of `SpanPair.table`."""
    columns = list(map(describe_column, pair.table.fields))
    for column in columns:
        if column.get("grain") == "instant":
            column["pattern"] = context.locale["patterns"]["hour"]
    return context.dataset(pair.table, span, columns)


def coverage_dataset(coverage: Coverage | None, span: Span, context: ViewContext) -> Dataset | None:
    """Return the extent of the data. Where that could reveal rows that an `if` hides, it is that of the input's."""
    if not coverage:
        return None
    is_guarded = any(guard.condition.parameters & coverage.ignored for guard in context.guards)
    if coverage.tested and coverage.tested != coverage.public and not is_guarded:
        with suppress(ResultTooLarge):
            return context.dataset(coverage.tested, span)
    return replace(context, guards=()).dataset(coverage.public, span) if coverage.public else None


def relation_label(relation: Relation | None, translate: Translator) -> str | None:
    labels = {
        "previous": translate("vs previous period"),
        "year": translate("vs last year"),
        "quarter": translate("vs last quarter"),
        "month": translate("vs last month"),
        "week": translate("vs last week"),
    }
    return relation and labels[relation]


def span_name(relation: Relation | None, position: int, translate: Translator) -> str:
    """Return what a chart's legend calls the compared span that has this position."""
    names: dict[Relation | None, str] = {
        "previous": translate("Previous period"),
        "year": translate("Last year"),
        "quarter": translate("Last quarter"),
        "month": translate("Last month"),
        "week": translate("Last week"),
        None: translate("Second comparison") if position else translate("Comparison"),
    }
    return names[relation]


def dates_text(first: str, last: str, column: DisplayColumn, locale: Locale) -> str:
    """Write a span from its first to its last value."""
    return " – ".join(dict.fromkeys(map(display_formatter(column, locale), (first, last))))


def span_text(first: str, last: str, column: DisplayColumn, locale: Locale, translate: Translator) -> str:
    """Write a span of dates, or one of numbers, whose `last` is its excluded end."""
    if "number" not in column:
        return dates_text(first, last, column, locale)
    write = display_formatter(column, locale)
    return translate("{first} to under {last}", first=write(first), last=write(last))


def milliseconds(value: str) -> int:
    """Return a date or time in milliseconds of local time."""
    return math.floor(axis_value(value, DisplayColumn(name="", title="", kind="time", grain="instant")) or 0)


def covered_span(row: JsonRow, column: DisplayColumn) -> tuple[int, int]:
    """Return the span that a source covers: all that is no further from it than its dates usually are apart."""
    first, last, first_period, periods_end = map(milliseconds, row[:4])
    unit = GRAIN_MILLISECONDS[column["grain"]]
    gap = int(row[4] / 1000 // unit) * unit
    return max(first_period, first + unit - gap), min(periods_end, last + gap)


def shortfall(spans: JsonRow, coverage: Dataset | None, locale: Locale, translate: Translator) -> Shortfall:
    """Compare a row of `spans_dataset` with the extent of the data."""
    rows = [row for row in coverage.rows({}) if row[0]] if coverage else []
    if not coverage or not rows:
        return Shortfall(False, [])
    column = coverage.columns[0]
    write, covered = display_formatter(column, locale), [covered_span(row, column) for row in rows]
    pairs = ((spans[0], spans[2]), (spans[3], spans[4]))
    both = [(milliseconds(start), milliseconds(end)) for start, end in pairs if start]
    late = [row[0] for row, (first, _) in zip(rows, covered, strict=True) if min(both)[0] < first]
    early = [row[1] for row, (_, after) in zip(rows, covered, strict=True) if any(end > after for _, end in both)]
    reasons = [translate("The data starts on {date}.", date=write(max(late)))] if late else []
    reasons += [translate("The data ends on {date}.", date=write(min(early)))] if early else []
    is_total = any(all(end <= first or start >= after for first, after in covered) for start, end in both)
    return Shortfall(is_total, reasons)
