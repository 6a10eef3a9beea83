"""Keeping a live site in step with its project: files are watched, and databases, URLs and Python tables polled."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from pathlib import Path

from dmgen.catalog.catalog import Catalog
from dmgen.errors import DmError
from dmgen.project.project import Options, Project
from dmgen.server.live_site import LiveSite
from dmgen.server.watcher import Watcher

_POLL_SECONDS = 2.0
# A slow source is left alone for this many times as long as asking it took.
_POLL_PATIENCE = 10


class Follower:
    def __init__(self, live: LiveSite, root: Path, options: Options) -> None:
        self._live = live
        self._root = root
        self._options = options._replace(progress=None)
        self._own = [root / name for name in ("dmgen.toml", "sites", "templates", "sources")]
        self._stopped = threading.Event()
        self._watcher = Watcher(self._changed)
        self._watcher.follow(self._own)
        self._follow_sources()
        threading.Thread(target=self._poll, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._watcher.stop()

    def _changed(self) -> None:
        self._live.changed()
        self._follow_sources()

    def _follow_sources(self) -> None:
        with suppress(DmError, OSError):
            linked = [
                path.resolve() for folder in self._own for path in [folder, *folder.rglob("*")] if path.is_symlink()
            ]
            self._watcher.follow([*self._own, *linked, *Project(self._root, self._options).catalog.watched_paths()])

    def _poll(self) -> None:
        wait = _POLL_SECONDS
        while not self._stopped.wait(wait):
            start, run = time.monotonic(), self._live.edition.run
            if run is None:
                continue
            with suppress(DmError, OSError):
                project = Project(self._root, self._options)
                asked = [each for each in project.catalog.polled_ids() if each in run.tables.asked_for]
                if any(_version(project.catalog, each) != _version(run.project.catalog, each) for each in asked):
                    self._watcher.nudge()
                project.store.trim()
            wait = max(_POLL_SECONDS, (time.monotonic() - start) * _POLL_PATIENCE)


def _version(catalog: Catalog, table_id: str) -> str | None:
    try:
        return catalog.fingerprint(table_id)
    except DmError:
        return None
