"""A run's programs to the files of a site, in memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from dmgen.data.accounts import TOKEN_USER
from dmgen.errors import DmError, DmErrors, collect_errors
from dmgen.language.document import Program
from dmgen.project.outcome import BuildResult
from dmgen.project.run import ProjectRun
from dmgen.site.output import Site
from dmgen.site.render import render_site


def render(run: ProjectRun, programs: Sequence[Program], only: str | None = None) -> Site:
    failures: list[DmError] = []
    for program in programs:
        with collect_errors(failures):
            run.results.run_statements(program)
    if failures:
        raise DmErrors(failures)
    project = run.project
    with run.steps.record("render", "pages") as step:
        site = render_site(
            programs,
            run.results,
            run.steps,
            project.settings,
            project.root,
            single_file=project.options.single_file,
            only=only,
            restricted=partial(_restricted_files_for, run),
        )
        step.rows, step.why = len(site.pages), "a program, a table, a template or the output changed"
        step.needs = run.steps.unconsumed()
    return site


def _restricted_files_for(run: ProjectRun, program: Program) -> set[Path]:
    """The project's own programs may use any of its files, and a user's only those that the viewer may see."""
    if run.files.owner(run.files.path_of(program.name)) == TOKEN_USER:
        return set()
    from dmgen.project.restricted_files import restricted_files

    return restricted_files(run)


def build_result(run: ProjectRun, site: Site, written: Sequence[str]) -> BuildResult:
    steps = [
        asdict(step) | {"name": step.title, "seconds": round(step.seconds, 4), "started": round(step.started, 4)}
        for step in sorted(run.steps.finished, key=lambda step: step.started)
    ]
    published = [each._asdict() for each in site.published]
    return BuildResult(len(site.pages), len(set(site.pages).intersection(written)), steps, published, run.warnings())
