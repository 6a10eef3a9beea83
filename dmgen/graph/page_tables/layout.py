"""Decides which reads of a page's queries share a stored table, and builds the query for each table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dmgen.errors import Span
from dmgen.plan.exprs import TRUE, any_of, column_names, replace_subexpressions, subexpressions
from dmgen.plan.nodes import Aggregate, Consent, Expr, Measure, Parameter, Plan, Ref, Uses
from dmgen.plan.passes.lifting.domain import StateNumbers, in_dependency_order, key_projection
from dmgen.plan.passes.page.nodes import Form, Read, StoredColumn
from dmgen.plan.steps import HIDDEN_PREFIX, derive, keep_columns, select, where


class TableUse(NamedTuple):
    """One read of a view's query."""

    read: Read
    consent: Consent
    # The states in which the view is visible, for the parameters that the build enumerates for it.
    parameters: tuple[Parameter, ...]
    states: frozenset[StateNumbers]
    span: Span

    def states_of(self, parameters: Sequence[Parameter]) -> frozenset[StateNumbers]:
        return frozenset(map(key_projection(self.parameters, parameters), self.states))


class TableFiles(NamedTuple):
    """The files of a stored table in one state, in base64, and the bytes that each column takes in them."""

    head: str
    chunks: Sequence[str]
    rows: int
    column_bytes: Sequence[int]


@dataclass(eq=False)
class TableLayout:
    """A stored table. It has a part for each state of its plan's parameters in which one of its views is visible."""

    uses: list[TableUse] = field(default_factory=list)
    columns: list[StoredColumn] = field(default_factory=list)

    @property
    def is_grouped(self) -> bool:
        return self.uses[0].read.kind == "groups"

    def add(self, use: TableUse) -> None:
        """Add a read's columns. One that the table has already takes the more revealing of the two forms."""
        self.uses.append(use)
        for _, column in use.read.columns:
            position = self._position(column)
            if position is None:
                self.columns.append(column)
            elif column.form > self.columns[position].form:
                self.columns[position] = column

    def positions(self, read: Read) -> list[int]:
        """Return the position in the table of each of a read's columns."""
        return [position for _, column in read.columns if (position := self._position(column)) is not None]

    def range_columns(self) -> list[int]:
        """Return the positions of the columns that are tested against a span, by which rows are best sorted."""
        found = set()
        for read in (use.read for use in self.uses):
            positions = dict(zip(read.refs, self.positions(read), strict=True))
            found |= {positions[name] for condition in read.conditions for name in _range_operands(condition)}
        return sorted(found)

    def plan(self) -> Plan:
        return table_plan([use.read for use in self.uses], self.columns)

    def _position(self, column: StoredColumn) -> int | None:
        found = (n for n, each in enumerate(self.columns) if (each.expr, each.domain) == (column.expr, column.domain))
        return next(found, None)


def lay_out_tables(uses: Iterable[TableUse]) -> list[TableLayout]:
    """Group reads into tables. Two share one only if that reveals nothing that their separate tables would not."""
    tables: dict[object, TableLayout] = {}
    for use in uses:
        tables.setdefault(_sharing_key(use), TableLayout()).add(use)
    return list(tables.values())


def table_plan(reads: Sequence[Read], stored: Sequence[StoredColumn]) -> Plan:
    """Return the query for a table that serves these reads. The order of its rows does not matter."""
    reaches = dict.fromkeys(read.reach for read in reads)
    reach = TRUE if TRUE in reaches else any_of(reaches)
    columns = {f"c{position}": column.expr for position, column in enumerate(stored)} or {"c0": TRUE}
    base = reads[0].base
    if reads[0].kind != "groups":
        rows = select(base, {**columns, "reach": reach})
        return keep_columns(rows if reach == TRUE else where(rows, rows.refs["reach"]), columns)
    return _grouped_plan(base, columns, reach)


def _sharing_key(use: TableUse) -> object:
    """Return a value that is equal for the reads that may share a table."""
    read = use.read
    columns = frozenset(column for _, column in read.columns)
    parameters = in_dependency_order(read.enumerated_parameters)
    same_rows = (read.base, read.kind, read.grain, parameters, use.states_of(parameters))
    if read.is_public or (read.kind == "rows" and use.consent == Consent.ROWS):
        return same_rows
    # Columns that stand side by side can be linked. That adds nothing only if the keys already name each group.
    keys = frozenset(column for column in columns if not isinstance(column.expr, Measure))
    is_anonymous = read.kind == "rows" or any(key.form < Form.VALUE for key in keys)
    # A shared table has every column in the rows that any of its reads can reach.
    return same_rows, read.reach, keys if is_anonymous else None


def _range_operands(condition: Expr) -> list[str]:
    """Return the names of the columns that a condition tests against a span or compares as dates."""
    if any(each.kind == "span" for each in condition.parameters):
        return column_names(condition)
    return [part.name for part in subexpressions(condition) if isinstance(part, Ref) and part.type.is_temporal]


def _grouped_plan(base: Plan, columns: Mapping[str, Expr], reach: Expr) -> Plan:
    """Group the rows within reach by the columns that are not measures."""
    # An aggregate cannot hold a window, and a window must see the rows that are out of reach too.
    parts = (part for each in (*columns.values(), reach) for part in subexpressions(each))
    names = {part: f"{HIDDEN_PREFIX}window {part.digest.hex()}" for part in parts if part.direct_use & Uses.WINDOW}
    rows = derive(base, {name: window for window, name in names.items()})

    def over_rows(expr: Expr) -> Expr:
        return replace_subexpressions(expr, lambda part: rows.refs[names[part]] if part in names else None)

    keys = tuple((name, over_rows(each)) for name, each in columns.items() if not isinstance(each, Measure))
    measures = tuple((name, each.map(over_rows)) for name, each in columns.items() if isinstance(each, Measure))
    return keep_columns(Aggregate(where(rows, over_rows(reach)), keys, measures), columns)
