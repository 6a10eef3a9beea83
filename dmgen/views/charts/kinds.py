"""The function behind each kind of chart. The built-in ones register as a project's own do."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

from dmgen.views.charts.axes import Spec
from dmgen.views.charts.frame import Frame

# It gives an Altair chart, or a Vega-Lite or Vega spec as a dict.
Drawer = Callable[[Frame], Any]

_BUILT_IN = ("bars", "lines", "points", "cells", "parts", "sankey", "maps", "rules", "own_spec")
_drawers: dict[str, Drawer] = {}


def draws(kind: str) -> Callable[[Drawer], Drawer]:
    def register(drawer: Drawer) -> Drawer:
        _drawers[kind] = drawer
        return drawer

    return register


def spec_of(kind: str, frame: Frame) -> Spec:
    if kind not in _drawers:
        for module in _BUILT_IN:
            importlib.import_module(f"{__package__}.{module}")
    chart = _drawers[kind](frame)
    spec: Spec = chart if isinstance(chart, dict) else chart.to_dict()
    return spec
