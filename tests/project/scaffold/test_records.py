"""`dmgen init --from` writes a dashboard that builds, whatever the file holds, and that shows no single row.

All the data here is synthetic.
"""

import json
import random
import re
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import pytest
from support.paths import REPOSITORY
from support.starters import evaluate, published, start, titles, write_csv

from dmgen.project.scaffold.dashboard.group_charts import Summary, category_chart
from dmgen.project.scaffold.dashboard.group_sizes import PooledCategory

SAMPLES = REPOSITORY / "sources"
FILES = {
    "odd {name} (2).csv": 'in,"a ""b"" {c}",Amount,amount ,rows\n' + "x,p,k,1,u\ny,q,l,2,v\n" * 3,
    "ambiguous.csv": "day,n,zip\n03/04/2017,1,02134\n05/06/2017,2,02134\n05/06/2017,oops,10001\n",
    "no rows.csv": "a,b\n",
    "nested.jsonl": '{"year": 2016, "user": {"id": 1}, "ok": true, "x": 1e-3}\n{"year": 2017, "ok": false, "x": NaN}\n'
    * 2,
    "odd pooled.csv": '"a ""b"" {c}",in,ok,Total\n'
    + "".join(
        f'"{"x{y}" if n < 9 else "Other" if n < 15 else n}",{"pq"[n % 2] if n else "z"},{n > 0},{n}\n'
        for n in range(19)
    ),
    "extremes.csv": "x,y,z\n" + "".join(f"{n}e300,{n}e-12,{'inf' if n % 9 else n}\n" for n in range(-30, 30)),
    "empty.log": "",
    "odd series.csv": '"the ""year"" {a}",the month,in {country},"a\nb"\n'
    + "".join(f'{2020 + n // 24},{n // 2 % 12 + 1},"{{x}}""{n % 2}",{n}.5\n' for n in range(72)),
    "ancient.csv": "Entity,Year,Population\n"
    + "".join(f"{e},{y},{y + 9000}\n" for e in "AB" for y in (-5000, 0, 2000)),
    "last year empty.csv": "country,year,rate,other\nA,2020,1.5,\nA,2021,2.5,\nA,2022,,1\nB,2020,3.5,\nB,2021,,2\n",
}


