"""`dmgen init`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from dmgen.cli.common import log

SUMMARY = "start a project"


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", nargs="?", type=Path, default=Path())
    parser.add_argument(
        "--from", dest="data_file", metavar="FILE", type=Path, help="write a dashboard for this data file"
    )


def run(arguments: Namespace) -> None:
    from dmgen.project.scaffold.init import init_project

    root = arguments.root / arguments.folder
    for path in init_project(root, arguments.data_file):
        log(f"wrote {path}")
    if arguments.data_file:
        log("The site shows only groups of rows. Whoever can read the repository can read the whole file.")
    log(f"Next: dmgen serve --watch{'' if root.samefile('.') else f' -C {root}'}")
