"""Copies a DuckDB file into the cache. Even a reader locks such a file, which would make a writer such as dbt fail."""

from __future__ import annotations

import glob
import shutil
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from dmgen.cache.digests import digest, is_settled, stat_signature
from dmgen.cache.fingerprints import cached_fingerprint
from dmgen.cache.store import CacheStore
from dmgen.errors import DmError

# A larger file is read in place.
MAX_SNAPSHOT_BYTES = 1 << 30
RETRY_SECONDS = 0.05


def duckdb_file_version(path: Path, store: CacheStore) -> str:
    """Return a digest of a file and of its write-ahead logs, which alone may hold its newest rows."""
    fingerprints = [cached_fingerprint(path, store)]
    for log in _logs_of(path):
        with suppress(FileNotFoundError):
            fingerprints.append(cached_fingerprint(log, store))
    return digest(fingerprints)


def duckdb_snapshot(path: Path, store: CacheStore, deadline: float) -> Path:
    """Return a copy that has all the file's committed rows. Wait until `deadline` for a pause in the writing."""
    while time.monotonic() < deadline:
        before, version = path.stat(), duckdb_file_version(path, store)
        if (name := store.get(key := f"snapshot of {version}")) and (cached := store.file(name.decode())):
            return cached
        if is_settled(before):
            # A log disappears when its rows move into the file.
            with suppress(FileNotFoundError, _FileChangedError):
                copy = store.add_file(partial(_copy, path, stat_signature(before), store))
                if duckdb_file_version(path, store) == version:
                    store.put(key, copy.name.encode())
                return copy
        time.sleep(RETRY_SECONDS)
    raise DmError("it keeps changing while it is read", hint="build again once it is complete")


class _FileChangedError(Exception):
    """The file was written to while it was copied."""


def _logs_of(path: Path) -> list[Path]:
    real = path.resolve()
    return sorted(each for each in real.parent.glob(f"{glob.escape(real.name)}.*") if ".wal" in each.suffixes)


def _copy(path: Path, signature: bytes, store: CacheStore, target: Path) -> None:
    """Copy a file with the rows of its logs, which may grow meanwhile: DuckDB ignores an unfinished entry."""
    with tempfile.TemporaryDirectory(prefix="spill-", dir=target.parent.parent) as folder:
        copies = [shutil.copyfile(each, Path(folder, each.name)) for each in (path.resolve(), *_logs_of(path))]
        if stat_signature(path.stat()) != signature:
            raise _FileChangedError
        if len(copies) > 1:
            from dmgen.formats.duckdb_file import open_duckdb  # noqa: PLC0415 (an unchanged build loads no DuckDB)

            with open_duckdb(copies[0], path.stem, "UTC", store, writes=True) as database:
                database.execute("CHECKPOINT")
        copies[0].replace(target)
