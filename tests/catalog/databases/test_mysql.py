"""What is particular to MySQL, against a real MariaDB."""

from datetime import date
from decimal import Decimal as D

import pytest
from support.postgres_server import PASSWORD
from support.source_files import arrow, columns, rows


@pytest.fixture
def declare(sources, mariadb):
    return lambda settings, url=mariadb.url: sources.declare(f'database = "{url}"\n{settings}')


def test_its_own_types(sources, mariadb, declare):
    mariadb.execute("""
        SET sql_mode = '';
        CREATE OR REPLACE TABLE kinds (top bigint unsigned, padded int(5) zerofill, wide decimal(65, 30), x float,
            ok bit(1), mask bit(16), took time, born year, size enum('s'), tags set('a', 'b'), doc json, zero date,
            name varchar(9) CHARACTER SET latin1 COLLATE latin1_bin, id binary(2), `a``b %s` tinyint(1));
        INSERT INTO kinds VALUES (18446744073709551615, 42, 1.25, 1234567, 1, b'11000100110010', '-100:30:00', 1999,
            's', 'a,b', '{"a": 1}', '0000-00-00', 'Zoë', x'ff00', 2)
    """)
    declare('table = "kinds"')
    assert arrow(sources.load()).to_pylist() == [
        {
            **{"top": 2**64 - 1, "padded": 42, "wide": D("1.25"), "x": 1234567, "ok": True, "mask": 0x3132},
            **{"took": "-100:30:00", "born": 1999, "size": "s", "tags": "a,b", "doc": '{"a": 1}', "zero": None},
            **{"name": "Zoë", "id": b"\xff\0", "a`b %s": 2},
        }
    ]


def test_computed_columns_and_their_order(sources, mariadb, declare):
    mariadb.execute("CREATE OR REPLACE TABLE flags (ok bit(1), mask bit(8), day date, n decimal(9, 2))")
    mariadb.execute("INSERT INTO flags VALUES (0, 49, '2020-01-01', 1.10), (1, 7, '2020-01-02', 2.25)")
    declare('sql = "SELECT day, max(ok), max(mask), sum(n), NULL FROM flags GROUP BY day ORDER BY day DESC"')
    assert rows(sources.load()) == [
        (date(2020, 1, 2), True, 7, D("2.25"), None),
        (date(2020, 1, 1), False, 49, D("1.1"), None),
    ]


def test_computed_bits_are_never_guessed(sources, mariadb, declare):
    mariadb.execute("CREATE OR REPLACE TABLE bits (ok bit(1), mask bit(8)); INSERT INTO bits VALUES (0, 49)")
    declare('sql = "SELECT max(ok), max(mask) + 0 FROM bits"')
    assert rows(sources.load()) == [(False, 49)]
    declare('sql = "SELECT max(mask) FROM bits"')
    assert "add `+ 0`" in sources.error()


def test_a_long_table_is_whole_and_in_the_order_of_its_key(sources, mariadb, declare):
    mariadb.execute(
        "CREATE OR REPLACE TABLE many (n int PRIMARY KEY) ENGINE MyISAM SELECT -seq AS n FROM seq_1_to_25000"
    )
    declare('table = "shop.many"', mariadb.url.replace("mysql:", "mariadb+mariadbconnector:"))
    mariadb.execute("SET GLOBAL sql_select_limit = 10")
    try:
        assert columns(sources.load())["n"] == list(range(-25_000, 0))
    finally:
        mariadb.execute("SET GLOBAL sql_select_limit = DEFAULT")


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_an_error_after_some_rows_is_no_short_table(sources, declare):
    declare('sql = "SELECT seq, IF(seq < 30000, 1, (SELECT 1 UNION SELECT seq)) FROM seq_1_to_30000"')
    assert "Subquery returns more than 1 row" in sources.error()


def test_a_password_with_accents_and_signs(sources, mariadb, declare):
    mariadb.execute("CREATE OR REPLACE USER odd IDENTIFIED BY 'é€@/:'; GRANT SELECT ON shop.* TO odd")
    declare('sql = "SELECT 1"', mariadb.url.replace(f"reader:{PASSWORD}", "odd:é€%40%2F%3A"))
    assert rows(sources.load()) == [(1,)]


@pytest.mark.parametrize(("query", "part"), [("ssl-mode=REQUIRED", "SSL"), ("sslmode=require", "ssl_mode")])
def test_a_request_for_encryption_is_never_ignored(sources, mariadb, declare, query, part):
    declare('sql = "SELECT 1"', f"{mariadb.url}?{query}")
    assert part in sources.error()
