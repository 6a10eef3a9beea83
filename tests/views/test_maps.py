"""Routes, paths and layers on maps, and the part of the globe that a map shows."""

import json
import math
import random

import pytest
from support.browser import data, marks, ready, viz
from support.seeds import seeds

from dmgen.views.charts.map_extent import extent_of

CITIES = """city,lon,lat,area
Suva,178.4,-18.1,Pacific
Apia,-171.8,-13.8,Pacific
Noumea,166.4,-22.3,Pacific
London,-0.1,51.5,Atlantic
Boston,-71.1,42.4,Atlantic
Lagos,3.4,6.5,Atlantic
Delhi,77.2,28.6,Asia
"""
ROUTES = """from,to,lon,lat,lon2,lat2,seats,area
Tokyo,Seattle,139.7,35.7,-122.3,47.6,900,Pacific
Sydney,Apia,151.2,-33.9,-171.8,-13.8,300,Pacific
Lisbon,Boston,-9.1,38.7,-71.1,42.4,0,Atlantic
Lisbon,Nowhere,-9.1,38.7,,,5,Atlantic
"""
ROUTE = "to_lon = :lon2, to_lat = :lat2"
LINES = ".role-mark.mark-shape > path[aria-label]"
PHONE = {"width": 375, "height": 800}


