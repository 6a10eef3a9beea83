"""Evaluates expressions to values, checking their types. A table becomes a plan that has not been run yet."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain, islice

from dmgen.errors import DmError, Span, suggest
from dmgen.language import limits
from dmgen.language.diagnostics.further_errors import find_further_errors
from dmgen.language.diagnostics.names import unknown_name_error
from dmgen.language.document import Block
from dmgen.language.evaluation import operators
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import Builtin
from dmgen.language.evaluation.call import Call, CallResult, NeedsConstant, PinnedOptions
from dmgen.language.evaluation.grains import FixedGrains, NeedsGrain
from dmgen.language.evaluation.host import Host
from dmgen.language.evaluation.scope import NEW_ROWS, EvalContext, NeedsTable, RowScope
from dmgen.language.evaluation.unrolling import evaluate_unrolled
from dmgen.language.evaluation.user_functions import UserFunction, add_call_note, call_function
from dmgen.language.evaluation.values import (
    Column,
    InputValue,
    ListValue,
    Scalar,
    Table,
    Value,
    describe_value,
)
from dmgen.language.evaluation.variants import value_by_grain
from dmgen.language.syntax import ast
from dmgen.plan import exprs
from dmgen.plan.nodes import Expr, InlineRows, Literal, Values
from dmgen.plan.types import TEXT, TIME, Field, list_of

SPECIAL_NAMES = ("$Now", "$User.id", "$User.groups", "$User.tables", "$Dev.tables")
_EvaluateBody = Callable[[Sequence[ast.Statement], EvalContext], tuple[Block, ...]]
_MAX_FURTHER_ERRORS = 10


class ExpressionEvaluator:
    """Evaluates the expressions of one program, and enforces its limits.

    `evaluate_body` evaluates the statements of a user-defined visualization.
    """

    def __init__(self, host: Host, builtins: Mapping[str, Builtin], evaluate_body: _EvaluateBody) -> None:
        self.host = host
        self.builtins = builtins
        self.evaluate_body = evaluate_body
        self.grains = FixedGrains()
        # Whether the program has used `$User`, so that its result depends on the viewer.
        self.has_read_viewer = False
        # Set while a trigger that sends messages runs. See `Call.short_circuits`.
        self.short_circuits = False
        # For each error: the later errors in its expression, and the row scope of the node that it last came from.
        self.further_errors: dict[DmError, tuple[list[DmError], RowScope | None]] = {}
        self._depth = 0
        self._steps = 0
        self.step_limit_error: DmError | None = None

    def evaluate(self, node: ast.Expression, context: EvalContext) -> Value:
        self._depth += 1
        try:
            self.spend(1)
            if self._depth > limits.EVALUATION_DEPTH:
                hint = "split the chain of steps or definitions, or use a list with `in`"
                raise DmError(f"This nests deeper than the limit of {limits.EVALUATION_DEPTH:,} steps.", hint=hint)
            return _check_limits(self._evaluate(node, context))
        except DmError as error:
            error.span = error.span or node.span
            self._find_further_errors(node, error, context)
            raise
        finally:
            self._depth -= 1

    def spend(self, steps: int) -> None:
        """Count steps against the program's limit."""
        self._steps += steps
        if self._steps > limits.EVALUATION_STEPS:
            # One error object, so that it is reported once however many statements raise it.
            message = f"This program takes more than the limit of {limits.EVALUATION_STEPS:,} steps to evaluate."
            hint = "look for definitions or calls that each use the one before twice"
            self.step_limit_error = self.step_limit_error or DmError(message, hint=hint)
            raise self.step_limit_error

    def new_call(self, name: str, span: Span, context: EvalContext) -> Call:
        """Return the Call through which a statement reads its expressions."""
        return Call(name, span, context, self.host, self.spend, self.grains, {})

    def argument(
        self, call: Call, node: ast.Expression, name: ast.TextExpr | None = None, *, merges_grains: bool = False
    ) -> Argument:
        """Return a lazy argument. With `merges_grains`, it has one value for all the grains of a `Period`."""

        def evaluate(rows: RowScope | None) -> Value:
            context = call.context._replace(rows=rows, is_operand=True)
            if merges_grains:
                return value_by_grain(call, partial(self.evaluate, node, context))
            return self.evaluate(node, context)

        label = name and self.argument(call, name).string()
        return Argument(call, node.span, evaluate, call.context.rows, label, name and name.span)

    def call(
        self,
        node: ast.CallExpr,
        context: EvalContext,
        block: tuple[Block, ...] | None = None,
        input_name: str | None = None,
    ) -> Value:
        """Evaluate a function call. `block` is the body of a layout, and `input_name` the input being declared."""
        name, function = node.function, self.evaluate(node.function, context)
        if not isinstance(function, Builtin | UserFunction):
            raise DmError(f"`{name.name}` is {describe_value(function)}, not a function.", name.span)
        if (block is not None) != (isinstance(function, Builtin) and function.block):
            need = "takes no" if block is not None else "needs a"
            raise DmError(f"`{name.name}` {need} block in `{{ }}`.", name.span)
        if isinstance(function, UserFunction):
            try:
                return call_function(function, node, context, self.evaluate, self.evaluate_body, self.grains)
            except DmError as error:
                # An error in `further_errors` arose outside every call, such as in a definition that the function uses.
                if error not in self.further_errors:
                    add_call_note(error, node)
                raise
        # The span leaves out whatever is piped into the call.
        span = node.span._replace(start=name.span.start)

        def body(call: Call) -> CallResult:
            call.block, call.input_name = block or (), input_name
            # A page has each input once, and a layout may hold inputs.
            is_single = bool(input_name) or block is not None
            arguments = [self.argument(call, value, label, merges_grains=is_single) for label, value in node.arguments]
            positional, named = function.bind(arguments, span)
            return function.implementation(call, *positional, **named)

        return self._run(function.name, span, context, body)

    def _find_further_errors(self, node: ast.Expression, error: DmError, context: EvalContext) -> None:
        if context.call_depth or isinstance(error, NeedsTable | NeedsConstant | NeedsGrain):
            return
        found, inner = self.further_errors.get(error, ([], None))
        names = [self.builtins, *context.scope.names()]
        columns, new_columns = (inner.table.refs, inner.new_columns) if inner else ({}, {})
        errors = find_further_errors(node, error, names, columns, new_columns, same_scope=inner is context.rows)
        found += islice(errors, max(0, _MAX_FURTHER_ERRORS - len(found)))
        self.further_errors[error] = found, context.rows

    def _run(self, name: str, span: Span, context: EvalContext, body: Callable[[Call], CallResult]) -> Value:
        """Run `body` with a new Call, once for each option of any parameter that it needs as a constant."""

        def attempt(pins: PinnedOptions) -> Value:
            call = Call(name, span, context, self.host, self.spend, self.grains, pins, self.short_circuits)
            return call.to_value(body(call))

        return evaluate_unrolled(attempt, self.host, {})

    def _evaluate(self, node: ast.Expression, context: EvalContext) -> Value:
        apply = partial(self._apply, node.span, context)
        match node:
            case ast.LiteralExpr():
                return Scalar(node.literal)
            case ast.TextExpr() if node.plain is not None:
                return Scalar(exprs.text(node.plain))
            case ast.TextExpr(parts=parts):
                return self._run("{ }", node.span, context, lambda call: self._interpolate(call, parts))
            case ast.NameExpr():
                return self._look_up(node, context)
            case ast.SpecialExpr() if node.name == NEW_ROWS:
                if not (binding := context.scope.find(NEW_ROWS)):
                    hint = "a function that is defined outside the trigger can take it as an argument"
                    raise DmError("`$New` has rows only in the block of a trigger with `on new`.", hint=hint)
                return binding.value(None)
            case ast.SpecialExpr():
                self.has_read_viewer |= node.name.startswith("$User")
                return _special_value(node, self.host)
            case ast.ListExpr():
                values = tuple(self.evaluate(item, context) for item in node.items)
                return ListValue(values, tuple(item.span for item in node.items))
            case ast.ColumnExpr(of=of, name=name):
                return apply(":", operators.column_of, of, name) if of else apply(":", operators.bare_column, name)
            case ast.IndexExpr():
                return apply("[ ]", operators.index, node.of, node.position)
            case ast.OperatorExpr():
                return apply(node.operator, operators.apply_operator, *node.flattened())
            case ast.CallExpr():
                return self.call(node, context)

    def _apply(
        self, span: Span, context: EvalContext, name: str, operator: Callable[..., CallResult], *nodes: ast.Expression
    ) -> Value:
        """Evaluate an operator as a call, with the `nodes` as its arguments."""
        return self._run(name, span, context, lambda call: operator(call, *[self.argument(call, n) for n in nodes]))

    def _interpolate(self, call: Call, parts: Sequence[str | ast.Expression]) -> CallResult:
        return operators.interpolate(call, [p if isinstance(p, str) else self.argument(call, p) for p in parts])

    def _look_up(self, node: ast.NameExpr, context: EvalContext) -> Value:
        if binding := context.scope.find(node.name):
            value = binding.value(context.rows)
            return value.plain or value if isinstance(value, InputValue) else value
        if node.name in self.builtins:
            return self.builtins[node.name]
        columns = context.rows.table.refs if context.rows else ()
        raise unknown_name_error(node, chain(self.builtins, *context.scope.names()), columns)


