"""Buffers chunks between the two passes of type inference."""

from __future__ import annotations

import tempfile
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import IO

import pyarrow as pa

from dmgen.cache.store import CacheStore

MEMORY_BUDGET = 192 << 20

ColumnArrays = Mapping[str, pa.Array]


class SpillBuffer:
    """Holds chunks in memory up to a budget, and the rest in a temporary file. It is thread-safe."""

    def __init__(self, store: CacheStore) -> None:
        self._store = store
        self._remaining_budget = MEMORY_BUDGET
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None

    def add(self, columns: ColumnArrays, size: int) -> Callable[[], ColumnArrays]:
        """Buffer columns that take `size` bytes, and return a function that fetches them again."""
        with self._lock:
            self._remaining_budget -= size
            if self._remaining_budget >= 0 or not columns:
                return lambda: columns
        batch = pa.RecordBatch.from_arrays(list(columns.values()), names=list(columns))
        sink = pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
            writer.write_batch(batch)
        with self._lock:
            file = self._file = self._file or self._open_file()
            start, length = file.seek(0, 2), file.write(sink.getvalue())

        def fetch() -> ColumnArrays:
            with self._lock:
                file.seek(start)
                data = file.read(length)
            batch = pa.ipc.open_stream(data).read_next_batch()
            return dict(zip(batch.schema.names, batch.columns, strict=True))

        return fetch

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _open_file(self) -> IO[bytes]:
        """Open an anonymous temporary file, in the cache if possible, since the system's folder may be in memory."""
        with suppress(OSError):
            return tempfile.TemporaryFile(dir=self._store.ensure_folder())
        return tempfile.TemporaryFile()
