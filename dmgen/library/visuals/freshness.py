"""`Freshness`, which overrides the date that a page says its data runs through. site/freshness.py writes the line."""

from __future__ import annotations

from dmgen.language.document import Visual
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.values import Column, Scalar
from dmgen.plan import exprs, steps
from dmgen.plan.nodes import Measure

FUNCTIONS = FunctionGroup("Visualizations")


@FUNCTIONS.add("Freshness")
def freshness(call: Call, dates: Argument) -> Visual:
    """Sets the line "Data through ..." under the page's heading to the newest value of a column, or to one date.
    `Freshness(false)` leaves the line out. Outside the pages of a program, it applies to each of them.

        Freshness(games:played)
    """
    if isinstance(dates.value, Scalar) and dates.value.expr == exprs.FALSE:
        return Visual(call.name, call.span)
    value = dates.expr("temporal", ordered=True)
    if isinstance(dates.value, Column):
        value = steps.aggregate_of(dates.value.table, Measure("max", (value,), value.type))
    if inputs := sorted(each.name for each in value.parameters if each.is_input):
        hint = "give it a column of the table before its filters"
        raise dates.error(f"How fresh the data is cannot depend on the input `{inputs[0]}`.", hint)
    return Visual(call.name, call.span, tables={"data": steps.one_row({"newest": value})})
