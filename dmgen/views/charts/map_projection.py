"""Puts the layers of one or more maps on one projection, which is centred on what they show."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dmgen.views.charts.axes import Spec
from dmgen.views.charts.frame import Frame
from dmgen.views.charts.map_extent import Extent, Location, extent_of

_FACTS = "dmgen map"
_HEIGHT = 400
_MIN_HEIGHT = 150
_LEGEND_WIDTH = 260
_LEGEND_HEIGHT = 36
# In degrees of longitude. A wider map is one of the world, which keeps Greenwich in its middle.
_MAX_CENTRED_WIDTH = 270
# Mercator keeps the shapes of a country. It distorts those of the world, and long routes, which pass near a pole.
_MAX_MERCATOR_WIDTH = 180
_MAX_MERCATOR_WIDTH_OF_ROUTES = 90
# These are centred on the United States.
_FIXED_PROJECTIONS = ("albers", "albersUsa")


class MapContent(NamedTuple):
    """The lines of a map's shapes, and those of its rows in all states. A dot is a line of one location."""

    shapes: Sequence[Sequence[Location]]
    rows: Sequence[Sequence[Location]]


def combine_maps(layers: Sequence[Spec], frames: Sequence[Frame]) -> Spec:
    """Return one spec for some maps. Its `usermeta` has what `complete_map` and `fitted_height` need."""
    contents: list[MapContent] = [layer.pop("map_content") for layer in layers]
    shapes = [line for each in contents for line in each.shapes]
    extent = extent_of([*shapes, *(line for each in contents for line in each.rows)])
    named = (frame.options["projection"] for frame in frames if "projection" in frame.options)
    name = next(named, _default_projection(extent, frames))
    sources = [frame.data["name"] for frame in frames if frame.has("x")]
    facts = {"aspect_ratio": extent.aspect_ratio(name), "sources": sources, "has_shapes": bool(shapes)}
    spec: Spec = {"datasets": {key: value for layer in layers for key, value in layer.pop("datasets").items()}}
    spec |= {"layer": layers, "height": _HEIGHT, "projection": {"type": name}, "usermeta": {_FACTS: facts}}
    if any(frame.shade_channel for frame in frames):
        spec["resolve"] = {"scale": {"color": "independent"}}
    if name not in _FIXED_PROJECTIONS:
        regional = [each for each in (extent, extent_of(shapes)) if shapes and each.width <= _MAX_CENTRED_WIDTH]
        if regional:
            spec["projection"]["rotate"] = [-regional[0].middle, 0]
        elif sources:
            spec["projection"]["rotate"] = {"expr": "[-meridian, 0]"}
    return spec


def is_map(spec: Spec) -> bool:
    """Whether a spec, or the Vega that it was compiled to, comes from `combine_maps`."""
    return _FACTS in spec.get("usermeta", ())


def complete_map(vega: Spec) -> None:
    """Add to a compiled map what Vega-Lite cannot express."""
    facts = vega["usermeta"][_FACTS]
    room = _LEGEND_WIDTH * len(vega.get("legends", ()))
    layout = vega["config"]["legend"]["layout"]["top"]
    layout["direction"] = {"signal": f"box < {room} ? 'vertical' : 'horizontal'"}
    layout["margin"] = {"signal": f"box < {room} ? 6 : 24"}
    if not facts["sources"]:
        return
    vega["data"].append(_places(facts["sources"]))
    vega["signals"] += _centring_signals(facts["has_shapes"])
    if not facts["has_shapes"]:
        # A single place has no size to fit, so the map gets a degree on each side of it.
        corners = ", ".join(f"[corners[0][0] {sign} 1, corners[0][1] {sign} 1]" for sign in "-+")
        around = f"{{type: 'MultiPoint', coordinates: [{corners}]}}"
        fit = vega["projections"][0]["fit"]
        fit["signal"] = f"degreesWide == 0 && corners[0][1] == corners[1][1] ? {around} : {fit['signal']}"


def fitted_height(vega: Spec, width: int) -> int:
    """Return the height that a compiled map and its legends fill at this width."""
    ratio, legends = vega["usermeta"][_FACTS]["aspect_ratio"], len(vega.get("legends", ()))
    legend_rows = legends if width < _LEGEND_WIDTH * legends else min(1, legends)
    return round(min(_HEIGHT, max(_MIN_HEIGHT, width / ratio) + _LEGEND_HEIGHT * legend_rows))


def _default_projection(extent: Extent, frames: Sequence[Frame]) -> str:
    has_lines = any(frame.has("to_lon") or "is_path" in frame.options for frame in frames)
    is_local = extent.width < (_MAX_MERCATOR_WIDTH_OF_ROUTES if has_lines else _MAX_MERCATOR_WIDTH)
    return "mercator" if is_local else "equalEarth"


def _places(sources: Sequence[str]) -> Spec:
    """Return a Vega data source with a GeoJSON geometry for each dot and route of the state that is drawn."""
    start, end = (f"[(datum.{x} + 540) % 360 - 180, datum.{y}]" for x, y in (("x", "y"), ("to_lon", "to_lat")))
    route, dot = f"{{type: 'LineString', coordinates: [{start}, {end}]}}", f"{{type: 'Point', coordinates: {start}}}"
    geometry = {"type": "formula", "expr": f"isValid(datum.to_lon) ? {route} : {dot}", "as": "geometry"}
    return {"name": "places", "source": sources, "transform": [geometry]}


def _centring_signals(has_world_shapes: bool) -> list[Spec]:
    """Return the signals that find the central `meridian` for each state, as its rows may be anywhere."""
    is_centred = f"degreesWide <= {_MAX_CENTRED_WIDTH}"
    if has_world_shapes:
        # The world turns only for rows on both sides of 180 degrees.
        is_centred += " && corners[0][0] > corners[1][0]"
    signals = {
        "corners": "geoBounds(null, {type: 'FeatureCollection', features: data('places')})",
        "degreesWide": "corners[1][0] - corners[0][0] + (corners[0][0] > corners[1][0] ? 360 : 0)",
        "meridian": f"{is_centred} ? corners[0][0] + degreesWide / 2 : 0",
    }
    return [{"name": name, "update": update} for name, update in signals.items()]
