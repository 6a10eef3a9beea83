"""`dmgen check`: every fault of a project, with nothing written."""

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
    own: list[Path] = []
    others: dict[User, list[Path]] = {}
    for path in run.files.paths:
        with collect_errors(errors):
            if run.viewer_may_see(path):
                own.append(path)
            elif run.project.viewer.id is None:
                others.setdefault(_viewer_for(run, path), []).append(path)
    imported: set[Path] = set()
    for reader, paths in others.items():
        with ProjectRun(Project(run.project.root, run.project.options, reader)) as theirs:
            programs = _evaluate_programs(theirs, paths, errors)
            with collect_errors([]):
                # Their site has the public programs too, which these may link to.
                programs = programs and published_programs(theirs)
            public = {run.files.read(path).source for path in own if run.files.is_program(path)}
            faults = _data_errors(theirs, programs, whole=not errors)
            errors += [_redact(error, reader) for error in faults if not (error.span and error.span.source in public)]
            imported |= {run.project.root / path for path in theirs.host.imports}
    # A file that is only imported may read what only its importers' audience may.
    programs = _evaluate_programs(
        run, [path for path in own if run.files.is_program(path) or path not in imported], errors
    )
    errors += _data_errors(run, programs, whole=not errors)
    if errors:
        raise DmErrors(sorted(errors, key=DmError.sort_key))
    return len(own) + sum(map(len, others.values()))


def _viewer_for(run: ProjectRun, path: Path) -> User:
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


def _data_errors(run: ProjectRun, programs: Sequence[Program], *, whole: bool) -> list[DmError]:
    errors: list[DmError] = []
    for program in programs:
        with collect_errors(errors):
            run.results.run_statements(program)
    with collect_errors(errors):
        check_site(programs, run.results, run.project.root)
    if programs and whole and not errors:
        # Such as a broken link, or a default that is no option.
        with collect_errors(errors):
            render(run, programs)
    return errors


def _redact(error: DmError, reader: User) -> DmError:
    message = f"This fails for {reader.description}, and the cause may quote what only they may see."
    return DmError(message, error.span, f"run `dmgen check --as {reader.id}`")
