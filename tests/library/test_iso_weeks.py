"""A week goes with its ISO year, and pairing it with the calendar year is an error."""

from collections import Counter
from datetime import date, timedelta

import pytest

DAYS = [date(2020, 12, 20) + timedelta(days=n) for n in range(1500)]
START = 't = Table("S.t"); year = Part(:d, "year"); week = Part(:d, "week"); iso = Part(:d, "iso year")\n'


@pytest.fixture(scope="module")
def days(make_project):
    project = make_project()
    project.write("sources/S/t.csv", "d,other\n" + "".join(f"{day},{day}\n" for day in DAYS))
    return project


def test_the_iso_year_is_that_of_the_week(days):
    found = days.query(START + "Group(t, iso, week, n = Count())")
    assert {(row["iso_year"], row["week"]): row["n"] for row in found} == Counter(d.isocalendar()[:2] for d in DAYS)


@pytest.mark.parametrize(
    "text",
    [
        "Group(t, year, week)",
        "Group(t, Year(:d), week, n = Count())",
        "Derive(t, y = year, w = week) |> Sort(:d) |> Rename(v = :w) |> Group(:y, :v)",
        'Group(t, w = Week(:d)) |> Group(Year(:w), Part(:w, "week"))',
        "Distinct(t, year, week)",
        "Unique(Select(t, year, week))",
        "Group(t, key = year * 100 + week)",
        'Select(t, label = "{year}-W{week}")',
        "Derive(t, n = Count(per = [year, week]))",
        "Where(t, year == 2024 and week == 1)",
        "Where(t, year == 2024) |> Group(week)",
        "Where(t, :d in @2024) |> Group(week)",
        "Where(t, :d >= @2023-01-01 and :d <= @2023-12-31) |> Derive(w = week) |> Group(:w)",
        "Pivot(t, week, columns = year, values = Count())",
        'Select(t, label = Format(:d, "%Y-W%V"))',
        'Group(t, y = Format(:d, "%Y"), w = Format(:d, "%V"))',
        'ToDate("2025-01", "%Y-%V")',
    ],
)
def test_a_calendar_year_with_a_week_is_an_error(days, text):
    message = days.query_error(START + text)
    assert '"iso year"' in message
    assert message.startswith("<query>:2:")


def test_a_chart_cannot_pair_them_either(days):
    days.write("sites/index.dm", START + "Line(t, x = week, y = Count(), color = Year(:d))")
    assert '"iso year"' in days.error("check")


@pytest.mark.parametrize("text", ['Group(t, iso, Part(:d, "month"))', 'Select(t, x = Format(:d, "%G-%m-%d"))'])
def test_an_iso_year_with_a_month_is_an_error(days, text):
    assert "wrong around New Year" in days.query_error(START + text)


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("Group(t, week)", lambda day: day.isocalendar().week),
        ("Group(t, Year(:d), Week(:d))", lambda day: (day.year, day.isocalendar()[:2])),
        ("Group(t, Month(:d), week)", lambda day: (day.year, day.month, day.isocalendar().week)),
        ("Group(t, Year(:other), week)", lambda day: (day.year, day.isocalendar().week)),
        ("Unique(Derive(t, y = year, w = week))", lambda day: day),
        ('Group(t, label = Format(:d, "%G-W%V"))', lambda day: day.isocalendar()[:2]),
        ('Group(t, label = Format(:d, "%F, week %V"))', lambda day: day),
    ],
)
def test_keys_that_keep_weeks_apart_are_allowed(days, text, key):
    assert days.query(f"{START}Count({text})") == len(set(map(key, DAYS)))


def test_a_span_in_which_no_week_number_repeats_is_allowed(days):
    assert days.query(START + "Count(Where(t, :d in @2021) |> Group(week))") == 53
    assert days.query(START + "Count(Where(t, :d in @2024-12) |> Group(week))") == 6
    assert days.query(START + "Count(Where(t, :d in @2024) |> Where(week == 23))") == 7
