"""Keeping a live site in step with its project: files are watched, and databases, URLs and Python tables polled."""

from __future__ import annotations

import threading
import time
from contextlib import suppress

from dmgen.catalog.catalog import Catalog
from dmgen.errors import DmError
from dmgen.server.watcher import Watcher
from dmgen.server.workbench import Workbench

_POLL_SECONDS = 2.0
# A slow source is left alone for this many times as long as asking it took.
_POLL_PATIENCE = 10


class Follower:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._live = bench.live
        self._own = [bench.root / name for name in ("dmgen.toml", "sites", "templates", "sources")]
        self._stopped = threading.Event()
        self._watcher = Watcher(self._changed)
        self._watcher.follow(self._own)
        self._follow_sources()
        threading.Thread(target=self._poll, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._watcher.stop()

    def _changed(self) -> None:
        self._bench.update(self._live.renew())
        self._follow_sources()

    def _follow_sources(self) -> None:
        with suppress(DmError, OSError):
            linked = [
                path.resolve() for folder in self._own for path in [folder, *folder.rglob("*")] if path.is_symlink()
            ]
            self._watcher.follow([*self._own, *linked, *self._bench.glance(None).catalog.watched_paths()])

    def _poll(self) -> None:
        wait = _POLL_SECONDS
        while not self._stopped.wait(wait):
            start, run, pages = time.monotonic(), self._live.edition.run, self._bench.pages
            readings: list[tuple[str | None, tuple[Catalog, set[str]]]] = []
            readings += [(None, (run.project.catalog, run.tables.asked_for))] if run else []
            opened = [key for key, readers in list(pages.open_pages.items()) if readers]
            readings += [(key[0], reading) for key in opened if (reading := pages.readings.get(key))]
            if any(self._has_changed(user, *reading) for user, reading in readings):
                self._watcher.nudge()
            wait = max(_POLL_SECONDS, (time.monotonic() - start) * _POLL_PATIENCE)

    def _has_changed(self, user: str | None, read: Catalog, table_ids: set[str]) -> bool:
        try:
            project = self._bench.glance(user)
            asked = table_ids.intersection(project.catalog.polled_ids(list(table_ids)))
            has_changed = any(_version(project.catalog, each) != _version(read, each) for each in asked)
            project.store.trim()
        except (DmError, OSError):
            return False
        return has_changed


def _version(catalog: Catalog, table_id: str) -> str | None:
    try:
        return catalog.fingerprint(table_id)
    except DmError:
        return None
