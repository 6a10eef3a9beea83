"""Finds the unknown names and columns that follow an expression's first error, and are wrong however that is fixed."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from dmgen.errors import DmError
from dmgen.language.diagnostics.columns import UnknownColumn, find_column
from dmgen.language.diagnostics.names import check_names_defined
from dmgen.language.syntax import ast
from dmgen.plan.nodes import Expr


def find_further_errors(
    node: ast.Expression,
    error: DmError,
    names: list[Collection[str]],
    columns: Mapping[str, Expr],
    new_columns: Mapping[str, Expr],
    *,
    same_scope: bool,
) -> Iterator[DmError]:
    """Yield the unknown names and columns in the parts of `node` after the one that failed. Nothing is evaluated.

    `columns` and `new_columns` are from the row scope of the failed part, and are empty if it had none. `same_scope`
    says whether that is also the row scope of `node`, rather than one that `node` opened.
    """
    parts, span = _parts(node), error.span
    if not span or span.source is not node.span.source or not parts or span.start < parts[0].span.start:
        return
    later = [part for part in parts if part.span.start >= span.end]
    yield from check_names_defined(later, names, columns)
    if not columns or not (_keeps_row_scope(node) if same_scope else _has_one_table(parts)):
        return
    # An argument may use a column that an earlier one creates, under its given name or one such as `sum_score`.
    created = {each.name.plain for each in node.arguments if each.name} if isinstance(node, ast.CallExpr) else set()
    for column in (column for part in later for column in _bare_columns(part)):
        if (name := column.name.plain) and name not in created and not _could_be_generated(name, node):
            try:
                find_column(name, {**new_columns, **columns}, column.span)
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
    """Yield the `:name` references that belong to the same table as the node itself."""
    pending = [node]
    while pending:
        if isinstance(part := pending.pop(), ast.ColumnExpr) and part.of is None:
            yield part
        elif _keeps_row_scope(part):
            pending += reversed(_parts(part))


def _keeps_row_scope(node: ast.Expression) -> bool:
    """Return False for a call that may take a table, and so give `:name` another meaning."""
    while isinstance(node, ast.CallExpr) and node.arguments:
        node = node.arguments[0].value
        if isinstance(node, ast.ColumnExpr):
            return node.of is None
        if isinstance(node, ast.NameExpr | ast.IndexExpr | ast.SpecialExpr | ast.TextExpr | ast.LiteralExpr):
            return False
    return True


def _has_one_table(arguments: Sequence[ast.Expression]) -> bool:
    """Return False if a call's second argument may be a table too, as in `Join`."""
    return all(not isinstance(each, ast.NameExpr) and _keeps_row_scope(each) for each in arguments[1:2])


def _could_be_generated(name: str, node: ast.Expression) -> bool:
    """Return whether an unnamed argument such as `Sum(:score)` could create a column with this name."""
    called = (part.function.name.lower() for part in _parts(node)[1:] if isinstance(part, ast.CallExpr))
    return any(name.lower().replace("_", "").startswith(function) for function in called)
