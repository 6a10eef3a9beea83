"""A grid's totals and subtotals, compared with DuckDB's ROLLUP. All the data is synthetic."""

import re
from datetime import date, timedelta
from random import Random

import duckdb
import pytest
from support.browser import ready, viz
from support.seeds import seeds

# Each column in the language, and in SQL.
AGGREGATES = {
    "total": ("Sum(:amount)", "sum(amount)"),
    "n": ("Count()", "count(*)"),
    "mean": ("Mean(:units)", "avg(units)"),
    "median": ("Median(:amount)", "median(amount::DOUBLE)"),
    "buyers": ("CountDistinct(:buyer)", "count(DISTINCT buyer)"),
    "spread": ("StdDev(:amount)", "stddev_samp(amount)"),
    "least": ("Min(:units)", "min(units)"),
    "large": ("Mean(:amount, where = :amount > 40)", "avg(amount) FILTER (amount > 40)"),
    "each": ("Sum(:amount) / Count()", "sum(amount) / count(*)"),
    "rounded": ("Round(Sum(:amount))", "round(sum(amount))"),
}
DERIVED = {
    "per_buyer": (":total / :buyers", "sum(amount) / count(DISTINCT buyer)"),
    "gap": ("100 * (:mean - :least)", "100 * (avg(units) - min(units))"),
    "net": (":total - 2 * :n", "sum(amount) - 2 * count(*)"),
    "guarded": ("If(:n > 0, :total / :n, 0)", "sum(amount) / count(*)"),
    "change": (":n / Abs(:total - 40 * :n)", "count(*) / nullif(abs(sum(amount) - 40 * count(*)), 0)"),
}
KEYS = "region, shop, kind"
# Each step after the `Group`, and the clause that keeps the same groups in SQL.
STEPS = [
    ("Sort(Desc(:total))", ""),
    ('Where(:kind != "b")', "HAVING kind IS DISTINCT FROM 'b'"),
    ("Where(:n >= 6)", "HAVING count(*) >= 6"),
    ("Top(9, by = :total)", f"ORDER BY sum(amount) DESC, {KEYS} LIMIT 9"),
]
FORMAT = 'Fields(format = "0.000000")'


def random_rows(random):
    return [
        {
            "day": str(date(2024, 1, 1) + timedelta(days=random.randrange(120))),
            "region": random.choice(["East", "West", None]),
            "shop": random.choice("PQR"),
            "kind": random.choice("abc"),
            "buyer": random.choice([None, *map("buyer {}".format, range(15))]),
            "amount": random.randrange(-2000, 10000) / 100,
            "units": random.choice([None, 1, 2, 7]),
        }
        for _ in range(200)
    ]


def database(rows):
    connection = duckdb.connect()
    connection.sql(
        "CREATE TABLE t (day DATE, region TEXT, shop TEXT, kind TEXT, buyer TEXT, amount DECIMAL(9, 2), units INT)"
    )
    connection.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?, ?)", [list(row.values()) for row in rows])
    return connection


def number(text):
    return None if text in ("–", "") else float(text.replace(",", ""))


def shown_totals(page):
    """The numbers of each line by the names of its groups. The grand total has none."""
    script = """rows => rows.map(row => [
        row.parentElement.localName === "tfoot" ? -1 : Number(row.style.getPropertyValue("--depth")),
        ...[...row.cells].map(cell => cell.textContent)])"""
    found, path = {}, []
    for depth, name, *texts in viz(page, "grid").locator("tbody tr, tfoot tr").evaluate_all(script):
        path = [*path[:depth], None if name.startswith(("(none)", "–")) else name] if depth >= 0 else []
        found[tuple(path)] = list(map(number, texts))
    return found


def assert_rollup(page, connection, rows, keys, columns):
    query = f"SELECT grouping({keys}), {keys}, {', '.join(columns)} FROM ({rows}) GROUP BY ROLLUP ({keys})"
    count = len(keys.split(","))
    expected = {
        tuple(row[: count - rolled_up.bit_count()]): [None if each is None else float(each) for each in row[count:]]
        for rolled_up, *row in connection.sql(query).fetchall()
    }
    shown = shown_totals(page)
    assert shown.keys() == expected.keys()
    for key, values in expected.items():
        assert shown[key] == pytest.approx(values, abs=2e-6), key


