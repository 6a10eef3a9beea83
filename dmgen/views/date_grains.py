"""Recognises a column of dates that stand for weeks, months, quarters or years, so that a chart shows them as such."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from datetime import date
from itertools import pairwise

from dmgen.plan.types import DATE, Grain
from dmgen.views.periods import possible_values
from dmgen.views.view import ViewContext
from dmgen.views.view_data import Dataset

# For each grain, from the longest: the number of a date's period, and whether the date is its first day.
_PERIODS: dict[Grain, Callable[[date], tuple[int, bool]]] = {
    "year": lambda day: (day.year, (day.month, day.day) == (1, 1)),
    "quarter": lambda day: (day.year * 4 + day.month // 3, (day.month % 3, day.day) == (1, 1)),
    "month": lambda day: (day.year * 12 + day.month, day.day == 1),
    "week": lambda day: (day.toordinal() // 7, day.weekday() == 0),
}
# Fewer dates could be the starts of periods by chance.
_MIN_DATES = 3


def display_dates_as_periods(dataset: Dataset, context: ViewContext) -> None:
    """Give each column of dates the grain that its file wrote it in, or else the one that its values follow."""
    for position, (field, column) in enumerate(zip(dataset.result.fields, dataset.columns, strict=True)):
        written = field.type.written_grain
        if field.type != DATE or written == "day":
            continue
        grains = [written] if written else list(_PERIODS)
        # Most columns are ruled out by the rows at hand, which saves a query for those that only the page computes.
        known = _dates({row[position] for rows in dataset.all_states for row in rows})
        if not any(_period_numbers(known, grain) is not None for grain in grains):
            continue
        # The page may compute any date from aggregates.
        if dataset.result.query and not context.results.possible_values(
            dataset.result, field.name, dataset.visible_keys
        ):
            continue
        days = _dates(possible_values(dataset, context, position))
        for grain in grains:
            numbers = _period_numbers(days, grain)
            if numbers is not None and (written or _are_mostly_consecutive(numbers)):
                column["grain"], column["isDay"] = grain, True
                break


def _dates(values: Iterable[str | None]) -> list[date]:
    # A year outside 1 to 9999 has another length.
    return sorted(date.fromisoformat(value) for value in values if value and len(value) == len("2017-07-04"))


def _period_numbers(days: Iterable[date], grain: Grain) -> list[int] | None:
    """Return the numbers of the dates' periods, or None unless each date starts one."""
    periods = list(map(_PERIODS[grain], days))
    return [number for number, _ in periods] if all(is_start for _, is_start in periods) else None


def _are_mostly_consecutive(numbers: list[int]) -> bool:
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    return len(numbers) >= _MIN_DATES and 2 * steps.count(1) >= len(steps)
