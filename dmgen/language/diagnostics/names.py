"""Reports undefined names, also in code that is never evaluated."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice

from dmgen.errors import DmError, closest_name, suggest
from dmgen.language.diagnostics.columns import column_reference
from dmgen.language.diagnostics.hints import FOREIGN_NAMES
from dmgen.language.syntax import ast
from dmgen.plan.types import matching_names

_MAX_CANDIDATES = 1_000
_VALUE_WORDS = ("none", "null", "nil", "nan", "na", "true", "false", "now", "today", "current_date")


class UnknownName(DmError):
    """The error for an undefined name. It has its own class so that it can be dropped after a failed import."""


def unknown_name_error(name: ast.NameExpr, known: Iterable[str], columns: Collection[str]) -> DmError:
    """Return the error for an undefined name, with a hint drawn from the `known` names and the `columns`."""
    text, start, end = name.span.source.text, name.span.start, name.span.end
    is_called = text[end : end + 20].lstrip().startswith(("(", "{"))
    # Searching very many names for each of very many errors would take minutes.
    names = [*islice(known, _MAX_CANDIDATES)]
    replacement = FOREIGN_NAMES.get(name.name.lower().replace("_", ""))
    is_argument = re.search(r"[,(][^,()]*=\s*$|,\s*$", text[max(0, start - 40) : start]) and not is_called
    if not is_called and not name.name[0].isupper():
        # A lower-case word is more likely a value's name, a column or a text than a function.
        names = [each for each in names if not each[0].isupper()]
    if is_called:
        # A function's name with a word added, such as `DenseRank`, is another function and not a misspelling.
        names = [each for each in names if len(name.name) < len(each) + 2 or each.lower() not in name.name.lower()]
    if not is_called and (matches := matching_names(name.name, columns)):
        hint: str | None = f"write `{column_reference(matches[0])}` for the column"
    elif replacement and (is_called or name.name.lower() in _VALUE_WORDS):
        hint = f"write {replacement}"
    elif not (hint := suggest(name.name, names)) and not is_called:
        column = closest_name(name.name, columns)
        near = f"`{column_reference(column)}` for the column, or " if column else ""
        hint = f'write {near}`"{name.name}"` for a text' if columns or is_argument else None
    return UnknownName(f"`{name.name}` is not defined.", name.span, hint)


def check_function_names(function: ast.FunctionStmt, outer: Sequence[Collection[str]]) -> Iterator[DmError]:
    """Yield the errors that need no call of the function. `outer` has the names of each enclosing scope."""
    names = [name.name for name, _ in function.parameters]
    for position, (name, _) in enumerate(function.parameters):
        if name.name in names[:position]:
            yield DmError(f"`{function.name.name}` has two parameters named `{name.name}`.", name.span)
    known = [names, *outer]
    yield from check_names_defined([default for _, default in function.parameters if default], known)
    yield from check_names_defined([function.body], known)


def check_names_defined(
    nodes: Sequence[object], known: list[Collection[str]], columns: Collection[str] = ()
) -> Iterator[DmError]:
    """Yield an error for each name in these syntax nodes that is in none of the scopes `known`."""
    pending = list(reversed(nodes))
    while pending:
        match node := pending.pop():
            case ast.NameExpr() if not any(node.name in names for names in known):
                yield unknown_name_error(node, chain(*known), columns)
            case ast.FunctionStmt():
                yield from check_function_names(node, known)
            case ast.ForStmt():
                yield from check_names_defined([node.values], known)
                yield from check_names_defined([node.body], [[node.name.name], *known])
            case list():
                local = dict.fromkeys(name.name for name in ast.defined_names(node))
                yield from check_names_defined(list(node), [local, *known])
            case ast.LiteralExpr() | ast.NameExpr() | ast.InvalidStmt():
                pass
            case tuple():
                pending += [child for child in reversed(node) if isinstance(child, tuple | list)]
