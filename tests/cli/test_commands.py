import json
import subprocess

import pyarrow as pa
import pytest

from dmgen.cli.main import run

TABLE = 'Table("S.t")'


@pytest.fixture
def shop(project):
    project.write("sources/S/t.csv", 'name,id,price,day\n=1+1,9007199254740993,1.10,2017-07-04\n"東京, \x1b",2,,\n')
    return project


def test_a_table_for_people(shop):
    assert shop.run("query", TABLE).out == (
        "name                      id  price  day\n"
        "----------  ----------------  -----  ----------\n"
        "=1+1        9007199254740993   1.10  2017-07-04\n"
        "東京, \\x1b                 2   null  null\n"
    )


def test_json_has_exact_digits(shop):
    out = shop.run("query", "--format", "json", TABLE).out
    assert '{"name": "=1+1", "id": 9007199254740993, "price": 1.10, "day": "2017-07-04"}' in out


def test_csv_keeps_text_from_being_a_formula(shop):
    out = shop.run("query", "--format", "csv", f"{TABLE} |> Derive(id = -:id)").out
    assert out.splitlines()[:2] == ["name,id,price,day", "'=1+1,-9007199254740993,1.10,2017-07-04"]


@pytest.mark.slow
def test_arrow(shop):
    out = subprocess.run(shop.command("query", "--format", "arrow", TABLE), capture_output=True, check=True).stdout
    table = pa.ipc.open_stream(out).read_all()
    assert (table.column_names, table["id"].to_pylist()) == (["name", "id", "price", "day"], [9007199254740993, 2])


def test_only_the_last_value_goes_to_a_program(shop):
    result = shop.run("query", "--format", "json", 'print "first"; 1; 2')
    assert (json.loads(result.out), result.err) == (2, "first\n")


def test_run_prints_in_order(shop):
    shop.write("sites/a/b.dm", f'print "Rows: {{Count({TABLE})}}"\nfor n in [2, 1] {{ if n > 1 {{ print n }} }}')
    for name in ("a/b", "a/b.dm", "sites/a/b.dm"):
        assert shop.run("run", name).out == "Rows: 2\n2\n"
    assert "did you mean `a/b`?" in shop.error("run", "a/c")


def test_tables_lists_all_and_says_which_are_broken(shop):
    shop.write("sources/S/bad.parquet", "not Parquet")
    result = shop.run("tables", "--format", "json")
    rows = {row["id"]: row for row in json.loads(result.out)}
    assert (rows["S.t"]["rows"], rows["Vega.cars"]["rows"], rows["S.bad"]["rows"]) == (2, 406, None)
    assert (result.status, "bad.parquet" in result.err) == (1, True)


def test_tables_is_brief_about_the_built_in_ones(shop):
    assert "Vega.cars  (406 rows)\nVega." in shop.run("tables").out


def test_with_no_command_the_commands_are_listed(capsys):
    assert (run([]), "build the site" in capsys.readouterr().err) == (2, True)


def test_a_tables_last_name_alone_gets_its_id_as_the_hint(project):
    project.write("sources/Warehouse/northern/tin.csv", "a\n1\n")
    assert "did you mean `Warehouse.northern.tin`?" in project.error("query", 'Table("Tin")')


def test_tables_fits_the_terminal(shop, monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    shop.write("sources/S/service.toml", '[tables.t]\ndescription = "What was sold"')
    assert shop.run("tables").out.splitlines()[:4] == [
        "S.t  (2 rows)",
        "    What was sold",
        "    name (text), id (int), price (decimal),",
        "    day (date)",
    ]


def test_a_program_for_others_is_left_out(shop):
    shop.write("sites/open.dm", "1")
    shop.write("sites/closed.dm", 'program "Salaries" for ["staff"]\n2')
    shop.build()
    assert not any(b"Salaries" in content or "closed" in path for path, content in shop.files().items())


@pytest.mark.parametrize("call", [[], ["nope"], ["query"], ["query", "1", "--format", "xml"], ["build", "--now", "x"]])
def test_wrong_usage_exits_with_2(project, call):
    assert project.run(*call).status == 2


def test_init_starts_a_project_that_builds_and_overwrites_nothing(project):
    project.write(".gitignore", "mine")
    assert "dmgen init" in project.error("build")
    assert project.run("init").status == 0
    assert (project.root / ".gitignore").read_text().startswith("mine\n/dist/\n/.dmgen/\n/data/accounts.sqlite*\n")
    assert project.build()["queries"] > 0
    project.write("sites/index.dm", "1")
    before = project.files(project.root)
    assert project.run("init").status == 0
    assert project.files(project.root) == before


def test_check_finds_errors_in_the_data_and_caches_nothing(project):
    project.write("sources/S/t.csv", "a\nx\ny\n")
    project.write("sites/index.dm", 't = Table("S.t")\ninput a = Dropdown(t:a, default = "z")\nWhere(t, :a in a)')
    assert project.error("check").startswith("sites/index.dm:2:")
    project.write("sites/index.dm", 'Table("S.t")')
    assert project.run("check").status == 0
    assert not project.dist.exists()
    assert project.build()["queries"] == 1
