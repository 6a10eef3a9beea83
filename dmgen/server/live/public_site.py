"""The anonymous reader's files, kept current: first the pages that are open, and the rest once changes have stopped."""

from __future__ import annotations

import re
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from dmgen.errors import AccessDenied, DmError, DmErrors
from dmgen.project.project import ProjectOptions
from dmgen.server.live.permissions import PermissionSnapshot
from dmgen.server.live.revision import Revision
from dmgen.server.live.site_builder import programs_at
from dmgen.site.output import Site
from dmgen.site.routes import folder_for_name

# MERGED: The faults of the anonymous reader's site that have not been mended, and telling the terminal of them.


class StandingFaults:
    def __init__(self, tell: Callable[[str], None]) -> None:
        # By program.
        self.texts: dict[str, str] = {}
        self._tell = tell
        # The programs whose fault only building the whole site showed, so that only that can clear it.
        self._found_by_whole: set[str] = set()

    def record(self, outcomes: dict[str, str], *, is_whole: bool) -> None:
        """`outcomes` has each program that a build ran, with its fault or an empty text."""
        unsettled = (name for name in self.texts if name not in outcomes or name in self._found_by_whole)
        texts = {} if is_whole else {name: self.texts[name] for name in unsettled}
        texts |= {name: text for name, text in outcomes.items() if text}
        news = {name: text for name, text in texts.items() if text != self.texts.get(name)}
        for text in dict.fromkeys(news.values()):
            self._tell(text)
        if self.texts and not texts:
            self._tell("The error is mended.")
        self._found_by_whole = (
            self._found_by_whole - news.keys() | (news.keys() if is_whole else set())
        ) & texts.keys()
        self.texts = texts


# The whole site waits this long after a change, so that it does not slow the open pages of the next one.
_FULL_BUILD_DELAY_SECONDS = 0.4
_SLOW_PAGE_SECONDS = 2
_STARTUP_SECONDS = 5
_STARTUP_SERVICE_SECONDS = 1
_POLL_SECONDS = 0.05
# Stands for a program's name where a fault is the whole site's.
_WHOLE_SITE = ""
HASHED_ASSET = re.compile(r"assets/[^/]+-[0-9a-f]{12}\.\w+")


class PageStatus(NamedTuple):
    """What an open page needs to know: the edition that it could now get, and any fault to show over it."""

    edition: int
    error: str | None


def denies_access(errors: Iterable[DmError]) -> bool:
    return any(isinstance(error, AccessDenied) for error in errors)


