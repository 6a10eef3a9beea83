"""`dmgen run`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from dmgen.cli.common import declare_reading, project_of

SUMMARY = "run a program's checks and prints"


def declare(parser: ArgumentParser) -> None:
    declare_reading(parser)
    parser.add_argument("program", metavar="PROGRAM")


def run(arguments: Namespace) -> None:
    from dmgen.cli.printing import print_values
    from dmgen.project.run import Run

    with Run(project_of(arguments)) as running:
        [program] = running.programs([running.files.find(arguments.program)])
        print_values(running, program, "table", whole=True)
