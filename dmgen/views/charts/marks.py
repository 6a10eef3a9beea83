"""Turns a chart's rows into the data of Vega's marks.

The page script's logic/marks.js builds the same data for the other states of the inputs.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict

from dmgen.errors import DmError, suggest
from dmgen.plan.gap_filling import AddedRow
from dmgen.plan.locale import Locale
from dmgen.plan.value_format import DisplayColumn, Formatter, axis_value, display_formatter, label_formatter
from dmgen.settings.theme import PALETTES
from dmgen.views.charts.frame import FieldUse, Frame
from dmgen.views.short_numbers import Magnitude, short_formatter
from dmgen.views.view_data import JsonRow

# With more marks than this, they get no individual descriptions for screen readers.
MAX_DESCRIBED_MARKS = 1000
_LEAST_ROUNDED = 10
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
    # How the fields in the form "short" write large numbers.
    magnitudes: list[Magnitude]


def field_mappings(frame: Frame) -> list[FieldMapping]:
    widest = max((frame.channels.get(channel, ()) for channel in "xy"), key=len)
    is_named_by_column = frame.has_series and "series" not in frame.fields
    amounts = widest if len(widest) > 1 else frame.channels.get("y", ())
    return [
        FieldMapping(
            fields={
                name: (frame.channels[channel][index % len(frame.channels[channel])], use)
                for name, (channel, use) in frame.fields.items()
            },
            series=frame.columns[amounts[index]]["title"] if is_named_by_column and amounts else None,
            magnitudes=frame.label_magnitudes,
        )
        for index in range(max(1, len(widest)))
    ]


def mark_data(
    mappings: Sequence[FieldMapping],
    rows: Sequence[JsonRow],
    flags: Sequence[Mapping[str, int]],
    columns: Sequence[DisplayColumn],
    locale: Locale,
) -> list[dict[str, Any]]:
    """Return the data of a layer's marks. `flags` holds further fields for the marks of each row."""
    formatters = [display_formatter(column, locale) for column in columns]
    marks: list[dict[str, Any]] = []
    for mapping in mappings:
        fields = [
            (name, index, field_converter(use, columns[index], mapping["magnitudes"], locale))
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


def _short_label_formatter(column: DisplayColumn, magnitudes: Sequence[Magnitude], locale: Locale) -> Formatter:
    """Return the function that writes amounts beside their marks: with no decimals, unless they are small."""
    whole = column | {"number": column["number"] | {"decimals": 0}}
    format_large, format_small = short_formatter(whole, magnitudes, locale), display_formatter(column, locale)
    return lambda value: (format_large if abs(float(value or 0)) >= _LEAST_ROUNDED else format_small)(value)


def field_converter(
    use: FieldUse, column: DisplayColumn, magnitudes: Sequence[Magnitude], locale: Locale
) -> Callable[[Any], Any]:
    if use == "short":
        return _short_label_formatter(column, magnitudes, locale)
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
