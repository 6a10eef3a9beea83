"""A chart's layers: their rows, what they must agree on, and what they select."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dmgen.errors import DmError
from dmgen.language.document import Visual
from dmgen.plan.exprs import TRUE
from dmgen.plan.steps import keep, select
from dmgen.views.charts import own_spec
from dmgen.views.charts.axes import Spec
from dmgen.views.charts.bars import arrange, is_timeline
from dmgen.views.charts.frame import Frame
from dmgen.views.columns import describe
from dmgen.views.control import option_key
from dmgen.views.feed import Feed
from dmgen.views.view import Stage
from dmgen.views.wire import Row


def pruned(layer: Visual, stage: Stage) -> Visual:
    """A spec of the author's own gets only the columns that it names, each as a channel of that name."""
    if layer.kind != "VegaLite":
        return layer
    table = layer.tables["data"]
    spec = own_spec.load_spec(layer.options, lambda path: stage.read(path, layer.span))
    names = own_spec.columns_used(spec, list(table.refs))
    # A spec that only counts rows needs no column, but a table needs one.
    plan = keep(table, names) if names else select(table, {"row": TRUE})
    return replace(
        layer, tables={"data": plan}, options={**layer.options, "channels": {name: (name,) for name in names}}
    )


def feed_of(layer: Visual, stage: Stage) -> Feed:
    plan, options = layer.tables["data"], layer.options
    formats = {
        name: options.get(f"{channel}_format") for channel, names in options["channels"].items() for name in names
    }
    return stage.feed(plan, layer.span, [describe(field, format_=formats.get(field.name)) for field in plan.fields])


def agree(layers: Sequence[Visual], frames: Sequence[Frame]) -> None:
    """Layers share x, so bars over categories make it a row of categories for all; and each gets a colour."""
    plotted = [(layer, frame) for layer, frame in zip(layers, frames, strict=True) if layer.kind != "Rule"]
    bars = [(frame, *arrange(frame)) for layer, frame in plotted if layer.kind == "Bar"]
    banded = any(along == "x" and not is_timeline(frame, category, along) for frame, category, _, along in bars)
    kinds = {frame.is_time("x") for frame in frames if frame.has("x")}
    if len(kinds) > 1:
        raise DmError("The layers of a chart share `x`, so it must hold dates in all of them or in none.")
    for layer, frame in zip(layers, frames, strict=True):
        frame.banded, frame.is_aside = banded, bool(plotted) and layer.kind == "Rule"
    for _, frame in plotted:
        frame.named_series = len(plotted) > 1 and "colors" not in frame.options


def selection_of(frame: Frame) -> Spec | None:
    if "select" not in frame.options:
        return None
    name, channel = frame.options["select"]
    end = frame.channels.get(f"{channel}2")
    return {"input": name, "column": frame.channels[channel][0], "end": end[0] if end else None, "along": channel}


def faded_rows(frame: Frame, rows: Sequence[Row], chosen: Mapping[str, Sequence[str]]) -> list[bool]:
    """For each row, whether the chart's own input chooses others."""
    name, channel = frame.options.get("select", (None, None))
    keys = chosen.get(name, ())
    return [
        bool(keys) and option_key(row[frame.channels[channel][0]], frame.column(channel)) not in keys for row in rows
    ]
