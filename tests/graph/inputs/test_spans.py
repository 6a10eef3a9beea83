"""`Previous`, shifted spans and a span's ends, compared with plain Python on synthetic data."""

import random
from calendar import monthrange
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import combinations
from zoneinfo import ZoneInfo

import pytest
from support.seeds import seeds

from dmgen.plan.nodes import Apply
from dmgen.plan.steps import one_row
from dmgen.plan.tree import walk
from dmgen.project.project import Project
from dmgen.project.run import ProjectRun

START = 't = Table("S.t")\n'
DAY, HOUR, TICK = timedelta(days=1), timedelta(hours=1), timedelta(microseconds=1)
# Each has its months, days and hours.
SHIFTS = {"- 1y": (-12, 0, 0), "- 1mo": (-1, 0, 0), "+ 3mo": (3, 0, 0), "+ 1w": (0, 7, 0), "- 1d": (0, -1, 0)}
SHIFTS |= {"+ 5h": (0, 0, 5), "- (1mo + 2d)": (-1, -2, 0)}
STEPS = {"hour": (0, 0, 1), "day": (0, 1, 0), "week": (0, 7, 0), "month": (1, 0, 0), "quarter": (3, 0, 0)}
STEPS |= {"year": (12, 0, 0)}


class Calendar:
    """The oracle. Every value is an instant in UTC, and a date is the midnight that starts it in the zone."""

    def __init__(self, zone):
        self.zone = ZoneInfo(zone)

    def local(self, instant):
        return instant.astimezone(self.zone).replace(tzinfo=None)

    def instant(self, value):
        if not isinstance(value, datetime):
            value = datetime(value.year, value.month, value.day)
        if value.tzinfo:
            return value.astimezone(UTC)
        return max(value.replace(tzinfo=self.zone, fold=fold).astimezone(UTC) for fold in (0, 1))

    def add(self, instant, months=0, days=0, hours=0):
        if months or days:
            clock = self.local(instant)
            year, month = divmod(clock.year * 12 + clock.month - 1 + months, 12)
            day = min(clock.day, monthrange(year, month + 1)[1])
            instant = self.instant(clock.replace(year, month + 1, day) + days * DAY)
        return instant + hours * HOUR

    def previous(self, start, end):
        first, after = self.local(start), self.local(end)
        if all(each == datetime(each.year, each.month, 1) for each in (first, after)):
            return self.add(start, months=(first.year - after.year) * 12 + first.month - after.month), start
        days = (after.date() - first.date()).days
        return (self.add(start, days=-days) if self.add(end, days=-days) == start else start - (end - start)), start

    def shifted(self, start, end, months, days, hours):
        if months:
            first, after = self.local(start), self.local(end)
            start, end = self.add(start, months), self.add(end, months)
            if self.local(end).day != after.day and first.date() != after.date():
                end = self.instant(self.local(end).date() + DAY)
            end = end if end > start else start + HOUR
        if days:
            start, end = self.add(start, days=days), self.add(end, days=days)
            end = end if end > start else start + HOUR
        return start + hours * HOUR, end + hours * HOUR

    def derive(self, span, operations):
        for each in operations:
            span = self.previous(*span) if each == "Previous" else self.shifted(*span, *SHIFTS[each])
        return span


def written(operations):
    text = "when"
    for each in operations:
        text = f"Previous({text})" if each == "Previous" else f"({text} {each})"
    return text


def random_operations(rng, shifts=SHIFTS):
    return [rng.choice(["Previous", rng.choice(list(shifts))]) for _ in range(rng.randint(1, 3))]


def every_state(project, control, span, column="t:d"):
    """Returns each state's own start and end, then the start, end, earliest and latest of its test against `span`."""
    text = f"{START}input when = {control}\nprint when:start\nprint when:end\nMin({column}) in {span}"
    with ProjectRun(Project(project.root)) as run:
        *_, start, end, test = (block.table for block in run.evaluate_query(text).statements[1:])
        [membership] = [each for each in walk(test) if isinstance(each, Apply) and each.op == "in_span"]
        assert not any(each.parameters for each in membership.args[3:])
        values = [start.columns[0][1], end.columns[0][1], *membership.args[1:]]
        rows = run.host.rows_in_any_state(one_row({f"value{n}": each for n, each in enumerate(values)}), None)
    *chosen, at_all = rows
    assert at_all[:4] == (None,) * 4
    return chosen


