"""Splits a plan into reads of stored tables, which the engine computes, and the steps that the page evaluates.

The pass goes from the result down to the tables. It tracks which columns each step needs, in which form, and whether
it needs the order of its rows, so that a site holds no more than that.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Protocol, TypeVar

from dmgen.plan import exprs, nodes
from dmgen.plan.checks.disclosure import reads_data
from dmgen.plan.checks.privacy import PrivacyFlow
from dmgen.plan.exprs import TRUE, all_of, column_names, conjuncts, integer, predicate, subexpressions
from dmgen.plan.nodes import (
    Aggregate,
    Apply,
    Cell,
    Consent,
    Expr,
    InTable,
    Literal,
    Measure,
    Parameter,
    Plan,
    Ref,
    Window,
)
from dmgen.plan.operators import AGGREGATES
from dmgen.plan.passes.page.nodes import FilteredRows, Form, IsChosen, Merge, Read, StoredColumn
from dmgen.plan.passes.page.normalize import Normalizer, tests_only_inputs
from dmgen.plan.passes.page.program import with_page_operands
from dmgen.plan.passes.page.pushdown import Pushdown, as_filtered_rows, reach_of
from dmgen.plan.passes.page.sources import flatten, grain_of
from dmgen.plan.passes.two_stage_aggregate import in_two_stages
from dmgen.plan.steps import HIDDEN_PREFIX, cell, has_one_row, keep_columns, one_row, only_where, summarise
from dmgen.plan.tree import Node, rewrite
from dmgen.plan.types import BOOL, INT, NULL, Field, Type

_Needs = Mapping[str, Form]
_Step = TypeVar("_Step", bound=nodes.Step)

# Starts the name of a column that is only matched. The name of its domain follows.
_MATCHED_PREFIX = HIDDEN_PREFIX + "matched "
_ROW_POSITION = HIDDEN_PREFIX + "row position"
_HEADING = HIDDEN_PREFIX + "heading"
_MIN_PIVOT_MEASURES = 3
# The number of values that a condition other than a test of options is assumed to tell apart.
_ASSUMED_OPTIONS = 1_000
# Groups are not worth storing beside the rows unless they have this many rows each.
_MIN_ROWS_PER_GROUP = 4


class Statistics(Protocol):
    """What the pass needs to know about the data."""

    def flow(self, table: Plan) -> PrivacyFlow: ...

    def option_count(self, parameter: Parameter) -> int: ...

    def estimated_rows(self, table: Plan) -> int: ...


def split_plan(plan: Plan, live: frozenset[Parameter], consent: Consent, statistics: Statistics) -> Plan:
    """Return the page's query for a plan. Raise CannotEvaluate if it has a step that the page lacks."""
    splitter = _Splitter(live, consent, statistics)
    query = splitter.table(splitter.normalizer.normalize(plan), dict.fromkeys(plan.refs, Form.VALUE), ordered=True)
    return keep_columns(query, plan.refs)


