"""The first and last period of a chart or a trend, where the data covers only a part of them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from dmgen.errors import DmError
from dmgen.language.document import Visual
from dmgen.views.feed import Dataset
from dmgen.views.view import ViewContext
from dmgen.views.wire import JsonRow


def period_edges_dataset(visual: Visual, stage: ViewContext) -> Dataset | None:
    """The rows of the query that dmgen/library/visuals/edges.py makes. None if every period is complete."""
    if not (edges := visual.tables.get("edges")):
        return None
    # It reads the rows of every category, so it is published only where the view shows with all of them.
    ignored = visual.tables.get("trend", visual.tables["data"]).parameters - edges.parameters
    reach = stage.visible_states.with_inputs_at_all([each for each in ignored if each.kind != "one"])
    # With many thousands of options it can exceed a limit that the chart keeps to, which must not fail the build.
    with suppress(DmError):
        feed = replace(stage, visible_states=reach).dataset(edges, visual.span)
        return feed if feed.merged_inputs or any(map(incomplete_periods, feed.all_states)) else None
    return None


def incomplete_periods(edges: Sequence[JsonRow]) -> list[str]:
    found = (period for row in edges for period, complete in (row[:2], row[2:]) if period != complete)
    return list(dict.fromkeys(found))
