"""Chooses how a view follows its inputs: with exact rows for each state, or with partial rows that the page merges."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from dmgen.errors import ResultTooLarge
from dmgen.graph.result import ViewResult
from dmgen.plan.nodes import Parameter, Plan
from dmgen.plan.passes.lifting.domain import Domains, in_dependency_order
from dmgen.plan.passes.merging.split import SplitPlan, split_plan
from dmgen.plan.passes.merging.vega_expressions import CannotMerge
from dmgen.plan.states import state_count
from dmgen.plan.types import Record
from dmgen.plan.value_format import as_json

MAX_STATES = 2_000
# Sets and spans repeat the same rows in many states, so above this many states a merge is preferred.
_FEW_STATES = 256
_MAX_COUNTED_STATES = 10**15
# A "wide" input is one whose number of states grows faster than its number of options.
_WIDE_KINDS = ("set", "span")
MAX_FETCHED_BYTES = 1_000_000
# JavaScript numbers hold integers exactly up to about this size.
_MAX_EXACT_SUM = 10**15
_SIZE_SAMPLE_ROWS = 1_000


class Strategy(NamedTuple):
    # The inputs that the page merges, and the split plan for that. The exact strategy has neither.
    merged: tuple[Parameter, ...]
    split: SplitPlan | None
    reason: str

    @property
    def name(self) -> str:
        if self.split:
            return f"partial aggregates, merged in the page for {_quoted_names(self.merged)}"
        return "exact answers for each state"


def choose_strategy(plan: Plan, domains: Domains) -> Strategy:
    """Prefer exact rows where the states are few, then a merge, then exact rows up to `MAX_STATES`."""
    parameters, inputs = in_dependency_order(plan.parameters), _widest_first(plan.parameters, domains)
    states = _count_states(parameters, domains)
    is_small = states <= _FEW_STATES and _count_states(parameters, domains, all_pages=True) <= MAX_STATES
    if (is_small or not any(each.kind in _WIDE_KINDS for each in inputs)) and (exact := exact_strategy(plan, domains)):
        return exact
    obstacle = CannotMerge("an input that is a plain value, or that the options of another depend on,")
    state_summary = _describe_states(inputs, states)
    for merged in _merge_candidates(inputs, parameters, domains):
        try:
            return Strategy(merged, split_plan(plan, merged), f"{state_summary}, and what it shows can be merged")
        except CannotMerge as cause:
            obstacle = cause
    if exact := exact_strategy(plan, domains, f"{obstacle.what} cannot be merged"):
        return exact
    message = (
        f"{state_summary}, more than the limit of {MAX_STATES:,} that are computed one by one, "
        f"and {obstacle.what} cannot be merged in the page."
    )
    raise ResultTooLarge(message, hint="; or ".join(filter(None, [obstacle.hint, fewer_states_hint(inputs[0])])))


def exact_strategy(plan: Plan, domains: Domains, because: str | None = None) -> Strategy | None:
    """Return the strategy that computes rows for each state, or None if there are too many states."""
    inputs = _widest_first(plan.parameters, domains)
    states = _count_states(in_dependency_order(plan.parameters), domains)
    # A single list of options has no limit, because its states grow no faster than the list.
    if states > MAX_STATES and (len(inputs) > 1 or inputs[0].kind in _WIDE_KINDS):
        return None
    reason = _describe_states(inputs, states) if inputs else "it depends on no input, only on its page or loop"
    return Strategy((), None, f"{reason}, and {because}" if because else reason)


def inputs_to_merge(domains: Domains) -> tuple[Parameter, ...]:
    """Return the fewest inputs that the page must merge to leave few states. This is empty if they are few already."""
    parameters, inputs = in_dependency_order(domains), _widest_first(domains, domains)
    if any(each.kind in _WIDE_KINDS for each in inputs):
        is_few = _count_states(parameters, domains, all_pages=True) <= MAX_STATES
    else:
        is_few = len(inputs) <= 1 or _count_states(parameters, domains) <= MAX_STATES
    return () if is_few else next(_merge_candidates(inputs, parameters, domains), ())


def require_enumerable(plan: Plan, domains: Domains, subject: str) -> None:
    """Raise an error, which starts with `subject`, if the plan has too many states to compute each one."""
    if plan.parameters and not exact_strategy(plan, domains):
        inputs = _widest_first(plan.parameters, domains)
        names = _quoted_names(inputs)
        message = f"{subject} must be computed for each state of {names}, which are over {MAX_STATES:,}."
        raise ResultTooLarge(message, hint=fewer_states_hint(inputs[0]))


def fewer_states_hint(parameter: Parameter) -> str:
    hints = {"set": "make `{}` a `Dropdown`", "span": "give `{}` a longer `step`, or `presets` for dates"}
    hint = hints.get(parameter.kind, "give `{}` fewer options, or make a page for each with `for`")
    return hint.format(parameter.name)


def merge_limit_error(partials: ViewResult, split: SplitPlan, widest: Parameter) -> ResultTooLarge | None:
    """Return an error if a page could not merge these partial rows quickly and exactly."""
    for rows in filter(None, partials.slices.values()):
        if (size := json_size(rows)) > MAX_FETCHED_BYTES:
            message = (
                f"To follow `{widest.name}`, a viewer would fetch {len(rows):,} partial rows of this, "
                f"{size / 1e6:.1f} MB, more than the limit of {MAX_FETCHED_BYTES / 1e6:g} MB."
            )
            return ResultTooLarge(message, hint=f"group it by fewer or coarser keys; or {fewer_states_hint(widest)}")
        # A statistic that no visible column needs is not published, so its total counts as 0.
        totals: defaultdict[str, float] = defaultdict(float)
        for (name, type_), values in zip(partials.fields, zip(*rows, strict=True), strict=True):
            totals[name] = sum(abs(float(value)) for value in values if value) if type_.is_number else 0
        if any(math.isinf(total) for total in totals.values()):
            message = f"To follow `{widest.name}`, the page would merge an infinite value, which JSON cannot hold."
            return ResultTooLarge(message, hint=f"filter such rows out; or {fewer_states_hint(widest)}")
        if any(bound(totals) >= _MAX_EXACT_SUM for bound in split.bounds):
            message = f"To follow `{widest.name}`, the page would need sums of over 15 digits, which it would round."
            hint = f"divide the values first, which gives floats; or {fewer_states_hint(widest)}"
            return ResultTooLarge(message, hint=hint)
    return None


def json_size(rows: Sequence[Record]) -> int:
    """Estimate the bytes that the rows take in a page's data, from an evenly spaced sample."""
    sample = rows[:: 1 + len(rows) // _SIZE_SAMPLE_ROWS]
    return sum(len(as_json(list(row))) - len(row) + 2 for row in sample) * len(rows) // max(1, len(sample))


def _count_states(
    parameters: Sequence[Parameter],
    domains: Domains,
    known: Mapping[Parameter, int] | None = None,
    *,
    all_pages: bool = False,
) -> int:
    """Count the input states of the page that has the most, or of all pages together."""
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
    first_count = min(state_count(first.kind, len(options)), _MAX_COUNTED_STATES) if adds_up else 1
    return first_count * _count_states(rest, domains, known, all_pages=all_pages)


def _widest_first(parameters: Iterable[Parameter], domains: Domains) -> list[Parameter]:
    """Return the inputs among the parameters, starting with the one that has the most states."""

    def states(parameter: Parameter) -> int:
        return state_count(parameter.kind, max(map(len, domains[parameter].options.values()), default=0))

    return sorted((each for each in in_dependency_order(parameters) if each.is_input), key=states, reverse=True)


def _merge_candidates(
    inputs: Sequence[Parameter], parameters: Sequence[Parameter], domains: Domains
) -> Iterator[tuple[Parameter, ...]]:
    """Yield sets of inputs whose merging leaves few enough states: all wide inputs, then lists too, then fewer."""
    parents = {parent for each in parameters for parent in each.options.parameters}
    wide = [each for each in inputs if each.kind in _WIDE_KINDS and each not in parents]
    mergeable = wide + [each for each in inputs if each.kind == "one or all" and each not in parents]
    for size in (*range(max(len(wide), 1), len(mergeable) + 1), *range(len(wide) - 1, 0, -1)):
        if _count_states([each for each in parameters if each not in mergeable[:size]], domains) <= MAX_STATES:
            yield tuple(mergeable[:size])


def _quoted_names(inputs: Sequence[Parameter]) -> str:
    return " and ".join(f"`{each.name}`" for each in inputs)


def _describe_states(inputs: Sequence[Parameter], states: int) -> str:
    count = "countless" if states >= _MAX_COUNTED_STATES else f"{states:,}"
    return f"{_quoted_names(inputs)} {'has' if len(inputs) == 1 else 'have'} {count} state{'s' * (states != 1)}"
