"""Exactly which steps run after each kind of edit."""

import os
import shutil
import subprocess
import sys

import pytest

PROGRAM = """program "Shop"
sales = Table("S.sales")
Value(Sum(sales:amount), id = "total")
Bar(Distinct(sales:item), title = "Items")
Value(Count(Table("S.staff")))
"""
TOTAL, ITEMS, STAFF = (f"sites/index.dm:{line}:1" for line in (3, 4, 5))


@pytest.fixture
def built(project):
    project.write("sources/S/sales.csv", "item,amount\na,1\nb,2\n")
    project.write("sources/S/staff.csv", "role\nclerk\n")
    project.write("sites/index.dm", PROGRAM)
    project.write("sites/other.dm", 'Count(Table("S.staff"))')
    project.first = project.build()
    return project


def ran(project, *arguments):
    report = project.build(*arguments)
    names = {step["name"] for step in report["steps"] if step["ran"] and step["kind"] not in ("render", "write")}
    assert report["queries"] == sum(name.startswith("query") for name in names)
    return names, report["pages_written"]


def test_views_and_programs_share_a_query(built):
    assert built.first["queries"] == 3


def test_an_unchanged_build_runs_nothing_and_touches_nothing(built):
    before = {path: path.stat().st_mtime_ns for path in built.dist.rglob("*")}
    assert ran(built) == (set(), 0)
    assert before == {path: path.stat().st_mtime_ns for path in built.dist.rglob("*")}


def modules_of_a_build(project):
    code = "import sys; from dmgen.cli.main import run; run(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, "build", "-C", project.root]
    return set(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split())


def test_an_unchanged_build_loads_no_heavy_library(built):
    modules_of_a_build(built)
    assert not {"duckdb", "pyarrow", "lark", "jinja2", "altair"} & modules_of_a_build(built)


@pytest.mark.slow
def test_a_build_from_cached_results_loads_nothing_that_computes(built):
    modules_of_a_build(built)
    built.write("sites/index.dm", "# moved down\n\n" + PROGRAM)
    assert not {"duckdb", "pyarrow.compute"} & modules_of_a_build(built)


def test_a_comment_changes_nothing(built):
    built.write("sites/index.dm", "# moved down\n\n" + PROGRAM)
    assert ran(built) == (set(), 0)


def test_a_title_needs_no_query(built):
    built.write("sites/index.dm", PROGRAM.replace('id = "total"', 'id = "total", title = "Takings"'))
    assert ran(built) == (set(), 1)


def test_an_edited_view_runs_alone(built):
    built.write("sites/index.dm", PROGRAM.replace("Sum(", "Max("))
    assert ran(built) == ({f"query {TOTAL}"}, 1)
    [step] = (step for step in built.build()["steps"] if step["name"] == f"query {TOTAL}")
    assert (step["ran"], step["rows"]) == (False, 1)


def test_a_result_that_stays_the_same_stops_the_change(built):
    built.write("sources/S/sales.csv", "item,amount\na,1\nb,5\n")
    assert ran(built) == ({"load S.sales", f"query {TOTAL}", f"query {ITEMS}"}, 1)


def test_a_change_that_keeps_size_and_time_is_noticed_and_explained(built):
    path = built.root / "sources/S/sales.csv"
    status = path.stat()
    path.write_text("item,amount\na,1\na,2\n")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    steps = {step["name"]: step for step in built.build()["steps"]}
    assert steps[f"query {ITEMS}"]["why"] == "S.sales changed"
    assert steps[f"draw {ITEMS}"]["ran"]
    assert not steps["load S.staff"]["ran"]


def test_a_table_that_nothing_uses_changes_nothing(built):
    built.write("sources/S/unused.csv", "a\n1\n")
    assert ran(built) == (set(), 0)


def test_static_files_count_and_links_are_not_silently_skipped(built, tmp_path):
    for content in (b"old", b"new"):
        built.write("sites/_static/.github/note", content)
        built.build()
        assert built.files()[".github/note"] == content
    (built.root / "sites/more").symlink_to(tmp_path)
    assert "sites/more is a link to a folder" in built.error("build")


def test_a_template_needs_no_query(built):
    built.write("templates/base.html", '{% extends "dmgen/base.html" %}{% block footer %}Ours{% endblock %}')
    names, written = ran(built)
    assert (names, written) == (set(), built.first["pages"])


def test_the_time_zone_reruns_the_queries(built):
    built.write("dmgen.toml", 'timezone = "Asia/Tokyo"')
    assert sum(name.startswith("query") for name in ran(built)[0]) == 3


def test_the_clock_counts_only_where_it_is_used(built):
    assert ran(built, "--now", "2020-01-01") == (set(), 0)
    built.write("sites/other.dm", '"It is {Part($Now, "year")}."')
    ran(built, "--now", "2020-01-01")
    assert ran(built, "--now", "2021-01-01")[1] == 1
    assert b"2021" in built.files()["other/index.html"]


def test_a_fresh_checkout_reuses_the_cache(built, make_project):
    clone = make_project()
    for folder in ("sites", "sources", ".dmgen"):
        shutil.copytree(built.root / folder, clone.root / folder, copy_function=shutil.copyfile)
    assert ran(clone) == (set(), built.first["pages"])


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"tampered")])
def test_a_damaged_output_is_repaired(built, damage):
    site = built.files()
    damage(built.dist / "index.html")
    assert ran(built) == (set(), 1)
    assert built.files() == site


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: data[:-1] + b"?", lambda _: b""])
def test_a_corrupt_cache_is_rebuilt(built, damage):
    site = built.files()
    for path in (built.root / ".dmgen").rglob("*"):
        if path.is_file():
            path.write_bytes(damage(path.read_bytes()))
    shutil.rmtree(built.dist)
    assert built.build()["queries"] == 3
    assert built.files() == site
