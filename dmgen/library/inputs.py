"""The functions that make the control of an `input` statement, and `Previous`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

from dmgen.language.document import Input, InputKind
from dmgen.language.evaluation import spans
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.comparisons import make_comparable
from dmgen.language.evaluation.span_arithmetic import next_value
from dmgen.language.evaluation.values import Column, InputValue, ListValue, Range, Scalar, SpanValue
from dmgen.library.bin_widths import Spreads, explicit_width, round_width
from dmgen.library.conversions import number_format
from dmgen.library.presets import BEFORE_DATA_COLUMN, Preset, default_name, is_named, preset_options, read_presets
from dmgen.library.sliders import slider_default, slider_values, steps_up_to
from dmgen.plan import exprs, nodes, steps
from dmgen.plan.calendar_order import in_calendar_order, is_order_of_groups
from dmgen.plan.checks.keys import require_distinct_keys
from dmgen.plan.nodes import Apply, Expr, Measure, Parameter, ParameterKind, Picked, Plan
from dmgen.plan.text_search import MAX_SEARCH_LENGTH
from dmgen.plan.types import BOOL, DATE, FLOAT, GRAINS, INT, NULL, TEXT, Field, Grain, fineness, list_of

FUNCTIONS = FunctionGroup("Inputs")
_AUTOMATIC_STEPS = 30
# The controls whose name is a value in itself, and needs no `in`.
_PLAIN_KINDS = ("Choice", "Toggle", "Slider")


@FUNCTIONS.add("Dropdown")
def dropdown(
    call: Call,
    values: Argument,
    *,
    default: Argument | None = None,
    style: Argument | None = None,
    label: Argument | None = None,
) -> InputValue:
    """One value of a column or a list, or All, which is the default. Use it as `:a in name`.
    `style = "buttons"` shows the options side by side.

    input genome = Dropdown(games:genome, label = "Pilot's genome")
    """
    options = _options(values)
    declared = _declare(call, "Dropdown", "one or all", options, label, _defaults(default, options, many=False))
    return _styled(declared, style)


@FUNCTIONS.add("MultiSelect")
def multi_select(
    call: Call,
    values: Argument,
    *,
    default: Argument | None = None,
    style: Argument | None = None,
    label: Argument | None = None,
) -> InputValue:
    """Any set of values. Choosing none means All, which is the default. Use it as `:a in name`.
    `style = "buttons"` shows the options side by side.

    input ships = MultiSelect(games:ship)
    """
    options = _options(values)
    declared = _declare(call, "MultiSelect", "set", options, label, _defaults(default, options, many=True))
    return _styled(declared, style)


@FUNCTIONS.add("Choice")
def choice(
    call: Call,
    values: Argument,
    *,
    default: Argument | None = None,
    style: Argument | None = None,
    label: Argument | None = None,
) -> InputValue:
    """Exactly one value, the first by default. It is a plain value anywhere, also as a column's name: `:"{measure}"`.
    A list, or a table that the program sorted, keeps its order. `style = "buttons"` shows the options side by side.

    input measure = Choice(["score", "level"], style = "buttons")
    """
    if values.value == ListValue(()):
        raise values.error("A `Choice` needs at least one value.")
    options = _options(values, is_ranking=True)
    declared = _declare(call, "Choice", "one", options, label, _defaults(default, options, many=False))
    return _styled(declared, style)


@FUNCTIONS.add("Toggle")
def toggle(call: Call, default: Argument | None = None, *, label: Argument | None = None) -> InputValue:
    """True or false, and false by default.

    input veterans = Toggle(label = "Veterans only")
    """
    options = nodes.Values((Field("value", BOOL),), nodes.InlineRows([(False,), (True,)]))
    is_on = bool(default and default.constant("bool"))
    return _declare(call, "Toggle", "one", options, label, (is_on,))


@FUNCTIONS.add("Slider")
def slider(
    call: Call,
    min_: Argument | None = None,
    max_: Argument | None = None,
    *,
    step: Argument | None = None,
    default: Argument | None = None,
    format_: Argument | None = None,
    label: Argument | None = None,
) -> InputValue:
    """A number from `min`, which is 0 unless you give it, to `max`. The `step` is 1 and the default is `min`, unless
    you give them. It is a plain value anywhere, and exact. `format` is how the control writes it.

        input least = Slider(min = 0, max = 50, step = 1, default = 10)
    """
    if max_ is None:
        raise call.error("A `Slider` needs a `max`.", "write `Slider(min = 0, max = 100)`")
    options, width = slider_values(min_, max_, step)
    chosen = slider_default(default, options, min_, max_) if default else ()
    declared = _declare(call, "Slider", "one", options, label, chosen, width)
    return _with_details(declared, format=number_format(format_) if format_ else None)


@FUNCTIONS.add("Search")
def search(
    call: Call, texts: Argument, *, default: Argument | None = None, label: Argument | None = None
) -> InputValue:
    """Free text. `:a in name` keeps the rows in which `:a` contains it, ignoring case, and all rows while it is empty.
    The page does the search, so a view that does not show the column needs `publish "rows"`.

        input ship = Search(games:ship)
    """
    column = texts.column()
    texts.with_value(column).expr("text", "int")
    for private in call.host.flow(column.plan).private_columns.values():
        error = private.error("let viewers search it", "search another column")
        raise texts.error(error.message, error.hint)
    text = default.string() if default else ""
    if default and len(text) > MAX_SEARCH_LENGTH:
        raise default.error(f"A search has at most {MAX_SEARCH_LENGTH} characters.")
    options = nodes.Values((Field("text", TEXT),), nodes.InlineRows([(text,)]))
    return _declare(call, "Search", "text", options, label, (text,) if text else ())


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
    `"year"`. The default is All, or else a period or a range. Use it as `:d in name`.

    `presets` count from the newest value: durations, `"week to date"` and `"last week"`, and the same for `month`,
    `quarter` and `year`. The default is then the first preset, or else another or `"all"`. Without a `step`, there are
    only presets and All.

        input when = DateRange(games:played, step = "day", presets = [30d, "year to date", "last month"])
    """
    column = dates.column()
    values = dates.with_value(column).expr("temporal")
    oldest, newest = (exprs.cast(each, DATE) if each.type == NULL else each for each in _extent(column))
    if presets and not step:
        named = read_presets(presets, newest, are_steps=False)
        declared = _declare(call, "Presets", "one", preset_options(named), label, (default_name(default, named),))
    else:
        coarsest: Grain = min(values.type.grain or "day", "day", key=fineness)
        grain = GRAINS[GRAINS.index(step.choice(GRAINS))] if step else coarsest
        first, last = (exprs.truncate(bound, grain) for bound in (oldest, newest))
        named = read_presets(presets, last, are_steps=True) if presets else []
        if named and (default is None or is_named(default)):
            chosen = tuple(filter(None, [default_name(default, named)]))
        else:
            chosen = _default_span(call, default, first)
        declared = _declare(call, "DateRange", "span", _date_steps(first, last, named), label, chosen)
    labels = tuple((each.name, each.label) for each in named)
    return _with_details(declared, presets=labels)._replace(span_column=column)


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
    low, high = _extent(column)
    ends = _default_span(call, default, column.expr)
    width = explicit_width(step) if step else _automatic_step(call, column, ends)
    first, last = (Apply("bin", (bound, width), width.type) for bound in (low, high))
    count = Apply("round", (Apply("divide", (Apply("subtract", (last, first), width.type), width), FLOAT),), INT, 0)
    after = Apply("add", (count, exprs.integer(1)), INT)
    positions = steps.from_list("step", steps_up_to(after))
    start = Apply("add", (first, Apply("multiply", (positions.refs["step"], width), width.type)), width.type)
    options = steps.select(positions, {"start": start, "end": Apply("add", (start, width), width.type)})
    declared = _declare(call, "Range", "span", options, label, ends, width)
    is_whole = column.expr.type == width.type == INT
    return _with_details(declared, has_whole_numbers=is_whole)._replace(span_column=column)


