"""A declared `table` fetches only the columns that programs use, and only its default range."""

import shutil
from datetime import datetime, timedelta
from random import Random

import duckdb
import pyarrow.parquet as pq
import pytest
from support.paths import REPOSITORY
from support.postgres_server import PASSWORD
from support.seeds import seeds

from dmgen.catalog.databases import fetching

ORDERS = """
    CREATE TABLE t (id int PRIMARY KEY, day date, region varchar(9), amount decimal(9, 2), tax decimal(9, 3),
        card text);
    INSERT INTO t VALUES (1, '2019-01-01', 'Old', 100, 1, 'a'), (2, '2024-02-20', 'North', 1.50, 0.125, 'b'),
        (3, '2024-03-01', 'South', 2.25, 0.250, 'c'), (4, '2999-01-01', 'South', 50, 1, 'd'),
        (5, NULL, 'North', 7, 1, 'e')
"""
RANGE = 'default_range = { column = "day", last = "30d" }'


@pytest.fixture
def fetches(monkeypatch):
    """The columns and the number of rows of each fetch that has any."""
    made, store = [], fetching.store_database_rows

    def record(batches, request):
        parsed = store(batches, request)
        if count := sum(pq.read_metadata(part).num_rows for part in parsed.parts):
            made.append((parsed.schema.names, count))
        return parsed

    monkeypatch.setattr(fetching, "store_database_rows", record)
    return made


def declare(project, url, settings=""):
    project.write("sources/S/service.toml", f'[tables.t]\ndatabase = "{url}"\ntable = "t"\n{settings}')


@pytest.fixture
def orders(project, postgres):
    postgres.execute(f"DROP TABLE IF EXISTS t; {ORDERS}")
    return lambda settings="": declare(project, postgres.url, settings)


def test_a_build_fetches_what_its_programs_use_once(project, database, fetches):
    database.execute(ORDERS)
    declare(project, database.url, RANGE)
    project.write("sites/index.dm", 'Value(Sum(Table("S.t"):amount), id = "total")')
    project.write(
        "sites/regions.dm",
        """t = Table("S.t") |> Drop(:card) |> Derive(unused = :tax * 2)
        input region = Dropdown(t:region)
        Bar(t |> Where(:region in region), x = :region, y = Count())""",
    )
    report = project.build("--now", "2025-01-01")
    # The two rows in the range, the one in the future, and one that stands for those before.
    assert fetches == [(["day", "region", "amount"], 4)]
    assert b"3.75" in project.files()["index.html"]
    assert [step["name"] for step in report["steps"] if step["kind"] == "load"] == ["load S.t"]
    assert project.build("--now", "2025-01-01")["queries"] == 0
    database.execute("UPDATE t SET amount = 3.25 WHERE id = 3")
    project.build("--now", "2025-01-01")
    assert b"4.75" in project.files()["index.html"]
    assert all(each == fetches[0] for each in fetches)


def test_dates_outside_the_range_are_still_an_error_or_are_fetched(project, database):
    database.execute(ORDERS)
    declare(project, database.url, RANGE)
    assert "reaches outside the default range" in project.query_error('Table("S.t") |> Where(:day >= @2018-01-01)')
    assert project.query('Count(Table("S.t") |> Where(:day >= @2020-01-01 and :day < @2025-01-01))') == 2
    assert project.query('[Count(Table("S.t")), Count(Table("S.t", range = "all"))]') == [2, 5]
    assert project.query('Table("S.t"):region', "--now", "2020-01-01") == [{"region": "Old"}]


def test_an_account_that_may_read_only_some_columns(project, orders, postgres, mariadb):
    postgres.execute(f"CREATE USER narrow PASSWORD '{PASSWORD}'; GRANT SELECT (region, amount) ON t TO narrow")
    mariadb.execute(f"DROP TABLE IF EXISTS t; {ORDERS}; CREATE OR REPLACE USER narrow IDENTIFIED BY '{PASSWORD}'")
    mariadb.execute("GRANT SELECT (region, amount) ON t TO narrow")
    for server in (postgres, mariadb):
        declare(project, server.url.replace("reader", "narrow"))
        assert project.query('Sum(Table("S.t"):amount)') == 160.75


def test_the_cache_serves_any_part_of_what_was_fetched(project, orders, postgres, fetches):
    orders('max_age = "1h"')
    assert project.query('Max(Table("S.t"):amount + Table("S.t"):tax)') == 101
    postgres.execute("DELETE FROM t WHERE id = 1")
    assert project.query('Max(Table("S.t"):amount)') == 100
    orders()
    assert project.query('Max(Table("S.t"):amount)', "--offline") == 100
    assert len(fetches) == 1
    assert "is not in the cache" in project.error("query", "--offline", 'Table("S.t"):card')


