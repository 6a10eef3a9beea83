"""The parser of the command line."""

from __future__ import annotations

import pkgutil
from argparse import SUPPRESS, ArgumentParser
from importlib import import_module
from pathlib import Path

from dmgen import __version__
from dmgen.cli import commands


def build_parser() -> ArgumentParser:
    """The parsed arguments hold the command's `run`, and its `parser` for reporting a wrong call."""
    top = ArgumentParser(prog="dmgen", description="Datamancer programs to a static site with Vega charts.")
    top.add_argument("--version", action="version", version=f"dmgen {__version__}")
    top.add_argument("-C", dest="root", metavar="DIR", type=Path, default=Path(), help="the project's folder")
    choices = top.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for _, name, _ in pkgutil.iter_modules(commands.__path__):
        command = import_module(f"{commands.__name__}.{name}")
        summary = command.SUMMARY
        own = choices.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        own.add_argument("-C", dest="root", metavar="DIR", type=Path, default=SUPPRESS, help="the project's folder")
        own.set_defaults(run=command.run, parser=own)
        command.declare(own)
    return top
