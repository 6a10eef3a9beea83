"""The Grid view. The build renders the first page of rows, and the page script's grid/ sorts, searches and pages."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from html import escape
from itertools import zip_longest
from typing import Any

from markupsafe import Markup

from dmgen.errors import DmError
from dmgen.language.document import Visual
from dmgen.plan.pivot_columns import pivot_columns
from dmgen.plan.steps import keep_columns, passes_rows_on
from dmgen.plan.value_format import DisplayColumn, Formatter, axis_value, display_formatter, fraction_of_range
from dmgen.views.columns import (
    COUNT_COLUMN,
    align_decimals,
    describe_column,
    has_automatic_decimals,
    hide_midnight,
    is_identifier_column,
)
from dmgen.views.links import link_url, resolve_link
from dmgen.views.value import change_html
from dmgen.views.view import RenderContext, View, ViewContext
from dmgen.views.view_data import Dataset, JsonRow, json_row_converter

MAX_ROWS = 250_000
# Where the page evaluates a grid, the build needs only enough rows to choose the formats of its columns.
_SAMPLE_ROWS = 2_000
_ROW_HEIGHT = 33.25
_NO_STYLE: Any = {}


class GridView(View):
    """A table. Its datasets are the rows, then any totals, then any list of the pivot columns in each state."""

    script = "grid"

    def __init__(self, visual: Visual, context: ViewContext) -> None:
        visual = _without_hidden_columns(visual, context)
        plan, options = visual.tables["data"], visual.options
        # Only displayed columns have a style. Any further ones supply values to links.
        styles: list[dict[str, Any]] = options["fields"]
        self._columns = columns = [
            describe_column(field, style.get("title"), style.get("format"))
            for field, style in zip_longest(plan.fields, styles, fillvalue=_NO_STYLE)
        ]
        self.datasets = [context.dataset(plan, visual.span, columns, first_grid_rows(visual))]
        if (row_count := self.datasets[0].max_rows) > MAX_ROWS:
            hint = "summarise it with `Group(...)`, or keep some rows with `Top(...)` or `Take(...)`"
            raise DmError(f"This grid would have {row_count:,} rows; it can show {MAX_ROWS:,}.", visual.span, hint)
        self._cells = _cell_options(visual, self.datasets[0], context)
        self._formatters = [display_formatter(column, context.locale) for column in columns]
        # By the index of each column that has a total.
        self._total_formatters: dict[int, Formatter] = {}
        if totals := visual.tables.get("totals"):
            total_columns = []
            for field in totals.fields:
                index = list(plan.refs).index(field.name)
                has_same_type = field == plan.fields[index]
                column = columns[index] if has_same_type else describe_column(field, None, styles[index].get("format"))
                total_columns.append(column)
                self._total_formatters[index] = display_formatter(column, context.locale)
            self.datasets.append(context.dataset(totals, visual.span, total_columns))
        # The columns that a `Pivot` makes only in some states.
        self._optional_columns: list[str] = []
        if pivot := pivot_columns(plan):
            self._optional_columns = pivot.names
            self.datasets.append(context.dataset(pivot.present, visual.span))
        self._format_count = display_formatter(COUNT_COLUMN, context.locale)
        self._translate = context.translate
        self._page_size = options["rows"]
        self._sample_size = first_grid_rows(visual)
        has_pager = row_count > self._page_size
        self._searchable = options.get(
            "search", has_pager or (bool(self.datasets[0].live_inputs) and passes_rows_on(plan))
        )
        # In pixels, if no cell wraps: the header, the rows, the totals and the pager.
        self.height = round(_ROW_HEIGHT * (1 + min(row_count, self._page_size) + bool(totals))) + 36 * has_pager
        self._header_cache: dict[tuple[int, ...], Markup] = {}

    def script_options(self) -> Mapping[str, Any]:
        totalled = list(self._total_formatters)
        options = {"cells": self._cells, "size": self._page_size, "totalled": totalled, "count": COUNT_COLUMN}
        if self.datasets[0].live_inputs and any(map(has_automatic_decimals, self._columns)):
            options["sampleSize"] = self._sample_size
        return options | ({"optional": self._optional_columns} if self._optional_columns else {})

    def html(self, context: RenderContext) -> str:
        rows, size = self.datasets[0].rows(context.state), self._page_size
        visible = self._visible_columns(context)
        if visible not in self._header_cache:
            headers = [(self._columns[index], self._cells[index]) for index in visible]
            self._header_cache[visible] = context.macros.grid_head(headers)
        count, extremes = self._summary(context) if self.datasets[0].is_partial else (len(rows), [])
        renderers = [self._cell_renderer(index, [*rows, *extremes], context.root) for index in visible]
        body = Markup("".join([f"<tr>{''.join([render(row) for render in renderers])}</tr>" for row in rows[:size]]))
        totals = self.datasets[1].rows(context.state) if self._total_formatters and rows else ()
        foot = Markup(self._totals_row(totals[0], visible) if totals else "")
        first, last, total = map(self._format_count, (1, size, count))
        shown = self._translate("{first}–{last} of {count}", first=first, last=last, count=total)
        row_range = shown if count > size else None
        html: str = context.macros.grid(self._header_cache[visible], body, foot, row_range, self._searchable)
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
        return tuple(index for index in range(len(self._cells)) if self._columns[index]["name"] not in absent)

    def _totals_row(self, totals: JsonRow, visible: Sequence[int]) -> str:
        values = zip(self._total_formatters.items(), totals, strict=True)
        texts = {0: self._translate("Total")} | {index: formatter(value) for (index, formatter), value in values}
        cells = (f'<td class="{self._cells[index]["align"]}">{escape(texts.get(index, ""))}</td>' for index in visible)
        return f"<tr>{''.join(cells)}</tr>"

    def _cell_renderer(self, index: int, rows: Sequence[JsonRow], root: str) -> Callable[[JsonRow], str]:
        """Return the function that renders a row's cell in one column. Bars and shades are scaled to `rows`."""
        cell, column, formatter = self._cells[index], self._columns[index], self._formatters[index]
        kind, link, opening_tag = cell["kind"], cell.get("link"), f'<td class="{cell["align"]}">'
        if kind == "text" and not link and not cell.get("drills"):
            return lambda row: f"{opening_tag}{escape(formatter(row[index]))}</td>"
        sizes = [axis_value(row[index], column) for row in rows] if kind in ("bar", "scale") else []
        present = [size for size in sizes if size is not None] or [0]
        low, high = (min(present), max(present)) if kind == "scale" else (0, max(map(abs, present)))

        def decorated(row: JsonRow) -> str:
            value, text = row[index], formatter(row[index])
            url = link and link_url(link, row, self._columns, root)
            html = change_html(value, text, cell["downIsGood"]) if kind == "change" else escape(text)
            if url and kind == "image":
                html = f'<img src="{escape(url)}" alt="{escape(self._formatters[0](row[0]))}" loading="lazy">'
            elif url:
                html = f'<a href="{escape(url)}">{html}</a>'
            elif cell.get("drills"):
                html = f'<button type="button" class="drill">{html}</button>'
            if not sizes or (size := axis_value(value, column)) is None:
                return f"{opening_tag}{html}</td>"
            percent = int(fraction_of_range(abs(size) if kind == "bar" else size, low, high) * 100)
            classes = f"{cell['align']} {kind}{' below' if size < 0 else ''}"
            return f'<td class="{classes}" style="--share:{percent}%">{html}</td>'

        return decorated


