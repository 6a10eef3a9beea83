"""Runs vl-convert in a child process: it holds Python's lock while it works, and takes half a second to start."""

from __future__ import annotations

import atexit
import json
import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from dmgen.errors import DmError

_SECONDS_A_JOB = 60
_lock = threading.RLock()
_worker: subprocess.Popen[str] | None = None


def start() -> subprocess.Popen[str]:
    """Start the runtime, unless it is running. This returns at once."""
    global _worker
    with _lock:
        if _worker is None or _worker.poll() is not None:
            _stop()
            _worker = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("worker.py")],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                encoding="ascii",
                env=os.environ | {"TZ": "UTC", "LC_ALL": "C"},
            )
        return _worker


def run(job: str, argument: object) -> Any:
    """The result of a job of worker.py."""
    with _lock:
        worker = start()
        assert worker.stdin and worker.stdout
        deadline = threading.Timer(_SECONDS_A_JOB, worker.kill)
        deadline.start()
        try:
            print(json.dumps([job, argument]), file=worker.stdin, flush=True)
            reply = json.loads(worker.stdout.readline())
        except (OSError, ValueError):
            _stop()
            message = f"this chart cannot be drawn: it ran out of memory, or took over {_SECONDS_A_JOB} seconds"
            raise DmError(message) from None
        finally:
            deadline.cancel()
    if "error" in reply:
        cause = [line for line in reply["error"].splitlines() if not line.lstrip().startswith("at ")][-1]
        raise DmError(f"this chart cannot be drawn: {cause.split('Error: ')[-1]}")
    return reply["result"]


@atexit.register
def _stop() -> None:
    global _worker
    if _worker:
        _worker.kill()
        _worker.communicate()
        _worker = None
