"""Plans a grid's totals, so that each is what its column's formula gives for all the rows behind it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from dmgen.library.visuals.grid_fields import Style
from dmgen.library.visuals.grid_lineage import Grouping, Trace, additivity
from dmgen.plan import nodes, steps
from dmgen.plan.exprs import (
    COUNT,
    all_of,
    case,
    cast,
    coalesce,
    column_names,
    integer,
    is_not_null,
    predicate,
    replace_subexpressions,
    subexpressions,
    substitute,
)
from dmgen.plan.name_hints import may_add_up
from dmgen.plan.nodes import Apply, Expr, Literal, Measure, Plan, Ref
from dmgen.plan.number_format import NumberFormat
from dmgen.plan.operators import AGGREGATES, with_empty_default
from dmgen.plan.types import FLOAT, NULL, common_type

_ROUNDING = ("round", "floor", "ceil")
# These give the total of their result from the totals of their operands.
_FORMULAS = ("add", "subtract", "negate", "cast", "coalesce", "sqrt", "pow", "exp", "ln", "log")


class Total(NamedTuple):
    """A column's total. Both forms are over the origins of a trace."""

    # It has aggregates of the table's rows. An origin outside those must be computed again from the rows behind them.
    formula: Expr
    # The same with aggregates of one grouping's rows, if there is such a form.
    direct: tuple[Grouping, Expr] | None = None


class TotalsTable(NamedTuple):
    plan: Plan
    # Whether it is computed from the displayed columns alone, and so can reveal nothing more.
    is_from_display: bool = False


def column_total(trace: Trace, column: Expr, *, is_asked: bool, is_percent: bool) -> Total | None:
    """Return the total of an expression over origins, or None if it has none that is surely right.

    `is_asked` says that the author named this column, and `is_percent` that it is displayed as a percentage.
    """
    origins = trace.origins_of(column)
    if additivity(trace, column) == "constant" and not (is_asked or isinstance(column, Literal)):
        return None
    if not origins or column.type == NULL:
        return Total(_sum(column))
    if not (formula := _Totaller(trace, is_asked, is_percent).total(column)):
        return None
    grouping = origins[0].grouping
    direct = grouping and _Totaller(trace, is_asked, is_percent, grouping).total(column)
    return Total(formula, (grouping, direct) if grouping and direct else None)


def is_percentage(style: Style) -> bool:
    return isinstance(format_ := style.get("format"), NumberFormat) and format_.is_percentage


def is_stored_rate(trace: Trace, name: str, column: Expr, style: Style) -> bool:
    """Return whether a column has stored numbers that, by their name or their format, do not add up."""
    origins = trace.origins_of(column)
    if additivity(trace, column) != "stored":
        return False
    # A pivot's heading says nothing about the numbers under it, but the name of its `values` does.
    names = [each.values_name for each in origins if each.heading] or [name]
    is_share = any(each.kind == "constant" for each in origins)
    return (is_percentage(style) and not is_share) or not all(map(may_add_up, names))


def totals_tables(
    trace: Trace, shown: Plan, columns: Mapping[str, Expr], keys: Sequence[str], totals: Mapping[str, Total]
) -> list[TotalsTable]:
    """Return tables that have the `keys` and, between them, each total.

    `shown` has the displayed columns, and `columns` their expressions over origins. The totals are kept apart by what
    they read, because the page can compute some only from stored tables that need the author's consent.
    """
    groups = {name: columns[name] for name in keys}
    displayed: dict[Expr, Expr] = {expr: shown.refs[name] for name, expr in columns.items() if expr.varies_by_row}
    direct: dict[Grouping, dict[str, Expr]] = {}
    from_display, others = {}, {}
    for name, total in totals.items():
        in_display = replace_subexpressions(total.formula, displayed.get)
        if total.direct and trace.over_rows(total.direct[0], groups.values()) is not None:
            direct.setdefault(total.direct[0], {})[name] = total.direct[1]
        elif not _recomputed(total.formula) and shown.refs.keys() >= set(column_names(in_display)):
            from_display[name] = in_display
        else:
            others[name] = total.formula
    tables = [TotalsTable(steps.summarise(*trace.rows_behind(each, groups), found)) for each, found in direct.items()]
    if from_display:
        tables.append(
            TotalsTable(steps.summarise(shown, {name: shown.refs[name] for name in keys}, from_display), True)
        )
    return [*tables, TotalsTable(_joined_totals(trace, groups, others))] if others else tables


