"""The site that anonymous viewers share, which is held in memory and rebuilt when the project changes.

After a change, the pages that are open in a browser are rebuilt at once. The full build follows when changes pause.
"""

from __future__ import annotations

import re
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Set
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dmgen.errors import AccessDenied, DmError, DmErrors
from dmgen.project.project import Project, ProjectOptions
from dmgen.project.run import ProjectRun
from dmgen.server.live.permissions import PermissionSnapshot
from dmgen.server.live.site_builder import SiteBuilder, programs_at
from dmgen.site.output import Site
from dmgen.site.routes import folder_for_name
from dmgen.state.accounts import TOKEN_USER
from dmgen.threads import start_threads

# The path of a file whose name holds a hash of its content.
HASHED_ASSET = re.compile(r"assets/[^/]+-[0-9a-f]{12}\.\w+")
# The full build waits this long after a change, so that it does not slow the open pages of the next change.
_FULL_BUILD_DELAY_SECONDS = 0.4
_SLOW_PAGE_SECONDS = 2
# How long start-up waits for the first build, and how long it waits while a service blocks that build.
_STARTUP_SECONDS, _STARTUP_SERVICE_SECONDS = 5, 1
_POLL_SECONDS = 0.05
# Takes the place of a program's name for an error that belongs to no single program.
_WHOLE_SITE = ""


class PageStatus(NamedTuple):
    """The event that an open page receives: the newest revision that it can load, and any error to show over it."""

    revision: int
    error: str | None


class Revision:
    """The project between one change and the next. Its page builds and its full build share one run's queries."""

    def __init__(self, number: int, root: Path, options: ProjectOptions) -> None:
        self.number = number
        self.run: ProjectRun | None = None
        self.permissions: PermissionSnapshot | None = None
        self._root = root
        self._options = options
        self._builder: SiteBuilder | DmError | DmErrors | None = None
        self._lock = threading.Lock()

    def builder(self) -> SiteBuilder:
        """Return the builder, which is created on first use. Raise any error that affects the whole project."""
        with self._lock:
            if self._builder is None:
                try:
                    self.run = run = ProjectRun(Project(self._root, self._options))
                    # The engine starts while the tables load.
                    threading.Thread(target=lambda: run.queries.engine).start()
                    self.permissions = PermissionSnapshot(run)
                    self._builder = SiteBuilder(run)
                except (DmError, DmErrors) as error:
                    self._builder = error
        if isinstance(self._builder, Exception):
            raise self._builder
        return self._builder

    def program_at(self, path: str) -> tuple[str | None, str]:
        """Return the program that a path belongs to, and its owner. A path outside any program is the project's."""
        with suppress(DmError, DmErrors):
            builder = self.builder()
            for name in programs_at(path, builder.paths):
                return name, builder.owner(name)
        return None, TOKEN_USER

    def is_blocked(self, seconds: float) -> bool:
        """Return whether the run has been waiting for a service for this many seconds."""
        return self.run is not None and self.run.waits.is_blocked(seconds)

    def close(self) -> None:
        with self._lock:
            if self.run:
                self.run.close()


class _BuildError(NamedTuple):
    text: str
    is_access_denied: bool = False
    # Building a single page may not reproduce an error that the full build found, so only a full build clears it.
    needs_full_build: bool = False


