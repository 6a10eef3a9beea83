"""A `trigger` statement to a Trigger."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from dmgen.errors import DmError, DmErrors, error_location
from dmgen.language import syntax
from dmgen.language.argument import Argument
from dmgen.language.blocks import StatementEvaluator
from dmgen.language.branch_guards import with_branch_guards
from dmgen.language.cron import parse_schedule
from dmgen.language.deep_stack import raised_recursion_limit
from dmgen.language.document import Block, Every, Input, Notification, OnNew, Trigger, Visual, When, walk_blocks
from dmgen.language.scope import NEW_ROWS, Binding, EvalContext, RowScope, Scope
from dmgen.language.sequential import _SequentialEvaluator
from dmgen.language.unsent import dry_run
from dmgen.language.values import Table
from dmgen.plan.exprs import all_of
from dmgen.plan.nodes import Plan
from dmgen.plan.steps import one_row, select


def evaluate_trigger(
    evaluator: StatementEvaluator, trigger: syntax.TriggerStmt, context: EvalContext
) -> Trigger | None:
    """The body is checked now, with every row as new. It is evaluated again when it is known which are.

    None where its condition or schedule could not be worked out.
    """
    if not trigger.name.plain or not trigger.name.plain.strip():
        raise DmError("A trigger's name is a plain text, under which its state is kept.", trigger.name.span)
    cause: When | OnNew | Every | None = None
    if trigger.key:
        cause = _on_new(evaluator, trigger.subject, trigger.key, context)
    else:
        with evaluator.collecting_errors(context):
            cause = (_when if trigger.kind == "when" else _every)(evaluator, trigger.subject, context)
    unchecked = evaluator.deferred_count
    with dry_run(evaluator.expressions):
        body = _body(evaluator, trigger, context, cause.table if isinstance(cause, OnNew) else None)
    sends = evaluator.deferred_count > unchecked
    is_checked = not sends and not evaluator.errors
    if is_checked and not any(isinstance(block, Notification) for block in walk_blocks(body)):
        hint = 'write `Notify("channel", "title", "body")` in its block'
        evaluator.errors.append(DmError("This trigger would tell nobody.", trigger.name.span, hint))
    if cause is None:
        return None
    actions = partial(_actions, evaluator, trigger, context, sends=sends)
    return Trigger(trigger.name.plain, cause, actions, trigger.name.span)


def misplaced_notification_errors(blocks: Iterable[Block]) -> Iterator[DmError]:
    for block in walk_blocks(blocks):
        if isinstance(block, Notification):
            hint = 'write `trigger "Name" when condition { Notify(...) }`; `dmgen auto` runs it'
            yield DmError("`Notify` belongs in a trigger.", block.span, hint)


def _when(evaluator: StatementEvaluator, node: syntax.Expression, context: EvalContext) -> When:
    condition = evaluator.read("when", node, context, lambda argument: argument.single("bool"))
    return When(one_row({"value": all_of([condition])}))


def _every(evaluator: StatementEvaluator, node: syntax.Expression, context: EvalContext) -> Every:
    with error_location(node.span):
        return Every(parse_schedule(evaluator.read("every", node, context, Argument.string)))


def _on_new(
    evaluator: StatementEvaluator, node: syntax.Expression, key: syntax.Expression, context: EvalContext
) -> OnNew:
    table = evaluator.read("on new", node, context, Argument.table)
    keys = evaluator.read("by", key, context, lambda argument: argument.keys(RowScope(table, "by")))
    if not keys:
        raise DmError("`by` needs at least one column.", key.span)
    keyed = select(table, {f"key{position}": each for position, each in enumerate(keys)})
    with error_location(key.span):
        for secret in evaluator.expressions.host.flow(keyed).private_columns.values():
            raise secret.error("use it as a key")
    return OnNew(table, keyed, "".join(key.span.text.split()))


def _body(
    evaluator: StatementEvaluator, trigger: syntax.TriggerStmt, outer: EvalContext, new: Plan | None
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
    evaluator: StatementEvaluator, trigger: syntax.TriggerStmt, outer: EvalContext, new: Plan | None, *, sends: bool
) -> tuple[Block, ...]:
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
