"""A chart: one Vega spec for all its pages and states, and its SVG for the inputs' defaults."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from markupsafe import Markup

from dmgen.errors import DmError, located
from dmgen.language.document import Visual
from dmgen.plan.exprs import TRUE
from dmgen.plan.steps import keep, select
from dmgen.views.charts import compose, own_spec, runtime
from dmgen.views.charts.axes import Spec
from dmgen.views.charts.bars import arrange, is_timeline
from dmgen.views.charts.frame import Frame
from dmgen.views.charts.kinds import spec_of
from dmgen.views.charts.marks import MOST_DESCRIBED, marks_of, passes_of
from dmgen.views.charts.series import colour_series, with_palette
from dmgen.views.charts.svg import tidy_svg
from dmgen.views.columns import describe
from dmgen.views.control import option_key
from dmgen.views.feed import Feed
from dmgen.views.view import Place, Stage, View
from dmgen.views.wire import Row

DEFAULT_HEIGHT = 270


class Chart(View):
    script = "chart"

    def __init__(self, visual: Visual, stage: Stage, width: int) -> None:
        self._visual, self._stage, self._width = visual, stage, width
        self._layers = [
            _pruned(layer, stage)
            for layer in (visual.children if visual.kind == "Layer" else [visual])
            if isinstance(layer, Visual)
        ]
        self.feeds = [_feed(layer, stage) for layer in self._layers]
        self._frames = [self._frame(number) for number in range(len(self._layers))]
        if len(self._layers) > 1:
            _agree(self._layers, self._frames)
        specs = []
        for layer, frame in zip(self._layers, self._frames, strict=True):
            with located(layer.span):
                specs.append(spec_of(layer.kind, frame))
        spec = compose.combine(specs, self._frames)
        wanted = visual.options.get("height") or spec.get("height")
        self.has_set_height = "height" in visual.options
        # None for a chart that is as tall as its content.
        self.height = None if compose.has_own_height(spec) else wanted if isinstance(wanted, int) else DEFAULT_HEIGHT
        self._own_height = self.height
        self._passes = [passes_of(frame) for frame in self._frames]
        self._colours = colour_series(self._frames, self._passes, stage.colours, len(stage.theme.colours))
        styled = compose.styled(spec, stage.locale, len(stage.theme.colours))
        described = max(frame.most() for frame in self._frames) <= MOST_DESCRIBED
        self._spec_text = json.dumps([styled, described])
        self._vega: Spec = stage.steps.run(
            "spec", str(visual.span), self._spec_text, lambda: self._compile(styled, described)
        )

    def settings(self) -> Mapping[str, Any]:
        layers = [
            {
                "passes": passes,
                "hover": frame.hover,
                "id": layer.id,
                "select": _selection(frame),
                "aside": frame.is_aside,
            }
            for layer, frame, passes in zip(self._layers, self._frames, self._passes, strict=True)
        ]
        return {"spec": self._vega, "layers": layers, "colors": list(self._colours.items()), "own": self._is_authors}

    def html(self, place: Place) -> str:
        rows = [feed.rows(place.state) for feed in self.feeds]
        empty = not any(each for each, frame in zip(rows, self._frames, strict=True) if not frame.is_aside)
        svg = self._draw(rows, place.chosen) if place.draws and not empty else ""
        html: str = place.macros.chart(Markup(svg), self.height, self._own_height, empty)
        return html

    def prove(self) -> None:
        """Draw its fullest state, so that a chart that only pages draw still fails the build if it cannot be drawn."""
        self._draw([max(feed.every_state, key=len, default=()) for feed in self.feeds], {})

    @property
    def _is_authors(self) -> bool:
        return any(layer.kind == "VegaLite" for layer in self._layers)

    def _frame(self, number: int) -> Frame:
        layer, feed, stage = self._layers[number], self.feeds[number], self._stage
        names = [column["name"] for column in feed.columns]
        channels = {
            channel: [names.index(name) for name in each] for channel, each in layer.options["channels"].items()
        }
        return Frame(
            data={"name": f"rows{number}"},
            columns=feed.columns,
            channels=channels,
            options=with_palette(layer.options),
            states=sorted(feed.every_state, key=len, reverse=True),
            locale=stage.locale,
            accent=stage.theme.colours[0],
            read=lambda path: stage.read(path, layer.span),
        )

    def _compile(self, spec: Spec, described: bool) -> Spec:
        if self._is_authors:
            own_spec.check_against_schema(spec)
        return compose.to_vega(spec, described)

    def _draw(self, rows: Sequence[Sequence[Row]], chosen: Mapping[str, Sequence[str]]) -> str:
        faded = [_faded(frame, each, chosen) for frame, each in zip(self._frames, rows, strict=True)]

        def drawn() -> str:
            locale = self._stage.locale
            marks = {
                frame.data["name"]: marks_of(passes, each, off, frame.columns, locale)
                for frame, passes, each, off in zip(self._frames, self._passes, rows, faded, strict=True)
            }
            present = {mark["series"] for each in marks.values() for mark in each}
            series = [name for name in self._colours if name in present]
            ranks = {name: rank for rank, name in enumerate(series)}
            values = {
                name: [{"rank": ranks.get(mark["series"], 0)} | mark for mark in each] for name, each in marks.items()
            }
            signals = {"box": self._width, "series": series, "colors": [self._colours[name] for name in series]}
            spec: Spec = self._vega | ({"width": self._width, "height": self.height} if self.height else {})
            spec["data"] = [
                each | {"values": values[each["name"]]} if each["name"] in values else each for each in spec["data"]
            ]
            spec["signals"] = [
                each | {"value": signals[each["name"]]} if each["name"] in signals else each for each in spec["signals"]
            ]
            return tidy_svg(runtime.run("draw", spec))

        key = (
            self._spec_text,
            self._passes,
            [feed.columns for feed in self.feeds],
            self._colours,
            self._width,
            self.height,
            rows,
            faded,
        )
        with located(self._visual.span):
            return self._stage.steps.run("draw", str(self._visual.span), key, drawn)


def _pruned(layer: Visual, stage: Stage) -> Visual:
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


def _feed(layer: Visual, stage: Stage) -> Feed:
    plan, options = layer.tables["data"], layer.options
    formats = {
        name: options.get(f"{channel}_format") for channel, names in options["channels"].items() for name in names
    }
    return stage.feed(plan, layer.span, [describe(field, format_=formats.get(field.name)) for field in plan.fields])


def _agree(layers: Sequence[Visual], frames: Sequence[Frame]) -> None:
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


def _selection(frame: Frame) -> Spec | None:
    if "select" not in frame.options:
        return None
    name, channel = frame.options["select"]
    end = frame.channels.get(f"{channel}2")
    return {"input": name, "column": frame.channels[channel][0], "end": end[0] if end else None, "along": channel}


def _faded(frame: Frame, rows: Sequence[Row], chosen: Mapping[str, Sequence[str]]) -> list[bool]:
    """For each row, whether the chart's own input chooses others."""
    name, channel = frame.options.get("select", (None, None))
    keys = chosen.get(name, ())
    return [
        bool(keys) and option_key(row[frame.channels[channel][0]], frame.column(channel)) not in keys for row in rows
    ]