class SiteSnapshot(NamedTuple):
    """The whole state of the public site. It is immutable, so any thread can read it without a lock."""

    files: Mapping[str, bytes] = {}
    # The permissions that the files were built with.
    permissions: PermissionSnapshot | None = None
    programs: Collection[str] = ()
    # By program: the errors that have not been fixed.
    errors: Mapping[str, _BuildError] = {}
    # The revision and the output of the last full build.
    full_revision: Revision | None = None
    full_site: Site | None = None
    # The revision number of each page that was built since the last full build.
    page_revisions: Mapping[str, int] = {}
    # Hashed assets that the last full build did not produce. The next one drops them.
    outdated_assets: Set[str] = frozenset()
    # Hashed assets that were dropped since the last full build, because a permission was revoked.
    withdrawn_assets: Set[str] = frozenset()

    def status(self, path: str) -> PageStatus:
        revision = self.page_revisions.get(path, self.full_revision.number if self.full_revision else -1)
        error = self.program_error(path) or self.errors.get(_WHOLE_SITE)
        return PageStatus(revision, error.text if error else None)

    def program_error(self, path: str) -> _BuildError | None:
        """Return the error of the program that this path belongs to."""
        return next((self.errors.get(name) for name in programs_at(path, self.programs)), None)

    def with_errors(self, results: Mapping[str, _BuildError | None], *, is_full_build: bool) -> SiteSnapshot:
        """Apply a build's results, which have an error or None for each program that it ran."""
        earlier = {} if is_full_build else self.errors
        errors = {name: error for name, error in earlier.items() if name not in results or error.needs_full_build}
        for name, error in results.items():
            if error:
                old = self.errors.get(name)
                errors[name] = old if old and old.text == error.text else error._replace(needs_full_build=is_full_build)
        return self._replace(errors=errors)

    def with_page(self, revision: Revision, site: Site, path: str, *, keep_last_good: bool) -> SiteSnapshot:
        """Add the files from the build of one page. The page is removed if the build did not produce it."""
        files = {**self.files, **site.files}
        page_revisions = {**self.page_revisions, path: revision.number} if path in files else self.page_revisions
        if path not in site.files and not (keep_last_good and self.program_error(path)):
            files.pop(path, None)
        outdated = {each for each in self.outdated_assets if each not in site.files}
        return self._replace(files=files, page_revisions=page_revisions, outdated_assets=outdated)

    def with_full_site(self, revision: Revision, site: Site, *, keep_last_good: bool) -> SiteSnapshot:
        """Replace the files with those of a full build."""
        # A page that was opened just before may still request its data, so old assets stay for one more build.
        expired = () if keep_last_good else self.outdated_assets
        old = {path: data for path, data in self.files.items() if HASHED_ASSET.fullmatch(path) and path not in expired}
        last_good = {path: data for path, data in self.files.items() if keep_last_good and self.program_error(path)}
        return self._replace(
            files=old | last_good | site.files,
            full_revision=revision,
            full_site=site,
            page_revisions={},
            outdated_assets=old.keys() - site.files.keys(),
            withdrawn_assets=frozenset(),
        )

    def without_revoked_files(self) -> SiteSnapshot:
        """Return this snapshot, or one with no files at all if a permission that they relied on has been revoked."""
        if not (self.permissions and self.permissions.is_revoked()):
            return self
        withdrawn = {*self.withdrawn_assets, *filter(HASHED_ASSET.fullmatch, self.files)}
        return self._replace(files={}, permissions=None, withdrawn_assets=withdrawn)


