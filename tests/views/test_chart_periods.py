"""Periods that have no rows, and periods that the data covers only in part. All rows here are synthetic."""

import random
from collections import Counter
from datetime import date, datetime, timedelta
from itertools import accumulate
from urllib.parse import urlencode

import pytest
from support.browser import data, marks, ready, viz

from dmgen.errors import DmError, ResultTooLarge
from dmgen.graph.view_results import ViewResults

SPARSE = "d,n\n2024-01-01,1\n2024-01-02,2\n2024-01-09,3\n2024-01-10,4\n"


def days(first, last, step=1):
    start = date.fromisoformat(first)
    return [str(start + timedelta(n)) for n in range(0, (date.fromisoformat(last) - start).days + 1, step)]


def values(page, id_):
    return [tuple(row.values()) for row in data(page, id_)]


def note(page, id_):
    return viz(page, id_).locator(".chart-note").text_content()


def go_to(page, query):
    page.evaluate("query => { history.pushState(null, '', '?' + query); dispatchEvent(new Event('popstate')) }", query)
    ready(page)


def numbered(views):
    return "".join(f'{view}, id = "v{number}")\n' for number, view in enumerate(views))


def test_a_count_or_sum_is_zero_in_an_empty_period(build, visit, project):
    groups = "t |> Group(day = Day(:d), rows = Count(), total = Sum(:n))"
    views = {
        "Line(t, x = Day(:d), y = Count()": [1, 1, 1, 1],
        "Area(t, x = :d, y = Sum(:n) * 2 / 4": [0.5, 1, 1.5, 2],
        "Line(t, x = Day(:d), y = CountDistinct(:n)": [1, 1, 1, 1],
        f"Line({groups}, y = :total - :rows": [0, 1, 2, 3],
        f"Line({groups} |> Derive(part = Share(:total)), y = :part": [0.1, 0.2, 0.3, 0.4],
        f"Line({groups} |> Top(9, by = :day) |> Sort(:day) |> Rename(on = :day), x = :on, y = :total": [1, 2, 3, 4],
        f"Line({groups} |> Derive(big = If(:day > @2024-01-05, :total, :rows)), y = :big": [1, 1, 3, 4],
        f'Line({groups} |> Unpivot(:rows, :total) |> Where(:name == "total"), y = :value': [1, 2, 3, 4],
        f"Line({groups}, x = :day, y = Sum(:total)": [1, 2, 3, 4],
    }
    file = build(numbered(views), t=SPARSE) / "index.html"
    page, static = visit(file), visit(file, java_script_enabled=False)
    for number, (view, present) in enumerate(views.items()):
        amounts = [*present[:2], *[0] * 6, *present[2:]]
        assert values(page, f"v{number}") == list(zip(days("2024-01-01", "2024-01-10"), amounts, strict=True))
        assert marks(static, f"v{number}") == marks(page, f"v{number}") != []
        assert project.query(f't = Table("T.t"); {view})') == data(page, f"v{number}")


def test_a_period_whose_value_is_unknown_is_not_filled(build, visit):
    groups = "t |> Group(day = Day(:d), total = Sum(:n))"
    views = [
        "Line(t, x = :d, y = :n",
        "Line(t, x = Day(:d), y = Mean(:n)",
        "Line(t, x = Day(:d), y = Sum(:n) / Count()",
        "Line(t, x = Day(:d), y = Sum(:n) + 1",
        f"Line({groups} |> Where(:total > 0)",
        f"Line({groups} |> Top(4, by = :total)",
    ]
    page = visit(build(numbered(views), t=SPARSE) / "index.html")
    assert [len(data(page, f"v{number}")) for number in range(len(views))] == [4] * len(views)


