"""Grid: a table's first page of rows. templates/scripts/grid.js sorts, searches and turns the pages."""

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
from dmgen.plan.steps import keep_columns
from dmgen.plan.types import INT, Field
from dmgen.plan.value_format import DisplayColumn, axis_value, display_formatter, fraction_of_range
from dmgen.views.columns import align_decimals, describe_column, hide_midnight, is_identifier_column
from dmgen.views.links import link_url, resolve_link
from dmgen.views.value import change_html
from dmgen.views.view import RenderContext, View, ViewContext
from dmgen.views.view_data import JsonRow

MAX_ROWS = 250_000
_ROW_HEIGHT = 33.25
_NO_STYLE: Any = {}


class GridView(View):
    script = "grid"

    def __init__(self, visual: Visual, stage: ViewContext) -> None:
        visual = _without_hidden_columns(visual, stage)
        plan, options = visual.tables["data"], visual.options
        # Columns past those that are shown only serve links.
        styles: list[dict[str, Any]] = options["fields"]
        self._columns = columns = [
            describe_column(field, style.get("title"), style.get("format"))
            for field, style in zip_longest(plan.fields, styles, fillvalue=_NO_STYLE)
        ]
        self.datasets = [stage.dataset(plan, visual.span, columns)]
        states = self.datasets[0].all_states
        if (most := max(map(len, states), default=0)) > MAX_ROWS:
            hint = "summarise it with `Group(...)`, or keep some rows with `Top(...)` or `Take(...)`"
            raise DmError(f"This grid would have {most:,} rows; it can show {MAX_ROWS:,}.", visual.span, hint)
        self._cells: list[dict[str, Any]] = []
        ranked = None if any("cell" in style for style in styles) else _ranking_column(columns[: len(styles)], states)
        for index, (column, style) in enumerate(zip(columns, styles, strict=False)):
            align_decimals(column, (row[index] for rows in states for row in rows))
            # Merging may bring up rows that the build has not seen.
            if not self.datasets[0].merged_inputs:
                hide_midnight(column, (row[index] for rows in states for row in rows), stage.locale)
            kind = style.get("cell", "bar" if index == ranked else "text")
            cell = {"kind": kind, "downIsGood": style.get("down_is_good", False)}
            cell["align"] = "number" if "number" in column or column["kind"] == "duration" else column["kind"]
            if cell["kind"] == "change":
                column["number"]["signed"] = True
            if parts := style.get("link"):
                every_row = (row for rows in states for row in rows)
                cell["link"] = resolve_link(parts, columns, every_row, stage.folder, stage.link_targets, visual.span)
            self._cells.append(cell)
        self._formatters = [display_formatter(column, stage.locale) for column in columns]
        self._total_columns: list[int] = []
        if totals := visual.tables.get("totals"):
            self._total_columns = [list(plan.refs).index(name) for name, _ in totals.fields]
            written = [
                columns[index]
                if field == plan.fields[index]
                else describe_column(field, format_=styles[index].get("format"))
                for index, field in zip(self._total_columns, totals.fields, strict=True)
            ]
            self.datasets.append(stage.dataset(totals, visual.span, written))
        self._total_formatters = [
            display_formatter(column, stage.locale) for feed in self.datasets[1:] for column in feed.columns
        ]
        # The columns that a `Pivot` makes in some states only. The last feed then lists those of each state.
        self._optional_columns: list[str] = []
        if pivot := pivot_columns(plan):
            self._optional_columns = pivot.names
            self.datasets.append(stage.dataset(pivot.present, visual.span))
        self._format_count = display_formatter(describe_column(Field("rows", INT)), stage.locale)
        self._page_size = options["rows"]
        self._searchable = options.get("search", most > self._page_size)
        # In pixels, if no cell wraps: the heading, the rows, and the search box and pager.
        self.height = round(_ROW_HEIGHT * (1 + min(most, self._page_size) + bool(totals))) + 36 * (
            most > self._page_size
        )
        self._header_cache: dict[tuple[int, ...], Markup] = {}

    def script_options(self) -> Mapping[str, Any]:
        count = describe_column(Field("rows", INT))
        settings = {"cells": self._cells, "size": self._page_size, "totalled": self._total_columns, "count": count}
        return settings | ({"optional": self._optional_columns} if self._optional_columns else {})

    def html(self, place: RenderContext) -> str:
        rows = self.datasets[0].rows(place.state)
        shown = self._visible_columns(place)
        cells = [self._cell_renderer(index, rows, place.root) for index in shown]
        body = "".join([f"<tr>{''.join([cell(row) for cell in cells])}</tr>" for row in rows[: self._page_size]])
        totals = self.datasets[1].rows(place.state) if self._total_columns and rows else ()
        if shown not in self._header_cache:
            self._header_cache[shown] = place.macros.grid_head([(self._columns[at], self._cells[at]) for at in shown])
        extent = (
            f"1–{self._format_count(self._page_size)} of {self._format_count(len(rows))}"
            if len(rows) > self._page_size
            else None
        )
        foot = self._totals_row(totals[0], shown) if totals else ""
        html: str = place.macros.grid(self._header_cache[shown], Markup(body), Markup(foot), extent, self._searchable)
        return html

    def _visible_columns(self, place: RenderContext) -> tuple[int, ...]:
        absent = set(self._optional_columns).difference(
            row[0] for row in self.datasets[-1].rows(place.state) if self._optional_columns
        )
        return tuple(at for at in range(len(self._cells)) if self._columns[at]["name"] not in absent)

    def _totals_row(self, totals: JsonRow, shown: Sequence[int]) -> str:
        texts = {0: "Total"} | {
            index: write(value)
            for index, write, value in zip(self._total_columns, self._total_formatters, totals, strict=True)
        }
        cells = (f'<td class="{self._cells[at]["align"]}">{escape(texts.get(at, ""))}</td>' for at in shown)
        return f"<tr>{''.join(cells)}</tr>"

    def _cell_renderer(self, index: int, rows: Sequence[JsonRow], root: str) -> Callable[[JsonRow], str]:
        cell, column, write = self._cells[index], self._columns[index], self._formatters[index]
        kind, link, start = cell["kind"], cell.get("link"), f'<td class="{cell["align"]}">'
        if kind == "text" and not link:
            return lambda row: f"{start}{escape(write(row[index]))}</td>"
        sizes = [axis_value(row[index], column) for row in rows] if kind in ("bar", "scale") else []
        present = [size for size in sizes if size is not None] or [0]
        low, high = (min(present), max(present)) if kind == "scale" else (0, max(map(abs, present)))

        def decorated(row: JsonRow) -> str:
            value, text = row[index], write(row[index])
            target = link and link_url(link, row, self._columns, root)
            html = change_html(value, text, cell["downIsGood"]) if kind == "change" else escape(text)
            if target and kind == "image":
                html = f'<img src="{escape(target)}" alt="{escape(write_first(row[0]))}" loading="lazy">'
            elif target:
                html = f'<a href="{escape(target)}">{html}</a>'
            if not sizes or (size := axis_value(value, column)) is None:
                return f"{start}{html}</td>"
            percent = int(fraction_of_range(abs(size) if kind == "bar" else size, low, high) * 100)
            classes = f"{cell['align']} {kind}{' below' if size < 0 else ''}"
            return f'<td class="{classes}" style="--share:{percent}%">{html}</td>'

        write_first = self._formatters[0]
        return decorated


