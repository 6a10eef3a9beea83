"""The charts that summarise their rows in the engine, so that only bins, boxes and cells are published."""

from __future__ import annotations

from decimal import Decimal

from dmgen.language.document import Visual
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.library.bin_widths import Spreads, explicit_width, round_width
from dmgen.library.visuals.channels import Channels
from dmgen.library.visuals.options import AXIS_OPTIONS, STYLE_OPTIONS, merge_arguments
from dmgen.plan import exprs
from dmgen.plan.nodes import Apply, Expr, Literal, Measure, Uses
from dmgen.plan.types import DATE, FLOAT, INT, NULL

FUNCTIONS = FunctionGroup("Visualizations")
_DEFAULT_BINS = 30
# Enough for ages, or for the years of a century.
_MAX_UNBINNED_SPREAD = 150
_QUANTILES = {"q1": 0.25, "median": 0.5, "q3": 0.75}


@FUNCTIONS.add("Histogram", usage="table or column, x =, color =, facet =, bins =, step =, stack =, ...")
def histogram(call: Call, table: Argument, x: Argument | None = None, **named: Argument) -> Visual:
    """How many values of `x` fall in each bin. Bins have the width `step`, or a round one that makes at most about
    `bins` (30) of them from the rows shown. Give a `step` to keep the same bins whatever the inputs choose.

        Histogram(games:minutes, step = 60)
    """
    options = (*AXIS_OPTIONS, *STYLE_OPTIONS, "log", "stack", "bins", "step")
    chart = Channels(call, table.table(), merge_arguments(named, x=x), ("x", "color", "facet"), options)
    chart.fill_defaults("x")
    _bin(chart, "x", ("start", "end"))
    chart.add("y", "count", exprs.COUNT)
    chart.fill_defaults("x", "x2")
    return chart.visual()


@FUNCTIONS.add("Heatmap", usage="table, x =, y =, color =, labels =, bins =, ...")
def heatmap(
    call: Call, table: Argument, x: Argument | None = None, y: Argument | None = None, **named: Argument
) -> Visual:
    """A cell for each `x` and `y`, shaded by `color`: the third column of a table that has three, or else the number of
    rows. Numbers with fractions, and whole ones that range over more than 150, are put in `bins`.

        Heatmap(games, x = :level, y = :genome, color = Mean(:score))
    """
    options = (*AXIS_OPTIONS, *STYLE_OPTIONS, "log", "labels", "bins", "color_title")
    chart = Channels(call, table.table(), merge_arguments(named, x=x, y=y), ("x", "y", "color", "tooltip"), options)
    chart.fill_defaults("x", "y")
    spare = [(name, ref) for name, ref in chart.table.refs.items() if ref not in chart.columns.values()]
    if "color" not in chart.names:
        is_summary = len(chart.table.fields) == 3 and len(spare) == 1 and spare[0][1].type.is_number
        chart.add("color", *(spare[0] if is_summary else ("count", exprs.COUNT)))
    if chart.expr("color").uses & Uses.AGGREGATE:
        for channel in "xy":
            name, type_ = chart.names[channel][0], chart.expr(channel).type
            unbinned = _MAX_UNBINNED_SPREAD if type_ == INT and "bins" not in named else 0
            if type_.is_number and (not unbinned or _largest_spread(chart, channel) > unbinned):
                _bin(chart, channel, (name, f"{name}_end"), unbinned)
    chart.fill_defaults("x", "y")
    return chart.visual("color")


@FUNCTIONS.add("Calendar", usage="table, x =, y =, ...")
def calendar(
    call: Call, table: Argument, x: Argument | None = None, y: Argument | None = None, **named: Argument
) -> Visual:
    """A square for each day of `x`, shaded by `y` (or `color`), with a row of weeks for each year.

    Calendar(games, x = :played, y = Count())
    """
    renamed = {name.replace("color", "y"): argument for name, argument in merge_arguments(named, x=x, y=y).items()}
    chart = Channels(call, table.table(), renamed, ("x", "y", "tooltip"), (*STYLE_OPTIONS, "log", "y_title"))
    chart.fill_defaults("x", "y", counted="y")
    chart.require("x", DATE)
    chart.columns[chart.names["x"][0]] = exprs.truncate(chart.expr("x"), "day")
    return chart.visual()


@FUNCTIONS.add("Box", usage="table, x =, y =, horizontal =, ...")
def box(call: Call, table: Argument, x: Argument | None = None, y: Argument | None = None, **named: Argument) -> Visual:
    """For each `x`, a box from the first to the third quartile of `y`, a line at its median, and whiskers out to its
    least and greatest values.

        Box(games, x = :genome, y = :minutes)
    """
    options = (*AXIS_OPTIONS, *STYLE_OPTIONS, "log", "horizontal")
    chart = Channels(call, table.table(), merge_arguments(named, x=x, y=y), ("x", "y"), options)
    if len(chart.table.fields) == 1 and not chart.names:
        chart.add("x", "group", exprs.text(call.host.translate("All")))
    chart.fill_defaults("x", "y")
    if chart.expr("x").type.is_number and not chart.expr("y").type.is_number:
        chart.names |= {"x": chart.names["y"], "y": chart.names["x"]}
        chart.options["horizontal"] = True
    values = _take_numbers(chart, "y")
    low, high = exprs.min_and_max(values)
    chart.add("min", "min", low)
    for name, fraction in _QUANTILES.items():
        chart.add("y" if name == "median" else name, name, Measure("quantile", (values,), FLOAT, detail=fraction))
    chart.add("max", "max", high)
    chart.add("tooltip", "count", exprs.COUNT)
    return chart.visual()


def _take_numbers(chart: Channels, channel: str) -> Expr:
    """Remove a channel from the chart and return its values, to be summarised. Rows with no value are dropped."""
    if chart.expr(channel).type == NULL:
        chart.require(channel)
    values, name = chart.expr(channel), chart.names.pop(channel)[0]
    if not values.type.is_number or values.uses & Uses.AGGREGATE:
        hint = "count dates with `Bar(table, x = Month(:day), y = Count())`" if values.type.is_temporal else None
        raise chart.call.error(f"`{chart.call.name}` needs a number in each row, but `{name}` does not give one.", hint)
    if not any(name in names for names in chart.names.values()):
        del chart.columns[name]
    chart.options["subject"] = name
    present = [exprs.is_not_null(values)]
    if values.type == FLOAT:
        present = [exprs.predicate(op, values, Literal(bound, FLOAT)) for op, bound in (("gt", -1e300), ("lt", 1e300))]
    chart.require_value(name, exprs.all_of(present))
    return values


def _largest_spread(chart: Channels, channel: str) -> float:
    values = chart.expr(channel)
    return 0 if values.uses & Uses.AGGREGATE else Spreads(chart.call, chart.table, values).largest


def _bin(chart: Channels, channel: str, names: tuple[str, str], unbinned: int = 0) -> None:
    """Replace a channel with the ends of its bin. Up to a spread of `unbinned`, each integer has its own bin."""
    max_bins = chart.named["bins"].count(1) if "bins" in chart.named else _DEFAULT_BINS
    values = _take_numbers(chart, channel)

    def choose(spread: float) -> Decimal:
        return round_width(spread, max_bins, values.type) if spread > unbinned else Decimal(1)

    if step := chart.named.get("step"):
        width: Expr = explicit_width(step)
        start: Expr = Apply("bin", (values, width), width.type)
    else:
        start, width = Spreads(chart.call, chart.table, values, chart.columns.values()).bins(choose)
    chart.add(channel, names[0], start)
    chart.add(f"{channel}2", names[1], Apply("add", (start, width), width.type))
