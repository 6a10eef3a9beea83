"""The lifting pass, which rewrites each step of a plan to compute all the states at once."""

from __future__ import annotations

from functools import partial
from typing import assert_never

from dmgen.errors import DmError
from dmgen.plan import nodes
from dmgen.plan.exprs import all_of, coalesce, column_names, conjuncts, integer, predicate, substitute
from dmgen.plan.nodes import ONE_ROW, Cell, Chosen, Expr, InlineRows, Literal, Plan, Uses
from dmgen.plan.operators import with_empty_default
from dmgen.plan.passes.lifting.domain import Domains, all_states, in_dependency_order, key_column
from dmgen.plan.passes.lifting.early_reduction import reduce_early
from dmgen.plan.passes.lifting.keyed_table import KeyedTable, join_on_keys, key_names
from dmgen.plan.passes.pull_up import row_operand
from dmgen.plan.steps import derive, hidden_name, keep_columns, one_row, select, where
from dmgen.plan.types import INT, Field


def lift(plan: Plan, domains: Domains) -> Plan:
    """Return a plan with no parameters. It has the same columns, followed by a state number for each parameter.

    The parameters are in dependency order, and the rows of each state keep their order.
    """
    keys = [key_column(parameter) for parameter in in_dependency_order(plan.parameters)]
    return keep_columns(_Lifter(domains).lift(plan), [*plan.refs, *keys])


