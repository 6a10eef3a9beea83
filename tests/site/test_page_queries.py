"""Pages that evaluate their own queries, as a viewer meets them: slow or failing hosts, large grids, and `dmgen.set`.

All the data is synthetic.
"""

import gzip
import re
from datetime import date

import duckdb
import pytest
from support.browser import cells, data, ready, served, viz
from support.paths import REPOSITORY

ORDERS = """
    SELECT 'order ' || lpad(i::VARCHAR, 6, '0') AS id, DATE '2023-01-01' + (i * 7 % 730)::INT AS day,
           ['North', 'South', 'East'][1 + i % 3] AS region, 'shop ' || i % 3 || '-' || i * 7 % 730 // 100 AS shop,
           'customer ' || i * i % 4001 AS customer, ((i * 7919 % 100003) / 100)::DECIMAL(9, 2) AS amount
    FROM range(120000) t(i)
"""
FILTERS = """
    orders = Table("S.orders")
    input when = DateRange(orders:day, default = @2024-12)
    input region = Dropdown(orders:region)
    shown = orders |> Where(:day in when and :region in region)
"""
VALUES = """
    publish "rows"
    Value(Median(shown:amount), id = "median")
    Value(CountDistinct(shown:customer), id = "customers")
    "{Count(shown)} orders"
"""
QUARTER = {"when": "2023-04-01..2023-07-01", "region": "South"}
IN_QUARTER = "day >= '2023-04-01' AND day < '2023-07-01' AND region = 'South'"


def sql(select, rest=""):
    rows = duckdb.sql(f"SELECT {select} FROM ({ORDERS}) {rest}").fetchall()
    return [tuple(each.isoformat() if isinstance(each, date) else each for each in row) for row in rows]


def set_inputs(page, values):
    page.evaluate("values => dmgen.set(values)", values)


def value(page, id_):
    return data(page, id_)[0]["value"]


def shows_the_quarter(page):
    [(median, customers)] = sql("median(amount::DOUBLE), count(DISTINCT customer)", f"WHERE {IN_QUARTER}")
    shown = viz(page, "customers").locator(".number").inner_text()
    return (value(page, "median"), shown) == (pytest.approx(median), f"{customers:,}")


def opacity(page, id_):
    return float(viz(page, id_).locator(".body").evaluate("body => getComputedStyle(body).opacity"))


@pytest.fixture
def site(project, build):
    def build_with(views, flags=()):
        (project.root / "sources/S").mkdir(parents=True, exist_ok=True)
        duckdb.sql(ORDERS).write_parquet(str(project.root / "sources/S/orders.parquet"))
        return build(FILTERS + views, flags=flags)

    return build_with


def test_the_evaluator_is_under_15_kb_gzipped():
    assert len(gzip.compress((REPOSITORY / "templates/scripts/query.min.js").read_bytes())) < 15_000


def test_a_page_fetches_no_rows_at_first_and_then_only_those_of_its_span(site, visit):
    dist = site(VALUES)
    with served(dist) as url:
        page = visit(url)
        fetched = "performance.getEntriesByType('resource').map(each => each.name.split('/').pop().split('-')[0])"
        assert not {"rows", "table", "query", "vega"} & set(page.evaluate(fetched))
        set_inputs(page, QUARTER)
        assert shows_the_quarter(page)
        names = page.evaluate(fetched)
    # The quarter is an eighth of the rows, and the files at its ends hold a few more.
    assert 0 < names.count("rows") <= len(list(dist.glob("assets/rows-*"))) / 8 + 2
    assert "vega" not in names and not list(dist.glob("assets/vega-*"))


@pytest.mark.parametrize("flags", [(), ("--single-file",)])
def test_it_works_from_a_file(site, visit, tmp_path, flags):
    path = site(VALUES, flags) / "index.html"
    if flags:
        path = path.rename(tmp_path / "alone.html")
    assert shows_the_quarter(visit(path, "when=2023-04-01..2023-07-01&region=South"))


def test_set_changes_only_the_inputs_that_it_names_and_back_undoes_it(site, visit):
    page = visit(site(VALUES) / "index.html")
    set_inputs(page, {"when": QUARTER["when"]})
    set_inputs(page, {"region": "South"})
    assert shows_the_quarter(page) and page.input_value("#input-region") == "South"
    set_inputs(page, {"when": "", "region": []})
    assert "120,000 orders" in page.inner_text("main") and page.url.endswith("?when=&region=")
    page.go_back()
    ready(page)
    assert shows_the_quarter(page)
    with pytest.raises(Exception, match='no input "regoin"'):
        set_inputs(page, {"when": "", "regoin": "North"})
    assert shows_the_quarter(page)


