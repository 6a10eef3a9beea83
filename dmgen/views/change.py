"""A rise or a fall, as Values and Grids show it."""

from __future__ import annotations

from html import escape
from typing import Any

_ARROWS = {"up": "▲ ", "down": "▼ "}


def change_html(amount: Any, text: str, down_is_good: bool) -> str:
    size = None if amount is None else float(amount)
    way = "missing" if size is None else "up" if size > 0 else "down" if size < 0 else "neutral"
    verdict = "" if way not in _ARROWS else " good" if (way == "down") == down_is_good else " bad"
    arrow = f'<span aria-hidden="true">{_ARROWS[way]}</span>' if way in _ARROWS else ""
    return f'<span class="change {way}{verdict}">{arrow}{escape(text)}</span>'