def test_a_mean_beside_a_count_gets_no_point_in_an_empty_period(build, visit):
    page = visit(build('Line(t, x = Day(:d), y = [Count(), Mean(:n)], id = "v")', t=SPARSE) / "index.html")
    assert values(page, "v")[2] == ("2024-01-03", 0, None)
    assert (len(marks(page, "v")), note(page, "v")) == (10 + 4, "")
    paths = viz(page, "v").locator(".mark-line path").evaluate_all("all => all.map(path => path.getAttribute('d'))")
    assert [path.count("M") for path in paths] == [1, 1]


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        (["2023-12-01", "2024-01-01", "2024-03-01"], ["2023-12-01", "2024-01-01", "2024-02-01", "2024-03-01"]),
        (["2020-01-01", "2022-01-01"], ["2020-01-01", "2021-01-01", "2022-01-01"]),
        (["2024-01-03", "2024-01-10", "2024-01-24"], days("2024-01-03", "2024-01-24", 7)),
        (["2024-01-31", "2024-02-29", "2024-03-31"], ["2024-01-31", "2024-02-29", "2024-03-31"]),
    ],
)
def test_plain_dates_keep_their_own_step_unless_the_program_says_day(build, visit, dates, expected):
    program = 'Line(t, x = :d, y = Count(), id = "plain")\nLine(t, x = Day(:d), id = "daily")'
    page = visit(build(program, t="d\n" + "\n".join(dates)) / "index.html")
    assert values(page, "plain") == [(day, int(day in dates)) for day in expected]
    assert values(page, "daily") == [(day, int(day in dates)) for day in days(dates[0], dates[-1])]


def test_hours_are_filled_across_a_change_of_the_clock(build, visit, project):
    table = "at\n2024-11-03T04:10:00Z\n2024-11-03T08:10:00Z\n"
    view = "Line(t, x = Hour(:at), y = Count()"
    page = visit(build(numbered([view]), {"dmgen.toml": 'timezone = "America/New_York"'}, t=table) / "index.html")
    hours = ["00:00:00-04", "01:00:00-04", "01:00:00-05", "02:00:00-05", "03:00:00-05"]
    assert values(page, "v0") == [(f"2024-11-03T{at}:00", n) for at, n in zip(hours, [1, 0, 0, 0, 1], strict=True)]
    assert project.query(f't = Table("T.t"); {view})') == data(page, "v0")


def test_a_series_for_each_year_is_filled_only_between_its_own_rows(build, visit):
    table = "d\n2023-01-05\n2023-04-05\n2024-01-05\n2024-02-05\n"
    page = visit(
        build('Line(t, x = Part(:d, "month"), y = Count(), color = Year(:d), id = "v")', t=table) / "index.html"
    )
    found = {(year[:4], month): count for month, count, year in values(page, "v")}
    assert found == {("2023", 1): 1, ("2023", 2): 0, ("2023", 3): 0, ("2023", 4): 1, ("2024", 1): 1, ("2024", 2): 1}


def test_a_very_long_gap_gets_only_its_ends(build, visit):
    table = "at\n1900-01-01T00:00:00Z\n2024-01-01T00:00:00Z\n"
    page = visit(build('Line(t, x = Hour(:at), y = Count(), id = "v")', t=table) / "index.html")
    ends = [datetime(1900, 1, 1), datetime(1900, 1, 1, 1), datetime(2023, 12, 31, 23), datetime(2024, 1, 1)]
    assert values(page, "v") == [(f"{at.isoformat()}Z", n) for at, n in zip(ends, [1, 0, 0, 1], strict=True)]


@pytest.mark.parametrize("kind", ["Area", "Bar"])
def test_a_stacked_running_total_is_carried_over(build, visit, kind):
    table = (
        "m,team,n\n2024-01-01,a,1\n2024-01-01,b,10\n2024-02-01,a,2\n2024-03-01,a,3\n2024-03-01,b,5\n2024-03-01,c,7\n"
    )
    program = f'{kind}(t |> Derive(sum = Running(:n, per = :team)), x = :m, y = :sum, color = :team, id = "v")'
    page = visit(build(program, t=table) / "index.html")
    assert [total for _, total, _ in values(page, "v")] == [1, 10, 0, 3, 10, 0, 6, 15, 7]


