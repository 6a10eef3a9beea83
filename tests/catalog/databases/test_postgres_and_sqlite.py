"""Tables in a real PostgreSQL and in live SQLite files."""

import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal as D

import pytest
from support.postgres_server import PASSWORD
from support.source_files import arrow, columns, rows


@pytest.fixture
def declare(sources, postgres, monkeypatch):
    monkeypatch.setenv("DB_URL", postgres.url)
    return lambda settings: sources.declare(f'database = "${{DB_URL}}"\n{settings}')


def test_postgresqls_types(sources, postgres, declare):
    postgres.execute("""
        CREATE TYPE mood AS ENUM ('ok');
        CREATE TABLE kinds AS SELECT 9007199254740993 AS n, 1.234::numeric(9, 3) AS price, 5.25::money AS cash,
            0.1::real AS x, '007' AS code, '03/04/2017' AS note, true AS ok, date '2017-07-04' AS day,
            timestamptz '2017-07-04 14:30+02' AS at, interval '1 day 2 s' AS took, time '10:30' AS clock,
            ARRAY[1, 2] AS list, ARRAY['1'] AS tags, '{"a": 1}'::jsonb AS doc, 'ok'::mood AS mood,
            inet '192.0.2.1' AS ip,
            '00000000-0000-0000-0000-000000000001'::uuid AS key, 1234567890.123456789012::numeric AS long
    """)
    declare('table = "kinds"')
    table = sources.load()
    assert not table.ambiguities
    assert arrow(table).to_pylist() == [
        {
            "n": 9007199254740993,
            "price": D("1.234"),
            "cash": D("5.25"),
            "x": 0.1,
            "code": "007",
            "note": "03/04/2017",
            "ok": True,
            "day": date(2017, 7, 4),
            "at": datetime(2017, 7, 4, 12, 30, tzinfo=UTC),
            "took": timedelta(days=1, seconds=2),
            "clock": "10:30:00",
            "list": [1, 2],
            "tags": ["1"],
            "doc": '{"a": 1}',
            "mood": "ok",
            "ip": "192.0.2.1",
            "key": "00000000-0000-0000-0000-000000000001",
            "long": D("1234567890.123456789012"),
        }
    ]


def test_it_is_queried_at_each_build_in_the_order_of_its_key(sources, postgres, declare):
    postgres.execute('CREATE TABLE "Live" (id int PRIMARY KEY); INSERT INTO "Live" VALUES (2), (1)')
    declare('table = "public.Live"')
    first = sources.load()
    assert (rows(first), sources.catalog().fingerprint("S.t")) == ([(1,), (2,)], first.fingerprint)
    postgres.execute('INSERT INTO "Live" VALUES (3)')
    assert rows(sources.load(offline=True)) == [(1,), (2,)]
    assert rows(sources.load()) == [(1,), (2,), (3,)]
    postgres.execute('DELETE FROM "Live"')
    declare('table = "public.Live"\nmax_age = "1h"')
    assert len(rows(sources.load())) == 3
    declare('table = "Live"')
    assert columns(sources.load()) == {"id": []}
    assert PASSWORD not in f"{first!r} {sources.cached_bytes()}"


def test_a_long_result_keeps_its_order(sources, declare):
    declare("""sql = "SELECT n, repeat('x', 200) AS s FROM generate_series(1, 150000) n ORDER BY n DESC; " """)
    assert columns(sources.load())["n"] == list(range(150_000, 0, -1))


@pytest.mark.parametrize(
    ("settings", "part"),
    [
        ('sql = "SELECT nope"', 'column "nope" does not exist'),
        ('sql = "SELECT 1 / (150000 - n) FROM generate_series(1, 150000) n"', "division by zero"),
        ("sql = \"SELECT nextval('counter')\"", "read-only"),
        ('sql = "SELECT pg_sleep(5)"\ntimeout = "1s"', "timeout"),
        ('table = "nowhere"', "no table `nowhere`"),
    ],
)
def test_an_error_is_never_a_short_table(sources, postgres, declare, settings, part):
    postgres.execute("CREATE SEQUENCE IF NOT EXISTS counter")
    declare(settings)
    assert part in sources.error()


@pytest.mark.parametrize("password", ["wrong-secret", "wrong%zzsecret"])
def test_no_part_of_the_address_reaches_a_message(sources, postgres, declare, monkeypatch, password):
    declare('table = "any"')
    monkeypatch.setenv("DB_URL", postgres.url.replace(PASSWORD, password))
    message = sources.error()
    assert "The database of S.t cannot be read" in message
    assert [part for part in ("secret", "reader", "127.0.0.1") if part in message] == []


