"""The dashed line that `compare` adds to a chart."""

import random
from collections import defaultdict
from datetime import date

import pytest
from support.browser import data, viz
from support.dated_sales import (
    DAY,
    FIRST,
    as_csv,
    days,
    months_between,
    plus_months,
    previous,
    random_span,
    sales,
    written,
    year_before,
)
from support.seeds import seeds

ROWS = sales()
SALES = as_csv(ROWS)
FILTERS = """
input region = Dropdown(t:region)
shown = t |> Where(:region in region and :day in when)
"""
DAILY = 'input when = DateRange(t:day, step = "day", default = @2025-01-20..@2025-03-06)' + FILTERS
MONTHLY = 'input when = DateRange(t:day, step = "month", default = @2025-01..@2025-03)' + FILTERS
PERIODS = {
    "Day": lambda day: day,
    "Week": lambda day: day - DAY * day.weekday(),
    "Month": lambda day: day.replace(day=1),
    "Quarter": lambda day: date(day.year, day.month - (day.month - 1) % 3, 1),
}
SPANS = {"Previous(when)": previous, "when - 1y": year_before}


def choose(page, **inputs):
    page.evaluate("inputs => dmgen.set(inputs)", inputs)


def overlay(page, id_="c"):
    return [tuple(row.values()) for row in data(page, id_) if "compared" in row]


def note(page, id_="c"):
    return viz(page, id_).locator(".chart-note").text_content()


def expected(grain, start, end, span, region=""):
    """Return the overlay's rows, by finding the chosen period that each earlier day belongs under."""
    first, after = span(start, end)
    months = months_between(first, start)
    are_months_apart = (first, after) == (plus_months(start, -months), plus_months(end, -months))
    is_by_months = grain != "Week" and (span is year_before or are_months_apart)
    by_period = defaultdict(list)
    for day in days(max(first, FIRST), after):
        moved = plus_months(day, months) if is_by_months else day + (start - first)
        has_counterpart = grain != "Day" or not is_by_months or moved.day == day.day
        if has_counterpart and PERIODS[grain](moved) < end:
            by_period[PERIODS[grain](moved)].append(day)

    def name(dates):
        is_whole = dates[0] == PERIODS[grain](dates[0]) == PERIODS[grain](dates[-1]) != PERIODS[grain](dates[-1] + DAY)
        if is_whole and grain in ("Month", "Quarter"):
            return f"{dates[0]:%b %Y}" if grain == "Month" else f"Q{dates[0].month // 3 + 1} {dates[0].year}"
        return written(dates[0], dates[-1])

    amounts = defaultdict(int)
    for day, each, amount in ROWS:
        amounts[day] += amount * (region in ("", each))
    return [(str(period), sum(amounts[day] for day in dates), name(dates)) for period, dates in by_period.items()]


def whole_dates(rows):
    """Write each row's period as its first day."""

    def first_day(text):
        return f"{text[:5]}{int(text[6]) * 3 - 2:02}-01" if "Q" in text else (text + "-01")[:10]

    return [(first_day(period), *rest) for period, *rest in rows]


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("filters", [DAILY, MONTHLY], ids=["in the page", "by month"])
def test_each_earlier_day_is_under_its_period(build, visit, filters, seed):
    charts = {f"c{n}": case for n, case in enumerate((grain, span) for grain in PERIODS for span in SPANS)}
    lines = (
        f'Line(shown, x = {g}(:day), y = Sum(:amount), compare = {span}, id = "{id_}")'
        for id_, (g, span) in charts.items()
    )
    page, rng = visit(build(filters + "\n".join(lines), t=SALES) / "index.html"), random.Random(seed)
    for _ in range(20):
        (start, end), region = random_span(rng), rng.choice(["", "South"])
        if filters == MONTHLY:
            start, end = start.replace(day=1), plus_months((end - DAY).replace(day=1), 1)
        choose(page, when=f"{start}..{end}", region=region)
        for id_, (grain, span) in charts.items():
            wanted = expected(grain, start, end, SPANS[span], region)
            assert whole_dates(overlay(page, id_)) == wanted, (grain, span, start, end, region)


