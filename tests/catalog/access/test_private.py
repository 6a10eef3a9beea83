"""A private column may be counted, and nothing else."""

from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.oracle.pipelines import Pipeline, Pipelines
from support.oracle.terms import VALUES, quoted
from support.seeds import seeds

LOG = 'log = Table("S.log")\n'


@pytest.fixture
def log(project):
    project.write("sources/S/log.csv", "ip,path,n\nb,/,1\na,/,2\nb,/x,3\n,/x,4\nb,/,5\n")
    project.write("sources/S/service.toml", '[tables.log]\nprivate = ["IP", "n"]')
    return project


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("Count(log)", 5),
        ("Count(log:ip)", 4),
        ("CountDistinct(log:ip)", 2),
        ("Count(Unique(log, :ip, :path))", 4),
        ("Count(log |> Where(:ip != null))", 4),
        ("CountDistinct(Union(log, log):ip)", 2),
        ("Max(Distinct(log:ip):count)", 3),
        ("Distinct(log:ip) |> Take(2) |> Select(:count)", [{"count": 3}, {"count": 1}]),
        ("(log |> Group(:path, ips = CountDistinct(:ip)))[0]", {"path": "/", "ips": 2}),
        ('Count(log |> Where(:ip in Where(log, :path == "/x"):ip))', 4),
        ("(log |> Derive(hits = Count(per = :ip)))[0]:hits", 3),
        ("log[2]:path", "/x"),
        ("Count(Derive(log, unused = Upper(:ip)))", 5),
        ('Sql("select count(ip) as a, count(distinct l.ip) as ip from {log} l")', [{"a": 4, "ip": 2}]),
        ("Sql(\"select path from {log} where path != 'ip' limit 1\")", [{"path": "/"}]),
        ('Sql("select * exclude (ip, n) from {log} limit 1")', [{"path": "/"}]),
        (
            "(Profile(log) |> Select(:count, :nulls, :distinct, :max, :mean, :p50))[2]",
            {"count": 5, "nulls": 0, "distinct": 5, "max": None, "mean": None, "p50": None},
        ),
    ],
)
def test_it_may_be_counted(log, text, value):
    assert log.query(LOG + text) == value


@pytest.mark.parametrize(
    "text",
    [
        "log",
        "log[0]:ip",
        "Length(log:ip)",
        "Sum(log:n)",
        "ApproxQuantile(log:n, 0.5)",
        "Distinct(log:ip)",
        "log |> Rename(x = :ip) |> Select(:x)",
        "log |> Select(x = :ip == null)",
        'Count(log |> Where(:ip == "a"))',
        'Count(log, where = StartsWith(:ip, "a"))',
        'CountDistinct(If(log:ip == "a", 1, null))',
        'CountDistinct(Union(Select(log, :ip), Select(log, ip = "a")):ip)',
        '"a" in log:ip',
        "Count(Join(log, log, left = :ip, right = :path))",
        "Count(Group(log, first = Substring(:ip, 0, 1), hits = Count()))",
        "log |> Sort(:ip) |> Select(:path)",
        "First(Sort(log, :ip):path)",
        "log |> Top(1, by = :n) |> Select(:path)",
        "log |> Select(place = Rank(order = :n))",
        "log |> Group(:ip, hits = Count()) |> Select(:hits)",
        "Count(Unique(log |> Sort(:ip) |> Take(2), :path))",
        'Sql("select ip from {log}")',
        "Sql(\"select count(*) from {log} where ip = 'a'\")",
        'Sql("select * from {log}")',
        'Sql("select {Max(log:n)}")',
        'Sql("select path from {Sort(log, :ip)}")',
        'Sql("select x from {Select(log, x = Upper(:ip))}")',
        "for ip in Unique(log:ip) { print 1 }",
        "if Max(log:n) > 3 { print 1 }",
        "Take(Select(log, :path), Max(log:n))",
    ],
)
def test_anything_else_is_an_error(log, text):
    error = log.query_error(LOG + text)
    assert "of S.log is private" in error
    assert "<query>:2:" in error


@pytest.mark.parametrize(
    "body",
    [
        "log",
        "input ip = Dropdown(log:ip)\nValue(Count(log |> Where(:ip in ip)))",
        "input n = Range(log:n, step = 1)",
        "Histogram(log, x = :n)",
        'Grid(log, columns = [:path], link = "x/{:ip}")',
        '"{log[0]:ip}"',
    ],
)
def test_a_page_that_would_show_it_fails_the_build_and_the_check(log, body):
    log.write("sites/index.dm", f'{LOG}page "P" {{\n{body}\nValue(1)\n}}')
    assert "is private" in log.error("build")
    assert "is private" in log.error("check")
    assert not log.dist.exists()


KINDS = {"k": "int", "secret": "text", "name": "text", "code": "int", "flag": "bool"}
TYPES = {"int": pa.int64(), "text": pa.string(), "bool": pa.bool_()}


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(4))
def test_no_output_changes_when_only_hidden_cells_do(make_project, seed):
    """Two projects differ in their forbidden rows, and by a one-to-one change of the private values."""
    random = Random(seed)

    def some_rows(count):
        return [{name: random.choice([*VALUES[kind], None]) for name, kind in KINDS.items()} for _ in range(count)]

    visible, twins = some_rows(14), [make_project(), make_project()]
    for twin in twins:
        swaps = {name: [*dict.fromkeys(VALUES[KINDS[name]])] for name in ("secret", "code")}
        swaps = {name: dict(zip(own, random.sample(own, len(own)), strict=True)) for name, own in swaps.items()}
        rows = [row | {name: swaps[name].get(row[name]) for name in swaps} | {"open": True} for row in visible]
        for row in some_rows(random.randint(1, 9)):
            rows.insert(random.randint(0, len(rows)), row | {"open": False})
        schema = pa.schema([*((name, TYPES[kind]) for name, kind in KINDS.items()), ("open", pa.bool_())])
        pq.write_table(pa.Table.from_pylist(rows, schema), twin.write("sources/T/t.parquet", b""))
        twin.write("sources/T/service.toml", '[tables.t]\nrows = ":open"\nprivate = ["secret", "code"]')
    pipelines, allowed = Pipelines(random, [Pipeline('Drop(Table("T.t"), :open)', KINDS, visible)]), 0
    for _ in range(30):
        table = pipelines.pipeline(random.randint(1, 3))
        name = quoted(random.choice(list(table.kinds)))
        ending = random.choice([f"Select(:{name})", f"Group(n = CountDistinct(:{name}))", f"Distinct(:{name})"])
        first, second = (twin.run("query", "--", f"{table.text} |> {ending}") for twin in twins)
        assert first == second, f"{table.text} |> {ending}"
        allowed += first.status == 0
    assert 0 < allowed < 30
