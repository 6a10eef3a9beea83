"""Turns a `page` statement into parts, once, however many pages it makes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from dmgen.errors import DmError, DmErrors, Span, collect_errors, error_location
from dmgen.graph.result import ParameterState
from dmgen.graph.view_results import ViewResults
from dmgen.language.document import (
    Block,
    Conditional,
    Input,
    Page,
    Print,
    Program,
    Repeat,
    TextTemplate,
    Visual,
    walk_blocks,
)
from dmgen.plan.nodes import Parameter, Plan
from dmgen.plan.types import INT, Field
from dmgen.site import sizing
from dmgen.site.parts import BranchPart, ControlsPart, FigurePart, LayoutPart, LoopPart, PagePart, ProsePart, SwitchView
from dmgen.views.charts.chart import ChartView
from dmgen.views.console import ConsoleView
from dmgen.views.control import InputView
from dmgen.views.grid import GridView
from dmgen.views.links import slugify
from dmgen.views.text import TextView
from dmgen.views.value import ValueView
from dmgen.views.view import View, ViewContext
from dmgen.views.view_data import Dataset
from dmgen.views.visibility import BranchGuard

MAX_ITERATIONS = 1000
_LAYOUTS = ("Row", "Column", "Card", "Tabs", "Tab", "Details")
_V = TypeVar("_V", bound=View)


class _Placement(NamedTuple):
    """Where a block stands."""

    context: ViewContext
    width: int = sizing.PAGE_WIDTH
    in_card: bool = False
    in_branch: bool = False
    in_tabs: bool = False


def start_queries(blocks: Iterable[Block], answers: ViewResults) -> None:
    """All but those inside branches, which wait until it is known that some state shows them."""
    for block in blocks:
        if isinstance(block, Visual):
            plans = [] if block.kind == "VegaLite" else list(block.tables.values())
            for plan in (*plans, *(text.values for text in block.texts.values() if text.values)):
                answers.prefetch(plan, block.span)
            start_queries(block.children, answers)
        elif isinstance(block, Repeat):
            start_queries(block.body, answers)


def _parameters_used(blocks: Iterable[Block], outside: Sequence[Block]) -> set[Parameter]:
    """The parameters that these blocks use, leaving out the branch `outside`."""
    used: set[Parameter] = set()
    for block in blocks:
        plans: list[Plan | None] = []
        inner: Sequence[Sequence[Block]] = ()
        if isinstance(block, Visual):
            plans, inner = [*block.tables.values(), *(text.values for text in block.texts.values())], [block.children]
        elif isinstance(block, Conditional):
            plans, inner = [block.condition], [block.then, block.otherwise]
        elif isinstance(block, Repeat | Input):
            plans, inner = [block.parameter.options], [block.body] if isinstance(block, Repeat) else []
        used.update(*(plan.parameters for plan in plans if plan))
        used.update(*(_parameters_used(each, outside) for each in inner if each is not outside))
    return used


class PreparedPage:
    def __init__(self, program: Program, page: Page, stage: ViewContext, *, draws_early: bool = False) -> None:
        self._program, self._page, self._context = program, page, stage
        self._blocks = blocks = (*program.inputs, *page.body)
        self._input_contexts: dict[Parameter, ViewContext] = {}
        self._inputs = {block.parameter: block for block in walk_blocks(blocks) if isinstance(block, Input)}
        self._ids = {block.id for block in walk_blocks(blocks) if isinstance(block, Visual)}
        self._errors: list[DmError] = []
        # The views that the page script keeps current. An input comes after those that its options depend on.
        self.view_numbers: dict[View, int] = {}
        self.controls: dict[Parameter, InputView] = {}
        # Every view with the name that the report gives it, and every plan that the page shows something of.
        self.views: list[tuple[str, View]] = []
        self.plans: list[Plan] = []
        self.title = self._text(page.title, stage, "title")
        self.parts: list[PagePart] = []
        for block in blocks:
            known = len(self.views)
            with collect_errors(self._errors):
                self._add(self.parts, block, _Placement(stage))
                # Only now are its charts' sizes settled.
                if draws_early and isinstance(block, Visual):
                    self._draw_early([view for _, view in self.views[known:]])
        if self._errors:
            raise DmErrors(self._errors)
        used = {each.name for plan in self.plans for each in plan.parameters}
        visuals = (block for block in walk_blocks(blocks) if isinstance(block, Visual))
        used |= {each.options["select"][0] for each in visuals if "select" in each.options}
        for parameter, control in self.controls.items():
            control.is_unused = parameter.name not in used

    def model(self) -> dict[str, Any]:
        return {
            "locale": self._context.locale,
            "colors": 2 * len(self._context.theme.colours),
            "views": [view.model() for view in self.view_numbers],
        }

    def defaults(self, page: ParameterState) -> tuple[ParameterState, dict[str, list[str]]]:
        """A page's state with that of each input's default, and the options that those choose, as URLs name them."""
        state, chosen = dict(page), {}
        for parameter, control in self.controls.items():
            state[parameter] = control.default_state(state)
            chosen[parameter.name] = control.default_keys(state)
        return state, chosen

    def _parts(self, blocks: Sequence[Block], spot: _Placement, widths: Sequence[int] = ()) -> list[PagePart]:
        parts: list[PagePart] = []
        for position, block in enumerate(blocks):
            with collect_errors(self._errors):
                self._add(parts, block, spot._replace(width=widths[position]) if widths else spot)
        return parts

    def _add(self, parts: list[PagePart], block: Block, spot: _Placement) -> None:
        with error_location(block.span):
            if isinstance(block, Input):
                if not parts or not isinstance(parts[-1], ControlsPart):
                    parts.append(ControlsPart([]))
                assert isinstance(parts[-1], ControlsPart)
                parts[-1].controls.append(self._control(block.parameter, block.span))
            elif isinstance(block, Conditional):
                parts.append(self._branch(block, spot))
            elif isinstance(block, Repeat):
                parts.append(self._loop(block, spot))
            elif isinstance(block, Visual):
                parts.append(self._visual(block, spot))

    def _draw_early(self, views: Sequence[View]) -> None:
        """Their drawings are kept for when the page is written. Meanwhile, later views' queries are still running."""
        for view in views:
            if isinstance(view, ChartView) and not any(feed.loop_variables for feed in view.datasets):
                view.svg(*self.defaults({}))

    def _branch(self, block: Conditional, spot: _Placement) -> BranchPart:
        stage = spot.context
        if stage.results.is_enumerable(block.condition):
            # With every state at hand, nothing is published for those that hide a branch.
            feed = Dataset(stage.results.exact(block.condition, block.span), stage.visible_states)
        else:
            feed = stage.dataset(block.condition, block.span)
        self.plans.append(block.condition)
        reaches = {holds: stage.visible_states.where(feed.result, holds) for holds in (True, False)}
        sides = []
        for holds, blocks in ((True, block.then), (False, block.otherwise)):
            shown = blocks if reaches[holds].states else ()
            start_queries(shown, stage.results)
            guards = stage.guards
            if reaches[not holds].states:
                shown_in = stage.visible_states.where(replace(feed.result, merge=None), holds)
                guards += (
                    BranchGuard(
                        block.condition, holds, tuple(feed.merged_inputs), shown_in, self._page.each, block.span
                    ),
                )
            inside = replace(stage, visible_states=reaches[holds], guards=guards)
            self._restrict_inputs_to_branch(shown, inside)
            sides.append(self._parts(shown, spot._replace(context=inside, in_branch=True)))
        return BranchPart(self._register("if", SwitchView(feed), block.span), *sides)

    def _restrict_inputs_to_branch(self, branch: Sequence[Block], stage: ViewContext) -> None:
        """An input that only this branch uses has no options to publish where the branch is hidden."""
        if declared := {block.parameter for block in walk_blocks(branch) if isinstance(block, Input)}:
            used = _parameters_used(self._blocks, branch).union(*(feed.inputs for feed in self.title.datasets))
            self._input_contexts |= dict.fromkeys(declared - used, stage)

    def _loop(self, block: Repeat, spot: _Placement) -> LoopPart:
        options = spot.context.results.options(block.parameter, block.span)
        self.plans.append(block.parameter.options)
        if (most := self._max_iterations(block)) > MAX_ITERATIONS:
            hint = "keep some with `Take(...)`, or make a page for each with `page ... for`"
            raise DmError(f"This loop has {most:,} rounds; a page can hold {MAX_ITERATIONS:,}.", hint=hint)
        counts = {key: [(len(rows),)] for key, rows in options.slices.items()}
        feed = Dataset(replace(options, fields=(Field("rounds", INT),), slices=counts), spot.context.visible_states)
        body = self._parts(block.body, spot) if most else []
        return LoopPart(block.parameter, self._register("for", SwitchView(feed), block.span), body, block.span)

    def _max_iterations(self, block: Repeat) -> int:
        return max(map(len, self._context.results.options(block.parameter, block.span).slices.values()), default=0)

    def _visual(self, visual: Visual, spot: _Placement) -> PagePart:
        if (visual.kind == "Tab") != spot.in_tabs:
            raise DmError("`Tabs` holds `Tab`s, and nothing else does.", hint='write `Tabs { Tab("Name") { ... } }`')
        stage = spot.context
        name = visual.id or self._new_id(visual)
        title, subtitle = (
            self._text(visual.texts[role], stage, name) if role in visual.texts else None
            for role in ("title", "subtitle")
        )
        if visual.kind in _LAYOUTS:
            return self._layout(visual, title, spot)
        if "body" in visual.texts:
            body = self._text(visual.texts["body"], stage, name, markdown=True)
            if visual.id:
                self.view_numbers.setdefault(body, len(self.view_numbers))
            return ProsePart(visual.kind, visual.id, title, body, visual.options.get("tone"))
        makers: dict[str, Callable[[], View]] = {
            "Value": lambda: ValueView(visual, stage),
            "Grid": lambda: GridView(visual, stage),
            "Console": lambda: ConsoleView(self._program, stage),
        }
        width = spot.width - (0 if spot.in_card else sizing.CARD_MARGINS)
        view = makers[visual.kind]() if visual.kind in makers else ChartView(visual, stage, width)
        plans = [plan for each in walk_blocks([visual]) if isinstance(each, Visual) for plan in each.tables.values()]
        self.plans += plans
        if visual.kind == "Console":
            blocks = (*self._program.statements, *(block for page in self._program.pages for block in page.body))
            self.plans += [block.table for block in walk_blocks(blocks) if isinstance(block, Print)]
        self._register(name, view, visual.span, always=True)
        return FigurePart(visual.kind, view, name, title, subtitle, spot.in_branch)

    def _layout(self, visual: Visual, title: TextView | None, spot: _Placement) -> LayoutPart:
        spot = spot._replace(in_tabs=visual.kind == "Tabs")
        if visual.kind in ("Card", "Details"):
            spot = spot._replace(width=spot.width - sizing.CARD_MARGINS, in_card=True)
        if visual.kind != "Row":
            return LayoutPart(visual.kind, visual.id, title, visual.options, self._parts(visual.children, spot))
        cells = [sizing.cell_count(block, self._max_iterations) for block in visual.children]
        children = self._parts(visual.children, spot, sizing.widths_in_row(visual, spot.width, cells))
        sizing.equalise_heights(children)
        options = {**visual.options, "values": sizing.holds_only_values(visual.children)}
        return LayoutPart(visual.kind, visual.id, title, options, children)

    def _text(self, template: TextTemplate, stage: ViewContext, name: str, *, markdown: bool = False) -> TextView:
        self.plans += [template.values] if template.values else []
        return self._register(name, TextView(template, stage, markdown=markdown), template.span)

    def _control(self, parameter: Parameter, span: Span) -> InputView:
        if parameter not in self.controls:
            if parameter not in self._inputs:
                raise DmError(f"This depends on the input `{parameter.name}`, which is not on this page.", span)
            self.plans.append(parameter.options)
            control = InputView(self._inputs[parameter], self._input_contexts.get(parameter, self._context))
            self.controls[parameter] = self._register(parameter.name, control, span, always=True)
        return self.controls[parameter]

    def _register(self, name: str, view: _V, span: Span, *, always: bool = False) -> _V:
        for feed in view.datasets:
            for parameter in (*feed.inputs, *feed.merged_inputs):
                self._control(parameter, span)
        if always or any(feed.depends_on_inputs for feed in view.datasets):
            self.view_numbers[view] = len(self.view_numbers)
        self.views.append((name, view))
        return view

    def _new_id(self, visual: Visual) -> str:
        written = (
            [part for part in visual.texts["title"].parts if isinstance(part, str)] if "title" in visual.texts else []
        )
        base = name = slugify(" ".join(written))[:40].strip("-") or visual.kind.lower()
        number = 1
        while name in self._ids:
            number += 1
            name = f"{base}-{number}"
        self._ids.add(name)
        return name
