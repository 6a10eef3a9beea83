"""What `compare =` names on a Value or a chart: another span, over which the same plan is computed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple, TypeVar

from dmgen.errors import DmError
from dmgen.language.evaluation import span_arithmetic, spans
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.default_range import require_span_within_default_range, require_within_default_range
from dmgen.language.evaluation.values import Column, InputValue, ListValue, Scalar, SpanValue
from dmgen.library.visuals.date_sources import TestedDates, finest, tested_dates
from dmgen.plan import exprs, nodes, steps
from dmgen.plan.nodes import ONE_ROW, Aggregate, Apply, Chosen, Expr, Parameter, Picked, Plan
from dmgen.plan.passes.remove_input import named_parameters, parts_to_keep
from dmgen.plan.tree import Node, walk
from dmgen.plan.types import DATE, Duration, Type, common_type, fineness

_N = TypeVar("_N", bound=Node)
# How a span relates to the chosen one, where there is a word for that.
Relation = Literal["previous", "year", "quarter", "month", "week"]
_SHIFTS: dict[Relation, Duration] = {
    "year": Duration(months=-12),
    "quarter": Duration(months=-3),
    "month": Duration(months=-1),
    "week": Duration(days=-7),
}


class Ends(NamedTuple):
    """A span's start and excluded end in the current state. Both are null at All."""

    start: Expr
    end: Expr


class SpanPair(NamedTuple):
    """A span that is compared with the `chosen` one. Both follow the parameter."""

    parameter: Parameter
    compared: Ends
    chosen: Ends | None = None
    relation: Relation | None = None

    @property
    def table(self) -> Plan:
        """One row with the compared span's `start`, `last` value and `end`, and the ends of the chosen span."""
        start, end = self.compared
        if start.type.grain == "week":
            # A week is written as its Monday, which would hide the span's last days.
            start, end = exprs.cast(start, DATE), exprs.cast(end, DATE)
        last = span_arithmetic.next_value(end, back=True) if end.type.is_temporal else end
        chosen = self.chosen or (nodes.Literal(None, end.type),) * 2
        return steps.one_row(
            {"start": start, "last": last, "end": end, "chosen_start": chosen[0], "chosen_end": chosen[1]}
        )


@dataclass(frozen=True)
class ComparedSpan:
    """The argument `compare = Previous(when)`, or `compare = month - 1y` for a `Choice` or a loop of periods."""

    argument: Argument
    pair: SpanPair
    # Returns what stands for a part of a plan over the compared span, or None if that part is no use of the parameter.
    replacement: Callable[[Node], Node | None]

    def tested_dates(self, root: Node) -> list[TestedDates]:
        return [each for each in tested_dates(root) if self.pair.parameter in each.test.parameters]

    def apply_to(self, root: _N) -> _N:
        """Return an expression or a plan as if the parameter had chosen the compared span. Other filters stay."""
        parameter = self.pair.parameter
        if parameter not in named_parameters(root):
            message = f"`{self.argument.call.name}` cannot compare with {self.argument.quoted}, "
            message += f"as it is not filtered by `{parameter.name}`."
            raise self.argument.error(message, f"filter its rows with `Where(:date in {parameter.name})`")
        for table, dates, _ in self.tested_dates(root):
            column = self.argument.with_value(Scalar(dates, table))
            if isinstance(span := self.argument.value, SpanValue):
                require_span_within_default_range(column, self.argument, spans.outer_bounds(span))
            else:
                require_within_default_range(column, "eq", self.argument)
        kept = parts_to_keep(root, parameter)

        @cache
        def visit(part: Any) -> Any:
            if parameter not in part.parameters or isinstance(part, Parameter) or part in kept:
                return part
            if isinstance(part, Apply) and part.op in ("and", "or"):
                return (exprs.all_of if part.op == "and" else exprs.any_of)(map(visit, part.args))
            return self.replacement(part) or part.map(visit)

        rewritten: _N = visit(root)
        return rewritten


def compared_span(argument: Argument) -> ComparedSpan | None:
    """Return the span that an item of `compare` names, or None if it is something else, such as a number."""
    value = argument.value
    if isinstance(value, SpanValue):
        return _derived_span(argument, value)
    if isinstance(value, InputValue) and spans.is_span(value):
        hint = f"write `Previous({value.input.name})` or `{value.input.name} - 1y`"
        raise argument.error("`compare` needs a span that is derived from the input's, and not the input.", hint)
    if isinstance(value, Scalar) and (picked := _shifted_period(value.expr)):
        period = value.expr
        pair = SpanPair(picked.parameter, _period_ends(period), _period_ends(picked))
        return ComparedSpan(argument, pair, lambda part: period if part == picked else None)
    return None


def one_for_each(setting: Argument | None, count: int) -> list[Argument | None]:
    """Return a setting for each comparison. One that is not a list applies to all."""
    if not (setting and isinstance(setting.value, ListValue)):
        return [setting] * count
    if len(items := setting.items()) != count:
        raise setting.error(f"`{setting.name}` needs as many items as `compare`, which has {count}.")
    return [*items]


