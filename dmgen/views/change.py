"""A rise or a fall, as values and grids show it. The page script's logic/change.js is its twin."""

from __future__ import annotations

import re
from html import escape
from typing import Any

_ARROWS = {"up": "▲ ", "down": "▼ "}
_ZERO = re.compile("[^0-9]*0[^1-9]*")


def change_html(amount: Any, text: str, down_is_good: bool) -> str:
    """Render a change with an arrow, and with classes for its direction and for whether that is good.

    A change that is rounded to zero has no direction.
    """
    size = None if amount is None else 0 if _ZERO.fullmatch(text) else float(amount)
    direction = "missing" if size is None else "up" if size > 0 else "down" if size < 0 else "neutral"
    verdict = "" if direction not in _ARROWS else " good" if (direction == "down") == down_is_good else " bad"
    arrow = f'<span aria-hidden="true">{_ARROWS[direction]}</span>' if direction in _ARROWS else ""
    return f'<span class="change {direction}{verdict}">{arrow}{escape(text)}</span>'
