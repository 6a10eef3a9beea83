"""Rewrites the columns that a query reads as expressions over a base table, which other queries may have too."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from dmgen.plan import nodes
from dmgen.plan.exprs import column_names, replace_subexpressions, subexpressions, substitute
from dmgen.plan.nodes import Aggregate, Apply, Expr, OptionOf, Plan, SortKeys, Uses, Window
from dmgen.plan.steps import lineage
from dmgen.plan.types import INT, fineness

# A longer expression stays a column of the base table, since SQL repeats an expression wherever it is used.
MAX_EXPRESSION_SIZE = 200


class FlatTable(NamedTuple):
    """A table as expressions over the rows of `base`, sorted by `order`."""

    base: Plan
    columns: dict[str, Expr]
    order: SortKeys = ()

    def over_base(self, expr: Expr) -> Expr:
        return substitute(expr, self.columns)

    @property
    def position(self) -> Expr:
        """The number of each row in the table's order."""
        return Window("row_number", (), INT, order=self.order)


@lru_cache(maxsize=256)
def flatten(table: Plan) -> FlatTable:
    """Take the steps that only compute columns or sort rows off a static table."""
    unchanged = FlatTable(table, dict(table.refs))
    if isinstance(table, nodes.PublishAll | nodes.Pivoted):
        return flatten(table.input)
    if not isinstance(table, nodes.Projection | nodes.Sort | nodes.Filter):
        return unchanged
    inner = flatten(table.input)
    if isinstance(table, nodes.Sort):
        return inner._replace(order=(*((inner.over_base(key), down) for key, down in table.keys), *inner.order))
    if isinstance(table, nodes.Filter):
        # A window over the filtered rows would see fewer of them.
        if any(expr.uses & Uses.WINDOW for expr in (*inner.columns.values(), *(key for key, _ in inner.order))):
            return unchanged
        return inner._replace(base=table.with_(input=inner.base, condition=inner.over_base(table.condition)))
    if inner.order and any(expr.uses & Uses.WINDOW for _, expr in table.columns):
        return unchanged
    columns = {name: inner.over_base(expr) for name, expr in table.columns}
    is_too_long = any(each.size > MAX_EXPRESSION_SIZE for each in columns.values())
    return unchanged if is_too_long else inner._replace(columns=columns)


def has_option_for_every_row(base: Plan, option: OptionOf) -> bool:
    """Whether an input's options were made from the very column that it is tested against, with none left out."""
    steps, columns = lineage(base), column_names(option.value)
    pending: list[nodes.Expr | Plan] = [option.parameter.options]
    while pending:
        part = pending.pop()
        if isinstance(part, nodes.Filter | nodes.Slice | nodes.Join | nodes.RawSql):
            return False
        if isinstance(part, Aggregate) and (flat := flatten(part.input)).base in steps:
            # A list of options is a table's keys, and a span's steps lie between its least and greatest value.
            values = [key for _, key in part.keys] or [each for _, measure in part.measures for each in measure.args]
            tested = list(subexpressions(option.value)) if option.parameter.kind == "span" else [option.value]
            return bool(columns) and all(flat.over_base(each) in tested for each in values)
        pending += (child for child in part.children if isinstance(child, Expr | Plan))
    return False


def grain_of(base: Plan, keys: Iterable[Expr]) -> tuple[Expr, ...]:
    """Return the keys that decide the groups. Two tables with the same grain have the same groups."""
    values = {key.value if isinstance(key, OptionOf) and has_option_for_every_row(base, key) else key for key in keys}
    grain = sorted(values, key=lambda value: (-value.size, value.digest))
    for value in list(grain):
        if _follows_from(value, [other for other in grain if other != value]):
            grain.remove(value)
    return tuple(grain)


def _follows_from(value: Expr, others: list[Expr]) -> bool:
    def is_known(part: Expr) -> bool:
        return part in others or any(_is_longer_period(part, other) for other in others)

    rest = replace_subexpressions(value, lambda part: nodes.Literal(None, part.type) if is_known(part) else None)
    return not rest.varies_by_row


def _is_longer_period(long: Expr, short: Expr) -> bool:
    """Whether both truncate the same date, and each period of `short` lies within one of `long`."""
    if not (isinstance(long, Apply) and isinstance(short, Apply) and long.op == short.op == "truncate"):
        return False
    return long.args == short.args and short.detail != "week" and fineness(long.detail) < fineness(short.detail)
