"""Reads records with Arrow, ten times faster, where they hold nothing that the records before them did not."""

from __future__ import annotations

from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.json

from dmgen.formats.arrays import matches, normalize_nfc, string_array, string_bytes
from dmgen.formats.inference.chunk import ITEM, FieldPath, SourceType
from dmgen.formats.inference.numbers import MAX_SCALE, NumberSize, measure_numbers
from dmgen.plan.types import MAX_DIGITS

_TINY_NUMBER = r"(?s).*[0-9][eE]-0*(?:[3-9][0-9]{2}|[1-9][0-9]{3,})\s*[,}\]].*"


class _NeedsSlowPath(Exception):
    """Only the careful reader would get this right."""


@dataclass
class JsonShape:
    """What a field has held so far."""

    # Of dict, list, str, bool and, for numbers, float.
    kinds: set[type] = field(default_factory=set)
    fields: dict[str, JsonShape] = field(default_factory=dict)
    size: NumberSize = field(default_factory=NumberSize)

    def child(self, name: str) -> JsonShape:
        return self.fields.get(name) or self.fields.setdefault(name, JsonShape())

    @property
    def leaf_count(self) -> int:
        return sum(child.leaf_count for child in self.fields.values()) or 1

    @property
    def has_floats(self) -> bool:
        own = self.size.scientific or self.size.scale > MAX_SCALE
        return own or any(child.has_floats for child in self.fields.values())

    def add_numbers(self, numbers: pa.Array) -> None:
        self.size = self.size.merged(measure_numbers(numbers.drop_null()))

    def arrow_type(self, floats: bool) -> pa.DataType:
        """Without `floats`, no digit may be lost, as a setting may ask for them all."""
        if self.kinds == {dict}:
            return pa.struct([(name, child.arrow_type(floats)) for name, child in self.fields.items()])
        if self.kinds == {list}:
            return pa.list_(self.child(ITEM).arrow_type(floats))
        if self.kinds == {float} and self.has_floats:
            if not floats or self.size.exceeds_int64:
                raise _NeedsSlowPath
            return pa.float64()
        if self.kinds == {float}:
            return (
                pa.decimal128(MAX_DIGITS, self.size.scale) if self.size.scale or self.size.exceeds_int64 else pa.int64()
            )
        if len(self.kinds) > 1:
            raise _NeedsSlowPath
        return pa.string() if self.kinds == {str} else pa.bool_() if self.kinds else pa.null()


def read_with_arrow(
    text: str, seen: JsonShape, floats: bool
) -> tuple[dict[str, pa.Array], dict[FieldPath, SourceType]] | None:
    """Whole records as columns of text. None if any has a new key or a new kind of value, or is not valid."""
    stored: dict[FieldPath, SourceType] = {}
    data = text.encode()
    try:
        schema = pa.schema(seen.arrow_type(floats))
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            pyarrow.json.ParseOptions(schema, newlines_in_values=True, unexpected_field_behavior="error"),
        )
        columns = {name: _to_strings(table[name].combine_chunks(), (name,), stored) for name in schema.names}
        # Arrow reads a number that is too small for a float as 0.
        return None if seen.has_floats and matches(string_array([text]), _TINY_NUMBER)[0] else (columns, stored)
    except (_NeedsSlowPath, pa.ArrowException):
        return None


def _to_strings(array: pa.Array, path: FieldPath, stored: dict[FieldPath, SourceType]) -> pa.Array:
    if array.null_count == len(array) or (pa.types.is_struct(array.type) and not array.type.names):
        return pa.nulls(len(array))
    if pa.types.is_struct(array.type):
        children = zip(array.type.names, array.flatten(), strict=True)
        fields = [_to_strings(child, (*path, name), stored) for name, child in children]
        return pa.StructArray.from_arrays(fields, names=array.type.names, mask=array.is_null())
    if pa.types.is_list(array.type):
        items = _to_strings(array.values, (*path, ITEM), stored)
        return pa.ListArray.from_arrays(array.offsets, items, mask=array.is_null())
    stored[path] = "string" if array.type == pa.string() else "number"
    text = array.cast(pa.string())
    text.validate(full=True)
    # A decimal with an exponent, or a number too large for a float.
    if stored[path] == "number" and any((string_bytes(text) == letter).any() for letter in b"Ei"):
        raise _NeedsSlowPath
    return normalize_nfc(text)
