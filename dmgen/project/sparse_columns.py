"""Hides the columns that a table has only because of rows that the viewer may not see.

A sparse column is one that only some rows have, such as a JSON key. Its name can be as secret as a value, and so can
the keys of nested objects. A program that names a hidden column still builds, with that column empty.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from dmgen.errors import DmError
from dmgen.language.diagnostics.columns import UnknownColumn
from dmgen.plan.exprs import COUNT, NULL_LITERAL, cast
from dmgen.plan.nodes import Apply, Explode, Expr, Measure, Plan
from dmgen.plan.steps import hidden_name, placeholder, select, summarise
from dmgen.plan.types import INT, NULL, Field, Record, Type

# The names that lead to a column or to a nested field, in lower case, because the engine ignores their case.
# The items of a list have the list's own path.
ColumnPath = tuple[str, ...]
# Runs a plan that has one row, and returns that row.
FetchRow = Callable[[Plan], Record]
# In `t:address:city`, an error at `address` hides the one at `city`.
_FURTHER_FIELDS = re.compile(r'(?::\w+|:"[^"\n]*")*')


def visible_paths(stored: Plan, visible: Plan, sparse: Collection[str], fetch: FetchRow) -> set[ColumnPath]:
    """Find the fields of the `sparse` columns that the viewer may know of: those with a value in a visible row.

    A viewer with no rows gets the fields that all rows have, which act as a header and reveal no single row.
    """
    fields = dict(field for name in sparse for field in _leaf_fields((name.lower(),), stored.refs[name]).items())
    rows, non_null = _non_null_paths(visible, fields, fetch)
    if rows:
        return non_null
    rows, *counts = _count_non_null(stored, fields, fetch)
    universal = (expr for expr, count in zip(fields, counts, strict=True) if count == rows > 1)
    return {fields[expr] for expr in universal if not _holds_rows(expr.type)}


def without_hidden_fields(
    table: Plan,
    sparse: Collection[str],
    visible: Collection[ColumnPath],
    declared: Collection[str],
    referenced: Collection[str],
) -> Plan:
    """Keep the columns that are not sparse, the `visible` paths, and the fields with one of these lower-case names.

    `declared` holds the names in the table's settings, and `referenced` those in the program.
    """
    named = {*declared, *referenced}

    def narrowed(path: ColumnPath, type_: Type) -> Type | None:
        if type_.item and _holds_rows(type_):
            item = narrowed(path, type_.item)
            return replace(type_, item=item) if item else None
        if not type_.fields:
            return type_ if path in visible or is_named(path) else None
        inner = ((name, narrowed((*path, name.lower()), each)) for name, each in type_.fields)
        fields = tuple(Field(name, each) for name, each in inner if each)
        return replace(type_, fields=fields) if fields else None

    def is_named(path: ColumnPath) -> bool:
        """Return whether each step is named or visible, so that naming `a` reveals no hidden object with an `a`."""
        ancestors = (path[:length] for length in range(1, len(path) + 1))
        return all(each[-1] in named or each in parents for each in ancestors)

    parents = {path[:length] for path in visible for length in range(1, len(path))}
    known = {*visible, *parents}
    columns: dict[str, Expr] = {}
    for name, ref in table.refs.items():
        if type_ := narrowed((name.lower(),), ref.type) if name in sparse else ref.type:
            is_visible = name not in sparse or (name.lower(),) in known
            columns[name] = cast(ref, type_) if is_visible or name.lower() in declared else placeholder(type_)
        elif name.lower() in named:
            columns[name] = placeholder(NULL)
    # A table needs a column, even if the viewer may know of none.
    return select(table, columns or {"column_1": NULL_LITERAL})


def field_names(type_: Type) -> Iterator[str]:
    """Yield the lower-case names of a row's fields, at any depth."""
    for name, inner in type_.fields:
        yield name.lower()
        yield from field_names(inner)
    if type_.item:
        yield from field_names(type_.item)


def names_at_errors(errors: Iterable[DmError], candidates: Iterable[str]) -> set[str]:
    """Return the lower-case `candidates` that appear in the source text at these errors."""
    source = "\n".join(map(_source_at_error, errors)).lower()
    return {name for name in candidates if name in source and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", source)}


def _leaf_fields(path: ColumnPath, value: Expr) -> dict[Expr, ColumnPath]:
    """Flatten nested rows into their plain values and lists, each with its path."""
    if not value.type.fields:
        return {value: path}
    inner = (((*path, name.lower()), Apply("field", (value,), type_, name)) for name, type_ in value.type.fields)
    return dict(field for each in inner for field in _leaf_fields(*each).items())


def _non_null_paths(table: Plan, fields: Mapping[Expr, ColumnPath], fetch: FetchRow) -> tuple[int, set[ColumnPath]]:
    """Return the number of rows, and the paths that have a value in any of them."""
    rows, *counts = _count_non_null(table, fields, fetch)
    non_null = set()
    for value in (value for value, count in zip(fields, counts, strict=True) if count):
        if _holds_rows(value.type):
            items = Explode(table, name := hidden_name("item", table.refs), value)
            non_null |= _non_null_paths(items, _leaf_fields(fields[value], items.refs[name]), fetch)[1]
        else:
            non_null.add(fields[value])
    return rows, non_null


def _count_non_null(table: Plan, values: Collection[Expr], fetch: FetchRow) -> Record:
    """Count the rows, and then those in which each value is not null."""
    measures = {f"count{index}": Measure("count", (value,), INT) for index, value in enumerate(values)}
    return fetch(summarise(table, {}, {"rows": COUNT, **measures}))


def _holds_rows(type_: Type) -> bool:
    return _holds_rows(type_.item) if type_.item else bool(type_.fields)


def _source_at_error(error: DmError) -> str:
    computed = error.name if isinstance(error, UnknownColumn) else ""
    if not error.span:
        return computed
    further = _FURTHER_FIELDS.match(error.span.source.text, error.span.end)
    return f"{computed}\n{error.span.text}{further[0] if further else ''}"
