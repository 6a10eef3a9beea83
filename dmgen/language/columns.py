"""Finding a column, or a field of a nested row, by its name."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from dmgen.errors import DmError, Span, nearest, suggest
from dmgen.language.lexer import is_word
from dmgen.language.quoting import text_literal
from dmgen.plan.nodes import Apply, Expr
from dmgen.plan.types import matching_names


class UnknownColumn(DmError):
    """It knows the columns that there are, which is how completion finds them."""

    name: str
    known: list[str]


def written(column: str) -> str:
    """A column's name as a program writes it."""
    return f":{column if is_word(column) else text_literal(column)}"


def resolve(name: str, names: Iterable[str], span: Span, owner: str = "This table") -> str:
    known = list(names)
    matches = matching_names(name, known)
    if len(matches) == 1:
        return matches[0]
    if matches:
        options = " or ".join(f"`{written(match)}`" for match in matches)
        raise DmError(f"`{name}` could mean more than one column.", span, f"write {options}")
    close = nearest(name, known)
    hint = f"did you mean `{written(close)}`?" if close is not None else suggest(name, known, "columns")
    error = UnknownColumn(f"{owner} has no column `{name}`.", span, hint)
    error.name, error.known = name, known
    raise error


def column(name: str, columns: Mapping[str, Expr], span: Span, owner: str = "This table") -> tuple[str, Expr]:
    """The column's true name and its value. "a.b" is also the field `b` of a nested column `a`."""
    outer, dot, inner = name.partition(".")
    if dot and not matching_names(name, columns):
        for found in matching_names(outer, columns)[:1]:
            if columns[found].type.kind == "row":
                return name, nested(inner, columns[found], span)[1]
    found = resolve(name, columns, span, owner)
    return found, columns[found]


def nested(name: str, row: Expr, span: Span) -> tuple[str, Expr]:
    fields = {field: Apply("field", (row,), type_, field) for field, type_ in row.type.fields}
    return column(name, fields, span, "This row")