def written_span(now: Expr, earlier: Expr) -> tuple[SpanPair, list[TestedDates]] | None:
    """Return the span over which the author computed an earlier value, with the dates that are tested against it."""
    own = {each for each in walk(now) if isinstance(each, Apply)}
    found = {each: ends for each in walk(earlier) if each not in own and (ends := _ends_tested_by(each))}
    parameters = {_chooser(ends.start) for ends in found.values()}
    if len(parameters) != 1 or None in parameters:
        return None
    [parameter], all_ends = parameters, list(dict.fromkeys(found.values()))
    assert parameter
    compared = Ends(
        _extreme("least", [each.start for each in all_ends]), _extreme("greatest", [e for _, e in all_ends])
    )
    chosen = _chosen_ends(parameter, compared.start, now)
    return SpanPair(parameter, compared, chosen), [each for each in tested_dates(earlier) if each.test in found]


def _derived_span(argument: Argument, span: SpanValue) -> ComparedSpan:
    parameter = span.input.parameter
    own = spans.span_of(argument.with_value(InputValue(span.input, None, Column(ONE_ROW, exprs.NULL_LITERAL, ""))))
    compared, chosen = Ends(*spans.chosen_ends(span)), Ends(*spans.chosen_ends(own))
    # `when:start` and `when:end` move too, if their type can hold the result.
    moved_ends = {old: new for old, new in zip(chosen, compared, strict=True) if old.type == new.type}

    def contains(value: Expr) -> Expr:
        value = finest(value)
        if value.type.is_temporal and fineness(value.type.grain) < fineness(span.type.grain):
            message = f"{argument.quoted} can start or end inside the {value.type.grain}s that are filtered."
            raise argument.error(message, "filter the rows before they are grouped, or keep the span to whole periods")
        return spans.contains(span, value)

    def replacement(part: Node) -> Node | None:
        if isinstance(part, Expr) and part in moved_ends:
            return moved_ends[part]
        if part == own.spans or (isinstance(part, Picked) and part.parameter == parameter):
            raise _cannot_move(argument, parameter)
        if isinstance(part, Chosen) and part.parameter == parameter:
            return contains(part.value)
        # A test against presets is `preset == "" or (value > after and value <= last)`.
        if isinstance(part, Apply) and part.op in ("eq", "gt", "le") and parameter.kind == "one":
            choice = finest(part.args[0 if part.op == "eq" else 1])
            if isinstance(choice, Picked) and choice.parameter == parameter:
                return contains(part.args[0]) if part.op == "le" else exprs.TRUE if part.op == "gt" else exprs.FALSE
        return None

    return ComparedSpan(argument, SpanPair(parameter, compared, chosen, _relation(own, span)), replacement)


def _cannot_move(argument: Argument, parameter: Parameter) -> DmError:
    message = f"`{argument.call.name}` cannot be moved to {argument.quoted}, "
    message += f"as it uses `{parameter.name}` in another way than `:date in {parameter.name}`."
    return argument.error(message, f"compute the earlier result yourself, from `Where(:date in {argument.span.text})`")


def _relation(own: SpanValue, span: SpanValue) -> Relation | None:
    if span.spans == spans.previous(own).spans:
        return "previous"
    shifts = _SHIFTS.items() if own.type.is_temporal else ()
    literals = {name: nodes.Literal(shift, Type("duration")) for name, shift in shifts}
    return next(
        (name for name, each in literals.items() if span.spans == span_arithmetic.shifted(own.spans, each)), None
    )


def _shifted_period(expr: Expr) -> Picked | None:
    """Return the `Choice` or the loop variable that an expression such as `month - 1y` moves by whole periods."""
    match expr:
        case Apply(op="shift", args=(Picked() as picked, _)) if expr.type == picked.type and expr.type.grain:
            return picked
    return None


def _period_ends(period: Expr) -> Ends:
    return Ends(period, exprs.period_end(period))


def _ends_tested_by(part: Node) -> Ends | None:
    match part:
        case Apply(op="in_span", args=(_, start, end, *_)):
            return Ends(start, end)
        case Apply(op="eq", args=(value, period)) if value.varies_by_row and _shifted_period(period):
            return _period_ends(period)
    return None


def _chooser(end: Expr) -> Parameter | None:
    """Return the parameter that chooses a span, and not one that only shifts it or narrows its options."""
    if picked := _shifted_period(end):
        return picked.parameter
    choosers = [each for each in named_parameters(end) if len(each.options.fields) > 1 and each.is_input]
    return max(choosers, key=lambda each: each.depth, default=None)


def _chosen_ends(parameter: Parameter, compared_start: Expr, now: Expr) -> Ends | None:
    """Return the ends of the span that another was derived from, if the current value is filtered by that one."""
    if picked := _shifted_period(compared_start):
        return _period_ends(picked)
    if not any(isinstance(each.test, Chosen) and each.test.parameter == parameter for each in tested_dates(now)):
        return None
    for table in walk(compared_start):
        if isinstance(table, Aggregate) and parameter in table.parameters and tuple(table.refs) == Ends._fields:
            return Ends(*(steps.cell(steps.keep_columns(table, [name])) for name in Ends._fields))
    return None


def _extreme(op: str, ends: Sequence[Expr]) -> Expr:
    type_ = ends[0].type
    for each in ends:
        type_ = common_type(type_, each.type) or type_
    return Apply(op, tuple(exprs.cast(each, type_) for each in ends), type_) if len(ends) > 1 else ends[0]
