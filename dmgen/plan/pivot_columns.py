"""Tracks the columns that a table has only in some states, because a `Pivot` made them from those states' rows."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from dmgen.plan import nodes
from dmgen.plan.checks.disclosure import consent_in, with_consent
from dmgen.plan.exprs import any_of, case, integer, is_null, predicate, text
from dmgen.plan.nodes import Aggregate, Expr, InTable, Pivoted, Plan, Projection, Ref, Sort, Union
from dmgen.plan.steps import HIDDEN_PREFIX, keep_columns, row_at, where
from dmgen.plan.tree import walk


class PivotColumns:
    """The optional columns of a table. `names` lists them all, and the plan `present` those of the current state."""

    def __init__(self, table: Plan, sources: dict[str, tuple[Plan, ...]]) -> None:
        self.names = list(sources)
        self._table = table
        heading_tables = []
        for headings in dict.fromkeys(each for plans in sources.values() for each in plans):
            names = (text(each) for each in sources if headings in sources[each])
            # A heading that only the page computes has no column, and so no name. The grid then reports it.
            name = headings.refs["name"]
            heading_tables.append(where(headings, any_of([predicate("one_of", name, *names), is_null(name)])))
        first, *others = heading_tables
        present = Union((first, *others), first.fields) if others else first
        self.present = with_consent(present, consent_in(table))

    def table_with(self, present: Iterable[str]) -> Plan:
        """Return the table without the absent columns. A table needs a column, so at least one remains."""
        absent = set(self.names).difference(present)
        return keep_columns(self._table, [name for name in self._table.refs if name not in absent] or self.names[:1])

    def name_at(self, position: int) -> Plan:
        """Return a plan for the name of the column at this position, among those that the current state has."""
        name = self.present.refs["name"]
        positions = [(predicate("eq", name, text(each)), integer(index)) for index, each in enumerate(self.names)]
        return row_at(Sort(self.present, ((case(positions[:-1], positions[-1][1]), False),)), position)

    def has_column(self, name: Expr) -> Expr:
        """Return the condition that the current state has the column of this name."""
        is_optional = predicate("one_of", name, *map(text, self.names))
        return any_of([predicate("not", is_optional), InTable(name, self.present)])


def pivot_columns(table: Plan) -> PivotColumns | None:
    """Return the table's optional columns, or None if it has the same columns in every state."""
    if not table.parameters or not any(isinstance(node, Pivoted) for node in walk(table)):
        return None

    @cache
    def sources_of(plan: Plan) -> dict[str, tuple[Plan, ...]]:
        """Map each optional column to the lists of headings that decide whether it is present."""
        if isinstance(plan, Pivoted):
            return sources_of(plan.input) | dict.fromkeys(plan.names, (plan.headings,))
        inputs = nodes.child_tables(plan)
        names = {name: name for name in plan.refs}
        if isinstance(plan, Projection | Aggregate):
            # A column that the program computed or renamed is always present.
            columns = plan.columns if isinstance(plan, Projection) else plan.keys
            names = {new: ref.name for new, ref in columns if isinstance(ref, Ref) and _is_same_column(new, ref.name)}
        found = {new: [sources_of(each).get(old) for each in inputs if old in each.refs] for new, old in names.items()}
        return {
            name: tuple(each for plans in origins for each in plans or ())
            for name, origins in found.items()
            if origins and all(origins)
        }

    sources = {name: sources_of(table)[name] for name in table.refs if name in sources_of(table)}
    return PivotColumns(table, sources) if sources else None


def with_pivot_columns_of(table: Plan, result: Plan) -> Plan:
    """Give `result`, which recomputes all the columns of `table`, the same optional columns."""
    pivot = pivot_columns(table)
    return Pivoted(result, frozenset(pivot.names), pivot.present) if pivot else result


def _is_same_column(name: str, other: str) -> bool:
    """Whether two names are equal apart from the temporary prefix that `with_disjoint_names` adds."""
    short, long = sorted((name, other), key=len)
    return short == long or (long.startswith(HIDDEN_PREFIX) and long.partition(" ")[2] == short)
