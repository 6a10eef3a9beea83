"""The specs of Line and Area, of the dashed line of `compare`, and of Rule, which draws reference lines and bands."""

from __future__ import annotations

import json

from dmgen.views.charts.axes import Spec
from dmgen.views.charts.bars import last_running_totals, stacked_encoding
from dmgen.views.charts.frame import Frame

MAX_POINTS = 50_000
_CURVES = {"straight": "linear", "smooth": "monotone", "step": "step-after"}
_MAX_POINTS_WITH_DOTS = 16
# The dashes of the chosen span, and of each one that it is compared with.
_SPAN_DASHES = [[1, 0], [5, 5], [1, 4]]
_WIDE_ENOUGH_FOR_THREE_SPANS = 440
_RULE_LABELS = {"x": {"y": 0, "dx": 5, "baseline": "top"}, "y": {"x": 0, "dx": 5, "dy": -4, "baseline": "bottom"}}


def line(frame: Frame) -> Spec:
    low, high = frame.extent("y") if frame.is_amount("y") else (0, 0)
    # Counts start at zero; a measure that stays far from it, such as a temperature, would look flat.
    zero = frame.options.get("zero", frame.column("y")["kind"] == "int" or low <= high / 2)
    encoding = _encoding(frame, frame.amount("y", zero=zero))
    layers = [*_line_layers(frame, encoding), _dot_layer(frame, encoding)]
    if zero and not frame.has_series and not frame.options.get("y_log"):
        tint = _mark(frame, "area") | {"opacity": 0.09, "aria": False}
        layers.insert(0, {"mark": tint, "encoding": encoding | {"y": encoding["y"] | {"stack": None}}})
    if frame.options.get("labels"):
        labelled = {"x": encoding["x"], "y": encoding["y"], "text": frame.short_text("y")}
        layers.append({"mark": {"type": "text", "dy": -11, "aria": False}, "encoding": labelled})
    return _layered(frame, layers, encoding)


def area(frame: Frame) -> Spec:
    mode = frame.options.get("stack", "stacked") if frame.has_series else "overlaid"
    encoding = _encoding(frame, stacked_encoding(frame, "y", mode), symbol="square")
    if encoding["y"]["stack"]:
        encoding["order"] = {"field": "rank", "type": "quantitative"}
        # A gap in one series counts as zero, or it would break the series stacked on it.
        transform: list[Spec] = [{"filter": "isValid(datum.y)"}, *last_running_totals(frame, "x", "y")]
        if mode == "percent":
            # Vega's normalised stack gives NaN where the total is zero.
            transform += [
                {"joinaggregate": [{"op": "sum", "field": "y", "as": "whole"}], "groupby": ["x", "facet"]},
                {"calculate": "datum.whole ? datum.y / datum.whole : 0", "as": "y"},
            ]
            encoding["y"] |= {"stack": "zero", "scale": {"domain": [0, 1]} | encoding["y"]["scale"]}
        stack = {"transform": transform, "mark": _mark(frame, "area") | {"opacity": 0.88}, "encoding": encoding}
        may_be_incomplete = frame.period_edges and not frame.has_category_x
        return {"layer": [stack, _incomplete_overlay(encoding)]} if may_be_incomplete else stack
    tint = {"mark": _mark(frame, "area") | {"opacity": 0.25, "aria": False}, "encoding": encoding}
    return _layered(frame, [tint, *_line_layers(frame, encoding), _dot_layer(frame, encoding)], encoding)


def comparison(frame: Frame) -> Spec:
    """Return the dashed line of a compared span, which uses the axes and the colours of the chart under it."""
    shared = _encoding(frame, frame.amount("y"))
    encoding = {channel: {key: shared[channel][key] for key in ("field", "type")} for channel in "xy"}
    encoding["x"]["scale"] = {"type": "utc"}
    encoding["color"] = shared["color"] if frame.has_series else {"value": _span_colour(frame)}
    frame.use("dates", "text")
    mark = _mark(frame, "line") | {"strokeWidth": 1.5, "opacity": 0.6 if frame.has_series else 0.9}
    dots = _dot_layer(frame, encoding)
    dots["mark"] |= {"size": 20, "opacity": mark["opacity"]}
    # Vega-Lite allows a scale and a legend of dashes only for a field.
    named = {"calculate": json.dumps(frame.options["span_name"]), "as": "span"}
    dashed = {"transform": [named], "mark": mark, "encoding": encoding | {"strokeDash": _span_dash(frame)}}
    return _layered(frame, [dashed, dots], encoding)


