"""Makes Vega's SVG fit to stand in a page."""

from __future__ import annotations

import hashlib
import re

from dmgen.views.charts.axes import Spec

_GEOMETRY = re.compile(r' (?:d|transform|x2|y2)="[^"]*"')
_EXTRA_DECIMALS = re.compile(r"(?<=\.\d\d)\d+(?![\de])")
_ID = re.compile(r'(?<= id=")[^"]+|(?<=="url\(#)[^)]+')
_TAG = re.compile("<[^>]+>")


def _without_links(group: Spec) -> Spec:
    """Links are left to Vega in the page, which passes over an unsafe one. Drawing to text, it would fail on it."""
    encode = {
        stage: {name: value for name, value in properties.items() if name != "href"}
        for stage, properties in group.get("encode", {}).items()
    }
    return (
        group | {"encode": encode} | ({"marks": list(map(_without_links, group["marks"]))} if "marks" in group else {})
    )


def _normalise_svg(svg: str) -> str:
    """Vega numbers its gradients and clips across all that it has drawn, so they are named again by content."""
    svg = _TAG.sub(lambda tag: _GEOMETRY.sub(lambda found: _EXTRA_DECIMALS.sub("", found[0]), tag[0]), svg)
    svg = re.sub(r' xmlns(?::xlink)?="[^"]*"| version="1.1"', "", svg, count=3)
    digest = hashlib.blake2b(_ID.sub("", svg).encode(), digest_size=4).hexdigest()
    names: dict[str, str] = {}
    return _TAG.sub(lambda tag: _ID.sub(lambda old: names.setdefault(old[0], f"s{digest}-{len(names)}"), tag[0]), svg)
