"""Dumps that a real pg_dump writes of an awkward schema, compared with what the server holds."""

import json
from datetime import UTC, date, datetime

import pytest
from support.source_files import arrow, columns

SCHEMA = r"""
CREATE TABLE sales (id int, day date, note text) PARTITION BY RANGE (day);
CREATE TABLE old_sales PARTITION OF sales FOR VALUES FROM (MINVALUE) TO ('2024-01-01');
CREATE SCHEMA parts;
CREATE TABLE parts.new_sales (note text, day date, id int) PARTITION BY HASH (id);
CREATE TABLE parts.even PARTITION OF parts.new_sales FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE parts.odd PARTITION OF parts.new_sales FOR VALUES WITH (MODULUS 2, REMAINDER 1);
ALTER TABLE sales ATTACH PARTITION parts.new_sales DEFAULT;
INSERT INTO sales SELECT n, date '2023-12-25' + n, 'Köln;' || n FROM generate_series(1, 20) AS n;

CREATE TABLE city (name text DEFAULT 'x', people int);
CREATE TABLE port (quays int);
CREATE TABLE capital (state text) INHERITS (city);
CREATE TABLE capital_port () INHERITS (port, capital);
INSERT INTO city VALUES ('a', 1);
INSERT INTO capital VALUES ('b', 2, 's');
INSERT INTO capital_port VALUES (9, 'c', 3, 't');

CREATE TABLE "Users" ("A" int, a int);
CREATE TABLE users (m int);
INSERT INTO "Users" VALUES (1, 2);
INSERT INTO users VALUES (3), (4);
CREATE RULE two AS ON DELETE TO users DO ALSO (INSERT INTO "Users" VALUES (5); DELETE FROM city WHERE name = ')');
CREATE FUNCTION f() RETURNS int LANGUAGE sql
BEGIN ATOMIC INSERT INTO users VALUES (7); DELETE FROM users; SELECT CASE WHEN true THEN 1 END; END;
CREATE FUNCTION g() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NEW; END $$;
CREATE TRIGGER t BEFORE UPDATE ON users FOR EACH ROW EXECUTE FUNCTION g('begin');
CREATE TABLE no_columns ();

CREATE TYPE grade AS ENUM ('1', '2');
CREATE DOMAIN deadline AS date;
CREATE TABLE kinds (
    id int GENERATED ALWAYS AS IDENTITY, twice int GENERATED ALWAYS AS (id * 2) STORED, data bytea,
    flag bit(1), bits bit(4), grade grade, due deadline, local timestamp(3), instant timestamptz
);
INSERT INTO kinds (data, flag, bits, grade, due, local, instant) VALUES
    ('\x00ff5c2709', '1', '1010', '1', 'infinity', 'infinity', '-infinity'),
    ('', '0', '1000', '2', '-infinity', '2024-07-01 10:00', '1880-01-01 10:00+00'),
    (NULL, NULL, NULL, NULL, '2024-07-01', NULL, '2024-07-01 10:00+00');
ALTER DATABASE postgres SET timezone = 'Europe/Berlin';
"""
COMPARED = ["sales", "old_sales", "parts.new_sales", "parts.odd", "city", "port", "capital", '"Users"', "users"]


@pytest.fixture(scope="module")
def held(postgres):
    """The rows of each table, as the server gives them."""
    postgres.execute(SCHEMA)
    return {name: json.loads(postgres.execute(f"SELECT json_agg(t) FROM {name} AS t")) for name in COMPARED}


def in_any_order(rows):
    return sorted(json.dumps(row, default=str) for row in rows)


@pytest.mark.parametrize(
    "options", ["", "--inserts", "--column-inserts --rows-per-insert=3", "--clean --create -E LATIN1"]
)
def test_a_dump_has_the_servers_rows(sources, postgres, held, options):
    sources.write("t.sql", postgres.run("pg_dump", *options.split(), postgres.url))
    for name, rows in held.items():
        assert in_any_order(arrow(sources.load("t." + name.strip('"'))).to_pylist()) == in_any_order(rows), name
    kinds = sources.load("t.kinds")
    assert columns(kinds) == {
        "id": [1, 2, 3],
        "twice": [None] * 3,
        "data": [b"\0\xff\\'\t", b"", None],
        "flag": [True, False, None],
        "bits": ["1010", "1000", None],
        "grade": ["1", "2", None],
        "due": [date.max, date.min, date(2024, 7, 1)],
        "local": [datetime(9999, 12, 31), datetime(2024, 7, 1, 10), None],
        "instant": [datetime(*each, tzinfo=UTC) for each in [(1, 1, 1), (1880, 1, 1, 10), (2024, 7, 1, 10)]],
    }
    assert kinds.notes == ("t.sql: 3 values that the database would compute read as empty",)
    assert "has no columns" in sources.error(table="t.no_columns")


def test_rows_that_are_loaded_through_the_parent(sources, postgres, held):
    sources.write("t.sql", postgres.run("pg_dump", "--load-via-partition-root", postgres.url))
    assert in_any_order(arrow(sources.load("t.sales")).to_pylist()) == in_any_order(held["sales"])
    assert "read `sales`" in sources.error(table="t.parts.odd")