def boxes_file(*boxes):
    rings = [
        [[west, south], [east, south], [east, north], [west, north], [west, south]]
        for west, south, east, north in boxes
    ]
    features = [{"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}} for ring in rings]
    return {"sites/shapes.json": json.dumps({"type": "FeatureCollection", "features": features})}


WORLD = boxes_file(*((west, -50, west + 50, 60) for west in range(-175, 180, 60)))


def dots(page, id_):
    """The middle of each city's dot."""
    middles = """all => all.map(dot => {
        const { x, y, width, height } = dot.getBoundingClientRect();
        return [dot.ariaLabel.match(/City: (\\w+)/)[1], [x + width / 2, y + height / 2]];
    })"""
    return dict(viz(page, id_).locator(".mark-symbol.role-mark > path[aria-label]").evaluate_all(middles))


def along(line, share):
    """The position on screen that lies this share of the way along a line."""
    return line.evaluate(
        """(path, share) => {
            const { x, y } = path.getPointAtLength(share * path.getTotalLength()).matrixTransform(path.getScreenCTM());
            return [x, y];
        }""",
        share,
    )


def test_a_route_is_a_great_circle_across_180_degrees(build, visit):
    page = visit(
        build(f'Map(Top(t, 1, by = :seats), {ROUTE}, projection = "equirectangular")', t=ROUTES) / "index.html"
    )
    line = page.locator(LINES)
    assert line.get_attribute("d").count("M") == 1
    (left, start), (right, _) = along(line, 0), along(line, 1)
    pixels = (right - left) / (360 - 122.3 - 139.7)
    first, last, latitudes = 139.7, 237.7, [math.tan(math.radians(each)) for each in (35.7, 47.6)]
    for x, y in (along(line, share) for share in (0.25, 0.5, 0.75)):
        longitude = first + (x - left) / pixels
        weights = [math.sin(math.radians(each)) for each in (last - longitude, longitude - first)]
        tangent = sum(a * b for a, b in zip(latitudes, weights, strict=True)) / math.sin(math.radians(last - first))
        assert 35.7 + (start - y) / pixels == pytest.approx(math.degrees(math.atan(tangent)), abs=0.3)


def test_a_route_is_cut_at_the_edge_of_a_map_of_the_world(build, visit):
    table = "lon,lat,lon2,lat2\n140,30,-120,30\n-120,30,0,30\n0,30,140,30\n"
    page = visit(build(f"Map(t, {ROUTE})", t=table) / "index.html")
    assert [line.get_attribute("d").count("M") for line in page.locator(LINES).all()] == [2, 1, 1]


@pytest.mark.parametrize("scripts", [True, False])
def test_routes_have_colours_widths_and_a_note(build, visit, scripts):
    program = f'Map(t, {ROUTE}, width = :seats, color = :area, label = :from, to_label = :to, id = "map")'
    page = visit(build(program, t=ROUTES) / "index.html", java_script_enabled=scripts)
    lines = page.locator(LINES).all()
    widths = [float(line.get_attribute("stroke-width")) for line in lines]
    assert widths[0] - widths[2] == pytest.approx(3 * (widths[1] - widths[2])) and 0 < widths[2] < widths[1]
    first, second, third = (line.get_attribute("stroke") for line in lines)
    assert first == second != third
    assert {"Tokyo", "Boston", "Pacific"} <= set(page.locator("svg text").all_text_contents())
    assert page.locator(".chart-note").inner_text() == "Not shown: 1 line with no coordinates."


def test_routes_answer_the_pointer_and_the_keyboard_among_dots_and_shapes(build, visit):
    program = f"""
        input area = Dropdown(t:area)
        Layer(
          Map(t, {ROUTE}, tooltip = [:from, :to], color = :area, select = area, shapes = "shapes.json"),
          Map(t |> Top(1, by = :seats), size = :seats), id = "map")
    """
    page = visit(build(program, WORLD, t=ROUTES) / "index.html")
    lines, tooltip = page.locator(LINES), page.locator(".tooltip")
    x, y = along(lines.nth(2), 0.5)
    page.mouse.move(x, y + 4)
    assert tooltip.inner_text().split()[:4] == ["From", "Lisbon", "To", "Boston"]
    page.mouse.move(*along(lines.nth(0), 0))
    assert tooltip.inner_text().split()[-2:] == ["Seats", "900"]
    page.mouse.move(0, 0)
    page.locator(".plot").press("ArrowRight")
    assert tooltip.inner_text().split()[:4] == ["From", "Tokyo", "To", "Seattle"]
    spot = page.locator(".spot").bounding_box()
    assert math.dist((spot["x"] + 5, spot["y"] + 5), along(lines.nth(0), 0.5)) < 12
    page.locator(".plot").press("Enter")
    ready(page)
    assert page.url.endswith("area=Pacific")


def test_routes_can_be_summed_and_follow_an_input_that_the_page_evaluates(build, visit):
    program = f"""
        input when = DateRange(t:day, step = "day")
        Map(t |> Where(:day in when), {ROUTE}, width = Sum(:n), id = "map")
    """
    table = "day,lon,lat,lon2,lat2,n,secret\n2020-01-01,0,0,9,9,1,MARKER\n2024-01-01,170,0,-170,9,2,MARKER\n"
    site = build(program, t=table + "2024-06-01,170,0,-170,9,3,MARKER\n")
    page = visit(site / "index.html", "when=2024-01-01..2024-06-02")
    assert [sorted(row.values()) for row in data(page, "map")] == [[-170, 0, 5, 9, 170]]
    assert page.locator(LINES).get_attribute("d").count("M") == 1
    assert not any(b"MARKER" in file.read_bytes() for file in site.rglob("*.*"))


@pytest.mark.parametrize(
    ("path", "steps"),
    [
        (":area", ["Suva Apia", "Apia Noumea", "London Boston", "Boston Lagos"]),
        ("true", ["Suva Apia", "Apia Noumea", "Noumea London", "London Boston", "Boston Lagos", "Lagos Delhi"]),
        ("false", []),
    ],
)
def test_a_path_joins_its_dots_in_order(build, visit, path, steps):
    page = visit(build(f'Map(t, path = {path}, label = :city, id = "map")', t=CITIES) / "index.html")
    places = dots(page, "map")

    def city_at(position):
        return next(name for name, place in places.items() if math.dist(place, position) < 2)

    lines = page.locator(".role-mark.mark-shape > path").all()
    assert [f"{city_at(along(line, 0))} {city_at(along(line, 1))}" for line in lines] == steps


@pytest.mark.parametrize("shapes", [None, WORLD, boxes_file((160, -25, 179, -10), (-179, -25, -165, -10))])
def test_dots_on_both_sides_of_180_degrees_are_neighbours(build, visit, shapes):
    program = f"""
        input area = Dropdown(t:area)
        Map(t |> Where(:area in area), label = :city, {'shapes = "shapes.json", ' if shapes else ""}id = "map")
    """
    page = visit(build(program, shapes, t=CITIES + "Lima,-77,-12,America\nPapeete,-149,-17,France\n") / "index.html")
    page.evaluate("dmgen.set({area: 'Pacific'})")
    noumea, suva, apia = (dots(page, "map")[name][0] for name in ("Noumea", "Suva", "Apia"))
    assert (apia - suva) / (suva - noumea) == pytest.approx(9.8 / 12, abs=0.1)


def test_a_single_dot_is_in_the_middle(build, visit):
    page = visit(
        build('Map(t |> Top(1, by = :lon), tooltip = :city, label = :city, id = "map")', t=CITIES) / "index.html"
    )
    plot = page.locator(".plot").bounding_box()
    middle = [plot["x"] + plot["width"] / 2, plot["y"] + plot["height"] / 2]
    assert dots(page, "map")["Suva"] == pytest.approx(middle, abs=10)
    assert len(marks(page, "map")) == 1


@pytest.mark.parametrize(
    ("shapes", "place"),
    [(WORLD, "0,0"), (boxes_file((-10, 36, 30, 60)), "0,40"), (boxes_file((-75, -55, -66, -18)), "-70,-30")],
)
def test_a_map_fills_its_card_on_a_phone(build, visit, shapes, place):
    page = visit(
        build('Map(t, shapes = "shapes.json")', shapes, t=f"lon,lat\n{place}\n") / "index.html", viewport=PHONE
    )
    drawn, plot = (page.locator(each).bounding_box() for each in (".role-mark.mark-shape", ".plot"))
    assert drawn["height"] > plot["height"] - 35
    assert drawn["width"] > plot["width"] - 35 or plot["height"] >= 400


@pytest.mark.parametrize("seed", seeds(20))
def test_the_extent_is_the_narrowest_band_that_holds_every_place(seed):
    generator = random.Random(seed)
    middle, spread = generator.uniform(-180, 180), generator.uniform(1, 180)
    longitudes = [middle + generator.uniform(-spread, spread) for _ in range(generator.randint(1, 12))]
    width, west = min((max((each - start) % 360 for each in longitudes), start) for start in longitudes)
    extent = extent_of([[(each, 0)] for each in longitudes])
    assert (extent.west % 360, extent.width) == pytest.approx((west % 360, width), abs=1e-9)


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("Map(t, to_lon = :lon2)", "needs both `to_lon` and `to_lat`"),
        (f"Map(t, lon = :lon, {ROUTE})", "needs `lon` and `lat` for its origin"),
        ("Map(t, to_lon = :to, to_lat = :lat2)", "needs numbers for `to_lon`"),
        (f"Map(t, {ROUTE}, width = :area)", "needs numbers for `width`"),
        (f"Map(t, {ROUTE}, path = true)", "has no argument `path`"),
        ("Map(t, width = :seats)", "`width` is for the lines"),
        ('Map(t, region = :area, path = true, shapes = "shapes.json")', "A path joins dots"),
        ("Layer(Map(t), Scatter(t, x = :lon, y = :lat))", "only with other maps"),
        ('Layer(Map(t, projection = "albers"), Map(t, projection = "mercator"))', "and a `Layer` has one"),
    ],
)
def test_errors(build_error, program, message):
    assert message in build_error(program, WORLD, t=ROUTES)
