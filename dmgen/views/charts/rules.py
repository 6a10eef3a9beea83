"""Rule: reference lines and bands."""

from __future__ import annotations

from dmgen.views.charts.axes import Spec
from dmgen.views.charts.frame import Frame
from dmgen.views.charts.kinds import chart_kind


@chart_kind("Rule")
def rule(frame: Frame) -> Spec:
    frame.require_at_most(200, "lines")
    channel = "x" if frame.has("x") else "y"
    place = {channel: frame.encode(channel)}
    if frame.is_annotation:
        # The axis and its scale are those of the charts that it is drawn on.
        place[channel] = {key: value for key, value in place[channel].items() if key not in ("axis", "title", "scale")}
        place[channel] |= {"scale": {"type": "utc"}} if place[channel]["type"] == "temporal" else {}
    colour = (frame.options.get("colors") or ["var(--muted)"])[0]
    if frame.has(f"{channel}2"):
        end = {f"{channel}2": {"field": frame.use(f"{channel}2", frame.fields[channel][1])}}
        mark: Spec = {"type": "rect", "color": colour, "opacity": 0.14}
    else:
        end, mark = {}, {"type": "rule", "color": colour, "strokeDash": [5, 4], "strokeWidth": 1.25}
    layers = [{"mark": mark, "encoding": place | end | frame.described()}]
    if frame.has("label"):
        corner = (
            {"y": 0, "dx": 5, "baseline": "top"}
            if channel == "x"
            else {"x": 0, "dx": 5, "dy": -4, "baseline": "bottom"}
        )
        text = {"type": "text", "align": "left", "fontWeight": "bold", "aria": False} | corner
        halo = text | {"stroke": "var(--surface)", "strokeWidth": 3.5, "strokeJoin": "round", "strokeOpacity": 0.85}
        layers += [{"mark": each, "encoding": place | {"text": frame.text("label")}} for each in (halo, text)]
    return {"layer": layers}
