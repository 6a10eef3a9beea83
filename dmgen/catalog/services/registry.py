"""Finds a project's services by name. Each is started only when it is needed, and none waits for another."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from dmgen.catalog.access.guarded_files import GuardedFiles
from dmgen.catalog.services.dispatch import BUILTIN_SERVICES, builtin_service, installed_services
from dmgen.catalog.services.folder import FolderService
from dmgen.catalog.source import ServiceProvider, Source, SourceContext
from dmgen.catalog.sources.discovery import normalize_name, visible_entries
from dmgen.plan.types import matching_names
from dmgen.threads import map_in_threads, start_threads

T = TypeVar("T")

_BLOCKED_SECONDS = 1.0
_POLL_SECONDS = 0.05
_LISTING_SECONDS = 3


class WaitTracker:
    """Tracks how long threads have been waiting for services, so that a server can go on without a slow one."""

    def __init__(self) -> None:
        self._starts: list[float] = []

    @contextmanager
    def waiting(self) -> Iterator[None]:
        self._starts.append(start := time.monotonic())
        try:
            yield
        finally:
            self._starts.remove(start)

    def is_blocked(self, seconds: float = _BLOCKED_SECONDS) -> bool:
        """Return whether some thread has been waiting for longer than this."""
        return any(time.monotonic() - start > seconds for start in self._starts[:1])

    def finished(self, work: Callable[[str], object], names: Iterable[str], seconds: float) -> list[str]:
        """Run `work` for all the names at once, and return those for which it has ended.

        After `seconds`, this stops waiting if a service is what blocks the rest. Results and errors are dropped.
        """
        names = list(names)
        threads = start_threads(work, names)
        earliest_end = time.monotonic() + seconds
        for thread in threads:
            while thread.is_alive() and not (time.monotonic() > earliest_end and self.is_blocked()):
                thread.join(_POLL_SECONDS)
        return [name for name, thread in zip(names, threads, strict=True) if not thread.is_alive()]


class ServiceRegistry:
    """The services of one catalog: built-in ones, folders under sources/ and installed packages. It is thread-safe."""

    def __init__(self, context: SourceContext) -> None:
        self._context = context
        self._folder = context.root / "sources"
        self.waits = WaitTracker()
        self._guarded_files = GuardedFiles(self._folder)
        self._providers: dict[str, ServiceProvider] = {}
        self._locks: dict[str, threading.RLock] = {}

    @cached_property
    def folders(self) -> dict[str, Path]:
        entries = visible_entries(self._folder) if self._folder.is_dir() else []
        return {normalize_name(entry.name): Path(entry.path) for entry in entries if entry.is_dir()}

    def names(self) -> list[str]:
        return sorted({*self._local_names(), *installed_services()})

    def owners(self, table_id: str, *, loosely: bool = False) -> list[str]:
        """Return the services whose names start this table ID. `loosely` ignores letter case and outer spaces."""
        fold: Callable[[str], str] = (lambda text: text.strip().casefold()) if loosely else str

        def matching(names: Iterable[str]) -> list[str]:
            return [name for name in names if fold(table_id).startswith(fold(f"{name}."))]

        # Searching the installed packages takes as long as a small build.
        return matching(self._local_names()) or matching(installed_services())

    def find_name(self, name: str) -> str | None:
        """Return the exact name of the service that a user means by this one."""
        return next(iter(matching_names(name, self.owners(f"{name.strip()}.", loosely=True))), None)

    def provider(self, name: str) -> ServiceProvider:
        return self._providers.get(name) or self._providers.setdefault(name, self._create_provider(name))

    def call(self, name: str, function: Callable[[ServiceProvider], T]) -> T:
        """Call a function on a service under its lock, so that the service computes its listing only once."""
        with self._locks.setdefault(name, threading.RLock()):
            provider = self.provider(name)
            with nullcontext() if provider.is_quick_to_list() else self.waits.waiting():
                return function(provider)

    def sources(self, names: Iterable[str], table_id: str | None = None) -> dict[str, Source]:
        found = map_in_threads(lambda name: self.call(name, lambda provider: provider.sources(table_id)), names)
        return {key: source for sources in found for key, source in sources.items()}

    def responsive_names(self) -> list[str]:
        """Return the services that list their tables within a few seconds."""
        return self.waits.finished(lambda name: self.sources([name]), self.names(), _LISTING_SECONDS)

    def _local_names(self) -> list[str]:
        return list(dict.fromkeys([*BUILTIN_SERVICES, *self.folders]))

    def _create_provider(self, name: str) -> ServiceProvider:
        if name in BUILTIN_SERVICES and name not in self.folders:
            return builtin_service(name, self._context)
        return FolderService(self.folders.get(name, self._folder / name), self._context, self._guarded_files)
