"""Opens a file on an executor, and checks that it still has the content that it had when it was listed."""

from __future__ import annotations

import io
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote

from pyarrow import fs

from dmgen.cache.digests import BLOCK_SIZE, FileContent
from dmgen.formats.request import FileChangedError, InputFile

# Hadoop's names for the stores that Arrow knows by others.
_SCHEMES = {"s3a": "s3", "s3n": "s3"}


@dataclass(frozen=True)
class RemoteFile:
    """A file that an executor can open. Reading it raises `FileChangedError` if it has changed.

    It is checked against the digests of its blocks or, if only a listing is known, against its modification time.
    """

    location: str
    content: FileContent
    modified: int | None = None
    # True for a log that is still being written.
    may_grow: bool = False

    def open(self, mode: str = "rb") -> io.BufferedReader:
        scheme, _, rest = self.location.partition(":")
        if scheme == "file":
            system, path = fs.LocalFileSystem(), rest
        else:
            system, path = fs.FileSystem.from_uri(f"{_SCHEMES.get(scheme, scheme)}:{quote(rest, safe='/:@')}")
        if self.modified is not None:
            found = system.get_file_info(path)
            is_same = found.size == self.content.size and found.mtime_ns // 10**9 == self.modified
            if not (is_same or (self.may_grow and (found.size or 0) > self.content.size)):
                raise FileChangedError
        return io.BufferedReader(_VerifyingReader(system.open_input_file(path), self))


def as_remote_input(source: InputFile) -> InputFile:
    """Replace the file's path with a `RemoteFile`. That works because readers only ever call `open` on a path."""
    if isinstance(source.path, RemoteFile):
        return source
    return replace(source, path=cast(Path, RemoteFile(f"file:{source.path.resolve().as_posix()}", source.content)))


class _VerifyingReader(io.RawIOBase):
    """Verifies each block as it is read, and ignores anything that was appended after the listing."""

    def __init__(self, opened: Any, file: RemoteFile) -> None:
        self._opened = opened
        self._file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = offset + (0, self._position, self._file.content.size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        content, start = self._file.content, self._position
        if (end := min(start + len(buffer), content.size)) <= start:
            return 0
        first, last = start // BLOCK_SIZE * BLOCK_SIZE, min(-(-end // BLOCK_SIZE) * BLOCK_SIZE, content.size)
        data = memoryview(self._opened.read_at(last - first, first))
        if len(data) != last - first or (self._file.modified is None and not content.matches_blocks(first, data)):
            raise FileChangedError
        buffer[: end - start] = data[start - first : end - first]
        self._position = end
        return end - start

    def close(self) -> None:
        self._opened.close()
        super().close()
