"""`dmgen check`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from dmgen.cli.common import add_data_options, log, project_of
from dmgen.errors import pluralize

SUMMARY = "report all errors without building"


def declare(parser: ArgumentParser) -> None:
    add_data_options(parser)


def run(arguments: Namespace) -> None:
    from dmgen.project.commands.check import check_project
    from dmgen.project.run import ProjectRun

    with ProjectRun(project_of(arguments)) as running:
        log(f"No errors in {pluralize(check_project(running), 'file')}.")
