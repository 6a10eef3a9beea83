"""The charts that draw a mark for each row."""

from __future__ import annotations

from collections.abc import Sequence

from dmgen.language.document import Visual
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.call import Call
from dmgen.library.registry import builtin
from dmgen.library.visuals.channels import Channels, merge_arguments
from dmgen.library.visuals.options import (
    AXIS_OPTIONS,
    GROUP,
    OPTION_PARSERS,
    STYLE_OPTIONS,
    check_arguments,
    make_visual,
)

_PLOT_OPTIONS = (*AXIS_OPTIONS, *STYLE_OPTIONS, "log", "axis")


def register_chart(
    name: str, manual: str, channels: Sequence[str] = (), options: Sequence[str] = _PLOT_OPTIONS, *, sized: bool = True
) -> None:
    """A chart whose `x` and `y` default to its table's first two columns. If `sized`, one of them is an amount."""

    def chart(
        call: Call, table: Argument, x: Argument | None = None, y: Argument | None = None, **named: Argument
    ) -> Visual:
        shown = Channels(
            call, table.table(), merge_arguments(named, x=x, y=y), ["x", "y", *channels, "tooltip"], options
        )
        # Where the author left the axes open, a bar chart may lie on its side.
        shown.options["free"] = x is None and y is None
        shown.fill_defaults("x", "y", counted="y")
        across, down = (shown.expr(each).type.kind in ("int", "float", "decimal", "duration") for each in "xy")
        amount = "x" if "horizontal" in options and across and (not down or len(shown.names["x"]) > 1) else "y"
        for channel in (amount, "size") if sized else ("size",):
            shown.require(channel)
        return shown.visual(amount)

    chart.__doc__ = manual
    particular = [option for option in options if option not in _PLOT_OPTIONS]
    builtin(
        name, GROUP, usage=", ".join(["table", *(f"{each} =" for each in ("x", "y", *channels, *particular)), "..."])
    )(chart)


register_chart(
    "Bar",
    """A bar for each row, with categories in the table's order. Numbers on `x` and names on `y` make the bars lie.
    Series, from `color` or a list for `y`, are stacked unless `stack` is "grouped" or "percent".

        Bar(games, x = :genome, y = Count(), color = :difficulty, stack = "percent")
    """,
    ("color", "facet"),
    (*_PLOT_OPTIONS, "stack", "horizontal", "labels"),
)
register_chart(
    "Line",
    """A line, or one for each series. `curve` is "straight", "smooth" or "step".

    Line(games, x = Month(:played), y = Count(), color = :genome)
    """,
    ("color", "facet"),
    (*_PLOT_OPTIONS, "curve", "points", "labels", "zero"),
)
register_chart(
    "Area",
    """A filled line. Series are stacked unless `stack` is "overlaid" or "percent".

    Area(games, x = Month(:played), y = Sum(:minutes), color = :genome)
    """,
    ("color", "facet"),
    (*_PLOT_OPTIONS, "stack", "curve", "points"),
)
register_chart(
    "Scatter",
    """A dot for each row. `color` takes categories or amounts, and `label` writes a text above each dot.

    Scatter(games, x = :minutes, y = :score, color = :genome)
    """,
    ("color", "size", "label", "facet"),
    (*_PLOT_OPTIONS, "zero", "color_title"),
    sized=False,
)
register_chart(
    "Pie",
    """A slice for each row: `x` names it, and `y` is its size. It is a ring unless `donut` is false.

    Pie(Distinct(games:genome))
    """,
    options=(*STYLE_OPTIONS, "labels", "donut"),
)
register_chart(
    "Funnel",
    """Stages in the table's order: `x` names each, and `y` is its size, which is also shown as a share of the first.

    Funnel(Distinct(games:difficulty))
    """,
    options=STYLE_OPTIONS,
)


@builtin("Sankey", GROUP, usage="table, source =, target =, value =, ...")
def sankey(call: Call, table: Argument, **named: Argument) -> Visual:
    """Flows between nodes, from the first three columns by default. A target may be the source of further flows.

    Sankey(games, source = :genome, target = :difficulty, value = Count())
    """
    spoken = {
        {"x": "source", "y": "target", "size": "value"}.get(name, name): argument for name, argument in named.items()
    }
    shown = Channels(call, table.table(), spoken, ("source", "target", "value", "tooltip"), STYLE_OPTIONS)
    shown.fill_defaults("source", "target", "value", counted="value")
    shown.require("value")
    return shown.visual("value")


@builtin(
    "Map",
    GROUP,
    usage="table, lon =, lat =, region =, color =, size =, label =, shapes =, key =, projection =, ...",
)
def map_(call: Call, table: Argument, **named: Argument) -> Visual:
    """Dots at `lon` and `lat` (or `x` and `y`), or a `color` for each `region`. `shapes` is a GeoJSON or TopoJSON file
    beside the program. Regions are found by the property `key` or, without one, by the property that fits them best.

        Map(Table("Vega.airports"), lon = :longitude, lat = :latitude, projection = "albersUsa")
    """
    options = (*STYLE_OPTIONS, "log", "labels", "color_title", "shapes", "key", "feature", "projection")
    shown = Channels(call, table.table(), named, ("region", "x", "y", "color", "size", "label", "tooltip"), options)
    if "region" not in shown.names and "x" not in shown.names and "y" not in shown.names:
        for channel, names in (("x", ("longitude", "lon", "lng", "long")), ("y", ("latitude", "lat"))):
            for name in [name for name in shown.table.refs if name.lower() in names][:1]:
                shown.add(channel, name, shown.table.refs[name])
    if "region" in shown.names or ("shapes" in named and "x" not in shown.names):
        if "shapes" not in named:
            raise call.error("A map of regions needs their shapes.", 'write `shapes = "regions.geojson"`')
        shown.fill_defaults("region", "color", counted="color")
    else:
        shown.fill_defaults("x", "y")
        for channel in ("x", "y", "size"):
            shown.require(channel)
    return shown.visual("color")


@builtin("VegaLite", GROUP, usage="table, spec, height =")
def vega_lite(
    call: Call, table: Argument, spec: Argument, *, height: Argument | None = None, **named: Argument
) -> Visual:
    """Any Vega-Lite chart. `spec` is its JSON, or the name of a file beside the program. The table is its data, and
    only the columns that it names are published.

        VegaLite(games, r\"""{"mark": "tick", "encoding": {"x": {"field": "score", "type": "quantitative"}}}\""")
    """
    check_arguments(call, named, ("height",))
    options = {"spec": spec.string()} | ({"height": OPTION_PARSERS["height"](height)} if height else {})
    return make_visual(call, named, {"data": table.table()}, options)
