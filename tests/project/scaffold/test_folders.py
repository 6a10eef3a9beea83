"""`dmgen init --from FOLDER` counts no row twice, and keeps the periods in the files' names. The data is synthetic."""

from datetime import date, timedelta
from pathlib import Path

import pytest
from support.starters import evaluate, start, write_csv

from dmgen.project.scaffold.sources import local
from dmgen.project.scaffold.sources.file_periods import periods_of


def order(number, status="paid"):
    return 500 + number, date(2024, 1, 1) + timedelta(number // 3), status, 10 + number


@pytest.mark.parametrize(
    "names", [("2024-11-30", "2024-12-31"), ("Nov 2024", "Dec 2024"), ("31-12-2024", "30-01-2025")]
)
@pytest.mark.parametrize("has_ids", [False, True])
def test_only_the_newest_full_export_is_used(project, tmp_path, names, has_ids):
    # With IDs, an order is recognised even if it has changed.
    files = [[order(n, "open" if has_ids else "paid") for n in range(30)], [order(n) for n in range(40)]]
    for name, rows in zip(names, files, strict=True):
        header = "order_id," * has_ids + "day,status,total"
        write_csv(tmp_path / "shop" / f"orders_{name}.csv", header, [row[not has_ids :] for row in rows])
    assert f"is only orders_{names[1]}.csv" in project.run("init", "--from", tmp_path / "shop").err
    assert project.query('Sum(Table("Shop.orders"):total)') == sum(row[3] for row in files[1])


@pytest.mark.parametrize(("names", "days_apart"), [(("2024-01", "2024-02"), 31), (("store_1", "store_2"), 0)])
def test_ids_that_start_again_in_each_file_are_no_repeats(project, tmp_path, names, days_apart):
    for at, name in enumerate(names):
        rows = [(n, day + timedelta(at * days_apart), total + at) for n, day, _, total in map(order, range(30))]
        write_csv(tmp_path / "shop" / f"orders_{name}.csv", "order_id,day,total", rows)
    assert evaluate(project, start(project, tmp_path / "shop"), "Count(rows)") == 60


def yearly_files(folder):
    for year in (1997, 2002, 2007):
        rows = [(name, year * n) for n, name in enumerate(["Peru", "Chad", "Cuba"], 1)]
        write_csv(folder / f"{year}.csv", "country,population", rows)
    return folder


def test_the_year_in_a_file_s_name_becomes_a_column(project, tmp_path):
    program = start(project, yearly_files(tmp_path / "census"))
    assert evaluate(project, program, '"{latest}: {Sum(now:population)}"') == f"2007: {6 * 2007}"
    project.build()


def test_undated_files_that_stay_in_place_are_separate_tables(project, tmp_path, monkeypatch):
    monkeypatch.setattr(local, "MAX_COPIED_BYTES", 10)
    start(project, yearly_files(tmp_path / "census"))
    assert project.query('Sum(Table("Census.census_2002"):population)') == 6 * 2002


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["a_20240131", "a_20240229"], ["2024-01-31", "2024-02-29"]),
        (["01-31-2024", "02-01-2024"], ["2024-01-31", "2024-02-01"]),
        (["2024/12/a", "2025/01/a"], ["2024-12", "2025-01"]),
        (["Q4 2024", "Q1 2025"], ["2024-Q4", "2025-Q1"]),
        (["SalesMay", "SalesJune"], ["05", "06"]),
        (["part-2000", "part-2001"], None),
    ],
)
def test_periods_in_paths(names, expected):
    periods = periods_of([Path(f"{name}.csv") for name in names], Path())
    assert (periods and list(periods.texts.values())) == expected
