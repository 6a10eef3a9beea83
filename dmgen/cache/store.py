"""The on-disk cache, which stores small entries by key and large files by content."""

from __future__ import annotations

import atexit
import math
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO

from xxhash import xxh3_128_digest

from dmgen.cache.digests import digest, hash_file, is_settled, stat_signature
from dmgen.errors import DmError

if sys.platform != "win32":
    import fcntl

_CHECKSUM_SIZE = 16
_ABANDONED_SECONDS = 3600


class CacheStore:
    """A cache folder with a size limit. Threads may share the object, and processes may share the folder.

    An entry that is incomplete, corrupt or could not be written is a cache miss, never an error.
    """

    def __init__(self, directory: Path, limit: int) -> None:
        self.directory = directory.absolute()
        self.limit = limit
        self._entries = self.directory / "entries"
        self._used: set[str] = set()
        self._has_grown = False
        self._lock_file: IO[bytes] | None = None

    def ensure_folder(self) -> Path:
        """Return the folder of the entries, after creating it if it is missing."""
        if not self._entries.is_dir():
            self._entries.mkdir(parents=True, exist_ok=True)
            (self.directory / ".gitignore").write_bytes(b"*\n")
        return self._entries

    def get(self, key: str) -> bytes | None:
        name = digest(key)
        try:
            entry = (self._entries / name).read_bytes()
        except OSError:
            return None
        data = entry[_CHECKSUM_SIZE:]
        if entry[:_CHECKSUM_SIZE] != _checksum(name, data):
            return None
        self._used.add(name)
        with suppress(OSError):
            os.utime(self._entries / name)
        return data

    def put(self, key: str, data: bytes) -> None:
        name = digest(key)
        self._used.add(name)
        self._has_grown = True
        with suppress(OSError):
            entry = _checksum(name, data) + data
            _write_atomically(self.ensure_folder(), lambda path: path.write_bytes(entry), lambda _: name)

    def add_file(self, write: Callable[[Path], object]) -> Path:
        """Cache the file that `write` creates. Its name is the fingerprint of its bytes, and `file` finds it again.

        If the cache cannot be written, `write` is called again for a temporary file that lasts as long as the process.
        """
        self._has_grown = True
        with suppress(OSError):
            self.ensure_folder()
            self._lock_entries()
            path = _write_atomically(self._entries, write, _fingerprint)
            self._used.add(path.name)
            return path
        try:
            return _write_atomically(_fallback_folder(), write, _fingerprint)
        except OSError as error:
            cause = f"Neither the cache nor the temporary folder can be written: {error.strerror or error}."
            raise DmError(cause, hint="free some disk space") from None

    def file(self, name: str) -> Path | None:
        """Return the file that `add_file` gave this name, or None if it is missing or damaged."""
        self._lock_entries()
        path, key = self._entries / name, _verification_key(name)
        try:
            status = path.stat()
            if self.get(key) != stat_signature(status):
                settled = is_settled(status)
                if _fingerprint(path) != name:
                    return None
                if settled:
                    self.put(key, stat_signature(status))
        except OSError:
            return None
        self._used.add(name)
        return path

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Wait until no other process or thread holds the lock with this name, and hold it."""
        from filelock import FileLock  # noqa: PLC0415 (slow to import, and an unchanged build takes no lock)

        with ExitStack() as held:
            # A cache that cannot be written must not stop a build.
            with suppress(OSError):
                self.ensure_folder()
                held.enter_context(FileLock(self.directory / f"{digest(name)}.lock"))
            yield

    def trim(self) -> None:
        """Evict the least recently used entries down to the limit, but none that was used since the last trim."""
        used, self._used = self._used, set()
        with suppress(OSError):
            try:
                if self._has_grown:
                    self._lock_entries(exclusive=True)
                    self._evict(used)
                    self._remove_abandoned_spills()
                    self._has_grown = False
            finally:
                if lock := self._lock_file:
                    self._lock_file = None
                    lock.close()

    def _evict(self, used: set[str]) -> None:
        statuses = {}
        for entry in os.scandir(self._entries):
            with suppress(FileNotFoundError):
                statuses[entry.name] = entry.stat()
        for name in [name for name in statuses if name.endswith(".tmp")]:
            if time.time() - statuses.pop(name).st_mtime > _ABANDONED_SECONDS:
                (self._entries / name).unlink(missing_ok=True)
        excess = sum(status.st_size for status in statuses.values()) - self.limit
        if excess <= 0:
            return

        def last_use(name: str) -> int:
            # Touching a large file would force it to be verified again, so its verification record is touched instead.
            record = statuses.get(digest(_verification_key(name)), statuses[name])
            return max(statuses[name].st_mtime_ns, record.st_mtime_ns)

        # Windows has no shared lock to show what other builds read, so whatever they touched lately stays.
        in_use_since = time.time_ns() - _ABANDONED_SECONDS * 10**9 if sys.platform == "win32" else math.inf
        for name in sorted(statuses.keys() - used, key=last_use):
            if excess > 0 and last_use(name) < in_use_since:
                (self._entries / name).unlink(missing_ok=True)
                excess -= statuses[name].st_size

    def _remove_abandoned_spills(self) -> None:
        """Remove the engine's spill folders that killed builds left behind."""
        for folder in self.directory.glob("spill-*"):
            if all(time.time() - each.stat().st_mtime > _ABANDONED_SECONDS for each in (folder, *folder.iterdir())):
                shutil.rmtree(folder)

    def _lock_entries(self, exclusive: bool = False) -> None:
        """Stop other processes from evicting files that this one reads. An `exclusive` lock fails if they read any."""
        if sys.platform == "win32":
            return
        with suppress(OSError):
            self._lock_file = self._lock_file or (self.directory / "entries.lock").open("ab")
            if not exclusive:
                fcntl.flock(self._lock_file, fcntl.LOCK_SH)
        if exclusive and self._lock_file:
            fcntl.flock(self._lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def spill_folder(cache_folder: Path) -> str:
    """Return a new path for a database's temporary files. The cache removes such folders if they are abandoned."""
    return str(cache_folder / f"spill-{os.getpid()}-{os.urandom(4).hex()}")


def _write_atomically(folder: Path, write: Callable[[Path], object], name: Callable[[Path], str]) -> Path:
    temporary = folder / f"{os.urandom(8).hex()}.tmp"
    try:
        write(temporary)
        return temporary.replace(folder / name(temporary))
    finally:
        temporary.unlink(missing_ok=True)


def _checksum(name: str, data: bytes) -> bytes:
    return xxh3_128_digest(data, seed=int(name[:16], 16))


def _fingerprint(path: Path) -> str:
    return hash_file(path, path.stat().st_size).fingerprint


def _verification_key(name: str) -> str:
    return f"check of {name}"


@cache
def _fallback_folder() -> Path:
    """Return a temporary folder for the files that the cache cannot take. It is removed at exit."""
    import tempfile  # noqa: PLC0415 (most builds need no temporary file)

    folder = tempfile.mkdtemp(prefix="dmgen-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
