"""What the commands share: the options of those that read data, and the project that they describe."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import datetime, timedelta

from dmgen.project.project import Project, ProjectOptions

FORMATS = ("table", "json", "csv", "arrow")


def add_data_options(parser: ArgumentParser, *, as_user: bool = True) -> None:
    parser.add_argument("--now", metavar="TIME", type=_parse_time, help="the value of $Now, in ISO form")
    parser.add_argument("--offline", action="store_true", help="use the cached copies of remote tables")
    parser.add_argument("--engine", metavar="URL", help="duckdb, a Spark Connect URL or a Spark master")
    if as_user:
        parser.add_argument("--as", dest="user", metavar="USER", help="read with this user's rights")


def options_of(arguments: Namespace) -> ProjectOptions:
    given = {name: value for name, value in vars(arguments).items() if name in ProjectOptions._fields}
    return ProjectOptions(**given, progress=log)


def project_of(arguments: Namespace) -> Project:
    return Project(arguments.root, options_of(arguments))


def log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def port_number(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def _parse_time(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.removeprefix("@"))
        # It must be a time in every zone.
        _ = moment - timedelta(days=2), moment + timedelta(days=2)
        return moment
    except (ValueError, OverflowError):
        raise ArgumentTypeError(f"{text!r} is not a time such as 2017-07-04T10:30:00") from None
