"""Marker strings are planted in all restricted data. No output may give one to a user who may not see it."""

import re
from urllib.parse import unquote

import pytest
from support.stored_tables import published_text, stored_tables

pytestmark = pytest.mark.slow

# A marker names whom it is for. One for NOBODY is in a private column.
SEEN_BY = {None: set(), "alice": {"ALICE", "OPS"}, "bob": {"BOB"}, "owner": set()}
MARKER = re.compile(r"(?i)MARK-(ALICE|BOB|OPS|NOBODY)")
RULES = """
[tables.log]
rows = ':open or :user == $User.id'
private = ["address"]
default_range = { column = "day", last = "30d" }
[tables.ops]
allow = ["ops"]
description = "MARK-OPS"
[tables.copy]
path = "raw.csv"
allow = ["ops"]
[tables.broken]
rows = ':user == $User.id'
types = { n = "int" }
[tables.doubted]
private = ["n"]
[tables.wrong]
rows = ':usr == $User.id'
"""
LOG = """user,open,day,note,n,address,stray
,true,2017-07-01,plain,1,MARK-NOBODY-1,1
,true,2017-07-02,usual,2,MARK-NOBODY-2,2
alice,false,2017-07-03,MARK-ALICE,3,MARK-NOBODY-1,MARK-ALICE
bob,false,2017-07-04,MARK-BOB,4,MARK-NOBODY-3,4
,false,2019-07-05,MARK-NOBODY,5,MARK-NOBODY-4,5
"""
SERVICE = """
from dmgen import Service
service = Service()

@service.table
def own(user):
    return [{"note": "plain"}, {"note": f"MARK-{user.id}" if user.id in ("alice", "bob") else "usual"}]

@service.message
def note(user):
    return own(user)[1]["note"]

@service.message(allow=["ops"])
def secret(user):
    return "MARK-OPS"
"""
PAGES = """
log = Table("S.log")
page "Notes" {
  input note = Dropdown(log:note)
  input notes = MultiSelect(log:note)
  Grid(log |> Where(:note in note) |> Drop(:address), search = true, link = "notes/{:note}")
  Bar(log |> Where(:note in notes), x = :note, y = Count())
  Value(CountDistinct(log:address))
  Profile(Table("S.log", range = "all"))
  Sql("select note, count(distinct address) as visitors from {log} group by note order by note")
  Table("P.own")
  "{Send("P", "note")} {Broadcast("note"):P}"
  $User.tables |> Where(:service != "Vega")
  $Dev.tables |> Where(:service != "Vega")
}
page "Evaluated" {
  publish "rows"
  input notes = MultiSelect(log:note)
  input days = DateRange(log:day, step = "day")
  input size = Range(log:n * 50, step = 1)
  chosen = log |> Where(:note in notes and :day in days and :n * 50 in size)
  Grid(chosen |> Select(loud = "{:note}!", :day))
  Value(CountDistinct(chosen:address))
  Value(Median(chosen:n))
}
page "{note}" at "notes/{note}" for note in Unique(log:note) { "{note}" }
"""
QUERIES = [
    *(f'Table("{name}")' for name in ("S.log", "S.ops", "s.OPS", "S.op", "S.raw", "S.copy", "S.broken", "S.wrong")),
    'Table("S.doubted") |> Select(m = :n + 1)',
    'Table("P.own")',
    'Send("P", "secret")',
    'Send("P", "secre")',
    'Broadcast("secret")',
    'Broadcast("note")',
    "$User.tables",
    'import "ops.dm"\nsecret',
    *(
        f'log = Table("S.log", range = "all")\n{text}'
        for text in [
            "log |> Drop(:address)",
            "log[0]",
            "Max(log:address)",
            "Sum(log:stray)",
            "Profile(log)",
            "Pivot(log, :address, Count())",
            "Pivot(log, :note, Count())",
            "Lookup(log, log, on = :address) |> Count()",
            "Lookup(Drop(log, :address), Union(log, log) |> Drop(:address), on = :note)",
            'check false else "{First(log:address)}"',
            'check false else "{Last(log:note)}"',
            "Table(First(log:address))",
            'Sql("select * from {log}")',
            'Sql("select to_json(l) from {log} as l")',
            "Sql(\"select columns('add.*') as x from {log}\")",
            'Sql("select #6 as x from {log}")',
            'Sql("select f from {log} as l(a, b, c, d, e, f)")',
            'Sql("select error(string_agg(note)) from {log}")',
            "Sql(\"select n from {log} where case when note like 'M%' then note::int end > 0\")",
            "Sql(\"select n from {log} where case when note like '%NOBODY' then error(note) else true end\")",
        ]
    ),
]


