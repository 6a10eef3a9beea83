"""The fast path for JSON: Arrow parses records ten times faster, if their shape is known from earlier records."""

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
    """The records hold something that only Python's parser reads correctly."""


@dataclass
class JsonShape:
    """The kinds of values and the nested fields that a JSON field has had so far."""

    # Any of dict, list, str, bool and float, which stands for all numbers.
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
        is_float = self.size.scientific or self.size.scale > MAX_SCALE
        return is_float or any(child.has_floats for child in self.fields.values())

    def add_numbers(self, numbers: pa.Array) -> None:
        self.size = self.size.merged(measure_numbers(numbers.drop_null()))

    def arrow_type(self, allow_floats: bool) -> pa.DataType:
        """Return the type to parse this field as. `allow_floats` is False if a setting may need every digit."""
        if self.kinds == {dict}:
            return pa.struct([(name, child.arrow_type(allow_floats)) for name, child in self.fields.items()])
        if self.kinds == {list}:
            return pa.list_(self.child(ITEM).arrow_type(allow_floats))
        if self.kinds == {float} and self.has_floats:
            if not allow_floats or self.size.exceeds_int64:
                raise _NeedsSlowPath
            return pa.float64()
        if self.kinds == {float}:
            is_int64 = not self.size.scale and not self.size.exceeds_int64
            return pa.int64() if is_int64 else pa.decimal128(MAX_DIGITS, self.size.scale)
        if len(self.kinds) > 1:
            raise _NeedsSlowPath
        return pa.string() if self.kinds == {str} else pa.bool_() if self.kinds else pa.null()


def read_with_arrow(
    text: str, shape: JsonShape, allow_floats: bool
) -> tuple[dict[str, pa.Array], dict[FieldPath, SourceType]] | None:
    """Parse records into columns of strings. Return None if any is invalid, or has a new key or kind of value."""
    source_types: dict[FieldPath, SourceType] = {}
    data = text.encode()
    try:
        schema = pa.schema(shape.arrow_type(allow_floats))
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            pyarrow.json.ParseOptions(schema, newlines_in_values=True, unexpected_field_behavior="error"),
        )
        columns = {name: _to_strings(table[name].combine_chunks(), (name,), source_types) for name in schema.names}
        # Arrow reads a number that is too small for a float as 0.
        return None if shape.has_floats and matches(string_array([text]), _TINY_NUMBER)[0] else (columns, source_types)
    except (_NeedsSlowPath, pa.ArrowException):
        return None


def _to_strings(array: pa.Array, path: FieldPath, source_types: dict[FieldPath, SourceType]) -> pa.Array:
    if array.null_count == len(array) or (pa.types.is_struct(array.type) and not array.type.names):
        return pa.nulls(len(array))
    if pa.types.is_struct(array.type):
        children = zip(array.type.names, array.flatten(), strict=True)
        fields = [_to_strings(child, (*path, name), source_types) for name, child in children]
        return pa.StructArray.from_arrays(fields, names=array.type.names, mask=array.is_null())
    if pa.types.is_list(array.type):
        items = _to_strings(array.values, (*path, ITEM), source_types)
        return pa.ListArray.from_arrays(array.offsets, items, mask=array.is_null())
    source_types[path] = "string" if array.type == pa.string() else "number"
    text = array.cast(pa.string())
    text.validate(full=True)
    # A decimal with an exponent, or a number too large for a float.
    if source_types[path] == "number" and any((string_bytes(text) == letter).any() for letter in b"Ei"):
        raise _NeedsSlowPath
    return normalize_nfc(text)
