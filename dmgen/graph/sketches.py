"""T-digests of numeric columns, for approximate quantiles and histograms.

A digest is cached for each file of a table, and the digests are merged. So when a log grows, only new rows are read.
"""

from __future__ import annotations

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from fastdigest import TDigest

from dmgen.cache.fingerprints import cached_fingerprint
from dmgen.graph.steps import BuildSteps
from dmgen.graph.tables import TableLoader
from dmgen.plan.value_format import fraction_of_range
from dmgen.threads import OnceCache

# Up to this many rows, exact quantiles are as quick.
MAX_EXACT_ROWS = 10_000
_CENTROIDS = 1_000
_BINS = 24
_BATCH_ROWS = 1_000_000


class ColumnSketches:
    """Computes the digest of each column once in a run. It is thread-safe."""

    def __init__(self, tables: TableLoader, steps: BuildSteps) -> None:
        self._tables = tables
        self._steps = steps
        self._digests = OnceCache()

    def digest(self, table_id: str, column: str) -> TDigest:
        """Return the digest of a column's finite values. It is empty if the viewer may not see them all."""
        return self._digests.get((table_id, column), lambda: self._digest_table(table_id, column))

    def _digest_table(self, table_id: str, column: str) -> TDigest:
        store, merged = self._steps.store, TDigest(_CENTROIDS)
        table = self._tables.load(table_id)
        if table.row_rule or column in table.private:
            return merged
        with self._steps.record("profile", f"{table_id}:{column}") as step:
            step.needs, step.rows, unread = [f"load {table_id}"], 0, 0
            for path in table.data:
                key = self._steps.key("profile", {"file": cached_fingerprint(path, store), "column": column})
                if (content := store.get(key)) is None:
                    digest, rows = _digest_file(path, column)
                    self._tables.require_unchanged(table_id)
                    store.put(key, content := digest.to_bytes())
                    step.rows, unread = step.rows + rows, unread + 1
                merged.merge_inplace(TDigest.from_bytes(content))
            step.ran = unread > 0
            step.why = f"{unread} of its {len(table.data)} files had no digest" if unread else "its digests are cached"
            if not merged.is_empty():
                quartiles = [merged.quantile(fraction) for fraction in (0, 0.25, 0.5, 0.75, 1)]
                step.details = {"quartiles": quartiles, "histogram": histogram(merged)}
        return merged


def histogram(digest: TDigest) -> list[float]:
    """Return the share of the values in each of `_BINS` equal bins, from the smallest value to the largest."""
    if digest.is_empty() or digest.min() == digest.max():
        return []
    # The digest's `cdf` is not used, because it spreads the values over the gaps between them.
    low, high, weights = digest.min(), digest.max(), [0.0] * _BINS
    for mean, weight in digest.centroids:
        weights[int(min(_BINS - 1, max(0, fraction_of_range(mean, low, high) * _BINS)))] += weight
    return [round(weight / sum(weights), 6) for weight in weights]


def _digest_file(path: Path, column: str) -> tuple[TDigest, int]:
    import pyarrow.compute as pc  # noqa: PLC0415 (slow to load, and most builds compute no digest)

    digest = TDigest(_CENTROIDS)
    with pq.ParquetFile(path) as file:
        for batch in file.iter_batches(_BATCH_ROWS, columns=[column]):
            numbers = batch.column(column).cast(pa.float64(), safe=False)
            finite = numbers.filter(pc.is_finite(numbers))
            # Read the buffer directly, because Arrow's conversion to NumPy imports pandas.
            values = memoryview(finite.buffers()[1] or b"")[: len(finite) * 8].cast("d") if len(finite) else ()
            digest.batch_update(values)
        return digest, file.metadata.num_rows
