"""The result of a plan for every page and every state of the inputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dmgen.errors import Span
from dmgen.plan.nodes import Consent, Parameter, Plan
from dmgen.plan.types import Field, Record

# A state number (see plan/states.py) for each parameter. For a loop variable, it is the position of its option.
ParameterState = Mapping[Parameter, int]
# The rows for each combination of state numbers.
Slices = Mapping[tuple[int, ...], Sequence[Record]]


@dataclass(frozen=True)
class PageQuery:
    """The query with which the page computes a view's rows for any choice of the live `inputs`."""

    inputs: tuple[Parameter, ...]
    plan: Plan
    # The view's own plan, which it was split from.
    original: Plan
    consent: Consent
    span: Span
    # Every state of the other parameters, keyed like `ViewResult.slices`.
    states: Sequence[tuple[int, ...]]


@dataclass(frozen=True)
class ViewResult:
    """The rows of a plan for each state of `parameters`. A state with no rows has no slice.

    With `query`, the slices hold the rows for the defaults of its inputs, and the page computes the other choices.
    """

    fields: tuple[Field, ...]
    # Each parameter comes after those that its options depend on.
    parameters: tuple[Parameter, ...]
    slices: Slices
    query: PageQuery | None = None
    # Set if the slices have only their first rows. It has one row for each: the number of all its rows, and then the
    # least and the greatest value of each field that is a number.
    summaries: Slices | None = None

    def rows(self, state: ParameterState) -> Sequence[Record]:
        return self.slices.get(tuple(state[parameter] for parameter in self.parameters), ())
