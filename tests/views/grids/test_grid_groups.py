"""Groups of rows, as a viewer folds, sorts, searches, pages and downloads them. All the data is synthetic."""

import csv

import pytest
from axe_playwright_python.sync_playwright import Axe
from support.browser import cells, data, ready, served, viz

SALES = """day,region,country,city,amount
2024-01-05,West,Peru,Lima,10
2024-02-05,West,Peru,Lima,20
2024-03-05,West,Peru,Cusco,1
2024-03-05,West,Chile,Arica,50
2024-01-05,East,Japan,Osaka,40
2024-03-31,East,Japan,<b>Nara,60
"""
CITIES = "Group(shown, :region, :country, :city, sales = Sum(:amount))"
LEDGER = """section,account,amount
Revenue,Fees,1200
Revenue,Refunds,-200
Costs,Hosting,-300
Other,Tax,-100
"""


@pytest.fixture(params=["precomputed", "in page"])
def open_grid(request, build, visit):
    """Opens a grid of the table `shown`, which is all of SALES."""

    def open_page(arguments, table=CITIES, **options):
        step = "day" if request.param == "in page" else "month"
        program = f"""
            input when = DateRange(t:day, step = "{step}")
            shown = t |> Where(:day in when)
            Grid({table}, {arguments}, id = "grid")
        """
        return visit(build(program, t=SALES) / "index.html", "when=2024-01-01..2024-04-01", **options)

    return open_page


def lines(page):
    ready(page)
    return [" ".join(row).strip() for row in cells(page, "grid")]


def button(page, name):
    return viz(page, "grid").get_by_role("button", name=name, exact=True)


def test_groups_fold_by_click_and_by_keyboard(open_grid):
    page = open_grid("groups = [:region, :country], open = false")
    assert lines(page) == ["East 100", "West 81"]
    button(page, "West").click()
    assert lines(page) == ["East 100", "West 81", "Chile 50", "Peru 31"]
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert lines(page)[3:] == ["Peru 31", "Cusco 1", "Lima 30"]
    assert button(page, "Peru").get_attribute("aria-expanded") == "true"
    page.keyboard.press("Space")
    assert lines(page)[3:] == ["Peru 31"] and page.locator(":focus").inner_text() == "Peru"
    button(page, "Expand or collapse all").click()
    assert len(lines(page)) == 10 and "<b>Nara 60" in lines(page)
    button(page, "Expand or collapse all").click()
    assert lines(page) == ["East 100", "West 81"]
    assert page.locator("tfoot td").all_inner_texts() == ["Total", "181"]


@pytest.mark.chromium_only
def test_a_tap_anywhere_in_a_heading_folds_its_group(open_grid):
    page = open_grid("groups = [:region, :country, :city]", has_touch=True, viewport={"width": 375, "height": 700})
    viz(page, "grid").locator("tbody td").first.tap()
    assert lines(page)[:3] == ["East 100", "West 81", "Chile 50"]


def test_a_sort_orders_the_groups_and_the_rows_in_them(open_grid):
    page = open_grid("groups = :country, columns = [:city, :sales]", f"{CITIES} |> Sort(:sales)")
    ascending = ["Peru 31", "Cusco 1", "Lima 30", "Chile 50", "Arica 50", "Japan 100", "Osaka 40", "<b>Nara 60"]
    assert lines(page) == ascending
    for _ in range(2):
        button(page, "Sales").click()
    assert lines(page) == [
        "Japan 100",
        "<b>Nara 60",
        "Osaka 40",
        "Chile 50",
        "Arica 50",
        "Peru 31",
        "Lima 30",
        "Cusco 1",
    ]
    button(page, "Country / City").click()
    assert [line.split()[0] for line in lines(page)][:3] == ["Chile", "Arica", "Japan"]


def test_a_search_opens_groups_and_keeps_only_the_subtotals_that_are_whole(open_grid):
    page = open_grid("groups = [:region, :country], open = false, search = true")
    page.get_by_label("Search rows").press_sequentially("peru")
    assert lines(page) == ["West", "Peru 31", "Cusco 1", "Lima 30"] and not page.locator("tfoot td").count()
    page.get_by_label("Search rows").fill("")
    assert lines(page) == ["East 100", "West 81"]


def test_a_page_repeats_the_headings_of_the_groups_that_it_continues(open_grid):
    page = open_grid("groups = [:region, :country], rows = 3")
    button(page, "Next rows").click()
    assert lines(page) == ["East 100", "Japan 100", "Osaka 40", "West 81", "Chile 50"]
    assert page.locator(".pager span").inner_text() == "4–6 of 10"
    button(page, "East").click()
    assert lines(page) == ["East 100", "West 81", "Chile 50"]


def test_the_download_has_the_rows_of_folded_groups_and_no_totals(open_grid):
    page = open_grid("Sparkline(Sum(:amount), by = Month(:day)), groups = [:region, :country], open = false")
    button(page, "Sales").click()
    with page.expect_download() as download:
        button(page, "Download CSV").click()
    header, *rows = csv.reader(download.value.path().read_text().splitlines())
    assert header == ["region", "country", "city", "sales"] == list(data(page, "grid")[0])
    assert [row[2] for row in rows] == ["Cusco", "Lima", "Arica", "Osaka", "<b>Nara"]


