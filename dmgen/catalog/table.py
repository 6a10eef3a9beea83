"""A table as the catalog hands it to an engine."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from dmgen.errors import SourceText
from dmgen.plan.types import Ambiguity

if TYPE_CHECKING:
    import pyarrow as pa

    from dmgen.formats.parsed import ClusterRows


@dataclass(frozen=True)
class LoadedTable:
    """Typed rows, in order. A timestamp with no zone is a reading of the clock in the project's zone."""

    id: str
    # Changes whenever the rows, the schema or the doubts do. It holds no path and no secret.
    fingerprint: str
    schema: pa.Schema
    # Parquet files in row order, which the engine reads where they lie.
    data: tuple[Path, ...]
    ambiguities: Mapping[str, Ambiguity] = field(default_factory=dict)
    # What a page says of its source, such as "stats.csv". It is published, so it holds no local folder and no secret.
    origin: str = ""
    description: str = ""
    # What the build and the page's source note must tell, such as how many lines were skipped.
    notes: tuple[str, ...] = ()
    # The date column of `default_range`, and how far back it goes, as a duration literal such as "90d".
    range_column: str | None = None
    range_last: str | None = None
    # Set where the rows stay with a cluster, and `data` is empty.
    cluster_rows: ClusterRows | None = field(default=None, compare=False)
    # The condition that a row must meet to be seen, and the columns that may only be counted. `data` holds them all.
    row_rule: SourceText | None = None
    private: tuple[str, ...] = ()
    # The columns that exist only because some rows have them, and the lower-case names that the settings mention.
    sparse_columns: tuple[str, ...] = ()
    declared_names: frozenset[str] = frozenset()
    # Whether its rows were read from the source in this build, and not taken from the cache.
    was_parsed: bool = field(default=False, compare=False)