@pytest.mark.parametrize(
    "chart",
    [
        "Line(shown |> Group(week = Week(:day), total = Sum(:amount)) |> Sort(:week)",
        "Line(shown |> Group(:day, n = Sum(:amount)), x = Week(:day), y = Sum(:n)",
        "Line(t |> Derive(week = Week(:day)) |> Where(:day in when), x = :week, y = Sum(:amount)",
        "Area(shown, x = Week(:day), y = Sum(:amount), color = :region",
        "Bar(shown, x = Week(:day), y = Sum(:amount), color = :region",
        "Line(shown, x = Period(:day, grain), y = Sum(:amount)",
    ],
)
def test_other_ways_to_write_a_chart_give_the_same_overlay(build, visit, chart):
    program = f'{DAILY}input grain = Choice(["Week", "Month"])\n{chart}, compare = when - 1y, id = "c")'
    page = visit(build(program, t=SALES) / "index.html")
    assert overlay(page) == expected("Week", date(2025, 1, 20), date(2025, 3, 6), year_before)
    choose(page, when="2024-11-07..2024-12-25")
    assert overlay(page) == expected("Week", date(2024, 11, 7), date(2024, 12, 25), year_before)


def test_a_step_that_needs_the_real_period_keeps_it(build, visit):
    program = f"""{DAILY}
        months = shown |> Group(month = Month(:day), n = Count()) |> Derive(number = Part(:month, "month"))
        Line(months, x = :month, y = :number, compare = Previous(when), id = "c")
    """
    assert whole_dates(overlay(visit(build(program, t=SALES) / "index.html"))) == [
        ("2025-01-01", 12, "Dec 6, 2024 – Dec 31, 2024"),
        ("2025-02-01", 1, "Jan 1, 2025 – Jan 19, 2025"),
    ]


@pytest.mark.parametrize(
    ("dates", "rows"),
    [
        (days(date(2024, 1, 1), date(2025, 4, 1))[::7], [("2025-02-03", 5), ("2025-02-10", 6)]),
        ([plus_months(date(2024, 1, 31), n) for n in range(15)], [("2025-02-28", 1), ("2025-03-31", 2)]),
    ],
    ids=["weeks", "month ends"],
)
def test_plain_dates_line_up_by_their_own_step(build, visit, dates, rows):
    table = as_csv((day, "North", n) for n, day in enumerate(dates))
    program = MONTHLY.replace("@2025-01..@2025-03", "@2025-02..@2025-04")
    page = visit(
        build(program + 'Line(shown, x = :day, y = :amount, compare = when - 1y, id = "c")', t=table) / "index.html"
    )
    assert [row[:2] for row in overlay(page)][:2] == rows


def test_hours_line_up_under_a_preset(build, visit):
    table = "at\n" + "".join(f"2024-05-{day:02} {hour:02}:30:00\n" * day for day in (1, 2, 3) for hour in range(24))
    program = """
        input when = DateRange(t:at, presets = [1d])
        Line(t |> Where(:at in when), x = Hour(:at), y = Count(), compare = Previous(when), id = "c")
        Value(Count(Where(t, :at in when)), compare = Previous(when), id = "v")
    """
    page = visit(build(program, t=table) / "index.html")
    assert [(at[:13], count, dates) for at, count, dates in overlay(page)] == [
        (f"2024-05-03T{hour:02}", 2, f"May 2, 2024 {hour:02}:00") for hour in range(24)
    ]
    assert viz(page, "v").locator(".comparison").text_content() == "▲ +50% vs previous period"