def test_while_rows_download_the_old_numbers_are_dimmed_and_the_controls_work(site, visit):
    with served(site(VALUES)) as url:
        page = visit(url)
        held = []
        page.route("**/rows-*", lambda route: held.append(route))
        page.select_option("#input-region", "North")
        page.wait_for_selector("html.out-of-date main[aria-busy=true]")
        assert opacity(page, "median") < 0.5
        page.evaluate("values => void dmgen.set(values)", QUARTER)
        page.wait_for_timeout(100)
        assert opacity(page, "median") < 0.5
        for route in held:
            route.continue_()
        page.unroute("**/rows-*")
        ready(page)
        assert shows_the_quarter(page) and opacity(page, "median") == 1
        assert not page.locator("[aria-busy]").count()


@pytest.mark.parametrize("name", ["rows", "table", "query", "program"])
@pytest.mark.parametrize("failure", ["refused", "error page"])
def test_a_failed_download_says_so_and_can_be_retried(site, visit, name, failure):
    with served(site(VALUES)) as url:
        page = visit(url, expect_errors=True)
        page.route(
            f"**/{name}-*", lambda route: route.abort() if failure == "refused" else route.fulfill(body="<html>")
        )
        with pytest.raises(Exception, match="could not be loaded"):
            set_inputs(page, QUARTER)
        assert "could not be loaded" in page.get_by_role("alert").inner_text()
        page.wait_for_selector("html.out-of-date")
        page.unroute(f"**/{name}-*")
        page.get_by_role("button", name="Try again").click()
        page.wait_for_selector("html:not(.out-of-date)")
        assert shows_the_quarter(page) and not page.get_by_role("alert").count()


def test_a_long_grid_sorts_searches_and_pages_and_needs_no_consent(site, visit):
    page = visit(site('Grid(shown |> Select(:id, :day, :customer, :amount), rows = 5, id = "grid")') / "index.html")
    grid = viz(page, "grid")

    def shows(rest, count):
        ready(page)
        assert [row[0] for row in cells(page, "grid")] == [id_ for (id_,) in sql("id", rest)]
        assert grid.locator(".pager").inner_text().split(" of ")[1].split()[0] == f"{count:,}"

    [(in_december,)] = sql("count(*)", "WHERE day >= '2024-12-01'")
    shows("WHERE day >= '2024-12-01' ORDER BY id LIMIT 5", in_december)
    grid.locator(".pager .next").click()
    shows("WHERE day >= '2024-12-01' ORDER BY id LIMIT 5 OFFSET 5", in_december)
    set_inputs(page, {"when": ""})
    shows("ORDER BY id LIMIT 5", 120_000)
    for _ in range(2):
        grid.get_by_role("button", name="Amount").click()
    grid.locator(".pager .next").click()
    shows("ORDER BY amount DESC, id LIMIT 5 OFFSET 5", 120_000)
    grid.locator("input").press_sequentially("CUSTOMER 2023-03-0 4000")
    matches = "WHERE day::VARCHAR LIKE '2023-03-0%' AND (id || ' ' || customer || ' ' || amount) LIKE '%4000%'"
    ready(page)
    assert [row[0] for row in cells(page, "grid")] == [id_ for (id_,) in sql("id", f"{matches} ORDER BY amount DESC")]
    assert len(data(page, "grid")) == 120_000


@pytest.mark.parametrize("rows", ["shown", "Take(orders, 3000)"])
def test_a_grid_finds_an_amount_as_it_displays_it(site, visit, rows):
    grid = f'Grid({rows} |> Select(:id, amount = :amount + 1000), Field(:amount, format = "usd"), id = "grid")'
    page = visit(site(grid) / "index.html", "when=")
    within = "true" if rows == "shown" else "id < 'order 003000'"
    [(amount,)] = sql("min(amount) + 1000", f"WHERE {within} AND amount > 185 AND amount * 10 % 1 = 0")
    expected = [
        [id_, f"${amount:,}"] for (id_,) in sql("id", f"WHERE {within} AND amount + 1000 = {amount} ORDER BY 1")
    ]
    for text in (f"${amount:,}", str(amount), str(amount)[1:]):
        viz(page, "grid").locator("input").fill(text)
        ready(page)
        assert cells(page, "grid") == expected


