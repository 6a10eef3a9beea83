"""The last answer of a source that must be asked, which `max_age` and `--offline` use instead of asking."""

from __future__ import annotations

import json
import time
from abc import abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dmgen.cache.digests import digest
from dmgen.catalog.source import Source, SourceRows, UnavailableError
from dmgen.errors import DmError

if TYPE_CHECKING:
    from dmgen.formats.parsed_table import ParsedTable


def is_within_max_age(asked: float, source: Source) -> bool:
    return 0 <= time.time() - asked < source.settings.max_age


def offline_error(source: Source) -> DmError:
    message = f"{source.id} is not in the cache, and the build is offline."
    return UnavailableError(message, hint="build once without --offline")


@dataclass
class PolledSource(Source):
    """A source with no version of its own: only its rows can tell whether they changed."""

    _rows: SourceRows | None = field(default=None, init=False)

    is_polled = True
    version_reads_rows = True

    def is_remote(self) -> bool:
        """Whether it is out of reach offline."""
        return False

    @abstractmethod
    def cache_key_parts(self) -> object:
        """All that decides the answer. Only its hash is kept."""

    @abstractmethod
    def fetch(self) -> ParsedTable: ...

    def fetch_if_changed(self, tag: str) -> tuple[ParsedTable, str] | None:
        """The rows and the source's own tag for them, or None if `tag` is that of the last answer and still holds."""
        return self.fetch(), ""

    def version(self) -> str:
        return self.rows().version

    def rows(self) -> SourceRows:
        self._rows = self._rows or self._cached_or_fetched()
        return self._rows

    def _cached_or_fetched(self) -> SourceRows:
        from dmgen.formats.parsed_table import cache_table, load_cached_table

        store, offline = self.context.store, self.context.offline and self.is_remote()
        key = digest("answer", self.id, self.context.timezone, self.cache_key_parts())
        asked, tag = json.loads(store.get(f"last {key}") or '[0, ""]')
        is_current = offline or is_within_max_age(asked, self)
        parsed, fresh = load_cached_table(digest(key, tag), store) if is_current or tag else None, False
        if parsed is None and offline:
            raise offline_error(self)
        if parsed is None or not is_current:
            asked = time.time()
            if answer := self.fetch_if_changed(tag if parsed else ""):
                (parsed, tag), fresh = answer, True
                cache_table(digest(key, tag), parsed, store)
            store.put(f"last {key}", json.dumps([asked, tag]).encode())
        assert parsed
        content = [part.name for part in parsed.parts]
        return SourceRows(parsed, digest(content, str(parsed.schema), parsed.ambiguities, parsed.notes), fresh)