@pytest.mark.slow
def test_the_dashboard_has_filters_figures_and_charts_of_all_the_rows(project, tmp_path):
    rows = [(date(2023, 1, 1) + timedelta(n // 12), "NS"[n % 2], ["tea", "jam", "figs"][n % 3], n) for n in range(8760)]
    program, site = published(project, tmp_path, "day,region,item,amount", rows)
    wanted = ["Dropdown(rows:region", "DateRange(rows:day", "Bar(shown, x = Month(:day), y = Total(:amount)"]
    assert [part for part in wanted if part not in program] == []
    assert f"{sum(range(8760)):,}" in site


@pytest.mark.slow
def test_a_staff_file_reveals_no_person(project, tmp_path):
    generator = random.Random(1)
    staff = [
        (
            f"Person{n:02}",
            ["Sales", "Support", "Finance"][n % 3] if n else "Executive",
            generator.randrange(40_000, 90_000) if n else 912_345,
            date(1960, 1, 1) + timedelta(generator.randrange(14_000)),
            "Rareitis" if n == 7 else ["none", "asthma"][n % 2],
            f"sk{generator.getrandbits(64):x}",
        )
        for n in range(40)
    ]
    _, site = published(project, tmp_path, "name,department,salary,dob,diagnosis,api_key", staff)
    secrets = ["Executive", "Rareitis", *(str(row[column]) for row in staff for column in (0, 2, 3, 5))]
    assert [secret for secret in secrets if re.search(rf"(?<![\w.]){secret}\b", site)] == []
    assert all(word in site for word in ("Sales", "Support", "Finance", "Mean salary by department"))


def test_repeated_identifiers_are_not_categories(project, tmp_path):
    payroll = [
        (f"Person{n}", f"p{n}@example.org", f"10.0.0.{n}", f"E{n}x", ["Red", "Blue"][n % 2], 3000 + 17 * n)
        for n in range(8)
    ]
    _, site = published(project, tmp_path, "who,contact,host,staff_id,team,salary", payroll * 12)
    assert [row[column] for row in payroll for column in range(4) if row[column] in site] == []
    assert "Mean salary by team" in site


def test_a_few_repeated_people_are_not_a_category(project, tmp_path):
    people = ["Priya Raman", "John Smith", "Olga Petrova", "Grace Hill"]
    modes = ["Standard Class", "Same Day", "First Class"]
    rows = [(people[n % 4], ["ana", "bert"][n % 2], f"Zed{n % 5}", modes[n % 3], n) for n in range(240)]
    _, site = published(project, tmp_path, "lead,patient,Customer Name,mode,cost", rows)
    assert [word for word in [*people, "bert", "Zed"] if re.search(rf"\b{word}", site)] == []
    assert "Total cost by mode" in site


@pytest.mark.slow
@pytest.mark.parametrize(("key", "people"), [("emp_no", 30), ("id", 30), ("emp_no", 7)])
def test_the_many_rows_of_one_person_are_not_a_group(project, tmp_path, key, people):
    staff = [
        (n, ["Sales", "Support", "Finance"][n % 3] if n else "Executive", 40_007 + 1013 * n if n else 912_345, born)
        for n in range(people)
        for born in [date(1960 + n, 5, 5)]
    ]
    rows = [(date(2023, month, 1), *person) for month in range(1, 13) for person in staff]
    _, site = published(project, tmp_path, f"month,{key},department,salary,dob", rows)
    assert [secret for secret in ("Executive", "912345", "41020") if secret in site] == []
    assert ("Mean salary by department" if people > 7 else "Mean salary by month") in site


@pytest.mark.slow
def test_a_measure_is_not_left_out_for_its_name(project, tmp_path):
    rows = [(land, year, year % 7, year % 5) for land in "ABC" for year in range(2000, 2010)]
    _, site = published(project, tmp_path, "Entity,Year,Births,Emails sent", rows)
    assert ("Births by year" in site, "Emails sent by year" in site) == (True, True)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_no_published_sum_covers_or_omits_only_a_few_rows(project, tmp_path, seed):
    """Each row's amount is a different bit, so a published sum identifies its rows."""
    generator, unit = random.Random(seed), 10_007

    def skewed(values):
        return generator.choices(values, [4**-rank if seed % 2 else 1 for rank in range(len(values))])[0]

    rows = [
        (skewed("abc"), skewed(["p", "q", ""]), f"2020-{skewed(range(1, 5)):02}-{n % 28 + 1:02}", unit << n)
        for n in range(36)
    ]
    rows = [(*row[:3], "" if generator.random() < 0.15 else row[3]) for row in rows]
    _, site = published(project, tmp_path, "team,site,day,amount", rows)
    numbers = {int(each) for each in re.findall(r"(?<![\w.])[1-9]\d{4,}(?![\w.])", site)}
    groups = {number // unit for number in numbers if number % unit == 0}
    everyone = sum(row[3] or 0 for row in rows) // unit
    assert len(groups) > 2
    assert [bin(part) for group in groups for part in (group, everyone & ~group) if 0 < part.bit_count() < 3] == []


@pytest.mark.parametrize("name", FILES)
def test_awkward_files(project, tmp_path, name):
    (tmp_path / name).write_text(FILES[name])
    start(project, tmp_path / name)
    assert project.build()["pages"] >= 1


def test_an_access_log(project):
    assert '"Not found"' in start(project, SAMPLES / "Hexarc" / "log.log")
    with (project.root / "sources/Data/log.log").open("a") as log:
        log.write('192.0.2.1 - - [30/Jul/2017:10:00:00 +0000] "GET /reset/s3cr3t HTTP/1.1" 404 9 "-" "curl"\n')
    project.build()
    assert b"/favicon.ico" in (project.dist / "index.html").read_bytes()
    assert not any(b"s3cr3t" in content for content in project.files().values())


def test_a_database_gets_a_page_for_each_table(project, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as database:
        database.executescript("CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS VALUES (1), (2)")
    start(project, tmp_path / "shop.sqlite")
    project.build()
    assert (project.dist / "a" / "index.html").exists()


def test_the_front_page_is_that_of_the_table_with_the_most_to_show(project, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as database:
        database.executescript("""
            CREATE TABLE links (a_id, b_id); INSERT INTO links VALUES (1, 2), (1, 3), (2, 3), (3, 4);
            CREATE TABLE OrderLine (item, reports_to, quantity, unit_cost, total_cost);
            INSERT INTO OrderLine VALUES ('nail', 1, 1, 2, 2), ('saw', 2, 3, 4, 12), ('awl', 2, 1, 3, 3)""")
    program = start(project, tmp_path / "shop.sqlite")
    assert re.findall('page "(.*)"', program) == ["Order line", "Links"]
    figures = [("Total", "total_cost"), ("Total", "quantity"), ("Average", "unit_cost")]
    assert re.findall(r"Value\((\w+)\(rows:(\w+)", program) == figures
    project.build()


@pytest.mark.parametrize(
    "name", ["Rank", "rank_2023", "zip", "Country Code", "userid", "order_no", "latitude", "Year built", "naics", "#"]
)
def test_a_number_that_is_not_a_measure(project, tmp_path, name):
    first = {"latitude": 10, "Year built": 1950}.get(name, 10_000)
    rows = [(first + n * 7 % 50, "xy"[n % 2], n * n % 17 + 0.5) for n in range(60)]
    program = start(project, write_csv(tmp_path / "t.csv", f"{name},kind,weight", rows))
    assert set(re.findall(r"(?:Total|Average)\(\w*:([^)]*)\)", program)) == {"weight"}


def test_only_amounts_are_summed(project, tmp_path):
    header = '"Fertility rate, total",Price index,revenue,Number of visits'
    program = start(project, write_csv(tmp_path / "t.csv", header, [[n * n % 23 + 2] * 4 for n in range(40)]))
    assert titles(program)[1:5] == [
        "Total revenue",
        "Total number of visits",
        "Mean fertility rate, total",
        "Mean price index",
    ]


@pytest.mark.parametrize(
    "name", ["Cost / conv.", "sleep_total", "resolution_hours", "quantity_on_hand", "project_budget"]
)
def test_a_rate_a_duration_a_stock_or_a_repeated_amount_is_not_summed(project, tmp_path, name):
    rows = [
        (f"p{n % 10}", date(2024, 1, 1) + timedelta(n // 2), 5 + (n % 10 if "budget" in name else n) ** 2)
        for n in range(60)
    ]
    program = start(project, write_csv(tmp_path / "t.csv", f"project_id,day,{name}", rows))
    assert re.findall(r"Value\((\w+)", program) == ["Count", "Average"]


def test_an_order_s_total_is_counted_once(project, tmp_path):
    orders = [(1000 + n, date(2024, 1, 1) + timedelta(n // 4), "NS"[n % 2], 50 + n * n % 89) for n in range(120)]
    rows = [
        (*order, item, 1 + order[0] % 7 % len(item))
        for order in orders
        for item in ["tea", "figs", "jam"][: 1 + order[0] % 3]
    ]
    program = start(project, write_csv(tmp_path / "t.csv", "order_id,day,region,order_total,product,quantity", rows))
    assert evaluate(project, program, "Total(rows:order_total)") == sum(order[3] for order in orders)
    assert {"Order total by region", "Total quantity by product"} <= set(titles(program))
    assert "Dropdown(rows:product" not in program


def test_income_is_not_added_to_expenses(project, tmp_path):
    rows = [(*[("Income", "Fees"), ("Expense", "Rent"), ("Expense", "Travel")][n % 3], n * n % 97) for n in range(60)]
    program = start(project, write_csv(tmp_path / "t.csv", "type,category,amount", rows))
    figures = [evaluate(project, program, each) for each in re.findall(r"Value\((Total.*?), title", program)]
    assert figures == [sum(row[2] for row in rows if row[0] == side) for side in ("Expense", "Income")]
    project.build()


def test_tickets_are_counted_before_they_are_timed(project, tmp_path):
    rows = [(n, date(2024, 1, 1) + timedelta(n // 5), n * n % 31 + 0.5) for n in range(100)]
    program = start(project, write_csv(tmp_path / "tickets.csv", "ticket_id,opened,resolution_hours", rows))
    assert titles(program)[:4] == ["Tickets", "Mean resolution hours", "Tickets by day", "Mean resolution hours by day"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, ["changeme", "letmein"]) for name in ("smtp_pass", "pwd", "dbPasswd", "client_secret_old", "value")),
        ("pin", [4711, 9042]),
        ("smtp", ["Winter2024!", "Tr0ub4dor"]),
    ],
)
def test_a_repeated_secret_is_not_a_category(project, tmp_path, name, values):
    rows = [(values[n % 2], "xyz"[n % 3], n * n) for n in range(30)]
    program = start(project, write_csv(tmp_path / "t.csv", f"{name},kind,sent", rows))
    assert (f":{name}" in program, ":kind" in program) == (False, True)


def test_the_figures_are_shown_once(project, tmp_path):
    rows = [("abcd"[n % 4], "pqrs"[n // 4 % 4], "uvwx"[n // 6], n * n) for n in range(24)]
    program = start(project, write_csv(tmp_path / "t.csv", "kind,tier,zone,amount", rows))
    assert "## In detail" in program
    assert titles(program).count("Total amount") == 1


def test_amounts_in_different_currencies_are_not_added(project, tmp_path):
    rows = [(f"o{n}", "EUR" if n % 3 else "JPY", n if n % 3 else 1000 * n) for n in range(30)]
    program = start(project, write_csv(tmp_path / "t.csv", "order_id,currency,amount", rows))
    assert evaluate(project, program, "Total(rows:amount)") == sum(row[2] for row in rows if row[1] == "EUR")
    project.build()


def test_nested_fields_are_charted(project, tmp_path):
    events = [
        {"id": n, "at": 1_699_920_000_000 + n * 7_200_000, "order": {"amount": n % 9, "shop": {"region": "NS"[n % 2]}}}
        for n in range(120)
    ]
    (tmp_path / "events.json").write_text(json.dumps(events))
    program = start(project, tmp_path / "events.json")
    assert {"Total amount by day", "Total amount by region"} <= set(titles(program))
    assert evaluate(project, program, "Min(Day(rows:at))") == "2023-11-14"
    project.build()


@pytest.mark.slow
def test_a_map_shows_squares_and_no_lone_point(project, tmp_path):
    points = [(10 + n % 5 + 0.123, 50 + n // 5 % 4 + 0.123) for n in range(100)] + [(17.777, 58.777)]
    features = [
        {"type": "Feature", "properties": {"mag": n % 7}, "geometry": {"type": "Point", "coordinates": point}}
        for n, point in enumerate(points)
    ]
    (tmp_path / "quakes.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    program = start(project, tmp_path / "quakes.geojson")
    squares = evaluate(project, program, re.search(r"(?s)Map\((.*?),\s+size =", program)[1])
    assert [square["count"] for square in squares] == [5] * 20
    project.build()


@pytest.mark.slow
@pytest.mark.parametrize("has_lone_row", [False, True])
def test_no_date_preset_singles_out_a_row(project, tmp_path, has_lone_row):
    rows = [(f"o{n}", date(2021, 1, 1) + timedelta(n // 4), 10) for n in range(4 * 730)]
    rows += [("last", date(2023, 1, 1), 987_654)] * has_lone_row
    program, site = published(project, tmp_path, "order_id,day,amount", rows)
    assert ("DateRange(" in program, "compare = when - 1y" in program) == (not has_lone_row,) * 2
    assert "987654" not in site


@pytest.mark.slow
def test_a_foreign_key_brings_in_things_and_no_people(project, tmp_path):
    shop = tmp_path / "shop"
    write_csv(shop / "products.csv", "id,name,price", [(1, "tea", 2), (2, "jam", 3)])
    write_csv(shop / "customers.csv", "id,name,country", [(n, f"Zed{n}", ["Peru", "Chad"][n % 2]) for n in range(12)])
    orders = [(n, n % 12, n // 12 % 2 + 1, n % 7 + 1) for n in range(96)]
    write_csv(shop / "orders.csv", "id,customer_id,product_id,amount", orders)
    program = start(project, shop)
    assert {"Total amount by product", "Total amount by country"} <= set(titles(program))
    project.build()
    assert not any(
        b"Zed" in content for name, content in project.files().items() if "assets/" not in name or "data-" in name
    )


@pytest.mark.parametrize(
    ("name", "aggregate"),
    [
        ("gdpPercap", "Average"),
        ("gdp_pc", "Average"),
        ("cost_perhead", "Average"),
        ("PC sales", "Total"),
        ("Freq", "Total"),
    ],
)
def test_only_a_figure_for_the_whole_is_summed(project, tmp_path, name, aggregate):
    program = start(project, write_csv(tmp_path / "t.csv", name, [[n * n % 23 + 2] for n in range(40)]))
    assert re.findall(r"Value\((\w+)", program) == ["Count", aggregate]


def test_money_leads_a_wide_table(project, tmp_path):
    header = "num_children,total_credit_lines,age,annual_income,loan_amount,interest_rate,paid_total,paid_fees,term"
    program = start(project, write_csv(tmp_path / "t.csv", header, [[n * n % 23 + 2] * 9 for n in range(40)]))
    assert titles(program)[1:5] == ["Total loan amount", "Paid total", "Mean annual income", "Mean interest rate"]


def test_equal_counts_are_not_charted(project, tmp_path):
    rows = [("ab"[n % 3 % 2], f"Town{n % 40}") for n in range(400)]
    program = start(project, write_csv(tmp_path / "t.csv", "kind,city", rows))
    assert titles(program) == ["Rows", "Rows by kind"]


def test_a_subtitle_says_how_the_named_values_were_chosen():
    category = PooledCategory("city", 12, ["a"], has_long_tail=True, is_ranked_by_sum=True)
    chart = category_chart(category, Summary("Rows"), Summary("Total cost"), keeps_order=False)
    assert "The 11 largest by total cost" in chart.arguments["subtitle"]


def test_a_stray_cell_is_not_copied_into_the_program(project, tmp_path):
    rows = [(date(2024, 1, 1) + timedelta(n) if n != 17 else "ZQX", n * n) for n in range(60)]
    program = start(project, write_csv(tmp_path / "t.csv", "day,cost", rows))
    assert ('# The column "day"' in program, "ZQX" in program) == (True, False)


def test_a_count_that_never_changes_has_a_total(project, tmp_path):
    program = start(project, write_csv(tmp_path / "t.csv", "Page,Views", [(f"/p{n}", 2) for n in range(20)]))
    assert evaluate(project, program, re.search(r"Value\((Total.*?), title", program)[1]) == 40


def test_a_count_of_at_most_one_is_no_share(project, tmp_path):
    rows = [(n % 2, n % 3 % 2) for n in range(20)]
    program = start(project, write_csv(tmp_path / "t.csv", "yoyos,survived", rows))
    assert titles(program)[1:3] == ["Mean yoyos", "Share survived"]


def test_a_lone_blank_is_pooled_under_a_true_name(project, tmp_path):
    rows = [("" if n == 7 else "no" if n % 3 else "yes", n * n) for n in range(30)]
    assert '"yes or blank"' in start(project, write_csv(tmp_path / "t.csv", "jail,cost", rows))
