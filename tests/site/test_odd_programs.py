"""Unusual programs and files, which must give a right result or a located error, and never a traceback."""

import pytest
from support.browser import data, viz

TABLE = "a,b,s\n1,2,x\n3,4,y\n"
MAP = 'Map(t, region = :s, color = :a, shapes = "s.json")'
POINT = '{"type": "Feature", "properties": %s, "geometry": {"type": "Point", "coordinates": %s}}'


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("Grid(t, Field(:a, total = Sum(:a) + :b))", "`:b`, which has many values"),
        ("Rename(t, p = :a, q = :a)", "`a` is renamed twice"),
        ("Rename(t, p = [])", "takes one column"),
        ("Complete(t, [])", "takes one column"),
        ("Line(t, x = :a, y = :b * 1d, y_range = 0..10)", "a range of duration values"),
        ('VegaLite(t, r"""{"mark": "bar", "config": 3}""")', "not a valid Vega-Lite spec"),
        ('VegaLite(t, r"""{"mark": "bar", "params": [1]}""")', "not a valid Vega-Lite spec"),
        ('VegaLite(t, r"""{"mark": "bar", "encoding": 3}""")', "not a valid Vega-Lite spec"),
        ('page "a" at "index.html" { 1 }', "cannot hold `index.html`"),
        ('page "a" at ".dmgen-files" { 1 }', "cannot hold `.dmgen-files`"),
    ],
)
def test_a_located_error(build_error, program, message):
    said = build_error(program, t=TABLE)
    assert said.startswith("sites/index.dm:1:") and message in said


@pytest.mark.parametrize(
    "shapes",
    [
        POINT % ("[1]", "[1, 2]"),
        POINT % ('{"n": "x"}', '"x"'),
        POINT % ('{"n": "x"}', "[NaN, 1]"),
        '{"type": "Topology", "objects": {}, "arcs": []}',
    ],
)
def test_a_shapes_file_that_is_not_valid(build_error, shapes):
    assert "is not GeoJSON or TopoJSON" in build_error(MAP, {"sites/s.json": shapes}, t=TABLE)


def test_a_static_file_where_a_page_needs_a_folder(build_error):
    assert "sites/_static/a has the URL of a page" in build_error('page "A" at "a/b" { 1 }', {"sites/_static/a": "x"})


def test_a_template_that_is_too_deep_to_read(build_error):
    assert "nests too deeply" in build_error("1", {"templates/page.html": "{{" + "(" * 5000 + "1" + ")" * 5000 + "}}"})


def test_a_box_in_a_layer_and_an_axis_of_durations(build, visit):
    program = """
        Layer(Box(t, x = :s, y = :a), Scatter(t, x = :s, y = :b), id = "both")
        Line(t, x = :a, y = :b * 1d, y_range = 0s..10d, id = "days")
        Layer(Bar(t, x = :s, y = :b * 1h), Line(t, x = :s, y = :a * 1d, axis = "right"))
    """
    page = visit(build(program, t=TABLE) / "index.html")
    assert [row.get("median") for row in data(page, "both")] == [1, 3, None, None]
    assert "0 d2 d4 d6 d8 d10 d" in viz(page, "days").locator("svg").text_content()


def test_bins_too_fine_for_a_decimal(build, visit):
    page = visit(build('Histogram(t:n, step = 1e-300, id = "bins")', t="n\n1e-299\n2e-299\n") / "index.html")
    assert [row["start"] for row in data(page, "bins")] == [1e-299, 2e-299]


def test_a_view_that_the_page_evaluates_with_no_rows_at_all(build, visit):
    program = 'input many = MultiSelect(1..15)\nHistogram(Where(t, :a in many and :b > 9), x = :b, id = "none")'
    assert data(visit(build(program, t=TABLE) / "index.html", "many=1"), "none") == []


def test_text_becomes_exact_numbers_under_an_input_too(build, visit):
    program = """
        input name = Dropdown(t:name)
        Value(t |> Where(:name in name) |> Sum(ToNumber(:n)), id = "sum")
    """
    site = build(program, t=[{"name": "a", "n": "1234567890123.25"}, {"name": "b", "n": "0.5"}])
    assert data(visit(site / "index.html"), "sum") == [{"value": 1234567890123.75}]
