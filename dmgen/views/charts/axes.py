"""Axes and legends that adapt to the width of their chart.

Their Vega expressions read two signals: `box` is the width of the whole chart, and `plotWidth` that of one plot
with its axes. They differ in a chart with facets.
"""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from typing import Any

from dmgen.errors import display_width
from dmgen.plan.locale import Locale
from dmgen.plan.number_format import COMPACT_UNITS
from dmgen.plan.value_format import DisplayColumn
from dmgen.views.words import Translator

# A Vega-Lite or Vega spec, or a part of one.
Spec = dict[str, Any]

# A generous estimate for the labels' font, in pixels.
CHARACTER_WIDTH = 6.4
MAX_LEGEND_ENTRIES = 24
_LEGEND_ROW_HEIGHT = 16
_MAX_NAME_WIDTH = 320
_DAY = 86_400_000
PERIOD_MILLISECONDS = {
    "instant": 1000,
    "hour": 3_600_000,
    "day": _DAY,
    "week": 7 * _DAY,
    "month": 30.44 * _DAY,
    "quarter": 91.3 * _DAY,
    "year": 365.25 * _DAY,
}
_SKIP_OVERLAPPING_LABELS = {"labelOverlap": "parity", "labelSeparation": 6}
_VEGA_UNITS = {"day": "date", "hour": "hours"}
_DURATION_UNITS = ((86_400, " d"), (3600, " h"), (60, " min"), (1, " s"))


def category_x_axis(labels: Sequence[str], may_skip: bool) -> Spec:
    """Return an axis whose labels are horizontal while they fit on two lines, then slanted, then vertical.

    With `may_skip`, as for numbers and dates, labels that would overlap are left out instead.
    """
    if may_skip:
        return {"labelAngle": 0, **_SKIP_OVERLAPPING_LABELS, "ticks": False}
    step = "((plotWidth - 64) / max(1, length(domain('x'))))"
    longest, line = (max(map(width, labels), default=1) for width in (_label_width, _width_on_two_lines))
    fits_two_lines, fits_one_line = (f"{step} >= {width * CHARACTER_WIDTH + 6:.0f}" for width in (line, longest))
    wrapped = f"split(replace(datum.label, regexp('^(.{{1,{line}}}) '), '$1\\n'), '\\n')"
    needs_wrap = f"{fits_two_lines} && !({fits_one_line}) && length(datum.label) > {line}"
    return {
        "labelExpr": f"{needs_wrap} ? {wrapped} : datum.label",
        "labelAngle": {"expr": f"{fits_two_lines} ? 0 : {step} >= 19 ? -40 : {step} >= 12 ? -58 : -90"},
        "labelAlign": {"expr": f"{fits_two_lines} ? 'center' : 'right'"},
        "labelBaseline": {"expr": f"{fits_two_lines} ? 'top' : 'middle'"},
        "labelOverlap": {"expr": f"{step} < 12 ? 'parity' : false"},
        "labelLimit": {"expr": f"{fits_two_lines} ? 0 : 120"},
        "labelFontSize": {"expr": f"{step} < 15 ? 10 : 11.5"},
        "labelPadding": 8,
        "ticks": False,
    }


def category_y_axis() -> Spec:
    limit = {"expr": f"min({_MAX_NAME_WIDTH}, plotWidth * (plotWidth < 400 ? 0.5 : 0.45))"}
    # By default, Vega puts the title at most 200 pixels from the axis, even among longer labels.
    labels = {"labelLimit": limit, "labelColor": "var(--text)", "labelPadding": 8, "maxExtent": _MAX_NAME_WIDTH + 8}
    return labels | {"ticks": False, "domain": False}


def number_axis(
    column: DisplayColumn, extent: tuple[float, float], along: str, locale: Locale, logarithmic: bool
) -> Spec:
    """Return an axis for numbers or durations. `extent` covers every state, and `along` is "x" or "y"."""
    largest = max(map(abs, extent))
    axis: Spec = {
        "labelExpr": _number_label_expression(column, largest, locale),
        "tickCount": {"expr": "max(3, floor(plotWidth / 110))"} if along == "x" else 5,
        "labelOverlap": "greedy" if logarithmic else "parity",
        "labelSeparation": 6,
        "labelFlush": False,
        "grid": True,
        "domain": False,
        "ticks": False,
    }
    if along == "y":
        # Reserve the longest label of any state, so that the plot does not move or lay out again as inputs change.
        axis["minExtent"] = 6 + CHARACTER_WIDTH * (4 if largest >= 10_000 else len(f"{largest * 1.25:,.0f}"))
    if logarithmic:
        # Vega would otherwise blank most labels of a logarithmic axis.
        return axis | {"values": _log_ticks(*extent), "tickCount": 100}
    if column["kind"] == "duration":
        unit, _ = _duration_unit(largest)
        return axis | {"values": {"expr": _duration_ticks(unit, along)}, "tickCount": 7}
    return axis | {"tickMinStep": 1} if column["kind"] == "int" else axis


