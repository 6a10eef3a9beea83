"""`dmgen run`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from dmgen.cli.common import add_data_options, project_of

SUMMARY = "run a program's checks and prints"


def declare(parser: ArgumentParser) -> None:
    add_data_options(parser)
    parser.add_argument("program", metavar="PROGRAM")


def run(arguments: Namespace) -> None:
    from dmgen.cli.printing import print_values
    from dmgen.project.run import ProjectRun

    with ProjectRun(project_of(arguments)) as running:
        [program] = running.programs([running.files.find(arguments.program)])
        print_values(running, program, "table", whole=True)
