"""Tracks private columns through a plan, and rejects any use that could reveal their values.

A private value may be counted, which reveals only whether it is null and whether two cells of its column are equal.
Any other use could leak it one comparison at a time, so conditions, keys and sort orders are checked as well as cells.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple, assert_never

from dmgen.errors import DmError
from dmgen.plan import nodes
from dmgen.plan.exprs import column_names
from dmgen.plan.nodes import Apply, Expr, Literal, Measure, Plan, Ref, Scan, Uses, Window
from dmgen.plan.operators import AGGREGATES
from dmgen.plan.steps import HIDDEN_PREFIX

_COUNTS = [op for op, each in AGGREGATES.items() if each.reveals == "equality"]
_PASSING_ON = [op for op, each in AGGREGATES.items() if each.reveals == "one value"]
_ORDER_INSENSITIVE = [op for op, each in AGGREGATES.items() if not each.reads_order]


class PrivateValue(NamedTuple):
    """The private column that a value comes from."""

    table: str
    column: str
    # Only an unmodified value may be counted: a count of a derived one could answer any question about it.
    is_unmodified: bool = True

    @property
    def derived(self) -> PrivateValue:
        return self._replace(is_unmodified=False)

    def error(self, use: str, hint: str | None = None) -> DmError:
        """Return the error for a forbidden `use`, such as "show it", which completes "this would ..."."""
        written = f":{self.column}" if self.column.isidentifier() else f':"{self.column}"'
        message = f"`{self.column}` of {self.table} is private: it may be counted, but this would {use}."
        return DmError(message, hint=hint or f"write `CountDistinct({written})`, or `Drop({written})` first")


class PrivacyFlow(NamedTuple):
    """The private data that the columns and the row order of a table depend on."""

    private_columns: Mapping[str, PrivateValue] = {}
    # Set if the order of the rows depends on a private column.
    private_order: PrivateValue | None = None
    # The columns whose sequence of values does not depend on that order, such as the keys of the last sort.
    stable_columns: frozenset[str] = frozenset()


class PrivacyTracker:
    """Computes the `PrivacyFlow` of the plans of one run. It costs nothing until a table has privacy rules."""

    def __init__(self) -> None:
        self._flows: dict[Plan, PrivacyFlow] = {}
        self._scans_with_rule: set[Scan] = set()

    def register_table(self, scan: Scan, private: Collection[str], *, has_rule: bool) -> None:
        """Record a table's rules. One with a row rule can be read only through a plan given to `register_rows`."""
        if has_rule:
            self._scans_with_rule.add(scan)
        elif private:
            self.register_rows(scan, scan.table, private)

    def register_rows(self, rows: Plan, table: str, private: Collection[str]) -> None:
        """Record that `rows` are the rows of a table that the viewer may read, and which columns are private."""
        self._flows[rows] = PrivacyFlow({name: PrivateValue(table, name) for name in private})

    def require_public(self, plan: Plan) -> None:
        """Raise an error unless the viewer may see the plan's result."""
        columns, order, stable = self.flow(plan)
        for private in columns.values():
            raise private.error("show it" if private.is_unmodified else "show something derived from it")
        if order and not stable.issuperset(plan.refs):
            raise order.error("show rows in its order", "aggregate the rows, or `Sort` by every column shown")

    def flow(self, plan: Plan) -> PrivacyFlow:
        """Return what is private in the plan's result. Raise an error if a step misuses a private value."""
        if not (self._flows or self._scans_with_rule):
            return PrivacyFlow()
        if plan not in self._flows:
            node = nodes.concrete(plan)
            self._flows[plan] = self._step_flow(node) if isinstance(node, nodes.Step) else self._source_flow(node)
        return self._flows[plan]

    def _source_flow(self, plan: Scan | nodes.Values | nodes.Join | nodes.Union | nodes.RawSql) -> PrivacyFlow:
        if isinstance(plan, Scan) and plan in self._scans_with_rule:
            raise DmError(f"{plan.table} can be read only through its `rows` rule.")
        flows = [self.flow(table) for table in nodes.child_tables(plan)]
        columns = {name: private for flow in flows for name, private in flow.private_columns.items()}
        order = _first(flow.private_order for flow in flows)
        if isinstance(plan, nodes.Join):
            both = PrivacyFlow(columns, order)
            _reject([self._private_value(plan.condition, both, is_condition=True)], "match rows by it")
            return flows[0]._replace(stable_columns=frozenset()) if plan.kind in ("semi", "anti") else both
        if isinstance(plan, nodes.Union):
            # A private column that is counted together with other values could be compared with guesses.
            mixed = {name for name in columns for flow in flows if flow.private_columns.get(name) != columns[name]}
            return PrivacyFlow(columns | {name: columns[name].derived for name in mixed}, order)
        values = [self._private_value(child, PrivacyFlow()) for child in plan.children if isinstance(child, Expr)]
        values += [each for flow in flows for each in (*flow.private_columns.values(), flow.private_order)]
        _reject(values, "pass it to SQL")
        return PrivacyFlow()

    def _step_flow(self, plan: nodes.ConcreteStep) -> PrivacyFlow:
        columns, order, stable = flow = self.flow(plan.input)
        match plan:
            case nodes.Filter():
                _reject([self._private_value(plan.condition, flow, is_condition=True)], "choose rows by it")
            case nodes.Projection():
                per_row = [(name, expr) for name, expr in plan.columns if order and not expr.uses & Uses.WINDOW]
                still_stable = frozenset(name for name, expr in per_row if stable.issuperset(column_names(expr)))
                return PrivacyFlow(self._private_columns(plan.columns, flow), order, still_stable)
            case nodes.Aggregate():
                by_keys = self._order_flow(plan.keys, flow, "group by something derived from it")
                return by_keys._replace(private_columns=self._private_columns(plan.columns, flow))
            case nodes.Sort():
                keys = [(key.name if isinstance(key, Ref) else None, key) for key, _ in plan.keys]
                by_keys = self._order_flow(keys, flow, "sort by something derived from it")
                return PrivacyFlow(columns, by_keys.private_order or order, by_keys.stable_columns)
            case nodes.Slice():
                self._order_flow([(None, plan.refs[name]) for name in plan.per], flow, "choose rows by it")
                if order:
                    affected = (name for name in plan.refs if plan.per or name not in stable)
                    return PrivacyFlow({**columns, **dict.fromkeys(affected, order.derived)}, order, stable)
            case nodes.Explode():
                _reject([self._private_value(plan.items, flow)], "make rows from it")
                return PrivacyFlow(columns, order)
            case nodes.RequireUnique():
                # The error message for a repeated key quotes the key.
                _reject([self._private_value(key, flow) for key in plan.keys], "use it as a key")
            case nodes.PublishAll() | nodes.Pivoted():
                pass
            case _:
                assert_never(plan)
        return flow

    def _order_flow(self, keys: Iterable[tuple[str | None, Expr]], flow: PrivacyFlow, use: str) -> PrivacyFlow:
        """Return the private order and the stable columns of rows that are sorted by these named keys."""
        order, stable = None, set()
        for name, key in keys:
            private = self._private_value(key, flow)
            if private and not private.is_unmodified:
                raise private.error(use)
            order = order or private
            if not order and name is not None:
                stable.add(name)
        return PrivacyFlow({}, order, frozenset(stable))

    def _private_columns(self, columns: Iterable[tuple[str, Expr]], flow: PrivacyFlow) -> dict[str, PrivateValue]:
        # The compiler keeps the conditions of later steps in hidden columns, and a condition may test for null.
        return {
            name: private
            for name, expr in columns
            if (private := self._private_value(expr, flow, is_condition=name.startswith(HIDDEN_PREFIX)))
        }

    def _private_value(self, expr: Expr, flow: PrivacyFlow, *, is_condition: bool = False) -> PrivateValue | None:
        """Return the private column that an expression could reveal, if there is one."""
        if isinstance(expr, Ref):
            return flow.private_columns.get(expr.name)
        if isinstance(expr, Measure | Window):
            return self._private_measure(expr, flow)
        op = expr.op if isinstance(expr, Apply) else None
        in_condition = is_condition and op in ("and", "or", "not")
        found = [self._private_value(operand, flow, is_condition=in_condition) for operand in expr.operands]
        for child in expr.children:
            if isinstance(child, Plan):
                found.append(_first(self.flow(child).private_columns.values()))
            elif isinstance(child, nodes.Parameter):
                self.require_public(child.options)
        private = _first(found)
        if private and private.is_unmodified and (op in ("eq", "match") or isinstance(expr, nodes.InTable)):
            is_null_test = any(isinstance(each, Literal) and each.value is None for each in expr.operands)
            if found == [private, private] or (is_condition and is_null_test and op == "eq"):
                return None
        return private and private.derived

    def _private_measure(self, expr: Measure | Window, flow: PrivacyFlow) -> PrivateValue | None:
        # The private values that decide which rows the measure reads, or in which order.
        controls = [self._private_value(key, flow) for key, _ in expr.order]
        controls.append(self._private_value(expr.where, flow, is_condition=True) if expr.where else None)
        if isinstance(expr, Window):
            partitions = (self._private_value(key, flow) for key in expr.per)
            controls += [each for each in partitions if each and not each.is_unmodified]
        if expr.op not in _ORDER_INSENSITIVE or (isinstance(expr, Window) and expr.frame != "all"):
            controls.append(flow.private_order)
        value = _first([self._private_value(each, flow) for each in expr.args])
        if control := _first(controls):
            return control.derived
        if value and value.is_unmodified and len(expr.args) == 1 and expr.op in (*_COUNTS, *_PASSING_ON):
            return None if expr.op in _COUNTS else value
        return value and value.derived


def _first(values: Iterable[PrivateValue | None]) -> PrivateValue | None:
    return next(filter(None, values), None)


def _reject(values: Iterable[PrivateValue | None], use: str) -> None:
    if private := _first(values):
        raise private.error(use)
