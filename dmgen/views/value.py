"""The Value view: one big number, with its changes and its trend. The page script's logic/value_html.js is its twin."""

from __future__ import annotations

import re
from collections.abc import Mapping
from html import escape
from typing import Any, TypedDict

from dmgen.errors import DmError
from dmgen.graph.result import ParameterState
from dmgen.language.document import Visual
from dmgen.library.visuals.value_comparisons import Comparison
from dmgen.plan.gap_filling import with_gaps_filled
from dmgen.plan.number_format import NumberFormat
from dmgen.plan.types import Field
from dmgen.plan.value_format import DisplayColumn, axis_value, display_formatter
from dmgen.views.change import change_html
from dmgen.views.columns import describe_column
from dmgen.views.compared_dates import coverage_dataset, relation_label, shortfall, span_text, spans_dataset
from dmgen.views.periods import gap_filling, incomplete_periods, period_edges_dataset
from dmgen.views.short_numbers import magnitudes, short_formatter
from dmgen.views.sparkline import sparkline_html
from dmgen.views.view import RenderContext, View, ViewContext
from dmgen.views.view_data import Dataset

MAX_TREND_POINTS = 5000
_PERCENT_CHANGE = NumberFormat("percent", 1, trim=True, signed=True)
_NARROW_CHARACTER = re.compile(r"[\s.,il]")


class _ComparisonModel(TypedDict):
    """A comparison as the page script receives it. Its datasets are given by their positions."""

    values: int
    spans: int | None
    coverage: int | None
    downIsGood: bool
    versus: str | None
    # Whether a comparison without `versus` is labelled by its dates, and not by the earlier value.
    namesSpan: bool


