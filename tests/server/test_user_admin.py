"""Adding and removing users: nobody gains a group's tables, or an earlier user's."""

import subprocess

import pytest
from support.serving import PASSWORD, Client

from dmgen.state import accounts
from dmgen.state.likes import liked_tables
from dmgen.state.programs import trashed_programs
from dmgen.state.uploads import trashed_uploads

pytestmark = pytest.mark.slow

OPS = '[users.alice]\ngroups = ["ops"]\n'


def add(project, *arguments):
    return subprocess.run(project.command("user", "add", *arguments), input=PASSWORD, capture_output=True, text=True)


def signed_in(server, name):
    response = server.post("/-/sign-in", username=name, password=PASSWORD)
    return Client(server.port, Cookie=response.headers["set-cookie"].partition(";")[0])


@pytest.fixture
def guarded(project):
    project.write("sources/S/t.csv", "secret\nMARKER\n")
    project.write("sources/S/service.toml", '[tables.t]\nallow = ["ops"]')
    project.write("sites/t.dm", 'program "T" for ["ops"]\nGrid(Table("S.t"))')


def test_a_user_cannot_have_a_groups_name(project, guarded):
    project.write("dmgen.toml", OPS)
    for name in ("ops", "OPS"):
        assert "has a group `ops`" in project.error("user", "add", name)
    assert "only in letter case" in project.error("user", "add", "Alice")
    assert project.run("user", "list").out == ""
    project.write("dmgen.toml", OPS + "[users.Ops]")
    assert "dmgen.toml:2:1: error: `users.alice.groups` has `ops`, which is a user's name" in project.error("build")


def test_a_group_that_comes_later_gives_its_namesake_nothing(project, guarded, servers):
    assert "grant to `ops`: sources/S/service.toml, sites/t.dm" in add(project, "ops").stderr
    server = servers()
    ops, alice, bob = signed_in(server, "ops"), server.user("alice"), server.user("bob")
    bob.upload("own.csv", b"n\nMARKER\n")
    bob.post("/-/share", table="User.bob.own", readers="ops")
    project.write("dmgen.toml", OPS)
    for response in (ops.get("/t/").text, ops.get("/-/catalog?table=S.t").text, str(ops.console('Table("S.t")'))):
        assert "has a group `ops`" in response
        assert "MARKER" not in response
    assert "has a group `ops`" in project.error("query", "--as", "ops", 'Table("S.t")')
    assert "MARKER" in alice.get("/t/").text
    assert "no table" in alice.console('Table("User.bob.own")')["error"]


def test_a_share_with_a_group_that_is_gone_does_not_pass_to_a_user(project, servers):
    project.write("dmgen.toml", OPS)
    bob = servers().user("bob")
    bob.upload("own.csv", b"n\n1\n")
    bob.post("/-/share", table="User.bob.own", readers="ops")
    project.write("dmgen.toml", "[users.ops]")
    assert "no table" in project.error("query", "--as", "ops", 'Table("User.bob.own")')


