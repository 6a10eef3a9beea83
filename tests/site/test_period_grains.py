"""`Period(:d, grain)`: each view follows the chosen grain as if the program had written `Month(:d)` or the like."""

import random
from collections import Counter
from datetime import date, timedelta

import pytest
from support.browser import cells, data, marks, ready, served, viz
from support.stored_tables import published_text

_RANDOM = random.Random(5)
# There are no rows in May 2023.
DAYS = [day for day in (date(2023, 1, 11) + timedelta(n) for n in range(430)) if (day.year, day.month) != (2023, 5)]
ROWS = [(day, _RANDOM.choice("ab"), _RANDOM.randint(1, 99)) for day in DAYS]
TABLE = "day,kind,n\n" + "".join(f"{day},{kind},{n}\n" for day, kind, n in ROWS)
STARTS = {
    "Day": lambda day: day,
    "Week": lambda day: day - timedelta(day.weekday()),
    "Month": lambda day: day.replace(day=1),
    "Quarter": lambda day: date(day.year, (day.month - 1) // 3 * 3 + 1, 1),
    "Year": lambda day: date(day.year, 1, 1),
}
GRAIN = 'input grain = Choice(["Month", "Day", "Week", "Quarter", "Year"])\n'
VIEWS = """
totals = shown |> Group(p = PERIOD, n = Sum(:n))
function Trend(rows) { Line(rows, x = :p, y = :n, id = "line") }
Row(widths = [2, 1]) {
  Bar(shown, x = PERIOD, y = Sum(:n), title = "Sales")
  Value(Mean(totals:n), trend = totals:n, id = "mean")
}
Trend(totals)
Layer(Bar(totals, id = "layer"), Rule(y = Mean(totals:n)), id = "layers")
Grid(totals |> Complete(:p) |> Derive(before = Lag(:n, order = :p)), id = "grid")
Grid(shown |> Derive(p = PERIOD) |> Pivot(:kind, columns = :p, values = Sum(:n)), id = "pivot")
Markdown("The last is **{Max(totals:p)}**.", id = "text")
"""
IDS = ("sales", "mean", "line", "layers", "grid", "pivot", "text")


def totals(grain, first=date.min, end=date.max):
    sums = Counter()
    for day, _, n in ROWS:
        if first <= day < end:
            sums[STARTS[grain](day)] += n
    return [sums[start] for start in sorted(sums)]


def choose(page, **inputs):
    page.evaluate("inputs => dmgen.set(inputs)", inputs)


def shown(page):
    """The text, the rows and the marks of each view."""
    texts = {id_: viz(page, id_).inner_text() for id_ in IDS}
    return texts, {id_: data(page, id_) for id_ in (*IDS, "layer")}, marks(page, "sales")


@pytest.mark.slow
def test_each_view_equals_that_of_a_program_with_a_fixed_grain(build, visit):
    fixed = {
        f"sites/{name}.dm": f'shown = Table("T.t")\n{VIEWS.replace("PERIOD", f"""Period(:day, "{name}")""")}'
        for name in STARTS
    }
    dist = build(f"{GRAIN}shown = t\n{VIEWS.replace('PERIOD', 'Period(:day, grain)')}", fixed, t=TABLE)
    page = visit(dist / "index.html")
    for name in STARTS:
        choose(page, grain=name)
        assert shown(page) == shown(visit(dist / name / "index.html"))
        assert [row["sum_n"] for row in data(page, "sales")] == totals(name)


def test_a_constant_grain_is_the_function_of_that_name(project):
    for name in (*STARTS, "Hour"):
        moment = "@2017-07-04T10:30:00"
        assert project.query(f'Period({moment}, "{name.upper()}")') == project.query(f"{name}({moment})")


@pytest.mark.parametrize("flags", [(), ("--single-file",)])
def test_it_follows_a_daily_range_that_the_page_evaluates(build, visit, flags):
    program = """
    input when = DateRange(t:day, step = "day")
    by_period = t |> Where(:day in when) |> Group(Period(:day, grain), n = Sum(:n))
    Bar(by_period, id = "bars")
    Grid(by_period, id = "grid")
    """
    page = visit(build(GRAIN + program, t=TABLE, flags=flags) / "index.html", "grain=Quarter")
    assert cells(page, "grid")[0][0] == "Q1 2023"
    for name in STARTS:
        choose(page, grain=name, when="2023-02-15..2024-01-20")
        expected = totals(name, date(2023, 2, 15), date(2024, 1, 20))
        assert [row["n"] for row in data(page, "bars")] == [row["n"] for row in data(page, "grid")] == expected
        assert viz(page, "bars").locator("svg .mark-rect.role-mark > path").count() == len(expected)
    assert "Incomplete years: 2023 and 2024" in viz(page, "bars").inner_text()


def test_the_page_holds_the_drawing_and_the_rows_of_the_default_grain_only(build):
    dist = build(GRAIN + 'Bar(t, x = Period(:day, grain), y = Sum(:n), id = "bars")', t=TABLE)
    html = (dist / "index.html").read_text()
    assert html.count('data-viz="bars"') == html.count('class="marks"') == 1
    assert "2023-03-01" in html
    assert "2023-03-06" not in html


def test_the_chosen_grain_survives_back_and_refresh(build, visit):
    with served(build(GRAIN + 'Grid(t |> Group(Period(:day, grain), n = Sum(:n)), id = "g")', t=TABLE)) as url:
        page = visit(url)
        choose(page, grain="Year")
        choose(page, grain="Quarter")
        page.go_back()
        ready(page)
        page.evaluate("dmgen.refresh()")
        assert [row[0] for row in cells(page, "g")] == ["2023", "2024"]


def test_a_loop_variable_can_be_the_grain(build, visit):
    program = """
    function Both() { for g in ["quarter", "year"] { Grid(Unique(Period(t:day, g)), id = "g") } }
    page "Both" at "both" { If(true, Both(), Both()) }
    page "{g}" at "{g}" for g in ["quarter", "year"] { Grid(Unique(Period(t:day, g)), id = "g") }
    """
    dist = build(program, t=TABLE)
    page = visit(dist / "both" / "index.html")
    assert (cells(page, "g")[0], cells(page, "g-2")[0]) == (["Q1 2023"], ["2023"])
    assert cells(visit(dist / "year" / "index.html"), "g") == [["2023"], ["2024"]]


def test_the_length_of_a_range_can_choose_the_grain(build, visit):
    program = """
    publish "all groups"
    input when = DateRange(t:day, step = "day")
    grain = If(Diff(when:start, when:end, "day") <= 31, "day", "month")
    Bar(t |> Where(:day in when), x = Period(:day, grain), y = Sum(:n), id = "bars")
    """
    page = visit(build(program, t=TABLE) / "index.html")
    for name, end in (("Day", date(2023, 2, 20)), ("Month", date(2023, 9, 20))):
        choose(page, when=f"2023-02-10..{end}")
        assert [row["sum_n"] for row in data(page, "bars")] == totals(name, date(2023, 2, 10), end)


def test_conditions_titles_options_and_prints_take_periods(build, visit, project):
    program = """
    periods = Unique(Period(t:day, grain))
    check Count(periods) > 1
    print Count(periods)
    Card("{Count(periods)} periods", id = "card") {
      input which = Dropdown(ToText(periods))
      if Count(periods) < 3 { Value(Sum(t:n, where = ToText(Period(:day, grain)) in which), id = "few") }
    }
    """
    page = visit(build(GRAIN + program, t=TABLE) / "index.html")
    assert data(page, "few") == []
    choose(page, grain="Year", which="2024")
    assert viz(page, "card").locator("h2").first.inner_text() == "2 periods"
    assert data(page, "few") == [{"value": totals("Year")[1]}]
    assert project.run("run", "sites/index.dm").out.split() == [str(len(totals("Month")))]


def test_a_grain_that_an_if_rules_out_is_neither_checked_nor_published(build, project):
    program = """
    if grain in ["Month", "Quarter"] {
      Grid(t |> Group(p = Period(:day, grain), n = Sum(:n)) |> Derive(before = Lag(:n, 3mo, order = :p)))
    }
    """
    build(GRAIN + program, t=TABLE)
    text = published_text(project.files())
    assert "2023-04-01" in text
    assert "2023-03-06" not in text


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ('input g = Choice(["month", "fortnight"])\nBar(t, x = Period(:day, g), y = Count())', '"fortnight".'),
        ("Bar(t, x = Period(:day, :kind), y = Count())", "changes from row to row"),
        (GRAIN + "input p = Dropdown(Period(t:day, grain))", "`ToText(Period(...))`"),
        (
            GRAIN + "t |> Group(p = Period(:day, grain), n = Count()) |> Derive(before = Lag(:n, 1mo, order = :p))",
            'grain "Quarter"',
        ),
    ],
)
def test_mistakes(build_error, program, expected):
    assert expected in build_error(program, t=TABLE)


def test_an_error_in_every_variant_is_reported_once(build_error):
    program = 'input when = DateRange(t:day, step = "day")\n'
    program += "Bar(t |> Where(:day in when), x = Period(:day, grain), y = Median(:n))"
    assert build_error(GRAIN + program, t=TABLE).count("error:") == 1


def test_a_grid_keeps_its_order_for_each_grain_through_a_reload(build, visit):
    page = visit(build(GRAIN + 'Grid(Unique(Period(t:day, grain)), id = "g")', t=TABLE) / "index.html", "grain=Year")
    for _ in range(2):
        viz(page, "g").locator("thead button").click()
        ready(page)
    page.reload()
    ready(page)
    assert cells(page, "g") == [["2024"], ["2023"]]
    choose(page, grain="Month")
    assert cells(page, "g")[0] == ["Jan 2023"]
