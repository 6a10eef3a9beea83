"""What every driver promises: exact values, no writes, a time limit and no leaked secret."""

import socket
import sys
from datetime import UTC, date, datetime
from decimal import Decimal as D

import pytest
from support.flight_sql_server import TOKEN
from support.postgres_server import PASSWORD
from support.source_files import columns, rows

from dmgen.catalog.databases.driver import require_only_reads
from dmgen.catalog.databases.drivers import list_tables, required_extra
from dmgen.errors import DmError


@pytest.fixture
def declare(sources, database, monkeypatch):
    monkeypatch.setenv("DB_URL", database.url)
    return lambda settings: sources.declare(f'database = "${{DB_URL}}"\n{settings}')


@pytest.mark.parametrize("settings", ['table = "t"', 'sql = "SELECT * FROM t ORDER BY id;"'])
def test_values_survive_exactly(sources, database, declare, settings):
    zone = "+00" if database.instant == "timestamptz" else ""
    binary = "x'00ff41'" if database.binary == "blob" else "decode('00ff41', 'hex')"
    binary = "unhex('00ff41')" if database.url.startswith(("duckdb", "flightsql")) else binary
    database.execute(f"""
        CREATE TABLE t (id int PRIMARY KEY, big bigint, price decimal(38, 10), x double precision, code text,
            day date, moment {database.instant}, wall {database.local_time}, data {database.binary});
        INSERT INTO t VALUES (1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
            (2, -9223372036854775807, 1234567890123456789012345678.0123456789, 0.30000000000000004, '007 é😀 100%',
            '0900-02-28', '2024-10-27 00:30:00.000001{zone}', '2024-03-31 02:30:00.5', {binary}),
            (3, 9007199254740993, 0, 1e300, '', '9999-12-31', NULL, NULL, NULL)
    """)
    declare(settings)
    table = sources.load()
    moment = datetime(2024, 10, 27, 0, 30, 0, 1, UTC)
    data = r"\x00ff41" if database.url.startswith("postgresql") else b"\0\xffA"
    price, wall = D("1234567890123456789012345678.0123456789"), datetime(2024, 3, 31, 2, 30, 0, 500_000)
    assert rows(table) == [
        (1, *[None] * 8),
        (2, -(2**63) + 1, price, 0.1 + 0.2, "007 é😀 100%", date(900, 2, 28), moment, wall, data),
        (3, 2**53 + 1, 0, 1e300, "", date.max, None, None, None),
    ]
    assert not table.ambiguities
    assert not [secret for secret in (PASSWORD, TOKEN) if secret in f"{table!r} {sources.cached_bytes()}"]


def test_a_float_of_32_bits_keeps_the_digits_that_were_written(project, database):
    database.execute("CREATE TABLE t (id int, price float4); INSERT INTO t VALUES (1, 19.99)")
    project.write("sources/S/service.toml", f'[tables.t]\ndatabase = "{database.url}"\ntable = "t"')
    assert project.query('Table("S.t"):price') == [{"price": 19.99}]
    assert project.query('Table("S.t")') == [{"id": 1, "price": 19.99}]


def test_a_table_with_no_rows_keeps_its_columns(sources, database, declare):
    database.execute("CREATE TABLE t (id int, price decimal(9, 2))")
    declare('table = "t"')
    assert columns(sources.load()) == {"id": [], "price": []}
    assert {"t", "main.t"} & set(list_tables(database.url, sources.folder))


def test_the_settings_for_types_apply(sources, database, declare):
    database.execute("CREATE TABLE t (id int, day text, n text); INSERT INTO t VALUES (7, '03/04/2017', '1.5')")
    declare('table = "t"\ntypes = { id = "text", n = "decimal" }\ndate_format = { day = "%d/%m/%Y" }')
    assert rows(sources.load()) == [("7", date(2017, 4, 3), D("1.5"))]


