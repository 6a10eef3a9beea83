"""The charts that summarise their rows, which the engine does: only bins, boxes and cells are published."""

from __future__ import annotations

from decimal import Decimal

from dmgen.language.document import Visual
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.library.bin_widths import Spreads, explicit_width, round_width
from dmgen.library.visuals.channels import Channels, merge_arguments
from dmgen.library.visuals.options import AXIS_OPTIONS, STYLE_OPTIONS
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
    shown = Channels(call, table.table(), merge_arguments(named, x=x), ("x", "color", "facet"), options)
    shown.fill_defaults("x")
    _bin(shown, "x", ("start", "end"), named["bins"].count(1) if "bins" in named else _DEFAULT_BINS, named.get("step"))
    shown.add("y", "count", exprs.COUNT)
    shown.fill_defaults("x", "x2")
    return shown.visual()


@FUNCTIONS.add("Heatmap", usage="table, x =, y =, color =, labels =, bins =, ...")
def heatmap(
    call: Call, table: Argument, x: Argument | None = None, y: Argument | None = None, **named: Argument
) -> Visual:
    """A cell for each `x` and `y`, shaded by `color`: the third column of a table that has three, or else the number of
    rows. Numbers with fractions, and whole ones that range over more than 150, are put in `bins`.

        Heatmap(games, x = :level, y = :genome, color = Mean(:score))
    """
    options = (*AXIS_OPTIONS, *STYLE_OPTIONS, "log", "labels", "bins", "color_title")
    shown = Channels(call, table.table(), merge_arguments(named, x=x, y=y), ("x", "y", "color", "tooltip"), options)
    shown.fill_defaults("x", "y")
    spare = [(name, ref) for name, ref in shown.table.refs.items() if ref not in shown.columns.values()]
    if "color" not in shown.names:
        is_summary = len(shown.table.fields) == 3 and len(spare) == 1 and spare[0][1].type.is_number
        shown.add("color", *(spare[0] if is_summary else ("count", exprs.COUNT)))
    if shown.expr("color").uses & Uses.AGGREGATE:
        for channel in "xy":
            name, type_ = shown.names[channel][0], shown.expr(channel).type
            unbinned = _MAX_UNBINNED_SPREAD if type_ == INT and "bins" not in named else 0
            if type_.is_number and (not unbinned or _largest_spread(shown, channel) > unbinned):
                most = named["bins"].count(1) if "bins" in named else _DEFAULT_BINS
                _bin(shown, channel, (name, f"{name}_end"), most, unbinned=unbinned)
    shown.fill_defaults("x", "y")
    return shown.visual("color")


@FUNCTIONS.add("Calendar", usage="table, x =, y =, ...")
def calendar(
    call: Call, table: Argument, x: Argument | None = None, y: Argument | None = None, **named: Argument
) -> Visual:
    """A square for each day of `x`, shaded by `y` (or `color`), with a row of weeks for each year.

    Calendar(games, x = :played, y = Count())
    """
    spoken = {name.replace("color", "y"): argument for name, argument in merge_arguments(named, x=x, y=y).items()}
    shown = Channels(call, table.table(), spoken, ("x", "y", "tooltip"), (*STYLE_OPTIONS, "log", "y_title"))
    shown.fill_defaults("x", "y", counted="y")
    shown.require("x", DATE)
    shown.columns[shown.names["x"][0]] = exprs.truncate(shown.expr("x"), "day")
    return shown.visual()


@FUNCTIONS.add("Box", usage="table, x =, y =, horizontal =, ...")
def box(call: Call, table: Argument, x: Argument | None = None, y: Argument | None = None, **named: Argument) -> Visual:
    """For each `x`, a box from the first to the third quartile of `y`, a line at its median, and whiskers out to its
    least and greatest values.

        Box(games, x = :genome, y = :minutes)
    """
    options = (*AXIS_OPTIONS, *STYLE_OPTIONS, "log", "horizontal")
    shown = Channels(call, table.table(), merge_arguments(named, x=x, y=y), ("x", "y"), options)
    if len(shown.table.fields) == 1 and not shown.names:
        shown.add("x", "group", exprs.text("All"))
    shown.fill_defaults("x", "y")
    if shown.expr("x").type.is_number and not shown.expr("y").type.is_number:
        shown.names |= {"x": shown.names["y"], "y": shown.names["x"]}
        shown.options["horizontal"] = True
    values = _take_numbers(shown, "y")
    shown.add("min", "min", Measure("min", (values,), values.type))
    for name, fraction in _QUANTILES.items():
        shown.add("y" if name == "median" else name, name, Measure("quantile", (values,), FLOAT, detail=fraction))
    shown.add("max", "max", Measure("max", (values,), values.type))
    shown.add("tooltip", "count", exprs.COUNT)
    return shown.visual()


def _take_numbers(shown: Channels, channel: str) -> Expr:
    """Takes the channel's values out of the chart, for what is computed from them, and drops the rows that lack one."""
    if shown.expr(channel).type == NULL:
        shown.require(channel)
    values, name = shown.expr(channel), shown.names.pop(channel)[0]
    if not values.type.is_number or values.uses & Uses.AGGREGATE:
        hint = "count dates with `Bar(table, x = Month(:day), y = Count())`" if values.type.is_temporal else None
        raise shown.call.error(f"`{shown.call.name}` needs a number in each row, but `{name}` is not that.", hint)
    if not any(name in names for names in shown.names.values()):
        del shown.columns[name]
    shown.options["subject"] = name
    present = [exprs.predicate("not", exprs.is_null(values))]
    if values.type == FLOAT:
        present = [
            exprs.predicate("gt", values, Literal(-1e300, FLOAT)),
            exprs.predicate("lt", values, Literal(1e300, FLOAT)),
        ]
    shown.require_value(name, exprs.all_of(present))
    return values


def _largest_spread(shown: Channels, channel: str) -> float:
    values = shown.expr(channel)
    return 0 if values.uses & Uses.AGGREGATE else Spreads(shown.call, shown.table, values).largest


def _bin(
    shown: Channels, channel: str, names: tuple[str, str], most: int, step: Argument | None = None, unbinned: int = 0
) -> None:
    """Values that spread no further than `unbinned` get a bin for each whole number."""
    values = _take_numbers(shown, channel)

    def choose(spread: float) -> Decimal:
        return round_width(spread, most, values.type) if spread > unbinned else Decimal(1)

    if step:
        width: Expr = explicit_width(step)
        start: Expr = Apply("bin", (values, width), width.type)
    else:
        start, width = Spreads(shown.call, shown.table, values, shown.columns.values()).bins(choose)
    shown.add(channel, names[0], start)
    shown.add(f"{channel}2", names[1], Apply("add", (start, width), width.type))
