"""Splits a plan into reads of stored tables, which the engine computes, and the steps that the page evaluates.

The pass goes from the result down to the tables. It tracks which columns each step needs, in which form, and whether
it needs the order of its rows, so that a site holds no more than that.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from dmgen.plan import nodes
from dmgen.plan.nodes import Aggregate, Apply, Cell, Consent, Expr, InTable, Parameter, Plan, Projection
from dmgen.plan.passes.page.needs import Needs, merged_needs, needs_of, needs_row_order, needs_within
from dmgen.plan.passes.page.nodes import FilteredRows, Form, Statistics
from dmgen.plan.passes.page.normalize import Normalizer
from dmgen.plan.passes.page.program import with_page_operands
from dmgen.plan.passes.page.pushdown import Pushdown, as_filtered_rows
from dmgen.plan.passes.page.reads import Reads
from dmgen.plan.passes.page.stages import Stages
from dmgen.plan.passes.page.static_parts import StaticParts, domain_of, matched_name
from dmgen.plan.steps import keep_columns
from dmgen.plan.types import Field


def split_plan(plan: Plan, live: frozenset[Parameter], consent: Consent, statistics: Statistics) -> Plan:
    """Return the page's query for a plan. Raise CannotEvaluate if it has a step that the page lacks."""
    pushdown, reads = Pushdown(live), Reads(live, statistics)
    normalizer = Normalizer(pushdown, trims_first_rows=consent < Consent.ROWS)
    splitter = _Splitter(pushdown, Stages(pushdown, normalizer, reads, consent, statistics), reads)
    query = splitter.table(normalizer.normalize(plan), dict.fromkeys(plan.refs, Form.VALUE), ordered=True)
    return keep_columns(query, plan.refs)


