"""The parts of a prepared page. Each renders its HTML for any of the pages that the `page` statement makes."""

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
# Ends the ids in a variant that is not shown. The page script's variants.js keeps it up to date.
_HIDDEN = " (hidden)"


@dataclass
class PageRenderer:
    """The state of one page while it is rendered. Copies made for loops and tabs share its collections."""

    context: RenderContext
    # The index in the page's model of each view that the page script updates.
    view_numbers: Mapping[View, int]
    data: PageData = field(default_factory=PageData)
    bound_views: set[View] = field(default_factory=set)
    ids: Counter[object] = field(default_factory=Counter)
    view_ids: Counter[object] = field(default_factory=Counter)
    # A Counter and not an int, so that the copies share it.
    counts: Counter[str] = field(default_factory=Counter)
    # The id and title of each tab of the Tabs being rendered.
    tabs: list[tuple[str, Markup]] = field(default_factory=list)
    # Whether this is a view's variant for a grain other than the default.
    in_hidden_variant: bool = False

    def bind(self, view: View, *, is_hidden: bool = False) -> Markup:
        """Publish a view's rows, and return the attributes that tie its element to them."""
        if view not in self.view_numbers:
            return Markup()
        self.bound_views.add(view)
        first_dataset = self.data.add(view.datasets, self.context.state, is_hidden=is_hidden or self.in_hidden_variant)
        return Markup(f' data-view="{self.view_numbers[view]}" data-first-dataset="{first_dataset}"')

    def text(self, text: TextView | None) -> Markup:
        if text is None:
            return Markup()
        html = text.html(self.context)
        return Markup(f"<span{self.bind(text)}>{html}</span>" if text in self.view_numbers else html)

    def unique_id(self, id_: str, owner: object = None) -> str:
        """Return the id, with a number appended if it has been used before, as happens in a loop."""
        return _numbered(id_, owner, self.ids)

    def view_id(self, id_: str, owner: object = None) -> str:
        """Return the value of an element's `data-viz`."""
        return _numbered(id_, owner, self.view_ids) + (_HIDDEN if self.in_hidden_variant else "")

    def render(self, parts: Sequence[PagePart]) -> Markup:
        return Markup("".join([part.html(self) for part in parts]))


def _numbered(id_: str, owner: object, uses: Counter[object]) -> str:
    uses[id_, owner] += 1
    return id_ if uses[id_, owner] == 1 else f"{id_}-{uses[id_, owner]}"


class PagePart(Protocol):
    """A node in the tree of a prepared page."""

    def html(self, renderer: PageRenderer) -> str: ...


@dataclass(eq=False)
class FigurePart:
    """A visualization in its card."""

    view: View
    id: str
    title: TextView | None
    subtitle: TextView | None
    # Whether it is in a branch, where a view of another branch may have its id.
    in_branch: bool
    # The grids of the rows behind its marks or cells.
    drills: Sequence[View] = ()

    def html(self, renderer: PageRenderer) -> str:
        id_ = renderer.view_id(self.id, self if self.in_branch else None)
        title, subtitle = renderer.text(self.title), renderer.text(self.subtitle)
        # A daily trend is large, so the page script writes a hidden variant's value once it is shown.
        is_deferred = renderer.in_hidden_variant and self.view.script == "value"
        body, binding = Markup("" if is_deferred else self.view.html(renderer.context)), renderer.bind(self.view)
        html: str = renderer.context.macros.figure(self.view.script, id_, binding, title, subtitle, body)
        for drill in self.drills:
            rows_id = renderer.view_id(f"{self.id}-rows", self if self.in_branch else None)
            body, binding = Markup(drill.html(renderer.context)), renderer.bind(drill, is_hidden=True)
            html += renderer.context.macros.drill(rows_id, binding, body)
        return html


@dataclass(eq=False)
class ProsePart:
    """Markdown or a Note."""

    kind: str
    id: str | None
    title: TextView | None
    body: TextView
    tone: str | None

    def html(self, renderer: PageRenderer) -> str:
        id_, body = self.id and renderer.view_id(self.id), Markup(self.body.html(renderer.context))
        title, binding = renderer.text(self.title), renderer.bind(self.body)
        html: str = renderer.context.macros.prose(self.kind, id_, title, binding, body, self.tone)
        return html


