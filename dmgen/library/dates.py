"""Functions of dates and times. All use the project's time zone."""

from __future__ import annotations

from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.values import Value
from dmgen.plan.exprs import cast, truncate
from dmgen.plan.nodes import Apply, Expr, Ref
from dmgen.plan.types import DATE, GRAINS, INT, TIME, Grain

FUNCTIONS = FunctionGroup("Dates")
_UNITS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")


def _add_truncation(grain: Grain) -> None:
    name = grain.title()
    week_start = " Weeks start on Monday." if grain == "week" else ""

    @FUNCTIONS.add(name, doc=f"The {grain} that contains a date or time.{week_start}\n\n{name}(@2017-07-04T10:30:00)")
    def start(call: Call, moment: Argument) -> Value:
        value = moment.expr("temporal")
        # `Day` of a date column changes no value, but it tells a chart that the rows are meant day by day.
        is_marked = grain == "day" and isinstance(value, Ref)
        return call.scalar(Apply("truncate", (value,), DATE, grain) if is_marked else truncate(value, grain), grain)


for _grain in reversed(GRAINS):
    _add_truncation(_grain)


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
