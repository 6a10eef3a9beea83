"""After an expression's first fault, the names and columns further on that are wrong whatever its cure is."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from dmgen.errors import DmError
from dmgen.language import syntax
from dmgen.language.columns import UnknownColumn, find_column
from dmgen.language.names import check_names_defined
from dmgen.language.scope import EvalContext, RowScope


def find_further_errors(
    node: syntax.Expression, error: DmError, context: EvalContext, inner: RowScope | None, builtins: Collection[str]
) -> Iterator[DmError]:
    """In the parts of `node` after the one that failed, which stood in the row scope `inner`. Nothing is evaluated."""
    parts, place = _parts(node), error.span
    if not place or place.source is not node.span.source or not parts or place.start < parts[0].span.start:
        return
    later = [part for part in parts if part.span.start >= place.end]
    columns = inner.table.refs if inner else {}
    yield from check_names_defined(later, [builtins, *context.scope.names()], columns)
    if not inner or not (_keeps_row_scope(node) if inner is context.rows else _has_one_table(parts)):
        return
    # An argument may use a column that an earlier one makes, under its own name or one such as `sum_score`.
    made = {each.name.plain for each in node.arguments if each.name} if isinstance(node, syntax.CallExpr) else set()
    for name in (name for part in later for name in _bare_columns(part)):
        if (plain := name.name.plain) and plain not in made and not _could_be_generated(plain, node):
            try:
                find_column(plain, {**inner.new_columns, **columns}, name.span)
            except DmError as unknown:
                if isinstance(unknown, UnknownColumn):
                    yield unknown


def _parts(node: syntax.Expression) -> Sequence[syntax.Expression]:
    match node:
        case syntax.CallExpr():
            return [argument.value for argument in node.arguments]
        case syntax.OperatorExpr():
            return node.flattened()
        case syntax.ListExpr():
            return node.items
        case syntax.TextExpr():
            return [part for part in node.parts if not isinstance(part, str)]
    return ()


def _bare_columns(node: syntax.Expression) -> Iterator[syntax.ColumnExpr]:
    pending = [node]
    while pending:
        if isinstance(part := pending.pop(), syntax.ColumnExpr) and part.of is None:
            yield part
        elif _keeps_row_scope(part):
            pending += reversed(_parts(part))


def _keeps_row_scope(node: syntax.Expression) -> bool:
    """False for a call that may take a table, and so give `:name` another meaning."""
    while isinstance(node, syntax.CallExpr) and node.arguments:
        node = node.arguments[0].value
        if isinstance(node, syntax.ColumnExpr):
            return node.of is None
        if isinstance(
            node, syntax.NameExpr | syntax.IndexExpr | syntax.SpecialExpr | syntax.TextExpr | syntax.LiteralExpr
        ):
            return False
    return True


def _has_one_table(parts: Sequence[syntax.Expression]) -> bool:
    return all(isinstance(part, syntax.LiteralExpr) or _keeps_row_scope(part) for part in parts[1:2]) and not any(
        isinstance(part, syntax.NameExpr) for part in parts[1:2]
    )


def _could_be_generated(name: str, node: syntax.Expression) -> bool:
    called = (part.function.name.lower() for part in _parts(node)[1:] if isinstance(part, syntax.CallExpr))
    return any(name.lower().replace("_", "").startswith(function) for function in called)
