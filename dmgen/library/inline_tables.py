"""`Rows`, which makes a table from values that are written in the program."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from dmgen.errors import pluralize
from dmgen.language import limits
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.scope import NeedsTable
from dmgen.language.evaluation.values import ListValue, describe_type
from dmgen.plan import steps
from dmgen.plan.exprs import cast
from dmgen.plan.nodes import Expr, InlineRows, Literal, Plan, Values
from dmgen.plan.types import NULL, Field, Type, common_type, matching_names

FUNCTIONS = FunctionGroup("Tables")
_EXAMPLE = 'write `Rows(["region", "target"], ["North", 120], ["South", 95])`'
_FILE_HINT = "put the table in a file under sources/"


@FUNCTIONS.add("Rows", usage="[name, ...], [value, ...], ...")
def rows(call: Call, names: Argument, *records: Argument) -> Plan:
    """A small table, written as a list of its columns' names and then a list for each row. The values of a column must
    be of one type, or null. A value may be computed, as in `Count(games)`.

        Rows(["difficulty", "target"], ["Easy", 120_000], ["Hard", 95_000])
    """
    columns = _column_names(names)
    if len(columns) * len(records) > limits.INLINE_CELLS:
        raise call.error(f"This table has more than the limit of {limits.INLINE_CELLS:,} values.", _FILE_HINT)
    cells = [_cells(record, len(columns)) for record in records]
    fields = tuple(Field(name, _column_type(name, [row[n] for row in cells])) for n, name in enumerate(columns))
    values = [[cast(cell.single(), field.type) for cell, field in zip(row, fields, strict=True)] for row in cells]
    if sum(not _are_literals(row) for row in values) > limits.COMPUTED_INLINE_ROWS:
        message = f"This table has more than the limit of {limits.COMPUTED_INLINE_ROWS} rows with computed values."
        raise call.error(message, "write plain values, and compute from them with `Derive`")
    parts: list[Plan] = []
    for are_literals, run in groupby(values, _are_literals):
        if are_literals:
            literals = (tuple(each.value for each in row if isinstance(each, Literal)) for row in run)
            parts.append(Values(fields, InlineRows(literals)))
        else:
            parts += (steps.one_row(dict(zip(columns, row, strict=True))) for row in run)
    return steps.union_of(parts, columns) if parts else Values(fields, InlineRows())


def _column_names(header: Argument) -> list[str]:
    try:
        items = header.items() if isinstance(header.value, ListValue) else []
    except NeedsTable:
        items = []
    if not items or any(item.expr().type.kind != "text" or item.expr().varies_by_row for item in items):
        raise header.error("`Rows` needs a list of the columns' names first, each in quotes.", _EXAMPLE)
    names: list[str] = []
    for item in items:
        name = item.string()
        if not name.strip() or steps.HIDDEN_PREFIX in name:
            raise item.error("A column needs a name that can be printed.")
        if matching_names(name, names):
            raise item.error(f"This table has two columns named `{name}`.")
        names.append(name)
    return names


def _cells(record: Argument, width: int) -> list[Argument]:
    if not isinstance(record.value, ListValue):
        raise record.error("Each row is a list of values in `[ ]`.", _EXAMPLE)
    cells = record.items()
    if len(cells) != width:
        message = f"This row has {pluralize(len(cells), 'value')}, but the table has {pluralize(width, 'column')}."
        hint = "write `null` for an empty cell" if len(cells) < width else "a number has no commas: write `1_000`"
        raise record.error(message, hint)
    return cells


def _column_type(name: str, cells: Sequence[Argument]) -> Type:
    shared = NULL
    for cell in cells:
        type_ = cell.single().type
        if (wider := common_type(shared, type_)) is None:
            message = f"This is {describe_type(type_)}, but `{name}` is {describe_type(shared)} in the rows above."
            raise cell.error(message, "write `null` for no value, a number without quotes, and a date as `@2017-07-04`")
        shared = wider
    return shared


def _are_literals(row: Sequence[Expr]) -> bool:
    return all(isinstance(each, Literal) for each in row)
