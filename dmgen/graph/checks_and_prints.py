"""Running a program's `check`s and `print`s."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, Protocol

from dmgen.errors import DmError, DmErrors, Span
from dmgen.graph.result import ParameterState, ViewResult
from dmgen.language import limits
from dmgen.language.document import (
    Block,
    Check,
    Conditional,
    Notification,
    Print,
    Program,
    Repeat,
    TextTemplate,
    Visual,
    walk_blocks,
)
from dmgen.plan.exprs import all_of, predicate
from dmgen.plan.gap_filling import MAX_FILLED_ROWS, filled_records
from dmgen.plan.nodes import Expr, InlineRows, Parameter, Plan, Slice, Values
from dmgen.plan.pivot_columns import pivot_columns
from dmgen.plan.steps import cell, keep_columns, one_row
from dmgen.plan.types import Field, Record
from dmgen.plan.value_format import as_text


class PrintedValue(NamedTuple):
    shape: Literal["scalar", "row", "table"]
    fields: tuple[Field, ...]
    rows: Sequence[Record]


# A statement, and what gives a value in its round of the loops around it.
ReachedStatement = tuple[Print | Notification, Callable[[Print], PrintedValue]]


class ResultSource(Protocol):
    def exact(self, plan: Plan, span: Span) -> ViewResult: ...

    def at_defaults(self, plan: Plan, span: Span) -> ViewResult: ...


def run_statements(program: Program, answers: ResultSource) -> list[PrintedValue]:
    """A check must hold on every page and in every state of the inputs. A print shows the inputs' defaults."""
    bodies = [program.statements]
    bodies += [(Repeat(page.each, page.body, page.span),) if page.each else page.body for page in program.pages]
    blocks = [block for body in bodies for block in body]
    return [value_of(block) for block, value_of in reached_statements(blocks, answers) if isinstance(block, Print)]


def reached_statements(blocks: Sequence[Block], answers: ResultSource) -> Iterator[ReachedStatement]:
    """The prints and notifications that the conditions and loops lead to, once every check has held."""
    if failures := list(_check_failures(blocks, [], answers)):
        raise DmErrors(failures)
    return _StatementWalker(answers).walk(blocks, _DefaultState())


def limit_rows(value: Print, count: int) -> Print:
    return replace(value, max_rows=count) if value.shape == "table" else value


def printed_table(value: Print, rows: Callable[[Plan], Sequence[Record]]) -> Plan:
    """The table as a page shows it in the state that `rows` answers for: with its own pivot columns, and no gaps."""
    table = value.table
    if pivot := pivot_columns(table):
        table = pivot.table_with(name for (name,) in rows(pivot.present))
    if value.gaps and table.fields == value.table.fields:
        own = rows(Slice(table, 0, MAX_FILLED_ROWS + 1))
        if len(own) <= MAX_FILLED_ROWS and len(filled := filled_records(own, table.fields, value.gaps)) > len(own):
            table = Values(table.fields, InlineRows(filled))
    return Slice(table, 0, value.max_rows) if value.max_rows else table


def _check_failures(blocks: Sequence[Block], conditions: list[Expr], answers: ResultSource) -> Iterator[DmError]:
    for block in blocks:
        if isinstance(block, Visual | Repeat):
            yield from _check_failures(block.children if isinstance(block, Visual) else block.body, conditions, answers)
        elif isinstance(block, Conditional):
            yield from _check_failures(block.then, [*conditions, cell(block.condition)], answers)
            yield from _check_failures(block.otherwise, [*conditions, predicate("not", cell(block.condition))], answers)
        elif isinstance(block, Check):
            fails = all_of([*conditions, predicate("not", cell(block.condition))])
            values = block.message.values
            cells = {name: cell(keep_columns(values, [name])) for name in values.refs} if values else {}
            if any(
                row[0] for rows in answers.exact(one_row({"fails": fails}), block.span).slices.values() for row in rows
            ):
                told = answers.exact(one_row({"fails": fails, **cells}), block.span)
                row = next(row for _, rows in sorted(told.slices.items()) for row in rows if row[0])
                yield DmError(f"A check failed: {_format_message(block.message, row[1:])}", block.span)


def _format_message(message: TextTemplate, row: Record) -> str:
    fields = message.values.fields if message.values else ()
    return "".join(part if isinstance(part, str) else as_text(row[part], fields[part].type) for part in message.parts)


class _DefaultState(dict[Parameter, int]):
    def __missing__(self, key: Parameter) -> int:
        return 0


class _StatementWalker:
    def __init__(self, answers: ResultSource) -> None:
        self._results = answers
        self._cached: dict[Plan, ViewResult] = {}
        self._statement_count = 0

    def walk(self, blocks: Sequence[Block], state: ParameterState) -> Iterator[ReachedStatement]:
        def rows(plan: Plan, span: Span) -> Sequence[Record]:
            if plan not in self._cached:
                self._cached[plan] = self._results.at_defaults(plan, span)
            return self._cached[plan].rows(state)

        def printed(value: Print) -> PrintedValue:
            table = printed_table(value, lambda plan: rows(plan, value.span))
            return PrintedValue(value.shape, table.fields, rows(table, value.span))

        for block in blocks:
            if not any(isinstance(each, Print | Notification) for each in walk_blocks([block])):
                continue
            if isinstance(block, Print | Notification):
                yield block, printed
            elif isinstance(block, Visual):
                yield from self.walk(block.children, state)
            elif isinstance(block, Conditional):
                holds = any(row[0] for row in rows(block.condition, block.span))
                yield from self.walk(block.then if holds else block.otherwise, state)
            elif isinstance(block, Repeat):
                rounds = len(rows(block.parameter.options, block.span))
                self._statement_count += rounds * sum(1 for _ in walk_blocks(block.body))
                if self._statement_count > limits.LOOPED_STATEMENTS:
                    message = f"Loops here run more than the limit of {limits.LOOPED_STATEMENTS:,} statements."
                    raise DmError(message, block.span, "print a table instead")
                for position in range(rounds):
                    yield from self.walk(block.body, _DefaultState({**state, block.parameter: position}))
