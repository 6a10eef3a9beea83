"""Chooses how a view follows its inputs: with a precomputed result for each state, or with a query in the page."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from dmgen.errors import ResultTooLarge, pluralize
from dmgen.plan.checks.disclosure import consent_in
from dmgen.plan.nodes import Chosen, Consent, Parameter, Plan, RawSql, Ref
from dmgen.plan.passes.lifting.domain import Domains, in_dependency_order
from dmgen.plan.passes.page.column_labels import plain_names, source_tables
from dmgen.plan.passes.page.disclosure import Disclosure, find_disclosure, require_public_order
from dmgen.plan.passes.page.nodes import CannotEvaluate, Read, Statistics
from dmgen.plan.passes.page.split import split_plan
from dmgen.plan.states import COUNTLESS_STATES, state_count
from dmgen.plan.tree import walk

MAX_STATES = 2_000
# Up to this many states, their results are usually smaller than the page's evaluator.
_FEW_STATES = 256
_FEWEST_USEFUL_STATES = 3
# A "wide" input is one whose number of states grows faster than its number of options.
_WIDE_KINDS = ("set", "span", "text")
# Storing a table's rows takes about as long as precomputing with this many copies of each, one for each state that
# selects it.
_MAX_CHEAP_COPIES = 8
_MAX_CHEAP_ROWS = 50_000_000


class ViewStatistics(Statistics, Protocol):
    def count_stored_rows(self, read: Read) -> int:
        """Count the rows of the stored table that a read would need."""


class Strategy(NamedTuple):
    # The inputs that the page evaluates, and its query. A precomputed view has neither.
    live: tuple[Parameter, ...]
    query: Plan | None
    reason: str

    @property
    def name(self) -> str:
        return f"a query in the page, for {quoted_names(self.live)}" if self.query else "exact answers for each state"


class StrategyChooser:
    """Chooses the strategy for one plan. The build must enumerate the states of the inputs `enumerated`."""

    def __init__(
        self,
        plan: Plan,
        domains: Domains,
        consent: Consent,
        enumerated: frozenset[Parameter],
        statistics: ViewStatistics,
    ) -> None:
        self._plan = plan
        self._domains = domains
        self._consent = consent
        self._enumerated = enumerated
        self._statistics = statistics
        self._inputs = _widest_first(plan.parameters, domains)
        self._states = _count_states(in_dependency_order(plan.parameters), domains)
        # What stopped the attempt in which the page evaluates the most inputs.
        self._obstacle: CannotEvaluate | Disclosure | None = None

    def choose(self) -> Strategy:
        """Prefer precomputed results where they are cheap, then a query in the page, then any that are possible."""
        precomputed = precomputed_strategy(self._plan, self._domains)
        if precomputed and self._is_cheap_to_precompute():
            return precomputed
        because = "which would be slow or large to precompute" if precomputed else "too many to precompute"
        if in_page := self.in_page(because):
            return in_page
        if not precomputed:
            raise self._error()
        return precomputed._replace(reason=f"{precomputed.reason}, and {self._why_not_in_page()}")

    def in_page(self, because: str) -> Strategy | None:
        """Return the strategy in which the page evaluates as many inputs as it can, if it can evaluate any."""
        for enumerated in self._inputs_to_enumerate():
            if not (query := self._split(enumerated)):
                continue
            # Each enumerated input multiplies the stored tables, so those that made no difference are live after all.
            for candidate in self._inputs:
                fewer = _with_parents(enumerated - {candidate} | self._enumerated)
                if fewer < enumerated and (smaller := self._split(fewer)):
                    enumerated, query = fewer, smaller
            live = tuple(each for each in in_dependency_order(self._inputs) if each not in enumerated)
            return Strategy(live, query, f"{_describe_states(self._inputs, self._states)}, {because}")
        return None

    def _is_cheap_to_precompute(self) -> bool:
        """Whether precomputed results would be about as quick to build and as small as a query in the page."""
        copies = math.prod(_copies_of_a_row(each, self._domains[each].max_options) for each in self._inputs)
        if copies <= _MAX_CHEAP_COPIES:
            return True
        if self._consent == Consent.ROWS and copies * self._statistics.estimated_rows(self._plan) > _MAX_CHEAP_ROWS:
            return False
        is_wide = any(each.kind in _WIDE_KINDS for each in self._inputs)
        on_all_pages = _count_states(in_dependency_order(self._plan.parameters), self._domains, all_pages=True)
        return self._states <= _FEW_STATES and (on_all_pages <= MAX_STATES or not is_wide)

    def _inputs_to_enumerate(self) -> Iterator[frozenset[Parameter]]:
        """Yield the sets of inputs to leave to the build, starting with the fewest."""
        tried: set[frozenset[Parameter]] = set()

        def candidates() -> Iterator[Iterable[Parameter]]:
            yield ()
            # By now the caller has tried the first, so the obstacle is what stopped that.
            if isinstance(self._obstacle, CannotEvaluate):
                yield self._obstacle.part.parameters
            order = _easiest_to_enumerate_first(self._inputs)
            yield from (order[:count] for count in range(1, len(order)))

        for candidate in candidates():
            enumerated = _with_parents({*candidate, *self._enumerated})
            if enumerated not in tried and _leaves_few_states(self._plan.parameters, enumerated, self._domains):
                tried.add(enumerated)
                yield enumerated

    def _split(self, enumerated: frozenset[Parameter]) -> Plan | None:
        """Return the page's query for the other inputs. If there is none that may be published, record why."""
        if not (live := frozenset(self._inputs) - enumerated):
            return None
        try:
            query = split_plan(self._plan, live, self._consent, self._statistics)
            require_public_order(query, self._statistics.flow)
        except CannotEvaluate as obstacle:
            self._obstacle = self._obstacle or obstacle
            return None
        if self._consent == Consent.ROWS:
            return query
        # A `publish` argument is about the rows of its own view, but a statement may be there for another view.
        disclosure = find_disclosure(query, has_own_consent=consent_in(self._plan) > Consent.NONE)
        if not disclosure or disclosure.consent <= self._consent:
            return query
        # Consent that would solve the problem makes the most useful message.
        if not isinstance(self._obstacle, Disclosure) or disclosure.consent < self._obstacle.consent:
            self._obstacle = disclosure
        return None

    def _why_not_in_page(self) -> str:
        if isinstance(obstacle := self._obstacle, Disclosure):
            return f'in the page, {obstacle.cause} would need `publish "{obstacle.consent.phrase}"`'
        return f"the page cannot evaluate {obstacle.what}" if obstacle else "an `if` hides some of them"

    def _fewer_states_hint(self) -> str:
        """Suggest a change to the widest input only if that alone could be enough."""
        widest, *others = self._inputs
        other_states = math.prod(state_count(each.kind, self._domains[each].max_options) for each in others)
        if other_states * _FEWEST_USEFUL_STATES > MAX_STATES:
            return f"let the view follow fewer inputs, with at most {MAX_STATES:,} states between them"
        return fewer_states_hint(widest)

    def _error(self) -> ResultTooLarge:
        obstacle, fewer_states = self._obstacle, self._fewer_states_hint()
        too_many = (
            f"{_describe_states(self._inputs, self._states)}, too many to precompute (the limit is {MAX_STATES:,})"
        )
        if isinstance(obstacle, Disclosure):
            message = (
                f"{too_many}. The page can compute this view, but because of {obstacle.cause}, the site would publish "
                f"more than the view shows: {describe_stored_table(obstacle.read, self._statistics)}."
            )
            return ResultTooLarge(message, hint=f"{consent_hint(obstacle.consent)}; or {fewer_states}")
        if obstacle:
            message = f"{too_many}, and the page cannot evaluate {obstacle.what}."
            return ResultTooLarge(message, hint=f"{_obstacle_hint(obstacle)}; or {fewer_states}")
        return ResultTooLarge(f"{too_many}, and a `for` or an `if` needs each of them.", hint=fewer_states)


