"""The specs of Bar, Histogram and Box.

`along` is the screen axis on which the categories lie, and `across` the one that measures the amounts.
"""

from __future__ import annotations

from dmgen.errors import DmError
from dmgen.views.charts.axes import CHARACTER_WIDTH, PERIOD_MILLISECONDS, Spec
from dmgen.views.charts.frame import KEY_ENCODING, Frame
from dmgen.views.charts.marks import field_converter
from dmgen.views.charts.titles import mentions
from dmgen.views.columns import default_title

MAX_BARS = 5000
MAX_CATEGORIES = 1000
_OTHER_AXIS = {"x": "y", "y": "x"}
_IN_SERIES_ORDER = {"order": {"field": "rank", "type": "quantitative"}}


def bar(frame: Frame) -> Spec:
    category, amount, along = _orientation(frame)
    across = _OTHER_AXIS[along]
    frame.require_at_most(MAX_BARS, "bars")
    mode = frame.options.get("stack", "stacked") if frame.has_series else "stacked"
    unstacked = mode in ("grouped", "overlaid") or (not frame.has_series and not frame.has_duplicates(category))
    length = stacked_encoding(frame, amount, "overlaid" if unstacked else mode, across)
    frame.mark_name = "bar"
    mark: Spec = {"type": "bar", **frame.clipped()}
    if unstacked and not frame.has_series:
        mark |= _rounded_end(amount, across)
    spec: Spec = {}
    if _is_timeline(frame, category, along):
        spec["transform"], position = _period_bars(frame, category, grouped=mode == "grouped")
        label_position: Spec = {"x": {"field": "middle", "type": "temporal"}}
        # Vega-Lite stacks bars that have both x and x2 only if their orientation is given.
        mark = {"type": "bar", "orient": "vertical", **frame.clipped()}
    else:
        frame.require_at_most(MAX_CATEGORIES, "categories", category)
        least = 0.26 if frame.most(category) <= 60 else 0.1
        padding = _band_padding(frame, category, along, least, grouped=mode == "grouped")
        position = {along: frame.category(category, along, **padding)}
        label_position = {along: position[along]}
        if mode == "grouped":
            scale = {"domain": {"expr": "series"}, "paddingInner": 0.1}
            offset = {"field": "series", "type": "nominal", "scale": scale}
            position[f"{along}Offset"] = label_position[f"{along}Offset"] = offset
        if along == "y":
            series = frame.most("color") if frame.has("color") else len(frame.channels[amount])
            lanes = series if mode == "grouped" else 1
            spec["height"] = _horizontal_chart_height(frame, frame.most(category) * max(1, lanes * 0.6))
    if last_totals := last_running_totals(frame, category, amount):
        spec["transform"] = [*last_totals, *spec.get("transform", ())]
    encoding = position | {across: length, "color": frame.color(symbol="square")}
    encoding |= frame.described() | frame.incomplete_opacity()
    layers = [{"mark": mark, "encoding": encoding | (_IN_SERIES_ORDER if frame.has_series else {})}]
    if frame.options.get("labels", along == "y" and unstacked and not frame.has_series and frame.most() <= 30):
        layers.append(_label_layer(frame, amount, across, label_position, length, inside=not unstacked))
    return spec | {"layer": layers}


def _rounded_end(amount: str, across: str) -> Spec:
    """Round the end of a bar that is away from zero. Vega-Lite's `cornerRadiusEnd` ignores the sign."""
    positive = ("TopLeft", "TopRight") if across == "y" else ("TopRight", "BottomRight")
    return {
        f"cornerRadius{corner}": {"expr": f"datum.{amount} {'>' if corner in positive else '<'} 0 ? 3 : 0"}
        for corner in ("TopLeft", "TopRight", "BottomLeft", "BottomRight")
    }


def histogram(frame: Frame) -> Spec:
    frame.require_at_most(MAX_BARS, "bars", hint="use a larger `step`")
    frame.mark_name = "bar"
    start = frame.amount("x", zero=False)
    start["scale"]["nice"] = False
    start["axis"] |= {"grid": False, "ticks": True, "domain": True}
    encoding = {
        "x": start | {"bin": "binned", "title": _summary_title(frame, "x")},
        "x2": {"field": frame.use("x2", "number")},
        "y": stacked_encoding(frame, "y", frame.options.get("stack", "stacked")),
        "color": frame.color(symbol="square"),
    }
    order = _IN_SERIES_ORDER if frame.has_series else {}
    mark = {"type": "bar", "binSpacing": 1, **frame.clipped()}
    return {"mark": mark, "encoding": encoding | order | frame.described()}


