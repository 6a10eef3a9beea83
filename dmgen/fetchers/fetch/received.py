"""A fetcher's source as a source of the catalog, so that both have the same readers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from dmgen.catalog.source import Source
from dmgen.formats.parsed_table import ParsedTable


class ReceivedData(NamedTuple):
    """What a source gave, before it is read."""

    source: Source | None
    # Why records may be missing from it, if the source's end was not certain.
    uncertainty: str | None = None
    # The fields that each record has, if it was asked for by its key.
    fields: Sequence[Sequence[str]] | None = None


def read_parsed_table(parsed: ParsedTable) -> pa.Table:
    return pa.concat_tables(
        [pq.ParquetFile(part, coerce_int96_timestamp_unit="us").read().cast(parsed.schema) for part in parsed.parts]
    )
