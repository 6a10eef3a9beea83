"""`dmgen tables`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace

from dmgen.cli.common import FORMATS, declare_reading, project_of
from dmgen.errors import DmErrors

SUMMARY = "list the tables"


def declare(parser: ArgumentParser) -> None:
    declare_reading(parser)
    parser.add_argument("--format", choices=FORMATS[:3], default="table")


def run(arguments: Namespace) -> None:
    from dmgen.cli.printing import print_value
    from dmgen.project.listing import list_tables
    from dmgen.project.run import Run

    with Run(project_of(arguments)) as running:
        listed, faults = list_tables(running)
    print_value(listed, arguments.format, sys.stdout, whole=True)
    if faults:
        raise DmErrors(faults)
