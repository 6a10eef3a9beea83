"""The controls that an `input` declares."""

from __future__ import annotations

import math
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

from dmgen.language.document import Input, InputKind
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.comparisons import PRESET_COLUMN, make_comparable
from dmgen.language.evaluation.values import Column, InputValue, ListValue, Range, Scalar
from dmgen.library.bin_widths import Spreads, explicit_width, round_width
from dmgen.plan import exprs, steps
from dmgen.plan import exprs as periods
from dmgen.plan.nodes import (
    Aggregate,
    Apply,
    Expr,
    InlineRows,
    Join,
    Measure,
    Parameter,
    ParameterKind,
    Picked,
    Plan,
    Project,
    Sort,
    Step,
    Union,
    Values,
    Window,
)
from dmgen.plan.types import BOOL, FLOAT, GRAINS, INT, Field, Grain, fineness, list_of
from dmgen.plan.value_format import as_text

FUNCTIONS = FunctionGroup("Inputs")
_AUTOMATIC_STEPS = 30


@FUNCTIONS.add("Dropdown")
def dropdown(
    call: Call, values: Argument, *, default: Argument | None = None, label: Argument | None = None
) -> InputValue:
    """One value of a column or a list, or All, which is the default. Use it as `:a in name`.

    input genome = Dropdown(games:genome, label = "Pilot's genome")
    """
    options = _options(values)
    return _declare(call, "Dropdown", "one or all", options, label, _defaults(default, options, many=False))


@FUNCTIONS.add("MultiSelect")
def multi_select(
    call: Call, values: Argument, *, default: Argument | None = None, label: Argument | None = None
) -> InputValue:
    """Any set of values. Choosing none means All, which is the default. Use it as `:a in name`.

    input ships = MultiSelect(games:ship)
    """
    options = _options(values)
    return _declare(call, "MultiSelect", "set", options, label, _defaults(default, options, many=True))


@FUNCTIONS.add("Choice")
def choice(
    call: Call, values: Argument, *, default: Argument | None = None, label: Argument | None = None
) -> InputValue:
    """Exactly one value, the first by default. It is a plain value anywhere, also as a column's name: `:"{measure}"`.
    A list, or a table that the program sorted, keeps its order.

    input measure = Choice(["score", "level"])
    """
    if values.value == ListValue(()):
        raise values.error("A `Choice` needs at least one value.")
    options = _options(values, is_ranking=True)
    return _with_plain_value(_declare(call, "Choice", "one", options, label, _defaults(default, options, many=False)))


@FUNCTIONS.add("Toggle")
def toggle(call: Call, default: Argument | None = None, *, label: Argument | None = None) -> InputValue:
    """True or false, and false by default.

    input veterans = Toggle(label = "Veterans only")
    """
    options = Values((Field("value", BOOL),), InlineRows([(False,), (True,)]))
    return _with_plain_value(
        _declare(call, "Toggle", "one", options, label, (bool(default and default.constant("bool")),))
    )


@FUNCTIONS.add("DateRange")
def date_range(
    call: Call,
    dates: Argument,
    *,
    step: Argument | None = None,
    presets: Argument | None = None,
    default: Argument | None = None,
    label: Argument | None = None,
) -> InputValue:
    """A span of whole steps: `"day"` (unless the column is coarser), `"hour"`, `"week"`, `"month"`, `"quarter"` or
    `"year"`. The default is All, or else a period or a range. With `presets`, it is one of these durations up to
    the newest value, the first by default, or All. Use it as `:d in name`.

        input when = DateRange(games:played, step = "month")
    """
    column = dates.column()
    moment = dates.with_value(column).expr("moment")
    if presets:
        if step:
            raise step.error("A `DateRange` has `step` or `presets`, not both.")
        return _presets(call, column, presets, default, label)
    coarsest: Grain = min(moment.type.grain or "day", "day", key=fineness)
    grain = GRAINS[GRAINS.index(step.choice(GRAINS))] if step else coarsest
    first, last = (exprs.truncate(bound, grain) for bound in _extent(column))
    starts = steps.from_list(
        "start", Apply("series", (first, periods.period_end(last), periods.period_length(grain)), list_of(first.type))
    )
    options = steps.derive(starts, {"end": periods.period_end(starts.refs["start"])})
    declared = _declare(call, "DateRange", "span", options, label, _default_span(call, default, first))
    return declared._replace(span_column=column)


