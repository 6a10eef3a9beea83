"""The layers of a chart: the dataset, Frame and spec of each, and the rows that it draws in a state.

A chart that is not a `Layer` has one layer.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from dmgen.errors import DmError, error_location
from dmgen.graph.result import ParameterState
from dmgen.language.document import Visual
from dmgen.library.visuals.channels import ChartLink
from dmgen.plan.exprs import TRUE
from dmgen.plan.gap_filling import with_gaps_filled
from dmgen.plan.steps import keep_columns, select
from dmgen.plan.value_format import display_formatter, label_formatter
from dmgen.views.charts import bars, heatmaps, lines, maps, proportions, sankey, scatter, vega_lite
from dmgen.views.charts.axes import Spec
from dmgen.views.charts.frame import Frame, may_have_other_groups
from dmgen.views.charts.marks import with_palette
from dmgen.views.charts.omissions import apply_omissions, dropped_rows_note, omission_rules, without_dropped_rows
from dmgen.views.charts.ordering import ordered_columns
from dmgen.views.charts.series import columns_are_series
from dmgen.views.charts.titles import column_titles
from dmgen.views.charts.wording import incomplete_sentences, mark_counts
from dmgen.views.columns import COUNT_COLUMN, default_title, describe_column
from dmgen.views.compared_rows import ComparedRows
from dmgen.views.control import option_key
from dmgen.views.date_grains import display_dates_as_periods
from dmgen.views.links import ResolvedLink, resolve_link
from dmgen.views.periods import gap_filling, incomplete_periods, period_edges_dataset, possible_values
from dmgen.views.view import ViewContext
from dmgen.views.view_data import Dataset, JsonRow
from dmgen.views.words import fill_in

# The function that makes the spec of each built-in kind of chart.
_SPEC_FUNCTIONS = {
    "Area": lines.area,
    "Bar": bars.bar,
    "Box": bars.box,
    "Calendar": heatmaps.calendar,
    "Comparison": lines.comparison,
    "Funnel": proportions.funnel,
    "Heatmap": heatmaps.heatmap,
    "Histogram": bars.histogram,
    "Line": lines.line,
    "Map": maps.map_,
    "Pie": proportions.pie,
    "Rule": lines.rule,
    "Sankey": sankey.sankey,
    "Scatter": scatter.scatter,
    "VegaLite": vega_lite.vega_lite,
}


class DrawnRows(NamedTuple):
    """The rows that a layer draws in one state, and the sentences for the note under the chart."""

    rows: Sequence[JsonRow]
    # For each row, whether its period is incomplete.
    incomplete: Sequence[bool]
    notes: Sequence[str]


class LayerData:
    """Prepares a layer's rows for drawing: it fills empty periods and takes out the rows that cannot be drawn."""

    def __init__(self, layer: Visual, dataset: Dataset, frame: Frame, context: ViewContext) -> None:
        self.dataset, self._frame = dataset, frame
        # A categorical x axis comes from the bars of the Layer, and has no slot for an empty period.
        fills_gaps = layer.options.get("gaps") and not frame.has_category_x
        self.filling = gap_filling(layer, dataset, context) if fills_gaps else None
        self._omissions = omission_rules(frame)
        link: ChartLink | None = layer.options.get("link")
        self._link = _resolved_link(link, dataset, context) if link else None
        self._column_count = link.column_count if link else len(dataset.columns)
        self._edges = frame.period_edges
        self._period_column = frame.channels["y" if frame.measure_channel == "x" else "x"][0] if self._edges else 0
        grain = dataset.columns[self._period_column]["grain"] if self._edges else None
        self._incomplete_sentences: Sequence[str] = incomplete_sentences(grain, frame.translate) if grain else ()
        # For each column of a summary, the count of the rows that were left out because it is null.
        self._dropped = {
            default_title(role.removeprefix("dropped ")): context.dataset(plan, layer.span)
            for role, plan in layer.tables.items()
            if role.startswith("dropped ")
        }
        # A chart is drawn early and rendered later, both times from the same rows.
        self._cached: tuple[Sequence[JsonRow], DrawnRows] | None = None
        # These serve only the note and the style of the marks.
        self.auxiliary_datasets = [*self._dropped.values(), *([self._edges] if self._edges else [])]
        self._overlay = ComparedRows(layer, dataset, self.filling, context) if layer.kind == "Comparison" else None
        self.auxiliary_datasets += self._overlay.datasets if self._overlay else []

    def script_options(self, datasets: Sequence[Dataset]) -> dict[str, Any]:
        """Return the layer's options for the page script, which finds a dataset by its index in `datasets`."""
        return {
            "hover": self._frame.hover,
            "select": _selection_options(self._frame),
            "link": self._link,
            "columnCount": self._column_count,
            "drill": bool(self._frame.options.get("drill")),
            "ordered": ordered_columns(self._frame),
            "isAnnotation": self._frame.is_annotation,
            "omissions": self._omissions,
            "markCounts": mark_counts(self._frame.mark_name, self._frame.translate),
            "count": COUNT_COLUMN,
            "totals": self._frame.additive_columns,
            "dropped": [(datasets.index(dataset), title) for title, dataset in self._dropped.items()],
            "edges": self._edges and datasets.index(self._edges),
            "axis": self._period_column,
            "overlay": self._overlay and self._overlay.script_options(datasets),
            "incomplete": self._incomplete_sentences,
        }

    def rows_in_state(self, state: ParameterState) -> DrawnRows:
        """Return the rows to draw in a state, with the notes about omitted rows and incomplete periods."""
        if self._overlay:
            moved, about = self._overlay.rows(state)
            drawn, omitted = apply_omissions(moved, self._omissions, self._frame)
            return DrawnRows(drawn, [False] * len(drawn), [*about, *omitted])
        rows, _, notes = self.prepare_rows(self.dataset.rows(state))
        counts = ((row[0], title) for title, dataset in self._dropped.items() for row in dataset.rows(state))
        notes = [*notes, *(dropped_rows_note(count, title, self._frame) for count, title in counts if count)]
        periods = incomplete_periods(self._edges.rows(state)) if self._edges else []
        if incomplete := [period for period in periods if any(row[self._period_column] == period for row in rows)]:
            column = self.dataset.columns[self._period_column]
            names = list(map(display_formatter(column, self._frame.locale), incomplete))
            notes.append(fill_in(self._incomplete_sentences[len(names) > 1], first=names[0], last=names[-1]))
        return DrawnRows(rows, [row[self._period_column] in incomplete for row in rows], notes)

    def prepare_rows(self, rows: Sequence[JsonRow]) -> DrawnRows:
        """Fill the empty periods of some rows, and apply the omission rules."""
        if self._cached is None or self._cached[0] is not rows:
            drawn, notes = apply_omissions(with_gaps_filled(rows, self.filling), self._omissions, self._frame)
            self._cached = rows, DrawnRows(drawn, [False] * len(drawn), notes)
        return self._cached[1]


