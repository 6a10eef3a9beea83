"""Arranges a page's blocks: it moves inputs to where `Inputs` places them, and puts side panels beside the rest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from dmgen.errors import DmError
from dmgen.language.document import Block, Conditional, Input, Repeat, Visual, walk_blocks


def arranged(blocks: Sequence[Block]) -> Sequence[Block]:
    """Return the blocks with each input once, where it is to stand, and with a "PanelFrame" around each side panel."""
    if not (_of_kind("Inputs", walk_blocks(blocks)) or _of_kind("SidePanel", walk_blocks(blocks))):
        return blocks
    # An input of the side panel that all pages share is among the program's inputs too.
    counts = Counter(block.name for block in walk_blocks(blocks) if isinstance(block, Input))
    blocks = [block for block in blocks if not (isinstance(block, Input) and counts[block.name] > 1)]
    placements = _of_kind("Inputs", walk_blocks(blocks))
    declared = {block.parameter: block for block in walk_blocks(blocks) if isinstance(block, Input)}
    _require_one_place(blocks, placements)
    for placement in placements:
        for missing in (each for each in placement.options["inputs"] if each not in declared):
            hint = "to share it among pages, declare it outside them and outside any layout"
            raise DmError(f"The input `{missing.name}` is not on this page.", placement.span, hint)
    moved = {each.name for placement in placements for each in placement.options["inputs"]}
    loose = [block for block in blocks if isinstance(block, Input) and block.name not in moved]
    if any(not placement.options["inputs"] for placement in placements):
        moved |= {each.name for each in loose}

    def arrange(siblings: Iterable[Block], parent: str = "") -> tuple[Block, ...]:
        result: list[Block] = []
        for block in siblings:
            if isinstance(block, Visual) and block.kind == "Inputs":
                result += [declared[each] for each in block.options["inputs"]] or loose
            elif isinstance(block, Visual):
                result.append(replace(block, children=arrange(block.children, block.kind)))
            elif isinstance(block, Conditional):
                result.append(
                    replace(block, then=arrange(block.then, parent), otherwise=arrange(block.otherwise, parent))
                )
            elif isinstance(block, Repeat):
                result.append(replace(block, body=arrange(block.body, parent)))
            elif not (isinstance(block, Input) and block.name in moved):
                result.append(block)
        return _with_panel_frame(result, parent)

    return arrange(blocks)


def _of_kind(kind: str, blocks: Iterable[Block]) -> list[Visual]:
    return [block for block in blocks if isinstance(block, Visual) and block.kind == kind]


def _require_one_place(blocks: Sequence[Block], placements: Sequence[Visual]) -> None:
    """Raise if a control would be on the page more than once."""
    for loop in (block for block in walk_blocks(blocks) if isinstance(block, Repeat)):
        for placement in _of_kind("Inputs", walk_blocks(loop.body)):
            raise DmError("`Inputs` is not allowed inside `for`.", placement.span, "place them before the loop")
    first: dict[str, Visual] = {}
    for placement in placements:
        for name in [f"The input `{each.name}`" for each in placement.options["inputs"]] or ["`Inputs()`"]:
            if name in first:
                hint = f"an input has one control; the other place is at {first[name].span}"
                raise DmError(f"{name} is placed twice on this page.", placement.span, hint)
            first[name] = placement


def _with_panel_frame(siblings: Sequence[Block], parent: str) -> tuple[Block, ...]:
    """Join the side panels among these blocks as one, and put the other blocks in a column beside it."""
    if not (panels := _of_kind("SidePanel", siblings)):
        return tuple(siblings)
    first, *later = panels
    if parent in ("Row", "Tabs", "SidePanel"):
        hint = "put it in a page, a `Tab`, a `Card` or a `Column`, beside whose other blocks it then stands"
        raise DmError(f"A `SidePanel` cannot be directly inside `{parent}`.", first.span, hint)
    rest = tuple(block for block in siblings if not any(block is panel for panel in panels))
    content = (*first.children, *(replace(panel, kind="Column") for panel in later if panel.children))
    if not content:
        return rest
    cells = (replace(first, children=content), Visual("Column", first.span, children=rest))
    return (Visual("PanelFrame", first.span, children=cells),)
