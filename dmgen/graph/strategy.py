"""Choosing how a view answers its inputs: for each state at build time, or from partial rows that the page merges."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from dmgen.graph.result import ResultTooLarge, ViewResult
from dmgen.plan.nodes import Parameter, Plan
from dmgen.plan.passes.lifting.domain import Domains, in_dependency_order
from dmgen.plan.passes.merging.split import SplitPlan, split_plan
from dmgen.plan.passes.merging.vega_expressions import CannotMerge
from dmgen.plan.states import state_count
from dmgen.plan.types import Record
from dmgen.plan.value_format import as_json

MAX_STATES = 2_000
# Sets and spans repeat the same rows in many states, so past this many a merge is preferred where one is possible.
_FEW_STATES = 256
_COUNTLESS = 10**15
_WIDE_KINDS = ("set", "span")


class Strategy(NamedTuple):
    # The inputs that the page merges, and how; none where each state is answered.
    merged: tuple[Parameter, ...]
    split: SplitPlan | None
    reason: str

    @property
    def name(self) -> str:
        if self.split:
            return f"partial aggregates, merged in the page for {_quoted_names(self.merged)}"
        return "exact answers for each state"


def choose_strategy(plan: Plan, domains: Domains) -> Strategy:
    parameters, inputs = in_dependency_order(plan.parameters), _widest_first(plan.parameters, domains)
    states = _count_states(parameters, domains)
    is_small = states <= _FEW_STATES and _count_states(parameters, domains, all_pages=True) <= MAX_STATES
    if (is_small or not any(each.kind in _WIDE_KINDS for each in inputs)) and (exact := exact_strategy(plan, domains)):
        return exact
    refusal = CannotMerge("an input that is a plain value, or that the options of another depend on,")
    for merged in _merge_candidates(inputs, parameters):
        if _count_states([each for each in parameters if each not in merged], domains) <= MAX_STATES:
            try:
                return Strategy(
                    merged,
                    split_plan(plan, merged),
                    f"{_describe_states(inputs, states)}, and what it shows can be merged",
                )
            except CannotMerge as cause:
                refusal = cause
    if exact := exact_strategy(plan, domains, f"{refusal.what} cannot be merged"):
        return exact
    message = (
        f"{_describe_states(inputs, states)}, more than the limit of {MAX_STATES:,} that are answered one by one, "
        f"and {refusal.what} cannot be merged in the page."
    )
    raise ResultTooLarge(message, hint="; or ".join(filter(None, [refusal.hint, fewer_states_hint(inputs[0])])))


def exact_strategy(plan: Plan, domains: Domains, because: str | None = None) -> Strategy | None:
    """An answer for each state, if they are few enough."""
    inputs = _widest_first(plan.parameters, domains)
    states = _count_states(in_dependency_order(plan.parameters), domains)
    # The states of a single list of options grow no faster than the list, as pages do.
    if states > MAX_STATES and (len(inputs) > 1 or inputs[0].kind in _WIDE_KINDS):
        return None
    why = _describe_states(inputs, states) if inputs else "it depends on no input, only on its page or loop"
    return Strategy((), None, f"{why}, and {because}" if because else why)


def inputs_to_merge(domains: Domains) -> tuple[Parameter, ...]:
    """The fewest inputs of a view to leave to the page, so that it has few states. None, if it has few anyway."""
    parameters, inputs = in_dependency_order(domains), _widest_first(domains, domains)
    if any(each.kind in _WIDE_KINDS for each in inputs):
        is_few = _count_states(parameters, domains, all_pages=True) <= MAX_STATES
    else:
        is_few = len(inputs) <= 1 or _count_states(parameters, domains) <= MAX_STATES
    if is_few:
        return ()
    for merged in _merge_candidates(inputs, parameters):
        if _count_states([each for each in parameters if each not in merged], domains) <= MAX_STATES:
            return merged
    return ()


def require_enumerable(plan: Plan, domains: Domains, what: str) -> None:
    if plan.parameters and not exact_strategy(plan, domains):
        inputs = _widest_first(plan.parameters, domains)
        message = (
            f"{what} must be worked out for each state of {_quoted_names(inputs)}, and they are over {MAX_STATES:,}."
        )
        raise ResultTooLarge(message, hint=fewer_states_hint(inputs[0]))


def fewer_states_hint(parameter: Parameter) -> str:
    cures = {"set": "make `{}` a `Dropdown`", "span": "give `{}` a longer `step`, or `presets` for dates"}
    cure = cures.get(parameter.kind, "give `{}` fewer options, or make a page for each with `for`")
    return cure.format(parameter.name)


def _count_states(
    parameters: Sequence[Parameter],
    domains: Domains,
    known: Mapping[Parameter, int] | None = None,
    *,
    all_pages: bool = False,
) -> int:
    """The states of the inputs on the page that has most, or on all pages together."""
    if not parameters:
        return 1
    first, *rest = parameters
    known = known or {}
    options = domains[first].options_in(known)
    adds_up = first.is_input or all_pages
    if any(first in each.options.parameters for each in rest):
        states = ({**known, first: state} for state, _ in domains[first].choices(options))
        counts = [_count_states(rest, domains, state, all_pages=all_pages) for state in states]
        return sum(counts) if adds_up else max(counts, default=0)
    own = min(state_count(first.kind, len(options)), _COUNTLESS) if adds_up else 1
    return own * _count_states(rest, domains, known, all_pages=all_pages)


def _widest_first(parameters: Iterable[Parameter], domains: Domains) -> list[Parameter]:
    def states(parameter: Parameter) -> int:
        return state_count(parameter.kind, max(map(len, domains[parameter].options.values()), default=0))

    return sorted((each for each in in_dependency_order(parameters) if each.is_input), key=states, reverse=True)


def _merge_candidates(inputs: Sequence[Parameter], parameters: Sequence[Parameter]) -> Iterator[tuple[Parameter, ...]]:
    """The inputs to try merging: all sets and spans, then long lists as well, and last fewer of the sets and spans."""
    parents = {parent for each in parameters for parent in each.options.parameters}
    wide = [each for each in inputs if each.kind in _WIDE_KINDS and each not in parents]
    mergeable = wide + [each for each in inputs if each.kind == "one or all" and each not in parents]
    for size in (*range(max(len(wide), 1), len(mergeable) + 1), *range(len(wide) - 1, 0, -1)):
        yield tuple(mergeable[:size])


def _quoted_names(inputs: Sequence[Parameter]) -> str:
    return " and ".join(f"`{each.name}`" for each in inputs)


def _describe_states(inputs: Sequence[Parameter], states: int) -> str:
    count = "countless" if states >= _COUNTLESS else f"{states:,}"
    return f"{_quoted_names(inputs)} {'has' if len(inputs) == 1 else 'have'} {count} state{'s' * (states != 1)}"


# MERGED: What the partial rows of a view must keep to, for the page to merge them quickly and exactly.


MAX_FETCHED_BYTES = 1_000_000
_MAX_EXACT_SUM = 10**15
_SIZE_SAMPLE_ROWS = 1_000


def merge_limit_error(partials: ViewResult, split: SplitPlan, widest: Parameter) -> ResultTooLarge | None:
    for rows in filter(None, partials.slices.values()):
        if (size := json_size(rows)) > MAX_FETCHED_BYTES:
            message = (
                f"To follow `{widest.name}`, a reader would fetch {len(rows):,} partial rows of this, "
                f"{size / 1e6:.1f} MB, more than the limit of {MAX_FETCHED_BYTES / 1e6:g} MB."
            )
            return ResultTooLarge(message, hint=f"group it by fewer or coarser keys; or {fewer_states_hint(widest)}")
        # A statistic that no shown column needs is not published, and bounds nothing.
        totals: defaultdict[str, float] = defaultdict(float)
        for (name, type_), values in zip(partials.fields, zip(*rows, strict=True), strict=True):
            totals[name] = sum(abs(float(value)) for value in values if value) if type_.is_number else 0
        if any(math.isinf(total) for total in totals.values()):
            message = f"To follow `{widest.name}`, the page would merge an infinite value, which it cannot be sent."
            return ResultTooLarge(message, hint=f"filter such rows out; or {fewer_states_hint(widest)}")
        if any(bound(totals) >= _MAX_EXACT_SUM for bound in split.bounds):
            message = f"To follow `{widest.name}`, the page would need sums of over 15 digits, which it would round."
            return ResultTooLarge(
                message, hint=f"divide the values first, which gives floats; or {fewer_states_hint(widest)}"
            )
    return None


def json_size(rows: Sequence[Record]) -> int:
    """The bytes that rows take in a page's data, from an even sample of them."""
    sample = rows[:: 1 + len(rows) // _SIZE_SAMPLE_ROWS]
    return sum(len(as_json(list(row))) - len(row) + 2 for row in sample) * len(rows) // max(1, len(sample))
