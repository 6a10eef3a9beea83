"""The presets of a `DateRange`, with and without a step, compared with plain Python on synthetic data."""

import random
from calendar import monthrange
from datetime import date, timedelta

import pytest
from support.browser import data
from support.seeds import seeds

DAY = timedelta(days=1)
START = 't = Table("S.t")\n'
PERIODS = ("week", "month", "quarter", "year")
PRESETS = ["30d", "2w", "3mo", *(f'"{form.format(each)}"' for form in ("{} to date", "last {}") for each in PERIODS)]


def add_months(day, months):
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def period_start(day, period):
    months = {"month": 1, "quarter": 3, "year": 12}.get(period)
    return date(day.year, (day.month - 1) // months * months + 1, 1) if months else day - day.weekday() * DAY


def span_of(preset, newest):
    words = preset.strip('"').split()
    if words[0] == "last":
        end = period_start(newest, words[1])
        return period_start(end - DAY, words[1]), end
    if len(words) > 1:
        return period_start(newest, words[0]), newest + DAY
    after = {"30d": newest - 30 * DAY, "2w": newest - 14 * DAY, "3mo": add_months(newest, -3)}[preset]
    return after + DAY, newest + DAY


def previous(start, end):
    if start.day == end.day == 1:
        return add_months(start, (start.year - end.year) * 12 + start.month - end.month), start
    return start - (end - start), start


def write_days(project, days, time=""):
    project.write("sources/S/t.csv", "d\n" + "".join(f"{each}{time}\n" for each in days))


@pytest.fixture
def days(project):
    write_days(project, [date(2024, 3, 15) - n * DAY for n in range(500)])
    return project


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(2))
@pytest.mark.parametrize(("step", "time"), [("", ""), ('step = "day", ', ""), ('step = "day", ', "T13:30:00Z")])
def test_each_preset_has_its_two_ends_and_the_span_before(project, step, time, seed):
    rng = random.Random(f"{seed}{step}{time}")
    newest = rng.choice([date(2024, 3, 31), date(2025, 1, 1), date(2023, 1, 1) + rng.randrange(700) * DAY])
    # The input's own table starts within some of the presets, and the filtered one runs longer at both ends.
    rows = [newest + n * DAY for n in range(-1200, 40)]
    write_days(project, rows, time)
    own = f"Where(t, Day(:d) > @{newest - 50 * DAY} and Day(:d) <= @{newest}):d"
    for preset in PRESETS:
        control = f"DateRange({own}, {step}presets = [{', '.join(PRESETS)}], default = {preset})"
        counts = "Count(Where(t, :d in when)), Count(Where(t, :d in Previous(when)))"
        found = project.query(
            f'{START}input when = {control}\n"{{when:start}} {{when:end}} {{Previous(when):start}} {{[{counts}]}}"'
        )
        start, end = span_of(preset, newest)
        before, _ = previous(start, end)
        assert found == f"{start} {end} {before} [{(end - start).days}, {(start - before).days}]", (preset, newest)


@pytest.mark.parametrize(
    ("control", "expected"),
    [
        ('t:d, presets = [7d, "last month"]', "Last 7 days"),
        ('t:d, presets = [1mo, "last month"]', "Past month"),
        ('t:d, presets = [7d], default = "all"', "All"),
        ('t:d, step = "day", presets = [7d, "last month"], default = "last month"', "Last month"),
        ('t:d, step = "day", presets = [7d, "last month"], default = @2024-02', "Last month"),
        ('t:d, step = "day", presets = [7d, "last month"], default = @2024-01', "2024-01-01 to 2024-01-31"),
        ('t:d, step = "day", presets = [7d], default = "all"', "All"),
        ('t:d, step = "day", presets = ["quarter to date", "year to date"], default = "year to date"', "Year to date"),
        ('t:d, step = "week", default = @2023-03-27..@2023-04-10', "2023-03-27 to 2023-04-09"),
    ],
)
def test_in_words(days, control, expected):
    assert days.query(f'{START}input when = DateRange({control})\n"{{when}}"') == expected


