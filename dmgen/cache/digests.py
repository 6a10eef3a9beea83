"""Hashes of values and of files' bytes."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_128, xxh3_128_digest

# Files are hashed in blocks, so that threads share the work and a file that grew keeps the digests of its start.
BLOCK_SIZE = 1 << 20
_DIGEST_SIZE = 16
_BLOCKS_PER_THREAD = 8
_READ_SIZE = 1 << 17


def digest(*parts: object) -> str:
    """A key for plain values whose `repr` is the same in every process."""
    return xxh3_128(ascii(parts).encode()).hexdigest()


class Content(NamedTuple):
    """What a file held: its size, and the digests of its blocks, end to end."""

    size: int
    blocks: bytes

    @property
    def fingerprint(self) -> str:
        return self.up_to(self.size)

    def up_to(self, end: int) -> str:
        """The fingerprint of the file's start, where `end` is the end of a block or of the file."""
        return xxh3_128(self.blocks[: -(-end // BLOCK_SIZE) * _DIGEST_SIZE]).hexdigest()

    def holds(self, start: int, data: bytes) -> bool:
        """Whether whole blocks, read from `start`, are still the ones that were hashed."""
        view = memoryview(data)
        found = b"".join(xxh3_128_digest(view[at : at + BLOCK_SIZE]) for at in range(0, len(data), BLOCK_SIZE))
        return self.blocks.startswith(found, start // BLOCK_SIZE * _DIGEST_SIZE)


def hash_file(path: Path, size: int) -> Content:
    """Hash the first `size` bytes."""
    count = -(-size // BLOCK_SIZE)
    threads = min(os.cpu_count() or 1, 8, count // _BLOCKS_PER_THREAD)
    if threads < 2:
        return Content(size, _hash_range(path, 0, size))

    from concurrent.futures import ThreadPoolExecutor

    step = -(-count // threads) * BLOCK_SIZE
    with ThreadPoolExecutor(threads) as pool:
        ranges = pool.map(lambda start: _hash_range(path, start, min(start + step, size)), range(0, size, step))
        return Content(size, b"".join(ranges))


def signature(status: os.stat_result) -> bytes:
    """What changes with any write: no program can set a file's ctime."""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}\n".encode()


def is_settled(status: os.stat_result) -> bool:
    """Whether a write from now on must change the signature. One in the same tick of the file clock would not."""
    # On Windows, ctime is the time of creation.
    changed = status.st_ctime_ns if os.name == "posix" else status.st_mtime_ns
    tick = 30_000_000 if changed % 10**7 else 3 * 10**9
    return time.time_ns() - changed > tick


def _hash_range(path: Path, start: int, end: int) -> bytes:
    # A memory map is quicker, but kills the process if the file is cut short meanwhile, as logs are.
    buffer, digests = memoryview(bytearray(min(_READ_SIZE, end - start))), []
    with path.open("rb", buffering=0) as file:
        file.seek(start)
        for block in range(start, end, BLOCK_SIZE):
            hasher, left = xxh3_128(), min(BLOCK_SIZE, end - block)
            while left and (count := file.readinto(buffer[:left])):
                hasher.update(buffer[:count])
                left -= count
            digests.append(hasher.digest())
    return b"".join(digests)
