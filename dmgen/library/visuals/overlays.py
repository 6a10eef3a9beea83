"""`Layer` and `Rule`, which draw charts on top of each other."""

from __future__ import annotations

from dmgen.language.document import Visual
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.values import Range, Visualization
from dmgen.library.visuals.channels import Channels
from dmgen.library.visuals.maps import layered_maps
from dmgen.library.visuals.options import check_arguments, make_visual, parse_options
from dmgen.plan.nodes import ONE_ROW

FUNCTIONS = FunctionGroup("Visualizations")
_WITHOUT_AXES = ("Pie", "Funnel", "Sankey", "Calendar", "VegaLite")


@FUNCTIONS.add("Layer", usage="chart, chart, ..., height =")
def layer(call: Call, *charts: Argument, **named: Argument) -> Visual:
    """Charts on shared axes, the first at the back. One with `axis = "right"` gets a second y axis.
    Maps can be layered with each other.

    Layer(Bar(games, x = :level, y = Count()), Line(games, x = :level, y = Mean(:score), axis = "right"))
    """
    check_arguments(call, named, ("height",))
    layers = [each for chart in charts for item in chart.items() for each in _layers(item)]
    if not layers:
        raise call.error("`Layer` needs at least one chart.")
    if any(each.kind == "Map" for each in layers):
        layers = layered_maps(call, layers)
    return make_visual(call, named, options=parse_options(named), texts=layers[0].texts, children=tuple(layers))


@FUNCTIONS.add("Rule", usage="optional table, x = or y =, label =, color =, axis =")
def rule(call: Call, table: Argument | None = None, **named: Argument) -> Visual:
    """A reference line for a `Layer`, at a value of `x` or `y`. A range makes a band, and a table one for each row.

    Layer(Line(games, x = Month(:played), y = Mean(:score)), Rule(y = Mean(games:score), label = "Overall"))
    """
    plan = table.table() if table else ONE_ROW
    scope = call.row_scope(plan, groups=True)
    positions = {name: argument for name, argument in named.items() if name in ("x", "y", "label")}
    if ("x" in positions) == ("y" in positions):
        raise call.error("`Rule` needs either `x` or `y`.", "write `Rule(y = 100)`")
    others = {name: argument for name, argument in named.items() if name not in positions}
    chart = Channels(call, plan, others, ("color",), ("x", "y", "label", "axis", "format"))
    if "color" in chart.names:
        raise named["color"].error("A rule has one colour.", 'write `color = "#c93a4e"`')
    for channel, argument in positions.items():
        value = argument.in_scope(scope).value
        ends = zip((channel, f"{channel}2"), value if isinstance(value, Range) else (value,), strict=False)
        for name, end in ends:
            chart.add(name, getattr(end, "name", None) or name, argument.with_value(end).per_row(scope))
    return chart.visual("x" if "x" in positions else "y")


def _layers(argument: Argument) -> list[Visual]:
    """Return the charts of an argument, with any `Layer` among them replaced by its own charts."""
    blocks = argument.value.blocks if isinstance(argument.value, Visualization) else ()
    layered = (each.children if isinstance(each, Visual) and each.kind == "Layer" else (each,) for each in blocks)
    charts = [each for group in layered for each in group if isinstance(each, Visual)]
    if not charts or any("channels" not in chart.options or chart.kind in _WITHOUT_AXES for chart in charts):
        raise argument.error("`Layer` takes charts that have an x and a y axis, or maps.")
    if any("facet" in chart.options["channels"] for chart in charts):
        raise argument.error("A chart with `facet` cannot be layered.")
    return charts
