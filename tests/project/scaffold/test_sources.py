"""`dmgen init --from` adds a file, a folder or a URL to the project, and writes no secret. The data is synthetic."""

import os
import sqlite3
import tomllib
from contextlib import closing

import duckdb
import pyarrow.parquet as pq
import pytest
import yaml
from support.browser import served
from support.lake_tables import append_delta, create_iceberg, orders
from support.starters import start, write_csv

from dmgen.catalog.databases.drivers import list_tables
from dmgen.project.scaffold.sources import local

SALES = "day,region,amount,email\n" + "".join(
    f"2017-07-{n:02},{'NS'[n % 2]},{n}.50,a{n}@example.org\n" for n in range(1, 9)
)
SHOP = """
    CREATE TABLE init_sales (region varchar(9), amount int);
    INSERT INTO init_sales VALUES ('N', 1), ('N', 2), ('N', 3), ('S', 4), ('S', 5), ('S', 6);
    CREATE VIEW init_large AS SELECT * FROM init_sales WHERE amount > 2;"""


def settings(project, service):
    return tomllib.loads((project.root / "sources" / service / "service.toml").read_text(encoding="utf-8"))["tables"]


def exports(folder):
    """Write three monthly files of one shape, two yearly files of another, and a file that is no table."""
    for month in (1, 2, 3):
        write_csv(
            folder / f"orders_2024-0{month}.csv",
            "day,item,amount",
            [(f"2024-0{month}-05", "tea", month), (f"2024-0{month}-06", "jam", 10)],
        )
    for year in (2023, 2024):
        write_csv(folder / "staff" / f"{year}.csv", "year,role,hours", [(year, "cook", 9)])
    (folder / "notes.txt").write_text("not data")
    return folder


def test_nothing_is_overwritten_or_left_behind(project, tmp_path):
    project.write("sites/index.dm", "print 1")
    (file := tmp_path / "sales.csv").write_text("a,b\n1,2,3\n")
    assert "line 2" in project.error("init", "--from", file)
    assert not (project.root / "sources" / "Data").exists()
    file.write_text(SALES)
    assert start(project, file) == "print 1"
    file.write_text("a\n1\n")
    assert "already exists" in project.error("init", "--from", file)
    assert (project.root / "sources" / "Data" / "sales.csv").read_text() == SALES
    assert (project.root / "sites" / "sales.dm").exists()


def test_a_file_that_is_a_table_already_stays_where_it_is(project):
    assert 'Table("Shop.old.sales")' in start(project, project.write("sources/Shop/old/sales.csv", SALES))
    assert not (project.root / "sources" / "Data").exists()


def test_a_failure_leaves_no_new_project(project, tmp_path):
    (tmp_path / "bad").mkdir()
    (tmp_path / "bad" / "a.csv").write_text("a,b\n1,2,3\n")
    assert "line 2" in project.error("init", "new/inner", "--from", tmp_path / "bad")
    assert list(project.root.iterdir()) == []


@pytest.mark.parametrize("place", ["small", "large", "in the project"])
def test_files_of_one_shape_are_one_table(project, tmp_path, monkeypatch, place):
    monkeypatch.setattr(local, "MAX_COPIED_BYTES", 10 if place == "large" else 10_000)
    folder = exports((project.root if place == "in the project" else tmp_path) / "shop")
    (folder / "broken.json").write_text("{")
    result = project.run("init", "--from", folder)
    assert "Shop.broken has no page" in result.err
    assert project.query('Sum(Table("Shop.orders"):amount) * 100 + Count(Table("Shop.staff"))') == 3602
    assert any((project.root / "sources").rglob("*.csv")) == (place == "small")
    if place != "small":
        start_of_path = "../../shop" if place == "in the project" else folder.as_posix()
        assert settings(project, "Shop")["orders"] == {"path": f"{start_of_path}/orders*.csv"}
    project.build()


@pytest.mark.parametrize(
    ("first", "second", "is_merged"),
    [
        ("budget", "actuals", False),
        ("budget/2024", "actuals/2024", False),
        ("market", "junket", False),
        ("orders (1)", "orders (2)", False),
        ("orders_v1", "orders_v2", False),
        ("Sales Jan 2024", "Sales February 2024", True),
        ("SalesMay", "SalesJune", True),
        ("2024/12/sales", "2025/01/sales", True),
    ],
)
def test_only_numbered_or_dated_files_are_merged(project, tmp_path, first, second, is_merged):
    for amount, name in enumerate((first, second)):
        write_csv(tmp_path / "shop" / f"{name}.csv", "item,amount", [("tea", amount)])
    said = project.run("init", "--from", tmp_path / "shop").err
    assert ("has the rows of 2 files" in said, f"{second}.csv" in said) == (is_merged, is_merged)
    assert len(list((project.root / "sources" / "Shop").iterdir())) == (1 if is_merged else 2)


def test_a_copy_of_a_file_is_left_out(project, tmp_path):
    for name, amount in {"orders_1": 1, "orders_2": 2, "orders_22": 2, "orders_1 (1)": 1}.items():
        write_csv(tmp_path / "shop" / f"{name}.csv", "item,amount", [("tea", amount)])
    said = project.run("init", "--from", tmp_path / "shop").err
    assert "orders_1 (1).csv is left out, as it is identical to orders_1.csv" in said
    assert project.query('Sum(Table("Shop.orders"):amount)') == 3