def test_a_stack_of_running_totals_counts_a_day_with_several_rows_once(build, visit):
    program = 'Bar(t |> Derive(sum = Running(:n, per = :k)), x = :d, y = :sum, color = :k, id = "v")'
    page = visit(build(program, t="d,k,n\n2024-01-01,a,1\n2024-01-01,a,2\n2024-01-02,b,4\n") / "index.html")
    assert [mark.split("; ")[1] for mark in marks(page, "v")] == ["Total: 3", "Total: 3", "Total: 4"]


@pytest.mark.parametrize(
    ("control", "strategy"), [("Dropdown", "exact answers"), ("MultiSelect", "a query in the page")]
)
def test_each_state_on_each_page_is_filled_from_its_own_rows(build, visit, project, control, strategy):
    rng = random.Random(control)
    items, weeks = [f"i{number}" for number in range(14)], days("2024-01-01", "2024-06-24", 7)
    rows = [
        {
            "d": rng.choice(weeks),
            "item": item,
            "team": rng.choice("abc"),
            "site": rng.choice("pq"),
            "n": rng.randint(1, 9),
        }
        for item in items * 5
    ]
    program = f"""
        input item = {control}(t:item)
        page "{{site}}" at "{{site}}" for site in ["p", "q"] {{
          shown = t |> Where(:item in item and :site == site)
          weekly = shown |> Group(week = Week(:d), :team, n = Sum(:n)) |> Derive(sum = Running(:n, per = :team))
          Line(shown, x = Week(:d), y = Sum(:n), color = :team, id = "series")
          Line(weekly, x = :week, y = :n, facet = :team, id = "facets")
          Area(weekly, x = :week, y = :sum, color = :team, id = "running")
        }}"""
    site = build(program, t=rows)
    assert strategy in project.run("explain").out
    page = visit(site / "q/index.html")
    for _ in range(6):
        chosen = rng.sample(items, 1 if control == "Dropdown" else rng.randint(1, 4))
        go_to(page, urlencode({"item": chosen}, doseq=True))
        sums = Counter()
        for row in rows:
            if row["item"] in chosen and row["site"] == "q":
                sums[row["d"], row["team"]] += row["n"]
        span = days(min(sums)[0], max(sums)[0], 7) if sums else []
        series = {team: [sums[week, team] for week in span] for _, team in sums}
        for id_, amounts in (("series", list), ("facets", list), ("running", accumulate)):
            expected = [(*each, team) for team in series for each in zip(span, amounts(series[team]), strict=True)]
            assert sorted(values(page, id_)) == sorted(expected), (chosen, id_)


@pytest.mark.parametrize("scripted", [False, True])
def test_a_trend_drops_to_zero_in_an_empty_period_and_is_dashed_in_an_incomplete_one(build, visit, scripted):
    program = """
        input all = Toggle()
        months = t |> Where(all or :d != null) |> Group(month = Month(:d), n = Count())
        Value(Count(t), trend = months:n, id = "v")
    """
    table = "d,n\n,1\n" + "".join(f"{day},1\n" for day in days("2023-01-01", "2023-04-10") if day[5:7] != "02")
    page = visit(build(program, t=table) / "index.html", "all=true" * scripted, java_script_enabled=scripted)
    solid, dashed = (viz(page, "v").locator(f".trend path{which}") for which in (":not([class])", ".incomplete"))
    assert (solid.get_attribute("d"), dashed.get_attribute("d")) == ("M0,5L344,95L655,5", "M655,5L1000,65")


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        (
            days("2024-01-01", "2024-08-14"),
            ["week: Aug 12, 2024", "month: Aug 2024", "quarter: Q3 2024", "year: 2024"],
        ),
        (days("2023-01-10", "2023-12-31"), ["week: Jan 9, 2023", "month: Jan 2023", "quarter: Q1 2023", "year: 2023"]),
        (days("2018-01-01", "2023-12-31"), ["", "", "", ""]),
        ([day for day in days("2018-01-01", "2023-12-29") if date.fromisoformat(day).weekday() < 5], ["", "", "", ""]),
        ([f"{2023 + n // 12}-{n % 12 + 1:02}-01" for n in range(18)], ["", "", "", "year: 2024"]),
    ],
    ids=["ends early", "starts late", "whole", "weekdays", "monthly"],
)
def test_an_incomplete_period_is_named(build, visit, dates, expected):
    views = [f"Line(t, x = {grain}(:d), y = Count()" for grain in ("Week", "Month", "Quarter", "Year")]
    page = visit(build(numbered(views), t="d\n" + "\n".join(dates)) / "index.html", java_script_enabled=False)
    assert [note(page, f"v{number}") for number in range(4)] == [each and f"Incomplete {each}." for each in expected]


