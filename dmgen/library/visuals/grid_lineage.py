"""Traces a table's columns back to the aggregates and the stored values that they are computed from.

A total often needs values that the table has dropped, such as the two parts of a ratio. So the trace rebuilds the plan
with a hidden column for each such *origin*, and writes every column as an expression over those.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Literal as OneOf

from dmgen.plan import nodes, steps
from dmgen.plan.exprs import (
    COUNT,
    EVERY_BRANCH,
    TRUE,
    all_of,
    cast,
    column_names,
    conjuncts,
    is_not_null,
    predicate,
    replace_subexpressions,
    substitute,
)
from dmgen.plan.name_hints import may_add_up
from dmgen.plan.nodes import Aggregate, Apply, Expr, Literal, Measure, Plan, Ref, Window
from dmgen.plan.operators import AGGREGATES
from dmgen.plan.types import FLOAT

# Inlining definitions can double an expression at each step, so a larger one becomes an origin itself.
_MAX_EXPRESSION_SIZE = 3000
# The numbers of a query add up only if it has none of these, and no word before a bracket but the `_ADDITIVE_SQL`.
_NOT_ADDITIVE_SQL = re.compile(r"/|\b(distinct|over)\b", re.IGNORECASE)
_WORD_BEFORE_BRACKET = re.compile(r"(\w+)\s*\(")
_ADDITIVE_SQL = re.compile(
    "select|from|join|on|using|where|having|filter|values|as|in|exists|and|or|not|when|then|else|by|all|union"
    "|sum|count|count_if|coalesce|ifnull|nullif|if|round|cast|try_cast|decimal|numeric|varchar"
    "|lower|upper|[lr]?trim|concat|concat_ws|substr|substring|left|right|replace|split_part|regexp_extract"
    "|regexp_replace|date|make_date|date_trunc|time_bucket|date_part|extract|strftime|strptime"
    "|year|quarter|month|monthname|week|day|dayname|hour",
    re.IGNORECASE,
)
_FILTER_OF_GROUPS_SQL = re.compile(r"\bgroup\s+by\b.*\b(having|where|qualify|limit)\b", re.IGNORECASE | re.DOTALL)
# The result of these adds up if their operands do.
_KEEP_ADDITIVITY = ("add", "subtract", "negate", "cast", "coalesce", "round", "floor", "ceil", "greatest", "least")

Additivity = OneOf["amount", "stored", "flag", "constant"]
OriginKind = OneOf[
    "amount",  # a sum or a count
    "statistic",  # any other aggregate, such as a median
    "stored",  # a value of a table that no step has grouped
    "constant",  # a window over the whole table
    "unknown",  # a value that may or may not add up, such as a key
    "relative",  # a value that does not add up and has no aggregate, such as a rank
]


@dataclass(frozen=True, eq=False)
class Grouping:
    """A `Group` or a `Pivot` among a table's steps."""

    rows: Plan
    # The hidden column for each key, with its expression over `rows`.
    keys: Mapping[str, Expr]
    # A hidden column that is null only in the rows that an outer join adds.
    presence: Ref


@dataclass(frozen=True)
class Origin:
    """What a hidden column holds."""

    kind: OriginKind
    # For an aggregate: the step that computes it, and its definition over that step's rows.
    grouping: Grouping | None = None
    measure: Measure | None = None
    # Whether a join may have copied it to several rows.
    is_repeated: bool = False
    # If it covers only the rows with one value, as a cell of a pivot does: that value, and the column for all values.
    heading: Literal | None = None
    overall: Ref | None = None
    # Whether an outer join leaves it null for the groups that a test of their aggregates has dropped.
    may_be_withheld: bool = False
    # For a stored value: the name of its column.
    name: str = ""
    # For a cell of a pivot: the name of the column that `values` reads, if it reads only one.
    values_name: str = ""


