"""Limits the strict conversions in each branch of an `if` to the pages and input states that show the branch.

A view's query covers every state, so without this a value that only a hidden branch converts would fail the build.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from dmgen.language.document import Block, Check, Conditional, Notification, Print, Repeat, TextTemplate, Visual
from dmgen.plan.checks.conversions import guard_conversions
from dmgen.plan.nodes import Plan

# The condition of each `if` around a block, outermost first, and whether it holds there.
_Branches = tuple[tuple[Plan, bool], ...]


def with_branch_guards(blocks: Iterable[Block], branches: _Branches = ()) -> tuple[Block, ...]:
    """Return the blocks with their plans guarded by the conditions of the enclosing `branches`."""
    return tuple(_guarded(block, branches) for block in blocks)


def _guarded(block: Block, branches: _Branches) -> Block:
    def plan(table: Plan) -> Plan:
        for condition, holds in branches:
            table = guard_conversions(table, condition, holds=holds)
        return table

    def text(template: TextTemplate) -> TextTemplate:
        return replace(template, values=template.values and plan(template.values))

    def parts(message: tuple[str | Print, ...]) -> tuple[str | Print, ...]:
        return tuple(part if isinstance(part, str) else replace(part, table=plan(part.table)) for part in message)

    match block:
        case Conditional():
            condition = plan(block.condition)
            then, otherwise = (
                with_branch_guards(side, (*branches, (condition, holds)) if condition.parameters else branches)
                for side, holds in ((block.then, True), (block.otherwise, False))
            )
            return replace(block, condition=condition, then=then, otherwise=otherwise)
        case Repeat():
            return replace(block, body=with_branch_guards(block.body, branches))
        case Visual():
            tables = {role: plan(table) for role, table in block.tables.items()}
            texts = {role: text(template) for role, template in block.texts.items()}
            return replace(block, tables=tables, texts=texts, children=with_branch_guards(block.children, branches))
        case Check():
            return replace(block, condition=plan(block.condition), message=text(block.message))
        case Print():
            return replace(block, table=plan(block.table))
        case Notification():
            return replace(block, title=parts(block.title), body=parts(block.body))
    return block
