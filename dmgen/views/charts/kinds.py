"""The function behind each kind of chart. The built-in ones register as a project's own do."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

from dmgen.views.charts.axes import Spec
from dmgen.views.charts.frame import Frame

# It gives an Altair chart, or a Vega-Lite or Vega spec as a dict.
ChartFunction = Callable[[Frame], Any]

_BUILT_IN = ("bars", "lines", "scatter", "heatmaps", "proportions", "sankey", "maps", "vega_lite")
_chart_functions: dict[str, ChartFunction] = {}


def chart_kind(kind: str) -> Callable[[ChartFunction], ChartFunction]:
    def register(drawer: ChartFunction) -> ChartFunction:
        _chart_functions[kind] = drawer
        return drawer

    return register


def chart_spec(kind: str, frame: Frame) -> Spec:
    if kind not in _chart_functions:
        for module in _BUILT_IN:
            importlib.import_module(f"{__package__}.{module}")
    chart = _chart_functions[kind](frame)
    spec: Spec = chart if isinstance(chart, dict) else chart.to_dict()
    return spec