class PublicSite:
    """Builds the public site, and publishes each result by replacing `snapshot` under one lock."""

    def __init__(self, root: Path, options: ProjectOptions, log: Callable[[str], None]) -> None:
        self.snapshot = SiteSnapshot()
        # The numbers start from the clock, so that an open page sees a restarted server's revision as new.
        self.revision = Revision(time.time_ns() // 1000, root, options)
        # Each is called, on any thread, when the status of a page may have changed.
        self.listeners: set[Callable[[], None]] = set()
        # By path: the number of browser tabs that show the page.
        self.open_pages: Counter[str] = Counter()
        self._root = root
        self._options = options
        self._log = log
        self._lock = threading.Lock()
        self._full_build_timer: threading.Timer | None = None
        self._is_closed = False

    def start(self) -> None:
        """Start the first full build and wait briefly. If it is slow, single pages are built on request meanwhile."""
        thread = threading.Thread(target=self._build, args=[self.revision, None], daemon=True)
        thread.start()
        end = time.monotonic() + _STARTUP_SECONDS
        while thread.is_alive() and time.monotonic() < end and not self.revision.is_blocked(_STARTUP_SERVICE_SECONDS):
            thread.join(_POLL_SECONDS)

    def close(self) -> None:
        self._is_closed = True
        self._cancel_full_build()
        self.revision.close()

    def snapshot_with(self, path: str) -> SiteSnapshot | None:
        """Return a snapshot in which this page is current, or None if a change interrupted the page's build."""
        revision, snapshot = self.revision, self.snapshot
        if snapshot.status(path).revision >= revision.number:
            return snapshot
        self._build(revision, path)
        return self.snapshot if revision is self.revision else None

    def file(self, path: str) -> bytes | None:
        """Return a file's content. A withdrawn asset may still be public, so a full build runs first to find out."""
        snapshot = self.snapshot
        if path in snapshot.withdrawn_assets and path not in snapshot.files:
            self._build(self.revision, None)
        return self.snapshot.files.get(path)

    def has_pages_in(self, folder: str) -> bool:
        """Return whether a program of an outer folder has pages in this folder."""
        snapshot = self.snapshot
        if not (snapshot.full_revision and snapshot.full_site):
            return False
        inside = (path for path in snapshot.full_site.pages if path.casefold().startswith(f"{folder.casefold()}/"))
        programs = {name for path in inside for name in programs_at(path, snapshot.full_revision.builder().paths)[:1]}
        return any(len(folder_for_name(name)) < len(folder) for name in programs)

    def withdraw_if_revoked(self) -> bool:
        """Drop every file if anonymous viewers have lost a permission that it relied on. Return whether it did so."""
        with self._lock:
            before, self.snapshot = self.snapshot, self.snapshot.without_revoked_files()
            return self.snapshot is not before

    def new_revision(self) -> Revision:
        """Record that the project has changed. Every page that is requested from here on reflects the change."""
        with self._lock:
            old, new = self.revision, Revision(self.revision.number + 1, self._root, self._options)
            self.revision = new
            self._cancel_full_build()
        threading.Thread(target=old.close, daemon=True).start()
        self.notify()
        return new

    def update(self, revision: Revision, *, viewer_pages_are_open: bool) -> None:
        """Rebuild the open pages and schedule the full build, which is put off longer if viewers' pages rebuild too."""
        start, one_is_done = time.perf_counter(), threading.Event()

        def update_page(path: str) -> None:
            try:
                if self._build(revision, path):
                    self._log(f"Updated {path} in {(time.perf_counter() - start) * 1000:.0f} ms.")
            finally:
                one_is_done.set()

        # Waiting here delays the next change, or constant changes would let no page finish. The wait is bounded for
        # a page that is much slower than the others, and for a service that does not respond.
        for thread in start_threads(update_page, list(self.open_pages)):
            while not (revision.is_blocked(_SLOW_PAGE_SECONDS) or one_is_done.wait(_POLL_SECONDS)):
                pass
            thread.join(0 if revision.is_blocked(_SLOW_PAGE_SECONDS) else _SLOW_PAGE_SECONDS)
        delay = _FULL_BUILD_DELAY_SECONDS * (5 if viewer_pages_are_open else 1)
        with self._lock:
            if revision is self.revision:
                self._full_build_timer = threading.Timer(delay, self._build, (revision, None))
                self._full_build_timer.daemon = True
                self._full_build_timer.start()

    def notify(self) -> None:
        for listener in list(self.listeners):
            listener()

    def _cancel_full_build(self) -> None:
        if self._full_build_timer:
            self._full_build_timer.cancel()

    def _build(self, revision: Revision, path: str | None) -> bool:
        """Build one page, or the whole site if `path` is None. Return whether it was built and published."""
        site, results = _try_build(revision, path)
        with self._lock:
            if self._is_closed or revision is not self.revision or (path and self.snapshot.full_revision is revision):
                return False
            snapshot = self.snapshot.with_errors(results, is_full_build=path is None)
            self._log_error_changes(self.snapshot.errors, snapshot.errors)
            self.snapshot = self._with_files(snapshot, revision, site, path) if site else snapshot
            if site and not path and revision.run:
                revision.run.steps.save_history()
        self.notify()
        return site is not None and (path is None or path in site.files)

    def _with_files(self, snapshot: SiteSnapshot, revision: Revision, site: Site, path: str | None) -> SiteSnapshot:
        # The old files are checked against their own permissions, before the new ones take their place.
        snapshot = snapshot.without_revoked_files()
        snapshot = snapshot._replace(programs=revision.builder().paths.keys(), permissions=revision.permissions)
        # Under --watch, a program that fails keeps its last good pages.
        keep_last_good = self._options.watch and bool(snapshot.errors)
        if path:
            return snapshot.with_page(revision, site, path, keep_last_good=keep_last_good)
        return snapshot.with_full_site(revision, site, keep_last_good=keep_last_good)

    def _log_error_changes(self, old: Mapping[str, _BuildError], new: Mapping[str, _BuildError]) -> None:
        for text in dict.fromkeys(error.text for name, error in new.items() if error != old.get(name)):
            self._log(text)
        if old and not new:
            self._log("The error is fixed.")


def denies_access(errors: Iterable[DmError]) -> bool:
    return any(isinstance(error, AccessDenied) for error in errors)


def _try_build(revision: Revision, path: str | None) -> tuple[Site | None, dict[str, _BuildError | None]]:
    """Return the output, unless the whole build failed, and an error or None for each program that ran."""
    try:
        site, errors, _ = revision.builder().build_page(path) if path else revision.builder().build_all()
    except (DmError, DmErrors) as error:
        return None, {_WHOLE_SITE: _BuildError(str(error))}
    except Exception:
        # The server survives a bug in dmgen itself, since the next change may avoid it.
        return None, {_WHOLE_SITE: _BuildError(f"dmgen failed:\n{traceback.format_exc()}")}
    failed = {name: _BuildError(str(DmErrors(each)), denies_access(each)) for name, each in errors.items() if each}
    return site, {name: failed.get(name) for name in [_WHOLE_SITE, *errors]}
