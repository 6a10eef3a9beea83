"""Predicts the sizes that the style sheet gives on a wide screen, so that charts are drawn at their final size."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from dmgen.language.document import Block, Conditional, Input, Repeat, Visual, walk_blocks
from dmgen.site.parts import BranchPart, FigurePart, LoopPart, PagePart
from dmgen.views.charts.chart import ChartView
from dmgen.views.grid import GridView

# In pixels, as in templates/styles/.
PAGE_WIDTH = 1200
PAGE_WIDTH_WITH_SIDEBAR = 1168
CARD_MARGINS = 42
_GAP = 16
_PANEL_WIDTH = 260
_PANEL_GAP = 24
_MIN_CELL_WIDTH = 280
_MAX_STRETCHED_HEIGHT = 560


def holds_only_values(blocks: Sequence[Block]) -> bool:
    return all(block.kind == "Value" for block in walk_blocks(blocks) if isinstance(block, Visual))


def widths_in_row(row: Visual, width: int, cell_counts: Sequence[int]) -> list[int]:
    """Return the width of each block of a Row, given how many cells each of them fills."""
    if shares := row.options.get("widths"):
        free = width - _GAP * (len(shares) - 1)
        starts = [sum(cell_counts[:position]) for position in range(len(cell_counts))]
        return [round(free * shares[start % len(shares)] / sum(shares)) for start in starts]
    columns = max(1, min(sum(cell_counts), (width + _GAP) // (_MIN_CELL_WIDTH + _GAP)))
    return [(width - _GAP * (columns - 1)) // columns] * len(cell_counts)


def widths_in_panel_frame(width: int) -> list[int]:
    """Return the widths of a side panel and of the column beside it."""
    return [_PANEL_WIDTH, max(_MIN_CELL_WIDTH, width - _PANEL_WIDTH - _PANEL_GAP)]


def cell_counts(blocks: Sequence[Block], max_iterations: Callable[[Repeat], int]) -> list[int]:
    """Return the largest number of a Row's cells that each block can fill. Consecutive inputs share one."""
    counts, follows_input = [], False
    for block in blocks:
        counts.append(0 if follows_input and isinstance(block, Input) else cell_count(block, max_iterations))
        if isinstance(block, Input | Visual | Conditional | Repeat):
            follows_input = isinstance(block, Input)
    return counts


def cell_count(block: Block, max_iterations: Callable[[Repeat], int]) -> int:
    """Return the largest number of a Row's cells that a block can fill."""
    if isinstance(block, Conditional):
        return max(sum(cell_counts(part, max_iterations)) for part in (block.then, block.otherwise))
    if isinstance(block, Repeat):
        return max_iterations(block) * sum(cell_counts(block.body, max_iterations))
    return isinstance(block, Visual | Input)


def equalise_heights(parts: Sequence[PagePart]) -> None:
    """Stretch the charts of a Row to its tallest figure, up to a limit, unless the author set their height."""
    figures = [(figure.view, _caption_height(figure)) for figure in _figures(parts)]
    sized = [(view, caption) for view, caption in figures if isinstance(view, ChartView | GridView)]
    tallest = max((view.height + caption for view, caption in sized if view.height), default=0)
    for view, caption in figures:
        if isinstance(view, ChartView) and view.height and not view.has_explicit_height:
            view.height = min(round(tallest - caption), max(_MAX_STRETCHED_HEIGHT, view.height))


def _caption_height(figure: FigurePart) -> float:
    lines = (22.5 if figure.title else 0) + (19.5 if figure.subtitle else 0)
    return lines and lines + 12


def _figures(parts: Sequence[PagePart]) -> Iterator[FigurePart]:
    for part in parts:
        if isinstance(part, FigurePart):
            yield part
        elif isinstance(part, BranchPart):
            yield from _figures([*part.then, *part.otherwise])
        elif isinstance(part, LoopPart):
            yield from _figures(part.body)