@pytest.mark.parametrize("options", [[], ["--column-inserts"]])
def test_what_pg_dump_writes(sources, postgres, options):
    postgres.execute(r"""
        DROP TABLE IF EXISTS dumped;
        CREATE TABLE dumped (id serial, "a b" text, price numeric, ok bool, at timestamptz);
        INSERT INTO dumped VALUES (1, E'it''s\t\\N;\n\\.\nx', -1.50, true, '2017-07-04 14:30+02'),
            (2, '', NULL, NULL, NULL)
    """)
    sources.write("t.sql", postgres.run("pg_dump", *options, postgres.url))
    assert rows(sources.load("t.dumped")) == [
        (1, "it's\t\\N;\n\\.\nx", D("-1.5"), True, datetime(2017, 7, 4, 12, 30, tzinfo=UTC)),
        (2, "", None, None, None),
    ]


@pytest.mark.parametrize("address", ["sqlite:///_live.db", "sqlite:///{path}", "sqlite://{path}", "_live.db"])
def test_a_live_sqlite_file(sources, address):
    path = sources.path("_live.db")
    sources.declare(f'database = "{address.format(path=path)}"\nsql = "SELECT n, n * 1.5 AS x FROM a ORDER BY n DESC;"')
    assert "does not exist" in sources.error()
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("CREATE TABLE a AS SELECT 1 AS n")
        assert rows(sources.load()) == [(1, D("1.5"))]
        database.execute("INSERT INTO a VALUES (2)")
        assert rows(sources.load(offline=True)) == [(2, 3), (1, D("1.5"))]


def test_a_fetcher_asks_only_for_the_rows_near_its_cursor(project, postgres, monkeypatch):
    monkeypatch.setenv("DB_URL", postgres.url)
    settings = 'database = "${DB_URL}"\ntable = "arrivals"\ncursor = "At"\ncategory = "ship"\nkey = "id"'
    project.write("sources/S/service.toml", f"[fetchers.ships]\n{settings}")
    postgres.execute('CREATE TABLE arrivals (id int, "At" timestamptz, stay interval)')
    postgres.execute("INSERT INTO arrivals VALUES (1, '2019-01-01Z', '1 hour'), (2, '2020-03-10 12:00Z', null)")
    assert "2 records; 2 new" in project.run("fetch").err
    postgres.execute("INSERT INTO arrivals VALUES (3, '2020-03-10 01:00Z', '2 hours')")
    assert "2 records; 1 new" in project.run("fetch").err
    assert project.query('Table("S.ship"):stay') == [{"stay": "1h"}, {"stay": None}, {"stay": "2h"}]


def test_infinity_is_later_than_any_date(project, postgres):
    postgres.execute("""
        CREATE TABLE spans AS SELECT d::date AS day, d::timestamp AS local, d::timestamptz AS at
        FROM (VALUES ('infinity'), ('-infinity'), ('2020-01-01'), (NULL)) AS given(d)
    """)
    project.write("dmgen.toml", 'timezone = "America/New_York"')
    project.write("sources/S/service.toml", f'[tables.t]\ndatabase = "{postgres.url}"\ntable = "spans"')
    for column in ("day", "local", "at"):
        counts = f"[Count(t, where = :{column} > @3000-01-01), Count(t, where = :{column} < @1000-01-01)]"
        assert project.query(f't = Table("S.t")\n{counts}') == [1, 1]
    assert [row["day"] for row in project.query('Table("S.t")')] == ["9999-12-31", "0001-01-01", "2020-01-01", None]


def test_a_database_in_latin1(sources, postgres):
    postgres.execute("CREATE DATABASE old ENCODING 'LATIN1' TEMPLATE template0")
    url = postgres.url.rpartition("/")[0] + "/old"
    postgres.execute('CREATE TABLE "cafés" AS SELECT \'Zoë\' AS "prénom"', f"{url}?client_encoding=UTF8")
    sources.declare(f'database = "{url}"\ntable = "cafés"')
    assert columns(sources.load()) == {"prénom": ["Zoë"]}


def test_binary_values_do_not_depend_on_the_servers_settings(sources, postgres):
    sources.declare(
        f"""database = "{postgres.url}?options=-cbytea_output%3Descape"\nsql = "SELECT decode('00ff41', 'hex')" """
    )
    assert rows(sources.load()) == [(r"\x00ff41",)]
