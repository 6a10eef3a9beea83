"""How a grid's columns look on a desk, on a phone and on paper. All the data is synthetic."""

from datetime import date, timedelta

import pytest
from support.browser import cells, ready, viz

NAMES = ["North", "A shop whose name is far too long for one line of a phone", "South"]
SALES = [
    {"shop": NAMES[i % 3], "day": str(date(2024, 1, 1) + timedelta(days=i)), "amount": 1000 * (i % 7) - 500}
    for i in range(300)
]
WEEKS = 'Grid(Pivot(t, :shop, columns = Week(:day), values = Sum(:amount)), Fields(heading = "Weeks"), id = "grid")'
PHONE = {"viewport": {"width": 375, "height": 700}}


def boxes(locator):
    return locator.evaluate_all("all => all.map(each => each.getBoundingClientRect().toJSON())")


def test_the_columns_of_a_pivot_share_a_format_and_a_scale_in_each_state(build, visit):
    rows = "shop,day,amount\nA,2024-01-01,-40\nA,2024-02-01,10\nB,2024-01-01,20\nB,2024-02-01,5\nB,2024-03-01,10\n"
    program = """
        input shop = Dropdown(t:shop)
        Grid(t |> Where(:shop in shop) |> Pivot(:shop, columns = Month(:day), values = Sum(:amount)) |> Derive(id = 7),
          Field(:"2024-03", format = "0.0"), id = "grid",
          Fields(format = "($,.0f", cell = "scale", title_format = "%b", heading = "Q1"))
    """
    page = visit(build(program, t=rows) / "index.html")
    built = page.locator("table").inner_html()

    def shades():
        return page.locator("td.scale").evaluate_all("all => all.map(each => each.style.getPropertyValue('--share'))")

    assert cells(page, "grid") == [["A", "($40)", "$10", "0.0", "7"], ["B", "$20", "$5", "10.0", "7"]]
    assert shades() == ["100%", "25%", "0%", "50%", "12%", "25%"] and page.locator("td.below").inner_text() == "($40)"
    page.evaluate("dmgen.set({ shop: 'A' })")
    assert page.locator("th").all_inner_texts() == ["Q1", "Shop", "Jan", "Feb", "ID"]
    assert page.locator("th[colspan]").get_attribute("colspan") == "2"
    page.evaluate("dmgen.set({ shop: 'B' })")
    assert shades() == ["100%", "0%", "33%"]
    page.evaluate("dmgen.set({ shop: '' })")
    assert page.locator("table").inner_html() == built


def test_digits_line_up_beside_parentheses_and_columns_follow_their_alignment(build, visit):
    program = 'Grid(t, Field(:n, format = "(,.0f"), Field(:name, align = "center"))'
    page = visit(build(program, t="name,n\na,-1200\nb,1200\n") / "index.html")
    script = """cells => cells.map(({ firstChild }) => {
        const range = new Range();
        range.setStart(firstChild, 0);
        range.setEnd(firstChild, firstChild.data.lastIndexOf("0") + 1);
        return range.getBoundingClientRect().right;
    })"""
    negative, positive = page.locator("td.number").evaluate_all(script)
    assert abs(negative - positive) < 1
    assert page.locator("td").first.evaluate("cell => getComputedStyle(cell).textAlign") == "center"


def test_a_list_is_drawn_as_a_sparkline(build, visit):
    rows = [{"name": "b", "history": [1.5, None, 3.0]}, {"name": "a", "history": []}]
    page = visit(build('Grid(t, Field(:history, cell = "sparkline", format = "0.0"))', t=rows) / "index.html")
    built = page.locator("tbody tr").first.inner_html()
    assert "From 1.5 to 3.0" in built and "M0,95L1000,5" in built
    page.get_by_role("button", name="Name").click()
    ready(page)
    assert page.locator("tbody tr").last.inner_html() == built


def test_on_a_phone_a_wide_table_scrolls_visibly_and_has_even_rows(build, visit):
    page = visit(build(WEEKS, t=SALES) / "index.html", **PHONE)
    scroller = page.get_by_role("group", name="Scrollable table")
    assert "gradient" in scroller.evaluate("each => getComputedStyle(each, '::after').backgroundImage")
    heights = [box["height"] for box in boxes(page.locator("tbody tr"))]
    assert max(heights) - min(heights) <= 1 and page.evaluate("document.documentElement.scrollWidth") == 375
    [before, *_] = boxes(page.locator("tbody td"))
    scroller.focus()
    page.keyboard.press("ArrowRight")
    page.locator(".has-before").wait_for()
    assert abs(boxes(page.locator("tbody td"))[0]["x"] - before["x"]) < 1
    scroller.evaluate("each => each.scrollTo(each.scrollWidth, 0)")
    page.locator(".scroller:not(.has-after)").wait_for()


def test_frozen_headings_and_totals_stay_in_view(build, visit):
    page = visit(build("Grid(t, rows = 300, freeze = true, totals = true)", t=SALES) / "index.html")
    page.get_by_role("group", name="Scrollable table").evaluate("each => each.scrollTo(0, 3000)")
    scroller, head, foot = boxes(page.locator(".scroller, thead, tfoot"))
    assert abs(head["top"] - scroller["top"]) < 1 and abs(foot["bottom"] - scroller["bottom"]) < 1


def on_paper(page):
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.set_viewport_size({"width": 703, "height": 1000})
    page.emulate_media(media="print")


@pytest.mark.chromium_only
def test_on_paper_a_grid_states_its_search_and_its_sort(build, visit):
    page = visit(build('Grid(t, title = "Sales", id = "grid")', t=SALES) / "index.html")
    page.get_by_label("Search rows").fill("north")
    page.get_by_role("button", name="Amount").click()
    ready(page)
    on_paper(page)
    text = viz(page, "grid").inner_text()
    assert "Rows with “north”: 100 of 300. Sorted by Amount, ascending." in text and "1–20 of 100" in text
    caption, head = boxes(page.locator("figcaption, thead"))
    assert caption["bottom"] <= head["top"]


@pytest.mark.chromium_only
def test_on_paper_a_very_wide_table_is_split_and_loses_no_column(build, visit):
    page = visit(build(WEEKS, t=SALES) / "index.html")
    weeks = page.locator("th.number").all_text_contents()
    on_paper(page)
    assert page.locator("th.number:visible").all_text_contents() == weeks
    [card] = boxes(viz(page, "grid"))
    for table in page.locator("table:visible").all():
        assert boxes(table)[0]["right"] <= card["right"] and table.locator("td.text").count() == len(NAMES)
        assert table.evaluate("each => parseFloat(getComputedStyle(each).fontSize)") >= 8
        assert int(table.locator("th[colspan]").first.get_attribute("colspan")) == table.locator("th.number").count()
