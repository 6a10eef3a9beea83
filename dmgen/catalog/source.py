"""The interfaces between the catalog, the services that own tables, and the sources of their rows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, MutableMapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from dmgen.cache.store import CacheStore
from dmgen.catalog.access.users import ANONYMOUS, User
from dmgen.catalog.selection import EVERYTHING, Selection
from dmgen.errors import DmError
from dmgen.formats.request import Progress, ReadRequest
from dmgen.settings.project import ProjectSettings
from dmgen.settings.service import ReadSettings, ServiceSettings, TableSettings
from dmgen.threads import OnceCache

if TYPE_CHECKING:
    import pyarrow as pa

    from dmgen.formats.parsed_table import ParsedTable

# Given a table's name within its service, returns the ID, settings, settings location and context for its `Source`.
SourceFields = Callable[[str], tuple[str, TableSettings, str, "SourceContext"]]


class UnavailableError(DmError):
    """A source is slow or down. The message quotes none of its data, so it is never redacted."""


class SourceContext(NamedTuple):
    """The settings, cache and user that all the sources of one catalog share."""

    root: Path
    timezone: str
    store: CacheStore
    offline: bool
    report_progress: Callable[[str], None] | None
    settings: ProjectSettings = ProjectSettings()
    user: User = ANONYMOUS
    # Where `dmgen service` holds each service's loaded code, so that its state lasts from one request to the next.
    running_services: MutableMapping[str, Any] | None = None
    # Whether the user is a server's viewer, who must not see the text of a service's exceptions.
    hides_exceptions: bool = False
    # The time of the build, which default ranges count back from. None stands for the clock's.
    now: datetime | None = None


class SourceRows(NamedTuple):
    """The result of reading a source."""

    parsed: ParsedTable
    # The version of these rows, which is newer than `Source.version` was if the source changed in between.
    version: str
    # Whether they were read from the source now, and not taken from the cache.
    is_fresh: bool
    # For a source that gave only a part of its table: that part, and the columns of the whole.
    selection: Selection = EVERYTHING
    all_columns: pa.Schema | None = None

    @property
    def column_names(self) -> list[str]:
        """The names of all the columns, including those that were not fetched."""
        return list((self.all_columns or self.parsed.schema).names)


@dataclass
class Source(ABC):
    """The source of one table's rows, such as some files, a URL or a query. It lasts for one build."""

    id: str
    settings: TableSettings
    # Where its settings belong, for error messages, such as "[tables.stats] in sources/Trans/service.toml".
    settings_location: str
    context: SourceContext

    # Whether a change shows only by asking again, since there is no file to watch.
    is_polled = False
    # Whether `version` reads rows, so that its errors may quote them.
    version_reads_rows = False

    @abstractmethod
    def version(self) -> str:
        """Return a key that changes whenever the rows do, computed as cheaply as the source allows."""

    @abstractmethod
    def rows(self) -> SourceRows: ...

    @abstractmethod
    def origin(self) -> str:
        """Return the description that pages show for the source. It is published, so it must hold no secret."""

    def for_reading(self) -> Source:
        """Return the source that reads the rows, once the listing of tables has settled this one's settings."""
        return self

    def fetched_selection(self) -> Selection:
        """Return the part of the table that `rows` gives."""
        return EVERYTHING

    def select(self, selection: Selection) -> Source:
        """Return a source that gives at least this part of the table. Only a database gives less than all of it."""
        return self

    def cheap_version(self) -> str | None:
        """Return a version if there is one that does not take reading the rows."""
        return None if self.version_reads_rows else self.version()

    def arrow_table(self) -> pa.Table | None:
        """Return the rows if they originate as Arrow, and so can be passed on without a copy in the cache."""
        return None

    def watched_paths(self) -> list[Path]:
        return []

    def read_request(self, settings: ReadSettings, size: int = 0) -> ReadRequest:
        """Return the arguments for a reader. `size` is the number of bytes to read, if known, for progress reports."""
        context = self.context
        progress = Progress(context.report_progress, f"reading {self.id}", size)
        return ReadRequest(self.id, settings, self.settings_location, context.timezone, context.store, progress)


@dataclass
class BrokenSource(Source):
    """A placeholder for tables that cannot be listed or read, so that only the programs that use them fail."""

    error: DmError

    version_reads_rows = True

    def version(self) -> str:
        raise self.error

    def rows(self) -> SourceRows:
        raise self.error

    def origin(self) -> str:
        raise self.error


class DuplicateSource(BrokenSource):
    """A placeholder for two sources that have the same ID."""


class ServiceProvider(ABC):
    """A named group of tables and messages. Its name is the first part of its tables' IDs."""

    @abstractmethod
    def sources(self, table_id: str | None = None) -> dict[str, Source]:
        """Return the user's tables by ID. Given an ID, it may leave out others that are slow to find."""

    def is_quick_to_list(self) -> bool:
        """Return whether listing its tables runs none of its code and asks no other process."""
        return True

    def messages(self) -> Collection[str]:
        """Return the names of the messages that the user may send."""
        return ()

    def send(self, message: str, arguments: Mapping[str, object]) -> object:
        """Send one of `messages`, and return its result: a plain value or an Arrow table."""
        raise NotImplementedError

    def watched_paths(self) -> list[Path]:
        return []

    def polled_ids(self) -> list[str]:
        return []


class ServiceBackend(ServiceProvider):
    """Python code or another process, which adds tables and messages to a folder's service."""

    # Whether a table that this user lacks may exist for another.
    lists_per_user = True

    def __init__(self, name: str, settings: ServiceSettings, fields: SourceFields, context: SourceContext) -> None:
        self.name = name
        self.settings = settings
        self.context = context
        self.settings_file = f"sources/{name}/service.toml"
        self._source_fields = fields
        self._cache = OnceCache()

    def _time_limit_error(self, prefix: str, seconds: int, setting: str = "timeout") -> UnavailableError:
        """Return the error for a call that took too long. `prefix` is such as "The service S did not start"."""
        hint = f"if it needs longer, raise `{setting}` in {self.settings_file}"
        return UnavailableError(f"{prefix} within its time limit of {seconds} s.", hint=hint)
