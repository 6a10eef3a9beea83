"""Serving and live updates, with a real server on loopback and a real browser."""

import re
import shutil
import sqlite3
import threading
import time
from contextlib import closing

import pytest
from support.browser import data, ready

from dmgen.project.project import ProjectOptions
from dmgen.server.live import file_watcher
from dmgen.server.live.public_site import PublicSite

PROGRAM = """import "_lib.dm"
input item = Dropdown(t:item)
Value(Scale(Sum(Where(t, :item in item):amount)), id = "total")
for n in 0..40 { "Line {n}" }
"""
LIBRARY = 't = Table("S.t")\nfunction Scale(x) = x * {}'


@pytest.fixture
def serve(project, servers):
    project.write("sources/S/t.csv", "item,amount\na,1\nb,2\n")
    project.write("sites/_lib.dm", LIBRARY.format(1))
    project.write("sites/index.dm", PROGRAM)
    return servers


def shows(page, total):
    page.locator('[data-viz="total"]').get_by_text(str(total), exact=True).wait_for(timeout=30_000)
    assert data(page, "total") == [{"value": total}]


@pytest.fixture(params=["anonymous", "signed in"])
def open_front(request, people):
    """Anonymous and signed-in viewers get their pages in different ways."""

    def opened(server, query=""):
        page = people(server.user("owner") if request.param == "signed in" else server, f"/index.html{query}")
        ready(page)
        return page

    return opened


def test_the_open_page_follows_in_place_with_its_scroll_and_inputs(project, serve, open_front):
    page = open_front(serve("--watch"), "?item=b")
    page.evaluate("window.stayed = true; scrollTo(0, 300)")
    project.write("sources/S/t.csv", "item,amount\nab,9\nb,5\n")
    shows(page, 5)
    project.write("sites/_lib.dm", LIBRARY.format(10))
    shows(page, 50)
    project.write("sites/index.dm", PROGRAM.replace("Sum(", "Count("))
    shows(page, 10)
    assert page.evaluate("[window.stayed, scrollY]") == [True, 300]
    assert page.input_value('[name="item"]') == "b"
    project.write("dmgen.toml", 'title = "Renamed"')
    page.get_by_text("Renamed").wait_for()
    project.write("templates/base.html", '{% extends "dmgen/base.html" %}{% block brand %}Own brand{% endblock %}')
    page.get_by_text("Own brand").wait_for()


def test_an_error_shows_over_the_last_good_page_and_clears(project, serve, open_front):
    page = open_front(serve("--watch"))
    for path, fixed in (("sites/index.dm", PROGRAM), ("sites/_lib.dm", LIBRARY.format(1)), ("dmgen.toml", "")):
        project.write(path, "<b>Nope(")
        page.get_by_role("alert").get_by_text(path).wait_for()
        assert data(page, "total") == [{"value": 3}]
        project.write(path, fixed)
        page.get_by_role("alert").wait_for(state="detached")


def test_a_server_that_starts_on_an_error_waits_for_the_fix(project, serve, chromium):
    project.write("sites/index.dm", "Nope()")
    with chromium.new_page() as page:
        page.goto(serve("--watch").url)
        page.get_by_role("alert").get_by_text("`Nope` is not defined").wait_for()
        project.write("sites/index.dm", PROGRAM)
        shows(page, 3)


def test_the_ways_in_which_files_get_saved(project, serve, visit):
    page = visit(serve("--watch").url)
    table = project.root / "sources/S/t.csv"
    project.write("sources/S/.t.csv.part", "item,amount\na,11\n").rename(table)
    shows(page, 11)
    for amount in range(100, 200):
        table.write_text(f"item,amount\na,{amount}\n")
    shows(page, 199)
    with table.open("w") as file:
        print('item,amount\n"half', end="", file=file, flush=True)
        time.sleep(0.2)
        print('",12', file=file)
    shows(page, 12)
    shutil.rmtree(project.root / "sources")
    page.get_by_role("alert").get_by_text("S.t").wait_for()
    project.write("sources/S/t.csv", "item,amount\na,13\n")
    shows(page, 13)
    table.write_text("item,amount\na,14\n")
    shows(page, 14)


def test_a_file_that_is_moved_in_is_not_waited_for(tmp_path, monkeypatch):
    for wait in ("_OPEN_FILE_SECONDS", "_MAX_WAIT_SECONDS"):
        monkeypatch.setattr(file_watcher, wait, 3600)
    (folder := tmp_path / "project/sources").mkdir(parents=True)
    (tmp_path / "t.csv").write_text("a\n1\n")
    changed = threading.Event()
    watching = file_watcher.FileWatcher(changed.set)
    watching.watch([folder])
    (tmp_path / "t.csv").rename(folder / "t.csv")
    assert changed.wait(30)
    watching.stop()


