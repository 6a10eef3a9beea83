"""Calls the functions that a program defines."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from dmgen.errors import DmError, suggest
from dmgen.language import limits
from dmgen.language.document import Block
from dmgen.language.evaluation.grains import FixedGrains, NeedsGrain
from dmgen.language.evaluation.scope import Binding, EvalContext, LazyValue, NeedsTable, RowScope, Scope
from dmgen.language.evaluation.values import Column, Function, Scalar, Table, Value, Visualization
from dmgen.language.syntax import ast
from dmgen.plan.nodes import Plan

_MAX_CALL_NOTES = 3


@dataclass(frozen=True, eq=False)
class UserFunction(Function):
    """A function that a program defines, with the scope of its definition."""

    definition: ast.FunctionStmt
    scope: Scope

    def help_text(self) -> str:
        return _signature(self.definition)


def call_function(
    callee: UserFunction,
    call: ast.CallExpr,
    caller: EvalContext,
    evaluate: Callable[[ast.Expression, EvalContext], Value],
    evaluate_body: Callable[[Sequence[ast.Statement], EvalContext], tuple[Block, ...]],
    grains: FixedGrains,
) -> Value:
    """Bind the arguments lazily to the parameters, and evaluate the function's body."""
    function, name = callee.definition, callee.definition.name.name
    if caller.call_depth >= limits.CALL_DEPTH:
        message = f"`{name}` is called more than the limit of {limits.CALL_DEPTH} levels deep."
        raise DmError(message, call.span, "a function that calls itself needs an `If` that ends the recursion")
    given = _match_arguments(function, call)
    inner = caller._replace(scope=Scope(callee.scope), call_depth=caller.call_depth + 1)

    def in_context(node: ast.Expression, context: EvalContext, rows: RowScope | None) -> Value:
        return evaluate(node, context._replace(rows=rows, is_operand=True))

    earlier: list[LazyValue] = []
    for parameter, default in function.parameters:
        node = given.get(parameter.name, default)
        if node is None:
            raise DmError(f"`{name}` needs the argument `{parameter.name}`.", call.span, _usage(function))
        context = inner if node is default else caller
        lazy = LazyValue(parameter, partial(in_context, node, context), grains, caller.rows)
        value = partial(_argument_value, lazy, tuple(earlier), caller.rows, name)
        inner.scope.bindings[parameter.name] = Binding(parameter.span, value)
        earlier.append(lazy)
    body = function.body
    return Visualization(evaluate_body(body, inner)) if isinstance(body, list) else evaluate(body, inner)


def add_call_note(error: DmError, call: ast.CallExpr) -> None:
    """Add the location of a call to an error that arose in the function's body."""
    note = f"in the call of `{call.function.name}` at {call.function.span}"
    span = error.span
    is_in_call = span and span.source is call.span.source and call.span.start <= span.start < call.span.end
    if not is_in_call and note not in error.context and len(error.context) < _MAX_CALL_NOTES:
        error.context.append(note)


def _argument_value(
    lazy: LazyValue, earlier: Sequence[LazyValue], caller: RowScope | None, function: str, rows: RowScope | None
) -> Value:
    """Return an argument's value for a use in the row scope `rows`.

    A function that is given a table counts as the innermost call that takes one, so `:name` in a later argument refers
    to that table, and not to the caller's.
    """
    try:
        value = lazy.in_scope(caller)
        if rows is caller or not (isinstance(value, Scalar) and value.table) or not _first_table(earlier, caller):
            return value
    except NeedsTable:
        if rows is caller:
            return _as_column(lazy, _first_table(earlier, caller), function)
    except NeedsGrain:
        raise
    except DmError:
        if rows is caller or caller is None:
            raise
    return lazy.in_scope(rows)


def _first_table(arguments: Sequence[LazyValue], caller: RowScope | None) -> Plan | None:
    for argument in arguments:
        try:
            if isinstance(value := argument.in_scope(caller), Table):
                return value.plan
        except NeedsTable:
            continue
    return None


def _as_column(lazy: LazyValue, table: Plan | None, function: str) -> Value:
    """Evaluate an argument such as `:score` as a whole column of the function's table."""
    value = lazy.in_scope(RowScope(table, function) if table else None)
    if table and isinstance(value, Scalar) and not value.expr.reads_other_rows:
        return Column(table, value.expr, value.name or "value")
    return lazy.in_scope(None)


def _match_arguments(function: ast.FunctionStmt, call: ast.CallExpr) -> dict[str, ast.Expression]:
    names = [parameter.name for parameter, _ in function.parameters]
    given: dict[str, ast.Expression] = {}
    for label, value in call.arguments:
        name = label.plain if label else next((name for name in names if name not in given), None)
        if label and name not in names:
            hint = suggest(name or "", names) or _usage(function)
            raise DmError(f"`{function.name.name}` has no argument `{label.span.text}`.", label.span, hint)
        if name is None:
            raise DmError(f"`{function.name.name}` is given too many arguments.", value.span, _usage(function))
        if given.setdefault(name, value) is not value:
            raise DmError(f"`{name}` is given twice.", (label or value).span)
    return given


def _signature(function: ast.FunctionStmt) -> str:
    parameters = (name.name + (f" = {default.span.text}" if default else "") for name, default in function.parameters)
    return f"{function.name.name}({', '.join(parameters)})"


def _usage(function: ast.FunctionStmt) -> str:
    return f"write `{_signature(function)}`"
