"""Line and Area."""

from __future__ import annotations

from dmgen.views.charts.axes import Spec
from dmgen.views.charts.bars import stacked
from dmgen.views.charts.frame import Frame
from dmgen.views.charts.kinds import draws

MAX_POINTS = 50_000
_CURVES = {"straight": "linear", "smooth": "monotone", "step": "step-after"}
# A series this short gets a dot for each row.
_FEW = 16


@draws("Line")
def line(frame: Frame) -> Spec:
    low, high = frame.extent("y") if frame.is_amount("y") else (0, 0)
    # Counts start at zero; a measure that stays far from it, such as a temperature, would look flat.
    zero = frame.options.get("zero", frame.column("y")["kind"] == "int" or low <= high / 2)
    encoding = _encoding(frame, frame.amount("y", zero=zero))
    layers = [{"mark": _mark(frame, "line"), "encoding": encoding}, _dots(frame, encoding)]
    if zero and not frame.has_series and not frame.options.get("y_log"):
        tint = _mark(frame, "area") | {"opacity": 0.09, "aria": False}
        layers.insert(0, {"mark": tint, "encoding": encoding | {"y": encoding["y"] | {"stack": None}}})
    if frame.options.get("labels"):
        labelled = {"x": encoding["x"], "y": encoding["y"], "text": frame.text("y")}
        layers.append({"mark": {"type": "text", "dy": -11, "aria": False}, "encoding": labelled})
    return {"layer": layers}


@draws("Area")
def area(frame: Frame) -> Spec:
    mode = frame.options.get("stack", "stacked") if frame.has_series else "overlaid"
    encoding = _encoding(frame, stacked(frame, frame.amount("y"), mode), symbol="square")
    if encoding["y"]["stack"]:
        encoding["order"] = {"field": "rank", "type": "quantitative"}
        # A gap in one series counts as nothing, or it would tear those stacked on it.
        present = [{"filter": "isValid(datum.x) && isValid(datum.y)"}]
        return {"transform": present, "mark": _mark(frame, "area") | {"opacity": 0.88}, "encoding": encoding}
    tint = {"mark": _mark(frame, "area") | {"opacity": 0.25, "aria": False}, "encoding": encoding}
    return {"layer": [tint, {"mark": _mark(frame, "line"), "encoding": encoding}, _dots(frame, encoding)]}


def _encoding(frame: Frame, y: Spec, symbol: str = "circle") -> Spec:
    frame.limit(MAX_POINTS, "points", cure="summarise it first, as in `Group(day = Day(:time), value = Mean(:value))`")
    frame.hover = "x"
    x = frame.amount("x", zero=False) if frame.is_amount("x") and not frame.banded else frame.encode("x")
    if x["type"] == "quantitative":
        x["scale"]["nice"] = False
        x["axis"] |= {"grid": False, "ticks": True, "domain": True}
    return {"x": x, "y": y, "color": frame.color(symbol=symbol)}


def _mark(frame: Frame, kind: str) -> Spec:
    return {"type": kind, "interpolate": _CURVES[frame.options.get("curve", "straight")], **frame.clipped()}


def _dots(frame: Frame, encoding: Spec) -> Spec:
    wanted = {None: f"datum.points <= {_FEW}", True: "true", False: "datum.points == 1"}[frame.options.get("points")]
    counted = {"joinaggregate": [{"op": "count", "as": "points"}], "groupby": ["series", "facet"]}
    mark = {"type": "circle", "size": 36, "opacity": 1, **frame.clipped()}
    return {"transform": [counted, {"filter": wanted}], "mark": mark, "encoding": encoding | frame.described()}
