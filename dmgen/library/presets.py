"""The presets of a `DateRange`, such as `30d` and "month to date". They count from the newest value."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from dmgen.errors import suggest
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.comparisons import PRESET_COLUMN
from dmgen.language.evaluation.host import Host
from dmgen.language.evaluation.span_arithmetic import next_value
from dmgen.language.evaluation.values import Scalar
from dmgen.plan import exprs, nodes, steps
from dmgen.plan.exprs import cast, predicate, truncate
from dmgen.plan.nodes import Expr, Plan
from dmgen.plan.steps import HIDDEN_PREFIX
from dmgen.plan.types import MICROSECONDS, Duration, Grain, common_grain, fineness
from dmgen.plan.value_format import as_text

# The last column of the steps of a range with presets: whether a step is there only for a preset's sake.
BEFORE_DATA_COLUMN = HIDDEN_PREFIX + "before_data"
_MAX_PRESETS = 30
_PERIODS: tuple[Grain, ...] = ("week", "month", "quarter", "year")
_CALENDAR_PRESETS = {form.format(grain): grain for form in ("{} to date", "last {}") for grain in _PERIODS}


class Preset(NamedTuple):
    """A named span, which has the values that are above `after` and at most `last`."""

    name: str
    label: str
    after: Expr
    last: Expr

    def includes(self, value: Expr) -> Expr:
        return exprs.all_of([predicate("gt", value, self.after), predicate("le", value, self.last)])


def read_presets(presets: Argument, newest: Expr, *, are_steps: bool) -> list[Preset]:
    """Return the presets that an argument lists. With `are_steps`, each must be whole periods of `newest`'s grain."""
    items = {_name_of(item): item for item in presets.items()}
    if not items:
        raise presets.error("`presets` needs at least one preset.", 'write `presets = [30d, "year to date"]`')
    if len(items) > _MAX_PRESETS:
        raise presets.error(f"This has more than the limit of {_MAX_PRESETS} presets.")
    if not newest.type.grain and items.keys() <= _CALENDAR_PRESETS.keys():
        # A site can then publish sums by the day.
        newest = truncate(newest, "day")
    found = []
    for name, item in items.items():
        if name in _CALENDAR_PRESETS:
            after, last = _calendar_ends(item, name, newest)
        else:
            after, last = _rolling_ends(item, newest, are_steps)
        found.append(Preset(name, _label(name, item.call.host), after, last))
    return found


def is_named(default: Argument) -> bool:
    """Return whether a default names a preset or All, and is not a period or a range."""
    return isinstance(default.value, Scalar) and default.value.expr.type.kind in ("duration", "text")


def default_name(default: Argument | None, presets: Sequence[Preset]) -> str:
    """Return the name of the default preset, or the empty string for All."""
    if default is None:
        return presets[0].name
    if not is_named(default):
        raise default.type_error('a preset or "all"', "give the `DateRange` a `step`, so that it can have any range")
    if default.single().type.kind == "text" and default.string() == "all":
        return ""
    names = [each.name for each in presets]
    if (name := _name_of(default)) not in names:
        hint = f"add it to `presets`, or write one of {', '.join(f'`{each}`' for each in (*names, 'all'))}"
        raise default.error(f"The default `{name}` is not among the presets.", hint)
    return name


def preset_options(presets: Sequence[Preset]) -> Plan:
    """Return the options of a control that has only presets, and All."""
    type_ = max((each.after.type for each in presets), key=lambda each: fineness(each.grain))
    rows = [(each.name, each.after, each.last) for each in presets] + [("", exprs.NULL_LITERAL, presets[0].last)]
    tables = tuple(
        steps.one_row({PRESET_COLUMN: exprs.text(name), "after": cast(after, type_), "last": last})
        for name, after, last in rows
    )
    return nodes.Union(tables, tables[0].fields)


def _name_of(item: Argument) -> str:
    """Return a preset's name in URLs."""
    value = item.single("duration", "text")
    if value.type.kind == "text":
        if (name := item.string()) not in _CALENDAR_PRESETS:
            is_duration = re.fullmatch(r"\d+[a-z]+", name)
            hint = f"a duration has no quotes: `{name}`" if is_duration else suggest(name, _CALENDAR_PRESETS, "presets")
            raise item.error(f'There is no preset "{name}".', hint)
        return name
    length: Duration | None = item.constant("duration")
    if length is None or not any(length) or min(length) < 0:
        raise item.error("A preset must be a duration of more than zero.")
    return f"{length.days // 7}w" if value.type.grain == "week" else as_text(length, value.type).replace(" ", "")


def _rolling_ends(item: Argument, newest: Expr, are_steps: bool) -> tuple[Expr, Expr]:
    after = exprs.shift_by(newest, item.single("duration"), back=True)
    if not are_steps:
        return after, newest
    grain = newest.type.grain
    assert grain
    if not _is_whole(item.constant("duration"), grain):
        raise item.error(f"{item.quoted} is not a whole number of {grain}s.", "give the `DateRange` a shorter `step`")
    return cast(after, newest.type), newest


def _is_whole(length: Duration, grain: Grain) -> bool:
    months, days, microseconds = length
    step: Duration = exprs.period_length(grain).value
    if step.months:
        return not (days or microseconds or months % step.months)
    if step.days:
        return not (microseconds or days % step.days or (months and grain == "week"))
    return not microseconds % MICROSECONDS["h"]


def _calendar_ends(item: Argument, name: str, newest: Expr) -> tuple[Expr, Expr]:
    period, grain = _CALENDAR_PRESETS[name], newest.type.grain
    if common_grain(grain, period) != grain:
        hint = "give the `DateRange` a column of days, and a shorter `step`"
        raise item.error(f"A {period} is not a whole number of {grain}s, so {item.quoted} cannot be a preset.", hint)

    def just_before(start: Expr) -> Expr:
        return next_value(cast(start, newest.type), back=True)

    current = truncate(newest, period)
    if name.startswith("last"):
        return just_before(next_value(current, back=True)), just_before(current)
    # It runs to the end of the newest instant's day, so that `Previous` goes back by whole days.
    return just_before(current), newest if grain else just_before(exprs.period_end(truncate(newest, "day")))


def _label(name: str, host: Host) -> str:
    fixed = {
        "week to date": host.translate("Week to date"),
        "month to date": host.translate("Month to date"),
        "quarter to date": host.translate("Quarter to date"),
        "year to date": host.translate("Year to date"),
        "last week": host.translate("Last week"),
        "last month": host.translate("Last month"),
        "last quarter": host.translate("Last quarter"),
        "last year": host.translate("Last year"),
        "1min": host.translate("Last minute"),
        "1h": host.translate("Last hour"),
        "1d": host.translate("Last day"),
        # "Last month" is the calendar's.
        "1w": host.translate("Past week"),
        "1mo": host.translate("Past month"),
        "1y": host.translate("Past year"),
    }
    count, unit = re.split(r"(?=\D)", name, maxsplit=1)
    by_unit = {
        "min": host.translate("Last {count} minutes", count=count),
        "h": host.translate("Last {count} hours", count=count),
        "d": host.translate("Last {count} days", count=count),
        "w": host.translate("Last {count} weeks", count=count),
        "mo": host.translate("Last {count} months", count=count),
        "y": host.translate("Last {count} years", count=count),
    }
    return fixed.get(name) or by_unit.get(unit) or host.translate("Last {duration}", duration=name)
