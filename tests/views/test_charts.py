"""What charts compute and draw, and the errors that they raise."""

import base64
import json
import random
import re
import statistics
from collections import Counter
from datetime import date, timedelta

import pytest
from support.browser import data, marks, ready, viz

from dmgen.settings.theme import PALETTES

RANDOM = random.Random(3)
ROWS = [{"g": RANDOM.choice("abc"), "k": RANDOM.choice("pq"), "v": round(RANDOM.gauss(5, 20), 1)} for _ in range(300)]
ROWS += [{"g": "a", "k": "p", "v": None}]


def boxes(page, id_, kind="rect"):
    found = viz(page, id_).locator(f".role-mark.mark-{kind} path")
    return found.evaluate_all("all => all.map(mark => mark.getBoundingClientRect().toJSON())")


def test_histograms_boxes_and_heat_maps_publish_only_their_summaries(build, visit):
    program = """
        Histogram(t:v, step = 10, id = "bins")
        Box(t, x = :g, y = :v, id = "box")
        Heatmap(t, x = :g, y = :k, color = Count(), id = "heat")
    """
    page = visit(build(program, t=ROWS) / "index.html")
    present = [row for row in ROWS if row["v"] is not None]
    bins = sorted(Counter(int(row["v"] // 10 * 10) for row in present).items())
    assert data(page, "bins") == [{"start": start, "end": start + 10, "count": count} for start, count in bins]
    for box in data(page, "box"):
        values = [row["v"] for row in present if row["g"] == box["g"]]
        quartiles = statistics.quantiles(values, method="inclusive")
        assert list(box.values())[1:] == pytest.approx([min(values), *quartiles, max(values), len(values)])
    cells = {(cell["g"], cell["k"]): cell["count"] for cell in data(page, "heat")}
    assert cells == Counter((row["g"], row["k"]) for row in ROWS)
    assert [len(marks(page, id_)) for id_ in ("bins", "box", "heat")] == [len(bins), 3, 6]


@pytest.mark.parametrize("x", [":g", "Month(:day)"])
def test_bars_are_stacked_grouped_or_shares(build, visit, x):
    program = "\n".join(
        f'Bar(t, x = {x}, y = Sum(:n), color = :k, stack = "{mode}", labels = true, id = "{mode}")'
        for mode in ("stacked", "grouped", "percent")
    )
    table = "g,day,k,n\na,2020-01-01,p,10\na,2020-01-01,q,30\nb,2020-02-01,p,5\nb,2020-02-01,q,5\n"
    page = visit(build(program, t=table) / "index.html")
    low, high, *_ = boxes(page, "stacked")
    assert (high["bottom"], high["x"], high["height"]) == pytest.approx(
        (low["top"], low["x"], 3 * low["height"]), abs=0.1
    )
    left, right, *_ = boxes(page, "grouped")
    assert right["bottom"] == pytest.approx(left["bottom"]) and right["left"] >= left["right"] - 0.01
    shares = [box["height"] for box in boxes(page, "percent")]
    assert [each / shares[0] for each in shares] == pytest.approx([1, 3, 2, 2])
    for mode in ("stacked", "percent"):
        for label, bar in zip(viz(page, mode).locator(".role-mark text").all(), boxes(page, mode), strict=True):
            assert bar["top"] < label.bounding_box()["y"] + 6 < bar["bottom"]


def test_axis_options(build, visit):
    program = """
        Scatter(t, x = :a, y = :b, x_log = true, y_range = 0..1, y_format = "percent", x_title = "Size", id = "dots")
        Layer(Bar(t, x = :a, y = :b), Line(t, x = :a, y = :a, axis = "right"),
          Rule(y = 0.2..0.4, label = "Aim"), id = "two")
    """
    page = visit(build(program, t="a,b\n1,0.1\n10,0.2\n100,0.5\n") / "index.html")
    first, second, third = (box["x"] for box in boxes(page, "dots", "symbol"))
    assert second - first == pytest.approx(third - second)
    assert {"Size", "0%", "100%"} <= set(viz(page, "dots").locator("text").all_text_contents())
    assert {"0.5", "100", "Aim"} <= set(viz(page, "two").locator("text").all_text_contents())
    assert len(data(page, "two")) == 7


def test_a_category_keeps_its_colour_across_charts_and_states(build, visit):
    program = """
        input g = MultiSelect(t:g)
        Bar(t |> Where(:g in g), x = :k, y = Count(), color = :g, id = "bars")
        Pie(Distinct(t:g) |> Sort(Desc(:g)), id = "pie")
    """
    page = visit(build(program, t=ROWS) / "index.html", "g=c")
    fills = (
        "all => Object.fromEntries(all.map(mark => [/G: (.)/.exec(mark.ariaLabel)[1], getComputedStyle(mark).fill]))"
    )
    bars, pie = (viz(page, id_).locator(".role-mark path[aria-label]").evaluate_all(fills) for id_ in ("bars", "pie"))
    assert len(set(pie.values())) == 3
    assert bars == {"c": pie["c"]}
    assert viz(page, "bars").locator(".role-legend-label").all_text_contents() == ["c"]


def test_tooltips_follow_the_pointer_and_the_keyboard(build, visit):
    program = 'Bar(t, x = :n, y = :low, id = "bars")\nLine(t, x = :n, y = [:low, :high], id = "lines")'
    page = visit(build(program, t="n,low,high\n1,1000,5\n2,2000,6\n") / "index.html")
    viz(page, "bars").locator(".mark-rect path").last.hover()
    assert page.locator(".tooltip").inner_text().split() == ["N", "2", "Low", "2,000"]
    viz(page, "lines").locator(".plot").hover(position={"x": 200, "y": 100})
    assert page.locator(".tooltip").inner_text().split() == ["1", "Low", "1,000", "High", "5"]
    viz(page, "bars").locator(".plot").press("ArrowRight")
    assert page.locator(".tooltip").inner_text().split() == ["N", "1", "Low", "1,000"]


def test_a_chart_downloads_as_an_image_in_its_colours(build, visit):
    page = visit(build('Bar(t, title = "Sizes", id = "bars")', t="a,n\nx,1\n") / "index.html")
    with page.expect_download() as download:
        page.get_by_label("Download image").click()
    image = visit("data:text/html,<script>dmgen = {ready() {}}</script>")
    middle = """async text => {
        const bytes = [...atob(text)].map(each => each.charCodeAt());
        const image = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
        const pen = new OffscreenCanvas(image.width, image.height).getContext("2d");
        pen.drawImage(image, 0, 0);
        return [...pen.getImageData(image.width / 2, image.height / 2, 1, 1).data.slice(0, 3)];
    }"""
    assert image.evaluate(middle, base64.b64encode(download.value.path().read_bytes()).decode()) == list(
        bytes.fromhex(PALETTES["default"][0][1:])
    )


def test_a_sankey_of_several_stages_and_one_with_a_cycle(build, visit):
    page = visit(
        build('Sankey(t |> Take(3), id = "open")\nSankey(t, id = "cycle")', t="a,b,n\nx,y,4\ny,z,1\ny,w,3\nz,x,1\n")
        / "index.html"
    )
    nodes = boxes(page, "open")
    assert len({round(node["x"]) for node in nodes}) == 3
    assert [node["height"] / nodes[2]["height"] for node in nodes] == pytest.approx([4, 4, 1, 3])
    assert len({round(node["x"]) for node in boxes(page, "cycle")}) == 2


SQUARES = {"01": [[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]], "02": [[1, 0], [1, 1], [3, 1], [3, 0], [1, 0]]}
GEOJSON = {
    "type": "FeatureCollection",
    "features": [
        {
            "type": "Feature",
            "properties": {"owner": "SECRET", "code": code},
            "geometry": {"type": "Polygon", "coordinates": [ring]},
        }
        for code, ring in SQUARES.items()
    ],
}
TOPOJSON = {
    "type": "Topology",
    "transform": {"scale": [0.5, 0.5], "translate": [0, 0]},
    "arcs": [[[2, 0], [0, 2]], [[2, 2], [-2, 0], [0, -2], [2, 0]], [[2, 0], [4, 0], [0, 2], [-4, 0]]],
    "objects": {
        "areas": {
            "type": "GeometryCollection",
            "geometries": [
                {"type": "Polygon", "id": "01", "arcs": [[0, 1]]},
                {"type": "MultiPolygon", "id": "02", "arcs": [[[2, -1]]]},
            ],
        }
    },
}


@pytest.mark.parametrize("shapes", [GEOJSON, TOPOJSON])
def test_regions_are_drawn_whichever_way_their_rings_turn(build, visit, shapes):
    site = build(
        'Map(t, shapes = "areas.json", id = "map")', {"sites/areas.json": json.dumps(shapes)}, t="area,n\n1,5\n2,7\n"
    )
    page = visit(site / "index.html")
    assert marks(page, "map") == ["Area: 1; N: 5", "Area: 2; N: 7"]
    first, second = boxes(page, "map", "shape")[2:]
    # Firefox counts the outlines.
    assert (second["left"], second["width"]) == pytest.approx((first["right"], 2 * first["width"]), abs=4)
    assert not any(b"SECRET" in path.read_bytes() for path in site.rglob("*.*"))


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("Scatter(many, x = :value, y = :value * 2)", "30,000 points; it can show 20,000.\n"),
        ("Bar(many)", "hint: summarise it first"),
        ("Bar(t, x = :g, y = :k)", "needs numbers for `y`"),
        ('Bar(t, x = "g")', "write `:g` for the column"),
        ("Bar(t, stak = true)", "did you mean `stack`"),
        ('Line(t, x = :g, y = :v, palette = "virdis")', "did you mean `viridis`"),
        ("Pie(t, x = :g, y = Min(:v))", "has negative values"),
        ("Heatmap(t, x = :g, y = :k, color = :v)", "Several rows have the same `g` and `k`"),
        ("Layer(Pie(t:g), Rule(y = 1))", "takes charts that have an x and a y axis"),
        ("Bar(t:g, select = 1)", "needs an input"),
        ('Value("a", format = "usd")', "A format is for numbers and dates"),
        ("Field(:g)", "write it inside `Grid(table, ...)`"),
        ('VegaLite(t, r"{ mark }")', "not valid JSON"),
        ('VegaLite(t, r"""{"mark": "pie"}""")', "not a valid Vega-Lite spec"),
        (
            'VegaLite(t, r"""{"layer": [{"data": {"url": "rows.csv"}, "mark": "bar"}]}""")',
            "cannot load data from a URL",
        ),
        (
            'page "{g}" for g in Unique(t:g) {\n'
            'VegaLite(t, r"""{"mark": "bar", "transform": [{"calculate": "datum.v.a.b", "as": "c"}]}""") }',
            "cannot be drawn",
        ),
    ],
)
def test_a_chart_that_cannot_be_shown_fails_the_build_with_a_located_error(build_error, program, message):
    said = build_error(program + "\nmany = Unique(0..30_000)", t=ROWS)
    assert said.startswith("sites/index.dm:")
    assert message in said


def test_for_pages_are_drawn_by_the_browser_unless_the_theme_asks(build, visit):
    program = 'page "{g}" for g in Unique(t:g) { Bar(Distinct((t |> Where(:g == g)):k), id = "bars") }'
    file = build(program, t=ROWS) / "b/index.html"
    assert 'class="marks"' not in file.read_text()
    drawn = marks(visit(file), "bars")
    build(None, {"dmgen.toml": "[theme]\ndraw_for_pages = true"})
    assert marks(visit(file, java_script_enabled=False), "bars") == drawn != []


def test_a_chart_follows_the_width_of_the_window(build, visit):
    page = visit(build('Line(t, x = :g, y = Count(), facet = :k, id = "lines")', t=ROWS) / "index.html")
    assert len({round(box["left"]) for box in boxes(page, "lines", "line")}) == 2
    assert page.evaluate("Object.keys(window).filter(name => name.length < 3)") == []
    page.set_viewport_size({"width": 375, "height": 700})
    ready(page)
    assert len({round(box["left"]) for box in boxes(page, "lines", "line")}) == 1


def test_a_long_legend_does_not_shrink_the_plot(build, visit):
    rows = [{"name": f"United Kingdom {n}", "n": 1000 if n == 0 else 1} for n in range(24)]
    page = visit(build('Row { Pie(t, id = "pie"); Pie(t); Pie(t) }', t=rows) / "index.html")
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        ready(page)
        assert boxes(page, "pie", "arc")[0]["height"] > 180


def test_the_same_charts_give_the_same_bytes(build, project):
    build("Heatmap(t, x = :g, y = :k, color = Count())\nScatter(t, x = :v, y = :v, y_range = 0..9)", t=ROWS)
    first = project.files()
    (project.root / ".dmgen").rename(project.root / "old")
    build(None)
    assert project.files() == first


def test_categories_keep_the_tables_order_in_every_state(build, visit):
    program = 'input k = Choice(t:k)\nBar(t |> Where(:k == k) |> Sort(Desc(:n)), x = :n, y = :g, id = "bars")'
    page = visit(build(program, t="k,g,n\np,a,3\np,b,2\np,c,1\nq,a,1\nq,c,5\nq,d,3\n") / "index.html")
    for choice, order in (("q", "cda"), ("p", "abc")):
        page.get_by_label("K", exact=True).select_option(choice)
        ready(page)
        tops = dict(zip(marks(page, "bars"), (box["top"] for box in boxes(page, "bars")), strict=True))
        assert "".join(label[-1] for label in sorted(tops, key=tops.get)) == order


def test_a_chart_comes_back_from_a_state_with_no_rows(build, visit):
    program = 'input k = Choice(["p", "z"])\n'
    program += 'Scatter(t |> Where(:k == k), x = :v, y = :v, color = :v, size = :v, id = "dots")'
    page = visit(build(program, t=ROWS) / "index.html")
    drawn = marks(page, "dots")
    for choice, expected in (("z", []), ("p", drawn)):
        page.select_option("[name=k]", choice)
        ready(page)
        assert (marks(page, "dots"), viz(page, "dots").get_by_text("No data").is_visible()) == (expected, not expected)


@pytest.mark.parametrize(
    ("period", "days", "labels"),
    [
        ("Month", 1, ["Nov2023"]),
        ("Month", 80, ["Nov2023", "Dec", "Jan2024", "Feb"]),
        ("Quarter", 200, ["Q42023", "Q12024", "Q2"]),
        ("Week", 15, ["Nov 272023", "Dec 4", "Dec 11"]),
        ("Day", 3, ["Nov 302023", "Dec 1", "Dec 2"]),
        ("Year", 400, ["2023", "2024", "2025"]),
    ],
)
def test_a_few_periods_each_get_their_own_label(build, visit, period, days, labels):
    table = "day\n" + "".join(f"{date(2023, 11, 30) + timedelta(n)}\n" for n in range(days))
    page = visit(
        build("\n".join(f"{kind}(t, x = {period}(:day), y = Count())" for kind in ("Bar", "Line")), t=table)
        / "index.html"
    )
    for chart in page.locator(".plot").all():
        assert chart.locator(".role-axis-label").first.locator("text").all_text_contents() == labels


def test_a_heat_map_bins_whole_numbers_only_where_they_range_widely(build, visit):
    rows = [{"hour": n % 24, "score": n * 37} for n in range(240)]
    cells = data(visit(build('Heatmap(t, x = :hour, y = :score, id = "heat")', t=rows) / "index.html"), "heat")
    found = {(cell["hour"], cell["score"]): cell["count"] for cell in cells}
    assert found == Counter((row["hour"], row["score"] // 500 * 500) for row in rows)


def test_a_heat_maps_names_stay_sorted_where_cells_are_missing(build, visit):
    program = """
        Heatmap(t, x = :g, y = :k, color = Count(), id = "grouped")
        Heatmap(t, id = "listed")
    """
    page = visit(build(program, t="g,k,v\na,z,1\na,y,2\nb,x,3\n") / "index.html")
    for id_, order in (("grouped", "xyz"), ("listed", "zyx")):
        labels = viz(page, id_).locator(".role-axis-label text").all_text_contents()
        assert "".join(labels) == "ab" + order


def test_a_calendar_draws_the_days_that_have_no_row(build, visit):
    page = visit(build('Calendar(t, id = "days")', t="day,n\n2016-02-29,1\n2016-07-04,2\n") / "index.html")
    assert (len(boxes(page, "days")), len(marks(page, "days"))) == (366 + 2, 2)


def test_labels_with_control_characters_are_drawn_and_stay_distinct(build):
    names = ["a\x01", "a\x0b", "a\x08", "a\x0c", "a\uffff", "a\\b"]
    site = build('Bar(t, y_title = "y")', t=[{"name": name, "n": 1} for name in names])
    labels = re.findall(">(a.{1,2})</text>", (site / "index.html").read_text())
    assert len(set(labels)) == len(names) and "a\\b" in labels


@pytest.mark.parametrize("horizontal", ["true", "false"])
def test_a_bar_is_rounded_at_the_end_that_is_away_from_zero(build, visit, horizontal):
    page = visit(build(f"Bar(t, horizontal = {horizontal})", t="name,n\na,5\nb,-5\n") / "index.html")
    corners = """bars => bars.map(bar => {
        const { x, y, width, height } = bar.getBBox();
        return [[x + 0.2, y + height - 0.2], [x + width - 0.2, y + 0.2]].map(([x, y]) => bar.isPointInFill({ x, y }));
    })"""
    assert page.locator(".mark-rect path").evaluate_all(corners) == [[True, False], [False, True]]