def test_sparklines_cover_the_same_periods_at_every_level(open_grid):
    page = open_grid("Sparkline(Sum(:amount), by = Month(:day)), groups = :region, columns = [:country, :city]")
    labels = viz(page, "grid").get_by_role("img").evaluate_all("all => all.map(each => each.ariaLabel)")
    ends = [(40, 60), (0, 60), (40, 0), (10, 51), (0, 50), (0, 1), (10, 0)]
    assert labels[:7] == [f"From {first} to {last}" for first, last in ends]
    # Lima sold 10, 20 and nothing.
    assert page.locator("tbody tr").last.locator(".tint").get_attribute("d").startswith("M0,50L516,5L1000,95")


def test_folded_groups_outlast_an_input_a_reload_and_a_refresh(build, visit):
    program = f"""
        input country = Dropdown(t:country)
        shown = t |> Where(:country in country)
        Grid({CITIES}, groups = :region, columns = [:city, :sales], id = "grid")
    """
    with served(build(program, t=SALES)) as url:
        page = visit(url)
        button(page, "East").click()
        expected = lines(page)
        assert expected[:2] == ["East 100", "West 81"]
        for country in ("Peru", ""):
            page.evaluate("country => dmgen.set({ country })", country)
        page.reload()
        assert lines(page) == expected
        page.evaluate("dmgen.refresh()")
        assert lines(page) == expected


STATEMENT = """
    Grid(t, Fields(format = "(,.0f", heading = "2024"), Field(:account, total = "Net income"),
      Subtotal("Gross profit", where = :section != "Other"), groups = :section, subtotals = "below", id = "grid")
"""


@pytest.mark.parametrize("flags", [(), ("--single-file",)])
def test_a_statement_has_its_subtotals_under_their_rows(build, visit, flags):
    page = visit(build(STATEMENT, t=LEDGER, flags=flags) / "index.html")
    built = page.locator("table").inner_html()
    assert lines(page) == [
        *("Revenue", "Fees 1,200", "Refunds (200)", "Total Revenue 1,000"),
        *("Costs", "Hosting (300)", "Total Costs (300)", "Gross profit 700"),
        *("Other", "Tax (100)", "Total Other (100)"),
    ]
    assert page.locator("tfoot td").all_inner_texts() == ["Net income", "600"]
    button(page, "Revenue").click()
    assert lines(page)[:2] == ["Revenue 1,000", "Costs"]
    button(page, "Revenue").click()
    ready(page)
    assert page.locator("table").inner_html() == built
    button(page, "Amount").click()
    assert "Gross profit 700" not in lines(page)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_groups_headings_and_sparklines_pass_an_accessibility_audit(build, visit, theme):
    program = """
        Grid(t |> Pivot(:region, :city, columns = Month(:day), values = Sum(:amount - 20)),
          Fields(cell = "scale", heading = "Sales"), Sparkline(Count(), by = Month(:day)),
          groups = :region, row_totals = true, title = "Sales")
    """
    with served(build(program, t=SALES)) as url:
        page = visit(url, color_scheme=theme, viewport={"width": 375, "height": 700})
        page.locator(".scroller[tabindex]").wait_for()
        assert [each["id"] for each in Axe().run(page).response["violations"]] == []


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ("t, open = false", "`open` needs groups of rows"),
        ("t, groups = []", "`groups` takes 1 to 6 columns"),
        ('t, groups = "region"', "write `:region` for the column"),
        ('t, groups = :region, subtotals = "left"', "the choices are `above`, `below`"),
        ("t, row_totals = [:city]", "`row_totals` is true, or columns of numbers"),
        ("t, Sparkline(Count(), by = :day)", "needs a table that `Group` or `Pivot` made"),
        ("Distinct(t, :city), Sparkline(:amount, by = :day)", "A sparkline shows an aggregate"),
        ("Distinct(t, :city), Sparkline(Count(), by = :day), columns = [:count]", "to show each key"),
        ('t, Field(:amount, cell = "sparkline")', "needs a list"),
        ('t, Fields([:city], cell = "scale")', "is for numbers, but `city` is text"),
        ('Pivot(t, :city, columns = :region, values = Count()), Fields(title_format = "%b")', "columns are dates"),
    ],
)
def test_a_mistake_gets_a_located_error(build_error, grid, message):
    error = build_error(f"Grid({grid})", t=SALES)
    assert message in error and "index.dm:1:" in error


def test_each_page_of_a_loop_has_its_own_subtotals(build, visit):
    program = f"""
        page "{{region}}" at "{{region}}" for region in Unique(t:region) {{
          shown = t |> Where(:region == region)
          Grid({CITIES} |> Top(2, by = :sales), columns = [:city, :sales], groups = :country, id = "grid")
        }}
    """
    [west] = build(program, t=SALES).glob("west*/index.html")
    page = visit(west)
    assert lines(page) == ["Chile 50", "Arica 50", "Peru 30", "Lima 30"] and "Osaka" not in page.content()
    button(page, "Peru").click()
    assert lines(page)[2:] == ["Peru 30"] and page.locator("tfoot td").last.inner_text() == "80"
