"""Evaluates a `trigger` statement to a Trigger, and its block to the actions to take when it fires."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from dmgen.errors import DmError, DmErrors, error_location
from dmgen.language import limits
from dmgen.language.cron import parse_schedule
from dmgen.language.document import Block, Check, Every, Input, Notification, OnNew, Trigger, Visual, When, walk_blocks
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.branch_guards import with_branch_guards
from dmgen.language.evaluation.dry_run import SendDeferred, dry_run
from dmgen.language.evaluation.loops import loop_parameter, unrolled_items
from dmgen.language.evaluation.recursion_limit import raised_recursion_limit
from dmgen.language.evaluation.scope import NEW_ROWS, Binding, EvalContext, RowScope, Scope
from dmgen.language.evaluation.statements import StatementEvaluator
from dmgen.language.evaluation.values import Scalar, Table, Value, row_value
from dmgen.language.syntax import ast
from dmgen.plan.exprs import COUNT, all_of
from dmgen.plan.nodes import Plan
from dmgen.plan.steps import aggregate_of, cell, one_row, row_at, select


def evaluate_trigger(evaluator: StatementEvaluator, trigger: ast.TriggerStmt, context: EvalContext) -> Trigger | None:
    """Return a trigger, or None if its condition or schedule has an error.

    Its block is checked now, in a dry run with every row as new, and is evaluated again when the trigger fires.
    """
    if not trigger.name.plain or not trigger.name.plain.strip():
        raise DmError("A trigger's name must be plain text, because its state is stored under it.", trigger.name.span)
    cause: When | OnNew | Every | None = None
    if trigger.key:
        cause = _on_new(evaluator, trigger.subject, trigger.key, context)
    else:
        with evaluator.collecting_errors(context):
            cause = _when_or_every(evaluator, trigger, context)
    deferred_before = evaluator.deferred_count
    with dry_run(evaluator.expressions):
        body = _body(evaluator, trigger, context, cause.table if isinstance(cause, OnNew) else None)
    sends = evaluator.deferred_count > deferred_before
    is_checked = not sends and not evaluator.errors
    if is_checked and not any(isinstance(block, Notification) for block in walk_blocks(body)):
        hint = 'write `Notify("channel", "title", "body")` in its block'
        evaluator.errors.append(DmError("This trigger sends no notification.", trigger.name.span, hint))
    if cause is None:
        return None
    actions = partial(_actions, evaluator, trigger, context, sends=sends)
    return Trigger(trigger.name.plain, cause, actions, trigger.name.span)


def misplaced_notification_errors(blocks: Iterable[Block]) -> Iterator[DmError]:
    for block in walk_blocks(blocks):
        if isinstance(block, Notification):
            hint = 'write `trigger "Name" when condition { Notify(...) }`; `dmgen auto` runs it'
            yield DmError("`Notify` belongs in a trigger.", block.span, hint)


def _when_or_every(evaluator: StatementEvaluator, trigger: ast.TriggerStmt, context: EvalContext) -> When | Every:
    if trigger.kind == "when":
        return When(one_row({"value": all_of([evaluator.condition("when", trigger.subject, context)])}))
    return Every(evaluator.read("every", trigger.subject, context, lambda argument: parse_schedule(argument.string())))


def _on_new(evaluator: StatementEvaluator, node: ast.Expression, key: ast.Expression, context: EvalContext) -> OnNew:
    table = evaluator.read("on new", node, context, Argument.table)
    keys = evaluator.read("by", key, context, lambda argument: argument.keys(RowScope(table, "by")))
    if not keys:
        raise DmError("`by` needs at least one column.", key.span)
    keyed = select(table, {f"key{position}": each for position, each in enumerate(keys)})
    with error_location(key.span):
        for private in evaluator.expressions.host.flow(keyed).private_columns.values():
            raise private.error("use it as a key")
    return OnNew(table, keyed, "".join(key.span.text.split()))


def _body(
    evaluator: StatementEvaluator, trigger: ast.TriggerStmt, outer: EvalContext, new: Plan | None
) -> tuple[Block, ...]:
    context = outer._replace(scope=Scope(outer.scope))
    if new is not None:
        context.scope.bindings[NEW_ROWS] = Binding(trigger.span, lambda _: Table(new))
    blocks = evaluator.body(trigger.body, context)
    for block in walk_blocks(blocks):
        if isinstance(block, Visual | Input):
            hint = "pass a value to `Notify`, or `print` it"
            evaluator.errors.append(DmError("A trigger has no page to show this on.", block.span, hint))
    return blocks


def _actions(
    evaluator: StatementEvaluator, trigger: ast.TriggerStmt, outer: EvalContext, new: Plan | None, *, sends: bool
) -> tuple[Block, ...]:
    """Evaluate the block of a trigger that has fired, with the rows `new` as `$New`."""
    evaluator.errors = []
    with raised_recursion_limit():
        if sends:
            evaluator = _SequentialEvaluator(evaluator)
            blocks = evaluator.run(partial(_body, evaluator, trigger, outer, new))
        else:
            blocks = _body(evaluator, trigger, outer, new)
    if evaluator.errors:
        raise DmErrors(evaluator.errors)
    return with_branch_guards(blocks)


class _CheckFailed(Exception):
    def __init__(self, check: Check) -> None:
        self.check = check


class _SequentialEvaluator(StatementEvaluator):
    """Evaluates a trigger's block in order, because a `Send` in it may have side effects.

    A page's evaluator takes both branches of an `if`, and all iterations of a loop at once. This one takes only what is
    reached. It shares the host and the step limit of the program's evaluator.
    """

    def __init__(self, outer: StatementEvaluator) -> None:
        super().__init__(outer.expressions.host, outer.expressions.builtins)
        self.expressions, self._outer = outer.expressions, outer

    def run(self, evaluate: Callable[[], tuple[Block, ...]]) -> tuple[Block, ...]:
        """Return the blocks from `evaluate`, or only the first check that fails."""
        self.expressions.evaluate_body, self.expressions.short_circuits = self.body, True
        try:
            return evaluate()
        except _CheckFailed as failed:
            return (failed.check,)
        finally:
            self.expressions.evaluate_body, self.expressions.short_circuits = self._outer.body, False

    def _statement(self, statement: ast.Statement, context: EvalContext) -> Sequence[Block]:
        """Evaluate a statement, unless an earlier one had an error."""
        return [] if self.errors else super()._statement(statement, context)

    def _check(self, statement: ast.CheckStmt, context: EvalContext) -> Check:
        check = super()._check(statement, context)
        if not check.condition.parameters and not self._fetch_cell(check.condition):
            raise _CheckFailed(check)
        return check

    def _if(self, statement: ast.IfStmt, context: EvalContext) -> Sequence[Block]:
        condition = one_row({"value": self.condition("if", statement.condition, context)})
        if condition.parameters:
            return super()._if(statement, context)
        return self.body(statement.then if self._fetch_cell(condition) else statement.otherwise, context, inputs=False)

    def _for(self, loop: ast.ForStmt, context: EvalContext) -> Sequence[Block]:
        values = self.read("for", loop.values, context, lambda argument: argument)
        if unrolled_items(values.value) is not None:
            return super()._for(loop, context)
        parameter, variable = loop_parameter(loop.name.name, values, context.loop_depth)
        if parameter.options.parameters or not self._sends(loop, self.loop_context(loop, variable, context)):
            return super()._for(loop, context)
        count = self._fetch_cell(one_row({"value": aggregate_of(parameter.options, COUNT)}))
        if count > limits.UNROLLED_OPTIONS:
            message = f"A loop that calls a service has at most {limits.UNROLLED_OPTIONS} iterations, not {count:,}."
            raise DmError(message, loop.values.span, "send the values as one list")
        items = (_iteration_value(variable, row_at(parameter.options, position)) for position in range(count))
        return [block for item in items for block in self.body(loop.body, self.loop_context(loop, item, context))]

    def _sends(self, loop: ast.ForStmt, context: EvalContext) -> bool:
        """Return whether a loop's body sends a message. If not, one query serves all of its iterations."""
        before = self._outer.deferred_count
        evaluate_body, self.expressions.evaluate_body = self.expressions.evaluate_body, self._outer.body
        try:
            with dry_run(self.expressions):
                self._outer.body(loop.body, context)
        except SendDeferred:
            return True
        finally:
            self.expressions.evaluate_body = evaluate_body
        return self._outer.deferred_count > before

    def _fetch_cell(self, plan: Plan) -> int:
        return self.expressions.host.rows(plan)[0][0] or 0


def _iteration_value(variable: Value, row: Plan) -> Value:
    """Return the value of a loop variable in the iteration for this row."""
    return variable._replace(expr=cell(row)) if isinstance(variable, Scalar) else row_value(row)
