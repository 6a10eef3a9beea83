"""Maps each kind of chart to the function that makes its spec."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from dmgen.views.charts import bars, heatmaps, lines, maps, proportions, sankey, scatter, vega_lite
from dmgen.views.charts.axes import Spec
from dmgen.views.charts.frame import Frame

# It returns a Vega-Lite or Vega spec as a dict. A custom chart's function may return an Altair chart instead.
ChartFunction = Callable[[Frame], Any]

_BUILT_IN: Mapping[str, ChartFunction] = {
    "Area": lines.area,
    "Bar": bars.bar,
    "Box": bars.box,
    "Calendar": heatmaps.calendar,
    "Funnel": proportions.funnel,
    "Heatmap": heatmaps.heatmap,
    "Histogram": bars.histogram,
    "Line": lines.line,
    "Map": maps.map_,
    "Pie": proportions.pie,
    "Rule": lines.rule,
    "Sankey": sankey.sankey,
    "Scatter": scatter.scatter,
    "VegaLite": vega_lite.vega_lite,
}


def chart_spec(kind: str, frame: Frame) -> Spec:
    """Return the spec of one chart. A custom chart brings its function in its options."""
    chart = (frame.options.get("custom_function") or _BUILT_IN[kind])(frame)
    spec: Spec = chart if isinstance(chart, dict) else chart.to_dict()
    return spec
