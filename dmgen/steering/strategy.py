"""Choosing how a view answers its inputs: for each state at build time, or from partial rows that the page merges."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from dmgen.errors import DmError
from dmgen.plan.lifting.domain import Domains, in_order
from dmgen.plan.merging.split import Split, split
from dmgen.plan.merging.terms import CannotMerge
from dmgen.plan.nodes import Parameter, Plan
from dmgen.plan.states import state_count

MAX_STATES = 2_000
# Sets and spans repeat the same rows in many states, so past this many a merge is preferred where one is possible.
_FEW_STATES = 256
_HUGE = 10**15


class Strategy(NamedTuple):
    # The inputs that the page merges, and how; none where each state is answered.
    merged: tuple[Parameter, ...]
    split: Split | None
    # The states of the other inputs, on one page.
    states: int
    why: str

    @property
    def name(self) -> str:
        return "merged partial aggregates" if self.split else "exact answers for each state"


def choose(plan: Plan, domains: Domains, *, may_merge: bool = True) -> Strategy:
    parameters = in_order(plan.parameters)
    states = count_states(parameters, domains)
    inputs = sorted((each for each in parameters if each.is_input), key=lambda each: -_own_states(each, domains))
    # The states of a single list of options grow no faster than the list, as pages do.
    fits = states <= MAX_STATES or (len(inputs) == 1 and inputs[0].kind in ("one", "one or all"))
    wide = [each for each in inputs if each.kind in ("set", "span")]
    is_small = states <= _FEW_STATES and count_states(parameters, domains, pages=sum) <= MAX_STATES
    if fits and (is_small or not wide or not may_merge):
        return Strategy((), None, states, f"its inputs have {in_words(states)}, within the limit of {MAX_STATES:,}")
    parents = {parent for each in parameters for parent in each.options.parameters}
    candidates = [each for each in wide + inputs if each.kind != "one" and each not in parents]
    refusal = CannotMerge("an input that is a plain value, or that other options depend on,")
    for merged in _groups(list(dict.fromkeys(candidates))):
        rest = count_states([each for each in parameters if each not in merged], domains)
        if rest <= MAX_STATES:
            try:
                why = f"its inputs have {in_words(states)}, and what it shows can be merged"
                return Strategy(merged, split(plan, merged), rest, why)
            except CannotMerge as cause:
                refusal = cause
    if fits:
        return Strategy((), None, states, f"its inputs have {in_words(states)}, and {refusal.what} cannot be merged")
    raise too_many_states(inputs, domains, states, refusal)


def too_many_states(inputs: Sequence[Parameter], domains: Domains, states: int, cause: CannotMerge) -> DmError:
    names = " and ".join(f"`{each.name}`" for each in inputs)
    message = (
        f"This has {in_words(states)} of {names}, more than the limit of {MAX_STATES:,} that are answered one by one, "
        f"and {cause.what} cannot be merged in the page."
    )
    return DmError(message, hint="; or ".join(filter(None, [cause.cure, fewer_states(inputs[0])])))


def fewer_states(parameter: Parameter) -> str:
    cures = {"set": "make `{}` a `Dropdown`", "span": "give `{}` a longer `step`, or `presets`"}
    return cures.get(parameter.kind, "give `{}` fewer options, or make a page for each with `for`").format(
        parameter.name
    )


def count_states(
    parameters: Sequence[Parameter],
    domains: Domains,
    pages: Callable[[Iterable[int]], int] = max,
    known: Mapping[Parameter, int] | None = None,
) -> int:
    """The states of the inputs on the page that has most or, with `pages=sum`, on all pages together."""
    if not parameters:
        return 1
    first, *rest = parameters
    known = known or {}
    options = domains[first].options_in(known)
    over = sum if first.is_input else pages
    own = min(state_count(first.kind, len(options)), _HUGE)
    if any(first in each.options.parameters for each in rest):
        states = domains[first].choices(options)
        return over([0, *(count_states(rest, domains, pages, {**known, first: state}) for state, _ in states)])
    return (own if over is sum else 1) * count_states(rest, domains, pages, known)


def in_words(states: int) -> str:
    return "countless states" if states >= _HUGE else f"{states:,} state{'s' * (states != 1)}"


def _own_states(parameter: Parameter, domains: Domains) -> int:
    return state_count(parameter.kind, max(map(len, domains[parameter].options.values()), default=0))


def _groups(candidates: Sequence[Parameter]) -> list[tuple[Parameter, ...]]:
    """The sets of inputs to try merging. The last to be tried is the one whose refusal is reported."""
    wide = sum(each.kind in ("set", "span") for each in candidates)
    sizes = [*range(max(wide, 1), len(candidates) + 1), *range(wide - 1, 0, -1)]
    return [tuple(candidates[:size]) for size in sizes]