def precomputed_strategy(plan: Plan, domains: Domains) -> Strategy | None:
    """Return the strategy that computes rows for each state, or None if there are too many states."""
    inputs = _widest_first(plan.parameters, domains)
    if not _leaves_few_states(plan.parameters, frozenset(inputs), domains):
        return None
    states = _count_states(in_dependency_order(plan.parameters), domains)
    return Strategy(
        (), None, _describe_states(inputs, states) if inputs else "it depends on no input, only on its page or loop"
    )


def inputs_beyond_enumeration(domains: Domains) -> tuple[Parameter, ...]:
    """Return the fewest inputs that must be left out for the states of the others to be few. There may be none."""
    parameters, inputs = in_dependency_order(domains), _widest_first(domains, domains)
    is_wide = any(each.kind in _WIDE_KINDS for each in inputs)
    if _leaves_few_states(parameters, frozenset(inputs), domains, all_pages=is_wide):
        return ()
    order = _easiest_to_enumerate_first(inputs)
    narrow = sum(each.kind not in _WIDE_KINDS for each in inputs)
    prefixes = (_with_parents(order[:count]) for count in range(min(narrow, len(order) - 1), -1, -1))
    enumerated = next((each for each in prefixes if _leaves_few_states(parameters, each, domains)), frozenset())
    return tuple(each for each in inputs if each not in enumerated)


def require_enumerable(plan: Plan, domains: Domains, subject: str) -> None:
    """Raise an error, which starts with `subject`, if the plan has too many states to compute each one."""
    if plan.parameters and not precomputed_strategy(plan, domains):
        inputs = _widest_first(plan.parameters, domains)
        names = quoted_names(inputs)
        message = f"{subject} must be computed for each state of {names}, which are over {MAX_STATES:,}."
        raise ResultTooLarge(message, hint=fewer_states_hint(inputs[0]))


