"""Combines the specs of a chart's layers, applies the site's theme, and compiles the result to Vega."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from dmgen.plan.locale import Locale
from dmgen.views.charts import runtime
from dmgen.views.charts.axes import MAX_LEGEND_ENTRIES, Spec
from dmgen.views.charts.frame import GREY, Frame
from dmgen.views.charts.map_projection import combine_maps, complete_map, is_map
from dmgen.views.words import Translator

# vl-convert bundles Liberation Sans, so every build measures text alike. The fallbacks have the same widths.
_FONT = "Liberation Sans, Arial, Helvetica, sans-serif"
_LABELS = {"labelColor": "var(--muted)", "labelFontSize": 11.5}
_TITLES = {"titleColor": "var(--muted)", "titleFontSize": 11.5, "titleFontWeight": "normal"}
_LINES = {"gridColor": "var(--grid)", "domainColor": "var(--axis)", "tickColor": "var(--axis)", "tickSize": 4}
_LEGEND = {"orient": "top", "direction": "horizontal", "offset": 12, "columnPadding": 14, "rowPadding": 4}
_SYMBOLS = {"symbolSize": 90, "symbolOpacity": 1, "symbolStrokeWidth": 0, "symbolLimit": MAX_LEGEND_ENTRIES}
# The page script sets these signals: the width of the chart's element, and the visible series with their colours.
_SIGNALS = {"box": 600, "series": [], "colors": []}
_FIT_TO_SIZE: Spec = {"autosize": {"type": "fit", "contains": "padding"}, "width": 600, "height": 300}
_FACET_WIDTH = 250
_FACET_GAP = 30
# Stands for the number of columns until the spec is compiled.
_COLUMNS_PLACEHOLDER = 918273
_MULTI_VIEW_KEYS = ("facet", "repeat", "concat", "hconcat", "vconcat")
_COUNTING_SCALE = re.compile(r"domain\('(distinct_(rows\d+)_([xy]))'\)")
_LOCAL_TIME_CALL = re.compile(r"(?<![\w.'\"])(timeFormat|timeParse|datetime|year|quarter|month|date|day|hours)\(")


def combine_layers(specs: Sequence[Spec], frames: Sequence[Frame]) -> Spec:
    """Return one spec for all layers. Each has its own data, and those with `axis = "right"` share a second axis."""
    layers = [
        spec if "marks" in spec else spec | {"data": frame.data} for spec, frame in zip(specs, frames, strict=True)
    ]
    if "map_content" in layers[0]:
        return combine_maps(layers, frames)
    if len(layers) == 1:
        return _faceted(layers[0], frames[0]) if frames[0].has("facet") else layers[0]
    heights: list[Any] = [layer.pop("height") for layer in layers if "height" in layer]
    right = [layer for layer, frame in zip(layers, frames, strict=True) if frame.options.get("axis") == "right"]
    left = [layer for layer in layers if all(layer is not other for other in right)]
    _share_channel(layers, "x")
    _share_channel(layers, "color")
    _share_channel(left, "y")
    _share_channel(right, "y", orient="right", grid=False)
    spec: Spec = {"layer": layers}
    if left and right:
        spec = {"layer": [{"layer": left}, {"layer": right}], "resolve": {"scale": {"y": "independent"}}}
    return spec | ({"height": max(heights)} if heights else {})


def is_multi_view(spec: Spec) -> bool:
    """Whether a spec has several plots. Vega can fit a single plot to a given size, but not several."""
    has_facet_channel = any(channel in spec.get("encoding", ()) for channel in ("row", "column", "facet"))
    return has_facet_channel or any(key in spec for key in _MULTI_VIEW_KEYS)


def apply_theme(spec: Spec, locale: Locale, colour_count: int, is_custom: bool) -> Spec:
    """Add the site's style, locale and signals to a spec. A custom spec's `config` and `params` take precedence."""
    config: Spec = {
        "font": _FONT,
        "background": "transparent",
        "padding": 2,
        "locale": _d3_locale(locale),
        "axis": _LABELS | _TITLES | _LINES | {"titlePadding": 9, "labelPadding": 6},
        "legend": _LABELS | _TITLES | _LEGEND | _SYMBOLS | {"labelLimit": 200},
        "title": {"color": "var(--text)", "subtitleColor": "var(--muted)"},
        "text": {"fontSize": 11.5},
    }
    fit = {} if is_multi_view(spec) else _FIT_TO_SIZE
    signals: list[Spec] = [{"name": name, "value": value} for name, value in _SIGNALS.items()]
    if "marks" in spec:
        return spec | fit | {"config": config, "signals": signals + spec.get("signals", [])}
    config |= {
        "view": {"stroke": None},
        "mark": {"color": "var(--series-1)"},
        "text": {"fontSize": 11.5, "color": "var(--muted)"},
        "rule": {"color": "var(--muted)"},
        "line": {"strokeWidth": 2, "strokeCap": "round", "strokeJoin": "round"},
        "header": _TITLES | {"labelColor": "var(--text)", "labelFontSize": 12, "labelFontWeight": "bold"},
        "range": {"category": [f"var(--series-{number + 1})" for number in range(colour_count)]},
    }
    if not is_custom:
        config["scale"] = {"invalid": {channel: {"value": GREY} for channel in ("color", "fill")}}
    for name, custom in spec.get("config", {}).items():
        config[name] = config.get(name, {}) | custom if isinstance(custom, dict) else custom
    params = [*signals, {"name": "plotWidth", "expr": "box"}]
    custom_names = {param.get("name") for param in spec.get("params", [])}
    params = [param for param in params if param["name"] not in custom_names] + spec.get("params", [])
    return spec | fit | {"config": config, "params": params}


def to_vega(spec: Spec, described: bool, is_custom: bool, translate: Translator) -> Spec:
    """Compile a spec to Vega. `described` says whether screen readers get a description of each mark."""
    vega: Spec = spec if "marks" in spec else runtime.run("compile", spec)
    for scale in vega.get("scales", ()):
        # Vega-Lite cannot take a scale's range from a signal.
        if scale.get("domain") == {"signal": "series"} and scale.get("range") == "category":
            scale["range"] = {"signal": "colors"}
    # Expressions cannot count distinct values, so `Frame.count_expression` reads the domain of a further scale.
    for name, data, field in dict.fromkeys(_COUNTING_SCALE.findall(json.dumps(vega.get("scales", ())))):
        vega["scales"].append({"name": name, "type": "ordinal", "domain": {"data": data, "field": field}})
    _add_descriptions(vega, described, is_custom, translate)
    for legend in () if is_custom else vega.get("legends", ()):
        # Vega ignores `labelAlign` on a gradient, where it turns the outer labels inwards and into each other.
        if "gradientThickness" in legend:
            labels = legend.setdefault("encode", {}).setdefault("labels", {})
            labels.setdefault("update", {})["align"] = {"value": "center"}
    # Anchored at the right, a legend can reach over the y axis, and so has the chart's whole width.
    anchor = "middle" if any(mark["type"] == "arc" for mark in vega.get("marks", ())) else "end"
    vega["config"]["legend"]["layout"] = {"top": {"anchor": anchor}}
    if is_map(spec):
        complete_map(vega)
    if spec.get("columns") == _COLUMNS_PLACEHOLDER:
        vega = _with_responsive_columns(vega, spec["usermeta"]["facets"])
    return dict(_in_utc(vega))


def _add_descriptions(group: Spec, described: bool, is_custom: bool, translate: Translator) -> None:
    """Give each axis and each set of marks a description for screen readers, unless it is hidden from them."""
    for axis in group.get("axes", ()):
        # By default, Vega would list the axis's values at every redraw.
        title = axis.get("title")
        if axis["orient"] in ("top", "bottom"):
            description = translate("X-axis titled '{title}'", title=title) if title else translate("X-axis")
        else:
            description = translate("Y-axis titled '{title}'", title=title) if title else translate("Y-axis")
        axis.setdefault("description", description)
    for legend in () if is_custom else group.get("legends", ()):
        # Only the legend of the series has columns. Its `description` cannot be a signal, but that of its group can.
        if "columns" in legend and "description" not in legend:
            before, _, after = map(json.dumps, translate("Legend: {series}").partition("{series}"))
            listed = {"signal": f"{before} + join(series, ', ') + {after}"}
            legend.setdefault("encode", {})["legend"] = {"update": {"description": listed}}
    # Vega would describe a facet's heading in English.
    if isinstance(heading := group.get("title"), dict) and "text" in heading:
        text = heading["text"] if isinstance(heading["text"], dict) else {"value": heading["text"]}
        heading.setdefault("encode", {}).setdefault("title", {}).setdefault("update", {})["description"] = text
    for mark in group.get("marks", ()):
        if mark["type"] == "group":
            _add_descriptions(mark, described, is_custom, translate)
        elif mark.setdefault("aria", described):
            mark.setdefault("description", translate("Values"))
        # Vega-Lite would describe a whole line by the fields of its first point, under their internal names.
        if mark["type"] in ("line", "area") and mark["aria"] and not is_custom:
            name = f"datum.series || {json.dumps(translate('Values'))}"
            mark["encode"]["update"]["description"] = {"signal": name}


def _faceted(spec: Spec, frame: Frame) -> Spec:
    frame.require_at_most(60, "small charts", "facet", "keep the largest groups with `Top(...)`")
    count = max(1, frame.most("facet"))
    facet = {"field": frame.use("facet", "label"), "type": "nominal", "title": None, "header": {"labelAnchor": "start"}}
    facet["sort"] = frame.explicit_sort("facet") or {"field": "row", "op": "min"}
    inner = {key: value for key, value in spec.items() if key != "data"}
    inner |= {"width": _FACET_WIDTH, "height": frame.options.get("height", min(spec.get("height", 140), 400))}
    layout = {"columns": _COLUMNS_PLACEHOLDER, "spacing": _FACET_GAP, "usermeta": {"facets": count}}
    return {"data": frame.data, "facet": facet, "spec": inner} | layout


def _with_responsive_columns(vega: Spec, facets: int) -> Spec:
    """Make the number and width of facet columns follow the chart's width. Vega-Lite allows only constants there."""
    max_columns = facets if facets <= 4 else 3 if facets in (5, 6, 9) else 4
    updates = {
        "columns": f"clamp(floor(box / {_FACET_WIDTH}), 1, {max_columns})",
        "plotWidth": "box / columns",
        "child_width": f"(box - 64 + {_FACET_GAP}) / columns - {_FACET_GAP}",
    }
    text = json.dumps(vega).replace(f'"columns": {_COLUMNS_PLACEHOLDER}', '"columns": {"signal": "columns"}')
    fitted: Spec = json.loads(text.replace(f" {_COLUMNS_PLACEHOLDER})", " columns)"))
    others = [signal for signal in fitted["signals"] if signal["name"] not in updates]
    return fitted | {"signals": others + [{"name": name, "update": update} for name, update in updates.items()]}


