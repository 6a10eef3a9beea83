"""`dmgen tables`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace

from dmgen.cli.common import FORMATS, declare_reading, project_of, tell
from dmgen.errors import DmErrors

SUMMARY = "list the tables"


def declare(parser: ArgumentParser) -> None:
    declare_reading(parser)
    parser.add_argument("--format", choices=FORMATS[:3], default="table")
    parser.add_argument(
        "--causes", action="store_true", help="tell faults and notes in full, though they may quote hidden cells"
    )


def run(arguments: Namespace) -> None:
    from dmgen.cli.printing import print_value
    from dmgen.project.listing import list_tables
    from dmgen.project.run import Run

    with Run(project_of(arguments)) as running:
        listed, faults = list_tables(running)
    print_value(listed, arguments.format, sys.stdout, whole=True)
    for table in running.tables.loaded.values() if arguments.causes else ():
        for remark in (*table.notes, *(doubt.message for doubt in table.doubts.values())):
            tell(f"note: {table.id}: {remark}")
    if faults:
        raise DmErrors(faults)
