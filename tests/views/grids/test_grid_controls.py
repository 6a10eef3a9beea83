"""Searching, sorting, paging and downloading a grid, as a viewer does. All the data is synthetic."""

import csv
from datetime import date, timedelta

import pytest
from support.browser import cells, data, ready, served, viz

ORDERS = [
    {
        "order": f"order {i:03}",
        "day": str(date(2024, 1, 1) + timedelta(days=i)),
        "shop": ["North", "South", None][i % 3],
        "amount": round(2497.74 + (i - 64) * 13.07, 2),
        "share": i * 5 / 1000,
    }
    for i in range(300)
]
FIELDS = 'Field(:amount, format = "usd"), Field(:share, format = "0.0%"), id = "grid"'
PRECOMPUTED = f"Grid(t, {FIELDS})"
IN_PAGE = f'input when = DateRange(t:day, step = "day")\nGrid(t |> Where(:day in when), {FIELDS})'
both_strategies = pytest.mark.parametrize("program", [PRECOMPUTED, IN_PAGE], ids=["precomputed", "in page"])
WHEN = "when=2024-01-01..2024-12-01"


def search(page, text):
    viz(page, "grid").get_by_role("searchbox").fill("")
    viz(page, "grid").get_by_role("searchbox").press_sequentially(text)
    ready(page)


def click(page, name):
    viz(page, "grid").get_by_role("button", name=name).click()
    ready(page)


def downloaded(page):
    with page.expect_download() as download:
        viz(page, "grid").get_by_role("button", name="Download CSV").click()
    return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))


@both_strategies
def test_the_download_has_every_page_of_the_rows_as_shown(build, visit, program):
    page = visit(build(program, t=ORDERS) / "index.html", WHEN)
    search(page, "south")
    for name in ("Amount", "Amount", "Next rows"):
        click(page, name)
    assert [row["order"] for row in downloaded(page)] == [
        row["order"] for row in ORDERS[::-1] if row["shop"] == "South"
    ]
    assert [row["order"] for row in data(page, "grid")] == [row["order"] for row in ORDERS]


@both_strategies
def test_a_search_finds_what_a_cell_displays_and_no_more(build, visit, program):
    page = visit(build(program, t=ORDERS) / "index.html", WHEN)
    for text, order in {"$2,497.74": 64, "12.5%": 25, "Mar 5, 2024": 64, "north Mar 4, 2024": 63}.items():
        search(page, text)
        assert [row[0] for row in cells(page, "grid")] == [f"order {order:03}"], text


@pytest.mark.chromium_only
@both_strategies
def test_the_sort_the_search_and_the_page_outlast_a_link_and_a_reload(build, visit, program):
    site = build(f'page "Orders" {{\n{program}\n"[Away](other)"\n}}\npage "Other" {{ "Nothing" }}', t=ORDERS)
    with served(site) as url:
        page = visit(url, WHEN)
        search(page, "south")
        for name in ("Amount", "Amount", "Next rows"):
            click(page, name)
        shown = cells(page, "grid")
        page.get_by_role("link", name="Away").click()
        page.wait_for_url("**/other/**")
        for come_back in (page.go_back, page.reload):
            come_back()
            ready(page)
            assert cells(page, "grid") == shown and shown[0][0] == "order 238"
            assert viz(page, "grid").get_by_role("searchbox").input_value() == "south"
            assert page.locator("[aria-sort=descending]").text_content() == "Amount"
            assert page.locator(".pager span").inner_text() == "21–40 of 100"
        # A new visit starts afresh.
        page.goto(f"{url}other/")
        page.goto(f"{url}?{WHEN}")
        ready(page)
        assert cells(page, "grid")[0][0] == "order 000"
