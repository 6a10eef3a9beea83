"""The result of a plan for every page and every state of the inputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dmgen.plan.nodes import Parameter
from dmgen.plan.types import Field, Record

# A state number (see plan/states.py) for each parameter. For a loop variable, it is the position of its option.
ParameterState = Mapping[Parameter, int]
# The rows for each combination of state numbers.
Slices = Mapping[tuple[int, ...], Sequence[Record]]


@dataclass(frozen=True)
class BrowserMerge:
    """Partial aggregates, and the Vega transforms that turn them into the rows for one choice of `inputs`.

    A partial row is an object with the names in `fields`, and values in their JSON form. The transforms read one signal
    for each input, `chosen0`, `chosen1` and so on: null for All, or else an array of the chosen options' positions.
    They output ordered rows, in which column i of the result is the field `out{i}`, in its JSON form.
    """

    inputs: tuple[Parameter, ...]
    fields: tuple[Field, ...]
    # The partial rows, keyed like `ViewResult.slices`.
    slices: Slices
    transforms: Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class ViewResult:
    """The rows of a plan for each state of `parameters`. A state with no rows has no slice.

    With `merge`, the slices hold the rows for the defaults of its inputs, and the page computes the other choices.
    """

    fields: tuple[Field, ...]
    # Each parameter comes after those that its options depend on.
    parameters: tuple[Parameter, ...]
    slices: Slices
    merge: BrowserMerge | None = None

    def rows(self, state: ParameterState) -> Sequence[Record]:
        return self.slices.get(tuple(state[parameter] for parameter in self.parameters), ())
