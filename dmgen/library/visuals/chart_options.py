"""The options of charts, and how each is read."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import date
from typing import Any

from dmgen.language.argument import Argument
from dmgen.language.values import ListValue, Range
from dmgen.library.visuals.common import flag
from dmgen.plan.display import as_iso
from dmgen.plan.types import BOOL, Duration

AXIS_OPTIONS = tuple(f"{axis}_{option}" for axis in "xy" for option in ("title", "format", "range", "log"))
STYLE_OPTIONS = ("height", "palette", "legend", "format", "select")
_PROJECTIONS = ("mercator", "equalEarth", "naturalEarth1", "equirectangular", "albersUsa", "albers", "orthographic")
_MAX_HEIGHT = 5000


def is_color(text: object) -> bool:
    """Whether it is a hex colour, or may be the name of a CSS colour."""
    return isinstance(text, str) and bool(re.fullmatch(r"#(?:[0-9a-fA-F]{3}){1,2}|[a-z]{3,20}", text))


def _stack(argument: Argument) -> str:
    if argument.single("text", "bool").type == BOOL:
        return "stacked" if flag(argument) else "grouped"
    return argument.choice(("stacked", "grouped", "overlaid", "percent", "100%")).replace("100%", "percent")


def _range(argument: Argument) -> tuple[float | str, ...]:
    value = argument.value
    ends = [argument.with_value(end) for end in value] if isinstance(value, Range) else argument.items()
    found = [end.constant("number", "moment", "duration") for end in ends]
    if len(found) != 2 or None in found:
        raise argument.type_error("a range such as `0..100`")
    return tuple(as_iso(end) if isinstance(end, date | Duration) else float(end) for end in found)


def _palette(argument: Argument) -> str | tuple[str, ...]:
    if not isinstance(argument.value, ListValue):
        return argument.string()
    colours = tuple(item.string() for item in argument.items())
    if not colours or not all(map(is_color, colours)):
        raise argument.error("A palette is a name, or a list of colours.", 'write ["#3a6fe0", "orange"]')
    return colours


def _height(argument: Argument) -> int:
    if (height := argument.count(60)) > _MAX_HEIGHT:
        raise argument.error(f"A chart is at most {_MAX_HEIGHT:,} pixels high.")
    return height


OPTION_PARSERS: dict[str, Callable[[Argument], Any]] = {
    **dict.fromkeys(("x_title", "y_title", "color_title", "shapes", "key", "feature"), Argument.string),
    **dict.fromkeys(("x_log", "y_log", "log", "horizontal", "labels", "legend", "points", "zero", "donut"), flag),
    **dict.fromkeys(("x_range", "y_range"), _range),
    "stack": _stack,
    "palette": _palette,
    "height": _height,
    "curve": lambda argument: argument.choice(("straight", "smooth", "step")),
    "axis": lambda argument: argument.choice(("left", "right")),
    "projection": lambda argument: argument.choice(_PROJECTIONS),
}
