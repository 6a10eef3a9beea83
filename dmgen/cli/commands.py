"""A function for each command. Each imports what it needs, since start-up is most of a small job."""

from __future__ import annotations

import json
import sys
import time
from argparse import Namespace

from dmgen.cli.summary import counted, summary
from dmgen.errors import DmError, DmErrors
from dmgen.project.project import Options, Project


def init(arguments: Namespace) -> None:
    from dmgen.project.starting import start_project

    root = arguments.root / arguments.folder
    for path in start_project(root, arguments.data_file):
        _tell(f"wrote {path}")
    _tell(f"Next: dmgen serve --watch{'' if root.samefile('.') else f' -C {root}'}")


def build(arguments: Namespace) -> None:
    from dmgen.project.build import build as build_site

    start = time.perf_counter()
    out = arguments.out or arguments.root / "dist"
    outcome = build_site(_project(arguments), out)
    seconds = time.perf_counter() - start
    if report := arguments.report:
        try:
            report.parent.mkdir(parents=True, exist_ok=True)
            report.write_text(json.dumps(outcome.report(seconds), indent=1, ensure_ascii=False), encoding="utf-8")
        except OSError as error:
            raise DmError(f"The report cannot be written to {report}: {error.strerror}.") from None
    _tell(summary(outcome, out, seconds))


def serve(arguments: Namespace) -> None:
    from dmgen.server.serve import serve_site

    serve_site(arguments.root, _options(arguments), arguments.host, arguments.port, _tell)


def query(arguments: Namespace) -> None:
    from dmgen.cli.printing import print_values
    from dmgen.project.run import Run

    with Run(_project(arguments)) as running:
        program = running.console(sys.stdin.read() if arguments.text == "-" else arguments.text)
        print_values(running, program, arguments.format)


def run(arguments: Namespace) -> None:
    from dmgen.cli.printing import print_values
    from dmgen.project.run import Run

    with Run(_project(arguments)) as running:
        [program] = running.programs([running.files.find(arguments.program)])
        print_values(running, program, "table", whole=True)


def tables(arguments: Namespace) -> None:
    from dmgen.cli.printing import print_value
    from dmgen.project.listing import list_tables
    from dmgen.project.run import Run

    with Run(_project(arguments)) as running:
        listed, faults = list_tables(running)
    print_value(listed, arguments.format, sys.stdout, whole=True)
    if faults:
        raise DmErrors(faults)


def check(arguments: Namespace) -> None:
    from dmgen.project.checking import check_project
    from dmgen.project.run import Run

    with Run(_project(arguments)) as running:
        _tell(f"No errors in {counted(check_project(running), 'file')}.")


def explain(arguments: Namespace) -> None:
    from dmgen.project.explaining import explain_build
    from dmgen.project.run import Run

    with Run(_project(arguments)) as running:
        print(explain_build(running, arguments.program))


def _options(arguments: Namespace) -> Options:
    flags = {name: getattr(arguments, name, False) for name in ("offline", "single_file", "watch")}
    return Options(arguments.now, progress=_tell, **flags)


def _project(arguments: Namespace) -> Project:
    return Project(arguments.root, _options(arguments))


def _tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
