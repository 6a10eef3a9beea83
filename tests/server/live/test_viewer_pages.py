"""Each viewer's pages have that viewer's permissions, and one user's errors or load affect no other."""

import json
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.browser import data

pytestmark = pytest.mark.slow

TOTAL = 'Value(Sum(Table("S.t"):amount), id = "total")\n'


@pytest.fixture
def serve(project, servers):
    project.write("sources/S/t.csv", "who,amount\nalice,1\nbob,20\n")
    project.write("sites/total.dm", TOTAL + 'page "Inner" { "Inside" }')
    return servers


def test_a_program_runs_with_its_viewers_permissions(project, serve, people):
    project.write("sources/S/service.toml", "[tables.t]\nrows = ':who == $User.id'")
    project.write("dmgen.toml", '[users.alice]\ngroups = ["staff"]')
    project.write("sites/staff.dm", 'program "Staff only" for ["staff"]\nGrid(Select(Table("S.t"), secret = :who))')
    server = serve()
    alice, bob = server.user("alice"), server.user("bob")
    name = alice.new_program(TOTAL + 'input who = Dropdown(Table("S.t"):who)', public=True)
    for client, total in ((alice, 1), (bob, 20), (server, 0)):
        for program in ("total", name):
            assert data(people(client, f"/{program}"), "total") == [{"value": total}]
        assert (
            ("Staff only" in client.get("/total/").text) == (client.get("/staff/").status == 200) == (client is alice)
        )
    loaded = re.search(r'"model":"(.*?)"', alice.get("/staff/").text)[1]
    assert [client.get(f"/{loaded}").status for client in (alice, bob, server)] == [200, 404, 404]
    assert "yours, but it is `for` others" in server.user("owner").get("/staff/").text
    project.write("dmgen.toml", "")
    assert alice.get("/staff/").status == 404


@pytest.mark.parametrize("watch", [[], ["--watch"]])
def test_a_broken_program_breaks_only_its_own_pages(project, serve, watch):
    project.write("sites/on-disk.dm", "Nope(")
    server = serve(*watch)
    alice, bob, owner = map(server.user, ("alice", "bob", "owner"))
    working = bob.new_program('"[In](/total/inner/) [Broken](/on-disk/)"', public=True)
    errors = ["Nope(", 'check false else "No"', '"[a](nowhere)"', 'page "A" at ".." { 1 }', 'program "{1}" for 2']
    errors += ['Value(1, id = "a")\nValue(2, id = "a")', 'page "A" at "a" { 1 }\npage "B" at "a" { 2 }']
    for author in (alice, owner):
        name = author.new_program("1", public=True)
        for text in errors:
            author.save(name, text)
            assert "error" in (own := author.get(f"/{name}/")).text and own.status == 500, text
            for client in (server, bob):
                assert [client.get(path).status for path in ("/", "/total/", f"/{working}/")] == [200] * 3, text
    assert ("Nope" in server.get("/on-disk/").text) == bool(watch)


def test_a_page_made_private_is_nobodys_last_good_page(project, serve):
    project.write("sites/index.dm", "Nope(")
    server = serve("--watch")
    assert "Inside" in server.get("/total/inner/").text
    server.user("owner").post("/-/privacy/total", private="true")
    assert "Inside" not in server.get("/total/inner/").text


def test_a_heavy_page_is_stopped_and_stalls_nobody_else(project, serve):
    project.write("dmgen.toml", '[server]\nquery_time = "3s"')
    project.write("sources/S/n.csv", "n\n" + "\n".join(map(str, range(5000))))
    server = serve()
    alice, bob = server.user("alice"), server.user("bob")
    query = "select sum(hash(a.n, b.n, c.n) % 7) as total from {n} a, {n} b, {n} c"
    name = alice.new_program(f'n = Table("S.n")\nGrid(Sql("{query}"))', public=True)
    with ThreadPoolExecutor(3) as pool:
        heavy = [pool.submit(client.get, f"/{name}/") for client in (alice, alice, server)]
        assert [client.get("/total/").status for client in (bob, server)] == [200, 200]
        assert alice.save(name, f'# Still heavy\nn = Table("S.n")\nGrid(Sql("{query}"))').status == 200
        assert "limit of 3 seconds" in heavy[0].result().text
        assert [each.result().status for each in heavy] == [500] * 3


