"""Selects the programs that a build publishes, and renders them to a site in memory.

A program that a user shared from the workbench is skipped if it fails, so that it cannot fail the whole build.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path

from dmgen.errors import DmError, DmErrors, collect_errors
from dmgen.language.document import Program
from dmgen.project.navigation_check import navigation_warnings
from dmgen.project.restricted_files import restricted_files
from dmgen.project.run import ProjectRun
from dmgen.site.output import Site
from dmgen.site.render import render_site
from dmgen.site.routes import Route, program_routes, require_distinct_routes
from dmgen.state.accounts import TOKEN_USER


def published_site(run: ProjectRun) -> Site:
    """Render the published programs. Users' programs that fail are dropped until the rest succeed."""
    programs = published_programs(run)
    run.host.warnings += navigation_warnings(run.project.settings.navigation, run.files, run.project.root)
    while True:
        errors: list[DmError] = []
        with collect_errors(errors):
            return render(run, programs)
        shared = [each for each in programs if _is_user_program(run, each.name)]
        if not (failed := _blame_by_location(shared, errors) or _blame_by_rendering(run, shared, errors)):
            raise DmErrors(errors)
        run.skipped |= failed
        programs = [program for program in programs if program.name not in failed]


def published_programs(run: ProjectRun) -> list[Program]:
    """Evaluate the programs that the viewer may see. The others are never run, as they may read forbidden tables."""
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
                new_routes = _routes(run, [program])
                require_distinct_routes([*(routes[url] for url in new_routes if url in routes), *new_routes.values()])
                routes |= new_routes
                programs.append(program)
        if errors:
            run.skipped[name] = errors[0]
    return sorted(programs, key=lambda program: paths[program.name])


def render(run: ProjectRun, programs: Sequence[Program], only: str | None = None) -> Site:
    """Run the programs' checks, and render their pages."""
    errors: list[DmError] = []
    for program in programs:
        with collect_errors(errors):
            run.results.run_statements(program)
    if errors:
        raise DmErrors(errors)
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
            is_future=run.host.is_future,
        )
        step.rows, step.why = len(site.pages), "a program, a table, a template or the output changed"
        step.needs = run.steps.unconsumed()
    return site


def _restricted_files_for(run: ProjectRun, program: Program) -> set[Path]:
    """Return the files that a program may not use. Only programs that users made in the workbench are restricted."""
    return restricted_files(run) if _is_user_program(run, program.name) else set()


def _is_user_program(run: ProjectRun, name: str) -> bool:
    return run.files.owner(run.files.path_of(name)) != TOKEN_USER


def _routes(run: ProjectRun, programs: Sequence[Program]) -> dict[str, Route]:
    groups = (routes for program in programs for routes in program_routes(program, run.results))
    return {route.path.casefold(): route for routes in groups for route in routes}


def _blame_by_location(programs: Sequence[Program], errors: Sequence[DmError]) -> dict[str, DmError]:
    """Return the first error in each program's file, by program name."""
    names = {program.span.source.path: program.name for program in programs}
    return {names[file]: error for error in reversed(errors) if (file := error.sort_key()[0]) in names}


def _blame_by_rendering(run: ProjectRun, programs: Sequence[Program], errors: Sequence[DmError]) -> dict[str, DmError]:
    """Attribute errors elsewhere by rendering each program alone. Errors that an empty site has too are ignored."""
    key_of = attrgetter("span", "message")

    def errors_of(*alone: Program) -> set[object]:
        with collect_errors(found := list[DmError]()):
            render(run, alone)
        return set(map(key_of, found))

    general = errors_of() if programs else set()
    by_program = {program.name: errors_of(program) - general for program in programs}
    return {name: error for name, keys in by_program.items() for error in reversed(errors) if key_of(error) in keys}
