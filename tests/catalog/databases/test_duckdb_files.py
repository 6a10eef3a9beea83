"""DuckDB files: their tables and types, what their views may reach, and writing to them while dmgen runs."""

import http.server
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from datetime import date, timedelta
from decimal import Decimal as D
from functools import partial

import duckdb
import pytest
from support.source_files import arrow, rows

from dmgen.catalog.databases import duckdb as driver

MART = """
    CREATE TABLE orders AS SELECT * FROM (VALUES (1, 'ann', 1.50), (2, 'bob', 2.25)) AS given(id, owner, amount);
    CREATE SCHEMA staging;
    CREATE TABLE staging.orders AS SELECT 7 AS id;
    CREATE VIEW staging.totals AS SELECT sum(amount) AS total FROM main.orders
"""


def execute(path, sql):
    path.parent.mkdir(parents=True, exist_ok=True)
    with duckdb.connect(path) as database:
        database.execute(sql)
    return path


@contextmanager
def writer(path, sql):
    """Another process that has run this SQL, and keeps the file open."""
    code = "import duckdb, sys; db = duckdb.connect(sys.argv[1]); db.execute(sys.argv[2]); print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", code, path, sql], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        assert process.stdout.readline()
        yield
        process.stdin.write(b"\n")


@pytest.mark.parametrize("name", ["mart.duckdb", "mart.db"])
def test_its_tables_and_views(sources, name):
    execute(sources.root / "dev.duckdb", MART).rename(sources.path(name))
    assert sources.catalog().ids(["S"]) == ["S.mart.orders", "S.mart.staging.orders", "S.mart.staging.totals"]
    assert rows(sources.load("mart.staging.orders")) == [(7,)]
    assert rows(sources.load("mart.staging.totals")) == [(D("3.75"),)]
    assert sources.load("mart.orders").origin == f"{name} (orders)"


@pytest.mark.parametrize("source", ['database = "duckdb:///_m.duckdb"', 'database = "_m.duckdb"', 'path = "_m.duckdb"'])
def test_a_declared_table(sources, source):
    execute(sources.path("_m.duckdb"), MART)
    sources.declare(f'{source}\ntable = "staging.orders"')
    assert rows(sources.load(offline=True)) == [(7,)]


def test_its_own_types(sources):
    values = """
        170141183460469231731687303715884105::hugeint AS huge, 18446744073709551616::uhugeint AS unsigned,
        12345678901234567890123::bignum AS big, INTERVAL '1 day 2 s' AS took, '10:30:00+02'::timetz AS clock,
        'a'::enum('a') AS kind, '101'::bit AS bits, 'infinity'::date AS until, [1, 2] AS list, {'time': 1} AS point,
        {'a': INTERVAL 1 DAY} AS nested, '00000000-0000-0000-0000-000000000001'::uuid AS key
    """
    execute(sources.path("m.duckdb"), f"CREATE TABLE t AS SELECT {values}")
    assert arrow(sources.load("m.t")).to_pylist() == [
        {
            **{"huge": 170141183460469231731687303715884105, "unsigned": 2**64, "big": 12345678901234567890123},
            **{"took": timedelta(1, 2), "clock": "10:30:00+02", "kind": "a", "bits": "101", "until": date.max},
            **{"list": [1, 2], "point": {"time": 1}, "nested": "{'a': 1 day}"},
            "key": "00000000-0000-0000-0000-000000000001",
        }
    ]


def test_a_view_reads_only_the_files_that_are_declared(sources):
    outside = sources.root / "raw" / "a.csv"
    outside.parent.mkdir()
    outside.write_text("n\n1\n")
    views = f"CREATE VIEW one AS FROM '{outside}'; CREATE VIEW many AS FROM '{outside.parent}/*.csv'"
    execute(sources.path("m.duckdb"), f"{views}; CREATE TABLE t AS SELECT 1")
    assert "list it in `reads`" in sources.error(table="m.one")
    assert rows(sources.load("m.t")) == [(1,)]
    sources.declare('reads = ["../../raw/a.csv"]', table="m")
    assert rows(sources.load("m.one")) == [(1,)]
    assert "does not declare" in sources.error(table="m.many")
    sources.declare('reads = ["../../raw"]', table="m")
    outside.write_text("n\n2\n")
    assert rows(sources.load("m.many")) == rows(sources.load("m.one")) == [(2,)]


