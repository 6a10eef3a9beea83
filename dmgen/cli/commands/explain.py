"""`dmgen explain`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from dmgen.cli.common import declare_reading, project_of

SUMMARY = "show a build's steps, their SQL, and why each would run"


def declare(parser: ArgumentParser) -> None:
    declare_reading(parser)
    parser.add_argument("program", metavar="PROGRAM", nargs="?")


def run(arguments: Namespace) -> None:
    from dmgen.project.explaining import explain_build
    from dmgen.project.run import Run

    with Run(project_of(arguments)) as running:
        print(explain_build(running, arguments.program))
