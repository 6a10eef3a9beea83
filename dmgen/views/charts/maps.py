"""The spec of Map: points by longitude and latitude, or regions from a GeoJSON or TopoJSON file."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

from dmgen.errors import DmError, suggest
from dmgen.views.charts.axes import Spec
from dmgen.views.charts.frame import Frame
from dmgen.views.charts.scatter import point_layers

Ring = list[list[float]]
_OUTLINE = {"type": "geoshape", "stroke": "var(--surface)", "strokeWidth": 0.8}
# Longitudes may also run from 0 to 360.
_GLOBE_BOUNDS = {"x": [-360.0, 360], "y": [-90.0, 90]}
# The projection "albersUsa" covers only these coordinates, and Vega would draw any others in a corner.
_USA_BOUNDS = {"x": [-180, -66.9], "y": [18.9, 72]}


def map_(frame: Frame) -> Spec:
    layers: list[Spec] = []
    features: list[Spec] = []
    shapes: list[Spec] = []
    if path := frame.options.get("shapes"):
        features = _read_features(frame.read_file(path), path, frame.options.get("feature"))
        regions = frame.possible_labels("region") if frame.has("region") else []
        shapes = _outlines(features, regions, frame.options.get("key"), path)
        background = _OUTLINE | {"fill": "var(--raised)", "stroke": "var(--axis)", "aria": False}
        layers.append({"data": {"name": "shapes"}, "mark": background})
    layers += _region_layers(frame, shapes) if frame.has("region") else _location_layers(frame)
    longitudes = [x for each in features for x in each["longitudes"]] or (frame.extent("x") if frame.has("x") else [0])
    # Mercator keeps the shapes of a country, and distorts those of the world.
    default_projection = "mercator" if max(longitudes) - min(longitudes) < 180 else "equalEarth"
    projection = {"type": frame.options.get("projection") or default_projection}
    return {"layer": layers, "projection": projection, "datasets": {"shapes": shapes}, "height": 400}


def _region_layers(frame: Frame, shapes: Sequence[Spec]) -> list[Spec]:
    frame.require_at_most(10_000, "regions")
    frame.require_one_row_for("region")
    frame.mark_name = "region"
    unmatched = frame.omit(frame.channels["region"][0], "unknown", "with no shape")
    unmatched |= {"known": {each["id"]: 1 for each in shapes if each["id"]}, "valueColumn": frame.channels["color"][0]}
    lookup = {"lookup": frame.use("region", "label"), "from": {"data": {"name": "shapes"}, "key": "id"}, "as": "shape"}
    encoding = {"shape": {"field": "shape", "type": "geojson"}, "color": frame.cell_colour()} | frame.described()
    layers: list[Spec] = [{"transform": [lookup], "mark": _OUTLINE, "encoding": encoding}]
    if frame.options.get("labels"):
        centroid = {"calculate": "geoCentroid(null, datum.shape)", "as": "middle"}
        text = {"type": "text", "color": "var(--text)", "aria": False}
        label = {"longitude": {"field": "middle[0]"}, "latitude": {"field": "middle[1]"}, "text": {"field": "region"}}
        layers.append({"transform": [lookup, centroid], "mark": text, "encoding": label})
    return layers


def _location_layers(frame: Frame) -> list[Spec]:
    position = {"longitude": {"field": frame.amount("x")["field"]}, "latitude": {"field": frame.amount("y")["field"]}}
    frame.is_map = True
    bounds = _USA_BOUNDS if frame.options.get("projection") == "albersUsa" else _GLOBE_BOUNDS
    for channel in "xy":
        frame.omit(frame.channels[channel][0], "outside", "outside the map")["bounds"] = bounds[channel]
    return point_layers(frame, position)


def _read_features(text: str, path: str, feature: str | None) -> list[Spec]:
    """Parse GeoJSON or TopoJSON into features with `properties`, `longitudes` and a `geometry` that Vega can draw."""
    try:
        document = json.loads(text, parse_constant=_reject_constant)
        if document["type"] == "Topology":
            features = _from_topology(document, path, feature)
        else:
            features = document["features"] if document["type"] == "FeatureCollection" else [document]
        return [_normalised_feature(each) for each in features if each["geometry"]]
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise DmError(f"`{path}` is not GeoJSON or TopoJSON.") from None


def _outlines(features: Sequence[Spec], regions: Sequence[str], key: str | None, path: str) -> list[Spec]:
    """Return the features with only their geometry and, as `id`, the region that each one matches.

    Without `key`, it uses the property that matches the most regions. Other properties are not published.
    """
    properties = [each["properties"] for each in features]
    names = list(dict.fromkeys(name for each in properties for name in each))
    if key is not None and key not in names:
        raise DmError(f"The shapes of `{path}` have no property `{key}`.", hint=suggest(key, names, "properties"))
    # Matching ignores case and leading zeros, because a table holds the code 01 as the number 1.
    by_spelling = {region.lstrip("0").casefold(): region for region in regions} | {each: each for each in regions}

    def region(value: object) -> str | None:
        return by_spelling.get(str(value)) or by_spelling.get(str(value).lstrip("0").casefold())

    key = key or max(names, key=lambda name: len({region(each.get(name)) for each in properties}), default="id")
    ids = [region(each.get(key)) for each in properties]
    if regions and not any(ids):
        hint = f"name the property that holds them with `key`; {suggest('', names, 'properties')}"
        raise DmError(f"No shape of `{path}` matches any of the regions, such as `{regions[0]}`.", hint=hint)
    return [
        {"type": "Feature", "id": id_, "geometry": each["geometry"]} for id_, each in zip(ids, features, strict=True)
    ]


def _reject_constant(constant: str) -> None:
    raise ValueError(f"JSON has no {constant}")


def _normalised_feature(feature: Spec) -> Spec:
    return {
        "properties": {"id": feature.get("id")} | (feature.get("properties") or {}),
        "geometry": _with_vega_winding(feature["geometry"]),
        "longitudes": [*_longitudes(feature["geometry"].get("coordinates", []))],
    }


def _longitudes(coordinates: Any, depth: int = 0) -> Iterator[float]:
    if depth > 3:
        raise ValueError("the coordinates are nested too deeply")
    if coordinates and not isinstance(coordinates[0], list):
        yield float(coordinates[0])
    else:
        for inner in coordinates:
            yield from _longitudes(inner, depth + 1)


def _from_topology(topology: Spec, path: str, feature: str | None) -> list[Spec]:
    """Convert one object of a TopoJSON file to GeoJSON features."""
    objects = topology["objects"]
    if feature is not None and feature not in objects:
        raise DmError(f"`{path}` has no feature `{feature}`.", hint=suggest(feature, objects, "features"))
    arcs = topology["arcs"]
    if transform := topology.get("transform"):
        (x_scale, y_scale), (left, bottom) = transform["scale"], transform["translate"]
        decoded = (accumulate(arc, lambda point, step: (point[0] + step[0], point[1] + step[1])) for arc in arcs)
        arcs = [[[round(x * x_scale + left, 5), round(y * y_scale + bottom, 5)] for x, y, *_ in arc] for arc in decoded]

    def joined(indices: list[Any]) -> list[Any]:
        if indices and isinstance(indices[0], list):
            return [joined(inner) for inner in indices]
        pieces = [arcs[index] if index >= 0 else arcs[~index][::-1] for index in indices]
        return [point for number, piece in enumerate(pieces) for point in piece[bool(number) :]]

    selected = objects[feature or next(iter(objects), "")]
    return [
        each | {"geometry": {"type": each["type"], "coordinates": joined(each["arcs"])}}
        for each in selected.get("geometries", [selected])
        if "arcs" in each
    ]


def _with_vega_winding(geometry: Spec) -> Spec:
    """Wind outer rings clockwise. Vega takes an anticlockwise ring, as in GeoJSON, for the globe outside it."""

    def polygon(rings: list[Ring]) -> list[Ring]:
        return [ring if _is_clockwise(ring) == (index == 0) else ring[::-1] for index, ring in enumerate(rings)]

    if geometry["type"] == "Polygon":
        return {"type": "Polygon", "coordinates": polygon(geometry["coordinates"])}
    if geometry["type"] == "MultiPolygon":
        return {"type": "MultiPolygon", "coordinates": list(map(polygon, geometry["coordinates"]))}
    return geometry


def _is_clockwise(ring: Ring) -> bool:
    # Each step takes the short way round, so a ring may cross the date line. A ring around a pole is measured from it.
    steps = [((b[0] - a[0] + 180) % 360 - 180, a[1] + b[1]) for a, b in pairwise(ring)]
    pole = 180 if sum(height for _, height in steps) > 0 else -180
    return sum(step * (height - pole) for step, height in steps) > 0
