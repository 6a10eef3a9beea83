"""Applies Iceberg's equality deletes, which remove the older rows that have certain values in their key columns."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


class EqualityDeletes:
    """The deleted keys of one set of columns. Null equals null, so keys are joined by codes and not by values."""

    def __init__(self, batches: list[tuple[pa.RecordBatch, int]]) -> None:
        """Take batches of keys, each with the sequence number of its delete."""
        tables = [pa.Table.from_batches([batch]) for batch, _ in batches]
        keys = pa.concat_tables(tables, promote_options="permissive")
        self._values = {name: pc.unique(_storage(keys[name].combine_chunks())) for name in keys.column_names}
        sequence = np.repeat([number for _, number in batches], [len(batch) for batch, _ in batches])
        codes = self._codes(keys.combine_chunks().to_batches()[0])
        self._codes_table = codes.append_column("sequence", pa.array(sequence))
        self._newest = int(sequence.max())

    def apply(self, batch: pa.RecordBatch, sequence_number: int) -> pa.RecordBatch:
        """Return the rows that no later delete removes, given the sequence number of their file."""
        if sequence_number >= self._newest:
            return batch
        codes = self._codes(batch)
        rows = codes.append_column("row", pa.array(np.arange(len(batch)))).drop_null()
        later = self._codes_table.filter(pc.field("sequence") > sequence_number)
        deleted = later.join(rows, codes.column_names, join_type="right semi")["row"]
        keep = np.ones(len(batch), bool)
        keep[deleted.to_numpy()] = False
        return batch.filter(pa.array(keep))

    def _codes(self, batch: pa.RecordBatch) -> pa.Table:
        """Return each key's position among the deleted values of its column, or null if it is not among them."""
        codes = [pc.index_in(_storage(batch[name]), values) for name, values in self._values.items()]
        return pa.table(codes, names=[f"key {number}" for number in range(len(codes))])


def _storage(array: pa.Array) -> pa.Array:
    """Return a UUID column as its bytes, which Arrow can compare."""
    return array.storage if isinstance(array, pa.ExtensionArray) else array