class PublicSite:
    def __init__(self, root: Path, options: ProjectOptions, tell: Callable[[str], None]) -> None:
        # Numbered from the clock, so that a page that stayed open sees a restarted server's edition as new.
        self.revision = Revision(time.time_ns() // 1000, root, options)
        # The last edition that was built whole, with its site.
        self.whole: tuple[Revision, Site] | None = None
        self.errors = StandingFaults(tell)
        # Called, on any thread, when a status may have changed.
        self.listeners: set[Callable[[], None]] = set()
        self.open_pages: Counter[str] = Counter()
        self._root = root
        self._options = options
        self._log = tell
        self._files: dict[str, bytes] = {}
        self._outdated: set[str] = set()
        # The edition of each page that is newer than the whole site.
        self._newer: dict[str, int] = {}
        self._programs: Collection[str] = ()
        # By program: whether its last failure was for lack of a permission.
        self._denied: dict[str, bool] = {}
        # What the files were built with, and the assets that were dropped since the whole site was last built.
        self._permissions: PermissionSnapshot | None = None
        self._withdrawn: set[str] = set()
        self._lock = threading.RLock()
        self._rest: threading.Timer | None = None
        self._is_closed = False

    def status(self, path: str) -> PageStatus:
        with self._lock:
            edition = self._newer.get(path, self.whole[0].number if self.whole else -1)
            return PageStatus(edition, self._own_fault(path) or self.errors.texts.get(_WHOLE_SITE))

    def is_denied(self, path: str) -> bool:
        """Whether the program of this page fails because the anonymous viewer lacks a permission."""
        with self._lock:
            return bool(self._own_fault(path)) and self._denied[programs_at(path, self._programs)[0]]

    def file(self, path: str) -> bytes | None:
        """Waits for the whole site if the file was withdrawn: an open page may need it, and it may still be public."""
        if path in self._withdrawn and self.built_file(path) is None:
            self._build(self.revision, None)
        return self.built_file(path)

    def built_file(self, path: str) -> bytes | None:
        with self._lock:
            return self._files.get(path)

    def withdraw_if_revoked(self) -> bool:
        """Drops every file, last good pages too, if the anonymous viewer has lost a permission that they relied on."""
        with self._lock:
            if not (self._permissions and self._permissions.is_revoked()):
                return False
            self._withdrawn |= set(filter(HASHED_ASSET.fullmatch, self._files))
            self._files, self._permissions = {}, None
            return True

    def page(self, path: str) -> tuple[bytes | None, PageStatus] | None:
        """Its newest good form, made now if the last change has not reached it. None if a change cut that short."""
        edition = self.revision
        is_old = self.status(path).edition < edition.number
        if is_old:
            self._build(edition, path)
        with self._lock:
            return None if is_old and edition is not self.revision else (self._files.get(path), self.status(path))

    def new_revision(self) -> Revision:
        """The project has changed: no page that is asked for from now on is older."""
        with self._lock:
            old, edition = self.revision, Revision(self.revision.number + 1, self._root, self._options)
            self.revision = edition
            self._stop_resting()
        threading.Thread(target=old.close, daemon=True).start()
        self.notify()
        return edition

    def update(self, edition: Revision, *, others_wait: bool) -> None:
        """Bring the open pages up to date now, and the rest soon: less soon if viewers' own pages wait too."""
        start, one_is_done = time.perf_counter(), threading.Event()

        def update_page(path: str) -> None:
            if self._build(edition, path):
                self._log(f"Updated {path} in {(time.perf_counter() - start) * 1000:.0f} ms.")
            one_is_done.set()

        pages = [path for path, readers in list(self.open_pages.items()) if readers]
        threads = [threading.Thread(target=update_page, args=[path], daemon=True) for path in pages]
        for thread in threads:
            thread.start()
        # The next change waits, or constant changes would let no page finish. It does not wait for a straggler,
        # nor long for a service.
        for thread in threads:
            while not (edition.is_blocked(_SLOW_PAGE_SECONDS) or one_is_done.wait(_POLL_SECONDS)):
                pass
            thread.join(0 if edition.is_blocked(_SLOW_PAGE_SECONDS) else _SLOW_PAGE_SECONDS)
        with self._lock:
            if edition is self.revision:
                self._rest = threading.Timer(
                    _FULL_BUILD_DELAY_SECONDS * (5 if others_wait else 1), self._build, (edition, None)
                )
                self._rest.daemon = True
                self._rest.start()

    def has_pages_in(self, folder: str) -> bool:
        """Whether a program of an outer folder has pages there."""
        if not (whole := self.whole):
            return False
        inside = (path for path in whole[1].pages if path.casefold().startswith(f"{folder.casefold()}/"))
        holders = {name for path in inside for name in programs_at(path, whole[0].builder().paths)[:1]}
        return any(len(folder_for_name(name)) < len(folder) for name in holders)

    def notify(self) -> None:
        for listener in list(self.listeners):
            listener()

    def start(self) -> None:
        """Build the whole site. If that is slow, it goes on while single pages are made as they are asked for."""
        thread = threading.Thread(target=self._build, args=[self.revision, None], daemon=True)
        thread.start()
        end = time.monotonic() + _STARTUP_SECONDS
        while thread.is_alive() and time.monotonic() < end and not self.revision.is_blocked(_STARTUP_SERVICE_SECONDS):
            thread.join(_POLL_SECONDS)

    def close(self) -> None:
        self._is_closed = True
        self._stop_resting()
        self.revision.close()

    def _stop_resting(self) -> None:
        if self._rest:
            self._rest.cancel()

    def _own_fault(self, path: str) -> str | None:
        return next((self.errors.texts.get(name) for name in programs_at(path, self._programs)), None)

    def _build(self, edition: Revision, only: str | None) -> bool:
        site, faults, found = None, {_WHOLE_SITE: ""}, dict[str, list[DmError]]()
        try:
            assembly = edition.builder()
            site, found, _ = assembly.build_page(only) if only else assembly.build_all()
            faults |= {name: str(DmErrors(errors)) for name, errors in found.items()}
        except (DmError, DmErrors) as fault:
            faults[_WHOLE_SITE] = str(fault)
        except Exception:
            # The server outlives a fault in dmgen itself, so that the next change gets its chance.
            faults[_WHOLE_SITE] = f"dmgen failed:\n{traceback.format_exc()}"
        with self._lock:
            if self._is_closed or edition is not self.revision or (only and self.whole and self.whole[0] is edition):
                return False
            self.errors.record(faults, is_whole=only is None)
            self._denied |= {name: denies_access(errors) for name, errors in found.items() if errors}
            if site:
                self.withdraw_if_revoked()
                self._programs, self._permissions = assembly.paths.keys(), edition.permissions
                self._publish(edition, site, only)
        self.notify()
        return site is not None and (only is None or only in site.files)

    def _publish(self, edition: Revision, site: Site, only: str | None) -> None:
        # While it is watched, a program that fails keeps its last good pages.
        keeps_last_good = self._options.watch and bool(self.errors.texts)
        if only:
            self._files |= site.files
            self._outdated -= site.files.keys()
            if only in site.files or only in self._files:
                self._newer[only] = edition.number
            if only not in site.files and not (keeps_last_good and self._own_fault(only)):
                self._files.pop(only, None)
            return
        # A page that was opened a moment ago may still ask for data that the whole site names otherwise.
        earlier = {path: data for path, data in self._files.items() if HASHED_ASSET.fullmatch(path)}
        kept = {path: data for path, data in earlier.items() if path not in self._outdated or keeps_last_good}
        self._outdated = kept.keys() - site.files.keys()
        if keeps_last_good:
            kept |= {path: data for path, data in self._files.items() if self._own_fault(path)}
        self._withdrawn = set()
        self._files, self._newer, self.whole = kept | site.files, {}, (edition, site)
        if edition.run:
            edition.run.steps.save_history()
