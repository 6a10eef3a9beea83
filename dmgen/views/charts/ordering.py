"""Puts a chart's categories in an explicit order. The page script's logic/marks.js does the same for other states."""

from __future__ import annotations

from collections.abc import Sequence

from dmgen.errors import DmError
from dmgen.graph.result import ParameterState
from dmgen.language.document import Visual
from dmgen.plan.value_format import label_formatter
from dmgen.views.charts.categories import Categories
from dmgen.views.charts.frame import Frame
from dmgen.views.view import ViewContext
from dmgen.views.view_data import Dataset, JsonRow

# The channels that place categories. series.py orders those that are colours.
_CHANNELS = ("x", "y", "facet")


class ChartOrder:
    """The order of the categories on each axis and among the facets. The layers of a chart share it."""

    def __init__(self, layers: Sequence[Visual], datasets: Sequence[Dataset], context: ViewContext) -> None:
        self._categories: dict[str, list[Categories]] = {}
        # For each channel that has an order, the position of each label that it lists.
        self._ranks: dict[str, dict[str, int]] = {}
        for channel in _CHANNELS:
            categories = [
                Categories(layer, dataset, channel, context)
                for layer, dataset in zip(layers, datasets, strict=False)
                if layer.kind != "VegaLite" and channel in layer.options["channels"]
            ]
            if any(each.order is not None for each in categories):
                labels = dict.fromkeys(label for each in categories for label in each.order or ())
                self._categories[channel] = categories
                self._ranks[channel] = {label: rank for rank, label in enumerate(labels)}

    @property
    def channels(self) -> list[str]:
        return list(self._ranks)

    def on_page(self, state: ParameterState) -> dict[str, list[str]]:
        """Return each channel's order, for the labels of the page and the iteration that `state` names."""
        orders = {}
        for channel, ranks in self._ranks.items():
            labels = set[str]().union(*(each.on_page(state, with_stored=True) for each in self._categories[channel]))
            orders[channel] = sorted(labels & ranks.keys(), key=ranks.__getitem__)
        return orders

    def sorted_positions(self, frame: Frame, rows: Sequence[JsonRow]) -> list[tuple[int, dict[str, int]]]:
        """Return the positions of the rows in the order in which they are drawn, each with its ranks."""
        return sorted(enumerate(self._row_ranks(frame, rows)), key=lambda each: next(iter(each[1].values()), 0))

    def _row_ranks(self, frame: Frame, rows: Sequence[JsonRow]) -> list[dict[str, int]]:
        """Return the field `CHANNEL_rank` of each row's marks. Labels that are not listed follow, as they appear."""
        fields: list[dict[str, int]] = [{} for _ in rows]
        for channel, position in ordered_columns(frame):
            label, ranks = label_formatter(frame.columns[position], frame.locale), self._ranks[channel]
            unlisted: dict[str, int] = {}
            for row, of_row in zip(rows, fields, strict=True):
                name = label(row[position])
                rank = ranks[name] if name in ranks else unlisted.setdefault(name, len(ranks) + len(unlisted))
                of_row[f"{channel}_rank"] = rank
        return fields


def ordered_columns(frame: Frame) -> list[tuple[str, int]]:
    """Return each of a layer's channels that has an order, with its column. The rows are sorted by the first."""
    return [(channel, frame.channels[channel][0]) for channel in frame.ordered_channels if frame.has(channel)]


def require_categories(frame: Frame) -> None:
    """Raise if the author gave an order to a channel that the frame's spec does not show as categories."""
    labelled = {channel for channel, use in frame.fields.values() if use == "label"}
    for channel, order in frame.options.get("orders", {}).items():
        if channel not in labelled:
            message = f"`{frame.column(channel)['name']}` is on a scale of amounts or dates here, so it takes no order."
            raise DmError(message, order.span, "make it text with `Format` or `ToText`")
