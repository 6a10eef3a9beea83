"""Window functions, which compute a value for each row from the rows around it."""

from __future__ import annotations

from typing import Any

from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.scope import RowScope
from dmgen.language.evaluation.values import Scalar, Value
from dmgen.library.aggregates import aggregate_amounts
from dmgen.plan.exprs import cast, column_names, substitute
from dmgen.plan.nodes import Aggregate, Apply, Expr, Projection, Ref, Sort, SortKeys, Step, Window
from dmgen.plan.types import FLOAT, INT, NULL, TIME, Duration, Type, common_grain

FUNCTIONS = FunctionGroup("Windows")


class _WindowSpec:
    """The partition (`per`) and the `order` of a window function's call, in the enclosing row scope."""

    def __init__(self, call: Call, per: Argument | None, order: Argument | None) -> None:
        self.call = call
        self.rows = call.enclosing_rows("use it inside `Derive(table, name = ...)`")
        self.per = per.keys(self.rows) if per else ()
        self.order = order.sort_keys(self.rows) if order else ()

    def window(self, op: str, values: tuple[Expr, ...], type_: Type, **details: Any) -> Expr:
        return Window(op, values, type_, self.per, self.order, **details)

    def result(self, expr: Expr) -> Value:
        return Scalar(expr, self.rows.table, self.call.name.lower())

    def distance(self, argument: Argument, *, minimum: int) -> int | Duration:
        """Return a number of rows, or a duration. A duration also sets `order` to a date column if it is empty."""
        length = argument.single("int", "duration")
        if length.type == INT:
            return argument.count(minimum)
        duration: Duration | None = argument.constant()
        if duration is None or min(duration) < 0 or not any(duration):
            raise argument.error("This duration must be more than zero.")
        self.order = self.order or self._default_date_order()
        [(axis, descending), *others] = self.order
        if axis.type == NULL:
            axis = cast(axis, TIME)
            self.order = ((axis, descending),)
        grain, ambiguity = axis.type.grain, axis.type.ambiguity
        if others or descending or not axis.type.is_temporal:
            message = ambiguity.message if ambiguity else "A duration needs the rows ordered by one ascending date."
            raise argument.error(message, "write `order = :date`")
        if common_grain(grain, length.type.grain) != grain and not _is_whole_periods(duration, grain):
            raise argument.error(f"The rows are {grain}s, and {argument.quoted} is not a whole number of them.")
        return duration

    def _default_date_order(self) -> SortKeys:
        dates = [ref for ref in self.rows.table.refs.values() if ref.type.is_temporal and ref not in self.per]
        dates = [key for key, _ in _sorted_by(self.rows)[:1] if isinstance(key, Ref) and key in dates] or dates
        dates = dates or [ref for ref in self.rows.table.refs.values() if ref.type == NULL][:1]
        if len(dates) != 1:
            raise self.call.error(f"`{self.call.name}` needs to know which date to order by.", "write `order = :date`")
        return ((dates[0], False),)


@FUNCTIONS.add("RowNumber")
def row_number(call: Call, *, per: Argument | None = None, order: Argument | None = None) -> Value:
    """The number of each row: 1, 2, 3 and so on.

    games |> Derive(nth = RowNumber(per = :ship, order = :played))
    """
    spec = _WindowSpec(call, per, order)
    return spec.result(spec.window("row_number", (), INT))


@FUNCTIONS.add("Rank")
def rank(call: Call, order: Argument | None = None, *, per: Argument | None = None) -> Value:
    """The rank from 1, which ties share: 1, 2, 2, 4. With no `order`, it uses the keys of the last `Sort`.

    games |> Derive(place = Rank(order = Desc(:score)))
    """
    spec = _WindowSpec(call, per, order)
    spec.order = spec.order or _sorted_by(spec.rows)
    return spec.result(spec.window("rank" if spec.order else "row_number", (), INT))


