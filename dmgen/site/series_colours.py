"""Gives each series one colour on all the pages of a program.

The colours follow from the visible states of all its charts, and not from the pages that are being rendered. So a page
that `dmgen serve` renders alone has those of a whole build.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from dmgen.errors import DmError
from dmgen.language.document import Block, Conditional, Page, Repeat, Visual
from dmgen.plan.nodes import Parameter
from dmgen.site.branches import branch_contexts
from dmgen.views.charts.colours import SeriesGroup, choose_colours, theme_palette
from dmgen.views.charts.layers import chart_layers, layer_dataset
from dmgen.views.charts.series import ChartSeries, has_series, usual_series_channel
from dmgen.views.view import ViewContext


def page_contexts(pages: Sequence[Page], shared: ViewContext) -> list[ViewContext]:
    """Return the context of each of a program's pages, with its consent and its colours."""
    theme = shared.theme

    @cache
    def default_colours() -> dict[str, str]:
        pairs = zip(pages, contexts, strict=True)
        groups = (group for page, context in pairs for group in _groups(page.body, context, page.each))
        return choose_colours(groups, theme_palette(theme), theme)

    shared = replace(shared, default_colours=default_colours)
    contexts = [replace(shared, consent=page.consent, named_colours={**theme.series, **page.colours}) for page in pages]
    return contexts


def _groups(blocks: Iterable[Block], context: ViewContext, page_variable: Parameter | None) -> Iterator[SeriesGroup]:
    for block in blocks:
        # The block's own page reports its errors.
        with suppress(DmError):
            if isinstance(block, Conditional):
                _, then, otherwise = branch_contexts(block, context, page_variable)
                for branch, inside in ((block.then, then), (block.otherwise, otherwise)):
                    yield from _groups(branch if inside.visible_states.states else (), inside, page_variable)
            elif isinstance(block, Repeat):
                yield from _groups(block.body, context, page_variable)
            elif isinstance(block, Visual) and (block.kind == "Layer" or "channels" in block.options):
                yield from _chart_groups(block, context)
            elif isinstance(block, Visual):
                yield from _groups(block.children, context, page_variable)


def _chart_groups(chart: Visual, context: ViewContext) -> Iterator[SeriesGroup]:
    """Yield a chart's groups. Only the layers whose series are in their rows need their queries."""
    layers = chart_layers(chart)
    if chart.kind != "Layer" and not has_series(chart):
        return
    channels = list(map(usual_series_channel, layers))
    datasets = [layer_dataset(layer, context) if each else None for layer, each in zip(layers, channels, strict=True)]
    series = ChartSeries(layers, datasets, channels, context)
    if not series.palette:
        yield from series.groups()
