"""What an input shows as, where a text holds it: "Neurohack", "All", "2016-01 to 2016-06"."""

from __future__ import annotations

from collections.abc import Iterable

from dmgen.errors import Span
from dmgen.language.document import Input, TextTemplate
from dmgen.plan import exprs
from dmgen.plan.exprs import COUNT, case, coalesce, integer, predicate, text
from dmgen.plan.nodes import Apply, Chosen, Expr, Filter, Literal, Measure, Picked
from dmgen.plan.steps import aggregate_of, one_row
from dmgen.plan.types import INT, TEXT

# MERGED: Texts with values in them.


def interpolate(parts: Iterable[str | Expr]) -> Expr:
    pieces = (exprs.text(part) if isinstance(part, str) else Apply("to_text", (part,), TEXT) for part in parts)
    return Apply("interpolate", tuple(pieces), TEXT)


def split_text(text: Expr) -> list[str | Expr]:
    """Split a text into what the author wrote and the values placed in it, which must stay text."""
    if isinstance(text, Literal) and isinstance(text.value, str):
        return [text.value]
    if isinstance(text, Apply) and text.op in ("interpolate", "concatenate"):
        return [part for piece in text.args for part in split_text(piece)]
    return [text.args[0] if isinstance(text, Apply) and text.op == "to_text" else text]


def text_template(text: Expr, span: Span) -> TextTemplate:
    parts = split_text(text)
    values = list(dict.fromkeys(part for part in parts if isinstance(part, Expr)))
    row = one_row({f"value{position}": value for position, value in enumerate(values)}) if values else None
    return TextTemplate(tuple(part if isinstance(part, str) else values.index(part) for part in parts), row, span)


def describe_selection(control: Input) -> list[str | Expr]:
    """The words are a query over the chosen options, so they are worked out for each state like any other value."""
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
    name_of = coalesce(Apply("to_text", (option,), TEXT), text("(none)"))
    count = aggregate_of(chosen, COUNT)
    is_all = predicate(
        "and",
        predicate("eq", count, aggregate_of(parameter.options, COUNT)),
        predicate("not", predicate("eq", count, integer(1))),
    )
    return [case([(is_all, text("All"))], aggregate_of(chosen, Measure("listing", (name_of,), TEXT)))]