def test_a_schema_that_is_named_like_the_file(sources):
    execute(sources.root / "dev.duckdb", MART).rename(sources.path("staging.duckdb"))
    assert rows(sources.load("staging.staging.orders")) == [(7,)]
    assert len(rows(sources.load("staging.orders"))) == 2


@pytest.mark.parametrize("in_dbt_project", [False, True])
def test_a_relative_path_in_a_view_starts_at_its_project(sources, monkeypatch, in_dbt_project):
    base = sources.write("_dbt/dbt_project.yml", "").parent if in_dbt_project else sources.folder
    sources.write(base / "_raw/a.csv", "n\n1\n")
    with monkeypatch.context() as patch:
        patch.chdir(base)
        execute(sources.path("m.duckdb"), "CREATE VIEW v AS FROM '_raw/a.csv'")
    sources.declare(f'reads = ["{base}/_raw"]', table="m")
    assert rows(sources.load("m.v")) == [(1,)]


def test_its_sql_reaches_no_server(sources):
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def parse_request(self):
            requests.append(self.raw_requestline)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        execute(sources.path("_m.duckdb"), MART)
        sources.declare(
            f"""database = "_m.duckdb"\nsql = "FROM read_csv('http://127.0.0.1:{server.server_port}/a.csv')" """
        )
        assert "cannot be read" in sources.error()
        server.shutdown()
    assert requests == []


def test_it_is_read_again_only_if_the_result_may_differ(sources):
    views = "CREATE MACRO clock() AS now(); CREATE VIEW a AS SELECT clock() AS t; CREATE VIEW b AS FROM a"
    path = execute(sources.path("m.duckdb"), f"{MART}; {views}")
    assert [sources.load("m.orders").was_parsed for _ in range(2)] == [True, False]
    assert rows(sources.load("m.b")) < rows(sources.load("m.b"))
    execute(path, "DELETE FROM orders WHERE id = 1")
    assert len(rows(sources.load("m.orders"))) == 1


@pytest.mark.slow
def test_it_is_read_while_another_program_has_it_open(sources):
    path = execute(sources.path("m.duckdb"), MART)
    assert len(rows(sources.load("m.orders"))) == 2
    with writer(path, "INSERT INTO orders VALUES (3, 'cy', 1); BEGIN; DELETE FROM orders"):
        assert path.with_suffix(".duckdb.wal").exists()
        assert len(rows(sources.load("m.orders"))) == 3


@pytest.mark.slow
def test_a_file_that_is_too_large_to_copy_is_not_locked(sources, monkeypatch):
    monkeypatch.setattr(driver, "MAX_SNAPSHOT_BYTES", 0)
    path = execute(sources.path("m.duckdb"), MART)
    assert len(rows(sources.load("m.orders"))) == 2
    read = driver.duckdb_batches

    def read_after_a_write(database, query):
        with writer(path, "DELETE FROM orders"):
            pass
        return read(database, query)

    with monkeypatch.context() as patch:
        patch.setattr(driver, "duckdb_batches", read_after_a_write)
        assert "changed while it was read" in sources.error(table="m.staging.totals")
    sources.declare('timeout = "1s"', table="m")
    with writer(path, "INSERT INTO orders VALUES (3, 'cy', 1)"):
        assert "another program has it open for writing" in sources.error(table="m.orders")


