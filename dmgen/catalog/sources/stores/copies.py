"""Keeps copies of objects in the cache, and downloads an object again only if it has changed.

A listing shows no ETags, only stamps, and an object that is rewritten within a second may keep its stamp. So a stamp
vouches for a copy only once the copy's ETag has been checked after that second was over.
"""

from __future__ import annotations

import json
import time
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from dmgen.cache.store import CacheStore
from dmgen.catalog.sources.stores.objects import Stamp

if TYPE_CHECKING:
    from dmgen.catalog.sources.stores.client import StoreClient

_STAMP_SECONDS = 2
# Stores reject a client whose clock is further off than this.
_MAX_CLOCK_SKEW = 15 * 60


class _Record(NamedTuple):
    stamp: list[float] | None = None
    # When this machine first saw the stamp.
    seen_at: float = 0
    is_settled: bool = False
    etag: str = ""
    file: str = ""


class ObjectCopy:
    """The cache's copy of one object. `stamp` is from the latest listing, if the object was in one."""

    def __init__(self, path: Path, stamp: Stamp | None, key: str, cache: CacheStore) -> None:
        self._path, self._stamp, self._key, self._cache = path, stamp, key, cache
        self._record = _Record(*json.loads(cache.get(key) or "[]"))
        self._has_same_stamp = stamp is not None and self._record.stamp == list(stamp)
        self.file = cache.file(self._record.file) if self._record.file else None

    def is_current(self) -> bool:
        return self.file is not None and self._has_same_stamp and self._record.is_settled

    def refresh(self, client: StoreClient, newest_in_store: float) -> None:
        """Check the ETag, and download the object if it differs. `newest_in_store` is the latest time in a listing."""
        now, stamp = time.time(), self._stamp
        seen_at = self._record.seen_at if self._has_same_stamp else now
        etag, downloaded = client.download(self._path, self._record.etag if self.file else "")
        self.file = downloaded or self.file
        assert self.file
        store_time = max(newest_in_store, now - _MAX_CLOCK_SKEW)
        is_settled = stamp is not None and max(now - seen_at, store_time - stamp.modified) >= _STAMP_SECONDS
        record = _Record(list(stamp) if stamp else None, seen_at, is_settled, etag, self.file.name)
        self._cache.put(self._key, json.dumps(record).encode())
