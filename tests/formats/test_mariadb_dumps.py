"""Dumps that a real mariadb-dump writes of random values, compared with those values."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from support.source_files import rows

SCHEMA = """
CREATE DATABASE dumped CHARACTER SET utf8mb4;
USE dumped;
SET time_zone = '+00:00';
CREATE TABLE kinds (
    id int PRIMARY KEY, instant timestamp(3) NULL, local datetime(3), flag bit(1), mask bit(40), data blob,
    note text COMMENT 'generated as (a default) \\' ', hidden int INVISIBLE DEFAULT 4, twice int AS (id * 2) VIRTUAL
);
CREATE TABLE Users (n int);
CREATE TABLE users (m int, place point, never timestamp(6));
INSERT INTO Users VALUES (1);
INSERT INTO users VALUES (2, point(0, 0), 0), (3, NULL, '2024-06-30 23:00');
CREATE VIEW listed AS SELECT m FROM users;
CREATE TRIGGER emptied AFTER INSERT ON users FOR EACH ROW DELETE FROM Users;
"""


@pytest.fixture(scope="module")
def inserted(mariadb):
    rng, expected, values = random.Random(0), [], []
    for number in range(300):
        time = datetime(2024, 1, 1) + timedelta(milliseconds=rng.randrange(10**11))
        flag, mask = rng.random() < 0.5, rng.choice([ord("1"), rng.randrange(2**40)])
        data = bytes(rng.choices([*range(256), *b"\\'%_0\0" * 20], k=rng.randrange(20)))
        note = "k" + "".join(rng.choices("Łź'\"\\\n\r;%_0😀", k=5))
        expected.append((number, time.replace(tzinfo=UTC), time, flag, mask, data, note, 4, number * 2))
        values.append(
            f"({number}, '{time}', '{time}', {flag}, {mask}, x'{data.hex()}', x'{note.encode().hex()}', DEFAULT)"
        )
    mariadb.execute(f"{SCHEMA} INSERT INTO kinds VALUES {', '.join(values)}")
    yield expected
    mariadb.execute("DROP DATABASE dumped")


@pytest.mark.parametrize("options", ["", "--hex-blob", "--compact", "--skip-extended-insert --replace --databases"])
def test_a_dump_has_the_servers_rows(sources, mariadb, inserted, options):
    (sources.root / "dmgen.toml").write_text('timezone = "Europe/Berlin"')
    sources.write("t.sql", mariadb.run("mariadb-dump", *options.split(), "dumped"))
    assert rows(sources.load("t.kinds")) == inserted
    assert rows(sources.load("t.Users")) == [(1,)]
    origin = bytes.fromhex(mariadb.execute("SELECT hex(point(0, 0))"))
    assert rows(sources.load("t.users")) == [(2, origin, None), (3, None, datetime(2024, 6, 30, 23, tzinfo=UTC))]
