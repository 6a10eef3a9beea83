"""Splits a plan into the partial rows that a site publishes, and the transforms that finish the query in the page.

There are three kinds of partial row: one "seed" row for the constants, some rows for each total that the plan uses, and
the groups or rows of the table itself. For each merged input, a row has the option that it belongs to, or null if it
always counts. The field `place` holds the order of the rows, and `option0`, `option1` and so on hold the options.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dmgen.plan import exprs, nodes
from dmgen.plan.checks.disclosure import count_tested_for_rows, has_consent, reads_data
from dmgen.plan.exprs import COUNT, all_of, any_of, integer, predicate
from dmgen.plan.nodes import ONE_ROW, Aggregate, Apply, Expr, Literal, Measure, Parameter, Plan, Ref, Slice, Window
from dmgen.plan.passes.lifting.domain import NO_OPTION
from dmgen.plan.passes.merging.measures import MeasureMerger, VegaTransform, measure_label
from dmgen.plan.passes.merging.transforms import SORT_BY_POSITION, TransformPipeline, drop_unused_transforms
from dmgen.plan.passes.merging.vega_expressions import CannotMerge, MagnitudeBound
from dmgen.plan.passes.pull_up import pull_up
from dmgen.plan.passes.two_stage_aggregate import COMBINED_BY
from dmgen.plan.steps import conform, derive, keep_columns, one_row, select, summarise, where, with_disjoint_names
from dmgen.plan.types import FLOAT, INT

# The steps that pass their input on unchanged.
_Marker = nodes.PublishAll | nodes.Pivoted
_STEP_LABELS: dict[type[Plan], str] = {
    nodes.Join: "a `Join` or `Complete`",
    nodes.Union: "a `Union` or `Complete`",
    nodes.RawSql: "`Sql`",
}


class SplitPlan(NamedTuple):
    """The query for the partial rows, the transforms that merge them, and the bounds that keep those exact."""

    partials: Plan
    transforms: list[VegaTransform]
    bounds: list[MagnitudeBound]


def split_plan(plan: Plan, inputs: Sequence[Parameter]) -> SplitPlan:
    """Split a plan. Raise CannotMerge if the page could not get the exact result, or would get hidden data."""
    return _Splitter(inputs).split(plan)


class _Splitter:
    def __init__(self, inputs: Sequence[Parameter]) -> None:
        self._inputs = inputs
        self._pipeline = TransformPipeline(inputs)
        self._totals = MeasureMerger([], self._pipeline.new_field)
        self._groups = MeasureMerger(["place"], self._pipeline.new_field)
        self._total_tables: list[Plan] = []
        self._merged_rows: dict[Plan, dict[str, Expr]] = {}
        # The partial rows of the table itself, unless it is a single row of totals.
        self._table: Plan | None = None
        self._has_consent = False
        # For each merged column, the rows and keys that it aggregates, and its measure.
        self._origins: dict[Expr | None, tuple[Plan, Measure]] = {}
        # The parameters that the partial rows depend on.
        self._row_parameters: set[Parameter] = set()
        # The fields that each measure publishes, by its column. Counts are exempt: any grouping reveals them.
        self._statistics: dict[Expr, tuple[Measure, set[str]]] = {}

    def split(self, plan: Plan) -> SplitPlan:
        outputs = {f"out{position}": expr for position, expr in enumerate(self._columns(plan).values())}
        for field, expr in outputs.items():
            self._pipeline.output(field, expr)
        row_marker = "place" if self._table else "seed"
        chosen = (
            f"(!chosen{n} || !isValid(datum.option{n}) || indexof(chosen{n}, datum.option{n}) >= 0)"
            for n in range(len(self._inputs))
        )
        transforms, needed = drop_unused_transforms(
            [
                {"type": "filter", "expr": " && ".join(chosen)},
                *self._totals.transforms("joinaggregate", ("argmax", "seed", "constants")),
                {"type": "filter", "expr": f"datum.{row_marker}"},
                *self._groups.transforms("aggregate", ("argmax", row_marker, "row")),
                SORT_BY_POSITION,
                *self._pipeline.transforms,
            ],
            list(outputs),
        )
        if not has_consent(plan):
            self._require_unconditional(list(outputs.values()))
            self._require_statistics_visible(self._pipeline.sources(outputs.values()), needed)
        parts = [one_row({"seed": integer(1)} | _by_name(self._pipeline.constants)), *self._total_tables]
        parts += [derive(self._table, _by_name(self._pipeline.computed))] if self._table else []
        used = [part for part in parts if any(name in needed and not name.startswith("option") for name in part.refs)]
        published = [keep_columns(part, [name for name in part.refs if name in needed]) for part in used]
        fields = tuple({field.name: field for part in published for field in part.fields}.values())
        partials = nodes.Union(tuple(conform(part, fields) for part in published), fields)
        return SplitPlan(partials, transforms, self._pipeline.bounds)

    def _depends_on_inputs(self, *parts: Plan | Expr) -> bool:
        return any(not part.parameters.isdisjoint(self._inputs) for part in parts)

    def _columns(self, plan: Plan) -> dict[str, Expr]:
        """Translate a plan, and return its columns as expressions over the partial rows and the merged values."""
        if isinstance(plan, Aggregate) and plan.keys:
            return self._grouped(plan)
        if isinstance(plan, Aggregate) or plan == ONE_ROW:
            return self._one_row(plan)
        if (rows := self._plain_rows(plan)) is not None:
            return rows
        if not isinstance(plan, nodes.Projection | nodes.Filter | nodes.Sort | Slice | _Marker):
            step = _STEP_LABELS.get(type(plan), "this step")
            raise CannotMerge(f"{step} over the chosen rows", "if it works row by row, put it before the `Where`")
        self._has_consent |= isinstance(plan, nodes.PublishAll)
        columns = self._columns(plan.input)
        if isinstance(plan, nodes.Projection):
            return {name: self._resolve(expr, columns) for name, expr in plan.columns}
        if isinstance(plan, nodes.Sort):
            self._pipeline.sort(tuple((self._resolve(key, columns), descending) for key, descending in plan.keys))
        elif isinstance(plan, nodes.Filter):
            self._filter(self._resolve(plan.condition, columns))
        elif isinstance(plan, Slice):
            if self._table or plan.start or not plan.stop:
                self._require_consent("a top-N after the aggregate")
            self._pipeline.slice(plan.start, plan.stop)
        return columns

    def _one_row(self, plan: Plan) -> dict[str, Expr]:
        """Translate a plan that is a single row of totals."""
        if plan == ONE_ROW:
            return {}
        if isinstance(plan, nodes.Projection):
            columns = self._one_row(plan.input)
            return {name: self._resolve(expr, columns) for name, expr in plan.columns}
        if not isinstance(plan, Aggregate) or plan.keys:
            raise CannotMerge("a single row or cell of a table", "show the table itself")
        if plan not in self._merged_rows:
            self._merged_rows[plan], table = self._merge_aggregate(_skip_grouping(plan), self._totals, {}, "datum.row")
            self._total_tables.append(table)
        return self._merged_rows[plan]

    def _grouped(self, plan: Aggregate) -> dict[str, Expr]:
        keys = {f"key{position}": expr for position, (_, expr) in enumerate(plan.keys)}
        measures, groups = self._merge_aggregate(plan, self._groups, keys, "datum")
        order = tuple((groups.refs[key], False) for key in keys)
        self._table = derive(groups, {"place": Window("rank", (), INT, order=order)})
        return {name: groups.refs[key] for (name, _), key in zip(plan.keys, keys, strict=True)} | measures

    def _merge_aggregate(
        self, plan: Aggregate, merger: MeasureMerger, keys: dict[str, Expr], row: str
    ) -> tuple[dict[str, Expr], Plan]:
        """Return the merged value of each measure, and the query for their partial aggregates."""
        table, options = self._by_option(plan.input, [part for part in plan.children if isinstance(part, Expr)])
        statistics: dict[str, Expr] = {}
        columns: dict[str, Expr] = {}
        for name, measure in plan.measures:
            fields: dict[str, Expr] = {}
            merged = merger.merge(measure, fields, row)
            statistics |= fields
            columns[name] = self._pipeline.merged_column(merged, measure.type)
            self._origins[columns[name]] = plan.with_(measures=()), measure
            if measure.op != "count":
                self._statistics[columns[name]] = measure, set(fields)
            if measure.op == "mean":
                self._pipeline.require_exact(merged, measure.args[0].type)
        return columns, summarise(table, keys | options, statistics)

    def _plain_rows(self, plan: Plan) -> dict[str, Expr] | None:
        """Translate a table that the inputs only filter, or its first rows. Return None for any other plan."""
        source = plan.input if isinstance(plan, Slice) and not plan.start else plan
        if self._depends_on_inputs(pull_up(source, self._is_merged).table):
            return None
        table, options = self._by_option(source, [])
        keys = {f"key{position}": ref for position, ref in enumerate(source.refs.values())}
        rows = select(table, keys | options)
        if isinstance(plan, Slice) and source is not plan:
            rows = _first_in_some_state(rows, plan.stop, list(options))
            self._pipeline.slice(0, plan.stop)
        self._table = derive(rows, {"place": exprs.ROW_NUMBER})
        return {name: rows.refs[key] for name, key in zip(source.refs, keys, strict=True)}

    def _is_merged(self, condition: Expr) -> bool:
        return isinstance(condition, nodes.Chosen) and condition.parameter in self._inputs

    def _by_option(self, source: Plan, used_exprs: Sequence[Expr]) -> tuple[Plan, dict[str, Expr]]:
        """Return the rows for all choices, and for each merged input the option that a row belongs to."""
        table, pulled = pull_up(source, self._is_merged)
        self._row_parameters |= source.parameters.union(*(each.parameters for each in used_exprs))
        conditions = [each for each in pulled.values() if isinstance(each, nodes.Chosen)]
        options: dict[str, Expr] = {
            f"option{self._inputs.index(each.parameter)}": nodes.OptionOf(each.value, each.parameter)
            for each in conditions
        }
        if len(options) < len(conditions) or self._depends_on_inputs(table, *used_exprs):
            hint = "use the input once, as `Where(:a in name)`, before a single `Group`"
            raise CannotMerge("a step before the aggregate that needs all the chosen rows at once", hint)
        return table, options

    def _resolve(self, expr: Expr, columns: Mapping[str, Expr]) -> Expr:
        """Rewrite an expression over a step's input as one over the partial rows and the merged values."""

        def replacement(part: Expr) -> Expr | None:
            if isinstance(part, nodes.Cell) and self._depends_on_inputs(part):
                return next(iter(self._one_row(part.table).values()))
            if isinstance(part, Window):
                return self._pipeline.window(part.map(lambda operand: self._resolve(operand, columns)))
            return columns[part.name] if isinstance(part, Ref) else None

        return exprs.replace_subexpressions(expr, replacement)

    def _filter(self, condition: Expr) -> None:
        for term in exprs.conjuncts(condition):
            if self._table and self._pipeline.is_precomputable(term) and not self._pipeline.depends_on_other_rows:
                self._table = where(self._table, term)
            else:
                self._require_consent("a filter after the aggregate")
                self._pipeline.filter(term)

    def _require_statistics_visible(self, outputs: set[Expr], needed: set[str]) -> None:
        """Reject a measure whose statistics would be published although the page never displays it."""
        visible = {measure for column, (measure, _) in self._statistics.items() if column in outputs}
        for measure, fields in self._statistics.values():
            if measure not in visible and fields & needed:
                hint = 'show it; or add `publish = "all groups"` to the view or its `Where`, if viewers may have it'
                raise CannotMerge(f"a `{measure_label(measure)}` that only sorts or is compared", hint)

    def _require_unconditional(self, outputs: Sequence[Expr]) -> None:
        """Reject an `If` that hides data. The page gets both branches, so it must display each anyway."""
        hidden = self._pipeline.sources(outputs) - self._pipeline.sources(outputs, self._shows_operands)
        if any(map(self._is_data, hidden)):
            raise CannotMerge("an `If` that hides a value", 'add `publish = "all groups"` if viewers may have it')

    def _shows_operands(self, expr: Apply) -> bool:
        """Whether an operation always reveals its operands. `Sum(:a) * If(Count() >= 5, 1, null)` does not."""
        blanks = {"multiply": (None, 0), "divide": (None, 0), "add": (None,), "subtract": (None,)}.get(expr.op, ())
        operands = [each.args[0] if isinstance(each, Apply) and each.op == "cast" else each for each in expr.args]
        operations = (each for each in operands if isinstance(each, Apply))
        masks = (op for op in operations if any(isinstance(arg, Literal) and arg.value in blanks for arg in op.args))
        return not any(map(self._hides, (expr, *masks)))

    def _hides(self, expr: Apply) -> bool:
        """Whether the expression is an `If` that the page evaluates, and whose outcome depends on the data."""
        if expr.op != "case" or self._pipeline.is_precomputable(expr):
            return False
        conditions = expr.args[:-1:2]
        if len(conditions) == 1:
            condition, then, otherwise = expr.args
            readings = ((True, then, otherwise), (False, otherwise, then))
            if any(self._only_guards_empty(condition, *reading) for reading in readings):
                return False
        # An input that does not select the rows hides nothing: the viewer can change it and see the other branch.
        is_switch = all(each.is_input and each not in self._row_parameters for each in all_of(conditions).parameters)
        return not is_switch or any(each.varies_by_row or reads_data(each) for each in conditions)

    def _only_guards_empty(self, condition: Expr, holds: bool, value: Expr, other: Expr) -> bool:
        """Whether an `If` only guards against no data, as `If(Count() > 0, Sum(:a), null)` or `If(b > 0, a / b, 0)`."""
        tested = count_tested_for_rows(condition, holds)
        rows, measure = self._origins.get(tested, (None, None))
        used = filter(self._is_data, self._pipeline.sources([value]))
        is_of_those_rows = all(each in self._origins and self._origins[each][0] == rows for each in used)
        parts = exprs.subexpressions(value)
        divisors = [part.args[1] for part in parts if isinstance(part, Apply) and part.op == "divide"]
        is_divisor = tested is not None and (tested in divisors or exprs.cast(tested, FLOAT) in divisors)
        return (measure == COUNT or is_divisor) and is_of_those_rows and isinstance(other, Literal)

    def _is_data(self, value: Expr) -> bool:
        """Whether the value comes from a table's rows, rather than from the program or an input's options."""
        if value in self._origins:
            return reads_data(self._origins[value][0])
        return isinstance(value, Ref) or (isinstance(value, nodes.Cell | nodes.Picked) and reads_data(value))

    def _require_consent(self, step: str) -> None:
        if not self._has_consent:
            raise CannotMerge(step, 'add `publish = "all groups"` if viewers may have the groups that it hides')


