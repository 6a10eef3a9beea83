"""What all views share. A view is prepared once, and then written for each page and round of a loop."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dmgen.errors import Span
from dmgen.graph.result import ParameterState, ViewResult
from dmgen.graph.steps import BuildSteps
from dmgen.graph.view_results import ViewResults
from dmgen.plan.locale import Locale
from dmgen.plan.nodes import Plan
from dmgen.plan.value_format import DisplayColumn
from dmgen.settings.theme import Theme
from dmgen.views.links import LinkTargets
from dmgen.views.view_data import Dataset
from dmgen.views.visibility import BranchGuard, VisibleStates, guarded_result


@dataclass(frozen=True)
class ViewContext:
    """What a view needs from the site around it."""

    results: ViewResults
    steps: BuildSteps
    locale: Locale
    theme: Theme
    # The program's folder in the site, where its links start.
    folder: str
    link_targets: LinkTargets
    # Gives the text of a file that is named at this place.
    read_file: Callable[[str, Span], str]
    # The position in the theme's colours of each category on the page.
    series_colours: dict[str, int]
    visible_states: VisibleStates
    # The sides of the `if`s around the view, where they hide it in some state.
    guards: tuple[BranchGuard, ...] = ()

    def dataset(self, plan: Plan, span: Span, columns: Sequence[DisplayColumn] | None = None) -> Dataset:
        return Dataset(self.guarded_result(self.results.get(plan, span), plan, span), self.visible_states, columns)

    def guarded_result(self, answer: ViewResult, plan: Plan, span: Span) -> ViewResult:
        return guarded_result(answer, plan, span, self.guards, self.visible_states, self.results)


@dataclass(frozen=True)
class RenderContext:
    """Where a view is being written."""

    # The rounds of the loops around it, and the defaults of the inputs.
    state: ParameterState
    # By input, the options that its default chooses, as URLs name them.
    selected: Mapping[str, Sequence[str]]
    # The way up to the site's root.
    root: str
    # The macros of templates/views.html.
    macros: Any
    # Whether charts are drawn now, or left to the page.
    draws_charts: bool


class View:
    # Which part of the page script keeps it current.
    script: str
    datasets: Sequence[Dataset]

    def script_options(self) -> Mapping[str, Any]:
        """What that script needs besides the feeds."""
        return {}

    def html(self, place: RenderContext) -> str:
        """Its content for the inputs' defaults."""
        raise NotImplementedError

    def model(self) -> dict[str, Any]:
        return {"script": self.script, "feeds": [feed.model() for feed in self.datasets], **self.script_options()}