def _without_hidden_columns(visual: Visual, stage: ViewContext) -> Visual:
    """Leaves out the columns that a `Pivot` makes only in states where an `if` hides the grid."""
    plan, styles = visual.tables["data"], visual.options["fields"]
    if not stage.guards or not (pivot := pivot_columns(plan)):
        return visual
    headings = stage.dataset(pivot.present, visual.span)
    if headings.merged_inputs:
        return visual
    names = list(plan.refs)
    linked = {names[part] for style in styles for part in style.get("link", ()) if isinstance(part, int)}
    table = pivot.table_with(linked | {row[0] for rows in headings.all_states for row in rows})
    kept = list(table.refs)

    def renumbered(style: dict[str, Any]) -> dict[str, Any]:
        link = [part if isinstance(part, str) else kept.index(names[part]) for part in style.get("link", ())]
        return style | ({"link": link} if link else {})

    tables = {"data": table}
    if (totals := visual.tables.get("totals")) and (totalled := [name for name in totals.refs if name in kept]):
        tables["totals"] = keep_columns(totals, totalled)
    fields = [renumbered(style) for name, style in zip(names, styles, strict=False) if name in kept]
    return replace(visual, tables=tables, options={**visual.options, "fields": fields})


def _ranking_column(columns: Sequence[DisplayColumn], states: Sequence[Sequence[JsonRow]]) -> int | None:
    """The column of amounts by which a narrow table of names is ranked. It gets bars unasked."""
    if len(columns) > 4 or columns[0]["kind"] != "text" or max(map(len, states), default=0) < 3:
        return None
    for index, column in enumerate(columns):
        if "number" in column and not is_identifier_column(column["name"]):
            sizes = ([axis_value(row[index], column) or 0 for row in rows] for rows in states)
            if all(each == sorted(each, reverse=True) and min(each, default=0) >= 0 for each in sizes):
                return index
    return None
