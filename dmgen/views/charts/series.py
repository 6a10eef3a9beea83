"""A chart's series: their colours, and their order in the legend and in stacks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from dmgen.graph.result import ParameterState
from dmgen.language.document import Visual
from dmgen.plan.value_format import label_formatter
from dmgen.views.charts.categories import Categories
from dmgen.views.charts.colours import SeriesGroup, choose_colours, series_group, theme_palette
from dmgen.views.charts.frame import GREY, MAX_SERIES, may_have_other_groups
from dmgen.views.charts.marks import with_palette
from dmgen.views.charts.titles import column_titles
from dmgen.views.columns import COUNT_COLUMN
from dmgen.views.view import ViewContext
from dmgen.views.view_data import Dataset

_NO_SERIES_OF_THEIR_OWN = ("Rule", "Comparison", "Map")
# In these, amounts are shades of one colour.
_SHADED_CHARTS = ("Calendar", "Heatmap", "Map", "Scatter")


class ChartSeries:
    """The series of a chart's layers. `channels` has the channel that gives each layer its series, if one does."""

    def __init__(
        self,
        layers: Sequence[Visual],
        datasets: Sequence[Dataset | None],
        channels: Sequence[str | None],
        context: ViewContext,
    ) -> None:
        self._context = context
        # The name of each column that is a series itself, by its title.
        self._column_series = column_series = _column_series(layers, channels, context)
        options = [with_palette(layer.options) for layer in layers]
        # A single colour is that of a layer with no series.
        triples = zip(options, layers, channels, strict=True)
        palettes = (each.get("colors") for each, layer, channel in triples if channel or _listed_columns(layer))
        self.palette: Sequence[str] | None = next(filter(None, palettes), None)
        named = {} if self.palette else dict(context.named_colours)
        named |= {name: colour for each in options for name, colour in each.get("named_colours", {}).items()}
        null_label = label_formatter(COUNT_COLUMN, context.locale)(None)
        # A sum goes by its own name, and by that of the column that it sums.
        aliases = [(title, each) for title, name in column_series.items() for each in (name.removeprefix("sum_"), name)]
        self._fixed = named | {title: named[name] for title, name in aliases if name in named}
        self._fixed[null_label] = named.get(null_label.rstrip("\u200b"), GREY)
        # Each layer's categories, and whether it is worth a query to find those that only the page computes.
        self._layers: list[tuple[Categories, bool]] = []
        for layer, dataset, channel in zip(layers, datasets, channels, strict=False):
            if channel and dataset:
                categories = Categories(layer, dataset, channel, context)
                self._layers.append((categories, bool(named or categories.order) or may_have_other_groups(dataset)))
        self._sorts_by_value = "color" in channels

    @property
    def computed_names(self) -> list[str]:
        """The series of the states that the build has computed."""
        states = (names for categories, _ in self._layers for names in categories.in_each_state)
        return list(dict.fromkeys([*(name for names in states for name in names), *self._column_series]))

    def groups(self) -> Iterator[SeriesGroup]:
        """Yield the series that appear together, in each state."""
        for names in self._name_lists():
            yield series_group(names, self._fixed)

    def colours(self) -> dict[str, str]:
        """Return the CSS colour of each series, in the order of the legend."""
        lists, theme = list(self._name_lists()), self._context.theme
        names = [name for each in lists for name in each]
        stored = (name for categories, with_stored in self._layers if with_stored for name in categories.stored())
        names += [name for name in stored if name in self._fixed]
        needs_defaults = not self.palette and not self._fixed.keys() >= set(names)
        known = {**(self._context.default_colours() if needs_defaults else {}), **self._fixed}
        groups = (series_group(each, known) for each in lists)
        known |= choose_colours(groups, self.palette or theme_palette(theme), theme)
        return {name: known[name] for name in self._in_order(names)}

    def on_page(self, state: ParameterState) -> set[str]:
        """Return the series of the page and the iteration that `state` names."""
        by_layer = (categories.on_page(state, with_stored=with_stored) for categories, with_stored in self._layers)
        return set(self._column_series).union(*by_layer)

    def _name_lists(self) -> Iterator[list[str]]:
        for categories, with_stored in self._layers:
            stored = categories.stored() if with_stored else []
            for names in (*categories.in_each_state, stored if len(stored) <= MAX_SERIES else ()):
                yield self._in_order([*names, *self._column_series])
        # The layers share a legend. Their states need not match, so the fullest of each stands for the others.
        fullest = (name for categories, _ in self._layers for names in categories.in_each_state[:1] for name in names)
        yield self._in_order([*fullest, *self._column_series])

    def _in_order(self, names: Sequence[str]) -> list[str]:
        return sorted(dict.fromkeys(names), key=lambda name: self._ranks.get(name, len(self._ranks)))

    @cached_property
    def _ranks(self) -> dict[str, int]:
        first: list[str] = []
        for categories, with_stored in self._layers:
            first += categories.order or ()
            first += categories.ascending(with_stored=with_stored) if self._sorts_by_value else ()
        return {name: rank for rank, name in enumerate(dict.fromkeys(first))}


def has_series(layer: Visual) -> bool:
    return bool(usual_series_channel(layer) or _listed_columns(layer))


def usual_series_channel(layer: Visual) -> str | None:
    """Return the channel that gives a built-in chart its series, which is known before its spec is made."""
    channel = {"Pie": "x", "Sankey": "source", "Calendar": "y"}.get(layer.kind, "color")
    if layer.kind == "VegaLite" or channel not in layer.options["channels"]:
        return None
    type_ = layer.tables["data"].refs[layer.options["channels"][channel][0]].type
    return None if layer.kind in _SHADED_CHARTS and (type_.is_number or type_.kind == "duration") else channel


def columns_are_series(layer: Visual, layers: Sequence[Visual]) -> bool:
    """Whether a layer's amounts are a series of their own, to tell them from those of the other layers."""
    plotted = [each for each in layers if each.kind not in _NO_SERIES_OF_THEIR_OWN]
    return (
        layer.kind not in _NO_SERIES_OF_THEIR_OWN and len(plotted) > 1 and "colors" not in with_palette(layer.options)
    )


def _listed_columns(layer: Visual) -> Sequence[str]:
    """Return the columns of a list for `x` or `y`."""
    return next((names for each in "xy" if len(names := layer.options["channels"].get(each, ())) > 1), ())


def _column_series(layers: Sequence[Visual], channels: Sequence[str | None], context: ViewContext) -> dict[str, str]:
    series: dict[str, str] = {}
    for layer in (layer for layer, channel in zip(layers, channels, strict=True) if not channel):
        titles = column_titles(layer, context.translate)
        own = layer.options["channels"].get("y", ()) if columns_are_series(layer, layers) else ()
        series |= {titles[name]: name for name in _listed_columns(layer) or own}
    return series
