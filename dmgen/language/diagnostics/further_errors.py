"""After an expression's first fault, the names and columns further on that are wrong whatever its cure is."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from dmgen.errors import DmError
from dmgen.language.diagnostics.columns import UnknownColumn, find_column
from dmgen.language.diagnostics.names import check_names_defined
from dmgen.language.evaluation.scope import EvalContext, RowScope
from dmgen.language.syntax import ast


def find_further_errors(
    node: ast.Expression, error: DmError, context: EvalContext, inner: RowScope | None, builtins: Collection[str]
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
    made = {each.name.plain for each in node.arguments if each.name} if isinstance(node, ast.CallExpr) else set()
    for name in (name for part in later for name in _bare_columns(part)):
        if (plain := name.name.plain) and plain not in made and not _could_be_generated(plain, node):
            try:
                find_column(plain, {**inner.new_columns, **columns}, name.span)
            except DmError as unknown:
                if isinstance(unknown, UnknownColumn):
                    yield unknown


def _parts(node: ast.Expression) -> Sequence[ast.Expression]:
    match node:
        case ast.CallExpr():
            return [argument.value for argument in node.arguments]
        case ast.OperatorExpr():
            return node.flattened()
        case ast.ListExpr():
            return node.items
        case ast.TextExpr():
            return [part for part in node.parts if not isinstance(part, str)]
    return ()


def _bare_columns(node: ast.Expression) -> Iterator[ast.ColumnExpr]:
    pending = [node]
    while pending:
        if isinstance(part := pending.pop(), ast.ColumnExpr) and part.of is None:
            yield part
        elif _keeps_row_scope(part):
            pending += reversed(_parts(part))


def _keeps_row_scope(node: ast.Expression) -> bool:
    """False for a call that may take a table, and so give `:name` another meaning."""
    while isinstance(node, ast.CallExpr) and node.arguments:
        node = node.arguments[0].value
        if isinstance(node, ast.ColumnExpr):
            return node.of is None
        if isinstance(node, ast.NameExpr | ast.IndexExpr | ast.SpecialExpr | ast.TextExpr | ast.LiteralExpr):
            return False
    return True


def _has_one_table(parts: Sequence[ast.Expression]) -> bool:
    return all(isinstance(part, ast.LiteralExpr) or _keeps_row_scope(part) for part in parts[1:2]) and not any(
        isinstance(part, ast.NameExpr) for part in parts[1:2]
    )


def _could_be_generated(name: str, node: ast.Expression) -> bool:
    called = (part.function.name.lower() for part in _parts(node)[1:] if isinstance(part, ast.CallExpr))
    return any(name.lower().replace("_", "").startswith(function) for function in called)
