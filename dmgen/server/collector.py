"""Freeing the runs that have ended."""

from __future__ import annotations

import gc
import threading
import time

_PAUSE_SECONDS = 0.5
_MOST_RUNS_LYING = 8
_SECONDS_BETWEEN_FULL = 30


class Collector:
    """A run is a cycle of few objects that hold a database, its threads and its results. Python goes by the number
    of objects, and would leave hundreds of runs lying."""

    def __init__(self) -> None:
        self._lying = 0
        self._more = threading.Condition()

    def start(self) -> None:
        gc.freeze()
        threading.Thread(target=self._run, daemon=True).start()

    def expect_garbage(self) -> None:
        with self._more:
            self._lying += 1
            self._more.notify()

    def _run(self) -> None:
        waited = 0.0
        while True:
            with self._more:
                self._more.wait_for(lambda: self._lying)
                start = time.monotonic()
                self._more.wait_for(lambda: self._lying >= _MOST_RUNS_LYING, _PAUSE_SECONDS)
                self._lying, waited = 0, waited + time.monotonic() - start
            # Going through the libraries' own objects stops every thread for a tenth of a second, so it is rare.
            if is_full := waited >= _SECONDS_BETWEEN_FULL:
                waited = 0
                gc.unfreeze()
            gc.collect()
            if is_full:
                gc.freeze()
