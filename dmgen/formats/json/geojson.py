"""Turns the features of a GeoJSON file into flat records."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from dmgen.errors import DmError, pluralize
from dmgen.formats.json.records import JsonStream, NumberLiteral, json_records
from dmgen.formats.request import InputFile, Progress, ReadRequest

_DEGREES, _PROJECTED = ("lon", "lat", "altitude"), ("x", "y", "z")
_COORDINATES = frozenset(_DEGREES + _PROJECTED)


def feature_records(
    stream: JsonStream, source: InputFile, request: ReadRequest, notes: list[str]
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the line and the record of each feature: its id, its properties and, for a point, its coordinates."""

    @cache
    def coordinate_names() -> set[str]:
        again = replace(request, progress=Progress(None, ""))
        features = _features(JsonStream(source, again), source, again)
        return {name for _, each in features if isinstance(each, dict) for name in _point(each)}

    projected = 0
    for line, feature in _features(stream, source, request):
        properties = (feature.get("properties") or {}) if isinstance(feature, dict) else None
        if not isinstance(properties, dict) or not feature.keys() & {"properties", "geometry"}:
            cause = f"{source.display_path} holds something other than GeoJSON features."
            raise DmError(cause, hint=request.setting_hint('format = "json"'))
        record = {"feature_id" if "id" in properties else "id": feature["id"]} if "id" in feature else {}
        point = _point(feature)
        projected += "x" in point
        # A property has the same column in every row, so its name depends on the points of the whole file.
        clashes = {name for name in properties.keys() & _COORDINATES if name in point or name in coordinate_names()}
        record |= {f"{name}_2" if name in clashes else name: value for name, value in properties.items()}
        yield line, record | point
    if projected:
        notes.append(f"{source.name}: {pluralize(projected, 'point')} not in degrees, so in the columns x and y")


def _features(stream: JsonStream, source: InputFile, request: ReadRequest) -> Iterator[tuple[int, Any]]:
    # A collection that says so at its start is streamed. Other documents are parsed whole, to see what they are.
    is_collection = stream.peek() == "{" and '"FeatureCollection"' in stream.preview()
    if is_collection and not request.settings.records:
        settings = replace(request.settings, records="features")
    else:
        settings = replace(request.settings, format="jsonl" if stream.peek() == "{" else "json")
    for line, value in json_records(stream, source, replace(request, settings=settings)):
        features = value.get("features") if isinstance(value, dict) else None
        yield from ((0, each) for each in features) if isinstance(features, list) else [(line, value)]


def _point(feature: dict[str, Any]) -> dict[str, NumberLiteral]:
    """Return a feature's coordinates by the names of their columns."""
    position = _position(feature.get("geometry"))
    is_projected = bool(position) and (abs(float(position[0])) > 360 or abs(float(position[1])) > 90)
    return dict(zip(_PROJECTED if is_projected else _DEGREES, position, strict=False))


def _position(geometry: Any) -> list[NumberLiteral]:
    """Return the coordinates of a geometry that is one point, and an empty list for any other."""
    kind, position = (geometry.get("type"), geometry.get("coordinates")) if isinstance(geometry, dict) else (None, None)
    if kind == "MultiPoint" and isinstance(position, list) and len(position) == 1:
        kind, position = "Point", position[0]
    if kind != "Point" or not isinstance(position, list) or len(position) < 2:
        return []
    return position if all(isinstance(each, NumberLiteral) for each in position[:2]) else []
