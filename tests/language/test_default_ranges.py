"""A table's default range, and the error for a date outside it."""

import pytest

TIMES = ["2016-03-01T10:00", "2017-04-02T12:00", "2017-04-03T10:00", "2017-06-15T10:00", "2017-07-01T12:00"]
TIMES += ["2099-01-01T00:00"]


@pytest.fixture(scope="module")
def ranged(make_project):
    project = make_project()
    project.write("sources/T/log.csv", "n,time\n" + "".join(f"{n},{time}:00\n" for n, time in enumerate(TIMES)))
    project.write("sources/T/service.toml", '[tables.log]\ndefault_range = { column = "time", last = "90d" }')
    return project


@pytest.mark.parametrize(
    ("table", "rows"),
    [
        ("log", [2, 3, 4]),
        ('Table("T.log", range = "all")', [0, 1, 2, 3, 4, 5]),
        ('Table("T.log", range = @2017-04)', [1, 2]),
        ('Table("T.log", range = @2016..@2017-04-03)', [0, 1]),
        ('Table("T.log", range = 30d)', [3, 4]),
        ('Table("T.log", range = @2016) |> Where(:time in @2016-03)', [0]),
        ("Where(log, :time in @2017-06)", [3]),
        ("Where(log, :time in @2017-07..@2017-08)", [4]),
        ("Where(log, :time <= @2018 and :time <= $Now)", [2, 3, 4]),
        ("Where(log, :time > @2017-04)", [3, 4]),
        ("Where(log, :time > $Now - 1d)", []),
    ],
)
def test_rows(ranged, table, rows):
    assert [row["n"] for row in ranged.query(f'log = Table("T.log")\n{table}')] == rows


@pytest.mark.parametrize(
    "use",
    [
        "Where(log, :time in @2016)",
        "Where(log, :time in @2017)",
        "Where(log, :time in @2099)",
        "Where(log, @2016-03 <= :time)",
        "Where(log, :time in @2016..@2018)",
        "Where(log, :time in [@2017-06, @2016-03])",
        "Where(log, :time >= @2017-07 - 2y)",
        "Count(log, where = Year(:time) == @2016)",
        "log |> Group(month = Month(:time), n = Count()) |> Where(:month == @2016-03)",
        "log |> Group(month = Month(:time), n = Count()) |> Complete(:month, over = @2016)",
        "Join(Select(log, :n), log, on = :n) |> Where(:time < @2017)",
    ],
)
def test_a_period_outside_it_is_an_error(ranged, use):
    message = ranged.query_error(f'log = Table("T.log")\n{use}')
    assert "outside the default range of T.log, which is 2017-04-02 to 2017-07-01" in message
    assert "range =" in message
