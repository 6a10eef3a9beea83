"""Decides which columns a grid has, and their titles, formats and kinds of cell."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from dmgen.language.document import Visual
from dmgen.library.visuals.grid_lineage import trace_table
from dmgen.plan.name_hints import is_identifier_column
from dmgen.plan.nodes import Plan
from dmgen.plan.pivot_columns import pivot_columns
from dmgen.plan.steps import keep_columns
from dmgen.plan.types import TIME, Field
from dmgen.plan.value_format import DisplayColumn, axis_value, display_formatter
from dmgen.views.columns import align_decimals, describe_column, hide_midnight
from dmgen.views.grid_cells import SHADED_KINDS
from dmgen.views.links import resolve_link
from dmgen.views.view import ViewContext
from dmgen.views.view_data import Dataset, JsonRow

_NO_STYLE: Any = {}
# The entries of a style that the page script gets as they are, by their names there.
_CELL_STYLES = {"heading": "heading", "totalLabel": "total_label", "hasTrend": "has_trend"}


def describe_columns(visual: Visual, context: ViewContext) -> list[DisplayColumn]:
    columns = []
    # Only displayed columns have a style. Any further ones supply values to links.
    for field, style in zip_longest(visual.tables["data"].fields, visual.options["fields"], fillvalue=_NO_STYLE):
        title = style.get("title")
        if title is None and "date_title" in style:
            day, pattern = style["date_title"]
            title = display_formatter(describe_column(Field("", TIME), None, pattern), context.locale)(day)
        elif title is None and style.get("is_row_total"):
            title = context.translate("Total")
        elif title is None and style.get("has_trend"):
            title = context.translate("Trend")
        columns.append(describe_column(field, title, style.get("format")))
    if label := visual.options.get("outline", {}).get("label"):
        columns[label]["title"] = " / ".join(filter(None, (each["title"] for each in columns[: label + 1])))
    return columns


def cell_options(visual: Visual, dataset: Dataset, context: ViewContext) -> list[dict[str, Any]]:
    """Return how the cells of each displayed column are rendered, and adapt the columns' formats to their values."""
    columns, states, styles = dataset.columns, dataset.all_states, visual.options["fields"]
    rows, outline = [row for state in states for row in state], visual.options.get("outline")
    is_styled = outline or any("cell" in style for style in styles)
    ranked = None if is_styled else _ranking_column(columns[: len(styles)], states)
    cells = []
    # Scales are numbered, since the column that names one may be hidden.
    scales: dict[str, int] = {}
    for index, (column, style) in enumerate(zip(columns, styles, strict=False)):
        kind = style.get("cell", "bar" if index == ranked else "text")
        align_decimals(column, (row[index] for row in rows))
        # The page may compute rows that the build has not seen.
        if not dataset.live_inputs:
            hide_midnight(column, (row[index] for row in rows), context.locale)
        align = "number" if "number" in column or column["kind"] == "duration" else column["kind"]
        align = "sparkline" if kind == "sparkline" else "text" if outline and index == outline["label"] else align
        # An identifier is a label, and not an amount.
        is_label = (align, kind) == ("number", "text") and _is_identifier(visual.tables["data"], column)
        side = style.get("align", "left" if is_label else None)
        classes = [align, side, "row-total" if style.get("is_row_total") else None]
        # A heading such as "2024-01" must not break at its hyphen.
        classes.append("unbroken" if align == "number" and re.fullmatch(r"\S+-\S+", column["title"]) else None)
        cell = {"kind": kind, "downIsGood": style.get("down_is_good", False), "align": " ".join(filter(None, classes))}
        cell |= {key: style[name] for key, name in _CELL_STYLES.items() if name in style}
        if "scale" in style and kind in SHADED_KINDS:
            cell["scale"] = scales.setdefault(style["scale"], index)
        if kind == "sparkline" and (item := dataset.result.fields[index].type.item):
            cell["item"] = describe_column(Field("", item), None, style.get("format"))
        if column["name"] in visual.options.get("drill", ()):
            cell["drills"] = True
        if kind == "change" and "number" in column:
            column["number"]["signed"] = True
        if parts := style.get("link"):
            cell["link"] = resolve_link(parts, columns, rows, context.folder, context.link_targets, visual.span)
        cells.append(cell)
    return cells


def _is_identifier(table: Plan, column: DisplayColumn) -> bool:
    if column["kind"] != "int" or not is_identifier_column(column["name"]):
        return False
    # A count may have such a name too, as under the heading "No" of a pivot.
    trace = trace_table(table)
    return not any(each.measure or each.heading for each in trace.origins_of(trace.columns[column["name"]]))


def without_hidden_columns(visual: Visual, context: ViewContext) -> Visual:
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
    names, outline = list(plan.refs), visual.options.get("outline")
    needed = {part for style in styles for part in style.get("link", ()) if isinstance(part, int)}
    if outline:
        needed |= {*range(outline["label"] + 1), *(flag for _, flag in outline["subtotals"])}
    table = pivot.table_with({names[position] for position in needed} | {row[0] for row in present})
    remaining = list(table.refs)

    def renumbered(style: dict[str, Any]) -> dict[str, Any]:
        link = [part if isinstance(part, str) else remaining.index(names[part]) for part in style.get("link", ())]
        return style | ({"link": link} if link else {})

    fields = [renumbered(style) for name, style in zip(names, styles, strict=False) if name in remaining]
    options = {**visual.options, "fields": fields}
    if outline:
        subtotals = [(title, remaining.index(names[flag])) for title, flag in outline["subtotals"]]
        options["outline"] = {**outline, "subtotals": subtotals}
        if sort := outline["sort"]:
            name = names[sort["column"]]
            options["outline"]["sort"] = sort | {"column": remaining.index(name)} if name in remaining else None
    narrowed = replace(visual, tables={**visual.tables, "data": table}, options=options)
    return _without_totals(narrowed, set(names).difference(remaining))


def _without_totals(visual: Visual, names: Collection[str]) -> Visual:
    """Drop the totals of these columns."""
    tables, summaries = dict(visual.tables), dict(visual.options["summaries"])
    for role, summary in visual.options["summaries"].items():
        if not summary.trend:
            kept = [name for name in tables[role].refs if name in summary.keys or name not in names]
            if len(kept) > len(summary.keys):
                tables[role] = keep_columns(tables[role], kept)
            else:
                del tables[role], summaries[role]
    return replace(visual, tables=tables, options={**visual.options, "summaries": summaries})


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
