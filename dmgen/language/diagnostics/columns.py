"""Finds a column, or a field of a nested row, by its name."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from dmgen.errors import DmError, Span, closest_name, suggest
from dmgen.language.syntax.quoting import text_literal
from dmgen.plan.nodes import Apply, Expr
from dmgen.plan.types import matching_names


class UnknownColumn(DmError):
    """The error for a column that does not exist. Completion uses its list of the `known` columns."""

    name: str
    known: list[str]


def column_reference(column: str) -> str:
    """Return the source text that refers to a column: `:name` or `:"Any name"`."""
    return ":" + (column if re.fullmatch(r"[^\W\d]\w*", column) else text_literal(column))


def resolve_column_name(name: str, names: Iterable[str], span: Span, owner: str) -> str:
    """Return the one name among `names` that `name` matches. `owner` is the subject of the error message."""
    known = list(names)
    matches = matching_names(name, known)
    if len(matches) == 1:
        return matches[0]
    if matches:
        options = " or ".join(f"`{column_reference(match)}`" for match in matches)
        raise DmError(f"`{name}` could mean more than one column.", span, f"write {options}")
    close = closest_name(name, known)
    hint = f"did you mean `{column_reference(close)}`?" if close is not None else suggest(name, known, "columns")
    error = UnknownColumn(f"{owner} has no column `{name}`.", span, hint)
    error.name, error.known = name, known
    raise error


def find_column(name: str, columns: Mapping[str, Expr], span: Span, owner: str = "This table") -> tuple[str, Expr]:
    """Return a column's exact name and its expression. "a.b" also finds the field `b` of a nested column `a`."""
    outer, dot, inner = name.partition(".")
    if dot and not matching_names(name, columns):
        for found in matching_names(outer, columns)[:1]:
            if columns[found].type.kind == "row":
                return name, find_field(inner, columns[found], span)[1]
    found = resolve_column_name(name, columns, span, owner)
    return found, columns[found]


def find_field(name: str, row: Expr, span: Span) -> tuple[str, Expr]:
    fields = {field: Apply("field", (row,), type_, field) for field, type_ in row.type.fields}
    return find_column(name, fields, span, "This row")
