"""Runs vl-convert in a child process, which starts while the queries run and can be stopped when a chart never ends."""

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

_JOB_TIMEOUT_SECONDS = 60
# A job that has waited this long gets a worker of its own, so that one user's slow chart stalls no other's.
_MAX_WAIT_SECONDS = 2
_changed = threading.Condition()
_workers: list[subprocess.Popen[str]] = []
_idle: list[subprocess.Popen[str]] = []


def start() -> None:
    """Start the runtime, unless it is running. This returns at once."""
    with _changed:
        if not _workers:
            _idle.append(_new_worker())


def run(job: str, argument: object) -> Any:
    """The result of a job of worker.py."""
    worker = _acquire_worker()
    assert worker.stdin and worker.stdout
    deadline = threading.Timer(_JOB_TIMEOUT_SECONDS, worker.kill)
    deadline.start()
    reply = None
    try:
        print(json.dumps([job, argument]), file=worker.stdin, flush=True)
        reply = json.loads(worker.stdout.readline())
    except (OSError, ValueError):
        message = f"this chart cannot be drawn: it ran out of memory, or took over {_JOB_TIMEOUT_SECONDS} seconds"
        raise DmError(message) from None
    finally:
        deadline.cancel()
        with _changed:
            if reply is None or _idle:
                _stop(worker)
            else:
                _idle.append(worker)
            _changed.notify()
    if "error" in reply:
        cause = [line for line in reply["error"].splitlines() if not line.lstrip().startswith("at ")][-1]
        raise DmError(f"this chart cannot be drawn: {cause.split('Error: ')[-1]}")
    return reply["result"]


def _acquire_worker() -> subprocess.Popen[str]:
    with _changed:
        _changed.wait_for(lambda: _idle or not _workers, _MAX_WAIT_SECONDS)
        if _idle and _idle[-1].poll() is not None:
            _stop(_idle.pop())
        return _idle.pop() if _idle else _new_worker()


def _new_worker() -> subprocess.Popen[str]:
    worker = subprocess.Popen(
        [sys.executable, "-P", Path(__file__).with_name("worker.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        encoding="ascii",
        env=os.environ | {"TZ": "UTC", "LC_ALL": "C"},
    )
    _workers.append(worker)
    return worker


def _stop(worker: subprocess.Popen[str]) -> None:
    _workers.remove(worker)
    worker.kill()
    worker.communicate()


@atexit.register
def _stop_all() -> None:
    with _changed:
        for worker in _workers:
            worker.kill()
        while _idle:
            _stop(_idle.pop())
