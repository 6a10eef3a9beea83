"""Finds what the stored tables of a page's query would reveal beyond what the view displays.

Each stored column is a fact, and so is the list of a table's rows. A fact needs no consent if it reaches the result
past no step at which data decides what is left out.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from dmgen.plan import nodes
from dmgen.plan.checks.disclosure import count_tested_for_rows
from dmgen.plan.exprs import COUNT, cast, column_names, conjuncts, subexpressions
from dmgen.plan.nodes import Apply, Cell, Consent, Expr, InTable, Literal, Measure, Plan, Ref, Window
from dmgen.plan.operators import AGGREGATES, measure_label
from dmgen.plan.passes.page.nodes import ChosenOptions, FirstRows, Form, Lookup, Merge, Read, reads_in
from dmgen.plan.passes.page.normalize import tests_only_inputs
from dmgen.plan.passes.page.pushdown import PADDING
from dmgen.plan.types import BOOL, FLOAT

# For each operation, the values of one operand that hide the other.
_MASKING_VALUES: dict[str, set[object]] = {
    "multiply": {None, 0},
    "divide": {None, 0},
    "add": {None},
    "subtract": {None},
}


class Disclosure(NamedTuple):
    """A stored table that needs the author's consent. `cause` names the step or the measure responsible."""

    consent: Consent
    cause: str
    read: Read


class _Fact(NamedTuple):
    base: Plan
    kind: str
    grain: tuple[Expr, ...]
    # None stands for the list of the rows.
    column: Expr | None


_Facts = frozenset[_Fact]


class _Shown(NamedTuple):
    """What a value displays."""

    facts: _Facts = frozenset()
    # Whether it is exactly the number of rows of a group.
    is_row_count: bool = False
    # The constants that data chooses for it, as in `If(Count() >= 5, 1, 0)`.
    masks: frozenset[object] = frozenset()


class _Table(NamedTuple):
    columns: Mapping[str, _Shown]
    # What the table displays through having the rows that it has.
    facts: _Facts = frozenset()

    @property
    def all_facts(self) -> _Facts:
        return self.facts.union(*(column.facts for column in self.columns.values()))


def find_disclosure(query: Plan) -> Disclosure | None:
    """Return the table that needs the most consent, or None if none needs any."""
    return max(_Analysis(query).disclosures(), key=lambda each: each.consent, default=None)


