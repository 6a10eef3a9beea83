"""Sources as a program sees them: their values, errors and notes."""

import json
import os
import subprocess
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

HIT = '192.0.2.1 - - [04/{}] "GET / HTTP/1.1" 200 5 "-" "-"\n'


def test_an_ambiguous_column_stops_only_the_programs_that_use_it(project):
    project.write("sources/S/t.csv", "day,n\n03/04/2017,1\n05/06/2017,2\n")
    assert project.query('Sum(Table("S.t"):n)') == 3
    assert "date_format" in project.query_error('Min(Table("S.t"):day)')


def test_a_mistyped_date_is_reported_once_the_column_is_used_as_a_date(project):
    project.write("sources/S/t.csv", "day\n" + "2017-07-04\n" * 300 + "2017-07-4th\n")
    assert project.query('Count(Table("S.t"))') == 301
    assert "`2017-07-4th` (sources/S/t.csv, line 302)" in project.query_error('Table("S.t") |> Select(m = Month(:day))')


def test_a_header_with_no_rows_builds(project):
    project.write("sources/S/t.csv", "day,kind,n\n")
    project.write(
        "sites/index.dm",
        't = Table("S.t")\nValue(Sum(t:n))\nLine(t, x = Month(:day), y = Mean(:n))\nBar(Distinct(t:kind))',
    )
    project.build()
    assert "no data" in (project.dist / "index.html").read_text(encoding="utf-8").lower()


def test_nested_fields_and_long_ids(project):
    project.write(
        "sources/S/t.jsonl", '{"user": {"id": 123456789012345678901}}\n{"user": {"id": 123456789012345678902}}\n'
    )
    assert project.query('Max(Table("S.t"):"user.id")') == 123456789012345678902


def test_the_build_and_the_page_report_skipped_lines(project):
    project.write("sources/S/t.log", HIT.format("Jul/2017:12:30:00 +0000") * 2 + "torn\n")
    project.write("sites/index.dm", 'Value(Count(Table("S.t")))')
    note = "skipped 1 line that could not be read (the first is line 3)"
    assert note in project.run("build").err
    assert note in (project.dist / "index.html").read_text(encoding="utf-8")


def test_the_default_range(project):
    project.write("sources/S/t.csv", "day\n2017-01-01\n2017-07-01\n2017-07-04\n2999-01-01\n")
    project.write("sources/S/service.toml", '[tables.t]\ndefault_range = { column = "day", last = "30d" }')
    assert project.query('Min(Table("S.t"):day)') == "2017-07-01"
    assert project.query('Count(Table("S.t", range = "all"))') == 4


@pytest.mark.slow
def test_the_machines_locale_and_zone_change_nothing(project):
    project.write("sources/S/t.log", HIT.format("Oct/2017:14:30:00 +0200") + HIT.format("Oct/2017:12:30:00 +0000"))
    command = project.command("query", 'Table("S.t") |> Group(hour = Hour(:time), n = Count())', "--format", "json")
    printed = subprocess.check_output(command, env=os.environ | {"LC_ALL": "de_DE.UTF-8", "TZ": "Asia/Tokyo"})
    assert [(row["hour"][:16], row["n"]) for row in json.loads(printed)] == [("2017-10-04T12:00", 2)]


@pytest.mark.parametrize("others", [0, 1])
def test_the_times_that_spark_and_hive_write_are_in_utc(project, others):
    times = pa.array([datetime(2017, 7, 4, 12, tzinfo=UTC), datetime(9999, 1, 1, 12, tzinfo=UTC)])
    table = pa.table({"at": times, "inner": pa.StructArray.from_arrays([times], ["at"])})
    pq.write_table(table, project.write("sources/S/t/0.parquet", b""), use_deprecated_int96_timestamps=True)
    if others:
        pq.write_table(table.select(["at"]), project.write("sources/S/t/1.parquet", b""))
    project.write("sources/S/service.toml", '[tables.all]\npath = "t/*.parquet"')
    project.write("dmgen.toml", 'timezone = "Asia/Tokyo"')
    rows = project.query('Table("S.all")')
    assert [row["at"] for row in rows] == ["2017-07-04T21:00:00+09:00", "9999-01-01T21:00:00+09:00"] * (1 + others)
    assert rows[0]["inner"] == {"at": "2017-07-04T21:00:00+09:00"}


