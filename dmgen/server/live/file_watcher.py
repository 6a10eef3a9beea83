"""Watches files and folders, and reports each burst of writes as one change."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

# How long to wait for more events: after a finished write, and after a write to a file that is still open.
_SETTLE_SECONDS = 0.008 if sys.platform == "linux" else 0.1
_OPEN_FILE_SECONDS = 1.0 if sys.platform == "linux" else 0.1
_OPEN_LOG_SECONDS = 0.05
_MAX_WAIT_SECONDS = 2.0
# Editors' temporary files, and SQLite's lock and journal files. Even reading a database writes to its `-shm` file.
_IGNORED_SUFFIXES = ("~", ".swp", ".swx", ".tmp", "-shm", "-journal")
_EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileClosedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
]


class FileWatcher(events.FileSystemEventHandler):
    """Calls `on_change` on its own thread once writes settle. Changes during that call lead to one more call."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._observer = Observer()
        self._paths: list[Path] = []
        # By folder and whether the watch is recursive.
        self._watches: dict[tuple[Path, bool], ObservedWatch] = {}
        # A removed folder needs a new watch if it comes back.
        self._removed_folders: set[Path] = set()
        self._watches_lock = threading.Lock()
        self._pending = threading.Condition()
        # By changed file: the time at which it counts as completely written.
        self._due: dict[str, float] = {}
        self._first_change = 0.0
        # The size and modification time of each SQLite write-ahead log, when it was last seen.
        self._wal_states: dict[Path, tuple[int, int]] = {}
        self._observer.start()
        threading.Thread(target=self._run, daemon=True).start()

    def watch(self, paths: Iterable[Path]) -> None:
        """Replace the watched files and folders with these. They need not exist yet."""
        with self._watches_lock:
            self._paths = list(paths)
            wanted = set()
            for path in self._paths:
                with suppress(OSError):
                    wanted.add((next((folder for folder in path.parents if folder.is_dir()), path), False))
                    if path.is_dir():
                        wanted.add((path, True))
            for key in self._watches.keys() - wanted:
                self._unwatch(key)
            for folder, recursive in wanted - self._watches.keys():
                with suppress(FileNotFoundError, PermissionError):
                    watch = self._observer.schedule(self, str(folder), recursive=recursive, event_filter=_EVENTS)
                    self._watches[folder, recursive] = watch

    def report_change(self) -> None:
        """Report a change of something other than a file."""
        self._schedule("", 0)

    def stop(self) -> None:
        self._observer.stop()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        paths = [Path(str(path)) for path in (event.src_path, event.dest_path) if path]
        if isinstance(event, events.FileClosedEvent):
            self._on_closed(str(paths[0]))
            return
        if isinstance(event, events.DirDeletedEvent | events.DirMovedEvent):
            self._removed_folders.add(paths[0])
        is_open = isinstance(event, events.FileCreatedEvent | events.FileModifiedEvent)
        if isinstance(event, events.FileCreatedEvent):
            # A file that is moved in is complete, and gets no close event. A new file gets an event for each write.
            with suppress(OSError):
                is_open = paths[0].stat().st_size == 0
        for path in filter(self._is_relevant, paths):
            # A server never closes its log, and the log parser skips a half-written line anyway.
            delay = _OPEN_LOG_SECONDS if ".log" in path.name or path.suffix == ".xlog" else _OPEN_FILE_SECONDS
            self._schedule(str(path), delay if is_open else _SETTLE_SECONDS)

    def _is_relevant(self, path: Path) -> bool:
        if path.name.endswith(_IGNORED_SUFFIXES) or "__pycache__" in path.parts:
            return False
        is_watched = any(path.is_relative_to(each) or each.is_relative_to(path) for each in self._paths)
        return is_watched and (not path.name.endswith("-wal") or self._has_new_commits(path))

    def _has_new_commits(self, wal: Path) -> bool:
        """Return whether a SQLite write-ahead log was written. A reader only creates an empty one and removes it."""
        try:
            status = wal.stat()
        except OSError:
            return False
        earlier, self._wal_states[wal] = self._wal_states.get(wal), (status.st_size, status.st_mtime_ns)
        return status.st_size > 0 and earlier != self._wal_states[wal]

    def _on_closed(self, name: str) -> None:
        """End the wait for a file that was written. Closing a file is not itself a change."""
        with self._pending:
            if name in self._due:
                self._schedule(name, _SETTLE_SECONDS)

    def _unwatch(self, key: tuple[Path, bool]) -> None:
        with suppress(KeyError):
            self._observer.unschedule(self._watches.pop(key))

    def _schedule(self, name: str, seconds: float) -> None:
        with self._pending:
            if not self._due:
                self._first_change = time.monotonic()
            self._due[name] = time.monotonic() + seconds
            self._pending.notify()

    def _run(self) -> None:
        while True:
            with self._pending:
                self._pending.wait_for(lambda: self._due)
                deadline = self._first_change + _MAX_WAIT_SECONDS
                while (remaining := min(max(self._due.values()), deadline) - time.monotonic()) > 0:
                    self._pending.wait(remaining)
                self._due.clear()
            with self._watches_lock:
                removed, self._removed_folders = self._removed_folders, set()
                for key in [key for key in self._watches if key[0] in removed]:
                    self._unwatch(key)
            self.watch(self._paths)
            self._on_change()
