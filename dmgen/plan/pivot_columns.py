"""The columns that a table has only in some states, because a `Pivot` made them from the rows of those states."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from dmgen.plan.checks.disclosure import has_consent
from dmgen.plan.exprs import any_of, case, integer, predicate, text
from dmgen.plan.nodes import Aggregate, Expr, InTable, Pivoted, Plan, Project, PublishAll, Ref, Sort, Union
from dmgen.plan.steps import HIDDEN_PREFIX, keep_columns, row_at, where
from dmgen.plan.tree import walk


class PivotColumns:
    """`names` are the columns that come and go, and the plan `present` lists those that the current state has."""

    def __init__(self, table: Plan, sources: dict[str, tuple[Plan, ...]]) -> None:
        self.names = list(sources)
        self._table = table
        lists = [
            where(
                each, predicate("one_of", each.refs["name"], *(text(name) for name in sources if each in sources[name]))
            )
            for each in dict.fromkeys(each for plans in sources.values() for each in plans)
        ]
        present = lists[0] if len(lists) == 1 else Union(tuple(lists), lists[0].fields)
        self.present = PublishAll(present) if has_consent(table) else present

    def table_with(self, present: Iterable[str]) -> Plan:
        """The table without the columns that are absent. A table needs a column, so it keeps one at least."""
        absent = set(self.names).difference(present)
        return keep_columns(self._table, [name for name in self._table.refs if name not in absent] or self.names[:1])

    def name_at(self, position: int) -> Plan:
        """The name of the column that has this position among those that the current state has."""
        name = self.present.refs["name"]
        places = [(predicate("eq", name, text(each)), integer(place)) for place, each in enumerate(self.names)]
        return row_at(Sort(self.present, ((case(places[:-1], places[-1][1]), False),)), position)

    def has_column(self, name: Expr) -> Expr:
        """Whether the current state has the table's column of this name."""
        return any_of(
            [predicate("not", predicate("one_of", name, *map(text, self.names))), InTable(name, self.present)]
        )


def pivot_columns(table: Plan) -> PivotColumns | None:
    """None if the table has the same columns in every state."""
    if not table.parameters or not any(isinstance(node, Pivoted) for node in walk(table)):
        return None

    @cache
    def sources_of(plan: Plan) -> dict[str, tuple[Plan, ...]]:
        """For each column that may be absent, the lists of headings that decide it."""
        if isinstance(plan, Pivoted):
            return sources_of(plan.input) | dict.fromkeys(plan.names, (plan.headings,))
        inputs = [child for child in plan.children if isinstance(child, Plan)]
        names = {name: name for name in plan.refs}
        if isinstance(plan, Project | Aggregate):
            # A column that the program computed or renamed is always there.
            made = plan.columns if isinstance(plan, Project) else plan.keys
            names = {
                name: expr.name for name, expr in made if isinstance(expr, Ref) and _is_same_column(name, expr.name)
            }
        found = {new: [sources_of(each).get(old) for each in inputs if old in each.refs] for new, old in names.items()}
        return {
            name: tuple(each for plans in origins for each in plans or ())
            for name, origins in found.items()
            if origins and all(origins)
        }

    sources = {name: sources_of(table)[name] for name in table.refs if name in sources_of(table)}
    return PivotColumns(table, sources) if sources else None


def with_pivot_columns_of(table: Plan, result: Plan) -> Plan:
    """For a step that computes all the table's columns anew: the result lacks those that the table lacks."""
    pivot = pivot_columns(table)
    return Pivoted(result, frozenset(pivot.names), pivot.present) if pivot else result


def _is_same_column(name: str, other: str) -> bool:
    """A join puts a hidden prefix before the names of one side, and takes it off again."""
    short, long = sorted((name, other), key=len)
    return short == long or (long.startswith(HIDDEN_PREFIX) and long.partition(" ")[2] == short)