def test_each_state_of_a_grid_has_the_decimals_that_its_own_floats_need(site, visit):
    views = """
        sizes = shown |> Derive(x = Case(
          :day in @2024-12, 5000.25, :day in @2024-11, 0.00042, :day in @2024-10, 2, 1.125))
        floats = sizes |> Select(:day, x = Sqrt(:x * :x)) |> Sort(Desc(:day))
        Grid(floats, Field(:x, total = Mean(:x)), rows = 2, id = "grid")
    """
    page = visit(site(views) / "index.html")
    grid = viz(page, "grid")

    def texts():
        ready(page)
        return grid.locator("td:last-child").all_text_contents()

    assert texts() == ["5,000"] * 3
    for when, text in {"2024-11": "0.00042", "2024-10-05": "2", "2024-09": "1.13", "2024-12": "5,000"}.items():
        set_inputs(page, {"when": when})
        assert texts() == [text] * 3
    # The first rows are all of December, and a sort brings up later ones.
    for when, text in {"2024-11-01..2025-01-01": "0.00042", "2024-09-01..2024-11-01": "1.13"}.items():
        set_inputs(page, {"when": when})
        grid.get_by_role("button", name="X", exact=True).click()
        assert texts()[:2] == [text] * 2
        for _ in range(2):
            grid.get_by_role("button", name="X", exact=True).click()


def test_a_small_total_of_aligned_floats_is_not_shown_as_zero(site, visit):
    views = """
        flags = orders |> Take(4) |> Select(:id, x = If(:id == "order 000001", Sqrt(1), 0))
        Grid(flags, Field(:x, total = Mean(:x)), id = "grid")
    """
    page = visit(site(views) / "index.html")
    for _ in range(2):
        assert viz(page, "grid").locator("td:last-child").all_text_contents() == ["0", "1", "0", "0", "0.25"]
        viz(page, "grid").get_by_role("button", name="ID").click()
        ready(page)


def test_a_long_grid_under_one_drop_down_is_not_precomputed(site, visit, project):
    dist = site('Grid(orders |> Where(:region in region) |> Select(:id, :amount), id = "grid")')
    assert "a query in the page, for `region`" in project.run("explain").out
    assert re.search(r"1–\d+ of 120,000", (dist / "index.html").read_text())
    page = visit(dist / "index.html", "region=East")
    assert cells(page, "grid")[0][0] == "order 000002" and "of 40,000" in viz(page, "grid").inner_text()


def test_a_chart_with_too_many_rows_says_so_and_recovers(site, visit):
    page = visit(
        site('Scatter(shown, x = :day, y = :amount, id = "dots")\nValue(Count(shown), id = "n")') / "index.html"
    )
    set_inputs(page, {"when": ""})
    assert "leave 120,000 rows, and this view can show 20,000" in viz(page, "dots").inner_text()
    assert value(page, "n") == 120_000 and not viz(page, "dots").locator("svg").is_visible()
    set_inputs(page, {"when": "2023-01-01..2023-01-03"})
    assert viz(page, "dots").locator("svg").is_visible() and "leave" not in viz(page, "dots").inner_text()


def test_at_all_there_is_no_earlier_value_and_a_legend_keeps_its_gradient(site, visit):
    views = """
        Value(Sum(shown:amount), compare = Sum(Where(orders, :day in Previous(when)):amount), id = "total")
        Heatmap(shown, x = :region, y = Year(:day), color = Sum(:amount), id = "cells")
    """
    page = visit(site(views) / "index.html")
    set_inputs(page, {"when": ""})
    assert "Choose a range to compare" in viz(page, "total").inner_text()
    assert viz(page, "cells").locator('[fill^="url(#gradient"]').count() == 1
    set_inputs(page, {"when": "2024-11-01..2024-12-01"})
    [(october,)] = sql("sum(amount)", "WHERE day >= '2024-10-01' AND day < '2024-11-01'")
    assert f"from {october:,}" in viz(page, "total").inner_text()


def test_options_can_follow_a_daily_range(site, visit):
    views = """
        input shop = Dropdown(shown:shop)
        input size = Range(shown:amount, step = 250)
        Value(Sum(Where(shown, :shop in shop):amount), id = "total")
        Value(Count(Where(shown, :amount in size)), id = "sized")
    """
    page = visit(site(views) / "index.html")

    def options():
        return page.locator("#input-shop option").all_text_contents()[1:]

    assert options() == [shop for (shop,) in sql("DISTINCT shop", "WHERE day >= '2024-12-01' ORDER BY 1")]
    set_inputs(page, QUARTER)
    assert options() == ["shop 1-0", "shop 1-1"]
    page.select_option("#input-shop", "shop 1-1")
    set_inputs(page, {"size": "250..750"})
    [(total,)] = sql("sum(amount)::DOUBLE", f"WHERE {IN_QUARTER} AND shop = 'shop 1-1'")
    [(sized,)] = sql("count(*)", f"WHERE {IN_QUARTER} AND amount >= 250 AND amount < 750")
    assert (value(page, "total"), value(page, "sized")) == (total, sized)


