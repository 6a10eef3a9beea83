"""What the page of a time series needs to know: which column gives its lines, and which of them are totals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from dmgen.project.scaffold.dashboard import people, vocabulary
from dmgen.project.scaffold.dashboard.column_roles import (
    ColumnRoles,
    Measure,
    count_distinct,
    days_of,
    determines,
    examples,
)
from dmgen.project.scaffold.dashboard.queries import Queries
from dmgen.project.scaffold.dashboard.statistics import StatisticsKey
from dmgen.project.scaffold.dashboard.tidy import TidyTable, is_time

_MAX_POINTS = 400
_GRAIN_DAYS = {"Hour": 1 / 24, "Day": 1, "Week": 7, "Month": 28, "Quarter": 89, "Year": 365}


def total_values(data: pa.Table, column: str, measure: Measure) -> list[str]:
    """Return the values of a column that stand for several others, such as `World`. One for all of them comes first."""
    sums = data.select([column, measure.column]).rename_columns(["key", "value"]).group_by("key", use_threads=False)
    amounts = {row["key"]: float(row["value_sum"] or 0) for row in sums.aggregate([("value", "sum")]).to_pylist()}
    texts = [value for value in amounts if isinstance(value, str)]
    # `World` is wider than `IDA total`, and `Total` than `Total goods`.
    totals = sorted(filter(vocabulary.is_total, texts), key=len)
    if set(texts) == {"F", "M", "T"}:
        return ["T"]
    if people.holds_countries(texts):
        totals += [value for value in texts if vocabulary.is_country_group(value) and value not in totals]
    largest = max(texts, key=amounts.__getitem__, default="")
    # A value with no telling name is a total if it equals the sum of the others.
    if not totals and len(texts) > 3 and abs(sum(amounts.values()) - 2 * amounts[largest]) < 0.002 * amounts[largest]:
        return [largest]
    return totals if len(totals) < len(texts) else []


class Series:
    def __init__(self, table: TidyTable, roles: ColumnRoles, key: StatisticsKey, queries: Queries) -> None:
        assert key.time
        self.time, self.step_days, self.dimensions = key.time, key.step_days, key.dimensions
        self.measures = [each for each in roles.measures if each.column not in key.dimensions] or roles.measures
        self.main = self.measures[0]
        columns = dict.fromkeys([self.time, *key.dimensions, self.main.column])
        data = queries.columns(table.definition(), list(columns))
        self._data = data.filter(pc.and_(pc.is_valid(data[self.main.column]), pc.is_valid(data[self.time])))
        self._sample = table.sample
        days = days_of(data[self.time])
        self.span_days = float(days[-1] - days[0])

        def suitability(name: str) -> tuple[bool, int]:
            is_place = name in vocabulary.PLACE or people.holds_countries(examples(table, name))
            return is_place, roles.labels.get(name, 0)

        # The column that gives a line for each value. Viewers choose among the values of the other dimensions.
        self.entity = max(
            (name for name in key.dimensions if name not in vocabulary.UNIT), key=suitability, default=None
        )
        self.entities = count_distinct(data, self.entity) if self.entity else 1
        # The dimensions whose values are different measures, such as revenue and rent, so that none are combined.
        self._mixed = [name for name in key.dimensions if vocabulary.names_measures(examples(table, name))]
        self.is_mixed = self.entity in self._mixed
        self.totals = total_values(self._data, self.entity, self.main) if self.entity and not self.is_mixed else []

    @cached_property
    def period(self) -> str | None:
        """The unit of the calendar that each row covers, if its times are one of those apart."""
        times = self._data[self.time].unique()
        name = next((name for name, days in _GRAIN_DAYS.items() if days <= self.step_days <= 1.11 * days), None)
        if name in ("Month", "Quarter", "Year") and is_time(times.type):
            return name if len(pc.floor_temporal(times, unit=name.lower()).unique()) == len(times) else None
        return name

    @cached_property
    def grain(self) -> str | None:
        """The longer period that the charts group by, if the table's own are too many to draw."""
        if self.step_days >= 28 or self.span_days / self.step_days <= _MAX_POINTS:
            return None
        return next((name for name, days in _GRAIN_DAYS.items() if self.span_days / days <= _MAX_POINTS), "Year")

    @cached_property
    def choices(self) -> dict[str, object]:
        """The dimensions that must not be summed over, each with the value to show first."""
        others = [name for name in self.dimensions if name != self.entity]
        totals = {name: total_values(self._data, name, self.main) for name in others}
        # A chart of sums has a zero for each period with no row, which is wrong between two censuses.
        may_sum = self.main.adds_up and bool(self.period) and (self.is_flow(self.main) or not self.grain)
        units = [name for name in others if name in vocabulary.UNIT or name in self._mixed]
        chosen = [name for name in others if not may_sum or totals[name] or name in units or self._repeats_over(name)]
        counts = Counter(zip(*(self._data[name].to_pylist() for name in chosen), strict=True))

        def merit(values: Sequence[object]) -> tuple[int, int]:
            return sum(value in totals[name][:1] for name, value in zip(chosen, values, strict=True)), counts[*values]

        return dict(zip(chosen, max(counts, key=merit), strict=True)) if counts else {}

    def _repeats_over(self, dimension: str) -> bool:
        """Return whether an amount is the same for each value of a dimension, as a population is for each disease."""
        keys = [self.time, *(name for name in self.dimensions if name != dimension)]
        return any(determines(self._sample, keys, each.column) for each in self.measures if each.adds_up)

    @cached_property
    def choices_end_apart(self) -> bool:
        """Whether some choices have no figures for the latest period."""
        if not self.choices:
            return False
        ends = self._data.group_by(list(self.choices)).aggregate([(self.time, "max")])
        return len(ends[f"{self.time}_max"].unique()) > 1

    def is_flow(self, measure: Measure) -> bool:
        """Return whether a measure adds up over time, unlike a population or a running total."""
        if not measure.adds_up or vocabulary.is_stock(measure.phrase):
            return False
        rows = self._sample.sort_by([(name, "ascending") for name in (*self.dimensions, self.time)])
        values = rows[measure.column].drop_null().cast(pa.float64(), safe=False)
        falls = pc.sum(pc.less(values[1:], values[:-1])).as_py() or 0
        return bool(falls - count_distinct(rows, *self.dimensions) >= 0.03 * len(values))

    def has_gaps(self, measure: Measure) -> bool:
        return bool(self._sample[measure.column].null_count)

    @cached_property
    def _sizes(self) -> list[tuple[object, int]]:
        """Each period in order, with its number of rows."""
        return sorted(Counter(self._data[self.time].to_pylist()).items())

    @cached_property
    def full_size(self) -> int | None:
        """If the newest period is still being filled, the number of rows that shows that a period is complete."""
        size = (max(size for _, size in self._sizes[-10:]) + 1) // 2
        return size if self._sizes[-1][1] < size else None

    def is_balanced(self, periods_back: int) -> bool:
        """Return whether the latest period has as many rows as an earlier one, so that their totals compare."""
        sizes = [size for _, size in self._sizes]
        return not self.full_size and len(sizes) > periods_back and sizes[-1] == sizes[-1 - periods_back]

    def leaders(self, count: int) -> list[object]:
        """Return the entities with the largest values in the latest period, apart from totals."""
        latest = [period for period, size in self._sizes if size >= (self.full_size or 0)][-1]
        rows = self._data
        if self.choices_end_apart:
            for name, value in self.choices.items():
                rows = rows.filter(pa.array([each == value for each in rows[name].to_pylist()]))
            latest = pc.max(rows[self.time]).as_py()
        rows = rows.filter(pc.equal(rows[self.time], pa.scalar(latest, rows[self.time].type)))
        amounts: dict[object, float] = {}
        for row in rows.to_pylist():
            if row[self.entity] not in self.totals and all(row[name] == value for name, value in self.choices.items()):
                amounts[row[self.entity]] = amounts.get(row[self.entity], 0) + float(row[self.main.column])
        return sorted(amounts, key=amounts.__getitem__, reverse=True)[:count]
