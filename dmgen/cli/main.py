"""The entry point. The exit status is 0 for success, 1 for an error in the project or its data, 2 for wrong usage."""

from __future__ import annotations

import gc
import io
import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import NoReturn, TextIO

from dmgen import __version__
from dmgen.cli.commands import build, fetch, query, serve, user
from dmgen.cli.common import add_root_option
from dmgen.errors import DmError, DmErrors

_INTERRUPTED = 130


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="dmgen", description="Datamancer programs to a static site with Vega charts.")
    parser.add_argument("--version", action="version", version=f"dmgen {__version__}")
    add_root_option(parser, Path())
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for module in (build, query, fetch, serve, user):
        module.add_commands(commands)
    return parser


def run(argv: Sequence[str], output: TextIO | None = None) -> int:
    """Run one command line in this process, and return its exit status.

    A command writes its results to `arguments.output`. While it runs, `sys.stdout` is standard error, so that what a
    project's Python code prints cannot end up among the results.
    """
    output = output or sys.stdout
    if not argv:
        build_parser().print_help(sys.stderr)
        return 2
    with redirect_stdout(output):
        arguments = build_parser().parse_args(argv)
    arguments.output = output
    try:
        with redirect_stdout(sys.stderr):
            arguments.run(arguments)
    except (DmError, DmErrors) as error:
        count = len(error.errors) if isinstance(error, DmErrors) else 1
        print(error, *([f"{count} errors"] if count > 1 else []), sep="\n\n", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # NumPy would start a spinning thread for each core (3% of a small build), though dmgen does no linear algebra.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A build makes many objects and little garbage. Collecting less often saves 2 to 4% of its CPU time.
    gc.set_threshold(100_000, 20, 100)
    # A service's threads may go on printing after the command has returned.
    output, sys.stdout = sys.stdout, sys.stderr
    try:
        status = run(sys.argv[1:], output)
        output.flush()
    except BrokenPipeError:
        # The other end of the pipe has read enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), output.fileno())
        status = 0
    # Skip the garbage collection at exit, which takes 5% of a small or unchanged build.
    gc.freeze()
    sys.exit(status)
