"""The project's zone decides everything, and the machine's zone and locale nothing."""

import json
import os
import subprocess
import sys
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

TABLES = 'noon = Table("T.noon"); night = Table("T.night")\n'
QUERY_EACH = """
import sys
from dmgen.cli.main import run
for program in sys.argv[2:]:
    run(["-C", sys.argv[1], "query", "--format", "json", program])
    print("\\f")
"""
NEW_YORK = {
    "Group(noon, week = Week(:at), n = Count()):n": [7, 7],
    "Derive(noon, x = Lag(:n, 1d))[5..8]:x": [4, 5, 6],
    'Derive(noon, x = Moving(:n, 7d, of = "sum"))[6..9]:x': [21, 28, 35],
    'Diff(noon[0]:at, noon[7]:at, "hour")': 169,
    "night:zoned": [f"2017-11-05T0{each}:00" for each in ("0:30:00-04", "1:30:00-04", "1:30:00-05", "2:30:00-05")],
    "night[0]:naive": "2017-11-05T04:30:00-05:00",
    "Count(Unique(Hour(night:zoned)))": 4,
    "Derive(night, x = Lag(:n, 1h, order = :zoned)):x": [None, 0, 1, 2],
    "Count(Group(night, h = Hour(:zoned), n = Count()) |> Complete(:h, over = @2017-11-05))": 25,
    "[@2017-11-05 + 24h, @2017-11-05T00:00:00 + 1d]": ["2017-11-05T23:00:00-05:00", "2017-11-06T00:00:00-05:00"],
    '[ToTime("2017-07-04 10:00"), ToTime("2017-07-04T14:00Z"), ToTime(1499176800)]': ["2017-07-04T10:00:00-04:00"] * 3,
    'ToDate("2017-07-04T01:00:00Z")': "2017-07-03",
    'Format(night[0]:zoned, "%a %-d %B %H:%M") + Format(1234.5, ",.1f")': "Sun 5 November 00:301,234.5",
    'Sql("select zoned::date as day from {night}")[0]:day': "2017-11-05",
}
KOLKATA = {
    "Hour(night[0]:zoned)": "2017-11-05T10:00:00+05:30",
    "Where(night, :zoned in @2017-11-05T11):n": [1],
    "Where(night, :naive == :zoned - 5h - 30min):n": [0, 1, 2, 3],
    "[@2017-06-30T18:29:59Z in @2017-07, @2017-06-30T18:30:00Z in @2017-07]": [False, True],
    '"{@2017-12-31T19:00:00Z} {Year(@2017-12-31T19:00:00Z)}"': "2018-01-01 00:30:00 2018",
}


def zoned(project, zone):
    project.write("dmgen.toml", f'timezone = "{zone}"')
    days = (f"{datetime(2017, 10, 30, 12) + timedelta(days=n)},{n}\n" for n in range(14))
    project.write("sources/T/noon.csv", "at,n\n" + "".join(days))
    hours = [datetime(2017, 11, 5, 4 + n, 30) for n in range(4)]
    night = {"zoned": pa.array(hours, pa.timestamp("ns", "Asia/Tokyo")), "naive": hours, "n": range(4)}
    pq.write_table(pa.table(night), project.write("sources/T/night.parquet", b""))
    return project


def bare(value):
    is_column = isinstance(value, list) and isinstance(value[0], dict)
    return [cell for row in value for cell in row.values()] if is_column else value


@pytest.mark.slow
@pytest.mark.parametrize(("zone", "cases"), [("America/New_York", NEW_YORK), ("Asia/Kolkata", KOLKATA)])
def test_values_in_the_projects_zone(project, zone, cases):
    programs = [TABLES + case for case in cases]
    command = [sys.executable, "-c", QUERY_EACH, zoned(project, zone).root, *programs]
    elsewhere = os.environ | {"TZ": "Pacific/Auckland", "LC_ALL": "de_DE.UTF-8", "LANG": "de_DE.UTF-8"}
    printed = subprocess.run(command, env=elsewhere, capture_output=True, check=True, text=True)
    assert not printed.stderr
    values = [bare(json.loads(text)) for text in printed.stdout.split("\f")[:-1]]
    assert dict(zip(cases, values, strict=True)) == cases


def test_the_last_second_of_the_calendar_west_of_greenwich(project):
    project.write("dmgen.toml", 'timezone = "America/New_York"')
    assert project.query("@9999-12-31T23:59:59") == "9999-12-31T23:59:59-05:00"
