"""Users, `allow`, `rows` and `program ... for`."""

import json
import sqlite3
from contextlib import closing

import openpyxl
import pytest

from dmgen.state.accounts import set_password
from dmgen.state.likes import set_liked
from dmgen.state.programs import set_owner


@pytest.fixture
def team(project):
    project.write("dmgen.toml", '[users.alice]\ngroups = ["ops"]\n[users.bob]\n')
    project.write(
        "sources/S/t.csv", "n,user,team,home\n1,alice,dev,/u/alice\n2,bob,ops,/u/bob\n3,,dev,/u/\n4,carol,,/\n"
    )
    project.write("sources/S/members.csv", "user,team\nbob,dev\n")
    return project


def rules(project, text):
    project.write("sources/S/service.toml", text)


def seen(project, text='Table("S.t"):n'):
    """Return what the anonymous viewer, alice and bob each see, or None where access is denied."""
    results = [project.run("query", "--format", "json", *user, text) for user in ([], ["--as=alice"], ["--as=bob"])]
    return [None if each.status else [row["n"] for row in json.loads(each.out)] for each in results]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (":user == $User.id", [[], [1], [2]]),
        (":user in [$User.id]", [[], [1], [2]]),
        ("Lower(:user) == Lower($User.id)", [[], [1], [2]]),
        (":user == null or :user == $User.id", [[3], [1, 3], [2, 3]]),
        ("$User.id != null", [[], [1, 2, 3, 4], [1, 2, 3, 4]]),
        ('StartsWith(:home, "/u/{$User.id}")', [[], [1], [2]]),
        (":team in $User.groups", [[], [2], []]),
        ('"ops" in $User.groups or :n > 3', [[4], [1, 2, 3, 4], [4]]),
        (':team in Where(Table("S.members"), :user == $User.id):team', [[], [], [1, 3]]),
        ("ToNumber(ToText(:n)) > 3", [[4]] * 3),
        ("RowNumber() < 2", [None] * 3),
        ("true", [[1, 2, 3, 4]] * 3),
        ("null", [[]] * 3),
    ],
)
def test_a_rule_gives_each_user_their_rows(team, rule, expected):
    rules(team, f"[tables.t]\nrows = '{rule}'\nprivate = ['user']")
    assert seen(team) == expected


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (":usr == $User.id", "did you mean `:user`"),
        (":user ==", "`rows` under [tables.t] in sources/S/service.toml:1:"),
        (":n", "true or false"),
        ("", "one condition"),
        ("a = 1", "one condition"),
        (':n in Table("S.t"):n', "reads that table itself"),
        (':team in Table("S.gone"):team', "no table `S.gone`"),
    ],
)
def test_a_rule_that_cannot_be_evaluated_denies(team, rule, cause):
    rules(team, f"[tables.t]\nrows = '{rule}'")
    error = team.error("query", "--as", "alice", 'Count(Table("S.t"))')
    assert "S.t is closed" in error
    assert cause in error


@pytest.mark.parametrize("rule", [':user == "bob"', ':user in Table("S.members"):user', 'Matches(:user, "^bo+b")'])
def test_no_condition_is_tried_on_a_forbidden_row(team, rule):
    """Its failure would reveal that row. This holds only as long as the engine keeps such conditions in order."""
    team.write("sources/S/t.csv", "user,code,n\n" + f"bob,1,1\neve,x,{10**18}\neve,y,{10**18}\n" * 3000)
    rules(team, f"[tables.t]\nrows = '{rule}'")
    tried = ['Sql("select n from {t} where code::int > 0")', "Where(t, :n * :n * :n > 0)"]
    assert [team.query(f't = Table("S.t")\nCount({each})') for each in tried] == [3000, 3000]


def test_a_private_column_that_is_not_there_denies(team):
    rules(team, '[tables.t]\nprivate = ["usr"]')
    assert "did you mean `user`" in team.query_error('Count(Table("S.t"))')


@pytest.mark.parametrize("head", ["[tables.t]\n", ""])
@pytest.mark.parametrize(("names", "allowed"), [('["ops"]', [0, 1, 0]), ('"bob"', [0, 0, 1]), ("[]", [0, 0, 0])])
def test_allow_names_users_or_groups(team, head, names, allowed):
    rules(team, f"{head}allow = {names}")
    assert [each is not None for each in seen(team)] == allowed
    assert "S.t" not in team.run("tables").out + team.query_error('Table("S.tt")').partition("hint")[2]
    assert "not allowed for an anonymous viewer" in team.query_error('Table("S.t")')


