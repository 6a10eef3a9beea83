"""Keeps the data of a view out of the site in the states where an `if` hides it.

Usually it is enough to drop those states, which VisibleStates does. That fails where the page evaluates a view, since
it can then compute any state, and where it evaluates the condition, since the build then does not know which states
hide the view. `guarded_result` handles these cases.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce

from dmgen.errors import ResultTooLarge, Span
from dmgen.graph.result import ViewResult
from dmgen.graph.strategy import consent_hint, fewer_states_hint
from dmgen.graph.view_results import ViewRequest, ViewResults
from dmgen.plan.checks.disclosure import consent_in, count_tested_for_rows, reads_data
from dmgen.plan.exprs import COUNT
from dmgen.plan.nodes import Aggregate, Cell, Consent, InlineRows, Parameter, Plan, Projection, Values
from dmgen.plan.passes.lifting.domain import key_projection
from dmgen.plan.passes.remove_input import named_parameters, without_filters, without_input
from dmgen.plan.states import ALL_STATE
from dmgen.plan.tree import rewrite, walk

# A state number for each of some parameters.
StateKey = tuple[int, ...]


@dataclass(frozen=True)
class VisibleStates:
    """The combinations of loop iterations and input states in which a block is visible."""

    parameters: tuple[Parameter, ...] = ()
    states: frozenset[StateKey] = frozenset({()})

    def where(self, condition: ViewResult, outcome: bool) -> VisibleStates:
        """Return the states in which a condition has this outcome."""
        if condition.query:
            # Only the page evaluates such a condition, so either branch may be visible.
            return self
        shared = [each for each in condition.parameters if each in self.parameters]
        added = [each for each in condition.parameters if each not in shared]
        shared_of_condition = key_projection(condition.parameters, shared)
        added_of_condition = key_projection(condition.parameters, added)
        shared_of_self = key_projection(self.parameters, shared)
        matching = defaultdict(list)
        for key, rows in condition.slices.items():
            if bool(rows and rows[0][0]) == outcome:
                matching[shared_of_condition(key)].append(added_of_condition(key))
        states = frozenset(state + rest for state in self.states for rest in matching.get(shared_of_self(state), ()))
        return VisibleStates((*self.parameters, *added), states)

    def with_inputs_at_all(self, inputs: Collection[Parameter]) -> VisibleStates:
        """Return the states in which these inputs are set to All."""
        project = key_projection(self.parameters, [each for each in self.parameters if each in inputs])
        return VisibleStates(self.parameters, frozenset(key for key in self.states if set(project(key)) <= {ALL_STATE}))

    def predicate(self, parameters: Sequence[Parameter]) -> Callable[[StateKey], bool]:
        """Return a test of whether a key over these parameters agrees with any visible state."""
        shared = [each for each in parameters if each in self.parameters]
        allowed = set(map(key_projection(self.parameters, shared), self.states))
        project = key_projection(parameters, shared)
        return lambda key: project(key) in allowed


@dataclass(frozen=True)
class BranchGuard:
    """One branch of an `if`, which is visible where the condition equals `outcome`."""

    condition: Plan
    outcome: bool
    # The inputs for which the page evaluates the condition.
    live_inputs: tuple[Parameter, ...]
    # The states in which the branch is known to be visible. Live inputs are at their defaults.
    visible_states: VisibleStates
    # The variable of the `page` statement, if it has a `for`.
    page_variable: Parameter | None
    span: Span

    def hides_only_when_empty(self, plan: Plan, unlisted_inputs: Sequence[Parameter]) -> bool:
        """Whether the guard is like `if Count(rows) > 0` around a view of those rows, and so hides no data."""
        assert isinstance(self.condition, Projection)
        count = count_tested_for_rows(self.condition.columns[0][1], self.outcome)
        table = count.table if isinstance(count, Cell) else None
        if not isinstance(table, Aggregate) or [measure for _, measure in table.measures] != [COUNT]:
            return False
        rows = table.input
        # A chart is not filtered by the input that it sets.
        ignored = rows.parameters - named_parameters(plan)
        rows = reduce(without_input, (each for each in ignored if each.is_input), rows)
        # A bin width comes from the rows with the unlisted inputs at All, and that state shows it anyway.
        guarded_rows = (rows, reduce(partial(without_filters, keeps_dependents=True), unlisted_inputs, rows))
        rest = rewrite(plan, lambda node: Values(rows.fields, InlineRows()) if node in guarded_rows else None)
        shows_other_rows = any(each.is_input for each in rest.parameters) and reads_data(rest, self.page_variable)
        return rows in walk(plan) and not shows_other_rows


def guarded_result(
    result: ViewResult,
    request: ViewRequest,
    span: Span,
    guards: Sequence[BranchGuard],
    visible_states: VisibleStates,
    results: ViewResults,
) -> ViewResult:
    """Return the result to publish for a view inside these branches.

    The inputs that decide whether it is visible are enumerated if they can be, so that the hidden states can be left
    out. If they have too many states, it raises ResultTooLarge, unless the author has consented.
    """
    plan = request.plan
    if not guards or not reads_data(plan, guards[0].page_variable):
        return result
    has_consent = max(request.consent, consent_in(plan)) > Consent.NONE
    for guard in guards:
        hiding_inputs = _hiding_inputs(guard, plan, result, visible_states)
        # Consent covers what data hides, but not the options that a condition rules out by name.
        if not hiding_inputs or (has_consent and reads_data(guard.condition)):
            continue
        if guard.hides_only_when_empty(plan, results.inputs_beyond_enumeration(plan.parameters)):
            continue
        with suppress(ResultTooLarge):
            if not guard.live_inputs:
                enumerating = request._replace(enumerated=request.enumerated | set(hiding_inputs))
                result, request = results.get(enumerating, span), enumerating
                continue
        if not has_consent:
            raise _hidden_values_error(guard, hiding_inputs[0], results.describe_published(result), span)
    return result


def _hiding_inputs(
    guard: BranchGuard, plan: Plan, result: ViewResult, visible_states: VisibleStates
) -> list[Parameter]:
    """Return the inputs in whose hidden states the site would still have the view's values."""
    live = result.query.inputs if result.query else ()
    shared = plan.parameters & guard.condition.parameters
    if inputs := [each for each in (*guard.live_inputs, *live) if each in shared]:
        return inputs
    if not guard.live_inputs:
        return []
    # The guard's live inputs do not change the view, so it is enough that their defaults show all of it.
    states = result.query.states if result.query else result.slices
    published = filter(visible_states.predicate(result.parameters), states)
    return [] if all(map(guard.visible_states.predicate(result.parameters), published)) else list(guard.live_inputs)


def _hidden_values_error(guard: BranchGuard, hiding_input: Parameter, published: str, span: Span) -> ResultTooLarge:
    message = (
        f"`{hiding_input.name}` has too many states to precompute, so the site would publish this view's data "
        f"even where the `if` at {guard.span} hides it: {published}."
    )
    consent = f"{consent_hint(Consent.ALL_GROUPS)} (for a text, in `Markdown(...)`)"
    return ResultTooLarge(message, span, f"{consent}; or {fewer_states_hint(hiding_input)}")