def _add_offset(name: str, direction: str) -> None:
    doc = f"""The value `distance` rows {direction} (1 by default), or null. Given a duration, it is
    the value in the row whose date is exactly that much {direction}, so a gap in the dates gives null. With no
    `order`, the date is the one that the table was sorted by, or its only one.

        games |> Group(month = Month(:played), games = Count()) |> Derive(other = {name}(:games, 1mo))
    """

    @FUNCTIONS.add(name, doc=doc)
    def offset(
        call: Call,
        value: Argument,
        distance: Argument | None = None,
        *,
        per: Argument | None = None,
        order: Argument | None = None,
    ) -> Value:
        spec = _WindowSpec(call, per, order)
        cell = value.per_row(spec.rows)
        reach = spec.distance(distance, minimum=0) if distance else 1
        return spec.result(spec.window(name.lower(), (cell,), cell.type, reach=reach))


_add_offset("Lag", "earlier")
_add_offset("Lead", "later")


@FUNCTIONS.add("Running")
def running(call: Call, value: Argument, *, per: Argument | None = None, order: Argument | None = None) -> Value:
    """The total up to and including this row. For another running aggregate, give it an order: `Max(:a, order = :d)`.

    games |> Derive(total = Running(:score, order = :played))
    """
    spec = _WindowSpec(call, per, order)
    amounts = (value.per_row(spec.rows, "number", "duration"),)
    return spec.result(aggregate_amounts(lambda each: spec.window("sum", each, each[0].type, frame="running"), amounts))


@FUNCTIONS.add("Moving")
def moving(
    call: Call,
    value: Argument,
    size: Argument,
    *,
    per: Argument | None = None,
    order: Argument | None = None,
    of: Argument | None = None,
) -> Value:
    """The mean of the last `size` rows, this one included, or of as many as there are. Given a duration, it is of the
    rows in that span up to this row's date. `of` may be `"sum"`, `"min"` or `"max"` instead.

        games |> Group(day = Day(:played), games = Count()) |> Derive(smooth = Moving(:games, 7d))
    """
    spec = _WindowSpec(call, per, order)
    op = of.choice(["mean", "sum", "min", "max"]) if of else "mean"
    distance = spec.distance(size, minimum=1)

    def build(values: tuple[Expr, ...]) -> Expr:
        return spec.window(op, values, FLOAT if op == "mean" else values[0].type, frame="moving", reach=distance)

    return spec.result(aggregate_amounts(build, (value.per_row(spec.rows, "number", "duration"),)))


@FUNCTIONS.add("Share")
def share(call: Call, value: Argument, *, per: Argument | None = None, order: Argument | None = None) -> Value:
    """The value as a fraction of the total.

    Distinct(games:genome) |> Derive(share = Share(:count))
    """
    spec = _WindowSpec(call, per, order)
    part = value.per_row(spec.rows, "number")
    total = Window("sum", (part,), part.type, spec.per)
    return spec.result(Apply("divide", (cast(part, FLOAT), cast(total, FLOAT)), FLOAT))


def _sorted_by(rows: RowScope) -> SortKeys:
    """Return the keys of the table's last sort, or none if the table no longer has all of them."""
    known: dict[Expr, Expr] = {ref: ref for ref in rows.table.refs.values()}
    table = rows.table
    while isinstance(table, Step) and not isinstance(table, Sort | Aggregate):
        if isinstance(table, Projection):
            known = {expr: known[ref] for name, expr in table.columns if (ref := Ref(name, expr.type)) in known}
        table = table.input
    if not isinstance(table, Sort):
        return ()
    columns = {ref.name: expr for ref, expr in known.items() if isinstance(ref, Ref)}
    has_all_keys = columns.keys() >= set(column_names(*(key for key, _ in table.keys)))
    return tuple((substitute(key, columns), descending) for key, descending in table.keys) if has_all_keys else ()


def _is_whole_periods(length: Duration, grain: str | None) -> bool:
    months = {"year": 12, "quarter": 3}.get(grain or "")
    if months:
        return length == Duration(months=length.months) and length.months % months == 0
    return grain == "week" and length == Duration(days=length.days) and length.days % 7 == 0
