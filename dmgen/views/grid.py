"""The Grid view. The build renders the first page of rows, and the page script's grid/ does the rest."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any

from markupsafe import Markup

from dmgen.errors import DmError
from dmgen.language.document import Visual
from dmgen.library.visuals.grid_summaries import ROWS, level_scope
from dmgen.plan.pivot_columns import pivot_columns
from dmgen.plan.steps import passes_rows_on
from dmgen.plan.value_format import display_formatter, label_formatter
from dmgen.views.columns import (
    COUNT_COLUMN,
    has_automatic_decimals,
)
from dmgen.views.grid_cells import SHADED_KINDS, RowRenderer, cell_html, shade_ranges, spans_html
from dmgen.views.grid_columns import cell_options, describe_columns, without_hidden_columns
from dmgen.views.grid_outline import Line, outline_lines
from dmgen.views.grid_summaries import GridSummaries, SummaryValues
from dmgen.views.view import RenderContext, View, ViewContext
from dmgen.views.view_data import JsonRow, json_row_converter

MAX_ROWS = 250_000
# Where the page evaluates a grid, the build needs only enough rows to choose the formats of its columns.
_SAMPLE_ROWS = 2_000
_ROW_HEIGHT = 33.25


class GridView(View):
    """A table. Its datasets are the rows, then those of `GridSummaries`, then any list of a pivot's columns."""

    script = "grid"

    def __init__(self, visual: Visual, context: ViewContext) -> None:
        visual = without_hidden_columns(visual, context)
        plan, self._options, self._translate = visual.tables["data"], visual.options, context.translate
        self._columns = columns = describe_columns(visual, context)
        rows = context.dataset(plan, visual.span, columns, first_grid_rows(visual))
        if rows.max_rows > MAX_ROWS:
            hint = "summarise it with `Group(...)`, or keep some rows with `Top(...)` or `Take(...)`"
            raise DmError(f"This grid would have {rows.max_rows:,} rows; it can show {MAX_ROWS:,}.", visual.span, hint)
        self._cells = cell_options(visual, rows, context)
        self._summaries = GridSummaries(visual, rows, self._cells, context)
        self.datasets = [rows, *self._summaries.datasets]
        # The columns that a `Pivot` makes only in some states.
        self._optional_columns: list[str] = []
        if pivot := pivot_columns(plan):
            self._optional_columns = pivot.names
            self.datasets.append(context.dataset(pivot.present, visual.span))

        has_totals = self._summaries.has_scope(level_scope(0))
        self._outline = self._options.get("outline")
        if self._outline:
            self._outline = {**self._outline, "isBelow": self._outline["isBelow"] and has_totals}
            # The page groups the rows itself, so it needs them all.
            rows.row_limit = MAX_ROWS
        self._formatters = [
            display_formatter(cell.get("item", column), context.locale)
            for cell, column in zip(self._cells, columns, strict=False)
        ]
        self._label_formatters = [label_formatter(column, context.locale) for column in columns]
        self._row_renderer = RowRenderer(self._cells, columns, self._formatters, context.translate)
        self._format_count = display_formatter(COUNT_COLUMN, context.locale)
        self._page_size = size = self._options["rows"]
        self._searchable = self._options.get(
            "search", rows.max_rows > size or (bool(rows.live_inputs) and passes_rows_on(plan))
        )
        longest = max(rows.all_states, key=len, default=())
        line_count = len(outline_lines(longest, self._outline, lambda *_: None) if self._outline else longest)
        heading_count = 1 + any("heading" in cell for cell in self._cells)
        # In pixels, if no cell wraps: the headings, the rows, the totals and the pager.
        self.height = round(_ROW_HEIGHT * (heading_count + min(line_count, size) + has_totals)) + 36 * (
            line_count > size
        )
        self._header_cache: dict[tuple[int, ...], Markup] = {}

    def script_options(self) -> Mapping[str, Any]:
        options = {"cells": self._cells, "size": self._page_size, "count": COUNT_COLUMN}
        options["summaries"] = self._summaries.model()
        if self.datasets[0].live_inputs and any(map(has_automatic_decimals, self._columns)):
            options["sampleSize"] = max(_SAMPLE_ROWS, self._page_size)
        if "freeze" in self._options:
            options["freeze"] = self._options["freeze"]
        optional = {"optional": self._optional_columns, "outline": self._outline}
        return options | {name: value for name, value in optional.items() if value}

    def html(self, context: RenderContext) -> str:
        rows, size = self.datasets[0].rows(context.state), self._page_size
        visible = self._visible_columns(context)
        if visible not in self._header_cache:
            headers = [(self._columns[index], self._cells[index]) for index in visible]
            spans = Markup(spans_html([cell for _, cell in headers]))
            self._header_cache[visible] = spans + context.macros.grid_head(headers)
        count, extremes = self._summary(context) if self.datasets[0].is_partial else (len(rows), [])
        summaries = self._summaries.in_state(context.state)
        if self._outline:
            lines = outline_lines(rows, self._outline, summaries.size)
            count = len(lines)
        else:
            lines = [Line("row", row) for row in rows[:size]]
        is_shaded = any(self._cells[index]["kind"] in SHADED_KINDS for index in visible)
        ranges = shade_ranges(self._cells, self._columns, visible, [*rows, *extremes]) if is_shaded else {}
        renderers = {index: self._row_renderer.for_column(index, ranges.get(index), context.root) for index in visible}
        body = Markup("".join([self._line_html(line, renderers, summaries) for line in lines[:size]]))
        has_totals = rows and self._summaries.has_scope(level_scope(0))
        foot = Markup(self._totals_row(summaries.cells(level_scope(0), ()), visible) if has_totals else "")
        first, last, total = map(self._format_count, (1, size, count))
        row_range = self._translate("{first}–{last} of {count}", first=first, last=last, count=total)
        head = self._header_cache[visible]
        html: str = context.macros.grid(head, body, foot, row_range if count > size else None, self._searchable)
        return html

    def _summary(self, context: RenderContext) -> tuple[int, list[JsonRow]]:
        """Return the number of all the rows, and two rows with the least and the greatest numbers."""
        result = self.datasets[0].result
        assert result.summaries
        [(count, *extremes)] = result.summaries[tuple(context.state[each] for each in result.parameters)]
        ends = (iter(extremes[start::2]) for start in (0, 1))
        rows = [tuple(next(end) if type_.is_number else None for _, type_ in result.fields) for end in ends]
        return count, json_row_converter(result.fields)(rows)

    def _visible_columns(self, context: RenderContext) -> tuple[int, ...]:
        present = self.datasets[-1].rows(context.state) if self._optional_columns else ()
        absent = set(self._optional_columns).difference(row[0] for row in present)
        first = self._outline["label"] if self._outline else 0
        return tuple(index for index in range(first, len(self._cells)) if self._columns[index]["name"] not in absent)

    def _line_html(
        self, line: Line, renderers: Mapping[int, Callable[[JsonRow], str]], summaries: SummaryValues
    ) -> str:
        indent = f' style="--depth:{line.depth}"' if line.depth else ""
        if line.kind == "row":
            trends = summaries.cells(ROWS, line.row)
            own = [trends.get(index) or render(line.row) for index, render in renderers.items()]
            return f"<tr{indent}>{''.join(own)}</tr>"
        label = escape(line.title if line.kind == "result" else self._group_name(line))
        if line.kind == "group":
            label = f'<button type="button" class="fold" aria-expanded="{str(line.is_open).lower()}">{label}</button>'
        first, *others = renderers
        found = summaries.cells(line.scope, line.row) if line.scope else {}
        cells = (found.get(index) or cell_html(self._cells[index], "") for index in others)
        return f'<tr class="{line.kind}"{indent}>{cell_html(self._cells[first], label)}{"".join(cells)}</tr>'

    def _group_name(self, line: Line) -> str:
        value = line.row[line.depth]
        name = (self._label_formatters if value in (None, "") else self._formatters)[line.depth](value)
        return self._translate("Total {name}", name=name) if line.kind == "subtotal" else name

    def _totals_row(self, totals: Mapping[int, str], visible: Sequence[int]) -> str:
        def label(index: int) -> str:
            default = self._translate("Total") if index == visible[0] else ""
            return cell_html(self._cells[index], escape(self._cells[index].get("totalLabel", default)))

        return f"<tr>{''.join(totals.get(index) or label(index) for index in visible)}</tr>"


def first_grid_rows(visual: Visual) -> int | None:
    """Return the number of rows that the build needs, of a grid that the page evaluates. None means all."""
    return None if "outline" in visual.options else max(_SAMPLE_ROWS, int(visual.options["rows"]))