def row_total(trace: Trace, cells: Sequence[Expr], *, is_asked: bool) -> Expr | None:
    """Return the total across some columns of each row, over origins, or None if it has none that is surely right."""
    if all(additivity(trace, each, is_asked=is_asked) for each in cells):
        return _add_up(cells)
    origins = [column_names(each) for each in cells]
    if len(set(map(len, origins))) > 1 or has_hidden_values(cells[0]):
        return None
    # The cells of a pivot have one formula, so each of its origins is totalled across them.
    across: dict[str, Expr] = {}
    for names in zip(*origins, strict=True):
        if not (total := _across_headings(trace, names)):
            return None
        across |= dict.fromkeys(names, total)
    first, *others = {substitute(each, across) for each in cells}
    return None if others else first


def _across_headings(trace: Trace, names: Sequence[str]) -> Expr | None:
    """Return the total of one aggregate for several headings of a pivot."""
    origins = [trace.origins[name] for name in names]
    if not all(each.heading and each.kind != "unknown" for each in origins):
        return None
    overall = origins[0].overall
    # The aggregate for all the headings would reveal a column that the grid leaves out.
    if overall and set(names) == {name for name, each in trace.origins.items() if each.overall == overall}:
        return overall
    return (
        _add_up([trace.table.refs[name] for name in names]) if {each.kind for each in origins} == {"amount"} else None
    )


class _Totaller:
    """Rewrites a formula for one row as a formula for many: over a grouping's rows if one is given."""

    def __init__(self, trace: Trace, is_asked: bool, is_percent: bool, grouping: Grouping | None = None) -> None:
        self._trace, self._is_asked, self._is_percent, self._grouping = trace, is_asked, is_percent, grouping

    def total(self, expr: Expr) -> Expr | None:
        if not expr.varies_by_row:
            return expr
        kind = additivity(self._trace, expr, is_asked=self._is_asked)
        if isinstance(expr, Ref) and (self._grouping or not kind):
            return self._aggregate(expr)
        if self._grouping and kind and not _is_proportional(expr):
            return None
        if kind == "constant" and not self._grouping:
            return Measure("max", (expr,), expr.type)
        if kind and not self._grouping:
            # Rounded amounts do not add up to their rounded total.
            is_formula = kind == "amount" and _is_proportional(expr) and any(map(_adjusts, subexpressions(expr)))
            return (self._formula(expr) if is_formula and isinstance(expr, Apply) else None) or _sum(expr)
        return self._formula(expr) if isinstance(expr, Apply) else None

    def _divisor(self, expr: Expr) -> Expr | None:
        """Total a divisor. A change relative to `Abs(:budget)` is relative to the size of the total budget."""
        if not (isinstance(expr, Apply) and (expr.op == "cast" or _is_absolute_value(expr))):
            return self.total(expr)
        inner = self._divisor(expr.args[0])
        return inner and replace_subexpressions(expr, {expr.args[0]: inner}.get)

    def _aggregate(self, ref: Ref) -> Expr | None:
        origin = self._trace.origins[ref.name]
        if origin.kind not in ("amount", "statistic") or not origin.measure:
            return None
        if self._grouping:
            return origin.measure if origin.grouping is self._grouping else None
        op = AGGREGATES[origin.measure.op].totalled_by
        return Measure(op, (ref,), ref.type) if op in ("min", "max") else ref

    def _formula(self, expr: Apply) -> Expr | None:
        kinds = [additivity(self._trace, each, is_asked=True) for each in expr.args]
        if expr.op == "case":
            return self._case(expr)
        if expr.op == "divide":
            # A stored divisor may be a rate, such as that of a currency, and then the quotient adds up.
            is_formula = kinds[1] != "stored" or self._is_percent
        elif expr.op == "multiply":
            is_formula = "constant" in kinds
        else:
            is_formula = expr.op in _FORMULAS or _adjusts(expr)
        if not is_formula or self._sums_a_rate(expr):
            return None
        ways = (self.total, self._divisor) if expr.op == "divide" else (self.total,) * len(expr.args)
        totals = [total for way, each in zip(ways, expr.args, strict=True) if (total := way(each))]
        if len(totals) < len(expr.args):
            return None
        formula = expr.with_(args=tuple(totals))
        # A row that one operand hides must stay out of the totals of the others too.
        tests = _tests_for_shown_rows(self._trace, expr)
        return self._only_where(formula, all_of(tests)) if tests else formula

    def _sums_a_rate(self, expr: Apply) -> bool:
        """Whether a formula would take the sum of a number that seems to be a rate, such as the target for a mean."""
        trace, operands = self._trace, [each for each in expr.args if each.varies_by_row]
        summed = [each for each in operands if additivity(trace, each, is_asked=self._is_asked) in ("amount", "stored")]
        groupings = {each.grouping for each in trace.origins_of(expr) if each.kind != "constant"}
        is_one_grouping = len(groupings) == 1 and None not in groupings
        if summed and not is_one_grouping and any(_is_rate(trace, each) for each in operands if each not in summed):
            return True
        single = [origins[0] for each in summed if len(origins := trace.origins_of(each)) == 1]
        return not self._is_asked and any(each.kind == "stored" and not may_add_up(each.name) for each in single)

    def _case(self, expr: Apply) -> Expr | None:
        """Total an `If` with one constant branch. The rows that take it stay out, since it may hide their values."""
        if len(expr.args) != 3 or expr.args[1].varies_by_row == expr.args[2].varies_by_row:
            return None
        condition, then, otherwise = expr.args
        value, is_shown = (then, condition) if then.varies_by_row else (otherwise, predicate("not", condition))
        total = self.total(value)
        return self._only_where(total, is_shown) if total and _hides_values(expr) else total

    def _only_where(self, total: Expr, condition: Expr) -> Expr | None:
        return None if self._grouping or _recomputed(total) else steps.only_where(total, condition)


