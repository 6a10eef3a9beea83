"""Running a program's `check`s and `print`s."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, Protocol

from dmgen.errors import DmError, DmErrors, Span
from dmgen.language.document import (
    Block,
    Check,
    Conditional,
    Notification,
    Print,
    Program,
    Repeat,
    Template,
    Visual,
    nested_blocks,
)
from dmgen.plan.display import as_text
from dmgen.plan.exprs import all_of, test
from dmgen.plan.nodes import Expr, Parameter, Plan, Slice
from dmgen.plan.steps import cell, keep, one_row
from dmgen.plan.types import Field, Record
from dmgen.steering.answer import Answer, State


class Printed(NamedTuple):
    shape: Literal["scalar", "row", "table"]
    fields: tuple[Field, ...]
    rows: Sequence[Record]


# A statement, and what gives a value in its round of the loops around it.
Reached = tuple[Print | Notification, Callable[[Print], Printed]]


class Answering(Protocol):
    def exact(self, plan: Plan, span: Span) -> Answer: ...

    def at_defaults(self, plan: Plan, span: Span) -> Answer: ...


def run_statements(program: Program, answers: Answering) -> list[Printed]:
    """A check must hold on every page and in every state of the inputs. A print shows the inputs' defaults."""
    bodies = [program.statements]
    bodies += [(Repeat(page.each, page.body, page.span),) if page.each else page.body for page in program.pages]
    blocks = [block for body in bodies for block in body]
    return [value_of(block) for block, value_of in reached(blocks, answers) if isinstance(block, Print)]


def reached(blocks: Sequence[Block], answers: Answering) -> Iterator[Reached]:
    """The prints and notifications that the conditions and loops lead to, once every check has held."""
    if failures := list(_failures(blocks, [], answers)):
        raise DmErrors(failures)
    return _reached(blocks, _Defaults(), answers, {})


def first_rows(value: Print, count: int) -> Print:
    return replace(value, table=Slice(value.table, 0, count)) if value.shape == "table" else value


def _failures(blocks: Sequence[Block], conditions: list[Expr], answers: Answering) -> Iterator[DmError]:
    for block in blocks:
        if isinstance(block, Visual | Repeat):
            yield from _failures(block.children if isinstance(block, Visual) else block.body, conditions, answers)
        elif isinstance(block, Conditional):
            yield from _failures(block.then, [*conditions, cell(block.condition)], answers)
            yield from _failures(block.otherwise, [*conditions, test("not", cell(block.condition))], answers)
        elif isinstance(block, Check):
            fails = all_of([*conditions, test("not", cell(block.condition))])
            values = block.message.values
            cells = {name: cell(keep(values, [name])) for name in values.refs} if values else {}
            if any(
                row[0] for rows in answers.exact(one_row({"fails": fails}), block.span).slices.values() for row in rows
            ):
                told = answers.exact(one_row({"fails": fails, **cells}), block.span)
                row = next(row for _, rows in sorted(told.slices.items()) for row in rows if row[0])
                yield DmError(f"A check failed: {_filled(block.message, row[1:])}", block.span)


def _filled(message: Template, row: Record) -> str:
    fields = message.values.fields if message.values else ()
    return "".join(part if isinstance(part, str) else as_text(row[part], fields[part].type) for part in message.parts)


class _Defaults(dict[Parameter, int]):
    def __missing__(self, key: Parameter) -> int:
        return 0


def _reached(blocks: Sequence[Block], state: State, answers: Answering, known: dict[Plan, Answer]) -> Iterator[Reached]:
    def rows(plan: Plan, span: Span) -> Sequence[Record]:
        if plan not in known:
            known[plan] = answers.at_defaults(plan, span)
        return known[plan].rows(state)

    for block in blocks:
        if not any(isinstance(each, Print | Notification) for each in nested_blocks([block])):
            continue
        if isinstance(block, Print | Notification):
            yield block, lambda each: Printed(each.shape, each.table.fields, rows(each.table, each.span))
        elif isinstance(block, Visual):
            yield from _reached(block.children, state, answers, known)
        elif isinstance(block, Conditional):
            holds = any(row[0] for row in rows(block.condition, block.span))
            yield from _reached(block.then if holds else block.otherwise, state, answers, known)
        elif isinstance(block, Repeat):
            for position in range(len(rows(block.parameter.options, block.span))):
                yield from _reached(block.body, _Defaults({**state, block.parameter: position}), answers, known)