@pytest.mark.parametrize(
    "sql",
    ["DELETE FROM t", "DROP TABLE t", "SELECT 1; DELETE FROM t", "WITH d AS (DELETE FROM t RETURNING id) TABLE d"],
)
def test_sql_cannot_write(sources, database, declare, sql):
    database.execute("CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
    declare(f'sql = "{sql}"')
    assert "The database of S.t cannot be read" in sources.error()
    declare('table = "t"')
    assert rows(sources.load()) == [(1,)]


@pytest.mark.slow
def test_a_slow_query_stops_at_the_time_limit(sources, database, declare):
    database.execute("CREATE TABLE t (id int)")
    call = "sleep(5)" if database.binary == "blob" else "pg_sleep(5)" if PASSWORD in database.url else "sleep_ms(5000)"
    declare(f'sql = "SELECT {call}"\ntimeout = "1s"')
    message = sources.error()
    assert "time limit of 1 s" in message
    assert "`timeout`" in message


def test_an_error_names_its_cause(sources, database, declare):
    database.execute("CREATE TABLE t (id int)")
    declare('sql = "SELECT nope FROM t"')
    assert "nope" in sources.error()
    declare('table = "nowhere"')
    assert "nowhere" in sources.error()


def test_a_wrong_secret_is_not_quoted(sources, database):
    if database.url.startswith("duckdb"):
        database.execute("SELECT 1")
    url = database.url.replace(PASSWORD, "top%2Fsecret").replace(TOKEN, "top-secret")
    sources.declare(f'database = "{url}"\ntable = "t"')
    assert "secret" not in sources.error().replace(str(sources.root), "")


def test_a_fetcher_reads_from_its_cursor(project, database, monkeypatch):
    monkeypatch.setenv("DB_URL", database.url)
    settings = 'database = "${DB_URL}"\ntable = "t"\ncursor = "day"\ncategory = "ship"\nkey = "id"'
    project.write("sources/S/service.toml", f"[fetchers.ships]\n{settings}")
    database.execute("CREATE TABLE t (id int, day date); INSERT INTO t VALUES (1, '2019-01-01'), (2, '2020-03-10')")
    assert "2 records; 2 new" in project.run("fetch").err
    database.execute("INSERT INTO t VALUES (3, '2020-03-11')")
    assert "2 records; 1 new" in project.run("fetch").err
    assert project.query('Count(Table("S.ship"))') == 3


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["postgresql", "mysql", "otherpg"])
def test_a_server_that_never_answers(sources, other_dialects, scheme):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        sources.declare(f'database = "{scheme}://a@127.0.0.1:{silent.getsockname()[1]}/b"\ntable = "t"\ntimeout = "1s"')
        assert "The database of S.t" in sources.error()


@pytest.mark.parametrize(
    ("url", "module", "extra"),
    [
        ("postgresql+psycopg://127.0.0.1:1/a", "adbc_driver_postgresql", "postgres"),
        ("mariadb://127.0.0.1:1/a", "pymysql", "mysql"),
        ("snowflake://a:b@127.0.0.1:1/c", "adbc_driver_snowflake", "snowflake"),
        ("bigquery://a/b", "adbc_driver_bigquery", "bigquery"),
        ("grpc+tls://127.0.0.1:1", "adbc_driver_flightsql", "flightsql"),
        ("oracle://127.0.0.1:1/a", "sqlalchemy", "sqlalchemy"),
    ],
)
def test_a_missing_driver_names_its_extra(sources, monkeypatch, url, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    for name in ("mysql", "sqlalchemy_url"):
        monkeypatch.delitem(sys.modules, f"dmgen.catalog.databases.{name}", raising=False)
    sources.declare(f'database = "{url}"\ntable = "t"')
    assert f'pip install "dmgen[{extra}]"' in sources.error()
    assert required_extra(url) == extra


@pytest.mark.parametrize(
    ("scheme", "hint"),
    [
        ("mssql+pyodbc", "pip install pyodbc"),
        ("trino", 'pip install "trino[sqlalchemy]"'),
        ("postgress", "install the SQLAlchemy dialect for `postgress`"),
    ],
)
def test_a_missing_dialect_names_its_package(sources, other_dialects, monkeypatch, scheme, hint):
    monkeypatch.setenv("DB_URL", f"{scheme}://a:{PASSWORD}@127.0.0.1:1/b")
    sources.declare('database = "${DB_URL}"\ntable = "t"')
    assert hint in sources.error()


@pytest.mark.parametrize(
    "sql",
    ["(SELECT 'a;b', \"update\", t.delete -- drop\nFROM t)", "/* x */ with a as (select insert(s, 1, 1, '')) table a"],
)
def test_a_query_that_only_looks_like_a_write(sql):
    require_only_reads(sql)
    with pytest.raises(DmError):
        require_only_reads(f"{sql} INTO copy")
