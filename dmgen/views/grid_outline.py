"""Arranges a grid's rows in groups, as they are at first. The page script's logic/grid_outline.js is its twin."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from dmgen.library.visuals.grid_summaries import level_scope, subtotal_scope
from dmgen.views.view_data import JsonRow, script_json

# Returns the size of the total that a scope has in one column, for the keys in a row.
SubtotalLookup = Callable[[str, JsonRow, int], float | None]


class Line(NamedTuple):
    """A row of the table on display: one of the grid's own, a group's heading or its subtotal, or a `Subtotal`."""

    kind: Literal["row", "group", "subtotal", "result"]
    # For a group, its first row.
    row: JsonRow
    depth: int = 0
    # The scope of the totals that it shows, if any.
    scope: str | None = None
    is_open: bool = False
    title: str = ""


def outline_lines(rows: Sequence[JsonRow], outline: Mapping[str, Any], subtotal: SubtotalLookup) -> list[Line]:
    """Return a grid's lines. Groups are in the order of their first rows, unless their subtotals sort them."""

    def blocks(members: Sequence[JsonRow], depth: int) -> list[list[JsonRow]]:
        if depth == outline["levels"]:
            return [[row] for row in members]
        groups: dict[str, list[JsonRow]] = {}
        for row in members:
            groups.setdefault(script_json(row[depth]), []).append(row)
        if not (sort := outline["sort"]):
            return list(groups.values())

        def rank(group: Sequence[JsonRow]) -> tuple[bool, float]:
            size = subtotal(level_scope(depth + 1), group[0], sort["column"])
            return size is None, (size or 0) * sort["direction"]

        return sorted(groups.values(), key=rank)

    def lines(block: Sequence[JsonRow], depth: int) -> Iterator[Line]:
        if depth == outline["levels"]:
            yield Line("row", block[0], depth)
            return
        is_open, scope = depth < outline["open"], level_scope(depth + 1)
        is_below = is_open and outline["isBelow"]
        yield Line("group", block[0], depth, None if is_below else scope, is_open)
        for inner in blocks(block, depth + 1) if is_open else ():
            yield from lines(inner, depth + 1)
        if is_below:
            yield Line("subtotal", block[0], depth, scope)

    outermost = blocks(rows, 0)
    laid_out = [list(lines(block, 0)) for block in outermost]
    for index, (title, flag) in enumerate(outline["subtotals"]):
        if covered := [position for position, block in enumerate(outermost) if any(row[flag] for row in block)]:
            laid_out[covered[-1]].append(Line("result", (), 0, subtotal_scope(index), title=title))
    return [line for block in laid_out for line in block]
