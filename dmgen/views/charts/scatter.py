"""The spec of Scatter, whose points a Map uses too."""

from __future__ import annotations

from dmgen.views.charts.axes import Spec
from dmgen.views.charts.frame import Frame

MAX_POINTS = 20_000
_MAX_INTEGER_CATEGORIES = 8


def scatter(frame: Frame) -> Spec:
    position, zero = {}, frame.options.get("zero", False)
    for channel in "xy":
        numeric = frame.is_amount(channel) and not (channel == "x" and frame.has_category_x)
        position[channel] = frame.amount(channel, zero=zero) if numeric else frame.encode(channel)
    return {"layer": point_layers(frame, position), "height": 320}


def point_layers(frame: Frame, position: Spec) -> list[Spec]:
    """Return the layers for a point and a label for each row. With more points, they get smaller and fainter."""
    frame.require_at_most(MAX_POINTS, "points", hint="count them in a `Heatmap`, or summarise them with `Group(...)`")
    frame.hover, frame.mark_name = "nearest", "point"
    count = frame.most()
    size, opacity = (64, 0.85) if count <= 100 else (40, 0.7) if count <= 1000 else (12, 0.6)
    encoding = position | {"color": point_colour(frame)} | frame.described(opacity)
    if frame.has("size"):
        amount = frame.amount("size")
        legend = {"labelExpr": amount.pop("axis")["labelExpr"], "tickCount": 3, "symbolFillColor": "var(--axis)"}
        legend |= {"titleOrient": "left", "description": frame.translate("Size scale")}
        frame.omit(frame.channels["size"][0], "negative", "negative")
        # The domain is the same in every state, so that a size keeps its meaning.
        scale = {"domain": [0, frame.extent("size")[1] or 1], "range": [8, 520], "clamp": True}
        encoding["size"] = amount | {"scale": scale, "legend": legend}
    layers = [{"mark": {"type": "circle", "size": size, "opacity": opacity, **frame.clipped()}, "encoding": encoding}]
    if frame.has("label"):
        text = {"type": "text", "dy": -11, "aria": False}
        layers.append({"mark": text, "encoding": position | {"text": frame.text("label")}})
    return layers


def point_colour(frame: Frame) -> Spec:
    return frame.shade() if _has_continuous_colour(frame) else frame.color()


def _has_continuous_colour(frame: Frame) -> bool:
    """Whether colour stands for an amount. A few distinct integers are treated as categories."""
    if not frame.has("color") or not frame.is_amount("color"):
        return False
    return frame.column("color")["kind"] != "int" or len(frame.values("color")) > _MAX_INTEGER_CATEGORIES
