"""Chooses the width of a histogram's bins and of a `Range` input's steps."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import partial, reduce
from itertools import groupby

from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.call import Call
from dmgen.plan.exprs import NULL_LITERAL, all_of, case, cast, conjuncts, integer, min_and_max, predicate
from dmgen.plan.nodes import Apply, Expr, Literal, Plan
from dmgen.plan.passes.remove_input import without_filters
from dmgen.plan.steps import cell, select, summarise, where
from dmgen.plan.types import FLOAT, INT, MAX_DIGITS, Type, decimal

# Returns the bin width for a spread, which is the distance from the smallest value to the largest.
WidthChooser = Callable[[float], Decimal]


def explicit_width(step: Argument) -> Literal:
    size = step.constant("number")
    if not 0 < (size or 0) < math.inf:
        raise step.error("A step must be more than zero.")
    return _width_literal(Decimal(str(size)))


def round_width(spread: float, max_bins: int, type_: Type) -> Decimal:
    """Return the least width of 1, 2 or 5 times a power of ten that cuts the spread into at most `max_bins`."""
    if not 0 < spread < math.inf:
        return Decimal(1)
    unit = Decimal(10) ** math.floor(math.log10(spread) - math.log10(max_bins))
    width = next(unit * factor for factor in (1, 2, 5, 10, 20) if spread / max_bins <= float(unit * factor) * 1.000001)
    return max(width, Decimal(1)) if type_ == INT else width


def _width_literal(width: Decimal) -> Literal:
    exact = width.normalize()
    places = max(0, -int(exact.as_tuple().exponent))
    if max(places, exact.adjusted()) > MAX_DIGITS // 2:
        return Literal(float(exact), FLOAT)
    return Literal(exact, decimal(places)) if places else integer(int(exact))


class Spreads:
    """The distance from the smallest to the largest value, on each page and in each state of the inputs.

    The build lists the widths, so an input with very many states is treated as if it filtered nothing. `others`
    are the view's other expressions, whose inputs add to its states.
    """

    def __init__(self, call: Call, table: Plan, values: Expr, others: Iterable[Expr] = ()) -> None:
        self._values = values
        # Halved, so that the difference of the largest floats is finite.
        low, high = (Apply("multiply", (cast(end, FLOAT), Literal(0.5, FLOAT)), FLOAT) for end in min_and_max(values))
        plan = summarise(table, {}, {"spread": Apply("subtract", (high, low), FLOAT)})
        unlisted = call.host.inputs_beyond_enumeration(plan.parameters.union(*(each.parameters for each in others)))
        self._plan = reduce(partial(without_filters, keeps_dependents=True), unlisted, plan)
        widest = reduce(without_filters, unlisted, plan)
        visible = _where_visible(call, widest)
        self._halves = _half_spreads(call, widest)
        self._visible_halves = self._halves if visible == widest else _half_spreads(call, visible)
        self.largest = 2 * self._visible_halves[-1]

    def width(self, choose: WidthChooser) -> Expr:
        """Return an expression for the width in the current state. It is a literal if all states agree.

        The widths share one type, which sets their decimals, so a width that only hidden states have becomes null.
        """
        visible = {width: _width_literal(width) for width in self._visible_widths(choose)}
        types = {width.type for width in visible.values()}
        type_ = FLOAT if FLOAT in types else max(types, key=lambda each: each.scale)
        by_width = groupby(self._halves, lambda half: visible.get(choose(2 * half), NULL_LITERAL))
        runs = [(cast(width, type_), max(halves)) for width, halves in by_width]
        if len(runs) == 1:
            return runs[0][0]
        spread = self._plan.refs["spread"]
        branches = [(predicate("le", spread, Literal(half, FLOAT)), width) for width, half in runs]
        return cell(select(self._plan, {"width": case(branches[:-1], branches[-1][1])}))

    def bins(self, choose: WidthChooser) -> tuple[Expr, Expr]:
        """Return expressions for the start of each value's bin, and for the width."""
        values, width = self._values, self.width(choose)
        # The rows of hidden states are binned too, and may be too large for an exact unit.
        if width.parameters and all(_width_literal(choose(2 * half)).type != FLOAT for half in self._halves):
            # Each round width is a multiple of this, so the rows can be grouped once for all states.
            unit = _width_literal(Decimal(10) ** min(self._visible_widths(choose)).adjusted())
            values = Apply("bin", (values, unit), unit.type)
        return Apply("bin", (values, width), width.type), width

    def _visible_widths(self, choose: WidthChooser) -> set[Decimal]:
        return {choose(2 * half) for half in self._visible_halves}


def _half_spreads(call: Call, plan: Plan) -> list[float]:
    """Return half of each spread that some page or state has, in ascending order."""
    # A state with no values has no bins, so any width suits it.
    found = (half for (half,) in call.fetch_in_any_state(plan, call.span) if half is not None)
    return [half for half in found if not math.isnan(half)] or [0.0]


def _where_visible(call: Call, plan: Plan) -> Plan:
    """Return the plan without its rows in the states where an enclosing `if` hides the call.

    A condition is ignored if its other inputs would give the plan too many states to enumerate.
    """
    visible = plan
    for condition in (part for each in call.context.conditions for part in conjuncts(each)):
        if condition.parameters & plan.parameters:
            narrower = where(visible, all_of([condition]))
            if condition.parameters <= visible.parameters or call.host.is_enumerable(narrower):
                visible = narrower
    return visible