class _Splitter:
    def __init__(self, live: frozenset[Parameter], consent: Consent, statistics: Statistics) -> None:
        self._pushdown = Pushdown(live)
        self.normalizer = Normalizer(self._pushdown, trims_first_rows=consent < Consent.ROWS)
        self._consent = consent
        self._statistics = statistics
        self._split = cache(self._split_step)
        # The tables of small groups, which are the first stage of an aggregate, and whether they tell rows apart.
        self._first_stages: dict[Plan, str] = {}

    def table(self, plan: Plan, needs: _Needs, *, ordered: bool) -> Plan:
        """Return a query for a normalized plan. It has at least the columns `needs`, in those forms."""
        return self._split(plan, tuple(sorted(needs.items())), ordered)

    def _split_step(self, plan: Plan, needed: tuple[tuple[str, Form], ...], ordered: bool) -> Plan:
        needs = dict(needed)
        if plan == nodes.ONE_ROW:
            return plan
        if isinstance(plan, FilteredRows) or not self._pushdown.is_live(plan):
            return self._read(as_filtered_rows(plan), needs, ordered)
        match plan:
            case nodes.Projection():
                columns = tuple((name, expr) for name, expr in plan.columns if name in needs)
                forms = [needs[name] for name, _ in columns]
                return self._step(plan.with_(columns=columns), forms, {}, ordered)
            case Aggregate():
                plan = plan.with_(measures=tuple((name, each) for name, each in plan.measures if name in needs))
                if not isinstance(plan, Merge) and (staged := self._as_pivot(plan) or self._in_stages(plan)):
                    return self.table(staged, needs, ordered=ordered)
                least = Form.ORDER if ordered else Form.IDENTITY
                forms = [max(needs.get(name, least), least) for name, _ in plan.keys]
                return self._step(plan, [*forms, *(needs[name] for name, _ in plan.measures)], {}, False)
            case nodes.Sort() if not ordered:
                return self.table(plan.input, needs, ordered=False)
            case nodes.Sort():
                return self._step(plan, [Form.ORDER] * len(plan.keys), needs, True)
            case nodes.RequireUnique():
                return self._step(plan, [Form.IDENTITY] * len(plan.keys), needs, ordered)
            case nodes.Slice():
                return self._step(plan, [], needs, True)
            case nodes.Filter() | nodes.Explode():
                return self._step(plan, [Form.VALUE], needs, ordered)
            case nodes.Join():
                return self._join(plan, needs, ordered)
        assert isinstance(plan, nodes.Union)
        return self._union(plan, needs, ordered)

    def _step(self, step: _Step, forms: Sequence[Form], passed_on: _Needs, ordered: bool) -> _Step:
        """Split a step of one input. `forms` has the form in which each of its expressions is needed."""
        names = [name for name, _ in step.columns] if isinstance(step, nodes.Projection) else ()
        source, computed = self._precompute(
            step.input, [each for each in step.children if isinstance(each, Expr)], names
        )
        needs = _merged_needs(passed_on, *map(_needs_of, computed, forms))
        ordered |= any(_reads_order(part) for expr in computed for part in subexpressions(expr))
        table = self.table(source, {name: needs[name] for name in needs if name in source.refs}, ordered=ordered)
        remaining = iter(computed)
        return step.map(lambda child: self._expression(next(remaining)) if isinstance(child, Expr) else table)

    def _join(self, join: nodes.Join, needs: _Needs, ordered: bool) -> Plan:
        # An inner join adds no rows of nulls, so the columns that it gains are plain columns of its two sides.
        both, [condition] = self._precompute(join.with_(kind="inner"), [join.condition])
        assert isinstance(both, nodes.Join)
        needs = _merged_needs(needs, _needs_of(condition, Form.VALUE))
        left, right = (
            self.table(side, {name: needs[name] for name in needs if name in side.refs}, ordered=is_ordered)
            for side, is_ordered in ((both.left, ordered), (both.right, ordered and join.kind not in ("semi", "anti")))
        )
        return join.with_(left=left, right=right, condition=self._expression(condition))

    def _union(self, union: nodes.Union, needs: _Needs, ordered: bool) -> Plan:
        # The codes of different tables mean different values, unless they are in one domain.
        counted = {
            _matched_name(f"{union.digest.hex()}{position}", union, ref): ref
            for position, (name, ref) in enumerate(union.refs.items())
            if needs.get(name) == Form.IDENTITY and not name.startswith(_MATCHED_PREFIX)
            if self._pushdown.is_static(union, ref)
        }
        stored_as = {name: name for name in needs} | {ref.name: name for name, ref in counted.items()}
        branches = []
        for branch in union.inputs:
            forms = dict.fromkeys(stored_as.values(), Form.VALUE)
            table = self.table(self._pushdown.push(branch, counted), forms, ordered=ordered)
            branches.append(nodes.Projection(table, tuple((name, table.refs[stored_as[name]]) for name in needs)))
        return nodes.Union(tuple(branches), tuple(Field(name, union.refs[name].type) for name in needs))

    def _precompute(self, table: Plan, parts: Iterable[Expr], names: Sequence[str] = ()) -> tuple[Plan, list[Expr]]:
        """Return the table with a column for each static part of the expressions, and them over those columns."""
        pushdown = self._pushdown
        columns: dict[str, Expr] = {}

        def is_column(part: Expr) -> bool:
            return bool(part.uses & nodes.Uses.COLUMNS) and pushdown.is_static(table, part)

        def as_column(part: Expr, name: str) -> Ref:
            columns[name] = part
            return Ref(name, part.type)

        def replacement(part: Expr) -> Expr | None:
            match part:
                case Literal() | Ref():
                    return part
                case Apply(op="in_span", args=(*needed, _, _)) if len(part.args) > 3 and pushdown.is_live(part):
                    return rewritten(part.with_(args=tuple(needed)))
                case _ if part.type == NULL and not isinstance(part, Measure):
                    return exprs.NULL_LITERAL
                case _ if is_column(part):
                    return as_column(part, f"{HIDDEN_PREFIX}computed {table.digest.hex()}{part.digest.hex()}")
                case _ if pushdown.is_static(table, part):
                    return cell(one_row({"value": part}))
                case Measure(op="count", args=(value,)) | Window(op="count", args=(value,)):
                    return rewritten(part.with_(args=(), where=all_of([part.where or TRUE, exprs.is_not_null(value)])))
                case Apply(op="eq" | "match", args=(a, b)) if (
                    is_column(a) and is_column(b) and _is_alike(a.type, b.type)
                ):
                    domain = f"{table.digest.hex()}{part.digest.hex()}"
                    return part.map(lambda side: as_column(side, _matched_name(domain, table, side)))
                case InTable(value=value, table=candidates) if is_column(value):
                    [candidate] = candidates.refs.values()
                    if pushdown.is_static(candidates, candidate) and _is_alike(value.type, candidate.type):
                        name = _matched_name(candidates.digest.hex(), candidates, candidate)
                        coded = keep_columns(pushdown.push(candidates, {name: candidate}), [name])
                        return InTable(as_column(value, _matched_name(candidates.digest.hex(), table, value)), coded)
            return None

        def rewritten(part: Expr) -> Expr:
            return exprs.replace_subexpressions(part, replacement)

        # A constant that is matched needs the code that its value has in the other tables.
        parts = list(parts)
        results = [
            cell(one_row({name: part}))
            if name.startswith(_MATCHED_PREFIX) and not isinstance(part, Ref)
            else rewritten(part)
            for part, name in zip(parts, names or [""] * len(parts), strict=True)
        ]
        return pushdown.push(table, columns), results

    def _expression(self, expr: Expr) -> Expr:
        """Split the subqueries of an expression that the page evaluates, and check that it has each operation."""
        if isinstance(expr, Cell | InTable):
            [name] = expr.table.refs
            subquery = keep_columns(self.table(expr.table, {name: Form.VALUE}, ordered=False), [name])
            return expr.map(lambda child: self._expression(child) if isinstance(child, Expr) else subquery)
        expr = expr.map(lambda child: self._expression(child) if isinstance(child, Expr) else child)
        return with_page_operands(expr) if isinstance(expr, Apply) else expr

    def _as_pivot(self, plan: Aggregate) -> Plan | None:
        """Rewrite measures that each keep the rows of one heading as one measure, grouped by the heading too."""
        tests = dict.fromkeys(conjuncts(measure.where or TRUE)[-1:] for _, measure in plan.measures)
        headings = {_compared_with_constant(*test) if test else None for test in tests}
        if len(tests) < _MIN_PIVOT_MEASURES or len(headings) > 1 or None in headings:
            return None
        numbers: dict[Expr, Expr] = {test: integer(number) for number, (test,) in enumerate(tests)}
        heading = exprs.case(list(numbers.items()), Literal(None, INT))
        names: dict[Measure, str] = {}
        results: dict[str, Expr] = {}
        for name, measure in plan.measures:
            *others, test = conjuncts(measure.where or TRUE)
            any_heading = measure.with_(where=all_of([*others, exprs.is_not_null(heading)]))
            value = Ref(names.setdefault(any_heading, f"{_HEADING} {len(names)}"), measure.type)
            result = Measure("first", (value,), measure.type, predicate("eq", Ref(_HEADING, INT), numbers[test]))
            zero = exprs.cast(integer(0), measure.type)
            results[name] = exprs.coalesce(result, zero) if AGGREGATES[measure.op].is_zero_when_empty else result
        cells = Aggregate(
            plan.input, (*plan.keys, (_HEADING, heading)), tuple((name, each) for each, name in names.items())
        )
        return _merge(cells, plan, results)

    def _in_stages(self, plan: Aggregate) -> Plan | None:
        """Return the aggregate as a merge of small groups that the engine computes, if that is possible and useful."""
        is_live = self._pushdown.is_live
        rows = self._as_rows(plan.input, column_names(*(expr for _, expr in plan.columns)))
        tests = {name: conjuncts(measure.where or TRUE) for name, measure in plan.measures}
        measures = {}
        for name, measure in plan.measures:
            static_test = all_of(each for each in tests[name] if not is_live(each))
            measures[name] = measure.with_(where=None if static_test == TRUE else static_test)
        if not rows or any(map(is_live, (*measures.values(), *(key for _, key in plan.keys)))):
            return None
        live_tests = [all_of(filter(is_live, each)) for each in tests.values()]
        source, live_tests = self._pushdown.with_operand_columns(rows.source, live_tests)
        conditions = [*rows.conditions, *(term for test in live_tests for term in conjuncts(test))]
        stages = in_two_stages(Aggregate(source, plan.keys, tuple(measures.items())), declined=())
        if not stages or (self._consent == Consent.ROWS and self._has_few_rows_per_group(source, conditions)):
            return None
        groups = stages.first_stage(source, tuple((name, source.refs[name]) for name in column_names(*conditions)))
        has_distinct_keys = len(stages.keys) > len(plan.keys)
        self._first_stages[groups] = "`CountDistinct`" if has_distinct_keys else self._reveals_rows(source, conditions)
        results = {
            name: only_where(stages.results[name], test) for name, test in zip(measures, live_tests, strict=True)
        }
        return _merge(FilteredRows(groups, rows.conditions, tuple(groups.refs)), plan, results)

    def _as_rows(self, table: Plan, names: Iterable[str]) -> FilteredRows | None:
        """Return a table with these columns as `FilteredRows`, if only its other columns depend on live inputs."""
        if isinstance(table, nodes.Projection) and self._pushdown.is_live(table):
            columns = tuple((name, expr) for name, expr in table.columns if name in names)
            if rows := self._as_rows(table.input, column_names(*(expr for _, expr in columns))):
                # A table needs a column, even where only its rows are counted.
                table = self.normalizer.project(rows, columns or ((_ROW_POSITION, TRUE),))
        return as_filtered_rows(table) if isinstance(table, FilteredRows) or not self._pushdown.is_live(table) else None

    def _has_few_rows_per_group(self, source: Plan, conditions: Iterable[Expr]) -> bool:
        counts = (
            self._statistics.option_count(each.parameter) if isinstance(each, IsChosen) else _ASSUMED_OPTIONS
            for each in conditions
        )
        return math.prod(counts) * _MIN_ROWS_PER_GROUP > self._statistics.estimated_rows(source)

    def _read(self, rows: FilteredRows, needs: _Needs, ordered: bool) -> Plan:
        source = rows.source
        reach = reach_of(rows.conditions)
        with_matched, tests = self._precompute(source, rows.conditions)
        conditions = tuple(map(self._expression, tests))
        added = with_matched.columns if isinstance(with_matched, nodes.Projection) else ()
        matched = {name: ref for name, ref in added if name not in source.refs}
        needs = _merged_needs(needs, dict.fromkeys(column_names(*conditions), Form.VALUE))
        is_public = not reads_data(source, inputs=self._pushdown.live)
        is_constant = has_one_row(source)
        is_groups = isinstance(source, Aggregate) and source in self._first_stages
        if isinstance(source, Aggregate) and is_groups:
            needs = _merged_needs(
                needs, {name: Form.IDENTITY for name, _ in source.keys if source.refs[name] not in matched.values()}
            )
            flat, reveals_rows = flatten(source.input), self._first_stages[source]
            definitions = {name: flat.over_base(expr) for name, expr in source.columns}
            grain = grain_of(flat.base, (definitions[name] for name, _ in source.keys))
        else:
            flat, reveals_rows = flatten(source), self._reveals_rows(source, rows.conditions)
            definitions, grain = flat.columns | {_ROW_POSITION: flat.position}, ()
        definitions |= {name: exprs.substitute(ref, definitions) for name, ref in matched.items()}
        ordered &= not is_constant and not is_groups
        private = self._statistics.flow(source).private_columns
        columns = {}
        for name, form in (needs | ({_ROW_POSITION: Form.ORDER} if ordered else {})).items():
            domain = name.split(" ")[1] if name.startswith(_MATCHED_PREFIX) else ""
            if name in private and not (definitions[name].type == BOOL and not private[name].is_unmodified):
                if form == Form.VALUE and not domain:
                    raise private[name].error("publish it")
                # The privacy check has shown that no result depends on its order.
                form = Form.IDENTITY
                reveals_rows = reveals_rows or f"the private column `{private[name].column}`"
            columns[name] = StoredColumn(definitions[name], Form.IDENTITY if domain else form, domain)
        kind = "groups" if is_groups else "constant" if is_constant else "rows"
        read = Read(
            flat.base,
            tuple(columns.items()),
            conditions,
            kind,  # type: ignore[arg-type]
            grain,
            exprs.substitute(reach, definitions),
            is_public,
            reveals_rows,
            source,
        )
        return nodes.Sort(read, ((read.refs[_ROW_POSITION], False),)) if ordered else read

    def _reveals_rows(self, source: Plan, conditions: Iterable[Expr]) -> str:
        """Return why the page could tell rows apart more finely than any state does, or the empty string."""
        definitions, live = flatten(source).columns, self._pushdown.live

        def is_step(operand: Expr) -> bool:
            if not isinstance(operand, Ref):
                is_from_spans = all(each.kind == "span" for each in operand.parameters & live)
                return not operand.varies_by_row and is_from_spans and not reads_data(operand, inputs=live)
            value = definitions[operand.name]
            return bool(operand.type.grain) or (isinstance(value, Apply) and value.op == "bin")

        def is_coarse(condition: Expr) -> bool:
            match condition:
                case Apply(op="and" | "or" | "not"):
                    return all(map(is_coarse, condition.args))
                case Apply(op="in_span" | "eq" | "lt" | "le" | "gt" | "ge"):
                    return all(map(is_step, condition.args[:3]))
            return isinstance(condition, Ref) or tests_only_inputs(condition)

        return "" if all(map(is_coarse, conditions)) else "a condition on single rows"


