"""`Value`, which shows one big number, with optional comparisons and a trend line."""

from __future__ import annotations

from dmgen.language.document import TextTemplate, Visual
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.values import Column, ListValue, Scalar
from dmgen.library.visuals.options import check_arguments, format_for, make_visual, names_currency
from dmgen.library.visuals.timeline import Timeline
from dmgen.library.visuals.value_comparisons import comparisons
from dmgen.plan import steps
from dmgen.plan.gap_filling import GapRule
from dmgen.plan.nodes import Plan
from dmgen.plan.number_format import NumberFormat

FUNCTIONS = FunctionGroup("Visualizations")
# From these sizes, an amount of money and a number with no format no longer fit a card in a row of four.
_LONG_AMOUNT = 10**6
_LONG_NUMBER = 10**9


@FUNCTIONS.add("Value", usage="value, format =, compare =, versus =, change =, down_is_good =, trend =")
def value_(
    call: Call,
    value: Argument,
    *,
    format_: Argument | None = None,
    compare: Argument | None = None,
    versus: Argument | None = None,
    change: Argument | None = None,
    down_is_good: Argument | None = None,
    trend: Argument | None = None,
    **named: Argument,
) -> Visual:
    """One big number, date or text. `compare` is a span such as `Previous(when)` or `when - 1y`, over which the same
    value is computed, or the earlier value itself, or a list of those. The `change` is a "percent", a "difference" or
    in "points", and is green for a rise unless `down_is_good`. The words `versus` follow it. Those three take a list
    too. `trend`, a column or a table's last column, becomes a small line.

        input when = DateRange(games:played, step = "month", default = @2017-06)
        shown = games |> Where(:played in when)
        Value(Mean(shown:score), title = "Mean score", compare = [Previous(when), when - 1y])
    """
    check_arguments(call, named, ("format", "compare", "versus", "change", "down_is_good", "trend"))
    expr = value.single("number") if compare else value.single()
    value_name = value.value.name if isinstance(value.value, Scalar) else None
    identifier = value.span.text if value.span.text.isidentifier() else None
    style = format_ and format_for(format_, expr.type)
    tables = {"data": steps.one_row({"value": expr})}
    is_money = bool(format_ and names_currency(format_))
    shortens_from = _LONG_AMOUNT if is_money else None if format_ else _LONG_NUMBER
    options: dict[str, object] = {"format": style, "shortens_from": shortens_from, "comparisons": ()}
    if compare:
        is_percentage = isinstance(style, NumberFormat) and style.is_percentage
        compared, options["comparisons"] = comparisons(expr, compare, versus, change, down_is_good, is_percentage)
        tables |= compared
    elif change:
        raise change.error("`change` says how a comparison is shown, and there is none.", "add `compare = ...`")
    if trend:
        trend_tables, options["gaps"] = _trend(call, trend)
        tables |= trend_tables
    label = (identifier or value_name or "").replace("_", " ")
    title = {"title": TextTemplate((label[0].upper() + label[1:],), None, call.span)} if label else {}
    return make_visual(call, named, tables, options | {"name": identifier or value_name or "value"}, title)


def _trend(call: Call, trend: Argument) -> tuple[dict[str, Plan], GapRule | None]:
    """Return the trend's tables by role, and how to fill its gaps. A total by period comes with its periods."""
    if isinstance(trend.value, Column | Scalar | ListValue):
        column = trend.column()
    else:
        whole = trend.table()
        column = Column(whole, whole.refs[whole.fields[-1].name], whole.fields[-1].name)
    name, type_ = column.name, column.expr.type
    if not type_.is_number and type_.kind not in ("duration", "null"):
        hint = "give it one column, as in `months:total`"
        raise trend.error(f"A trend needs numbers, but `{name}` holds {type_}.", hint)
    private = call.host.flow(column.table).private_columns
    for position, period in enumerate(column.table.refs.values()):
        if not period.type.is_temporal or period.name == name or period.name in private:
            continue
        dated = steps.select(column.table, {period.name: period, name: column.expr})
        timeline = Timeline(dated, period.name)
        gaps = timeline.gaps([name], fills_zeros=True, is_stacked=False)
        # A plain date after another column, such as a person's date of birth, is not the axis of the rows.
        if gaps and not (position and gaps.step == "dates"):
            return {"trend": dated} | ({"edges": edges} if (edges := timeline.edges([name])) else {}), gaps
    return {"trend": column.plan}, None
