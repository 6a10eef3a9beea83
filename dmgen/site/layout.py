"""How wide the style sheet makes things on a wide screen, so that charts are drawn at the size that they get."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from dmgen.language.document import Block, Conditional, Input, Repeat, Visual, nested_blocks
from dmgen.site.parts import Branch, Figure, Part, Rounds
from dmgen.views.chart import Chart

# In pixels, as in templates/styles/.
PAGE_WIDTH = 1200
CARD_MARGINS = 42
_GAP = 16
_NARROWEST = 280


def holds_only_values(blocks: Sequence[Block]) -> bool:
    return all(block.kind == "Value" for block in nested_blocks(blocks) if isinstance(block, Visual))


def widths_in_row(row: Visual, width: int, rounds: Sequence[int]) -> list[int]:
    """The width of each block of a row, given how many cells each of them fills."""
    if shares := row.options.get("widths"):
        free = width - _GAP * (len(shares) - 1)
        starts = [sum(rounds[:position]) for position in range(len(rounds))]
        return [round(free * shares[start % len(shares)] / sum(shares)) for start in starts]
    across = max(1, min(sum(rounds), (width + _GAP) // (_NARROWEST + _GAP)))
    return [(width - _GAP * (across - 1)) // across] * len(rounds)


def cells_filled(block: Block, rounds: Callable[[Repeat], int]) -> int:
    if isinstance(block, Conditional):
        return max(sum(cells_filled(each, rounds) for each in part) for part in (block.then, block.otherwise))
    if isinstance(block, Repeat):
        return rounds(block) * sum(cells_filled(each, rounds) for each in block.body)
    return isinstance(block, Visual | Input)


def level_heights(parts: Sequence[Part]) -> None:
    """Charts side by side get one height, unless their author set it or it would stretch one out of shape."""
    charts = [chart for chart in _charts(parts) if chart.height]
    tallest = max((chart.height or 0 for chart in charts), default=0)
    for chart in charts:
        if chart.height and not chart.has_set_height:
            chart.height = min(tallest, max(480, chart.height))


def _charts(parts: Sequence[Part]) -> Iterator[Chart]:
    for part in parts:
        if isinstance(part, Figure) and isinstance(part.view, Chart):
            yield part.view
        elif isinstance(part, Branch):
            yield from _charts([*part.then, *part.otherwise])
        elif isinstance(part, Rounds):
            yield from _charts(part.body)