@pytest.mark.parametrize(
    ("control", "span", "expected"),
    [
        ('t:d, presets = ["month to date"]', "Previous(when)", "2024-02-15 to 2024-02-29"),
        ('t:d, presets = ["month to date"]', "when - 1mo", "2024-02-01 to 2024-02-15"),
        ('ToTime(t:d), presets = ["year to date"]', "when - 1y", "2023-01-01 to 2023-03-15"),
        ('t:d, step = "month", presets = [3mo]', "Previous(when)", "2023-10 to 2023-12"),
        ('t:d, step = "quarter", presets = ["last year"]', "when + 0y", "2023-Q1 to 2023-Q4"),
        ('ToTime(t:d), step = "hour", presets = [2h]', "when + 0h", "2024-03-14 23:00 to 2024-03-15 00:00"),
        ('t:d, step = "week", presets = ["last week"]', "when - 1w", "2024-02-26 to 2024-03-03"),
    ],
)
def test_derived_spans(days, control, span, expected):
    assert days.query(f'{START}input when = DateRange({control})\n"{{{span}}}"') == expected


def test_calendar_presets_of_instants_follow_the_projects_zone(project):
    project.write("dmgen.toml", 'timezone = "Europe/Berlin"')
    times = ["01-31T22:59", "01-31T23:00", "02-29T22:59", "02-29T23:00", "03-02T09:00"]
    project.write("sources/S/t.csv", "d,n\n" + "".join(f"2024-{each}:00Z,{10**n}\n" for n, each in enumerate(times)))
    sums = "[Sum(Where(t, :d in when):n), Sum(Where(t, :d in Previous(when)):n)]"
    for default, expected in {"last month": [110, 1], "month to date": [11_000, 100]}.items():
        control = f'DateRange(t:d, presets = [12h, "last month", "month to date"], default = "{default}")'
        assert project.query(f"{START}input when = {control}\n{sums}") == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ('presets = ["month to day"]', "month to date"),
        ('presets = ["30d"]', "a duration has no quotes: `30d`"),
        ("presets = []", "needs at least one preset"),
        ("presets = [0d]", "more than zero"),
        ('step = "month", presets = [30d]', "`30d` is not a whole number of months."),
        ('step = "week", presets = ["last month"]', "A month is not a whole number of weeks"),
        ('presets = [7d], default = "year to date"', "The default `year to date` is not among the presets."),
        ("presets = [7d], default = @2024-01", "give the `DateRange` a `step`"),
    ],
)
def test_errors(days, arguments, message):
    assert message in days.query_error(f"{START}input when = DateRange(t:d, {arguments})\nwhen:start")


@pytest.mark.parametrize("step", ["day", "month"])
def test_a_preset_that_is_longer_than_the_data_does_not_lengthen_all(build, visit, step):
    program = f"""
        input when = DateRange(t:day, step = "{step}", presets = [1y], default = "all")
        months = t |> Where(:day in when) |> Group(month = Month(:day), n = Count()) |> Complete(:month, over = when)
        Grid(months, id = "months")
    """
    page = visit(build(program, t="day\n2024-10-05\n2024-12-31\n") / "index.html")
    for when, counts in [("1y", [0] * 9 + [1, 0, 1]), ("", [1, 0, 1]), ("2024-09..2024-11", [0, 1])]:
        page.evaluate("when => dmgen.set({ when })", when)
        assert [row["n"] for row in data(page, "months")] == counts
        assert when or page.locator("[name=when]").first.input_value().startswith("2024-10")


@pytest.mark.parametrize("time", ["", " 10:30:00"])
@pytest.mark.parametrize("publish", ["", 'publish "rows"'])
def test_complete_covers_the_whole_preset_of_a_range_that_has_no_steps(build, visit, time, publish):
    program = f"""
        {publish}
        input when = DateRange(t:day, presets = [1y, 30d])
        months = t |> Where(:day in when) |> Group(month = Month(:day), n = Count()) |> Complete(:month, over = when)
        Grid(months, id = "months")
    """
    page = visit(build(program, t=f"day\n2024-10-05{time}\n2024-12-15{time}\n") / "index.html")
    for when, counts in [("1y", [0] * 10 + [1, 0, 1]), ("", [1, 0, 1]), ("30d", [0, 1])]:
        page.evaluate("when => dmgen.set({ when })", when)
        assert [row["n"] for row in data(page, "months")] == counts
