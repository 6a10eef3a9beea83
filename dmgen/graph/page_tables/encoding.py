"""Writes a table in the format that templates/scripts/query/stored_table.js reads.

A table is a head and some chunks. Each is a gzip file in base64, which holds a line of JSON and then the blocks of
bytes that this line describes. Every column is stored as dictionary codes in the order of its values.

- The rows are sorted by one column. The head has the number of rows for each of its codes, so the page knows which
  chunks a span needs.
- A column that another determines, as a customer does a region, is stored in the head, once for each code of the other.
- The other columns are in the chunks. A large dictionary is split among them too.
- Integers are stored in byte planes: all their lowest bytes, then the next, which compresses well.
"""

from __future__ import annotations

import base64
import json
import math
import zlib
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa

from dmgen.engines.results import to_records
from dmgen.errors import ResultTooLarge
from dmgen.graph.page_tables.columns import CodedColumn, Integers, codes_by_parent, numpy_values, sort_rows
from dmgen.graph.page_tables.layout import TableFiles
from dmgen.plan.passes.page.program import type_json, value_json
from dmgen.plan.types import Field, Type

MAX_FILE_BYTES = 20_000_000
_TARGET_CHUNKS = 32
_CHUNK_ROWS = (8_192, 131_072)
# The values in the head, or in one chunk, before compression.
_MAX_DICTIONARY_BYTES = 4_000_000
_MAX_PARENT_CODES = 2_000_000
_MAX_RUNS = 50_000
# The sum of two integers below this is exact in JavaScript.
_MAX_PLANE_INTEGER = 2**51
_GZIP_WINDOW = 31


