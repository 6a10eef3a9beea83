"""Functions that sort rows and take some of them."""

from __future__ import annotations

from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.values import Descending, Value, table_or_column
from dmgen.library.sliders import greatest_count, within_slider
from dmgen.library.tables import apply_publish
from dmgen.plan import steps
from dmgen.plan.calendar_order import with_calendar_order
from dmgen.plan.exprs import ROW_NUMBER, integer, predicate
from dmgen.plan.nodes import Plan, Slice, Sort, SortKeys, Window
from dmgen.plan.types import INT

FUNCTIONS = FunctionGroup("Tables")


@FUNCTIONS.add("Sort", usage="table, :a, Desc(:b), ...")
def sort(call: Call, table: Argument, *keys: Argument) -> Value:
    """The rows in order. Ties keep their earlier order, and nulls come last. Text sorts by code point,
    and dates from `Format` by the calendar.

        games |> Sort(Desc(:score), :ship)
    """
    plan = table.table()
    order = tuple(key for argument in keys for key in argument.sort_keys(call.row_scope(plan)))
    return table_or_column(table.value, Sort(plan, order or _only_column(call, plan, "Sort(table, :name)")))


@FUNCTIONS.add("Desc")
def desc(call: Call, value: Argument) -> Value:
    """Sorts by this value with the largest first, in `Sort` and in `order =`.

    games |> Sort(Desc(:played))
    """
    value.expr()
    return Descending(value.value)


@FUNCTIONS.add("Take")
def take(call: Call, table: Argument, count: Argument, *, publish: Argument | None = None) -> Value:
    """The first `count` rows.

    games |> Take(10)
    """
    return table_or_column(table.value, apply_publish(_first_rows(table.table(), count), publish))


def _add_extremes(name: str, adjective: str, *, descending: bool) -> None:
    doc = f"""The rows with the {adjective} `by`, in that order; with `per`, that many for each group,
    sorted by group. `ties = true` also keeps the rows that tie with the last one.

        games |> {name}(3, by = :score, per = :genome)
    """

    @FUNCTIONS.add(name, doc=doc)
    def extremes(
        call: Call,
        table: Argument,
        count: Argument,
        by: Argument | None = None,
        *,
        per: Argument | None = None,
        ties: Argument | None = None,
        publish: Argument | None = None,
    ) -> Value:
        plan = table.table()
        rows = call.row_scope(plan)
        if count.span.text.startswith(":"):
            hint = f"write `{name}(table, 10, by = {count.span.text})`"
            raise count.error(f"`{name}` needs the number of rows first.", hint)
        keys = by.sort_keys(rows) if by else _only_column(call, plan, f"{name}(table, 10, by = :name)")
        if by and keys and keys[0][1]:
            hint = "leave out `Desc`: `Top` and `Bottom` differ in that"
            raise by.error(f"`{name}` already takes the {adjective}.", hint)
        # A second key breaks ties, and `Desc` on it always means descending.
        order = tuple((key, descending or flipped) for key, flipped in keys)
        groups = per.keys(rows) if per else ()
        with_ties = ties.constant("bool") if ties else False
        if not groups and not with_ties:
            return table_or_column(table.value, apply_publish(_first_rows(Sort(plan, order), count), publish))
        rank = Window("rank" if with_ties else "row_number", (), INT, groups, order)
        candidates = steps.where(plan, predicate("le", rank, integer(greatest_count(count))))
        selected = apply_publish(within_slider(candidates, rank, count), publish)
        by_group = with_calendar_order((key, False) for key in groups)
        return table_or_column(table.value, Sort(selected, (*by_group, *order)))


_add_extremes("Top", "largest", descending=True)
_add_extremes("Bottom", "smallest", descending=False)


def _first_rows(table: Plan, count: Argument) -> Plan:
    return within_slider(Slice(table, 0, greatest_count(count)), ROW_NUMBER, count)


def _only_column(call: Call, table: Plan, usage: str) -> SortKeys:
    [only, *others] = table.refs.values()
    if others:
        raise call.error(f"`{call.name}` needs a column to sort by.", f"write `{usage}`")
    if only.type.ambiguity:
        raise call.error(only.type.ambiguity.message)
    return with_calendar_order([(only, False)])
