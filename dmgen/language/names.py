"""Names that nothing defines, also in code that is never evaluated."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from dmgen.errors import DmError, suggest
from dmgen.language import syntax
from dmgen.language.columns import written
from dmgen.plan.types import matching_names

# What people bring from SQL, Python and spreadsheets.
_KNOWN_AS = {
    "avg": "Mean",
    "average": "Mean",
    "filter": "Where",
    "groupby": "Group",
    "head": "Take",
    "limit": "Take",
    "orderby": "Sort",
    "mutate": "Derive",
    "len": "Length",
    "coalesce": "??",
    "percentile": "Quantile",
    "none": "null",
    "null": "null",
    "true": "true",
    "false": "false",
    "now": "$Now",
    "today": "Day($Now)",
}


def unknown_name(name: syntax.Name, known: Iterable[str], columns: Iterable[str] = ()) -> DmError:
    if matches := matching_names(name.name, columns):
        hint: str | None = f"write `{written(matches[0])}` for the column"
    elif other := _KNOWN_AS.get(name.name.lower().replace("_", "")):
        hint = f"write `{other}`"
    else:
        hint = suggest(name.name, known)
    return DmError(f"`{name.name}` is not defined.", name.span, hint)


def defined_names(statements: Iterable[syntax.Statement]) -> Iterator[syntax.Name]:
    for statement in statements:
        if isinstance(statement, syntax.Definition | syntax.Function | syntax.Broken) and statement.name:
            yield statement.name
    yield from (statement.name for statement in declared_inputs(statements))


def declared_inputs(statements: Iterable[syntax.Statement]) -> Iterator[syntax.Input]:
    """An input inside a layout or an `if` is placed there, but its name is known outside too."""
    for statement in statements:
        if isinstance(statement, syntax.Input):
            yield statement
        elif isinstance(statement, syntax.Show):
            yield from declared_inputs(statement.body or ())
        elif isinstance(statement, syntax.If):
            yield from declared_inputs(statement.then + statement.otherwise)


def unknown_names(function: syntax.Function, outer: Collection[str]) -> Iterator[DmError]:
    """What can be checked in a function without calling it."""
    names = [name.name for name, _ in function.parameters]
    for position, (name, _) in enumerate(function.parameters):
        if name.name in names[:position]:
            yield DmError(f"`{function.name.name}` has two parameters named `{name.name}`.", name.span)
    known = {*outer, *names}
    yield from _in_parts([default for _, default in function.parameters if default], known)
    yield from _in_parts([function.body], known)


def _in_parts(parts: list[object], known: set[str]) -> Iterator[DmError]:
    pending = parts[::-1]
    while pending:
        match part := pending.pop():
            case syntax.Name() if part.name not in known:
                yield unknown_name(part, sorted(known))
            case syntax.Function():
                yield from unknown_names(part, known)
            case syntax.For():
                yield from _in_parts([part.values], known)
                yield from _in_parts([part.body], known | {part.name.name})
            case list():
                yield from _in_parts(list(part), known | {name.name for name in defined_names(part)})
            case syntax.Constant() | syntax.Name() | syntax.Broken():
                pass
            case tuple():
                pending += [child for child in reversed(part) if isinstance(child, tuple | list)]
