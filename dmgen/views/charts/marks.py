"""A chart's rows as Vega gets them. templates/scripts/chart.js does the same for the other states of the inputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict

from dmgen.plan.gaps import AddedRow
from dmgen.views.charts.frame import FieldUse, Frame
from dmgen.views.columns import DisplayColumn
from dmgen.views.locales import Locale
from dmgen.views.readable import axis_value, display_formatter, label_formatter
from dmgen.views.wire import JsonRow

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
