"""Evaluating a trigger's block in order when it fires, as a `Send` in it may change something.

A page's evaluator takes both branches of an `if`, and all rounds of a loop at once. This takes only what is reached.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dmgen.errors import DmError
from dmgen.language import limits, syntax
from dmgen.language.blocks import StatementEvaluator
from dmgen.language.document import Block, Check
from dmgen.language.loops import loop_parameter, unrolled_items
from dmgen.language.scope import EvalContext
from dmgen.language.unsent import SendDeferred, dry_run
from dmgen.language.values import Row, Scalar, Value
from dmgen.plan.exprs import COUNT
from dmgen.plan.nodes import Plan
from dmgen.plan.steps import aggregate_of, cell, keep_columns, one_row, row_at


class _CheckFailed(Exception):
    def __init__(self, check: Check) -> None:
        self.check = check


class _SequentialEvaluator(StatementEvaluator):
    """Shares the host and the step budget of the evaluator of its program."""

    def __init__(self, outer: StatementEvaluator) -> None:
        super().__init__(outer.expressions.host, outer.expressions.builtins)
        self.expressions, self._outer = outer.expressions, outer

    def run(self, evaluate: Callable[[], tuple[Block, ...]]) -> tuple[Block, ...]:
        """The blocks that `evaluate` gives, or only the first check that fails."""
        self.expressions.evaluate_body, self.expressions.short_circuits = self.body, True
        try:
            return evaluate()
        except _CheckFailed as failed:
            return (failed.check,)
        finally:
            self.expressions.evaluate_body, self.expressions.short_circuits = self._outer.body, False

    def _statement(self, statement: syntax.Statement, context: EvalContext) -> Sequence[Block]:
        """Nothing runs after an error."""
        return [] if self.errors else super()._statement(statement, context)

    def _check(self, statement: syntax.CheckStmt, context: EvalContext) -> Check:
        check = super()._check(statement, context)
        if not check.condition.parameters and not self._value(check.condition):
            raise _CheckFailed(check)
        return check

    def _if(self, statement: syntax.IfStmt, context: EvalContext) -> Sequence[Block]:
        condition = one_row({"value": self._condition("if", statement.condition, context)})
        if condition.parameters:
            return super()._if(statement, context)
        return self.body(statement.then if self._value(condition) else statement.otherwise, context, inputs=False)

    def _for(self, loop: syntax.ForStmt, context: EvalContext) -> Sequence[Block]:
        values = self.read("for", loop.values, context, lambda argument: argument)
        if unrolled_items(values.value) is not None:
            return super()._for(loop, context)
        parameter, variable = loop_parameter(loop.name.name, values, context.loop_depth)
        if parameter.options.parameters or not self._sends(loop, self.loop_context(loop, variable, context)):
            return super()._for(loop, context)
        rounds = self._value(one_row({"value": aggregate_of(parameter.options, COUNT)}))
        if rounds > limits.UNROLLED_OPTIONS:
            message = (
                f"A loop that asks a service has at most {limits.UNROLLED_OPTIONS} rounds, and this has {rounds:,}."
            )
            raise DmError(message, loop.values.span, "send the values as one list")
        items = (_iteration_value(variable, row_at(parameter.options, position)) for position in range(rounds))
        return [block for item in items for block in self.body(loop.body, self.loop_context(loop, item, context))]

    def _sends(self, loop: syntax.ForStmt, context: EvalContext) -> bool:
        """Whether the loop's body asks a service. One that does not is answered by one query for all its rounds."""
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

    def _value(self, plan: Plan) -> int:
        return self.expressions.host.rows(plan)[0][0] or 0


def _iteration_value(variable: Value, row: Plan) -> Value:
    """What a loop variable is in the round of this row."""
    cells = {name: Scalar(cell(keep_columns(row, [name])), None, name) for name in row.refs}
    if isinstance(variable, Scalar):
        return variable._replace(expr=next(iter(cells.values())).expr)
    return Row(cells, row)
