"""What the commands share: registration, common options, opening the project, and logging."""

from __future__ import annotations

import sys
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace, _SubParsersAction
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import TypeAlias

from dmgen.project.project import Project, ProjectOptions

Subparsers: TypeAlias = "_SubParsersAction[ArgumentParser]"


def add_command(commands: Subparsers, name: str, summary: str, run: Callable[[Namespace], None]) -> ArgumentParser:
    """Register a command. Its parsed arguments hold `run`, and `parser` for reporting a usage error."""
    parser = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    parser.set_defaults(run=run, parser=parser)
    add_root_option(parser)
    return parser


def add_root_option(parser: ArgumentParser, default: object = SUPPRESS) -> None:
    """Add `-C`. In a subcommand it has no default, which would override a `-C` given before the subcommand."""
    parser.add_argument("-C", dest="root", metavar="DIR", type=Path, default=default, help="the project's folder")


def add_data_options(parser: ArgumentParser, *, as_user: bool = True) -> None:
    """Add the options of the commands that read tables."""
    parser.add_argument("--now", metavar="TIME", type=_parse_time, help="the value of $Now, in ISO form")
    parser.add_argument("--offline", action="store_true", help="use the cached copies of remote tables")
    parser.add_argument("--engine", metavar="URL", help="duckdb, a Spark Connect URL or a Spark master")
    if as_user:
        parser.add_argument("--as", dest="user", metavar="USER", help="read with this user's permissions")


def options_of(arguments: Namespace) -> ProjectOptions:
    given = {name: value for name, value in vars(arguments).items() if name in ProjectOptions._fields}
    return ProjectOptions(**given, progress=log)


def project_of(arguments: Namespace) -> Project:
    return Project(arguments.root, options_of(arguments))


def log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _parse_time(text: str) -> datetime:
    try:
        parsed = datetime.fromisoformat(text.removeprefix("@"))
        # Reject a time so near the ends of the calendar that some time zone would overflow.
        _ = parsed - timedelta(days=2), parsed + timedelta(days=2)
        return parsed
    except (ValueError, OverflowError):
        raise ArgumentTypeError(f"{text!r} is not a time such as 2017-07-04T10:30:00") from None