def encode_table(columns: Sequence[CodedColumn], types: Sequence[Type], range_columns: Sequence[int]) -> TableFiles:
    """Encode a table whose rows may be stored in any order. They are sorted by one of `range_columns`, if any suits."""
    rows = len(columns[0].codes)
    candidates = [position for position in range_columns if 0 < columns[position].size <= _MAX_RUNS]
    sort_column = max(candidates, key=lambda position: columns[position].size, default=None)
    # The column with most values follows, so that its codes rise in small steps.
    order = sorted(range(len(columns)), key=lambda position: (position != sort_column, -columns[position].size))
    is_in_head = [position == sort_column or _fits_head(column, rows) for position, column in enumerate(columns)]
    parents = _find_parents(columns, order, is_in_head)
    stored = [position for position in order if position not in parents]
    codes = dict(zip(stored, sort_rows([columns[position] for position in stored]), strict=True))
    dictionary_bytes = sum(_value_bytes(columns[position]) for position in stored if not is_in_head[position])
    bytes_in_chunks = dictionary_bytes + rows * len(stored)
    chunk_rows = min(max(math.ceil(rows / _TARGET_CHUNKS), _CHUNK_ROWS[0]), _CHUNK_ROWS[1])
    chunk_rows = max(1, min(chunk_rows, rows * _MAX_DICTIONARY_BYTES // max(1, bytes_in_chunks)))

    head = _FileWriter()
    runs = np.array([rows]) if sort_column is None else np.bincount(codes.pop(sort_column))
    header = {
        "rows": rows,
        "chunkRows": chunk_rows,
        "sortColumn": sort_column,
        "runs": head.integers(sort_column, runs),
    }
    described: list[dict[str, Any]] = [{"type": type_json(type_)} for type_ in types]
    for position, column in enumerate(columns):
        if is_in_head[position]:
            described[position]["dictionary"] = head.dictionary(position, column, types[position])
        if position in parents:
            parent, by_parent = parents[position]
            described[position] |= {"parent": parent, "byParent": head.integers(position, by_parent)}

    def write_chunk(start: int) -> tuple[str, Counter[int | None]]:
        chunk = _FileWriter()
        blocks: list[dict[str, Any] | None] = [None] * len(columns)
        for position, sorted_codes in codes.items():
            column = columns[position]._replace(codes=sorted_codes[start : start + chunk_rows])
            column = column if is_in_head[position] else column.take(slice(None))
            blocks[position] = {"codes": chunk.integers(position, column.codes)} | (
                {} if is_in_head[position] else {"dictionary": chunk.dictionary(position, column, types[position])}
            )
        return chunk.finish(blocks)

    starts = range(0, rows, chunk_rows)
    if len(starts) > 1:
        with ThreadPoolExecutor(4, "encode") as pool:
            files = list(pool.map(write_chunk, starts))
    else:
        files = list(map(write_chunk, starts))
    content, sizes = head.finish(header | {"columns": described})
    sizes = sum((each for _, each in files), sizes)
    return TableFiles(content, [chunk for chunk, _ in files], rows, [sizes[each] for each in range(len(columns))])


def _value_bytes(column: CodedColumn) -> int:
    return 0 if column.values is None else int(column.values.nbytes)


def _fits_head(column: CodedColumn, rows: int) -> bool:
    """Whether one dictionary should serve all chunks. If most values occur once, each chunk has its own."""
    is_repeated = column.size * 2 <= rows or rows <= _CHUNK_ROWS[0]
    return column.values is None or (is_repeated and _value_bytes(column) <= _MAX_DICTIONARY_BYTES)


def _find_parents(
    columns: Sequence[CodedColumn], order: Sequence[int], is_in_head: Sequence[bool]
) -> dict[int, tuple[int, Integers]]:
    """Return the columns that one before them in `order` determines, each with the smallest such and its mapping."""
    parents = {}
    max_codes = min(_MAX_PARENT_CODES, len(columns[0].codes) // 2)
    for count, position in enumerate(order):
        if not is_in_head[position]:
            continue
        earlier = [
            each for each in order[:count] if is_in_head[each] and (columns[each].size <= max_codes or each == order[0])
        ]
        # The sort column comes first, since a condition on a column that it determines selects whole runs.
        for parent in [*earlier[:1], *sorted(earlier[1:], key=lambda each: columns[each].size)]:
            if columns[parent].size > max(max_codes, _MAX_RUNS):
                continue
            if (by_parent := codes_by_parent(columns[position], columns[parent])) is not None:
                parents[position] = parent, by_parent
                break
    return parents


class _FileWriter:
    """Collects the blocks of one file, each with the column that it belongs to."""

    def __init__(self) -> None:
        self._blocks: list[tuple[int | None, bytes]] = []
        self._size = 0
        self._has_text = False

    def integers(self, owner: int | None, integers: Integers) -> dict[str, Any]:
        """Add integers, as the steps between them if those are smaller."""
        numbers = integers.astype(np.int64)
        first = int(numbers[0]) if len(numbers) else 0
        steps = np.diff(numbers, prepend=first)
        is_delta = len(numbers) > 1 and _mean_bits(steps) + 0.5 < _mean_bits(numbers - numbers.min())
        numbers = steps if is_delta else numbers
        base = int(numbers.min(initial=0 if is_delta or not len(numbers) else first))
        # A base that ends in zero bytes leaves the low bytes of small steps small.
        base = base // 256 * 256 if is_delta and base < -256 else base
        width = (int(numbers.max(initial=base) - base).bit_length() + 7) // 8
        at = self._add(owner, _byte_planes(numbers - base, width))
        return {"at": at, "count": len(numbers), "width": width, "base": base, "isDelta": is_delta, "first": first}

    def dictionary(self, owner: int, column: CodedColumn, type_: Type) -> dict[str, Any]:
        """Add a column's values, if they are published."""
        block: dict[str, Any] = {"count": column.value_count, "hasNull": column.has_null}
        values = column.values
        if values is None or not column.value_count:
            return block
        if pa.types.is_floating(values.type):
            return block | {"floatsAt": self._add(owner, _byte_planes(numpy_values(values, np.int64), 8))}
        if (integers := _small_integers(values)) is not None:
            return block | {"integers": self.integers(owner, integers)}
        if type_.kind in ("text", "bool"):
            text = json.dumps(values.to_pylist(), ensure_ascii=False, separators=(",", ":"))
        elif pa.types.is_string(values.type):
            text = f"[{','.join(values.to_pylist())}]"
        else:
            records = to_records(pa.Table.from_arrays([values], ["value"]), [Field("value", type_)])
            text = json.dumps([value_json(value, type_, "UTC") for (value,) in records])
        self._has_text = True
        return block | {"json": [self._add(owner, text.encode()), self._size]}

    def finish(self, header: object) -> tuple[str, Counter[int | None]]:
        """Return the file, and the number of its bytes that each column takes."""
        # Byte planes have few repeated strings, so searching for those would be slow and gain nothing.
        strategy = zlib.Z_DEFAULT_STRATEGY if self._has_text else zlib.Z_RLE
        compressor = zlib.compressobj(4, wbits=_GZIP_WINDOW, strategy=strategy)
        pieces = [compressor.compress(json.dumps(header, separators=(",", ":")).encode() + b"\n")]
        sizes = Counter[int | None]()
        for owner, block in self._blocks:
            pieces.append(compressor.compress(block) + compressor.flush(zlib.Z_BLOCK))
            sizes[owner] += len(pieces[-1])
        content = base64.b64encode(b"".join([*pieces, compressor.flush()])).decode()
        if len(content) > MAX_FILE_BYTES - 100_000:
            message = f"The rows that this view needs do not fit in files of {MAX_FILE_BYTES // 10**6} MB."
            raise ResultTooLarge(message, hint="show fewer columns, or shorten the longest texts with `Substring`")
        return content, sizes

    def _add(self, owner: int | None, block: bytes) -> int:
        self._blocks.append((owner, block))
        self._size += len(block)
        return self._size - len(block)


def _mean_bits(numbers: Integers) -> float:
    return float(np.log2(np.abs(numbers[:: 1 + len(numbers) // 1000]) + 1).mean())


def _byte_planes(numbers: Integers, width: int) -> bytes:
    return numbers.astype("<i8").view(np.uint8).reshape(-1, 8)[:, :width].T.tobytes()


def _small_integers(values: pa.Array) -> Integers | None:
    """Return integers, decimals, dates or times as the integers that the page holds, unless one is too large."""
    if pa.types.is_decimal(values.type):
        low, high = numpy_values(values.cast(pa.decimal128(38, values.type.scale)), np.int64, 2).reshape(-1, 2).T
        integers = low if np.array_equal(high, low >> 63) else None
    elif pa.types.is_integer(values.type) or pa.types.is_temporal(values.type):
        integers = numpy_values(values, f"<i{values.type.bit_width // 8}")
    else:
        return None
    is_small = integers is not None and max(-int(integers.min()), int(integers.max())) < _MAX_PLANE_INTEGER
    return integers if is_small else None
