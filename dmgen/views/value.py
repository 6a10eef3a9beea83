"""Value: one big number, with its change and its trend. templates/scripts/value.js keeps it current."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape
from itertools import pairwise
from typing import Any

from dmgen.errors import DmError
from dmgen.language.document import Visual
from dmgen.plan.gap_filling import with_gaps_filled
from dmgen.plan.number_format import NumberFormat
from dmgen.plan.types import Field
from dmgen.plan.value_format import axis_value, display_formatter, fraction_of_range
from dmgen.views.columns import describe_column
from dmgen.views.periods import gap_filling, incomplete_periods, period_edges_dataset
from dmgen.views.view import RenderContext, View, ViewContext
from dmgen.views.view_data import JsonRow

# MERGED: A rise or a fall, as Values and Grids show it.


_ARROWS = {"up": "▲ ", "down": "▼ "}


def change_html(amount: Any, text: str, down_is_good: bool) -> str:
    size = None if amount is None else float(amount)
    way = "missing" if size is None else "up" if size > 0 else "down" if size < 0 else "neutral"
    verdict = "" if way not in _ARROWS else " good" if (way == "down") == down_is_good else " bad"
    arrow = f'<span aria-hidden="true">{_ARROWS[way]}</span>' if way in _ARROWS else ""
    return f'<span class="change {way}{verdict}">{arrow}{escape(text)}</span>'


MAX_TREND_POINTS = 5000
_PERCENT_CHANGE = NumberFormat("percent", 1, trim=True, signed=True)


class ValueView(View):
    script = "value"

    def __init__(self, visual: Visual, stage: ViewContext) -> None:
        self._options, self._locale = visual.options, stage.locale
        format_ = visual.options.get("format")
        # The name decides whether a whole number is a year or a code.
        named = Field(visual.options["name"], visual.tables["data"].fields[0].type)
        shown = describe_column(named, format_=format_)
        shown["name"] = "value"
        self._datasets_by_role = {"data": stage.dataset(visual.tables["data"], visual.span, [shown])}
        if compared := visual.tables.get("compare"):
            earlier, difference, ratio = compared.fields
            columns = [
                describe_column(earlier._replace(name=named.name), format_=format_),
                describe_column(difference, format_=visual.options["points_format"] or format_),
            ]
            columns[1]["number"]["signed"] = True
            columns.append(describe_column(ratio, format_=_PERCENT_CHANGE))
            self._datasets_by_role["compare"] = stage.dataset(compared, visual.span, columns)
        if trend := visual.tables.get("trend"):
            self._datasets_by_role["trend"] = stage.dataset(trend, visual.span)
            if max(map(len, self._datasets_by_role["trend"].all_states), default=0) > MAX_TREND_POINTS:
                hint = "summarise it first, as in `Group(t, month = Month(:day), total = Sum(:amount))`"
                raise DmError(f"A trend can show {MAX_TREND_POINTS:,} points, and this has more.", visual.span, hint)
        self._filling = (
            gap_filling(visual, self._datasets_by_role["trend"], stage) if visual.options.get("gaps") else None
        )
        if edges := period_edges_dataset(visual, stage):
            self._datasets_by_role["edges"] = edges
        self.datasets = list(self._datasets_by_role.values())
        self._formatters = {
            role: [display_formatter(each, stage.locale) for each in feed.columns]
            for role, feed in self._datasets_by_role.items()
        }

    def script_options(self) -> Mapping[str, Any]:
        return {
            "roles": list(self._datasets_by_role),
            "gaps": [self._filling if role == "trend" else None for role in self._datasets_by_role],
            "downIsGood": self._options["down_is_good"],
            "versus": self._options["versus"],
        }

    def html(self, place: RenderContext) -> str:
        rows = {role: feed.rows(place.state) for role, feed in self._datasets_by_role.items()}
        text = self._formatters["data"][0](rows["data"][0][0] if rows["data"] else None)
        html = f'<p class="number" style="--length:{len(text)}">{escape(text)}</p>'
        if "compare" in rows:
            html += self._comparison(rows["compare"][0] if rows["compare"] else (None, None, None))
        if "trend" in rows:
            html += self._sparkline(with_gaps_filled(rows["trend"], self._filling), rows.get("edges", ()))
        return html

    def _comparison(self, row: JsonRow) -> str:
        earlier, difference, ratio = (
            write(value) for write, value in zip(self._formatters["compare"], row, strict=True)
        )
        change = change_html(row[1], difference if row[2] is None else ratio, self._options["down_is_good"])
        versus = self._options["versus"] or ("no earlier value" if row[0] is None else f"from {earlier}")
        return f'<p class="comparison">{change} {escape(versus)}</p>'

    def _sparkline(self, rows: Sequence[JsonRow], edges: Sequence[JsonRow]) -> str:
        """Rows stand at their periods if they have any, and else evenly. It is dashed next to an incomplete period."""
        columns, incomplete = self._datasets_by_role["trend"].columns, incomplete_periods(edges)
        places = [axis_value(row[0], columns[0]) if self._filling else index for index, row in enumerate(rows)]
        points = sorted(
            (place, size, row[0] in incomplete)
            for place, row in zip(places, rows, strict=True)
            if place is not None and (size := axis_value(row[-1], columns[-1])) is not None
        )
        paths = ""
        if len(points) > 1:
            start, end = (extreme(place for place in places if place is not None) for extreme in (min, max))
            low, high = (extreme(size for _, size, _ in points) for extreme in (min, max))
            across = [int(fraction_of_range(place, start, end) * 1000) for place, _, _ in points]
            heights = [int(95 - fraction_of_range(size, low, high) * 90) if high > low else 50 for _, size, _ in points]
            corners = [(f"{x},{y}", point[2]) for x, y, point in zip(across, heights, points, strict=True)]
            whole = "L".join(at for at, _ in corners)
            solid = "L".join(at for at, is_partial in corners if not is_partial)
            dashed = "".join(f"M{a[0]}L{b[0]}" for a, b in pairwise(corners) if a[1] or b[1])
            paths = f'<path class="tint" d="M{whole}V100H0Z"></path>'
            paths += f'<path d="M{solid}"></path>' if solid else ""
            paths += f'<path class="incomplete" d="{dashed}"></path>' if dashed else ""
        return f'<svg class="trend" viewBox="0 0 1000 100" preserveAspectRatio="none" aria-hidden="true">{paths}</svg>'
