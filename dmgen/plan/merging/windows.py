"""Windows over merged rows, as Vega's window transform."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dmgen.plan.merging.terms import CannotMerge, VegaExpr, round_to_scale
from dmgen.plan.nodes import Window
from dmgen.plan.types import Duration

_WINDOW_OPS = {"count": "valid", "sum": "sum", "mean": "mean", "min": "min", "max": "max", "stddev": "stdev"}
# No window sees more rows than a page may be sent.
_MAX_WINDOW_ROWS = 100_000

SortFields = Sequence[tuple[str, bool]]


def _sort_spec(fields: SortFields) -> dict[str, list[str]]:
    return {
        "field": [field for field, _ in fields],
        "order": ["descending" if down else "ascending" for _, down in fields],
    }


def window_transform(
    window: Window, value: tuple[str, VegaExpr] | None, per: list[str], order: SortFields, result: str
) -> tuple[dict[str, Any], VegaExpr]:
    """The transform that puts the window in the field `result`. `value` is its operand's field and term."""
    if isinstance(window.reach, Duration):
        raise CannotMerge("a window that goes by the calendar")
    by_position = window.op in ("row_number", "rank", "lag", "lead")
    if window.where or not (by_position or (window.op in _WINDOW_OPS and (not value or window.args[0].type.is_number))):
        raise CannotMerge("this window", "use `Running`, `Moving`, `Share`, `Rank`, `RowNumber`, `Lag` or `Lead`")
    frame = {"all": [None, None], "running": [None, 0], "moving": [1 - (window.reach or 1), 0]}[window.frame]
    transform = {
        "type": "window",
        "groupby": per,
        "sort": _sort_spec(order if window.op == "rank" else [*order, ("place", False)]),
        "frame": frame,
        "ignorePeers": True,
        "ops": [_WINDOW_OPS.get(window.op, window.op) if value or by_position else "count"],
        "fields": [value and value[0]],
        "params": [window.reach if by_position else None],
        "as": [result],
    }
    code = f"(isValid(datum.{result}) ? {round_to_scale(f'datum.{result}', window.type)} : {0 if window.op == 'sum' else 'null'})"
    if window.op in ("lag", "lead") and window.reach == 0 and value:
        code = f"datum.{value[0]}"
    return transform, VegaExpr(code, value[1].bound if value and window.op != "count" else lambda _: _MAX_WINDOW_ROWS)
