"""A column of nested values as a tree. Each leaf gets its own statistics and its own type."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.formats.arrays import IntArray, byte_lengths, from_numpy, matches, null_where, string_array, to_ints, to_mask
from dmgen.formats.inference.chunk import ITEM, FieldPath
from dmgen.formats.inference.column_stats import ColumnStats
from dmgen.formats.inference.infer_type import InferredType
from dmgen.formats.inference.value_patterns import NULL_MARKER
from dmgen.formats.names import KEY_ERROR, WRITTEN_GRAIN

StatsCollector = Callable[[pa.Array, IntArray, FieldPath], ColumnStats]


@dataclass
class ColumnTree:
    """A column or a nested field. A struct has `fields`, a list has an `item`, and a leaf has neither."""

    fields: dict[str, ColumnTree] = field(default_factory=dict)
    item: ColumnTree | None = None
    stats: ColumnStats = field(default_factory=ColumnStats)
    # Set from the start if the source gives the type, and otherwise by type inference.
    inferred: InferredType | None = None

    @classmethod
    def from_array(cls, array: pa.Array, rows: IntArray, path: FieldPath, collect: StatsCollector) -> ColumnTree:
        """Build the tree of an array, with statistics for each leaf. `rows` has the row index of each value."""
        if pa.types.is_struct(array.type):
            children = zip(array.type.names, array.flatten(), strict=True)
            return cls({name: cls.from_array(child, rows, (*path, name), collect) for name, child in children})
        if pa.types.is_list(array.type):
            item_rows = np.repeat(rows, to_ints(pc.list_value_length(array)))
            return cls(item=cls.from_array(array.flatten(), item_rows, (*path, ITEM), collect))
        if array.type == pa.string():
            return cls(stats=collect(array, rows, path))
        return cls(inferred=None if array.type == pa.null() else InferredType(array.type))

    def merge(self, later: ColumnTree) -> None:
        """Add the fields and statistics of the same column in a later chunk."""
        self.stats.merge(later.stats)
        self.inferred = self.inferred or later.inferred
        for name, child in later.fields.items():
            self.fields.setdefault(name, ColumnTree()).merge(child)
        if later.item:
            self.item = self.item or ColumnTree()
            self.item.merge(later.item)

    def leaves(self, path: FieldPath = ()) -> Iterator[tuple[FieldPath, ColumnTree]]:
        children = {ITEM: self.item} if self.item else self.fields
        for name, child in children.items():
            yield from child.leaves((*path, name))
        if path and not children:
            yield path, self

    @property
    def type(self) -> pa.DataType:
        if self.fields:
            return pa.struct([(name, child.type) for name, child in self.fields.items()])
        if self.item:
            return pa.list_(self.item.type)
        assert self.inferred
        return self.inferred.type

    def convert(self, array: pa.Array | None, length: int, nulls: tuple[str, ...]) -> pa.Array:
        """Convert an array to the inferred type. `array` is None if the chunk lacks this column."""
        if array is None or array.null_count == length:
            return pa.nulls(length, self.type)
        if self.fields:
            given = dict(zip(array.type.names, array.flatten(), strict=True))
            children = [child.convert(given.get(name), length, nulls) for name, child in self.fields.items()]
            return pa.StructArray.from_arrays(children, names=list(self.fields), mask=array.is_null())
        if self.item:
            offsets = np.concatenate([[0], np.cumsum(to_ints(pc.list_value_length(array)))]).astype(np.int32)
            items = self.item.convert(array.flatten(), int(offsets[-1]), nulls)
            return pa.ListArray.from_arrays(from_numpy(offsets), items, mask=array.is_null())
        return self._convert_leaf(apply_null_setting(array, nulls)) if array.type == pa.string() else array

    def as_field(self, name: str) -> pa.Field:
        found = self.inferred
        metadata = {WRITTEN_GRAIN: found.written_grain, KEY_ERROR: found.key_error} if found else {}
        return pa.field(name, self.type, metadata={key: value for key, value in metadata.items() if value} or None)

    def _convert_leaf(self, array: pa.Array) -> pa.Array:
        assert self.inferred
        stats, convert = self.stats, self.inferred.convert
        if convert:
            has_missing = stats.total("blank", "marker")
            return convert(null_where(array, matches(array, f"|{NULL_MARKER}")) if has_missing else array)
        # `""` is a missing value if the file quotes every cell, but an empty string if it also has bare empty cells.
        if stats.source_types == {"cell"} and "null" not in stats.traits and "blank" in stats.by_pattern:
            return null_where(array, byte_lengths(array) == 0)
        return array


def apply_null_setting(array: pa.Array, nulls: tuple[str, ...]) -> pa.Array:
    """Replace the values that the `null` setting lists with null."""
    return null_where(array, to_mask(pc.is_in(array, string_array(nulls)))) if nulls else array