def _check_limits(value: Value) -> Value:
    if not isinstance(value, Scalar | Column | Table):
        return value
    root = value.plan if isinstance(value, Table) else value.expr
    if root.depth > limits.PLAN_DEPTH:
        raise DmError(f"This query nests deeper than the limit of {limits.PLAN_DEPTH} steps.")
    inlined = "once the definitions that it uses are inlined"
    if isinstance(root, Expr) and root.size > limits.EXPRESSION_SIZE:
        raise DmError(f"This expression exceeds the limit of {limits.EXPRESSION_SIZE:,} parts, {inlined}.")
    if root.join_depth > limits.JOINS:
        raise DmError(f"This query exceeds the limit of {limits.JOINS} joins in a row.")
    if root.table_reads > limits.TABLE_READS:
        raise DmError(f"This query exceeds the limit of {limits.TABLE_READS:,} reads of a table, {inlined}.")
    return value


def _special_value(node: ast.SpecialExpr, host: Host) -> Value:
    match node.name:
        case "$Now":
            return Scalar(Literal(host.now(), TIME))
        case "$User.id":
            return Scalar(Literal(host.user()[0], TEXT))
        case "$User.groups":
            return Scalar(Literal(list(host.user()[1]), list_of(TEXT)))
        case "$User.tables" | "$Dev.tables":
            types = {"id": TEXT, "service": TEXT, "description": TEXT, "columns": list_of(TEXT)}
            fields = tuple(Field(*each) for each in types.items())
            return Table(Values(fields, InlineRows(host.listed_tables(of_owner=node.name == "$Dev.tables"))))
    raise DmError(f"`{node.name}` is not defined.", node.span, suggest(node.name, SPECIAL_NAMES, "names with `$`"))
