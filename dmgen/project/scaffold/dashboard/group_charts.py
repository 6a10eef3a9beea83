"""The charts for a table of records. Each one shows only groups of several rows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import groupby, product
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from dmgen.language.diagnostics.columns import column_reference
from dmgen.language.syntax.quoting import text_literal
from dmgen.project.scaffold.dashboard.column_roles import Measure, days_of
from dmgen.project.scaffold.dashboard.group_sizes import MIN_GROUP_SIZE, Grouping, GroupSizes, PooledCategory
from dmgen.project.scaffold.dashboard.layout import text
from dmgen.project.scaffold.dashboard.tidy import is_whole
from dmgen.project.scaffold.dashboard.wording import capitalized, name_words, phrase_of, subject_of

# Each time grain with the length of its period, the finest first.
_PERIODS = {"Hour": "1h", "Day": "1d", "Week": "1w", "Month": "1mo", "Quarter": "3mo", "Year": "1y"}
# The time grain for a span of up to this many days.
_GRAINS = ((3, "Hour"), (120, "Day"), (550, "Week"), (4400, "Month"), (math.inf, "Year"))
# The grains for a column of years, each with its expression.
_YEARS = {"": "{}", "five years": "Bin({}, 5)", "decade": "Bin({}, 10)"}
_MIN_TRIMMED_PERIODS = 8
_BINS = 16
_MAP_CELLS_ACROSS = 60
_MIN_MAP_CELLS = 10


class Summary(NamedTuple):
    """The sum or the mean of a measure. With no measure, it counts rows."""

    label: str
    measure: Measure | None = None

    @classmethod
    def of(cls, measure: Measure) -> Summary:
        return cls(measure.title("Sum" if measure.adds_up else "Mean"), measure)

    @property
    def column(self) -> str | None:
        return self.measure.column if self.measure else None

    @property
    def is_mean(self) -> bool:
        return bool(self.measure and not self.measure.adds_up)

    @property
    def chart_format(self) -> str | None:
        return '".0%"' if self.measure and self.measure.is_share else None

    def expression(self, table: str = "") -> str:
        """Return it as source text. `Total` and `Average` are defined at the top of the program."""
        if self.column is None:
            return f"Count({table})"
        return f"{'Average' if self.is_mean else 'Total'}({table}{column_reference(self.column)})"


class GroupChart(NamedTuple):
    axis: Grouping
    summary: Summary
    function: str
    # The steps that follow the table's name in the call, and its named arguments.
    steps: str
    arguments: dict[str, str | None]
    # The column whose input a click on the chart sets.
    selects: str | None = None

    def is_safe(self, sizes: GroupSizes, filters: Sequence[str] = ()) -> bool:
        return sizes.is_safe(self.axis, self.summary.column, filters)


def time_grain(values: pa.ChunkedArray) -> str:
    """Return a grain that gives a readable number of points, and is no finer than the dates. For years it is ""."""
    if is_whole(values.type):
        return ""
    days = days_of(values)
    span = days[-1] - days[0]
    gap = span / max(1, len(days) - 1)
    finest = 4 if gap > 300 else 3 if gap > 25 else 2 if gap > 6 else 1 if gap >= 1 else 0
    return next(name for limit, name in _GRAINS[finest:] if span <= limit)


def time_charts(times: dict[str, str], summary: Summary, sizes: GroupSizes) -> Iterator[GroupChart]:
    """Yield the charts over time that are safe without filters, the best first. `times` has each column's grain."""
    for column, finest in times.items():
        for grain in [*_PERIODS][[*_PERIODS].index(finest) :] if finest else _YEARS:
            title = f"{summary.label} by {grain.lower() or phrase_of(column)}"
            if len(times) > 1 and grain and name_words(column) not in (grain.lower(), "date", "time"):
                title += f" of {phrase_of(column)}"
            for axis, subtitle in _time_axes(column, grain, sizes):
                if sizes.is_safe(axis, summary.column):
                    arguments = {"x": axis.key, "y": summary.expression(), "title": text(title), "subtitle": subtitle}
                    arguments |= {} if finest else {"x_title": '""', "x_format": '"d"'}
                    arguments |= {"y_title": '""', "y_format": summary.chart_format}
                    steps = f" |> Where({axis.condition})" if sizes.leaves_out_rows(axis) else ""
                    yield GroupChart(axis, summary, "Line" if summary.is_mean else "Bar", steps, arguments)