@FUNCTIONS.add("Range")
def range_(
    call: Call,
    numbers: Argument,
    *,
    step: Argument | None = None,
    default: Argument | None = None,
    label: Argument | None = None,
) -> InputValue:
    """A span of numbers in whole steps, with its end excluded. With no `step`, a round one is chosen. The default is
    All, or else a range. Use it as `:n in name`.

        input levels = Range(games:level, step = 5)
    """
    column = numbers.column()
    numbers.with_value(column).expr("number")
    least, most = _extent(column)
    ends = _default_span(call, default, column.expr)
    width = explicit_width(step) if step else _automatic_step(call, column, ends)
    first, last = (Apply("bin", (bound, width), width.type) for bound in (least, most))
    count = Apply("round", (Apply("divide", (Apply("subtract", (last, first), width.type), width), FLOAT),), INT, 0)
    after = Apply("add", (count, exprs.integer(1)), INT)
    positions = steps.from_list("step", Apply("series", (exprs.integer(0), after, exprs.integer(1)), list_of(INT)))
    start = Apply("add", (first, Apply("multiply", (positions.refs["step"], width), width.type)), width.type)
    options = steps.select(positions, {"start": start, "end": Apply("add", (start, width), width.type)})
    declared = _declare(call, "Range", "span", options, label, ends, width)
    is_whole = column.expr.type == width.type == INT
    return declared._replace(input=replace(declared.input, has_whole_numbers=is_whole), span_column=column)


def _automatic_step(call: Call, column: Column, default: tuple[Any, ...]) -> Expr:
    """Where the default would cut through steps of 2 or 5 times a power of ten, that power is the step."""

    def choose(spread: float) -> Decimal:
        width = round_width(spread, _AUTOMATIC_STEPS, column.expr.type)
        cuts = any(Fraction(str(end)) % Fraction(width) for end in default if end and math.isfinite(end))
        return Decimal(10) ** width.adjusted() if cuts else width

    return Spreads(call, column.table, column.expr).width(choose)


def _declare(
    call: Call,
    kind: InputKind,
    picks: ParameterKind,
    options: Plan,
    label: Argument | None,
    default: tuple[Any, ...],
    step: Expr | None = None,
) -> InputValue:
    if call.input_name is None:
        raise call.error("A control needs an `input` statement.", f"write `input name = {call.name}(...)`")
    parameter = Parameter(call.input_name, picks, options, is_input=True, default=default, step=step)
    return InputValue(Input(call.input_name, kind, parameter, label.string() if label else None, call.span))


def _with_plain_value(selection: InputValue) -> InputValue:
    parameter = selection.input.parameter
    return selection._replace(plain=Scalar(Picked(parameter, *parameter.options.fields[0]), None, parameter.name))


def _options(values: Argument, *, is_ranking: bool = False) -> Plan:
    """A written list keeps its order, and so do values that the program sorted. Others are sorted here.

    Rows that are sorted by some other column list their values in no useful order, unless the first is to be chosen.
    """
    column = values.column()
    if column.expr.type.kind in ("list", "row"):
        raise values.error(
            f"A {column.expr.type.kind} cannot be an option.", "`Explode` gives a row for each item of a list"
        )
    if isinstance(column.table, Values) and isinstance(values.value, ListValue):
        return column.table.with_(rows=InlineRows(dict.fromkeys(column.table.rows)))
    if not _is_sorted(column.table, column.expr, by_anything=is_ranking):
        return steps.summarise(column.table, {column.name: column.expr}, {})
    place = steps.hidden_name("place", ())
    numbered = steps.select(column.table, {column.name: column.expr, place: Window("row_number", (), INT)})
    first = Measure("min", (numbered.refs[place],), INT)
    different = steps.summarise(numbered, {column.name: numbered.refs[column.name]}, {place: first})
    return steps.keep_columns(Sort(different, ((different.refs[place], False),)), [column.name])