def fewer_states_hint(parameter: Parameter) -> str:
    name = parameter.name
    if parameter.kind in ("set", "text"):
        return f"make `{name}` a `Dropdown`"
    if parameter.kind == "span":
        return f"give `{name}` a longer `step`, or `presets` and no `step` for dates"
    if parameter.step:
        return f"give `{name}` a longer `step`"
    return f"give `{name}` fewer options, or make a page for each with `for`"


def _obstacle_hint(obstacle: CannotEvaluate) -> str:
    """Return the obstacle's hint. For `Sql`, it shows the author's own filter after it, if that tests plain columns."""
    tests = [
        f":{each.value.name} in {each.parameter.name}"
        for each in walk(obstacle.part, enters=lambda node: not isinstance(node, Parameter))
        if isinstance(each, Chosen) and isinstance(each.value, Ref) and each.value.name.isidentifier()
    ]
    if isinstance(obstacle.part, RawSql) and tests:
        return f'move the filter after it, as in `Sql("...") |> Where({" and ".join(sorted(tests))})`'
    return obstacle.hint


def describe_stored_table(read: Read, statistics: ViewStatistics) -> str:
    """Return what a read would publish, as in "52 groups of Shop.orders, with `Sum(amount)` and `region`"."""
    rows = pluralize(statistics.count_stored_rows(read), "group" if read.kind == "groups" else "row")
    tables = f" of {_listing(sources)}" if (sources := source_tables(read)) else ""
    return f"{rows}{tables}, with {_listing([f'`{name}`' for name in plain_names(read)])}"


def consent_hint(consent: Consent) -> str:
    return (
        f'if viewers may have that data, add `publish "{consent.phrase}"` at the top of the program, '
        f'or `publish = "{consent.phrase}"` to this view'
    )


def quoted_names(inputs: Sequence[Parameter]) -> str:
    return _listing([f"`{each.name}`" for each in inputs])


def _listing(items: Sequence[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def _leaves_few_states(
    parameters: Iterable[Parameter], enumerated: frozenset[Parameter], domains: Domains, *, all_pages: bool = False
) -> bool:
    """Whether the build can enumerate these inputs, with the loop variables among the parameters."""
    listed = in_dependency_order(each for each in parameters if each in enumerated or not each.is_input)
    if any(not each.parameters <= set(listed) or not domains[each].is_listed for each in listed):
        return False
    # A single list of options has no limit, because its states grow no faster than the list. A slider has one,
    # because each of its states may need most of the rows.
    is_one_list = len(enumerated) <= 1 and not any(each.kind in _WIDE_KINDS or each.step for each in enumerated)
    return is_one_list or _count_states(listed, domains, all_pages=all_pages) <= MAX_STATES


def _with_parents(parameters: Iterable[Parameter]) -> frozenset[Parameter]:
    """Return the inputs among the parameters, and those that their options depend on."""
    return frozenset(each for parameter in parameters for each in parameter.parameters if each.is_input)


def _easiest_to_enumerate_first(widest_first: Sequence[Parameter]) -> list[Parameter]:
    """Sort plain values first, since they may be used in any way, then inputs that others depend on, then the rest."""
    parents = {parent for each in widest_first for parent in each.options.parameters}
    return sorted(
        widest_first,
        key=lambda each: (each.kind == "text", each.kind != "one", each.kind in _WIDE_KINDS, each not in parents),
    )


def _copies_of_a_row(parameter: Parameter, options: int) -> float:
    """Estimate the number of an input's states that select a given row."""
    if parameter.kind == "set":
        return 2.0 ** min(options - 1, 64)
    if parameter.kind == "one" and parameter.step:
        # A slider is usually a threshold or a factor, and not a key that selects a few rows.
        return options
    return options**2 / 6 + 1 if parameter.kind == "span" else min(2, options + 1)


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
    if known is None and not all(domains[each].is_listed for each in parameters):
        return COUNTLESS_STATES
    first, *rest = parameters
    known = known or {}
    options = domains[first].options_in(known)
    adds_up = first.is_input or all_pages
    if any(first in each.options.parameters for each in rest):
        states = ({**known, first: state} for state, _ in domains[first].choices(options))
        counts = [_count_states(rest, domains, state, all_pages=all_pages) for state in states]
        return sum(counts) if adds_up else max(counts, default=0)
    first_count = min(state_count(first.kind, len(options)), COUNTLESS_STATES) if adds_up else 1
    return first_count * _count_states(rest, domains, known, all_pages=all_pages)


def _widest_first(parameters: Iterable[Parameter], domains: Domains) -> list[Parameter]:
    """Return the inputs among the parameters, starting with the one that has the most states."""

    def states(parameter: Parameter) -> int:
        return state_count(parameter.kind, domains[parameter].max_options)

    return sorted((each for each in in_dependency_order(parameters) if each.is_input), key=states, reverse=True)


def _describe_states(inputs: Sequence[Parameter], states: int) -> str:
    count = "countless" if states >= COUNTLESS_STATES else f"{states:,}"
    return f"{quoted_names(inputs)} {'has' if len(inputs) == 1 else 'have'} {count} state{'s' * (states != 1)}"
