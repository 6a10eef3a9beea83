"""An argument of a built-in function or an operator: one value, a table, or a value for each row of a table."""

from __future__ import annotations

from dmgen.errors import DmError, error_location
from dmgen.language.columns import column_reference
from dmgen.language.operand import Operand
from dmgen.language.scope import RowScope
from dmgen.language.values import (
    Column,
    Descending,
    ListValue,
    Range,
    Row,
    Scalar,
    Table,
    TextWithTables,
)
from dmgen.plan.iso_weeks import require_matching_year
from dmgen.plan.nodes import Apply, Expr, Literal, Plan, Ref, SortKeys, Uses
from dmgen.plan.steps import from_list
from dmgen.plan.types import NULL, TEXT

# The operations that can make one key or condition out of a year and a week.
_COMBINING_OPS = ("and", "add", "concatenate", "interpolate")


class Argument(Operand):
    def table(self) -> Plan:
        """A table. A column or a range is a table of one column, and a row is a table of one row."""
        if isinstance(self.value, Table | Column | Row):
            return self.value.plan
        if isinstance(self.value, Range):
            return self.column().plan
        is_id = isinstance(self.value, Scalar) and self.value.expr.type == TEXT and not self.value.rows
        raise self.type_error("a table", f"write `Table({self.span.text})`" if is_id else None)

    def column(self) -> Column:
        """A whole column. A table of one column, a list and a range of numbers or periods are columns too."""
        value = self.value
        if isinstance(value, Column):
            self.expr()
            return value
        if isinstance(value, Table) and len(value.plan.fields) == 1:
            plan = value.plan
        elif isinstance(value, Range):
            plan = from_list("value", self.call.series(self.with_value(value.start), self.with_value(value.stop)))
        elif isinstance(value, ListValue) or (isinstance(value, Scalar) and value.expr.type.item and not value.rows):
            plan = from_list("value", self.single())
        else:
            raise self.type_error("a column", "pick one, as in `table:name`" if isinstance(value, Table) else None)
        [(name, ref)] = plan.refs.items()
        return Column(plan, ref, name)

    def per_row(self, rows: RowScope, *wanted: str, ordered: bool = False, doubtful: bool = False) -> Expr:
        """A value for each row of `rows`, with aggregates and windows only if that scope allows them."""
        argument = self if rows is self._rows else self.in_scope(rows)
        expr = argument.expr(*wanted, ordered=ordered, doubtful=doubtful)
        parts = (
            argument.text_parts(lambda part: part) if isinstance(argument.value, TextWithTables) else argument.items()
        )
        for source in (part.value for part in parts if isinstance(part, Argument)):
            if isinstance(source, Column) and source.table != rows.table:
                hint = "write `:name` for this table's column; reach another table with `Lookup`, `in` or an aggregate"
                raise self.error(f"{self.quoted} is a whole column of another table, not a value of this row.", hint)
            if isinstance(source, Scalar) and source.rows not in (None, rows.table):
                raise self._outer_table_error()
        if expr.uses & Uses.WINDOW and not rows.windows:
            hint = "compute it in `Derive(...)` first, and use that column"
            raise self.error(f"A window cannot stand in `{rows.function}`.", hint)
        if expr.uses & Uses.AGGREGATE and not (rows.groups or rows.windows):
            hint = "compute it in `Group(...)` or `Derive(...)` first, or aggregate a whole column: `Mean(table:name)`"
            raise self.error(f"An aggregate of this table cannot stand in `{rows.function}`.", hint)
        if isinstance(expr, Apply) and expr.op in _COMBINING_OPS:
            with error_location(self.span):
                require_matching_year(rows.table, [expr])
        return expr

    def named_per_row(self, rows: RowScope, *wanted: str) -> tuple[str, Expr]:
        """`per_row`, with the name for a column made from it."""
        argument = self if rows is self._rows else self.in_scope(rows)
        expr = argument.per_row(rows, *wanted)
        own_name = argument.value.name if isinstance(argument.value, Scalar | Column) else None
        names = (self.name, own_name, " ".join(self.span.text.split()))
        return next(name for name in names if name is not None), expr

    def column_names(self, table: Plan) -> list[str]:
        """The columns that `:a` or `[:a, :b]` names, where a computed value would make no sense."""
        rows = RowScope(table, self.call.name)
        found = [item.per_row(rows, doubtful=True) for item in self.in_scope(rows).items()]
        if not all(isinstance(expr, Ref) for expr in found):
            raise self.error(f"`{self.call.name}` needs a column's name here.", self._column_hint(found[0], table))
        return [expr.name for expr in found if isinstance(expr, Ref)]

    def keys(self, rows: RowScope) -> tuple[Expr, ...]:
        """What to group or match by: `:a`, or a list of such."""
        keys = tuple(item.non_constant(rows) for item in self.in_scope(rows).items())
        require_matching_year(rows.table, keys)
        return keys

    def sort_keys(self, rows: RowScope) -> SortKeys:
        """What to sort by: `:a`, `Desc(:a)`, or a list of such."""
        keys = []
        for item in self.in_scope(rows).items():
            value = item.value
            inner = item.with_value(value.value) if isinstance(value, Descending) else item
            keys.append((inner.non_constant(rows, ordered=True), isinstance(value, Descending)))
        require_matching_year(rows.table, (key for key, _ in keys))
        return tuple(keys)

    def non_constant(self, rows: RowScope, *, ordered: bool = False) -> Expr:
        """`per_row`, where a text that is the same in every row can only be a slip for the column of that name."""
        expr = self.per_row(rows, ordered=ordered)
        if expr.type != NULL and isinstance(expr, Literal):
            message = f"{self.quoted} is the same in every row, so `{self.call.name}` can do nothing with it."
            raise self.error(message, self._column_hint(expr, rows.table))
        return expr

    def _outer_table_error(self) -> DmError:
        hint = "bring the two tables together with `Join` or `Lookup` first"
        return self.error(f"{self.quoted} uses a row of an outer table inside a call on another table.", hint)

    def _column_hint(self, expr: Expr, table: Plan) -> str:
        is_name = isinstance(expr, Literal) and expr.value in list(table.refs)
        return f"write `{column_reference(expr.value if isinstance(expr, Literal) and is_name else 'name')}` for the column"
