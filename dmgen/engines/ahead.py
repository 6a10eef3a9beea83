"""Readies the embedded engine while other work goes on, as starting it takes as long as a small query."""

from __future__ import annotations

import threading


def ready_after(seconds: float) -> threading.Timer:
    timer = threading.Timer(seconds, _ready)
    # A process must not end in the middle of an import.
    timer.daemon = False
    timer.start()
    return timer


def _ready() -> None:
    from dmgen.engines.duckdb.connections import open_spare

    open_spare()
