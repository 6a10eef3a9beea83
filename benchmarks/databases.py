"""Times the load of a database's table against its bare driver: python benchmarks/databases.py [ROWS] [RUNS]

It starts PostgreSQL and MariaDB as the tests do, and fills them and a DuckDB file with synthetic orders. "Load" is the
time within one process to fetch all columns, and for dmgen to store them too. "Command" is a whole process: a script
that only fetches, against a cold `dmgen query` that aggregates every column.
"""

import sys
import tempfile
import time
from pathlib import Path

import duckdb
from harness import BENCHMARKS, DMGEN, make_cold, medians, timed

sys.path.append(str(BENCHMARKS.parent / "tests"))

from support.mariadb_server import running_mariadb
from support.postgres_server import PASSWORD, running_postgres

from dmgen.project.project import Project

CREATE = """CREATE TABLE orders (id bigint PRIMARY KEY, placed date, region varchar(20), customer varchar(40),
    amount decimal(12, 2), weight double precision)"""
FILL = """INSERT INTO orders SELECT n, DATE '2020-01-01' + INTERVAL {days}, concat('region ', n % 12),
    concat('customer ', n * 7919 % 50000), n * 31 % 100000 / 100.0, sqrt(n) FROM {numbers}"""
QUERY = """Table("S.orders") |> Group(:region, id = Max(:id), placed = Max(:placed), customer = Max(:customer),
    amount = Sum(:amount), weight = Sum(:weight))"""


def bare_scripts(postgres, mariadb, file):
    """Return, by database, its URL and a script that fetches the table with nothing but its driver."""
    login = f"host='127.0.0.1', port={mariadb.port}, user='reader', password='{PASSWORD}', database='shop'"
    through_sqlalchemy = mariadb.url.replace("mysql:", "mysql+pymysql:")
    other = mariadb.url.replace("mysql:", "other:")
    return {
        "DuckDB": (
            f"duckdb:///{file}",
            f"import duckdb\nduckdb.connect('{file}', True).sql('FROM orders').to_arrow_table()",
        ),
        "PostgreSQL": (
            postgres.url,
            f"from adbc_driver_postgresql import dbapi\nwith dbapi.connect('{postgres.url}') as db, db.cursor() as c:\n"
            "    c.execute('SELECT * FROM orders'); c.fetch_arrow_table()",
        ),
        "MariaDB": (
            mariadb.url,
            f"import pymysql\nc = pymysql.connect({login}).cursor(); c.execute('SELECT * FROM orders'); c.fetchall()",
        ),
        "SQLAlchemy": (
            other,
            f"import sqlalchemy\nengine = sqlalchemy.create_engine('{through_sqlalchemy}')\n"
            "engine.connect().exec_driver_sql('SELECT * FROM orders').all()",
        ),
    }


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def measure(root, script, has_command):
    make_cold(root)
    run = {"bare": seconds(exec, script, {}), "load": seconds(Project(root).catalog.load, "S.orders")}
    if has_command:
        make_cold(root)
        bare, own = timed(sys.executable, "-c", script), timed(*DMGEN, "-C", root, "query", QUERY)
        run |= {"script": bare.seconds, "query": own.seconds, "script MB": bare.megabytes, "query MB": own.megabytes}
    return run


def main(rows=1_000_000, runs=3):
    from sqlalchemy.dialects import registry

    # Under another name, MariaDB goes through SQLAlchemy. Only this process knows that name.
    registry.register("other", "sqlalchemy.dialects.mysql.pymysql", "dialect")
    with running_postgres() as postgres, running_mariadb() as mariadb, tempfile.TemporaryDirectory() as folder:
        root, file = Path(folder), Path(folder, "mart.duckdb")
        series = f"generate_series(1::bigint, {rows}) AS numbers(n)"
        standard = f"{CREATE}; " + FILL.format(days="'1 day' * (n / 1000)::int", numbers=series)
        postgres.execute(f"{standard}; ANALYZE")
        with duckdb.connect(file) as database:
            database.execute(standard)
        numbers = f"(SELECT seq AS n FROM seq_1_to_{rows}) AS numbers"
        mariadb.execute(f"{CREATE}; {FILL.format(days='n DIV 1000 DAY', numbers=numbers)}")
        (root / "sources" / "S").mkdir(parents=True)
        for name, (url, script) in bare_scripts(postgres, mariadb, file).items():
            settings = f'[tables.orders]\ndatabase = "{url}"\ntable = "orders"\ntimeout = "1h"'
            (root / "sources/S/service.toml").write_text(settings)
            found = medians([measure(root, script, name != "SQLAlchemy") for _ in range(runs)])
            line = f"{name}: load {found['load']:.2f} s, bare {found['bare']:.2f} s"
            line += f", ratio {found['load'] / found['bare']:.2f}"
            if "query" in found:
                line += f"; command {found['query']:.2f} s and {found['query MB']:.0f} MB, bare {found['script']:.2f} s"
                line += f" and {found['script MB']:.0f} MB, ratio {found['query'] / found['script']:.2f}"
            print(line, flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
