"""The specs of Pie and Funnel, which show amounts as parts of a whole."""

from __future__ import annotations

from dmgen.views.charts.axes import Spec
from dmgen.views.charts.frame import Frame

MAX_SLICES = 60


def pie(frame: Frame) -> Spec:
    hint = 'use a `Bar`, or merge the small ones: `Derive(name = If(Rank(Desc(:n)) <= 8, :name, "Other"))` and `Group`'
    frame.require_at_most(MAX_SLICES, "slices", hint=hint)
    frame.mark_name = "slice"
    size = non_negative_field(frame, "y")
    outer = "(min(width, height) / 2 - 22)"
    hole = 0.6 if frame.options.get("donut", True) else 0
    ring = {"type": "arc", "stroke": "var(--surface)", "strokeWidth": 2, "cornerRadius": 3}
    ring |= {"outerRadius": {"expr": outer}, "innerRadius": {"expr": f"{outer} * {hole}"}}
    angle = {
        "theta": {"field": size, "type": "quantitative", "stack": True},
        "order": {"field": "row", "type": "quantitative"},
    }
    layers: list[Spec] = [{"mark": ring, "encoding": angle | {"color": frame.color("x")} | frame.described()}]
    if frame.options.get("labels", True):
        fraction = f"datum.{size} / datum.whole"
        share = [
            {"joinaggregate": [{"op": "sum", "field": size, "as": "whole"}]},
            {"calculate": f"{fraction} >= 0.03 ? format({fraction}, '.0%') : ''", "as": "share"},
        ]
        text = {"type": "text", "radius": {"expr": f"{outer} + 15"}, "aria": False}
        layers.append({"transform": share, "mark": text, "encoding": angle | {"text": {"field": "share"}}})
    return {"layer": layers, "height": 300}


def funnel(frame: Frame) -> Spec:
    frame.require_at_most(MAX_SLICES, "stages")
    frame.mark_name, frame.measure_channel = "stage", "y"
    size = f"datum.{non_negative_field(frame, 'y')}"
    share = f"datum.first && isValid({size}) ? '  ·  ' + format({size} / datum.first, '.0%') : ''"
    label = f"datum.{frame.short_text('y')['field']} + ({share})"
    transform = [
        {"window": [{"op": "first_value", "field": "y", "as": "first"}]},
        {"calculate": f"-{size} / 2", "as": "left"},
        {"calculate": f"{size} / 2", "as": "right"},
        {"calculate": label, "as": "label"},
    ]
    category = {"y": frame.category("x", "y", paddingInner=0.16) | {"title": None}}
    edge = {"type": "quantitative", "axis": None, "scale": {"nice": False}}
    bar = {"x": edge | {"field": "left"}, "x2": {"field": "right"}, "color": frame.color()}
    text = {"type": "text", "align": "left", "dx": 8, "aria": False}
    layers = [
        {"mark": {"type": "bar", "cornerRadius": 4}, "encoding": category | bar | frame.described()},
        {"mark": text, "encoding": category | {"x": edge | {"field": "right"}, "text": {"field": "label"}}},
    ]
    return {"transform": transform, "layer": layers, "height": max(160, frame.most() * 42)}


def non_negative_field(frame: Frame, channel: str) -> str:
    """Return the field for a channel of amounts, and raise if any is negative."""
    field: str = frame.amount(channel)["field"]
    frame.require_not_negative(channel, "use a `Bar`")
    return field
