"""Computes expressions and applies conditions at the static tables under a plan, so that the page need not.

A column is static if each of its values comes unchanged from a static table, as the keys of a `Group` do.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from dmgen.plan import nodes
from dmgen.plan.exprs import TRUE, all_of, column_names, on_nulls, replace_subexpressions, substitute
from dmgen.plan.nodes import ONE_ROW, Aggregate, Apply, Expr, Join, Parameter, Plan, Projection, Ref, Uses
from dmgen.plan.passes.page.nodes import ChosenOptions, FilteredRows
from dmgen.plan.passes.page.reach import reach_of, with_clamped_operands
from dmgen.plan.passes.page.thresholds import with_rounded_operand
from dmgen.plan.steps import HIDDEN_PREFIX, derive, select, union_of, where
from dmgen.plan.tree import Node
from dmgen.plan.types import BOOL

# The `detail` of a `case` that only supplies the value for a missing row, such as one that an outer join adds.
PADDING = "padding"
_OPERAND_PREFIX = HIDDEN_PREFIX + "operand "


class Pushdown:
    """Rewrites normalized plans for one set of live inputs."""

    def __init__(self, live: frozenset[Parameter]) -> None:
        self.live = live
        self._has_static_columns = cache(self._check_columns)

    def is_live(self, part: Node) -> bool:
        return not part.parameters.isdisjoint(self.live)

    def is_stored(self, table: Plan) -> bool:
        """Whether the page reads the table's rows from a stored table, with no step of its own but a selection."""
        return isinstance(table, FilteredRows) or not self.is_live(table)

    def is_static(self, table: Plan, *exprs: Expr) -> bool:
        """Whether the engine can compute the expressions together, over the rows of a table."""
        return all(map(self._is_row_wise, exprs)) and self._has_static_columns(table, frozenset(column_names(*exprs)))

    def push(self, table: Plan, columns: Mapping[str, Expr]) -> Plan:
        """Add columns to a table. Their expressions must be static, and their names new."""
        if not columns or not self.is_live(table):
            return derive(table, columns)
        if constants := {name: expr for name, expr in columns.items() if not column_names(expr)}:
            others = {name: expr for name, expr in columns.items() if name not in constants}
            return derive(self.push(table, others), constants)
        match table:
            case FilteredRows():
                return table.with_(source=derive(table.source, columns), names=(*table.names, *columns))
            case Projection() | Aggregate():
                definitions = dict(table.columns)
                source = self.push(table.input, {name: substitute(each, definitions) for name, each in columns.items()})
                added = tuple((name, source.refs[name]) for name in columns)
                if isinstance(table, Projection):
                    return Projection(source, table.columns + added)
                # A key that follows from the others changes neither the groups nor their order.
                return table.with_(input=source, keys=table.keys + added)
            case Join():
                return self._push_into_join(table, columns)
            case nodes.Union():
                branches = [self.push(branch, columns) for branch in table.inputs]
                return union_of(branches, [*table.refs, *columns])
        assert isinstance(table, nodes.Step)
        return table.with_(input=self.push(table.input, columns))

    def sink(self, table: Plan, condition: Expr) -> Plan | None:
        """Apply a condition at the static tables. Return None if a step between them depends on the other rows."""
        if self.is_stored(table):
            return self.filtered(table, [condition])
        names = column_names(condition)
        if not names or not self._has_static_columns(table, frozenset(names)):
            return None
        match table:
            case Join():
                side = _side_with(table, names)
                rows = None if _is_padded(table, side) else self.sink(getattr(table, side), condition)
                return rows and table.with_(**{side: rows})
            case nodes.Union():
                branches = [self.sink(branch, condition) for branch in table.inputs]
                return table.with_(inputs=tuple(branches)) if all(branches) else None
            case Projection() if any(expr.uses & Uses.WINDOW for _, expr in table.columns):
                return None
            case Projection() | Aggregate():
                condition = substitute(condition, dict(table.columns))
            case nodes.Slice() | ChosenOptions():
                return None
        assert isinstance(table, nodes.Step)
        rows = self.sink(table.input, condition)
        return rows and table.with_(input=rows)

    def filtered(self, table: Plan, conditions: Iterable[Expr]) -> Plan:
        """Apply conditions to a static table or to `FilteredRows`. Their static parts become columns of its source."""
        rows = as_filtered_rows(table)
        conditions = list(conditions)
        source = where(rows.source, all_of(each for each in conditions if not self.is_live(each)))
        source, live = self._with_operand_columns(source, [each for each in conditions if self.is_live(each)])
        return FilteredRows(source, (*rows.conditions, *live), rows.names) if rows.conditions or live else source

    def _with_operand_columns(self, source: Plan, conditions: Iterable[Expr]) -> tuple[Plan, list[Expr]]:
        """Return a static table with a column for each static part of the conditions, and them over those columns."""
        operands: dict[str, Expr] = {}

        def as_column(part: Expr) -> Expr | None:
            if self.is_live(part) or not part.uses & Uses.COLUMNS:
                return None if self.is_live(part) else part
            operands[name := f"{_OPERAND_PREFIX}{source.digest.hex()}{part.digest.hex()}"] = part
            return Ref(name, part.type)

        coarse = (with_clamped_operands(with_rounded_operand(each, self.live), self.live) for each in conditions)
        rewritten = [replace_subexpressions(each, as_column) for each in coarse]
        return derive(source, operands), rewritten

    def possible_rows(self, table: Plan, columns: Mapping[str, Expr]) -> Plan:
        """Return a static table that has every row that some static columns of a table have in any state."""
        return union_of(list(self._source_rows(table, columns)), columns)

    def possible_values(self, table: Plan, expr: Expr) -> Plan:
        return self.possible_rows(table, {"value": expr})

    def _source_rows(self, table: Plan, columns: Mapping[str, Expr]) -> Iterator[Plan]:
        names = column_names(*columns.values())
        if not names or not self.is_live(table):
            yield select(table if names else ONE_ROW, columns)
        elif isinstance(table, FilteredRows):
            yield select(where(table.source, reach_of(table.conditions, self.live)), columns)
        elif isinstance(table, Projection | Aggregate):
            over_input = {name: substitute(expr, dict(table.columns)) for name, expr in columns.items()}
            yield from self._source_rows(table.input, over_input)
        elif isinstance(table, Join):
            side = _side_with(table, names)
            yield from self._source_rows(getattr(table, side), columns)
            if _is_padded(table, side):
                yield select(ONE_ROW, {name: on_nulls(expr) for name, expr in columns.items()})
        else:
            for source in nodes.child_tables(table):
                yield from self._source_rows(source, columns)

    def _is_row_wise(self, expr: Expr) -> bool:
        return not self.is_live(expr) and not expr.reads_other_rows

    def _check_columns(self, table: Plan, names: frozenset[str]) -> bool:
        """Whether the columns are static, and come from the same rows."""
        if not names or self.is_stored(table):
            return True
        if isinstance(table, Projection | Aggregate):
            return self.is_static(table.input, *(expr for name, expr in table.columns if name in names))
        sources = [source for source in nodes.child_tables(table) if names <= source.refs.keys()]
        is_opaque = isinstance(table, nodes.RawSql) or not sources
        return not is_opaque and all(self._has_static_columns(source, names) for source in sources)

    def _push_into_join(self, join: Join, columns: Mapping[str, Expr]) -> Plan:
        padded: dict[str, Expr] = {}
        for side in ("left", "right"):
            own = {name: expr for name, expr in columns.items() if _side_with(join, column_names(expr)) == side}
            computed = [name for name, expr in own.items() if _is_padded(join, side) and not isinstance(expr, Ref)]
            if computed:
                # An expression need not be null where its columns are, so the added rows get its value for nulls.
                marker = Ref(f"{HIDDEN_PREFIX}present {join.digest.hex()} {side}", BOOL)
                for name in computed:
                    operands = (marker, Ref(name, own[name].type), on_nulls(own[name]))
                    padded[name] = Apply("case", operands, own[name].type, PADDING)
                own[marker.name] = TRUE
            join = join.with_(**{side: self.push(getattr(join, side), own)})
        return derive(join, padded)


def as_filtered_rows(table: Plan) -> FilteredRows:
    """Return `FilteredRows` as they are, and a static table as `FilteredRows` with no conditions."""
    return table if isinstance(table, FilteredRows) else FilteredRows(table, (), tuple(table.refs))


def _side_with(join: Join, names: Iterable[str]) -> str:
    return "left" if join.left.refs.keys() >= set(names) else "right"


def _is_padded(join: Join, side: str) -> bool:
    """Whether the join can add rows in which the columns of this side are null."""
    return join.kind in ("full", "right" if side == "left" else "left")
