"""Pages on paper: what they say, and how it is laid out."""

import re
import shutil
from collections import Counter
from datetime import date, timedelta

import pytest
from support.browser import ready, served, viz
from support.paths import REPOSITORY
from support.pdf import Printout

ORDERS = [
    {"day": str(date(2024, 1, 1) + timedelta(days=n)), "region": region, "item": f"item{n % 3}", "amount": n + extra}
    for n in range(366)
    for region, extra in (("North", 1), ("South", 500), ("East", 2000), ("West", 7000))
]
TABBED = """
    input region = Dropdown(t:region)
    input when = DateRange(t:day, step = "day")
    shown = t |> Where(:region in region and :day in when)
    Tabs {
      Tab("First of {region}") { Value(Count(shown), title = "Orders") }
      Tab("Second") { Bar(shown, x = :item, y = Sum(:amount), labels = true, format = "0", id = "tabbed") }
    }
    Details("Folded") { Bar(shown, x = :item, y = Count(), labels = true, format = "#0 n", id = "folded") }
    if "West" in region { Bar(t, x = :item, y = Count(), title = "Branch") }
"""
# In points.
READABLE = 7
# A column for each month needs smaller type.
WIDE_TABLES = ("sales/finance",)


def totals(region=None, until="9999"):
    rows = [row for row in ORDERS if region in (None, row["region"]) and row["day"] < until]
    return [str(sum(row["amount"] for row in rows if row["item"] == f"item{n}")) for n in range(3)]


def texts(printout):
    return {word.text for word in printout.words}


@pytest.fixture(scope="module")
def examples(make_project):
    project = make_project()
    for folder in ("sites", "sources"):
        shutil.copytree(REPOSITORY / folder, project.root / folder)
    project.build()
    return project.dist


@pytest.mark.parametrize(
    "path",
    [
        *("sales", "sales/finance", "sales/customers", "records", "traffic", "epitaphs", "weather", "gallery"),
        *(f"gallery/{name}" for name in ("distributions", "parts-and-places", "numbers-and-tables")),
        *("gallery/time", "gallery/statements", "gallery/inputs-and-layout"),
    ],
)
def test_the_examples_are_readable_on_each_paper(examples, visit, path):
    page = visit(examples / path / "index.html", color_scheme="dark")
    titles = page.locator("figcaption h2:visible").all_inner_texts()
    for paper, landscape in (("A4", False), ("Letter", True)):
        printout = Printout(page, paper, landscape)
        assert printout.smallest_type() >= (6 if path in WIDE_TABLES else READABLE)
        assert not printout.past_margins()
        assert [title for title in titles if title not in printout.text] == []
        assert "Source:" in printout.pages[-1]
        # The boxes of slanted labels overlap even where their letters do not.
        if path.startswith(("sales", "records", "gallery/numbers", "gallery/statements")):
            assert not printout.overlaps()


@pytest.mark.parametrize("flags", [(), ("--single-file",)])
def test_hidden_tabs_and_details_print_under_their_names_for_the_current_inputs(build, visit, flags):
    page = visit(build(TABBED, t=ORDERS, flags=flags) / "index.html")
    assert set(totals()) <= texts(Printout(page))
    page.evaluate("dmgen.set({region: 'South', when: '2024-01-01..2024-03-01'})")
    printout = Printout(page)
    assert not set(totals()) & texts(printout)
    expected = ["First", "Orders", "Second", *sorted(totals("South", "2024-03-01"), reverse=True), "Folded", "n"]
    positions = [(word.page, word.top) for word in map(printout.word, expected)]
    assert positions == sorted(positions)
    assert "First of South" in printout.text and "20 n" in printout.text
    assert "Branch" not in printout.text


def test_the_screen_is_as_before_after_printing(build, visit):
    page = visit(build(TABBED, t=ORDERS) / "index.html", "region=West", color_scheme="dark")
    before = page.screenshot(), page.locator("svg").count()
    assert Printout(page).pixels()[60][300] == (255, 255, 255)
    ready(page)
    assert (page.screenshot(), page.locator("svg").count()) == before
    page.get_by_role("tab", name="Second").click()
    ready(page)
    assert set(totals("West")) <= set(viz(page, "tabbed").locator("text").all_text_contents())


def test_a_page_that_is_still_loading_prints_no_stale_numbers(build, visit):
    with served(build(TABBED, t=ORDERS)) as url:
        page, held = visit(url), []
        page.route("**/*", lambda route: held.append(route))
        page.evaluate("void dmgen.set({when: '2024-01-01..2024-03-01'})")
        printout = Printout(page)
        assert "still loading" in printout.text
        assert not {"1,464", *totals()} & texts(printout)
        while held:
            held.pop().continue_()
        page.unroute_all()
        ready(page)
        assert set(totals(until="2024-03-01")) <= texts(Printout(page))


@pytest.mark.parametrize("landscape", [False, True])
def test_a_tall_chart_continues_on_further_sheets_with_each_label_once(build, visit, landscape):
    program = """
        Bar(t |> Where(:day < @2024-04), x = Sum(:amount),
          y = "d{Part(:day, "month")}x{Part(:day, "day")}", title = "Bars")
        Line(t, x = :day, y = Sum(:amount), facet = "m{Part(:day, "month")}{:item}", title = "Facets")
    """
    printout = Printout(visit(build(program, t=ORDERS) / "index.html"), landscape=landscape)
    labels = Counter(word.text for word in printout.words if re.fullmatch(r"d\d+x\d+|m\d+item\d", word.text))
    assert (len(labels), set(labels.values())) == (91 + 36, {1})
    assert printout.word("Bars").page == printout.word("d1x1").page == 1
    assert not printout.overlaps()


