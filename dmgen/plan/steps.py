"""Functions that build plans from common combinations of steps."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence

from dmgen.plan import nodes
from dmgen.plan.exprs import TRUE, all_of, cast, replace_subexpressions
from dmgen.plan.nodes import ONE_ROW, Apply, Expr, Filter, InlineRows, Literal, Measure, Plan, Ref, Uses, Window
from dmgen.plan.types import NULL, Field, Type

# Starts the name of a temporary column. No name that a user can write contains it.
HIDDEN_PREFIX = "\0"
_PLACEHOLDER_MARK = "placeholder"
_MAX_SHORT_SLICE = 1_000


def hidden_name(purpose: str, taken: Container[str]) -> str:
    """Return a name for a temporary column that is not among those `taken`."""
    return unused_name(HIDDEN_PREFIX + purpose, taken, "'")


def unused_name(name: str, taken: Container[str], suffix: str) -> str:
    while name in taken:
        name += suffix
    return name


def select(table: Plan, columns: Mapping[str, Expr]) -> Plan:
    if list(columns.items()) == list(table.refs.items()):
        return table
    source, flattened = _without_nested_windows(table, columns)
    return nodes.Projection(source, tuple(flattened.items()))


def derive(table: Plan, columns: Mapping[str, Expr]) -> Plan:
    """Add columns to the table, or replace those that have the same names."""
    return select(table, {**table.refs, **columns})


def keep_columns(table: Plan, names: Iterable[str]) -> Plan:
    return select(table, {name: table.refs[name] for name in names})


def where(table: Plan, condition: Expr) -> Plan:
    """Keep the rows for which the condition is true. Unlike that of `Filter`, the condition may use windows."""
    if not condition.uses & Uses.WINDOW:
        return table if condition == TRUE else Filter(table, condition)
    name = hidden_name("kept", table.refs)
    marked = derive(table, {name: condition})
    return keep_columns(Filter(marked, marked.refs[name]), table.refs)


def summarise(table: Plan, keys: Mapping[str, Expr], results: Mapping[str, Expr]) -> Plan:
    """Group the table by the keys. Each result is an expression over measures and keys."""
    key_refs = {expr: Ref(name, expr.type) for name, expr in keys.items() if not isinstance(expr, Literal)}
    names = {expr: name for name, expr in results.items() if isinstance(expr, Measure)}
    taken = {*keys, *results}

    def to_reference(part: Expr) -> Expr | None:
        if isinstance(part, Measure):
            return Ref(names.setdefault(part, hidden_name(f"measure{len(names)}", taken)), part.type)
        return key_refs.get(part)

    computed = {name: replace_subexpressions(expr, to_reference) for name, expr in results.items()}
    grouped = nodes.Aggregate(table, tuple(keys.items()), tuple((name, measure) for measure, name in names.items()))
    return select(grouped, {name: grouped.refs[name] for name in keys} | computed)


def rename(table: Plan, names: Mapping[str, str]) -> Plan:
    return select(table, {names.get(name, name): ref for name, ref in table.refs.items()})


def with_disjoint_names(table: Plan, other: Plan) -> tuple[Plan, dict[str, Expr]]:
    """Rename the table's columns so that it can be joined to `other`. Also return them by their old names."""
    # The prefix depends on both tables, so that no later join on either side produces the same name.
    prefix = f"{HIDDEN_PREFIX}{table.digest.hex()[:12]}{other.digest.hex()[:12]} "
    names = {name: prefix + name for name in table.refs}
    renamed = rename(table, names)
    return renamed, {name: renamed.refs[hidden] for name, hidden in names.items()}


def aggregate_of(table: Plan, measure: Expr) -> Expr:
    """Return an aggregate of the whole table, as a scalar subquery."""
    return cell(summarise(table, {}, {"value": measure}))


def union_of(tables: Sequence[Plan], names: Iterable[str]) -> Plan:
    """Return the rows of each table in turn, with these columns."""
    names = list(names)
    aligned = tuple(select(table, {name: table.refs[name] for name in names}) for table in tables)
    return nodes.Union(aligned, aligned[0].fields) if len(aligned) > 1 else aligned[0]


def lineage(table: Plan) -> set[Plan]:
    """Return the table and all those that its rows come from."""
    found: set[Plan] = set()
    pending = [table]
    while pending:
        if (current := pending.pop()) not in found:
            found.add(current)
            pending += nodes.child_tables(current)
    return found


