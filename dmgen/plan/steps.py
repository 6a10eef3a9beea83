"""Makers of common steps."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping

from dmgen.plan.exprs import TRUE, cast, replace_subexpressions
from dmgen.plan.nodes import (
    ONE_ROW,
    Aggregate,
    Apply,
    Cell,
    Explode,
    Expr,
    Filter,
    InlineRows,
    Join,
    Literal,
    Measure,
    Plan,
    Project,
    Ref,
    Slice,
    Sort,
    Uses,
    Values,
    Window,
)
from dmgen.plan.types import NULL, Field, Type

# Starts the name of a working column. No name that a user can write holds it.
HIDDEN_PREFIX = "\0"


def hidden_name(purpose: str, taken: Container[str]) -> str:
    return unused_name(HIDDEN_PREFIX + purpose, taken, "'")


def unused_name(name: str, taken: Container[str], suffix: str) -> str:
    while name in taken:
        name += suffix
    return name


def select(table: Plan, columns: Mapping[str, Expr]) -> Plan:
    if list(columns.items()) == list(table.refs.items()):
        return table
    source, flattened = _without_nested_windows(table, columns)
    return Project(source, tuple(flattened.items()))


def derive(table: Plan, columns: Mapping[str, Expr]) -> Plan:
    return select(table, {**table.refs, **columns})


def keep_columns(table: Plan, names: Iterable[str]) -> Plan:
    return select(table, {name: table.refs[name] for name in names})


def where(table: Plan, condition: Expr) -> Plan:
    """The rows where the condition holds. It may use windows."""
    if not condition.uses & Uses.WINDOW:
        return table if condition == TRUE else Filter(table, condition)
    name = hidden_name("kept", table.refs)
    marked = derive(table, {name: condition})
    return keep_columns(Filter(marked, marked.refs[name]), table.refs)


def summarise(table: Plan, keys: Mapping[str, Expr], results: Mapping[str, Expr]) -> Plan:
    """A row per key. Each result is an expression over measures and keys."""
    key_refs = {expr: Ref(name, expr.type) for name, expr in keys.items() if not isinstance(expr, Literal)}
    names = {expr: name for name, expr in results.items() if isinstance(expr, Measure)}
    taken = {*keys, *results}

    def outside(part: Expr) -> Expr | None:
        if isinstance(part, Measure):
            return Ref(names.setdefault(part, hidden_name(f"measure{len(names)}", taken)), part.type)
        return key_refs.get(part)

    computed = {name: replace_subexpressions(expr, outside) for name, expr in results.items()}
    grouped = Aggregate(table, tuple(keys.items()), tuple((name, measure) for measure, name in names.items()))
    return select(grouped, {name: grouped.refs[name] for name in keys} | computed)


def rename(table: Plan, names: Mapping[str, str]) -> Plan:
    return select(table, {names.get(name, name): ref for name, ref in table.refs.items()})


def with_disjoint_names(table: Plan, other: Plan) -> tuple[Plan, dict[str, Expr]]:
    """The table with names that `other` does not have, ready to be joined to it, and its columns by their old names."""
    # Named after both tables, so that no later join on either side meets the same name.
    prefix = f"{HIDDEN_PREFIX}{table.digest.hex()[:12]}{other.digest.hex()[:12]} "
    names = {name: prefix + name for name in table.refs}
    apart = rename(table, names)
    return apart, {name: apart.refs[hidden] for name, hidden in names.items()}


def aggregate_of(table: Plan, measure: Expr) -> Expr:
    """A measure of the whole table, as one value."""
    return cell(summarise(table, {}, {"value": measure}))


def lineage(table: Plan) -> set[Plan]:
    """The table and those whose rows it is made from."""
    found: set[Plan] = set()
    pending = [table]
    while pending:
        if (current := pending.pop()) not in found:
            found.add(current)
            pending += [child for child in current.children if isinstance(child, Plan)]
    return found


def one_row(columns: Mapping[str, Expr]) -> Plan:
    """A table of one row, from expressions that use no column."""
    return Project(ONE_ROW, tuple(columns.items()))


def cell(table: Plan) -> Expr:
    """The value of a table with one column and at most one row."""
    return Cell(table, table.fields[0].type)


def row_at(table: Plan, index: int) -> Plan:
    return Slice(table, index, index + 1)


def from_list(name: str, items: Expr) -> Plan:
    """A column with the items of a list."""
    if isinstance(items, Literal):
        return Values((Field(name, items.type.item or NULL),), InlineRows((item,) for item in items.value or ()))
    return keep_columns(Explode(ONE_ROW, name, items), [name])


def conform(table: Plan, fields: Iterable[Field]) -> Plan:
    """The table with exactly these fields. Those that it lacks are null."""
    return select(table, {name: cast(table.refs.get(name, Literal(None, type_)), type_) for name, type_ in fields})


def _without_nested_windows(table: Plan, columns: Mapping[str, Expr]) -> tuple[Plan, Mapping[str, Expr]]:
    """SQL allows no window inside another, so the inner ones are computed a step earlier."""
    inner: dict[Expr, str] = {}

    def earlier(part: Expr) -> Expr | None:
        if isinstance(part, Window):
            return Ref(inner.setdefault(part, hidden_name(f"window{len(inner)}", {*table.refs, *columns})), part.type)
        return None

    def outermost(part: Expr) -> Expr | None:
        if isinstance(part, Window):
            return part.map(lambda operand: replace_subexpressions(operand, earlier))
        return None if part.uses & Uses.WINDOW else part

    flattened = {name: replace_subexpressions(expr, outermost) for name, expr in columns.items()}
    return (derive(table, {name: window for window, name in inner.items()}) if inner else table), flattened


# MERGED: Empty columns that stand in for those that only hidden rows have, so that a program can name them.


_PLACEHOLDER_MARK = "placeholder"


def placeholder(type_: Type) -> Expr:
    return Apply("coalesce", (Literal(None, type_), Literal(None, type_)), type_, _PLACEHOLDER_MARK)


def is_placeholder(table: Plan, name: str) -> bool:
    """Whether a column is a placeholder that steps only pass along, with no `Select` or `Group` that lists it."""
    while isinstance(table, Filter | Join | Project | Slice | Sort):
        if isinstance(table, Project):
            column = dict(table.columns)[name]
            if isinstance(column, Apply) and column.detail == _PLACEHOLDER_MARK:
                return True
            if not (isinstance(column, Ref) and column.name == name) or len(table.columns) < len(table.input.fields):
                return False
        table = next(each for each in table.children if isinstance(each, Plan) and name in each.refs)
    return False
