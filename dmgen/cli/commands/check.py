"""`dmgen check`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from dmgen.cli.common import declare_reading, project_of, tell
from dmgen.errors import counted

SUMMARY = "report all errors without building"


def declare(parser: ArgumentParser) -> None:
    declare_reading(parser)


def run(arguments: Namespace) -> None:
    from dmgen.project.checking import check_project
    from dmgen.project.run import Run

    with Run(project_of(arguments)) as running:
        tell(f"No errors in {counted(check_project(running), 'file')}.")
