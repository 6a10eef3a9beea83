"""Reads what an author says about a chart's categories: their colours by name, and their order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from dmgen.errors import Span
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.values import describe_type
from dmgen.library.visuals.options import is_color
from dmgen.plan import steps
from dmgen.plan.exprs import cast
from dmgen.plan.nodes import Apply, Plan, Slice
from dmgen.plan.types import NULL, TEXT, Type, common_type

MAX_NAMES = 10_000


class CategoryOrder(NamedTuple):
    """The values of a channel that come first, in this order."""

    values: tuple[Any, ...]
    type: Type
    span: Span


def named_colours(entries: Sequence[Argument]) -> dict[str, str]:
    """Read arguments such as `North = "red"`, and tables of names and colours."""
    colours: dict[str, str] = {}
    for entry in entries:
        pairs = _table_of_colours(entry) if entry.name is None else [(entry.name, entry.string())]
        for name, colour in pairs:
            if not is_color(colour):
                raise entry.error(f'"{colour[:40]}" is not a colour.', 'write one as "#3a6fe0" or "orange"')
            if colours.setdefault(name, colour) != colour:
                raise entry.error(f'"{name[:40]}" is given two colours.')
    return colours


def category_order(argument: Argument, name: str, type_: Type) -> CategoryOrder:
    """Read a list or a column as the order of a chart's column, which has this name and type."""
    column = argument.in_scope(None).column()
    listed = column.expr.type
    if (shared := common_type(listed, type_)) is None:
        raise argument.error(f"This order lists {listed} values, but `{name}` holds {describe_type(type_)}.")
    # Dates take the form of the chart's times, if it has those.
    values = cast(column.expr, shared) if shared.kind == "time" or listed == NULL else column.expr
    rows = _rows(argument, steps.select(column.table, {"value": values}))
    return CategoryOrder(tuple(value for (value,) in rows), values.type, argument.span)


def _table_of_colours(argument: Argument) -> list[tuple[str, str]]:
    if argument.span.text.startswith(('"', "[")):
        raise argument.error("Each colour needs the name of its series.", 'write `Colors(North = "#cf3f4b")`')
    table = argument.table()
    if len(table.fields) != 2 or table.fields[1].type not in (TEXT, NULL):
        hint = "keep them with `Select(:name, :color)`"
        raise argument.error("A table of colours has two columns: the names, and their colours as text.", hint)
    name, colour = table.refs.values()
    rows = _rows(argument, steps.select(table, {"name": Apply("to_text", (name,), TEXT), "colour": colour}))
    return [(name, colour) for name, colour in rows if name is not None and colour is not None]


def _rows(argument: Argument, table: Plan) -> list[Any]:
    rows = argument.call.fetch(Slice(table, 0, MAX_NAMES + 1), argument.span)
    if len(rows) > MAX_NAMES:
        raise argument.error(f"This has more than the limit of {MAX_NAMES:,} rows.", "remove repeats with `Unique`")
    return list(rows)