def box(frame: Frame) -> Spec:
    along = "y" if frame.options.get("horizontal") else "x"
    across = _OTHER_AXIS[along]
    frame.require_at_most(200, "boxes")
    frame.mark_name, frame.measure_channel = "box", "y"
    median = frame.amount("y", across, zero=False) | {"title": _summary_title(frame, "y")}
    use = frame.fields["y"][1]

    def between(low: str, high: str) -> Spec:
        start = {"field": frame.use(low, use), "type": "quantitative"}
        return {across: start, f"{across}2": {"field": frame.use(high, use)}}

    colour = frame.color()
    # Within a Layer, the colour is that of a series.
    outline = {"stroke": colour["value"]} if "value" in colour else {"fillOpacity": 0.6}
    side = "width" if along == "x" else "height"
    body = {"type": "bar", "cornerRadius": 3, "fillOpacity": 0.35, "strokeWidth": 1.25, side: {"band": 1}}
    whisker = {"type": "rule", "aria": False}
    median_tick = {"type": "tick", "thickness": 3, "opacity": 1, "aria": False, side: {"band": 1}}
    layers: list[Spec] = [
        {"mark": whisker, "encoding": between("min", "q1")},
        {"mark": whisker, "encoding": between("q3", "max")},
        {"mark": body | outline, "encoding": between("q1", "q3") | frame.described()},
        {"mark": median_tick, "encoding": {across: median}},
    ]
    position = frame.category("x", along, type="band", **_band_padding(frame, "x", along, 0.45))
    for layer in layers:
        layer["encoding"] |= {along: position, "color": colour}
        layer["encoding"][across] = median | {"field": layer["encoding"][across]["field"]}
    return {"layer": layers} | ({"height": _horizontal_chart_height(frame, frame.most() * 1.4)} if along == "y" else {})


def _orientation(frame: Frame) -> tuple[str, str, str]:
    """Return a bar chart's category channel, its amount channel, and the screen axis of the categories."""
    horizontal = frame.options.get("horizontal")
    if frame.is_amount("x") and (not frame.is_amount("y") or len(frame.channels["x"]) > 1):
        return "y", "x", "x" if horizontal is False else "y"
    if horizontal is None and frame.options.get("has_default_axes") and frame.column("x")["kind"] == "text":
        # Long names are easier to read beside their bars than slanted under them.
        count, longest = frame.most("x"), max(map(len, frame.labels("x")), default=0)
        horizontal = count <= 25 and count * longest * CHARACTER_WIDTH > 440
    return "x", "y", "y" if horizontal else "x"


def has_categories_on_x(frame: Frame) -> bool:
    category, _, along = _orientation(frame)
    return along == "x" and not _is_timeline(frame, category, along)


def _is_timeline(frame: Frame, category: str, along: str) -> bool:
    """Whether the bars are periods on a time axis, and not categories."""
    return along == "x" and frame.column(category).get("grain", "instant") != "instant"


def stacked_encoding(frame: Frame, channel: str, mode: str, along: str | None = None) -> Spec:
    """Return the encoding of the channel that gives the marks their length, for a `stack` option."""
    amount = frame.amount(channel, along)
    frame.measure_channel, frame.stack = channel, {"stacked": "zero", "percent": "normalize"}.get(mode)
    if frame.stack and amount["scale"].get("type") == "log":
        if mode == "percent" or _has_overlapping_marks(frame, channel):
            hint = "show one amount for each category, such as a `Sum`, or leave out `log`"
            if frame.has_series:
                hint = 'write `stack = "grouped"` for bars or `stack = "overlaid"` for the others, or leave out `log`'
            raise DmError("Amounts cannot be stacked on a logarithmic scale, where lengths do not add up.", hint=hint)
        frame.stack = None
    if mode == "percent":
        frame.require_not_negative(channel, 'write `stack = "stacked"`, which draws them below the axis')
        amount["axis"]["labelExpr"] = "format(datum.value, '.0%')"
        amount["axis"].pop("tickMinStep", None)
    return amount | {"stack": frame.stack}


def last_running_totals(frame: Frame, position: str, amount: str) -> list[Spec]:
    """Return transforms that keep a series' last running total at each position, as it includes the earlier ones."""
    gaps = frame.options.get("gaps")
    if not gaps or any(frame.columns[index]["name"] not in gaps.carried for index in frame.channels[amount]):
        return []
    last = {"joinaggregate": [{"op": "max", "field": "row", "as": "last"}], "groupby": [position, "series", "facet"]}
    return [last, {"filter": "datum.row == datum.last"}]


def _has_overlapping_marks(frame: Frame, amount: str) -> bool:
    """Whether two marks may have the same position, in any state."""
    position = _OTHER_AXIS[amount]
    if frame.may_have_other_groups and frame.has("color") and frame.channels["color"] != frame.channels[position]:
        return True
    return len(frame.channels[amount]) > 1 or frame.has_duplicates(position)


