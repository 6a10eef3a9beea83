"""The spec of Map: dots, routes and paths by longitude and latitude, or regions with their shapes."""

from __future__ import annotations

import math
from collections.abc import Sequence

from dmgen.plan.value_format import axis_value
from dmgen.views.charts.axes import Spec
from dmgen.views.charts.frame import KEY_ENCODING, Frame
from dmgen.views.charts.map_extent import Location, midpoint
from dmgen.views.charts.map_projection import MapContent
from dmgen.views.charts.map_shapes import outlines, read_features
from dmgen.views.charts.scatter import point_colour, point_layers

MAX_ROUTES = 5000
_OUTLINE = {"type": "geoshape", "stroke": "var(--surface)", "strokeWidth": 0.8}
_LINE = {"type": "geoshape", "filled": False, "strokeCap": "round", "strokeJoin": "round"}
_END_DOT = {"type": "circle", "size": 24, "color": "var(--muted)", "opacity": 1, "aria": False}
_END_LABEL = {"type": "text", "dy": -11, "color": "var(--text)", "aria": False}
_HALO = {"stroke": "var(--surface)", "strokeWidth": 3, "strokeJoin": "round"}
_SHAPE: Spec = {"shape": {"field": "shape", "type": "geojson"}}
# In pixels: the thinnest and the widest line, and how wide any line is to the pointer.
_LINE_WIDTHS = [0.75, 8]
_TARGET_WIDTH = 12
# The ranges of longitudes and latitudes. Longitudes may also run from 0 to 360.
_GLOBE_BOUNDS = ([-360.0, 360], [-90.0, 90])
# The projection "albersUsa" covers only these coordinates, and Vega would draw any others in a corner.
_USA_BOUNDS = ([-180, -66.9], [18.9, 72])


def map_(frame: Frame) -> Spec:
    """Return one map's layers. map_projection.py gives them their projection, with those of other maps in a Layer."""
    frame.is_map = True
    layers: list[Spec] = []
    features: list[Spec] = []
    shapes: list[Spec] = []
    if path := frame.options.get("shapes"):
        features = read_features(frame.read_file(path), path, frame.options.get("feature"))
        regions = frame.possible_labels("region") if frame.has("region") else []
        shapes = outlines(features, regions, frame.options.get("key"), path)
        background = _OUTLINE | {"fill": "var(--raised)", "stroke": "var(--axis)", "aria": False}
        layers.append({"data": _shapes_data(frame), "mark": background})
    if frame.has("region"):
        layers += _region_layers(frame, shapes)
    elif frame.has("to_lon"):
        layers += _route_layers(frame)
    else:
        dots = point_layers(frame, _position(frame, "x", "y"))
        layers += [_path_layer(frame), *dots] if "is_path" in frame.options else dots
    content = MapContent([line for each in features for line in each["lines"]], _lines_in_any_state(frame))
    return {"layer": layers, "datasets": {_shapes_data(frame)["name"]: shapes}, "map_content": content}


def _shapes_data(frame: Frame) -> Spec:
    return {"name": f"shapes_of_{frame.data['name']}"}


def _region_layers(frame: Frame, shapes: Sequence[Spec]) -> list[Spec]:
    frame.require_at_most(10_000, "regions")
    frame.require_one_row_for("region")
    frame.mark_name = "region"
    unmatched = frame.omit(frame.channels["region"][0], "unknown", "with no shape")
    unmatched |= {"known": {each["id"]: 1 for each in shapes if each["id"]}, "valueColumn": frame.channels["color"][0]}
    outline = {"data": _shapes_data(frame), "key": "id"}
    lookup = {"lookup": frame.use("region", "label"), "from": outline, "as": "shape"}
    encoding = _SHAPE | {"color": frame.cell_colour()} | frame.described()
    layers: list[Spec] = [{"transform": [lookup], "mark": _OUTLINE, "encoding": encoding}]
    if frame.options.get("labels"):
        centroid = {"calculate": "geoCentroid(null, datum.shape)", "as": "middle"}
        text = {"type": "text", "color": "var(--text)", "aria": False}
        label = {"longitude": {"field": "middle[0]"}, "latitude": {"field": "middle[1]"}, "text": {"field": "region"}}
        layers.append({"transform": [lookup, centroid], "mark": text, "encoding": label})
    return layers


