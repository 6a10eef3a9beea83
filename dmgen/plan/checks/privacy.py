"""Following private columns through a plan.

A private value may be counted, which tells no more than whether it is null and whether two cells of its column are
equal. Any other use could spell it out, one comparison at a time: a condition, a key or an order as well as a cell.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from dmgen.errors import DmError
from dmgen.plan import nodes
from dmgen.plan.exprs import column_names
from dmgen.plan.nodes import Apply, Expr, Literal, Measure, Plan, Ref, Scan, Uses, Window

_COUNTS = ("count", "count_distinct")
_ORDER_INSENSITIVE = (*_COUNTS, "sum", "mean", "min", "max", "quantile", "stddev", "corr")


class PrivateValue(NamedTuple):
    """The private column that a value comes from."""

    table: str
    column: str
    # Whether the value is still that column's own, and so may be counted.
    is_unmodified: bool = True

    @property
    def derived(self) -> PrivateValue:
        return self._replace(is_unmodified=False)

    def error(self, use: str, hint: str | None = None) -> DmError:
        written = f":{self.column}" if self.column.isidentifier() else f':"{self.column}"'
        message = f"`{self.column}` of {self.table} is private: it may be counted, but this would {use}."
        return DmError(message, hint=hint or f"write `CountDistinct({written})`, or `Drop({written})` first")


class PrivacyFlow(NamedTuple):
    """What a table could give away."""

    private_columns: Mapping[str, PrivateValue] = {}
    # Set if the order of its rows depends on a private column.
    private_order: PrivateValue | None = None
    # The columns whose values come in the same sequence all the same, as those that it was last sorted by do.
    stable_columns: frozenset[str] = frozenset()


class PrivacyTracker:
    """The guarded tables of one run. It costs nothing until there is one."""

    def __init__(self) -> None:
        self._flows: dict[Plan, PrivacyFlow] = {}
        self._scans_with_rule: set[Scan] = set()

    def register_table(self, scan: Scan, private: Collection[str], *, has_rule: bool) -> None:
        """A table with a row rule can then be read only through the plan that `admit` is given."""
        if has_rule:
            self._scans_with_rule.add(scan)
        elif private:
            self.register_rows(scan, scan.table, private)

    def register_rows(self, rows: Plan, table: str, private: Collection[str]) -> None:
        self._flows[rows] = PrivacyFlow({name: PrivateValue(table, name) for name in private})

    def require_public(self, plan: Plan) -> None:
        """Raise unless the reader may see the plan's result."""
        flow = self.flow(plan)
        for secret in flow.private_columns.values():
            raise secret.error("show it" if secret.is_unmodified else "show something derived from it")
        if flow.private_order and not flow.stable_columns.issuperset(plan.refs):
            raise flow.private_order.error(
                "show rows in its order", "aggregate the rows, or `Sort` by every column shown"
            )

    def flow(self, plan: Plan) -> PrivacyFlow:
        if not (self._flows or self._scans_with_rule):
            return PrivacyFlow()
        if plan not in self._flows:
            self._flows[plan] = self._compute_flow(plan)
        return self._flows[plan]

    def _compute_flow(self, plan: Plan) -> PrivacyFlow:
        if isinstance(plan, Scan) and plan in self._scans_with_rule:
            raise DmError(f"{plan.table} can be read only through its `rows` rule.")
        if isinstance(plan, nodes.Step):
            return self._step_flow(plan, self.flow(plan.input))
        flows = [self.flow(child) for child in plan.children if isinstance(child, Plan)]
        if isinstance(plan, nodes.Join):
            both = PrivacyFlow(
                {**flows[0].private_columns, **flows[1].private_columns},
                flows[0].private_order or flows[1].private_order,
            )
            _reject_private([self._private_value(plan.condition, both, is_condition=True)], "match rows by it")
            return flows[0]._replace(stable_columns=frozenset()) if plan.kind in ("semi", "anti") else both
        if isinstance(plan, nodes.Union):
            secrets = {name: secret for flow in flows for name, secret in flow.private_columns.items()}
            # Counted together with other values, it could be compared with guesses.
            mixed = {name for name in secrets for flow in flows if flow.private_columns.get(name) != secrets[name]}
            return PrivacyFlow(
                secrets | {name: secrets[name].derived for name in mixed}, _first(flow.private_order for flow in flows)
            )
        values = [self._private_value(child, PrivacyFlow()) for child in plan.children if isinstance(child, Expr)]
        _reject_private(
            [*values, *(each for flow in flows for each in (*flow.private_columns.values(), flow.private_order))],
            "hand it to SQL",
        )
        return PrivacyFlow()

    def _step_flow(self, plan: nodes.Step, flow: PrivacyFlow) -> PrivacyFlow:
        match plan:
            case nodes.Filter():
                _reject_private([self._private_value(plan.condition, flow, is_condition=True)], "choose rows by it")
            case nodes.Project():
                plain = [
                    (name, expr) for name, expr in plan.columns if flow.private_order and not expr.uses & Uses.WINDOW
                ]
                settled = frozenset(name for name, expr in plain if flow.stable_columns.issuperset(column_names(expr)))
                return PrivacyFlow(self._private_columns(plan.columns, flow), flow.private_order, settled)
            case nodes.Aggregate():
                order = self._order_flow(plan.keys, flow, "group by something derived from it")
                return order._replace(private_columns=self._private_columns((*plan.keys, *plan.measures), flow))
            case nodes.Sort():
                keys = [(key.name if isinstance(key, Ref) else None, key) for key, _ in plan.keys]
                order = self._order_flow(keys, flow, "sort by something derived from it")
                return PrivacyFlow(
                    flow.private_columns, order.private_order or flow.private_order, order.stable_columns
                )
            case nodes.Slice():
                self._order_flow([(None, plan.refs[name]) for name in plan.per], flow, "choose rows by it")
                if flow.private_order:
                    chosen = (name for name in plan.refs if plan.per or name not in flow.stable_columns)
                    return flow._replace(
                        private_columns={**flow.private_columns, **dict.fromkeys(chosen, flow.private_order.derived)}
                    )
            case nodes.Explode():
                _reject_private([self._private_value(plan.items, flow)], "make rows from it")
                return flow._replace(stable_columns=frozenset())
            case nodes.RequireUnique():
                # The fault for a repeated key quotes it.
                _reject_private([self._private_value(key, flow) for key in plan.keys], "use it as a key")
            case _:
                assert isinstance(plan, nodes.PublishAll | nodes.Pivoted), f"{plan!r} has no rule for private columns"
        return flow

    def _order_flow(self, keys: Iterable[tuple[str | None, Expr]], flow: PrivacyFlow, use: str) -> PrivacyFlow:
        """The order that these keys give."""
        order, settled = None, set()
        for name, key in keys:
            secret = self._private_value(key, flow)
            _reject_private([secret] if secret and not secret.is_unmodified else [], use)
            order = order or secret
            if not order and name is not None:
                settled.add(name)
        return PrivacyFlow({}, order, frozenset(settled))

    def _private_columns(self, columns: Iterable[tuple[str, Expr]], flow: PrivacyFlow) -> dict[str, PrivateValue]:
        return {name: secret for name, expr in columns if (secret := self._private_value(expr, flow))}

    def _private_value(self, expr: Expr, flow: PrivacyFlow, *, is_condition: bool = False) -> PrivateValue | None:
        if isinstance(expr, Ref):
            return flow.private_columns.get(expr.name)
        if isinstance(expr, Measure | Window):
            return self._private_measure(expr, flow)
        op = expr.op if isinstance(expr, Apply) else None
        inner = is_condition and op in ("and", "or", "not")
        found = [self._private_value(operand, flow, is_condition=inner) for operand in expr.operands]
        for child in expr.children:
            if isinstance(child, Plan):
                found.append(_first(self.flow(child).private_columns.values()))
            elif isinstance(child, nodes.Parameter):
                self.require_public(child.options)
        secret = _first(found)
        if secret and secret.is_unmodified and (op in ("eq", "match") or isinstance(expr, nodes.InTable)):
            is_null_test = any(isinstance(each, Literal) and each.value is None for each in expr.operands)
            if found == [secret, secret] or (is_condition and is_null_test and op == "eq"):
                return None
        return secret and secret.derived

    def _private_measure(self, expr: Measure | Window, flow: PrivacyFlow) -> PrivateValue | None:
        shaping = [self._private_value(key, flow) for key, _ in expr.order]
        shaping.append(self._private_value(expr.where, flow, is_condition=True) if expr.where else None)
        if isinstance(expr, Window):
            shaping += [each for key in expr.per if (each := self._private_value(key, flow)) and not each.is_unmodified]
        if expr.op not in _ORDER_INSENSITIVE or (isinstance(expr, Window) and expr.frame != "all"):
            shaping.append(flow.private_order)
        value = _first([self._private_value(each, flow) for each in expr.args])
        if secret := _first(shaping):
            return secret.derived
        if value and value.is_unmodified and len(expr.args) == 1 and expr.op in (*_COUNTS, "first", "last"):
            return None if expr.op in _COUNTS else value
        return value and value.derived


def _first(secrets: Iterable[PrivateValue | None]) -> PrivateValue | None:
    return next(filter(None, secrets), None)


def _reject_private(secrets: Iterable[PrivateValue | None], use: str) -> None:
    if secret := _first(secrets):
        raise secret.error(use)
