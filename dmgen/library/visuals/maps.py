"""The `Map` function."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from dmgen.language.document import Visual
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.library.visuals.channels import Channels
from dmgen.library.visuals.options import STYLE_OPTIONS
from dmgen.plan.nodes import Literal
from dmgen.plan.types import BOOL

FUNCTIONS = FunctionGroup("Visualizations")
_OPTIONS = (*STYLE_OPTIONS, "log", "labels", "color_title", "shapes", "key", "feature", "projection")
_PLACE_CHANNELS = ("region", "x", "y", "color", "size", "width", "label", "path", "tooltip")
# A tooltip lists the columns in this order, and a route's names say more than its coordinates.
_ROUTE_CHANNELS = ("label", "to_label", "tooltip", "color", "width", "x", "y", "to_lon", "to_lat")
_COORDINATE_NAMES = {"x": ("longitude", "lon", "lng", "long"), "y": ("latitude", "lat")}


@FUNCTIONS.add(
    "Map",
    usage="table, lon =, lat =, to_lon =, to_lat =, path =, region =, color =, size =, width =, label =, to_label =, "
    "shapes =, key =, projection =, ...",
)
def map_(call: Call, table: Argument, **named: Argument) -> Visual:
    """Dots at `lon` and `lat` (or `x` and `y`), or a `color` for each `region`. `shapes` is a GeoJSON or TopoJSON file
    beside the program. Regions are found by the property `key` or, without one, by the property that fits them best.
    With `to_lon` and `to_lat`, each row is a route along a great circle. `path` joins the dots in the table's order:
    all of them if it is true, or else those with the same value. `width` is an amount for the width of these lines.

        Map(Table("Vega.airports"), lon = :longitude, lat = :latitude, projection = "albersUsa")
    """
    if "to_lon" in named or "to_lat" in named:
        return _route_map(call, table, named)
    chart = Channels(call, table.table(), named, _PLACE_CHANNELS, _OPTIONS)
    _read_path(chart)
    if "width" in named and "is_path" not in chart.options:
        raise named["width"].error("`width` is for the lines of routes and paths.", "a dot has a `size`")
    if "region" not in chart.names:
        _find_coordinates(chart)
    if "region" in chart.names or ("shapes" in named and "x" not in chart.names):
        if "shapes" not in named:
            raise call.error("A map of regions needs their shapes.", 'write `shapes = "regions.geojson"`')
        if "is_path" in chart.options:
            raise named["path"].error("A path joins dots, and this is a map of regions.", "give `lon` and `lat`")
        chart.fill_defaults("region", "color", counted="color")
    else:
        chart.fill_defaults("x", "y")
        for channel in ("x", "y", "size", "width"):
            chart.require(channel)
    return chart.visual("color")


def layered_maps(call: Call, layers: Sequence[Visual]) -> list[Visual]:
    """Return the maps of a `Layer`, each with the projection that any of them names."""
    if any(each.kind != "Map" for each in layers):
        raise call.error("A map can be layered only with other maps.")
    names = sorted({each.options["projection"] for each in layers if "projection" in each.options})
    if len(names) > 1:
        message = f'These maps have the projections "{names[0]}" and "{names[1]}", and a `Layer` has one.'
        raise call.error(message, "give `projection` to only one of them")
    shared = {"projection": names[0]} if names else {}
    return [replace(each, options={**each.options, **shared}) for each in layers]


def _route_map(call: Call, table: Argument, named: dict[str, Argument]) -> Visual:
    if "to_lon" not in named or "to_lat" not in named:
        raise call.error("A route needs both `to_lon` and `to_lat`.")
    if "size" in named and "width" not in named:
        named["width"] = named.pop("size")
    chart = Channels(call, table.table(), named, _ROUTE_CHANNELS, _OPTIONS)
    _find_coordinates(chart)
    if "x" not in chart.names or "y" not in chart.names:
        raise call.error("A route needs `lon` and `lat` for its origin.")
    for channel in ("x", "y", "to_lon", "to_lat", "width"):
        chart.require(channel)
    # `format` is for the amount that the map shows.
    return chart.visual("width" if "width" in chart.names else "color")


def _find_coordinates(chart: Channels) -> None:
    """Take the longitude and latitude from columns with such names, unless the author gave either."""
    if "x" not in chart.names and "y" not in chart.names:
        for channel, names in _COORDINATE_NAMES.items():
            for name in [name for name in chart.table.refs if name.lower() in names][:1]:
                chart.add(channel, name, chart.table.refs[name])


def _read_path(chart: Channels) -> None:
    """Set the option `is_path`. Only a `path` that is not true or false stays a channel."""
    if "path" not in chart.names:
        return
    path = chart.expr("path")
    if isinstance(path, Literal) and path.type == BOOL:
        del chart.columns[chart.names.pop("path")[0]]
        if not path.value:
            return
    chart.options["is_path"] = True
