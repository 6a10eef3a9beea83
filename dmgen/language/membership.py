"""The operator `in`."""

from __future__ import annotations

from dmgen.language.argument import Argument
from dmgen.language.call import Call
from dmgen.language.comparisons import compare, make_comparable
from dmgen.language.document import Input
from dmgen.language.values import Column, InputValue, ListValue, Range, Scalar, Table
from dmgen.plan.exprs import FALSE, all_of, any_of, is_null, predicate, text, truncate
from dmgen.plan.nodes import Apply, Chosen, Expr, InTable, IsAll, Literal, Picked, Ref
from dmgen.plan.steps import HIDDEN_PREFIX, select
from dmgen.plan.types import NULL, TEXT, fineness

# The column that names the options of a `DateRange` with presets.
PRESET_COLUMN = HIDDEN_PREFIX + "preset"


def logical_not(condition: Expr) -> Expr:
    """The operator `not`. An input at All filters nothing, so it excludes nothing either."""
    opposite = predicate("not", condition)
    match condition:
        case Chosen(parameter=parameter):
            return any_of([IsAll(parameter), opposite])
        case Apply(op="or", args=(Apply(op="eq", args=(Picked(column=column), _)) as is_all, _)) if (
            column == PRESET_COLUMN
        ):
            return any_of([is_all, opposite])
    return opposite


def is_in(call: Call, left: Argument, right: Argument) -> Expr:
    among = right.value
    if isinstance(among, Range):
        start, stop = right.with_value(among.start), right.with_value(among.stop)
        return all_of([compare("ge", left, start), compare("lt", left, stop)])
    if isinstance(among, ListValue):
        left.expr()
        return _any_equal([compare("eq", left, item) for item in right.items()], left)
    if isinstance(among, InputValue):
        return _is_selected(left, right, among.input)
    if isinstance(among, Column | Table):
        column = among if isinstance(among, Column) else right.column()
        if (doubt := column.expr.type.ambiguity) and doubt.is_unusable:
            raise right.error(doubt.message)
        value, candidate = make_comparable(left, left.expr(), right, column.expr)
        return InTable(value, select(column.table, {"value": candidate}))
    if isinstance(among, Scalar) and among.expr.type.item:
        make_comparable(left, left.expr(), right, Ref("item", among.expr.type.item))
        return predicate("list_has", right.expr(), left.expr())
    if isinstance(among, Scalar) and (among.expr.type.grain or isinstance(among.expr, Picked)):
        return compare("eq", left, right)
    if isinstance(among, Scalar) and among.expr.type == NULL and among.expr.uses:
        return _any_equal([], left)
    is_text = isinstance(among, Scalar) and among.expr.type == TEXT
    hint = "write `Contains(text, part)` to look inside a text" if is_text else "write `==` to compare with one value"
    raise right.type_error("a list, a range, a column, a period or an input", hint)


def _any_equal(tests: list[Expr], left: Argument) -> Expr:
    """Tests against plain literals become one, which the engine answers with a hash table."""
    value = left.expr()
    plain = [
        each
        for each in tests
        if isinstance(each, Apply) and each.op == "eq" and each.args[0] == value
        if isinstance(each.args[1], Literal) and each.args[1].value is not None
    ]
    merged = [predicate("one_of", value, *(each.args[1] for each in plain))] if plain else []
    others = set(tests) - set(plain)
    return any_of([*merged, *(each for each in tests if each in others)]) if tests else all_of([is_null(value), FALSE])


def _is_selected(left: Argument, right: Argument, control: Input) -> Expr:
    parameter = control.parameter
    value = left.expr(ordered=control.kind in ("DateRange", "Presets", "Range"))
    name, option = parameter.options.fields[1 if control.kind == "Presets" else 0]
    make_comparable(left, value, right, Ref(name, option))
    if control.kind == "Presets":
        preset, after, last = (Picked(parameter, *field) for field in parameter.options.fields)
        bounds = (predicate(op, *make_comparable(left, value, right, end)) for op, end in (("gt", after), ("le", last)))
        return any_of([predicate("eq", preset, text("")), all_of(bounds)])
    if control.kind == "Range":
        assert parameter.step
        return Chosen(Apply("bin", (value, parameter.step), option), parameter)
    if option.is_temporal and value.type != NULL:
        if fineness(value.type.grain) < fineness(option.grain):
            message = f"`{control.name}` chooses shorter periods than the {value.type.grain}s of {left.quoted}."
            raise left.error(message, "filter the rows before they are grouped, or give the input a longer `step`")
        return Chosen(truncate(value, option.grain) if option.grain else value, parameter)
    return Chosen(value, parameter)