@pytest.mark.parametrize("settings", ["", "[users.carol]"])
def test_a_new_user_inherits_nothing_from_a_removed_namesake(project, servers, settings):
    project.write("dmgen.toml", settings)
    project.write("sites/common.dm", 'program "Common report"')
    server = servers()
    alice, carol = server.user("alice"), server.user("carol")
    for table in ("sales", "old"):
        alice.upload(f"{table}.csv", b"n\n1\n")
        alice.post("/-/share", table=f"User.alice.{table}", readers="carol, owner")
        carol.upload(f"{table}.csv", b"n\n2\n")
        carol.post("/-/share", table=f"User.carol.{table}", readers="alice")
    alice.post("/-/upload/remove", table="User.alice.old")
    carol.post("/-/upload/remove", table="User.carol.old")
    for_her = alice.new_program('program "For her" for ["carol", "alice"]\n"Text"', public=True)
    alice.new_program('program "For her alone" for ["carol"]\n"Text"', public=True)
    private, public = carol.new_program('program "Diary"'), carol.new_program('program "Report"', public=True)
    carol.post(f"/-/delete/{carol.new_program('1 # Deleted')}")
    carol.new_program('program "Notes" for ["carol"]', public=True)
    carol.post("/-/add", program="common", added="true")
    for client in (alice, carol):
        client.post("/-/like", table="User.carol.sales", liked="true")

    assert project.run("user", "remove", "carol").status == 0
    assert project.query('Sum(Table("User.carol.sales"):n)', "--as", "alice") == 2
    assert [project.run(*command).status for command in (["check"], ["build"], ["auto", "--dry-run"])] == [0] * 3
    assert "now belong to carol-former" in add(project, "carol").stderr
    alice.post("/-/upload/restore", id=trashed_uploads(project.root, "alice")[0].id)

    assert carol.get("/-/find").status == 403
    new = signed_in(server, "carol")
    assert "User." not in new.get("/-/catalog").text
    assert not any(title in new.get("/").text for title in ("Diary", "Report", "Common report", "For her"))
    assert not any(title in new.get("/-/find").text for title in ("Notes", "For her"))
    assert "Restore" not in new.get("/-/trash").text
    assert [new.get(path).status for path in (f"/{private}/", f"/{for_her}/", f"/-/edit/{public}")] == [404, 404, 403]
    assert not liked_tables(project.root, "carol")

    assert alice.get(f"/{for_her}/").status == 200
    assert project.query('Sum(Table("User.alice.old"):n)', "--as", "owner") == 1
    assert project.query("First($User.tables:id)", "--as", "alice") == "User.carol-former.sales"
    assert add(project, "carol-former", "--returning").returncode == 0
    former = signed_in(server, "carol-former")
    assert all(title in former.get("/").text for title in ("Diary", "Report", "Common report"))
    assert former.get(f"/-/edit/{private}").status == 200
    assert "Restore" in former.get("/-/trash").text
    assert [entry.upload.id for entry in trashed_uploads(project.root, "carol-former")] == ["User.carol-former.old"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("dmgen.toml", '[users.carol]\ngroups = ["hr"]'),
        ("sources/S/service.toml", '[tables.t]\nallow = ["carol"]'),
        ("sites/a.dm", 'program "A" for ["carol"]'),
        ("sites/a.dm", 'if $User.id == "carol" { "Her pay" }'),
    ],
)
def test_a_removed_name_goes_to_nobody_else_while_the_project_grants_it_something(project, path, text):
    project.write("sites/names.dm", 'Value("carol")')
    granting = project.write(path, text)
    for arguments in (["carol"], ["carol", "--returning"]):
        assert add(project, *arguments).returncode == 0
        assert project.run("user", "remove", "carol").status == 0
        assert f"grant to the removed one: {path}." in project.error("user", "add", "carol")
    granting.unlink()
    assert add(project, "carol").returncode == 0


def test_a_restored_program_is_not_for_a_removed_users_namesake(project, servers):
    server = servers()
    alice, _ = server.user("alice"), server.user("carol")
    name = alice.new_program('program "For her" for ["carol"]', public=True)
    alice.post(f"/-/delete/{name}")
    project.run("user", "remove", "carol")
    add(project, "carol")
    alice.post("/-/restore", id=trashed_programs(project.root, "alice")[0].id)
    assert [client.get(f"/{name}/").status for client in (alice, signed_in(server, "carol"))] == [200, 404]


def test_files_of_a_fresh_clone_go_to_their_owner_and_not_to_her_successor(project):
    diary = project.write("sites/diary.dm", "print 1\n# dmgen: private to carol\n")
    for arguments in (["carol"], ["carol", "--returning"]):
        assert add(project, *arguments).returncode == 0
        assert diary.read_text().endswith("private to carol\n")
        assert project.run("user", "remove", "carol").status == 0
    assert add(project, "carol").returncode == 0
    assert diary.read_text() == "print 1\n# dmgen: private to carol-former\n"


def test_a_password_that_changes_during_a_sign_in_signs_nobody_in(project):
    accounts.set_password(project.root, "carol", "new hash")
    for checked, user in (("old hash", None), ("new hash", "carol")):
        accounts.record_sign_in(project.root, checked, "carol", checked, 60)
        assert accounts.signed_in_user(project.root, checked) == user