def _merge(groups: Plan, original: Aggregate, results: Mapping[str, Expr]) -> Plan:
    """Return the second stage of an aggregate."""
    merged = summarise(groups, {name: groups.refs[name] for name, _ in original.keys}, results)

    def as_merge(part: Node) -> Node | None:
        return Merge(part.input, part.keys, part.measures) if isinstance(part, Aggregate) else None

    return rewrite(merged, as_merge)


def _compared_with_constant(condition: Expr) -> Expr | None:
    match condition:
        case Apply(op="eq", args=(value, Literal())):
            return value
    return None


def _matched_name(domain: str, table: Plan, value: Expr) -> str:
    return f"{_MATCHED_PREFIX}{domain} {table.digest.hex()}{value.digest.hex()}"


def _is_alike(first: Type, second: Type) -> bool:
    """Whether equal values of the two types are stored in the same way."""
    return (first.kind, first.scale, first.item, first.fields) == (
        second.kind,
        second.scale,
        second.item,
        second.fields,
    )


def _merged_needs(*needs: _Needs) -> dict[str, Form]:
    merged: dict[str, Form] = {}
    for name, form in (item for each in needs for item in each.items()):
        merged[name] = max(form, merged.get(name, form))
    return merged


def _needs_of(expr: Expr, form: Form) -> _Needs:
    """Return the forms in which an expression needs its columns, to give its own value in this form."""
    if isinstance(expr, Ref):
        return {expr.name: form}
    if not isinstance(expr, Measure | Window):
        return (
            dict.fromkeys(column_names(expr), Form.VALUE)
            if not expr.reads_other_rows
            else _merged_needs(*(_needs_of(operand, Form.VALUE) for operand in expr.operands))
        )
    reveals = AGGREGATES[expr.op].reveals if expr.op in AGGREGATES else "one value"
    argument_form = {"equality": Form.IDENTITY, "one value": form, "values": Form.VALUE}[reveals]
    is_by_calendar = isinstance(expr, Window) and isinstance(expr.reach, tuple)
    return _merged_needs(
        *(_needs_of(argument, argument_form) for argument in expr.args),
        *(_needs_of(key, Form.VALUE if is_by_calendar else Form.ORDER) for key, _ in expr.order),
        *(_needs_of(key, Form.IDENTITY) for key in (expr.per if isinstance(expr, Window) else ())),
        _needs_of(expr.where, Form.VALUE) if expr.where else {},
    )


def _reads_order(expr: Expr) -> bool:
    if not isinstance(expr, Measure | Window):
        return False
    if expr.op not in AGGREGATES:
        return expr.op != "rank"
    is_by_rows = isinstance(expr, Window) and expr.frame != "all" and not isinstance(expr.reach, tuple)
    return is_by_rows or AGGREGATES[expr.op].reads_order