def chart_layers(chart: Visual) -> list[Visual]:
    """Return a chart's layers. Those of a Layer know each other's amounts, whose titles tell them apart."""
    if chart.kind != "Layer":
        return [chart]
    layers = [each for each in chart.children if isinstance(each, Visual)]
    amounts = [name for each in layers if each.kind != "Rule" for name in each.options["channels"].get("y", ())]
    return [replace(each, options={**each.options, "other_amounts": amounts}) for each in layers]


def without_unused_columns(layer: Visual, context: ViewContext) -> Visual:
    """Reduce a VegaLite layer's table to the columns that its spec names, each as a channel of that name."""
    if layer.kind != "VegaLite":
        return layer
    table = layer.tables["data"]
    spec = vega_lite.load_spec(layer.options, lambda path: context.read_file(path, layer.span))
    names = vega_lite.columns_used(spec, list(table.refs))
    # A spec that only counts rows needs no column, but a table needs one.
    plan = keep_columns(table, names) if names else select(table, {"row": TRUE})
    options = {**layer.options, "channels": {name: (name,) for name in names}}
    return replace(layer, tables={"data": plan}, options=options)


def layer_dataset(layer: Visual, context: ViewContext) -> Dataset:
    plan, options, channels = layer.tables["data"], layer.options, layer.options["channels"].items()
    formats = {name: options.get(f"{channel}_format") for channel, names in channels for name in names}
    titles = column_titles(layer, context.translate)
    columns = [describe_column(field, titles[field.name], formats.get(field.name)) for field in plan.fields]
    dataset = context.dataset(plan, layer.span, columns)
    if layer.kind not in ("Calendar", "Rule", "VegaLite"):
        display_dates_as_periods(dataset, context)
    return dataset


