"""The pool of child processes that the chart runtime and a server's `Sql` share."""

import sys

import pytest

from dmgen.worker_pool import WorkerPool

# Responds to each line with its process ID.
CHILD = "import os, sys\nfor line in sys.stdin: print(os.getpid(), flush=True)"


@pytest.fixture
def pool():
    pool = WorkerPool([sys.executable, "-S", "-c", CHILD], max_idle=1)
    yield pool
    pool.close()


def process_id(worker):
    worker.stdin.write(b"\n")
    worker.stdin.flush()
    return int(worker.stdout.readline())


def next_process_id(pool):
    with pool.lease(60) as worker:
        return process_id(worker)


def test_a_process_is_reused_until_a_job_fails(pool):
    pool.start()
    first = next_process_id(pool)
    with pytest.raises(KeyError), pool.lease(60) as worker:
        assert process_id(worker) == first
        raise KeyError
    assert next_process_id(pool) != first


def test_concurrent_jobs_get_separate_processes_and_only_max_idle_stay(pool):
    with pool.lease(60) as outer, pool.lease(60) as inner:
        first = {process_id(outer), process_id(inner)}
    with pool.lease(60) as outer, pool.lease(60) as inner:
        assert len(first) == 2 and len(first & {process_id(outer), process_id(inner)}) == 1


def test_the_timeout_kills_the_process(pool):
    with pool.lease(0.05) as worker:
        assert worker.stdout.readline() == b""
    assert next_process_id(pool)


def test_an_interrupt_after_the_job_does_not_kill_the_next_job(pool):
    with pool.lease(60) as finished:
        first = process_id(finished)
    with pool.lease(60) as worker:
        finished.interrupt()
        assert process_id(worker) == first
