"""The load steps of a build, which make the catalog's tables available to the engine."""

from __future__ import annotations

from pathlib import Path

from dmgen.cache.digests import stat_signature
from dmgen.catalog.catalog import Catalog
from dmgen.catalog.source import BrokenSource
from dmgen.catalog.table import LoadedTable
from dmgen.engines.sql.column_types import fields_of
from dmgen.errors import DmError
from dmgen.graph.steps import BuildSteps
from dmgen.plan.checks.privacy import PrivacyTracker
from dmgen.plan.nodes import Scan
from dmgen.threads import OnceCache


class TableLoader:
    """Loads each table once, and records which tables a run read. It is thread-safe."""

    def __init__(self, catalog: Catalog, steps: BuildSteps) -> None:
        self.catalog = catalog
        self.loaded: dict[str, LoadedTable] = {}
        # This includes the tables that failed to load.
        self.requested: set[str] = set()
        # Keyed by the name in the program, because a new table could change what an inexact name refers to.
        self.fingerprints: dict[str, str] = {}
        self.privacy = PrivacyTracker()
        self._steps = steps
        self._loads = OnceCache()
        self._row_counts: dict[str, int] = {}
        self._signatures: dict[str, list[bytes]] = {}

    def load(self, table_id: str) -> LoadedTable:
        self.requested.add(table_id)
        return self._loads.get(table_id, lambda: self._load(table_id))

    def scan(self, name: str) -> Scan:
        """Return a scan of the table as it is stored. `RowSecurity` filters it to the rows that the viewer may see."""
        self.requested.add(name)
        source = self.catalog.source(name)
        table = self.load(name if isinstance(source, BrokenSource) else source.id)
        self.fingerprints[name] = table.fingerprint
        if not table.schema.names:
            raise DmError(f"`{table.id}` has no columns.")
        scan = Scan(table.id, table.fingerprint, fields_of(table.schema, table.ambiguities))
        self.privacy.register_table(scan, table.private, has_rule=table.row_rule is not None)
        return scan

    def row_count(self, table_id: str) -> int:
        """Return the number of stored rows of a loaded table, including those that its row rule hides."""
        return self._row_counts[table_id]

    def require_unchanged(self, table_id: str) -> None:
        """Fail if a file that the engine reads in place has changed, so that no result is cached under a stale key."""
        if self._signatures[table_id] != self._file_signatures(self.loaded[table_id].data):
            raise DmError(f"`{table_id}` changed while it was being read.", hint="build again")

    def _load(self, table_id: str) -> LoadedTable:
        with self._steps.record("load", table_id) as step:
            table = self.catalog.load(table_id)
            self._signatures[table.id] = self._file_signatures(table.data)
            self.loaded[table.id] = table
            step.ran = table.was_parsed
            step.why = "it is new or has changed" if step.ran else "it needs no parsing, or its copy is in the cache"
            self._row_counts[table.id] = table.count_rows()
            step.rows = None if table.row_rule else self._row_counts[table.id]
        return table

    def _file_signatures(self, paths: tuple[Path, ...]) -> list[bytes]:
        # Cache files are skipped. Their content never changes, though two builds may write the same one.
        cache = self._steps.store.directory
        try:
            return [stat_signature(path.stat()) for path in paths if not path.is_relative_to(cache)]
        except OSError:
            return []
