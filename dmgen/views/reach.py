"""The pages and input states in which a block shows. Nothing is published for the others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from dmgen.plan.nodes import Parameter
from dmgen.plan.states import ALL
from dmgen.steering.answer import Answer

Key = tuple[int, ...]


@dataclass(frozen=True)
class Reach:
    parameters: tuple[Parameter, ...] = ()
    states: frozenset[Key] = frozenset({()})

    def where(self, condition: Answer, holds: bool) -> Reach:
        """The part of it in which a condition holds, or fails."""
        if condition.merge:
            # Only the page works out such a condition, so either branch may show.
            return self
        shared = [each for each in condition.parameters if each in self.parameters]
        added = [each for each in condition.parameters if each not in shared]
        theirs, new, ours = (
            picker(condition.parameters, shared),
            picker(condition.parameters, added),
            picker(self.parameters, shared),
        )
        matching = defaultdict(list)
        for key, rows in condition.slices.items():
            if bool(rows and rows[0][0]) == holds:
                matching[theirs(key)].append(new(key))
        states = frozenset(state + rest for state in self.states for rest in matching.get(ours(state), ()))
        return Reach((*self.parameters, *added), states)

    def with_inputs_at_all(self, inputs: Collection[Parameter]) -> Reach:
        """The part of it in which these inputs are at All."""
        own = picker(self.parameters, [each for each in self.parameters if each in inputs])
        return Reach(self.parameters, frozenset(key for key in self.states if set(own(key)) <= {ALL}))

    def predicate(self, parameters: Sequence[Parameter]) -> Callable[[Key], bool]:
        """Tells whether the block shows in any state that agrees with a key over these parameters."""
        shared = [each for each in parameters if each in self.parameters]
        allowed = set(map(picker(self.parameters, shared), self.states))
        part = picker(parameters, shared)
        return lambda key: part(key) in allowed


def picker(parameters: Sequence[Parameter], wanted: Sequence[Parameter]) -> Callable[[Key], Key]:
    positions = [parameters.index(each) for each in wanted]
    return lambda key: tuple([key[position] for position in positions])
