"""Loads and renders a grid's totals and sparklines. The page script's logic/grid_summaries.js renders them too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from dmgen.errors import DmError, ResultTooLarge, Span
from dmgen.graph.result import PageQuery, ParameterState
from dmgen.graph.view_results import ViewRequest
from dmgen.language.document import Visual
from dmgen.library.visuals.grid_summaries import Summary, edges_role
from dmgen.plan.nodes import Consent, Plan
from dmgen.plan.passes.page.nodes import Form, reads_in
from dmgen.plan.value_format import DisplayColumn, Formatter, axis_value, display_formatter
from dmgen.views.columns import describe_column
from dmgen.views.grid_cells import Cell, cell_html, trend_html, value_html
from dmgen.views.periods import incomplete_periods, period_edges_dataset
from dmgen.views.view import ViewContext
from dmgen.views.view_data import Dataset, JsonRow, script_json
from dmgen.views.words import Translator

_MAX_POINTS = 250_000


class _Loaded(NamedTuple):
    summary: Summary
    dataset: Dataset
    # The positions in the grid of its keys, and of its totals or its sparklines.
    keys: list[int]
    positions: list[int]
    formatters: list[Formatter]


class GridSummaries:
    """The datasets of a grid's totals and sparklines, which follow that of its rows."""

    def __init__(self, visual: Visual, rows: Dataset, cells: Sequence[Cell], context: ViewContext) -> None:
        self._cells, self._translate = cells, context.translate
        summaries: Mapping[str, Summary] = visual.options["summaries"]
        self._loaded = [_load(visual, visual.tables[role], each, rows, context) for role, each in summaries.items()]
        self._edges: dict[str, Dataset] = {}
        for role, each in summaries.items():
            if each.trend and (edges := visual.tables.get(edges_role(each.trend))) and each.trend not in self._edges:
                trend = replace(visual, tables={"data": visual.tables[role], "edges": edges})
                if dataset := period_edges_dataset(trend, context):
                    self._edges[each.trend] = dataset
        self.datasets = [*(each.dataset for each in self._loaded), *self._edges.values()]

    def has_scope(self, scope: str) -> bool:
        return any(each.summary.scope == scope and not each.summary.trend for each in self._loaded)

    def model(self) -> list[dict[str, Any]]:
        models: list[dict[str, Any]] = []
        for summary, _, keys, positions, _ in self._loaded:
            models.append({"scope": summary.scope, "keys": keys, "positions": positions})
            if summary.trend:
                edges = self._edges.get(summary.trend)
                trend = {"fillsZeros": summary.fills_zeros, "edges": 1 + self.datasets.index(edges) if edges else None}
                models[-1] |= {"trend": trend}
        return models

    def in_state(self, state: ParameterState) -> SummaryValues:
        incomplete = {trend: incomplete_periods(edges.rows(state)) for trend, edges in self._edges.items()}
        return SummaryValues(self._loaded, state, incomplete, self._cells, self._translate)


