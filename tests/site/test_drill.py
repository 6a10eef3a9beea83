"""From a mark or a cell, a viewer opens exactly the rows that it is computed from."""

import csv
import random
from datetime import date, timedelta

import pytest
from support.browser import cells, ready, viz

REGIONS = ["North", "South", "<b>East</b>", None]


def _orders():
    """Synthetic orders."""
    generator = random.Random(18)
    return [
        {
            "id": f"order-{number:03}",
            "day": (date(2024, 1, 1) + timedelta(generator.randrange(120))).isoformat(),
            "region": generator.choice(REGIONS),
            "customer": f"c{generator.randrange(9)}",
            "amount": generator.randrange(1, 500),
            "note": f"secret-{number:03}",
        }
        for number in range(90)
    ]


ORDERS = _orders()
# With a daily range the page evaluates the view, and with a drop-down the build does.
FILTERS = {
    "none": ("shown = t", "", lambda row: True),
    "precomputed": (
        "input who = Dropdown(t:customer)\nshown = t |> Where(:customer in who)",
        "who=c3",
        lambda row: row["customer"] == "c3",
    ),
    "in the page": (
        'input when = DateRange(t:day, step = "day")\nshown = t |> Where(:day in when)',
        "when=2024-01-20..2024-04-10",
        lambda row: "2024-01-20" <= row["day"] < "2024-04-10",
    ),
}


def opened_ids(page, id_="v"):
    """The first cell of every row in the open dialog, over all its pages. It closes the dialog."""
    ready(page)
    found, grid = [], viz(page, f"{id_}-rows")
    while True:
        found += [row[0] for row in cells(page, f"{id_}-rows")]
        if not grid.locator(".next").is_visible() or grid.locator(".next").get_attribute("aria-disabled") == "true":
            page.keyboard.press("Escape")
            return found
        grid.locator(".next").click()
        ready(page)


def ids_by_mark(page):
    """Each row of the chart, with the rows that Enter opens on its mark."""
    viz(page, "v").locator(".plot").focus()
    found = []
    for row in page.evaluate("dmgen.data('v')"):
        page.keyboard.press("ArrowRight")
        page.keyboard.press("Enter")
        found.append((row, opened_ids(page)))
    return found


def ids(test, keep=lambda row: True):
    return [row["id"] for row in ORDERS if keep(row) and test(row)]


@pytest.mark.parametrize("inputs", FILTERS)
def test_each_bar_opens_its_own_rows(build, visit, inputs):
    filters, query, keep = FILTERS[inputs]
    site = build(
        f"""publish "rows"\n{filters}
        Bar(shown |> Group(month = Month(:day), :region, total = Sum(:amount)), x = :month, y = :total, color = :region,
          drill = [:id, :amount], id = "v")""",
        t=ORDERS,
    )
    found = ids_by_mark(visit(site / "index.html", query))
    assert len(found) > 3
    for mark, opened in found:
        in_mark = lambda row: (row["day"][:7], row["region"]) == (mark["month"][:7], mark["region"])  # noqa: B023, E731
        assert opened == ids(in_mark, keep)
    assert not any(b"secret-" in path.read_bytes() for path in site.rglob("*.*"))


@pytest.mark.parametrize("inputs", FILTERS)
def test_a_pivot_cell_opens_the_rows_of_its_row_and_column(build, visit, inputs):
    filters, query, keep = FILTERS[inputs]
    site = build(
        f"""publish "rows"\n{filters}
        Grid(shown |> Pivot(:region, columns = Month(:day), values = Sum(:amount)), drill = [:id], id = "v")""",
        t=ORDERS,
    )
    page = visit(site / "index.html", query)
    checked = 0
    for index, line in enumerate(page.evaluate("dmgen.data('v')")):
        for position, (heading, amount) in enumerate(line.items()):
            if position and amount is not None:
                viz(page, "v").locator("tbody tr").nth(index).locator("td, th").nth(position).locator("button").click()
                page.wait_for_selector("dialog[open]")
                in_cell = lambda row: (row["region"], row["day"][:7]) == (line["region"], heading[:7])  # noqa: B023, E731
                assert opened_ids(page) == ids(in_cell, keep)
                checked += 1
    assert checked > 3


