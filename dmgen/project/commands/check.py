"""`dmgen check`: reports every error in a project, and writes nothing."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from dmgen.catalog.access.users import User
from dmgen.errors import DmError, DmErrors, collect_errors
from dmgen.language.document import Program
from dmgen.project.commands.fetch import check_fetchers
from dmgen.project.program_access import audience_of
from dmgen.project.project import Project
from dmgen.project.publishing import published_programs, render
from dmgen.project.run import ProjectRun
from dmgen.site.render import check_site


def check_project(project: Project) -> int:
    """Return the number of files checked, or raise DmErrors with all their errors.

    Without `--as`, a program with an audience (`for [...]`) is checked as the first user in that audience.
    """
    with ProjectRun(project) as run:
        return _check(run)


def _check(run: ProjectRun) -> int:
    errors = run.project.catalog.errors()
    if not errors:
        with collect_errors(errors):
            check_fetchers(run.project)
    visible: list[Path] = []
    restricted: dict[User, list[Path]] = {}
    for path in run.files.paths:
        with collect_errors(errors):
            if run.viewer_may_see(path):
                visible.append(path)
            elif run.project.viewer.id is None:
                restricted.setdefault(_viewer_for(run, path), []).append(path)
    imported: set[Path] = set()
    for viewer, paths in restricted.items():
        with ProjectRun(Project(run.project.root, run.project.options, viewer)) as viewer_run:
            programs = _evaluate_programs(viewer_run, paths, errors)
            with collect_errors([]):
                # This viewer's site has the public programs too, which these may link to.
                programs = programs and published_programs(viewer_run)
            public = {run.files.read(path).source for path in visible if run.files.is_program(path)}
            data_errors = _data_errors(viewer_run, programs, can_render=not errors)
            errors += [_redact(each, viewer) for each in data_errors if not (each.span and each.span.source in public)]
            imported |= {run.project.root / path for path in viewer_run.host.imports}
    # A file that only restricted programs import may read restricted tables, and was checked with those programs.
    remaining = [path for path in visible if run.files.is_program(path) or path not in imported]
    programs = _evaluate_programs(run, remaining, errors)
    errors += _data_errors(run, programs, can_render=not errors)
    if errors:
        raise DmErrors(sorted(errors, key=DmError.sort_key))
    return len(visible) + sum(map(len, restricted.values()))


def _viewer_for(run: ProjectRun, path: Path) -> User:
    """Return the first user in a program's audience, or a made-up member if it has none."""
    audience = audience_of(run.files.read(path)) or ()
    members = (user for user in run.project.users().values() if user.is_allowed_by(audience))
    return next(members, User(audience[0] if audience else "", audience))


def _evaluate_programs(run: ProjectRun, paths: Sequence[Path], errors: list[DmError]) -> list[Program]:
    run.steps.caches_results = False
    programs: list[Program] = []
    for path in paths:
        with collect_errors(errors):
            programs += [program for program in run.programs([path]) if run.files.is_program(path)]
    return programs


def _data_errors(run: ProjectRun, programs: Sequence[Program], *, can_render: bool) -> list[DmError]:
    """Return the errors that only running the queries reveals."""
    errors: list[DmError] = []
    for program in programs:
        with collect_errors(errors):
            run.results.run_statements(program)
    with collect_errors(errors):
        check_site(programs, run.results, run.project.root)
    if programs and can_render and not errors:
        # Rendering finds errors such as a broken link, or a default that is not among the options.
        with collect_errors(errors):
            render(run, programs)
    return errors


def _redact(error: DmError, viewer: User) -> DmError:
    """Replace an error that may quote restricted data by one that gives only its location."""
    message = f"This fails for {viewer.description}, and the cause may quote what only they may see."
    return DmError(message, error.span, f"run `dmgen check --as {viewer.id}`")