def layer_frame(layer: Visual, dataset: Dataset, index: int, context: ViewContext) -> Frame:
    names = [column["name"] for column in dataset.columns]
    channels = {channel: [names.index(name) for name in each] for channel, each in layer.options["channels"].items()}

    def possible_labels(channel: str) -> list[str]:
        position = channels[channel][0]
        return list(
            map(label_formatter(dataset.columns[position], context.locale), possible_values(dataset, context, position))
        )

    return Frame(
        data={"name": f"rows{index}"},
        columns=dataset.columns,
        channels=channels,
        options=with_palette(layer.options),
        states=sorted(dataset.all_states, key=len, reverse=True),
        locale=context.locale,
        translate=context.translate,
        accent=context.theme.colours[0],
        read_file=lambda path: context.read_file(path, layer.span),
        possible_labels=possible_labels,
        has_live_states=bool(dataset.live_inputs),
        may_have_other_groups=may_have_other_groups(dataset),
        period_edges=period_edges_dataset(layer, context),
    )


def layer_spec(layer: Visual, frame: Frame) -> Spec:
    """Return the spec of one layer, with scales and legends that cover only the rows that it draws."""
    make_spec: Callable[[Frame], Spec] = layer.options.get("custom_function") or _SPEC_FUNCTIONS[layer.kind]
    with error_location(layer.span):
        spec = make_spec(frame)
        # The encodings decide which rows cannot be drawn. If there are any, the spec is made again without them.
        if (states := without_dropped_rows(frame)) is not None:
            frame.states, frame.fields, frame.omission_rules, frame.shade_channel = states, {}, [], None
            spec = make_spec(frame)
    return spec


def align_layers(layers: Sequence[Visual], frames: Sequence[Frame]) -> None:
    """Make the frames of a Layer agree: x is categorical in all if it is in any bar chart, and each is a series."""
    if layers[0].kind == "Map":
        return
    pairs = zip(layers, frames, strict=True)
    plotted = [(layer, frame) for layer, frame in pairs if layer.kind not in ("Rule", "Comparison")]
    is_categorical = any(bars.has_categories_on_x(frame) for layer, frame in plotted if layer.kind == "Bar")
    x_is_time = {frame.is_time("x") for frame in frames if frame.has("x")}
    if len(x_is_time) > 1:
        raise DmError("The layers of a chart share `x`, so it must hold dates in all of them or in none.")
    for layer, frame in zip(layers, frames, strict=True):
        frame.has_category_x, frame.is_annotation = is_categorical, bool(plotted) and layer.kind == "Rule"
        frame.columns_are_series = columns_are_series(layer, layers)
        frame.shared_x_data = [each.data["name"] for each in frames if each.has("x")]
        # Only their titles say which of two y axes is which.
        frame.heading = "" if any(each.options.get("axis") == "right" for each in frames) else frame.heading


def _resolved_link(link: ChartLink, dataset: Dataset, context: ViewContext) -> ResolvedLink:
    """Check that each mark has one link, and that it leads somewhere."""
    states = dataset.all_states
    if (keys := link.keys) is not None and any(
        len({tuple(row[index] for index in keys) for row in rows}) < len(rows) for rows in states
    ):
        names = " and ".join(f"`{column['name']}`" for column in dataset.columns[link.column_count :])
        hint = "use the columns that the chart shows, or an aggregate such as `Min(:id)`"
        raise DmError(f"A mark of this chart has rows with different {names}, so it has no one link.", link.span, hint)
    rows = (row for each in states for row in each)
    return resolve_link(link.parts, dataset.columns, rows, context.folder, context.link_targets, link.span)


def _selection_options(frame: Frame) -> Spec | None:
    """Return what the page script needs to set an input from a click or a drag, if the chart has `select`."""
    if "select" not in frame.options:
        return None
    name, channel = frame.options["select"]
    end = frame.channels.get(f"{channel}2")
    return {"input": name, "column": frame.channels[channel][0], "end": end[0] if end else None, "along": channel}


def mark_flags(frame: Frame, drawn: DrawnRows, selected: Mapping[str, Sequence[str]]) -> list[dict[str, bool]]:
    """Return each row's flags: `off` if the chart's input selects other rows, `partial` if its period is incomplete."""
    name, channel = frame.options.get("select", (None, None))
    keys = selected.get(name, ())

    def is_unselected(row: JsonRow) -> bool:
        return bool(keys) and option_key(row[frame.channels[channel][0]], frame.column(channel)) not in keys

    rows = zip(drawn.rows, drawn.incomplete, strict=True)
    return [{"off": is_unselected(row), "partial": is_incomplete} for row, is_incomplete in rows]
