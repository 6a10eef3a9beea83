"""`dmgen explain`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from dmgen.cli.common import add_data_options, project_of

SUMMARY = "show a build's steps, their SQL, and why each would run"


def declare(parser: ArgumentParser) -> None:
    add_data_options(parser)
    parser.add_argument("program", metavar="PROGRAM", nargs="?")


def run(arguments: Namespace) -> None:
    from dmgen.project.commands.explain import explain_build
    from dmgen.project.run import ProjectRun

    with ProjectRun(project_of(arguments)) as running:
        print(explain_build(running, arguments.program))