@dataclass(eq=False)
class LayoutPart:
    """A Row, Column, Card, Details, Tabs or Tab, which the macro of the same name renders."""

    kind: str
    id: str | None
    title: TextView | None
    options: Mapping[str, Any]
    children: Sequence[PagePart]

    def html(self, renderer: PageRenderer) -> str:
        id_, title, macros = self.id and renderer.view_id(self.id), renderer.text(self.title), renderer.context.macros
        if self.kind == "Tabs":
            inner = replace(renderer, tabs=[])
            body = inner.render(self.children)
            html = macros.tabs(id_, title, inner.tabs, body)
        elif self.kind == "Tab":
            renderer.tabs.append((renderer.unique_id("tab", "panel"), title))
            html = macros.tab(id_, renderer.tabs[-1][0], title, len(renderer.tabs) == 1, renderer.render(self.children))
        else:
            html = getattr(macros, self.kind.lower())(id_, title, self.options, renderer.render(self.children))
        return str(html)


@dataclass(eq=False)
class ControlsPart:
    """Consecutive inputs, which share one form."""

    controls: list[InputView]

    def html(self, renderer: PageRenderer) -> str:
        controls = [(renderer.bind(each), Markup(each.html(renderer.context))) for each in self.controls]
        html: str = renderer.context.macros.controls(controls, [each.label for each in self.controls if each.is_unused])
        return html


class SwitchView(View):
    """Shows its element while its one value is above a threshold. The value is a condition, or a loop's length."""

    script = "switch"

    def __init__(self, dataset: Dataset, *, chooses_variant: bool = False) -> None:
        self.datasets = [dataset]
        self.chooses_variant = chooses_variant

    def wrap(self, renderer: PageRenderer, parts: Sequence[PagePart], threshold: int, outcome: bool = True) -> str:
        """Render parts that are visible where `value > threshold` equals `outcome`, or nothing if they never are."""
        dataset, state = self.datasets[0], renderer.context.state
        is_visible = {
            key: bool(rows and (rows[0][0] or 0) > threshold) == outcome
            for key, rows in dataset.rows_by_state(state).items()
        }
        if not parts or not (dataset.live_inputs or any(is_visible.values())):
            return ""
        if not dataset.depends_on_inputs:
            return renderer.render(parts)
        attributes = f'{renderer.bind(self)} data-above="{threshold}"' + ("" if outcome else " data-otherwise")
        hidden = "" if is_visible.get(dataset.key(state), not outcome) else " hidden"
        if self.chooses_variant:
            attributes += " data-variant"
            if hidden:
                # The page stays as light as with one grain, as the browser loads and draws the others on demand.
                renderer = replace(
                    renderer, context=replace(renderer.context, draws_charts=False), in_hidden_variant=True
                )
        return f'<div class="branch"{attributes}{hidden}>{renderer.render(parts)}</div>'


@dataclass(eq=False)
class BranchPart:
    """An `if` with its `else`."""

    switch: SwitchView
    then: Sequence[PagePart]
    otherwise: Sequence[PagePart]

    def html(self, renderer: PageRenderer) -> str:
        # Variants have the same ids, so each is numbered as if it were alone.
        other = replace(renderer, view_ids=renderer.view_ids.copy()) if self.switch.chooses_variant else renderer
        html = self.switch.wrap(renderer, self.then, 0) + self.switch.wrap(other, self.otherwise, 0, outcome=False)
        renderer.view_ids |= other.view_ids
        return html


@dataclass(eq=False)
class LoopPart:
    """A `for` loop. Where inputs decide its length, the page holds the longest form and hides the spare iterations."""

    parameter: Parameter
    switch: SwitchView
    body: Sequence[PagePart]
    span: Span

    def html(self, renderer: PageRenderer) -> str:
        context = renderer.context
        length = max((rows[0][0] for rows in self.switch.datasets[0].rows_by_state(context.state).values()), default=0)
        renderer.counts["iterations"] += length
        if renderer.counts["iterations"] > MAX_TOTAL_ITERATIONS:
            message = f"The loops of this page have more than the limit of {MAX_TOTAL_ITERATIONS:,} iterations in all."
            raise DmError(message, self.span, "make a page for each value with `page ... for`")
        contexts = (replace(context, state={**context.state, self.parameter: index}) for index in range(length))
        renderers = (replace(renderer, context=each) for each in contexts)
        return "".join(self.switch.wrap(each, self.body, index) for index, each in enumerate(renderers))