@pytest.mark.parametrize("seed", seeds(8))
def test_every_line_is_what_rollup_gives_for_the_rows_behind_the_grid(build, visit, seed):
    random = Random(seed)
    rows, (step, clause) = random_rows(random), STEPS[seed % len(STEPS)]
    derived = dict(random.sample(sorted(DERIVED.items()), 3))
    columns = AGGREGATES | derived
    shown = random.sample(sorted(columns), 8)
    is_in_page = seed // len(STEPS) % 2
    program = f"""
        publish "rows"
        input when = DateRange(t:day, step = "{"day" if is_in_page else "quarter"}")
        groups = t |> Where(:day in when)
          |> Group(:region, :shop, :kind, {", ".join(f"{name} = {dm}" for name, (dm, _) in AGGREGATES.items())})
          |> Derive({", ".join(f"{name} = {dm}" for name, (dm, _) in derived.items())}) |> {step}
        Grid(groups, columns = [:kind, :{", :".join(shown)}], {FORMAT}, groups = [:region, :shop], id = "grid")
    """
    page, connection = visit(build(program, t=rows) / "index.html"), database(rows)
    built = page.locator("table").inner_html()
    for when, test in {"2024-01-01..2024-04-01": "day < '2024-04-01'", "": "true"}.items():
        page.evaluate("when => dmgen.set({ when })", when)
        kept = f"SELECT {KEYS} FROM t WHERE {test} GROUP BY ALL {clause}"
        same = " AND ".join(f"t.{key} IS NOT DISTINCT FROM kept.{key}" for key in KEYS.split(", "))
        behind = f"SELECT t.* FROM t JOIN ({kept}) kept ON {same} WHERE {test}"
        assert_rollup(page, connection, behind, KEYS, [columns[name][1] for name in shown])
    assert page.locator("table").inner_html() == built


@pytest.mark.parametrize("name", ["total", "mean", "median", "buyers", "each"])
def test_a_pivot_has_the_totals_of_its_rows_and_its_columns(build, visit, name):
    rows, (dm, sql) = random_rows(Random(name)), AGGREGATES[name]
    program = f"""
        Grid(t |> Pivot(:region, :shop, columns = :kind, values = {dm}), {FORMAT},
          groups = :region, row_totals = true, id = "grid")
    """
    page = visit(build(program, t=rows) / "index.html")
    cells = [re.sub(r"\w+\([^()]*\)", rf"\g<0> FILTER (kind = '{kind}')", sql) for kind in "abc"]
    assert_rollup(page, database(rows), "FROM t", "region, shop", [*cells, sql])
    assert page.locator("th").all_text_contents() == ["Region / Shop", "A", "B", "C", "Total"]


@pytest.mark.parametrize("name", ["total", "mean", "median"])
def test_a_pivot_of_a_grouped_table_reaches_the_rows_behind_both(build, visit, name):
    rows, (dm, sql) = random_rows(Random(name)), AGGREGATES[name]
    program = f"""
        cells = t |> Group(:region, :shop, :kind, value = {dm}) |> Pivot(columns = :kind, values = :value)
        Grid(cells, {FORMAT}, groups = :region, id = "grid")
    """
    page = visit(build(program, t=rows) / "index.html")
    assert_rollup(page, database(rows), "FROM t", "region, shop", [f"{sql} FILTER (kind = '{k}')" for k in "abc"])


PAY = "team,grade,person,pay,rate,year\n" + "".join(
    f"{team},{grade},{person},{pay},{rate},2024\n"
    for team, grade, person, pay, rate in [
        ("A", "x", "Ann", 10, 2),
        ("A", "x", "Bob", 30, 2),
        ("A", "y", "Cy", 7771, 4),
        ("B", "x", "Ann", 50, 5),
        ("B", "x", "Di", 70, 5),
    ]
)
BY_GRADE = "Group(t, :team, :grade, n = Count(), s = Sum(:pay), m = Mean(:pay))"
WITH_RATE = (
    "Group(t, :team, n = Count(), s = Sum(:pay), m = Mean(:pay))"
    ' |> Lookup(Rows(["team", "rate"], ["A", 2], ["B", 3]), on = :team)'
)
LARGE = "Group(t, :team, :grade, n = Count()) |> Where(:n >= 2)"
SUMS = "Group(t, :team, :grade, s = Sum(:pay))"
ON = "on = [:team, :grade]"
TARGETS = 'Rows(["team", "target", "avg_pay"], ["A", 2000, 20], ["B", 2000, 60])'


