"""The services of a project, by name. Each is asked only when it is needed, and waits for no other."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from dmgen.catalog.access.guarded_files import GuardedFiles
from dmgen.catalog.services.builtin import VegaService
from dmgen.catalog.services.folder import FolderService, installed_services
from dmgen.catalog.source import ServiceProvider, Source, SourceContext
from dmgen.catalog.sources.discovery import normalize_name, visible_entries
from dmgen.plan.types import matching_names
from dmgen.threads import map_in_threads, start_threads

T = TypeVar("T")

_BLOCKED_SECONDS = 1.0
_POLL_SECONDS = 0.05


class WaitTracker:
    """Threads may share it."""

    def __init__(self) -> None:
        self._starts: list[float] = []

    @contextmanager
    def waiting(self) -> Iterator[None]:
        self._starts.append(start := time.monotonic())
        try:
            yield
        finally:
            self._starts.remove(start)

    def is_blocked(self, patience: float = _BLOCKED_SECONDS) -> bool:
        return any(time.monotonic() - start > patience for start in self._starts[:1])

    def finished(self, work: Callable[[str], object], names: Iterable[str], seconds: float) -> list[str]:
        """Does the work for all at once, and gives those that no service holds up for longer than this.

        The work must keep its own outcome: its result and its fault are dropped.
        """
        names = list(names)
        threads = start_threads(work, names)
        soonest = time.monotonic() + seconds
        for thread in threads:
            while thread.is_alive() and not (time.monotonic() > soonest and self.is_blocked()):
                thread.join(_POLL_SECONDS)
        return [name for name, thread in zip(names, threads, strict=True) if not thread.is_alive()]


_LISTING_SECONDS = 3


class ServiceRegistry:
    """Threads may share it."""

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
        """The services whose names start this ID."""

        fold: Callable[[str], str] = (lambda text: text.strip().casefold()) if loosely else str

        def among(names: Iterable[str]) -> list[str]:
            return [name for name in names if fold(table_id).startswith(fold(f"{name}."))]

        # Looking through the installed packages takes as long as a small build.
        return among(self._local_names()) or among(installed_services())

    def find_name(self, written: str) -> str | None:
        owners = self.owners(f"{written.strip()}.", loosely=True)
        return next(iter(matching_names(written, owners)), None)

    def provider(self, name: str) -> ServiceProvider:
        if name not in self._providers:
            self._providers.setdefault(name, self._create_provider(name))
        return self._providers[name]

    def call(self, name: str, question: Callable[[ServiceProvider], T]) -> T:
        """For what a service works out once and keeps."""
        with self._locks.setdefault(name, threading.RLock()):
            provider = self.provider(name)
            with nullcontext() if provider.is_quick_to_list() else self.waits.waiting():
                return question(provider)

    def sources(self, names: Iterable[str], table_id: str | None = None) -> dict[str, Source]:
        found = map_in_threads(lambda name: self.call(name, lambda provider: provider.sources(table_id)), names)
        return {key: source for sources in found for key, source in sources.items()}

    def responsive_names(self) -> list[str]:
        """Those that list their tables soon, for a list that is better short than late."""
        return self.waits.finished(lambda name: self.sources([name]), self.names(), _LISTING_SECONDS)

    def _local_names(self) -> list[str]:
        return list(dict.fromkeys(["Vega", "User", *self.folders]))

    def _create_provider(self, name: str) -> ServiceProvider:
        if name == "User":
            from dmgen.catalog.services.builtin import UploadService

            uploads = UploadService(self._context, *self._context.user)
            return (
                _FolderWithUploads(self.folders[name], self._context, self._guarded_files, uploads)
                if name in self.folders
                else uploads
            )
        if name == "Vega" and name not in self.folders:
            return VegaService(self._context)
        return FolderService(self.folders.get(name, self._folder / name), self._context, self._guarded_files)


class _FolderWithUploads(FolderService):
    """A project's own sources/User, whose tables no upload can stand in for."""

    def __init__(self, folder: Path, context: SourceContext, claims: GuardedFiles, uploads: ServiceProvider) -> None:
        super().__init__(folder, context, claims)
        self._uploads = uploads

    def sources(self, table_id: str | None = None) -> dict[str, Source]:
        return self._uploads.sources(table_id) | super().sources(table_id)
