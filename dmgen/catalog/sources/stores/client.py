"""Lists and downloads objects, within a table's time limits and with no secret in its errors."""

from __future__ import annotations

import errno
import re
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
from pyarrow import fs

from dmgen.catalog.access.secrets import mask_text
from dmgen.catalog.source import Source, UnavailableError
from dmgen.catalog.sources.stores.address import Store
from dmgen.catalog.sources.stores.filesystems import CREDENTIALS_HINTS, credentials, open_filesystem
from dmgen.catalog.sources.stores.objects import Listing, ObjectDeniedError, Stamp, double_slash_error
from dmgen.errors import DmError
from dmgen.formats.request import Progress
from dmgen.threads import TaskThread, start_threads

T = TypeVar("T")
R = TypeVar("R")

_THREADS = 8
_BLOCK_SIZE = 8 << 20
_MAX_ATTEMPTS = 4
_WAIT_SECONDS = 0.1
_MAX_CAUSE_LENGTH = 300
_DENIED = re.compile(
    r"ACCESS_DENIED|INVALID_ACCESS_KEY_ID|SIGNATURE_DOES_NOT_MATCH|PERMISSION_DENIED|UNAUTHENTICATED"
    r"|(?:HTTP status|Error:(?: \[\w*\])?) 40[13]\b|Auth(?:entication|orization)(?:Fail|Permission)"
)
_DOUBLE_SLASH = re.compile(r"cannot start with a separator|Empty path component")
_OFFLINE_HINT = "once a build has read the table, --offline uses the copy in the cache"


class _ObjectGoneError(Exception):
    """An object was deleted. The cache would take an OSError for a failure of its own disk."""


