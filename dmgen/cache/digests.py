"""Hashes values and file contents, and detects changes to a file from its metadata."""

from __future__ import annotations

import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_128, xxh3_128_digest

# Files are hashed in blocks, so that a file that grew keeps the digests of its start.
BLOCK_SIZE = 1 << 20
_DIGEST_SIZE = 16


def digest(*parts: object) -> str:
    """Return a cache key for plain values. Their `repr` must be the same in every process."""
    return xxh3_128(ascii(parts).encode()).hexdigest()


class FileContent(NamedTuple):
    """Identifies a file's content by its size and the concatenated digests of its blocks."""

    size: int
    blocks: bytes

    @property
    def fingerprint(self) -> str:
        return self.prefix_fingerprint(self.size)

    def prefix_fingerprint(self, end: int) -> str:
        """Return the fingerprint of the file up to `end`, which is the end of a block or of the file."""
        return xxh3_128(self.blocks[: -(-end // BLOCK_SIZE) * _DIGEST_SIZE]).hexdigest()

    def matches_blocks(self, start: int, view: memoryview) -> bool:
        """Return whether these whole blocks, read from the offset `start`, are the ones that were hashed."""
        found = b"".join(xxh3_128_digest(view[at : at + BLOCK_SIZE]) for at in range(0, len(view), BLOCK_SIZE))
        return self.blocks.startswith(found, start // BLOCK_SIZE * _DIGEST_SIZE)


def hash_file(path: Path, size: int) -> FileContent:
    """Hash the first `size` bytes of a file."""
    with path.open("rb") as file:
        blocks = (file.read(min(BLOCK_SIZE, size - at)) for at in range(0, size, BLOCK_SIZE))
        return FileContent(size, b"".join(map(xxh3_128_digest, blocks)))


def has_change_time() -> bool:
    """Return whether ctime changes with every write. On Windows it is the creation time, so files must be hashed."""
    return sys.platform != "win32"


def stat_signature(status: os.stat_result) -> bytes:
    """Return metadata that changes with any write if `has_change_time` is true, since no program can set ctime."""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}\n".encode()


def is_settled(status: os.stat_result) -> bool:
    """Return whether any further write must change the signature. One in the same clock tick as the last would not."""
    changed = status.st_ctime_ns if has_change_time() else status.st_mtime_ns
    # A time in whole hundredths of a second suggests a coarse clock, such as FAT's 2 s.
    tick = 30_000_000 if changed % 10**7 else 3 * 10**9
    return time.time_ns() - changed > tick
