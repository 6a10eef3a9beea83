"""The line that says how far a page's data runs."""

import re

import pytest

ORDERS = """ordered,due,born,shipped,region,n
2024-01-05,2024-09-01,1990-01-02,2024-01-07,North,1
2024-03-09,2024-10-02,1980-05-06,2024-03-11,North,2
2024-04-20,2024-11-03,2001-07-08,2024-04-22,South,3
"""
BY_MONTH = "Line(t, x = Month(:ordered), y = Count())"
RETURNS = {"sources/T/returns.csv": "day\n2024-02-02\n2024-02-17\n"}


def line(page):
    found = re.search(r'<p class="freshness">(.*?)</p>', page.read_text(), re.DOTALL)
    return found and found[1]


@pytest.mark.parametrize(
    ("program", "day"),
    [
        (BY_MONTH, "Apr 20, 2024"),
        ("Value(Count(t), trend = t |> Group(month = Month(:shipped), n = Count()))", "Apr 22, 2024"),
        ("Grid(t)", "Apr 20, 2024"),
        ("input when = DateRange(t:ordered)\nLine(Where(t, :ordered in when), x = :shipped, y = :n)", "Apr 20, 2024"),
        (
            'input r = Dropdown(t:region, default = "North")\nLine(Where(t, :region in r), x = :ordered, y = :n)',
            "Apr 20, 2024",
        ),
        ('Line(Where(t, :region == "North"), x = :ordered, y = :n)', "Mar 9, 2024"),
        ('input g = Choice(["Month", "Week"])\nBar(t, x = Period(:ordered, g), y = Count())', "Apr 20, 2024"),
        (f"Freshness(t:shipped)\n{BY_MONTH}", "Apr 22, 2024"),
        (f"Freshness(@2024-06-01)\n{BY_MONTH}", "Jun 1, 2024"),
        (f"Freshness(false)\n{BY_MONTH}", None),
        ("Value(Count(t))", None),
        ("Bar(t, x = Year(:born), y = Count())\nLine(t, x = :due, y = :n)", None),
        ("Bar(t |> Top(1, by = -:n), x = :ordered, y = :n)", None),
        (f"input on = Toggle()\nValue(1)\nif on {{ {BY_MONTH} }}", None),
    ],
)
def test_the_date_is_that_of_the_column_that_the_page_goes_by(build, program, day):
    assert line(build(program, t=ORDERS) / "index.html") == (day and f"Data through {day}")


def test_dates_in_the_future_do_not_count_and_the_clock_changes_nothing_else(build, project):
    assert line(build(BY_MONTH, t=ORDERS, flags=["--now", "2024-04-01"]) / "index.html") is None
    sites = [project.files(build(BY_MONTH, t=ORDERS, flags=["--now", now])) for now in ("2024-04-20", "2031-01-01")]
    assert sites[0] == sites[1]


def test_tables_that_differ_are_named_with_the_oldest_first(build):
    site = build(f'{BY_MONTH}\nBar(Table("T.returns"), x = Week(:day), y = Count())', RETURNS, t=ORDERS)
    assert line(site / "index.html") == "T.returns through Feb 17, 2024 · T.t through Apr 20, 2024"


def test_a_table_of_months_is_fresh_through_its_month(build):
    site = build("Line(t)", t="month,n\n2024-01,1\n2024-02,2\n2024-03,2\n")
    assert line(site / "index.html") == "Data through Mar 2024"


def test_the_date_is_in_the_locale_and_the_time_zone_of_the_site(build):
    settings = {"dmgen.toml": 'locale = "de"\ntimezone = "Europe/Berlin"'}
    site = build("Line(t)", settings, t="at,n\n2024-12-01T10:00:00Z,1\n2024-12-30T23:30:00Z,2\n")
    assert "31. Dez. 2024" in line(site / "index.html")


def test_rows_that_a_rule_hides_do_not_count(build):
    rule = {"sources/T/service.toml": "[tables.t]\nrows = ':region == \"North\"'\n"}
    assert line(build(BY_MONTH, rule, t=ORDERS) / "index.html") == "Data through Mar 9, 2024"


def test_pages_for_each_value_share_the_date_of_the_rows_that_have_a_page(build):
    program = """
        page "{n}" at "n/{n}" for n in [1, 2] { Line(Where(t, :n == n), x = :ordered, y = :n) }
        page "own {n}" at "own/{n}" for n in [1, 2] { Freshness(Where(t, :n == n):ordered); Value(n) }
    """
    site = build(program, t=ORDERS)
    days = [line(site / path / "index.html").removeprefix("Data through ") for path in ("n/1", "n/2", "own/1", "own/2")]
    assert days == ["Mar 9, 2024", "Mar 9, 2024", "Jan 5, 2024", "Mar 9, 2024"]


def test_a_page_overrides_its_program(build):
    program = 'Freshness(t:shipped)\npage "A" at "a" { Value(1) }\npage "B" at "b" { Freshness(false); Value(1) }'
    site = build(program, t=ORDERS)
    assert [line(site / name / "index.html") for name in "ab"] == ["Data through Apr 22, 2024", None]


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("Freshness(t:n)", "needs a date or time"),
        ("Card { Freshness(t:ordered) }", "covers whole pages"),
        ("input r = Dropdown(t:region)\nFreshness(Where(t, :region in r):ordered)", "cannot depend on the input `r`"),
        ("Freshness(t:born)", "is private"),
    ],
)
def test_a_wrong_freshness_is_an_error(build_error, program, message):
    assert message in build_error(program, {"sources/T/service.toml": '[tables.t]\nprivate = ["born"]\n'}, t=ORDERS)


def test_each_side_of_a_join_has_its_own_date(build):
    program = """
        regions = Table("T.regions")
        input when = DateRange(regions:opened, step = "month")
        Line(t |> Join(regions, on = :region) |> Where(:opened in when), x = Month(:ordered), y = Count())
    """
    files = {"sources/T/regions.csv": "region,opened\nNorth,2021-02-03\nSouth,2022-12-24\n"}
    text = line(build(program, files, t=ORDERS) / "index.html")
    assert re.findall(r"T\.\w+|\w+ \d+, \d+", text) == ["T.regions", "Dec 24, 2022", "T.t", "Apr 20, 2024"]
