"""A loaded table as the catalog hands it to an engine, with its settings checked against its columns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from dmgen.cache.digests import digest
from dmgen.catalog.selection import EVERYTHING, Selection
from dmgen.catalog.source import Source, SourceRows
from dmgen.errors import DmError, SourceText, suggest
from dmgen.formats.names import LOG_COLUMNS
from dmgen.plan.types import Ambiguity, matching_names

if TYPE_CHECKING:
    import pyarrow as pa

    from dmgen.formats.parsed_table import ClusterRows

# The `path` of an access log is the start of its `url`, so either one reveals the other.
_OVERLAPPING_LOG_COLUMNS = frozenset(["url", "path"])


@dataclass(frozen=True)
class LoadedTable:
    """A table's typed rows, in order, and its rules. A timestamp with no zone is local time in the project's zone."""

    id: str
    # Changes whenever the rows, the schema or the ambiguities do. It holds no path and no secret.
    fingerprint: str
    schema: pa.Schema
    # Parquet files in row order, which the engine reads in place.
    data: tuple[Path, ...]
    ambiguities: Mapping[str, Ambiguity] = field(default_factory=dict)
    # The source as pages name it, such as "stats.csv". It is published, so it holds no local folder and no secret.
    origin: str = ""
    description: str = ""
    # Warnings for the build's log and the page's source note, such as how many lines were skipped.
    notes: tuple[str, ...] = ()
    # The date column of `default_range`, and how far back it goes, as a duration literal such as "90d".
    range_column: str | None = None
    range_last: str | None = None
    # Set if the rows stay on a Spark cluster, in which case `data` is empty.
    cluster_rows: ClusterRows | None = field(default=None, compare=False)
    # The condition that a row must meet to be seen, and the columns that may only be counted. `data` holds them all.
    row_rule: SourceText | None = None
    private: tuple[str, ...] = ()
    # The columns that exist only because some rows have them, and the lower-case names that the settings mention.
    sparse_columns: tuple[str, ...] = ()
    declared_names: frozenset[str] = frozenset()
    # The part of a database's table that `schema` and `data` hold, and the whole table's columns if it has more.
    selection: Selection = EVERYTHING
    all_columns: pa.Schema | None = None
    # Whether its rows were read from the source in this build, and not taken from the cache.
    was_parsed: bool = field(default=False, compare=False)

    @property
    def full_schema(self) -> pa.Schema:
        """The schema of all the columns, including those that were not fetched."""
        return self.all_columns or self.schema

    def count_rows(self) -> int:
        """Return the number of rows, including those that a row rule hides."""
        import pyarrow.parquet as pq  # noqa: PLC0415 (an unchanged build loads this module, but no pyarrow)

        if self.cluster_rows:
            return self.cluster_rows.row_count
        return sum(pq.read_metadata(path).num_rows for path in self.data)


def table_fingerprint(source: Source, version: str) -> str:
    settings = source.settings
    rules = [settings.rows, settings.private] if settings.hides_cells else []
    return digest(version, source.origin(), settings.description, settings.default_range, *rules)


def make_table(source: Source, rows: SourceRows) -> LoadedTable:
    """Combine a source's rows with its settings, which must name columns that exist."""
    parsed, settings, default_range = rows.parsed, source.settings, source.settings.default_range
    private = [column for name in settings.private or () for column in _find_columns("private", name, source, rows)]
    if _OVERLAPPING_LOG_COLUMNS.intersection(private) and rows.column_names[: len(LOG_COLUMNS)] == list(LOG_COLUMNS):
        private += sorted(_OVERLAPPING_LOG_COLUMNS)
    declared = [*private, *settings.types, *([default_range.column] if default_range else [])]
    declared_names = {part for name in declared for part in (name.strip().lower(), *name.lower().split("."))}
    rule_location = f"`rows` under {source.settings_location}"
    return LoadedTable(
        id=source.id,
        fingerprint=table_fingerprint(source, rows.version),
        schema=parsed.schema,
        data=parsed.parts,
        ambiguities=parsed.ambiguities,
        origin=source.origin(),
        description=settings.description,
        notes=parsed.notes,
        range_column=_find_columns("default_range", default_range.column, source, rows)[0] if default_range else None,
        range_last=default_range.last if default_range else None,
        row_rule=None if settings.rows is None else SourceText(rule_location, settings.rows),
        private=tuple(dict.fromkeys(private)),
        sparse_columns=parsed.sparse_columns,
        declared_names=frozenset(declared_names),
        cluster_rows=parsed.cluster_rows,
        selection=rows.selection,
        all_columns=rows.all_columns,
        was_parsed=rows.is_fresh,
    )


def check_range_column(table: LoadedTable, settings_location: str) -> None:
    """Require that the column of `default_range` holds dates. Call it after redaction, as its hint may quote a cell."""
    if (column := table.range_column) is None:
        return
    if not str(table.full_schema.field(column).type).startswith(("date", "timestamp", "null")):
        message = f"`default_range` under {settings_location} names `{column}`, which does not hold dates."
        raise DmError(message, hint=table.ambiguities[column].message if column in table.ambiguities else None)


def _find_columns(setting: str, name: str, source: Source, rows: SourceRows) -> list[str]:
    columns = rows.column_names
    if not (matches := matching_names(name, columns)):
        message = f"`{setting}` under {source.settings_location} names `{name}`, which is not a column."
        hidden = set(rows.parsed.sparse_columns if source.settings.rows is not None else ())
        raise DmError(message, hint=suggest(name, (column for column in columns if column not in hidden), "columns"))
    return matches
