"""Map: points by longitude and latitude, and regions from a GeoJSON or TopoJSON file."""

from __future__ import annotations

from dmgen.views.charts.axes import Spec
from dmgen.views.charts.frame import Frame
from dmgen.views.charts.kinds import chart_kind
from dmgen.views.charts.points import point_layers
from dmgen.views.charts.shapes import outlines, read_features

_OUTLINE = {"type": "geoshape", "stroke": "var(--surface)", "strokeWidth": 0.8}
# Longitudes may also run from 0 to 360.
_GLOBE_BOUNDS = {"x": [-360.0, 360], "y": [-90.0, 90]}
# The projection "albersUsa" has no place for anything else, and Vega would put that in the corner.
_USA_BOUNDS = {"x": [-180, -66.9], "y": [18.9, 72]}


@chart_kind("Map")
def map_(frame: Frame) -> Spec:
    layers: list[Spec] = []
    features: list[Spec] = []
    shapes: list[Spec] = []
    if path := frame.options.get("shapes"):
        features = read_features(frame.read_file(path), path, frame.options.get("feature"))
        regions = frame.possible_labels("region") if frame.has("region") else None
        shapes = outlines(features, regions, frame.options.get("key"), path)
        layers.append(
            {
                "data": {"name": "shapes"},
                "mark": _OUTLINE | {"fill": "var(--raised)", "stroke": "var(--axis)", "aria": False},
            }
        )
    if frame.has("region"):
        frame.require_at_most(10_000, "regions")
        frame.require_one_row_for("region")
        frame.mark_name = "region"
        unmatched = frame.omit(frame.channels["region"][0], "unknown", "with no shape")
        unmatched |= {"known": {each["id"]: 1 for each in shapes if each["id"]}, "shown": frame.channels["color"][0]}
        found = {
            "lookup": frame.use("region", "label"),
            "from": {"data": layers[0]["data"], "key": "id"},
            "as": "shape",
        }
        colour = frame.shade() if frame.is_amount("color") else frame.color(symbol="square")
        encoding = {"shape": {"field": "shape", "type": "geojson"}, "color": colour} | frame.described()
        transform: list[Spec] = [found]
        layers.append({"transform": transform, "mark": _OUTLINE, "encoding": encoding})
        if frame.options.get("labels"):
            layers.append(_region_label_layer(transform))
    else:
        place = {
            name: {"field": frame.amount(channel)["field"]} for name, channel in (("longitude", "x"), ("latitude", "y"))
        }
        frame.is_map = True
        for channel, bounds in (
            _USA_BOUNDS if frame.options.get("projection") == "albersUsa" else _GLOBE_BOUNDS
        ).items():
            frame.omit(frame.channels[channel][0], "outside", "outside the map")["bounds"] = bounds
        layers += point_layers(frame, place)
    spread = [x for each in features for x in each["longitudes"]] or (frame.extent("x") if frame.has("x") else [0])
    # Mercator keeps the shapes of a country, and distorts those of the world.
    projection = frame.options.get("projection") or ("mercator" if max(spread) - min(spread) < 180 else "equalEarth")
    return {"layer": layers, "projection": {"type": projection}, "datasets": {"shapes": shapes}, "height": 400}


def _region_label_layer(found: list[Spec]) -> Spec:
    middle = [{"calculate": "geoCentroid(null, datum.shape)", "as": "middle"}]
    place = {"longitude": {"field": "middle[0]"}, "latitude": {"field": "middle[1]"}, "text": {"field": "region"}}
    return {
        "transform": found + middle,
        "mark": {"type": "text", "color": "var(--text)", "aria": False},
        "encoding": place,
    }
