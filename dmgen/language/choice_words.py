"""What an input shows as, where a text holds it: "Neurohack", "All", "2016-01 to 2016-06"."""

from __future__ import annotations

from dmgen.language.document import Input
from dmgen.plan.exprs import COUNT, case, coalesce, integer, predicate, text
from dmgen.plan.nodes import Apply, Chosen, Expr, Filter, Measure, Picked
from dmgen.plan.steps import aggregate_of
from dmgen.plan.types import INT, TEXT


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
