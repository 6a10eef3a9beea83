"""`dmgen console`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from io import BufferedIOBase
from typing import cast

from dmgen.cli.common import add_data_options, options_of

SUMMARY = "an interactive console, with a program's definitions"


def declare(parser: ArgumentParser) -> None:
    add_data_options(parser)
    parser.add_argument("program", metavar="PROGRAM", nargs="?")


def run(arguments: Namespace) -> None:
    from dmgen.cli.terminal import TerminalConsole

    terminal = TerminalConsole(arguments.root, options_of(arguments), arguments.program)
    if sys.stdin.isatty() and sys.stdout.isatty():
        from dmgen.cli.prompt import run_prompt

        run_prompt(terminal)
    elif not terminal.run_stream(cast(BufferedIOBase, sys.stdin.buffer)):
        sys.exit(1)
