"""Finds the categories that a chart can show on each page, and the order that they come in.

The page is told the colours and the order only of these, so it learns no name that it does not hold anyway.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from dmgen.errors import ResultTooLarge
from dmgen.graph.result import ParameterState
from dmgen.language.document import Visual
from dmgen.library.visuals.categories import CategoryOrder
from dmgen.plan import steps
from dmgen.plan.calendar_order import follows_calendar, sorted_by_calendar
from dmgen.plan.exprs import subexpressions
from dmgen.plan.nodes import Aggregate, Expr, Literal, Plan, Projection, Ref, Uses, child_tables
from dmgen.plan.passes.page.nodes import Form, Read
from dmgen.plan.types import Field
from dmgen.plan.value_format import axis_value, label_formatter
from dmgen.views.view import ViewContext
from dmgen.views.view_data import Dataset, json_row_converter


class Categories:
    """The values of one channel of a layer, as their labels."""

    def __init__(self, layer: Visual, dataset: Dataset, channel: str, context: ViewContext) -> None:
        self._layer, self._dataset, self._context = layer, dataset, context
        name = layer.options["channels"][channel][0]
        self.position = [column["name"] for column in dataset.columns].index(name)
        self._field, self._column = dataset.result.fields[self.position], dataset.columns[self.position]
        self._label = label_formatter(self._column, context.locale)
        self._explicit: CategoryOrder | None = layer.options.get("orders", {}).get(channel)

    @cached_property
    def in_each_state(self) -> list[tuple[str, ...]]:
        """The distinct lists of labels in the states that the build has computed, with the longest first."""
        states = sorted(self._dataset.all_states, key=len, reverse=True)
        values = dict.fromkeys(tuple(dict.fromkeys(row[self.position] for row in rows)) for rows in states)
        return [tuple(map(self._label, each)) for each in values]

    def stored(self) -> list[str]:
        """Return the labels that the page's query can return, on any page."""
        values = [row[0] for dataset in self._stored for rows in dataset.all_states for row in rows]
        return list(map(self._label, dict.fromkeys([*values, *self._literals])))

    def on_page(self, state: ParameterState, *, with_stored: bool) -> set[str]:
        """Return the labels in any state of the page and the iteration that `state` names."""
        values = {row[self.position] for rows in self._dataset.rows_by_state(state).values() for row in rows}
        if with_stored:
            states = (rows for dataset in self._stored for rows in dataset.rows_by_state(state).values())
            values.update((row[0] for rows in states for row in rows), self._literals)
        return set(map(self._label, values))

    @cached_property
    def order(self) -> list[str] | None:
        """The labels that come first: those that the author lists, or else formatted dates by the calendar."""
        if explicit := self._explicit:
            rows = json_row_converter([Field("value", explicit.type)])([(value,) for value in explicit.values])
            return list(dict.fromkeys(self._label(value) for (value,) in rows))
        if not follows_calendar(self._layer.tables["data"], self._field.name):
            return None
        labels = {*self.stored(), *(label for each in self.in_each_state for label in each)}
        return list(filter(None, sorted_by_calendar(labels - {self._label(None)}, self._field.type)))

    def ascending(self, *, with_stored: bool) -> list[str]:
        """Return the labels of numbers or dates in the order of their values, or none for any other type."""
        if not ("number" in self._column or "grain" in self._column or self._column["kind"] == "duration"):
            return []
        values = {row[self.position] for rows in self._dataset.all_states for row in rows}
        stored = self._stored if with_stored else ()
        values.update(row[0] for dataset in stored for rows in dataset.all_states for row in rows)
        return list(map(self._label, sorted(values - {None}, key=lambda value: axis_value(value, self._column) or 0)))

    @cached_property
    def _sources(self) -> list[Plan | Literal]:
        query = self._dataset.result.query
        return list(dict.fromkeys(_sources(query.plan, self._field.name))) if query else []

    @cached_property
    def _literals(self) -> Sequence[object]:
        rows = [(each.value,) for each in self._sources if isinstance(each, Literal) and self._has_my_kind(each)]
        return [value for (value,) in json_row_converter([self._field])(rows)]

    @cached_property
    def _stored(self) -> list[Dataset]:
        datasets = []
        for plan in self._sources:
            # With too many to list, the page chooses their colours and leaves them in the table's order.
            with suppress(ResultTooLarge):
                if isinstance(plan, Plan) and self._has_my_kind(plan.refs["value"]):
                    result = self._context.results.exact(plan, self._layer.span)
                    datasets.append(Dataset(result, self._context.visible_states))
        return datasets

    def _has_my_kind(self, expr: Expr) -> bool:
        return expr.type.kind == self._field.type.kind


def _sources(table: Plan, name: str) -> Iterator[Plan | Literal]:
    """Yield where a page's query gets a column's values: the distinct values of stored columns, and its literals."""
    if isinstance(table, Read):
        stored = dict(table.columns)[name]
        if stored.form == Form.VALUE and not stored.expr.uses & Uses.AGGREGATE:
            rows = steps.select(table.base, {"value": stored.expr, "reached": table.reach})
            yield steps.summarise(steps.where(rows, rows.refs["reached"]), {"value": rows.refs["value"]}, {})
    elif isinstance(table, Projection | Aggregate):
        for part in subexpressions(dict(table.columns)[name]):
            if isinstance(part, Literal):
                yield part
            elif isinstance(part, Ref) and part.type.kind == table.refs[name].type.kind:
                yield from _sources(table.input, part.name)
    else:
        for child in child_tables(table):
            if name in child.refs:
                yield from _sources(child, name)
