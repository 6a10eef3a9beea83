"""The pages and input states in which a block shows. Nothing is published for the others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from dmgen.plan.nodes import Parameter
from dmgen.plan.states import ALL_STATE
from dmgen.steering.answer import ViewResult

StateKey = tuple[int, ...]


@dataclass(frozen=True)
class VisibleStates:
    parameters: tuple[Parameter, ...] = ()
    states: frozenset[StateKey] = frozenset({()})

    def where(self, condition: ViewResult, holds: bool) -> VisibleStates:
        """The part of it in which a condition holds, or fails."""
        if condition.merge:
            # Only the page works out such a condition, so either branch may show.
            return self
        shared = [each for each in condition.parameters if each in self.parameters]
        added = [each for each in condition.parameters if each not in shared]
        theirs, new, ours = (
            key_projection(condition.parameters, shared),
            key_projection(condition.parameters, added),
            key_projection(self.parameters, shared),
        )
        matching = defaultdict(list)
        for key, rows in condition.slices.items():
            if bool(rows and rows[0][0]) == holds:
                matching[theirs(key)].append(new(key))
        states = frozenset(state + rest for state in self.states for rest in matching.get(ours(state), ()))
        return VisibleStates((*self.parameters, *added), states)

    def with_inputs_at_all(self, inputs: Collection[Parameter]) -> VisibleStates:
        """The part of it in which these inputs are at All."""
        own = key_projection(self.parameters, [each for each in self.parameters if each in inputs])
        return VisibleStates(self.parameters, frozenset(key for key in self.states if set(own(key)) <= {ALL_STATE}))

    def predicate(self, parameters: Sequence[Parameter]) -> Callable[[StateKey], bool]:
        """Tells whether the block shows in any state that agrees with a key over these parameters."""
        shared = [each for each in parameters if each in self.parameters]
        allowed = set(map(key_projection(self.parameters, shared), self.states))
        part = key_projection(parameters, shared)
        return lambda key: part(key) in allowed


def key_projection(parameters: Sequence[Parameter], wanted: Sequence[Parameter]) -> Callable[[StateKey], StateKey]:
    positions = [parameters.index(each) for each in wanted]
    return lambda key: tuple([key[position] for position in positions])