def _time_axes(column: str, grain: str, sizes: GroupSizes) -> Iterator[tuple[Grouping, str | None]]:
    """Yield groupings with their subtitles: all periods, then without the first or last, which are often small."""
    date = column_reference(column)
    key = f"{grain}({date})" if grain in _PERIODS else _YEARS[grain].format(date)
    periods = len(sizes.rows_by_key(whole := Grouping(key, f"{date} != null")))
    if periods > 1:
        yield whole, None
    if grain in ("", "Year"):
        yield from _safe_years(date, key, whole, sizes)
    if grain in _PERIODS and periods >= _MIN_TRIMMED_PERIODS + 4:
        start = f"{key} > {grain}(Min(rows{date})) + {_PERIODS[grain]}"
        end = f"{key} < {grain}(Max(rows{date})) - {_PERIODS[grain]}"
        for condition, side in ((end, "last"), (start, "first"), (f"{start} and {end}", "first and last")):
            yield Grouping(key, condition), f'"Without the {side} two {grain.lower()}s"'


def _safe_years(date: str, key: str, whole: Grouping, sizes: GroupSizes) -> Iterator[tuple[Grouping, str]]:
    """Yield the longest run of years that all have enough rows, if it holds most rows, with its subtitle.

    Shorter runs follow, since the years that are left out must make a large enough group too.
    """
    counts, rare = sizes.rows_by_key(whole), sizes.rare_keys(whole)
    years = sorted(counts, key=lambda year: str(year).zfill(20))
    runs = [list(run) for is_rare, run in groupby(years, rare.__contains__) if not is_rare]
    run = max(runs, key=lambda run: sum(counts[year] for year in run), default=[])
    for kept in (run, run[1:], run[:-1]) if rare else (run,):
        if len(kept) >= _MIN_TRIMMED_PERIODS and 2 * sum(counts[year] for year in kept) >= counts.total():
            first, last, sign = str(kept[0])[:4], str(kept[-1])[:4], "" if key == date else "@"
            ends = [f"{date} >= {sign}{first}", *([f"{date} <= {sign}{last}"] if kept[-1] != years[-1] else [])]
            yield Grouping(key, " and ".join(ends)), text_literal(f"From {first}" + f" to {last}" * (len(ends) > 1))


def cycle_charts(column: str, has_hours: bool, summary: Summary) -> Iterator[GroupChart]:
    """Yield the charts by day of the week and, for times, by hour of the day."""
    date = column_reference(column)
    cycles = {"hour of the day": f'Part({date}, "hour")'} if has_hours else {}
    for name, key in (cycles | {"day of the week": f'Format({date}, "%a")'}).items():
        arguments = {"x": key, "y": summary.expression(), "title": text(f"{summary.label} by {name}")}
        arguments |= {"x_title": '""', "y_title": '""', "y_format": summary.chart_format}
        yield GroupChart(Grouping(key), summary, "Bar", "", arguments)


def category_chart(category: PooledCategory, summary: Summary, main: Summary, *, keeps_order: bool) -> GroupChart:
    """Chart a category's values from the largest down or, with `keeps_order`, in their own order."""
    column = column_reference(category.column)
    name = "amount" if category.column.strip().lower() != "amount" else "total"
    steps = f" |> Where({column} != {text_literal(category.other)})" if category.has_long_tail else ""
    steps += f" |> Group({column}, {name} = {summary.expression()})"
    steps += f" |> Where(:{name} != null)" if summary.measure and summary.measure.is_part else ""
    steps += "" if keeps_order else f" |> Sort(Desc(:{name}))"
    leading = "most frequent"
    if category.is_ranked_by_sum:
        leading = "largest" if summary == main else f"largest by {main.label[:1].lower()}{main.label[1:]}"
    leading += f", among groups of {MIN_GROUP_SIZE} or more"
    arguments = {
        "x": f":{name}",
        "y": column,
        "title": text(f"{summary.label} by {subject_of(category.column)}"),
        "subtitle": text(f"The {category.groups - 1} {leading}") if category.has_long_tail else None,
        "x_title": '""',
        "y_title": '""',
        "x_format": summary.chart_format,
    }
    return GroupChart(Grouping(column), summary, "Bar", steps, arguments, selects=category.column)