def step_edges(calendar, step, first, count):
    edges = [calendar.instant(datetime.fromisoformat(first))]
    for _ in range(count):
        edges.append(calendar.add(edges[-1], *STEPS[step]))
    return edges


def write_times(project, zone, times):
    project.write("dmgen.toml", f'timezone = "{zone}"')
    project.write("sources/S/t.csv", "d\n" + "".join(f"{each.isoformat()}\n" for each in times))


# The options cross month ends, leap days and changes of the clocks, or their derived spans do.
CALENDARS = [
    ("UTC", "day", "2024-01-29", 34),
    ("America/New_York", "day", "2025-02-27", 35),
    ("Europe/Berlin", "day", "2023-02-01", 59),
    ("UTC", "week", "2021-01-18", 45),
    ("Asia/Kolkata", "month", "2023-11-01", 16),
    ("UTC", "quarter", "2023-04-01", 6),
    ("America/New_York", "year", "2019-01-01", 6),
    ("UTC", "hour", "2024-03-28T21:00", 54),
    ("Asia/Kolkata", "hour", "2024-02-28T20:00", 32),
    ("Europe/Berlin", "hour", "2024-03-30T00:00", 52),
    ("America/New_York", "hour", "2024-11-02T22:00", 34),
]


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize(("zone", "step", "first", "count"), CALENDARS)
def test_every_state_has_the_right_span_within_its_bounds(project, zone, step, first, count, seed):
    rng, calendar = random.Random(f"{seed} {first}"), Calendar(zone)
    edges = step_edges(calendar, step, first, count)
    write_times(project, zone, [edges[0], edges[-1] - TICK])
    for operations in (["Previous"], ["- 1y"], ["- 1mo"], ["- 1d"], random_operations(rng), random_operations(rng)):
        states = every_state(project, f'DateRange(t:d, step = "{step}")', written(operations))
        rows = sorted(tuple(map(calendar.instant, row)) for row in states)
        assert [row[:2] for row in rows] == list(combinations(edges, 2))
        for start, end, *derived, earliest, latest in rows:
            assert tuple(derived) == calendar.derive((start, end), operations), (operations, start, end)
            assert earliest <= derived[0] < derived[1] <= latest, (operations, start, end)
        if len(operations) == 1:
            assert min(row[2] for row in rows) - earliest <= 3 * DAY
            assert latest - max(row[3] for row in rows) <= 3 * DAY


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(8))
def test_rows_at_a_random_default(project, seed):
    rng = random.Random(seed)
    zone, step, first, count = rng.choice([each for each in CALENDARS if each[1] != "hour"])
    calendar = Calendar(zone)
    edges = step_edges(calendar, step, first, count)
    times = [edges[0] + rng.randrange(-500 * 48, 500 * 48) * HOUR / 2 for _ in range(3000)] + edges
    write_times(project, zone, times)
    span = sorted(rng.sample(edges, 2))
    default = "..".join(f"@{calendar.local(each).date()}" for each in span)
    cases = [random_operations(rng) for _ in range(4)]
    counts = ", ".join(f"Count(Where(t, :d {test} {written(each)}))" for each in cases for test in ("in", "not in"))
    found = project.query(f'{START}input when = DateRange(t:d, step = "{step}", default = {default})\n[{counts}]')
    inside = [sum(start <= each < end for each in times) for start, end in (calendar.derive(span, c) for c in cases)]
    assert found == [number for each in inside for number in (each, len(times) - each)]


