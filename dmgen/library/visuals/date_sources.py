"""Finds the dates that a plan filters by, and the tables that those dates come from."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from dmgen.library.visuals.lineage import ColumnOrigin, trace_columns
from dmgen.plan import steps
from dmgen.plan.checks.conversions import lenient
from dmgen.plan.exprs import all_of, column_names, conjuncts, subexpressions
from dmgen.plan.nodes import Aggregate, Apply, Chosen, Expr, Filter, InTable, Measure, Parameter, Picked, Plan, Step
from dmgen.plan.tree import Node, walk
from dmgen.plan.types import fineness

_DATE = "date"
# A test such as `:d < end` has no start, so it misses nothing where the data starts late.
_TESTS_WITH_START = ("in_span", "eq", "ge", "gt")


class TestedDates(NamedTuple):
    """The dates of a table, and the `test` that compares them with what a parameter has chosen."""

    table: Plan
    dates: Expr
    test: Expr


class DateSource(NamedTuple):
    """The dates of a table that depends on no parameter."""

    table: Plan
    dates: Expr
    # The earliest table that the dates can be followed to, with their expression and the filters since.
    origin: ColumnOrigin

    @property
    def original_dates(self) -> Expr:
        return finest(self.origin.columns[_DATE])

    def includes(self, other: DateSource) -> bool:
        """Whether the other's rows are some of these, with the same dates."""
        is_same_column = (self.origin.table, self.original_dates) == (other.origin.table, other.original_dates)
        return is_same_column and set(_terms(self.origin)) <= set(_terms(other.origin))


def finest(value: Expr) -> Expr:
    """Return the value that a period or a bin is computed from."""
    while isinstance(value, Apply) and value.op in ("truncate", "bin", "cast") and value.args[0].type.kind != "text":
        value = value.args[0]
    return value


def tested_dates(root: Node) -> Iterator[TestedDates]:
    """Yield each test of a table's dates against an input or a loop variable."""
    for step in walk(root, enters=lambda node: bool(node.parameters) and not isinstance(node, Parameter)):
        if not isinstance(step, Step) or any(step.input == each.options for each in step.parameters):
            continue
        # The other terms of a filter say which rows count.
        table = step if isinstance(step, Filter) else step.input
        expressions = (each for each in step.children if isinstance(each, Expr) and each.parameters)
        for test in (part for each in expressions for part in subexpressions(each) if part.parameters):
            if isinstance(test, Chosen) or (isinstance(test, Apply) and test.op in _TESTS_WITH_START):
                value = test.operands[0]
                if value.type.is_temporal and value.varies_by_row and not value.reads_other_rows:
                    yield TestedDates(table, finest(value), test)


def date_sources(table: Plan, dates: Expr) -> list[DateSource]:
    """Return the rows that any state gives a table, with their finest dates. A `Union` has a source for each input.

    There are none where that is unknown, as after a top-N that depends on an input.
    """
    found = [_source(path) for path in trace_columns(steps.select(table, {_DATE: dates}), _DATE)]
    return [each for each in found if each] if all(found) else []


def option_sources(parameter: Parameter) -> list[DateSource]:
    """Return the dates that the options of an input or a loop are made from."""
    aggregates = [each for each in walk(parameter.options) if isinstance(each, Aggregate)]
    for aggregate in aggregates:
        for _, column in aggregate.columns:
            value = column.args[0] if isinstance(column, Measure) and column.op in ("min", "max") else column
            if value.type.is_temporal and not value.reads_other_rows:
                return date_sources(aggregate.input, finest(value))
    return []


def _source(path: list[ColumnOrigin]) -> DateSource | None:
    def has_dates(origin: ColumnOrigin) -> bool:
        return _is_over(origin.columns[_DATE], origin.table) and not origin.columns[_DATE].reads_other_rows

    origins = [each for each in path if has_dates(each)]
    static = [each for each in origins if not each.table.parameters and not finest(each.columns[_DATE]).parameters]
    if not static:
        return None
    # Of those that are equally fine, the latest is taken, so the table's row rule is never taken apart.
    origin = max(static, key=lambda each: fineness(finest(each.columns[_DATE]).type.grain))
    conditions = [each for each in _terms(origin) if _is_over(each, origin.table)]
    # These may be more rows than any state selects, and a text that does not convert is no error in those.
    rows, dates = lenient(steps.where(origin.table, all_of(conditions))), lenient(finest(origin.columns[_DATE]))
    return DateSource(rows, dates, origins[-1])


def _is_over(expr: Expr, table: Plan) -> bool:
    return table.refs.keys() >= set(column_names(expr))


def _terms(origin: ColumnOrigin) -> Iterator[Expr]:
    """Yield the conditions that a row meets if any state selects it."""
    for term in (term for condition in origin.conditions for term in conjuncts(condition)):
        match term:
            case _ if not term.parameters:
                yield term
            case Apply(op="eq", args=(value, Picked() as picked) | (Picked() as picked, value)):
                options = picked.parameter.options
                if not (value.parameters or options.parameters or value.type.is_temporal):
                    yield InTable(value, steps.keep_columns(options, [picked.column]))
