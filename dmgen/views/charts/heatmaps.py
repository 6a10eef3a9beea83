"""The specs of Heatmap and Calendar."""

from __future__ import annotations

import json
from itertools import pairwise

from dmgen.errors import DmError
from dmgen.views.charts.axes import CHARACTER_WIDTH, Spec
from dmgen.views.charts.frame import Frame

MAX_CELLS = 20_000
MAX_YEARS = 20


def heatmap(frame: Frame) -> Spec:
    hint = "use coarser categories, such as `Month(:time)` or `Bin(:value, 10)`"
    frame.require_at_most(MAX_CELLS, "cells", hint=hint)
    frame.require_one_row_for("x", "y")
    frame.mark_name = "cell"
    position: Spec = {}
    for channel in "xy":
        if frame.has(f"{channel}2"):
            edge: Spec = frame.amount(channel, zero=False) | {"bin": "binned"}
            edge["scale"]["nice"] = edge["axis"]["grid"] = False
            position |= {channel: edge, f"{channel}2": {"field": frame.use(f"{channel}2", "number")}}
            continue
        position[channel] = frame.category(channel)
        position[channel]["axis"] |= {"domain": False} | ({"labelOverlap": "parity"} if channel == "y" else {})
        if channel in frame.ordered_channels:
            continue
        if frame.is_amount(channel) or frame.is_time(channel):
            # Where cells are missing, the order of first appearance would not be the order of the values.
            del position[channel]["scale"]
            position[channel]["sort"] = {"field": frame.use(channel, "number", f"{channel}_order"), "op": "min"}
        elif channel == "y" and _is_grouped(frame):
            # A label that the first column of cells lacks would otherwise come last.
            position["y"]["scale"]["domain"]["expr"] = f"sort({position['y']['scale']['domain']['expr']})"
    gap = 1.5 if frame.most() <= 1500 else 0
    cell = {"type": "rect", "stroke": "var(--surface)", "strokeWidth": gap, "cornerRadius": 2 * gap}
    layers = [{"mark": cell, "encoding": position | {"color": frame.cell_colour()} | frame.described()}]
    if frame.options.get("labels") and not (frame.has("x2") or frame.has("y2")):
        fits = {"expr": f"bandwidth('x') > length(datum.color_text) * {CHARACTER_WIDTH} ? 1 : 0"}
        text = {"type": "text", "color": "var(--text)", "opacity": fits, "aria": False}
        layers.append({"mark": text, "encoding": position | {"text": frame.short_text("color")}})
    height = 320 if frame.has("y2") else min(900, max(200, frame.most("y") * 22 + 100))
    return {"layer": layers, "height": height}


def _is_grouped(frame: Frame) -> bool:
    """Whether the labels of `y` ascend within each `x`, as they do after a `Group`."""
    x, y = (frame.channels[channel][0] for channel in "xy")
    pairs = [(a[y], b[y]) for rows in frame.states for a, b in pairwise(rows) if a[x] == b[x] and b[y] is not None]
    return bool(pairs) and all(previous is not None and previous < current for previous, current in pairs)


def calendar(frame: Frame) -> Spec:
    """Return a grid with a column for each week and a row for each weekday, from Monday. Years are stacked."""
    index = frame.channels["x"][0]
    years_by_state = ([int(row[index][:4]) for row in rows if row[index]] for rows in frame.states)
    years = max((max(each) - min(each) + 1 for each in years_by_state if each), default=1)
    if years > MAX_YEARS:
        raise DmError(f"This calendar would have {years} years; it can show {MAX_YEARS}.", hint="use `Where` first")
    frame.require_one_row_for("x")
    day = f"datum.{frame.use('x', 'number')}"
    frame.mark_name = "day"
    every_day: list[Spec] = [
        {"calculate": f"utcyear({day})", "as": "year"},
        {"aggregate": [], "groupby": ["year"]},
        {"calculate": "sequence(utc(datum.year, 0, 1), utc(datum.year + 1, 0, 1), 864e5)", "as": "x"},
        {"flatten": ["x"]},
    ]
    layout = [
        {"calculate": f"(utcday({day}) + 6) % 7", "as": "weekday"},
        {"calculate": f"floor((utcdayofyear({day}) + 5 - datum.weekday) / 7)", "as": "week"},
        {"calculate": f"utcyear({day}) * 8 + datum.weekday", "as": "lane"},
    ]
    months = {round(month * 4.35 + 1.5): name for month, name in enumerate(frame.locale["shortMonths"])}
    weekdays = [frame.locale["shortDays"][index + 1] if index in (2, 4) else "" for index in range(7)]
    bare = {"ticks": False, "domain": False, "labelAngle": 0}
    month_axis = bare | {"orient": "top", "values": list(months), "labelOverlap": "parity", "labelSeparation": 4}
    weekday_axis = bare | {
        "labelExpr": f"datum.value % 8 ? {json.dumps([*weekdays, ''])}[datum.value % 8] : datum.value / 8",
        "labelFontWeight": {"expr": "datum.value % 8 ? 'normal' : 'bold'"},
    }
    first, last = (f"utcyear(extent({frame.values_expression('x')})[{end}] || 0)" for end in (0, 1))
    # Each year has an eighth row, which stays empty as a gap.
    lanes = {"expr": f"sequence({first} * 8, {last} * 8 + 7)"}
    month_axis["labelExpr"] = f"{json.dumps([months.get(week, '') for week in range(54)])}[datum.value]"
    weeks = {"domain": list(range(54))}
    position = {
        "x": {"field": "week", "type": "ordinal", "scale": weeks, "axis": month_axis, "title": None},
        "y": {"field": "lane", "type": "ordinal", "scale": {"domain": lanes}, "axis": weekday_axis, "title": None},
    }
    colour = frame.cell_colour("y")
    gap = {"expr": "plotWidth > 500 ? 2 : 1"}
    cell = {"type": "rect", "stroke": "var(--surface)", "strokeWidth": gap, "cornerRadius": 3}
    layers = [{"transform": layout, "mark": cell, "encoding": position | {"color": colour} | frame.described()}]
    if any(len(rows) < years * 365 for rows in frame.states):
        blank = cell | {"color": "var(--raised)", "opacity": 0.6, "aria": False}
        layers.insert(0, {"transform": [*every_day, *layout], "mark": blank, "encoding": position})
    return {"layer": layers, "height": years * 132 + 60}
