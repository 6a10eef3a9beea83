"""Views that ignore an input, and use another input or a loop whose options depend on it. The data is synthetic."""

import duckdb
import pytest
from support.browser import data

ORDERS = """
    SELECT DATE '2024-01-01' + (i * 7 % 360)::INT AS day, ['North', 'South', 'East'][1 + i % 3] AS region,
           'p' || (i % 3 + i // 3 % 2) AS product, (i % 20 * [1, 10, 100][1 + i % 3])::INT AS size
    FROM range(900) t(i)
"""
# With a daily range among its filters, the page evaluates a view. Without one, it is precomputed.
STRATEGIES = {"precomputed": "", "a query in the page": " and :day in when"}
SPRING = ("2024-03-01..2024-06-01", "day >= '2024-03-01' AND day < '2024-06-01'")


@pytest.fixture(params=STRATEGIES)
def open_page(request, project, build, visit):
    """`open_page(views)` gives the page with `when` set to the spring, and the SQL condition of the rows in `dated`."""

    def open_with(views, *, has_few_states=True):
        (project.root / "sources/S").mkdir(parents=True)
        duckdb.sql(ORDERS).write_parquet(str(project.root / "sources/S/orders.parquet"))
        dist = build(f"""
            publish "rows"
            orders = Table("S.orders")
            input when = DateRange(orders:day)
            input region = Dropdown(orders:region)
            regional = orders |> Where(:region in region)
            dated = orders |> Where(:region in region{STRATEGIES[request.param]})
            {views}
        """)
        is_live = bool(STRATEGIES[request.param])
        assert ("a query in the page" in project.run("explain").out) == (is_live or not has_few_states)
        return visit(dist / "index.html", f"when={SPRING[0]}"), SPRING[1] if is_live else "true"

    return open_with


def counts(key, condition):
    return dict(
        duckdb.sql(f"SELECT ({key})::VARCHAR, count(*) FROM ({ORDERS}) WHERE {condition} GROUP BY 1").fetchall()
    )


def shown(page, key, id_="chart", **inputs):
    page.evaluate("values => dmgen.set(values)", inputs)
    return {row[key]: row["count"] for row in data(page, id_) if row["count"]}


def test_a_selecting_chart_follows_a_dependent_drop_down(open_page):
    page, dated = open_page("""
        input product = Dropdown(dated:product)
        Bar(dated |> Where(:product in product), x = :region, y = Count(), select = region, id = "chart")
    """)
    for region, product in [("", ""), ("South", ""), ("South", "p1"), ("East", "p2"), ("", "p3"), ("North", "p1")]:
        expected = counts("region", f"{dated} AND '{product}' IN ('', product)")
        assert shown(page, "region", region=region, product=product) == expected


def test_a_selecting_chart_keeps_the_steps_of_a_dependent_range(open_page):
    views = """
        input size = Range(Where(regional, :size < 12 or :region == "East"):size)
        Bar(dated |> Where(:size in size), x = :region, y = Count(), select = region, id = "chart")
    """
    page, dated = open_page(views, has_few_states=False)
    for region, low, high in [("North", 3, 8), ("East", 100, 300)]:
        expected = counts("region", f"{dated} AND size >= {low} AND size < {high}")
        assert shown(page, "region", region=region, size=f"{low}..{high}") == expected


def test_a_chart_that_selects_dates_follows_a_drop_down_of_those_dates(open_page):
    page, _ = open_page("""
        input product = Dropdown(dated:product)
        Line(dated |> Where(:product in product), x = :day, y = Count(), select = when, id = "chart")
    """)
    for region, product in [("", ""), ("South", "p1"), ("", "p2")]:
        expected = counts("day", f"'{region}' IN ('', region) AND '{product}' IN ('', product)")
        assert shown(page, "day", region=region, product=product) == expected


def test_charts_in_a_loop_over_dependent_values(open_page):
    page, dated = open_page("""
        for product in Unique(dated:product) {
          own = dated |> Where(:product == product)
          Bar(own, x = :region, y = Count(), select = region, id = "chart")
          Line(own, x = Month(:day), y = Count(), id = "months")
          Histogram(own, x = :size, id = "bins")
        }
    """)
    for region, first in [("", "p0"), ("South", "p1"), ("East", "p2")]:
        assert shown(page, "region", region=region) == counts("region", f"{dated} AND product = '{first}'")
        expected = counts(
            "date_trunc('month', day)::DATE", f"{dated} AND product = '{first}' AND '{region}' IN ('', region)"
        )
        assert shown(page, "month", "months") == expected
        assert sum(row["count"] for row in data(page, "bins")) == sum(expected.values())


def test_periods_and_bins_with_a_dependent_input_outside_a_filter(open_page):
    page, dated = open_page("""
        input product = Dropdown(dated:product)
        Line(dated |> Derive(hit = :product in product) |> Where(:hit), x = Month(:day), y = Count(), id = "chart")
        Histogram(dated |> Derive(size = If(:product in product, :size, null)), x = :size, id = "bins")
    """)
    expected = counts("date_trunc('month', day)::DATE", f"{dated} AND region = 'South' AND product = 'p2'")
    assert shown(page, "month", region="South", product="p2") == expected
    assert sum(row["count"] for row in data(page, "bins")) == sum(expected.values())