@FUNCTIONS.add("Previous")
def previous(call: Call, span: Argument) -> SpanValue:
    """The span of equal length just before the one that a `DateRange` or a `Range` has chosen. Whole months go back by
    the calendar, and any other span by its days or hours. At All it matches nothing. Use it as `:d in Previous(name)`.

        input when = DateRange(games:played, step = "month")
        print games |> Where(:played in Previous(when)) |> Count()
    """
    return spans.previous(spans.span_of(span))


def _date_steps(first: Expr, last: Expr, presets: Sequence[Preset]) -> Plan:
    """Return the steps from one period to another. They reach as far back as the presets, so that none is cut short."""
    grain = last.type.grain
    assert grain
    earliest = Apply("least", (first, *(next_value(each.after) for each in presets)), first.type) if presets else first
    series = Apply("series", (earliest, exprs.period_end(last), exprs.period_length(grain)), list_of(first.type))
    starts = steps.from_list("start", series)
    start = starts.refs["start"]
    flags = {each.name: each.includes(start) for each in presets}
    flags |= {BEFORE_DATA_COLUMN: exprs.predicate("lt", start, first)} if presets else {}
    return steps.derive(starts, {"end": exprs.period_end(start)} | flags)


def _automatic_step(call: Call, column: Column, default: tuple[Any, ...]) -> Expr:
    """Choose a round step, or the power of ten below it if the default's ends would cut through steps."""

    def choose(spread: float) -> Decimal:
        width = round_width(spread, _AUTOMATIC_STEPS, column.expr.type)
        cuts = any(Fraction(str(end)) % Fraction(width) for end in default if end and math.isfinite(end))
        return Decimal(10) ** width.adjusted() if cuts else width

    return Spreads(call, column.table, column.expr).width(choose)


