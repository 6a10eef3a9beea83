"""Functions that choose rows and columns."""

from __future__ import annotations

from collections.abc import Sequence

from dmgen.errors import DmError
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.scope import RowScope
from dmgen.language.evaluation.values import Value, table_or_column
from dmgen.plan import steps
from dmgen.plan.checks.disclosure import with_consent
from dmgen.plan.exprs import replace_subexpressions
from dmgen.plan.nodes import CONSENT_BY_PHRASE, Expr, Literal, Measure, Plan, Window

FUNCTIONS = FunctionGroup("Tables")


@FUNCTIONS.add("Where")
def where(call: Call, table: Argument, condition: Argument, *, publish: Argument | None = None) -> Value:
    """The rows where the condition holds.

    games |> Where(:score > 1000 and :genome != "Neurohack")
    """
    plan = table.table()
    filtered = steps.where(plan, condition.per_row(call.row_scope(plan), "bool"))
    return table_or_column(table.value, apply_publish(filtered, publish))


@FUNCTIONS.add("Select", named=True, usage="table, :a, b = value, ...")
def select(call: Call, table: Argument, *columns: Argument) -> Plan:
    """Only these columns, in this order.

    games |> Select(:ship, hours = :minutes / 60)
    """
    plan = table.table()
    created = named_columns(call.row_scope(plan, windows=True), columns)
    return steps.select(plan, {name: _aggregates_as_windows(expr) for name, expr in created.items()})


@FUNCTIONS.add("Derive", named=True, usage="table, b = value, ...")
def derive(call: Call, table: Argument, *columns: Argument) -> Plan:
    """The table with these columns added, or replaced if it has them already. A value may use windows, aggregates
    and the new columns before it.

        games |> Derive(hours = :minutes / 60, pace = :score / :hours)
    """
    plan = table.table()
    for column in columns:
        if column.name is None:
            raise column.error("A new column needs a name.", f"write `name = {column.span.text}`")
    created = named_columns(call.row_scope(plan, windows=True), columns)
    return steps.derive(plan, {name: _aggregates_as_windows(expr) for name, expr in created.items()})


@FUNCTIONS.add("Drop", usage="table, :a, ...")
def drop(call: Call, table: Argument, *columns: Argument) -> Plan:
    """All columns but these.

    games |> Drop(:epitaph)
    """
    plan = table.table()
    dropped = {name for column in columns for name in column.column_names(plan)}
    if len(dropped) == len(plan.fields):
        raise call.error("This would drop every column.")
    return steps.keep_columns(plan, [name for name in plan.refs if name not in dropped])


@FUNCTIONS.add("Rename", named=True, usage="table, new = :old, ...")
def rename(call: Call, table: Argument, *columns: Argument) -> Plan:
    """The table with new names for some columns.

    games |> Rename("Cause of death" = :epitaph)
    """
    plan = table.table()
    names = {}
    for column in columns:
        if column.name is None:
            raise column.error("A new name is missing.", f"write `name = {column.span.text}`")
        if (old := one_column(column, plan)) in names:
            raise column.error(f"`{old}` is renamed twice.", "copy a column with `Derive`")
        names[old] = column.name
    if len({names.get(name, name) for name in plan.refs}) < len(plan.fields):
        raise call.error("This would give two columns the same name.")
    return steps.rename(plan, names)


def one_column(argument: Argument, table: Plan) -> str:
    names = argument.column_names(table)
    if len(names) != 1:
        raise argument.error(f"`{argument.call.name}` takes one column here.")
    return names[0]


def apply_publish(table: Plan, publish: Argument | None) -> Plan:
    """Mark the table with the consent that the author gave in a `publish` argument, if there is one."""
    return with_consent(table, CONSENT_BY_PHRASE[publish.choice(list(CONSENT_BY_PHRASE))]) if publish else table


def named_columns(rows: RowScope, arguments: Sequence[Argument]) -> dict[str, Expr]:
    """Return the columns that the arguments create. Each may use those before it."""
    if not arguments:
        raise DmError(f"`{rows.function}` needs at least one column.")
    for argument in arguments:
        for item in [argument] if argument.name is not None else argument.in_scope(rows).items():
            if item.name is None and isinstance(item.per_row(rows), Literal):
                item.non_constant(rows)
            name, expr = item.named_per_row(rows)
            if name in rows.new_columns:
                raise item.error(f"There is already a column `{name}` here.", "give one a name: `other = ...`")
            rows.new_columns[name] = expr
    return dict(rows.new_columns)


def _aggregates_as_windows(expr: Expr) -> Expr:
    """Turn each aggregate into a window over all rows, which is its meaning outside `Group`."""

    def as_window(part: Expr) -> Expr | None:
        if not isinstance(part, Measure):
            return None
        inner = part.map(_aggregates_as_windows)
        return Window(inner.op, inner.args, inner.type, order=inner.order, where=inner.where, detail=inner.detail)

    return replace_subexpressions(expr, as_window)
