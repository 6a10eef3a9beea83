"""`dmgen query`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace

from dmgen.cli.common import FORMATS, add_data_options, project_of

SUMMARY = "run statements and print the last value"


def declare(parser: ArgumentParser) -> None:
    add_data_options(parser)
    parser.add_argument("text", metavar="TEXT", help="Datamancer statements, or - for standard input")
    parser.add_argument("--format", choices=FORMATS, default="table")


def run(arguments: Namespace) -> None:
    from dmgen.cli.printing import print_values
    from dmgen.project.run import ProjectRun

    with ProjectRun(project_of(arguments)) as running:
        program = running.evaluate_query(sys.stdin.read() if arguments.text == "-" else arguments.text)
        print_values(running, program, arguments.format)