def test_a_partitioned_folder_is_one_table(project, tmp_path):
    pq.write_to_dataset(orders(*range(8)), tmp_path / "events", partition_cols=["region"])
    assert 'Table("Events.events")' in start(project, tmp_path / "events")
    assert project.query('Count(Table("Events.events") |> Where(:region == "east"))') == 4


@pytest.mark.slow
@pytest.mark.parametrize("lake", ["delta", "iceberg"])
def test_a_lake_table_is_one_table(project, tmp_path, lake):
    pytest.importorskip({"delta": "deltalake", "iceberg": "pyiceberg"}[lake])
    if lake == "delta":
        append_delta(folder := tmp_path / "lake", orders(1, 2, 3))
        append_delta(folder, orders(4))
    else:
        table = create_iceberg(tmp_path / "lake", orders(1).schema)
        table.append(orders(1, 2, 3, 4))
        folder = table.location().removeprefix("file://")
    [definition] = [line for line in start(project, folder).splitlines() if "rows = Table" in line]
    assert project.query(f"{definition}\nCount(rows)") == 4
    assert f"dmgen[{lake}] @" in (project.root / "requirements.txt").read_text()


def test_a_database_in_use_is_not_copied_without_its_log(project, tmp_path):
    with closing(sqlite3.connect(tmp_path / "live.sqlite")) as database:
        database.executescript(f"PRAGMA journal_mode = WAL; {SHOP}")
        start(project, tmp_path / "live.sqlite")
        assert project.query('Sum(Table("Live.live.init_sales"):amount)') == 21


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_the_url_of_a_database_file(project, monkeypatch, kind):
    monkeypatch.chdir(project.root)
    with closing({"sqlite": sqlite3, "duckdb": duckdb}[kind].connect(f"shop.{kind}")) as database:
        (database.executescript if kind == "sqlite" else database.execute)(SHOP)
    assert "Total amount by region" in start(project, f"{kind}:///shop.{kind}")
    assert settings(project, "Shop")["init_large"] == {
        "database": f"{kind}:///../../shop.{kind}",
        "table": "init_large",
    }
    project.build()


@pytest.mark.database
def test_a_postgres_partition_is_no_table_of_its_own(postgres, tmp_path, request):
    postgres.execute("""
        CREATE TABLE init_events (n int) PARTITION BY RANGE (n);
        CREATE TABLE init_events_1 PARTITION OF init_events FOR VALUES FROM (0) TO (9)""")
    request.addfinalizer(lambda: postgres.execute("DROP TABLE init_events"))
    assert [name for name in list_tables(postgres.url, tmp_path) if "init_events" in name] == ["init_events"]


@pytest.mark.parametrize(("fixture", "extra"), [("postgres", "postgres"), ("mariadb", "mysql")])
@pytest.mark.database
def test_a_server_s_password_reaches_no_file_or_message(project, request, monkeypatch, fixture, extra):
    server = request.getfixturevalue(fixture)
    server.execute(SHOP)
    request.addfinalizer(lambda: server.execute("DROP VIEW init_large; DROP TABLE init_sales"))
    password, service = server.url.split(":")[2].partition("@")[0], server.url.rpartition("/")[2].capitalize()
    variable = f"{service.upper()}_URL"

    assert "wrong-secret" not in project.error("init", "--from", server.url.replace(password, "wrong-secret"))
    assert list(project.root.iterdir()) == []
    result = project.run("init", "--from", server.url)
    assert (result.status, password in result.err, variable in result.err) == (0, False, True), result.err
    assert variable not in os.environ
    assert settings(project, service)["init_sales"] == {"database": f"${{{variable}}}", "table": "init_sales"}
    assert f"dmgen[{extra}] @" in (project.root / "requirements.txt").read_text()
    steps = yaml.safe_load((project.root / ".github/workflows/pages.yml").read_text())["jobs"]["build"]["steps"]
    assert {"run": "dmgen build", "env": {variable: f"${{{{ secrets.{variable} }}}}"}} in steps

    monkeypatch.setenv(variable, server.url)
    project.build()
    assert project.query(f'Sum(Table("{service}.init_large"):amount)') == 18
    assert [name for name, content in project.files(project.root).items() if password.encode() in content] == []


@pytest.mark.parametrize("text", ["postgres:/me:s3cr3t@db/shop", "host=db password=s3cr3t", "nosuch://me:s3/cr3t?@/x"])
def test_a_mistyped_url_is_not_repeated(project, text):
    assert "cr3t" not in project.error("init", "--from", text)
    assert list(project.root.iterdir()) == []


def test_a_web_address_keeps_its_token_in_a_variable(project, tmp_path, monkeypatch):
    write_csv(tmp_path / "www" / "sales.csv", "region,amount", [("NS"[n % 2], n) for n in range(8)])
    with served(tmp_path / "www") as address:
        monkeypatch.setenv("MY_EXPORT", url := f"{address}sales.csv?token=s3cr3t")
        assert "Total amount by region" in start(project, url)
    assert settings(project, "Sales") == {"sales": {"url": "${MY_EXPORT}"}}
    assert [name for name, content in project.files(project.root).items() if b"s3cr3t" in content] == []
