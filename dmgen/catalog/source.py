"""The interface between the catalog and the services that own its tables."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from dmgen.cache.store import Store
from dmgen.errors import DmError
from dmgen.formats.request import Progress, Request
from dmgen.settings.service import Reading, TableSettings

if TYPE_CHECKING:
    from dmgen.formats.parsed import Parsed


class Context(NamedTuple):
    """What all the sources of one build share."""

    root: Path
    timezone: str
    store: Store
    offline: bool
    tell: Callable[[str], None] | None


class Rows(NamedTuple):
    parsed: Parsed
    # Of the rows that were really read, should the source have changed since it was last asked.
    version: str
    # Whether they were read from the source now, and not taken from the cache.
    fresh: bool


@dataclass
class Source(ABC):
    """Where one table's rows come from. It lives for one build."""

    id: str
    settings: TableSettings
    # Where its settings go, such as "[tables.stats] in sources/Trans/service.toml".
    home: str
    context: Context

    # Whether only asking again can show a change.
    polled = False

    @abstractmethod
    def version(self) -> str:
        """A key that changes whenever the rows do, found as cheaply as the source allows."""

    @abstractmethod
    def rows(self) -> Rows: ...

    @abstractmethod
    def origin(self) -> str:
        """What a page may say of it."""

    def watched_paths(self) -> list[Path]:
        return []

    def request(self, settings: Reading, size: int = 0) -> Request:
        progress = Progress(self.context.tell, f"reading {self.id}", size)
        return Request(self.id, settings, self.home, self.context.timezone, self.context.store, progress)


@dataclass
class Broken(Source):
    """Stands for tables that cannot be listed or read, so that only the programs that use them fail."""

    error: DmError

    def version(self) -> str:
        raise self.error

    def rows(self) -> Rows:
        raise self.error

    def origin(self) -> str:
        raise self.error


class Clash(Broken):
    """Two sources with one ID."""


class Provider(ABC):
    """A service, as the catalog sees it."""

    @abstractmethod
    def sources(self, table_id: str | None = None) -> dict[str, Source]:
        """Its tables by ID. Given an ID, it may leave out others that take work to find."""

    def watched_paths(self) -> list[Path]:
        return []

    def polled_ids(self) -> list[str]:
        return []
