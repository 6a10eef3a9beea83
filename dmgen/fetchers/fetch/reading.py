"""A fetcher's source as a source of the catalog, so that both have the same readers."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dmgen.catalog.files import InputSource
from dmgen.catalog.source import Source
from dmgen.formats.parsed import Parsed
from dmgen.formats.request import Input, NoColumns
from dmgen.settings.fetcher import Origin
from dmgen.settings.service import Reading, TableSettings


def table_settings(origin: Origin, **changes: Any) -> TableSettings:
    return TableSettings(**{each.name: getattr(origin, each.name) for each in fields(Reading)} | changes)


@dataclass
class Downloaded(InputSource):
    files: list[Input]

    def origin(self) -> str:
        return "a URL"

    def find_inputs(self) -> list[Input]:
        return self.files


def parsed_rows(source: Source | None) -> Parsed | None:
    """None where there are no rows."""
    try:
        parsed = source.rows().parsed if source else None
    except NoColumns:
        return None
    return parsed if parsed and row_count(parsed) else None


def row_count(parsed: Parsed | None) -> int:
    return sum(pq.read_metadata(part).num_rows for part in parsed.parts) if parsed else 0


def whole_table(parsed: Parsed) -> pa.Table:
    return pa.concat_tables(
        [pq.ParquetFile(part, coerce_int96_timestamp_unit="us").read().cast(parsed.schema) for part in parsed.parts]
    )
