"""One query computes all the pages of a loop. It must not pair every row with every page."""

import json
import random
import re

import duckdb
import pytest

from dmgen.project.project import Project
from dmgen.project.publishing import published_site
from dmgen.project.run import ProjectRun

ROWS, PAGES = 2_000, 100
PAGE_ROWS = 't = Where(Table("S.t"), :bucket == n)'
TABLES = [
    "Where(t, :units > Mean(t:units)) |> Group(:kind, v = Count())",
    "Where(t, :units > Mean(t:units)) |> Group(:kind, v = Median(:units))",
    "Where(t, :kind in (Distinct(t:kind) |> Take(2)):kind) |> Group(:kind, v = Count())",
    "Derive(t, gap = :units - Max(t:units)) |> Group(:kind, v = Min(:gap))",
    "Sort(t, Abs(:units - Mean(t:units))) |> Take(3)",
    "Group(t, :kind, v = Sum(:units + n))",
    "Group(t, large = :units > n, v = Count())",
    "Lookup(t, Group(t, :kind, most = Max(:units)), on = :kind) |> Group(:kind, v = Sum(:most))",
]
FILTERED = [
    f"input k = {control}(t:kind)\nWhere(t, :kind in k) |> {step}"
    for control, step in [
        ("Dropdown", "Group(:kind, v = Sum(:units))"),
        ("Dropdown", "Group(:kind, v = Median(:units))"),
        ("Dropdown", "Sort(:units) |> Take(3)"),
        ("MultiSelect", "Group(:kind, v = Count())"),
    ]
]


@pytest.fixture(autouse=True)
def table(project):
    rng = random.Random(1)
    lines = (f"{row % PAGES},{rng.choice('abc')},{rng.randrange(200)}\n" for row in range(ROWS))
    project.write("sources/S/t.csv", "bucket,kind,units\n" + "".join(lines))


@pytest.mark.parametrize("view", TABLES + FILTERED)
def test_no_step_has_many_more_rows_than_the_table(project, view):
    project.write(
        "sites/p.dm", f'page "{{n}}" at "{{n}}" for n in Unique(Table("S.t"):bucket) {{\n{PAGE_ROWS}\n{view}\n}}'
    )
    with ProjectRun(Project(project.root)) as run, duckdb.connect() as database:
        published_site(run)
        explained = [
            f"EXPLAIN (ANALYZE, FORMAT json) {run.queries.engine.sql(plan)}" for plan in run.queries.plans.values()
        ]
        profiles = json.dumps([json.loads(database.execute(sql).fetchone()[1]) for sql in explained])
    assert ROWS <= max(map(int, re.findall(r'"intermediate_rows": (\d+)', profiles))) <= 10 * ROWS


@pytest.mark.parametrize("table_text", TABLES)
def test_each_iteration_has_the_same_rows_as_a_separate_query(project, table_text):
    body = f"{PAGE_ROWS}\nprint {table_text}"
    looped = project.run("query", f'for n in Unique(Table("S.t"):bucket) |> Take(3) {{\n{body}\n}}')
    alone = "".join(project.run("query", f"n = {n}\n{body}").out for n in range(3))
    assert looped.out.split() == alone.split() != []
