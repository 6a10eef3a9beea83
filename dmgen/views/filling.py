"""How a view's missing rows are added, in the form that pages carry."""

from __future__ import annotations

from functools import partial
from typing import Any

from dmgen.language.document import Visual
from dmgen.plan.gaps import GapFillSpec, gap_fill_spec
from dmgen.views.feed import Dataset
from dmgen.views.view import ViewContext
from dmgen.views.wire import json_row_converter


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
