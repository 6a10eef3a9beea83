"""The build step that runs the queries of stored tables, and encodes their results."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dmgen.graph.page_tables.columns import CodedColumn, ColumnBuilder
from dmgen.graph.page_tables.encoding import encode_table
from dmgen.graph.page_tables.layout import TableFiles, TableLayout
from dmgen.graph.page_tables.shuffling import shuffled, shuffled_together
from dmgen.graph.queries import QueryRunner
from dmgen.plan.nodes import Plan
from dmgen.plan.passes.lifting.domain import StateNumbers
from dmgen.plan.passes.page.nodes import Form
from dmgen.plan.types import INT


class TableQuery(NamedTuple):
    """A stored table, its lifted plan, and the states of that plan in which one of its views is visible."""

    layout: TableLayout
    plan: Plan
    states: Sequence[StateNumbers]


class _Fetched(NamedTuple):
    query: TableQuery
    columns: list[CodedColumn]
    # For each row, the position of its state in `query.states`.
    parts: CodedColumn

    @property
    def published(self) -> list[CodedColumn]:
        """The columns whose codes do not follow from any hidden value."""
        pairs = zip(self.columns, self.query.layout.columns, strict=False)
        return [self.parts, *(coded for coded, each in pairs if each.form > Form.IDENTITY or coded.values is None)]


def encode_tables(queries: Sequence[TableQuery], runner: QueryRunner) -> list[list[TableFiles]]:
    """Return each table in each of its states. Tables whose columns are matched must be encoded together."""
    tables = [_fetch(query, runner) for query in queries]
    domains: dict[str, list[tuple[_Fetched, int]]] = defaultdict(list)
    for table in tables:
        hidden = [position for position, each in enumerate(table.query.layout.columns) if each.form == Form.IDENTITY]
        # The codes of a column with few values can then order the values of those with more.
        for position in sorted(hidden, key=lambda each: table.columns[each].size):
            if domain := table.query.layout.columns[position].domain:
                domains[domain].append((table, position))
            else:
                others = [table.columns[each] for each in hidden if each != position]
                pending = [each for each in others if each.values is not None]
                table.columns[position] = shuffled(table.columns[position], table.published, pending)
    for members in domains.values():
        columns = shuffled_together([(table.columns[position], table.published) for table, position in members])
        for (table, position), column in zip(members, columns, strict=True):
            table.columns[position] = column
    return [list(_encode_parts(table)) for table in tables]


def _fetch(query: TableQuery, runner: QueryRunner) -> _Fetched:
    """Run a table's query, and keep the rows of the visible states."""
    builders = [ColumnBuilder(field, runner.zone) for field in query.plan.fields]

    def add_batch(batch: pa.RecordBatch) -> None:
        for builder, array in zip(builders, batch.columns, strict=True):
            builder.add(array)

    runner.stream(query.plan, add_batch)
    forms = dict(enumerate(each.form for each in query.layout.columns))
    coded = [builder.finish(sorts=forms.get(position) != Form.IDENTITY) for position, builder in enumerate(builders)]
    width = max(1, len(forms))
    columns, parts = coded[:width], _part_numbers(coded[width:], query.states, len(coded[0].codes))
    if not (is_visible := parts < len(query.states)).all():
        columns, parts = [column.take(is_visible) for column in columns], parts[is_visible]
    columns = [
        each._replace(values=None) if forms.get(position) == Form.ORDER else each
        for position, each in enumerate(columns)
    ]
    return _Fetched(query, columns, CodedColumn(parts, None, len(query.states), False))


def _part_numbers(keys: Sequence[CodedColumn], states: Sequence[StateNumbers], rows: int) -> np.ndarray:
    """Return the position of each row's state among `states`, or their number if it is not among them."""
    if not keys or not rows:
        return np.zeros(rows, np.uint8)
    sizes = [key.size for key in keys]
    present, by_row = np.unique(np.ravel_multi_index([key.codes for key in keys], sizes), return_inverse=True)
    values = [key.values.to_pylist() for key in keys if key.values is not None]
    numbers = (
        [each[code] for code in codes] for each, codes in zip(values, np.unravel_index(present, sizes), strict=True)
    )
    positions = {state: position for position, state in enumerate(states)}
    return np.array([positions.get(state, len(states)) for state in zip(*numbers, strict=True)], np.uint32)[by_row]


def _encode_parts(table: _Fetched) -> Iterator[TableFiles]:
    layout, states = table.query.layout, table.query.states
    types = [INT if each.domain else each.expr.type for each in layout.columns] or [table.query.plan.fields[0].type]
    range_columns = layout.range_columns()
    if len(states) == 1:
        yield encode_table(table.columns, types, range_columns)
        return
    order = np.argsort(table.parts.codes, kind="stable")
    for rows in np.split(order, np.cumsum(np.bincount(table.parts.codes, minlength=len(states)))[:-1]):
        yield encode_table([column.take(rows) for column in table.columns], types, range_columns)
