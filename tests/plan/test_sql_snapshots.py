"""Snapshots of what the rewrite passes and the SQL compiler make of small programs.

Each `snapshots/NAME.dm` has a `NAME.sql` with the queries of its build, each view's rows in each state, and the
steps that the page evaluates. So a bug in a pass shows as a diff, without a browser. A state is the position of the
chosen option, or -1 for All.
"""

import re
from pathlib import Path

import pytest
from support.snapshots import assert_snapshot

from dmgen.plan.nodes import Parameter, Plan
from dmgen.plan.passes.page.nodes import Read
from dmgen.plan.tree import walk
from dmgen.plan.value_format import as_json
from dmgen.project.project import Project
from dmgen.project.publishing import published_site
from dmgen.project.run import ProjectRun

PROGRAMS = sorted(Path(__file__).with_name("snapshots").glob("*.dm"))


def queries(run):
    for title, plan in sorted(run.queries.plans.items()):
        sql = re.sub(r"read_parquet\(\[.*?\]", "read_parquet([FILE]", run.queries.engine.sql(plan))
        yield f"-- {title}\n{sql};\n"


def rows_json(rows):
    return as_json([list(row) for row in rows])


def is_in_page(part):
    return not isinstance(part, Read | Parameter)


def view_results(run):
    for span, strategy, result in run.results.strategies.values():
        lines = [f"{span}: {strategy.name}"]
        lines += [f"state {list(state)}: {rows_json(rows)}" for state, rows in sorted(result.slices.items())]
        if result.query:
            steps = (type(each).__name__ for each in walk(result.query.plan, is_in_page) if isinstance(each, Plan))
            lines.append(f"the page's steps, from the last: {', '.join(steps)}")
        yield "".join(f"-- {line}\n" for line in lines)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_queries_and_results(corpus, program):
    path = corpus.write("sites/index.dm", program.read_bytes())
    try:
        with ProjectRun(Project(corpus.root)) as run:
            run.steps.caches_results = False
            published_site(run)
            sections = [*queries(run), *sorted(view_results(run))]
    finally:
        path.unlink()
    assert_snapshot(program.with_suffix(".sql"), "\n".join(sections))
