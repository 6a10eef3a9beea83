"""Works out in which states each branch of an `if` is visible."""

from __future__ import annotations

from dataclasses import replace

from dmgen.language.document import Conditional
from dmgen.plan.nodes import Parameter
from dmgen.views.view import ViewContext
from dmgen.views.view_data import Dataset
from dmgen.views.visibility import BranchGuard


def branch_contexts(
    block: Conditional, context: ViewContext, page_variable: Parameter | None
) -> tuple[Dataset, ViewContext, ViewContext]:
    """Return the dataset of the condition, and the contexts of the views where it is true and where it is false."""
    if context.results.is_enumerable(block.condition):
        # An exact condition shows which states hide a branch, so that nothing is published for them.
        dataset = Dataset(context.results.exact(block.condition, block.span), context.visible_states)
    else:
        dataset = context.dataset(block.condition, block.span)
    states_by_outcome = {each: context.visible_states.where(dataset.result, each) for each in (True, False)}

    def inside(outcome: bool) -> ViewContext:
        guards = context.guards
        if states_by_outcome[not outcome].states:
            known_visible = context.visible_states.where(replace(dataset.result, query=None), outcome)
            live = tuple(dataset.live_inputs)
            guards += (BranchGuard(block.condition, outcome, live, known_visible, page_variable, block.span),)
        return replace(context, visible_states=states_by_outcome[outcome], guards=guards)

    return dataset, inside(True), inside(False)
