"""What a chart leaves out, and the stacks that are errors. All rows here are synthetic."""

import json

import pytest
from support.browser import marks, ready, viz

TABLE = """\
d,g,region,x,y,rate,lon,lat
2024-01-01,a,A,1,2,0.1,1,1
2024-01-02,b,B,2,3,,2,1
2024-01-03,,Mu,3,0,0.5,,2
,a,Atlantis,4,5000,0.9,3,2
2024-01-04,b,C,900,,0.2,2.5,95
"""
SHAPES = {
    "type": "FeatureCollection",
    "features": [
        {
            "type": "Feature",
            "properties": {"name": name},
            "geometry": {"type": "Polygon", "coordinates": [[[x, 0], [x + 1, 0], [x + 1, 1], [x, 1], [x, 0]]]},
        }
        for x, name in enumerate("ABC")
    ],
}
FILES = {"sites/shapes.json": json.dumps(SHAPES)}
NOTES = {
    "Line(t, x = :d, y = :x": "Not shown: 1 point with no date.",
    "Area(t, x = Day(:d), y = Sum(:y)": "Not shown: 1 point with no date (Y: 5,000).",
    "Line(t, x = :x, y = :y, log = true": ("Not shown: 1 point with zero or negative Y. Not shown: 1 point with no Y."),
    "Scatter(t, x = :x, y = :x, x_range = 0..2": "Not shown: 3 points outside the range of the x axis.",
    "Scatter(t, x = :x, y = :x, color = :rate": "In grey: 1 point with no Rate.",
    "Scatter(t |> Derive(gain = :x - 2), x = :x, y = :x, size = :gain": "Not shown: 1 point with negative Gain.",
    "Bar(t, x = :region, y = :x, y_range = 0..10": "Cut off: 1 bar outside the range of the y axis.",
    "Bar(t |> Where(:x < 9), x = :g, y = :x, color = :region, y_range = 0..4": (
        "Cut off: 1 bar outside the range of the y axis."
    ),
    "Histogram(t:x, step = 1, x_range = 0..3": "Not shown: 3 bars outside the range of the x axis (Count: 3).",
    "Histogram(t:rate": "Not shown: 1 row with no Rate.",
    "Box(t, x = :g, y = :y": "Not shown: 1 row with no Y.",
    "Pie(t, x = :region, y = :y": "Not shown: 1 slice with no Y.",
    "Calendar(t, x = :d, y = Count()": "Not shown: 1 day with no date (Count: 1).",
    "Map(t, lon = :lon, lat = :lat": "Not shown: 1 point with no coordinates. Not shown: 1 point outside the map.",
    'Map(t, region = :region, color = :x, shapes = "shapes.json"': (
        "Not shown: 2 regions with no shape: Mu (3), Atlantis (4)."
    ),
    'Map(t, region = :region, color = Sum(:x), shapes = "shapes.json"': (
        "Not shown: 2 regions with no shape (X: 7): Atlantis, Mu."
    ),
    "Bar(t, x = :g, y = Count()": "",
}


def note(page, id_):
    return viz(page, id_).locator(".chart-note").text_content()


def texts(page, id_):
    return viz(page, id_).locator("svg text").all_text_contents()


def test_a_chart_says_what_it_leaves_out_with_and_without_javascript(build, visit):
    program = "".join(f'{view}, id = "v{number}")\n' for number, view in enumerate(NOTES))
    file = build(program, FILES, t=TABLE) / "index.html"
    for scripted in (False, True):
        page = visit(file, java_script_enabled=scripted)
        assert {view: note(page, f"v{number}") for number, view in enumerate(NOTES)} == NOTES


@pytest.mark.parametrize(
    ("chart", "drawn"),
    [
        ("Line({}, x = :d, y = :y", ":d != null and :y != null"),
        ("Scatter({}, x = :x, y = :rate, size = :x, color = :region, x_range = 0..5", ":x < 5"),
        ('Map({}, region = :region, color = :rate, shapes = "shapes.json"', ':region in ["A", "B", "C"]'),
        ("Map({}, lon = :lon, lat = :lat, color = :x", ":lon != null and :lat < 90"),
    ],
)
def test_rows_that_are_left_out_stretch_no_axis_or_legend(build, visit, chart, drawn):
    program = f'{chart.format("t")}, id = "all")\n{chart.format(f"t |> Where({drawn})")}, id = "drawn")'
    page = visit(build(program, FILES, t=TABLE) / "index.html")
    assert texts(page, "all") == texts(page, "drawn") != []


def test_a_missing_colour_is_grey_and_no_legend_says_nan(build, visit):
    program = """
        Scatter(t, x = :x, y = :x, color = :rate, id = "shades")
        Scatter(t, x = :x, y = :x, color = :g, id = "names")
        Map(t |> Where(:rate == null), lon = :lon, lat = :lat, color = :rate, format = "percent")
    """
    page = visit(build(program, t=TABLE) / "index.html")
    greys = "all => all.map(dot => getComputedStyle(dot).fill == 'rgb(154, 161, 173)')"
    for id_, grey in (("shades", 1), ("names", 2)):
        found = viz(page, id_).locator(".role-mark.mark-symbol path").evaluate_all(greys)
        assert found == [position == grey for position in range(5)]
    assert "NaN" not in page.inner_html("main")


