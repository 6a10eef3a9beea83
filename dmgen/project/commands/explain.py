"""`dmgen explain`: describes what a build would do. It computes the site, but caches no result and writes nothing."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dmgen.errors import Span, pluralize
from dmgen.graph.result import ViewResult
from dmgen.graph.steps import BuildStep
from dmgen.graph.strategy import Strategy
from dmgen.plan.types import Record
from dmgen.plan.value_format import as_json
from dmgen.project.project import Project
from dmgen.project.publishing import published_site, render
from dmgen.project.run import ProjectRun

_MAX_SQL_WIDTH = 400
_SIZE_SAMPLE_ROWS = 1_000


def explain_build(project: Project, program: str | None) -> str:
    """Describe the steps and strategies that a build of the whole site, or of one program, would use."""
    with ProjectRun(project) as run:
        run.steps.caches_results = False
        site = render(run, run.programs([run.files.find(program)])) if program else published_site(run)
        steps = sorted(run.steps.finished, key=lambda step: (step.kind != "load", step.kind == "render", step.started))
        lines = ["Steps", *(line for step in steps for line in _describe_step(run, step))]
        if views := sorted(run.results.strategies.values(), key=lambda each: (each[0].source.path, each[0].start)):
            lines += ["", "Views that follow inputs, pages or loops"]
            lines += [line for view in views for line in _describe_view(*view)]
        if site.stored_tables:
            lines += ["", "Data that is published for the queries that pages run"]
            lines += [line for table in site.stored_tables for line in _describe_table(table)]
    return "\n".join(lines)


def _describe_step(run: ProjectRun, step: BuildStep) -> Iterator[str]:
    rows = "" if step.rows is None or step.kind == "render" else f"; {step.rows:,} rows"
    yield f"  {step.title}: {'would run' if step.ran else 'would be reused'}, as {step.why}{rows}"
    if plan := run.queries.plans.get(step.title):
        sql = run.queries.engine.sql(plan).replace(f"{run.project.root}/", "")
        yield from (f"      {textwrap.shorten(line, _MAX_SQL_WIDTH, placeholder=' …')}" for line in sql.splitlines())


def _describe_view(span: Span, strategy: Strategy, result: ViewResult) -> Iterator[str]:
    slices = list(result.slices.values())
    sizes = [_json_size(rows) for rows in slices]
    yield f"  {span}  {textwrap.shorten(span.text, 80, placeholder=' …')}"
    yield f"      strategy: {strategy.name}"
    yield f"      why: {strategy.reason}"
    yield (
        f"      size: {sum(map(len, slices)):,} rows in {len(slices):,} slices, {sum(sizes):,} bytes; "
        f"the largest slice has {max(sizes, default=0):,} bytes"
    )


def _describe_table(table: Mapping[str, Any]) -> Iterator[str]:
    size = pluralize(table["rows"], "group" if table["grouped"] else "row")
    views = ", ".join(table["views"])
    if table["only_options"]:
        total = sum(each["bytes"] for each in table["columns"])
        yield f"  {table['page']}: only the options of an input, in {total:,} bytes, for {views}"
        return
    sources = f" of {', '.join(table['sources'])}" if table["sources"] else ""
    yield f"  {table['page']}: {size}{sources}, for {views}"
    yield from (f"      {each['name']}: {each['form']}, {each['bytes']:,} bytes" for each in table["columns"])


def _json_size(rows: Sequence[Record]) -> int:
    """Estimate the bytes that the rows take in a page's data, from an evenly spaced sample."""
    sample = rows[:: 1 + len(rows) // _SIZE_SAMPLE_ROWS]
    return sum(len(as_json(list(row))) - len(row) + 2 for row in sample) * len(rows) // max(1, len(sample))
