"""Inputs that stand where `Inputs` places them, and side panels."""

import pytest
from support.browser import data, ready, viz

TABLE = "kind,shop,day,n\na,x,2024-01-01,1\nb,x,2024-06-01,2\nb,y,2025-01-01,4\n"
INPUTS = """
    input kind = Dropdown(t:kind)
    input shop = Dropdown(t |> Where(:kind in kind) |> Select(:shop))
    kinds = Distinct(t:kind)
    total = Sum(t:n, where = :kind in kind and :shop in shop)
"""


def controls(scope):
    return scope.locator(".control > label").all_text_contents()


@pytest.mark.parametrize("flags", [(), ("--single-file",)])
def test_shared_inputs_stand_where_each_page_places_them(build, visit, flags):
    pages = """
        page "One" {
          Card("Card", id = "card") { Inputs(shop)\nValue(total, id = "total") }
          Tabs { Tab("A") { 1 }\nTab("B", id = "tab") { Inputs(kind) } }
        }
        page "Two" { Value(total, id = "total") }
    """
    page = visit(build(INPUTS + pages, t=TABLE, flags=flags) / "index.html")
    assert (controls(page), controls(viz(page, "card")), controls(viz(page, "tab"))) == (
        ["Shop", "Kind"],
        ["Shop"],
        ["Kind"],
    )
    page.get_by_role("tab", name="B").click()
    page.select_option("[name=kind]", "b")
    ready(page)
    page.select_option("[name=shop]", "y")
    assert data(page, "total") == [{"value": 4}]
    page.get_by_role("link", name="Two").click()
    page.wait_for_url("**/two/index.html?*")
    assert (controls(page), data(page, "total")) == (["Kind", "Shop"], [{"value": 4}])


def test_inputs_that_are_plain_values_can_be_placed_through_a_function(build, visit):
    program = """
        input grain = Choice(["month", "year"])
        input big = Toggle()
        input least = Slider(min = 0, max = 4, step = 1)
        function Panel(control) { Card(id = "panel") { Inputs(control) } }
        Panel(big)
        Card("By {grain}", id = "card") {
          Inputs(least, grain)
          Bar(t |> Where(:n >= least), x = Period(:day, grain), y = Sum(:n), id = "bars")
        }
    """
    page = visit(build(program, t=TABLE) / "index.html")
    assert (controls(viz(page, "panel")), controls(viz(page, "card"))) == (["Big"], ["Least", "Grain"])
    page.select_option("[name=grain]", "year")
    assert [list(row.values())[1] for row in data(page, "bars")] == [3, 4]


def test_a_side_panel_outside_the_pages_is_on_each_and_joins_a_pages_own(build, project, visit):
    program = """
        SidePanel("Filters") { input kind = Dropdown(t:kind)\nInputs() }
        input shop = Dropdown(t:shop)
        page "One" {
          input when = DateRange(t:day, step = "day")
          Value(Sum(t:n, where = :kind in kind and :shop in shop and :day in when), id = "total")
          SidePanel("More") { input big = Toggle() }
        }
        page "{n}" at "{n}" for n in t:n { Card(id = "card") { Inputs(kind) } }
    """
    site = build(program, t=TABLE)
    assert [path.parent.name for path in sorted(site.rglob("index.html"))] == ["1", "2", "4", "dist"]
    page = visit(site / "index.html", "kind=b&when=2024-01-01..2024-12-01")
    assert controls(page.locator(".side-panel")) == controls(page) == ["Kind", "Shop", "When", "Big"]
    assert page.locator(".side-panel h2").all_inner_texts() == ["Filters", "More"]
    assert data(page, "total") == [{"value": 2}]
    page = visit(site / "2/index.html")
    assert (controls(page.locator(".side-panel")), controls(viz(page, "card"))) == (["Shop"], ["Kind"])


@pytest.mark.chromium_only
def test_the_panel_stays_in_view_and_is_above_the_content_on_a_phone_and_in_print(build, visit):
    page = visit(
        build(INPUTS + 'Bar(kinds, height = 2500, id = "bars")\nSidePanel { Inputs() }', t=TABLE) / "index.html"
    )
    panel, bars = page.locator(".side-panel .controls"), viz(page, "bars")

    def is_above():
        return panel.bounding_box()["y"] + panel.bounding_box()["height"] <= bars.bounding_box()["y"]

    assert panel.bounding_box()["width"] == 260 and not is_above()
    page.evaluate("scrollTo(0, 1200)")
    assert 0 <= panel.bounding_box()["y"] < 40
    page.emulate_media(media="print")
    assert is_above()
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 375, "height": 700})
    assert is_above()


def test_a_list_that_opens_in_a_panel_beside_short_content_is_whole(build, visit):
    program = "SidePanel { input n = MultiSelect(t:n) }\nValue(Count(t |> Where(:n in n)))"
    page = visit(build(program, t="n\n" + "".join(f"{n}\n" for n in range(8))) / "index.html")
    page.locator(".side-panel summary").click()
    page.locator(".side-panel .popover").wait_for()
    assert page.locator(".side-panel").evaluate("panel => panel.scrollHeight - panel.clientHeight") == 0


@pytest.mark.parametrize(
    "layout",
    [
        "SidePanel { Inputs()\nBar(kinds) }\nBar(kinds)\nRow { Bar(kinds)\nBar(kinds) }",
        'Tabs { Tab("A") { Card { SidePanel { Inputs(kind) }\nBar(kinds) } } }',
        "Row(widths = [1, 3]) { Inputs(kind, shop)\nBar(kinds) }",
        "Row { Bar(kinds)\nInputs(kind)\nInputs(shop) }",
    ],
)
def test_charts_beside_inputs_are_drawn_at_their_width(build, visit, layout):
    page = visit(build(INPUTS + layout, t=TABLE) / "index.html", java_script_enabled=False)
    charts = page.locator(".plot svg").all()
    assert len(charts) == layout.count("Bar")
    for svg in charts:
        assert float(svg.get_attribute("width")) == pytest.approx(svg.locator("..").bounding_box()["width"], abs=1)


def test_an_input_in_a_branch_is_shown_with_it_and_publishes_nothing_for_other_pages(build, project, visit):
    program = """
        page "{kind}" at "{kind}" for kind in Unique(t:kind) {
          input who = Dropdown(t |> Where(:kind == kind) |> Select(:who))
          if kind == "a" { Inputs(who)\nCount(t |> Where(:kind == kind and :who in who)) }
        }
    """
    site = build(program, t="kind,who\na,shown\nb,MARKER\n")
    assert [path for path, content in project.files().items() if b"MARKER" in content] == []
    assert [visit(site / kind / "index.html").locator(".control:visible").count() for kind in "ab"] == [1, 0]


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("Inputs(kind)\nCard { Inputs(shop, kind) }", "The input `kind` is placed twice"),
        ("Inputs()\nInputs()", "`Inputs()` is placed twice"),
        ("for n in t:n { Inputs(kind) }", "not allowed inside `for`"),
        ('Card { input own = Toggle() }\npage "Other" { Inputs(own) }', "`own` is not on this page"),
        ("Inputs(total)", "needs an input"),
        ("Row { SidePanel { Inputs() }\n1 }", "cannot be directly inside `Row`"),
    ],
)
def test_errors(build_error, layout, message):
    said = build_error(INPUTS + layout, t=TABLE)
    assert said.startswith("sites/index.dm:") and message in said