def test_the_note_follows_the_states_that_the_page_computes(build, visit, project):
    rows = [{"item": f"i{n}", "region": "A", "n": 5} for n in range(13)]
    rows += [{"item": "i1", "region": "B", "n": 2}, {"item": "i2", "region": "Mu", "n": -3}]
    rows += [{"item": "i3", "region": "A", "n": None}]
    program = """
        input item = MultiSelect(t:item, default = "i0")
        shown = t |> Where(:item in item)
        Map(shown, region = :region, color = Sum(:n), shapes = "shapes.json", id = "map")
        Bar(shown, x = :item, y = Sum(:n), color = :region, stack = "percent", id = "shares")
        Histogram(shown:n, step = 1, id = "bins")
    """
    site = build(program, FILES, t=rows)
    assert "a query in the page" in project.run("explain").out
    page = visit(site / "index.html", "item=i1&item=i2&item=i3")
    assert [note(page, id_) for id_ in ("map", "shares", "bins")] == [
        "Not shown: 1 region with no shape (N: -3): Mu.",
        "Not shown: 1 bar with negative N.",
        "Not shown: 1 row with no N.",
    ]
    assert marks(page, "map") == ["Region: A; N: 15", "Region: B; N: 2"]
    page.get_by_role("button", name="Reset").click()
    ready(page)
    assert page.locator(".chart-note:visible").count() == 0


@pytest.mark.parametrize(
    ("chart", "message"),
    [
        ('Bar(t, x = :g, y = :n, color = :k, stack = "percent")', "`n` has negative values"),
        ('Area(t, x = :g, y = [:size, :n], stack = "percent")', "`n` has negative values"),
        ("Bar(t, x = :g, y = :size, color = :k, log = true)", "cannot be stacked on a logarithmic scale"),
        ("Bar(t, x = :g, y = :size, log = true)", "cannot be stacked on a logarithmic scale"),
        ("Area(t, x = :g, y = :size, color = :k, log = true)", "cannot be stacked on a logarithmic scale"),
        ("Histogram(t, x = :size, color = :k, log = true)", "cannot be stacked on a logarithmic scale"),
    ],
)
def test_a_stack_that_would_mislead_is_an_error(build_error, chart, message):
    assert message in build_error(chart, t="g,k,n,size\na,p,30,100\na,q,10,100\na,r,-70,100\n")


def test_a_log_scale_takes_series_that_do_not_stand_on_each_other(build, visit):
    program = """
        Bar(t, x = :g, y = :n, color = :k, stack = "grouped", log = true, id = "grouped")
        Bar(t, x = :k, y = :n, color = :k, log = true, id = "own")
    """
    page = visit(build(program, t="g,k,n\na,p,30\na,q,500\n") / "index.html")
    assert [len(marks(page, id_)) for id_ in ("grouped", "own")] == [2, 2]


def test_the_change_of_a_percentage_is_in_points(build, visit):
    program = """
        input now = Choice([0.3, 0.425])
        Value(now, compare = 0.4, format = "percent")
        Value(now, compare = 0.4, format = "0.0 %")
        Value(now * 100, compare = 40, format = ".1f %")
        Value(now, compare = 0.4)
    """
    page = visit(build(program) / "index.html")
    assert page.locator(".change").all_inner_texts() == ["▼ -10 pp", "▼ -10.0 pp", "▼ -10.0 pp", "▼ -25%"]
    page.select_option("[name=now]", index=1)
    ready(page)
    assert page.locator(".change").all_inner_texts() == ["▲ +2.5 pp", "▲ +2.5 pp", "▲ +2.5 pp", "▲ +6.3%"]


def test_undated_rows_leave_bars_on_their_time_axis(build, visit):
    table = "d,n\n2024-01-01,1\n2024-02-01,1\n2024-06-01,1\n,1\n"
    page = visit(build('Bar(t, x = Month(:d), y = Count(), id = "v")', t=table) / "index.html")
    bars = viz(page, "v").locator(".role-mark.mark-rect path")
    january, february, june = bars.evaluate_all("all => all.map(bar => bar.getBBox().x)")
    assert round((june - february) / (february - january)) == 4
    assert note(page, "v") == "Not shown: 1 bar with no date (Count: 1)."


def test_a_colour_for_each_bar_is_no_stack_on_a_logarithmic_scale(build, build_error, visit):
    rows = [{"item": f"i{number}", "kind": "ab"[number % 2]} for number in range(13)]
    program = """
        input item = MultiSelect(t:item{})
        Bar(Where(t, :item in item), x = :kind, y = Count(), color = {}, log = true, id = "v")
    """
    assert len(marks(visit(build(program.format("", "Upper(:kind)"), t=rows) / "index.html"), "v")) == 2
    assert "cannot be stacked" in build_error(program.format(', default = ["i0"]', ":item"), t=rows)


def test_a_charts_own_words_are_translated_as_whole_phrases(build, visit):
    words = """
        locale = "de-DE"
        [words]
        "Not shown: {marks} with no date{details}." = "Ohne Datum{details} fehlt: {marks}."
        "1 bar" = "ein Balken"
        "(none)" = "(ohne)"
        "Legend: {series}" = "{series} als Legende"
    """
    program = 'Bar(t, x = :d, y = Sum(:x), color = :g, id = "v")'
    file = build(program, {"dmgen.toml": words}, t=TABLE) / "index.html"
    for scripted in (False, True):
        page = visit(file, java_script_enabled=scripted)
        assert note(page, "v") == "Ohne Datum (X: 4) fehlt: ein Balken."
        assert viz(page, "v").locator(".role-legend").get_attribute("aria-label") == "a, b, (ohne)\u200b als Legende"
        assert viz(page, "v").locator("[aria-roledescription]").count() == 0
