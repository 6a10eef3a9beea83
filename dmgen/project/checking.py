"""`dmgen check`: every fault of a project, with nothing written."""

from __future__ import annotations

from dmgen.errors import DmError, DmErrors, collecting
from dmgen.language.document import Program
from dmgen.project.rendering import render
from dmgen.project.run import Run
from dmgen.site.render import check_site


def check_project(run: Run) -> int:
    """Gives the number of files checked, or raises DmErrors with all their faults."""
    run.steps.keeps_results = False
    errors = run.project.catalog.faults()
    programs: list[Program] = []
    for path in run.files.paths:
        with collecting(errors):
            [program] = run.programs([path])
            if run.files.is_program(path):
                programs.append(program)
                run.answers.printed(program)
    with collecting(errors):
        check_site(programs, run.answers, run.project.root)
    if programs and not errors:
        # Some faults lie in the data, such as a broken link or a default that is no option.
        with collecting(errors):
            render(run, [program for program in programs if program.audience is None])
    if errors:
        raise DmErrors(sorted(errors, key=DmError.place))
    return len(run.files.paths)
