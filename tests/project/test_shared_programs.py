"""A program that a user made public in the workbench cannot fail the build for everybody."""

import shutil

import pytest

FAILING = {
    "syntax": "Value(1 +* 2)",
    "upload": 'Table("User.alice.mine")',
    "closed": 'Table("S.closed")',
    "checked": 'import "_checks.dm"',
    "link": '"[a](nowhere)"',
    "drawn-in-an-import": 'import "_views.dm"\nShown()',
    "links-to-a-failure": '"[a](/link/)"',
    "zone/taken": "Value(1)",
}


@pytest.mark.slow
def test_failing_shared_programs_are_skipped_also_in_a_fresh_clone(project, servers, make_project):
    project.write("sources/S/closed.csv", "a\nMARK\n")
    project.write("sources/S/service.toml", '[tables.closed]\nallow = ["alice"]')
    project.write("sites/_checks.dm", 'check false else "Never"')
    project.write("sites/_views.dm", 'function Shown() = Markdown("[a](nowhere)")')
    alice = servers().user("alice")
    alice.upload("mine.csv", "a\nMARK\n")
    for name, text in (FAILING | {"sound": 'Value(1, title = "Sound")'}).items():
        assert alice.post(f"/-/rename/{alice.new_program(text, public=True)}", name=name).status == 200
    project.write("sites/zone/index.dm", 'page "Own" at "taken" { Value(2) }')
    clone = make_project()
    for folder in ("sites", "sources"):
        shutil.copytree(project.root / folder, clone.root / folder)
    for each in (project, clone, clone):
        notes = each.build()["notes"]
        assert sorted(note.split("`")[1] for note in notes) == sorted(FAILING), notes
        assert {path for path in each.files() if path.endswith("/index.html")} == {
            "sound/index.html",
            "zone/index.html",
            "zone/taken/index.html",
        }
        assert b"MARK" not in b"".join(each.files().values()) + str(notes).encode()
    assert "MARK" in alice.get("/upload/").text
    assert "sites/syntax.dm:1" in clone.error("check")


def test_an_error_in_the_projects_own_files_still_fails_the_build(project):
    project.write("sites/shared.dm", "Value(1)\n# dmgen: shared by alice\n")
    project.write("sites/own.dm", '"[a](nowhere)"')
    assert "sites/own.dm" in project.error("build")
    project.write("sites/own.dm", "Value(2)")
    project.write("templates/page.html", "{% nonsense %}")
    assert "templates/page.html" in project.error("build")


def test_a_skipped_program_is_published_once_its_table_exists(project):
    project.write("sites/shared.dm", 'Table("S.t")\n# dmgen: shared by alice\n')
    assert "alice's program `shared` is left out. There is no table `S.t`" in project.build()["notes"][0]
    project.write("sources/S/t.csv", "a\n1\n")
    assert not project.build()["notes"] and "shared/index.html" in project.files()