def rule(frame: Frame) -> Spec:
    frame.require_at_most(200, "lines")
    channel = "x" if frame.has("x") else "y"
    encoding = frame.encode(channel)
    if frame.is_annotation:
        # The rule uses the axis and the scale of the charts that it annotates.
        encoding = {key: value for key, value in encoding.items() if key not in ("axis", "title", "scale")}
        encoding |= {"scale": {"type": "utc"}} if encoding["type"] == "temporal" else {}
    position = {channel: encoding}
    colour = (frame.options.get("colors") or ["var(--muted)"])[0]
    if frame.has(f"{channel}2"):
        end = {f"{channel}2": {"field": frame.use(f"{channel}2", frame.fields[channel][1])}}
        mark: Spec = {"type": "rect", "color": colour, "opacity": 0.14}
    else:
        end, mark = {}, {"type": "rule", "color": colour, "strokeDash": [5, 4], "strokeWidth": 1.25}
    layers = [{"mark": mark, "encoding": position | end | frame.described()}]
    if frame.has("label"):
        text = {"type": "text", "align": "left", "fontWeight": "bold", "aria": False} | _RULE_LABELS[channel]
        halo = text | {"stroke": "var(--surface)", "strokeWidth": 3.5, "strokeJoin": "round", "strokeOpacity": 0.85}
        layers += [{"mark": each, "encoding": position | {"text": frame.text("label")}} for each in (halo, text)]
    return {"layer": layers}


def _encoding(frame: Frame, y: Spec, symbol: str = "circle") -> Spec:
    """Return the encodings that the layers of a Line or an Area share."""
    hint = "summarise it first, as in `Group(day = Day(:time), value = Mean(:value))`"
    frame.require_at_most(MAX_POINTS, "points", hint=hint)
    frame.hover, frame.mark_name, frame.measure_channel = "x", "point", "y"
    x = frame.amount("x", zero=False) if frame.is_amount("x") and not frame.has_category_x else frame.encode("x")
    if x["type"] == "quantitative":
        x["scale"]["nice"] = False
        x["axis"] |= {"grid": False, "ticks": True, "domain": True}
    return {"x": x, "y": y, "color": frame.color(symbol=symbol)}


def _span_colour(frame: Frame) -> str:
    # A muted line would be lost on filled shapes.
    return "var(--text)" if frame.options["is_over_fill"] else "var(--muted)"


def _span_dash(frame: Frame) -> Spec:
    """Return the encoding that tells the spans apart. Its legend is empty while there is nothing to compare with."""
    options, chosen = frame.options, frame.translate("This period")
    first = 1 if options["is_over_fill"] else 0
    names = [chosen, *options["span_names"]][first:]
    domain = f"length(data('{frame.data['name']}')) ? {json.dumps(names)} : []"
    solid = "var(--text)" if frame.has_series else (options.get("colors") or ["var(--series-1)"])[0]
    colour = f"datum.value == {json.dumps(chosen)} ? {json.dumps(solid)} : '{_span_colour(frame)}'"
    symbols = {"symbolType": "stroke", "symbolSize": 300, "symbolStrokeWidth": 2, "symbolStrokeColor": {"expr": colour}}
    legend = symbols | {"title": None, "description": frame.translate("Legend: {series}", series=", ".join(names))}
    legend["columns"] = {"expr": f"box < {_WIDE_ENOUGH_FOR_THREE_SPANS} ? 2 : 3"}
    # Beside a legend of series it would not fit on a phone.
    legend |= {"orient": "bottom", "offset": 6} if options["has_series_legend"] else {}
    scale = {"domain": {"expr": domain}, "range": _SPAN_DASHES[first:]}
    shown_legend = legend if options.get("legend", True) else None
    return {"field": "span", "type": "nominal", "scale": scale, "legend": shown_legend}


