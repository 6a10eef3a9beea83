"""A table as the catalog hands it to an engine."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from dmgen.cache.digests import digest
from dmgen.catalog.source import Source, SourceRows
from dmgen.errors import DmError, SourceText, suggest
from dmgen.formats.names import LOG_COLUMNS
from dmgen.plan.types import Ambiguity, matching_names

if TYPE_CHECKING:
    import pyarrow as pa

    from dmgen.formats.parsed_table import ClusterRows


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


# MERGED: A source's rows, with its settings checked against their columns.


# The `path` of an access log is the start of its `url`, so either one shows the other.
_OVERLAPPING_LOG_COLUMNS = frozenset(["url", "path"])


def table_fingerprint(source: Source, version: str) -> str:
    settings = source.settings
    rules = [settings.rows, settings.private] if settings.hides_cells else []
    return digest(version, source.origin(), settings.description, settings.default_range, *rules)


def make_table(source: Source, rows: SourceRows) -> LoadedTable:
    parsed, settings = rows.parsed, source.settings
    private = [
        name for written in settings.private or () for name in _resolve_columns("private", written, source, rows)
    ]
    if _OVERLAPPING_LOG_COLUMNS.intersection(private) and parsed.schema.names[: len(LOG_COLUMNS)] == list(LOG_COLUMNS):
        private += sorted(_OVERLAPPING_LOG_COLUMNS)
    default_range = settings.default_range
    declared = [*private, *settings.types, *([default_range.column] if default_range else [])]
    return LoadedTable(
        id=source.id,
        fingerprint=table_fingerprint(source, rows.version),
        schema=parsed.schema,
        data=parsed.parts,
        ambiguities=parsed.ambiguities,
        origin=source.origin(),
        description=settings.description,
        notes=parsed.notes,
        range_column=_resolve_columns("default_range", default_range.column, source, rows)[0]
        if default_range
        else None,
        range_last=default_range.last if default_range else None,
        row_rule=None
        if settings.rows is None
        else SourceText(f"`rows` under {source.settings_location}", settings.rows),
        private=tuple(dict.fromkeys(private)),
        sparse_columns=parsed.sparse_columns,
        declared_names=frozenset(
            part for name in declared for part in (name.strip().lower(), *name.lower().split("."))
        ),
        cluster_rows=parsed.cluster_rows,
        was_parsed=rows.is_fresh,
    )


def check_range_column(table: LoadedTable, home: str) -> None:
    if table.range_column is None:
        return
    import pyarrow as pa

    kind, doubt = table.schema.field(table.range_column).type, table.ambiguities.get(table.range_column)
    if not (pa.types.is_date(kind) or pa.types.is_timestamp(kind) or pa.types.is_null(kind)):
        message = f"`default_range` under {home} names `{table.range_column}`, which does not hold dates."
        raise DmError(message, hint=doubt.message if doubt else None)


def _resolve_columns(setting: str, written: str, source: Source, rows: SourceRows) -> list[str]:
    known = rows.parsed.schema.names
    if not (names := matching_names(written, known)):
        message = f"`{setting}` under {source.settings_location} names `{written}`, which is not a column."
        hidden = set(rows.parsed.sparse_columns if source.settings.rows is not None else ())
        raise DmError(message, hint=suggest(written, (name for name in known if name not in hidden), "columns"))
    return names
