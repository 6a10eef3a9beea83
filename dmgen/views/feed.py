"""An answer as a page gets it: in wire form, cut by page, and without the states that never show."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from dmgen.plan.types import Field
from dmgen.steering.answer import ParameterState, Slices, ViewResult
from dmgen.views.columns import DisplayColumn, describe_column
from dmgen.views.reach import StateKey, VisibleStates, key_projection
from dmgen.views.wire import JsonRow, json_row_converter

# The rows for each state of the inputs.
RowsByState = Mapping[StateKey, Sequence[JsonRow]]


class Dataset:
    def __init__(
        self, answer: ViewResult, reach: VisibleStates, columns: Sequence[DisplayColumn] | None = None
    ) -> None:
        self.result = answer
        self.columns = list(columns or map(describe_column, answer.fields))
        self.inputs = [each for each in answer.parameters if each.is_input]
        self.loop_variables = [each for each in answer.parameters if not each.is_input]
        self.merged_inputs = answer.merge.inputs if answer.merge else ()
        self._rows = self._group_by_iteration(answer.slices, answer.fields, reach)
        self._partial_rows = (
            self._group_by_iteration(answer.merge.slices, answer.merge.fields, reach) if answer.merge else {}
        )

    @property
    def depends_on_inputs(self) -> bool:
        """Whether inputs change its rows."""
        return bool(self.inputs or self.merged_inputs)

    @property
    def all_states(self) -> list[Sequence[JsonRow]]:
        return [rows for states in self._rows.values() for rows in states.values()]

    @property
    def all_partial_states(self) -> list[Sequence[JsonRow]]:
        return [rows for states in self._partial_rows.values() for rows in states.values()]

    @property
    def column_names(self) -> list[str]:
        partial = self.result.merge.fields if self.result.merge else ()
        return [*(column["name"] for column in self.columns), *(name for name, _ in partial)]

    @property
    def row_count(self) -> int:
        parts = (*self._rows.values(), *self._partial_rows.values())
        return sum(len(rows) for states in parts for rows in states.values())

    def key(self, state: ParameterState) -> StateKey:
        return tuple([state[each] for each in self.inputs])

    def rows(self, state: ParameterState) -> Sequence[JsonRow]:
        return self.rows_by_state(state).get(self.key(state), ())

    def rows_by_state(self, state: ParameterState) -> RowsByState:
        """The rows on the page, and in the round of a loop, that `state` names."""
        return self._rows.get(tuple([state[each] for each in self.loop_variables]), {})

    def partial_rows_by_state(self, state: ParameterState) -> RowsByState:
        return self._partial_rows.get(tuple([state[each] for each in self.loop_variables]), {})

    def model(self) -> dict[str, Any]:
        model: dict[str, Any] = {"columns": self.columns, "inputs": [each.name for each in self.inputs]}
        if merge := self.result.merge:
            names = [name for name, _ in merge.fields]
            model["merge"] = {
                "inputs": [each.name for each in merge.inputs],
                "fields": names,
                "transforms": merge.transforms,
            }
        return model

    def _group_by_iteration(
        self, slices: Slices, fields: Sequence[Field], reach: VisibleStates
    ) -> dict[StateKey, dict[StateKey, list[JsonRow]]]:
        parameters = self.result.parameters
        shows, convert = reach.predicate(parameters), json_row_converter(fields)
        loops, inputs = key_projection(parameters, self.loop_variables), key_projection(parameters, self.inputs)
        found: dict[StateKey, dict[StateKey, list[JsonRow]]] = {}
        for key in sorted(filter(shows, slices)):
            found.setdefault(loops(key), {})[inputs(key)] = convert(slices[key])
        return found