def test_a_service_that_hangs_stalls_only_the_programs_that_use_it(project, serve):
    gate = project.root / "gate"
    project.write(
        "sources/P/service.py",
        "import os, time, pyarrow\nfrom dmgen import Service\nservice = Service()\n@service.table\ndef slow(user):\n"
        f"    while not os.path.exists({str(gate)!r}): time.sleep(0.05)\n"
        "    return pyarrow.table({'n': [1]})\n",
    )
    project.write("sites/a.dm", 'Grid(Table("P.slow"))')
    project.write("sites/_static/own.txt", "Static")
    project.write("sources/P/service.toml", 'timeout = "10min"')
    project.write("dmgen.toml", '[server]\nquery_time = "10min"')
    (project.root / "sites/index.dm").unlink(missing_ok=True)
    server = serve("--watch")
    alice = server.user("alice")
    with ThreadPoolExecutor(4) as pool, socket.create_connection(("127.0.0.1", server.port)) as open_page:
        try:
            waiting = [pool.submit(each.get, "/a/") for each in (server, alice, alice, alice)]
            open_page.sendall(b"GET /-/events?page=a/index.html HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert server.get("/own.txt").text == "Static"
            for each in (server, alice):
                assert all(link in each.get("/index.html").text for link in ('href="a/', 'href="total/inner/'))
                assert "Inside" in each.get("/total/inner/").text
            for word in ("First", "Second"):
                project.write("sites/b.dm", f'"{word} edit"')
                while f"{word} edit" not in server.get("/b/").text:
                    assert not any(each.done() for each in waiting)
            assert not any(each.done() for each in waiting)
        finally:
            gate.touch()
        assert [each.result().status for each in waiting] == [200] * 4


def test_a_service_that_does_not_start_is_left_out_of_the_lists_of_tables(project, serve):
    project.write("sources/P/service.py", "import time\nwhile True: time.sleep(0.05)")
    project.write("sources/P/service.toml", 'timeout = "10min"')
    project.write("sources/Q/quick.csv", "n\n1\n")
    alice = serve().user("alice")
    page = alice.get("/-/catalog").text
    assert "Q.quick" in page
    assert "The service P is slow" in page
    body = json.dumps({"text": 'Table("Q', "position": 8, "program": ""})
    assert "Q.quick" in alice.request("POST", "/-/complete", body).text


def test_a_service_that_hangs_when_polled_delays_no_other_services_changes(project, serve):
    head = "import pathlib, time\nfrom dmgen import Service\nservice = Service()\n@service.table\ndef t(user):\n"
    hang, hung, number = (project.root / name for name in ("hang", "hung", "number"))
    waiting = f"    while pathlib.Path({str(hang)!r}).exists(): pathlib.Path({str(hung)!r}).touch(); time.sleep(0.05)\n"
    project.write("sources/P/service.py", head + waiting + "    return {'n': [1]}")
    project.write("sources/P/service.toml", 'timeout = "10min"')
    project.write("sources/Q/service.py", head + f"    return {{'n': [pathlib.Path({str(number)!r}).read_text()]}}")
    project.write("sites/a.dm", 'Grid(Table("P.t"))')
    project.write("sites/b.dm", 'Grid(Table("Q.t"))')
    number.write_text("Earlier")
    server = serve("--watch")
    assert server.get("/a/").status == 200
    assert "Earlier" in server.get("/b/").text
    hang.touch()
    while not hung.exists():
        time.sleep(0.05)
    number.write_text("Afterwards")
    while "Afterwards" not in server.get("/b/").text:
        time.sleep(0.1)


def test_twenty_clients_use_consoles_during_rebuilds_and_lose_no_save(project, serve):
    server = serve("--watch")
    users = [server.user(f"user{number}") for number in range(5)]
    owner = server.user("owner")
    common = owner.new_program(TOTAL, public=True)

    def work(number):
        client = users[number % len(users)]
        name = client.new_program(public=number % 2)
        for turn in range(3):
            text = f'own = {number * 100 + turn}\nt = Table("S.t")\n'
            assert client.save(name, text).json["errors"] == []
            assert f">{number * 100 + turn + 1}<" in client.console("own + Min(t:amount)", name).get("html", "")
            for page in (client.get("/total/"), server.get(f"/{common}/")):
                assert page.status == 200, page.text.partition("<main")[2]
        # All add a line to one file. A client that gets a conflict starts again from the text that won.
        theirs = owner.save(common, "", "stale").json["theirs"]
        while (response := owner.save(common, f"{theirs['text']}# {number}\n", theirs["version"])).status == 409:
            theirs = response.json["theirs"]
        assert response.status == 200
        return name, text

    with ThreadPoolExecutor(20) as pool:
        jobs, amount = [pool.submit(work, number) for number in range(20)], 20
        while not all(job.done() for job in jobs):
            amount += 1
            project.write("sources/S/.t", f"who,amount\nalice,1\nbob,{amount}\n").rename(
                project.root / "sources/S/t.csv"
            )
            time.sleep(0.3)
    saved = dict(job.result() for job in jobs)
    assert len(saved) == 20
    for name, text in saved.items():
        assert (project.root / f"sites/{name}.dm").read_text().startswith(text)
    lines = (project.root / f"sites/{common}.dm").read_text().splitlines()[1:]
    assert sorted(lines) == sorted(f"# {number}" for number in range(20))
    assert "error" not in server.log.read_text()