def test_a_file_that_a_guarded_table_reads_is_no_table_of_its_own(team):
    with closing(sqlite3.connect(team.root / "sources/S/db.sqlite")) as database:
        database.executescript("create table hidden as select 1 as n; create table open as select 2 as n")
    rules(team, '[tables.people]\ndatabase = "sqlite:///db.sqlite"\ntable = "hidden"\nallow = ["ops"]')
    team.write("sources/Other/service.toml", '[tables.own]\npath = "../S/t.*"\nrows = ":user == $User.id"')
    assert seen(team, 'Table("S.people")') == [None, [1], None]
    assert seen(team, 'Table("S.db.hidden")') == seen(team) == [None] * 3
    assert seen(team, 'Table("S.db.open")') == [[2]] * 3


@pytest.mark.parametrize(
    "settings",
    [
        'path = "../S/t.csv"\nallow = ["ops"',
        'path = "../S/t.csv\nallow = ["ops"]',
        'path = ../S/t.csv # by day / hour\nallow = ["ops"]',
        'path = ["../S/**/t.*"]\nalow = ["ops"]',
        'pth = "ROOT/sources/S/t.csv"\nallow = ["ops"]',
        'path = "../S/t.csv"\nallow = ["ops"]\ndelimiter = "/"\nformat = "cvs"',
        'path = "links/*"\nallow = ops',
        'database = "sqlite:///../S/t.csv"\nallow = ["ops"]',
        'path = "${NOT_SET}/t.csv"\nallow = ["ops"]',
    ],
)
def test_settings_that_cannot_be_evaluated_close_the_files_that_they_may_guard(team, settings):
    team.write("sources/Other/service.toml", "[tables.own]\n" + settings.replace("ROOT", str(team.root)))
    if "links" in settings:
        (team.root / "sources/Other/links").mkdir()
        (team.root / "sources/Other/links/a.csv").symlink_to("../../S/t.csv")
    assert seen(team) == [None] * 3
    assert "sources/Other/service.toml" in team.query_error('Table("S.t")')


def test_a_broken_settings_file_closes_every_data_file_until_it_is_fixed(project):
    project.write("sources/S/t.csv", "n\n1\n")
    project.write("sources/S/service.toml", '[tables.declared]\npath = "t.csv"')
    project.write("sources/Other/service.toml", 'token = "MARK')
    error = project.query_error('Table("S.t")')
    assert "S.t is closed" in error and "fix sources/Other/service.toml" in error and "MARK" not in error
    assert "sources/Other/service.toml:1" in project.error("check")
    assert project.query('Count(Table("S.declared"))') == 1
    project.write("sources/Other/service.toml", "")
    assert project.query('Count(Table("S.t"))') == 1


@pytest.mark.parametrize(
    ("settings", "closed"),
    [
        ('[tables.own]\npath = "${NOT_SET}"', {"t", "db.t"}),
        ('[tables.own]\npath = "${NOT_SET}"\nalow = []', {"t", "db.t"}),
        ('[tables.own]\npath = "../S/${NOT_SET}"', {"t", "db.t"}),
        ('[fetchers.f]\npath = "${NOT_SET}"\ncategory = "c"\nkey = "k"', {"t", "db.t"}),
        ('[tables.own]\ndatabase = "${NOT_SET}"\ntable = "t"', {"db.t"}),
        ('[tables.own]\npath = "logs/${NOT_SET}"', set()),
        ('url = "${NOT_SET}"\ntokn = 1', {"t", "db.t"}),
    ],
)
def test_a_variable_that_is_not_set_closes_all_that_it_may_name(project, settings, closed):
    project.write("sources/S/t.csv", "n\n1\n")
    with closing(sqlite3.connect(project.root / "sources/S/db.sqlite")) as database:
        database.executescript("create table t (n integer); insert into t values (1)")
    project.write("sources/Other/service.toml", f'allow = ["ops"]\n{settings}')
    errors = {name: project.run("query", f'Table("S.{name}")').err for name in ("t", "db.t")}
    assert {name for name in errors if errors[name]} == closed
    assert all("sources/Other/service.toml" in errors[name] for name in closed)


@pytest.mark.parametrize("head", ["[tables.own]\n", ""])
def test_a_file_that_a_guarded_table_links_to_is_no_table_of_its_own(team, head):
    team.write("sources/Other/service.toml", f'{head}allow = ["ops"]')
    (team.root / "sources/Other/own.csv").symlink_to("../S/t.csv")
    assert seen(team) == [None] * 3
    assert seen(team, 'Table("Other.own"):n') == [None, [1, 2, 3, 4], None]