def test_steps_whose_shape_depends_on_the_rows(project, orders):
    orders()
    pivot = 'Table("S.t") |> Where(:id > 1) |> Pivot(rows = :day, columns = :region, values = Sum(:amount))'
    assert project.query(f"Sum(({pivot}):North)") == 8.5
    assert project.query('t = Table("S.t")\nSql("select max(columns(\'^c\')) as m from {t}")') == [{"m": "e"}]
    assert "`:regoin`" in project.query_error('Table("S.t"):regoin').replace("`regoin`", "`:regoin`")


def test_a_row_rule_gives_each_viewer_their_own_range(project, orders, fetches):
    project.write("dmgen.toml", "[users.Old]\n[users.North]")
    orders(f'{RANGE}\nrows = ":region == $User.id"\nprivate = ["card"]')
    assert project.query('Sum(Table("S.t"):amount)', "--as", "Old") == 100
    assert project.query('Sum(Table("S.t"):amount)', "--as", "North") == 1.5
    assert fetches == [(["day", "region", "amount"], 5)] * 2
    assert "private" in project.error("query", "--as", "Old", 'Table("S.t"):card')


def test_a_rule_that_reads_a_database_sees_its_rows(project, orders, postgres):
    rule = 'not (:region in Table(\\"S.t\\"):region)'
    orders(f'[tables.pay]\nrows = "{rule}"')
    project.write("sources/S/pay.csv", "region,n\nNorth,1\nWest,2\n")
    assert project.query('Table("S.pay") |> Pivot(rows = :n, columns = :region, values = Count())') == [
        {"rows": 2, "West": 1}
    ]


def test_a_message_is_sent_once_with_real_arguments(project, orders):
    orders()
    code = "from pathlib import Path\nfrom dmgen import Service\nservice = Service()\n@service.message\n"
    code += "def note(user, n):\n"
    body = "    with open(Path(__file__).with_name('_log'), 'a') as log:\n        return log.write(f'{n} ')\n"
    project.write("sources/M/service.py", code + body)
    project.query('Send("M", "note", n = Count(Table("S.t")))')
    assert (project.root / "sources/M/_log").read_text() == "5 "


@pytest.mark.parametrize("seed", seeds(6))
def test_a_default_range_has_the_rows_that_it_has_in_a_file(project, seed):
    random, now = Random(seed), datetime(2024, 3, 31, 12)
    zone = random.choice(["Europe/Berlin", "Pacific/Kiritimati", "Pacific/Pago_Pago"])
    project.write("dmgen.toml", f'timezone = "{zone}"')
    newest = random.choice([-100, 0, 80])
    hours = [newest - random.randint(0, 24 * random.choice([6, 70])) for _ in range(300)]
    moments = ", ".join(f"(TIMESTAMP '{now + timedelta(hours=each)}')" for each in hours)
    kind, path = ["date", "timestamp", "timestamptz"][seed % 3], project.write("sources/S/_mart.duckdb", "")
    path.unlink()
    with duckdb.connect(path) as database:
        database.execute(f"CREATE TABLE t AS SELECT m::{kind} AS day FROM (VALUES {moments}) AS given(m)")
        database.execute(f"COPY t TO '{path.with_name('file.parquet')}'")
    for last in ("90min", "30h", "2d", "1w", "1mo", "1y"):
        range_ = RANGE.replace("30d", last)
        declare(project, path.name, f"{range_}\n[tables.file]\n{range_}")
        results = [project.run("query", "--now", now.isoformat(), f'Table("S.{name}")') for name in ("t", "file")]
        assert results[0] == results[1]
        assert results[0].status == 0


@pytest.mark.slow
def test_the_sales_example_is_the_same_from_a_database(project, make_project, fetches):
    from_file = make_project()
    for each in (project, from_file):
        each.write("sites/index.dm", (REPOSITORY / "sites/sales.dm").read_bytes())
    shutil.copytree(REPOSITORY / "sources/Shop", from_file.root / "sources/Shop")
    project.write("sources/Shop/service.toml", '[tables.orders]\ndatabase = "_mart.duckdb"\ntable = "orders"')
    with duckdb.connect(project.root / "sources/Shop/_mart.duckdb") as database:
        database.execute(
            f"CREATE TABLE orders AS SELECT *, 'x' AS unused FROM '{REPOSITORY}/sources/Shop/orders.parquet'"
        )
    assert project.build()["published"] == from_file.build()["published"]
    [(names, _)] = fetches
    assert "unused" not in names
