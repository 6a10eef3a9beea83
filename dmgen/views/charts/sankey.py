"""The spec of Sankey. It is written in Vega, because Vega-Lite has no mark for a ribbon."""

from __future__ import annotations

import graphlib

from dmgen.plan.value_format import label_formatter
from dmgen.views.charts.axes import Spec
from dmgen.views.charts.frame import Frame
from dmgen.views.charts.proportions import non_negative_field

MAX_FLOWS = 500
_NODE_WIDTH = 12


def sankey(frame: Frame) -> Spec:
    frame.require_at_most(MAX_FLOWS, "flows")
    frame.mark_name = "flow"
    for end in ("source", "target"):
        frame.use(end, "label")
    frame.use("source", "label", "series")
    non_negative_field(frame, "value")
    depths = _node_columns(frame)
    # If the flows have a cycle, all sources go on the left and all targets on the right.
    ids = {end: f"datum.{end}" if depths else f"'{end}' + datum.{end}" for end in ("source", "target")}
    flows = [{"type": "filter", "expr": "datum.value > 0"}, *(_formula(f"{end}_id", ids[end]) for end in ids)]
    data = [
        {"name": frame.data["name"]},
        {"name": "depths", "values": [{"node": node, "depth": depth} for node, depth in depths.items()]},
        {"name": "flows", "source": frame.data["name"], "transform": flows},
        {"name": "nodes", "source": "flows", "transform": _node_layout(max(depths.values(), default=1))},
        {"name": "ribbons", "source": "flows", "transform": _ribbon_layout()},
    ]
    colour = {"name": "color", "type": "ordinal", "domain": {"signal": "series"}, "range": {"signal": "colors"}}
    nodes_in_column = max(frame.most("source"), frame.most("target"))
    return {"data": data, "scales": [colour], "marks": _marks(), "height": min(900, max(300, nodes_in_column * 30))}


def _node_columns(frame: Frame) -> dict[str, int]:
    """Return each node's column, which is the length of the longest path to it. A cycle gives an empty dict."""
    source, target = frame.channels["source"][0], frame.channels["target"][0]
    source_label, target_label = (label_formatter(frame.columns[index], frame.locale) for index in (source, target))
    predecessors: dict[str, list[str]] = {}
    for start, end in dict.fromkeys((row[source], row[target]) for rows in frame.states for row in rows):
        predecessors.setdefault(target_label(end), []).append(source_label(start))
    depths: dict[str, int] = {}
    try:
        for node in graphlib.TopologicalSorter(predecessors).static_order():
            depths[node] = max((depths[each] + 1 for each in predecessors.get(node, ())), default=0)
    except graphlib.CycleError:
        return {}
    return depths


def _formula(name: str, expr: str) -> Spec:
    return {"type": "formula", "as": name, "expr": expr}


def _node_layout(last_column: int) -> list[Spec]:
    """Return the transforms that size each node by its flows and stack the nodes of each column."""
    by_column: Spec = {"groupby": ["depth"]}
    in_order = by_column | {"sort": {"field": "first"}}
    return [
        {"type": "fold", "fields": ["source", "target"], "as": ["end", "node"]},
        {"type": "lookup", "from": "depths", "key": "node", "fields": ["node"], "values": ["depth"]},
        _formula("depth", "isValid(datum.depth) ? datum.depth : datum.end == 'source' ? 0 : 1"),
        _formula("id", "datum.end == 'source' ? datum.source_id : datum.target_id"),
        _formula("outflow", "datum.end == 'source' ? datum.value : 0"),
        _formula("inflow", "datum.value - datum.outflow"),
        {"type": "aggregate", "groupby": ["id", "node", "depth"], "ops": ["sum", "sum", "min"]}
        | {"fields": ["outflow", "inflow", "row"], "as": ["outflow", "inflow", "first"]},
        _formula("size", "max(datum.outflow, datum.inflow)"),
        {"type": "stack", "field": "size", "as": ["before", "after"]} | in_order,
        {"type": "window", "ops": ["row_number"], "as": ["place"]} | in_order,
        {"type": "joinaggregate", "ops": ["sum", "count"], "fields": ["size", None], "as": ["total", "count"]}
        | by_column,
        _formula("gap", "min(14, height / 2 / datum.count)"),
        _formula("fitting", "(height - datum.gap * (datum.count - 1)) / datum.total"),
        {"type": "joinaggregate", "ops": ["min"], "fields": ["fitting"], "as": ["unit"]},
        _formula("margin", "(height - datum.total * datum.unit - datum.gap * (datum.count - 1)) / 2"),
        _formula("top", "datum.margin + datum.before * datum.unit + datum.gap * (datum.place - 1)"),
        _formula("left", f"datum.depth / {last_column} * (width - {_NODE_WIDTH})"),
    ]


