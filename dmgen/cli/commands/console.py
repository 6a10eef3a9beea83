"""`dmgen console`."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from io import BufferedIOBase
from typing import cast

from dmgen.cli.common import declare_reading, options_of

SUMMARY = "an interactive console, with a program's definitions"


def declare(parser: ArgumentParser) -> None:
    declare_reading(parser)
    parser.add_argument("program", metavar="PROGRAM", nargs="?")


def run(arguments: Namespace) -> None:
    from dmgen.cli.terminal import Terminal

    terminal = Terminal(arguments.root, options_of(arguments), arguments.program)
    if sys.stdin.isatty() and sys.stdout.isatty():
        from dmgen.cli.prompt import converse

        converse(terminal)
    elif not terminal.run_stream(cast(BufferedIOBase, sys.stdin.buffer)):
        sys.exit(1)