def test_a_damaged_file(sources):
    sources.write("m.duckdb", "id,amount\n")
    assert "m.duckdb" in (message := sources.error(table="m.orders"))
    assert "not a valid DuckDB" in message
    assert ".dmgen" not in message


@pytest.mark.parametrize("name", ["m.duckdb", "m.sqlite"])
@pytest.mark.parametrize("rule", ['[tables."m.pay"]', '[tables.hr]\ndatabase = "{}"\ntable = "main.pay"'])
def test_a_view_of_a_table_with_rules_is_closed(project, name, rule):
    sql = 'CREATE TABLE pay AS SELECT 1 AS n; CREATE VIEW "a b" AS SELECT * FROM pay;'
    sql += 'CREATE VIEW c AS SELECT * FROM "a b";'
    sql += "CREATE TABLE other AS SELECT 2 AS n; CREATE VIEW d AS SELECT * FROM other"
    path = project.write("sources/S/service.toml", f'{rule.format(name)}\nallow = ["hr"]').with_name(name)
    with closing(sqlite3.connect(path) if name == "m.sqlite" else duckdb.connect(path)) as database:
        (database.executescript if name == "m.sqlite" else database.execute)(sql)
    for table in ("pay", "a b", "c"):
        assert "not allowed" in project.query_error(f'Table("S.m.{table}")')
    assert project.query('Table("S.m.d")') == [{"n": 2}]


@pytest.mark.slow
def test_it_cannot_be_uploaded(servers, tmp_path):
    response = servers().user("owner").upload("m.duckdb", execute(tmp_path / "m.duckdb", MART).read_bytes())
    assert (response.status, "as Parquet" in response.text) == (415, True)


def test_a_download_is_read_in_the_same_sandbox(sources):
    secret = sources.write("_secret.csv", "n\n1\n")
    execute(sources.path("_m.duckdb"), f"{MART}; CREATE VIEW peek AS FROM '{secret}'")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=sources.folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f'url = "http://127.0.0.1:{server.server_port}/_m.duckdb"'
        sources.declare(f'{url}\ntable = "staging.totals"')
        assert rows(sources.load()) == [(D("3.75"),)]
        sources.declare(f'{url}\ntable = "peek"')
        assert "does not declare" in sources.error()
        server.shutdown()


@pytest.mark.slow
def test_dbt_writes_while_the_site_is_served(project, servers):
    if not shutil.which("dbt"):
        pytest.skip("dbt-duckdb is not installed")
    project.write("sources/Shop/service.toml", "")
    project.write("dbt/dbt_project.yml", "{name: shop, profile: shop, flags: {send_anonymous_usage_stats: false}}")
    target = "{type: duckdb, path: ../sources/Shop/mart.duckdb}"
    project.write("dbt/profiles.yml", f"shop: {{target: dev, outputs: {{dev: {target}}}}}")
    project.write("dbt/seeds/raw_orders.csv", "id,cents\n1,150\n2,225\n")
    staged = "select id, cents * {{ var('factor') }} as cents from {{ ref('raw_orders') }}"
    project.write("dbt/models/stg_orders.sql", "{{ config(materialized='table') }} " + staged)
    total = "select sum(cents) as cents from {{ ref('stg_orders') }}"
    project.write("dbt/models/revenue.sql", "{{ config(schema='finance') }} " + total)
    project.write("sites/index.dm", '"Revenue is {Sum(Table("Shop.mart.main_finance.revenue"):cents)} cents."')

    def dbt(command, factor):
        arguments = ["dbt", command, "--no-version-check", "--vars", f"{{factor: {factor}}}"]
        result = subprocess.run(arguments, cwd=project.root / "dbt", capture_output=True, text=True)
        assert result.returncode == 0, result.stdout

    dbt("build", 1)
    server = servers("--watch")
    assert "375" in server.get("/").text
    dbt("run", 2)
    deadline = time.monotonic() + 60
    while "750" not in server.get("/").text:
        assert time.monotonic() < deadline
        time.sleep(0.1)
