"""Dates that `Format` has made into text keep the order of the calendar."""

import json
from datetime import datetime, timedelta
from random import Random

import pytest
from support.browser import cells, data, viz
from support.seeds import seeds

# What each pattern sorts by.
PATTERNS = {
    "%a": lambda time: time.weekday(),
    "%A (%u)": lambda time: time.weekday(),
    "%B": lambda time: time.month,
    "%b %Y": lambda time: (time.year, time.month),
    "%b '%y": lambda time: (time.year, time.month),
    "Q%q [%Y] 100%%": lambda time: (time.year, (time.month - 1) // 3),
    "%-d.%-m.": lambda time: (time.month, time.day),
    "%a %d %b %Y": lambda time: time.date(),
    "W%V %G": lambda time: time.isocalendar()[:2],
    "%a %-I:%M %p": lambda time: (time.weekday(), time.time()),
    "%x": lambda time: time.date(),
    "%Y-%m": lambda time: (time.year, time.month),
}
DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
# It starts on a Tuesday, and the north has no Monday.
TABLE = "day,region,n\n" + "".join(
    f"{datetime(2024, 1, 2) + timedelta(n):%F},{'north' if n % 7 in (0, 2) else 'south'},{n}\n" for n in range(120)
)


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("locale", ["en-US", "fr-FR", "ja-JP"])
def test_groups_and_headings_follow_the_dates(project, seed, locale):
    random = Random(seed)
    times = [datetime(1998, 1, 1) + timedelta(minutes=random.randrange(2_000_000)) for _ in range(80)]
    project.write("dmgen.toml", f'locale = "{locale}"')
    project.write("sources/T/t.csv", "time\n" + "".join(f"{time}\n" for time in times))
    for pattern, key in PATTERNS.items():
        labels = f'Table("T.t") |> Select(label = Format(:time, {json.dumps(pattern)}))'
        pairs = sorted(zip(map(key, times), (row["label"] for row in project.query(labels)), strict=True))
        expected = list(dict.fromkeys(label for _, label in pairs))
        assert [row["label"] for row in project.query(f"{labels} |> Group(:label)")] == expected
        assert list(project.query(f"{labels} |> Pivot(columns = :label, values = Count())")[0]) == expected


def test_options_and_queries_in_the_page_follow_the_calendar(build, visit):
    program = """
    days = t |> Derive(weekday = Format(:day, "%a"))
    input weekday = Dropdown(days:weekday)
    input by = Choice(["%a", "%b %Y"])
    input when = DateRange(t:day, step = "day", default = @2024-02)
    shown = days |> Where(:day in when)
    Grid(shown |> Group(key = Format(:day, by), n = Sum(:n)), id = "groups")
    Grid(shown |> Pivot(:region, columns = :weekday, values = Count()), id = "pivot")
    Grid(Rows(["d"], [when:end], [when:start]) |> Group(month = Format(:d, "%B")), id = "ends")
    """
    page = visit(build(program, t=TABLE) / "index.html")
    assert page.locator("select").first.locator("option").all_inner_texts() == ["All", *DAYS]
    page.evaluate('dmgen.set({when: "2024-01-10..2024-04-10"})')
    assert [row[0] for row in cells(page, "groups")] == DAYS
    assert [name.strip() for name in viz(page, "pivot").locator("thead th").all_inner_texts()] == ["Region", *DAYS]
    assert cells(page, "ends") == [["January"], ["April"]]
    page.evaluate('dmgen.set({by: "%b %Y"})')
    assert [row["key"] for row in data(page, "groups")] == ["Jan 2024", "Feb 2024", "Mar 2024", "Apr 2024"]


def test_other_options_of_such_groups_stay_sorted(build, visit):
    program = """
    groups = t |> Group(weekday = Format(:day, "%a"), :region, n = Count())
    input region = Dropdown(groups:region)
    groups |> Where(:region in region)
    """
    page = visit(build(program, t=TABLE) / "index.html")
    assert page.locator("select option").all_inner_texts() == ["All", "north", "south"]


def labels(page, id_, selector):
    """The texts of an axis or a legend, from left to right and from top to bottom."""
    place = "text => [text.getBoundingClientRect().x + text.getBoundingClientRect().y, text.textContent]"
    placed = viz(page, id_).locator(f"svg {selector} text").evaluate_all(f"texts => texts.map({place})")
    return [text for _, text in sorted(placed) if text in DAYS]


def test_charts_follow_the_calendar_unless_the_program_sorted(build, visit):
    program = """
    days = t |> Derive(weekday = Format(:day, "%a"))
    Bar(days, x = :weekday, y = :n, id = "rows")
    Bar(days |> Group(:region, :weekday, n = Count()), x = :weekday, y = :n, color = :region, id = "gaps")
    Bar(days, x = :region, y = Count(), color = :weekday, id = "legend")
    Heatmap(days, x = :region, y = :weekday, id = "cells")
    Bar(days |> Take(7) |> Sort(Desc(:n)), x = :weekday, y = :n, id = "sorted")
    Bar(t |> Group(:day, n = Sum(:n)) |> Take(7), x = Format(:day, "%a"), y = :n, id = "week")
    """
    page = visit(build(program, t=TABLE) / "index.html")
    for id_ in ("rows", "gaps", "cells"):
        assert labels(page, id_, ".role-axis-label") == DAYS, id_
    assert labels(page, "legend", ".role-legend-label") == DAYS
    assert labels(page, "week", ".role-axis-label") == [*DAYS[1:], "Mon"]
    assert labels(page, "sorted", ".role-axis-label") == ["Mon", *DAYS[:0:-1]]
