"""Keeping a live site in step with its project: files are watched, and databases, URLs and Python tables polled."""

from __future__ import annotations

import math
import threading
import time
from contextlib import suppress

from dmgen.cache.folders import link_targets
from dmgen.cache.imported_code import code_revision
from dmgen.catalog.catalog import Catalog
from dmgen.errors import DmError
from dmgen.server.live.file_watcher import FileWatcher
from dmgen.server.request_context import ServerState

_POLL_SECONDS = 2.0
# A slow source is left alone for this many times as long as asking it took.
_POLL_BACKOFF_FACTOR = 10

# A viewer, the catalog that their page was built from, and the tables that it read.
_TablesRead = tuple[str | None, Catalog, set[str]]


class ChangePoller:
    def __init__(self, bench: ServerState) -> None:
        self._server = bench
        self._live = bench.public_site
        self._project_paths = [bench.root / name for name in ("dmgen.toml", "sites", "templates", "sources")]
        # By service: when it may be asked again.
        self._next_poll: dict[str, float] = {}
        self._code_revision = code_revision()
        self._stopped = threading.Event()
        self._watcher = FileWatcher(self._on_change)
        self._watcher.watch(self._project_paths)
        self._watch_sources()
        threading.Thread(target=self._poll, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._watcher.stop()

    def _on_change(self) -> None:
        self._server.update(self._live.new_revision())
        self._watch_sources()

    def _watch_sources(self) -> None:
        with suppress(DmError, OSError):
            linked = [target for folder in self._project_paths for target in link_targets(folder)]
            self._watcher.watch([*self._project_paths, *linked, *self._server.project(None).catalog.watched_paths()])

    def _poll(self) -> None:
        """Each service on its own, so that a slow one delays the news of no other."""
        while not self._stopped.wait(_POLL_SECONDS):
            if (revision := code_revision()) != self._code_revision:
                self._code_revision = revision
                self._watcher.report_change()
            run, pages = self._live.revision.run, self._server.viewer_pages
            readings: list[_TablesRead] = [(None, run.project.catalog, run.tables.requested)] if run else []
            opened = [key for key, readers in list(pages.open_pages.items()) if readers]
            readings += [(key[0], *reading) for key in opened if (reading := pages.tables_read.get(key))]
            for service in {_service_of(each) for *_, ids in readings for each in list(ids)}:
                if self._next_poll.get(service, 0) <= time.monotonic():
                    self._next_poll[service] = math.inf
                    threading.Thread(target=self._poll_service, args=[service, readings], daemon=True).start()

    def _poll_service(self, service: str, readings: list[_TablesRead]) -> None:
        start = time.monotonic()
        try:
            for user, read, ids in readings:
                own = {each for each in list(ids) if _service_of(each) == service}
                if own and self._has_changed(user, read, own):
                    return self._watcher.report_change()
        finally:
            self._next_poll[service] = start + (time.monotonic() - start) * _POLL_BACKOFF_FACTOR

    def _has_changed(self, user: str | None, read: Catalog, table_ids: set[str]) -> bool:
        try:
            project = self._server.project(user)
            asked = table_ids.intersection(project.catalog.polled_ids(list(table_ids)))
            has_changed = any(_table_changed(read, project.catalog, each) for each in asked)
            project.store.trim()
        except (DmError, OSError):
            return False
        return has_changed


def _table_changed(old: Catalog, new: Catalog, table_id: str) -> bool:
    """A table that failed to load has no version from that time, so it has also changed if it loads now."""
    if _fingerprint(old, table_id) != _fingerprint(new, table_id):
        return True
    return not _loads(old, table_id) and _loads(new, table_id)


def _loads(catalog: Catalog, table_id: str) -> bool:
    try:
        catalog.load(table_id)
    except DmError:
        return False
    return True


def _fingerprint(catalog: Catalog, table_id: str) -> str | None:
    try:
        return catalog.fingerprint(table_id)
    except DmError:
        return None


def _service_of(table_id: str) -> str:
    return table_id.partition(".")[0]
