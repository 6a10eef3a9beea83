"""Builds and takes apart texts with interpolated values."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from dmgen.errors import Span
from dmgen.language.document import Input, TextTemplate
from dmgen.language.evaluation.host import Host
from dmgen.plan import exprs
from dmgen.plan.exprs import COUNT, all_of, case, coalesce, integer, is_null, predicate, text
from dmgen.plan.nodes import Apply, Chosen, Expr, Filter, IsAll, Literal, Measure, Picked, Plan
from dmgen.plan.steps import aggregate_of, one_row, where
from dmgen.plan.types import DATE, INT, TEXT

# The `detail` of a `case` whose null is a part that the text leaves out, and not a missing value.
OPTIONAL_PART = "optional part"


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


def describe_selection(control: Input, host: Host) -> list[str | Expr]:
    """Return the parts of the label of an input's selection, such as "All" or "2016-01 to 2016-06".

    They are queries over the chosen options, so they are computed for each state like any other value.
    """
    parameter = control.parameter
    option, *others = parameter.options.refs.values()
    everything = text(host.translate("All"))
    if control.kind == "Search":
        return [case([(IsAll(parameter), everything)], Picked(parameter, option.name, TEXT))]
    if control.kind == "Presets":
        picked = Picked(parameter, option.name, TEXT)
        return [
            case([(predicate("eq", picked, text(name)), text(label)) for name, label in control.presets], everything)
        ]
    chosen = Filter(parameter.options, Chosen(option, parameter))
    if others:
        last = last_value(others[0], has_whole_numbers=control.has_whole_numbers)
        extremes = (("min", option), ("max", last or others[0]))
        ends = [aggregate_of(chosen, Measure(op, (end,), end.type)) for op, end in extremes]
        name = case([(IsAll(parameter), everything)], _preset_label(control, chosen)) if control.presets else None
        return describe_ends(ends, host, excludes_end=last is None, instead=name)
    label = coalesce(Apply("to_text", (option,), TEXT), text(host.translate("(none)")))
    return [case([(IsAll(parameter), everything)], aggregate_of(chosen, Measure("listing", (label,), TEXT)))]


def url_value(control: Input) -> Expr:
    """Return an input's selection as a URL's query string has it. Several options have no such single value."""
    parameter = control.parameter
    option, *others = parameter.options.refs.values()
    if control.kind in ("Search", "Presets"):
        return Picked(parameter, option.name, TEXT)
    chosen = Filter(parameter.options, Chosen(option, parameter))
    if others:
        extremes = (("min", option), ("max", others[0]))
        ends = [aggregate_of(chosen, Measure(op, (end,), end.type)) for op, end in extremes]
        # A URL names a quarter by its first day.
        start, end = (exprs.cast(each, DATE) if each.type.grain == "quarter" else each for each in ends)
        value = interpolate([start, "..", end])
    else:
        plain = Apply("to_text", (option,), TEXT)
        needs_mark = exprs.any_of([predicate("eq", plain, text("")), predicate("starts_with", plain, text("~"))])
        key = case([(is_null(option), text("~null")), (needs_mark, interpolate(["~", option]))], plain)
        value = aggregate_of(chosen, Measure("listing", (key,), TEXT))
    return case([(IsAll(parameter), text(""))], value)


def last_value(end: Expr, *, has_whole_numbers: bool) -> Expr | None:
    """Return the last value before a span's excluded end, if there is one. That of a week is its last day."""
    if grain := end.type.grain:
        return exprs.shift_by(end, exprs.period_length("day" if grain == "week" else grain), back=True)
    return Apply("subtract", (end, integer(1)), INT) if has_whole_numbers and end.type == INT else None


def describe_ends(ends: Sequence[Expr], host: Host, *, excludes_end: bool, instead: Expr | None) -> list[str | Expr]:
    """Return the parts of the label of a span with these two ends. Where `instead` is not null, that is the label."""
    phrase = host.translate("{first} to under {last}") if excludes_end else host.translate("{first} to {last}")
    values = dict(zip(("{first}", "{last}"), ends, strict=True))
    parts: list[str | Expr] = [values.get(each, each) for each in re.split(r"(\{first\}|\{last\})", phrase) if each]
    if instead is None:
        return parts

    def unless_replaced(part: Expr) -> Expr:
        return case([(is_null(instead), part)], Literal(None, part.type)).with_(detail=OPTIONAL_PART)

    return [
        coalesce(instead, text("")),
        *(unless_replaced(text(each) if isinstance(each, str) else each) for each in parts),
    ]


def _preset_label(control: Input, chosen: Plan) -> Expr:
    """Return the label of the preset that has exactly the chosen steps, or null. Among several, the default wins."""
    options, default = control.parameter.options, control.parameter.default
    branches = []
    for name, label in sorted(control.presets, key=lambda preset: (preset[0],) != default):
        is_included = options.refs[name]
        counts = (COUNT.with_(where=is_included), aggregate_of(where(options, is_included), COUNT))
        branches.append((all_of(predicate("eq", COUNT, each) for each in counts), text(label)))
    return aggregate_of(chosen, case(branches, Literal(None, TEXT)))
