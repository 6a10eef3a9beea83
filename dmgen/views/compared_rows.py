"""Puts the rows of a compared span under the chosen periods. The page script's logic/compared_rows.js is its twin.

Times are milliseconds of local time.
"""

from __future__ import annotations

from calendar import monthrange
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from dmgen.graph.result import ParameterState
from dmgen.language.document import Visual
from dmgen.library.visuals.compared_charts import Overlay
from dmgen.plan.gap_filling import AddedRow, GapFillSpec, infer_step, with_gaps_filled
from dmgen.plan.types import DATE, GRAIN_MILLISECONDS, GRAIN_MONTHS
from dmgen.plan.value_format import DisplayColumn
from dmgen.views.compared_dates import coverage_dataset, covered_span, dates_text, milliseconds, span_name
from dmgen.views.periods import possible_values
from dmgen.views.view import ViewContext
from dmgen.views.view_data import Dataset, JsonRow

_EPOCH = datetime(1970, 1, 1)
# The options of a chart that its overlays follow.
_SHARED_OPTIONS = (
    "axis",
    "colors",
    "palette",
    "curve",
    "legend",
    "totals",
    "x_format",
    "y_format",
    "y_log",
    "x_range",
    "y_range",
)


def overlay_layers(layer: Visual, context: ViewContext) -> list[Visual]:
    """Return a layer for each span that a chart is compared with."""
    overlays: Sequence[Overlay] = layer.options.get("overlays", ())
    if not overlays:
        return []
    numbered = enumerate(overlays)
    names = [each.versus or span_name(each.pair.relation, position, context.translate) for position, each in numbered]
    channels = layer.options["channels"]
    shared = {name: layer.options[name] for name in _SHARED_OPTIONS if name in layer.options}
    has_series = "color" in channels or len(channels["y"]) > 1
    is_stack = layer.kind == "Area" and has_series and layer.options.get("stack") != "overlaid"
    shared |= {"span_names": names, "has_series_legend": has_series, "is_over_fill": layer.kind == "Bar" or is_stack}
    return [
        replace(
            layer,
            kind="Comparison",
            id=None,
            tables={"data": layer.tables[each.role]},
            options=shared | {"overlay": each, "span_name": name, "channels": each.channels, "gaps": each.gaps},
        )
        for each, name in zip(overlays, names, strict=True)
    ]