def test_complete_has_the_months_that_a_daily_range_touches(site, visit):
    views = """
        months = shown |> Where(:day in @2023-04) |> Group(month = Month(:day), n = Count())
        Grid(months |> Complete(:month, over = when), id = "months")
        Grid(shown |> Group(:day, n = Count()) |> Complete(:day, over = when), id = "days")
    """
    page = visit(site(views) / "index.html")
    [(in_april,)] = sql("count(*)", "WHERE day >= '2023-04-01' AND day < '2023-05-01'")
    for when, expected in {
        "2023-03-31..2023-05-02": {"2023-03-01": 0, "2023-04-01": in_april, "2023-05-01": 0},
        "2023-06-10..2023-07-01": {"2023-06-01": 0},
        "": {month: in_april * (month == "2023-04-01") for (month,) in sql("DISTINCT date_trunc('month', day)::DATE")},
    }.items():
        set_inputs(page, {"when": when})
        assert {row["month"]: row["n"] for row in data(page, "months")} == expected
    assert len(data(page, "days")) == 730


def test_each_page_of_a_loop_evaluates_its_own_rows(site, visit):
    views = """
        page "{name}" at "{name}" for name in ["North", "East"] {
          publish "rows"
          own = shown |> Where(:region == name)
          for size in [100, 900] { Value(Median(Where(own, :amount > size):amount), id = "median") }
        }
    """
    dist = site(views)
    for name in ("North", "East"):
        page = visit(next(dist.glob(f"{name.lower()}*/index.html")), "when=2023-02-03..2023-09-05")
        rows = f"WHERE day >= '2023-02-03' AND day < '2023-09-05' AND region = '{name}'"
        for id_, size in (("median", 100), ("median-2", 900)):
            assert value(page, id_) == pytest.approx(sql("median(amount::DOUBLE)", f"{rows} AND amount > {size}")[0][0])


def test_a_loop_follows_the_rows_that_the_page_computes(site, visit):
    views = """
        publish "rows"
        for best in shown |> Group(:shop, n = Count()) |> Top(3, by = :n) {
          Value(Sum(Where(shown, :shop == best:shop):amount), title = "{best:shop}")
        }
        for name in Unique(shown:region) { "Only {name}." }
    """
    page = visit(site(views) / "index.html")
    for values, rows in (({}, "day >= '2024-12-01'"), (QUARTER, IN_QUARTER), ({"when": "", "region": ""}, "true")):
        set_inputs(page, values)
        best = sql("shop, sum(amount)", f"WHERE {rows} GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 3")
        cards = [each.split("\n") for each in page.locator("figure:visible").all_inner_texts()]
        assert [(card[0], card[-1]) for card in cards] == [(shop, f"{total:,}") for shop, total in best]
        regions = sql("DISTINCT region", f"WHERE {rows} ORDER BY 1")
        assert re.findall(r"Only (\w+)", page.inner_text("main")) == [region for (region,) in regions]


def test_a_pivot_never_drops_a_heading_that_only_the_page_computes(site, visit):
    views = """
        publish "rows"
        Grid(shown |> Group(:region, n = Count()) |> Pivot(:region, columns = :n, values = Count()), id = "p")
    """
    page = visit(site(views) / "index.html")
    set_inputs(page, QUARTER)
    assert "a column that it cannot show" in viz(page, "p").inner_text()
    set_inputs(page, {"when": "", "region": ""})
    assert data(page, "p") == [{"region": region, "40000": 1} for region in ("East", "North", "South")]


def test_a_site_does_not_grow_with_the_product_of_its_options(project, build):
    columns = ", ".join(f"'option ' || hash(i * 8 + {n}) % 5 AS c{n}" for n in range(8))
    (project.root / "sources/S").mkdir(parents=True)
    table = f"SELECT DATE '2023-01-01' + (i % 730)::INT AS day, i % 100 AS n, {columns} FROM range(50000) t(i)"
    duckdb.sql(table).write_parquet(str(project.root / "sources/S/t.parquet"))
    inputs = "".join(f"input c{n} = Dropdown(t:c{n})\n" for n in range(8))
    tests = "".join(f" and :c{n} in c{n}" for n in range(8))
    views = "Sum(s:n)\nMean(s:n)\nGroup(s, month = Month(:day), n = Count())\nGroup(s, :c3, n = Max(:n))"
    project.write(
        "sites/index.dm",
        f't = Table("S.t")\ninput when = DateRange(t:day)\n{inputs}s = Where(t, :day in when{tests})\n{views}',
    )
    [stored] = project.build()["stored_tables"]
    assert stored["rows"] <= 50_000 and sum(map(len, project.files().values())) < 50_000 * 8 + 300_000
