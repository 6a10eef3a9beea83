"""Renders the cells of a grid. The page script's logic/grid_rows.js is its twin."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from html import escape
from itertools import groupby
from typing import Any

from dmgen.plan.value_format import DisplayColumn, Formatter, axis_value, fraction_of_range
from dmgen.views.change import change_html
from dmgen.views.links import link_url
from dmgen.views.sparkline import sparkline_html
from dmgen.views.view_data import JsonRow
from dmgen.views.words import Translator

# How a column's cells are rendered, as `GridCell` in the page script's grid/types.d.ts describes it.
Cell = Mapping[str, Any]
SHADED_KINDS = ("bar", "scale")


def cell_html(cell: Cell, content: str, text: str = "", classes: str = "", style: str = "") -> str:
    """Return a table cell. A closing parenthesis hangs, so that the digits of a column stay in line."""
    hangs = " hang" if text.endswith(")") and cell["align"].startswith("number") else ""
    return f'<td class="{cell["align"]}{hangs}{classes}"{style}>{content}</td>'


def value_html(cell: Cell, value: Any, text: str, column: DisplayColumn) -> str:
    is_change = cell["kind"] == "change" and "number" in column
    return change_html(value, text, cell["downIsGood"]) if is_change else escape(text)


def trend_html(
    xs: Sequence[float | None], values: Sequence[Any], incomplete: Sequence[bool], format_: Formatter, words: Translator
) -> str:
    """Return a sparkline that names its first and last value."""
    present = [value for value in values if value is not None]
    if not present:
        return ""
    label = escape(words("From {first} to {last}", first=format_(present[0]), last=format_(present[-1])))
    line = sparkline_html(xs, [None if value is None else float(value) for value in values], incomplete)
    return f'<span role="img" aria-label="{label}" title="{label}">{line}</span>'


def spans_html(cells: Sequence[Cell]) -> str:
    """Return the row of the headings that span several columns, if there are any."""
    if not any(cell.get("heading") for cell in cells):
        return ""
    runs = ((heading, len(list(run))) for heading, run in groupby(cell.get("heading") for cell in cells))
    html = (
        f'<th scope="colgroup" colspan="{count}">{escape(heading)}</th>' if heading else "<td></td>" * count
        for heading, count in runs
    )
    return f'<tr class="spans">{"".join(html)}</tr>'


def shade_ranges(
    cells: Sequence[Cell], columns: Sequence[DisplayColumn], visible: Sequence[int], rows: Sequence[JsonRow]
) -> dict[int, tuple[float, float]]:
    """Return the least and the greatest value on the scale of each column that has bars or shades."""
    scales = {index: cells[index].get("scale", index) for index in visible if cells[index]["kind"] in SHADED_KINDS}
    ends: dict[object, list[float]] = {}
    for index, scale in scales.items():
        sizes = [size for row in rows if (size := axis_value(row[index], columns[index])) is not None] or [0]
        ends.setdefault(scale, []).extend([min(sizes), max(sizes)])
    return {index: (min(ends[scale]), max(ends[scale])) for index, scale in scales.items()}


class RowRenderer:
    """Renders the cells of a grid's own rows."""

    def __init__(
        self,
        cells: Sequence[Cell],
        columns: Sequence[DisplayColumn],
        formatters: Sequence[Formatter],
        words: Translator,
    ) -> None:
        self._cells, self._columns, self._formatters, self._words = cells, columns, formatters, words

    def for_column(self, index: int, range_: tuple[float, float] | None, root: str) -> Callable[[JsonRow], str]:
        """Return the function that renders a row's cell in one column. `range_` is that of its bars or shades."""
        cell, column, formatter = self._cells[index], self._columns[index], self._formatters[index]
        kind, link = cell["kind"], cell.get("link")
        low, high = range_ or (0, 0)
        # Where signs are mixed, a shade grows from zero in both directions, as a bar does.
        is_from_zero = kind == "bar" or low < 0 < high

        def render(row: JsonRow) -> str:
            value = row[index]
            if kind == "sparkline":
                return cell_html(cell, trend_html(range(len(value or ())), value or (), (), formatter, self._words))
            text = formatter(value)
            url = link and link_url(link, row, self._columns, root)
            html = value_html(cell, value, text, column)
            if url and kind == "image":
                html = f'<img src="{escape(url)}" alt="{escape(self._formatters[0](row[0]))}" loading="lazy">'
            elif url:
                html = f'<a href="{escape(url)}">{html}</a>'
            elif cell.get("drills"):
                html = f'<button type="button" class="drill">{html}</button>'
            if not range_ or (size := axis_value(value, column)) is None:
                return cell_html(cell, html, text)
            share = (
                fraction_of_range(abs(size), 0, max(-low, high)) if is_from_zero else fraction_of_range(size, low, high)
            )
            below = " below" if size < 0 and is_from_zero else ""
            return cell_html(cell, html, text, f" {kind}{below}", f' style="--share:{int(share * 100)}%"')

        return render
