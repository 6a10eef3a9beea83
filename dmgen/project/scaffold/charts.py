"""The charts of a starter dashboard. Each one shows only groups of several rows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import product
from typing import NamedTuple

from dmgen.language.diagnostics.columns import column_reference
from dmgen.language.syntax.quoting import text_literal
from dmgen.project.scaffold.column_roles import ColumnRoles, name_words, title_of
from dmgen.project.scaffold.group_sizes import Grouping, GroupSizes

# Each time grain with the length of its period, the finest first.
_PERIODS = {"Hour": "1h", "Day": "1d", "Week": "1w", "Month": "1mo", "Quarter": "3mo", "Year": "1y"}
# The grains for a column of years, each with its expression.
_YEARS = {"": "{}", "five years": "Floor({} / 5) * 5", "decade": "Floor({} / 10) * 10"}
_MIN_TRIMMED_PERIODS = 8
_BINS = 16


class StarterMeasure(NamedTuple):
    """The "Sum" or "Mean" of a column. With no column, it counts rows."""

    column: str | None = None
    aggregate: str = "Count"

    def expression(self, table: str = "") -> str:
        """Return the measure as source text. `Total` and `Average` are defined in the starter program's preamble."""
        if self.column is None:
            return f"Count({table})"
        return f"{'Total' if self.aggregate == 'Sum' else 'Average'}({table}{column_reference(self.column)})"

    @property
    def label(self) -> str:
        if self.column is None:
            return "Rows"
        name = name_words(self.column) or self.column
        return f"Mean {name}" if self.aggregate == "Mean" else title_of(name if "total" in name else f"total {name}")


class StarterChart(NamedTuple):
    axis: Grouping
    measure: StarterMeasure
    function: str
    # The source text that follows the table's name in the call.
    arguments: str
    # The column whose input a click on the chart sets.
    selects: str | None = None

    def is_safe(self, sizes: GroupSizes, filters: Sequence[str] = ()) -> bool:
        return sizes.is_safe(self.axis, self.measure.column, filters)


def time_charts(roles: ColumnRoles, measure: StarterMeasure, sizes: GroupSizes) -> Iterator[StarterChart]:
    """Yield the charts of a measure over time that are safe without filters, the best first."""
    for column, finest in roles.times:
        for grain in [*_PERIODS][[*_PERIODS].index(finest) :] if finest else _YEARS:
            title = f"{measure.label} by {grain.lower() or name_words(column)}"
            if len(roles.times) > 1 and grain and name_words(column) != grain.lower():
                title += f" of {name_words(column) or column}"
            for axis, subtitle in _time_axes(column, grain, sizes):
                if sizes.is_safe(axis, measure.column):
                    rows = f" |> Where({axis.condition})" if sizes.leaves_out_rows(axis) else ""
                    titles = f"y_title = {text_literal(measure.label)}, title = {text_literal(title)}{subtitle}"
                    if grain and not finest:
                        titles = f'x_title = "", x_format = "d", {titles}'
                    arguments = f"{rows}, x = {axis.key}, y = {measure.expression()},\n  {titles}"
                    yield StarterChart(axis, measure, "Line" if measure.aggregate == "Mean" else "Bar", arguments)


def _time_axes(column: str, grain: str, sizes: GroupSizes) -> Iterator[tuple[Grouping, str]]:
    """Yield groupings with their subtitles: all periods, then without the first or last, which are often small."""
    date = column_reference(column)
    key = f"{grain}({date})" if grain in _PERIODS else _YEARS[grain].format(date)
    periods = len(sizes.rows_by_key(whole := Grouping(key, f"{date} != null")))
    if periods > 1:
        yield whole, ""
    if grain in _PERIODS and periods >= _MIN_TRIMMED_PERIODS + 4:
        start = f"{key} > {grain}(Min(rows{date})) + {_PERIODS[grain]}"
        end = f"{key} < {grain}(Max(rows{date})) - {_PERIODS[grain]}"
        for condition, side in ((end, "last"), (start, "first"), (f"{start} and {end}", "first and last")):
            yield Grouping(key, condition), f',\n  subtitle = "Without the {side} two {grain.lower()}s"'


def category_chart(column: str, measure: StarterMeasure) -> StarterChart:
    name = "amount" if column.strip().lower() != "amount" else "total"
    steps = f" |> Group({column_reference(column)}, {name} = {measure.expression()}) |> Sort(Desc(:{name}))"
    title = text_literal(f"{measure.label} by {name_words(column) or column}")
    channels = f'x = :{name}, y = {column_reference(column)}, x_title = {text_literal(measure.label)}, y_title = ""'
    arguments = f"{steps},\n  {channels}, title = {title}"
    return StarterChart(Grouping(column_reference(column)), measure, "Bar", arguments, selects=column)


def histogram(column: str, typical: tuple[float, float], sizes: GroupSizes) -> StarterChart | None:
    """Chart the longest run of bins that all have enough rows, if it holds most rows. No outlier is shown."""
    # The program spells out the bins' edges, so they must not be tiny or huge.
    if not ((span := typical[1] - typical[0]) > 1e-9 and max(map(abs, typical)) < 1e15):
        return None
    value, power = column_reference(column), math.floor(math.log10(span / _BINS))
    steps = (factor * Decimal(10) ** exponent for exponent, factor in product((power, power + 1), (1, 2, 5)))
    for step in (step for step in steps if span / _BINS <= step <= span / 3):
        low, high = (math.floor(Decimal(end) / step) for end in typical)
        nearby = Grouping(f"Floor({value} / {step:f})", _between(value, (low - 2) * step, (high + 3) * step))
        counts = sizes.rows_by_key(nearby)
        runs: list[list[int]] = [[]]
        for number in range(low - 2, high + 3):
            if sizes.is_rare(nearby, number):
                runs.append([])
            elif counts[number]:
                runs[-1].append(number)
        run = max(runs, key=lambda run: sum(counts[number] for number in run))
        has_few_gaps = len(run) >= 4 and len(run) >= 0.7 * (run[-1] - run[0] + 1)
        if has_few_gaps and sum(counts[number] for number in run) >= 0.85 * counts.total():
            start, end = run[0] * step, (run[-1] + 1) * step
            axis, title = Grouping(nearby.key, _between(value, start, end)), f"Spread of {name_words(column) or column}"
            titles = f'y_title = "Rows", title = {text_literal(title)}, subtitle = "From {start:,f} to under {end:,f}"'
            arguments = f" |> Where({axis.condition}), x = {value}, step = {step:f},\n  {titles}"
            return StarterChart(axis, StarterMeasure(), "Histogram", arguments)
    return None


def _between(value: str, start: Decimal, end: Decimal) -> str:
    return f"{value} >= {start:f} and {value} < {end:f}"
