"""Gives each series a colour that it keeps across a page's charts and states."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dmgen.errors import DmError, suggest
from dmgen.settings.theme import PALETTES
from dmgen.views.charts.frame import GREY, Frame
from dmgen.views.charts.marks import FieldMapping
from dmgen.views.readable import axis_value, label_formatter

# Vega's schemes for amounts.
CONTINUOUS_SCHEMES = (
    *("blues", "greens", "greys", "oranges", "purples", "reds", "teals"),
    *("viridis", "cividis", "magma", "inferno", "plasma", "blueorange", "redblue", "purplegreen"),
)
# The label of a null category.
_NULL_LABEL = "(none)\u200b"


def with_palette(options: Mapping[str, Any]) -> Mapping[str, Any]:
    """A chart's options, with the palette that they name as `colors` or `ramp`."""
    if (name := options.get("palette")) is None:
        return options
    if name not in (*PALETTES, *CONTINUOUS_SCHEMES):
        raise DmError(
            f'There is no palette "{name}".', hint=suggest(name, [*PALETTES, *CONTINUOUS_SCHEMES], "palettes")
        )
    return {**options, "colors": PALETTES[name]} if name in PALETTES else {**options, "ramp": name}


def assign_series_colours(
    frames: Sequence[Frame], passes: Sequence[Sequence[FieldMapping]], page: dict[str, int], theme_colours: int
) -> dict[str, str]:
    """A CSS colour for each series, in the legend's order. `page` holds the choices made for earlier charts."""
    named = [each["series"] for layer in passes for each in layer if each["series"] is not None]
    own = next((frame.options["colors"] for frame in frames if "colors" in frame.options and _has_series(frame)), None)
    # The style sheet has a second shade of each of the theme's colours.
    colours = own or [f"var(--series-{number + 1})" for number in range(2 * theme_colours)]
    chosen = {} if own else page
    order: dict[str, None] = {}
    for together in [*(names for frame in frames for names in _series_in_each_state(frame)), []]:
        names = [*together, *named]
        uses = Counter(chosen[name] for name in names if name in chosen)
        for name in names:
            order[name] = None
            if name not in chosen and name != _NULL_LABEL:
                chosen[name] = min(range(len(colours)), key=uses.__getitem__)
                uses[chosen[name]] += 1
    return {name: GREY if name == _NULL_LABEL else colours[chosen[name]] for name in order}


def _has_series(frame: Frame) -> bool:
    return frame.has_series or "series" in frame.fields


def _series_in_each_state(frame: Frame) -> Iterator[list[str]]:
    if "series" not in frame.fields:
        return
    channel = frame.fields["series"][0]
    index, column = frame.channels[channel][0], frame.column(channel)
    write = label_formatter(column, frame.locale)
    for rows in frame.states:
        values = list(dict.fromkeys(row[index] for row in rows))
        if channel == "color" and (frame.is_amount(channel) or frame.is_time(channel)):
            values.sort(key=lambda value: (value is None, axis_value(value, column)))
        yield list(map(write, values))