def _declare(
    call: Call,
    kind: InputKind,
    parameter_kind: ParameterKind,
    options: Plan,
    label: Argument | None,
    default: tuple[Any, ...],
    step: Expr | None = None,
) -> InputValue:
    """Return the input that the call's `input` statement declares. See `Parameter` for `default` and `step`."""
    if call.input_name is None:
        raise call.error("A control needs an `input` statement.", f"write `input name = {call.name}(...)`")
    parameter = Parameter(call.input_name, parameter_kind, options, is_input=True, default=default, step=step)
    plain = Scalar(Picked(parameter, *options.fields[0]), None, parameter.name) if kind in _PLAIN_KINDS else None
    return InputValue(Input(call.input_name, kind, parameter, label.string() if label else None, call.span), plain)


def _with_details(declared: InputValue, **details: Any) -> InputValue:
    return declared._replace(input=replace(declared.input, **details))


def _styled(declared: InputValue, style: Argument | None) -> InputValue:
    return _with_details(declared, has_buttons=bool(style and style.choice(["list", "buttons"]) == "buttons"))


def _options(values: Argument, *, is_ranking: bool = False) -> Plan:
    """Return a control's options. A list literal or sorted values keep their order, and others are sorted here.

    A sort by another column gives no useful order, unless `is_ranking` says that the first value is the default.
    """
    column = values.column()
    if column.expr.type.kind in ("list", "row"):
        hint = "`Explode` gives a row for each item of a list"
        raise values.error(f"A {column.expr.type.kind} cannot be an option.", hint)
    require_distinct_keys([column.expr])
    if isinstance(column.table, nodes.Values) and isinstance(values.value, ListValue):
        return column.table.with_(rows=nodes.InlineRows(dict.fromkeys(column.table.rows)))
    if not _is_sorted(column.table, column.expr, by_anything=is_ranking):
        return in_calendar_order(steps.summarise(column.table, {column.name: column.expr}, {}), [column.name])
    position = steps.hidden_name("place", ())
    numbered = steps.select(column.table, {column.name: column.expr, position: exprs.ROW_NUMBER})
    first = Measure("min", (numbered.refs[position],), INT)
    distinct = steps.summarise(numbered, {column.name: numbered.refs[column.name]}, {position: first})
    return steps.keep_columns(nodes.Sort(distinct, ((distinct.refs[position], False),)), [column.name])


def _is_sorted(table: Plan, value: Expr, *, by_anything: bool) -> bool:
    """Return whether the rows are sorted by the value itself, or are sorted groups, such as a top ten."""
    while isinstance(table, nodes.Step) and not isinstance(table, nodes.Aggregate | nodes.Sort):
        value = exprs.substitute(value, dict(table.columns)) if isinstance(table, nodes.Projection) else value
        table = table.input
    if isinstance(table, nodes.Join):
        return _is_sorted(table.left, value, by_anything=by_anything)
    if not isinstance(table, nodes.Sort):
        # A table that is written in the program keeps its order, as a list does.
        return isinstance(table, nodes.Values) and table != nodes.ONE_ROW
    if is_order_of_groups(table):
        return False
    is_by_value = not set(exprs.column_names(table.keys[0][0])).isdisjoint(exprs.column_names(value))
    return by_anything or is_by_value or any(isinstance(each, nodes.Aggregate) for each in steps.lineage(table))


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
    """Return the smallest and the largest value, from one shared query."""
    both = steps.summarise(column.table, {}, {each.op: each for each in exprs.min_and_max(column.expr)})
    return steps.cell(steps.keep_columns(both, ["min"])), steps.cell(steps.keep_columns(both, ["max"]))


def _default_span(call: Call, default: Argument | None, start: Expr) -> tuple[Any, ...]:
    if default is None:
        return ()
    kind = "temporal" if start.type.is_temporal else "number"
    if isinstance(default.value, Range):
        bounds = [end.single(kind) for end in default.range_ends()]
    elif kind == "temporal" and default.single(kind).type.grain:
        bounds = [default.single(), exprs.period_end(default.single())]
    else:
        raise default.type_error("a range such as `a..b`")
    first, after = [exprs.cast(bound, start.type) if kind == "temporal" else bound for bound in bounds]
    return tuple(call.fetch(steps.one_row({"start": first, "end": after}), default.span)[0])
