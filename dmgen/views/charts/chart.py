"""The chart view. It has one Vega spec for all its pages and states, and draws an SVG for the inputs' defaults."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import count
from typing import Any

from markupsafe import Markup

from dmgen.errors import DmError, error_location
from dmgen.graph.result import ParameterState
from dmgen.language.document import Visual
from dmgen.views.charts import compose, runtime, vega_lite
from dmgen.views.charts.axes import Spec, legend_overflow
from dmgen.views.charts.layers import (
    DrawnRows,
    LayerData,
    align_layers,
    chart_layers,
    layer_dataset,
    layer_frame,
    layer_spec,
    mark_flags,
    without_unused_columns,
)
from dmgen.views.charts.map_projection import fitted_height, is_map
from dmgen.views.charts.marks import MAX_DESCRIBED_MARKS, field_mappings, mark_data
from dmgen.views.charts.ordering import ChartOrder, require_categories
from dmgen.views.charts.series import ChartSeries
from dmgen.views.compared_rows import overlay_layers
from dmgen.views.view import RenderContext, View, ViewContext
from dmgen.views.view_data import Dataset, JsonRow, script_json

_GEOMETRY = re.compile(r' (?:d|transform|x2|y2)="[^"]*"')
_EXTRA_DECIMALS = re.compile(r"(?<=\.\d\d)\d+(?![\de])")
_ID = re.compile(r'(?<= id=")[^"]+|(?<=="url\(#)[^)]+')
_ROLE_DESCRIPTION = re.compile(' aria-roledescription="[^"]*"')
_TAG = re.compile("<[^>]+>")
DEFAULT_HEIGHT = 270
_PHONE_WIDTH = 320


class ChartView(View):
    """A chart or a Layer of charts. Its datasets are one for each layer, and then their auxiliary datasets."""

    script = "chart"

    def __init__(self, visual: Visual, context: ViewContext, width: int) -> None:
        self._visual, self._context, self._width = visual, context, width
        self._layers = [without_unused_columns(layer, context) for layer in chart_layers(visual)]
        self._layers += [each for layer in self._layers for each in overlay_layers(layer, context)]
        self.datasets: list[Dataset] = [layer_dataset(layer, context) for layer in self._layers]
        self._frames = list(map(partial(layer_frame, context=context), self._layers, self.datasets, count()))
        self._order = ChartOrder(self._layers, self.datasets, context)
        heading = " ".join(part for text in visual.texts.values() for part in text.parts if isinstance(part, str))
        for frame in self._frames:
            frame.heading, frame.ordered_channels = heading, self._order.channels
        if len(self._layers) > 1:
            align_layers(self._layers, self._frames)
        spec = compose.combine_layers(list(map(layer_spec, self._layers, self._frames)), self._frames)
        for dataset, frame in zip(self.datasets, self._frames, strict=True):
            dataset.row_limit = frame.row_limit
            require_categories(frame)
        self._layer_data = list(map(partial(LayerData, context=context), self._layers, self.datasets, self._frames))
        self.datasets += [dataset for each in self._layer_data for dataset in each.auxiliary_datasets]
        self._mappings = [field_mappings(frame) for frame in self._frames]
        colour_count = len(context.theme.colours)
        channels = [frame.fields["series"][0] if "series" in frame.fields else None for frame in self._frames]
        self._series = ChartSeries(self._layers, self.datasets, channels, context)
        self._colours = self._series.colours()
        self._series_ranks = {name: rank for rank, name in enumerate(self._colours)}
        has_series = any(channels) or any(each["series"] for layer in self._mappings for each in layer)
        if not has_series and any("named_colours" in layer.options for layer in self._layers):
            raise DmError("This chart has no series for `Colors` to name.", hint="add some, as with `color = :name`")
        described = max(frame.most() for frame in self._frames) <= MAX_DESCRIBED_MARKS
        self._has_custom_spec = any(layer.kind == "VegaLite" for layer in self._layers)
        language = (context.locale, context.translate.translations)
        self._spec_key = json.dumps([spec, language, colour_count, described, self._has_custom_spec])
        self._vega = context.steps.run("spec", str(visual.span), self._spec_key, lambda: self._compile(spec, described))
        height = visual.options.get("height") or spec.get("height")
        self.has_explicit_height = "height" in visual.options
        # None for a chart that is as tall as its content.
        self.height = None if compose.is_multi_view(spec) else height if isinstance(height, int) else DEFAULT_HEIGHT
        self._phone_height = self.height
        if is_map(spec) and not self.has_explicit_height:
            self.height, self._phone_height = (fitted_height(self._vega, each) for each in (width, _PHONE_WIDTH))
        if self.height and self._phone_height and not self.has_explicit_height and self._vega.get("legends"):
            self._phone_height += legend_overflow(self._series.computed_names, _PHONE_WIDTH)
            self.height += legend_overflow(self._series.computed_names, width)

    @property
    def scripts(self) -> Sequence[str]:
        return [*super().scripts, "image"]

    def script_options(self) -> Mapping[str, Any]:
        layers = zip(self._layers, self._mappings, self._layer_data, strict=True)
        return {
            "spec": self._vega,
            "layers": [
                {"mappings": mappings, "id": layer.id, **data.script_options(self.datasets)}
                for layer, mappings, data in layers
            ],
            "gaps": [each.filling for each in self._layer_data],
            "colors": [],
            "palette": self._series.palette,
            "isCustom": self._has_custom_spec,
        }

    def html(self, context: RenderContext) -> str:
        svg, notes = "", []
        is_empty = self._is_empty([each.dataset.rows(context.state) for each in self._layer_data])
        if context.draws_charts:
            layers = [each.rows_in_state(context.state) for each in self._layer_data]
            svg, notes = self._draw(layers, context.selected), [note for each in layers for note in each.notes]
            is_empty = not svg
        html: str = context.macros.chart(Markup(svg), self.height, self._phone_height, is_empty)
        note = " ".join(dict.fromkeys(notes))
        attributes = self._categories_attribute(context.state) + ("" if note else " hidden")
        return html + Markup('<p class="chart-note"{}>{}</p>').format(attributes, note)

    def svg(self, state: ParameterState, selected: Mapping[str, Sequence[str]]) -> str:
        return self._draw([each.rows_in_state(state) for each in self._layer_data], selected)

    def check_drawable(self) -> None:
        """Draw the largest state, so that an error fails the build even if only the browser draws this chart."""
        largest = [each.prepare_rows(max(each.dataset.all_states, key=len, default=())) for each in self._layer_data]
        self._draw(largest, {})

    def _categories_attribute(self, state: ParameterState) -> Markup:
        """Return the attribute that gives the page script the colours and the order of this page's categories."""
        names = sorted(self._series.on_page(state) & self._colours.keys(), key=self._series_ranks.__getitem__)
        colours, orders = [(name, self._colours[name]) for name in names], self._order.on_page(state)
        if not colours and not orders:
            return Markup()
        return Markup(' data-categories="{}"').format(script_json({"colors": colours, "orders": orders}))

    def _is_empty(self, tables: Sequence[Sequence[JsonRow]]) -> bool:
        return not any(rows for rows, frame in zip(tables, self._frames, strict=True) if not frame.is_annotation)

    def _compile(self, spec: Spec, described: bool) -> Spec:
        if self._has_custom_spec:
            vega_lite.check_against_schema(spec)
        locale, colour_count = self._context.locale, len(self._context.theme.colours)
        themed = compose.apply_theme(spec, locale, colour_count, self._has_custom_spec)
        return compose.to_vega(themed, described, self._has_custom_spec, self._context.translate)

    def _draw(self, layers: Sequence[DrawnRows], selected: Mapping[str, Sequence[str]]) -> str:
        """Return the SVG for these rows, from the cache if possible. It is empty if there are no rows."""
        rows = [each.rows for each in layers]
        if self._is_empty(rows):
            return ""
        flags: list[list[dict[str, int]]] = []
        for index, (frame, layer) in enumerate(zip(self._frames, layers, strict=True)):
            own, positions = mark_flags(frame, layer, selected), self._order.sorted_positions(frame, layer.rows)
            rows[index] = [layer.rows[position] for position, _ in positions]
            flags.append([{**own[position], **ranks} for position, ranks in positions])
        columns = [dataset.columns for dataset in self.datasets]
        key = (self._spec_key, self._mappings, columns, self._colours, self._width, self.height, rows, flags)
        with error_location(self._visual.span):
            return self._context.steps.run("draw", str(self._visual.span), key, lambda: self._render_svg(rows, flags))

    def _render_svg(self, rows: Sequence[Sequence[JsonRow]], flags: Sequence[Sequence[Mapping[str, int]]]) -> str:
        """Put each layer's marks, and the signals that the page script would set, into the spec, and run Vega."""
        marks = {
            frame.data["name"]: mark_data(self._mappings[index], rows[index], flags[index], frame.columns, frame.locale)
            for index, frame in enumerate(self._frames)
        }
        present = {mark["series"] for each in marks.values() for mark in each}
        series = [name for name in self._colours if name in present]
        ranks = {name: rank for rank, name in enumerate(series)}
        values = {name: [{"rank": ranks.get(mark["series"], 0)} | mark for mark in marks[name]] for name in marks}
        signals = {"box": self._width, "series": series, "colors": [self._colours[name] for name in series]}
        spec: Spec = self._vega | ({"width": self._width, "height": self.height} if self.height else {})
        spec["data"] = _with_values(spec["data"], "values", values)
        spec["signals"] = _with_values(spec["signals"], "value", signals)
        svg = _normalise_svg(runtime.run("draw", _without_links(spec)))
        # Vega names the roles of its parts, such as "axis", only in English.
        is_english = self._context.locale["tag"].partition("-")[0] == "en"
        return svg if is_english else _TAG.sub(lambda tag: _ROLE_DESCRIPTION.sub("", tag[0]), svg)


