"""The site's menu, in the top bar and as a sidebar, and the home page that follows it."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from support.browser import ready, served
from support.paths import DOCS

PHONE = {"viewport": {"width": 375, "height": 700}}
NAMES = [
    "about",
    "finance/cash",
    "finance/costs",
    "finance/europe/italy",
    "finance/revenue",
    "ops/stock",
    "sales",
    "web",
]
PROGRAMS = {f"sites/{name}.dm": "Value(1)" for name in NAMES}
SETTINGS = """
[navigation]
order = ["sales", "finance/revenue", "finance/europe/", "*", "about.dm"]
titles = { ops = "<Operations>" }
"""
OUTLINE = """list => (function outline(list) {
    return [...list.children].map(item => {
        const title = item.querySelector("a, summary").textContent, inner = item.querySelector("ul");
        return inner ? [title, outline(inner)] : title;
    });
})(list)"""


def outline(page):
    return page.locator(".sidebar > ul").evaluate(OUTLINE)


def links_in_sight(page):
    """The titles of the menu's links that a click would reach."""
    return page.locator("header nav a").evaluate_all("""links => links.filter(link => {
        const box = link.getBoundingClientRect();
        return document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2) === link;
    }).map(link => link.textContent)""")


def test_the_sidebar_and_the_home_page_follow_the_folders_and_the_order(build, visit):
    page = visit(build(None, PROGRAMS | {"dmgen.toml": SETTINGS}) / "index.html")
    finance = ["Finance", ["Revenue", ["Europe", ["Italy"]], "Cash", "Costs"]]
    assert outline(page) == ["Sales", finance, ["<Operations>", ["Stock"]], "Web", "About"]
    assert page.locator("main a").all_inner_texts() == page.locator(".sidebar a").all_inner_texts()
    assert page.locator(".folder").all_inner_texts() == ["Finance", "Finance / Europe", "Finance", "<Operations>"]


def test_a_folder_starts_with_its_own_program_and_takes_its_title(build, visit):
    names = ["a/b", "a/index", "c", "c/b", "d/index", "index"]
    files = {f"sites/{name}.dm": f'program "{name}"\nValue(1)' for name in names}
    page = visit(build(None, files | {"dmgen.toml": 'navigation = "sidebar"'}) / "index.html")
    assert outline(page) == ["index", ["a/index", ["a/index", "a/b"]], ["c", ["c", "c/b"]], "d/index"]


@pytest.mark.parametrize("style", ["auto", "bar", "sidebar"])
def test_seven_programs_can_all_be_reached_at_1024_pixels(build, visit, style):
    titles = [f"Quarterly report {number}" for number in range(7)]
    files = {f"sites/{title}.dm": "Value(1)" for title in titles} | {"dmgen.toml": f'navigation = "{style}"'}
    page = visit(build(None, files) / "index.html", viewport={"width": 1024, "height": 768})
    assert page.locator(".sidebar").count() == (style != "bar")
    if style == "bar":
        page.get_by_text("All dashboards").click()
    assert links_in_sight(page) == titles


@pytest.mark.parametrize("width", [375, 760, 1024])
def test_a_few_programs_stay_in_the_top_bar_and_in_sight(build, visit, width):
    titles = ["Customers", "Deliveries", "Marketing", "Purchasing", "Warehouse"]
    site = build(None, {f"sites/{title}.dm": "Value(1)" for title in titles})
    page = visit(site / "index.html", viewport={"width": width, "height": 700})
    assert (page.locator(".sidebar").count(), links_in_sight(page)) == (0, titles)


def test_the_current_page_is_marked_among_its_programs_pages(build, visit):
    program = """page "Overview" { 1 }
        page "Plan" { 2 }
        page "Region {r}" at "r/{r}" for r in [1, 2] { r }
        page "Shop {s}" at "s/{s}" for s in 0..13 { s }"""
    site = build(None, PROGRAMS | {"sites/sales.dm": program})
    listed = ["Overview", "Plan", "Region 1", "Region 2"]
    for path, title, more in [(".", "Overview", []), ("r/2", "Region 2", []), ("s/5", "Shop 5", ["Shop 5"])]:
        page = visit(site / "sales" / path / "index.html")
        assert ["Sales", listed + more] in outline(page)
        assert page.locator("[aria-current=page]:visible").all_inner_texts() == [title]
    page.get_by_role("link", name="Plan").click()
    page.wait_for_url("**/sales/plan/index.html")
    page.get_by_role("link", name="Italy").click()
    page.wait_for_url("**/finance/europe/italy/index.html")
    assert page.locator("[aria-current]").all_inner_texts() == ["Italy"]


