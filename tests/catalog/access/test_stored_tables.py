"""Row rules and private columns hold in the tables that a page stores for its own queries, whatever the consent."""

from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.oracle.pipelines import Pipeline, Pipelines
from support.oracle.terms import VALUES, quoted
from support.payroll import Payroll, changed_files
from support.seeds import seeds


@pytest.fixture
def payroll(project):
    project.write("sources/S/service.toml", '[tables.t]\nprivate = ["person", "pay"]')
    return Payroll(project)


@pytest.mark.parametrize(
    "view",
    [
        "Grid(s)",
        "Median(s:pay)",
        "Sum(s:pay)",
        "First(s:person)",
        "Distinct(s:person)",
        "Group(s, :project, who = Last(:person))",
        "Sort(s, :pay) |> Select(:note)",
        "Select(s, :note, place = Rank(order = :pay))",
        "Union(Select(s, :note), Select(s, note = :person))",
        "Count(Join(s, s, left = :person, right = :note))",
        "Lookup(Select(s, :note), Select(t, :note, :person), on = :note)",
        "input least = Choice([1, 2])\nCount(Where(s, :pay > least))",
        'input who = Dropdown(["PERSON-00"])\nCount(Where(s, :person in who))',
        "input who = Dropdown(s:person)\nCount(Where(s, :person in who))",
    ],
)
def test_consent_does_not_publish_a_private_column(payroll, view):
    message = payroll.error(view, "rows")
    assert "of S.t is private" in message
    assert "PERSON-07" not in message and not payroll.project.dist.exists()


@pytest.mark.parametrize(
    "view",
    [
        "CountDistinct(s:pay)",
        "Count(s:pay)",
        "Count(Unique(s:pay))",
        "Count(Where(s, :pay != null))",
        "Distinct(s:pay) |> Take(2) |> Select(:count)",
        "Count(Unique(s, :pay, :person))",
        "Select(s, :note, same = Count(per = :pay))",
        "Count(Join(Group(s, :pay, a = Count()), Group(t, :pay, b = Count()), :pay))",
        "Count(Where(s, :pay in Where(t, :hours > 5):pay))",
        "CountDistinct(Union(s, t):pay)",
        "Max(Group(t, :pay, n = Count(where = :team in teams)):n)",
        "Count(Group(s, :pay, n = Count(where = :team not in teams)) |> Where(:n == 0))",
        "CountDistinct(Group(s, :project, top = First(:pay)):top)",
        "CountDistinct(Lookup(Select(s, :note), Select(t, :note, :pay), on = :note):pay)",
    ],
)
def test_neither_the_values_nor_the_order_of_a_private_column_change_a_published_byte(payroll, view):
    payroll.rows = [row | {"pay": 7_310_000 + n * n % 29} for n, row in enumerate(payroll.rows)]
    first = payroll.build(view, "rows")
    assert payroll.tables and "73100" not in payroll.text + str(payroll.report)
    payroll.rows = [row | {"pay": 5_000 - row["pay"] * 11 % 29} for row in payroll.rows]
    assert changed_files(first, payroll.build(view, "rows")) == []


@pytest.mark.parametrize(
    "view", ["CountDistinct(s:person)", "Count(Unique(s, :person))", "Max(Distinct(s:person):count)"]
)
def test_the_codes_of_a_private_column_need_consent_to_publish_rows(payroll, view):
    assert 'publish "rows"' in payroll.error(view, "all groups")


@pytest.mark.parametrize("view", ["Count(Sort(s, :pay) |> Take(5))", "Sort(s, :project, :pay) |> Select(:project)"])
def test_rows_are_never_stored_in_the_order_of_a_private_column(payroll, view):
    assert "the order of the private column `pay`" in payroll.error(view, "rows")


@pytest.mark.parametrize("user", [None, "alice", "bob"])
def test_a_row_rule_applies_before_rows_are_stored(payroll, user):
    payroll.project.write("dmgen.toml", "[users.alice]\n[users.bob]\n")
    payroll.project.write("sources/S/service.toml", """[tables.t]\nrows = ':reader == "all" or :reader == $User.id'""")
    views = "Grid(Select(s, :note, :pay)); Median(s:rate); CountDistinct(s:person); Sum(s:pay); Histogram(s:pay)"
    everyone = [row | {"reader": "all"} for row in payroll.rows]
    sites = []
    for forbidden in (1, 7):
        payroll.rows = everyone + [
            everyone[0] | {"reader": reader, "note": f"MARK-{reader}", "person": f"{reader}{n}", "pay": 1000 * n}
            for reader in ("alice", "bob", "nobody")
            for n in range(1 if reader == user else forbidden)
        ]
        sites.append(payroll.build(views, "rows", ("--as", user) if user else ()))
    marks = {value for value in payroll.stored_values if str(value).startswith("MARK")}
    assert marks == ({f"MARK-{user}"} if user else set())
    assert changed_files(*sites) == []


KINDS = {"k": "int", "secret": "text", "name": "text", "code": "int", "flag": "bool"}
TYPES = {"int": pa.int64(), "text": pa.string(), "bool": pa.bool_()}
FILTERED = """publish "rows"
t = Table("T.t")
input parts = MultiSelect(t:part)
s = t |> Where(:part in parts) |> Drop(:open, :part)
"""


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(2))
def test_no_published_byte_of_a_random_query_changes_when_only_hidden_cells_do(make_project, seed):
    """Two projects differ in their forbidden rows, and by a one-to-one change of the private values."""
    random = Random(seed)

    def some_rows(count, is_open):
        cells = ({name: random.choice([*VALUES[kind], None]) for name, kind in KINDS.items()} for _ in range(count))
        return [row | {"open": is_open, "part": n % 13} for n, row in enumerate(cells)]

    visible, twins = some_rows(30, True), [make_project(), make_project()]
    for twin in twins:
        values = {name: [*dict.fromkeys(VALUES[KINDS[name]])] for name in ("secret", "code")}
        swaps = {name: dict(zip(own, random.sample(own, len(own)), strict=True)) for name, own in values.items()}
        rows = [row | {name: swaps[name].get(row[name]) for name in swaps} for row in visible]
        for row in some_rows(random.randint(1, 9), False):
            rows.insert(random.randint(0, len(rows)), row)
        fields = [*((name, TYPES[kind]) for name, kind in KINDS.items()), ("open", pa.bool_()), ("part", pa.int64())]
        pq.write_table(pa.Table.from_pylist(rows, pa.schema(fields)), twin.write("sources/T/t.parquet", b""))
        twin.write("sources/T/service.toml", '[tables.t]\nrows = ":open"\nprivate = ["secret", "code"]')
    pipelines, built = Pipelines(random, [Pipeline("s", KINDS, visible)]), 0
    for _ in range(30):
        table = pipelines.pipeline(random.randint(1, 3))
        name = quoted(random.choice(list(table.kinds)))
        view = f"{table.text} |> " + random.choice([f"Select(:{name})", f"Group(n = CountDistinct(:{name}))"])
        for twin in twins:
            twin.write("sites/index.dm", FILTERED + view)
        first, second = (twin.run("build").status for twin in twins)
        assert first == second, view
        assert changed_files(*(twin.files() for twin in twins)) == [], view
        built += first == 0
    assert 0 < built < 30
