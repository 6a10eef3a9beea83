"""Runs a query that contains a user's SQL in a child process.

A SQL function can allocate memory that DuckDB does not count, or run for long without checking for an interrupt. A
server must survive both, so the child has a hard memory limit and can be killed.
"""

from __future__ import annotations

import os
import pickle
import sys
import threading
import time
from functools import cache

import pyarrow as pa

from dmgen.engines.duckdb.connections import Interruptible, SandboxedQuery
from dmgen.engines.duckdb.errors import out_of_memory
from dmgen.errors import DmError
from dmgen.worker_pool import WorkerPool

if sys.platform == "linux":
    import resource

# The memory that Python and the libraries reserve before any query runs.
_BASE_BYTES = 2**29


def run_in_subprocess(query: SandboxedQuery, memory: int, seconds: float, interruptible: Interruptible) -> pa.Table:
    """Run the query within these limits. The child process is reused only if the query succeeds."""
    with _pool(memory).lease(seconds) as worker, interruptible(worker):
        try:
            pickle.dump(query, worker.stdin)
            worker.stdin.flush()
            result = pickle.load(worker.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise out_of_memory() from None
        if isinstance(result, DmError):
            raise result
        return result


@cache
def _pool(memory: int) -> WorkerPool:
    return WorkerPool([sys.executable, "-P", "-m", __name__, str(2 * memory + _BASE_BYTES)], max_idle=2)


def _serve(max_bytes: int) -> None:
    """Run the child's main loop, which reads pickled queries and writes their pickled results or errors."""
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (max_bytes, resource.getrlimit(resource.RLIMIT_DATA)[1]))
    threading.Thread(target=_exit_with_parent, args=[os.getppid()], daemon=True).start()
    # Results get a descriptor of their own, so that nothing that a library prints can corrupt them.
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while True:
        try:
            pickle.dump(pickle.load(sys.stdin.buffer).run(), results)
        except DmError as error:
            pickle.dump(error, results)
        results.flush()


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