def _first_in_some_state(rows: Plan, count: int, options: Sequence[str]) -> Plan:
    """Keep the rows that are among the first `count` for at least one choice.

    A row whose value is not an option, such as a null date, appears only at All. There it must also beat the other
    rows.
    """
    first = derive(Slice(rows, 0, count, tuple(options)), {"place": exprs.ROW_NUMBER})
    row = first.refs
    at_all = {name: predicate("eq", row[name], integer(NO_OPTION)) for name in options}
    others, other = with_disjoint_names(keep_columns(first, ["place", *options]), first)
    competes = (any_of([at_all[name], predicate("eq", row[name], other[name])]) for name in options)
    is_ahead = all_of([predicate("lt", other["place"], row["place"]), *competes])
    pairs = nodes.Join(where(first, any_of(at_all.values())), others, "inner", is_ahead)
    counted = summarise(pairs, {"place": row["place"]}, {"ahead": COUNT})
    outranked = where(counted, predicate("ge", counted.refs["ahead"], integer(count)))
    beaten, beaten_row = with_disjoint_names(outranked, first)
    is_beaten = predicate("match", row["place"], beaten_row["place"])
    return keep_columns(nodes.Join(first, beaten, "anti", is_beaten), rows.refs)


def _skip_grouping(totals: Aggregate) -> Aggregate:
    """Rewrite totals of a grouped table as totals of its rows, if possible, so that the page need not group twice."""
    found = {name: each for name, measure in totals.measures if (each := _as_row_measure(measure, totals.input))}
    if not found or len(found) < len(totals.measures):
        return totals
    rows = next(iter(found.values()))[0]
    return totals.with_(input=rows, measures=tuple((name, measure) for name, (_, measure) in found.items()))


def _as_row_measure(total: Measure, table: Plan) -> tuple[Plan, Measure] | None:
    """Return the ungrouped rows, and the measure of them that equals this total of the groups, if there is one."""
    column: Expr | None = total.args[0] if total.args and not total.where else None
    while isinstance(column, Ref) and isinstance(table, nodes.Projection | nodes.Sort | _Marker):
        column = dict(table.columns)[column.name] if isinstance(table, nodes.Projection) else column
        table = table.input
    if not isinstance(column, Ref) or not isinstance(table, Aggregate):
        return None
    inner = dict(table.measures).get(column.name)
    fits = inner and COMBINED_BY.get(inner.op) == total.op and inner.type == total.type
    return (table.input, inner) if inner and fits else None


def _by_name(fields: Mapping[Expr, str]) -> dict[str, Expr]:
    return {name: expr for expr, name in fields.items()}
