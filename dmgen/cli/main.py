"""The entry point. Exit status is 0 for success, 1 for a fault in the project or its data, and 2 for a wrong call."""

from __future__ import annotations

import gc
import io
import os
import pkgutil
import sys
from argparse import SUPPRESS, ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from dmgen import __version__
from dmgen.cli import commands
from dmgen.errors import DmError, DmErrors

# MERGED: The parser of the command line.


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


_INTERRUPTED = 130


def run(argv: Sequence[str]) -> int:
    if not argv:
        build_parser().print_help(sys.stderr)
        return 2
    arguments = build_parser().parse_args(argv)
    try:
        arguments.run(arguments)
    except (DmError, DmErrors) as fault:
        count = len(fault.errors) if isinstance(fault, DmErrors) else 1
        print(fault, *([f"{count} errors"] if count > 1 else []), sep="\n\n", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # NumPy would start a busy thread for each core, for linear algebra that dmgen never does.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Start-up makes many objects and no garbage, so the collector would only slow it.
    gc.set_threshold(100_000, 20, 100)
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        # Whoever read the output has enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    gc.freeze()
    sys.exit(status)