def test_a_build_interrupted_by_shutdown_logs_no_error(project, serve):
    logged = []
    live = PublicSite(project.root, ProjectOptions(), logged.append)
    live.revision.builder()
    live.close()
    live.start()
    assert not logged


def test_an_edit_during_a_build_is_not_lost(project, serve, visit):
    page = visit(serve("--watch").url)
    started, gate = project.root / "started", project.root / "gate"
    project.write(
        "sources/P/service.py",
        "import pathlib, time, pyarrow\nfrom dmgen import Service\n"
        "service = Service()\n@service.table\ndef slow(user):\n"
        f"    pathlib.Path({str(started)!r}).touch()\n"
        f"    while not pathlib.Path({str(gate)!r}).exists(): time.sleep(0.01)\n"
        "    return pyarrow.table({'n': [1]})\n",
    )
    project.write("sites/index.dm", PROGRAM + 'Table("P.slow")')
    while not started.exists():
        time.sleep(0.01)
    project.write("sources/S/t.csv", "item,amount\na,21\n")
    gate.touch()
    shows(page, 21)


def test_tables_outside_the_project_and_databases_are_followed(project, serve, open_front, tmp_path):
    outside, database = tmp_path / "logs" / "t.csv", tmp_path / "live.db"
    outside.parent.mkdir()
    outside.write_text("item,amount\na,31\n")
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        connection.executescript("create table factor (n integer); insert into factor values (1)")
        (project.root / "sources/S/t.csv").unlink()
        tables = f'[tables.t]\npath = "{outside}"\n[tables.factor]\ndatabase = "sqlite:///{database}"\ntable = "factor"'
        project.write("sources/S/service.toml", tables)
        project.write("sites/_lib.dm", LIBRARY.format('Sum(Table("S.factor"):n)'))
        page = open_front(serve("--watch"))
        outside.write_text("item,amount\na,32\n")
        shows(page, 32)
        connection.execute("update factor set n = 2")
        shows(page, 64)


def test_a_page_that_is_not_open_is_current_when_it_is_opened(project, serve, visit):
    own = 'page "{i}" at "{i}" for i in Unique(t:item) { Value(Sum(Where(t, :item == i):amount), id = "total") }'
    project.write("sites/items.dm", f'import "_lib.dm"\n{own}')
    server = serve("--watch")
    page = visit(server.url + "items/a/")
    project.write("sources/S/t.csv", "item,amount\na,41\nc,42\n")
    shows(page, 41)
    assert data(visit(server.url + "items/c"), "total") == [{"value": 42}]
    assert server.get("/items/b/")[0] == 404


@pytest.mark.slow
def test_only_the_site_is_open_and_only_to_localhost(serve):
    server = serve()
    assert server.get("/")[0] == 200
    assert "live.js" not in server.get("/")[1]
    assert server.get("/", Host="elsewhere.example")[0] == 403
    for path in ("/../sources/S/t.csv", "/%2e%2e/sites/index.dm", "/sources/S/t.csv"):
        assert server.get(path)[0] == 404
    for path in ("/-/catalog", "/-/graph", "/-/catalog?token=wrong", "/%2D/catalog"):
        assert server.get(path)[0] == 403


@pytest.mark.slow
def test_browsers_may_cache_only_hashed_assets(project, serve):
    project.write("sites/_static/assets/own.css", "")
    server = serve()
    style = re.search(r'href="(assets/[^"]+css)"', server.get("/")[1])[1]
    assert "immutable" in server.get(f"/{style}")[2]["cache-control"]
    assert server.get("/assets/own.css")[2]["cache-control"] == "no-store"


@pytest.mark.slow
def test_the_catalog_and_the_graph(project, serve):
    project.write("sources/S/t.csv", "item,amount,<b>\na,1,x\nb,2,y\nb,8,z\n")
    server = serve()
    status, _, headers = server.get("/?token=key")
    cookie = headers["set-cookie"].partition(";")[0]
    assert (status, headers["location"]) == (303, "/")
    catalog = server.get("/-/catalog", Cookie=cookie)[1]
    assert all(
        part in catalog for part in ("3 rows from t.csv", "Histogram of amount", "&lt;b&gt;", 'href="/index.html"')
    )
    assert "There is no table" in server.get("/-/catalog?table=S.nope", Cookie=cookie)[1]
    graph = server.get("/-/graph", Cookie=cookie)[1]
    assert all(part in graph for part in ("load S.t", "query sites/index.dm:3:1", 'class="edge"', " ms"))
