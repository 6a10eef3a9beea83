"""Years, months and days as stretches of time."""

from __future__ import annotations

from dmgen.plan.display import MICROSECONDS
from dmgen.plan.nodes import Apply, Expr, Literal
from dmgen.plan.types import Duration, Grain, Type, common_grain, period_type

_PERIOD_LENGTHS = {
    "hour": Duration(microseconds=MICROSECONDS["h"]),
    "day": Duration(days=1),
    "week": Duration(days=7),
    "month": Duration(months=1),
    "quarter": Duration(months=3),
    "year": Duration(months=12),
}
# The shortest time that there is.
ONE_MICROSECOND = Literal(Duration(microseconds=1), Type("duration"))


def period_length(grain: Grain) -> Literal:
    return Literal(_PERIOD_LENGTHS[grain], Type("duration", grain))


def shift_by(moment: Expr, duration: Expr, *, back: bool = False) -> Expr:
    """A period moved by whole periods keeps its grain: a month and 1mo is a month, but a month and 1d is a day."""
    grain = common_grain(moment.type.grain, duration.type.grain)
    return Apply("shift", (moment, duration), period_type(grain), "-" if back else "+")


def period_end(moment: Expr) -> Expr:
    """The start of the next period."""
    assert moment.type.grain
    return shift_by(moment, period_length(moment.type.grain))