def footer(site):
    row = re.search("<tfoot>(.*?)</tfoot>", (site / "index.html").read_text())[1]
    return re.findall("<td[^>]*>(.*?)</td>", row)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        # A cell that an `If` hides stays out of the totals, which would give it away.
        (f"{BY_GRADE} |> Select(:team, a = If(:n >= 2, :s, null), b = If(:n >= 2, :m, null))", ["160", "40"]),
        (f"{BY_GRADE} |> Select(:team, a = If(:n < 2, 0, :m), b = If(:n >= 2, :s, null) / :n)", ["40", "40"]),
        (f"{BY_GRADE} |> Select(:team, a = If(:n >= 2, 1, 0) * :s, b = If(:n >= 2, 1, 0) * :m)", ["160", ""]),
        (f"{BY_GRADE} |> Select(:team, a = Least(:s, 100), b = Least(:m, 100))", ["240", ""]),
        ("Group(t, :team, :grade, n = Count(), a = If(Count() >= 2, Median(:pay), null))", ["", "5", ""]),
        (f"{BY_GRADE} |> Where(:n >= 2) |> Select(:team, :s, :m)", ["160", "40"]),
        (f"{BY_GRADE} |> Select(:team, a = :s / If(:n >= 2, :n, null), b = :s / If(:n >= 2, :n, 0))", ["40", "40"]),
        (f"{BY_GRADE} |> Select(:team, a = If(:n >= 2, :s, null) - :m, b = :m + If(:n >= 2, :m, null))", ["120", "80"]),
        (
            "Group(t, :team, :grade, s = Sum(:pay))"
            f" |> Lookup({BY_GRADE} |> Where(:n >= 2) |> Select(:team, :grade, :n), on = [:team, :grade])"
            " |> Select(:team, a = :s / :n)",
            ["40"],
        ),
        (f"{SUMS} |> Lookup({LARGE}, {ON}) |> Select(:team, a = :s / (:n ?? 0))", ["40"]),
        (
            f"{SUMS} |> Lookup({LARGE}, {ON}) |> Derive(n = :n ?? 0) |> Select(:team, a = If(:n > 0, :s / :n, 0))",
            ["40"],
        ),
        (f"{SUMS} |> Lookup({LARGE} |> Group(:team, :grade, n = Sum(:n)), {ON}) |> Select(:team, a = :s / :n)", ["40"]),
        (f"{SUMS} |> Lookup({LARGE}, {ON}) |> Group(:team, :grade, a = Sum(:s) / Sum(:n)) |> Drop(:grade)", ["40"]),
        (
            f'{SUMS} |> Join(Union(Where({LARGE}, :team == "A"), Where({LARGE}, :team == "B")), {ON}, kind = "left")'
            " |> Select(:team, a = :s / :n)",
            [],
        ),
        # A join that tests no aggregate withholds nothing.
        (
            f"Group(t, :team, s = Sum(:pay)) |> Lookup({TARGETS} |> Group(:team, goal = Sum(:target))"
            ' |> Join(Rows(["team"], ["A"], ["B"]), on = :team), on = :team) |> Select(:team, a = :s - :goal)',
            ["3,931"],
        ),
        # A test that only avoids a division by zero hides nothing.
        (
            "Group(t, :team, :grade, s = Sum(:pay), k = Count(where = :pay < 99))"
            " |> Select(:team, a = :s / If(:k == 0, null, :k), b = :s / :k)",
            ["1,983", "1,983"],
        ),
        (f"{BY_GRADE} |> Select(:team, a = Abs(:s - 100 * :n))", ["7,911"]),
        ("Pivot(Unique(t, :team, :grade, :rate), :team, columns = :grade, values = :rate)", []),
        ('Sql("select team, geomean(pay) as g, last(pay) as l from {t} group by team")', []),
        ('Sql("select upper(team), sum(pay) filter (where pay < 99) as s from {t} group by all")', ["160"]),
        ('Sql("select substr(team, 1, 1) as k, sum(pay) as s from {t} group by 1")', ["7,931"]),
        (
            "Where(t, :pay > 40) |> Select(:team, :person, cost = :pay * :rate)"
            " |> Pivot(columns = :team, values = :cost)",
            ["31,084", "600"],
        ),
        # These do not add up.
        (
            "Where(t, :pay > 40) |> Select(:team, :person, win_rate = :pay)"
            " |> Pivot(columns = :team, values = :win_rate)",
            [],
        ),
        (f"Group(t, :team, m = Mean(:pay)) |> Lookup({TARGETS}, on = :team) |> Select(:team, a = :m - :target)", []),
        (
            f"Group(t, :team, m = Median(:pay)) |> Lookup({TARGETS} |> Group(:team, goal = Sum(:target)), on = :team)"
            " |> Select(:team, a = :m - :goal, b = :m / :goal)",
            [],
        ),
        (
            'Sql("select team, avg(pay) as m from {t} group by team")'
            f" |> Join({TARGETS}, on = :team) |> Select(:team, a = :m * :target)",
            [],
        ),
        (
            f"{BY_GRADE} |> Derive(r = Rank(order = :s), c = Sum(:s, order = :s)) |> Select(:team, :r, :c, :n)",
            ["", "", "5"],
        ),
        (f"{BY_GRADE} |> Derive(a = Share(:s), b = Share(:s, per = :team)) |> Select(:team, :a, :b)", ["1.000", ""]),
        ("Group(t, :team, :rate, last = Last(:pay), n = Count())", ["", "", "5"]),
        ("Select(t, :person, :year, :pay, each = :pay / :rate, product = :pay * :rate)", ["", "7,931", "", "31,764"]),
        ("Select(t, :person, :rate, avgPay = :pay, wages = :pay)", ["", "", "7,931"]),
        ('Sql("select team, count(*) as n, avg(pay) as m from {t} group by team")', []),
        (f"Union({BY_GRADE}, {BY_GRADE}) |> Select(:team, :s, :m, each = :s / :n)", ["15,862", "", "1,586"]),
        (
            "Group(t, :rate, m = Mean(:pay), d = CountDistinct(:person), s = Sum(:pay)) |> Complete(:rate)",
            ["1,586", "4", "7,931"],
        ),
        # A join repeats the sum of a team for each of its grades.
        (f"{BY_GRADE} |> Lookup(Group(t, :team, all = Sum(:pay)), on = :team) |> Select(:team, :all)", ["7,931"]),
        (
            "t |> Lookup(Unique(t, :person, bonus = 2 * :year), on = :person) |> Select(:team, :pay, :bonus)",
            ["7,931", ""],
        ),
        (
            "Join(Group(t, :team, a = Sum(:pay)), Group(t, :team, b = CountDistinct(:person)), on = :team)"
            " |> Derive(c = :a / :b)",
            ["7,931", "4", "1,983"],
        ),
        (f"{BY_GRADE} |> Select(:team, :grade, :s, :m) |> Unpivot(:s, :m) |> Select(:team, :value)", []),
        # A mean that is converted at a rate is still a mean.
        (f"{WITH_RATE} |> Select(:team, a = :m * :rate, b = :s / :n * :rate, c = :m * :n)", ["", "", "7,931"]),
        (
            'Group(t, :team, m = Mean(:pay), d = Median(:pay)) |> Lookup(Rows(["team", "rate", "units"], ["A", 2, 3],'
            ' ["B", 3, 1]) |> Group(:team, r = Sum(:rate), u = Sum(:units)), on = :team)'
            " |> Select(:team, a = :m * :r, b = :r / 100 * :d, c = :m * :u)",
            ["", "", "7,871"],
        ),
        (
            "Group(t, :team, s = Sum(:pay)) |> Lookup(Group(t, :team, r = Median(:rate)), on = :team)"
            " |> Select(:team, a = :s * :r)",
            ["16,222"],
        ),
    ],
)
def test_a_total_is_right_or_absent(build, table, expected):
    found = footer(build(f"Grid({table}, totals = true)", t=PAY))
    assert [re.sub(r"^(40)\.0+$", r"\1", each) for each in found[1:]] == expected


