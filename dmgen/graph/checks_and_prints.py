"""Runs a program's `check` and `print` statements, following the conditions and loops around them."""

from __future__ import annotations

from collections import defaultdict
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
from dmgen.plan.nodes import Expr, InlineRows, Plan, Slice, Values
from dmgen.plan.pivot_columns import pivot_columns
from dmgen.plan.steps import cell, keep_columns, one_row
from dmgen.plan.types import Field, Record
from dmgen.plan.value_format import as_text


class PrintedValue(NamedTuple):
    shape: Literal["scalar", "row", "table"]
    fields: tuple[Field, ...]
    rows: Sequence[Record]


# A statement, with a function that computes a printed value in that statement's loop iteration.
ReachedStatement = tuple[Print | Notification, Callable[[Print], PrintedValue]]


class ResultSource(Protocol):
    """The part of `ViewResults` that this module needs."""

    def exact(self, plan: Plan, span: Span) -> ViewResult: ...

    def at_defaults(self, plan: Plan, span: Span) -> ViewResult: ...


def run_statements(program: Program, results: ResultSource) -> list[PrintedValue]:
    """Return the printed values, at the inputs' defaults. Checks must hold on every page and in every state."""
    bodies = [program.statements]
    bodies += [(Repeat(page.each, page.body, page.span),) if page.each else page.body for page in program.pages]
    blocks = [block for body in bodies for block in body]
    return [value_of(block) for block, value_of in reached_statements(blocks, results) if isinstance(block, Print)]


def reached_statements(blocks: Sequence[Block], results: ResultSource) -> Iterator[ReachedStatement]:
    """Run the checks, then yield the prints and notifications that the conditions and loops reach."""
    if failures := list(_check_failures(blocks, [], results)):
        raise DmErrors(failures)
    return _StatementWalker(results).walk(blocks, defaultdict(int))


def limit_rows(value: Print, count: int) -> Print:
    return replace(value, max_rows=count) if value.shape == "table" else value


def printed_table(value: Print, rows: Callable[[Plan], Sequence[Record]]) -> Plan:
    """Return the table as a page shows it in the state that `rows` queries: its pivot columns, with gaps filled."""
    table = value.table
    if pivot := pivot_columns(table):
        table = pivot.table_with(name for (name,) in rows(pivot.present))
    if value.gaps and table.fields == value.table.fields:
        actual = rows(Slice(table, 0, MAX_FILLED_ROWS + 1))
        filled = filled_records(actual, table.fields, value.gaps) if len(actual) <= MAX_FILLED_ROWS else actual
        if len(filled) > len(actual):
            table = Values(table.fields, InlineRows(filled))
    return Slice(table, 0, value.max_rows) if value.max_rows else table


def _check_failures(blocks: Sequence[Block], conditions: list[Expr], results: ResultSource) -> Iterator[DmError]:
    for block in blocks:
        if isinstance(block, Visual | Repeat):
            yield from _check_failures(block.children if isinstance(block, Visual) else block.body, conditions, results)
        elif isinstance(block, Conditional):
            yield from _check_failures(block.then, [*conditions, cell(block.condition)], results)
            yield from _check_failures(block.otherwise, [*conditions, predicate("not", cell(block.condition))], results)
        elif isinstance(block, Check):
            fails = all_of([*conditions, predicate("not", cell(block.condition))])
            values = block.message.values
            cells = {name: cell(keep_columns(values, [name])) for name in values.refs} if values else {}
            outcomes = results.exact(one_row({"fails": fails}), block.span)
            if any(row[0] for rows in outcomes.slices.values() for row in rows):
                # The values in the message are computed only for a check that fails.
                details = results.exact(one_row({"fails": fails, **cells}), block.span)
                row = next(row for _, rows in sorted(details.slices.items()) for row in rows if row[0])
                yield DmError(f"A check failed: {_format_message(block.message, row[1:])}", block.span)


def _format_message(message: TextTemplate, row: Record) -> str:
    fields = message.values.fields if message.values else ()
    return "".join(part if isinstance(part, str) else as_text(row[part], fields[part].type) for part in message.parts)


class _StatementWalker:
    """Interprets conditions and loops with every input at its default, which is state 0."""

    def __init__(self, results: ResultSource) -> None:
        self._results = results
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
                iterations = len(rows(block.parameter.options, block.span))
                self._statement_count += iterations * sum(1 for _ in walk_blocks(block.body))
                if self._statement_count > limits.LOOPED_STATEMENTS:
                    message = f"Loops here run more than the limit of {limits.LOOPED_STATEMENTS:,} statements."
                    raise DmError(message, block.span, "print a table instead")
                for position in range(iterations):
                    yield from self.walk(block.body, defaultdict(int, {**state, block.parameter: position}))
