"""Takes the `Colors(...)` statements out of the blocks of a program or a page."""

from __future__ import annotations

from collections.abc import Sequence

from dmgen.errors import DmError
from dmgen.language.document import Block, Visual, walk_blocks


def split_colours(blocks: Sequence[Block], errors: list[DmError]) -> tuple[tuple[Block, ...], dict[str, str]]:
    """Return the other blocks, and the colour of each series that the statements name. A later statement wins."""
    statements = [block for block in blocks if isinstance(block, Visual) and block.kind == "Colors"]
    others = tuple(block for block in blocks if not any(block is each for each in statements))
    for block in walk_blocks(others):
        if isinstance(block, Visual) and block.kind == "Colors":
            hint = "for one chart, write `palette = Colors(...)`"
            errors.append(DmError("`Colors` belongs at the top level of a program or of a page.", block.span, hint))
    return others, {name: colour for each in statements for name, colour in each.options["colours"].items()}
