"""A kill, a concurrent build, a full disk or an error leaves a complete site and a usable cache."""

import shutil
import subprocess
import sys

import pytest

PROGRAM = """t = Table("S.t")
page "{k}" at "k/{k}" for k in Unique(t:key) { Sum(Where(t, :key == k):amount) }
"""
# Runs dmgen, which dies without any clean-up just before its nth change to the project's folder.
DYING = """
import os, sys
from dmgen.cli.main import run
root, left = sys.argv[1], int(sys.argv[2])
def count(event, arguments):
    global left
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    changes = event in ("os.rename", "os.link", "os.mkdir", "os.remove", "os.rmdir", "shutil.copymode")
    if (writes or changes) and (str(arguments[0]).startswith(root) or event in ("os.remove", "os.rmdir")):
        left -= 1
        if left == 0:
            os._exit(9)
sys.addaudithook(count)
run(["build", "-C", root])
print(-left)
"""


@pytest.fixture
def sites(project, make_project):
    """The project has built the old site, and its data now gives the new one."""
    project.write("dmgen.toml", 'title = "Site"')
    project.write("sites/index.dm", PROGRAM)
    project.write("sources/S/t.csv", "key,amount\na,1\nb,2\nc,3\nd,4\n")
    project.build()
    project.write("sources/S/t.csv", "key,amount\na,10\nb,20\nc,3\ne,50\n")
    clean = make_project()
    shutil.copytree(project.root, clean.root, ignore=shutil.ignore_patterns(".dmgen", "dist"), dirs_exist_ok=True)
    clean.build()
    return project.files(), clean.files()


@pytest.mark.slow
def test_a_kill_at_any_point_loses_nothing(project, sites, tmp_path):
    def build_dying_at(change):
        shutil.rmtree(project.root)
        shutil.copytree(tmp_path / "before", project.root)
        return subprocess.run([sys.executable, "-c", DYING, project.root, str(change)], capture_output=True, text=True)

    shutil.copytree(project.root, tmp_path / "before")
    changes = int(build_dying_at(0).stdout)
    seen = set()
    for change in range(1, changes, 1 + changes // 16):
        assert build_dying_at(change).returncode == 9
        assert project.files() in sites
        seen.add(sites.index(project.files()))
        project.build()
        assert project.files() == sites[1]
        assert not list(project.root.glob(".dist*"))
    assert seen == {0, 1}


@pytest.mark.slow
def test_concurrent_builds_all_succeed(project, sites):
    builds = [subprocess.Popen(project.command("build"), stderr=subprocess.PIPE, text=True) for _ in range(3)]
    assert [(build.communicate()[1][:0], build.returncode) for build in builds] == [("", 0)] * 3
    assert project.files() == sites[1]
    assert project.build()["queries"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("max_bytes", [0, 1_500])
def test_a_disk_that_fills_up_leaves_the_old_site(project, sites, max_bytes):
    # `preexec_fn` is not used, because it is unsafe beside the threads that other tests leave in this process.
    limit = f"resource.setrlimit(resource.RLIMIT_FSIZE, ({max_bytes}, {max_bytes}))"
    limited = f"import os, resource, sys; {limit}; os.execv(sys.argv[1], sys.argv[1:])"
    result = subprocess.run([sys.executable, "-c", limited, *project.command("build")], capture_output=True, text=True)
    assert (result.returncode, "Traceback" in result.stderr) == (1, False), result.stderr
    assert project.files() == sites[0]
    project.build()
    assert project.files() == sites[1]


@pytest.mark.parametrize("statement", ["Nope(", "check false", "Lookup(t, Union(t, t), on = :key)", 'Table("S.gone")'])
def test_a_failed_build_leaves_the_site_untouched(project, sites, statement):
    project.write("sites/index.dm", PROGRAM + statement)
    assert project.error("build").startswith("sites/index.dm:3:")
    assert project.files() == sites[0]


def test_a_build_removes_only_its_own_files(project, sites):
    foreign = {"CNAME": b"example.org", "k/d/notes.txt": b"mine"}
    for path, content in foreign.items():
        project.write(f"dist/{path}", content)
    shutil.rmtree(project.root / ".dmgen")
    project.build()
    assert project.files() == sites[1] | foreign


def test_a_build_overwrites_no_foreign_file(project, sites):
    project.write("elsewhere/index.html", "mine")
    assert "is in the way" in project.error("build", "--out", project.root / "elsewhere")
    assert project.files(project.root / "elsewhere") == {"index.html": b"mine"}
    assert "a part of the project itself" in project.error("build", "--out", project.root / "sources")