@pytest.mark.parametrize("table", ["book", '"book.Sheet"'])
def test_both_names_of_a_first_sheet_have_its_rules(team, table):
    book = openpyxl.Workbook()
    for row in (["n"], [1]):
        book.active.append(row)
    book.save(team.root / "sources/S/book.xlsx")
    other = '"book.Sheet"' if table == "book" else "book"
    rules(team, f'[tables.{table}]\nallow = ["ops"]\n[tables.{other}]\ndescription = "No rules here"')
    assert seen(team, 'Table("S.book")') == seen(team, 'Table("S.book.Sheet")') == [None, [1], None]


@pytest.mark.slow
def test_counts_and_estimates_are_of_the_visible_rows(team):
    team.write("sources/S/t.csv", "n\n" + "".join(f"{n}\n" for n in range(20_000)))
    team.write("sites/index.dm", 'Profile(Table("S.t"))')
    assert team.query('Profile(Table("S.t"))')[0]["p99"] > 19_000
    rules(team, '[tables.t]\nrows = ":n <= 100"')
    assert team.query('Profile(Table("S.t"))')[0]["p99"] == team.query('ApproxQuantile(Table("S.t"):n, 0.99)') == 99
    assert [each["rows"] for each in json.loads(team.run("tables", "--format", "json").out)][:2] == [1, 101]
    assert max(step["rows"] or 0 for step in team.build()["steps"]) < 101


def test_a_change_of_rules_or_groups_is_never_up_to_date(team):
    team.write("sites/index.dm", '"Sum {Sum(Table("S.t"):n)}."')
    out, sums = team.root / "out", []
    for rule, groups in [("true", "ops"), (":team in $User.groups", "ops"), (":team in $User.groups", "dev")]:
        rules(team, f"[tables.t]\nrows = '{rule}'")
        team.write("dmgen.toml", f'[users.alice]\ngroups = ["{groups}"]')
        team.build("--as", "alice", "--out", out)
        sums += [
            total for total in (10, 2, 4) if f"Sum {total}." in (out / "index.html").read_text().replace("<span>", "")
        ]
    assert sums == [10, 2, 4]
    for closing_rule in ('allow = ["bob"]', 'private = ["n"]'):
        rules(team, f"[tables.t]\nrows = '{rule}'\n{closing_rule}")
        team.error("build", "--as", "alice", "--out", out)


def test_as_needs_a_known_user_and_a_folder_of_its_own(team):
    assert team.run("build", "--as", "alice").status == 2
    assert team.run("build", "--as", "alice", "--out", team.dist / "alice").status == 2
    assert "did you mean `alice`" in team.error("query", "--as", "alise", "1")
    set_password(team.root, "dora", "a hash")
    assert [team.query("$User.id", "--as", name) for name in ("dora", "owner")] == ["dora", "owner"]
    assert (team.query("$User.id"), team.query("$User.groups", "--as", "alice")) == (None, ["ops"])


def test_a_program_for_others_is_left_out_unevaluated_but_is_checked(team):
    rules(team, '[tables.t]\nallow = ["ops"]')
    team.write("sites/open.dm", "Value(1)")
    team.write("sites/_lib.dm", 't = Table("S.t")')
    team.write("sites/ops.dm", 'program "Ops" for ["ops"]\nimport "_lib.dm"\nValue(Count(t))')
    assert team.build("--as", "alice", "--out", team.root / "out")["pages"] == team.build()["pages"] + 1
    assert "No errors in 3 files" in team.run("check").err
    team.write("sites/ops.dm", 'program "Ops" for ["ops"]\nimport "_lib.dm"\ncheck false else "{t[0]:user}!"')
    error = team.error("check")
    assert ("ops.dm:3" in error, "check --as alice" in error, "alice!" in error) == (True, True, False)
    assert "alice!" in team.error("check", "--as", "alice")
    team.write("sites/ops.dm", 'program "Ops" for ["ops"]\nValue(')
    assert "ops/index.html" not in team.files() and team.build()["pages"] == 2


def test_an_audience_must_be_written_out(team):
    team.write("sites/a.dm", 'program "A" for who\nwho = ["ops"]\nValue(1)')
    assert "written out" in team.error("build")


@pytest.mark.slow
def test_the_tables_of_the_viewer_and_of_the_owner(team):
    rules(team, '[tables.t]\nallow = ["ops"]\ndescription = "Work"')
    set_liked(team.root, "alice", "S.t", liked=True)
    assert team.query("$User.tables[0]", "--as", "alice") == {
        "id": "S.t",
        "service": "S",
        "description": "Work",
        "columns": ["n", "user", "team", "home"],
    }
    team.write("sites/a.dm", 'print $Dev.tables |> Where(:id == "S.t")\nprint "S.t" in $User.tables:id')
    assert "S.t" not in team.run("run", "a", "--as", "bob").out
    set_owner(team.root, "a", "alice")
    assert team.run("run", "a", "--as", "bob").out.split()[-5:] == ["S.t", "S", "null", "null", "false"]
