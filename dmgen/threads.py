"""MERGED: describe this module."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def map_in_threads(work: Callable[[str], T], names: Iterable[str]) -> list[T]:
    """So that services that wait do so side by side. The fault of the first that has one is raised."""
    if len(names := list(names)) < 2:
        return [work(name) for name in names]
    outcomes: dict[str, T | BaseException] = {}

    def attempt(name: str) -> None:
        try:
            outcomes[name] = work(name)
        except BaseException as error:
            outcomes[name] = error

    # A pool's threads would keep an interrupted command alive until every time limit had passed.
    threads = [threading.Thread(target=attempt, args=[name], daemon=True) for name in names]
    for thread in threads:
        thread.start()
    results = []
    for name, thread in zip(names, threads, strict=True):
        thread.join()
        if isinstance(outcome := outcomes[name], BaseException):
            raise outcome
        results.append(outcome)
    return results
