import json
from decimal import Decimal as D

import pytest
from support.source_files import columns


def feature(properties, coordinates=(1.5, 40), kind="Point", **members):
    geometry = {"type": kind, "coordinates": coordinates} if kind else None
    return {"type": "Feature", **members, "properties": properties, "geometry": geometry}


def collection(*features):
    return json.dumps({"type": "FeatureCollection", "bbox": [0, 0, 2, 50], "features": features})


QUAKES = [feature({"mag": 2, "type": "blast"}, id="a"), feature({"mag": 3, "type": "quake"}, (-2, 41), id="b")]
FLAT = {"id": ["a", "b"], "mag": [2, 3], "type": ["blast", "quake"], "lon": [D("1.5"), -2], "lat": [40, 41]}


@pytest.mark.parametrize(
    "content",
    [
        collection(*QUAKES),
        json.dumps({"note": "x" * 600, "features": QUAKES, "type": "FeatureCollection"}),
        json.dumps(QUAKES),
        "\n".join(map(json.dumps, QUAKES)),
    ],
)
def test_a_row_for_each_feature(sources, content):
    assert columns(sources.read(content, extension="geojson")) == FLAT


def test_only_points_have_coordinates(sources):
    ring = [[[0, 0], [1, 0], [1, 1], [0, 0]]]
    features = [feature({"n": 1}, ring, "Polygon"), feature(None, kind=None), feature({}, [[3, 4, 5]], "MultiPoint")]
    expected = {"n": [1, None, None], "lon": [None, None, 3], "lat": [None, None, 4], "altitude": [None, None, 5]}
    assert columns(sources.read(collection(*features), extension="geojson")) == expected


def test_no_property_is_lost_to_a_member_of_its_name(sources):
    table = sources.read(json.dumps(feature({"id": 7, "lon": "west"}, id="a")), extension="geojson")
    assert columns(table) == {"feature_id": ["a"], "id": [7], "lon_2": ["west"], "lon": [D("1.5")], "lat": [40]}


@pytest.mark.parametrize(
    ("kind", "expected"), [("Point", {"lon_2": [7, 8], "lon": [None, 1], "lat": [None, 2]}), (None, {"lon": [7, 8]})]
)
def test_a_property_has_one_column_in_all_features(sources, kind, expected):
    content = collection(feature({"lon": 7}, kind=None), feature({"lon": 8}, (1, 2), kind))
    assert columns(sources.read(content, extension="geojson")) == expected


def test_metres_are_not_degrees(sources):
    table = sources.read(collection(feature({}, (530000, 180000))), extension="geojson")
    assert columns(table) == {"x": [530000], "y": [180000]}


def test_more_features_than_one_chunk(sources):
    table = sources.read(collection(*(feature({"n": n}) for n in range(9000))), extension="geojson")
    assert columns(table) == {"n": list(range(9000)), "lon": [D("1.5")] * 9000, "lat": [40] * 9000}


def test_a_json_file_stays_nested_unless_its_format_is_set(sources):
    assert list(columns(sources.read(collection(*QUAKES), extension="json"))) == [
        "type",
        "id",
        "properties",
        "geometry",
    ]
    assert columns(sources.read(collection(*QUAKES), 'format = "geojson"', extension="json")) == FLAT


def test_other_json_is_refused(sources):
    assert "other than GeoJSON features" in sources.error('{"type": "Topology"}', extension="geojson")
