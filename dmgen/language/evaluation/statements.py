"""Evaluates the statements of a page or another block to document blocks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

from dmgen.errors import DmError, Span, error_location
from dmgen.language import limits
from dmgen.language.diagnostics.names import check_function_names
from dmgen.language.document import Block, Check, Conditional, Print, Repeat, TextTemplate, Visual, walk_blocks
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import Builtin
from dmgen.language.evaluation.dry_run import SendDeferred
from dmgen.language.evaluation.expressions import ExpressionEvaluator
from dmgen.language.evaluation.host import Host
from dmgen.language.evaluation.loops import loop_parameter, numbered_loop, unrolled_items
from dmgen.language.evaluation.scope import Binding, EvalContext, LazyValue, NeedsTable, RowScope, Scope
from dmgen.language.evaluation.user_functions import UserFunction
from dmgen.language.evaluation.values import (
    InputValue,
    Range,
    Row,
    Scalar,
    Tabular,
    TextWithTables,
    Value,
    Visualization,
)
from dmgen.language.evaluation.variants import blocks_by_grain
from dmgen.language.syntax import ast
from dmgen.plan import exprs
from dmgen.plan.nodes import Expr, Literal
from dmgen.plan.steps import one_row
from dmgen.plan.types import TEXT

_T = TypeVar("_T")


class StatementEvaluator:
    """Evaluates statements, and collects their errors in `errors` so that all can be reported at once."""

    def __init__(self, host: Host, builtins: Mapping[str, Builtin]) -> None:
        self.errors: list[DmError] = []
        # How many statements a dry run left unchecked, because they need a service's response.
        self.deferred_count = 0
        self.expressions = ExpressionEvaluator(host, builtins, self.body)

    @contextmanager
    def collecting_errors(self, context: EvalContext) -> Iterator[None]:
        """Record an error and continue. Inside a function, the error propagates to the caller instead."""
        try:
            yield
        except SendDeferred:
            if context.call_depth:
                raise
            self.deferred_count += 1
        except DmError as error:
            if context.call_depth:
                raise
            if error not in self.errors:
                self.errors += [error, *self.expressions.further_errors.get(error, ([], None))[0]]

    def body(
        self, statements: Sequence[ast.Statement], outer: EvalContext, *, inputs: bool = True
    ) -> tuple[Block, ...]:
        """Evaluate statements in a new scope. `inputs` is False if the enclosing block has declared their inputs."""
        context = outer._replace(scope=Scope(outer.scope), block_depth=outer.block_depth + 1)
        if statements and context.block_depth > limits.BLOCK_DEPTH:
            hint = "each `else if` is one more level; `Case` chooses among many values"
            raise DmError(f"Blocks nest more than the limit of {limits.BLOCK_DEPTH} deep.", statements[0].span, hint)
        self.declare(statements, context, inputs=inputs)
        return self.blocks(statements, context)

    def declare(self, statements: Sequence[ast.Statement], context: EvalContext, *, inputs: bool = True) -> None:
        """Bind a block's names before any is evaluated, so that they may be defined in any order."""
        for declared in ast.declared_inputs(statements) if inputs else ():
            lazy = LazyValue(declared.name, partial(self._input, declared, context), self.expressions.grains)
            with self.collecting_errors(context):
                context.scope.define(declared.name.name, Binding(declared.name.span, lazy, "an input"))
        for statement in statements:
            if isinstance(statement, ast.NamingStatement) and statement.name:
                lazy = LazyValue(statement.name, partial(self._definition, statement, context), self.expressions.grains)
                # The name of an invalid statement is only a guess, so a clash with it is not an error.
                with suppress(DmError) if isinstance(statement, ast.InvalidStmt) else self.collecting_errors(context):
                    context.scope.define(statement.name.name, Binding(statement.name.span, lazy))

    def blocks(self, statements: Sequence[ast.Statement], context: EvalContext) -> tuple[Block, ...]:
        blocks: list[Block] = []
        for statement in statements:
            if len(self.errors) >= limits.ERRORS or (self.errors and self.expressions.step_limit_error):
                break
            with self.collecting_errors(context):
                evaluate = partial(self._statement, statement, context)
                call = self.expressions.new_call("Period", statement.span, context)
                blocks += evaluate() if context.is_operand else blocks_by_grain(call, evaluate)
        return tuple(blocks)

    def read(
        self,
        keyword: str,
        node: ast.Expression,
        context: EvalContext,
        accessor: Callable[[Argument], _T],
        *,
        by_grain: bool = False,
    ) -> _T:
        """Evaluate an expression of the statement `keyword` through one of the accessors of Argument.

        With `by_grain`, the statement may be evaluated once for each grain of a `Period`. Otherwise only this part is.
        """
        call = self.expressions.new_call(keyword, node.span, context)
        with error_location(node.span):
            return accessor(self.expressions.argument(call, node, merges_grains=not by_grain))

    def condition(self, keyword: str, node: ast.Expression, context: EvalContext) -> Expr:
        return self.read(keyword, node, context, lambda argument: argument.single("bool"))

    def loop_context(self, loop: ast.ForStmt, value: Value, outer: EvalContext) -> EvalContext:
        scope = Scope(outer.scope)
        scope.define(loop.name.name, Binding(loop.name.span, lambda _: value, "a loop variable"))
        # The variable may name a grain, which can be fixed only inside the loop.
        return outer._replace(scope=scope, loop_depth=outer.loop_depth + 1, is_operand=False)

    def _statement(self, statement: ast.Statement, context: EvalContext) -> Sequence[Block]:
        match statement:
            case ast.DefinitionStmt():
                # A definition that needs a table, such as `:price * :count`, is checked where it is used.
                with suppress(NeedsTable):
                    self.expressions.evaluate(statement.name, context)
            case ast.FunctionStmt() if not context.call_depth:
                self.errors += check_function_names(statement, [self.expressions.builtins, *context.scope.names()])
            case ast.InputStmt():
                binding = context.scope.find(statement.name.name)
                control = binding and binding.value(None)
                return [control.input] if isinstance(control, InputValue) else []
            case ast.PrintStmt():
                return [self.read("print", statement.value, context, as_print, by_grain=True)]
            case ast.CheckStmt():
                return [self._check(statement, context)]
            case ast.ShowStmt():
                return self._show(statement, context)
            case ast.IfStmt():
                return self._if(statement, context)
            case ast.ForStmt():
                return self._for(statement, context)
            case ast.InvalidStmt():
                raise statement.error
            case ast.HeaderStmt() | ast.ImportStmt() | ast.PageStmt() | ast.TriggerStmt():
                keyword = ast.TOP_LEVEL_KEYWORDS[type(statement)]
                raise DmError(f"`{keyword}` is not allowed inside a block.", statement.span, "is a `}` missing above?")
        return []

    def _definition(self, statement: ast.NamingStatement, context: EvalContext, rows: RowScope | None) -> Value:
        if isinstance(statement, ast.InvalidStmt):
            raise statement.error
        if isinstance(statement, ast.FunctionStmt):
            return UserFunction(statement, context.scope)
        return self.expressions.evaluate(statement.value, context._replace(rows=rows, is_operand=True))

    def _input(self, statement: ast.InputStmt, context: EvalContext, _: RowScope | None) -> Value:
        if isinstance(statement.value, ast.CallExpr):
            value = self.expressions.call(statement.value, context, input_name=statement.name.name)
            if isinstance(value, InputValue):
                return value
        hint = "write `Dropdown(table:column)`, for example"
        raise DmError("An input must be a control.", statement.value.span, hint)

    def _check(self, statement: ast.CheckStmt, context: EvalContext) -> Check:
        condition = exprs.all_of([self.condition("check", statement.condition, context)])
        source = " ".join(statement.condition.span.text.split())
        message = TextTemplate((f"`{source}` is false.",), None, statement.span)
        if statement.message:
            message = self.read("check", statement.message, context, Argument.template)
        return Check(one_row({"value": condition}), message, statement.condition.span)

    def _if(self, statement: ast.IfStmt, context: EvalContext) -> Sequence[Block]:
        condition: Expr = exprs.FALSE
        is_valid = False
        with self.collecting_errors(context):
            condition, is_valid = self.condition("if", statement.condition, context), True
        if context.call_depth and isinstance(condition, Literal):
            # Evaluate only the branch that is taken, so that a visualization can call itself.
            return self.body(statement.then if condition.value else statement.otherwise, context, inputs=False)
        branches = (statement.then, statement.otherwise)
        if is_valid and self.expressions.has_read_viewer and not (condition.uses or condition.parameters):
            # The other branch may read tables that this viewer has no permission for.
            holds = self.read("if", statement.condition, context, lambda argument: argument.constant("bool"))
            branches = (statement.then, []) if holds else ([], statement.otherwise)
        condition = exprs.all_of([condition])
        then, otherwise = (
            self.body(branch, context._replace(conditions=(*context.conditions, guard)), inputs=False)
            for branch, guard in zip(branches, (condition, exprs.predicate("not", condition)), strict=True)
        )
        return [Conditional(one_row({"value": condition}), then, otherwise, statement.span)]

    def _for(self, loop: ast.ForStmt, context: EvalContext) -> Sequence[Block]:
        for declared in ast.declared_inputs(loop.body):
            raise DmError("An input is not allowed inside `for`.", declared.span, "declare it before the loop")
        values = self.read("for", loop.values, context, lambda argument: argument, by_grain=True)
        if (items := unrolled_items(values.value)) is not None:
            return [block for item in items for block in self.body(loop.body, self.loop_context(loop, item, context))]
        if numbered := numbered_loop(loop.name.name, values, context.loop_depth):
            body = self.body(loop.body, self.loop_context(loop, numbered.variable, context))
            iteration = Conditional(one_row({"value": numbered.has_row}), body, (), loop.span)
            return [Repeat(numbered.parameter, (iteration,), loop.span)]
        parameter, value = loop_parameter(loop.name.name, values, context.loop_depth)
        return [Repeat(parameter, self.body(loop.body, self.loop_context(loop, value, context)), loop.span)]

    def _show(self, statement: ast.ShowStmt, context: EvalContext) -> Sequence[Block]:
        node = statement.value
        if statement.body is None:
            value = self.expressions.evaluate(node, context)
        else:
            block = self.body(statement.body, context, inputs=False)
            if not isinstance(node, ast.NameExpr | ast.CallExpr):
                raise DmError("Only a layout takes a block.", node.span, "write `Row { ... }`")
            call = ast.CallExpr(node.span, node, ()) if isinstance(node, ast.NameExpr) else node
            value = self.expressions.call(call, context, block)
        if isinstance(value, TextWithTables) or (isinstance(value, Scalar) and value.expr.type == TEXT):
            body = self.read("{ }", node, context, Argument.template, by_grain=True)
            return [Visual("Markdown", node.span, texts={"body": body})]
        if not isinstance(value, Visualization):
            value = self._default_visualization(value, node, context)
        # Blocks can be reused, so a short program could otherwise produce very many.
        with error_location(node.span):
            for _ in walk_blocks(value.blocks):
                self.expressions.spend(1)
        return value.blocks

    def _default_visualization(self, value: Value, node: ast.Expression, context: EvalContext) -> Visualization:
        """Display a bare table as a `Grid`, and any other value as a `Value`."""
        function = self.expressions.builtins["Grid" if isinstance(value, Tabular) else "Value"]
        # The call gets a scope of its own, in which no definition can shadow the function.
        scope = Scope()
        scope.bindings["value"] = Binding(node.span, lambda _: value)
        argument = ast.CallArgument(None, ast.NameExpr(node.span, "value"))
        call = ast.CallExpr(node.span, ast.NameExpr(node.span, function.name), (argument,))
        result = self.expressions.call(call, context._replace(scope=scope))
        assert isinstance(result, Visualization)
        return result


def as_print(argument: Argument) -> Print:
    value = argument.value
    if isinstance(value, Tabular | Range):
        return Print("row" if isinstance(value, Row) else "table", argument.table(), argument.span)
    if isinstance(value, Visualization):
        visuals = [block for block in walk_blocks(value.blocks) if isinstance(block, Visual) and "data" in block.tables]
        if len(visuals) == 1:
            return print_visual_data(visuals[0], argument.span)
    return Print("scalar", one_row({"value": argument.single()}), argument.span)


def print_visual_data(visual: Visual, span: Span) -> Print:
    """Return a Print of the rows that a visualization shows."""
    # A Value's gaps are those of its trend.
    return Print("table", visual.tables["data"], span, visual.options.get("gaps") if visual.kind != "Value" else None)