@dataclass(frozen=True)
class Trace:
    """A table with hidden columns for its origins, and each of its own columns as an expression over those."""

    table: Plan
    columns: Mapping[str, Expr]
    origins: Mapping[str, Origin]
    # The rows behind the table, for each grouping of which no later step picks groups by their aggregates.
    known_rows: Mapping[Grouping, Plan] = field(default_factory=dict)
    # Expressions that together differ in each row, if any are known.
    unique: frozenset[Expr] | None = None
    # The first key of the last `Sort`, and whether it is descending.
    order: tuple[Expr, bool] | None = None
    # Whether a step may have dropped groups by their aggregates, as `Where(:n >= 5)` does.
    drops_groups: bool = False

    @property
    def groupings(self) -> list[Grouping]:
        return list(dict.fromkeys(each.grouping for each in self.origins.values() if each.grouping))

    @property
    def key_columns(self) -> set[str]:
        """The hidden columns that hold the keys of its groupings."""
        return {name for each in self.groupings for name in each.keys}

    def resolve(self, expr: Expr) -> Expr:
        """Write an expression over the table's columns as one over its origins."""
        return substitute(expr, self.columns)

    def origins_of(self, expr: Expr) -> list[Origin]:
        return [self.origins[name] for name in column_names(expr)]

    def is_key(self, column: Expr) -> bool:
        """Whether an expression over the table's columns uses only the keys of a `Group` or a `Pivot`."""
        return self.key_columns >= set(column_names(self.resolve(column)))

    def may_use_aggregates(self, expr: Expr) -> bool:
        """Whether an expression over origins uses anything but keys, stored values and constants."""
        names = set(column_names(expr)) - self.key_columns
        return any(self.origins[name].kind not in ("stored", "constant") for name in names)

    def may_be_withheld(self, expr: Expr) -> bool:
        """Whether an expression over origins uses a value that an outer join leaves null for the dropped groups."""
        return any(each.may_be_withheld for each in self.origins_of(expr))

    def is_unique_by(self, columns: Iterable[Expr]) -> bool:
        """Whether the table surely has one row for each value of these expressions over its columns."""
        return self.unique is not None and self.unique <= set(map(self.resolve, columns))

    def over_rows(self, grouping: Grouping, exprs: Iterable[Expr]) -> list[Expr] | None:
        """Write expressions over origins as ones over a grouping's `known_rows`, if they use only its keys."""
        exprs = list(exprs)
        if grouping not in self.known_rows or not grouping.keys.keys() >= set(column_names(*exprs)):
            return None
        return [substitute(each, grouping.keys) for each in exprs]

    def rows_behind(self, grouping: Grouping, keys: Mapping[str, Expr]) -> tuple[Plan, dict[str, Expr]]:
        """Return the rows that the table's groups are made of, and these expressions over origins for each of them."""
        if (direct := self.over_rows(grouping, keys.values())) is not None:
            return self.known_rows[grouping], dict(zip(keys, direct, strict=True))
        present = steps.where(self.table, is_not_null(grouping.presence))
        groups = steps.summarise(present, {name: present.refs[name] for name in grouping.keys} | dict(keys), {})
        groups, refs = steps.with_disjoint_names(groups, grouping.rows)
        is_member = all_of(predicate("eq", key, refs[name]) for name, key in grouping.keys.items())
        return nodes.Join(grouping.rows, groups, "inner", is_member), {name: refs[name] for name in keys}


def trace_table(plan: Plan) -> Trace:
    return _Tracer(plan).trace(plan)