class _Analysis:
    def __init__(self, query: Plan) -> None:
        self._reads = [read for read in reads_in(query) if not read.is_public]
        self._tables: dict[Plan, _Table] = {}
        # For each fact that a step conceals, the first such step.
        self._causes: dict[_Fact, str] = {}
        self._shown: set[_Fact] = set()
        # The stored tables that hold only what some state matches, for a join.
        self._looked_up: set[Read] = set()
        self._shown |= self._table(query).all_facts

    def disclosures(self) -> Iterator[Disclosure]:
        for read in self._reads:
            if read.reveals_rows:
                yield Disclosure(Consent.ROWS, read.reveals_rows, read)
            is_groups = read.kind != "rows" or read in self._looked_up
            is_groups |= not read.conditions and isinstance(read.base, nodes.Aggregate)
            for fact in _secret_facts(read):
                # A constant may set a threshold or a series' end without being displayed.
                if fact not in self._shown and (read.kind != "constant" or fact in self._causes):
                    name = f"a `{measure_label(fact.column)}`" if isinstance(fact.column, Measure) else "a column"
                    cause = self._causes.get(fact, f"{name} that only sorts or is compared")
                    yield Disclosure(Consent.ALL_GROUPS if is_groups else Consent.ROWS, cause, read)

    def _conceal(self, facts: Iterable[_Fact], cause: str) -> None:
        for fact in facts:
            self._causes.setdefault(fact, cause)

    def _table(self, plan: Plan) -> _Table:
        if plan not in self._tables:
            self._tables[plan] = self._analyse(plan)
        return self._tables[plan]

    def _analyse(self, plan: Plan) -> _Table:
        sources = [self._table(each) for each in nodes.child_tables(plan)] if not isinstance(plan, Read) else []
        columns = {name: column for source in sources for name, column in source.columns.items()}
        table = _Table(columns, frozenset().union(*(source.facts for source in sources)))
        if isinstance(plan, Read):
            return self._read(plan)
        values = {each: self._value(each, table) for each in plan.children if isinstance(each, Expr)}
        match plan:
            case nodes.Projection():
                return table._replace(columns={name: values[expr] for name, expr in plan.columns})
            case Merge():
                tested = (name for _, each in plan.measures if each.where for name in column_names(each.where))
                facts = table.facts.union(*(columns[name].facts for name in tested))
                merged = {name: self._merged(expr, table) for name, expr in plan.columns}
                return _Table(merged, facts)
            case nodes.Aggregate():
                return self._regrouped(plan, table, values)
            case ChosenOptions():
                self._shown |= table.all_facts
            case nodes.Filter() if not all(map(tests_only_inputs, conjuncts(plan.condition))):
                return self._hidden(table, "a filter after the aggregate")
            case nodes.Slice() if not isinstance(plan, FirstRows):
                return self._hidden(table, "a top-N")
            case nodes.Explode():
                return table._replace(columns={**columns, plan.name: values[plan.items]})
            case Lookup():
                self._looked_up.update(read for read in reads_in(plan) if not read.conditions)
            case nodes.Join():
                kept = zip(sources, (("left", "full"), ("right", "full")), strict=True)
                sides = [side if plan.kind in kinds else self._hidden(side, "a `Join`", False) for side, kinds in kept]
                return _Table({**sides[0].columns, **sides[1].columns}, sides[0].facts | sides[1].facts)
            case nodes.Union():
                united = {
                    name: _Shown(frozenset().union(*(each.columns[name].facts for each in sources)))
                    for name in plan.refs
                }
                return table._replace(columns=united)
            case nodes.Values():
                return _Table(dict.fromkeys(plan.refs, _Shown()))
        return table

    def _read(self, read: Read) -> _Table:
        def fact(column: Expr | None) -> _Facts:
            return frozenset(() if read.is_public else [_Fact(read.base, read.kind, read.grain, column)])

        table = _Table({name: _Shown(fact(each.expr), each.expr == COUNT) for name, each in read.columns}, fact(None))
        for condition in read.conditions:
            self._value(condition, table)
        return table

    def _hidden(self, table: _Table, cause: str, with_constants: bool = True) -> _Table:
        self._conceal((fact for fact in table.all_facts if with_constants or fact.kind != "constant"), cause)
        return _Table(dict.fromkeys(table.columns, _Shown()))

    def _merged(self, expr: Expr, table: _Table) -> _Shown:
        if not isinstance(expr, Measure):
            return self._value(expr, table)
        operands = [self._value(each, table) for each in expr.args]
        is_row_count = any(each.is_row_count for each in operands) and not expr.where
        return _Shown(frozenset().union(*(each.facts for each in operands)), is_row_count)

    def _regrouped(self, plan: nodes.Aggregate, table: _Table, values: Mapping[Expr, _Shown]) -> _Table:
        """Analyse an aggregate of single rows or of groups. It displays its keys, but not what it summarises."""
        is_of_rows = any(fact.kind == "rows" for fact in table.facts)
        unsplit = [f"`{measure_label(each)}`" for _, each in plan.measures if not AGGREGATES[each.op].split]
        of_rows = unsplit[0] if unsplit else "an aggregate of values that the inputs change"
        self._hidden(table, of_rows if is_of_rows else "a second `Group`", False)
        return _Table({name: values[key] for name, key in plan.keys} | {name: _Shown() for name, _ in plan.measures})

    def _value(self, expr: Expr, table: _Table) -> _Shown:
        if isinstance(expr, Ref):
            return table.columns[expr.name]
        operands = [self._value(each, table) for each in expr.operands]
        if isinstance(expr, Cell | InTable):
            subquery = self._table(expr.table)
            [column] = subquery.columns.values()
            return column._replace(facts=subquery.all_facts) if isinstance(expr, Cell) else _Shown()
        if isinstance(expr, Window):
            facts = frozenset().union(*(each.facts for each in operands[: len(expr.args)]))
            # Each row can be worked out from a running total, but not from a window that many rows share.
            is_by_row = expr.op in ("lag", "lead") or (expr.op in ("sum", "mean") and expr.frame != "all")
            of_rows = {
                fact for fact in facts if fact.kind == "rows" and (not is_by_row or isinstance(expr.reach, tuple))
            }
            self._conceal((fact for fact in table.all_facts if fact.kind == "rows"), "a window over single rows")
            return _Shown(facts - of_rows)
        if not isinstance(expr, Apply) or (expr.type == BOOL and expr.detail != PADDING):
            return _Shown()
        facts = frozenset().union(*(each.facts for each in operands))
        if expr.op == "cast":
            return operands[0]
        if expr.op == "case" and self._hides(expr, operands, table):
            self._conceal(facts, "an `If` that hides a value")
            return _Shown(
                masks=frozenset(each.value for each in expr.args if isinstance(each, Literal) and not each.type.item)
            )
        if any(each.masks & _MASKING_VALUES.get(expr.op, set()) for each in operands):
            self._conceal(facts, "an `If` that hides a value")
            return _Shown()
        return _Shown(facts)

    def _hides(self, case: Apply, operands: list[_Shown], table: _Table) -> bool:
        """Whether data decides which branch of a `case` is displayed."""
        conditions = case.args[:-1:2]
        if case.detail == PADDING:
            return False
        if len(conditions) == 1:
            condition, then, otherwise = case.args
            readings = ((True, then, operands[1], otherwise), (False, otherwise, operands[2], then))
            if any(self._only_guards_empty(condition, table, *reading) for reading in readings):
                return False
        # An input that does not select the rows hides nothing: the viewer can change it and see the other branch.
        selecting = frozenset().union(*(read.parameters for read in self._reads))
        is_switch = all(each.is_input and each not in selecting for test in conditions for each in test.parameters)
        reads_data = any(not read.is_public for test in conditions for read in reads_in(test))
        return not is_switch or reads_data or any(test.varies_by_row for test in conditions)

    def _only_guards_empty(
        self, condition: Expr, table: _Table, holds: bool, value: Expr, shown: _Shown, other: Expr
    ) -> bool:
        """Whether an `If` only guards against no data, as `If(Count() > 0, Sum(:a), null)` or `If(b > 0, a / b, 0)`."""
        tested = count_tested_for_rows(condition, holds)
        if tested is None or not isinstance(other, Literal):
            return False
        count = self._value(tested, table)
        is_of_those_rows = {fact[:3] for fact in shown.facts} <= {fact[:3] for fact in count.facts}
        divisors = [part.args[1] for part in subexpressions(value) if isinstance(part, Apply) and part.op == "divide"]
        return is_of_those_rows and (count.is_row_count or tested in divisors or cast(tested, FLOAT) in divisors)


def _secret_facts(read: Read) -> Iterator[_Fact]:
    """Yield the facts of a stored table that must be displayed.

    Those that every grouping reveals are left out: counts, and which options a row belongs to.
    """
    tested = column_names(*read.conditions)
    has_groups = False
    for name, column in read.columns:
        is_key = not isinstance(column.expr, Measure)
        has_groups |= is_key and name not in tested
        is_count = isinstance(column.expr, Measure) and column.expr.op == "count"
        is_flag = read.kind == "groups" and is_key and column.expr.type == BOOL
        if column.form == Form.VALUE and name not in tested and not is_count and not is_flag:
            yield _Fact(read.base, read.kind, read.grain, column.expr)
    if has_groups or read.kind == "rows":
        yield _Fact(read.base, read.kind, read.grain, None)
