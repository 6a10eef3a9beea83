"""`dmgen init --from` writes a dashboard that builds, whatever the file holds."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[2] / "sources"
SALES = "day,region,amount,email\n" + "".join(
    f"2017-07-{n:02},{'NS'[n % 2]},{n}.50,a{n}@example.org\n" for n in range(1, 9)
)
FILES = {
    "odd {name} (2).csv": 'in,"a ""b"" {c}",Amount,amount ,rows\n' + "x,p,k,1,u\ny,q,l,2,v\n" * 3,
    "doubtful.csv": "day,n,zip\n03/04/2017,1,02134\n05/06/2017,2,02134\n05/06/2017,oops,10001\n",
    "no rows.csv": "a,b\n",
    "nested.jsonl": '{"year": 2016, "user": {"id": 1}, "ok": true, "x": 1e-3}\n{"year": 2017, "ok": false, "x": NaN}\n'
    * 2,
    "empty.log": "",
}


def start(project, path):
    result = project.run("init", "--from", path)
    assert result.status == 0, result.err
    return (project.root / "sites" / "index.dm").read_text(encoding="utf-8")


def test_it_has_filters_figures_and_charts_and_publishes_nothing_personal(project, tmp_path):
    (file := tmp_path / "sales.csv").write_text(SALES)
    program = start(project, file)
    wanted = ['Table("Data.sales")', "Dropdown(rows:region", "Value(Sum(shown:amount)", "Bar(shown, x = Day(:day)"]
    assert [part for part in wanted if part not in program] == []
    project.build()
    site = b"".join(project.files().values())
    assert (b"40.00" in site, b"a1@example.org" in site) == (True, False)


@pytest.mark.parametrize("name", FILES)
def test_awkward_files(project, tmp_path, name):
    (tmp_path / name).write_text(FILES[name])
    start(project, tmp_path / name)
    assert project.build()["pages"] >= 1


def test_an_access_log(project):
    assert '"Not found"' in start(project, SAMPLES / "Hexarc" / "log.log")
    project.build()
    assert b"/favicon.ico" in (project.dist / "index.html").read_bytes()


def test_a_database_gets_a_page_for_each_table(project, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as database:
        database.executescript("CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS VALUES (1), (2)")
    start(project, tmp_path / "shop.sqlite")
    project.build()
    assert (project.dist / "a" / "index.html").exists()


def test_the_front_page_is_that_of_the_table_with_the_most_to_show(project, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as database:
        database.executescript("""
            CREATE TABLE links (a_id, b_id); INSERT INTO links VALUES (1, 2), (1, 3), (2, 3), (3, 4);
            CREATE TABLE OrderLine (item, reports_to, quantity, unit_cost, total_cost);
            INSERT INTO OrderLine VALUES ('nail', 1, 1, 2, 2), ('saw', 2, 3, 4, 12)""")
    program = start(project, tmp_path / "shop.sqlite")
    assert re.findall('page "(.*)"', program) == ["Order line", "Links"]
    figures = [("Sum", "total_cost"), ("Sum", "quantity"), ("Mean", "unit_cost")]
    assert re.findall(r"Value\((\w+)\(rows:(\w+)", program) == figures
    assert "Top(10, by = :total_cost)" in program
    project.build()


def test_nothing_is_overwritten_or_left_behind(project, tmp_path):
    project.write("sites/index.dm", "print 1")
    (file := tmp_path / "sales.csv").write_text("a,b\n1,2,3\n")
    assert "line 2" in project.error("init", "--from", file)
    assert not (project.root / "sources" / "Data").exists()
    file.write_text(SALES)
    assert start(project, file) == "print 1"
    file.write_text("a\n1\n")
    assert "there already" in project.error("init", "--from", file)
    assert (project.root / "sources" / "Data" / "sales.csv").read_text() == SALES
    assert (project.root / "sites" / "sales.dm").exists()


def test_a_file_that_is_a_table_already_stays_where_it_is(project):
    assert 'Table("Shop.old.sales")' in start(project, project.write("sources/Shop/old/sales.csv", SALES))
    assert not (project.root / "sources" / "Data").exists()