class _Tracer:
    """Rebuilds the steps of one plan, back to each grouping or table."""

    def __init__(self, plan: Plan) -> None:
        self._names = (f"{steps.HIDDEN_PREFIX}{plan.digest.hex()[:8]}_{number}" for number in count())
        self._grouped_inputs: dict[Plan, Trace] = {}

    def trace(self, plan: Plan) -> Trace:
        match plan:
            case nodes.Projection():
                return self._projection(plan)
            case Aggregate(input=nodes.RequireUnique()) if {each.op for _, each in plan.measures} == {"first"}:
                return self._pivot_of_cells(plan)
            case Aggregate():
                return self._aggregate(plan)
            case nodes.Join():
                return self._join(plan)
            case nodes.Step():
                return self._other_step(plan)
            case nodes.Union():
                return self._union(plan)
        is_sql = isinstance(plan, nodes.RawSql)
        sql = " ".join(part for part in plan.parts if isinstance(part, str)) if isinstance(plan, nodes.RawSql) else ""
        reads_groups = is_sql and any(isinstance(each, Aggregate) for each in steps.lineage(plan))
        words = _WORD_BEFORE_BRACKET.findall(sql)
        adds_up = not _NOT_ADDITIVE_SQL.search(sql) and all(map(_ADDITIVE_SQL.fullmatch, words))
        kind: OriginKind = "stored" if adds_up and not reads_groups else "unknown"
        drops_groups = reads_groups or bool(_FILTER_OF_GROUPS_SQL.search(sql))
        return replace(self._as_origins(plan, dict.fromkeys(plan.refs, kind)), drops_groups=drops_groups)

    def _as_origins(self, plan: Plan, kinds: Mapping[str, OriginKind]) -> Trace:
        names = {name: next(self._names) for name in kinds}
        table = steps.derive(plan, {hidden: plan.refs[name] for name, hidden in names.items()})
        origins = {hidden: Origin(kinds[name], name=name) for name, hidden in names.items()}
        return Trace(table, {name: table.refs[hidden] for name, hidden in names.items()}, origins)

    def _projection(self, plan: nodes.Projection) -> Trace:
        inner = self.trace(plan.input)
        added: dict[Expr, str] = {}
        origins = dict(inner.origins)

        def as_origin(expr: Expr, kind: OriginKind) -> Expr:
            name = added.setdefault(expr, next(self._names))
            origins[name] = Origin(kind)
            return Ref(name, expr.type)

        def without_window(part: Expr) -> Expr | None:
            if not isinstance(part, Window):
                return None
            is_constant = part.op in AGGREGATES and part.frame == "all" and not part.per
            return as_origin(part, "constant" if is_constant else "relative")

        columns = {}
        for name, expr in plan.columns:
            resolved = inner.resolve(replace_subexpressions(expr, without_window))
            columns[name] = resolved if resolved.size <= _MAX_EXPRESSION_SIZE else as_origin(expr, "unknown")
        hidden = {name: inner.table.refs[name] for name in inner.origins} | {name: expr for expr, name in added.items()}
        table = nodes.Projection(inner.table, (*plan.columns, *hidden.items()))
        return replace(inner, table=table, columns=columns, origins=origins)

    def _aggregate(self, plan: Aggregate) -> Trace:
        keys = {next(self._names): expr for _, expr in plan.keys}
        refs: dict[Measure, Ref] = {COUNT: Ref(next(self._names), COUNT.type)}
        grouping = Grouping(plan.input, keys, refs[COUNT])
        origins = {name: Origin("unknown") for name in keys} | {refs[COUNT].name: Origin("amount", grouping, COUNT)}

        def origin_for(measure: Measure) -> Ref:
            if measure not in refs:
                refs[measure] = Ref(next(self._names), measure.type)
                heading, others = _split_heading(measure)
                overall = origin_for(measure.with_(where=others)) if heading else None
                origins[refs[measure].name] = Origin(_kind_of(measure), grouping, measure, False, heading, overall)
            return refs[measure]

        def resolved(measure: Measure) -> Expr:
            if measure.op != "mean":
                return origin_for(measure)
            # The parts of a mean add up, so its total does not need the rows.
            value = measure.args[0] if measure.args[0].type.kind == "decimal" else cast(measure.args[0], FLOAT)
            parts = measure.with_(op="sum", args=(value,), type=value.type), measure.with_(op="count", type=COUNT.type)
            return Apply("divide", tuple(cast(origin_for(part), FLOAT) for part in parts), FLOAT)

        columns: dict[str, Expr] = {name: resolved(measure) for name, measure in plan.measures}
        measures = {ref.name: measure for measure, ref in refs.items()}
        trace = self._grouped(plan, plan.input, grouping, measures, columns, origins)
        if not any(isinstance(each, Aggregate | nodes.RawSql) for each in steps.lineage(plan.input)):
            return trace
        # What an earlier step has withheld is missing from these aggregates too.
        if plan.input not in self._grouped_inputs:
            self._grouped_inputs[plan.input] = self.trace(plan.input)
        inner = self._grouped_inputs[plan.input]
        withheld = (name for name, each in measures.items() if inner.may_be_withheld(inner.resolve(each)))
        return replace(trace, origins=_withheld(origins, withheld), drops_groups=inner.drops_groups)

    def _pivot_of_cells(self, plan: Aggregate) -> Trace:
        """Trace a `Pivot` that has one row for each cell, and so only moves the values of its input."""
        inner = self.trace(plan.input)
        keys = {next(self._names): expr for _, expr in plan.keys}
        presence = Ref(next(self._names), TRUE.type)
        grouping = Grouping(plan.input, keys, presence)
        # If the input is grouped by the pivot's keys and heading, the rows behind those groups are behind the cells.
        assert isinstance(plan.input, nodes.RequireUnique)
        earlier = next(iter(inner.groupings), None)
        if earlier and inner.over_rows(earlier, map(inner.resolve, plan.input.keys)):
            on_rows = {name: substitute(inner.resolve(key), earlier.keys) for name, key in keys.items()}
            grouping = Grouping(inner.known_rows[earlier], on_rows, presence)
        else:
            earlier = None
        origins = {name: Origin("unknown") for name in keys} | {presence.name: Origin("unknown", grouping)}
        measures, columns = {presence.name: Measure("first", (TRUE,), TRUE.type)}, {}
        for name, first in plan.measures:
            cell, moved, read = inner.resolve(first.args[0]), {}, column_names(first.args[0])
            for old in column_names(cell):
                origin, ref = inner.origins[old], inner.table.refs[old]
                moved[old] = Ref(next(self._names), ref.type)
                measures[moved[old].name] = first.with_(args=(ref,), type=ref.type)
                new = replace(origin, grouping=None, measure=None, heading=_split_heading(first)[0], overall=None)
                if earlier and origin.grouping is earlier and origin.measure:
                    in_cell = substitute(inner.resolve(first.where or TRUE), earlier.keys)
                    where = all_of([origin.measure.where or TRUE, in_cell])
                    new = replace(new, grouping=grouping, measure=origin.measure.with_(where=where))
                origins[moved[old].name] = replace(new, values_name=read[0] if len(read) == 1 else "")
            columns[name] = substitute(cell, moved)
        trace = self._grouped(plan, inner.table, grouping, measures, columns, origins)
        return replace(trace, drops_groups=inner.drops_groups)

    def _grouped(
        self,
        plan: Aggregate,
        source: Plan,
        grouping: Grouping,
        measures: Mapping[str, Measure],
        columns: Mapping[str, Expr],
        origins: Mapping[str, Origin],
    ) -> Trace:
        """Return the trace of an aggregate that has these hidden `measures` too."""
        grouped = Aggregate(source, plan.keys, (*plan.measures, *measures.items()))
        key_names = dict(zip(grouping.keys, (name for name, _ in plan.keys), strict=True))
        table = steps.derive(grouped, {hidden: grouped.refs[name] for hidden, name in key_names.items()})
        keys = {name: table.refs[hidden] for hidden, name in key_names.items()}
        return Trace(table, {**keys, **columns}, origins, {grouping: grouping.rows}, frozenset(keys.values()))

    def _other_step(self, plan: nodes.Step) -> Trace:
        inner = self.trace(plan.input)
        traced = replace(inner, table=plan.with_(input=inner.table))
        match plan:
            case nodes.Sort(keys=((key, descending), *_)):
                return replace(traced, order=(inner.resolve(key), descending))
            case nodes.Sort() | nodes.PublishAll() | nodes.Pivoted():
                return traced
            case nodes.RequireUnique():
                return replace(traced, unique=frozenset(map(inner.resolve, plan.keys)))
            case nodes.Filter():
                condition = inner.resolve(plan.condition)
                tests = {each: inner.over_rows(each, [condition]) for each in inner.known_rows}
                known = {each: steps.where(inner.known_rows[each], test[0]) for each, test in tests.items() if test}
                drops_groups = inner.drops_groups or inner.may_use_aggregates(condition)
                return replace(traced, known_rows=known, drops_groups=drops_groups)
            case nodes.Explode():
                item = next(self._names)
                table = steps.derive(traced.table, {item: traced.table.refs[plan.name]})
                is_stored = all(each.kind == "stored" for each in inner.origins_of(inner.resolve(plan.items)))
                origins = _repeated(inner.origins, True) | {item: Origin("stored" if is_stored else "unknown")}
                columns = {**inner.columns, plan.name: table.refs[item]}
                return Trace(table, columns, origins, drops_groups=inner.drops_groups)
        return replace(traced, known_rows={}, drops_groups=inner.drops_groups or bool(inner.groupings))

    def _join(self, plan: nodes.Join) -> Trace:
        left = self.trace(plan.left)
        if plan.kind in ("semi", "anti"):
            drops_groups = left.drops_groups or bool(left.groupings)
            return replace(left, table=plan.with_(left=left.table), known_rows={}, drops_groups=drops_groups)
        right = self.trace(plan.right)
        columns = {**left.columns, **right.columns}
        matched = {
            substitute(operand, columns)
            for test in conjuncts(plan.condition)
            if isinstance(test, Apply) and test.op == "match"
            for operand in test.args
        }
        # A row has at most one partner if the other side is unique in the matched columns.
        left_once, right_once = (other.unique is not None and other.unique <= matched for other in (right, left))
        origins: dict[str, Origin] = {}
        for side, other, is_once in ((left, right, left_once), (right, left, right_once)):
            # Nothing is known about a join of two stored tables, and its rows are then taken as they are.
            is_lookup = side.unique is not None and side.unique <= matched
            origins |= side.origins if is_once else _repeated(side.origins, is_lookup or other.unique is not None)
            if side.drops_groups and (plan.kind == "full" or (plan.kind == "left" and side is right)):
                origins = _withheld(origins, side.origins)
        unique = left.unique if left_once else None
        if not left_once and left.unique is not None and right.unique is not None:
            unique = left.unique | right.unique
        known = left.known_rows if plan.kind == "left" else {}
        drops_groups = left.drops_groups or (right.drops_groups and plan.kind != "left")
        table = plan.with_(left=left.table, right=right.table)
        return Trace(table, columns, origins, known, unique, left.order, drops_groups)

    def _union(self, plan: nodes.Union) -> Trace:
        inputs = [self.trace(each) for each in plan.inputs]
        kinds = {name: _united_kind(inputs, name) for name in plan.refs}
        first, *others = inputs
        # Rows that only fill gaps, as those of `Complete` do, change no mean.
        filled = {
            name: first.columns[name]
            for name, kind in kinds.items()
            if kind == "relative" and all(_is_blank(each.columns[name]) for each in others)
        }
        if filled:
            fields = first.table.fields
            padded = (steps.conform(each, fields) for each in plan.inputs[1:])
            united = self._as_origins(nodes.Union((first.table, *padded), fields), kinds)
        else:
            united = self._as_origins(plan, kinds)
        withheld = [
            united.columns[name] for name in kinds if any(each.may_be_withheld(each.columns[name]) for each in inputs)
        ]
        origins = {**(first.origins if filled else {}), **_withheld(united.origins, column_names(*withheld))}
        drops_groups = any(each.drops_groups for each in inputs)
        return Trace(united.table, {**united.columns, **filled}, origins, drops_groups=drops_groups)