@pytest.mark.parametrize("zoned", ["", "2017-01-01T00:00:00Z\n"])
def test_a_time_with_no_zone_is_the_same_beside_one_that_has_a_zone(project, zoned):
    project.write("sources/S/t.csv", f"at\n2050-07-01 12:00\n2017-03-12 02:30\n2017-11-05 01:30\n{zoned}")
    project.write("dmgen.toml", 'timezone = "America/New_York"')
    times = [row["at"] for row in project.query('Table("S.t")[0..3]')]
    assert times == ["2050-07-01T12:00:00-04:00", "2017-03-12T03:30:00-04:00", "2017-11-05T01:30:00-05:00"]


VERSIONS = "version,code,n\n3.1,12E3,1\n" + "3.9,5E1,1\n" * 5000 + "3.10,120E2,1\n"


@pytest.mark.parametrize(
    "use",
    [
        "t |> Group(:version, n = Count())",
        "t |> Group(:code, n = Count())",
        "t |> Select(v = :version) |> Group(:v, n = Count())",
        "Distinct(t:version)",
        "CountDistinct(t:version)",
        "t |> Join(t, on = :version)",
        "t |> Where(:version == 3.1)",
        "t |> Pivot(:n, columns = :version, values = Count())",
        "t |> Derive(all = Sum(:n, per = :version))",
        "input v = Dropdown(t:version)",
        "Bar(t, x = :version, y = :n)",
        "Box(t, x = :version, y = :n)",
        "Heatmap(t, x = :version, y = :n)",
        "Histogram(t, x = :n, facet = :version)",
        "Line(t, x = :n, y = Count(), color = :version)",
    ],
)
def test_two_spellings_of_a_number_are_no_key(project, use):
    project.write("sources/S/t.csv", VERSIONS)
    message = project.query_error(f't = Table("S.t")\n{use}')
    assert "cannot be a key" in message
    assert "types = {" in message


@pytest.mark.parametrize(
    ("content", "settings", "query", "expected"),
    [
        (VERSIONS, 'types = { version = "text" }', "CountDistinct(t:version)", 3),
        (VERSIONS, 'types = { version = "number" }', "CountDistinct(t:version)", 2),
        (VERSIONS, "", "Count(t |> Derive(v = Round(:version, 1)) |> Group(:v, n = Count()))", 2),
        ("v\n2.5\n2.50\n", "", "Sum(t:v)", 5),
        ("UnitPrice\n2.5\n2.50\n", "", "CountDistinct(t:UnitPrice)", 1),
        ("v\n2.5\n2.50\n", "", "Count(t, where = :v != 0)", 2),
        ("v\n2.5\n2.60\n3\n3.0\n", "", "CountDistinct(t:v)", 3),
        ("v\n$2.5\n$2.50\n", "", "CountDistinct(t:v)", 1),
        ("unit price\n2.5\n2.50\n", "", "Count(Unique(t))", 1),
    ],
    ids=range(9),
)
def test_numbers_that_are_meant_as_numbers_can_be_keys(project, content, settings, query, expected):
    project.write("sources/S/t.csv", content)
    project.write("sources/S/service.toml", f"[tables.t]\n{settings}")
    assert project.query(f't = Table("S.t")\n{query}') == expected


def test_declared_durations_add_up(project):
    project.write("sources/S/t.csv", "worked\n7:30\n32:15\n-1:30:00\n\n")
    project.write("sources/S/service.toml", '[tables.t]\ntypes = { worked = "duration" }')
    assert project.query('Sum(Table("S.t"):worked) / 1min') == 38 * 60 + 15