class _Lifter:
    def __init__(self, domains: Domains) -> None:
        self._domains = domains
        self._lifted: dict[Plan, Plan] = {}
        # The tables that an early reduction produced. Reducing one again would never end.
        self._reduced: set[Plan] = set()

    def lift(self, plan: Plan) -> Plan:
        if not plan.needs_lifting:
            return plan
        if plan in self._lifted:
            return self._lifted[plan]
        match node := nodes.concrete(plan):
            case nodes.Scan() | nodes.Values():
                lifted: Plan = node
            case nodes.PublishAll() | nodes.Pivoted():
                lifted = self.lift(node.input)
            case nodes.Filter():
                lifted = self._filter(node)
            case nodes.Projection():
                lifted = self._project(node)
            case nodes.Aggregate():
                lifted = self._reduce_early(node) or self._aggregate(node)
            case nodes.Sort():
                lifted = self._sort(node)
            case nodes.Slice():
                lifted = self._reduce_early(node) or self._slice(node)
            case nodes.Explode():
                lifted = self._explode(node)
            case nodes.RequireUnique():
                lifted = self._require_unique(node)
            case nodes.Join():
                lifted = self._join(node)
            case nodes.Union():
                lifted = self._union(node)
            case nodes.RawSql():
                lifted = self._raw_sql(node)
            case _:
                assert_never(node)
        self._lifted[plan] = lifted
        return lifted

    def _keyed(self, plan: Plan) -> KeyedTable:
        return KeyedTable(self.lift(plan), self._domains, self.lift)

    def _reduce_early(self, plan: nodes.Aggregate | nodes.Slice) -> Plan | None:
        """Lift an equivalent plan that shrinks the table before it is joined with the states, if there is one."""
        if plan.input in self._reduced or not (reduction := reduce_early(plan)):
            return None
        if reduction.reduced_table:
            self._reduced.add(reduction.reduced_table)
        return self.lift(reduction.plan)

    def _filter(self, plan: nodes.Filter) -> Plan:
        rows = self._keyed(plan.input)
        conditions = conjuncts(plan.condition)
        rows.table = where(rows.table, all_of(each for each in conditions if not each.needs_lifting))
        for condition in sorted((each for each in conditions if each.needs_lifting), key=_filter_priority):
            if isinstance(condition, Chosen) and condition.parameter.kind != "text":
                rows.filter_chosen(condition)
            else:
                lowered = rows.lower(condition)
                rows.table = nodes.Filter(rows.table, lowered)
        return rows.result(list(plan.refs))

    def _project(self, plan: nodes.Projection) -> Plan:
        rows = self._keyed(plan.input)
        columns = dict(plan.columns)
        if not plan.parameters:
            # The joins that look up options come last, so that a window reads the table itself.
            plain = {name: expr for name, expr in plan.columns if expr.uses & Uses.WINDOW and not expr.needs_lifting}
            hidden = {name: hidden_name(f"window {name}", rows.table.refs) for name in plain}
            rows.table = derive(rows.table, {hidden[name]: expr for name, expr in plain.items()})
            columns |= {name: rows.table.refs[each] for name, each in hidden.items()}
        lowered = {name: rows.lower(expr) for name, expr in columns.items()}
        return select(rows.table, {name: rows.per_state(expr) for name, expr in lowered.items()} | rows.keys)

    def _aggregate(self, plan: nodes.Aggregate) -> Plan:
        rows = self._keyed(plan.input)
        keys = {name: rows.lower(expr) for name, expr in plan.keys}
        measures = [(name, measure.map(rows.lower)) for name, measure in plan.measures]
        grouped = nodes.Aggregate(rows.table, tuple((rows.keys | keys).items()), tuple(measures))
        if plan.keys or not rows.keys:
            return grouped
        # An aggregate with no keys must have a row even for a state that has no rows.
        states = self._keyed(ONE_ROW)
        states.add_states(plan.parameters)
        joined, columns = join_on_keys(states.table, grouped, "left")
        results = {name: with_empty_default(measure, columns[name]) for name, measure in measures}
        return select(joined, results | states.keys)

    def _sort(self, plan: nodes.Sort) -> Plan:
        rows = self._keyed(plan.input)
        keys = tuple((rows.lower(key), descending) for key, descending in plan.keys)
        rows.table = nodes.Sort(rows.table, keys)
        return rows.result(list(plan.refs))

    def _slice(self, plan: nodes.Slice) -> Plan:
        table = self.lift(plan.input)
        return plan.with_(input=table, per=(*key_names(table), *plan.per))

    def _explode(self, plan: nodes.Explode) -> Plan:
        rows = self._keyed(plan.input)
        items = rows.lower(plan.items)
        rows.table = nodes.Explode(rows.table, plan.name, items)
        return rows.result(list(plan.refs))

    def _require_unique(self, plan: nodes.RequireUnique) -> Plan:
        rows = self._keyed(plan.input)
        keys = tuple(map(rows.lower, plan.keys))
        rows.table = plan.with_(input=rows.table, keys=keys, per=tuple(rows.keys))
        return rows.result(list(plan.refs))

    def _union(self, plan: nodes.Union) -> Plan:
        branches = [self._keyed(table) for table in plan.inputs]
        for branch in branches:
            branch.add_states(plan.parameters)
        tables = tuple(branch.result(list(plan.refs)) for branch in branches)
        return nodes.Union(tables, tables[0].fields)

    def _join(self, plan: nodes.Join) -> Plan:
        left, right = self._keyed(plan.left), self._keyed(plan.right)
        condition = left.lower(plan.condition, lambda part: plan.left.refs.keys() >= set(column_names(part)))
        condition = right.lower(condition, lambda part: plan.right.refs.keys() >= set(column_names(part)))
        if condition.parameters:
            hint = "join first, and apply that condition with `Where`"
            if plan.kind != "inner":
                hint = "filter each table by the input before the `Join`, or test one table's columns at a time"
            raise DmError("A condition of this `Join` tests the columns of both tables against an input.", hint=hint)
        # A side whose unmatched rows are in the result needs them in every state.
        if plan.kind in ("left", "full", "semi", "anti"):
            left.add_states(plan.parameters)
        if plan.kind in ("right", "full"):
            right.add_states(plan.parameters)
        joined, columns = join_on_keys(left.table, right.table, plan.kind, partial(substitute, condition))
        if plan.kind in ("semi", "anti"):
            return select(joined, {name: joined.refs[name] for name in plan.refs} | left.keys)
        keys = {name: columns[name] for name in right.keys}
        keys |= {
            name: coalesce(key, keys[name]) if name in keys and plan.kind != "inner" else key
            for name, key in left.keys.items()
        }
        return select(joined, plan.left.refs | {name: columns[name] for name in plan.right.refs} | keys)

    def _raw_sql(self, plan: nodes.RawSql) -> Plan:
        """Repeat a user's query for each state, since nothing is known about what it does with its rows."""
        parameters = in_dependency_order(plan.parameters)
        branches = []
        for state in all_states(parameters, self._domains):
            numbers = {key_column(parameter): integer(number) for parameter, number in state.items()}
            parts = tuple(part if isinstance(part, str) else self._for_state(part, numbers) for part in plan.parts)
            branches.append(derive(plan.with_(parts=parts), numbers))
        fields = plan.fields + tuple(Field(key_column(parameter), INT) for parameter in parameters)
        return nodes.Union(tuple(branches), fields) if branches else nodes.Values(fields, InlineRows())

    def _for_state(self, part: Plan | Expr, numbers: dict[str, Literal]) -> Plan | Expr:
        if not part.parameters:
            return part
        plan = part if isinstance(part, Plan) else one_row({"value": part})
        table = self.lift(plan)
        in_state = all_of(predicate("eq", table.refs[key], numbers[key]) for key in key_names(table))
        rows = keep_columns(where(table, in_state), plan.refs)
        return rows if isinstance(part, Plan) else Cell(rows, part.type)


def _filter_priority(condition: Expr) -> tuple[bool, int, bool]:
    """Sort first the conditions that filter rows as they repeat them, and a page's before its inputs'."""
    return row_operand(condition) is None, len(condition.parameters), not isinstance(condition, Chosen)
