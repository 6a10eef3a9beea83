"""Finds the function that makes the spec of each kind of chart."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

from dmgen.views.charts.axes import Spec
from dmgen.views.charts.frame import Frame

# It returns an Altair chart, or a Vega-Lite or Vega spec as a dict.
ChartFunction = Callable[[Frame], Any]

_BUILT_IN = ("bars", "lines", "scatter", "heatmaps", "proportions", "sankey", "maps", "vega_lite")
_chart_functions: dict[str, ChartFunction] = {}


def chart_kind(kind: str) -> Callable[[ChartFunction], ChartFunction]:
    """Return a decorator that registers the function of a built-in kind of chart."""
    def register(function: ChartFunction) -> ChartFunction:
        _chart_functions[kind] = function
        return function

    return register


def chart_spec(kind: str, frame: Frame) -> Spec:
    """Return the spec of one chart. A custom chart brings its function in its options."""
    function = frame.options.get("custom_function")
    if function is None and kind not in _chart_functions:
        for module in _BUILT_IN:
            importlib.import_module(f"{__package__}.{module}")
    chart = (function or _chart_functions[kind])(frame)
    spec: Spec = chart if isinstance(chart, dict) else chart.to_dict()
    return spec
