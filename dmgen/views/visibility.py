"""Keeping what an `if` hides out of the site, where listing the states that show a view is not enough.

Partial rows let a page work out any state, also those in which the view is hidden. And where the page merges the
condition itself, the build does not know which states hide it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import reduce

from dmgen.errors import Span
from dmgen.graph.result import ResultTooLarge, ViewResult
from dmgen.graph.strategy import fewer_states_hint
from dmgen.graph.view_results import ViewResults
from dmgen.plan.checks.disclosure import count_tested_for_rows, has_consent, reads_data
from dmgen.plan.exprs import COUNT
from dmgen.plan.nodes import Aggregate, Cell, InlineRows, Parameter, Plan, Project, Values
from dmgen.plan.passes.remove_input import without_input
from dmgen.plan.states import ALL_STATE
from dmgen.plan.tree import rewrite, walk

# MERGED: The pages and input states in which a block shows. Nothing is published for the others.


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


@dataclass(frozen=True)
class BranchGuard:
    """One side of an `if`: the one that shows where the condition is `holds`."""

    condition: Plan
    outcome: bool
    # The inputs for which the page merges the condition.
    merged_inputs: tuple[Parameter, ...]
    # The states that are known to show this side. Merged inputs are at their defaults.
    visible_states: VisibleStates
    # The variable of the `page` statement, if it has a `for`.
    page_variable: Parameter | None
    span: Span

    def hides_only_when_empty(self, plan: Plan, merged_in_view: Sequence[Parameter]) -> bool:
        """`if Count(rows) > 0` hides a view of those rows only while it is empty."""
        assert isinstance(self.condition, Project)
        count = count_tested_for_rows(self.condition.columns[0][1], self.outcome)
        table = count.table if isinstance(count, Cell) else None
        if not isinstance(table, Aggregate) or [measure for _, measure in table.measures] != [COUNT]:
            return False
        rows = table.input
        # A chart that sets an input does not follow it.
        rows = reduce(without_input, (each for each in rows.parameters - plan.parameters if each.is_input), rows)
        # A bin width comes from the rows with the merged inputs at All, and that state shows it anyway.
        shown = (rows, reduce(without_input, merged_in_view, rows))
        rest = rewrite(plan, lambda node: Values(rows.fields, InlineRows()) if node in shown else None)
        shows_other_rows = any(each.is_input for each in rest.parameters) and reads_data(rest, self.page_variable)
        return rows in walk(plan) and not shows_other_rows


def guarded_result(
    answer: ViewResult,
    plan: Plan,
    span: Span,
    guards: Sequence[BranchGuard],
    reach: VisibleStates,
    answers: ViewResults,
) -> ViewResult:
    """The answer to publish for a view behind these guards. It is an error if the site would hold what they hide."""
    if not guards or has_consent(plan) or not reads_data(plan, guards[0].page_variable):
        return answer
    for guard in guards:
        merged = answer.merge.inputs if answer.merge else ()
        hiding = [
            each for each in (*guard.merged_inputs, *merged) if each in plan.parameters & guard.condition.parameters
        ]
        if guard.merged_inputs and not hiding:
            # Those inputs do not change the view, so it is enough that their defaults show all of it.
            published, shown = reach.predicate(answer.parameters), guard.visible_states.predicate(answer.parameters)
            if not all(map(shown, filter(published, (answer.merge or answer).slices))):
                hiding = list(guard.merged_inputs)
        if not hiding or guard.hides_only_when_empty(plan, merged):
            continue
        if guard.merged_inputs or not answers.is_enumerable(plan):
            message = (
                f"The site would hold the values of this even where the `if` at {guard.span} hides them, "
                f"since `{hiding[0].name}` has too many states to work out at build time."
            )
            consent = 'add `publish = "all groups"` if viewers may have them (for a text, in `Markdown(...)`)'
            raise ResultTooLarge(message, span, f"{fewer_states_hint(hiding[0])}; or {consent}")
        answer = answers.exact_unmerged(plan, span, "an `if` hides some of them")
    return answer