def _share_channel(layers: Sequence[Spec], channel: str, **axis: Any) -> None:
    """Give all layers the axis or legend of the first one that has it. Differing y titles are left to the legend."""
    encodings = [each[channel] for layer in layers for each in _encodings(layer) if "field" in each.get(channel, {})]
    leader = next((each for each in encodings if each.get("axis") or each.get("legend")), None)
    if leader is None:
        return
    titles = {each["title"] for each in encodings if each.get("title")}
    shared = {key: leader[key] for key in ("axis", "legend", "title") if key in leader}
    if "axis" in shared:
        shared["axis"] = shared["axis"] | axis
    if len(titles) > 1 and channel == "y":
        shared["title"] = None
    for encoding in encodings:
        encoding |= shared


def _encodings(spec: Spec) -> Iterator[Spec]:
    yield spec.get("encoding", {})
    for layer in spec.get("layer", ()):
        yield from _encodings(layer)


def _in_utc(value: Any) -> Any:
    """Switch a spec's time functions and scales to UTC, so that nothing depends on the viewer's time zone.

    Times reach Vega as the project's local time, read as if it were UTC.
    """
    if isinstance(value, list):
        return list(map(_in_utc, value))
    if not isinstance(value, dict):
        return value
    spec = {key: inner if key == "values" and "name" in value else _in_utc(inner) for key, inner in value.items()}
    for key in ("signal", "expr", "update", "test"):
        if isinstance(spec.get(key), str):
            spec[key] = _LOCAL_TIME_CALL.sub(_utc_function, spec[key])
    if spec.get("type") == "timeunit":
        spec["timezone"] = "utc"
    return spec | {key: "utc" for key in ("type", "formatType") if spec.get(key) == "time"}


def _utc_function(call: re.Match[str]) -> str:
    return "utc" + call[0].removeprefix("datetime").removeprefix("time")


def _d3_locale(locale: Locale) -> Spec:
    last, other = locale["grouping"]
    currency = [part.replace("¤", "$") for part in locale["currency"]]
    number = {"decimal": locale["decimal"], "thousands": locale["group"], "currency": currency}
    time = {"dateTime": "%x %X", "date": locale["patterns"]["day"], "time": "%H:%M:%S", "periods": ["AM", "PM"]}
    names = {key: locale[key] for key in ("days", "shortDays", "months", "shortMonths")}
    return {"number": number | {"grouping": [last, *[other] * 8], "percent": locale["percent"]}, "time": time | names}
