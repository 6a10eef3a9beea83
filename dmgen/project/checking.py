"""`dmgen check`: every fault that shows without computing a view."""

from __future__ import annotations

from dmgen.errors import DmError, DmErrors, collecting
from dmgen.language.document import Program
from dmgen.project.run import Run
from dmgen.site.render import check_site


def check_project(run: Run) -> int:
    """Gives the number of files checked, or raises DmErrors with all their faults."""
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
    if errors:
        raise DmErrors(sorted(errors, key=DmError.place))
    return len(run.files.paths)