def _sum(column: Expr) -> Expr:
    values = cast(column, FLOAT) if column.type == NULL else column
    total = Measure("sum", (values,), values.type)
    if not any(map(_may_choose_null, subexpressions(values))):
        return total
    # A group whose cells are all hidden has no total, which is not the same as zero.
    return case([(predicate("gt", COUNT.with_(args=(values,)), integer(0)), total)], Literal(None, total.type))


def _add_up(terms: Sequence[Expr]) -> Expr:
    """Add in a balanced tree, since a pivot may have hundreds of columns. Nulls count as zero."""
    if len(terms) == 1:
        return coalesce(terms[0], cast(integer(0), terms[0].type))
    left, right = _add_up(terms[: len(terms) // 2]), _add_up(terms[len(terms) // 2 :])
    type_ = common_type(left.type, right.type) or FLOAT
    return Apply("add", (cast(left, type_), cast(right, type_)), type_)


def _is_proportional(expr: Expr) -> bool:
    """Whether the last operation of an amount gives the same for a sum as the sum of what it gives for the parts."""
    if not isinstance(expr, Apply) or _hides_values(expr) or expr.op == "case" or _is_absolute_value(expr):
        return False
    return expr.op not in ("add", "subtract") or all(each.varies_by_row for each in expr.args)


def _is_rate(trace: Trace, expr: Expr) -> bool:
    """Whether it is a ratio or a statistic that, unlike a distinct count, does not grow with the number of rows."""
    statistics = (each.measure for each in trace.origins_of(expr) if each.kind == "statistic")
    divisors = (each.args[1] for each in subexpressions(expr) if isinstance(each, Apply) and each.op == "divide")
    is_statistic = any(not each or each.op != "count_distinct" for each in statistics)
    return is_statistic or any(each.varies_by_row for each in divisors)


def _adjusts(expr: Expr) -> bool:
    return isinstance(expr, Apply) and (expr.op in _ROUNDING or _is_absolute_value(expr))


def _may_choose_null(expr: Expr) -> bool:
    is_case = isinstance(expr, Apply) and expr.op == "case"
    return is_case and any(isinstance(each, Literal) and each.value is None for each in expr.operands)


def _tests_for_shown_rows(trace: Trace, expr: Apply) -> list[Expr]:
    """Return the conditions that a row meets if no operand hides the result, by a null or by a divisor of zero."""
    if expr.op == "coalesce" or sum(each.varies_by_row for each in expr.args) < 2:
        return []
    operands = expr.args
    if trace.may_be_withheld(expr):
        return [is_not_null(expr)]
    if expr.op == "divide":
        if has_hidden_values(expr.args[1]) and not _only_replaces_zero(expr.args[1]):
            return [is_not_null(expr)]
        operands = expr.args[:1]
    return [is_not_null(each) for each in operands if any(map(_may_choose_null, subexpressions(each)))]


def _only_replaces_zero(divisor: Expr) -> bool:
    """Whether it is like `If(:sales == 0, null, :sales)`."""
    choices = (each for each in subexpressions(divisor) if _hides_values(each))
    return all(isinstance(each, Apply) and each.op == "case" and _tests_zero(each, [divisor]) for each in choices)


def _tests_zero(choice: Apply, values: Iterable[Expr]) -> bool:
    """Whether an `If` only compares one of these values with zero."""
    condition, branches = choice.args[0], column_names(*choice.args[1:])
    constants = [each.value for each in subexpressions(condition) if isinstance(each, Literal)]
    is_tested = any(set(column_names(condition)) == set(column_names(each)) & set(branches) for each in values)
    return len(choice.args) == 3 and is_tested and bool(constants) and not any(constants)


def has_hidden_values(expr: Expr) -> bool:
    """Return whether an `If` or a similar choice may keep some of an expression's values from being shown."""
    return any(map(_hides_values, subexpressions(expr)))


def _is_absolute_value(expr: Apply) -> bool:
    return expr.op == "greatest" and expr.args[1:] == (Apply("negate", expr.args[:1], expr.type),)


def _hides_values(expr: Expr) -> bool:
    """Whether it chooses between values, other than to avoid a division by zero."""
    if not isinstance(expr, Apply) or expr.op not in ("case", "greatest", "least") or _is_absolute_value(expr):
        return False
    divisors = (each.args[1] for each in subexpressions(expr) if isinstance(each, Apply) and each.op == "divide")
    return not (expr.op == "case" and _tests_zero(expr, divisors))


def _recomputed(formula: Expr) -> list[str]:
    """Return the origins that a total's formula uses outside its aggregates."""
    return column_names(replace_subexpressions(formula, lambda part: integer(0) if isinstance(part, Measure) else None))


def _joined_totals(trace: Trace, groups: Mapping[str, Expr], formulas: Mapping[str, Expr]) -> Plan:
    """Total the table's own rows, and join in the aggregates that need the rows behind them."""
    measures = dict.fromkeys(
        part for each in formulas.values() for part in subexpressions(each) if isinstance(part, Measure)
    )
    names = {measure: steps.hidden_name(f"total{index}", groups) for index, measure in enumerate(measures)}
    own = {name: measure for measure, name in names.items()}
    table = steps.summarise(trace.table, groups, own) if groups or own else nodes.ONE_ROW
    values: dict[Expr, Expr] = {measure: table.refs[name] for measure, name in names.items()}
    needed = {name: trace.origins[name] for formula in formulas.values() for name in _recomputed(formula)}
    for grouping in trace.groupings:
        wanted = {name: each.measure for name, each in needed.items() if each.grouping is grouping and each.measure}
        if not wanted:
            continue
        found = steps.summarise(*trace.rows_behind(grouping, groups), wanted)
        found, refs = steps.with_disjoint_names(found, table)
        table = nodes.Join(table, found, "left", all_of(predicate("eq", table.refs[key], refs[key]) for key in groups))
        values |= {trace.table.refs[name]: with_empty_default(each, refs[name]) for name, each in wanted.items()}
    results = {name: replace_subexpressions(formula, values.get) for name, formula in formulas.items()}
    return steps.select(table, {name: table.refs[name] for name in groups} | results)
