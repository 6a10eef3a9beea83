"""The base class of sources that must be queried to find a change, and the cache behind `max_age` and `--offline`."""

from __future__ import annotations

import json
import time
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dmgen.cache.digests import digest
from dmgen.catalog.source import Source, SourceContext, SourceRows, UnavailableError
from dmgen.errors import DmError

if TYPE_CHECKING:
    from dmgen.formats.parsed_table import ParsedTable


def is_within_max_age(fetched_at: float, max_age: float) -> bool:
    return 0 <= time.time() - fetched_at < max_age


def cached_lookup(context: SourceContext, key: str, max_age: float, lookup: Callable[[], Any]) -> Any:
    """Call `lookup` and cache its result as JSON, or return the cached one within `max_age` and under `--offline`."""
    fetched_at, result = json.loads(context.store.get(key) or "[0, null]")
    if result is None or not (context.offline or is_within_max_age(fetched_at, max_age)):
        context.store.put(key, json.dumps([time.time(), result := lookup()]).encode())
    return result


def offline_error(subject: str) -> DmError:
    message = f"{subject} is not in the cache, and the build is offline."
    return UnavailableError(message, hint="build once without --offline")


@dataclass
class PolledSource(Source):
    """A source whose version is a digest of its rows, such as a Python function or another process's table."""

    _rows: SourceRows | None = field(default=None, init=False)

    is_polled = True
    version_reads_rows = True

    def is_remote(self) -> bool:
        """Return whether `--offline` must use the cached rows."""
        return False

    @abstractmethod
    def cache_key_parts(self) -> object:
        """Return everything that decides the rows. It may hold secrets, since only its digest is stored."""

    @abstractmethod
    def fetch(self, etag: str) -> tuple[ParsedTable, str] | None:
        """Return the rows with the source's ETag for them (empty if it has none), or None if `etag` is current."""

    def version(self) -> str:
        return self.rows().version

    def rows(self) -> SourceRows:
        self._rows = self._rows or self._cached_or_fetched()
        return self._rows

    def _cached_or_fetched(self) -> SourceRows:
        # URL sources import this module, and need no pyarrow while they are unchanged.
        from dmgen.formats.parsed_table import cache_table, load_cached_table  # noqa: PLC0415

        store, offline = self.context.store, self.context.offline and self.is_remote()
        key = digest("answer", self.id, self.context.timezone, self.cache_key_parts())
        fetched_at, etag = json.loads(store.get(f"last {key}") or '[0, ""]')
        is_current = offline or is_within_max_age(fetched_at, self.settings.max_age)
        parsed = load_cached_table(digest(key, etag), store) if is_current or etag else None
        if parsed is None and offline:
            raise offline_error(self.id)
        fetched = None
        if parsed is None or not is_current:
            fetched_at = time.time()
            if fetched := self.fetch(etag if parsed else ""):
                parsed, etag = fetched
                cache_table(digest(key, etag), parsed, store)
            store.put(f"last {key}", json.dumps([fetched_at, etag]).encode())
        assert parsed
        return SourceRows(parsed, parsed.content_digest(), is_fresh=bool(fetched))