class ComparedRows:
    """Moves an overlay's rows along the axis, which is their first column, and writes their dates into the last."""

    def __init__(self, layer: Visual, dataset: Dataset, filling: GapFillSpec | None, context: ViewContext) -> None:
        overlay: Overlay = layer.options["overlay"]
        self._dataset, self._filling, self._context, self._is_moved = dataset, filling, context, overlay.is_moved
        self._name = dataset.columns[-1]["title"] = layer.options["span_name"]
        self._spans = context.dataset(overlay.spans, layer.span)
        self._coverage = coverage_dataset(overlay.coverage, layer.span, context)
        self.datasets = [self._spans, *filter(None, [self._coverage])]
        self._grain = dataset.columns[0]["grain"]
        # A plain column of dates may hold one a week or one a month.
        days = possible_values(dataset, context, 0) if dataset.result.fields[0].type == DATE else []
        step = infer_step(days) or "month" if len(days) > 2 or (days and self._grain != "day") else "day"
        self._step = None if step == "day" else step

    def script_options(self, datasets: Sequence[Dataset]) -> dict[str, Any]:
        coverage = self._coverage and datasets.index(self._coverage)
        return {
            "spans": datasets.index(self._spans),
            "coverage": coverage,
            "isMoved": self._is_moved,
            "step": self._step,
        }

    def rows(self, state: ParameterState) -> tuple[list[JsonRow], list[str]]:
        """Return the rows to draw in a state, and the sentences for the note under the chart."""
        spans = next((row for row in self._spans.rows(state) if row[0] is not None), None)
        if not spans:
            return [], []
        locale, translate = self._context.locale, self._context.translate
        start, end, chosen_end = (milliseconds(spans[position]) for position in (0, 2, 4))
        months, offset = self._shift(spans)
        notes = []
        for row in self._coverage.rows(state) if self._coverage else ():
            if row[0] and self._coverage:
                first, after = covered_span(row, self._coverage.columns[0])
                if start < first:
                    date = dates_text(row[0], row[0], self._coverage.columns[0], locale)
                    notes.append(translate("{span}: the data starts on {date}.", span=self._name, date=date))
                start, end = max(start, first), min(end, after)
        # A table of weeks or months has its row on a period's first day, so a period that starts earlier is outside.
        inside = _next_period(_truncated(start - 1, self._grain), self._grain) if self._step else start
        ends = [_moved(each, months, offset) if self._is_moved else each for each in (inside, end - 1)]
        drawn: list[JsonRow] = []
        unmatched = []
        for row in self._filled(self._dataset.rows(state), ends if inside < end else []):
            position = milliseconds(row[0])
            period = [position, _next_period(position, self._grain)]
            if self._is_moved:
                period = [_moved(each, -months, -offset) for each in period]
            else:
                position = _moved(position, months, offset, keeps_month_end=bool(self._step))
            real = (max(period[0], start), min(period[1], end)) if start < end else period
            lacks_day = not (self._step or self._is_moved) and _at(position).day != _at(period[0]).day
            if position < chosen_end and not (months and lacks_day):
                moved = (self._iso(position), *row[1:-1], self._dates(*real))
                drawn.append(AddedRow(moved) if isinstance(row, AddedRow) else moved)
            elif not isinstance(row, AddedRow):
                unmatched.append(self._dates(*real))
        if names := list(dict.fromkeys(unmatched)):
            dates = "; ".join(names if len(names) <= 3 else [names[0], "…", names[-1]])
            notes.append(translate("Not shown, as the chosen dates have no counterpart: {dates}.", dates=dates))
        return drawn, notes

    def _shift(self, spans: JsonRow) -> tuple[int, int]:
        """Return the months and the milliseconds to move by, in whole steps of the axis."""
        months, offset = spans[5], milliseconds(spans[7]) - milliseconds(spans[6])
        if not self._step:
            return months, offset
        length = GRAIN_MILLISECONDS["week" if self._step == "week" else "month"]
        count = (2 * (milliseconds(spans[3]) - milliseconds(spans[0])) + length) // (2 * length)
        return (0, count * length) if self._step == "week" else (count, 0)

    def _filled(self, rows: Sequence[JsonRow], ends: Sequence[int]) -> Sequence[JsonRow]:
        """Fill the empty periods, also those between the rows and these two times."""
        filling, rows = self._filling, [row for row in rows if row[0] is not None]
        if filling and filling["step"] == self._grain != "hour" and not filling["ownSpan"]:
            blank = list(filling["blank"])
            for column in filling["series"] if rows else ():
                blank[column] = rows[0][column]
            periods = dict.fromkeys(self._iso(_truncated(each, self._grain)) for each in ends)
            missing = [each for each in periods if all(row[0] != each for row in rows)]
            rows += [AddedRow((each, *blank[1:])) for each in missing] if rows or not filling["series"] else []
        return sorted(with_gaps_filled(rows, filling), key=lambda row: milliseconds(row[0]))

    def _iso(self, time: int) -> str:
        return _at(time).isoformat(timespec="milliseconds")[: 10 if self._dataset.columns[0]["kind"] == "date" else 23]

    def _dates(self, start: int, end: int) -> str:
        """Write a span as the period that it is, or else by its days."""
        grain = self._grain
        is_whole = start == _truncated(start, grain) and end == _next_period(start, grain)
        if grain == "week" or (grain in GRAIN_MONTHS and not is_whole):
            grain = "day"
        column = DisplayColumn(name="", title="", kind="time", grain=grain)
        last = end - 1 if grain == "day" else start
        return dates_text(_at(start).isoformat(), _at(last).isoformat(), column, self._context.locale)


def _at(time: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=time)


def _moved(time: int, months: int, offset: int = 0, *, keeps_month_end: bool = False) -> int:
    """Add months and milliseconds. A day that the new month lacks becomes its last."""
    at = _at(time)
    year, month = divmod(at.year * 12 + at.month - 1 + months, 12)
    last_day = monthrange(year, month + 1)[1]
    is_month_end = keeps_month_end and at.day == monthrange(at.year, at.month)[1]
    moved = at.replace(year=year, month=month + 1, day=last_day if is_month_end else min(at.day, last_day))
    return (moved - _EPOCH) // timedelta(milliseconds=1) + offset


def _next_period(start: int, grain: str) -> int:
    return _moved(start, GRAIN_MONTHS[grain]) if grain in GRAIN_MONTHS else start + GRAIN_MILLISECONDS[grain]


def _truncated(time: int, grain: str) -> int:
    at, day = _at(time), GRAIN_MILLISECONDS["day"]
    if grain in GRAIN_MONTHS:
        return _moved(time - time % day - (at.day - 1) * day, -((at.month - 1) % GRAIN_MONTHS[grain]))
    return time - time % day - at.weekday() * day if grain == "week" else time - time % GRAIN_MILLISECONDS[grain]
