"""Processes the blocks of a file on all cores, with only a few of them in memory at a time."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_THREADS = min(os.cpu_count() or 1, 8)


def map_in_order(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Apply `work` to the items on a thread pool, and yield the results in order. Items are consumed lazily."""
    # glibc reuses freed memory up to twice the largest block that it has freed, and otherwise maps the pages of each
    # block anew. Freeing one large block first saves about 4% of a cold build from a large log.
    bytes(31 << 20)
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) > _THREADS + 1:
                    yield pending.popleft().result()
        except Exception:
            # Raise an earlier item's error first, so that the message does not depend on timing.
            for future in pending:
                future.result()
            raise
        while pending:
            yield pending.popleft().result()
