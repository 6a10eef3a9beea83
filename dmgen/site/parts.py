"""The parts of a prepared page. Each writes its HTML for one of the pages that a `page` statement makes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from markupsafe import Markup

from dmgen.errors import DmError, Span
from dmgen.plan.nodes import Parameter
from dmgen.site.page_data import PageData
from dmgen.views.control import InputView
from dmgen.views.text import TextView
from dmgen.views.view import RenderContext, View
from dmgen.views.view_data import Dataset

MAX_TOTAL_ITERATIONS = 50_000


@dataclass
class PageRenderer:
    """One page while it is written."""

    context: RenderContext
    # The number of each view that the page script keeps current.
    view_numbers: Mapping[View, int]
    data: PageData = field(default_factory=PageData)
    bound_views: set[View] = field(default_factory=set)
    ids: Counter[object] = field(default_factory=Counter)
    counts: Counter[str] = field(default_factory=Counter)
    # The id and title of each tab of the Tabs being written.
    tabs: list[tuple[str, Markup]] = field(default_factory=list)

    def bind(self, view: View) -> Markup:
        """Publish a view's rows, and give the attributes that tie its element to them."""
        if view not in self.view_numbers:
            return Markup()
        self.bound_views.add(view)
        return Markup(
            f' data-view="{self.view_numbers[view]}" data-feed="{self.data.add(view.datasets, self.context.state)}"'
        )

    def text(self, text: TextView | None) -> Markup:
        if text is None:
            return Markup()
        html = text.html(self.context)
        return Markup(f"<span{self.bind(text)}>{html}</span>" if text in self.view_numbers else html)

    def unique_id(self, id_: str, owner: object = None) -> str:
        """An id that comes again, as in a loop, gains a number."""
        self.ids[id_, owner] += 1
        return id_ if self.ids[id_, owner] == 1 else f"{id_}-{self.ids[id_, owner]}"

    def render(self, parts: Sequence[PagePart]) -> Markup:
        return Markup("".join([part.html(self) for part in parts]))


class PagePart(Protocol):
    def html(self, sheet: PageRenderer) -> str: ...


@dataclass(eq=False)
class FigurePart:
    """A visualization in its card."""

    kind: str
    view: View
    id: str
    title: TextView | None
    subtitle: TextView | None
    # Whether it is in a branch, where a view of another branch may have its id.
    in_branch: bool

    def html(self, sheet: PageRenderer) -> str:
        id_ = sheet.unique_id(self.id, self if self.in_branch else None)
        title, subtitle, body = sheet.text(self.title), sheet.text(self.subtitle), Markup(self.view.html(sheet.context))
        html: str = sheet.context.macros.figure(self.view.script, id_, sheet.bind(self.view), title, subtitle, body)
        return html


@dataclass(eq=False)
class ProsePart:
    kind: str
    id: str | None
    title: TextView | None
    body: TextView
    tone: str | None

    def html(self, sheet: PageRenderer) -> str:
        id_, body = self.id and sheet.unique_id(self.id), Markup(self.body.html(sheet.context))
        html: str = sheet.context.macros.prose(
            self.kind, id_, sheet.text(self.title), sheet.bind(self.body), body, self.tone
        )
        return html


@dataclass(eq=False)
class LayoutPart:
    kind: str
    id: str | None
    title: TextView | None
    options: Mapping[str, Any]
    children: Sequence[PagePart]

    def html(self, sheet: PageRenderer) -> str:
        id_, title, macros = self.id and sheet.unique_id(self.id), sheet.text(self.title), sheet.context.macros
        if self.kind == "Tabs":
            inner = replace(sheet, tabs=[])
            body = inner.render(self.children)
            html = macros.tabs(id_, title, inner.tabs, body)
        elif self.kind == "Tab":
            sheet.tabs.append((sheet.unique_id("tab", "panel"), title))
            html = macros.tab(id_, sheet.tabs[-1][0], title, len(sheet.tabs) == 1, sheet.render(self.children))
        else:
            html = getattr(macros, self.kind.lower())(id_, title, self.options, sheet.render(self.children))
        return str(html)


@dataclass(eq=False)
class ControlsPart:
    """Inputs that stand together."""

    controls: list[InputView]

    def html(self, sheet: PageRenderer) -> str:
        written = [(sheet.bind(each), Markup(each.html(sheet.context))) for each in self.controls]
        html: str = sheet.context.macros.controls(written, [each.label for each in self.controls if each.is_unused])
        return html


class SwitchView(View):
    """Shows its element while its one value is above a threshold: a condition, or the number of a loop's rounds."""

    script = "switch"

    def __init__(self, feed: Dataset) -> None:
        self.datasets = [feed]

    def wrap(self, sheet: PageRenderer, parts: Sequence[PagePart], above: int, wanted: bool = True) -> str:
        feed, state = self.datasets[0], sheet.context.state
        outcomes = {
            key: bool(rows and (rows[0][0] or 0) > above) == wanted for key, rows in feed.rows_by_state(state).items()
        }
        if not parts or not (feed.merged_inputs or any(outcomes.values())):
            return ""
        if not feed.depends_on_inputs:
            return sheet.render(parts)
        flags = ("" if wanted else " data-otherwise") + ("" if outcomes.get(feed.key(state), not wanted) else " hidden")
        return f'<div class="branch"{sheet.bind(self)} data-above="{above}"{flags}>{sheet.render(parts)}</div>'


@dataclass(eq=False)
class BranchPart:
    switch: SwitchView
    then: Sequence[PagePart]
    otherwise: Sequence[PagePart]

    def html(self, sheet: PageRenderer) -> str:
        return self.switch.wrap(sheet, self.then, 0) + self.switch.wrap(sheet, self.otherwise, 0, wanted=False)


@dataclass(eq=False)
class LoopPart:
    """A loop. Where inputs decide how many rounds it has, the page holds the most, and hides the spare ones."""

    parameter: Parameter
    switch: SwitchView
    body: Sequence[PagePart]
    span: Span

    def html(self, sheet: PageRenderer) -> str:
        place = sheet.context
        most = max((rows[0][0] for rows in self.switch.datasets[0].rows_by_state(place.state).values()), default=0)
        sheet.counts["rounds"] += most
        if sheet.counts["rounds"] > MAX_TOTAL_ITERATIONS:
            message = f"The loops of this page have more than the limit of {MAX_TOTAL_ITERATIONS:,} rounds in all."
            raise DmError(message, self.span, "make a page for each value with `page ... for`")
        rounds = (
            replace(sheet, context=replace(place, state={**place.state, self.parameter: at})) for at in range(most)
        )
        return "".join(self.switch.wrap(each, self.body, position) for position, each in enumerate(rounds))
