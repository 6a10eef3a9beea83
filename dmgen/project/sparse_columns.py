"""Leaves out the columns that a table has only because of rows that the viewer may not see.

A JSON key is part of its row, and can be as secret as a value. So are the keys of nested objects.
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

# The names that lead to a column or to a nested field, in lower case, as the engine does not tell them apart by case.
# The items of a list have the list's own path.
ColumnPath = tuple[str, ...]
FetchRow = Callable[[Plan], Record]


def visible_paths(stored: Plan, visible: Plan, sparse: Collection[str], fetch: FetchRow) -> set[ColumnPath]:
    """Find the fields of the `sparse` columns that the viewer may know of: those with a value in a visible row.

    A viewer with no rows gets the fields that all rows have, which are the table's header and no one row's own.
    """
    fields = dict(field for name in sparse for field in _leaf_fields((name.lower(),), stored.refs[name]).items())
    rows, filled = _non_null_paths(visible, fields, fetch)
    if rows:
        return filled
    rows, *counts = _count_non_null(stored, fields, fetch)
    whole = (expr for expr, count in zip(fields, counts, strict=True) if count == rows > 1)
    return {fields[expr] for expr in whole if not _holds_rows(expr.type)}


def without_hidden_fields(
    table: Plan,
    sparse: Collection[str],
    visible: Collection[ColumnPath],
    declared: Collection[str],
    written: Collection[str],
) -> Plan:
    """Keep the columns that are not sparse, the `visible` paths, and the fields with one of these lower-case names.

    The table's settings name the `declared` ones, and the program the `written` ones.
    """
    named = {*declared, *written}

    def narrowed(path: ColumnPath, type_: Type) -> Type | None:
        if type_.item and _holds_rows(type_):
            item = narrowed(path, type_.item)
            return replace(type_, item=item) if item else None
        if not type_.fields:
            return type_ if path in visible or named_path(path) else None
        inner = ((name, narrowed((*path, name.lower()), each)) for name, each in type_.fields)
        fields = tuple(Field(name, each) for name, each in inner if each)
        return replace(type_, fields=fields) if fields else None

    def named_path(path: ColumnPath) -> bool:
        """Naming `a` in one place must not bring in every hidden object that has a field `a`."""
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


def _leaf_fields(path: ColumnPath, value: Expr) -> dict[Expr, ColumnPath]:
    """Take nested rows apart, down to plain values and lists."""
    if not value.type.fields:
        return {value: path}
    inner = (((*path, name.lower()), Apply("field", (value,), type_, name)) for name, type_ in value.type.fields)
    return dict(field for each in inner for field in _leaf_fields(*each).items())


def _non_null_paths(table: Plan, fields: Mapping[Expr, ColumnPath], fetch: FetchRow) -> tuple[int, set[ColumnPath]]:
    """Return the number of rows, and the paths that have a value in any of them."""
    rows, *counts = _count_non_null(table, fields, fetch)
    filled = set()
    for value in (value for value, count in zip(fields, counts, strict=True) if count):
        if _holds_rows(value.type):
            items = Explode(table, name := hidden_name("item", table.refs), value)
            filled |= _non_null_paths(items, _leaf_fields(fields[value], items.refs[name]), fetch)[1]
        else:
            filled.add(fields[value])
    return rows, filled


def _count_non_null(table: Plan, values: Collection[Expr], fetch: FetchRow) -> Record:
    """Count the rows, and then those in which each value is not null."""
    measures = {f"count{place}": Measure("count", (value,), INT) for place, value in enumerate(values)}
    return fetch(summarise(table, {}, {"rows": COUNT, **measures}))


def _holds_rows(type_: Type) -> bool:
    return _holds_rows(type_.item) if type_.item else bool(type_.fields)


# MERGED: Lets a program name a sparse column in a build for a viewer who sees none of the rows that have it.


# In `t:address:city`, an error at `address` hides the one at `city`.
_FURTHER_FIELDS = re.compile(r'(?::\w+|:"[^"\n]*")*')


def names_at_errors(errors: Iterable[DmError], candidates: Iterable[str]) -> set[str]:
    """Return those of the lower-case `candidates` that the program wrote where it failed."""
    written = "\n".join(map(_source_at_error, errors)).lower()
    return {name for name in candidates if name in written and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", written)}


def _source_at_error(error: DmError) -> str:
    computed = error.name if isinstance(error, UnknownColumn) else ""
    if not error.span:
        return computed
    further = _FURTHER_FIELDS.match(error.span.source.text, error.span.end)
    return f"{computed}\n{error.span.text}{further[0] if further else ''}"
