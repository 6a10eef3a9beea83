"""A column that only hidden rows have is as hidden as they are."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.stored_tables import published_text

from dmgen.catalog.access.users import User
from dmgen.project.project import Project, ProjectOptions
from dmgen.project.run import ProjectRun
from dmgen.project.service_export import ExportedService
from dmgen.state.programs import set_owner

OWN, OTHER = {"user": "alice", "n": 1}, {"user": "bob", "n": 2, "takeover": 5}
RULE = "rows = ':user == $User.id'\n"
NESTED = [
    {"user": "alice", "meta": {"size": 1}, "items": [{"sku": "a", "parts": [{"id": 1}]}]},
    {
        "user": "bob",
        "meta": {"takeover": {"size": 2}, "size": 3},
        "items": [{"takeover": 1, "sku": "b", "parts": [{"takeover": 2, "id": 3}]}],
        "takeover": {"size": 4},
    },
]


def write_parquet(project):
    for name, row in (("a", OWN), ("b", OTHER)):
        pq.write_table(pa.Table.from_pylist([row]), project.write(f"sources/S/t.parquet/{name}.parquet", ""))


def write_csv(project):
    project.write("sources/S/t.csv/a.csv", "user,n\nalice,1\n")
    project.write("sources/S/t.csv/b.csv", "user,n,takeover\nbob,2,5\n")


def write_entities(project):
    project.write("sources/S/_people.json", json.dumps([OWN, OTHER]))
    return '[fetchers.people]\npath = "_people.json"\ncategory = "t"\nkey = "user"\n'


SOURCES = {
    "json": lambda project: project.write("sources/S/t.json", json.dumps([OWN, OTHER])),
    "jsonl": lambda project: project.write("sources/S/t.jsonl", f"{json.dumps(OTHER)}\n{json.dumps(OWN)}\n"),
    "xlog": lambda project: project.write("sources/S/t.xlog", "user=alice\tn=1\nuser=bob\tn=2\ttakeover=5\n"),
    "python": lambda project: project.write(
        "sources/S/service.py",
        f"from dmgen import Service\nservice = Service()\n@service.table\ndef t(user): return {[OWN, OTHER]}",
    ),
    "csv files": write_csv,
    "parquet files": write_parquet,
    "entities": write_entities,
}


def ruled(project, kind="json", settings=RULE):
    project.write("dmgen.toml", "[users.alice]\n[users.bob]\n")
    fetcher = SOURCES[kind](project)
    project.write("sources/S/service.toml", f"{fetcher if kind == 'entities' else ''}[tables.t]\n{settings}")
    if kind == "entities":
        assert project.run("fetch").status == 0
    return project


def site_of(project, user):
    project.build("--as", user, "--out", project.root / user)
    return published_text(project.files(project.root / user))


@pytest.mark.slow
@pytest.mark.parametrize("kind", SOURCES)
def test_only_those_who_see_a_row_see_its_keys(project, kind):
    ruled(project, kind, RULE.replace(":user", ":key") if kind == "entities" else RULE)
    project.write("sites/index.dm", 'Grid(Table("S.t"))')
    queries = ['Table("S.t")', 'Profile(Table("S.t"))', 'Table("S.t"):takeove', 'Table("S.t"):zzz', "$User.tables"]

    def all_output(*user):
        results = [project.run("query", *user, text) for text in queries] + [project.run("tables", *user)]
        return [result.out + result.err for result in results]

    assert all("takeover" in each for each in all_output("--as=bob"))
    assert [each for each in all_output("--as=alice") + all_output() if "takeover" in each] == []
    assert ("takeover" in site_of(project, "alice").lower(), "takeover" in site_of(project, "bob")) == (False, True)
    schema = ExportedService(project.root, "S").table(User("alice"), "t", None).schema
    assert ("n" in schema.names, "takeover" in schema.names) == (True, False)


def test_nested_keys_are_left_out_at_any_depth(project):
    ruled(project).write("sources/S/t.json", json.dumps(NESTED))
    assert project.query('Table("S.t")', "--as=alice") == NESTED[:1]
    assert project.query('Table("S.t")', "--as=bob") == NESTED[1:]
    named = project.query('Select(Table("S.t"), :meta, size = :takeover:size)', "--as=alice")
    assert (named[0]["size"], named[0]["meta"]["size"]) == (None, 1)


def test_a_header_is_not_hidden_and_neither_is_a_declared_column(project):
    ruled(project, settings=f'{RULE}types = {{ takeover = "int" }}\n[tables.plain]\n{RULE}')
    project.write("sources/S/plain.csv", "user,n,takeover\nalice,1,\nbob,2,5\n")
    for table in ("S.t", "S.plain"):
        assert project.query(f'Table("{table}")', "--as=alice") == [OWN | {"takeover": None}]


@pytest.mark.parametrize(("rows", "header"), [([OWN, OTHER], "user,n"), ([OTHER], "column_1")])
def test_a_viewer_with_no_rows_gets_the_keys_that_all_rows_share(project, rows, header):
    ruled(project).write("sources/S/t.json", json.dumps(rows))
    assert project.run("query", "--format", "csv", 'Table("S.t")').out.strip() == header
    assert project.query('Count(Where(Table("S.t"), :n > 0))') == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Count(t:takeover)", 0),
        ("Count(Where(t, :TakeOver > 1))", 0),
        ("Drop(t, :takeover)", [OWN]),
        ('Sql("select count(takeover) as c from {t}")', [{"c": 0}]),
        ("t[0]:takeover", None),
    ],
)
def test_a_program_that_names_a_hidden_column_finds_it_empty(project, text, expected):
    assert ruled(project).query(f't = Table("S.t")\n{text}', "--as=alice") == expected


@pytest.mark.parametrize(
    ("grid", "has_heading"),
    [
        ("Grid(t)", False),
        ("Grid(t |> Where(:takeover == null) |> Derive(more = :n + (:takeover ?? 0)) |> Sort(:n) |> Take(5))", False),
        ("Grid(Select(t, :n, :takeover))", True),
        ('Grid(t, Field(:takeover, cell = "bar"))', True),
        ("Grid(t, totals = [:takeover])", True),
    ],
)
def test_a_grid_shows_a_hidden_column_only_if_it_names_it(project, grid, has_heading):
    ruled(project).write("sites/a.dm", f't = Table("S.t")\nValue(Count(t:takeover), title = "Deals")\n{grid}')
    assert ("takeover" in site_of(project, "alice").lower()) == has_heading


def test_a_name_in_another_program_or_in_a_branch_for_others_reveals_nothing(project):
    ruled(project).write("sites/_lib.dm", 't = Table("S.t")')
    project.write("sites/a.dm", 'import "_lib.dm"\nValue(Count(t:takeover), title = "Deals")')
    project.write("sites/b.dm", 'import "_lib.dm"\nGrid(t)\nif $User.id == "bob" { Value(Count(t:takeover)) }')
    assert "takeover" not in site_of(project, "alice").lower()


def test_a_users_program_may_name_only_what_that_user_sees(project):
    ruled(project).write("sites/a.dm", 'print Count(Table("S.t"):takeover)')
    set_owner(project.root, "a", "bob")
    assert project.run("run", "a", "--as=alice").out.strip() == "0"
    set_owner(project.root, "a", "alice")
    assert "has no column `takeover`" in project.error("run", "a", "--as=alice")


def test_an_unsaved_draft_of_the_projects_program_cannot_confirm_a_guess(project):
    path = ruled(project).write("sites/a.dm", "Value(1)")
    with ProjectRun(Project(project.root, ProjectOptions(user="alice"))) as run:
        run.files.use_draft(path, 'Value(Count(Table("S.t"):takeover))')
        with pytest.raises(Exception, match="has no column `takeover`"):
            run.programs([path])


@pytest.mark.slow
def test_the_console_and_the_catalog_page_neither_list_nor_confirm_it(project, servers):
    ruled(project)
    alice = servers().user("alice")
    right, wrong = (json.dumps(alice.console(f'Table("S.t"):{name}')) for name in ("takeover", "makeover"))
    assert right.replace("takeover", "makeover") == wrong
    page = alice.get("/-/catalog?table=S.t").text
    assert ("user" in page, "takeover" in page) == (True, False)


@pytest.mark.parametrize("settings", ["rows = ':takeove == 1'", f'{RULE}private = ["takeove"]'])
def test_the_hint_for_a_wrong_setting_does_not_name_it(project, settings):
    assert "takeover" not in ruled(project, settings=settings).query_error('Count(Table("S.t"))')


@pytest.mark.slow
def test_rules_may_use_hidden_columns_and_the_list_of_tables(project):
    rule = """rows = ':n not in Table("S.t"):takeover and "S.t" in $User.tables:id'"""
    ruled(project, settings=f"rows = ':takeover == null'\n[tables.other]\n{rule}")
    project.write("sources/S/other.json", json.dumps([OWN]))
    assert project.query('Table("S.t")') == project.query('Table("S.other")') == [OWN]
    assert project.query('Where($User.tables, :service == "S"):columns') == [{"columns": ["user", "n"]}] * 2
