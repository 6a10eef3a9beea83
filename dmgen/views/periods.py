"""Empty and incomplete periods on the time axis of a chart or a trend."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from dmgen.errors import ResultTooLarge
from dmgen.language.document import Visual
from dmgen.plan.gap_filling import GapFillSpec, gap_fill_spec
from dmgen.views.view import ViewContext
from dmgen.views.view_data import Dataset, JsonRow, json_row_converter


def gap_filling(visual: Visual, dataset: Dataset, context: ViewContext) -> GapFillSpec:
    """Return the rule that adds rows for a view's empty periods, in the JSON form that pages carry."""
    fields, zone = dataset.result.fields, context.results.queries.zone
    filling = gap_fill_spec(visual.options["gaps"], fields, partial(possible_values, dataset, context), zone)
    filling["blank"] = list(json_row_converter(fields)([tuple(filling["blank"])])[0])
    return filling


def possible_values(dataset: Dataset, context: ViewContext, position: int) -> list[Any]:
    """Return the values that a key column can have in any state, including those that only the page computes."""
    values = [row[position] for rows in dataset.all_states for row in rows]
    if dataset.result.query:
        field = dataset.result.fields[position]
        rows = context.results.possible_values(dataset.result, field.name, dataset.visible_keys)
        values += [value for (value,) in json_row_converter([field])(rows)]
    return [value for value in dict.fromkeys(values) if value is not None]


def period_edges_dataset(visual: Visual, context: ViewContext) -> Dataset | None:
    """Return the dataset that says whether the first and last period are complete, or None if they always are.

    Its plan comes from library/visuals/timeline.py.
    """
    if not (edges := visual.tables.get("edges")):
        return None
    # The query ignores some of the view's inputs, so it could reveal rows that an `if` hides. It is published only for
    # the states in which the view is still visible with those inputs at All.
    ignored = visual.tables.get("trend", visual.tables["data"]).parameters - edges.parameters
    visible_states = context.visible_states.with_inputs_at_all([each for each in ignored if each.kind != "one"])
    # With thousands of options it can exceed a limit that the chart itself does not. The chart then has no note.
    with suppress(ResultTooLarge):
        dataset = replace(context, visible_states=visible_states).dataset(edges, visual.span)
        return dataset if dataset.live_inputs or any(map(incomplete_periods, dataset.all_states)) else None
    return None


def incomplete_periods(edges: Sequence[JsonRow]) -> list[str]:
    """Return the incomplete periods. A row holds the first period, the first complete one, and the same for the end."""
    periods = (period for row in edges for period, complete in (row[:2], row[2:]) if period != complete)
    return list(dict.fromkeys(periods))
