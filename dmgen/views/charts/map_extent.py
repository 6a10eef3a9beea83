"""The part of the globe that a map covers, and its proportions once it is projected. Angles are in degrees."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import asin, atan2, cos, degrees, hypot, log, radians, sin, sqrt, tan
from typing import NamedTuple

# A longitude and a latitude.
Location = tuple[float, float]
_FIXED_ASPECT_RATIOS = {"albersUsa": 1.6, "albers": 1.6, "orthographic": 1.0}
_ASPECT_RATIO_OF_A_POINT = 2.0
_MAX_MERCATOR_LATITUDE = 85


class Extent(NamedTuple):
    """A band of longitudes, which may cross 180 degrees, between two latitudes."""

    west: float
    width: float
    south: float
    north: float

    @property
    def middle(self) -> float:
        return wrapped(self.west + self.width / 2)

    def aspect_ratio(self, projection: str) -> float:
        """Estimate the map's width over its height."""
        if projection in _FIXED_ASPECT_RATIOS:
            return _FIXED_ASPECT_RATIOS[projection]
        south, north, widest = self.south, self.north, max(self.south, min(0, self.north))
        width = radians(self.width) * _projected(projection, widest)[0]
        height = _projected(projection, north)[1] - _projected(projection, south)[1]
        return max(width, 1e-9) / max(height, 1e-9) if width or height else _ASPECT_RATIO_OF_A_POINT


def wrapped(longitude: float) -> float:
    """Return the same longitude from -180 to 180."""
    return (longitude + 180) % 360 - 180


def extent_of(lines: Sequence[Sequence[Location]]) -> Extent:
    """Return the narrowest extent that holds these lines. Each step of a line takes the short way round."""
    bands = sorted(map(_band, lines)) or [(0.0, 0.0)]
    latitudes = [latitude for line in lines for _, latitude in line] or [0.0]
    # The extent is the globe without the widest gap between the bands.
    reached, gaps = max(east for _, east in bands) - 360, []
    for west, east in bands:
        gaps.append((west - reached, west))
        reached = max(reached, east)
    gap, west = max(gaps)
    return Extent(west, 360 - max(gap, 0), min(latitudes), max(latitudes))


def midpoint(start: Location, end: Location) -> Location:
    """Return the point halfway along the great circle between two others."""
    (x, y, z) = (a + b for a, b in zip(_unit_vector(start), _unit_vector(end), strict=True))
    return degrees(atan2(y, x)), degrees(atan2(z, hypot(x, y)))


def _band(line: Sequence[Location]) -> tuple[float, float]:
    """Return a line's western end, from -180 to 180, and its eastern end, which may be beyond 180."""
    longitudes = list(accumulate((wrapped(b[0] - a[0]) for a, b in pairwise(line)), initial=line[0][0]))
    west = min(longitudes)
    return wrapped(west), wrapped(west) + max(longitudes) - west


def _unit_vector(location: Location) -> tuple[float, float, float]:
    longitude, latitude = map(radians, location)
    return cos(latitude) * cos(longitude), cos(latitude) * sin(longitude), sin(latitude)


def _projected(projection: str, latitude: float) -> tuple[float, float]:
    """Return the width of a radian of longitude at a latitude, and its distance from the equator, on the map."""
    if projection == "mercator":
        return 1, log(tan(radians(45 + max(-_MAX_MERCATOR_LATITUDE, min(latitude, _MAX_MERCATOR_LATITUDE)) / 2)))
    if projection == "equirectangular":
        return 1, radians(latitude)
    # The leading terms of Equal Earth, which Natural Earth resembles.
    angle = asin(sqrt(3) / 2 * sin(radians(latitude)))
    return 2 / sqrt(3) * cos(angle) / (1.34 - 0.243 * angle**2), 1.34 * angle - 0.081 * angle**3