def test_a_stored_ratio_that_is_shown_as_a_percentage_is_that_of_the_sums(build):
    table = f"Join(t, {TARGETS}, on = :team) |> Select(:person, a = :pay / :target, b = :pay, c = :pay / :avg_pay)"
    site = build(f'Grid({table}, Fields(format = "0.00%"), totals = true)', t=PAY)
    assert footer(site) == ["Total", "79.31%", "", ""]


def test_the_total_of_a_ratio_leaves_out_the_groups_that_a_query_withholds(build):
    large = 'Sql("select team, grade, count(*) as n from {t} group by all having count(*) >= 2")'
    table = f"{SUMS} |> Lookup({large}, {ON}) |> Select(:team, a = :s / :n)"
    assert footer(build(f'Grid({table}, Fields(format = "0%"), totals = [:a])', t=PAY)) == ["Total", "4000%"]


def test_naming_a_column_settles_a_doubt_but_gets_no_wrong_sum(build, build_error):
    sql = 'Sql("select team, count(*) as n, avg(pay) as m from {t} group by team")'
    assert footer(build(f"Grid({sql}, totals = [:n])", t=PAY)) == ["Total", "5", ""]
    error = build_error(f"Grid({BY_GRADE} |> Derive(r = Rank(order = :s)), totals = [:r])", t=PAY)
    assert "index.dm:1:1" in error and "`Field(:r, total = Sum(:r))`" in error


