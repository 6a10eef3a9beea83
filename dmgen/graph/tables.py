"""The load steps of a build, which make the catalog's tables available to the engine."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dmgen.cache.digests import stat_signature
from dmgen.catalog.catalog import Catalog
from dmgen.catalog.selection import EVERYTHING, NOTHING, RowExtent, Selection
from dmgen.catalog.source import BrokenSource
from dmgen.catalog.table import LoadedTable
from dmgen.engines.sql.column_types import fields_of
from dmgen.errors import DmError
from dmgen.graph.steps import BuildSteps
from dmgen.plan.checks.privacy import PrivacyTracker
from dmgen.plan.exprs import cast
from dmgen.plan.nodes import Plan, Scan
from dmgen.plan.passes.used_columns import used_columns
from dmgen.plan.steps import select
from dmgen.plan.tree import Node, rewrite
from dmgen.threads import OnceCache


class _Planning(threading.local):
    # The tables that this thread's evaluation has been given. It is None outside `TableLoader.planning`.
    tables: list[LoadedTable] | None = None


class TableLoader:
    """Loads each table once, and records which tables a run read. It is thread-safe.

    Of a database's table it fetches only what programs use, which shows only once they are evaluated. So an evaluation
    under `planning` gets what has been fetched so far, at first just the columns' types, and records what it needs.
    If that was not enough, the caller evaluates again.
    """

    def __init__(self, catalog: Catalog, steps: BuildSteps) -> None:
        self.catalog = catalog
        # The latest version of each table.
        self.loaded: dict[str, LoadedTable] = {}
        # This includes the tables that failed to load.
        self.requested: set[str] = set()
        # Keyed by the name in the program, because a new table could change what an inexact name refers to.
        self._ids_by_name: dict[str, str] = {}
        self.privacy = PrivacyTracker()
        self._steps = steps
        self._loads = OnceCache()
        self._versions: dict[tuple[str, str], LoadedTable] = {}
        self._row_counts: dict[str, int] = {}
        self._signatures: dict[str, list[bytes]] = {}
        self._needs: dict[str, Selection] = {}
        self._needs_lock = threading.Lock()
        self._planning = _Planning()

    @property
    def fingerprints(self) -> dict[str, str]:
        """The fingerprint of each table that was scanned, by its name in the program."""
        return {name: self.loaded[table_id].fingerprint for name, table_id in list(self._ids_by_name.items())}

    def load(self, table_id: str) -> LoadedTable:
        """Return the latest version of a table, or all of it if none is loaded."""
        return self.loaded.get(table_id) or self._load(table_id, EVERYTHING)

    def table_of(self, scan: Scan) -> LoadedTable:
        return self._versions.get((scan.table, scan.fingerprint)) or self.load(scan.table)

    def scan(self, name: str, needs_all_rows: bool = True) -> Scan:
        """Return a scan of the table as it is stored. `RowSecurity` filters it to the rows that the viewer may see."""
        self.requested.add(name)
        source, given = self.catalog.source(name), self._planning.tables
        table = self._load(
            name if isinstance(source, BrokenSource) else source.id, EVERYTHING if given is None else NOTHING
        )
        self._ids_by_name[name] = table.id
        if not table.schema.names:
            raise DmError(f"`{table.id}` has no columns.")
        if given is not None:
            given.append(table)
            self.add_need(table.id, Selection(RowExtent.ALL if needs_all_rows else RowExtent.DEFAULT_RANGE))
        return self._scan_of(table)

    @contextmanager
    def planning(self) -> Iterator[list[LoadedTable]]:
        """Give this thread's scans only what has been fetched so far. It yields the tables that they were given."""
        with self.outside_planning():
            self._planning.tables = []
            yield self._planning.tables

    @contextmanager
    def outside_planning(self) -> Iterator[None]:
        """Give this thread's scans whole tables."""
        outer, self._planning.tables = self._planning.tables, None
        try:
            yield
        finally:
            self._planning.tables = outer

    def add_need(self, table_id: str, selection: Selection) -> None:
        with self._needs_lock:
            self._needs[table_id] = self._needs.get(table_id, NOTHING).union(selection)

    def add_needs_of(self, plans: Iterable[Node]) -> None:
        for scan, columns in used_columns(plans).items():
            self.add_need(scan.table, Selection.of(RowExtent.DEFAULT_RANGE, columns))

    def select_needs(self, given: Iterable[LoadedTable]) -> bool:
        """Have later scans meet all the needs so far, and return whether these tables met them already."""
        tables = list(given)
        for table_id in {table.id for table in tables}:
            self.catalog.select(table_id, self._needs[table_id])
        return not any(map(self._falls_short, tables))

    def is_provisional(self) -> bool:
        """Return whether this thread's evaluation has lacked rows that it needed, and so will be repeated."""
        return any(map(self._falls_short, self._planning.tables or ()))

    def are_whole(self) -> bool:
        """Return whether no table has been loaded only in part."""
        return all(table.selection == EVERYTHING for table in list(self._versions.values()))

    def lacks_rows(self, scan: Scan) -> bool:
        return self.table_of(scan).selection.rows == RowExtent.NONE

    def with_needed_rows(self, plan: Plan) -> Plan:
        """Prepare a plan to run. Outside `planning`, any column that it uses and that is missing is fetched now."""
        if self.are_whole():
            return plan
        if self._planning.tables is not None:
            self.add_needs_of([plan])
            return plan
        replacements: dict[Node, Plan] = {}
        for scan, columns in used_columns([plan]).items():
            if not self.table_of(scan).selection.covers(need := Selection.of(RowExtent.DEFAULT_RANGE, columns)):
                wider = self._scan_of(self._load(scan.table, need))
                replacements[scan] = select(wider, {name: cast(wider.refs[name], type_) for name, type_ in scan.fields})
        return rewrite(plan, replacements.get) if replacements else plan

    def row_count(self, table_id: str) -> int:
        """Return the number of stored rows of a loaded table, including those that its row rule hides."""
        return self._row_counts[table_id]

    def require_unchanged(self, table_id: str) -> None:
        """Fail if a file that the engine reads in place has changed, so that no result is cached under a stale key."""
        if self._signatures[table_id] != self._file_signatures(self.loaded[table_id].data):
            raise DmError(f"`{table_id}` changed while it was being read.", hint="build again")

    def _falls_short(self, table: LoadedTable) -> bool:
        return not table.selection.covers(self._needs.get(table.id, NOTHING))

    def _scan_of(self, table: LoadedTable) -> Scan:
        fields = fields_of(table.full_schema, table.ambiguities)
        scan = Scan(table.id, table.fingerprint, fields, frozenset(table.full_schema.names) - set(table.schema.names))
        self.privacy.register_table(scan, table.private, has_rule=table.row_rule is not None)
        return scan

    def _load(self, table_id: str, selection: Selection) -> LoadedTable:
        self.requested.add(table_id)
        source = self.catalog.select(table_id, selection)
        return self._loads.get((table_id, id(source)), lambda: self._load_as_step(table_id, selection))

    def _load_as_step(self, table_id: str, selection: Selection) -> LoadedTable:
        with self._steps.record("load", table_id) as step:
            table = self.catalog.load(table_id, selection)
            self._signatures[table.id] = self._file_signatures(table.data)
            self.loaded[table.id] = self._versions[table.id, table.fingerprint] = table
            step.ran = table.was_parsed
            step.why = "it is new or has changed" if step.ran else "it needs no parsing, or its copy is in the cache"
            self._row_counts[table.id] = table.count_rows()
            step.rows = None if table.row_rule else self._row_counts[table.id]
        if table.selection.rows == RowExtent.NONE:
            self._steps.discard(step)
        return table

    def _file_signatures(self, paths: tuple[Path, ...]) -> list[bytes]:
        # Cache files are skipped. Their content never changes, though two builds may write the same one.
        cache = self._steps.store.directory
        try:
            return [stat_signature(path.stat()) for path in paths if not path.is_relative_to(cache)]
        except OSError:
            return []
