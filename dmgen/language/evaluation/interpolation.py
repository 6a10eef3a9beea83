"""Builds and takes apart texts with interpolated values."""

from __future__ import annotations

from collections.abc import Iterable

from dmgen.errors import Span
from dmgen.language.document import Input, TextTemplate
from dmgen.plan.exprs import COUNT, case, coalesce, integer, predicate, text
from dmgen.plan.nodes import Apply, Chosen, Expr, Filter, Literal, Measure, Picked
from dmgen.plan.steps import aggregate_of, one_row
from dmgen.plan.types import INT, TEXT


def interpolate(parts: Iterable[str | Expr]) -> Expr:
    pieces = (text(part) if isinstance(part, str) else Apply("to_text", (part,), TEXT) for part in parts)
    return Apply("interpolate", tuple(pieces), TEXT)


def split_text(expr: Expr) -> list[str | Expr]:
    """Split a text into what the author wrote and the interpolated values, which must never be read as markup."""
    if isinstance(expr, Literal) and isinstance(expr.value, str):
        return [expr.value]
    if isinstance(expr, Apply) and expr.op in ("interpolate", "concatenate"):
        return [part for piece in expr.args for part in split_text(piece)]
    return [expr.args[0] if isinstance(expr, Apply) and expr.op == "to_text" else expr]


def text_template(expr: Expr, span: Span) -> TextTemplate:
    parts = split_text(expr)
    values = list(dict.fromkeys(part for part in parts if isinstance(part, Expr)))
    row = one_row({f"value{position}": value for position, value in enumerate(values)}) if values else None
    return TextTemplate(tuple(part if isinstance(part, str) else values.index(part) for part in parts), row, span)


def describe_selection(control: Input) -> list[str | Expr]:
    """Return the parts of the label of an input's selection, such as "All" or "2016-01 to 2016-06".

    They are queries over the chosen options, so they are computed for each state like any other value.
    """
    parameter = control.parameter
    option, *others = parameter.options.refs.values()
    if control.kind == "Presets":
        name = Picked(parameter, option.name, TEXT)
        return [case([(predicate("eq", name, text("")), text("All"))], name)]
    chosen = Filter(parameter.options, Chosen(option, parameter))
    if others:
        last: Expr = others[0]
        if option.type.grain:
            last = option
        elif control.has_whole_numbers:
            last = Apply("subtract", (last, integer(1)), INT)
        ends = (aggregate_of(chosen, Measure(op, (end,), end.type)) for op, end in (("min", option), ("max", last)))
        return [next(ends), " to under " if last is others[0] else " to ", next(ends)]
    label = coalesce(Apply("to_text", (option,), TEXT), text("(none)"))
    count = aggregate_of(chosen, COUNT)
    has_every_option = predicate("eq", count, aggregate_of(parameter.options, COUNT))
    is_all = predicate("and", has_every_option, predicate("not", predicate("eq", count, integer(1))))
    return [case([(is_all, text("All"))], aggregate_of(chosen, Measure("listing", (label,), TEXT)))]
