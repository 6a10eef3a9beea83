"""Renaming, overwriting and restoring programs loses nothing, breaks nothing and publishes nothing unasked."""

import random
import re
import sqlite3
from contextlib import closing

import pytest

from dmgen.server.workbench.relinking import Relinker
from dmgen.state import programs as records

pytestmark = pytest.mark.slow


def programs(project):
    sites = project.root / "sites"
    return {path.relative_to(sites).as_posix() for path in sites.rglob("*.dm")}


def restore_newest(project, client, user):
    assert client.post("/-/restore", id=records.trashed_programs(project.root, user)[0].id).status == 303


def test_a_file_that_is_only_imported_gets_pages_only_when_its_owner_confirms(project, servers):
    project.write("sites/index.dm", "1")
    project.write("sites/_draft.dm", '"UNFINISHED"')
    owner, name = servers().user("owner"), "_draft"
    for written, expected in [("_draft2", "_draft2"), (" _Lib / Q3 plan.dm", "_lib/q3-plan"), ("a/__b_", "a/__b")]:
        assert owner.post(f"/-/rename/{name}", name=written).status == 200
        assert programs(project) == {"index.dm", f"{expected}.dm"}
        name = expected
    for written in ("draft", ".draft", "lib/draft", "_static/draft", "_STATIC/draft"):
        assert owner.post(f"/-/rename/{name}", name=written).status == 409
    project.build()
    assert b"UNFINISHED" not in b"".join(project.files().values())
    assert owner.post(f"/-/rename/{name}", name="draft", confirmed="").status == 200
    project.build()
    assert b"UNFINISHED" in project.files()["draft/index.html"]


def test_a_restored_file_keeps_its_underscore(project, servers):
    project.write("sites/_lib/draft.dm", "1")
    owner = servers().user("owner")
    owner.post("/-/delete/_lib/draft")
    project.write("sites/_lib.dm", "2")
    restore_newest(project, owner, "owner")
    assert programs(project) == {"_lib.dm", "_draft.dm"}


def test_a_stale_editor_touches_nothing_that_took_its_name(project, servers):
    server = servers()
    alice, bob = server.user("alice"), server.user("bob")
    name = alice.new_program()
    stale = {"version": alice.version(name), "text": "print 1", "name": "other", "private": "false", "overwrite": ""}
    alice.post(f"/-/rename/{name}", name="first")
    alice.post("/-/rename/first", name="second")
    # It has the very text that the stale editor started from.
    assert alice.new_program() == name
    before = project.files(project.root / "sites")
    for action in ("save", "check", "rename", "privacy", "delete"):
        response = alice.post(f"/-/{action}/{name}", **stale)
        assert (response.status, response.json["renamed"]["name"]) == (409, "second")
        assert "second" not in bob.post(f"/-/{action}/{name}", **stale).text
    assert project.files(project.root / "sites") == before
    alice.post("/-/delete/second")
    assert alice.post(f"/-/save/{name}", **stale).json["deleted"]
    restore_newest(project, alice, "alice")
    assert alice.post(f"/-/save/{name}", **stale).json["renamed"]["name"] == "second"


def test_each_replaced_text_can_be_restored_and_comes_back_private(project, servers):
    project.write("sites/a.dm", 'program "First"\n1')
    server = servers()
    owner = server.user("owner")
    for text in ('program "Second"\n2', 'program "First"\n1', 'program "Third"\n3'):
        owner.save("a", text)
    assert "Trash</a>" in owner.get("/").text
    assert "Restore" not in owner.get("/-/trash").text
    assert re.findall("<b>(.*?)</b>", owner.get("/-/trash?program=a").text) == ["First", "Second"]
    restore_newest(project, owner, "owner")
    assert "First" in owner.get("/a-2/").text
    assert (server.get("/a-2/").status, "Third" in server.get("/a/").text) == (404, True)
    [entry] = records.trashed_programs(project.root, "owner")
    assert server.user("bob").post("/-/erase", id=entry.id).status == 404
    owner.post("/-/erase", id=entry.id)
    assert records.trashed_programs(project.root, "owner") == []


