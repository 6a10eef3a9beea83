"""Moves the static parts of a step's expressions into columns, which the engine computes.

Columns that are only matched with each other are stored as codes of one *domain*, and their names say which.
"""

from __future__ import annotations

from dmgen.plan import exprs
from dmgen.plan.exprs import TRUE, all_of, is_not_null, subexpressions
from dmgen.plan.nodes import Apply, Cell, Expr, InTable, Literal, Measure, Plan, Ref, Uses, Window
from dmgen.plan.passes.page.picked_values import PickedValues
from dmgen.plan.passes.page.program import is_declined
from dmgen.plan.passes.page.pushdown import PADDING, Pushdown
from dmgen.plan.steps import HIDDEN_PREFIX, cell, keep_columns, one_row, select, summarise
from dmgen.plan.types import NULL, Type

_MATCHED_PREFIX = HIDDEN_PREFIX + "matched "
# The further operands of `in_span` only tell the build which rows it can leave out.
_SPAN_OPERANDS = 3


def matched_name(domain: str, table: Plan, value: Expr) -> str:
    """Return the name of a column that holds a value's code in a domain."""
    return f"{_MATCHED_PREFIX}{domain} {table.digest.hex()}{value.digest.hex()}"


def domain_of(name: str) -> str:
    """Return the domain of the column that has this name, or the empty string if it is not a matched column."""
    return name.removeprefix(_MATCHED_PREFIX).split(" ")[0] if name.startswith(_MATCHED_PREFIX) else ""


class StaticParts:
    """Rewrites expressions over one normalized table. `table_with_parts` then has the columns that they read."""

    def __init__(self, pushdown: Pushdown, table: Plan) -> None:
        self._pushdown = pushdown
        self._picked_values = PickedValues(pushdown.live)
        self._table = table
        self.columns: dict[str, Expr] = {}
        self._picked_columns: dict[str, Expr] = {}

    def table_with_parts(self) -> Plan:
        table = self._pushdown.push(self._table, self.columns)
        for name, expr in self._picked_columns.items():
            table = self._picked_values.push(table, {name: expr})
        return table

    def rewrite(self, expr: Expr) -> Expr:
        """Return what is left of an expression for the page to compute."""
        return exprs.replace_subexpressions(expr, self._replacement)

    def rewrite_column(self, name: str, expr: Expr) -> Expr:
        """Rewrite the expression of a projection's column."""
        if not domain_of(name) or isinstance(expr, Ref):
            return self.rewrite(expr)
        # A constant that is matched needs the code that its value has in the other tables.
        if isinstance(expr, Apply) and expr.detail == PADDING:
            is_present, value, constant = expr.args
            return expr.with_(args=(is_present, value, cell(one_row({name: constant}))))
        return cell(one_row({name: expr}))

    def _replacement(self, part: Expr) -> Expr | None:
        match part:
            case Literal() | Ref():
                return part
            case Apply(op="in_span") if len(part.args) > _SPAN_OPERANDS and self._pushdown.is_live(part):
                return self.rewrite(part.with_(args=part.args[:_SPAN_OPERANDS]))
            case Apply(op="case") if part.detail == PADDING:
                # This is what remains of an expression that was already moved below an outer join.
                return None
            case _ if part.type == NULL and not isinstance(part, Measure):
                return exprs.NULL_LITERAL
            case _ if self._is_column(part):
                return self._as_column(part, self._computed_name(part))
            case _ if self._pushdown.is_static(self._table, part):
                return cell(one_row({"value": part}))
            case Apply() if is_declined(part) and self._picked_values.is_static(self._table, part):
                self._picked_columns[name := self._computed_name(part)] = part
                return Ref(name, part.type)
            case Apply() if is_declined(part) and not part.varies_by_row:
                return self._inside_subquery(part)
            case Measure(op="count", args=(value,)) | Window(op="count", args=(value,)):
                return self.rewrite(part.with_(args=(), where=all_of([part.where or TRUE, is_not_null(value)])))
            case Apply(op="eq" | "match"):
                return self._matched_pair(part)
            case InTable():
                return self._matched_with_table(part)
        return None

    def _inside_subquery(self, operation: Apply) -> Expr | None:
        """Move an operation into the only subquery that it depends on, if the engine can compute it there."""
        cells = [each for each in subexpressions(operation) if isinstance(each, Cell) and self._pushdown.is_live(each)]
        if len(set(cells)) != 1:
            return None
        [subquery, *_] = cells
        [column] = subquery.table.refs.values()
        # `First` always gives a row, so the operation also applies to the null of an empty subquery.
        table = summarise(subquery.table, {}, {column.name: Measure("first", (column,), column.type)})
        inside = exprs.replace_subexpressions(operation, lambda part: column if part == subquery else None)
        return cell(select(table, {"value": inside})) if self._picked_values.is_static(table, inside) else None

    def _matched_pair(self, test: Apply) -> Expr | None:
        first, second = test.args
        if not (self._is_column(first) and self._is_column(second) and _is_alike(first.type, second.type)):
            return None
        domain = f"{self._table.digest.hex()}{test.digest.hex()}"
        return test.map(lambda side: self._as_column(side, matched_name(domain, self._table, side)))

    def _matched_with_table(self, test: InTable) -> Expr | None:
        value, candidates = test.value, test.table
        [candidate] = candidates.refs.values()
        are_static = self._is_column(value) and self._pushdown.is_static(candidates, candidate)
        if not are_static or not _is_alike(value.type, candidate.type):
            return None
        domain = candidates.digest.hex()
        name = matched_name(domain, candidates, candidate)
        coded = keep_columns(self._pushdown.push(candidates, {name: candidate}), [name])
        return InTable(self._as_column(value, matched_name(domain, self._table, value)), coded)

    def _is_column(self, part: Expr) -> bool:
        return bool(part.uses & Uses.COLUMNS) and self._pushdown.is_static(self._table, part)

    def _as_column(self, part: Expr, name: str) -> Ref:
        self.columns[name] = part
        return Ref(name, part.type)

    def _computed_name(self, part: Expr) -> str:
        return f"{HIDDEN_PREFIX}computed {self._table.digest.hex()}{part.digest.hex()}"


def _is_alike(first: Type, second: Type) -> bool:
    """Whether equal values of the two types are stored in the same way."""
    return all(getattr(first, part) == getattr(second, part) for part in ("kind", "scale", "item", "fields"))
