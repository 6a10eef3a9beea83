"""The base class of all views, and the two contexts that they receive.

A view is prepared once, with a ViewContext. It is then rendered for each page and each iteration of a loop, with a
RenderContext.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dmgen.errors import Span
from dmgen.graph.result import ParameterState, ViewResult
from dmgen.graph.steps import BuildSteps
from dmgen.graph.view_results import ViewRequest, ViewResults
from dmgen.plan.locale import Locale
from dmgen.plan.nodes import Consent, Plan
from dmgen.plan.value_format import DisplayColumn
from dmgen.settings.theme import Theme
from dmgen.views.anchors import PageAnchors
from dmgen.views.links import LinkTargets
from dmgen.views.view_data import Dataset
from dmgen.views.visibility import BranchGuard, VisibleStates, guarded_result
from dmgen.views.words import Translator


@dataclass(frozen=True)
class ViewContext:
    """What a view needs from the site while it is prepared."""

    results: ViewResults
    steps: BuildSteps
    locale: Locale
    translate: Translator
    theme: Theme
    # The program's folder in the site, from which its relative links start.
    folder: str
    link_targets: LinkTargets
    # Reads a file that the program names at this span.
    read_file: Callable[[str, Span], str]
    # The CSS colour of each series that the page, its program or the theme names.
    named_colours: Mapping[str, str] = field(default_factory=dict)
    # Returns the colours of the program's other series. The first call runs the queries of its charts with series.
    default_colours: Callable[[], Mapping[str, str]] = dict
    visible_states: VisibleStates = field(default_factory=VisibleStates)
    # The branches around the view that hide it in some state.
    guards: tuple[BranchGuard, ...] = ()
    # What a `publish` statement allows for the page.
    consent: Consent = Consent.NONE

    def dataset(
        self, plan: Plan, span: Span, columns: Sequence[DisplayColumn] | None = None, first_rows: int | None = None
    ) -> Dataset:
        """Run a plan and return the rows that the view may publish. `ViewRequest` describes `first_rows`."""
        request = ViewRequest(plan, self.consent, first_rows)
        return Dataset(
            self.guarded_result(self.results.get(request, span), request, span), self.visible_states, columns
        )

    def guarded_result(self, result: ViewResult, request: ViewRequest, span: Span) -> ViewResult:
        return guarded_result(result, request, span, self.guards, self.visible_states, self.results)


@dataclass(frozen=True)
class RenderContext:
    """The page, and the iteration of any loops, for which a view is rendered."""

    # The current iteration of each enclosing loop, and the default state of each input.
    state: ParameterState
    # The URL keys of the options that each input selects by default.
    selected: Mapping[str, Sequence[str]]
    # The relative path from the page to the site's root, such as "../".
    root: str
    # The macros of templates/views.html and templates/views/.
    macros: Any
    # Whether the build draws the charts, or leaves them to the browser.
    draws_charts: bool
    anchors: PageAnchors = field(default_factory=PageAnchors)


class View:
    """An element of a page that shows data."""

    # The name of the handler in the page script that updates the view when an input changes.
    script: str
    datasets: Sequence[Dataset]

    @property
    def scripts(self) -> Sequence[str]:
        """The names of the folders in templates/scripts/page/ whose scripts the view needs."""
        return [self.script] if self.script in ("input", "chart", "grid", "value") else []

    def script_options(self) -> Mapping[str, Any]:
        """Return what the page script needs besides the datasets."""
        return {}

    def html(self, context: RenderContext) -> str:
        """Render the view for the inputs' defaults."""
        raise NotImplementedError

    def model(self) -> dict[str, Any]:
        """Return the view's description for the page script."""
        return {"script": self.script, "datasets": [each.model() for each in self.datasets], **self.script_options()}
