"""Moves every static step of a plan below its conditions on live inputs, and rewrites inputs as positions."""

from __future__ import annotations

from functools import cache

from dmgen.plan import exprs, nodes
from dmgen.plan.exprs import ROW_NUMBER, all_of, any_of, column_names, conjuncts, integer, predicate, substitute
from dmgen.plan.nodes import Aggregate, Apply, Cell, Chosen, Expr, InTable, IsAll, Join, OptionOf, Picked, Plan, Ref
from dmgen.plan.operators import AGGREGATES
from dmgen.plan.passes.page.first_rows import first_rows, top_rows
from dmgen.plan.passes.page.nodes import (
    CannotEvaluate,
    ChosenOptions,
    FilteredRows,
    HasText,
    IsChosen,
    Lookup,
    TypedText,
)
from dmgen.plan.passes.page.pushdown import Pushdown, as_filtered_rows
from dmgen.plan.passes.page.sources import MAX_EXPRESSION_SIZE
from dmgen.plan.steps import (
    HIDDEN_PREFIX,
    cell,
    derive,
    has_one_row,
    keep_columns,
    select,
    where,
    with_disjoint_names,
)
from dmgen.plan.types import BOOL, INT

_POSITION = HIDDEN_PREFIX + "position"
# The `detail` of an `and` that only tests whether a value is among the chosen options.
_AMONG_CHOSEN = "among chosen"
# The kinds of join in which each row of the result comes from a row of this side.
_JOINS_DRIVEN_BY = {"left": ("inner", "left", "semi", "anti"), "right": ("inner", "right")}


class Normalizer:
    """Rewrites plans so that each chain of steps on live inputs starts at `FilteredRows` or at a static table.

    With `trims_first_rows`, the table under a `Take` or a top-N keeps only the rows that some state shows.
    """

    def __init__(self, pushdown: Pushdown, *, trims_first_rows: bool = False) -> None:
        self._pushdown = pushdown
        self._trims_first_rows = trims_first_rows
        self.normalize = cache(self._normalize)

    def project(self, table: Plan, columns: nodes.NamedExprs) -> Plan:
        """Return a projection of a normalized table, which the engine computes if it can."""
        is_rows = isinstance(table, FilteredRows)
        if not is_rows or not all(self._pushdown.is_static(table, expr) for _, expr in columns):
            return nodes.Projection(table, columns)
        rows = as_filtered_rows(table)
        operands = {name: rows.source.refs[name] for name in column_names(*rows.conditions)}
        return FilteredRows(select(rows.source, dict(columns) | operands), rows.conditions, tuple(dict(columns)))

    def _normalize(self, plan: Plan) -> Plan:
        if not self._pushdown.is_live(plan):
            return plan
        if isinstance(plan, nodes.RawSql):
            hint = 'move the filter after it, as in `Sql("...") |> Where(:a in name)`'
            raise CannotEvaluate("`Sql` after the filter", plan, hint)
        if isinstance(plan, nodes.PublishAll | nodes.Pivoted):
            return self.normalize(plan.input)
        if isinstance(plan, Aggregate):
            plan = _without_regrouping(plan)
        plan = plan.map(lambda child: self.normalize(child) if isinstance(child, Plan) else child)
        if isinstance(plan, Join):
            return self._join(plan.with_(condition=self._lower(plan.condition, plan.with_(kind="inner"))))
        if not isinstance(plan, nodes.Step):
            return plan
        table = plan.input
        plan = plan.map(lambda child: self._lower(child, table) if isinstance(child, Expr) else child)
        match plan:
            case nodes.Filter():
                trimmed = top_rows(table, plan.condition, self._pushdown) if self._trims_first_rows else None
                return trimmed or self._filter(table, plan.condition)
            case nodes.Projection():
                return self.project(table, plan.columns)
            case nodes.Slice() if has_one_row(table) and plan.start == 0 < plan.stop:
                return table
            case nodes.Slice(start=0) if isinstance(table, FilteredRows) and self._trims_first_rows:
                return first_rows(table, plan.stop) or plan
            case nodes.Sort() | nodes.Explode() if isinstance(table, FilteredRows):
                if all(self._pushdown.is_static(table, each) for each in plan.children if isinstance(each, Expr)):
                    return FilteredRows(plan.with_(input=table.source), table.conditions, tuple(plan.refs))
        return plan

    def _lower(self, expr: Expr, table: Plan) -> Expr:
        """Rewrite an expression over a normalized table, so that it asks only for the positions that inputs choose."""

        def replacement(part: Expr) -> Expr | None:
            if not self._pushdown.is_live(part):
                return part
            match part:
                case Picked() if part.parameter.kind == "text":
                    return TypedText(part.parameter)
                case Chosen() if part.parameter.kind == "text":
                    return HasText(self._lower(part.value, table), part.parameter)
                case Picked():
                    return cell(self._chosen_column(part.parameter, part.column))
                case Chosen(value=value, parameter=parameter):
                    if self._pushdown.is_static(table, position := OptionOf(value, parameter)):
                        return IsChosen(position, parameter)
                    return any_of([IsAll(parameter), self._is_among_chosen(self._lower(value, table), parameter)])
                case Cell():
                    return part.with_(table=self.normalize(part.table))
                case InTable():
                    return InTable(self._lower(part.value, table), self.normalize(part.table))
            return None

        return exprs.replace_subexpressions(expr, replacement)

    def _is_among_chosen(self, value: Expr, parameter: nodes.Parameter) -> Expr:
        """Test a value against the chosen options by matching them, where its position among them is not static."""
        options = self.normalize(parameter.options)
        option = next(iter(options.refs.values()))
        chosen = self._chosen_column(parameter, option.name)
        if self._pushdown.is_live(value) or not self._pushdown.is_static(options, option):
            return InTable(value, chosen)
        # No state tells apart the values that are never an option, so the stored tables must not either.
        is_possible = InTable(value, self._pushdown.possible_values(options, option))
        masked = exprs.case([(is_possible, value)], nodes.Literal(None, value.type))
        return Apply("and", (is_possible, InTable(masked, chosen)), BOOL, _AMONG_CHOSEN)

    def _chosen_column(self, parameter: nodes.Parameter, name: str) -> Plan:
        position = Apply("subtract", (ROW_NUMBER, integer(1)), INT)
        options = derive(self.normalize(parameter.options), {_POSITION: position})
        return keep_columns(ChosenOptions(options, IsChosen(options.refs[_POSITION], parameter)), [name])

    def _filter(self, table: Plan, condition: Expr) -> Plan:
        terms = list(conjuncts(condition))
        # Only the rows that match an option of a `Choice` can ever be equal to it.
        terms += filter(None, (self._matches_some_option(term) for term in terms if isinstance(term, Apply)))
        if self._pushdown.is_stored(table):
            return self._pushdown.filtered(table, terms)
        remaining = []
        for term in terms:
            may_sink = not self._pushdown.is_live(term) or tests_only_inputs(term)
            if may_sink and (sunk := self._pushdown.sink(table, term)):
                table = sunk
            elif term in conjuncts(condition):
                remaining.append(term)
        return where(table, all_of(remaining))

    def _matches_some_option(self, term: Apply) -> Expr | None:
        for value, other in (term.args, term.args[::-1]) if term.op == "eq" else ():
            if isinstance(other, Cell) and isinstance(column := other.table, nodes.Projection):
                chosen = column.input
                is_static = isinstance(chosen, ChosenOptions) and not self._pushdown.is_live(chosen.input)
                if is_static and not self._pushdown.is_live(value) and value.varies_by_row:
                    return InTable(value, column.with_(input=nodes.child_tables(chosen)[0]))
        return None

    def _join(self, join: Join) -> Plan:
        is_live = self._pushdown.is_live
        if is_live(join.condition) or (is_live(join.left) and is_live(join.right)):
            return join
        live_side, rows = ("left", join.left) if is_live(join.left) else ("right", join.right)
        if join.kind not in _JOINS_DRIVEN_BY[live_side]:
            return join
        if isinstance(rows, FilteredRows):
            return FilteredRows(join.with_(**{live_side: rows.source}), rows.conditions, tuple(join.refs))
        match conjuncts(join.condition):
            case [Apply(op="match", args=keys)]:
                key, static_key = keys if live_side == "left" else keys[::-1]
            case _:
                return join
        return self._lookup(join, live_side, key, static_key) or join

    def _lookup(self, join: Join, live_side: str, key: Expr, static_key: Expr) -> Plan | None:
        """Rewrite a join on one key so that its static side keeps only the rows that some state matches."""
        rows, static = (join.left, join.right) if live_side == "left" else (join.right, join.left)
        if not rows.refs.keys() >= set(column_names(key)) or not self._pushdown.is_static(rows, key):
            return None
        has_match = all_of([exprs.is_not_null(key), InTable(key, select(static, {"value": static_key}))])
        if join.kind in ("semi", "anti"):
            return self._filter(rows, has_match if join.kind == "semi" else predicate("not", has_match))
        possible, columns = with_disjoint_names(self._pushdown.possible_values(rows, key), static)
        static = Join(static, possible, "semi", predicate("match", static_key, columns["value"]))
        rows = self._filter(rows, has_match) if join.kind == "inner" else rows
        left, right = (rows, static) if live_side == "left" else (static, rows)
        return Lookup(left, right, join.kind, join.condition)


