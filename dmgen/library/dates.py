"""Functions of dates and times. All use the project's time zone."""

from __future__ import annotations

from dataclasses import replace

from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.values import Value
from dmgen.plan.exprs import cast, truncate
from dmgen.plan.nodes import Apply, Expr, Ref
from dmgen.plan.types import DATE, GRAINS, INT, TIME, Grain

FUNCTIONS = FunctionGroup("Dates")
_EXPLICIT_DAY = replace(DATE, written_grain="day")
_UNITS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")


def _add_truncation(grain: Grain) -> None:
    name = grain.title()
    week_start = " Weeks start on Monday." if grain == "week" else ""

    @FUNCTIONS.add(name, doc=f"The {grain} that contains a date or time.{week_start}\n\n{name}(@2017-07-04T10:30:00)")
    def start(call: Call, moment: Argument) -> Value:
        return call.scalar(_period_of(moment.expr("temporal"), grain), grain)


for _grain in reversed(GRAINS):
    _add_truncation(_grain)


@FUNCTIONS.add("Period")
def period(call: Call, moment: Argument, grain: Argument) -> Value:
    """The `"hour"`, `"day"`, `"week"`, `"month"`, `"quarter"` or `"year"` that contains a date or time. The name may
    be in any letter case, and may come from a `Choice`: axes, bars, labels and cells then follow it.

        input grain = Choice(["Month", "Quarter", "Year"])
        Bar(games, x = Period(:played, grain), y = Count())
    """
    value, name = moment.expr("temporal"), grain.single("text")
    written = call.grains.value_of(name, grain.span) if name.parameters else call.constant(name, grain.span)
    for each in GRAINS:
        if each == (written or "").lower():
            return call.scalar(_period_of(value, each), "period")
    hint = f"the grains are {', '.join(f'`{each}`' for each in GRAINS)}"
    raise grain.error("This grain is null." if written is None else f'`Period` does not know "{written}".', hint)


def _period_of(moment: Expr, grain: Grain) -> Expr:
    # `Day` of a date column changes no value, but it tells a chart that the rows are meant day by day.
    is_marked = grain == "day" and (isinstance(moment, Ref) or moment.type.grain != grain)
    return Apply("truncate", (moment,), _EXPLICIT_DAY, grain) if is_marked else truncate(moment, grain)


@FUNCTIONS.add("Part")
def part(call: Call, moment: Argument, unit: Argument) -> Value:
    """A number from a date: its `"year"`, `"quarter"`, `"month"`, `"day"`, `"weekday"` (Monday is 1), `"dayofyear"`,
    `"hour"`, `"minute"` or `"second"`; or its ISO `"week"`, and the `"iso year"` which that week belongs to. Grouping
    by a week and a calendar year is an error, as 30 December can be in week 1 of the next year.

        Part(@2017-07-04, "weekday")
    """
    name = unit.choice([*_UNITS, "iso year", "weekday", "dayofyear"])
    return call.scalar(Apply("part", (moment.expr("temporal"),), INT, name), name.replace(" ", "_"))


@FUNCTIONS.add("Diff")
def diff(call: Call, start: Argument, end: Argument, unit: Argument) -> Expr:
    """The whole units from `start` to `end`: `"year"`, `"quarter"`, `"month"`, `"week"`, `"day"`, `"hour"`, `"minute"`
    or `"second"`. To count the boundaries crossed, pass periods, as in `Diff(Month(a), Month(b), "month")`.

        Diff(@2017-01-15, @2017-07-04, "month")
    """
    name = unit.string().removesuffix("s")
    times = (cast(start.expr("temporal"), TIME), cast(end.expr("temporal"), TIME))
    return Apply("diff", times, INT, name if name in _UNITS else unit.choice(_UNITS))