@pytest.mark.parametrize("seed", seeds(2))
@pytest.mark.parametrize(("newest", "unit"), [("2024-03-31", DAY), ("2024-04-03T10:30:00+02:00", TICK)])
def test_presets(project, newest, unit, seed):
    rng, calendar = random.Random(seed), Calendar("Europe/Berlin")
    last = (date if unit == DAY else datetime).fromisoformat(newest)
    write_times(project, "Europe/Berlin", [last])

    def after(instant):
        return calendar.add(instant, days=1) if unit == DAY else instant + TICK

    last = calendar.instant(last)
    spans = sorted((after(calendar.add(last, *length)), after(last)) for length in [(0, -7), (0, -31), (-3, 0)])
    for operations in (["Previous"], random_operations(rng, ["- 1y", "+ 1w"])):
        states = every_state(project, "DateRange(t:d, presets = [7d, 31d, 3mo])", written(operations))
        derived = [calendar.derive(span, operations) for span in spans]
        bounds = (min(start for start, _ in derived), max(end for _, end in derived))
        expected = [(*span, *other, *bounds) for span, other in zip(spans, derived, strict=True)]
        assert sorted(tuple(map(calendar.instant, row)) for row in states) == expected


@pytest.mark.parametrize("seed", seeds(4))
def test_numbers(project, seed):
    rng = random.Random(seed)
    step = Decimal(["5", "0.1", "2.5", "1"][seed % 4])
    edges = [step * each for each in range(-3, 6)]
    numbers = [step * each / 4 for each in range(-150, 150)]
    project.write("sources/S/t.csv", "n,x\n" + "".join(f"{each:f},{each:.6e}\n" for each in numbers))
    column = f"Where(t, :n >= {edges[0]} and :n < {edges[-1]}):n"
    for operations in (["Previous"], [f"+ {step * 2}"], [f"- {step / 4}", "Previous"], ["Previous", "+ 1e0"]):

        def derive(start, end, operations=operations):
            for each in operations:
                offset = 0 if each == "Previous" else Decimal(each.replace(" ", ""))
                start, end = (start + offset, end + offset) if offset else (2 * start - end, start)
            return start, end

        rows = every_state(project, f"Range({column}, step = {step})", written(operations), "t:n")
        derived = [derive(*span) for span in combinations(edges, 2)]
        bounds = (min(start for start, _ in derived), max(end for _, end in derived))
        assert rows == [(*span, *derive(*span), *bounds) for span in combinations(edges, 2)]
        low, high = sorted(rng.sample(edges, 2))
        counts = ", ".join(f"Count(Where(t, :{name} in {written(operations)}))" for name in "nx")
        found = project.query(
            f"{START}input when = Range({column}, step = {step}, default = {low}..{high})\n[{counts}]"
        )
        start, end = derive(low, high)
        assert found == [sum(start <= each < end for each in numbers)] * 2


@pytest.fixture(scope="module")
def daily(make_project):
    """A row for each day of 2023 and 2024, as S.t and, with a default range of 90 days, as S.log."""
    project = make_project()
    rows = "d,n,g\n" + "".join(f"{date(2023, 1, 1) + n * DAY},{n},a\n" for n in range(731))
    project.write("sources/S/t.csv", rows)
    project.write("sources/S/log.csv", rows)
    project.write("sources/S/empty.csv", "d\n")
    project.write("sources/S/service.toml", '[tables.log]\ndefault_range = { column = "d", last = "90d" }')
    return project


MARCH = 'DateRange(t:d, step = "month", default = @2024-03)'
TENS = "Range(t:n, step = 10, default = 20..40)"


@pytest.mark.parametrize(
    ("control", "span", "label"),
    [
        ("DateRange(t:d, default = @2024-03)", "Previous(when)", "2024-02-01 to 2024-02-29"),
        ("DateRange(t:d, default = @2024-03-02..@2024-04-02)", "Previous(when)", "2024-01-31 to 2024-03-01"),
        ("DateRange(t:d, default = @2024-02)", "when - 1y", "2023-02-01 to 2023-02-28"),
        ("DateRange(t:d, default = @2023-02)", "1y + when", "2024-02-01 to 2024-02-29"),
        ("DateRange(t:d, default = @2024-02-28)", "when - 1y", "2023-02-28 to 2023-02-28"),
        ("DateRange(t:d, default = @2024-02-29)", "when - 1y", "2023-02-28 to 2023-02-28"),
        ("DateRange(t:d, default = @2023-03-01..@2023-03-31)", "when - 1mo", "2023-02-01 to 2023-02-28"),
        ('DateRange(t:d, step = "quarter", default = @2024-Q1)', "when - 3mo", "2023-Q4 to 2023-Q4"),
        (MARCH, "Previous(Previous(when))", "2024-01 to 2024-01"),
        (MARCH, "when + 1w", "2024-03-08 to 2024-04-07"),
        ("DateRange(t:d, presets = [7d])", "Previous(when)", "2024-12-18 to 2024-12-24"),
        ("DateRange(Month(t:d), presets = [45d])", "Previous(when)", "2024-09 to 2024-10"),
        ("DateRange(ToTime(t:d), presets = [12h])", "Previous(when)", "2024-12-30 00:00:00 to 2024-12-30 12:00:00"),
        (TENS, "Previous(when)", "0 to 19"),
        (TENS, "when + 0.5", "20.5 to under 40.5"),
        ("DateRange(t:d)", "Previous(when)", "none"),
    ],
)
def test_in_words(daily, control, span, label):
    assert daily.query(f'{START}input when = {control}\n"{{{span}}}"') == label