class SummaryValues:
    """Looks up and renders the totals and the sparklines of one state."""

    def __init__(
        self,
        loaded: Sequence[_Loaded],
        state: ParameterState,
        incomplete: Mapping[str, Sequence[str]],
        cells: Sequence[Cell],
        translate: Translator,
    ) -> None:
        self._incomplete, self._cells, self._translate = incomplete, cells, translate
        # For each scope, its datasets with the rest of their rows by their keys.
        self._by_scope: dict[str, list[tuple[_Loaded, dict[str, list[JsonRow]]]]] = {}
        # The periods of each dataset of sparklines, after their places on the axis. All its lines have them all.
        self._periods: dict[Dataset, list[tuple[float, Any]]] = {}
        for each in loaded:
            rows, by_key = each.dataset.rows(state), defaultdict(list)
            for row in rows:
                by_key[script_json(row[: len(each.keys)])].append(row[len(each.keys) :])
            self._by_scope.setdefault(each.summary.scope, []).append((each, by_key))
            if each.summary.trend:
                places = {period: axis_value(period, each.dataset.columns[-2]) for period in {row[-2] for row in rows}}
                self._periods[each.dataset] = sorted((x, period) for period, x in places.items() if x is not None)

    def size(self, scope: str, row: JsonRow, position: int) -> float | None:
        """Return the total in one column that a scope has for the keys in a row, as a number to sort by."""
        for each, found in self._found(scope, row):
            if found and not each.summary.trend and position in each.positions:
                index = each.positions.index(position)
                column = each.dataset.columns[len(each.keys) + index]
                return axis_value(found[0][index], column) if "number" in column else None
        return None

    def cells(self, scope: str, row: JsonRow) -> dict[int, str]:
        """Return the HTML of the cells, by position, that a scope has for the keys in a row."""
        html = {}
        for each, found in self._found(scope, row):
            if each.summary.trend:
                html[each.positions[0]] = cell_html(self._cells[each.positions[0]], self._trend_html(each, found))
                continue
            for index, value in enumerate(found[0] if found else ()):
                cell, text = self._cells[each.positions[index]], each.formatters[index](value)
                content = value_html(cell, value, text, each.dataset.columns[len(each.keys) + index])
                html[each.positions[index]] = cell_html(cell, content, text)
        return html

    def _found(self, scope: str, row: JsonRow) -> Iterator[tuple[_Loaded, list[JsonRow]]]:
        for each, by_key in self._by_scope.get(scope, ()):
            yield each, by_key.get(script_json([row[position] for position in each.keys]), [])

    def _trend_html(self, loaded: _Loaded, found: Sequence[JsonRow]) -> str:
        periods, incomplete = self._periods[loaded.dataset], self._incomplete.get(loaded.summary.trend or "", ())
        points = {period: value for period, value in found if value is not None}
        values = [points.get(period, 0 if loaded.summary.fills_zeros else None) for _, period in periods]
        flags = [period in incomplete for _, period in periods]
        return trend_html([x for x, _ in periods], values, flags, loaded.formatters[-1], self._translate)


def _load(visual: Visual, plan: Plan, summary: Summary, rows: Dataset, context: ViewContext) -> _Loaded:
    shown, styles = visual.tables["data"], visual.options["fields"]
    names, values = list(shown.refs), plan.fields[len(summary.keys) :]
    keys = [names.index(name) for name in summary.keys]
    positions = [names.index(name) for name in ([summary.trend] if summary.trend else (name for name, _ in values))]
    columns: list[DisplayColumn] = [rows.columns[position] for position in keys]
    if summary.trend:
        columns += [describe_column(values[0]), describe_column(values[1], None, styles[positions[0]].get("format"))]
    else:
        for position, field in zip(positions, values, strict=True):
            own = describe_column(field, None, styles[position].get("format"))
            columns.append(rows.columns[position] if field == shown.fields[position] else own)
    dataset = _dataset(plan, summary, columns, rows, context, visual.span)
    if summary.trend:
        dataset.row_limit = _MAX_POINTS
        if dataset.max_rows > _MAX_POINTS:
            message = f"These sparklines would have {dataset.max_rows:,} points; a grid can have {_MAX_POINTS:,}."
            raise DmError(message, visual.span, "give `by` a longer period, or keep some rows with `Top(...)`")
    formatters = [display_formatter(column, context.locale) for column in columns[len(keys) :]]
    return _Loaded(summary, dataset, keys, positions, formatters)


def _dataset(
    plan: Plan, summary: Summary, columns: Sequence[DisplayColumn], rows: Dataset, context: ViewContext, span: Span
) -> Dataset:
    try:
        return context.dataset(plan, span, columns)
    except ResultTooLarge:
        if not (summary.is_from_display and rows.result.query):
            raise
        # By itself it would store more than it shows. That needs no consent if the grid's rows store it all anyway.
        for consent in (Consent.ALL_GROUPS, Consent.ROWS):
            with suppress(ResultTooLarge):
                result = context.results.get(ViewRequest(plan, consent, enumerated=frozenset(rows.inputs)), span)
                if not result.query or _stored(result.query) <= _stored(rows.result.query):
                    return Dataset(result, context.visible_states, columns)
        raise


def _stored(query: PageQuery) -> set[tuple[object, ...]]:
    """Return each column that a site holds for a query, with its rows and with each form that it reveals."""
    return {
        (read.base, read.kind, frozenset(read.grain), read.reach, column.expr, form)
        for read in reads_in(query.plan)
        if not read.is_public
        for _, column in read.columns
        for form in Form
        if form <= column.form
    }