def histogram(measure: Measure, count: Summary, sizes: GroupSizes) -> GroupChart | None:
    """Chart the longest run of bins that all have enough rows, if it holds most rows. No outlier is shown."""
    typical = measure.typical
    # The program spells out the bins' edges, so they must not be tiny or huge.
    if measure.is_flag or not ((span := typical[1] - typical[0]) > 1e-9 and max(map(abs, typical)) < 1e15):
        return None
    value, power = column_reference(measure.column), math.floor(math.log10(span / _BINS))
    for step in (step for step in _round_steps(power) if span / _BINS <= step <= span / 3):
        low, high = (math.floor(Decimal(end) / step) for end in typical)
        nearby = Grouping(f"Floor({value} / {step:f})", _between(value, (low - 2) * step, (high + 3) * step))
        counts, rare = sizes.rows_by_key(nearby), sizes.rare_keys(nearby)
        runs: list[list[int]] = [[]]
        for number in range(low - 2, high + 3):
            if number in rare:
                runs.append([])
            elif counts[number]:
                runs[-1].append(number)
        run = max(runs, key=lambda run: sum(counts[number] for number in run))
        has_few_gaps = len(run) >= 4 and len(run) >= 0.7 * (run[-1] - run[0] + 1)
        if has_few_gaps and sum(counts[number] for number in run) >= 0.85 * counts.total():
            start, end = run[0] * step, (run[-1] + 1) * step
            axis = Grouping(nearby.key, _between(value, start, end))
            arguments = {"x": value, "step": f"{step:f}", "title": text(f"Spread of {measure.phrase}")}
            arguments |= {"subtitle": f'"From {start:,f} to under {end:,f}"', "y_title": text(count.label)}
            return GroupChart(axis, count, "Histogram", f" |> Where({axis.condition})", arguments)
    return None


def relation_chart(bins: GroupChart, measure: Measure, summary: Summary) -> GroupChart:
    """Chart a summary over the bins of another measure's histogram, which is a scatter plot without its rows."""
    x = f"Bin({bins.arguments['x']}, {bins.arguments['step']})"
    arguments = {"x": x, "y": summary.expression(), "title": text(f"{summary.label} by {measure.phrase}")}
    arguments |= {"x_title": text(capitalized(measure.phrase)), "y_title": '""', "y_format": summary.chart_format}
    return GroupChart(Grouping(x, bins.axis.condition), summary, "Line", bins.steps, arguments | {"points": "true"})


def density_map(points: pa.Table, count: Summary, person: str | None, sizes: GroupSizes) -> GroupChart | None:
    """Map the rows by the squares of a grid. `points` is a sample of the longitudes and the latitudes."""
    ranges = (pc.quantile(each.cast(pa.float64(), safe=False), [0.02, 0.98]).to_pylist() for each in points.columns)
    if (span := max(high - low for low, high in ranges)) < 0.01:
        return None
    lon, lat = map(column_reference, points.column_names)
    finest = span / _MAP_CELLS_ACROSS
    for step in (step for step in _round_steps(math.floor(math.log10(finest))) if finest <= step <= span / 4):
        x, y = (f"Bin({each}, {step:f}) + {step / 2:f}" for each in (lon, lat))
        axis = Grouping(f'ToText({x}) + " " + ToText({y})', f"{lon} != null and {lat} != null", drops_rare=True)
        counts, rare = sizes.rows_by_key(axis), sizes.rare_keys(axis)
        if len(counts) - len(rare) >= _MIN_MAP_CELLS and sum(counts[key] for key in rare) <= 0.2 * counts.total():
            members = f", different = CountDistinct({column_reference(person)})" if person else ""
            steps = f" |> Group(lon = {x}, lat = {y}, count = Count(){members})\n"
            steps += f"  |> Where(:{'different' if person else 'count'} >= {MIN_GROUP_SIZE} and :lon + :lat != null)"
            subtitle = f"Squares of {step:f}° that have {MIN_GROUP_SIZE} or more"
            arguments = {"size": ":count", "title": text(f"{count.label} by location"), "subtitle": text(subtitle)}
            return GroupChart(axis, count, "Map", steps, arguments)
    return None


def _round_steps(power: int) -> Iterator[Decimal]:
    return (factor * Decimal(10) ** exponent for exponent, factor in product((power, power + 1), (1, 2, 5)))


def _between(value: str, start: Decimal, end: Decimal) -> str:
    return f"{value} >= {start:f} and {value} < {end:f}"