@pytest.mark.parametrize(
    "control",
    [
        "DateRange(t:d)",
        'DateRange(t:d, presets = [7d], default = "all")',
        'DateRange(Table("S.empty"):d)',
        'DateRange(Table("S.empty"):d, presets = [7d])',
    ],
)
def test_all_has_no_ends_and_its_derived_spans_are_empty(daily, control):
    tests = (":d in Previous(when)", ":d in when + 0d", "null in when - 1y", ":d not in Previous(when)")
    counts = ", ".join(f"Count(Where(t, {test}))" for test in (*tests, "when:start == null and when:end == null"))
    assert daily.query(f"{START}input when = {control}\n[{counts}]") == [0, 0, 0, 731, 731]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Count(Where(t, :d >= when:start and :d < when:end))", 31),
        ("Count(Where(t, :d == Previous(when):start))", 29),
        ("function Rows(span) = Count(Where(t, :d in span))\np = Previous(when)\n[Rows(when), Rows(p)]", [31, 29]),
        ("function Before(span) = span |> Previous()\nCount(t, where = t:d in Before(when))", 29),
        ("Group(t, m = Month(:d), days = Count()) |> Where(:m in when - 1mo) |> Select(:days)", [{"days": 29}]),
        ('Count(Table("S.log", range = Previous(when)))', 29),
        ("input lag = Choice([1y, 1mo], default = 1mo)\nCount(Where(t, :d in when - lag))", 29),
        ('input on = Toggle()\n"{If(on, Previous(when), when + 1d)}"', "2024-03-02 to 2024-04-01"),
        ('input on = Toggle(true)\n"{Previous(If(on, Previous(when), when + 1d))}"', "2024-01-01 to 2024-01-31"),
        ("function Previous(x) = x - 1\nPrevious(3)", 2),
    ],
)
def test_uses(daily, text, expected):
    assert daily.query(f"{START}input when = {MARCH}\n{text}") == expected


@pytest.mark.parametrize(
    ("control", "axis", "span", "expected"),
    [
        (
            'DateRange(t:d, step = "month", default = @2023-Q1)',
            "Month(:d)",
            "Previous(when)",
            "2022-10 2022-11 2022-12",
        ),
        (MARCH, "Month(:d)", "when + 1d", "2024-03 2024-04"),
        ("DateRange(t:d, presets = [2d])", ":d", "Previous(when)", "2024-12-28 2024-12-29"),
        ("Range(t:n, step = 3, default = 3..6)", ":n", "when + 0.5", "4 5 6"),
        ("DateRange(t:d)", ":d", "Previous(when)", ""),
        ("DateRange(t:d, default = @2024-01-31..@2024-03-02)", "Month(:d)", "when", "2024-01 2024-02 2024-03"),
        (MARCH, "Month(:d)", "when", "2024-03"),
        ('DateRange(t:d, step = "week", default = @2024-02-26..@2024-03-04)', "Month(:d)", "when", "2024-02 2024-03"),
        ('DateRange(t:d, step = "month", default = @2024-03)', "Year(:d)", "when", "2024"),
        (
            'DateRange(t:d, step = "month", default = @2024-03)',
            "Week(:d)",
            "when",
            "2024-02-26 2024-03-04 2024-03-11 2024-03-18 2024-03-25",
        ),
        ("DateRange(t:d, presets = [40d])", "Month(:d)", "when", "2024-11 2024-12"),
        ("DateRange(Where(t, :d >= @2024-10-15):d)", "Month(:d)", "when", "2024-10 2024-11 2024-12"),
    ],
)
def test_complete(daily, control, axis, span, expected):
    completed = f"Where(t, :n < 0) |> Group(x = {axis}, rows = Count()) |> Complete(:x, over = {span})"
    rows = daily.query(f'{START}input when = {control}\n{completed} |> Derive(x = "{{:x}}")')
    assert rows == [{"x": each, "rows": 0} for each in expected.split()]


