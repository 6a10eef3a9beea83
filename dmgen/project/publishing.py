"""The programs that a build publishes. One that a user shared is left out if it fails, so that it stops no other."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from dmgen.errors import DmError, DmErrors, collect_errors
from dmgen.language.document import Program
from dmgen.project.run import ProjectRun
from dmgen.site.output import Site
from dmgen.site.render import render_site
from dmgen.site.routes import Route, program_routes, require_distinct_routes
from dmgen.state.accounts import TOKEN_USER

# MERGED: A run's programs to the files of a site, in memory.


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


def published_programs(run: ProjectRun) -> list[Program]:
    """Those that are `for` others are left out unevaluated, since they may read what the viewer may not."""
    paths = {run.files.name(path): path for path in run.files.paths if run.files.is_program(path)}
    if not paths:
        raise DmError(f"There is no program under {run.project.root / 'sites'}.", hint="`dmgen init` starts a project")
    shared = {name: path for name, path in paths.items() if run.files.owner(path) != TOKEN_USER}
    programs = run.programs(path for name, path in paths.items() if name not in shared and run.viewer_may_see(path))
    routes = _routes(run, programs) if shared else {}
    for name, path in shared.items():
        errors: list[DmError] = []
        with collect_errors(errors):
            for program in run.programs(filter(run.viewer_may_see, [path])):
                run.results.run_statements(program)
                own = _routes(run, [program])
                require_distinct_routes([*(routes[url] for url in own if url in routes), *own.values()])
                routes |= own
                programs.append(program)
        if errors:
            run.skipped[name] = errors[0]
    return sorted(programs, key=lambda program: paths[program.name])


def published_site(run: ProjectRun) -> Site:
    programs = published_programs(run)
    while True:
        errors: list[DmError] = []
        with collect_errors(errors):
            return render(run, programs)
        shared = [each for each in programs if run.files.owner(run.files.path_of(each.name)) != TOKEN_USER]
        if not (failed := _blame_by_location(shared, errors) or _blame_by_rendering(run, shared, errors)):
            raise DmErrors(errors)
        run.skipped |= failed
        programs = [program for program in programs if program.name not in failed]


def _routes(run: ProjectRun, programs: Sequence[Program]) -> dict[str, Route]:
    return {
        route.path.casefold(): route for each in programs for own in program_routes(each, run.results) for route in own
    }


def _blame_by_location(programs: Sequence[Program], errors: Sequence[DmError]) -> dict[str, DmError]:
    names = {program.span.source.path: program.name for program in programs}
    return {names[file]: error for error in reversed(errors) if (file := error.sort_key()[0]) in names}


def _blame_by_rendering(run: ProjectRun, programs: Sequence[Program], errors: Sequence[DmError]) -> dict[str, DmError]:
    """For faults that lie in an imported file, or in none. Those that a site of no programs has too are nobody's."""

    def faults(*alone: Program) -> set[tuple[object, str]]:
        with collect_errors(found := list[DmError]()):
            render(run, alone)
        return {(error.span, error.message) for error in found}

    general = faults() if programs else set()
    own = {program.name: faults(program) - general for program in programs}
    return {name: error for name in own for error in reversed(errors) if (error.span, error.message) in own[name]}