def test_undoing_a_delete_restores_others_home_pages(project, servers):
    server = servers()
    alice, bob = server.user("alice"), server.user("bob")
    name = alice.new_program('program "Takings"', public=True)
    bob.post("/-/add", program=name, added="true")
    alice.post(f"/-/delete/{name}")
    assert alice.new_program('program "Newcomer"', public=True) == name
    assert not re.search("Takings|Newcomer", bob.get("/").text)
    restore_newest(project, alice, "alice")
    assert re.findall("Takings|Newcomer", bob.get("/").text) == ["Takings"]


def test_a_trash_of_format_1_is_restored(project, servers):
    with closing(sqlite3.connect(project.write("data/programs.sqlite", ""))) as store:
        store.executescript(f"{records.PROGRAMS.migrations[0]}; pragma user_version = 1")
        store.execute("insert into trash values (1, 'owner', 'old', 0, ?)", [b'program "From before"'])
        store.commit()
    server = servers()
    assert "From before" in server.user("owner").get("/-/trash").text
    restore_newest(project, server.user("owner"), "owner")
    assert "From before" in server.get("/old/").text


def test_the_site_still_builds_after_renames(project, servers):
    project.write("sites/_lib/common.dm", "n = 41")
    project.write("sites/logo.svg", "<svg/>")
    project.write("sites/spec.json", '{"mark": "point"}')
    project.write("sites/index.dm", 'import "_lib/common.dm"\n"[Sales](sales/inner?x={n})"')
    project.write(
        "sites/sales.dm",
        """import "_lib/common.dm"
        page "Front" {
          "![Logo](logo.svg) [Home](..) [Inner](inner) {n + 1}"
          VegaLite(Select(0..2, x = :value), "spec.json")
        }
        page "Inner" { 1 }""",
    )
    server = servers()
    owner, alice = server.user("owner"), server.user("alice")
    hers = alice.new_program('import "_lib/common.dm"\nValue(n * 100)')
    assert owner.post("/-/rename/sales", name="Year / Q3").status == 200
    assert owner.post("/-/rename/_lib/common", name="_shared").status == 200
    project.build()
    assert b'href="year/q3/inner/index.html?x=41"' in project.files()["index.html"]
    assert b"42" in project.files()["year/q3/index.html"]
    assert "4,100" in alice.get(f"/{hers}/").text
    assert server.get(f"/{hers}/").status == 404


def test_the_new_name_of_a_private_program_is_written_into_no_other_users_file(project, servers):
    server = servers()
    alice, bob = server.user("alice"), server.user("bob")
    hers = alice.new_program("n = 1")
    his = bob.new_program(f'import "{hers}.dm"')
    alice.post(f"/-/rename/{hers}", name="takeover")
    assert "takeover" not in bob.get(f"/-/edit/{his}").text


def test_the_new_name_reaches_only_those_whom_the_program_is_for(project, servers):
    project.write("dmgen.toml", '[users.carol]\ngroups = ["board"]')
    server = servers()
    alice, bob, carol = map(server.user, ("alice", "bob", "carol"))
    secret = alice.new_program('program "Plan" for ["board"]', public=True)
    linking = {client: client.new_program(f'"[Plan](/{secret})"') for client in (alice, bob, carol)}
    alice.post(f"/-/rename/{secret}", name="takeover")
    assert ["takeover" in client.get(f"/-/edit/{name}").text for client, name in linking.items()] == [True, False, True]


def test_a_rename_cannot_point_the_projects_links_at_a_folder_of_files(project, servers):
    project.write("sites/payslips/bob.pdf", "SECRET")
    alice = servers().user("alice")
    name = alice.new_program("1", public=True)
    index = project.write("sites/index.dm", text := f'page_name = "bob.pdf"\n"[More](/{name}/{{page_name}})"')
    assert alice.post(f"/-/rename/{name}", name="payslips").status == 409
    assert index.read_text() == text


