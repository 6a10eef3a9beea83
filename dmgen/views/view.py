"""What all views share. A view is prepared once, and then written for each page and round of a loop."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dmgen.errors import Span
from dmgen.plan.nodes import Plan
from dmgen.settings.theme import Theme
from dmgen.steering.answer import Answer, State
from dmgen.steering.answers import Answers
from dmgen.steering.steps import Steps
from dmgen.views.columns import Column
from dmgen.views.feed import Feed
from dmgen.views.guards import Guard, guarded_answer
from dmgen.views.links import Targets
from dmgen.views.locales import Locale
from dmgen.views.reach import Reach


@dataclass(frozen=True)
class Stage:
    """What a view needs from the site around it."""

    results: Answers
    steps: Steps
    locale: Locale
    theme: Theme
    # The program's folder in the site, where its links start.
    folder: str
    link_targets: Targets
    # Gives the text of a file that is named at this place.
    read_file: Callable[[str, Span], str]
    # The position in the theme's colours of each category on the page.
    series_colours: dict[str, int]
    visible_states: Reach
    # The sides of the `if`s around the view, where they hide it in some state.
    guards: tuple[Guard, ...] = ()

    def dataset(self, plan: Plan, span: Span, columns: Sequence[Column] | None = None) -> Feed:
        return Feed(self.guarded_result(self.results.get(plan, span), plan, span), self.visible_states, columns)

    def guarded_result(self, answer: Answer, plan: Plan, span: Span) -> Answer:
        return guarded_answer(answer, plan, span, self.guards, self.visible_states, self.results)


@dataclass(frozen=True)
class Place:
    """Where a view is being written."""

    # The rounds of the loops around it, and the defaults of the inputs.
    state: State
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
    datasets: Sequence[Feed]

    def script_options(self) -> Mapping[str, Any]:
        """What that script needs besides the feeds."""
        return {}

    def html(self, place: Place) -> str:
        """Its content for the inputs' defaults."""
        raise NotImplementedError

    def model(self) -> dict[str, Any]:
        return {"script": self.script, "feeds": [feed.model() for feed in self.datasets], **self.script_options()}
