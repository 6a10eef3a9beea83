"""Downloaded replies as a source of the catalog, so that they have the same readers as files."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from dmgen.catalog.files import InputSource
from dmgen.catalog.source import Source
from dmgen.formats.request import InputFile, NoColumnsError

if TYPE_CHECKING:
    from dmgen.formats.parsed import ParsedTable


@dataclass
class DownloadedSource(InputSource):
    files: list[InputFile]

    def origin(self) -> str:
        return "a URL"

    def find_inputs(self) -> list[InputFile]:
        return self.files


def parsed_rows(source: Source | None) -> ParsedTable | None:
    """Return None where there are no rows."""
    try:
        parsed = source.rows().parsed if source else None
    except NoColumnsError:
        return None
    return parsed if parsed and row_count(parsed) else None


def row_count(parsed: ParsedTable | None) -> int:
    import pyarrow.parquet as pq

    return sum(pq.read_metadata(part).num_rows for part in parsed.parts) if parsed else 0
