"""Runs vl-convert in a child process, which starts while the queries run and is killed if a chart takes too long."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

from dmgen.errors import DmError
from dmgen.worker_pool import WorkerPool

_JOB_TIMEOUT_SECONDS = 60
_POOL = WorkerPool(
    [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))],
    max_idle=1,
    # A job that has waited this long gets a new process, so that one user's slow chart does not stall another's.
    max_wait_seconds=2,
    env={"TZ": "UTC", "LC_ALL": "C"},
)


def start() -> None:
    """Start the child process, unless it is running. This returns at once."""
    _POOL.start()


def run(job: str, argument: object) -> Any:
    """Run one of the jobs that worker.py lists, and return its result."""
    try:
        with _POOL.lease(_JOB_TIMEOUT_SECONDS) as worker:
            worker.stdin.write(json.dumps([job, argument]).encode() + b"\n")
            worker.stdin.flush()
            response = json.loads(worker.stdout.readline())
    except (OSError, ValueError):
        message = f"this chart cannot be drawn: it ran out of memory, or took over {_JOB_TIMEOUT_SECONDS} seconds"
        raise DmError(message) from None
    if "error" in response:
        cause = [line for line in response["error"].splitlines() if not line.lstrip().startswith("at ")][-1]
        raise DmError(f"this chart cannot be drawn: {cause.split('Error: ')[-1]}")
    return response["result"]