@pytest.mark.parametrize(
    ("control", "test", "op", "detail"),
    [
        (MARCH, ":d in Previous(when) - 1y", "truncate", "month"),
        (MARCH, "ToTime(:d) in when + 1w", "truncate", "day"),
        (TENS, ":n in Previous(when) + 30", "bin", None),
    ],
)
def test_the_value_is_as_coarse_as_the_ends(daily, control, test, op, detail):
    with ProjectRun(Project(daily.root)) as run:
        printed = run.evaluate_query(f"{START}input when = {control}\nWhere(t, {test})").statements[-1]
    condition = printed.table.condition
    assert (condition.op, condition.args[0].op, condition.args[0].detail) == ("in_span", op, detail)


@pytest.mark.parametrize(
    ("control", "use"),
    [
        ("DateRange(log:d)", "Where(log, :d in Previous(when))"),
        ("DateRange(log:d, presets = [7d, 46d])", "Where(log, :d in Previous(when))"),
        ("DateRange(log:d, presets = [7d])", "Count(log, where = Day(:d) in when - 1y)"),
        ("DateRange(log:d)", "Where(log, :d >= when:start - 1d)"),
        ("DateRange(log:d, presets = [7d, 46d])", "Where(log, :d in Previous(when):start..when:start)"),
        ("DateRange(log:d)", "Group(log, :d, rows = Count()) |> Complete(:d, over = when - 1d)"),
    ],
)
def test_reaching_before_a_default_range_is_an_error(daily, control, use):
    message = daily.query_error(f'log = Table("S.log")\ninput when = {control}\n{use}')
    assert "can reach outside the default range of S.log, which is 2024-10-03 to 2024-12-31" in message
    assert 'range = "all"' in message


@pytest.mark.parametrize("test", [":d in Previous(when)", ":d in Previous(when):start..when:start"])
@pytest.mark.parametrize(
    ("control", "table", "rows"),
    [
        ("DateRange(log:d, presets = [45d, 7d])", "log", 45),
        ("DateRange(log:d, default = @2024-10-03..@2024-10-13)", 'Table("S.log", range = "all")', 10),
    ],
)
def test_within_a_default_range_or_without_it(daily, control, table, rows, test):
    text = f'log = Table("S.log")\ninput when = {control}\nCount(Where({table}, {test}))'
    assert daily.query(text) == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Previous(g)", "`Previous` needs a `DateRange` or a `Range` input, but `g` is a Dropdown."),
        ("Derive(t, p = Previous(:n))", "write `Lag(...)`"),
        ("g:start", "needs a table, a row, a `DateRange` or a `Range`, but `g` is a Dropdown."),
        ("g + 1", "`g` is a Dropdown."),
        ("when:stat", "did you mean `:start`?"),
        ("when - 1", "give it a unit"),
        ("r + 1d", "needs a number"),
        ("r + null", "cannot be shifted by null"),
        ("r + 1e300", "too many digits"),
        ("1d - when", "A span cannot be subtracted"),
        ("when - when", "needs a duration"),
        ("Where(t, :d in when - :n * 1d)", "changes from row to row"),
        ("Where(t, :d == Previous(when))", "test against a span with `in`"),
        ("Where(t, :n in Previous(when))", "Cannot compare"),
        ("Where(t, Month(:d) in when + 1w)", "can start or end inside the months"),
        ("Complete(t, :n, over = Previous(when))", "Cannot compare"),
        ("input on = Toggle()\nIf(on, when, Previous(when))", "choose among the tests instead"),
    ],
)
def test_errors(daily, text, message):
    assert message in daily.query_error(
        f"{START}input when = {MARCH}\ninput r = {TENS}\ninput g = Dropdown(t:g)\n{text}"
    )