def _is_blank(expr: Expr) -> bool:
    if isinstance(expr, Apply) and expr.op == "cast":
        return _is_blank(expr.args[0])
    return isinstance(expr, Literal) and not expr.value


def _kind_of(measure: Measure) -> OriginKind:
    operator = AGGREGATES[measure.op]
    # The last balance of all accounts is not their total.
    return "amount" if operator.totalled_by == "sum" else "unknown" if operator.reads_order else "statistic"


def _split_heading(measure: Measure) -> tuple[Literal | None, Expr | None]:
    """Return the value that a measure's last condition compares with, and its other conditions."""
    match conjuncts(measure.where or TRUE):
        case (*others, Apply(op="eq", args=(_, Literal() as heading))):
            return heading, all_of(others) if others else None
    return None, None


def _repeated(origins: Mapping[str, Origin], stored_too: bool) -> dict[str, Origin]:
    return {
        name: replace(each, is_repeated=True) if stored_too or each.kind != "stored" else each
        for name, each in origins.items()
    }


def _withheld(origins: Mapping[str, Origin], names: Iterable[str]) -> dict[str, Origin]:
    return {**origins, **{name: replace(origins[name], may_be_withheld=True) for name in names}}


def _united_kind(inputs: Iterable[Trace], name: str) -> OriginKind:
    kinds = {additivity(each, each.columns[name]) for each in inputs}
    if None not in kinds:
        return "amount" if "amount" in kinds else "stored"
    return "unknown" if all(additivity(each, each.columns[name], is_asked=True) for each in inputs) else "relative"


