"""The rows that one layer of a chart draws in a state, and what the note under the chart says about the rest."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from dmgen.language.document import Visual
from dmgen.plan.gaps import with_gaps_filled
from dmgen.steering.answer import ParameterState
from dmgen.views.charts.frame import Frame
from dmgen.views.charts.omissions import COUNT_COLUMN, apply_omissions, dropped_rows_note, omission_rules
from dmgen.views.columns import default_title
from dmgen.views.feed import Dataset
from dmgen.views.filling import gap_filling
from dmgen.views.incomplete import incomplete_periods
from dmgen.views.readable import display_formatter
from dmgen.views.view import ViewContext
from dmgen.views.wire import JsonRow


class DrawnRows(NamedTuple):
    rows: Sequence[JsonRow]
    # For each row, whether its period is incomplete.
    incomplete: Sequence[bool]
    notes: Sequence[str]


class LayerData:
    def __init__(self, layer: Visual, feed: Dataset, frame: Frame, stage: ViewContext) -> None:
        self.dataset, self._frame = feed, frame
        # The categories of a Layer are those of its bars, which have none for an empty period.
        self.filling = (
            gap_filling(layer, feed, stage) if layer.options.get("gaps") and not frame.has_category_x else None
        )
        self._omissions = omission_rules(frame)
        self._edges = frame.period_edges
        self._period_column = frame.channels["y" if frame.measure_channel == "x" else "x"][0] if self._edges else 0
        self._dropped = {
            default_title(role.removeprefix("dropped ")): stage.dataset(plan, layer.span)
            for role, plan in layer.tables.items()
            if role.startswith("dropped ")
        }
        # A chart is drawn early and then written, both times from the same rows.
        self._cached: tuple[Sequence[JsonRow], DrawnRows] | None = None
        # What only the note and the marks' style need.
        self.auxiliary_datasets = [*self._dropped.values(), *([self._edges] if self._edges else [])]

    def script_options(self, feeds: Sequence[Dataset]) -> dict[str, Any]:
        """What the page script needs to do the same. It finds the side feeds by their positions in `feeds`."""
        return {
            "omissions": self._omissions,
            "noun": self._frame.mark_name,
            "count": COUNT_COLUMN,
            "totals": self._frame.additive_columns,
            "dropped": [(feeds.index(feed), title) for title, feed in self._dropped.items()],
            "edges": self._edges and feeds.index(self._edges),
            "axis": self._period_column,
        }

    def rows_in_state(self, state: ParameterState) -> DrawnRows:
        rows, _, notes = self.prepare_rows(self.dataset.rows(state))
        counts = ((row[0], title) for title, feed in self._dropped.items() for row in feed.rows(state))
        notes = [*notes, *(dropped_rows_note(count, title, self._frame) for count, title in counts if count)]
        periods = incomplete_periods(self._edges.rows(state)) if self._edges else []
        if incomplete := [period for period in periods if any(row[self._period_column] == period for row in rows)]:
            column = self.dataset.columns[self._period_column]
            names = " and ".join(map(display_formatter(column, self._frame.locale), incomplete))
            notes.append(f"Incomplete {column['grain']}{'s' * (len(incomplete) > 1)}: {names}.")
        return DrawnRows(rows, [row[self._period_column] in incomplete for row in rows], notes)

    def prepare_rows(self, rows: Sequence[JsonRow]) -> DrawnRows:
        if self._cached is None or self._cached[0] is not rows:
            shown, notes = apply_omissions(with_gaps_filled(rows, self.filling), self._omissions, self._frame)
            self._cached = rows, DrawnRows(shown, [False] * len(shown), notes)
        return self._cached[1]
