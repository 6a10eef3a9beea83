"""A small line without axes, as values and grids show it. The page script's logic/sparkline.js is its twin."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from dmgen.plan.value_format import fraction_of_range


def sparkline_html(xs: Sequence[float | None], ys: Sequence[float | None], incomplete: Sequence[bool] = ()) -> str:
    """Draw a line through the points that have both coordinates. It is dashed next to those that are `incomplete`."""
    flagged = zip(xs, ys, incomplete or [False] * len(xs), strict=True)
    points = sorted((x, y, is_incomplete) for x, y, is_incomplete in flagged if x is not None and y is not None)
    paths = ""
    if len(points) > 1:
        left, right = (extreme(x for x in xs if x is not None) for extreme in (min, max))
        low, high = (extreme(y for _, y, _ in points) for extreme in (min, max))

        def vertex(x: float, y: float) -> str:
            down = int(95 - fraction_of_range(y, low, high) * 90) if high > low else 50
            return f"{int(fraction_of_range(x, left, right) * 1000)},{down}"

        vertices = [(vertex(x, y), is_incomplete) for x, y, is_incomplete in points]
        outline = "L".join(each for each, _ in vertices)
        solid = "L".join(each for each, is_incomplete in vertices if not is_incomplete)
        dashed = "".join(f"M{a[0]}L{b[0]}" for a, b in pairwise(vertices) if a[1] or b[1])
        paths = f'<path class="tint" d="M{outline}V100H0Z"></path>'
        paths += f'<path d="M{solid}"></path>' if solid else ""
        paths += f'<path class="incomplete" d="{dashed}"></path>' if dashed else ""
    return f'<svg class="trend" viewBox="0 0 1000 100" preserveAspectRatio="none" aria-hidden="true">{paths}</svg>'