def _with_values(entries: Sequence[Spec], key: str, values: Mapping[str, object]) -> list[Spec]:
    """Return a spec's data sources or signals, with `key` set in those whose names are in `values`."""
    return [each | {key: values[each["name"]]} if each["name"] in values else each for each in entries]


def _without_links(group: Spec) -> Spec:
    """Remove `href` from all marks. Vega in the browser skips an unsafe link, but drawing to SVG would fail on it."""
    encode = {
        phase: {name: value for name, value in properties.items() if name != "href"}
        for phase, properties in group.get("encode", {}).items()
    }
    marks = {"marks": list(map(_without_links, group["marks"]))} if "marks" in group else {}
    return group | {"encode": encode} | marks


def _normalise_svg(svg: str) -> str:
    """Make Vega's SVG compact and reproducible.

    Vega numbers gradients and clip paths across all that it has drawn, so they are renamed after the SVG's content.
    """
    svg = _TAG.sub(lambda tag: _GEOMETRY.sub(lambda found: _EXTRA_DECIMALS.sub("", found[0]), tag[0]), svg)
    svg = re.sub(r' xmlns(?::xlink)?="[^"]*"| version="1.1"', "", svg, count=3)
    digest = hashlib.blake2b(_ID.sub("", svg).encode(), digest_size=4).hexdigest()
    names: dict[str, str] = {}
    return _TAG.sub(lambda tag: _ID.sub(lambda old: names.setdefault(old[0], f"s{digest}-{len(names)}"), tag[0]), svg)
