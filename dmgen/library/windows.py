"""Windows: values from the rows around each row."""

from __future__ import annotations

from typing import Any

from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.scope import RowScope
from dmgen.language.evaluation.values import Scalar, Value
from dmgen.library.aggregates import aggregate_amounts
from dmgen.plan.exprs import cast, column_names, substitute
from dmgen.plan.nodes import Aggregate, Apply, Expr, Project, Ref, Sort, SortKeys, Step, Window
from dmgen.plan.types import FLOAT, INT, NULL, TIME, Duration, common_grain

FUNCTIONS = FunctionGroup("Windows")


class _WindowSpec:
    """The `per` and `order` of a window, in the scope that it stands in."""

    def __init__(self, call: Call, per: Argument | None, order: Argument | None) -> None:
        self.call = call
        self.rows = call.enclosing_rows("use it inside `Derive(table, name = ...)`")
        self.per = per.keys(self.rows) if per else ()
        self.order = order.sort_keys(self.rows) if order else ()

    def window(self, op: str, values: tuple[Expr, ...], type_: Any, **details: Any) -> Expr:
        return Window(op, values, type_, self.per, self.order, **details)

    def result(self, expr: Expr) -> Value:
        return Scalar(expr, self.rows.table, self.call.name.lower())

    def distance(self, distance: Argument, *, least: int) -> int | Duration:
        """A number of rows or, going by the calendar, a duration."""
        length = distance.single("int", "duration")
        if length.type == INT:
            return distance.count(least)
        reach: Duration | None = distance.constant()
        if reach is None or min(reach) < 0 or not any(reach):
            raise distance.error("This duration must be more than zero.")
        self.order = self.order or self._default_date_order()
        [(axis, descending), *others] = self.order
        if axis.type == NULL:
            axis = cast(axis, TIME)
            self.order = ((axis, descending),)
        if others or descending or not axis.type.is_temporal:
            message = (
                axis.type.ambiguity.message if axis.type.ambiguity else "A duration needs one rising date to go by."
            )
            raise distance.error(message, "write `order = :date`")
        if common_grain(axis.type.grain, length.type.grain) != axis.type.grain and not _is_whole_periods(
            reach, axis.type.grain
        ):
            raise distance.error(
                f"The rows are {axis.type.grain}s, and {distance.quoted} is not a whole number of them."
            )
        return reach

    def _default_date_order(self) -> SortKeys:
        dates = [ref for ref in self.rows.table.refs.values() if ref.type.is_temporal and ref not in self.per]
        dates = [key for key, _ in _sorted_by(self.rows)[:1] if isinstance(key, Ref) and key in dates] or dates
        dates = dates or [ref for ref in self.rows.table.refs.values() if ref.type == NULL][:1]
        if len(dates) != 1:
            raise self.call.error(f"`{self.call.name}` needs to know which date to go by.", "write `order = :date`")
        return ((dates[0], False),)


def _is_whole_periods(length: Duration, grain: str | None) -> bool:
    months = {"year": 12, "quarter": 3}.get(grain or "")
    if months:
        return length == Duration(months=length.months) and length.months % months == 0
    return grain == "week" and length == Duration(days=length.days) and length.days % 7 == 0


@FUNCTIONS.add("RowNumber")
def row_number(call: Call, *, per: Argument | None = None, order: Argument | None = None) -> Value:
    """1, 2, 3 and so on.

    games |> Derive(nth = RowNumber(per = :ship, order = :played))
    """
    frame = _WindowSpec(call, per, order)
    return frame.result(frame.window("row_number", (), INT))


@FUNCTIONS.add("Rank")
def rank(call: Call, order: Argument | None = None, *, per: Argument | None = None) -> Value:
    """The place from 1, which ties share: 1, 2, 2, 4. With no `order`, it goes by the keys of the last `Sort`.

    games |> Derive(place = Rank(order = Desc(:score)))
    """
    frame = _WindowSpec(call, per, order)
    frame.order = frame.order or _sorted_by(frame.rows)
    return frame.result(frame.window("rank" if frame.order else "row_number", (), INT))


def _register_offset(name: str, direction: str) -> None:
    doc = f"""The value so many rows {direction} (1 by default), or null. Given a duration, it is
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
        frame = _WindowSpec(call, per, order)
        cell = value.per_row(frame.rows)
        reach = frame.distance(distance, least=0) if distance else 1
        return frame.result(frame.window(name.lower(), (cell,), cell.type, reach=reach))


_register_offset("Lag", "earlier")
_register_offset("Lead", "later")


@FUNCTIONS.add("Running")
def running(call: Call, value: Argument, *, per: Argument | None = None, order: Argument | None = None) -> Value:
    """The total up to and including this row. For another running aggregate, give it an order: `Max(:a, order = :d)`.

    games |> Derive(total = Running(:score, order = :played))
    """
    frame = _WindowSpec(call, per, order)
    amounts = (value.per_row(frame.rows, "number", "duration"),)
    return frame.result(
        aggregate_amounts(lambda each: frame.window("sum", each, each[0].type, frame="running"), amounts)
    )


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
    frame = _WindowSpec(call, per, order)
    op = of.choice(["mean", "sum", "min", "max"]) if of else "mean"
    reach = frame.distance(size, least=1)

    def measured(values: tuple[Expr, ...]) -> Expr:
        return frame.window(op, values, FLOAT if op == "mean" else values[0].type, frame="moving", reach=reach)

    return frame.result(aggregate_amounts(measured, (value.per_row(frame.rows, "number", "duration"),)))


@FUNCTIONS.add("Share")
def share(call: Call, value: Argument, *, per: Argument | None = None, order: Argument | None = None) -> Value:
    """The value as a fraction of the total.

    Distinct(games:genome) |> Derive(share = Share(:count))
    """
    frame = _WindowSpec(call, per, order)
    part = value.per_row(frame.rows, "number")
    total = Window("sum", (part,), part.type, frame.per)
    return frame.result(Apply("divide", (cast(part, FLOAT), cast(total, FLOAT)), FLOAT))


def _sorted_by(rows: RowScope) -> SortKeys:
    """The keys of the table's last sort, as far as the table still has them."""
    known: dict[Expr, Expr] = {ref: ref for ref in rows.table.refs.values()}
    table = rows.table
    while isinstance(table, Step) and not isinstance(table, Sort | Aggregate):
        if isinstance(table, Project):
            known = {expr: known[ref] for name, expr in table.columns if (ref := Ref(name, expr.type)) in known}
        table = table.input
    if not isinstance(table, Sort):
        return ()
    keys = [(_rewrite_key(key, known), descending) for key, descending in table.keys]
    return tuple((key, descending) for key, descending in keys if key) if all(key for key, _ in keys) else ()


def _rewrite_key(key: Expr, known: dict[Expr, Expr]) -> Expr | None:
    names = {ref.name: expr for ref, expr in known.items() if isinstance(ref, Ref)}
    return substitute(key, names) if set(column_names(key)) <= set(names) else None
