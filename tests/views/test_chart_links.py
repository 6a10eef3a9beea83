"""Links on a chart's marks, and how they share a click with `select`. All rows here are synthetic."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from support.browser import data, marks, ready, viz

TABLE = """\
region,code,kind,day,n,site
North,n-1,a,2024-01-01,5,https://example.com/?a=1
North,n-1,b,2024-01-03,3,https://example.com/?a=1
South & Co,s-2,a,2024-01-04,2,javascript:alert(1)
"""
REGION_PAGES = '\npage "{r}" at "regions/{r}" for r in Unique(t:region) { "About {r}" }'
BARS = 'Bar(t, x = :region, y = Sum(:n), link = "regions/{:region}", id = "v"'
SQUARE = {"type": "Polygon", "coordinates": [[[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]]}
SHAPES = {"sites/s.json": json.dumps({"type": "Feature", "properties": {"name": "North"}, "geometry": SQUARE})}


def mark(page, region="North", id_="v"):
    return viz(page, id_).locator(f'.role-mark:not(.mark-line) > path[aria-label*="{region}"]').first


def middle(locator):
    """Return a place just right of the middle, where a pie's slices meet."""
    box = locator.bounding_box()
    return box["x"] + box["width"] * 0.55, box["y"] + box["height"] / 2


def arrives_at(page, heading):
    page.get_by_role("heading", name=heading, exact=True).wait_for()
    return parse_qs(urlsplit(page.url).query)


def test_every_kind_of_mark_is_a_link(build, visit):
    charts = [
        "Bar(t, x = :region, y = Sum(:n)",
        "Pie(t, x = :region, y = Sum(:n), donut = false",
        "Funnel(t, x = :region, y = Sum(:n)",
        "Heatmap(t, x = :region, y = :kind, color = Count()",
        "Scatter(t, x = :n, y = :n, color = :region",
        "Line(t, x = :day, y = :n, color = :region",
        "Box(t, x = :region, y = :n",
        "Sankey(t, source = :region, target = :kind, value = Sum(:n)",
        'Map(t, region = :region, color = Sum(:n), shapes = "s.json", key = "name"',
    ]
    program = "".join(f'{each}, link = "regions/{{:region}}", id = "v{n}")\n' for n, each in enumerate(charts))
    page = visit(build(program + REGION_PAGES, SHAPES, t=TABLE) / "index.html")
    for number in range(len(charts)):
        mark(page, id_=f"v{number}").scroll_into_view_if_needed()
        ready(page)
        page.mouse.move(*middle(mark(page, id_=f"v{number}")))
        assert viz(page, f"v{number}").locator(".plot").evaluate("plot => plot.style.cursor") == "pointer"
        page.mouse.down()
        page.mouse.up()
        arrives_at(page, "North")
        page.go_back()
        ready(page)


@pytest.mark.parametrize("how", [{"button": "middle"}, {"modifiers": ["Control"]}])
def test_a_link_opens_in_a_new_tab_with_the_shared_inputs(build, visit, how):
    program = "input kind = Dropdown(t:kind)\n" + BARS.replace("(t,", "(t |> Where(:kind in kind),") + ")"
    page = visit(build(program + REGION_PAGES, t=TABLE) / "index.html", "kind=a")
    with page.context.expect_page() as opened:
        mark(page, "South").click(**how)
    assert arrives_at(opened.value, "South & Co") == {"kind": ["a"]}
    assert marks(page, "v")


def test_enter_follows_the_link_at_the_cursor(build, visit):
    page = visit(build(BARS + ")" + REGION_PAGES, t=TABLE) / "index.html")
    for key in ("Enter", "ArrowRight", "ArrowRight"):
        viz(page, "v").locator(".plot").press(key)
    assert "Press Enter to open the link." in page.locator(".tooltip").inner_text()
    page.keyboard.press("Enter")
    arrives_at(page, "South & Co")


@pytest.mark.chromium_only("taps")
def test_the_first_tap_shows_the_tooltip_and_the_second_follows_the_link(build, visit):
    page = visit(build(BARS + ")" + REGION_PAGES, t=TABLE) / "index.html", has_touch=True)
    for region, amount in (("South", "2"), ("North", "8")):
        mark(page, region).tap()
        assert page.locator(".tooltip b").last.inner_text() == amount
    page.locator("h1").tap()
    assert page.locator(".tooltip").is_hidden()
    mark(page).tap()
    mark(page).tap()
    arrives_at(page, "North")
    page.go_back()
    ready(page)
    mark(page, "South").tap()
    page.get_by_role("link", name="Open link").tap()
    arrives_at(page, "South & Co")


