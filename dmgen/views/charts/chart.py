"""A chart: one Vega spec for all its pages and states, and its SVG for the inputs' defaults."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from dmgen.errors import error_location
from dmgen.graph.result import ParameterState
from dmgen.language.document import Visual
from dmgen.views.charts import compose, runtime, vega_lite
from dmgen.views.charts.axes import Spec, legend_overflow
from dmgen.views.charts.layers import (
    DrawnRows,
    LayerData,
    align_layers,
    layer_dataset,
    layer_frame,
    layer_spec,
    selection_options,
    unselected_rows,
    without_unused_columns,
)
from dmgen.views.charts.marks import MAX_DESCRIBED_MARKS, assign_series_colours, field_mappings, mark_data
from dmgen.views.view import RenderContext, View, ViewContext
from dmgen.views.view_data import Dataset, JsonRow

# MERGED: Makes Vega's SVG fit to stand in a page.


_GEOMETRY = re.compile(r' (?:d|transform|x2|y2)="[^"]*"')
_EXTRA_DECIMALS = re.compile(r"(?<=\.\d\d)\d+(?![\de])")
_ID = re.compile(r'(?<= id=")[^"]+|(?<=="url\(#)[^)]+')
_TAG = re.compile("<[^>]+>")


def _without_links(group: Spec) -> Spec:
    """Links are left to Vega in the page, which passes over an unsafe one. Drawing to text, it would fail on it."""
    encode = {
        stage: {name: value for name, value in properties.items() if name != "href"}
        for stage, properties in group.get("encode", {}).items()
    }
    return (
        group | {"encode": encode} | ({"marks": list(map(_without_links, group["marks"]))} if "marks" in group else {})
    )


def _normalise_svg(svg: str) -> str:
    """Vega numbers its gradients and clips across all that it has drawn, so they are named again by content."""
    svg = _TAG.sub(lambda tag: _GEOMETRY.sub(lambda found: _EXTRA_DECIMALS.sub("", found[0]), tag[0]), svg)
    svg = re.sub(r' xmlns(?::xlink)?="[^"]*"| version="1.1"', "", svg, count=3)
    digest = hashlib.blake2b(_ID.sub("", svg).encode(), digest_size=4).hexdigest()
    names: dict[str, str] = {}
    return _TAG.sub(lambda tag: _ID.sub(lambda old: names.setdefault(old[0], f"s{digest}-{len(names)}"), tag[0]), svg)


DEFAULT_HEIGHT = 270
_PHONE_WIDTH = 320


class ChartView(View):
    script = "chart"

    def __init__(self, visual: Visual, stage: ViewContext, width: int) -> None:
        self._visual, self._context, self._width = visual, stage, width
        self._layers = [
            without_unused_columns(layer, stage)
            for layer in (visual.children if visual.kind == "Layer" else [visual])
            if isinstance(layer, Visual)
        ]
        self.datasets: list[Dataset] = [layer_dataset(layer, stage) for layer in self._layers]
        self._frames = [layer_frame(layer, self.datasets[at], at, stage) for at, layer in enumerate(self._layers)]
        if len(self._layers) > 1:
            align_layers(self._layers, self._frames)
        spec = compose.combine_layers(list(map(layer_spec, self._layers, self._frames)), self._frames)
        self._layer_data = [
            LayerData(layer, self.datasets[at], self._frames[at], stage) for at, layer in enumerate(self._layers)
        ]
        self.datasets += [feed for each in self._layer_data for feed in each.auxiliary_datasets]
        self._mappings = [field_mappings(frame) for frame in self._frames]
        self._colours = assign_series_colours(
            self._frames, self._mappings, stage.series_colours, len(stage.theme.colours)
        )
        described = max(frame.most() for frame in self._frames) <= MAX_DESCRIBED_MARKS
        self._spec_key = json.dumps([spec, stage.locale, len(stage.theme.colours), described, self._has_custom_spec])
        self._vega: Spec = stage.steps.run(
            "spec", str(visual.span), self._spec_key, lambda: self._compile(spec, described)
        )
        wanted = visual.options.get("height") or spec.get("height")
        self.has_explicit_height = "height" in visual.options
        # None for a chart that is as tall as its content.
        self.height = None if compose.is_multi_view(spec) else wanted if isinstance(wanted, int) else DEFAULT_HEIGHT
        self._phone_height = self.height
        if self.height and not self.has_explicit_height and self._vega.get("legends"):
            self._phone_height = self.height + legend_overflow(list(self._colours), _PHONE_WIDTH)
            self.height += legend_overflow(list(self._colours), width)

    def script_options(self) -> Mapping[str, Any]:
        layers = [
            {
                "passes": passes,
                "hover": frame.hover,
                "id": layer.id,
                "select": selection_options(frame),
                "aside": frame.is_annotation,
                **rows.script_options(self.datasets),
            }
            for layer, frame, passes, rows in zip(
                self._layers, self._frames, self._mappings, self._layer_data, strict=True
            )
        ]
        gaps = [each.filling for each in self._layer_data]
        return {
            "spec": self._vega,
            "layers": layers,
            "gaps": gaps,
            "colors": list(self._colours.items()),
            "own": self._has_custom_spec,
        }

    def html(self, place: RenderContext) -> str:
        svg, notes = "", []
        is_empty = self._is_empty([each.dataset.rows(place.state) for each in self._layer_data])
        if place.draws_charts:
            shown = [each.rows_in_state(place.state) for each in self._layer_data]
            svg, notes = self._draw(shown, place.selected), [note for each in shown for note in each.notes]
            is_empty = not svg
        html: str = place.macros.chart(Markup(svg), self.height, self._phone_height, is_empty)
        note = Markup('<p class="chart-note"{}>{}</p>').format(
            "" if notes else " hidden", " ".join(dict.fromkeys(notes))
        )
        return html + note

    def svg(self, state: ParameterState, chosen: Mapping[str, Sequence[str]]) -> str:
        return self._draw([each.rows_in_state(state) for each in self._layer_data], chosen)

    def _is_empty(self, tables: Sequence[Sequence[JsonRow]]) -> bool:
        return not any(rows for rows, frame in zip(tables, self._frames, strict=True) if not frame.is_annotation)

    def check_drawable(self) -> None:
        """Draw its fullest state, so that a chart that only pages draw still fails the build if it cannot be drawn."""
        self._draw(
            [each.prepare_rows(max(each.dataset.all_states, key=len, default=())) for each in self._layer_data], {}
        )

    @property
    def _has_custom_spec(self) -> bool:
        return any(layer.kind == "VegaLite" for layer in self._layers)

    def _compile(self, spec: Spec, described: bool) -> Spec:
        if self._has_custom_spec:
            vega_lite.check_against_schema(spec)
        return compose.to_vega(
            compose.apply_theme(spec, self._context.locale, len(self._context.theme.colours), self._has_custom_spec),
            described,
        )

    def _draw(self, shown: Sequence[DrawnRows], chosen: Mapping[str, Sequence[str]]) -> str:
        rows = [each.rows for each in shown]
        if self._is_empty(rows):
            return ""
        flags = [
            [
                {"off": off, "partial": partial}
                for off, partial in zip(unselected_rows(frame, each.rows, chosen), each.incomplete, strict=True)
            ]
            for frame, each in zip(self._frames, shown, strict=True)
        ]

        def drawn() -> str:
            locale = self._context.locale
            marks = {
                frame.data["name"]: mark_data(passes, each, off, frame.columns, locale)
                for frame, passes, each, off in zip(self._frames, self._mappings, rows, flags, strict=True)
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
            return _normalise_svg(runtime.run("draw", _without_links(spec)))

        key = (
            self._spec_key,
            self._mappings,
            [feed.columns for feed in self.datasets],
            self._colours,
            self._width,
            self.height,
            rows,
            flags,
        )
        with error_location(self._visual.span):
            return self._context.steps.run("draw", str(self._visual.span), key, drawn)