def first_grid_rows(visual: Visual) -> int:
    """Return the number of rows that the build needs, of a grid that the page evaluates."""
    return max(_SAMPLE_ROWS, int(visual.options["rows"]))


def _cell_options(visual: Visual, dataset: Dataset, context: ViewContext) -> list[dict[str, Any]]:
    """Return how the cells of each displayed column are rendered, and adapt the columns' formats to their values."""
    columns, states, styles = dataset.columns, dataset.all_states, visual.options["fields"]
    rows = [row for state in states for row in state]
    ranked = None if any("cell" in style for style in styles) else _ranking_column(columns[: len(styles)], states)
    cells = []
    for index, (column, style) in enumerate(zip(columns, styles, strict=False)):
        align_decimals(column, (row[index] for row in rows))
        # The page may compute rows that the build has not seen.
        if not dataset.live_inputs:
            hide_midnight(column, (row[index] for row in rows), context.locale)
        kind = style.get("cell", "bar" if index == ranked else "text")
        cell = {"kind": kind, "downIsGood": style.get("down_is_good", False)}
        cell["align"] = "number" if "number" in column or column["kind"] == "duration" else column["kind"]
        if column["name"] in visual.options.get("drill", ()):
            cell["drills"] = True
        if kind == "change":
            column["number"]["signed"] = True
        if parts := style.get("link"):
            cell["link"] = resolve_link(parts, columns, rows, context.folder, context.link_targets, visual.span)
        cells.append(cell)
    return cells


def _without_hidden_columns(visual: Visual, context: ViewContext) -> Visual:
    """Drop the columns that a `Pivot` makes only in states where an `if` hides the grid."""
    plan, styles = visual.tables["data"], visual.options["fields"]
    if not context.guards or not (pivot := pivot_columns(plan)):
        return visual
    headings = context.dataset(pivot.present, visual.span)
    present = [row for rows in headings.all_states for row in rows]
    if headings.live_inputs:
        present = list(context.results.possible_values(headings.result, "name", headings.visible_keys))
        # The build cannot list headings that the page computes from aggregates.
        if not present and headings.visible_keys:
            return visual
    names = list(plan.refs)
    linked = {names[part] for style in styles for part in style.get("link", ()) if isinstance(part, int)}
    table = pivot.table_with(linked | {row[0] for row in present})
    remaining = list(table.refs)

    def renumbered(style: dict[str, Any]) -> dict[str, Any]:
        link = [part if isinstance(part, str) else remaining.index(names[part]) for part in style.get("link", ())]
        return style | ({"link": link} if link else {})

    tables = {"data": table}
    if (totals := visual.tables.get("totals")) and (totalled := [name for name in totals.refs if name in remaining]):
        tables["totals"] = keep_columns(totals, totalled)
    fields = [renumbered(style) for name, style in zip(names, styles, strict=False) if name in remaining]
    return replace(visual, tables=tables, options={**visual.options, "fields": fields})


def _ranking_column(columns: Sequence[DisplayColumn], states: Sequence[Sequence[JsonRow]]) -> int | None:
    """Return the number column by which a narrow table of names is sorted, if any. It gets bars by default."""
    if len(columns) > 4 or columns[0]["kind"] != "text" or max(map(len, states), default=0) < 3:
        return None
    for index, column in enumerate(columns):
        if "number" in column and not is_identifier_column(column["name"]):
            sizes = ([axis_value(row[index], column) or 0 for row in rows] for rows in states)
            if all(each == sorted(each, reverse=True) and min(each, default=0) >= 0 for each in sizes):
                return index
    return None