@pytest.mark.parametrize("inputs", ["none", "in the page"])
@pytest.mark.parametrize(
    "view",
    [
        "Histogram(shown, x = :amount / 7, step = 12.5, {})",
        "Heatmap(shown, x = Month(:day), y = :region, {})",
        "Pie(Distinct(shown:region), {})",
        'Bar(shown, x = Format(:day, "%a"), y = Count(), {})',
        "Bar(shown |> Group(week = Week(:day), count = Count()) |> Complete(:week), {})",
        'Bar(Distinct(shown:region) |> Join(Rows(["region", "goal"], ["North", 1], ["South", 2]), on = :region), {})',
        "Bar(Distinct(shown:customer) |> Where(:count > 8) |> Take(3), {})",
        "Line(shown |> Group(month = Month(:day), count = Count()) |> Derive(all = Running(Sum(:count))), {})",
    ],
)
def test_a_count_opens_as_many_rows(build, visit, view, inputs):
    filters, query, _ = FILTERS[inputs]
    site = build(f'publish "rows"\n{filters}\n' + view.format('drill = [:id], id = "v"'), t=ORDERS)
    found = ids_by_mark(visit(site / "index.html", query))
    assert len(found) > 1
    assert [len(opened) for _, opened in found] == [mark["count"] for mark, _ in found]


def test_the_rows_follow_the_chosen_grain_in_a_single_file(build, visit):
    site = build(
        """publish "rows"
        input grain = Choice(["Month", "Quarter"])
        Bar(t, x = Period(:day, grain), y = Count(), drill = [:id], id = "v")""",
        t=ORDERS,
        flags=["--single-file"],
    )
    found = ids_by_mark(visit(site / "index.html", "grain=Quarter"))
    assert [opened for _, opened in found] == [
        ids(lambda row: row["day"] < "2024-04"),
        ids(lambda row: row["day"] >= "2024-04"),
    ]


def test_each_page_of_a_loop_holds_only_its_own_rows(build, visit):
    site = build(
        """page "{who}" at "{who}" for who in Unique(t:customer) {
          Bar(t |> Where(:customer == who), x = :region, y = Count(), drill = [:id], publish = "rows", id = "v")
        }""",
        t=ORDERS,
    )
    found = ids_by_mark(visit(site / "c3" / "index.html"))
    assert sorted(each for _, opened in found for each in opened) == ids(lambda row: row["customer"] == "c3")


def test_a_private_column_is_left_out_or_refused(build, build_error):
    files = {"sources/T/service.toml": '[tables.t]\nprivate = ["note"]'}
    program = 'publish "rows"\nBar(t, x = :region, y = Count(), drill = {})'
    site = build(program.format("true"), files, t=ORDERS)
    published = b"".join(path.read_bytes() for path in site.rglob("*.*"))
    assert b"order-001" in published and b"secret-" not in published
    assert "private" in build_error(program.format("[:note]"), files, t=ORDERS)


def test_a_top_n_publishes_only_the_rows_of_its_own_bars(build, visit):
    site = build(
        """Bar(t |> Group(:customer, total = Sum(:amount)) |> Top(2, by = :total), drill = [:id], publish = "rows",
          id = "v")""",
        t=ORDERS,
    )
    found = ids_by_mark(visit(site / "index.html"))
    for mark, opened in found:
        assert opened == ids(lambda row: row["customer"] == mark["customer"])  # noqa: B023
    published = b"".join(path.read_bytes() for path in site.rglob("*.*"))
    assert ids(lambda row: row["id"].encode() in published) == sorted(each for _, opened in found for each in opened)


def test_an_aggregate_with_a_condition_opens_only_the_rows_that_it_counts(build, visit):
    site = build(
        """publish "rows"
        Bar(t, x = :customer, y = Sum(:amount, where = :amount > 250), drill = true, id = "v")""",
        t=ORDERS,
    )
    for mark, opened in ids_by_mark(visit(site / "index.html")):
        assert opened == ids(lambda row: row["customer"] == mark["customer"] and row["amount"] > 250)  # noqa: B023


