"""The Tables page, and the types of served files."""

import os
import re
from datetime import date, timedelta
from html import unescape

import pytest

pytestmark = pytest.mark.slow


def words(response):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", response.text.partition("<article>")[2])).split())


def test_used_by_lists_every_program_that_the_viewer_may_know_of(project, servers):
    project.write("dmgen.toml", '[users.alice]\ngroups = ["staff"]')
    project.write("sources/S/t.csv", "n\n1\n")
    project.write("sources/S/t2.csv", "n\n1\n")
    project.write("sites/_lib.dm", 't = Table("S.t")')
    project.write("sites/open.dm", 'program "Open"\nGrid(Table("S.t"))')
    project.write("sites/staff.dm", 'program "Staff" for ["staff"]\nimport "_lib.dm"\nGrid(t)')
    project.write("sites/other.dm", 'program "Other"\n# Not Table("S.t")\nGrid(Table("S.t2"))')
    server = servers()
    alice, bob = server.user("alice"), server.user("bob")
    alice.new_program('program "Mine"\nid = "s.T"\nGrid(Table(id))')
    bob.new_program('program "Computed"\nname = "t"\nGrid(Table("S.{name}"))', public=True)
    bob.new_program('program "Gift" for ["alice"]\nGrid(Table("S.t"))\nNope(', public=True)
    for client, titles in (
        (alice, {"Open", "Staff", "Mine", "Computed", "Gift"}),
        (bob, {"Open", "Computed", "Gift"}),
        (server.user("carol"), {"Open", "Computed"}),
    ):
        listed = client.get("/-/catalog?table=S.t").text.partition("Used by")[2]
        assert set(re.findall(r">(\w+)</a>", listed)) == titles


def test_a_default_range_is_shown(project, servers):
    days = (date(2020, 1, 1) + timedelta(n) for n in range(100))
    project.write("sources/S/t.csv", "the day\n" + "\n".join(map(str, days)))
    project.write("sources/S/service.toml", '[tables.t]\ndefault_range = { column = "the day", last = "7d" }')
    page = words(servers().user("owner").get("/-/catalog?table=S.t"))
    assert "100 rows" in page
    assert project.query('Count(Table("S.t"))') == 7
    assert "gives 7 rows, from 2020-04-03 to 2020-04-09" in page


def test_statistics_have_enough_digits(project, servers):
    columns = {"a": ["1000.25"] * 3, "b": ["52.52001", "52.52003", "52.52005"], "c": [1, 2, 8], "d": ["1e-30"] * 3}
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    project.write("sources/S/t.csv", "\n".join(",".join(map(str, row)) for row in rows))
    page = words(servers().user("owner").get("/-/catalog?table=S.t"))
    assert " ".join(["1,000.25"] * 6) in page
    assert "52.52003 52.5200104 52.52002 52.52003 52.52004 52.5200496" in page
    assert "3.667 1.02 1.5 2 5 7.88" in page
    assert " ".join(["1e-30"] * 6) in page


def test_media_types_do_not_depend_on_the_machine(project, servers, tmp_path, monkeypatch):
    """Windows lets any installed program change what `mimetypes` returns."""
    (tmp_path / "sitecustomize.py").write_text(
        "import mimetypes\nfor each in ('.js', '.css', '.svg'): mimetypes.add_type('text/plain', each)"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    project.write("sites/index.dm", "1")
    project.write("sites/_static/logo.SVG", "<svg/>")
    owner = servers().user("owner")
    page = owner.get("/index.html").text
    script, style = (re.search(rf"assets/[\w-]+\.{kind}", page)[0] for kind in ("js", "css"))
    expected = {
        "text/javascript": [script, "-/editor.js", "-/live.js", "-/assist.js"],
        "text/css": [style, "-/assist.css"],
        "image/svg+xml": ["logo.SVG"],
    }
    for kind, paths in expected.items():
        assert {owner.get(f"/{path}").headers.get_content_type() for path in paths} == {kind}