class ValueView(View):
    """A Value. Its first dataset is the number."""

    script = "value"

    def __init__(self, visual: Visual, context: ViewContext) -> None:
        self._visual, self._context = visual, context
        self.datasets: list[Dataset] = []
        column = self._column(visual.tables["data"].fields[0])
        column["name"] = "value"
        self._add(context.dataset(visual.tables["data"], visual.span, [column]))
        number = column.get("number", {})
        # A year or an identifier has no digit groups, and all its digits count.
        start = visual.options["shortens_from"] if number.get("grouped") else None
        self._magnitudes = magnitudes(context.locale, start) if start else []
        # A compact format rounds too, so the exact value has a format of its own.
        exact = NumberFormat(prefix=number.get("prefix", ""), suffix=number.get("suffix", ""), decimals=2, trim=True)
        self._exact = column.copy()
        if number.get("style") == "compact":
            self._exact["number"] = exact.as_dict()
        self._comparisons = list(map(self._comparison_model, visual.options["comparisons"]))
        trend = self._trend_dataset()
        self._filling = gap_filling(visual, trend, context) if trend and visual.options.get("gaps") else None
        self._trend, self._edges = self._add(trend), self._add(period_edges_dataset(visual, context))

    def script_options(self) -> Mapping[str, Any]:
        return {
            "exact": self._exact,
            "magnitudes": self._magnitudes,
            "comparisons": self._comparisons,
            "trend": self._trend,
            "edges": self._edges,
            "gaps": [self._filling if index == self._trend else None for index in range(len(self.datasets))],
        }

    def html(self, context: RenderContext) -> str:
        state = context.state
        # At All, several comparisons say the same.
        comparisons = dict.fromkeys(self._comparison_html(each, state) for each in self._comparisons)
        return self._number_html(state) + "".join(comparisons) + self._trend_html(state)

    def _add(self, dataset: Dataset | None) -> int | None:
        """Add a dataset if there is one, and return its position."""
        self.datasets += [dataset] if dataset else []
        return len(self.datasets) - 1 if dataset else None

    def _column(self, field: Field) -> DisplayColumn:
        """Describe a column that is written like the value, whose name says whether it is an identifier or a year."""
        return describe_column(
            field._replace(name=self._visual.options["name"]), format_=self._visual.options["format"]
        )

    def _comparison_model(self, comparison: Comparison) -> _ComparisonModel:
        context, span, table = self._context, self._visual.span, self._visual.tables[comparison.role]
        earlier, difference, ratio = table.fields
        columns = [
            self._column(earlier),
            self._difference_column(difference, comparison.change),
            describe_column(ratio, format_=_PERCENT_CHANGE),
        ]
        self._add(context.dataset(table, span, columns))
        pair, names_span = comparison.pair, comparison.names_span
        return _ComparisonModel(
            values=len(self.datasets) - 1,
            spans=self._add(spans_dataset(pair, span, context) if pair else None),
            coverage=self._add(coverage_dataset(comparison.coverage, span, context)),
            downIsGood=comparison.down_is_good,
            versus=comparison.versus or (pair and relation_label(pair.relation, context.translate)),
            namesSpan=names_span,
        )

    def _difference_column(self, field: Field, change: str) -> DisplayColumn:
        column = describe_column(field, format_=self._visual.options["format"])
        style, translate = self._visual.options["format"], self._context.translate
        number = column["number"]
        is_percentage = bool(style and style.is_percentage)
        # The difference of two percentages would be mistaken for a relative change, so it is always in points.
        if is_percentage or change == "points":
            words = translate("{number} pp") if is_percentage else translate("{number} pts")
            prefix, _, suffix = words.partition("{number}")
            number |= {"prefix": prefix, "suffix": suffix, "negative": None, "zero": None}
            if number["style"] == "percent":
                number |= {"style": "plain", "shift": number["shift"] + 2}
        number["signed"] = True
        return column

    def _trend_dataset(self) -> Dataset | None:
        if not (trend := self._visual.tables.get("trend")):
            return None
        dataset = self._context.dataset(trend, self._visual.span)
        dataset.row_limit = MAX_TREND_POINTS
        if dataset.max_rows > MAX_TREND_POINTS:
            hint = "summarise it first, as in `Group(t, month = Month(:day), total = Sum(:amount))`"
            raise DmError(f"A trend can show {MAX_TREND_POINTS:,} points, and this has more.", self._visual.span, hint)
        return dataset

    def _short(self, value: Any, column: DisplayColumn) -> str:
        return short_formatter(column, self._magnitudes, self._context.locale)(value)

    def _exact_text(self, value: Any, column: DisplayColumn) -> str:
        is_compact = column.get("number", {}).get("style") == "compact"
        return display_formatter(self._exact if is_compact else column, self._context.locale)(value)

    def _number_html(self, state: ParameterState) -> str:
        [column], rows = self.datasets[0].columns, self.datasets[0].rows(state)
        value = rows[0][0] if rows else None
        text, exact = self._short(value, column), self._exact_text(value, column)
        length = len(text) - len(_NARROW_CHARACTER.findall(text)) // 2
        html = f'<p class="number" style="--length:{length}">{escape(text)}</p>'
        return _with_detail(html, [exact] if exact != text else [])

    def _comparison_html(self, comparison: _ComparisonModel, state: ParameterState) -> str:
        locale, translate = self._context.locale, self._context.translate
        values = self.datasets[comparison["values"]]
        earlier, difference, ratio = next(iter(values.rows(state)), (None, None, None))
        versus, dates, is_outside, reasons = comparison["versus"], None, False, list[str]()
        if comparison["spans"]:
            spans = self.datasets[comparison["spans"]]
            row = next((each for each in spans.rows(state) if each[0] is not None), None)
            if not row:
                return f'<p class="comparison idle">{escape(translate("Choose a range to compare"))}</p>'
            dates = span_text(row[0], row[1], spans.columns[0], locale, translate)
            coverage = self.datasets[comparison["coverage"]] if comparison["coverage"] else None
            is_outside, reasons = shortfall(row, coverage, locale, translate)
            versus = versus or (translate("vs {dates}", dates=dates) if comparison["namesSpan"] else None)
        if is_outside or earlier is None:
            words = translate("{versus}: no data", versus=versus) if versus else translate("No earlier value")
            return _with_detail(f'<p class="comparison">{escape(words)}</p>', [dates, *reasons] if dates else [])
        amount, column = (difference, values.columns[1]) if ratio is None else (ratio, values.columns[2])
        text = self._short(amount, column) if ratio is None else display_formatter(column, locale)(amount)
        short, exact = self._short(earlier, values.columns[0]), self._exact_text(earlier, values.columns[0])
        words = versus or translate("from {value}", value=short)
        mark = f' <span class="partial">{escape(translate("partial"))}</span>' if reasons else ""
        html = (
            f'<p class="comparison">{change_html(difference, text, comparison["downIsGood"])} {escape(words)}{mark}</p>'
        )
        return _with_detail(html, [exact, dates, *reasons] if dates else [exact] if versus or exact != short else [])

    def _trend_html(self, state: ParameterState) -> str:
        """Draw the trend, dashed next to an incomplete period. Rows without periods are spaced evenly."""
        if not self._trend:
            return ""
        trend = self.datasets[self._trend]
        rows = with_gaps_filled(trend.rows(state), self._filling)
        incomplete = incomplete_periods(self.datasets[self._edges].rows(state) if self._edges else ())
        xs = [axis_value(row[0], trend.columns[0]) if self._filling else index for index, row in enumerate(rows)]
        ys = [axis_value(row[-1], trend.columns[-1]) for row in rows]
        return sparkline_html(xs, ys, [row[0] in incomplete for row in rows])


def _with_detail(html: str, lines: list[str]) -> str:
    """Add lines that screen readers always read, and that others see on hover, on touch or with the keyboard."""
    if not lines:
        return html
    detail = " ".join(f"<span>{escape(line)}</span>" for line in lines)
    return f'<div class="detailed" tabindex="0">{html}<p class="detail">{detail}</p></div>'
