"""Turns a chart's rows into the data of Vega's marks, and gives each series its colour.

The page script's logic/marks.js builds the same data for the other states of the inputs.
"""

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

# With more marks than this, they get no individual descriptions for screen readers.
MAX_DESCRIBED_MARKS = 1000
# Vega's colour schemes for numbers.
CONTINUOUS_SCHEMES = (
    *("blues", "greens", "greys", "oranges", "purples", "reds", "teals"),
    *("viridis", "cividis", "magma", "inferno", "plasma", "blueorange", "redblue", "purplegreen"),
)


class FieldMapping(TypedDict):
    """How to make one mark from each row. A channel with several columns has a mapping, and a series, for each."""

    # For each field of a mark, the index of its column and the form of its values.
    fields: dict[str, tuple[int, FieldUse]]
    series: str | None


def field_mappings(frame: Frame) -> list[FieldMapping]:
    widest = max(frame.channels.values(), key=len, default=())
    is_named_by_column = frame.has_series and "series" not in frame.fields
    amounts = widest if len(widest) > 1 else frame.channels.get("y", ())
    return [
        FieldMapping(
            fields={
                name: (frame.channels[channel][index % len(frame.channels[channel])], use)
                for name, (channel, use) in frame.fields.items()
            },
            series=frame.columns[amounts[index]]["title"] if is_named_by_column and amounts else None,
        )
        for index in range(max(1, len(widest)))
    ]


def mark_data(
    mappings: Sequence[FieldMapping],
    rows: Sequence[JsonRow],
    flags: Sequence[Mapping[str, bool]],
    columns: Sequence[DisplayColumn],
    locale: Locale,
) -> list[dict[str, Any]]:
    """Return the data of a layer's marks. `flags` holds further fields for the marks of each row."""
    formatters = [display_formatter(column, locale) for column in columns]
    marks: list[dict[str, Any]] = []
    for mapping in mappings:
        fields = [
            (name, index, _field_converter(use, columns[index], locale))
            for name, (index, use) in mapping["fields"].items()
        ]
        described = sorted({index for _, index, _ in fields}) if len(rows) <= MAX_DESCRIBED_MARKS else []
        for position, row in enumerate(rows):
            # An empty period is zero for a count, but a mean in the same chart gets no point there.
            if isinstance(row, AddedRow) and any(row[index] is None for name, index, _ in fields if name in "xy"):
                continue
            about = "; ".join(f"{columns[index]['title']}: {formatters[index](row[index])}" for index in described)
            mark = {"key": len(marks), "row": position, "about": about, "series": mapping["series"], **flags[position]}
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


def with_palette(options: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return a chart's options with their named palette resolved to `colors` or `ramp`."""
    if (name := options.get("palette")) is None:
        return options
    if name not in (known := [*PALETTES, *CONTINUOUS_SCHEMES]):
        raise DmError(f'There is no palette "{name}".', hint=suggest(name, known, "palettes"))
    return {**options, "colors": PALETTES[name]} if name in PALETTES else {**options, "ramp": name}


def assign_series_colours(
    frames: Sequence[Frame], mappings: Sequence[Sequence[FieldMapping]], page_colours: dict[str, int], colour_count: int
) -> dict[str, str]:
    """Return a CSS colour for each series, in the legend's order.

    `page_colours` holds the choices of earlier charts and gains the new ones, so a series has one colour across a page.
    A new series takes the colour that is used least by those that it appears with.
    """
    column_series = [each["series"] for layer in mappings for each in layer if each["series"] is not None]
    with_series = (frame for frame in frames if frame.has_series or "series" in frame.fields)
    custom = next((frame.options["colors"] for frame in with_series if "colors" in frame.options), None)
    # The style sheet has a second shade of each of the theme's colours.
    colours = custom or [f"var(--series-{number + 1})" for number in range(2 * colour_count)]
    assigned = {} if custom else page_colours
    order: dict[str, None] = {}
    null_label = label_formatter(frames[0].columns[0], frames[0].locale)(None)
    for in_state in [*(names for frame in frames for names in _series_in_each_state(frame)), []]:
        names = [*in_state, *column_series]
        uses = Counter(assigned[name] for name in names if name in assigned)
        for name in names:
            order[name] = None
            if name not in assigned and name != null_label:
                assigned[name] = min(range(len(colours)), key=uses.__getitem__)
                uses[assigned[name]] += 1
    return {name: GREY if name == null_label else colours[assigned[name]] for name in order}


def _series_in_each_state(frame: Frame) -> Iterator[list[str]]:
    if "series" not in frame.fields:
        return
    channel = frame.fields["series"][0]
    index, column = frame.channels[channel][0], frame.column(channel)
    label = label_formatter(column, frame.locale)
    for rows in frame.states:
        values = list(dict.fromkeys(row[index] for row in rows))
        if channel == "color" and (frame.is_amount(channel) or frame.is_time(channel)):
            values.sort(key=lambda value: (value is None, axis_value(value, column)))
        yield list(map(label, values))
