"""The files being served, kept current: first the pages that are open, and the rest once changes have stopped."""

from __future__ import annotations

import re
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from dmgen.errors import DmError, DmErrors
from dmgen.project.project import Options, Project
from dmgen.project.run import Run
from dmgen.server.edition import Edition
from dmgen.site.output import Site

# The whole site waits this long after a change, so that it does not slow the open pages of the next one.
_REST_SECONDS = 0.4
NAMED_BY_CONTENT = re.compile(r"assets/[^/]+-[0-9a-f]{12}\.\w+")


class Status(NamedTuple):
    """What an open page needs to know: the edition that it could now get, and any fault to show over it."""

    edition: int
    error: str | None


class LiveSite:
    def __init__(self, root: Path, options: Options, tell: Callable[[str], None]) -> None:
        # Numbered from the clock, so that a page that stayed open sees a restarted server's edition as new.
        self.edition = Edition(time.time_ns() // 1000, root, options)
        # The last edition that was built whole, with its site.
        self.whole: tuple[Edition, Site] | None = None
        self.error: str | None = None
        # Called, on any thread, when a status may have changed.
        self.listeners: set[Callable[[], None]] = set()
        self.open_pages: Counter[str] = Counter()
        self._root = root
        self._options = options
        self._tell = tell
        self._files: dict[str, bytes] = {}
        self._outdated: set[str] = set()
        # The edition of each page that is newer than the whole site.
        self._newer: dict[str, int] = {}
        # Whether only building the whole site showed the error, so that only that can clear it.
        self._error_is_elsewhere = False
        self._lock = threading.RLock()
        self._rest: threading.Timer | None = None

    def status(self, path: str) -> Status:
        with self._lock:
            return Status(self._newer.get(path, self.whole[0].number if self.whole else -1), self.error)

    def file(self, path: str) -> tuple[bytes | None, Status]:
        """The newest good form of a file. A page that the last change has not reached yet is made now."""
        edition = self.edition
        if path.endswith(".html") and self.status(path).edition < edition.number:
            self._build(edition, path)
        with self._lock:
            return self._files.get(path), self.status(path)

    def changed(self) -> None:
        """Bring the open pages up to date now, and the rest soon."""
        start = time.perf_counter()
        with self._lock:
            old, self.edition = self.edition, Edition(self.edition.number + 1, self._root, self._options)
            edition, pages = self.edition, [path for path, readers in list(self.open_pages.items()) if readers]
        self._stop_resting()
        threading.Thread(target=old.close, daemon=True).start()
        if pages and all(self._build(edition, path) for path in pages):
            self._tell(f"Updated {', '.join(pages)} in {(time.perf_counter() - start) * 1000:.0f} ms.")
        self._rest = threading.Timer(_REST_SECONDS if pages else 0, self._build, (edition, None))
        self._rest.daemon = True
        self._rest.start()

    def new_run(self) -> Run:
        """A run of its own, for a question that is no page of the site."""
        return Run(Project(self._root, self._options))

    def notify(self) -> None:
        for listener in list(self.listeners):
            listener()

    def build_whole(self) -> bool:
        return self._build(self.edition, None)

    def close(self) -> None:
        self._stop_resting()
        self.edition.close()

    def _stop_resting(self) -> None:
        if self._rest:
            self._rest.cancel()

    def _build(self, edition: Edition, only: str | None) -> bool:
        site, error = None, None
        try:
            site = edition.render(only)
        except (DmError, DmErrors) as fault:
            error = str(fault)
        except Exception:
            # The server outlives a fault in dmgen itself, so that the next change gets its chance.
            error = f"dmgen failed:\n{traceback.format_exc()}"
        with self._lock:
            if edition is not self.edition:
                return False
            if site:
                self._publish(edition, site, only)
            self._report(error, is_whole=only is None)
        self.notify()
        return site is not None

    def _publish(self, edition: Edition, site: Site, only: str | None) -> None:
        if only:
            self._files |= site.files
            self._outdated -= site.files.keys()
            self._newer[only] = edition.number
            if only not in site.files:
                self._files.pop(only, None)
            return
        # A page that was opened a moment ago may still ask for data that the whole site names otherwise.
        earlier = {path: data for path, data in self._files.items() if NAMED_BY_CONTENT.fullmatch(path)}
        kept = {path: data for path, data in earlier.items() if path not in self._outdated}
        self._outdated = kept.keys() - site.files.keys()
        self._files, self._newer, self.whole = kept | site.files, {}, (edition, site)
        if edition.run:
            edition.run.steps.remember()

    def _report(self, error: str | None, *, is_whole: bool) -> None:
        if error is None and not is_whole and self._error_is_elsewhere:
            return
        if error != self.error:
            self._tell(error or "The error is mended.")
            self._error_is_elsewhere = is_whole and error is not None
        self.error = error
