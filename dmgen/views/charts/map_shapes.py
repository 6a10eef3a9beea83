"""Reads the shapes of a map from a GeoJSON or TopoJSON file, and matches them with regions."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

from dmgen.errors import DmError, suggest
from dmgen.views.charts.axes import Spec
from dmgen.views.charts.map_extent import Location, wrapped

Ring = list[list[float]]


def read_features(text: str, path: str, feature: str | None) -> list[Spec]:
    """Parse GeoJSON or TopoJSON into features with `properties`, their `lines` and a `geometry` for Vega."""
    try:
        document = json.loads(text, parse_constant=_reject_constant)
        if document["type"] == "Topology":
            features = _from_topology(document, path, feature)
        else:
            features = document["features"] if document["type"] == "FeatureCollection" else [document]
        return [_normalised_feature(each) for each in features if each["geometry"]]
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise DmError(f"`{path}` is not GeoJSON or TopoJSON.") from None


def outlines(features: Sequence[Spec], regions: Sequence[str], key: str | None, path: str) -> list[Spec]:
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
        "lines": [*_lines(feature["geometry"].get("coordinates", []))],
    }


def _lines(coordinates: Any, depth: int = 0) -> Iterator[list[Location]]:
    """Yield the points of each ring or line of a geometry."""
    if depth > 2:
        raise ValueError("the coordinates are nested too deeply")
    if coordinates and not isinstance(coordinates[0], list):
        coordinates = [coordinates]
    if coordinates and coordinates[0] and not isinstance(coordinates[0][0], list):
        yield [(float(longitude), float(latitude)) for longitude, latitude, *_ in coordinates]
    else:
        for inner in coordinates:
            yield from _lines(inner, depth + 1)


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
    steps = [(wrapped(b[0] - a[0]), a[1] + b[1]) for a, b in pairwise(ring)]
    pole = 180 if sum(height for _, height in steps) > 0 else -180
    return sum(step * (height - pole) for step, height in steps) > 0