def additivity(trace: Trace, expr: Expr, *, is_asked: bool = False) -> Additivity | None:
    """Return what an expression over origins is, if its sum over the table's rows is meaningful.

    A "flag" is a choice among constants. With `is_asked`, the author has asked for a sum, which settles any doubt.
    """

    def of(part: Expr, may_repeat: bool = False) -> Additivity | None:
        origins = trace.origins_of(part)
        if all(each.kind == "constant" for each in origins):
            return "constant"
        match part:
            case Ref():
                kind, is_once = origins[0].kind, may_repeat or not origins[0].is_repeated
                if kind == "amount":
                    return "amount" if is_once else None
                adds_up = kind in ("stored", "unknown") if is_asked else kind == "stored" and is_once
                return "stored" if adds_up else None
            case Apply(op="case", args=(*branches, otherwise)):
                # `Unpivot` repeats each row, but takes each of its values once.
                values = [of(each, part.detail == EVERY_BRANCH) for each in (*branches[1::2], otherwise)]
                return "flag" if set(values) <= {"constant", "flag"} else _combined(values)
            case Apply(op="multiply", args=factors):
                kinds = [of(each, may_repeat) for each in factors]
                if kinds == ["amount", "amount"] or set(kinds) == {"flag", None} or set(kinds) == {"constant", None}:
                    return None
                # A mean times a stored or summed rate is still a mean, while a mean times a count adds up.
                amounts = (each for each, kind in zip(factors, kinds, strict=True) if kind == "amount")
                has_rate = "stored" in kinds or any(_is_sum_of_rates(trace, each) for each in amounts)
                scales_statistic = None in kinds and has_rate and trace.may_use_aggregates(part)
                return _combined(filter(None, kinds)) if any(kinds) and (is_asked or not scales_statistic) else None
            case Apply(op="divide", args=(dividend, divisor)):
                return of(dividend, may_repeat) if of(divisor) == "constant" else None
            case Apply(op=op, args=operands) if op in _KEEP_ADDITIVITY:
                return _combined(of(each, may_repeat) for each in operands)
        # Such as a number that is parsed from a text.
        return "stored" if all(of(each, may_repeat) in ("stored", "constant") for each in part.operands) else None

    return of(expr)


def _is_sum_of_rates(trace: Trace, amount: Expr) -> bool:
    """Whether an amount sums only columns that are named like rates, as `Sum(:rate)` does."""
    sums = (each.measure for each in trace.origins_of(amount) if each.measure and each.measure.op == "sum")
    names = [name for each in sums for name in column_names(*each.args)]
    return bool(names) and not any(map(may_add_up, names))


def _combined(kinds: Iterable[Additivity | None]) -> Additivity | None:
    found = set(kinds)
    order: tuple[Additivity | None, ...] = (None, "amount", "stored", "flag", "constant")
    return next(each for each in order if each in found)
