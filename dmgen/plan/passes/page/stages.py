"""Rewrites an aggregate on live inputs as a merge of small groups, so that a site need not hold single rows."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence

from dmgen.plan import exprs, nodes
from dmgen.plan.exprs import TRUE, all_of, column_names, conjuncts, integer, predicate
from dmgen.plan.nodes import Aggregate, Apply, Cell, Consent, Expr, Literal, Measure, Plan, Ref
from dmgen.plan.operators import with_empty_default
from dmgen.plan.passes.page.nodes import FilteredRows, IsChosen, Lookup, Merge, Statistics
from dmgen.plan.passes.page.normalize import Normalizer
from dmgen.plan.passes.page.pushdown import Pushdown, as_filtered_rows
from dmgen.plan.passes.page.reads import Reads
from dmgen.plan.passes.two_stage_aggregate import in_two_stages
from dmgen.plan.steps import HIDDEN_PREFIX, derive, select, summarise, with_disjoint_names
from dmgen.plan.tree import Node, rewrite
from dmgen.plan.types import DATE, INT

_HEADING = HIDDEN_PREFIX + "heading"
_ANY_COLUMN = HIDDEN_PREFIX + "any column"
_MIN_PIVOT_MEASURES = 3
# The number of values that a condition other than a test of options is assumed to tell apart.
_ASSUMED_OPTIONS = 1_000
# Groups are not worth storing beside the rows unless they have this many rows each.
_MIN_ROWS_PER_GROUP = 4
# Up to this many rows, a distinct count reads them instead of a group for each value that it counts.
_MAX_COUNTED_ROWS = 5_000_000


class Stages:
    """Splits normalized aggregates in two stages, and tells `reads` of each first stage."""

    def __init__(
        self, pushdown: Pushdown, normalizer: Normalizer, reads: Reads, consent: Consent, statistics: Statistics
    ) -> None:
        self._pushdown = pushdown
        self._normalizer = normalizer
        self._reads = reads
        self._consent = consent
        self._statistics = statistics

    def as_merge(self, plan: Aggregate) -> Plan | None:
        """Return the aggregate as a merge of smaller groups, if that is possible and useful.

        The result may instead hold simpler aggregates, which the caller must split in turn.
        """
        if isinstance(plan, Merge):
            return None
        tables = self._as_rows(plan.input, column_names(*(expr for _, expr in plan.columns)))
        if (pivot := _as_pivot(plan)) or not tables:
            return pivot
        is_live = self._pushdown.is_live
        if len(tables) == 1 and any(measure.where and is_live(measure.where) for _, measure in plan.measures):
            return self._by_live_condition(plan, *tables)
        if any(is_live(expr) for _, expr in plan.columns):
            return self._by_moved_days(plan, *tables) if len(tables) == 1 else None
        return self._of_stored_groups(plan, tables[0]) if len(tables) == 1 else self._of_united_groups(plan, tables)

    def _by_live_condition(self, plan: Aggregate, rows: FilteredRows) -> Plan | None:
        """Rewrite an aggregate as a join of one aggregate for each live condition in its measures' `where`.

        In a shared table, the column that one measure tests would split the other measures' sums too, and reveal them.
        """
        is_live = self._pushdown.is_live
        # Only the aggregate without a condition is sure to have every group.
        measures_by_condition: dict[Expr, dict[str, Measure]] = {TRUE: {}} if plan.keys else {}
        for name, measure in plan.measures:
            terms = conjuncts(measure.where or TRUE)
            static = all_of(term for term in terms if not is_live(term))
            measures = measures_by_condition.setdefault(all_of(filter(is_live, terms)), {})
            measures[name] = measure.with_(where=None if static == TRUE else static)
        parts = [
            Aggregate(self._pushdown.filtered(rows, conjuncts(condition)), plan.keys, tuple(measures.items()))
            for condition, measures in measures_by_condition.items()
        ]
        if any(is_live(expr) for part in parts for _, expr in part.columns):
            return None
        joined: Plan = parts[0]
        columns: dict[str, Expr] = dict(joined.refs)
        for part in parts[1:]:
            right, values = with_disjoint_names(part, joined)
            is_same_group = all_of(predicate("eq", columns[name], values[name]) for name, _ in plan.keys)
            joined = Lookup(joined, right, "left", is_same_group)
            columns |= {name: with_empty_default(measure, values[name]) for name, measure in part.measures}
        return select(joined, {name: columns[name] for name in plan.refs})

    def _by_moved_days(self, plan: Aggregate, rows: FilteredRows) -> Plan | None:
        """Merge groups by day into periods that start where a span does, as a chart's `compare` needs."""
        days = {name: day for name, key in plan.keys if self._pushdown.is_live(key) and (day := _moved_day(key))}
        by_day = plan.with_(keys=tuple((name, days.get(name, key)) for name, key in plan.keys))
        # Sums by day would reveal more than the states do, unless a condition tells days apart too.
        tests_days = any(rows.source.refs[name].type == DATE for name in column_names(*rows.conditions))
        if not tests_days or any(self._pushdown.is_live(expr) for _, expr in by_day.columns):
            return None
        stored = {day: by_day.refs[name] for name, day in days.items()}
        periods = {name: exprs.replace_subexpressions(key, stored.get) for name, key in plan.keys if name in days}
        return self._of_stored_groups(by_day, rows, periods)

    def _of_stored_groups(
        self, plan: Aggregate, rows: FilteredRows, merged_keys: Mapping[str, Expr] | None = None
    ) -> Plan | None:
        source, conditions = rows.source, rows.conditions
        if not conditions:
            # The inputs affect only columns that nothing reads.
            return plan.with_(input=source)
        if not (stages := in_two_stages(plan, declined=())):
            return None
        has_counted_keys = len(stages.keys) > len(plan.keys)
        if self._consent == Consent.ROWS and self._are_rows_better(source, conditions, has_counted_keys):
            return None
        groups = stages.first_stage(source, tuple((name, source.refs[name]) for name in column_names(*conditions)))
        self._reads.add_groups(groups, conditions, has_counted_keys=has_counted_keys)
        selected = derive(FilteredRows(groups, conditions, tuple(groups.refs)), merged_keys or {})
        return _merge(selected, plan, stages.results)

    def _of_united_groups(self, plan: Aggregate, tables: Sequence[FilteredRows]) -> Plan | None:
        """Group each table of a `Union` on its own, as for a chart of this period and the one before."""
        stages = in_two_stages(plan, declined=())
        if not stages or len(stages.keys) > len(plan.keys):
            return None
        if not any(rows.conditions for rows in tables):
            return None
        are_rows_better = (self._are_rows_better(rows.source, rows.conditions, False) for rows in tables)
        if self._consent == Consent.ROWS and any(are_rows_better):
            return None
        names = tuple(name for name, _ in (*stages.keys, *stages.partials))
        selected: list[Plan] = []
        for rows in tables:
            tested = tuple((name, rows.source.refs[name]) for name in column_names(*rows.conditions))
            groups = stages.first_stage(rows.source, tested)
            self._reads.add_groups(groups, rows.conditions, has_counted_keys=False)
            selected.append(FilteredRows(groups, rows.conditions, names) if rows.conditions else groups)
        return _merge(nodes.Union(tuple(selected), selected[0].fields), plan, stages.results)

    def _as_rows(self, table: Plan, names: Collection[str]) -> list[FilteredRows]:
        """Return the `FilteredRows` whose union is a table, or none if live inputs affect one of these columns."""
        if self._pushdown.is_stored(table):
            return [as_filtered_rows(table)]
        if isinstance(table, nodes.Union):
            branches = [self._as_rows(branch, names) for branch in table.inputs]
            return [rows for branch in branches for rows in branch] if all(branches) else []
        if not isinstance(table, nodes.Projection):
            return []
        columns = tuple((name, expr) for name, expr in table.columns if name in names)
        tables = self._as_rows(table.input, column_names(*(expr for _, expr in columns)))
        # A table needs a column, even where only its rows are counted.
        projected = [self._normalizer.project(rows, columns or ((_ANY_COLUMN, TRUE),)) for rows in tables]
        return list(map(as_filtered_rows, projected)) if all(map(self._pushdown.is_stored, projected)) else []

    def _are_rows_better(self, source: Plan, conditions: Iterable[Expr], has_counted_keys: bool) -> bool:
        """Whether the groups could be nearly as many as the rows, which other views can share."""
        rows = self._statistics.estimated_rows(source)
        counts = (
            self._statistics.option_count(each.parameter) if isinstance(each, IsChosen) else _ASSUMED_OPTIONS
            for each in conditions
        )
        return (has_counted_keys and rows <= _MAX_COUNTED_ROWS) or math.prod(counts) * _MIN_ROWS_PER_GROUP > rows


def _moved_day(key: Expr) -> Expr | None:
    """Return the day in a key that library/visuals/compared_charts.py has moved by two durations."""
    match key:
        case Apply(op="truncate", args=(Apply(op="shift", args=(Apply(op="shift", args=(day, Cell())), Cell())),)):
            return day if day.type == DATE else None
    return None


def _as_pivot(plan: Aggregate) -> Plan | None:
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
        results[name] = with_empty_default(measure, result)
    measures = tuple((name, measure) for measure, name in names.items())
    return _merge(Aggregate(plan.input, (*plan.keys, (_HEADING, heading)), measures), plan, results)


def _compared_with_constant(condition: Expr) -> Expr | None:
    match condition:
        case Apply(op="eq", args=(value, Literal())):
            return value
    return None


def _merge(groups: Plan, original: Aggregate, results: Mapping[str, Expr]) -> Plan:
    """Return the second stage of an aggregate."""
    merged = summarise(groups, {name: groups.refs[name] for name, _ in original.keys}, results)

    def as_merge(part: Node) -> Node | None:
        return Merge(part.input, part.keys, part.measures) if isinstance(part, Aggregate) else None

    return rewrite(merged, as_merge)
