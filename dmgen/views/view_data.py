"""A query's result as a page receives it: JSON values, grouped by page and by the state of the inputs."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

from dmgen.graph.result import ParameterState, ViewResult
from dmgen.plan.passes.lifting.domain import key_projection
from dmgen.plan.types import Field, Record, Type
from dmgen.plan.value_format import DisplayColumn, as_iso, json_integer, round_significant
from dmgen.views.columns import describe_column
from dmgen.views.visibility import StateKey, VisibleStates

# A row of JSON values. Dates are in ISO 8601, and a number that JavaScript would round is a string.
JsonRow = Sequence[Any]
RowsByState = Mapping[StateKey, Sequence[JsonRow]]

_encode_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False, check_circular=False).encode


class Dataset:
    """The rows of one plan that a view publishes. States in which the view is hidden are left out.

    The build enumerates the states of `inputs`. The page computes the rows for those of `live_inputs`, apart from their
    defaults.
    """

    def __init__(
        self, result: ViewResult, visible_states: VisibleStates, columns: Sequence[DisplayColumn] | None = None
    ) -> None:
        self.result = result
        self.columns = list(columns or map(describe_column, result.fields))
        self.inputs = [each for each in result.parameters if each.is_input]
        self.loop_variables = [each for each in result.parameters if not each.is_input]
        self.live_inputs = result.query.inputs if result.query else ()
        is_visible, convert = visible_states.predicate(result.parameters), json_row_converter(result.fields)
        # The states of `result.parameters` for which the page's query must have its tables.
        self.visible_keys = list(filter(is_visible, result.query.states)) if result.query else []
        self._rows = self._group_by_iteration(
            {key: convert(rows) for key, rows in result.slices.items() if is_visible(key)}
        )
        # The most rows that the view can show, which the page checks for those that it computes.
        self.row_limit: int | None = None
        self._query_number: int | None = None
        self._tables: dict[StateKey, dict[StateKey, Sequence[JsonRow]]] = {}

    @property
    def depends_on_inputs(self) -> bool:
        return bool(self.inputs or self.live_inputs)

    @property
    def is_partial(self) -> bool:
        """Whether the build has only the first rows, so that the page computes even those for the defaults."""
        return self.result.summaries is not None

    @property
    def all_states(self) -> list[Sequence[JsonRow]]:
        """The rows of each state, on every page and in every iteration."""
        return [rows for states in self._rows.values() for rows in states.values()]

    @property
    def row_count(self) -> int:
        return sum(map(len, self.all_states))

    @property
    def max_rows(self) -> int:
        """The largest number of rows in any one state."""
        return max(map(len, self.all_states), default=0)

    def key(self, state: ParameterState) -> StateKey:
        """Return the key of this state in `rows_by_state`."""
        return tuple([state[each] for each in self.inputs])

    def rows(self, state: ParameterState) -> Sequence[JsonRow]:
        return self.rows_by_state(state).get(self.key(state), ())

    def rows_by_state(self, state: ParameterState) -> RowsByState:
        """Return the rows for each state of the inputs, on the page and in the iteration that `state` names."""
        return self._rows.get(tuple([state[each] for each in self.loop_variables]), {})

    def set_query(self, number: int, tables: Mapping[StateKey, Sequence[JsonRow]]) -> None:
        """Record the query's number in the page's program, and the number and the files of its tables in each state."""
        self._query_number, self._tables = number, self._group_by_iteration(tables)

    def tables_by_state(self, state: ParameterState) -> RowsByState:
        return self._tables.get(tuple([state[each] for each in self.loop_variables]), {})

    def model(self) -> dict[str, Any]:
        model: dict[str, Any] = {"columns": self.columns, "inputs": [each.name for each in self.inputs]}
        if self.live_inputs:
            inputs = [each.name for each in self.live_inputs]
            model["query"] = {"inputs": inputs, "root": self._query_number, "hasDefaults": not self.is_partial}
            model["query"] |= {"maxRows": self.row_limit} if self.row_limit else {}
        return model

    def _group_by_iteration(
        self, slices: Mapping[StateKey, Sequence[JsonRow]]
    ) -> dict[StateKey, dict[StateKey, Sequence[JsonRow]]]:
        parameters = self.result.parameters
        loop_key, input_key = key_projection(parameters, self.loop_variables), key_projection(parameters, self.inputs)
        grouped: dict[StateKey, dict[StateKey, Sequence[JsonRow]]] = {}
        for key in sorted(slices):
            grouped.setdefault(loop_key(key), {})[input_key(key)] = slices[key]
        return grouped


def json_row_converter(fields: Sequence[Field]) -> Callable[[Sequence[Record]], list[JsonRow]]:
    """Return a function that converts rows of Python values to JSON rows."""
    converters = [_json_converter(type_) for _, type_ in fields]

    def convert(rows: Sequence[Record]) -> list[JsonRow]:
        if not rows:
            return []
        columns = zip(converters, zip(*rows, strict=True), strict=True)
        return list(zip(*(_convert_all(converter, values) for converter, values in columns), strict=True))

    return convert


def script_json(value: object) -> str:
    """Return JSON that is safe inside a script element."""
    return _encode_json(value).replace("<", "\\u003c")


def _convert_all(converter: Callable[[Any], Any] | None, values: Iterable[Any]) -> Iterable[Any]:
    return [None if value is None else converter(value) for value in values] if converter else values


def _json_converter(type_: Type) -> Callable[[Any], Any] | None:
    if type_.item:
        item = _json_converter(type_.item)
        return lambda items: list(_convert_all(item, items))
    if type_.kind == "row":
        names, convert = [name for name, _ in type_.fields], json_row_converter(type_.fields)
        return lambda row: dict(zip(names, convert([tuple(row[name] for name in names)])[0], strict=True))
    return _JSON_CONVERTERS.get(type_.kind)


def _json_float(number: float) -> float | None:
    return round_significant(number) if math.isfinite(number) else None


def _json_decimal(number: Decimal) -> float | str:
    return float(number) if Decimal(repr(float(number))) == number else f"{number:f}"


_JSON_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "int": json_integer,
    "float": _json_float,
    "decimal": _json_decimal,
    "date": lru_cache(maxsize=4096)(as_iso),
    "time": as_iso,
    "duration": as_iso,
}