def test_earlier_versions_follow_a_rename(project, servers):
    alice = servers().user("alice")
    alice.save(alice.new_program('program "Gone 1"'), 'program "Gone 2"')
    alice.post("/-/delete/untitled")
    alice.save(alice.new_program('program "Sales 1"'), 'program "Sales 2"')
    alice.post("/-/rename/untitled", name="sales")
    for name, titles in (("untitled", ["Gone 1"]), ("sales", ["Sales 1"])):
        assert re.findall("<b>(.*?)</b>", alice.get(f"/-/trash?program={name}").text) == titles


def test_old_versions_are_pruned_to_one_a_day(project, monkeypatch):
    for day, hour in [(0, 9), (0, 10), (0, 11), (1, 9), (1, 10), (8, 9), (8, 10), (9, 9)]:
        monkeypatch.setattr(records.time, "time", lambda seconds=day * 86400 + hour * 3600: seconds)
        records.put_in_trash(project.root, "alice", "a", f"{day} {hour}".encode(), "earlier")
        records.put_in_trash(project.root, "alice", "a", b"conflict", "overwritten")
    entries = records.trashed_programs(project.root, "alice")
    assert [each.content for each in entries if each.reason == "earlier"] == [b"9 9", b"8 10", b"8 9", b"1 9", b"0 9"]
    assert len(entries) == 5 + 8


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a/old", 'import "../_x.dm"; import "_y.dm"', 'import "_x.dm"; import "a/_y.dm"'),
        ("b", 'import "a/old.dm" # import "a/old.dm"\n"{', 'import "new.dm" # import "a/old.dm"\n"{'),
        ("b", '"[x](/a/old) [y](/a/older) [z](../a/old/#top)"', '"[x](/new) [y](/a/older) [z](/new/#top)"'),
        ("b", '"[x](/a/old/ships/{:s}) [y]({u}/a/old)"', '"[x](/new/ships/{:s}) [y]({u}/a/old)"'),
        ("b", '"""\n  [1]: /a/old "T"\n"""', '"""\n  [1]: /new "T"\n"""'),
        ("b", 'Grid(t, link = "/a/old/x-{:s}?q=1")', 'Grid(t, link = "/new/x-{:s}?q=1")'),
        ("b", 'Where(t, :path == "/a/old"); "[x](https://example.org/a/old)"', ...),
        ("_x", '"[x](/a/old) [y](a/old)"', '"[x](/new) [y](a/old)"'),
        ("a/old", '"[x](ships/{s}) [y](../other) [z](#top)"', '"[x](ships/{s}) [y](/a/other) [z](#top)"'),
        ("a/old", '"![x](<my pics/a.png>)"', '"![x](</a/my%20pics/a.png>)"'),
        ("a/old", '"![y](<my pics/{n}.png>)"', '"![y](</a/my%20pics/{n}.png>)"'),
        ("a/old", 'Map(t, shapes = "s.json", title = "s.json")', 'Map(t, shapes = "/a/s.json", title = "s.json")'),
    ],
)
def test_paths_are_rewritten_and_nothing_else(project, name, text, expected):
    project.write("sites/a/my pics/a.png", "")
    project.write("sites/a/s.json", "")
    relinker = Relinker(project.root / "sites", ["index", "b", "a/old", "a/older", "a/other"], "a/old", "new")
    assert relinker.rewrite(name, text) == (text if expected is ... else expected)


def test_a_rename_changes_no_text_that_does_not_name_the_program(project):
    pieces = [*'"{}()[]<>\n\\/#?,=', '"""', 'r"', "import ", "link = ", "](", "VegaLite(", "%00", "..", "/b", "x" * 300]
    relinker, generator = Relinker(project.root, ["a/old", "b"], "a/old", "new"), random.Random(8)
    for _ in range(3000):
        text = "".join(generator.choices(pieces, k=generator.randint(1, 14)))
        assert relinker.rewrite("b", text) == text
