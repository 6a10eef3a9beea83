"""Parses a block of access-log lines into hits, and records which lines could not be parsed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dmgen.formats.arrays import ByteArray, IntArray, Mask, from_numpy
from dmgen.formats.logs.columns import to_hits
from dmgen.formats.logs.json_lines import declared_keys, parse_json_line, scan_json
from dmgen.formats.logs.layouts import LogLayout, default_layouts, parse_log_format, w3c_layout
from dmgen.formats.logs.load_balancers import load_balancer_fields, load_balancer_layouts
from dmgen.formats.logs.scanner import LogBlock, Spans, scan_fields

_DEFAULT_LAYOUTS = default_layouts()
_DIRECTIVE = re.compile(rb"#Fields:([^\r\n]*)")
_SAMPLED_LINES = 50


class ParsedLines(NamedTuple):
    """The hits in a block, with the number of its lines."""

    hits: pa.Table
    total: int
    # The indexes of the lines that are neither hits, nor blank, nor comments.
    skipped: IntArray


@dataclass(frozen=True)
class LogParser:
    """Parses lines with the declared `log_format`, or else with each of the known layouts in turn."""

    log_format: str | None
    timezone: str

    def fields_in(self, head: bytes) -> list[str]:
        """Return the fields that become columns, for a file that starts with `head`."""
        if self._declared_layout:
            return self._declared_layout.field_names
        lines = head.removeprefix("\ufeff".encode()).splitlines()[:_SAMPLED_LINES]
        if found := _DIRECTIVE.search(head):
            return w3c_layout(found[1].decode(errors="replace"), "\t" if b"\t" in head else " ").field_names
        json_lines = (line for line in lines if line.startswith(b"{"))
        fields = [field for line in json_lines for field in parse_json_line(line, self._declared_json_keys)]
        starts_with_host = lines and re.match(rb"\S*[A-Za-z]\S* \S+ \S+ \S+ \[", lines[0])
        return ["host"] if starts_with_host else fields or load_balancer_fields(lines)

    def parse(self, block: LogBlock, directive: str, schema: pa.Schema) -> ParsedLines:
        """Parse a block. `directive` is the `#Fields` line that applies at its start."""
        lines = block.lines()
        first = block.array[lines.starts]
        pending = (lines.ends > lines.starts) & (first != ord("#"))
        found: list[tuple[IntArray, pa.RecordBatch]] = []

        def accept(rows: IntArray, batch: pa.RecordBatch, valid: Mask) -> None:
            if valid.any():
                found.append((rows[valid], batch if valid.all() else batch.filter(from_numpy(valid))))
                pending[rows[valid]] = False

        for layout, applies in self._layouts(lines, first, directive, schema):
            if len(rows := np.flatnonzero(pending & applies)):
                matched, fields = scan_fields(lines if len(rows) == len(first) else lines.where(rows), layout)
                if len(matched):
                    accept(rows[matched], *to_hits(fields, layout, schema, self.timezone))
        if not self._declared_layout and len(rows := np.flatnonzero(pending & (first == ord("{")))):
            for matched, fields in scan_json(lines.where(rows), self._declared_json_keys):
                accept(rows[matched], *to_hits(fields, LogLayout("", ()), schema, self.timezone, unescape=False))

        hits = pa.Table.from_batches([batch for _, batch in found], schema)
        if len(found) > 1:
            hits = hits.take(from_numpy(np.argsort(np.concatenate([rows for rows, _ in found]))))
        return ParsedLines(hits, len(first), np.flatnonzero(pending))

    def _layouts(
        self, lines: Spans, first: ByteArray, directive: str, schema: pa.Schema
    ) -> Iterator[tuple[LogLayout, Mask]]:
        """Yield each layout to try, with a mask of the lines that it may apply to. `first` has their first bytes."""
        if self._declared_layout:
            # A client's own X-Forwarded-For may end in a comma, and then only looks like a list.
            for layout in dict.fromkeys([self._declared_layout, self._declared_layout.with_lists(())]):
                yield layout, np.ones(len(first), np.bool_)
        if self.log_format:
            return
        changes = {-1: directive}
        for row in np.flatnonzero(first == ord("#")):
            if found := _DIRECTIVE.match(lines.block.data, lines.starts[row]):
                changes[int(row)] = found[1].decode(errors="replace")
        sections: dict[str, Mask] = {}
        for start, end in pairwise([*changes, len(first)]):
            sections.setdefault(changes[start], np.zeros(len(first), np.bool_))[start + 1 : end] = True
        for fields, applies in sections.items():
            for separator in " \t" if fields else "":
                yield w3c_layout(fields, separator), applies
        for layout in (*load_balancer_layouts(schema.names), *_DEFAULT_LAYOUTS):
            yield layout, first != ord("{")

    @cached_property
    def _declared_layout(self) -> LogLayout | None:
        return parse_log_format(self.log_format) if self.log_format and not self._declared_json_keys else None

    @cached_property
    def _declared_json_keys(self) -> dict[str, str]:
        notation = re.sub(r"'\s*'", "", self.log_format or "")
        return declared_keys(notation) if re.search(r'\{\s*"', notation) else {}


def last_directive(data: bytes | bytearray, end: int, earlier: str) -> str:
    """Return the `#Fields` line that applies at the offset `end`, or `earlier` if the data has none before it."""
    at = data.rfind(b"#Fields:", 0, end)
    while at > 0 and data[at - 1] not in b"\n\xbf":
        at = data.rfind(b"#Fields:", 0, at)
    found = _DIRECTIVE.match(data, at) if at >= 0 else None
    return found[1].decode(errors="replace") if found else earlier