@pytest.mark.parametrize("column", ["id", "customer"])
def test_groups_of_groups_open_the_nearest_rows_that_have_the_columns(build, visit, column):
    site = build(
        f"""publish "rows"
        customers = t |> Group(:customer, orders = Count())
        Bar(customers, x = If(:orders >= 10, "many", "few"), y = Count(), drill = [:{column}], id = "v")""",
        t=ORDERS,
    )
    counts = {row["customer"]: len(ids(lambda each: each["customer"] == row["customer"])) for row in ORDERS}  # noqa: B023
    found = ids_by_mark(visit(site / "index.html"))
    assert len(found) == 2
    for mark, opened in found:
        customers = sorted(name for name, count in counts.items() if (count >= 10) == ("many" in mark.values()))
        assert opened == (customers if column == "customer" else ids(lambda row: row["customer"] in customers))  # noqa: B023


def test_a_point_of_a_single_row_opens_its_other_columns(build, visit):
    site = build(
        'publish "rows"\nScatter(t |> Take(4), x = :day, y = :amount, drill = [:id, :note], id = "v")', t=ORDERS
    )
    assert [opened for _, opened in ids_by_mark(visit(site / "index.html"))] == [[row["id"]] for row in ORDERS[:4]]


@pytest.mark.parametrize("view", ["Grid(rows, {})", "Grid(rows, columns = [:id], {})", "Bar(rows, :id, :amount, {})"])
@pytest.mark.parametrize("step", ["Select(:id, :amount)", "Drop(:note)", 'Derive(note = "***")'])
def test_what_the_author_drops_or_masks_stays_out(build, view, step):
    site = build(f'publish "rows"\nrows = t |> Take(5) |> {step}\n' + view.format("drill = true"), t=ORDERS)
    published = b"".join(path.read_bytes() for path in site.rglob("*.*"))
    assert b"<dialog" in published and b"secret-" not in published


def test_a_click_names_the_mark_and_the_download_has_its_rows(build, visit):
    site = build(
        """publish "rows"
        Bar(t |> Where(:region == "<b>East</b>"), x = :region, y = Sum(:amount), drill = [:id, :amount],
          title = "Sales", id = "v")""",
        t=ORDERS,
    )
    page = visit(site / "index.html")
    viz(page, "v").locator(".mark-rect path[aria-label]").click()
    ready(page)
    assert page.locator("dialog[open] figcaption > *").all_text_contents() == ["<b>East</b>", "Sales"]
    with page.expect_download() as download:
        page.locator("dialog[open] .csv").click()
    header, *rows = csv.reader(download.value.path().read_text(encoding="utf-8-sig").splitlines())
    assert (header, [row[0] for row in rows]) == (["id", "amount"], ids(lambda row: row["region"] == "<b>East</b>"))
    page.get_by_role("button", name="Close").click()
    assert page.evaluate("document.activeElement.matches('.plot')")


@pytest.mark.parametrize("is_on", ["true", "false"])
def test_a_computed_flag_turns_it_on_or_off(build, is_on):
    program = f'publish "rows"\nwanted = {is_on}\nBar(t, x = :region, y = Count(), drill = wanted and Count(t) > 0)'
    published = b"".join(path.read_bytes() for path in build(program, t=ORDERS).rglob("*.*"))
    assert (b"order-001" in published, b"<dialog" in published) == (is_on == "true",) * 2


def test_the_rows_are_fetched_only_when_a_mark_is_opened(build):
    site = build('publish "rows"\nBar(t, x = :region, y = Sum(:amount), drill = true)', t=ORDERS)
    assert "order-0" not in (site / "index.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("Bar(t, x = :region, y = Count(), drill = [:id])", 'add `publish "rows"`'),
        ('publish "all groups"\nBar(t, x = :region, y = Count(), drill = true)', 'add `publish "rows"`'),
        ('publish "rows"\nBar(t, x = :region, y = Count(), drill = [:amuont])', "amount"),
        ('publish "rows"\nBar(Union(Distinct(t:region), Distinct(t:region)), drill = true)', "cannot tell which rows"),
        (
            'publish "rows"\nScatter(t |> Group(:customer, n = Count(), s = Max(:amount)), :n, :s, drill = true)',
            "add `tooltip = [:customer]`",
        ),
        (
            'publish "rows"\nBar(t, x = :region, y = Count(), drill = [Field(:amount, total = true)])',
            "cannot have totals",
        ),
    ],
)
def test_errors(build_error, program, message):
    assert message in build_error(program, t=ORDERS)
