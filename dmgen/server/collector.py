"""Freeing the runs that have ended."""

from __future__ import annotations

import gc
import itertools
import threading
import time

_PAUSE_SECONDS = 0.5
_ROUNDS_BETWEEN_FULL = 60


class Collector:
    """A run is a cycle of few objects that hold a database, its threads and its results. Python goes by the number
    of objects, and would leave hundreds of runs lying."""

    def __init__(self) -> None:
        self._is_due = threading.Event()

    def start(self) -> None:
        gc.freeze()
        threading.Thread(target=self._run, daemon=True).start()

    def expect_garbage(self) -> None:
        self._is_due.set()

    def _run(self) -> None:
        for round_ in itertools.count(1):
            self._is_due.wait()
            time.sleep(_PAUSE_SECONDS)
            self._is_due.clear()
            # Going through the libraries' own objects stops every thread for a tenth of a second, so it is rare.
            if is_full := round_ % _ROUNDS_BETWEEN_FULL == 0:
                gc.unfreeze()
            gc.collect()
            if is_full:
                gc.freeze()