def _horizontal_chart_height(frame: Frame, rows: float) -> int:
    return max(160, round(rows * (25 if rows <= 16 else 20)) + (84 if frame.has_series else 50))


def _summary_title(frame: Frame, channel: str) -> str | None:
    """Return the title of an axis that shows statistics or bins, which is that of the summarised column."""
    title = default_title(frame.options["subject"])
    return frame.options.get(f"{channel}_title", "" if mentions(frame.heading, title) else title) or None


def _max_thickness(along: str, grouped: bool) -> str:
    """Return an expression for the most pixels that a category's bars cover, so that a few do not fill the chart."""
    single, lane = (96, 44) if along == "x" else (40, 22)
    return f"max({single}, {lane} * length(series))" if grouped else str(single)


def _plot_size(frame: Frame, along: str) -> str:
    """Return the name of the signal for the width or the height of one plot, without its axes."""
    return ("child_" if frame.has("facet") else "") + ("width" if along == "x" else "height")


def _band_padding(frame: Frame, category: str, along: str, least: float, *, grouped: bool = False) -> Spec:
    """Return the padding of a scale of categories, as a share of each one's room. It grows while they are few."""
    room = f"max(1, {_plot_size(frame, along)}) / {frame.count_expression(category)}"
    padding = f"max({least}, 1 - {_max_thickness(along, grouped)} / ({room}))"
    return {"paddingInner": {"expr": padding}, "paddingOuter": {"expr": f"{padding} / 2"}}


def _period_bars(frame: Frame, category: str, grouped: bool) -> tuple[list[Spec], Spec]:
    """Return the transforms and encodings that centre each bar on its period's tick, like a line's point."""
    width = PERIOD_MILLISECONDS[frame.column(category)["grain"]] * 0.76
    lane = f"{width:.0f} / length(series)" if grouped else f"{width:.0f}"
    start = f"datum.{category} - {width / 2:.0f}" + (f" + datum.rank * {lane}" if grouped else "")
    transform = [
        {"calculate": start, "as": "start"},
        {"calculate": f"datum.start + {lane}", "as": "stop"},
        {"calculate": "(datum.start + datum.stop) / 2", "as": "middle"},
    ]
    x: Spec = frame.time(category, "x") | {"field": "start"}
    # The padding grows while the axis spans few periods.
    extent = frame.bounds(category) or frame.extent_expression(category)
    needed = f"((span({extent}) || 0) / {width:.0f} + 1) * {_max_thickness('x', grouped)}"
    x["scale"]["padding"] = {"expr": f"max(6, (plotWidth - 64 - {needed}) / 2)"}
    return transform, {"x": x, "x2": {"field": "stop"}}


def _label_layer(frame: Frame, amount: str, across: str, category: Spec, length: Spec, inside: bool) -> Spec:
    """Return the layer that writes each amount on or beside its bar. It may narrow `length` to fit the labels."""
    position = {"field": amount, "type": "quantitative", "stack": length["stack"]}
    mark: Spec = {"type": "text", "aria": False}
    encoding = category | {across: position, "text": frame.short_text(amount)} | KEY_ENCODING
    if inside:
        # A segment that is too short for its label gets none.
        position["bandPosition"] = 0.5
        size = f"abs(scale('{across}', datum.{amount}_end) - scale('{across}', datum.{amount}_start))"
        needed = f"length(datum.{amount}_text) * {CHARACTER_WIDTH}" if across == "x" else "13"
        mark |= {"color": "#111", "opacity": {"expr": f"{size} > {needed} ? 1 : 0"}}
        return {"mark": mark, "encoding": encoding | _IN_SERIES_ORDER | {"detail": {"field": "series"}}}
    position["stack"] = None
    column, use = frame.column(amount), frame.fields[f"{amount}_text"][1]
    format_label = field_converter(use, column, frame.label_magnitudes, frame.locale)
    widest = max(map(len, map(format_label, frame.values(amount))), default=1)
    if across == "y":
        fits = f"(plotWidth - 50) / length(data('{frame.data['name']}')) > {widest * CHARACTER_WIDTH:.0f}"
        mark |= {"dy": {"expr": f"datum.{amount} < 0 ? 9 : -8"}, "opacity": {"expr": f"{fits} ? 1 : 0"}}
        return {"mark": mark, "encoding": encoding}
    # A negative bar's label goes right of the zero line, clear of the category names.
    mark |= {"align": "left", "dx": 5}
    length["axis"]["grid"] = False
    width = _plot_size(frame, "x")
    length["scale"] |= {"nice": False, "range": [0, {"expr": f"{width} - {widest * CHARACTER_WIDTH + 6:.0f}"}]}
    position["field"] = "tip"
    return {"transform": [{"calculate": f"max(0, datum.{amount})", "as": "tip"}], "mark": mark, "encoding": encoding}
