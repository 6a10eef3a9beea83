"""The entry point. Exit status is 0 for success, 1 for a fault in the project or its data, and 2 for a wrong call."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from dmgen.cli.arguments import build_parser
from dmgen.errors import DmError, DmErrors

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
