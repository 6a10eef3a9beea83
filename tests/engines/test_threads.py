"""Results are identical for any thread count, on synthetic files with enough row groups to be read in parallel."""

import shutil

import duckdb
import pytest

from dmgen.engines.duckdb import connections

ROWS = 300_000
PROGRAMS = {
    "filter": "Where(t, :k == 7 and :y > 0.5)",
    "list": "Where(t, :k in [1, 2, 3, 5, 8, 13, 21, 34] and :y > 0.9)",
    "slice": "Where(t, :y > 0.1)[200_000..200_020]",
    "in": "Where(t, :k in Where(t, :i < 3):k and :k not in t[0..1]:k)",
    "join": "Join(t, Where(t, :i % 9000 == 0), on = :k) |> Select(:i, :i_right)",
    "ties": "Sort(t, :k) |> Take(1000)",
    "top": "Top(t, 2, by = :k % 3, per = :k)",
    "union": "Union(Where(t, :k == 1), Where(t, :k == 2))",
    "measures": "Group(t, :k, Sum(:x), Mean(:x), Median(:x), StdDev(:x), Corr(:x, :y), First(:i), Last(:i))",
    "windows": "Derive(t, a = Running(:x), b = Corr(:x, :y, per = :k), c = Lag(:i, per = :k)) |> Where(:i % 300 == 0)",
}


@pytest.fixture(scope="module")
def large(make_project):
    project = make_project()
    project.write("sources/T/service.toml", '[tables.t]\npath = "_parts/*.parquet"')
    columns = (
        "i, i * 7919 % 997 as k, (hash(i) % 1000003 / 1000003 - 0.5) * 10 ^ (i % 7) as x, hash(-i) % 997 / 997 as y"
    )
    for part in range(3):
        rows = duckdb.sql(f"select {columns} from range({part * ROWS // 3}, {(part + 1) * ROWS // 3}) t(i)")
        rows.write_parquet(str(project.write(f"sources/T/_parts/{part}.parquet", b"")), row_group_size=8192)
    return project


@pytest.mark.parametrize("name", PROGRAMS)
def test_same_bytes(large, name, monkeypatch):
    printed = set()
    for threads in (1, 5):
        monkeypatch.setitem(connections._CONFIG, "threads", threads)
        shutil.rmtree(large.root / ".dmgen", ignore_errors=True)
        result = large.run("query", "--format", "csv", f't = Table("T.t")\n{PROGRAMS[name]}')
        assert result.out.count("\n") > 20, result.err
        printed.add(result.out)
    assert len(printed) == 1


def test_rows_come_in_the_order_of_the_files(large):
    rows = large.query('Where(Table("T.t"), :k == 7):i')
    assert [row["i"] for row in rows] == [i for i in range(ROWS) if i * 7919 % 997 == 7]
