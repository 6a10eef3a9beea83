"""Detects changes for `dmgen serve --watch`. Files are watched, and databases, URLs and Python tables are polled."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from dmgen.cache.folders import link_targets
from dmgen.cache.imported_code import code_revision
from dmgen.catalog.catalog import Catalog
from dmgen.catalog.selection import NOTHING, Selection
from dmgen.errors import DmError
from dmgen.server.live.file_watcher import FileWatcher
from dmgen.server.request_context import ServerState

_POLL_SECONDS = 2.0
# The interval between polls of a service is at least this many times the duration of its last poll.
_POLL_BACKOFF_FACTOR = 10

# A viewer, the catalog that their page was built from, and the tables that it read.
_TablesRead = tuple[str | None, Catalog, set[str]]


class ChangePoller:
    """Starts a new revision of the public site whenever a file, or a table that a page uses, changes."""

    def __init__(self, server: ServerState) -> None:
        self._server = server
        self._project_paths = [server.root / name for name in ("dmgen.toml", "sites", "templates", "sources")]
        # By service: the earliest time of its next poll.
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
        self._server.update(self._server.public_site.new_revision())
        self._watch_sources()

    def _watch_sources(self) -> None:
        with suppress(DmError, OSError):
            linked = [target for folder in self._project_paths for target in link_targets(folder)]
            self._watcher.watch([*self._project_paths, *linked, *self._server.project(None).catalog.watched_paths()])

    def _poll(self) -> None:
        """Poll each service on a separate thread, so that a slow one delays no other."""
        while not self._stopped.wait(_POLL_SECONDS):
            if (revision := code_revision()) != self._code_revision:
                self._code_revision = revision
                self._watcher.report_change()
            run, pages = self._server.public_site.revision.run, self._server.viewer_pages
            reads: list[_TablesRead] = [(None, run.project.catalog, run.tables.requested)] if run else []
            reads += [(key[0], *tables) for key in list(pages.open_pages) if (tables := pages.tables_read.get(key))]
            for service in {_service_of(each) for *_, ids in reads for each in list(ids)}:
                if self._next_poll.get(service, 0) <= time.monotonic():
                    self._next_poll[service] = math.inf
                    threading.Thread(target=self._poll_service, args=[service, reads], daemon=True).start()

    def _poll_service(self, service: str, reads: list[_TablesRead]) -> None:
        start = time.monotonic()
        try:
            for user, catalog, ids in reads:
                service_ids = {each for each in list(ids) if _service_of(each) == service}
                if service_ids and self._has_changed(user, catalog, service_ids):
                    return self._watcher.report_change()
        finally:
            self._next_poll[service] = start + (time.monotonic() - start) * _POLL_BACKOFF_FACTOR

    def _has_changed(self, user: str | None, catalog: Catalog, table_ids: set[str]) -> bool:
        try:
            project = self._server.project(user)
            polled_ids = table_ids.intersection(project.catalog.polled_ids(list(table_ids)))
            has_changed = any(_table_changed(catalog, project.catalog, each) for each in polled_ids)
            project.store.trim()
        except (DmError, OSError):
            return False
        return has_changed


def _table_changed(old: Catalog, new: Catalog, table_id: str) -> bool:
    """Return whether a table's fingerprint differs, or whether it loads now and did not before."""
    selection = old.selections.get(table_id, NOTHING)

    def unless_error(function: Callable[[str, Selection], object]) -> object:
        try:
            return function(table_id, selection)
        except DmError:
            return None

    if unless_error(old.fingerprint) != unless_error(new.fingerprint):
        return True
    return unless_error(old.load) is None and unless_error(new.load) is not None


def _service_of(table_id: str) -> str:
    return table_id.partition(".")[0]