def time_axis(column: DisplayColumn, extent: str, along: str, locale: Locale) -> Spec:
    """Return an axis whose ticks are never finer than the data's grain. `extent` is a Vega expression.

    A second line of the label names the year, or the day, where that changes.
    """
    grain, patterns = column["grain"], locale["patterns"]
    period = PERIOD_MILLISECONDS[grain]
    max_ticks = "max(2, floor(plotWidth / 72))" if along == "x" else "6"
    # d3 spaces ticks by the span that they cover, so the span also says which unit they are in.
    gap = f"(span(domain('{along}')) / {max_ticks})"
    axis: Spec = {"tickCount": {"expr": max_ticks}}
    if grain == "week":
        step = f"{period} * max(1, ceil({gap} / {period}))"
        axis = {"values": {"expr": f"sequence({extent}[0], {extent}[1] + 1, {step})"}}
    elif grain != "instant":
        every_period = f"utcSequence('{_VEGA_UNITS.get(grain, grain)}', {extent}[0], {extent}[1] + 1)"
        periods_fit = f"{gap} <= {period:.0f}"
        axis = {
            "values": {"expr": f"{periods_fit} ? {every_period} : null"},
            "tickCount": {"expr": f"{max_ticks} + ({periods_fit} ? 1 : 0)"},
        }

    def formatted(pattern: str) -> str:
        return f"utcFormat(datum.value, {json.dumps(pattern)})"

    def two_lines(first: str, second: str, changes: str) -> str:
        has_second = f"datum.index == 0 || !isValid(datum.index) || {changes}"
        return f"[{formatted(first)}, {has_second} ? {formatted(second)} : '']"

    new_year = "utcmonth(datum.value) == 0"
    labels = {
        "year": formatted("%Y"),
        "quarter": two_lines("Q%q", "%Y", new_year),
        "month": two_lines("%b", "%Y", new_year),
        "day": two_lines(patterns["tick"], "%Y", f"utcdayofyear(datum.value) <= {gap} / {_DAY} + 0.5"),
        "hour": two_lines("%H:%M", patterns["tick"], "utchours(datum.value) + utcminutes(datum.value) == 0"),
    }
    label = labels.get(grain, labels["day"] if grain == "week" else labels["hour"])
    if grain == "instant":
        label = f"{gap} < 43000 ? {formatted('%H:%M:%S')} : {label}"
    for unit, from_gap in (("day", 0.71 * _DAY), ("month", 14.5 * _DAY), ("year", 181.3 * _DAY)):
        if period < PERIOD_MILLISECONDS[unit] and grain != "week":
            label = f"{gap} > {from_gap:.0f} ? {labels[unit]} : {label}"
    label = formatted(column["pattern"]) if "pattern" in column else label
    return axis | {"labelExpr": label, "grid": False, **_SKIP_OVERLAPPING_LABELS, "labelFlush": False}


def series_legend(names: Sequence[str], symbol: str) -> Spec:
    """Return a legend with one row if its entries fit, and else as many columns as the widest entry allows."""
    widths = _entry_widths(names)
    # A long list in a single column would leave the plot no height, so its labels are cut to fit two.
    min_columns = 2 if len(names) > 4 else 1
    columns = f"box - 8 >= {sum(widths):.0f} ? {len(widths)} : max({min_columns}, floor((box - 8) / {max(widths):.0f}))"
    limit = f"min(200, (box - 8) / {min_columns} - 28)"
    return {"columns": {"expr": columns}, "labelLimit": {"expr": limit}, "symbolType": symbol}


def legend_overflow(names: Sequence[str], chart_width: int) -> int:
    """Return the height of a legend's rows after the second, which a chart's default height does not allow for."""
    columns = max(2, int((chart_width - 8) / max(_entry_widths(names))))
    return _LEGEND_ROW_HEIGHT * max(0, math.ceil(min(len(names), MAX_LEGEND_ENTRIES) / columns) - 2)


def gradient_ticks(extent: str, *, is_whole: bool, is_diverging: bool) -> Spec:
    """Return round values near the ends of a colour scale, and one between them. `extent` is a Vega expression.

    Vega leaves out overlapping labels only until two remain, and its own two may be too close.
    """
    step = f"pow(10, floor(log(span({extent}) / 6) / LN10))"
    step = f"max(1, {step})" if is_whole else step
    middle = f"round(({extent}[0] + {extent}[1]) / 2 / {step}) * {step}"
    middle = f"inrange(0, {extent}) ? 0 : {middle}" if is_diverging else middle
    values = f"[ceil({extent}[0] / {step}) * {step}, {middle}, floor({extent}[1] / {step}) * {step}]"
    return {"values": {"expr": f"span({extent}) > 0 ? {values} : [{extent}[0] || 0]"}}


