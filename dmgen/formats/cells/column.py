"""A column as a tree, whose leaves are surveyed and then converted."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.formats.arrays import Ints, blank_out, from_numpy, lengths, matches, texts, to_ints, to_mask
from dmgen.formats.cells.case import Verdict
from dmgen.formats.cells.chunk import ITEM, FieldPath
from dmgen.formats.cells.forms import MARKER
from dmgen.formats.cells.survey import Survey

Surveyor = Callable[[pa.Array, Ints, FieldPath], Survey]


@dataclass
class Column:
    """A struct has fields, a list has an item, and a leaf has neither."""

    fields: dict[str, Column] = field(default_factory=dict)
    item: Column | None = None
    stats: Survey = field(default_factory=Survey)
    # Known from the start where the source gave the type.
    inferred: Verdict | None = None

    @classmethod
    def from_array(cls, array: pa.Array, rows: Ints, path: FieldPath, surveyor: Surveyor) -> Column:
        if pa.types.is_struct(array.type):
            children = zip(array.type.names, array.flatten(), strict=True)
            return cls({name: cls.from_array(child, rows, (*path, name), surveyor) for name, child in children})
        if pa.types.is_list(array.type):
            owners = np.repeat(rows, to_ints(pc.list_value_length(array)))
            return cls(item=cls.from_array(array.flatten(), owners, (*path, ITEM), surveyor))
        if array.type == pa.string():
            return cls(stats=surveyor(array, rows, path))
        return cls(inferred=None if array.type == pa.null() else Verdict(array.type))

    def merge(self, later: Column) -> None:
        self.stats.merge(later.stats)
        self.inferred = self.inferred or later.inferred
        for name, child in later.fields.items():
            self.fields.setdefault(name, Column()).merge(child)
        if later.item:
            self.item = self.item or Column()
            self.item.merge(later.item)

    def leaves(self, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Column]]:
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
        return self._convert_leaf(without(array, nulls)) if array.type == pa.string() else array

    def _convert_leaf(self, array: pa.Array) -> pa.Array:
        assert self.inferred
        survey, convert = self.stats, self.inferred.convert
        if convert:
            return convert(blank_out(array, matches(array, f"|{MARKER}")) if survey.total("blank", "marker") else array)
        # A writer that puts all cells in quotes means nothing by `""`. One that also leaves some bare means empty text.
        if survey.source_types == {"cell"} and "null" not in survey.traits and "blank" in survey.by_pattern:
            return blank_out(array, lengths(array) == 0)
        return array


def without(array: pa.Array, nulls: tuple[str, ...]) -> pa.Array:
    """With null for the values that the `null` setting lists."""
    return blank_out(array, to_mask(pc.is_in(array, texts(nulls)))) if nulls else array