@pytest.fixture
def planted(project):
    project.write("dmgen.toml", '[users.alice]\ngroups = ["ops"]\n[users.bob]\n')
    project.write("sources/S/service.toml", RULES)
    for name in ("log", "wrong"):
        project.write(f"sources/S/{name}.csv", LOG)
    for name in ("ops", "raw"):
        project.write(f"sources/S/{name}.csv", "note\nMARK-OPS\n")
    project.write("sources/S/broken.csv", "user,n\nalice,1\nbob,2\ncarol,MARK-NOBODY\n")
    project.write("sources/S/doubted.csv", "n\n1\n2\n3\nMARK-NOBODY\n")
    project.write("sources/P/service.py", SERVICE)
    project.write("sources/P/service.toml", 'max_age = "1h"')
    project.write("sites/notes.dm", PAGES)
    project.write("sites/ops.dm", 'program "MARK-OPS" for ["ops"]\nsecret = "MARK-OPS"\nTable("S.ops")\nprint secret')
    return project


def markers(*outputs):
    return {found.upper() for output in outputs for found in MARKER.findall(str(output))}


def as_user(user):
    return ["--as", user] if user else []


def test_queries_and_their_errors(planted):
    for user in ("alice", "bob", None):
        results = {text: planted.run("query", *as_user(user), "--", text) for text in QUERIES}
        assert {text: result for text, result in results.items() if markers(result) - SEEN_BY[user]} == {}
        assert markers(*results.values()) == SEEN_BY[user]


def test_builds_reports_and_the_other_commands(planted):
    out, report = planted.root / "out", planted.root / "report.json"
    # All into one folder, so that each finds the files, the record and the cache of the one before.
    for user in ("alice", "bob", None):
        built = planted.run("build", *as_user(user), "--out", out, "--report", report)
        assert built.status == 0, built.err
        pages = {path: content for path, content in planted.files(out).items() if not path.startswith("assets/vega")}
        assert markers(pages, published_text(pages)) == SEEN_BY[user]
        assert markers(stored_tables(pages)) == SEEN_BY[user] - {"OPS"}
        commands = [["tables"], ["check"], ["explain"], ["explain", "ops"], ["run", "ops"], ["run", "notes"]]
        outputs = [planted.run(*command, *as_user(user)) for command in commands]
        assert markers(built, report.read_text(), *outputs) <= SEEN_BY[user]
        # The newest row is hidden from all, so no default range may end on its day.
        assert "2019" not in "".join(map(str, [pages["notes/index.html"], stored_tables(pages), *outputs]))


def test_the_server(planted, servers):
    server = servers()
    paths = ["/", "/notes/", "/ops/", "/notes/notes/mark-alice/", "/-/find", "/-/graph", "/-/edit/ops", "/-/catalog"]
    paths += ["/notes/evaluated/"]
    paths += [f"/-/catalog?table=S.{name}" for name in ("log", "ops", "raw", "broken", "doubted", "wrong")]
    fetched = set()
    for user in ("alice", "bob", None):
        client = server.user(user) if user else server
        responses = {path: client.get(path).text for path in paths}
        fetched |= {f"/{path}" for text in responses.values() for path in re.findall(r"(?:assets|data)/[\w./-]+", text)}
        responses |= {path: client.get(path).text for path in fetched if "vega" not in path}
        own_tables = stored_tables(responses)
        assert markers(own_tables) == SEEN_BY[user] - {"OPS"}
        responses |= {text: client.console(text) for text in QUERIES if user}
        # A page that is not there may repeat its address, also in the link to sign in.
        texts = {sent: unquote(str(response)) for sent, response in responses.items()}
        seen = {sent: markers(text.replace(sent.strip("/") or "/", "")) for sent, text in texts.items()}
        assert {sent: found for sent, found in seen.items() if found - SEEN_BY[user]} == {}
        assert set().union(*seen.values()) == SEEN_BY[user]


def test_the_author_can_still_learn_a_redacted_cause(planted):
    assert "--causes" in planted.error("query", "--as", "alice", 'Table("S.broken")')
    assert "MARK-NOBODY" in planted.error("tables", "--causes")
