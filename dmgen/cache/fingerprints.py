"""Fingerprints files, and caches the result so that a large file is not read again until it changes."""

from __future__ import annotations

from pathlib import Path

from dmgen.cache.digests import BLOCK_SIZE, FileContent, has_change_time, hash_file, is_settled, stat_signature
from dmgen.cache.store import CacheStore


def cached_fingerprint(path: Path, store: CacheStore) -> str:
    """Return a hash of the file's bytes. Raise OSError if it cannot be read."""
    return file_content(path, store).fingerprint


def file_content(path: Path, store: CacheStore) -> FileContent:
    """Return the block digests of a file, from the cache if the file is large and its metadata is unchanged."""
    status = path.stat()
    if status.st_size < BLOCK_SIZE or not has_change_time():
        return hash_file(path, status.st_size)
    key, signature = f"content of {path.absolute()}", stat_signature(status)
    if (record := store.get(key)) and record.startswith(signature):
        return FileContent(status.st_size, record[len(signature) :])
    settled = is_settled(status)
    content = hash_file(path, status.st_size)
    if settled:
        store.put(key, signature + content.blocks)
    return content
