"""A chart: one Vega spec for all its pages and states, and its SVG for the inputs' defaults."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from dmgen.errors import located
from dmgen.language.document import Visual
from dmgen.steering.answer import State
from dmgen.views.chart_layers import agree, faded_rows, feed_of, pruned, selection_of
from dmgen.views.charts import compose, own_spec, runtime
from dmgen.views.charts.axes import Spec, legend_overflow
from dmgen.views.charts.frame import Frame
from dmgen.views.charts.kinds import spec_of
from dmgen.views.charts.marks import MOST_DESCRIBED, marks_of, passes_of
from dmgen.views.charts.series import colour_series, with_palette
from dmgen.views.charts.svg import tidy_svg, without_links
from dmgen.views.view import Place, Stage, View
from dmgen.views.wire import Row

DEFAULT_HEIGHT = 270
_PHONE_WIDTH = 320


class Chart(View):
    script = "chart"

    def __init__(self, visual: Visual, stage: Stage, width: int) -> None:
        self._visual, self._stage, self._width = visual, stage, width
        self._layers = [
            pruned(layer, stage)
            for layer in (visual.children if visual.kind == "Layer" else [visual])
            if isinstance(layer, Visual)
        ]
        self.feeds = [feed_of(layer, stage) for layer in self._layers]
        self._frames = [self._frame(number) for number in range(len(self._layers))]
        if len(self._layers) > 1:
            agree(self._layers, self._frames)
        specs = []
        for layer, frame in zip(self._layers, self._frames, strict=True):
            with located(layer.span):
                specs.append(spec_of(layer.kind, frame))
        spec = compose.combine(specs, self._frames)
        self._passes = [passes_of(frame) for frame in self._frames]
        self._colours = colour_series(self._frames, self._passes, stage.colours, len(stage.theme.colours))
        described = max(frame.most() for frame in self._frames) <= MOST_DESCRIBED
        self._spec_text = json.dumps([spec, stage.locale, len(stage.theme.colours), described, self._is_authors])
        self._vega: Spec = stage.steps.run(
            "spec", str(visual.span), self._spec_text, lambda: self._compile(spec, described)
        )
        wanted = visual.options.get("height") or spec.get("height")
        self.has_set_height = "height" in visual.options
        # None for a chart that is as tall as its content.
        self.height = None if compose.has_own_height(spec) else wanted if isinstance(wanted, int) else DEFAULT_HEIGHT
        self._phone_height = self.height
        if self.height and not self.has_set_height and self._vega.get("legends"):
            self._phone_height = self.height + legend_overflow(list(self._colours), _PHONE_WIDTH)
            self.height += legend_overflow(list(self._colours), width)

    def settings(self) -> Mapping[str, Any]:
        layers = [
            {
                "passes": passes,
                "hover": frame.hover,
                "id": layer.id,
                "select": selection_of(frame),
                "aside": frame.is_aside,
            }
            for layer, frame, passes in zip(self._layers, self._frames, self._passes, strict=True)
        ]
        return {"spec": self._vega, "layers": layers, "colors": list(self._colours.items()), "own": self._is_authors}

    def html(self, place: Place) -> str:
        svg = self.svg(place.state, place.chosen) if place.draws else ""
        html: str = place.macros.chart(Markup(svg), self.height, self._phone_height, self._is_empty(place.state))
        return html

    def svg(self, state: State, chosen: Mapping[str, Sequence[str]]) -> str:
        return "" if self._is_empty(state) else self._draw([feed.rows(state) for feed in self.feeds], chosen)

    def _is_empty(self, state: State) -> bool:
        return not any(
            feed.rows(state) for feed, frame in zip(self.feeds, self._frames, strict=True) if not frame.is_aside
        )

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
        return compose.to_vega(compose.styled(spec, self._stage.locale, len(self._stage.theme.colours)), described)

    def _draw(self, rows: Sequence[Sequence[Row]], chosen: Mapping[str, Sequence[str]]) -> str:
        faded = [faded_rows(frame, each, chosen) for frame, each in zip(self._frames, rows, strict=True)]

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
            return tidy_svg(runtime.run("draw", without_links(spec)))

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
