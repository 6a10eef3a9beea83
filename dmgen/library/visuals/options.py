"""Checks and parses the named arguments of visualizations."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from datetime import date
from typing import Any

from dmgen.errors import DmError, suggest
from dmgen.language.document import Block, TextTemplate, Visual
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.values import InputValue, ListValue, Range, Scalar, Visualization
from dmgen.library.conversions import date_pattern, number_format
from dmgen.library.tables import apply_publish
from dmgen.plan.nodes import Parameter, Picked, Plan
from dmgen.plan.number_format import NAMED_FORMATS, NumberFormat
from dmgen.plan.types import BOOL, Duration, Type
from dmgen.plan.value_format import as_iso

_COMMON_ARGUMENTS = ("title", "subtitle", "id", "publish")
AXIS_OPTIONS = tuple(f"{axis}_{option}" for axis in "xy" for option in ("title", "format", "range", "log"))
STYLE_OPTIONS = ("height", "palette", "legend", "format", "select", "link", "drill")
_PROJECTIONS = ("mercator", "equalEarth", "naturalEarth1", "equirectangular", "albersUsa", "albers", "orthographic")
_MAX_HEIGHT = 5000


def check_arguments(call: Call, named: Mapping[str, Argument], known: Collection[str] = ()) -> None:
    """Raise for a named argument that is neither `known` nor common to all visualizations."""
    for name, argument in named.items():
        if name not in known and name not in _COMMON_ARGUMENTS:
            hint = suggest(name, [*known, *_COMMON_ARGUMENTS], "arguments")
            raise DmError(f"`{call.name}` has no argument `{name}`.", argument.name_span, hint)


def merge_arguments(named: Mapping[str, Argument], **positional: Argument | None) -> Mapping[str, Argument]:
    """Return the named arguments, together with those of the `positional` ones that were given."""
    return {name: argument for name, argument in positional.items() if argument} | dict(named)


def make_visual(
    call: Call,
    named: Mapping[str, Argument],
    tables: Mapping[str, Plan] | None = None,
    options: Mapping[str, Any] | None = None,
    texts: Mapping[str, TextTemplate] | None = None,
    children: tuple[Block, ...] | None = None,
) -> Visual:
    """Return the Visual for a call, with the arguments that all visualizations take applied to it."""
    titles = {role: named[role].in_scope(None).template() for role in ("title", "subtitle") if role in named}
    id_ = named["id"].string() if "id" in named else None
    if id_ is not None and not re.fullmatch(r"[^\x00-\x1f]{1,200}", id_):
        raise named["id"].error("An id is one line of 1 to 200 characters.")
    blocks = call.block if children is None else children
    published = {role: apply_publish(table, named.get("publish")) for role, table in (tables or {}).items()}
    templates = {
        role: replace(text, values=text.values and apply_publish(text.values, named.get("publish")))
        for role, text in {**(texts or {}), **titles}.items()
    }
    return Visual(call.name, call.span, id_, published, templates, options or {}, blocks)


def parse_options(named: Mapping[str, Argument]) -> dict[str, Any]:
    """Return the values of those arguments that are options of a chart, such as `height`."""
    return {name: _OPTION_PARSERS[name](argument) for name, argument in named.items() if name in _OPTION_PARSERS}


def flag(argument: Argument | None) -> bool:
    return bool(argument and argument.constant("bool"))


def input_parameter(argument: Argument) -> Parameter:
    """Return the parameter of the input that an argument names. A `Choice`, for example, arrives as its plain value."""
    value = argument.value
    if isinstance(value, InputValue):
        return value.input.parameter
    if isinstance(value, Scalar) and isinstance(value.expr, Picked) and value.expr.parameter.is_input:
        return value.expr.parameter
    raise argument.type_error("an input", "declare one, as in `input genome = Dropdown(games:genome)`")


def format_for(argument: Argument, type_: Type) -> NumberFormat | str | None:
    """Parse a `format` argument as a number format or a `strftime` pattern, according to the value's type."""
    argument.string()  # It must be a text even if there are no values to format.
    if type_.kind == "null":
        return None
    if type_.is_temporal:
        return date_pattern(argument)
    if not type_.is_number:
        raise argument.error(f"A format is for numbers and dates, but this shows {type_}.")
    return number_format(argument)


def names_currency(format_: Argument) -> bool:
    """Return whether a format is a name such as "usd", which unlike a pattern leaves the digits to the view."""
    named = NAMED_FORMATS.get(format_.string().lower())
    return bool(named and named.prefix)


def is_color(text: object) -> bool:
    """Return whether a value is a hex colour, or could be the name of a CSS colour."""
    return isinstance(text, str) and bool(re.fullmatch(r"#(?:[0-9a-fA-F]{3}){1,2}|[a-z]{3,20}", text))


def _stack(argument: Argument) -> str:
    if argument.single("text", "bool").type == BOOL:
        return "stacked" if flag(argument) else "grouped"
    return argument.choice(("stacked", "grouped", "overlaid", "percent", "100%")).replace("100%", "percent")


def _range(argument: Argument) -> tuple[float | str, ...]:
    ends = argument.range_ends() if isinstance(argument.value, Range) else argument.items()
    found = [end.constant("number", "temporal", "duration") for end in ends]
    if len(found) != 2 or None in found:
        raise argument.type_error("a range such as `0..100`")
    return tuple(as_iso(end) if isinstance(end, date | Duration) else float(end) for end in found)


def _palette(argument: Argument) -> str | tuple[str, ...] | dict[str, str]:
    match argument.value:
        case Visualization(blocks=(Visual(kind="Colors", options=options),)):
            return dict(options["colours"])
    if not isinstance(argument.value, ListValue):
        return argument.string()
    colours = tuple(item.string() for item in argument.items())
    if not colours or not all(map(is_color, colours)):
        hint = 'write ["#3a6fe0", "orange"], or name the series with `Colors(North = "#3a6fe0")`'
        raise argument.error("A palette is a name, or a list of colours.", hint)
    return colours


def _height(argument: Argument) -> int:
    if (height := argument.count(60)) > _MAX_HEIGHT:
        raise argument.error(f"A chart is at most {_MAX_HEIGHT:,} pixels high.")
    return height


_OPTION_PARSERS: dict[str, Callable[[Argument], Any]] = {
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
