"""After an expression's first fault, the names and columns further on that are wrong whatever its cure is."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from dmgen.errors import DmError
from dmgen.language import syntax
from dmgen.language.columns import UnknownColumn, column
from dmgen.language.names import unknown_names_in
from dmgen.language.scope import Context, RowScope


def further_errors(
    node: syntax.Expression, error: DmError, context: Context, inner: RowScope | None, builtins: Collection[str]
) -> Iterator[DmError]:
    """In the parts of `node` after the one that failed, which stood in the row scope `inner`. Nothing is evaluated."""
    parts, place = _parts(node), error.span
    if not place or place.source is not node.span.source or not parts or place.start < parts[0].span.start:
        return
    later = [part for part in parts if part.span.start >= place.end]
    columns = inner.table.refs if inner else {}
    yield from unknown_names_in(later, [builtins, *context.scope.names()], columns)
    if not inner or not (_is_of_a_row(node) if inner is context.rows else _has_one_table(parts)):
        return
    # An argument may use a column that an earlier one makes, under its own name or one such as `sum_score`.
    made = {each.name.plain for each in node.arguments if each.name} if isinstance(node, syntax.Call) else set()
    for name in (name for part in later for name in _bare_columns(part)):
        if (plain := name.name.plain) and plain not in made and not _could_be_made(plain, node):
            try:
                column(plain, {**inner.new_columns, **columns}, name.span)
            except DmError as unknown:
                if isinstance(unknown, UnknownColumn):
                    yield unknown


def _parts(node: syntax.Expression) -> Sequence[syntax.Expression]:
    match node:
        case syntax.Call():
            return [argument.value for argument in node.arguments]
        case syntax.Operation():
            return node.flattened()
        case syntax.ListOf():
            return node.items
        case syntax.Text():
            return [part for part in node.parts if not isinstance(part, str)]
    return ()


def _bare_columns(node: syntax.Expression) -> Iterator[syntax.ColumnName]:
    pending = [node]
    while pending:
        if isinstance(part := pending.pop(), syntax.ColumnName) and part.of is None:
            yield part
        elif _is_of_a_row(part):
            pending += reversed(_parts(part))


def _is_of_a_row(node: syntax.Expression) -> bool:
    """False for a call that may take a table, and so give `:name` another meaning."""
    while isinstance(node, syntax.Call) and node.arguments:
        node = node.arguments[0].value
        if isinstance(node, syntax.ColumnName):
            return node.of is None
        if isinstance(node, syntax.Name | syntax.Index | syntax.Special | syntax.Text | syntax.Constant):
            return False
    return True


def _has_one_table(parts: Sequence[syntax.Expression]) -> bool:
    return all(isinstance(part, syntax.Constant) or _is_of_a_row(part) for part in parts[1:2]) and not any(
        isinstance(part, syntax.Name) for part in parts[1:2]
    )


def _could_be_made(name: str, node: syntax.Expression) -> bool:
    called = (part.function.name.lower() for part in _parts(node)[1:] if isinstance(part, syntax.Call))
    return any(name.lower().replace("_", "").startswith(function) for function in called)