def test_an_incomplete_period_follows_the_chosen_dates_and_not_a_categorys_last_row(build, visit):
    rows = [{"d": day, "g": "a"} for day in days("2024-01-01", "2024-04-10")] + [{"d": "2024-02-03", "g": "b"}]
    program = """
        input when = DateRange(t:d)
        input g = Dropdown(t:g)
        months = t |> Where(:d in when and :g in g) |> Group(month = Month(:d), n = Count())
        Line(months, id = "line")
        Bar(months, id = "bars")
    """
    page = visit(build(program, t=rows) / "index.html")
    for query, expected, pale in (
        ("", "Incomplete month: Apr 2024.", [False, False, False, True]),
        ("g=b", "", [False]),
        ("when=2024-01-01..2024-04-01", "", [False, False, False]),
        ("when=2024-01-15..2024-03-20", "Incomplete months: Jan 2024 and Mar 2024.", [True, False, True]),
    ):
        go_to(page, query)
        assert note(page, "line") == note(page, "bars") == expected
        opacities = "all => all.map(bar => getComputedStyle(bar).fillOpacity < 1)"
        assert viz(page, "bars").locator(".role-mark.mark-rect path").evaluate_all(opacities) == pale
        dashes = (
            "all => all.map(path => (path.getAttribute('d') ?? '').split('L').length - 1).reduce((a, b) => a + b, 0)"
        )
        assert viz(page, "line").locator(".mark-line path[stroke-dasharray]").evaluate_all(dashes) == sum(pale)


@pytest.mark.parametrize(("error", "status"), [(ResultTooLarge, 0), (DmError, 1)])
def test_only_a_size_limit_in_the_query_for_incomplete_periods_is_ignored(project, monkeypatch, error, status):
    get, failed = ViewResults.get, []

    def failing_get(self, request, span):
        if "first_period" in request.plan.refs:
            failed.append(request)
            raise error("The query failed.", span)
        return get(self, request, span)

    monkeypatch.setattr(ViewResults, "get", failing_get)
    project.write("sources/T/t.csv", SPARSE)
    project.write("sites/index.dm", 'Line(Table("T.t"), x = Month(:d), y = Count())')
    result = project.run("build")
    assert failed
    assert (result.status, "The query failed." in result.err) == (status, bool(status))


def test_rows_that_no_page_selects_change_nothing_in_a_chart(build, project):
    program = """
        page "{g}" for g in ["a"] {
          own = t |> Where(:g == g)
          Line(own, x = Month(:d), y = Sum(:n), color = :k, log = true)
          Area(t |> Group(:g, :d, n = Sum(:n)) |> Where(:g == g), x = Month(:d), y = Sum(:n))
          Line(t |> Group(:g, month = Month(:d), n = Count()) |> Where(:g == g), x = :month, y = :n)
          Histogram(own:n, step = 1)
        }"""
    rows = [{"d": day, "g": "a", "k": "p", "n": 1} for day in days("2024-01-01", "2024-02-10")]
    build(program, t=[*rows, {"d": "2024-02-29", "g": "z", "k": "x", "n": None}])
    before = project.files()
    build(program, t=[*rows, {"d": None, "g": "z", "k": "y", "n": -5}])
    assert project.files() == before
