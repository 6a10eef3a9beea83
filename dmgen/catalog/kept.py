"""The last answer of a source that must be asked, which `max_age` and `--offline` use instead of asking."""

from __future__ import annotations

import json
import time
from abc import abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dmgen.cache.digests import digest
from dmgen.catalog.source import Rows, Source, Unavailable
from dmgen.errors import DmError

if TYPE_CHECKING:
    from dmgen.formats.parsed import Parsed


def is_recent(asked: float, source: Source) -> bool:
    return 0 <= time.time() - asked < source.settings.max_age


def no_copy(source: Source) -> DmError:
    message = f"{source.id} is not in the cache, and the build is offline."
    return Unavailable(message, hint="build once without --offline")


@dataclass
class AskedSource(Source):
    """A source with no version of its own: only its rows can tell whether they changed."""

    _rows: Rows | None = field(default=None, init=False)

    is_polled = True
    version_reads_rows = True

    def is_remote(self) -> bool:
        """Whether it is out of reach offline."""
        return False

    @abstractmethod
    def cache_key_parts(self) -> object:
        """All that decides the answer. Only its hash is kept."""

    @abstractmethod
    def fetch(self) -> Parsed: ...

    def fetch_if_changed(self, tag: str) -> tuple[Parsed, str] | None:
        """The rows and the source's own tag for them, or None if `tag` is that of the last answer and still holds."""
        return self.fetch(), ""

    def version(self) -> str:
        return self.rows().version

    def rows(self) -> Rows:
        self._rows = self._rows or self._cached_or_fetched()
        return self._rows

    def _cached_or_fetched(self) -> Rows:
        from dmgen.formats.parsed import recall, remember

        store, offline = self.context.store, self.context.offline and self.is_remote()
        key = digest("answer", self.id, self.context.timezone, self.cache_key_parts())
        asked, tag = json.loads(store.get(f"last {key}") or '[0, ""]')
        is_current = offline or is_recent(asked, self)
        parsed, fresh = recall(digest(key, tag), store) if is_current or tag else None, False
        if parsed is None and offline:
            raise no_copy(self)
        if parsed is None or not is_current:
            asked = time.time()
            if answer := self.fetch_if_changed(tag if parsed else ""):
                (parsed, tag), fresh = answer, True
                remember(digest(key, tag), parsed, store)
            store.put(f"last {key}", json.dumps([asked, tag]).encode())
        assert parsed
        content = [part.name for part in parsed.parts]
        return Rows(parsed, digest(content, str(parsed.schema), parsed.ambiguities, parsed.notes), fresh)
