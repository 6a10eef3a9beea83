"""The first and last period of a chart or a trend, where the data covers only a part of them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from dmgen.graph.result import ResultTooLarge
from dmgen.language.document import Visual
from dmgen.plan.gap_filling import GapFillSpec, gap_fill_spec
from dmgen.views.view import ViewContext
from dmgen.views.view_data import Dataset, JsonRow, json_row_converter

# MERGED: How a view's missing rows are added, in the form that pages carry.


def gap_filling(visual: Visual, feed: Dataset, stage: ViewContext) -> GapFillSpec:
    fields = feed.result.fields
    filling = gap_fill_spec(visual.options["gaps"], fields, partial(possible_values, feed), stage.results.queries.zone)
    filling["blank"] = list(json_row_converter(fields)([tuple(filling["blank"])])[0])
    return filling


def possible_values(feed: Dataset, position: int) -> list[Any]:
    """The values that a key column has in any state, with those of its type in the rows that the page merges."""
    found = [row[position] for rows in feed.all_states for row in rows]
    if merge := feed.result.merge:
        type_ = feed.result.fields[position].type
        alike = [at for at, field in enumerate(merge.fields) if field.type == type_]
        found += [row[at] for rows in feed.all_partial_states for row in rows for at in alike]
    return [value for value in dict.fromkeys(found) if value is not None]


def period_edges_dataset(visual: Visual, stage: ViewContext) -> Dataset | None:
    """The rows of the query that dmgen/library/visuals/edges.py makes. None if every period is complete."""
    if not (edges := visual.tables.get("edges")):
        return None
    # It reads the rows of every category, so it is published only where the view shows with all of them.
    ignored = visual.tables.get("trend", visual.tables["data"]).parameters - edges.parameters
    reach = stage.visible_states.with_inputs_at_all([each for each in ignored if each.kind != "one"])
    # With many thousands of options it can exceed a limit that the chart keeps to, which must not fail the build.
    with suppress(ResultTooLarge):
        feed = replace(stage, visible_states=reach).dataset(edges, visual.span)
        return feed if feed.merged_inputs or any(map(incomplete_periods, feed.all_states)) else None
    return None


def incomplete_periods(edges: Sequence[JsonRow]) -> list[str]:
    found = (period for row in edges for period, complete in (row[:2], row[2:]) if period != complete)
    return list(dict.fromkeys(found))
