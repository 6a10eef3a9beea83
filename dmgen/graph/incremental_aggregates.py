"""Aggregates over a growing table, such as a log. The groups of its earlier files are cached and not computed again."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from dmgen.cache.digests import digest
from dmgen.cache.fingerprints import cached_fingerprint
from dmgen.catalog.table import LoadedTable
from dmgen.graph.steps import BuildSteps
from dmgen.graph.tables import TableLoader
from dmgen.plan.nodes import Aggregate, Expr, Filter, Plan, Projection, Scan, Union, Uses
from dmgen.plan.passes.two_stage_aggregate import in_two_stages
from dmgen.plan.tree import Node, rewrite

_MIN_ROWS = 100_000


class IncrementalAggregates:
    """Rewrites plans to use cached groups. The rewritten plans read the tables in `virtual_tables`."""

    def __init__(self, tables: TableLoader, steps: BuildSteps, zone: str, run: Callable[[Plan], pa.Table]) -> None:
        self.virtual_tables: dict[str, LoadedTable] = {}
        self._tables = tables
        self._steps = steps
        self._zone = zone
        self._run_plan = run

    def rewrite_plan(self, plan: Plan) -> Plan:
        """Return an equivalent plan that reads only the newest files of each growing table."""
        return rewrite(plan, lambda node: self._rewrite_aggregate(node) if isinstance(node, Aggregate) else None)

    def _rewrite_aggregate(self, plan: Aggregate) -> Plan | None:
        scan, stages = _row_by_row_source(plan), in_two_stages(plan)
        if not scan or not stages:
            return None
        table, first = self._tables.table_of(scan), stages.first_stage(plan.input)
        is_storable = all(type_.kind not in ("duration", "list", "row") for _, type_ in first.fields)
        if len(table.data) < 2 or self._tables.row_count(table.id) < _MIN_ROWS or not is_storable:
            return None

        def groups_of(files: tuple[Path, ...]) -> Plan:
            name = digest([cached_fingerprint(path, self._steps.store) for path in files])
            self.virtual_tables[name] = replace(table, data=files)
            return rewrite(first, lambda node: scan.with_(table=name, fingerprint=name) if node == scan else None)

        stable = _stable_file_count(table.data)
        earlier = self._cached_groups(groups_of(table.data[:stable]), table.id)
        return stages.second_stage(Union((earlier, groups_of(table.data[stable:])), first.fields))

    def _cached_groups(self, groups: Plan, table_id: str) -> Scan:
        store = self._steps.store
        key = self._steps.key("earlier groups", {"plan": groups.digest.hex(), "zone": self._zone})
        path = store.file(name.decode()) if (name := store.get(key)) else None
        if path is None:
            with self._steps.record("groups", f"of the earlier files of {table_id}") as step:
                rows = self._run_plan(groups).rename_columns([f"c{index}" for index in range(len(groups.fields))])
                path = store.add_file(lambda target: pq.write_table(rows, target, compression="none"))
                store.put(key, path.name.encode())
                step.rows, step.needs, step.why = rows.num_rows, [f"load {table_id}"], "they were not in the cache"
        self.virtual_tables[key] = LoadedTable(key, key, pq.read_schema(path), (path,))
        return Scan(key, key, groups.fields)


def _stable_file_count(files: tuple[Path, ...]) -> int:
    """Count the files before the small ones at the end, which appending rows still changes."""
    sizes = [path.stat().st_size for path in files[:-1]]
    return 1 + max(index for index, size in enumerate(sizes) if size * 2 >= max(sizes))


def _row_by_row_source(plan: Aggregate) -> Scan | None:
    """Return the scan under the aggregate, if no step between them looks at more than one row."""
    step: Node = plan
    while step is plan or isinstance(step, Filter | Projection):
        if any(isinstance(part, Expr) and part.uses & (Uses.TABLE | Uses.WINDOW) for part in step.children):
            return None
        step = step.children[0]
    return step if isinstance(step, Scan) else None
