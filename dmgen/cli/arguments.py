"""The commands and their options."""

from __future__ import annotations

import argparse
from datetime import datetime
from pathlib import Path

from dmgen import __version__

FORMATS = ("table", "json", "csv", "arrow")


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="dmgen", description="Datamancer programs to a static site with Vega charts.")
    top.add_argument("--version", action="version", version=f"dmgen {__version__}")
    top.add_argument("-C", dest="root", metavar="DIR", type=Path, default=Path(), help="the project's folder")
    commands = top.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str, *, reads_data: bool = True) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        own.add_argument(
            "-C", dest="root", metavar="DIR", type=Path, default=argparse.SUPPRESS, help="the project's folder"
        )
        if reads_data:
            own.add_argument("--now", metavar="TIME", type=_time, help="the value of $Now, in ISO form")
            own.add_argument("--offline", action="store_true", help="use the cached copies of remote tables")
        return own

    init = command("init", "start a project", reads_data=False)
    init.add_argument("folder", metavar="DIR", nargs="?", type=Path, default=Path())
    init.add_argument(
        "--from", dest="data_file", metavar="FILE", type=Path, help="write a dashboard for this data file"
    )

    build = command("build", "build the site")
    build.add_argument("--out", metavar="DIR", type=Path, help="where to write it (default: dist/ in the project)")
    build.add_argument("--single-file", action="store_true", help="make each page stand alone")
    build.add_argument("--report", metavar="FILE", type=Path, help="write what ran and what is published, as JSON")

    serve = command("serve", "serve the site")
    serve.add_argument("--watch", action="store_true", help="keep the open pages current")
    serve.add_argument("--port", metavar="N", type=_port, help="default: the first free one from 8000")
    serve.add_argument("--host", metavar="H", default="127.0.0.1", help="default: 127.0.0.1")

    query = command("query", "run statements and print the last value")
    query.add_argument("text", metavar="TEXT", help="Datamancer statements, or - for standard input")
    query.add_argument("--format", choices=FORMATS, default="table")

    command("run", "run a program's checks and prints").add_argument("program", metavar="PROGRAM")
    command("tables", "list the tables").add_argument("--format", choices=FORMATS[:3], default="table")
    command("check", "report all errors without building")
    command("explain", "show a build's steps, their SQL, and why each would run").add_argument(
        "program", metavar="PROGRAM", nargs="?"
    )
    return top


def _time(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text.removeprefix("@"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 2017-07-04T10:30:00") from None


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)
