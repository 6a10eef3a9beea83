"""The `Map` function."""

from __future__ import annotations

from dmgen.language.document import Visual
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.library.visuals.channels import Channels
from dmgen.library.visuals.options import STYLE_OPTIONS

FUNCTIONS = FunctionGroup("Visualizations")


@FUNCTIONS.add(
    "Map", usage="table, lon =, lat =, region =, color =, size =, label =, shapes =, key =, projection =, ..."
)
def map_(call: Call, table: Argument, **named: Argument) -> Visual:
    """Dots at `lon` and `lat` (or `x` and `y`), or a `color` for each `region`. `shapes` is a GeoJSON or TopoJSON file
    beside the program. Regions are found by the property `key` or, without one, by the property that fits them best.

        Map(Table("Vega.airports"), lon = :longitude, lat = :latitude, projection = "albersUsa")
    """
    options = (*STYLE_OPTIONS, "log", "labels", "color_title", "shapes", "key", "feature", "projection")
    chart = Channels(call, table.table(), named, ("region", "x", "y", "color", "size", "label", "tooltip"), options)
    if "region" not in chart.names and "x" not in chart.names and "y" not in chart.names:
        for channel, names in (("x", ("longitude", "lon", "lng", "long")), ("y", ("latitude", "lat"))):
            for name in [name for name in chart.table.refs if name.lower() in names][:1]:
                chart.add(channel, name, chart.table.refs[name])
    if "region" in chart.names or ("shapes" in named and "x" not in chart.names):
        if "shapes" not in named:
            raise call.error("A map of regions needs their shapes.", 'write `shapes = "regions.geojson"`')
        chart.fill_defaults("region", "color", counted="color")
    else:
        chart.fill_defaults("x", "y")
        for channel in ("x", "y", "size"):
            chart.require(channel)
    return chart.visual("color")
