"""The Value view: one big number, with its change and its trend. The page script's logic/value_html.js is its twin."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape
from operator import call
from typing import Any

from dmgen.errors import DmError
from dmgen.language.document import Visual
from dmgen.plan.gap_filling import with_gaps_filled
from dmgen.plan.number_format import NumberFormat
from dmgen.plan.types import Field
from dmgen.plan.value_format import axis_value, display_formatter
from dmgen.views.change import change_html
from dmgen.views.columns import describe_column
from dmgen.views.periods import gap_filling, incomplete_periods, period_edges_dataset
from dmgen.views.sparkline import sparkline_html
from dmgen.views.view import RenderContext, View, ViewContext
from dmgen.views.view_data import JsonRow

MAX_TREND_POINTS = 5000
_PERCENT_CHANGE = NumberFormat("percent", 1, trim=True, signed=True)


class ValueView(View):
    """A Value. Its datasets have the roles "data" and, optionally, "compare", "trend" and "edges"."""

    script = "value"

    def __init__(self, visual: Visual, context: ViewContext) -> None:
        self._options = visual.options
        format_ = visual.options.get("format")
        # The name decides whether an integer is an identifier or a year.
        named = Field(visual.options["name"], visual.tables["data"].fields[0].type)
        column = describe_column(named, format_=format_)
        column["name"] = "value"
        self._by_role = {"data": context.dataset(visual.tables["data"], visual.span, [column])}
        if compared := visual.tables.get("compare"):
            earlier, difference, ratio, *flags = compared.fields
            columns = [
                describe_column(earlier._replace(name=named.name), format_=format_),
                describe_column(difference, format_=visual.options["points_format"] or format_),
            ]
            columns[1]["number"]["signed"] = True
            columns += [describe_column(ratio, format_=_PERCENT_CHANGE), *map(describe_column, flags)]
            self._by_role["compare"] = context.dataset(compared, visual.span, columns)
        if trend := visual.tables.get("trend"):
            self._by_role["trend"] = context.dataset(trend, visual.span)
            self._by_role["trend"].row_limit = MAX_TREND_POINTS
            if self._by_role["trend"].max_rows > MAX_TREND_POINTS:
                hint = "summarise it first, as in `Group(t, month = Month(:day), total = Sum(:amount))`"
                raise DmError(f"A trend can show {MAX_TREND_POINTS:,} points, and this has more.", visual.span, hint)
        self._filling = gap_filling(visual, self._by_role["trend"], context) if visual.options.get("gaps") else None
        if edges := period_edges_dataset(visual, context):
            self._by_role["edges"] = edges
        self.datasets = list(self._by_role.values())
        self._formatters = {
            role: [display_formatter(each, context.locale) for each in dataset.columns]
            for role, dataset in self._by_role.items()
        }

    def script_options(self) -> Mapping[str, Any]:
        return {
            "roles": list(self._by_role),
            "gaps": [self._filling if role == "trend" else None for role in self._by_role],
            "downIsGood": self._options["down_is_good"],
            "versus": self._options["versus"],
        }

    def html(self, context: RenderContext) -> str:
        rows = {role: dataset.rows(context.state) for role, dataset in self._by_role.items()}
        text = self._formatters["data"][0](rows["data"][0][0] if rows["data"] else None)
        html = f'<p class="number" style="--length:{len(text)}">{escape(text)}</p>'
        if "compare" in rows:
            compared = [row for row in rows["compare"] if not any(row[3:])]
            html += self._comparison(compared[0][:3] if compared else (None, None, None))
        if "trend" in rows:
            html += self._sparkline(with_gaps_filled(rows["trend"], self._filling), rows.get("edges", ()))
        return html

    def _comparison(self, row: JsonRow) -> str:
        earlier, difference, ratio = map(call, self._formatters["compare"], row)
        change = change_html(row[1], difference if row[2] is None else ratio, self._options["down_is_good"])
        versus = self._options["versus"] or ("no earlier value" if row[0] is None else f"from {earlier}")
        return f'<p class="comparison">{change} {escape(versus)}</p>'

    def _sparkline(self, rows: Sequence[JsonRow], edges: Sequence[JsonRow]) -> str:
        """Draw the trend, dashed next to an incomplete period. Rows without periods are spaced evenly."""
        columns, incomplete = self._by_role["trend"].columns, incomplete_periods(edges)
        positions = [axis_value(row[0], columns[0]) if self._filling else index for index, row in enumerate(rows)]
        sizes = [axis_value(row[-1], columns[-1]) for row in rows]
        return sparkline_html(positions, sizes, [row[0] in incomplete for row in rows])
