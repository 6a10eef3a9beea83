"""Content fingerprints of files, without reading a large one again while it is untouched."""

from __future__ import annotations

from pathlib import Path

from dmgen.cache.digests import BLOCK_SIZE, FileContent, has_change_time, hash_file, is_settled, stat_signature
from dmgen.cache.store import CacheStore


def cached_fingerprint(path: Path, store: CacheStore) -> str:
    """A hash of the file's bytes alone. Raises OSError if it cannot be read."""
    return file_content(path, store).fingerprint


def file_content(path: Path, store: CacheStore) -> FileContent:
    status = path.stat()
    if status.st_size < BLOCK_SIZE or not has_change_time():
        return hash_file(path, status.st_size)
    key, seen = f"content of {path.absolute()}", stat_signature(status)
    if (record := store.get(key)) and record.startswith(seen):
        return FileContent(status.st_size, record[len(seen) :])
    settled = is_settled(status)
    content = hash_file(path, status.st_size)
    if settled:
        store.put(key, seen + content.blocks)
    return content