class _Splitter:
    def __init__(self, pushdown: Pushdown, stages: Stages, reads: Reads) -> None:
        self._pushdown = pushdown
        self._stages = stages
        self._reads = reads
        self._split = cache(self._split_step)

    def table(self, plan: Plan, needs: Needs, *, ordered: bool) -> Plan:
        """Return a query for a normalized plan. It has at least the columns `needs`, in those forms."""
        # Hidden names depend on the whole source file, so the order of the stored columns must not follow from them.
        return self._split(plan, tuple((name, needs[name]) for name in plan.refs if name in needs), ordered)

    def _split_step(self, plan: Plan, needed: tuple[tuple[str, Form], ...], ordered: bool) -> Plan:
        needs = dict(needed)
        if plan == nodes.ONE_ROW:
            return plan
        if self._pushdown.is_stored(plan):
            return self._read(as_filtered_rows(plan), needs, ordered)
        match plan:
            case Projection():
                columns = tuple((name, expr) for name, expr in plan.columns if name in needs)
                return self._step(plan.with_(columns=columns), [needs[name] for name, _ in columns], {}, ordered)
            case Aggregate():
                return self._aggregate(plan, needs, ordered)
            case nodes.Sort() if not ordered:
                return self.table(plan.input, needs, ordered=False)
            case nodes.Sort():
                return self._step(plan, [Form.ORDER] * len(plan.keys), needs, ordered=True)
            case nodes.RequireUnique():
                return self._step(plan, [Form.IDENTITY] * len(plan.keys), needs, ordered)
            case nodes.Slice():
                return self._step(plan, [], needs, ordered=True)
            case nodes.Filter() | nodes.Explode():
                return self._step(plan, [Form.VALUE], needs, ordered)
            case nodes.Join():
                return self._join(plan, needs, ordered)
        assert isinstance(plan, nodes.Union)
        return self._union(plan, needs, ordered)

    def _step(self, step: nodes.Step, forms: Sequence[Form], passed_on: Needs, ordered: bool) -> Plan:
        """Split a step of one input. `forms` has the form in which each of its expressions is needed."""
        parts = StaticParts(self._pushdown, step.input)
        if isinstance(step, Projection):
            computed = [parts.rewrite_column(name, expr) for name, expr in step.columns]
        else:
            computed = [parts.rewrite(child) for child in step.children if isinstance(child, Expr)]
        source = parts.table_with_parts()
        needs = needs_within(source, merged_needs(passed_on, *map(needs_of, computed, forms)))
        table = self.table(source, needs, ordered=ordered or any(map(needs_row_order, computed)))
        remaining = iter(computed)
        return step.map(lambda child: self._expression(next(remaining)) if isinstance(child, Expr) else table)

    def _aggregate(self, plan: Aggregate, needs: Needs, ordered: bool) -> Plan:
        plan = plan.with_(measures=tuple((name, each) for name, each in plan.measures if name in needs))
        if merge := self._stages.as_merge(plan):
            return self.table(merge, needs, ordered=ordered)
        # Every key decides the groups, and their order too.
        least = Form.ORDER if ordered else Form.IDENTITY
        key_forms = [max(needs.get(name, least), least) for name, _ in plan.keys]
        return self._step(plan, [*key_forms, *(needs[name] for name, _ in plan.measures)], {}, ordered=False)

    def _join(self, join: nodes.Join, needs: Needs, ordered: bool) -> Plan:
        # An inner join adds no rows of nulls, so the columns that it gains are plain columns of its two sides.
        parts = StaticParts(self._pushdown, join.with_(kind="inner"))
        condition = parts.rewrite(join.condition)
        both = parts.table_with_parts()
        assert isinstance(both, nodes.Join)
        needs = merged_needs(needs, needs_of(condition, Form.VALUE))
        left = self._join_side(both.left, needs, ordered)
        right = self._join_side(both.right, needs, ordered and join.kind not in ("semi", "anti"))
        return join.with_(left=left, right=right, condition=self._expression(condition))

    def _join_side(self, side: Plan, needs: Needs, ordered: bool) -> Plan:
        """Split one side of a join, and drop its hidden columns, whose names the other side may have too."""
        own = needs_within(side, needs)
        return keep_columns(self.table(side, own, ordered=ordered), own)

    def _union(self, union: nodes.Union, needs: Needs, ordered: bool) -> Plan:
        # The codes of different tables mean different values, unless they are in one domain.
        stored_as = {name: name for name in needs}
        counted = {}
        for position, (name, ref) in enumerate(union.refs.items()):
            if needs.get(name) == Form.IDENTITY and not domain_of(name) and self._pushdown.is_static(union, ref):
                stored_as[name] = matched_name(f"{union.digest.hex()}{position}", union, ref)
                counted[stored_as[name]] = ref
        forms = dict.fromkeys(stored_as.values(), Form.VALUE)
        branches = []
        for branch in union.inputs:
            table = self.table(self._pushdown.push(branch, counted), forms, ordered=ordered)
            branches.append(Projection(table, tuple((name, table.refs[stored_as[name]]) for name in needs)))
        return nodes.Union(tuple(branches), tuple(Field(name, union.refs[name].type) for name in needs))

    def _read(self, rows: FilteredRows, needs: Needs, ordered: bool) -> Plan:
        parts = StaticParts(self._pushdown, rows.source)
        conditions = tuple(self._expression(parts.rewrite(each)) for each in rows.conditions)
        return self._reads.read(rows, conditions, parts.columns, needs, ordered)

    def _expression(self, expr: Expr) -> Expr:
        """Split the subqueries of an expression that the page evaluates, and check that it has each operation."""
        if isinstance(expr, Cell | InTable):
            [name] = expr.table.refs
            subquery = keep_columns(self.table(expr.table, {name: Form.VALUE}, ordered=False), [name])
            return expr.map(lambda child: self._expression(child) if isinstance(child, Expr) else subquery)
        expr = expr.map(lambda child: self._expression(child) if isinstance(child, Expr) else child)
        return with_page_operands(expr) if isinstance(expr, Apply) else expr