def _is_sorted(table: Plan, value: Expr, *, by_anything: bool) -> bool:
    """Whether the rows were sorted by the value itself, or are sorted groups, such as a top ten."""
    while isinstance(table, Step) and not isinstance(table, Aggregate | Sort):
        value = exprs.substitute(value, dict(table.columns)) if isinstance(table, Project) else value
        table = table.input
    if isinstance(table, Join):
        return _is_sorted(table.left, value, by_anything=by_anything)
    if not isinstance(table, Sort):
        return False
    is_by_value = not set(exprs.column_names(table.keys[0][0])).isdisjoint(exprs.column_names(value))
    return by_anything or is_by_value or any(isinstance(each, Aggregate) for each in steps.lineage(table))


def _defaults(default: Argument | None, options: Plan, *, many: bool) -> tuple[Any, ...]:
    if default is None:
        return ()
    items = default.items()
    if len(items) > 1 and not many:
        raise default.error("This control chooses one value.", "a `MultiSelect` chooses several")
    option = next(iter(options.refs.values()))
    values = (make_comparable(item, item.single(), item, option)[0] for item in items)
    return tuple(default.call.constant(value, default.span) for value in values)


def _extent(column: Column) -> tuple[Expr, Expr]:
    extremes = {op: Measure(op, (column.expr,), column.expr.type) for op in ("min", "max")}
    both = steps.summarise(column.table, {}, extremes)
    return steps.cell(steps.keep_columns(both, ["min"])), steps.cell(steps.keep_columns(both, ["max"]))


def _default_span(call: Call, default: Argument | None, start: Expr) -> tuple[Any, ...]:
    if default is None:
        return ()
    kind = "moment" if start.type.is_temporal else "number"
    if isinstance(default.value, Range):
        bounds = [default.with_value(bound).single(kind) for bound in default.value]
    elif kind == "moment" and default.single(kind).type.grain:
        bounds = [default.single(), periods.period_end(default.single())]
    else:
        raise default.type_error("a range such as `a..b`")
    as_options = [exprs.cast(bound, start.type) if kind == "moment" else bound for bound in bounds]
    return tuple(call.fetch(steps.one_row({"start": as_options[0], "end": as_options[1]}), default.span)[0])


def _presets(
    call: Call, column: Column, presets: Argument, default: Argument | None, label: Argument | None
) -> InputValue:
    lengths = [item.single("duration") for item in presets.items()]
    if not lengths:
        raise presets.error("`presets` needs at least one duration.")

    def name(length: Expr) -> str:
        count = call.constant(length, presets.span)
        return f"{count.days // 7}w" if length.type.grain == "week" else as_text(count, length.type).replace(" ", "")

    newest = _extent(column)[1]
    bounds = [periods.shift_by(newest, length, back=True) for length in lengths]
    type_ = max((bound.type for bound in bounds), key=lambda each: fineness(each.grain))
    rows = {name(length): bound for length, bound in zip(lengths, bounds, strict=True)} | {"": exprs.NULL_LITERAL}
    tables = tuple(
        steps.one_row({PRESET_COLUMN: exprs.text(key), "after": exprs.cast(bound, type_), "last": newest})
        for key, bound in rows.items()
    )
    chosen: tuple[str, ...] = ()
    if default:
        is_all = default.single("duration", "text").type.kind == "text" and default.choice(["all"])
        chosen = ("" if is_all else name(default.single()),)
    return _declare(call, "Presets", "one", Union(tables, tables[0].fields), label, chosen)._replace(span_column=column)
