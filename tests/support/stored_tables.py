"""Reads the stored tables of a built site, so that a test can search what a viewer could get out of them.

It follows the format that dmgen/graph/page_tables/encoding.py describes, and shares no code with it.
"""

import base64
import gzip
import json
import math
import re
import struct
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import accumulate, combinations
from typing import NamedTuple

# Every gzip file starts with these characters in base64.
GZIP_FILE = re.compile(r"H4sI[\w+/]{16,}=*")
MANIFEST = re.compile(r'\{"head":')
MAX_FLOAT_PARTS = 5


class Column(NamedTuple):
    # The value of each row or, if the values are not published, its code. A null is None in both.
    cells: list
    # Every value in the column's dictionaries, whether or not a row has it. It is empty if there are only codes.
    values: list


class StoredTable(NamedTuple):
    columns: list[Column]

    @property
    def rows(self):
        return list(zip(*(column.cells for column in self.columns), strict=True))


def stored_tables(files):
    """Decode each distinct table in a site's files, which are given by path, as bytes or as text."""
    texts = _as_texts(files)
    manifests = (
        json.JSONDecoder().raw_decode(text, found.start())[0]
        for text in texts.values()
        for found in MANIFEST.finditer(text)
    )
    parts = dict.fromkeys((each["head"], *(_chunk(chunk, texts) for chunk in each["chunks"])) for each in manifests)
    compressed = {found for text in texts.values() for found in GZIP_FILE.findall(text)}
    assert compressed <= {file for each in parts for file in each}, "a compressed file belongs to no table"
    return [_decode_table(*map(_File, each)) for each in parts]


def published_text(files):
    """Return the text of a site, with its stored tables decoded, and without the scripts that hold no data.

    A sum of floats is stored in parts, so the text also has the total of each combination of a row's floats.
    """
    lines = [GZIP_FILE.sub("", text) for text in _as_texts(files).values()]
    for table in stored_tables(files):
        lines += [json.dumps(column.values, default=str, ensure_ascii=False) for column in table.columns]
        for row in table.rows:
            floats = [cell for cell in row if isinstance(cell, float) and cell and math.isfinite(cell)]
            sizes = range(2, MAX_FLOAT_PARTS + 1)
            lines += [repr(math.fsum(parts)) for size in sizes for parts in combinations(floats, size)]
    return "\n".join(lines)


def _as_texts(files):
    return {
        path.lstrip("/"): content if isinstance(content, str) else content.decode(errors="replace")
        for path, content in files.items()
        if not re.search(r"assets/(vega|page|query)[.-]", path)
    }


def _chunk(reference, texts):
    """Return a chunk that is given in place, by the path of its file, or by its key in a single-file page."""
    if isinstance(reference, list):
        return reference[0]
    if reference in texts:
        return GZIP_FILE.search(texts[reference])[0]
    entry = re.compile(re.escape(f'"{reference}":["') + '([^"]+)')
    return next(found[1] for text in texts.values() if (found := entry.search(text)))


def _decode_table(head, *chunks):
    described, sort_column = head.header["columns"], head.header["sortColumn"]
    runs = head.integers(head.header["runs"])
    assert sum(runs) == head.header["rows"]

    def codes_of(position):
        if position == sort_column:
            return [code for code, count in enumerate(runs) for _ in range(count)]
        if "parent" in described[position]:
            by_parent = head.integers(described[position]["byParent"])
            return [by_parent[code] for code in codes_of(described[position]["parent"])]
        return [code for chunk in chunks for code in chunk.integers(chunk.header[position]["codes"])]

    columns = []
    for position, column in enumerate(described):
        if "dictionary" in column:
            pieces = [(head, column["dictionary"], codes_of(position))]
        else:
            blocks = ((chunk, chunk.header[position]) for chunk in chunks)
            pieces = [(chunk, block["dictionary"], chunk.integers(block["codes"])) for chunk, block in blocks]
        columns.append(Column([], []))
        for file, block, codes in pieces:
            values = file.values(block, column["type"])
            entries = [*(values or range(block["count"])), None]
            columns[-1].cells.extend(entries[code] for code in codes)
            columns[-1].values.extend(values)
    assert not any(file.unread for file in (head, *chunks)), "a file has bytes that belong to no column"
    return StoredTable(columns)


class _File:
    """A head or a chunk: a line of JSON, and the blocks of bytes that it describes."""

    def __init__(self, text):
        line, _, self._blocks = gzip.decompress(base64.b64decode(text)).partition(b"\n")
        self.header = json.loads(line)
        self.unread = set(range(len(self._blocks)))

    def integers(self, block):
        planes = self._from_planes(block["at"], block["count"], block["width"])
        numbers = [block["base"] + int.from_bytes(each, "little") for each in planes]
        return [block["first"] + total for total in accumulate(numbers)] if block["isDelta"] else numbers

    def values(self, block, type_):
        if "floatsAt" in block:
            return [struct.unpack("<d", each)[0] for each in self._from_planes(block["floatsAt"], block["count"], 8)]
        if "integers" in block:
            return [_typed(number, type_) for number in self.integers(block["integers"])]
        return [_typed(each, type_) for each in json.loads(self._read(*block["json"]))] if "json" in block else []

    def _from_planes(self, start, count, width):
        planes = self._read(start, start + count * width)
        return [planes[row::count] for row in range(count)]

    def _read(self, start, stop):
        self.unread.difference_update(range(start, stop))
        return self._blocks[start:stop]


def _typed(value, type_):
    """Return a stored value as the Python value that it stands for."""
    match type_["kind"]:
        case _ if value is None:
            return None
        case "int":
            return int(value)
        case "decimal":
            return Decimal(f"{value}e-{type_.get('scale', 0)}")
        case "date":
            return date(1970, 1, 1) + timedelta(value)
        case "time":
            return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=int(value))
        case "list":
            return [_typed(item, type_["item"]) for item in value]
    return value