def gradient_legend(label: str, has_values: str, translate: Translator) -> Spec:
    """Return the legend of a continuous colour scale. It is blank while the expression `has_values` is false."""
    opacity = {"expr": f"{has_values} ? 1 : 0"}
    return {
        "labelExpr": f"{has_values} ? ({label}) : ''",
        "gradientOpacity": opacity,
        "titleOpacity": opacity,
        "description": translate("Colour scale"),
        "gradientThickness": 8,
        "tickCount": 4,
        "labelSeparation": 6,
        "titleOrient": "left",
    }


def gradient_size(title: str | None) -> Spec:
    """Return the sizes at which a continuous colour scale and its title fit the chart's width."""
    room = f"box - {_label_width(title or '') * CHARACTER_WIDTH + 30:.0f}"
    return {"gradientLength": {"expr": f"clamp({room}, 80, 160)"}, "titleLimit": {"expr": "clamp(box - 110, 30, 180)"}}


def _entry_widths(names: Sequence[str]) -> list[float]:
    return [min(200, _label_width(name) * CHARACTER_WIDTH) + 28 for name in names] or [1]


def _label_width(label: str) -> int:
    """Return a label's width in average characters. Capitals count for more."""
    return (len(label) if label.isascii() else display_width(label)) + sum(map(str.isupper, label)) // 3


def _width_on_two_lines(label: str) -> int:
    breaks = [index for index, character in enumerate(label[:80]) if character == " "]
    widths = (max(_label_width(label[:index]), _label_width(label[index + 1 :])) for index in breaks)
    return min(widths, default=_label_width(label))


def _log_ticks(low: float, high: float) -> list[float]:
    """Return powers of ten, with multiples of 2 and 5 between them if there are few."""
    top = math.ceil(math.log10(high)) if high > 0 else 1
    powers = range(math.floor(math.log10(low)) if low > 0 else top - 12, top + 1)
    return [float(f"{factor}e{power}") for power in powers for factor in ((1, 2, 5) if len(powers) <= 3 else (1,))]


def _duration_unit(largest: float) -> tuple[int, str]:
    return next((each for each in _DURATION_UNITS if largest >= 3 * each[0]), _DURATION_UNITS[-1])


def _duration_ticks(unit: int, along: str) -> str:
    """Return an expression for ticks at round numbers of `unit`. Vega's would be at round numbers of seconds."""
    domain = f"domain('{along}')"
    gap = f"(span({domain}) / {unit * 5})"
    power = f"pow(10, floor(log({gap}) / LN10))"
    step = f"({unit} * {power} * ({gap} / {power} > 5 ? 10 : {gap} / {power} > 2 ? 5 : {gap} > {power} ? 2 : 1))"
    return f"{gap} > 0 ? sequence(ceil({domain}[0] / {step}) * {step}, {domain}[1] + {step} / 2, {step}) : null"


def _number_label_expression(column: DisplayColumn, largest: float, locale: Locale) -> str:
    """Return the expression for a tick's label. Ticks are round, so they get no fixed decimals."""
    size = "abs(datum.value)"
    style = column.get("number") or {"style": "plain", "grouped": True, "prefix": "", "suffix": ""}

    def scaled(factor: float, unit: str) -> str:
        return f"format({size} / {factor}, '{',' if style['grouped'] else ''}.9~f') + {json.dumps(unit)}"

    if column["kind"] == "duration":
        label = scaled(*_duration_unit(largest))
        label = label.replace(".9~f", ".1~f" if largest >= 3 else ".6~f")
    elif style.get("shift"):
        label = scaled(10 ** -style["shift"], "")
    elif style["style"] == "percent":
        label = scaled(0.01, locale["percent"])
    else:
        label = scaled(1, "")
        if style["style"] == "compact" or (style["grouped"] and largest >= 10_000):
            for step, unit in reversed(COMPACT_UNITS):
                label = f"{size} >= {step} ? {scaled(step, unit)} : {label}" if largest * 2 >= step else label
    negative = style.get("negative")
    if not negative or negative["style"] == "literal":
        negative = style | {"prefix": "-" + style["prefix"]}
    prefix, suffix = (
        f"(datum.value < 0 ? {json.dumps(negative[part])} : {json.dumps(style[part])})" for part in ("prefix", "suffix")
    )
    return f"{prefix} + ({label}) + {suffix}"
