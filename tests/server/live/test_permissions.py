"""Once a permission is lost, the data files of pages that were built with it are no longer served."""

import re
import time

import pytest

pytestmark = pytest.mark.slow

GRID = 'Grid(Table("{}"))\ninput who = Dropdown(Table("{}"):who)\nGrid(Where(Table("{}"), :who in who))'
ROWS = "who,team,note\n" + "".join(f"bob,red,MARKER{n:0100}\n" for n in range(600))


def program(table):
    return GRID.replace("{}", table)


def data_files(client, path):
    """Load a page as a browser would, and return the URLs of its files that hold rows."""
    pending, found = re.findall(r"assets/[\w-]+\.js", client.get(path).text), {}
    while pending:
        if (name := pending.pop()) not in found and not name.startswith(("assets/vega", "assets/page")):
            found[name] = client.get(f"/{name}").text
            pending += re.findall(r"assets/[\w-]+\.js", found[name])
    holding_rows = [f"/{name}" for name, text in found.items() if "MARKER" in text]
    assert holding_rows
    return holding_rows


def statuses(client, files):
    return {client.get(file).status for file in files}


def test_an_upload_that_is_unshared_or_removed(project, servers):
    server = servers()
    alice, bob = server.user("alice"), server.user("bob")
    alice.upload("t.csv", ROWS.encode())
    name = alice.new_program(program("User.alice.t"), public=True)
    for action in ("share", "upload/remove"):
        alice.post("/-/share", table="User.alice.t", readers="bob")
        files = data_files(bob, f"/{name}/")
        assert statuses(bob, files) == {200}
        assert bob.get(files[0]).headers["cache-control"] == "no-store"
        alice.post(f"/-/{action}", table="User.alice.t", readers="")
        assert statuses(bob, files) == {404}
        assert bob.get(f"/-/preview/any{files[0]}").status == 404


def test_each_way_to_lose_a_table_or_a_program(project, servers):
    rule = """':team in Where(Table("S.members"), :user == $User.id):team'"""
    start = {
        "dmgen.toml": '[users.bob]\ngroups = ["staff"]',
        "sources/S/t.csv": ROWS,
        "sources/S/members.csv": "user,team\nbob,red\n",
        "sources/S/service.toml": f'[tables.t]\nallow = ["staff"]\nrows = {rule}',
        "sites/_lib.dm": "n = 1",
        "sites/a.dm": 'import "_lib.dm"\n' + program("S.t"),
    }
    losses = [
        ("dmgen.toml", "[users.bob]"),
        ("sources/S/service.toml", '[tables.t]\nallow = ["board"]'),
        ("sources/S/service.toml", '[tables.t]\nallow = ["staff"]\nprivate = ["note"]'),
        ("sources/S/members.csv", "user,team\nbob,blue\n"),
        ("sites/a.dm", 'program "A" for ["board"]\n' + start["sites/a.dm"]),
        ("sites/_lib.dm", "n = 1\n# dmgen: private to alice\n"),
        ("sources/S/t.csv", ROWS.replace("red", "blue")),
    ]
    for path, text in start.items():
        project.write(path, text)
    bob = servers().user("bob")
    for path, text in losses:
        files = data_files(bob, "/a/")
        if path != "sources/S/t.csv":
            # The files of this page have not been requested yet.
            bob.get("/a/")
        project.write(path, text)
        assert statuses(bob, files) == {404}, text
        project.write(path, start[path])

    # Neither an edit that takes nothing away, nor new rows, break a page that is loading.
    files = data_files(bob, "/a/")
    project.write("sources/S/service.toml", start["sources/S/service.toml"] + "\n# A comment")
    assert statuses(bob, files) == {200}
    bob.get("/a/")
    project.write("sources/S/t.csv", ROWS + "bob,red,new\n")
    assert statuses(bob, files) == {200}


def test_a_file_that_a_page_requests_long_after_it_was_built(project, servers):
    project.write("sources/S/t.csv", ROWS)
    project.write("sources/S/service.toml", "[tables.t]\nrows = ':who == $User.id'")
    project.write("sites/a.dm", program("S.t"))
    bob = servers().user("bob")
    files = data_files(bob, "/a/")
    bob.get("/a/")
    project.write("sources/S/t.csv", ROWS.replace("bob", "carol"))
    time.sleep(5)
    assert statuses(bob, files) == {404}


@pytest.mark.parametrize("watch", [[], ["--watch"]])
def test_the_anonymous_site_loses_its_pages_and_files_at_once(project, servers, watch):
    for name in "abcd":
        project.write(f"sources/S/{name}.csv", ROWS.replace("red", name))
        project.write(f"sites/{name}.dm", program(f"S.{name}"))
    server = servers(*watch)
    files = {name: data_files(server, f"/{name}/") for name in "abcd"}
    losses = {
        "a": lambda: server.user("owner").post("/-/privacy/a", private="true"),
        "b": lambda: project.write("sources/S/service.toml", '[tables.b]\nallow = ["staff"]'),
        "c": lambda: project.write("sites/c.dm", 'program "C" for ["staff"]\n' + program("S.c")),
    }
    for name, lose in losses.items():
        lose()
        assert statuses(server, files[name]) == {404}
        assert "MARKER" not in server.get(f"/{name}/").text
        assert statuses(server, files["d"]) == {200}
