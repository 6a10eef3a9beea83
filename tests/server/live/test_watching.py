"""What `dmgen serve --watch` treats as a change, and what it does not."""

import http.server
import queue
import sqlite3
import threading
import time
from contextlib import closing

import pytest
from support.browser import data, ready

from dmgen.server.live.file_watcher import FileWatcher

TOTAL = 'Value(Sum(Table("S.t"):n), id = "total")'


@pytest.fixture
def watch(tmp_path):
    """`watch()` starts watching the folder, and returns a queue that gets an item for each change."""
    changes = queue.SimpleQueue()
    watcher = FileWatcher(lambda: changes.put(True))

    def start():
        watcher.watch([tmp_path])
        return changes

    yield start
    watcher.stop()


def is_quiet(changes):
    # Longer than the watcher waits for a file that is still open.
    time.sleep(1.5)
    return changes.empty()


@pytest.mark.slow
def test_opening_and_closing_a_file_is_no_change(tmp_path, watch):
    (path := tmp_path / "t.csv").write_text("n\n1\n")
    changes = watch()
    for mode in ("rb", "rb+", "ab"):
        path.open(mode).close()
    assert is_quiet(changes)
    path.write_text("n\n2\n")
    assert changes.get(timeout=30)


@pytest.mark.slow
@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_reading_a_sqlite_file_is_no_change(tmp_path, watch, journal):
    def connect(mode):
        return closing(sqlite3.connect(f"{(tmp_path / 'a.db').as_uri()}?mode={mode}", uri=True, isolation_level=None))

    def read():
        for mode in ("ro", "rw"):
            with connect(mode) as database:
                database.execute("select * from t").fetchall()

    with connect("rwc") as database:
        database.executescript(f"pragma journal_mode = {journal}; create table t as select 1 as n")
    changes = watch()
    read()
    assert is_quiet(changes)
    with connect("rw") as application:
        application.execute("update t set n = 2")
        assert changes.get(timeout=30)
        while not is_quiet(changes):
            changes.get()
        read()
        assert is_quiet(changes)


def open_pages(server, people):
    """The anonymous viewer and a signed-in one get their pages in different ways."""
    pages = [people(client, "/index.html") for client in (server, server.user("owner"))]
    for page in pages:
        ready(page)
        page.evaluate("window.stayed = true")
    return pages


def all_show(pages, total):
    for page in pages:
        page.locator('[data-viz="total"]').get_by_text(str(total), exact=True).wait_for(timeout=90_000)
        page.get_by_role("alert").wait_for(state="detached")
        assert data(page, "total") == [{"value": total}]
        assert page.evaluate("window.stayed")


def test_open_pages_follow_a_postgresql_table(project, servers, people, postgres):
    postgres.execute("create table t (n integer); insert into t values (1), (2)")
    project.write("sources/S/service.toml", f'[tables.t]\ndatabase = "{postgres.url}"\ntable = "t"')
    project.write("sites/index.dm", TOTAL)
    pages = open_pages(servers("--watch"), people)
    all_show(pages, 3)
    postgres.execute("update t set n = 10 where n = 1")
    all_show(pages, 12)
    postgres.execute("alter table t rename to away")
    for page in pages:
        page.get_by_role("alert").get_by_text("has no table `t`").wait_for(timeout=90_000)
    postgres.execute("insert into away values (30); alter table away rename to t")
    all_show(pages, 42)


def test_open_pages_follow_a_url_and_are_not_rebuilt_while_it_is_unchanged(project, servers, people):
    served = {"n": 1}
    statuses = queue.SimpleQueue()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body, tag = f"n\n{served['n']}\n".encode(), f'"{served["n"]}"'
            is_same = self.headers["If-None-Match"] == tag
            self.send_response(304 if is_same else 200)
            self.send_header("ETag", tag)
            self.end_headers()
            self.wfile.write(b"" if is_same else body)

        def log_request(self, code):
            statuses.put(code)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as source:
        threading.Thread(target=source.serve_forever, daemon=True).start()
        project.write("sources/S/service.toml", f'[tables.t]\nurl = "http://127.0.0.1:{source.server_port}/t.csv"')
        project.write("sites/index.dm", TOTAL)
        server = servers("--watch")
        pages = open_pages(server, people)
        while not statuses.empty():
            statuses.get()
        assert [statuses.get(timeout=90) for _ in range(4)] == [304] * 4
        assert "Updated" not in server.log.read_text()
        served["n"] = 25
        all_show(pages, 25)
        source.shutdown()