def tests_only_inputs(condition: Expr) -> bool:
    """Whether a condition only tests which options are chosen, so that the viewer, and no data, decides it."""
    match condition:
        case Apply(op="and" | "or" | "not"):
            return condition.detail == _AMONG_CHOSEN or all(map(tests_only_inputs, condition.args))
        case InTable(table=nodes.Projection(input=ChosenOptions())):
            return True
        case HasText():
            return not any(each.is_input for each in condition.value.parameters)
    return isinstance(condition, IsChosen | IsAll)


def _without_regrouping(outer: Aggregate) -> Aggregate:
    """Rewrite totals of a grouped table as totals of its rows, if possible, so that its groups need not be stored."""
    columns, table = dict(outer.columns), outer.input
    while isinstance(table, nodes.Projection | nodes.Sort | nodes.PublishAll | nodes.Pivoted):
        if isinstance(table, nodes.Projection):
            columns = {name: substitute(expr, dict(table.columns)) for name, expr in columns.items()}
            if any(each.size > MAX_EXPRESSION_SIZE for each in columns.values()):
                return outer
        table = table.input
    if not isinstance(table, Aggregate) or not table.keys:
        return outer
    keys, measures = dict(table.keys), dict(table.measures)
    new_measures = []
    for name, _ in outer.measures:
        total = columns[name]
        assert isinstance(total, nodes.Measure)
        inner = measures.get(total.args[0].name) if total.args and isinstance(total.args[0], Ref) else None
        if not inner or total.where or AGGREGATES[inner.op].totalled_by != total.op or inner.type != total.type:
            return outer
        new_measures.append((name, inner))
    new_keys = [(name, columns[name]) for name, _ in outer.keys]
    if any(key.reads_other_rows or not keys.keys() >= set(column_names(key)) for _, key in new_keys):
        return outer
    return Aggregate(table.input, tuple((name, substitute(key, keys)) for name, key in new_keys), tuple(new_measures))
