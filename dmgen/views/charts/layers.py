"""A chart's layers: their rows, what they must agree on, and what they select."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from dmgen.errors import DmError, error_location
from dmgen.graph.result import ParameterState
from dmgen.language.document import Visual
from dmgen.plan.checks.disclosure import has_consent
from dmgen.plan.exprs import TRUE
from dmgen.plan.gap_filling import with_gaps_filled
from dmgen.plan.steps import keep_columns, select
from dmgen.plan.value_format import display_formatter, label_formatter
from dmgen.views.charts import vega_lite
from dmgen.views.charts.axes import Spec
from dmgen.views.charts.bars import bar_orientation, is_timeline
from dmgen.views.charts.frame import Frame
from dmgen.views.charts.kinds import chart_spec
from dmgen.views.charts.marks import with_palette
from dmgen.views.charts.omissions import (
    COUNT_COLUMN,
    apply_omissions,
    dropped_rows_note,
    omission_rules,
    without_dropped_rows,
)
from dmgen.views.columns import default_title, describe_column
from dmgen.views.control import option_key
from dmgen.views.periods import gap_filling, incomplete_periods, period_edges_dataset, possible_values
from dmgen.views.view import ViewContext
from dmgen.views.view_data import Dataset, JsonRow


def without_unused_columns(layer: Visual, stage: ViewContext) -> Visual:
    """A spec of the author's own gets only the columns that it names, each as a channel of that name."""
    if layer.kind != "VegaLite":
        return layer
    table = layer.tables["data"]
    spec = vega_lite.load_spec(layer.options, lambda path: stage.read_file(path, layer.span))
    names = vega_lite.columns_used(spec, list(table.refs))
    # A spec that only counts rows needs no column, but a table needs one.
    plan = keep_columns(table, names) if names else select(table, {"row": TRUE})
    return replace(
        layer, tables={"data": plan}, options={**layer.options, "channels": {name: (name,) for name in names}}
    )


def layer_dataset(layer: Visual, stage: ViewContext) -> Dataset:
    plan, options = layer.tables["data"], layer.options
    formats = {
        name: options.get(f"{channel}_format") for channel, names in options["channels"].items() for name in names
    }
    return stage.dataset(
        plan, layer.span, [describe_column(field, format_=formats.get(field.name)) for field in plan.fields]
    )


def layer_frame(layer: Visual, feed: Dataset, number: int, stage: ViewContext) -> Frame:
    names = [column["name"] for column in feed.columns]
    channels = {channel: [names.index(name) for name in each] for channel, each in layer.options["channels"].items()}

    def possible_labels(channel: str) -> list[str]:
        at = channels[channel][0]
        return list(map(label_formatter(feed.columns[at], stage.locale), possible_values(feed, at)))

    return Frame(
        data={"name": f"rows{number}"},
        columns=feed.columns,
        channels=channels,
        options=with_palette(layer.options),
        states=sorted(feed.all_states, key=len, reverse=True),
        locale=stage.locale,
        accent=stage.theme.colours[0],
        read_file=lambda path: stage.read_file(path, layer.span),
        possible_labels=possible_labels,
        has_merged_states=bool(feed.merged_inputs),
        # All has every group, unless the author lets the page pick among them.
        may_have_other_groups=any(each.default or has_consent(layer.tables["data"]) for each in feed.merged_inputs),
        period_edges=period_edges_dataset(layer, stage),
    )


def layer_spec(layer: Visual, frame: Frame) -> Spec:
    """The spec of one layer. Its scales and legends are those of the rows that it draws."""
    with error_location(layer.span):
        spec = chart_spec(layer.kind, frame)
        # Only the spec tells which rows cannot be drawn, so where there are any it is made again without them.
        if (states := without_dropped_rows(frame, omission_rules(frame))) is not None:
            frame.states, frame.fields, frame.omission_rules, frame.shade_channel = states, {}, [], None
            spec = chart_spec(layer.kind, frame)
    return spec


