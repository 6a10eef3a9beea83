"""Value."""

from __future__ import annotations

from dmgen.language.argument import Argument
from dmgen.language.call import Call
from dmgen.language.document import Template, Visual
from dmgen.language.values import Column, Items, Scalar
from dmgen.library.registry import builtin
from dmgen.library.visuals.common import GROUP, check_names, flag, format_for, visual
from dmgen.plan import exprs, steps
from dmgen.plan.nodes import Apply, Expr, Literal, Plan
from dmgen.plan.number_format import NumberFormat
from dmgen.plan.types import FLOAT, common_type


@builtin("Value", GROUP, usage="value, format =, compare =, versus =, down_is_good =, trend =")
def value(
    call: Call,
    shown: Argument,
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
    check_names(call, named, ("format", "compare", "versus", "down_is_good", "trend"))
    expr = shown.single("number") if compare else shown.single()
    own_name = shown.value.name if isinstance(shown.value, Scalar) else None
    written = shown.span.text if shown.span.text.isidentifier() else None
    style = format_ and format_for(format_, expr.type)
    tables = {"data": steps.one_row({"value": expr})}
    if compare:
        is_share = isinstance(style, NumberFormat) and style.style == "percent"
        tables["compare"] = _comparison(expr, compare.single("number"), as_ratio=not is_share)
    if trend:
        tables["trend"] = _trend(trend)
    options = {"format": style, "down_is_good": flag(down_is_good), "versus": versus and versus.string()}
    label = (written or own_name or "").replace("_", " ")
    title = {"title": Template((label[0].upper() + label[1:],), None, call.span)} if label else {}
    return visual(call, named, tables, options | {"name": written or own_name or "value"}, title)


def _comparison(now: Expr, earlier: Expr, *, as_ratio: bool) -> Plan:
    """A change from zero has no ratio, and that of a percentage reads as points: both show the difference."""
    type_ = common_type(now.type, earlier.type) or FLOAT
    both = steps.one_row({"now": exprs.cast(now, type_), "earlier": exprs.cast(earlier, type_)})
    difference = Apply("subtract", (both.refs["now"], both.refs["earlier"]), type_)
    base = exprs.cast(both.refs["earlier"], FLOAT)
    size = Apply("greatest", (base, Apply("negate", (base,), FLOAT)), FLOAT)
    ratio = Apply("divide", (exprs.cast(difference, FLOAT), size), FLOAT) if as_ratio else Literal(None, FLOAT)
    return steps.select(both, {"earlier": both.refs["earlier"], "difference": difference, "ratio": ratio})


def _trend(trend: Argument) -> Plan:
    table = trend.column().plan if isinstance(trend.value, Column | Scalar | Items) else trend.table()
    name, type_ = table.fields[-1]
    if not type_.is_number and type_.kind not in ("duration", "null"):
        raise trend.error(
            f"A trend needs numbers, but `{name}` holds {type_}.", "give it one column, as in `months:total`"
        )
    return steps.keep(table, [name])
