"""Snapshots of what the rewrite passes and the SQL compiler make of small programs.

Each `snapshots/NAME.dm` has a `NAME.sql` with the queries of its build, each view's rows in each state, and the
transforms that the page runs. So a bug in a pass shows as a diff, without a browser. A state is the position of the
chosen option, or -1 for All.
"""

import json
import re
from pathlib import Path

import pytest
from support.snapshots import assert_snapshot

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


def view_results(run):
    for plan, (span, strategy) in run.results.strategies.items():
        result = run.results.get(plan, span)
        lines = [f"{span}: {strategy.name}"]
        lines += [f"state {list(state)}: {rows_json(rows)}" for state, rows in sorted(result.slices.items())]
        if result.merge:
            lines += [f"partial rows: {rows_json(rows)}" for rows in result.merge.slices.values()]
            lines += [f"transform: {json.dumps(transform)}" for transform in result.merge.transforms]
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