def _mark(frame: Frame, kind: str) -> Spec:
    return {"type": kind, "interpolate": _CURVES[frame.options.get("curve", "straight")], **frame.clipped()}


def _may_have_gaps(frame: Frame) -> bool:
    """Whether a row may have no amount to draw. The transforms that handle such rows slow a long line down."""
    is_unknown = frame.has_live_states and not set(frame.channels["y"]) <= set(frame.additive_columns)
    return is_unknown or bool(frame.options.get("y_log")) or None in frame.values("y")


def _layered(frame: Frame, layers: list[Spec], encoding: Spec) -> Spec:
    """Combine the layers. Rows with no amount break a line, but at its ends they do not stretch the axis."""
    if encoding["x"]["type"] == "nominal" or not _may_have_gaps(frame):
        return {"layer": layers}
    transform = [
        {"calculate": "isValid(datum.y) ? datum.x : null", "as": "drawn"},
        {"joinaggregate": [{"op": op, "field": "drawn", "as": op} for op in ("min", "max")], "groupby": ["facet"]},
        {"filter": "datum.x >= datum.min && datum.x <= datum.max"},
    ]
    return {"transform": transform, "layer": layers}


def _neighbour_window(encoding: Spec, field: str, *groups: str) -> Spec:
    """Return a transform that gives each row a field of its neighbours, as `before` and `after`."""
    window = [{"op": "lag", "field": field, "as": "before"}, {"op": "lead", "field": field, "as": "after"}]
    order = "row" if encoding["x"]["type"] == "nominal" else "x"
    return {"window": window, "groupby": [*groups, "facet"], "sort": [{"field": order}]}


def _line_layers(frame: Frame, encoding: Spec) -> list[Spec]:
    """Return the layers of a line, which is dashed where it leads to an incomplete period."""
    solid: Spec = {"mark": _mark(frame, "line"), "encoding": encoding}
    if not frame.period_edges or frame.has_category_x:
        return [solid]
    near = [
        _neighbour_window(encoding, "partial", "series"),
        {"calculate": "datum.partial || datum.before || datum.after ? datum.y : null", "as": "y"},
    ]
    dashed = _mark(frame, "line") | {"strokeDash": [2, 5], "aria": False}
    solid["transform"] = [{"filter": "!datum.partial"}]
    return [solid, {"transform": near, "mark": dashed, "encoding": encoding}]


def _incomplete_overlay(encoding: Spec) -> Spec:
    """Return a layer that fades a stack between an incomplete period and its neighbour."""
    transform = [
        {"aggregate": [], "groupby": ["x", "partial", "facet"]},
        _neighbour_window(encoding, "x"),
        {"filter": "datum.partial"},
        {"calculate": "isValid(datum.after) ? datum.after : datum.before", "as": "neighbour"},
    ]
    mark = {"type": "rect", "color": "var(--surface)", "opacity": 0.55, "aria": False}
    return {"transform": transform, "mark": mark, "encoding": {"x": encoding["x"], "x2": {"field": "neighbour"}}}


def _dot_layer(frame: Frame, encoding: Spec) -> Spec:
    # A point between two gaps has no line, so it always needs a dot.
    neighbours = [_neighbour_window(encoding, "y", "series")] if _may_have_gaps(frame) else []
    is_alone = "!isValid(datum.before) && !isValid(datum.after)" if neighbours else "datum.points == 1"
    automatic = f"datum.points <= {_MAX_POINTS_WITH_DOTS} || {is_alone}"
    condition = {None: automatic, True: "true", False: is_alone}[frame.options.get("points")]
    counted = {"joinaggregate": [{"op": "count", "as": "points"}], "groupby": ["series", "facet"]}
    mark = {"type": "circle", "size": 36, "opacity": 1, **frame.clipped()}
    encoding = encoding | frame.described() | frame.incomplete_opacity()
    return {"transform": [counted, *neighbours, {"filter": condition}], "mark": mark, "encoding": encoding}