def align_layers(layers: Sequence[Visual], frames: Sequence[Frame]) -> None:
    """Layers share x, so bars over categories make it a row of categories for all; and each gets a colour."""
    plotted = [(layer, frame) for layer, frame in zip(layers, frames, strict=True) if layer.kind != "Rule"]
    bars = [(frame, *bar_orientation(frame)) for layer, frame in plotted if layer.kind == "Bar"]
    banded = any(along == "x" and not is_timeline(frame, category, along) for frame, category, _, along in bars)
    kinds = {frame.is_time("x") for frame in frames if frame.has("x")}
    if len(kinds) > 1:
        raise DmError("The layers of a chart share `x`, so it must hold dates in all of them or in none.")
    for layer, frame in zip(layers, frames, strict=True):
        frame.has_category_x, frame.is_annotation = banded, bool(plotted) and layer.kind == "Rule"
    for _, frame in plotted:
        frame.columns_are_series = len(plotted) > 1 and "colors" not in frame.options


def selection_options(frame: Frame) -> Spec | None:
    if "select" not in frame.options:
        return None
    name, channel = frame.options["select"]
    end = frame.channels.get(f"{channel}2")
    return {"input": name, "column": frame.channels[channel][0], "end": end[0] if end else None, "along": channel}


def unselected_rows(frame: Frame, rows: Sequence[JsonRow], chosen: Mapping[str, Sequence[str]]) -> list[bool]:
    """For each row, whether the chart's own input chooses others."""
    name, channel = frame.options.get("select", (None, None))
    keys = chosen.get(name, ())
    return [
        bool(keys) and option_key(row[frame.channels[channel][0]], frame.column(channel)) not in keys for row in rows
    ]


# MERGED: The rows that one layer of a chart draws in a state, and what the note under the chart says about the rest.


class DrawnRows(NamedTuple):
    rows: Sequence[JsonRow]
    # For each row, whether its period is incomplete.
    incomplete: Sequence[bool]
    notes: Sequence[str]


class LayerData:
    def __init__(self, layer: Visual, feed: Dataset, frame: Frame, stage: ViewContext) -> None:
        self.dataset, self._frame = feed, frame
        # The categories of a Layer are those of its bars, which have none for an empty period.
        self.filling = (
            gap_filling(layer, feed, stage) if layer.options.get("gaps") and not frame.has_category_x else None
        )
        self._omissions = omission_rules(frame)
        self._edges = frame.period_edges
        self._period_column = frame.channels["y" if frame.measure_channel == "x" else "x"][0] if self._edges else 0
        self._dropped = {
            default_title(role.removeprefix("dropped ")): stage.dataset(plan, layer.span)
            for role, plan in layer.tables.items()
            if role.startswith("dropped ")
        }
        # A chart is drawn early and then written, both times from the same rows.
        self._cached: tuple[Sequence[JsonRow], DrawnRows] | None = None
        # What only the note and the marks' style need.
        self.auxiliary_datasets = [*self._dropped.values(), *([self._edges] if self._edges else [])]

    def script_options(self, feeds: Sequence[Dataset]) -> dict[str, Any]:
        """What the page script needs to do the same. It finds the side feeds by their positions in `feeds`."""
        return {
            "omissions": self._omissions,
            "noun": self._frame.mark_name,
            "count": COUNT_COLUMN,
            "totals": self._frame.additive_columns,
            "dropped": [(feeds.index(feed), title) for title, feed in self._dropped.items()],
            "edges": self._edges and feeds.index(self._edges),
            "axis": self._period_column,
        }

    def rows_in_state(self, state: ParameterState) -> DrawnRows:
        rows, _, notes = self.prepare_rows(self.dataset.rows(state))
        counts = ((row[0], title) for title, feed in self._dropped.items() for row in feed.rows(state))
        notes = [*notes, *(dropped_rows_note(count, title, self._frame) for count, title in counts if count)]
        periods = incomplete_periods(self._edges.rows(state)) if self._edges else []
        if incomplete := [period for period in periods if any(row[self._period_column] == period for row in rows)]:
            column = self.dataset.columns[self._period_column]
            names = " and ".join(map(display_formatter(column, self._frame.locale), incomplete))
            notes.append(f"Incomplete {column['grain']}{'s' * (len(incomplete) > 1)}: {names}.")
        return DrawnRows(rows, [row[self._period_column] in incomplete for row in rows], notes)

    def prepare_rows(self, rows: Sequence[JsonRow]) -> DrawnRows:
        if self._cached is None or self._cached[0] is not rows:
            shown, notes = apply_omissions(with_gaps_filled(rows, self.filling), self._omissions, self._frame)
            self._cached = rows, DrawnRows(shown, [False] * len(shown), notes)
        return self._cached[1]