@pytest.mark.parametrize("grain", PERIODS)
def test_the_build_draws_what_the_page_does(build, visit, grain):
    program = DAILY.replace("@2025-01-20..@2025-03-06", "@2023-11-20..@2025-03-06")
    program = program.replace("t:region", 't:region, default = "South"')
    program += f'Line(shown, x = {grain}(:day), y = Sum(:amount), compare = when - 1y, id = "c")'
    site = build(program, t=SALES + "2024-02-29,South,1\n") / "index.html"
    built, drawn = visit(site, java_script_enabled=False), visit(site)

    def content(page):
        [path] = viz(page, "c").locator('.mark-line path[stroke-dasharray="5,5"]').all()
        points = path.get_attribute("d").split("L")
        labels = viz(page, "c").locator(".mark-symbol path[aria-label]").all()
        return len(points), [each.get_attribute("aria-label") for each in labels], note(page)

    assert content(built) == content(drawn)
    assert "Last year: the data starts on Jan 1, 2023." in note(built)
    assert ("no counterpart: Feb 29, 2024." in note(built)) == (grain == "Day")


def test_the_legend_and_the_tooltip_name_both_spans(build, visit):
    program = (
        MONTHLY + 'Line(shown, x = Month(:day), y = Count(where = :region == "North"), compare = when - 1y, id = "c")'
    )
    page = visit(build(program, t=SALES) / "index.html")
    legend, plot = viz(page, "c").locator(".role-legend-label"), viz(page, "c").locator(".plot")
    assert legend.all_text_contents() == ["This period", "Last year"]
    plot.hover(position={"x": plot.bounding_box()["width"] - 30, "y": 100})
    assert page.locator(".tooltip p").inner_text() == "Feb 2025"
    assert page.locator(".tooltip div").all_text_contents() == ["Feb 202429", "Count28"]
    choose(page, when="")
    assert (legend.count(), overlay(page)) == (0, [])


def test_each_series_has_its_own_dashed_line(build, visit):
    program = (
        MONTHLY
        + "Line(shown, x = Month(:day), y = Sum(:amount), color = :region, "
        + 'compare = when - 1y, versus = "2024", id = "c")'
    )
    page = visit(build(program, t=SALES) / "index.html")
    for region in ("North", "South"):
        rows = [(month, amount, dates) for month, amount, name, dates in whole_dates(overlay(page)) if name == region]
        assert rows == expected("Month", date(2025, 1, 1), date(2025, 3, 1), year_before, region)
    assert viz(page, "c").locator('.mark-line path[stroke-dasharray="5,5"]').count() == 2
    assert "2024" in viz(page, "c").locator(".role-legend-label").all_text_contents()


@pytest.mark.parametrize(
    ("chart", "message"),
    [
        ("Line(shown, x = Month(:day), y = Count(), compare = 5)", "a span of dates"),
        ("Line(t, x = Month(:day), y = Count(), compare = when - 1y)", "is not filtered by `when`"),
        ("Bar(shown, x = :region, y = Count(), compare = when - 1y)", "needs dates along `x`"),
        ("Line(shown, x = Month(:day), y = Count(), facet = :region, compare = when - 1y)", "`facet`"),
        ("Line(shown, x = Month(:day), y = Count(), select = when, compare = when - 1y)", "shows all its dates"),
        ('Bar(shown, x = Month(:day), y = Count(), color = :region, stack = "percent", compare = when - 1y)', "`Line`"),
    ],
)
def test_a_chart_that_cannot_be_compared_says_why(build_error, chart, message):
    assert message in build_error(MONTHLY + chart, t=SALES)


def test_a_weekly_table_gets_no_zero_for_the_week_that_starts_before_the_span(build, visit):
    mondays = [(day, "North", 5) for day in days(date(2024, 1, 1), date(2024, 7, 1)) if day.weekday() == 0]
    program = """
        input when = DateRange(t:day, step = "month", default = @2024-03)
        Line(Where(t, :day in when), x = :day, y = Sum(:amount), compare = Previous(when), id = "c")
    """
    site = build(program, t=as_csv(mondays))
    page = visit(site / "index.html")
    for month, weeks in (("2024-03", 4), ("2024-04", 4), ("2024-06", 4)):
        choose(page, when=month)
        assert [row[1] for row in overlay(page)] == [5] * weeks
    assert ": 0" not in (site / "index.html").read_text().partition("<svg")[2].partition("</svg>")[0]