def one_row(columns: Mapping[str, Expr]) -> Plan:
    """Return a table of one row, from expressions that read no column."""
    return nodes.Projection(ONE_ROW, tuple(columns.items()))


def cell(table: Plan) -> Expr:
    """Return the value of a table that has one column and at most one row."""
    return nodes.Cell(table, table.fields[0].type)


def row_at(table: Plan, index: int) -> Plan:
    return nodes.Slice(table, index, index + 1)


def from_list(name: str, items: Expr) -> Plan:
    """Return a table with one column, which holds the items of a list."""
    if isinstance(items, Literal):
        return nodes.Values((Field(name, items.type.item or NULL),), InlineRows((item,) for item in items.value or ()))
    return keep_columns(nodes.Explode(ONE_ROW, name, items), [name])


def conform(table: Plan, fields: Iterable[Field]) -> Plan:
    """Return the table with exactly these fields. Those that it lacks are null."""
    return select(table, {name: cast(table.refs.get(name, Literal(None, type_)), type_) for name, type_ in fields})


def _without_nested_windows(table: Plan, columns: Mapping[str, Expr]) -> tuple[Plan, Mapping[str, Expr]]:
    """Move windows that are inside other windows to an earlier step, since SQL cannot nest them."""
    inner: dict[Expr, str] = {}

    def to_earlier_column(part: Expr) -> Expr | None:
        if isinstance(part, Window):
            return Ref(inner.setdefault(part, hidden_name(f"window{len(inner)}", {*table.refs, *columns})), part.type)
        return None

    def flatten_window(part: Expr) -> Expr | None:
        if isinstance(part, Window):
            return part.map(lambda operand: replace_subexpressions(operand, to_earlier_column))
        return None if part.uses & Uses.WINDOW else part

    flattened = {name: replace_subexpressions(expr, flatten_window) for name, expr in columns.items()}
    return (derive(table, {name: window for window, name in inner.items()}) if inner else table), flattened


def placeholder(type_: Type) -> Expr:
    """Return an all-null column. It stands in for one that only hidden rows have, so that a program can name it."""
    return Apply("coalesce", (Literal(None, type_), Literal(None, type_)), type_, _PLACEHOLDER_MARK)


def is_placeholder(table: Plan, name: str) -> bool:
    """Whether a column is a placeholder that steps only pass on, with no `Select` or `Group` that lists it."""
    while isinstance(table, Filter | nodes.Join | nodes.Projection | nodes.Slice | nodes.Sort):
        if isinstance(table, nodes.Projection):
            column = dict(table.columns)[name]
            if isinstance(column, Apply) and column.detail == _PLACEHOLDER_MARK:
                return True
            if not (isinstance(column, Ref) and column.name == name) or len(table.columns) < len(table.input.fields):
                return False
        table = next(each for each in nodes.child_tables(table) if name in each.refs)
    return False


def has_one_row(table: Plan) -> bool:
    """Whether the plan alone shows that the table has exactly one row."""
    if isinstance(table, nodes.Projection):
        return has_one_row(table.input)
    return table == ONE_ROW or (isinstance(table, nodes.Aggregate) and not table.keys)


def never_adds_rows(join: nodes.Join) -> bool:
    """Whether a join has at most one row for each row of its left side, as a `Lookup` does."""
    right = join.right
    while isinstance(right, nodes.Projection) or (isinstance(right, nodes.Join) and right.kind == "semi"):
        right = nodes.child_tables(right)[0]
    return join.kind in ("semi", "anti") or isinstance(right, nodes.RequireUnique)


def only_where(expr: Expr, condition: Expr) -> Expr:
    """Restrict every aggregate in an expression to the rows where the condition holds."""

    def narrowed(part: Expr) -> Expr | None:
        return part.with_(where=all_of([part.where or TRUE, condition])) if isinstance(part, Measure) else None

    return expr if condition == TRUE else replace_subexpressions(expr, narrowed)


def passes_rows_on(plan: Plan, *, groups_too: bool = False) -> bool:
    """Whether the plan may have about as many rows as the tables that it reads. With `groups_too`, a `Group` may."""
    if isinstance(plan, nodes.Aggregate):
        return groups_too and bool(plan.keys)
    if isinstance(plan, nodes.Slice) and plan.stop <= _MAX_SHORT_SLICE:
        return False
    sources = nodes.child_tables(plan)
    return isinstance(plan, nodes.Scan) or any(passes_rows_on(each, groups_too=groups_too) for each in sources)
