"""The interface between the catalog and the services that own its tables."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, MutableMapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from dmgen.cache.store import CacheStore
from dmgen.catalog.access.users import ANONYMOUS, User
from dmgen.errors import DmError
from dmgen.formats.request import Progress, ReadRequest
from dmgen.settings.project import ProjectSettings
from dmgen.settings.service import ReadSettings, TableSettings

if TYPE_CHECKING:
    import pyarrow as pa

    from dmgen.formats.parsed_table import ParsedTable

# Gives the first four fields of a Source, from a table's name within its service.
SourceFields = Callable[[str], tuple[str, TableSettings, str, "SourceContext"]]


class UnavailableError(DmError):
    """A service is slow or down. Unlike most faults of a source, this one quotes none of its data."""


class SourceContext(NamedTuple):
    """What all the sources of one build share."""

    root: Path
    timezone: str
    store: CacheStore
    offline: bool
    report_progress: Callable[[str], None] | None
    settings: ProjectSettings = ProjectSettings()
    user: User = ANONYMOUS
    # Where a process that serves many requests keeps each service's running code, so that its state lasts.
    running_services: MutableMapping[str, Any] | None = None
    # Whether the user is a server's viewer, who must not read the text of a service's exceptions.
    hides_exceptions: bool = False


class SourceRows(NamedTuple):
    parsed: ParsedTable
    # Of the rows that were really read, should the source have changed since it was last asked.
    version: str
    # Whether they were read from the source now, and not taken from the cache.
    is_fresh: bool


@dataclass
class Source(ABC):
    """Where one table's rows come from. It lives for one build."""

    id: str
    settings: TableSettings
    # Where its settings go, such as "[tables.stats] in sources/Trans/service.toml".
    settings_location: str
    context: SourceContext

    # Whether only asking again can show a change.
    is_polled = False
    # Whether `version` reads rows, so that its faults may quote them.
    version_reads_rows = False

    @abstractmethod
    def version(self) -> str:
        """A key that changes whenever the rows do, found as cheaply as the source allows."""

    @abstractmethod
    def rows(self) -> SourceRows: ...

    @abstractmethod
    def origin(self) -> str:
        """What a page may say of it."""

    def cheap_version(self) -> str | None:
        """`version`, if it can be told without reading the rows."""
        return None if self.version_reads_rows else self.version()

    def arrow_table(self) -> pa.Table | None:
        """Its rows, if they arise as Arrow and so can be passed on without a copy in the cache."""
        return None

    def watched_paths(self) -> list[Path]:
        return []

    def read_request(self, settings: ReadSettings, size: int = 0) -> ReadRequest:
        progress = Progress(self.context.report_progress, f"reading {self.id}", size)
        return ReadRequest(
            self.id, settings, self.settings_location, self.context.timezone, self.context.store, progress
        )


@dataclass
class BrokenSource(Source):
    """Stands for tables that cannot be listed or read, so that only the programs that use them fail."""

    error: DmError

    version_reads_rows = True

    def version(self) -> str:
        raise self.error

    def rows(self) -> SourceRows:
        raise self.error

    def origin(self) -> str:
        raise self.error


class DuplicateSource(BrokenSource):
    """Two sources with one ID."""


class ServiceProvider(ABC):
    """A service, as the catalog sees it."""

    @abstractmethod
    def sources(self, table_id: str | None = None) -> dict[str, Source]:
        """The tables that it has for the user, by ID. Given an ID, it may leave out others that take work to find."""

    def is_quick_to_list(self) -> bool:
        """Whether listing its tables runs none of its code, and asks no other process."""
        return True

    def messages(self) -> Collection[str]:
        """Those that the user may send."""
        return ()

    def send(self, message: str, arguments: Mapping[str, object]) -> object:
        """The reply to one of `messages`, within its time limit: a plain value, or an Arrow table."""
        raise NotImplementedError

    def watched_paths(self) -> list[Path]:
        return []

    def polled_ids(self) -> list[str]:
        return []


class ServiceBackend(ServiceProvider):
    """Code or another process, which gives a folder's service more tables, and its messages."""

    # Whether a table that this user lacks may be there for another.
    lists_per_user = True
