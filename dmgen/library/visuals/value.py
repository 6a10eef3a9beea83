"""`Value`, which shows one big number, with an optional comparison and trend line."""

from __future__ import annotations

from dmgen.language.document import TextTemplate, Visual
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.values import Column, ListValue, Scalar
from dmgen.library.visuals.options import check_arguments, flag, format_for, make_visual
from dmgen.library.visuals.timeline import Timeline
from dmgen.plan import exprs, steps
from dmgen.plan.gap_filling import GapRule
from dmgen.plan.nodes import Apply, Expr, Literal, Plan
from dmgen.plan.number_format import NumberFormat
from dmgen.plan.tree import walk
from dmgen.plan.types import FLOAT, common_type

FUNCTIONS = FunctionGroup("Visualizations")


@FUNCTIONS.add("Value", usage="value, format =, compare =, versus =, down_is_good =, trend =")
def value_(
    call: Call,
    value: Argument,
    *,
    format_: Argument | None = None,
    compare: Argument | None = None,
    versus: Argument | None = None,
    down_is_good: Argument | None = None,
    trend: Argument | None = None,
    **named: Argument,
) -> Visual:
    """One big number, date or text. `compare` is the earlier value: the change is shown, green for a rise unless
    `down_is_good`, followed by the words `versus`. `trend`, a column or a table's last column, becomes a small line.

        Value(Mean(games:score), title = "Mean score", format = "compact", compare = 150_000)
    """
    check_arguments(call, named, ("format", "compare", "versus", "down_is_good", "trend"))
    expr = value.single("number") if compare else value.single()
    value_name = value.value.name if isinstance(value.value, Scalar) else None
    identifier = value.span.text if value.span.text.isidentifier() else None
    style = format_ and format_for(format_, expr.type)
    tables = {"data": steps.one_row({"value": expr})}
    options: dict[str, object] = {"format": style, "down_is_good": flag(down_is_good)}
    options["versus"] = versus and versus.string()
    if compare:
        points = options["points_format"] = _points_format(style) if isinstance(style, NumberFormat) else None
        tables["compare"] = _comparison(expr, compare.single("number"), as_ratio=not points)
    if trend:
        trend_tables, options["gaps"] = _trend(call, trend)
        tables |= trend_tables
    label = (identifier or value_name or "").replace("_", " ")
    title = {"title": TextTemplate((label[0].upper() + label[1:],), None, call.span)} if label else {}
    return make_visual(call, named, tables, options | {"name": identifier or value_name or "value"}, title)


def _points_format(style: NumberFormat) -> NumberFormat | None:
    """Return the format for a difference in percentage points, if the value is shown as a percentage."""
    if style.style != "percent" and "%" not in style.suffix:
        return None
    shift = style.shift + (2 if style.style == "percent" else 0)
    return style._replace(style="plain", shift=shift, prefix="", suffix=" pp", negative=None, zero=None)


def _comparison(now: Expr, earlier: Expr, *, as_ratio: bool) -> Plan:
    """Return the earlier value, the difference and the ratio. The ratio is null from zero, or unless `as_ratio`.

    A fourth column, if there is one, says that there is no earlier value.
    """
    type_ = common_type(now.type, earlier.type) or FLOAT
    both = steps.one_row({"now": exprs.cast(now, type_), "earlier": exprs.cast(earlier, type_)})
    difference = Apply("subtract", (both.refs["now"], both.refs["earlier"]), type_)
    base = exprs.cast(both.refs["earlier"], FLOAT)
    size = Apply("greatest", (base, Apply("negate", (base,), FLOAT)), FLOAT)
    ratio = Apply("divide", (exprs.cast(difference, FLOAT), size), FLOAT) if as_ratio else Literal(None, FLOAT)
    columns = {"earlier": both.refs["earlier"], "difference": difference, "ratio": ratio}
    # At All, a derived span matches nothing. Its total is then 0, which is no earlier value.
    if starts := [start for start in _span_starts(earlier) if start not in _span_starts(now)]:
        columns["is_missing"] = exprs.all_of(map(exprs.is_null, starts))
    return steps.select(both, columns)


def _span_starts(value: Expr) -> list[Expr]:
    """Return the start of each derived span, such as `Previous(when)`, that a value's rows are tested against."""
    return [part.args[1] for part in walk(value) if isinstance(part, Apply) and part.op == "in_span"]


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