@pytest.mark.parametrize("landscape", [False, True])
@pytest.mark.parametrize("width", [375, 1280])
def test_a_selected_band_lies_over_its_months(build, visit, width, landscape):
    program = """
        input months = DateRange(t:day, step = "month")
        Line(t, x = Month(:day), y = Min(:amount) + 1000, select = months, color = "black", x_format = "%b")
    """
    viewport = {"width": width, "height": 800}
    page = visit(build(program, t=ORDERS) / "index.html", "months=2024-04-01..2024-11-01", viewport=viewport)
    printout = Printout(page, landscape=landscape)
    april, october = ([word for word in printout.words if word.text == name][-1] for name in ("Apr", "Oct"))
    row = printout.pixels()[round(april.top) - 20]
    tinted = [x for x, (red, _, blue) in enumerate(row) if blue - red > 12]
    assert (tinted[0], tinted[-1]) == pytest.approx((april.middle, october.middle), abs=5)


def test_charts_in_any_layout_keep_their_type_size(build, visit):
    chart = 'Bar(t, x = :item, y = Count(), x_title = "Marker")\n'
    program = f"""
        {chart}
        Row {{ {chart * 4} }}
        Row(widths = [5, 1]) {{ {chart * 2} }}
        Card("Outer") {{ Row(widths = [3, 2]) {{ {chart} Column {{ Details("Inner") {{ {chart} }} }} }} }}
        Row {{ {chart} for n in [1, 2] {{ {chart} }} }}
    """
    page = visit(build(program, t=ORDERS) / "index.html")
    for paper, landscape in (("A4", False), ("Letter", False), ("A4", True), ("Letter", True)):
        widths = [word.right - word.left for word in Printout(page, paper, landscape).words if word.text == "Marker"]
        # The word is 26.8 points wide on screen. A4 in landscape is 7% wider than Letter, and so is its type.
        assert widths == pytest.approx([28] * 12, abs=1.5)


@pytest.mark.parametrize(
    "layout",
    ["Row { GRID\nValue(Count(t)) }", 'Tabs { Tab("A") { "Text" }\nTab("B") { GRID } }', 'Details("D") { GRID }'],
)
def test_long_and_wide_tables_repeat_their_headings_and_lose_no_column(build, visit, layout):
    names = [f"column{number}" for number in range(24)]
    rows = [{name: f"r{row}c{number}x" for number, name in enumerate(names)} for row in range(90)]
    page = visit(build(layout.replace("GRID", 'Grid(t, rows = 90, title = "Wide")'), t=rows) / "index.html")
    printout = Printout(page)
    assert {cell for row in rows for cell in row.values()} <= texts(printout)
    assert len(printout.pages) > 1 and all("Column11" in each for each in printout.pages if "c11x" in each)
    assert (printout.past_margins(), printout.overlaps()) == ([], [])
    assert printout.smallest_type() >= 6


def test_tables_stand_side_by_side_only_where_they_stay_readable(build, visit):
    program = """
        Row { Grid(t, columns = [:n], title = "Left")\nGrid(t, columns = [:n], title = "Right") }
        Row { Grid(t, title = "Upper")\nGrid(t, title = "Lower") }
    """
    printout = Printout(visit(build(program, t=[{"n": 1, "a": "a" * 40, "b": "b" * 40}]) / "index.html"))
    left, right, upper, lower = map(printout.word, ("Left", "Right", "Upper", "Lower"))
    assert left.top == right.top < upper.top < lower.top
    assert printout.smallest_type() >= READABLE


def test_the_rows_behind_a_mark_print_only_while_they_are_open(build, visit):
    program = """
        publish "rows"
        Row(widths = [2, 1]) {
          Bar(t, x = :region, y = Count(), drill = [:day, :amount], title = "Regions", id = "regions")
          Bar(t, x = :item, y = Count())
        }
    """
    page = visit(build(program, t=ORDERS) / "index.html")
    for key in ("ArrowRight", "Enter"):
        viz(page, "regions").locator(".plot").press(key)
    ready(page)
    printout = Printout(page)
    assert printout.word("Regions").top < printout.word("2,001").top
    assert printout.smallest_type() >= READABLE and not printout.overlaps()
    page.keyboard.press("Escape")
    assert "2,001" not in Printout(page).text


def test_the_choices_and_a_search_are_spelled_out(build, visit):
    program = """
        input regions = MultiSelect(t:region)
        Grid(t |> Where(:region in regions) |> Group(:region, :item, n = Count()), rows = 3, title = "Groups")
    """
    page = visit(build(program, t=ORDERS) / "index.html", "regions=North&regions=South&regions=West")
    page.get_by_label("Search rows").fill("ite 122")
    ready(page)
    text = Printout(page).text
    assert "North, South, West" in text and "ite 122" in text


def test_without_scripts_the_default_state_prints_with_every_tab(build, visit):
    printout = Printout(visit(build(TABBED, t=ORDERS) / "index.html", java_script_enabled=False))
    assert {"Second", "Folded", "1,464", "488", *totals()} <= texts(printout)
    assert (printout.past_margins(), printout.overlaps()) == ([], [])
