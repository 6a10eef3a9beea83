"""A chart's rows as Vega gets them. templates/scripts/chart.js does the same for the other states of the inputs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypedDict

from dmgen.errors import DmError, suggest
from dmgen.plan.gap_filling import AddedRow
from dmgen.plan.locale import Locale
from dmgen.plan.value_format import DisplayColumn, axis_value, display_formatter, label_formatter
from dmgen.settings.theme import PALETTES
from dmgen.views.charts.frame import GREY, FieldUse, Frame
from dmgen.views.view_data import JsonRow

# Past this, marks get no text of their own for screen readers: nobody would listen to them all.
MAX_DESCRIBED_MARKS = 1000


class FieldMapping(TypedDict):
    """One mark for each row. A channel with several columns takes a pass for each, as a series of that name."""

    fields: dict[str, tuple[int, FieldUse]]
    series: str | None


def field_mappings(frame: Frame) -> list[FieldMapping]:
    widest = max(frame.channels.values(), key=len, default=())
    named = frame.has_series and "series" not in frame.fields
    amounts = widest if len(widest) > 1 else frame.channels.get("y", ())
    return [
        FieldMapping(
            fields={
                name: (frame.channels[channel][number % len(frame.channels[channel])], use)
                for name, (channel, use) in frame.fields.items()
            },
            series=frame.columns[amounts[number]]["title"] if named and amounts else None,
        )
        for number in range(max(1, len(widest)))
    ]


def mark_data(
    passes: Sequence[FieldMapping],
    rows: Sequence[JsonRow],
    flags: Sequence[Mapping[str, bool]],
    columns: Sequence[DisplayColumn],
    locale: Locale,
) -> list[dict[str, Any]]:
    """`flags` holds further fields for the marks of each row."""
    writers = [display_formatter(column, locale) for column in columns]
    marks: list[dict[str, Any]] = []
    for each in passes:
        fields = [
            (name, index, _field_converter(use, columns[index], locale))
            for name, (index, use) in each["fields"].items()
        ]
        told = sorted({index for index, _ in each["fields"].values()}) if len(rows) <= MAX_DESCRIBED_MARKS else []
        for number, row in enumerate(rows):
            # Beside a count, a mean gets no point for an empty period, and its line runs on.
            if isinstance(row, AddedRow) and any(row[index] is None for name, index, _ in fields if name in "xy"):
                continue
            about = "; ".join(f"{columns[index]['title']}: {writers[index](row[index])}" for index in told)
            mark = {"key": len(marks), "row": number, "about": about, "series": each["series"], **flags[number]}
            marks.append(mark | {name: convert(row[index]) for name, index, convert in fields})
    return marks


def _field_converter(use: FieldUse, column: DisplayColumn, locale: Locale) -> Callable[[Any], Any]:
    if use in ("label", "text"):
        return (label_formatter if use == "label" else display_formatter)(column, locale)
    if use == "raw" and column["kind"] == "time":
        return lambda value: value and value[:19] + "Z"
    if use == "raw" and "number" not in column:
        return lambda value: value
    if use == "positive":
        return lambda value: size if (size := axis_value(value, column)) and size > 0 else None
    return lambda value: axis_value(value, column)


# MERGED: Gives each series a colour that it keeps across a page's charts and states.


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
