"""Copies of files that keep being replaced."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from dmgen.cache.digests import hash_file
from dmgen.cache.store import CacheStore
from dmgen.formats.request import InputFile

_MAX_SNAPSHOT_BYTES = 1 << 30


def _snapshot_files(inputs: list[InputFile], store: CacheStore) -> list[InputFile] | None:
    """None if one was being written to. One that is replaced whole stays open as it was."""
    if sum(each.content.size for each in inputs) > _MAX_SNAPSHOT_BYTES:
        return None
    copies = []
    for each in inputs:
        with each.path.open("rb") as file:
            before = os.fstat(file.fileno())
            copy = store.add_file(partial(_copy_file, file))
            after = os.fstat(file.fileno())
        if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
            return None
        copies.append(replace(each, path=copy, content=hash_file(copy, after.st_size)))
    return copies


def _copy_file(file: BinaryIO, path: Path) -> None:
    import shutil

    file.seek(0)
    with path.open("wb") as copy:
        shutil.copyfileobj(file, copy)
