"""Publishes what a page needs to evaluate its own queries: their program, and the files of their stored tables."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from dmgen.graph.page_tables.layout import TableFiles, TableUse, lay_out_tables
from dmgen.graph.page_tables.publishing import StoredTable
from dmgen.plan.passes.lifting.domain import key_projection
from dmgen.plan.passes.page.column_labels import label_columns, plain_names, source_tables
from dmgen.plan.passes.page.nodes import Read, reads_in
from dmgen.plan.passes.page.program import ProgramWriter
from dmgen.views.view import View, ViewContext
from dmgen.views.view_data import Dataset

# A smaller table stays with its view's other data, so that a site of many pages does not have too many files.
_MAX_INLINE_BYTES = 3_000


class PageQueries:
    """The queries of one `page` statement. It gives each of their datasets its query's number and its tables.

    `add_file` adds data to the site under a name, and returns its path.
    """

    def __init__(
        self, views: Sequence[tuple[str, View]], context: ViewContext, add_file: Callable[[str, object], str]
    ) -> None:
        self._add_file = add_file
        self._views = views
        self._uses = {
            dataset: list(_table_uses(dataset)) for _, view in views for dataset in view.datasets if dataset.live_inputs
        }
        layouts = lay_out_tables(use for uses in self._uses.values() for use in uses)
        self._tables = context.results.stored_tables(layouts)
        self._numbers = {use: number for number, table in enumerate(self._tables) for use in table.layout.uses}
        self._manifests = [{key: self._manifest(files) for key, files in table.files.items()} for table in self._tables]
        writer = ProgramWriter(context.results.queries.zone)
        for dataset, uses in self._uses.items():
            self._publish(dataset, {use.read: self._numbers[use] for use in uses}, writer)
        self.program = {"nodes": writer.nodes, "zone": context.results.queries.zone} if self._uses else None
        self.has_windows = any("frame" in node for node in writer.nodes)

    def report(self) -> list[dict[str, Any]]:
        """Describe each stored table for the build's report."""
        return list(map(self._describe, self._tables))

    def stored_columns(self, view: View) -> list[str]:
        """Return the names of the stored columns that a view reads, apart from the options of inputs."""
        return [name for use in self._uses_of(view) if not use.read.is_public for name in plain_names(use.read)]

    def _publish(self, dataset: Dataset, numbers: dict[Read, int], writer: ProgramWriter) -> None:
        """Add a dataset's query to the program. `numbers` has the number of the table for each of its reads."""

        def locate(read: Read) -> tuple[int, list[int]]:
            return numbers[read], self._tables[numbers[read]].layout.positions(read)

        assert dataset.result.query
        parameters = dataset.result.parameters
        keys = {
            number: key_projection(parameters, self._tables[number].parameters) for number in sorted(numbers.values())
        }
        tables = {
            state: [(number, self._manifests[number][key(state)]) for number, key in keys.items()]
            for state in dataset.visible_keys
        }
        dataset.set_query(writer.add_query(dataset.result.query.plan, locate), tables)

    def _manifest(self, files: TableFiles) -> object:
        """Return a table's head and the paths of its chunks, or the path of a file that has those."""
        chunks = [[chunk] if len(files.chunks) == 1 else self._add_file("rows", [chunk]) for chunk in files.chunks]
        manifest = {"head": files.head, "chunks": chunks}
        is_small = len(files.head) + sum(map(len, files.chunks)) <= _MAX_INLINE_BYTES
        return manifest if is_small else self._add_file("table", manifest)

    def _uses_of(self, view: View) -> list[TableUse]:
        return [use for dataset in view.datasets for use in self._uses.get(dataset, ())]

    def _describe(self, table: StoredTable) -> dict[str, Any]:
        layout, parts = table.layout, table.files.values()
        reads = [use.read for use in layout.uses]
        views = [name for name, view in self._views if not set(layout.uses).isdisjoint(self._uses_of(view))]
        return {
            "views": list(dict.fromkeys(views)),
            "sources": source_tables(reads[0]),
            # Such a table repeats what the controls of inputs already list.
            "only_options": all(read.is_public for read in reads),
            "grouped": layout.is_grouped,
            "rows": sum(part.rows for part in parts),
            "columns": [
                {"name": name, "form": form, "bytes": sum(part.column_bytes[position] for part in parts)}
                for position, (name, form) in enumerate(label_columns(reads, layout.columns))
            ],
        }


def _table_uses(dataset: Dataset) -> Iterable[TableUse]:
    query, states = dataset.result.query, frozenset(dataset.visible_keys)
    assert query
    return (
        TableUse(read, query.consent, dataset.result.parameters, states, query.span) for read in reads_in(query.plan)
    )
