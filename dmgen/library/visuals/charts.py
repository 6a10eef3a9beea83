"""The charts that draw a mark for each row."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from dmgen.language.document import Visual
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.library.visuals.categories import named_colours
from dmgen.library.visuals.channels import Channels
from dmgen.library.visuals.options import (
    AXIS_OPTIONS,
    STYLE_OPTIONS,
    check_arguments,
    make_visual,
    merge_arguments,
    parse_options,
)

FUNCTIONS = FunctionGroup("Visualizations")
_PLOT_OPTIONS = (*AXIS_OPTIONS, *STYLE_OPTIONS, "log", "axis")
_AMOUNT_KINDS = ("int", "float", "decimal", "duration")


def add_xy_chart(
    group: FunctionGroup,
    name: str,
    doc: str,
    channels: Sequence[str] = (),
    options: Sequence[str] = _PLOT_OPTIONS,
    *,
    needs_amount: bool = True,
    custom_function: Callable[..., object] | None = None,
) -> None:
    """Add a chart whose `x` and `y` default to the first two columns of its table.

    With `needs_amount`, one of the two must hold numbers or durations. A project's custom chart passes the
    `custom_function` that makes its spec, which reaches the view as an option.
    """
    documented = ("x", "y", *channels, *(option for option in options if option not in _PLOT_OPTIONS))

    @group.add(name, usage=", ".join(["table", *(f"{each} =" for each in documented), "..."]), doc=doc)
    def xy_chart(
        call: Call, table: Argument, x: Argument | None = None, y: Argument | None = None, **named: Argument
    ) -> Visual:
        arguments = merge_arguments(named, x=x, y=y)
        chart = Channels(call, table.table(), arguments, ["x", "y", *channels, "tooltip"], options)
        if custom_function:
            chart.options["custom_function"] = custom_function
        # If the author chose neither axis, a bar chart is free to be horizontal.
        chart.options["has_default_axes"] = x is None and y is None
        chart.fill_defaults("x", "y", counted="y")
        x_is_amount, y_is_amount = (chart.expr(each).type.kind in _AMOUNT_KINDS for each in "xy")
        is_horizontal = "horizontal" in options and x_is_amount and (not y_is_amount or len(chart.names["x"]) > 1)
        amount = "x" if is_horizontal else "y"
        for channel in (amount, "size") if needs_amount else ("size",):
            chart.require(channel)
        return chart.visual(amount)


_add_chart = partial(add_xy_chart, FUNCTIONS)
_add_chart(
    "Bar",
    """A bar for each row, in the table's order. Numbers on `x` and names on `y` give horizontal bars.
    Series, from `color` or a list for `y`, are stacked unless `stack` is "grouped" or "percent".

        Bar(games, x = :genome, y = Count(), color = :difficulty, stack = "percent")
    """,
    ("color", "facet"),
    (*_PLOT_OPTIONS, "stack", "horizontal", "labels", "compare", "versus"),
)
_add_chart(
    "Line",
    """A line, or one for each series. `curve` is "straight", "smooth" or "step". `compare` adds a dashed line for a
    span such as `Previous(when)` or `when - 1y`, as it does on `Area` and `Bar`. `versus` names it in the legend.

    Line(games, x = Month(:played), y = Count(), color = :genome)
    """,
    ("color", "facet"),
    (*_PLOT_OPTIONS, "curve", "points", "labels", "zero", "compare", "versus"),
)
_add_chart(
    "Area",
    """A filled line. Series are stacked unless `stack` is "overlaid" or "percent".

    Area(games, x = Month(:played), y = Sum(:minutes), color = :genome)
    """,
    ("color", "facet"),
    (*_PLOT_OPTIONS, "stack", "curve", "points", "compare", "versus"),
)
_add_chart(
    "Scatter",
    """A dot for each row. `color` takes categories or amounts, and `label` writes a text above each dot.

    Scatter(games, x = :minutes, y = :score, color = :genome)
    """,
    ("color", "size", "label", "facet"),
    (*_PLOT_OPTIONS, "zero", "color_title"),
    needs_amount=False,
)
_add_chart(
    "Pie",
    """A slice for each row: `x` names it, and `y` is its size. It is a ring unless `donut` is false.

    Pie(Distinct(games:genome))
    """,
    options=(*STYLE_OPTIONS, "labels", "donut"),
)
_add_chart(
    "Funnel",
    """Stages in the table's order: `x` names each, and `y` is its size, which is also shown as a share of the first.

    Funnel(Distinct(games:difficulty))
    """,
    options=STYLE_OPTIONS,
)


@FUNCTIONS.add("Sankey", usage="table, source =, target =, value =, ...")
def sankey(call: Call, table: Argument, **named: Argument) -> Visual:
    """Flows between nodes, from the first three columns by default. A target may be the source of further flows.

    Sankey(games, source = :genome, target = :difficulty, value = Count())
    """
    aliases = {"x": "source", "y": "target", "size": "value"}
    renamed = {aliases.get(name, name): argument for name, argument in named.items()}
    chart = Channels(call, table.table(), renamed, ("source", "target", "value", "tooltip"), STYLE_OPTIONS)
    chart.fill_defaults("source", "target", "value", counted="value")
    chart.require("value")
    return chart.visual("value")


@FUNCTIONS.add("Colors", named=True, usage='Name = "colour", ..., or a table of names and colours')
def colors(call: Call, *entries: Argument) -> Visual:
    """Colours for series by their names. As a chart's `palette` it is for that chart, and as a statement it is for
    every chart of its page or program. A name that is not one word goes in quotes.

        Bar(games, x = :level, y = Count(), color = :genome, palette = Colors(Human = "teal", "Half elf" = "#cf3f4b"))
    """
    if not entries:
        raise call.error("`Colors` needs at least one name and colour.", 'write `Colors(North = "#cf3f4b")`')
    return Visual(call.name, call.span, options={"colours": named_colours(entries)})


@FUNCTIONS.add("VegaLite", usage="table, spec, height =")
def vega_lite(call: Call, table: Argument, spec: Argument, **named: Argument) -> Visual:
    """Any Vega-Lite chart. `spec` is its JSON, or the name of a file beside the program. The table is its data, and
    only the columns that it names are published.

        VegaLite(games, r\"""{"mark": "tick", "encoding": {"x": {"field": "score", "type": "quantitative"}}}\""")
    """
    check_arguments(call, named, ("height",))
    options = {"spec": spec.string()} | parse_options(named)
    return make_visual(call, named, {"data": table.table()}, options)