@pytest.mark.parametrize("scripted", [True, False])
def test_on_a_phone_it_is_a_drawer_that_works_by_keyboard(build, visit, scripted):
    page = visit(build(None, PROGRAMS) / "web/index.html", java_script_enabled=scripted, **PHONE)
    sidebar = page.locator(".sidebar")
    assert not sidebar.is_visible()
    page.get_by_role("button", name="Menu").press("Enter")
    assert sidebar.is_visible()
    page.keyboard.press("Escape")
    assert not sidebar.is_visible()
    # Past Close and About, the Finance folder folds. Then come Ops and its one program.
    for key in ["Enter", "Tab", "Tab", "Tab", "Enter", "Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    page.wait_for_url("**/ops/stock/index.html")


def test_a_tap_beside_the_drawer_only_closes_it(build, visit):
    page = visit(build(None, PROGRAMS) / "index.html", has_touch=True, **PHONE)
    page.get_by_role("button", name="Menu").tap()
    card = page.locator(".programs .card").first.bounding_box()
    page.touchscreen.tap(card["x"] + 20, card["y"] + 20)
    page.locator(".sidebar").wait_for(state="hidden")
    page.get_by_role("button", name="Menu").tap()
    assert page.url.endswith("/dist/index.html")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_folds_last_across_pages_and_a_refresh_and_the_current_program_is_in_sight(build, visit):
    files = {f"sites/{folder}/{folder}{number:02}.dm": "Value(1)" for folder in "abc" for number in range(20)}
    with served(build(None, files)) as url:
        page = visit(f"{url}c/c19/", viewport={"width": 1280, "height": 500})
        unfolded = page.locator("[data-folder][open] > summary")
        assert unfolded.all_inner_texts() == ["C"] and "C19" in links_in_sight(page)
        page.locator("summary", has_text="A").click()
        page.get_by_role("link", name="C18").click()
        page.wait_for_url("**/c18/index.html")
        ready(page)
        assert unfolded.all_inner_texts() == ["A", "C"] and "C18" in links_in_sight(page)
        page.evaluate("dmgen.refresh()")
        assert unfolded.all_inner_texts() == ["A", "C"] and "C18" in links_in_sight(page)


def test_a_hidden_program_and_its_folder_are_not_named(build, project):
    settings = '[users.ann]\n[navigation]\norder = ["MARKER1/MARKER2"]\ntitles = { MARKER1 = "MARKER3" }'
    files = PROGRAMS | {"dmgen.toml": settings, "sites/MARKER1/MARKER2.dm": 'program "MARKER4" for ["ann"]\nValue(1)'}
    build(None, files)
    assert [path for path, content in project.files().items() if b"MARKER" in content] == []
    build(None, flags=("--as", "ann", "--out", str(project.root / "ann")))
    assert b"MARKER3" in (project.root / "ann/index.html").read_bytes()


def test_the_sidebar_adds_little_to_each_page_of_a_long_loop(build):
    files = PROGRAMS | {"sites/sales.dm": 'page "{n}" for n in 0..200 { n }'}
    sizes = [
        (build(None, files | {"dmgen.toml": f'navigation = "{style}"'}) / "sales/7/index.html").stat().st_size
        for style in ("bar", "sidebar")
    ]
    assert sizes[1] - sizes[0] < 800


@pytest.mark.parametrize("width", [1440, 1920])
def test_charts_are_drawn_at_their_width_beside_the_sidebar(build, visit, width):
    site = build("Bar(t)\nRow { Bar(t)\nBar(t)\nBar(t)\nBar(t) }", PROGRAMS, t="name,n\na,1\n")
    page = visit(site / "index.html", java_script_enabled=False, viewport={"width": width, "height": 900})
    for svg in page.locator(".plot svg").all():
        assert float(svg.get_attribute("width")) == pytest.approx(svg.locator("..").bounding_box()["width"], abs=1)


def test_a_project_with_its_own_navigation_gets_no_sidebar(build, visit):
    template = '{% extends "dmgen/base.html" %}{% block navigation %}<nav>Ours</nav>{% endblock %}'
    page = visit(build(None, PROGRAMS | {"templates/base.html": template}) / "index.html")
    assert page.locator("header").bounding_box()["height"] < 60
    assert page.get_by_text("Ours").bounding_box()["x"] < page.get_by_label("Search pages").bounding_box()["x"]


@pytest.mark.parametrize("options", [{}, PHONE])
def test_axe_finds_nothing(build, visit, options):
    page = visit(build(None, PROGRAMS) / "finance/cash/index.html", **options)
    if options:
        page.get_by_role("button", name="Menu").click()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert [each["id"] for each in Axe().run(page, options={"preload": False}).response["violations"]] == []


def test_a_name_that_is_not_there_is_a_located_warning(build, project):
    build(None, PROGRAMS)
    project.write("dmgen.toml", '[navigation]\norder = ["finance/cots", "ops"]\ntitles = { sales = "S" }')
    said = project.run("build").err
    assert "dmgen.toml:2:1: `navigation.order` has `finance/cots`" in said and "did you mean `finance/costs`" in said
    assert "dmgen.toml:3:1: `navigation.titles` has `sales`, but there is no such folder" in said
    assert "`ops`" not in said


@pytest.mark.parametrize(
    ("settings", "message"),
    [('navigation = "side"', "cannot be `side`"), ('[navigation]\norder = ["a", "a.dm"]', "has `a` twice")],
)
def test_a_wrong_setting_is_an_error(build_error, settings, message):
    assert message in build_error("1", {"dmgen.toml": settings})


def test_the_documented_settings(build, visit):
    settings = re.search(r"(?s)```toml\n(.*?)```", (DOCS / "navigation.md").read_text(encoding="utf-8"))[1]
    page = visit(build(None, PROGRAMS | {"dmgen.toml": settings}) / "index.html")
    finance = ["Finance", ["Revenue", "Cash", "Costs", ["Europe", ["Italy"]]]]
    assert outline(page) == ["Sales", finance, ["Operations", ["Stock"]], "Web", "About"]