class StoreClient:
    """The requests of one table to one store."""

    def __init__(self, store: Store, bucket: str, source: Source) -> None:
        self._store = store
        self._bucket = bucket
        self._source = source
        self._progress = Progress(source.context.report_progress, f"downloading {source.id}")
        self._last_reply = 0.0

    def list_folder(self, folder: Path, recursive: bool) -> Listing:
        """Return the objects in a folder, and its subfolders unless `recursive` is set."""
        prefix = folder.as_posix()

        def list_objects(_: object) -> list[fs.FileInfo]:
            with self._reporting_errors(None):
                selector = fs.FileSelector(prefix, allow_not_found=True, recursive=recursive)
                return list(self._filesystem.get_file_info(selector))

        (infos,) = self.run_all(list_objects, [None])
        return {info.path[len(prefix) + 1 :]: _stamp(info) for info in infos if info.is_file or not recursive}

    def stamp_of(self, path: Path) -> Stamp | None:
        """Return the size and the time of an object, or None if there is none at this path."""

        def stat(_: object) -> Stamp | None:
            with self._reporting_errors(path):
                return _stamp(self._filesystem.get_file_info(path.as_posix()))

        return self.run_all(stat, [None])[0]

    def has_bucket(self) -> bool:
        def exists(_: object) -> bool:
            with self._reporting_errors(None):
                return bool(self._filesystem.get_file_info(self._bucket).type != fs.FileType.NotFound)

        return self.run_all(exists, [None])[0]

    def download(self, path: Path, known_etag: str) -> tuple[str, Path | None]:
        """Return an object's ETag and a copy in the cache, or no copy if the ETag is the known one.

        Call it within `run_all`. Raise FileNotFoundError if the object is gone.
        """
        try:
            etag, file = self._open(path)
            if etag and etag == known_etag:
                return etag, None
            for _ in range(_MAX_ATTEMPTS):
                try:
                    outcome: Path | DmError = self._source.context.store.add_file(partial(self._copy, path, file))
                except UnavailableError as error:
                    outcome = error
                # An object is read in pieces, so one that was replaced meanwhile would be a mix of two.
                before, (etag, file) = etag, self._open(path)
                if etag == before:
                    if isinstance(outcome, DmError):
                        raise outcome
                    return etag, outcome
        except _ObjectGoneError:
            raise FileNotFoundError(errno.ENOENT, "it is not in the store", self._name(path)) from None
        raise self._error("its objects keep changing while they are read", "build again once they are complete")

    def run_all(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Call a function for each item, on threads. Arrow cannot be interrupted, so a late call is abandoned."""
        pending, results = deque(enumerate(items)), {}

        def work(_: object) -> None:
            try:
                while True:
                    try:
                        index, item = pending.popleft()
                    except IndexError:
                        return
                    results[index] = function(item)
                    self._last_reply = time.monotonic()
            finally:
                pending.clear()

        start = self._last_reply = time.monotonic()
        try:
            for thread in start_threads(work, range(min(_THREADS, len(items)))):
                self._wait_for(thread, start)
        finally:
            pending.clear()
        return [results[index] for index in range(len(items))]

    def _wait_for(self, thread: TaskThread[None], start: float) -> None:
        settings = self._source.settings
        while thread.is_alive():
            limits = {"timeout": self._last_reply + settings.timeout, "max_time": start + settings.max_time}
            if late := next((name for name, limit in limits.items() if time.monotonic() > limit), None):
                action = "answer" if late == "timeout" else "send it all"
                cause = f"its store did not {action} within {getattr(settings, late)} s"
                raise self._error(cause, f"if it needs longer, raise `{late}` under {self._source.settings_location}")
            thread.join(_WAIT_SECONDS)
        thread.result()

    @cached_property
    def _filesystem(self) -> fs.FileSystem:
        return open_filesystem(self._store, self._bucket, self._source.settings.timeout)

    def _open(self, path: Path) -> tuple[str, pa.NativeFile]:
        with self._reporting_errors(path):
            file = self._filesystem.open_input_file(path.as_posix())
            metadata = {name.lower(): value for name, value in file.metadata().items()}
        self._last_reply = time.monotonic()
        return b" ".join(metadata.get(name, b"") for name in ("etag", "generation")).decode().strip(), file

    def _copy(self, path: Path, file: pa.NativeFile, target: Path) -> None:
        with target.open("wb") as copy:
            while remaining := file.size() - copy.tell():
                with self._reporting_errors(path):
                    if not (block := file.read_at(min(_BLOCK_SIZE, remaining), copy.tell())):
                        raise OSError("the download was cut short")
                copy.write(block)
                self._last_reply = time.monotonic()
                self._progress.advance(len(block))

    @contextmanager
    def _reporting_errors(self, path: Path | None) -> Iterator[None]:
        try:
            yield
        except (OSError, pa.ArrowException) as error:
            if path and isinstance(error, FileNotFoundError):
                raise _ObjectGoneError from None
            if _DOUBLE_SLASH.search(str(error)):
                raise double_slash_error(self._source.id) from None
            cause = self._mask(str(error), path)
            if isinstance(error, PermissionError) or _DENIED.search(str(error)):
                subject = self._name(path) if path else "its folder"
                message = f"{self._source.id} cannot be read: the store denied access to {subject} ({cause})."
                raise ObjectDeniedError(message, hint=CREDENTIALS_HINTS[self._store.kind]) from None
            raise self._error(cause, _OFFLINE_HINT) from None

    def _error(self, cause: str, hint: str) -> UnavailableError:
        return UnavailableError(f"{self._source.id} cannot be read: {cause}.", hint=hint)

    def _name(self, path: Path) -> str:
        settings = self._source.settings
        return "an object" if settings.hides_cells else mask_text(path.name, *settings.path)

    def _mask(self, text: str, path: Path | None) -> str:
        # A key may hold partition values, which rules may hide.
        keys = [path.as_posix().partition("/")[2]] if path and self._source.settings.hides_cells else []
        for secret in filter(None, (*credentials(), *keys)):
            text = text.replace(secret, "***")
        text = re.sub(r"(?<=://)[^/\s]*@|(?<=\?)\w+=\S*", "***", text)
        return " ".join(mask_text(text, *self._source.settings.path).split())[:_MAX_CAUSE_LENGTH].rstrip(".")


def _stamp(info: fs.FileInfo) -> Stamp | None:
    return Stamp(info.size, (info.mtime_ns or 0) / 1e9) if info.is_file else None