def _route_layers(frame: Frame) -> list[Spec]:
    """Return the layers for a great circle from each row's origin to its destination, with a dot at each end."""
    frame.require_at_most(MAX_ROUTES, "routes", hint="keep the largest with `Top(...)`")
    frame.mark_name = "line"
    ends = {"label": _position(frame, "x", "y"), "to_label": _position(frame, "to_lon", "to_lat")}
    line = _line_transform("[datum.x, datum.y]", "[datum.to_lon, datum.to_lat]")
    opacity = 0.8 if frame.most() <= 100 else 0.55 if frame.most() <= 1000 else 0.3
    colour = point_colour(frame)
    if "symbolType" in (colour.get("legend") or ()):
        colour["legend"] |= {"symbolType": "stroke", "symbolStrokeWidth": 3, "symbolSize": 160}
    target = _LINE | {"stroke": "transparent", "strokeWidth": _TARGET_WIDTH, "aria": False}
    encoding = _SHAPE | {"color": colour} | _line_width(frame) | frame.described(opacity)
    layers: list[Spec] = [
        {"transform": [line], "mark": target, "encoding": _SHAPE | KEY_ENCODING},
        {"transform": [line], "mark": _LINE | {"opacity": opacity}, "encoding": encoding},
    ]
    layers += [{"transform": _once_at(end), "mark": _END_DOT, "encoding": end} for end in ends.values()]
    layers += [
        {"transform": _once_at(end), "mark": mark, "encoding": end | {"text": frame.text(label)}}
        for label, end in ends.items()
        if frame.has(label)
        for mark in (_END_LABEL | _HALO, _END_LABEL)
    ]
    # The keyboard points at a row's last mark, which this puts halfway along its line.
    halfway = {"calculate": "geoCentroid(null, datum.shape)", "as": "middle"}
    position = {"longitude": {"field": "middle[0]"}, "latitude": {"field": "middle[1]"}}
    unseen = {"type": "circle", "size": 1, "opacity": 0, "aria": False}
    return [*layers, {"transform": [line, halfway], "mark": unseen, "encoding": position}]


def _once_at(position: Spec) -> list[Spec]:
    """Return the transforms that keep the first row at each place, which many routes may share."""
    place = [each["field"] for each in position.values()]
    return [{"window": [{"op": "row_number", "as": "nth"}], "groupby": place}, {"filter": "datum.nth == 1"}]


def _path_layer(frame: Frame) -> Spec:
    """Return the layer for a line from each point to the next of its path, in the table's order."""
    paths = [frame.use("path", "label")] if frame.has("path") else []
    following = [{"op": "lead", "field": field, "as": f"next_{field}"} for field in "xy"]
    transform = [
        {"window": following, "groupby": paths, "sort": [{"field": "row"}]},
        {"filter": "isValid(datum.next_x)"},
        _line_transform("[datum.x, datum.y]", "[datum.next_x, datum.next_y]"),
    ]
    encoding = _SHAPE | {"color": point_colour(frame)} | _line_width(frame) | frame.described(0.8)
    del encoding["description"]
    return {"transform": transform, "mark": _LINE | {"opacity": 0.8, "aria": False}, "encoding": encoding}


def _line_transform(start: str, end: str) -> Spec:
    """Return a transform that makes a line. Vega draws it as a great circle, and cuts it at the map's edge."""
    return {"calculate": f"{{type: 'LineString', coordinates: [{start}, {end}]}}", "as": "shape"}


def _line_width(frame: Frame) -> Spec:
    if not frame.has("width"):
        return {"strokeWidth": {"value": 2 if frame.most() <= 100 else 1}}
    amount = frame.amount("width")
    frame.omit(frame.channels["width"][0], "negative", "negative")
    greatest = frame.extent("width")[1] or 1
    legend = {"labelExpr": amount.pop("axis")["labelExpr"], "values": _sample_amounts(greatest), "titleOrient": "left"}
    legend |= {"symbolType": "stroke", "symbolStrokeColor": "var(--muted)", "symbolSize": 250}
    legend |= {"description": frame.translate("Size scale")}
    # The domain is the same in every state, so that a width keeps its meaning.
    scale = {"domain": [0, greatest], "range": _LINE_WIDTHS, "clamp": True}
    return {"strokeWidth": amount | {"scale": scale, "legend": legend if frame.options.get("legend", True) else None}}


def _sample_amounts(greatest: float) -> list[float]:
    """Return two round amounts for a legend, such as 100 and 500."""
    power = math.floor(math.log10(abs(greatest)))
    amounts = [float(f"{digit}e{exponent}") for exponent in (power - 1, power) for digit in (1, 2, 5)]
    smaller, _, larger = [each for each in amounts if each <= abs(greatest)][-3:]
    # The amounts may be counts.
    return [larger] if smaller < 1 <= larger else [smaller, larger]


def _position(frame: Frame, longitude: str, latitude: str) -> Spec:
    """Return the encodings of a place by two channels, and leave out the rows that have none on the map."""
    all_bounds = _USA_BOUNDS if frame.options.get("projection") == "albersUsa" else _GLOBE_BOUNDS
    position = {}
    for name, channel, bounds in zip(("longitude", "latitude"), (longitude, latitude), all_bounds, strict=True):
        index = frame.channels[channel][0]
        position[name] = {"field": frame.use(channel, "number")}
        # Without a title, the note counts the rows of all coordinates in one sentence.
        frame.omit(index, "outside", "outside the map").update({"bounds": bounds, "title": ""})
    return position


def _lines_in_any_state(frame: Frame) -> list[list[Location]]:
    """Return each distinct dot as one location, and each route as its ends and its middle."""
    if frame.has("region"):
        return []
    indices = [frame.channels[channel][0] for channel in ("x", "y", "to_lon", "to_lat") if frame.has(channel)]
    distinct = {tuple(row[index] for index in indices) for rows in frame.states for row in rows}
    lines = []
    for values in (each for each in distinct if None not in each):
        numbers = [axis_value(value, frame.columns[index]) or 0 for value, index in zip(values, indices, strict=True)]
        start, *ends = zip(numbers[::2], numbers[1::2], strict=True)
        lines.append([start, *(place for end in ends for place in (midpoint(start, end), end))])
    return lines
