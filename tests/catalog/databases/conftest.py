"""A database of each kind, so that one test can run against every driver."""

from typing import NamedTuple

import duckdb
import pytest


class Database(NamedTuple):
    url: str
    execute: object
    # The SQL types whose names differ.
    instant: str = "timestamptz"
    local_time: str = "timestamp"
    binary: str = "bytea"


@pytest.fixture
def flight_sql():
    pytest.importorskip("adbc_driver_flightsql", reason="dmgen[flightsql] is not installed")
    from support.flight_sql_server import FlightSqlServer

    with FlightSqlServer() as server:
        yield server


@pytest.fixture(scope="session")
def other_dialects():
    """Two of SQLAlchemy's dialects under names that dmgen has no driver for, as a third party's would be."""
    sqlalchemy = pytest.importorskip("sqlalchemy", reason="dmgen[sqlalchemy] is not installed")
    sqlalchemy.dialects.registry.register("otherpg", "sqlalchemy.dialects.postgresql.pg8000", "dialect")
    sqlalchemy.dialects.registry.register("othermy", "sqlalchemy.dialects.mysql.pymysql", "dialect")


SERVERS = [pytest.param(name, marks=pytest.mark.database) for name in ("postgresql", "otherpg", "mysql", "othermy")]


@pytest.fixture(params=["duckdb", "flightsql", *SERVERS])
def database(request, tmp_path):
    """A database without the table `t`."""
    scheme = request.param
    if scheme == "duckdb":

        def execute(sql):
            with duckdb.connect(tmp_path / "mart.duckdb") as connection:
                connection.execute(sql)

        return Database(f"duckdb:///{tmp_path}/mart.duckdb", execute)
    if scheme == "flightsql":
        server = request.getfixturevalue("flight_sql")
        return Database(server.url, server.execute)
    if scheme.startswith("other"):
        request.getfixturevalue("other_dialects")
    is_mysql = scheme in ("mysql", "othermy")
    server = request.getfixturevalue("mariadb" if is_mysql else "postgres")
    server.execute("DROP TABLE IF EXISTS t CASCADE")
    url = f"{scheme}://{server.url.partition('://')[2]}"
    if is_mysql:
        return Database(
            url,
            lambda sql: server.execute(f"SET time_zone = '+00:00'; {sql}"),
            "timestamp(6) NULL",
            "datetime(6)",
            "blob",
        )
    return Database(url, lambda sql: server.execute(f"SET TIME ZONE 'UTC'; {sql}"))