def test_beside_select_a_click_offers_both(build, visit):
    program = f"input region = Dropdown(t:region)\n{BARS}, select = region)"
    page = visit(build(program + REGION_PAGES, t=TABLE) / "index.html")
    mark(page).click()
    page.get_by_role("button", name="Filter by this").click()
    ready(page)
    assert page.url.endswith("?region=North")
    for key in ("ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert page.locator(":focus").inner_text() == "Remove this filter"
    assert Axe().run(page).response["violations"] == []
    page.keyboard.press("Escape")
    assert page.locator(".tooltip").is_hidden()
    for key in ("Enter", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert arrives_at(page, "North") == {"region": ["North"]}


def test_a_links_own_column_is_not_displayed_and_its_value_stays_text(build, visit):
    program = """
        input day = DateRange(t:day, step = "day")
        Bar(t |> Where(:day in day), x = :code, y = Sum(:n), link = "other?name={:region}&n={Count()}", id = "v")
        page "Other" { "Here" }
    """
    page = visit(build(program, t=TABLE + "West,w-3,a,2026-01-01,1,\n") / "index.html", "day=2024-01-02..2024-02-01")
    assert data(page, "v") == [{"code": "n-1", "sum_n": 3}, {"code": "s-2", "sum_n": 2}]
    mark(page, "s-2").hover()
    assert page.locator(".tooltip b").all_inner_texts() == ["s-2", "2"]
    mark(page, "s-2").click()
    assert arrives_at(page, "Other") == {"name": ["South & Co"], "n": ["1"], "day": ["2024-01-02..2024-02-01"]}


def test_an_unsafe_address_and_an_empty_period_lead_nowhere(build, visit):
    program = """
        Bar(t, x = :region, y = Sum(:n), link = :site, id = "v")
        Line(t, x = Day(:day), y = Count(), link = "days/{Day(:day)}", id = "days")
        page "{d}" at "days/{d}" for d in Unique(t:day) { "A day" }
    """
    page = visit(build(program, t=TABLE) / "index.html")
    cursors = []
    for id_, label in (("v", "North"), ("v", "South"), ("days", "Jan 1"), ("days", "Jan 2")):
        page.mouse.move(*middle(mark(page, label, id_)))
        cursors.append(viz(page, id_).locator(".plot").evaluate("plot => plot.style.cursor"))
    assert cursors == ["pointer", "", "pointer", ""]


@pytest.mark.parametrize(
    ("chart", "message"),
    [
        ('Bar(t, x = :region, y = Sum(:n), link = "regoins/{:region}")', "the site has no such page"),
        ('Bar(t, x = :region, y = Sum(:n), link = "?k={:kind}")', "rows with different `kind`, so it has no one link"),
        ('Histogram(t:n, step = 10, link = "?n={:n}")', "rows with different `n`"),
        ('Bar(t, x = :region, y = :n, link = "?n={Sum(:n)}")', "cannot use an aggregate"),
        ("Bar(t, x = :region, y = :n, link = 3)", "needs text"),
    ],
)
def test_a_link_that_cannot_work_is_an_error(build_error, chart, message):
    said = build_error(chart + REGION_PAGES, t=TABLE)
    assert said.startswith("sites/index.dm:1:") and message in said


@pytest.mark.parametrize("control", ["Dropdown", "MultiSelect", "Choice"])
def test_a_click_selects_while_the_chart_follows_a_drop_down_that_depends_on_its_input(build, visit, control):
    program = f"""
        input region = {control}(t:region)
        regional = t |> Where(:region {"==" if control == "Choice" else "in"} region)
        input kind = Dropdown(regional:kind)
        Bar(regional |> Where(:kind in kind), x = :region, y = Sum(:n), select = region, id = "v")
    """
    page = visit(build(program, t=TABLE) / "index.html", "kind=a")
    mark(page, "South").click()
    ready(page)
    assert parse_qs(urlsplit(page.url).query) == {"kind": ["a"], "region": ["South & Co"]}
    assert [row["sum_n"] for row in data(page, "v")] == [5, 2]
