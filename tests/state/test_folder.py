"""dmgen shares data/ with the project's own files."""

import re
import subprocess
from pathlib import Path

import pytest

import dmgen
from dmgen.state.database import STORES
from dmgen.state.likes import set_liked

DMGEN_FILES = ["entities.sqlite", "entities.sqlite-journal", "automation.lock", "uploads/0a.csv"]


def untracked(project):
    """The files in data/ that `git add` would take."""
    subprocess.run(["git", "init", "-q", project.root], check=True)
    command = ["git", "-C", project.root / "data", "ls-files", "--others", "--exclude-standard"]
    return set(subprocess.check_output(command, text=True).split())


def like(project):
    set_liked(project.root, "alice", "Vega.cars", liked=True)


def test_a_new_folder_is_private_and_adds_nothing_to_git(project):
    like(project)
    assert untracked(project) == set()
    assert [(project.root / path).stat().st_mode & 0o077 for path in ("data", "data/likes.sqlite")] == [0, 0]


@pytest.mark.parametrize(
    ("gitignore", "expected"),
    [
        (None, {"sales.csv", "sales.sqlite", "raw/likes.sqlite"}),
        ("*\n", {"sales.csv", "sales.sqlite", "raw/likes.sqlite"}),
        ("*.csv", {".gitignore", "sales.sqlite", "raw/likes.sqlite"}),
        ("*\n!.gitignore\n", {".gitignore"}),
    ],
    ids=["none", "written by the release", "the project's own", "the project ignores all"],
)
def test_only_dmgens_files_are_ignored(project, gitignore, expected):
    for name in ("sales.csv", "sales.sqlite", "raw/likes.sqlite", *DMGEN_FILES):
        project.write(f"data/{name}", "")
    if gitignore:
        project.write("data/.gitignore", gitignore)
    (project.root / "data").chmod(0o755)
    like(project)
    assert untracked(project) == expected
    assert (project.root / "data").stat().st_mode & 0o777 == 0o755
    assert (project.root / "data/likes.sqlite").stat().st_mode & 0o077 == 0
    written = (project.root / "data/.gitignore").stat()
    like(project)
    assert (project.root / "data/.gitignore").stat().st_mtime_ns == written.st_mtime_ns


def test_init_ignores_only_dmgens_files(project):
    for name in ("sales.csv", *DMGEN_FILES):
        project.write(f"data/{name}", "")
    assert project.run("init").status == 0
    assert untracked(project) == {"sales.csv"}


def test_every_store_is_listed():
    sources = "".join(path.read_text(encoding="utf-8") for path in Path(dmgen.__file__).parent.rglob("*.py"))
    assert set(re.findall(r'\bStateDatabase\(\s*"(\w+)",\s*\[', sources)) == set(STORES)