def _ribbon_layout() -> list[Spec]:
    """Return the transforms that give each flow an SVG path from its source node to its target node."""
    node_lookup: Spec = {"type": "lookup", "from": "nodes", "key": "id", "values": ["left", "top", "unit"]}
    stack: Spec = {"type": "stack", "field": "value"}
    curve = "'C' + datum.xm + ',' + {0} + ' ' + datum.xm + ',' + {1} + ' ' + datum.x{2} + ',' + {1}"
    top_edge = curve.format("datum.y0", "datum.y1", 1)
    bottom_edge = curve.format("(datum.y1 + datum.thick)", "(datum.y0 + datum.thick)", 0)
    return [
        node_lookup | {"fields": ["source_id"], "as": ["left0", "top0", "unit"]},
        node_lookup | {"fields": ["target_id"], "as": ["x1", "top1", "unit"]},
        stack | {"groupby": ["source_id"], "sort": {"field": "top1"}, "as": ["out", "_out"]},
        stack | {"groupby": ["target_id"], "sort": {"field": "top0"}, "as": ["into", "_into"]},
        _formula("x0", f"datum.left0 + {_NODE_WIDTH}"),
        _formula("xm", "(datum.x0 + datum.x1) / 2"),
        _formula("y0", "datum.top0 + datum.out * datum.unit"),
        _formula("y1", "datum.top1 + datum.into * datum.unit"),
        _formula("thick", "max(1, datum.value * datum.unit)"),
        _formula("path", f"'M' + datum.x0 + ',' + datum.y0 + {top_edge} + 'v' + datum.thick + {bottom_edge} + 'Z'"),
    ]


def _marks() -> list[Spec]:
    def mark(kind: str, data: str, properties: dict[str, str]) -> Spec:
        encode = {"update": {name: {"signal": expr} for name, expr in properties.items()}}
        return {"type": kind, "from": {"data": data}, "encode": encode}

    on_the_left = "datum.left < width / 2"
    label = {
        "x": f"datum.left + ({on_the_left} ? {_NODE_WIDTH + 6} : -6)",
        "y": "datum.top + datum.size * datum.unit / 2",
        "align": f"{on_the_left} ? 'left' : 'right'",
        "baseline": "'middle'",
        "text": "datum.node",
        "limit": "width / 2.4",
        "fill": "'var(--text)'",
    }
    # A thin ribbon would otherwise strike through its node's label.
    halo = {"stroke": "'var(--surface)'", "strokeWidth": "datum.size * datum.unit < 12 ? 5 : 0"}
    halo["strokeJoin"] = "'round'"
    ribbon = {
        "path": "datum.path",
        "fill": "scale('color', datum.series)",
        "fillOpacity": "datum.off ? 0.1 : 0.4",
        "description": "datum.about",
    }
    node = {"x": "datum.left", "width": str(_NODE_WIDTH), "y": "datum.top", "height": "max(1, datum.size * datum.unit)"}
    node |= {"cornerRadius": "2", "fill": "datum.outflow ? scale('color', datum.node) : 'var(--muted)'"}
    labels = [mark("text", "nodes", label | each) | {"interactive": False, "aria": False} for each in (halo, {})]
    return [mark("path", "ribbons", ribbon), mark("rect", "nodes", node) | {"aria": False}, *labels]
