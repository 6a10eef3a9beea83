"""`dmgen explain`: describes what a build would do. It computes the site, but caches no result and writes nothing."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from dmgen.errors import Span
from dmgen.graph.steps import BuildStep
from dmgen.graph.strategy import Strategy, json_size
from dmgen.plan.nodes import Plan
from dmgen.project.project import Project
from dmgen.project.publishing import published_site, render
from dmgen.project.run import ProjectRun

_MAX_SQL_WIDTH = 400


def explain_build(project: Project, program: str | None) -> str:
    """Describe the steps and strategies that a build of the whole site, or of one program, would use."""
    with ProjectRun(project) as run:
        run.steps.caches_results = False
        if program:
            render(run, run.programs([run.files.find(program)]))
        else:
            published_site(run)
        steps = sorted(run.steps.finished, key=lambda step: (step.kind != "load", step.kind == "render", step.started))
        lines = ["Steps", *(line for step in steps for line in _describe_step(run, step))]
        views = sorted(run.results.strategies.items(), key=lambda item: (item[1][0].source.path, item[1][0].start))
        if views:
            lines += ["", "Views that follow inputs, pages or loops"]
            lines += [line for plan, (span, strategy) in views for line in _describe_view(run, plan, span, strategy)]
    return "\n".join(lines)


def _describe_step(run: ProjectRun, step: BuildStep) -> Iterator[str]:
    rows = "" if step.rows is None or step.kind == "render" else f"; {step.rows:,} rows"
    yield f"  {step.title}: {'would run' if step.ran else 'would be reused'}, as {step.why}{rows}"
    if plan := run.queries.plans.get(step.title):
        sql = run.queries.engine.sql(plan).replace(f"{run.project.root}/", "")
        yield from (f"      {textwrap.shorten(line, _MAX_SQL_WIDTH, placeholder=' …')}" for line in sql.splitlines())


def _describe_view(run: ProjectRun, plan: Plan, span: Span, strategy: Strategy) -> Iterator[str]:
    result = run.results.get(plan, span) if strategy.split else run.results.exact(plan, span)
    slices = list((result.merge or result).slices.values())
    sizes = [json_size(rows) for rows in slices]
    yield f"  {span}  {textwrap.shorten(span.text, 80, placeholder=' …')}"
    yield f"      strategy: {strategy.name}"
    yield f"      why: {strategy.reason}"
    yield (
        f"      size: {sum(map(len, slices)):,} rows in {len(slices):,} slices, {sum(sizes):,} bytes; "
        f"the largest slice has {max(sizes, default=0):,} bytes"
    )
