"""An object store as one `path` sees it in one build, with the record that `max_age` and `--offline` replay."""

from __future__ import annotations

import json
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from dmgen.cache.digests import digest
from dmgen.catalog.source import Source
from dmgen.catalog.sources.polled import is_within_max_age, offline_error
from dmgen.catalog.sources.stores.address import Store, parse_url
from dmgen.catalog.sources.stores.copies import ObjectCopy
from dmgen.catalog.sources.stores.objects import Listing, ObjectDeniedError, Stamp
from dmgen.errors import DmError

if TYPE_CHECKING:
    from dmgen.catalog.sources.stores.client import StoreClient


class ObjectStorage:
    """The `Storage` of a store. It makes each request once, so that a build sees one state of the store."""

    def __init__(self, store: Store, pattern: Path, base: Path, source: Source) -> None:
        self._store, self._base, self._source = store, base, source
        self._cache = source.context.store
        # A path may hold a secret from a variable, so the record has only digests and names below the path.
        self._key = digest("listings", store, pattern.as_posix(), source.settings.format)
        self._listed_at, self._last_listings, self._last_copies = json.loads(self._cache.get(self._key) or "[0,{},{}]")
        self._replays = source.context.offline or is_within_max_age(self._listed_at, source.settings.max_age)
        self._listed_at = self._listed_at if self._replays else time.time()
        self._listings: dict[str, Listing] = {}
        self._copies: dict[str, Path] = {}
        self._stamps: dict[Path, Stamp] = {}
        # The names of the files in each folder, for the folders that were listed recursively.
        self._trees: dict[Path, dict[str, list[str]]] = {}

    def list_folder(self, folder: Path, *, recursive: bool) -> Listing:
        def ask() -> Listing:
            try:
                return self._client.list_folder(folder, recursive)
            except ObjectDeniedError:
                # The search for an enclosing lake table may leave the prefix that the credentials cover.
                if folder.is_relative_to(self._base):
                    raise
                return {}

        listing = self._listing(folder, "tree" if recursive else "folder", ask)
        if recursive and folder not in self._trees:
            tree = self._trees[folder] = defaultdict[str, list[str]](list)
            for parent, _, name in (each.rpartition("/") for each in listing):
                tree[parent or "."].append(name)
        return listing

    def is_object(self, path: Path) -> bool:
        if len(path.parts) < 2:
            return False
        stamp = self._listing(path, "object", lambda: {"": self._client.stamp_of(path)})[""]
        # Some tools mark a folder with an empty object of its name.
        return stamp is not None and bool(stamp.size or path.suffix)

    def lacks_bucket(self) -> bool:
        try:
            return not self._client.has_bucket()
        except DmError:
            # The build is offline, or its credentials cover only a prefix.
            return False

    def names_in(self, folder: Path) -> list[str] | None:
        for root, tree in self._trees.items():
            if folder.is_relative_to(root):
                return tree.get(folder.relative_to(root).as_posix())
        return [name for name, stamp in self.list_folder(folder, recursive=False).items() if stamp] or None

    def local_copies(self, paths: Sequence[Path]) -> list[Path]:
        keys = {path: digest("object", self._store, path.as_posix()) for path in paths}
        missing = {}
        for path, key in keys.items():
            if key not in self._copies:
                name = self._last_copies.get(key) if self._replays else None
                if file := name and self._cache.file(name):
                    self._copies[key] = file
                else:
                    missing[key] = ObjectCopy(path, self._stamps.get(path), key, self._cache)
        if stale := [copy for copy in missing.values() if not copy.is_current()]:
            client, newest = self._client, max((stamp.modified for stamp in self._stamps.values()), default=0)
            client.run_all(lambda copy: copy.refresh(client, newest), stale)
        self._copies |= {key: copy.file for key, copy in missing.items() if copy.file}
        return [self._copies[keys[path]] for path in paths]

    def path_of(self, uri: str) -> Path | None:
        parsed = parse_url(uri)
        return parsed[1] if parsed and parsed[0] == self._store else None

    def forget(self) -> None:
        """Ask the store again from here on, since it has changed."""
        self._replays, self._listed_at = self._source.context.offline, time.time()
        self._listings, self._copies, self._stamps, self._trees = {}, {}, {}, {}

    def is_as_recorded(self) -> bool:
        return all(listing == _parse_listing(self._last_listings.get(key)) for key, listing in self._listings.items())

    def record(self) -> None:
        """Save what the store has answered, for later builds to replay."""
        is_same = self.is_as_recorded()
        listings = (self._last_listings if is_same else {}) | self._listings
        copies = (self._last_copies if is_same else {}) | {key: file.name for key, file in self._copies.items()}
        self._cache.put(self._key, json.dumps([self._listed_at, listings, copies]).encode())

    @cached_property
    def _client(self) -> StoreClient:
        if self._source.context.offline:
            raise offline_error(self._source.id)
        # Only a build that sends a request loads pyarrow.
        from dmgen.catalog.sources.stores.client import StoreClient  # noqa: PLC0415

        return StoreClient(self._store, self._base.parts[0], self._source)

    def _listing(self, path: Path, kind: str, ask: Callable[[], Listing]) -> Listing:
        key = digest(kind, path.as_posix())
        if key not in self._listings:
            listing = _parse_listing(self._last_listings.get(key)) if self._replays else None
            self._listings[key] = listing = ask() if listing is None else listing
            self._stamps |= {path / name: stamp for name, stamp in listing.items() if stamp}
        return self._listings[key]


def _parse_listing(saved: dict[str, list[int] | None] | None) -> Listing | None:
    return None if saved is None else {name: Stamp(*stamp) if stamp else None for name, stamp in saved.items()}
