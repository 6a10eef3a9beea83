"""Runs dmgen's own Python functions on Spark's executors."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import Any, TypeVar

import pyarrow as pa

from dmgen.cache.store import CacheStore
from dmgen.catalog.spark.cluster import Cluster
from dmgen.catalog.spark.errors import encode_error
from dmgen.errors import DmError
from dmgen.formats.distributed.results import safe_unpickle
from dmgen.formats.request import FileChangedError

T = TypeVar("T")
R = TypeVar("R")

# Many small files share a task.
_MAX_TASKS = 2_000


class CachedPasses:
    """Runs the passes over one version of a table, each of which maps a function over items on the executors.

    The results are cached by the number of the pass, so repeating the same calls does not need the cluster.
    """

    def __init__(self, cluster: Callable[[], Cluster], table_id: str, version: str, store: CacheStore) -> None:
        # Whether any pass ran on the cluster, rather than coming from the cache.
        self.have_run = False
        self._cluster = cluster
        self._table_id = table_id
        self._keys = (f"pass {number} over {version}" for number in count())
        self._store = store

    def __call__(self, work: Callable[[T], R], items: Sequence[T]) -> list[R | DmError]:
        if not items:
            return []
        cached = self._store.get(key := next(self._keys))
        content = cached or pickle.dumps(self._run(work, items))
        results = [safe_unpickle(result) for result in safe_unpickle(content)]
        self.have_run |= not cached
        # An error may be a transient one of the network.
        if not cached and not any(isinstance(result, DmError) for result in results):
            self._store.put(key, content)
        return results

    def _run(self, work: Callable[[T], R], items: Sequence[T]) -> list[bytes]:
        def run_item(number: int) -> Iterator[pa.RecordBatch]:
            result: object
            try:
                result = work(items[number])
            except DmError as error:
                result = error
            yield pa.record_batch({"number": [number], "result": [pickle.dumps(result)]})

        cluster = self._cluster()
        with cluster.job():
            schema = "number BIGINT, result BINARY"
            rows = map_on_executors(cluster, self._table_id, run_item, len(items), schema).collect()
        return [bytes(content) for _, content in sorted(rows)]


def map_on_executors(
    cluster: Cluster, table_id: str, read: Callable[[int], Iterable[pa.RecordBatch]], split_count: int, schema: str
) -> Any:
    """Return a DataFrame of the rows that `read` gives for each number below `split_count`."""

    def task(numbers: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        try:
            for batch in numbers:
                for number in batch.column(0).to_pylist():
                    yield from read(number)
        except FileChangedError:
            changed = DmError(f"`{table_id}` changed while it was being read.", hint="build again")
            raise RuntimeError(encode_error(changed)) from None
        except OSError as error:
            raise RuntimeError(encode_error(DmError(f"An executor cannot read {table_id}: {error}."))) from None
        except DmError as error:
            raise RuntimeError(encode_error(error)) from None

    cluster.prepare_python()
    return cluster.spark.range(0, split_count, 1, max(1, min(split_count, _MAX_TASKS))).mapInArrow(task, schema)
