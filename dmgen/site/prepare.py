"""Turns a `page` statement into views and parts. This happens once, however many pages the statement makes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from dmgen.errors import DmError, DmErrors, Span, collect_errors, error_location
from dmgen.graph.result import ParameterState
from dmgen.graph.view_results import ViewRequest, ViewResults
from dmgen.language import limits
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
from dmgen.plan.nodes import Consent, Parameter, Plan
from dmgen.plan.types import INT, Field
from dmgen.site import sizing
from dmgen.site.arrangement import arranged
from dmgen.site.branches import branch_contexts
from dmgen.site.parts import BranchPart, ControlsPart, FigurePart, LayoutPart, LoopPart, PagePart, ProsePart, SwitchView
from dmgen.views.charts.chart import ChartView
from dmgen.views.console import ConsoleView
from dmgen.views.control import InputView
from dmgen.views.drill import DrillView
from dmgen.views.grid import GridView, first_grid_rows
from dmgen.views.links import slugify
from dmgen.views.text import TextView
from dmgen.views.value import ValueView
from dmgen.views.view import View, ViewContext
from dmgen.views.view_data import Dataset

_LAYOUTS = ("Row", "Column", "Card", "Tabs", "Tab", "Details", "PanelFrame", "SidePanel")
_V = TypeVar("_V", bound=View)


class _Placement(NamedTuple):
    """Where a block is on its page."""

    context: ViewContext
    width: int
    in_card: bool = False
    in_branch: bool = False
    in_tabs: bool = False


class PreparedPage:
    """The views of a `page` statement, and the tree of parts that renders them.

    With `draws_early`, each chart is drawn as soon as its size is known, while later views' queries are still running.
    """

    def __init__(
        self,
        program: Program,
        page: Page,
        context: ViewContext,
        *,
        width: int = sizing.PAGE_WIDTH,
        draws_early: bool = False,
    ) -> None:
        self._program, self._page, self._context = program, page, context
        self._blocks = blocks = arranged((*program.inputs, *page.body))
        self._input_contexts: dict[Parameter, ViewContext] = {}
        self._inputs = {block.parameter: block for block in walk_blocks(blocks) if isinstance(block, Input)}
        visuals = [block for block in walk_blocks(blocks) if isinstance(block, Visual)]
        self._ids = {visual.id for visual in visuals}
        self._errors: list[DmError] = []
        # The views that the page script updates. An input comes after those that its options depend on.
        self.view_numbers: dict[View, int] = {}
        self.controls: dict[Parameter, InputView] = {}
        # Every view with its name in the build report, and every plan whose data appears on the page.
        self.views: list[tuple[str, View]] = []
        self.plans: list[Plan] = []
        self.title = self._text(page.title, context, "title")
        self.parts: list[PagePart] = []
        for block in blocks:
            first_new = len(self.views)
            with collect_errors(self._errors):
                self._add(self.parts, block, _Placement(context, width))
                # The sizes of a block's charts are final only once the whole block is prepared.
                if draws_early and isinstance(block, Visual) and not _has_variants(block):
                    self._draw_early([view for _, view in self.views[first_new:]])
        if self._errors:
            raise DmErrors(self._errors)
        used = {each.name for plan in self.plans for each in plan.parameters}
        used |= {each.options["select"][0] for each in visuals if "select" in each.options}
        for parameter, control in self.controls.items():
            control.is_unused = parameter.name not in used

    def model(self) -> dict[str, Any]:
        """Return the description of the page for the page script. All pages of the statement share it."""
        return {
            "locale": self._context.locale,
            "colors": 2 * len(self._context.theme.colours),
            "views": [view.model() for view in self.view_numbers],
        }

    def defaults(self, page: ParameterState) -> tuple[ParameterState, dict[str, list[str]]]:
        """Return a page's state with each input at its default, and the URL keys of the default options."""
        state, selected = dict(page), {}
        for parameter, control in self.controls.items():
            state[parameter] = control.default_state(state)
            selected[parameter.name] = control.default_keys(state)
        return state, selected

    def _parts(self, blocks: Sequence[Block], placement: _Placement, widths: Sequence[int] = ()) -> list[PagePart]:
        parts: list[PagePart] = []
        for position, block in enumerate(blocks):
            with collect_errors(self._errors):
                self._add(parts, block, placement._replace(width=widths[position]) if widths else placement)
        return parts

    def _add(self, parts: list[PagePart], block: Block, placement: _Placement) -> None:
        with error_location(block.span):
            if isinstance(block, Input):
                if not parts or not isinstance(parts[-1], ControlsPart):
                    parts.append(ControlsPart([]))
                assert isinstance(parts[-1], ControlsPart)
                parts[-1].controls.append(self._control(block.parameter, block.span))
            elif isinstance(block, Conditional):
                parts.append(self._branch(block, placement))
            elif isinstance(block, Repeat):
                parts.append(self._loop(block, placement))
            elif isinstance(block, Visual) and block.kind == "Freshness":
                # It is part of the heading, but its table is among the page's sources.
                self.plans += block.tables.values()
            elif isinstance(block, Visual):
                parts.append(self._visual(block, placement))

    def _draw_early(self, views: Sequence[View]) -> None:
        """Draw the charts that are not in a loop. The drawings are cached until the page is rendered."""
        for view in views:
            if isinstance(view, ChartView) and not any(dataset.loop_variables for dataset in view.datasets):
                view.svg(*self.defaults({}))

    def _branch(self, block: Conditional, placement: _Placement) -> BranchPart:
        dataset, *contexts = branch_contexts(block, placement.context, self._page.each)
        self.plans.append(block.condition)
        branches, ids_before, all_ids = [], self._ids, set(self._ids)
        known_errors = len(self._errors)
        for inside, blocks in zip(contexts, (block.then, block.otherwise), strict=True):
            # The other variants would repeat an error.
            has_failed = block.are_variants and len(self._errors) > known_errors
            visible_blocks = blocks if inside.visible_states.states and not has_failed else ()
            start_queries(visible_blocks, inside.results, inside.consent)
            self._restrict_inputs_to_branch(visible_blocks, inside)
            # Variants get the same ids.
            self._ids = set(ids_before) if block.are_variants else self._ids
            in_branch = placement.in_branch or not block.are_variants
            branches.append(self._parts(visible_blocks, placement._replace(context=inside, in_branch=in_branch)))
            all_ids |= self._ids
        self._ids = all_ids
        switch = SwitchView(dataset, chooses_variant=block.are_variants)
        return BranchPart(self._register("if", switch, block.span), *branches)

    def _restrict_inputs_to_branch(self, branch: Sequence[Block], context: ViewContext) -> None:
        """Publish the options of an input that only this branch uses just for the states that show the branch."""
        if declared := {block.parameter for block in walk_blocks(branch) if isinstance(block, Input)}:
            used = _parameters_used(self._blocks, branch).union(*(dataset.inputs for dataset in self.title.datasets))
            self._input_contexts |= dict.fromkeys(declared - used, context)

    def _loop(self, block: Repeat, placement: _Placement) -> LoopPart:
        options = placement.context.results.options(block.parameter, block.span)
        self.plans.append(block.parameter.options)
        if (length := self._max_iterations(block)) > limits.LOOP_ITERATIONS:
            hint = "keep some with `Take(...)`, or make a page for each with `page ... for`"
            raise DmError(
                f"This loop has {length:,} iterations; a page can hold {limits.LOOP_ITERATIONS:,}.", hint=hint
            )
        counts = {key: [(len(rows),)] for key, rows in options.slices.items()}
        lengths = replace(options, fields=(Field("rounds", INT),), slices=counts)
        dataset = Dataset(lengths, placement.context.visible_states)
        body = self._parts(block.body, placement) if length else []
        return LoopPart(block.parameter, self._register("for", SwitchView(dataset), block.span), body, block.span)

    def _max_iterations(self, block: Repeat) -> int:
        return max(map(len, self._context.results.options(block.parameter, block.span).slices.values()), default=0)

    def _visual(self, visual: Visual, placement: _Placement) -> PagePart:
        if (visual.kind == "Tab") != placement.in_tabs:
            hint = 'write `Tabs { Tab("Name") { ... } }`'
            raise DmError("`Tabs` can hold only `Tab`s, and a `Tab` must be inside `Tabs`.", hint=hint)
        context = placement.context
        name = visual.id or self._new_id(visual)
        title, subtitle = (
            self._text(visual.texts[role], context, name) if role in visual.texts else None
            for role in ("title", "subtitle")
        )
        if visual.kind in _LAYOUTS:
            return self._layout(visual, title, placement)
        if "body" in visual.texts:
            body = self._text(visual.texts["body"], context, name, markdown=True)
            if visual.id:
                self.view_numbers.setdefault(body, len(self.view_numbers))
            return ProsePart(visual.kind, visual.id, title, body, visual.options.get("tone"))
        view: View
        if visual.kind == "Console":
            view = ConsoleView(self._program, context)
            blocks = (*self._program.statements, *(block for page in self._program.pages for block in page.body))
            self.plans += [block.table for block in walk_blocks(blocks) if isinstance(block, Print)]
        elif visual.kind in ("Value", "Grid"):
            view = (ValueView if visual.kind == "Value" else GridView)(visual, context)
        else:
            view = ChartView(visual, context, placement.width - (0 if placement.in_card else sizing.CARD_MARGINS))
        layers = (each for each in walk_blocks([visual]) if isinstance(each, Visual))
        self.plans += [plan for layer in layers for plan in layer.tables.values()]
        self._register(name, view, visual.span, always=True)
        return FigurePart(view, name, title, subtitle, placement.in_branch, self._drills(visual, name, context))

    def _drills(self, visual: Visual, name: str, context: ViewContext) -> list[DrillView]:
        """Return the grid of the rows behind each of a visualization's layers that has one."""
        layers = [each for each in visual.children if isinstance(each, Visual)] if visual.kind == "Layer" else [visual]
        drills = {layer: each.drill for layer, each in enumerate(layers) if each.drill}
        self.plans += [each.grid.tables["data"] for each in drills.values()]
        return [
            self._register(f"{name} rows", DrillView(each, layer, context), each.grid.span, always=True)
            for layer, each in drills.items()
        ]

    def _layout(self, visual: Visual, title: TextView | None, placement: _Placement) -> LayoutPart:
        placement = placement._replace(in_tabs=visual.kind == "Tabs")
        if visual.kind in ("Card", "Details"):
            placement = placement._replace(width=placement.width - sizing.CARD_MARGINS, in_card=True)
        if visual.kind != "Row":
            widths = sizing.widths_in_panel_frame(placement.width) if visual.kind == "PanelFrame" else ()
            children = self._parts(visual.children, placement, widths)
            return LayoutPart(visual.kind, visual.id, title, visual.options, children)
        cells = sizing.cell_counts(visual.children, self._max_iterations)
        children = self._parts(visual.children, placement, sizing.widths_in_row(visual, placement.width, cells))
        sizing.equalise_heights(children)
        options = {**visual.options, "values": sizing.holds_only_values(visual.children)}
        return LayoutPart(visual.kind, visual.id, title, options, children)

    def _text(self, template: TextTemplate, context: ViewContext, name: str, *, markdown: bool = False) -> TextView:
        self.plans += [template.values] if template.values else []
        return self._register(name, TextView(template, context, markdown=markdown), template.span)

    def _control(self, parameter: Parameter, span: Span) -> InputView:
        if parameter not in self.controls:
            if parameter not in self._inputs:
                raise DmError(f"This depends on the input `{parameter.name}`, which is not on this page.", span)
            self.plans.append(parameter.options)
            control = InputView(self._inputs[parameter], self._input_contexts.get(parameter, self._context))
            self.controls[parameter] = self._register(parameter.name, control, span, always=True)
        return self.controls[parameter]

    def _register(self, name: str, view: _V, span: Span, *, always: bool = False) -> _V:
        """Record a view and the inputs that it depends on. With `always`, the page script gets even a constant one."""
        for dataset in view.datasets:
            for parameter in (*dataset.inputs, *dataset.live_inputs):
                self._control(parameter, span)
        if always or any(dataset.depends_on_inputs for dataset in view.datasets):
            self.view_numbers[view] = len(self.view_numbers)
        self.views.append((name, view))
        return view

    def _new_id(self, visual: Visual) -> str:
        """Return an unused id, made from the visualization's title or else from its kind."""
        parts = visual.texts["title"].parts if "title" in visual.texts else ()
        title = " ".join(part for part in parts if isinstance(part, str))
        base = name = slugify(title)[:40].strip("-") or visual.kind.lower()
        number = 1
        while name in self._ids:
            number += 1
            name = f"{base}-{number}"
        self._ids.add(name)
        return name


def start_queries(blocks: Iterable[Block], results: ViewResults, consent: Consent) -> None:
    """Start the blocks' queries in the background. Those in a branch wait until some state is known to show it."""
    for block in blocks:
        if isinstance(block, Visual):
            for role, plan in () if block.kind == "VegaLite" else block.tables.items():
                first_rows = first_grid_rows(block) if (block.kind, role) == ("Grid", "data") else None
                results.prefetch(ViewRequest(plan, consent, first_rows), block.span)
            for plan in filter(None, (text.values for text in block.texts.values())):
                results.prefetch(ViewRequest(plan, consent), block.span)
            start_queries(block.children, results, consent)
        elif isinstance(block, Repeat):
            start_queries(block.body, results, consent)


def _has_variants(block: Block) -> bool:
    return any(isinstance(each, Conditional) and each.are_variants for each in walk_blocks([block]))


def _parameters_used(blocks: Iterable[Block], excluded: Sequence[Block]) -> set[Parameter]:
    """Return the parameters that these blocks use outside the branch `excluded`."""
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
        used.update(*(_parameters_used(each, excluded) for each in inner if each is not excluded))
    return used
