"""Reading PostgreSQL through PgBouncer leaves nothing on the server connections that other clients share."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.postgres_server import pgbouncer
from support.source_files import Sources, rows

SESSION_STATE = """
SELECT name || '=' || setting FROM pg_settings
UNION ALL SELECT name FROM pg_prepared_statements
UNION ALL SELECT name FROM pg_cursors
ORDER BY 1
"""


@pytest.fixture
def pooled(postgres, monkeypatch):
    """Give `${DB_URL}` a pool of one connection. Afterwards it must be unchanged, and still take writes."""
    postgres.execute("DROP TABLE IF EXISTS orders; CREATE TABLE orders (id serial PRIMARY KEY)")
    with pgbouncer(postgres, size=1) as url:
        monkeypatch.setenv("DB_URL", url)
        postgres.execute("INSERT INTO orders DEFAULT VALUES", url)
        before = postgres.execute(SESSION_STATE, url)
        yield lambda sql: postgres.execute(sql, url)
        assert postgres.execute(SESSION_STATE, url) == before
        assert postgres.execute("INSERT INTO orders DEFAULT VALUES", url) == "INSERT 0 1"


def declare(project, section, settings):
    project.write("sources/S/service.toml", f'[{section}]\ndatabase = "${{DB_URL}}"\n{settings}')


def test_a_query_hands_the_same_connection_back(project, pooled):
    project.write("dmgen.toml", 'timezone = "Asia/Tokyo"')
    declare(project, "tables.t", 'table = "orders"\ntimeout = "7s"')
    backend = pooled("SELECT pg_backend_pid()")
    assert project.query('Table("S.t")') == [{"id": 1}]
    assert pooled("SELECT pg_backend_pid()") == backend


def test_a_fetcher(project, pooled):
    declare(project, "fetchers.orders", 'table = "orders"\ncursor = "id"\ncategory = "order"\nkey = "id"')
    assert "1 record; 1 new" in project.run("fetch").err
    pooled("INSERT INTO orders DEFAULT VALUES")
    assert "2 records; 1 new" in project.run("fetch").err


def test_polling_for_changes(sources, pooled):
    sources.declare('database = "${DB_URL}"\ntable = "orders"')
    before = sources.catalog().fingerprint("S.t")
    pooled("INSERT INTO orders DEFAULT VALUES")
    assert sources.catalog().fingerprint("S.t") != before


def test_a_setting_that_the_query_makes_is_undone(project, pooled):
    declare(project, "tables.t", """sql = "SELECT set_config('work_mem', '77MB', false) AS memory" """)
    assert project.query('Table("S.t")') == [{"memory": "77MB"}]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("sql = \"SELECT nextval('orders_id_seq')\"", "read-only"),
        ('sql = "SELECT pg_sleep(5)"\ntimeout = "1s"', "timeout"),
        ('sql = "SELECT 1 / (50000 - n) FROM generate_series(1, 50000) n"', "division by zero"),
        ('table = "nowhere"', "no table `nowhere`"),
    ],
)
def test_a_query_that_fails(project, pooled, settings, cause):
    declare(project, "tables.t", settings)
    assert cause in project.query_error('Table("S.t")')


def test_the_limits_hold_when_clients_take_turns_on_several_connections(postgres, tmp_path):
    query = "SELECT current_setting('transaction_read_only') AS a, current_setting('statement_timeout') AS b"

    def read(seconds):
        sources = Sources(tmp_path / str(seconds))
        sources.declare(f'database = "{url}"\nsql = "{query} FROM pg_sleep(0.02)"\ntimeout = "{seconds}s"')
        return rows(sources.load())

    with pgbouncer(postgres, size=3) as url, ThreadPoolExecutor(6) as threads:
        assert list(threads.map(read, range(41, 59))) == [[("on", f"{seconds}s")] for seconds in range(41, 59)]