@pytest.mark.parametrize(
    ("arguments", "values"),
    [("", "If(Count() >= 2, Mean(:pay), null)"), ("columns = [:team, :x], ", "Median(:pay)")],
)
def test_a_row_total_never_covers_a_hidden_cell(build_error, arguments, values):
    program = f"Grid(Pivot(t, :team, columns = :grade, values = {values}), {arguments}row_totals = true)"
    assert "total of these columns cannot be worked out" in build_error(program, t=PAY)


def test_a_row_total_of_means_covers_the_columns_on_display(build):
    means = "Group(t, :year, :person, m = Mean(:pay)) |> Pivot(columns = :person, values = :m)"
    site = build(f"Grid({means}, columns = [:year, :Ann, :Di], row_totals = true, totals = true)", t=PAY)
    assert footer(site) == ["Total", "30", "70", "43.33"]


@pytest.mark.parametrize(
    "table",
    [
        "Group(shown, :region, :shop, s = Sum(:amount), m = Mean(:units), n = Count())"
        " |> Derive(r = :s / :n, p = Share(:s))",
        "Pivot(shown, :region, :shop, columns = :kind, values = Mean(:amount))",
        "Group(shown, :shop, s = Sum(:amount), n = Count()) |> Derive(r = :s / :n)"
        ' |> Lookup(Unique(t, :shop, region = :shop == "P"), on = :shop)',
        "Select(shown, :region, :shop, :amount)",
    ],
)
def test_totals_need_no_consent_that_the_rows_do_not(build, visit, table):
    rows = random_rows(Random(1))
    program = """
        input when = DateRange(t:day, step = "day")
        shown = t |> Where({})
        Grid({}, groups = :region, rows = 500, id = "grid")
    """
    expected = shown_totals(visit(build(program.format(":day < @2024-03-09", table), t=rows) / "index.html"))
    page = visit(build(program.format(":day in when", table), t=rows) / "index.html", "when=..2024-03-09")
    ready(page)
    assert shown_totals(page) == expected and any(expected[()])


def test_a_total_has_no_sparkline_that_gives_away_a_hidden_point(build, visit):
    program = """
        input least = Choice([2, 1])
        safe = If(Count() >= least, Sum(:pay), null)
        Grid(t |> Group(:team, :grade, pay = safe), Sparkline(safe, by = :year), groups = :team, id = "g")
    """
    page = visit(build(program, t=PAY + "A,x,Ed,1,2,2025\nA,x,Flo,2,2,2025\n") / "index.html")
    assert "7,811" not in page.content() and "7,931" not in page.content()
    page.evaluate("dmgen.set({ least: 1 })")
    assert page.locator("tbody svg").count() and not page.locator("tfoot svg").count()


@pytest.mark.parametrize(
    ("table", "values", "fields"),
    [
        ("t", "Last(:pay)", ""),
        ("Unique(t, :team, :grade, :rate)", ":rate", ""),
        (
            "Unique(Derive(t, won = :rate), :team, :grade, :won)",
            ":won",
            'Fields(format = "percent"), ',
        ),
    ],
)
def test_a_row_total_of_balances_or_rates_must_list_its_columns(build, build_error, table, values, fields):
    grid = f"Grid(Pivot({table}, :team, columns = :grade, values = {values}), {fields}row_totals = "
    assert "list the columns that add up" in build_error(grid + "true)", t=PAY)
    assert ">Total<" in (build(grid + "[:x, :y])", t=PAY) / "index.html").read_text()
