"""Finds what the stored tables of a page's query would reveal beyond what the view displays.

Each stored column is a *fact*, and so is the list of a table's rows. The analysis follows the facts from the reads up
to the result. Those that arrive are displayed, and need no consent. A step at which data decides what is left out, such
as a top-N, conceals the facts that enter it, and so does one that summarises single rows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from dmgen.plan import nodes
from dmgen.plan.checks.disclosure import count_tested_for_rows
from dmgen.plan.checks.privacy import PrivacyFlow
from dmgen.plan.exprs import COUNT, EVERY_BRANCH, cast, column_names, conjuncts, replace_subexpressions, subexpressions
from dmgen.plan.nodes import Apply, Cell, Consent, Expr, InTable, Literal, Measure, Parameter, Plan, Ref, Window
from dmgen.plan.operators import AGGREGATES, is_row_test, measure_label
from dmgen.plan.passes.page.column_labels import whole_float
from dmgen.plan.passes.page.nodes import (
    CannotEvaluate,
    ChosenOptions,
    FirstRows,
    Form,
    HasText,
    IsChosen,
    Lookup,
    Merge,
    Read,
    TopRows,
    reads_in,
)
from dmgen.plan.passes.page.normalize import tests_only_inputs
from dmgen.plan.passes.page.pushdown import PADDING
from dmgen.plan.passes.page.thresholds import WITHIN_SLIDER, chosen_slider
from dmgen.plan.tree import walk
from dmgen.plan.types import BOOL, FLOAT

# For each operation, the values of one operand that hide the other.
_MASKING_VALUES: dict[str, set[object]] = {
    "multiply": {None, 0},
    "divide": {None, 0},
    "add": {None},
    "subtract": {None},
}
# The operations whose result still displays a value that they combine with an input's choice.
_REVERSIBLE_OPERATIONS = (*_MASKING_VALUES, "negate", "concat", "format_number")


class Disclosure(NamedTuple):
    """A stored table that needs the author's consent. `cause` names the step or the measure responsible."""

    consent: Consent
    cause: str
    read: Read


def find_disclosure(query: Plan, *, has_own_consent: bool) -> Disclosure | None:
    """Return the table that needs the most consent, or None if none needs any.

    In a view with its own `publish` argument, "all groups" covers the listed rows that a test of their data drops.
    """
    return max(_Analysis(query, has_own_consent).disclosures(), key=lambda each: each.consent, default=None)


def require_public_order(query: Plan, flow: Callable[[Plan], PrivacyFlow]) -> None:
    """Raise CannotEvaluate if a table would store its rows' order, and that follows a private column."""
    for read in reads_in(query):
        exprs = (column.expr for _, column in read.columns)
        has_order = any(isinstance(each, Window) and each.op == "row_number" for each in exprs)
        if has_order and (private := flow(read.source).private_order):
            what = f"the order of the private column `{private.column}` without publishing it"
            raise CannotEvaluate(what, read.source, "`Sort` by other columns")


class _RowSet(NamedTuple):
    """Identifies the rows of a stored table, whatever its columns."""

    base: Plan
    kind: str
    grain: tuple[Expr, ...]
    reach: Expr


class _Fact(NamedTuple):
    rows: _RowSet
    # None stands for the list of the rows.
    column: Expr | None

    @property
    def is_of_single_rows(self) -> bool:
        return self.rows.kind == "rows"

    @property
    def is_count(self) -> bool:
        # `Any` and `All` tell less than a count of the same rows would.
        return _as_count(self.column) is not None or is_row_test(self.column)


_Facts = frozenset[_Fact]


class _Value(NamedTuple):
    """What a column or an expression displays."""

    facts: _Facts = frozenset()
    # The `Count` that it is exactly the result of, if any.
    count_of: Measure | None = None
    # The constants that data chooses for it, as in `If(Count() >= 5, 1, 0)`.
    masks: frozenset[object] = frozenset()


class _Table(NamedTuple):
    """What a table displays."""

    columns: Mapping[str, _Value]
    # What it displays through having the rows that it has.
    row_facts: _Facts = frozenset()

    @property
    def facts(self) -> _Facts:
        return self.row_facts | _facts_of(self.columns.values())

    def emptied(self) -> _Table:
        return _Table(dict.fromkeys(self.columns, _Value()))


class _Analysis:
    """Follows the facts of one query."""

    def __init__(self, query: Plan, has_own_consent: bool) -> None:
        self._has_own_consent = has_own_consent
        self._reads = [read for read in reads_in(query) if not read.is_public]
        # Whether the page evaluates an input that is a plain value, as a `Choice` is.
        self._has_value_input = any(_is_plain_value(each) for each in _live_inputs(query))
        self._tables: dict[Plan, _Table] = {}
        # For each fact that a step conceals, the first such step.
        self._causes: dict[_Fact, str] = {}
        # The facts that a filter, a top-N or an `If` on data leaves out in some states.
        self._withheld: set[_Fact] = set()
        # The facts of single rows that "all groups" does not cover, even if they are withheld.
        self._needing_rows: set[_Fact] = set()
        # The stored tables that hold only what some state matches, for a join.
        self._looked_up: set[Read] = set()
        self._displayed: set[_Fact] = set()
        self._displayed |= self._table(query).facts

    def disclosures(self) -> Iterator[Disclosure]:
        for read in self._reads:
            if read.reveals_rows:
                is_groups = self._has_own_consent and self._is_filtered_by_aggregate(read)
                consent = Consent.ALL_GROUPS if is_groups else Consent.ROWS
                yield Disclosure(consent, read.reveals_rows, read)
            # A column that is stored for another use too is judged by that use, below.
            if any(map(self._is_secret, _searched_facts(read) - set(_stored_facts(read)))):
                yield Disclosure(Consent.ROWS, "a `Search` of a column that is not displayed", read)
            for fact in filter(self._is_secret, _stored_facts(read)):
                name = f"a `{measure_label(fact.column)}`" if isinstance(fact.column, Measure) else "a column"
                cause = self._causes.get(fact, f"{name} that only sorts or is compared")
                yield Disclosure(self._consent_for(fact, read), cause, read)

    def _is_secret(self, fact: _Fact) -> bool:
        if fact in self._displayed or self._follows_from_displayed(fact):
            return False
        # A count may sort or be compared, and a constant may set a threshold, without being displayed.
        if fact.is_count:
            return fact in self._withheld
        return fact.rows.kind != "constant" or fact in self._causes

    def _follows_from_displayed(self, fact: _Fact) -> bool:
        """Whether a viewer could compute a column from the displayed columns of its table."""
        if fact.column is None or isinstance(fact.column, Measure) or not fact.column.varies_by_row:
            return False

        def as_constant(part: Expr) -> Expr | None:
            return Literal(None, part.type) if _Fact(fact.rows, part) in self._displayed else None

        rest = replace_subexpressions(fact.column, as_constant)
        return not rest.varies_by_row and not any(isinstance(each, Plan) for each in walk(rest))

    def _consent_for(self, fact: _Fact, read: Read) -> Consent:
        is_static_groups = not read.conditions and isinstance(read.base, nodes.Aggregate)
        is_groups = not fact.is_of_single_rows or is_static_groups or read in self._looked_up
        is_listed = self._has_own_consent and fact in self._withheld and fact not in self._needing_rows
        return Consent.ALL_GROUPS if is_groups or is_listed else Consent.ROWS

    def _is_filtered_by_aggregate(self, read: Read) -> bool:
        """Whether the view lists a read's rows, and only a test such as `:a > Mean(shown:a)` drops some."""
        tests = [each for each in read.conditions if not tests_only_inputs(each)]
        has_codes = any(column.form == Form.IDENTITY for _, column in read.columns)
        is_listed = read.kind == "rows" and _Fact(_row_set(read), None) in self._displayed
        return is_listed and not has_codes and all(map(_reads_data, tests))

    def _conceal(self, facts: Iterable[_Fact], cause: str) -> None:
        for fact in facts:
            self._causes.setdefault(fact, cause)

    def _withhold(self, facts: _Facts, cause: str, *, counts_too: bool = True) -> None:
        self._conceal(facts, cause)
        self._withheld.update(fact for fact in facts if counts_too or not fact.is_count)

    def _table(self, plan: Plan) -> _Table:
        if plan not in self._tables:
            self._tables[plan] = self._read(plan) if isinstance(plan, Read) else self._step(plan)
        return self._tables[plan]

    def _read(self, read: Read) -> _Table:
        def facts(column: Expr | None) -> _Facts:
            return frozenset(() if read.is_public else [_fact(read, column)])

        columns = {name: _Value(facts(each.expr), _as_count(each.expr)) for name, each in read.columns}
        table = _Table(columns, facts(None))
        for condition in read.conditions:
            self._value(condition, table)
        if not read.reveals_rows and any(_reads_data(each) and not tests_only_inputs(each) for each in read.conditions):
            self._withhold(table.facts, "a filter on another result")
            return table.emptied()
        return table

    def _step(self, plan: Plan) -> _Table:
        sources = [self._table(each) for each in nodes.child_tables(plan)]
        table = _side_by_side(sources)
        values = {each: self._value(each, table) for each in plan.children if isinstance(each, Expr)}
        match plan:
            case nodes.Projection():
                return table._replace(columns={name: values[expr] for name, expr in plan.columns})
            case Merge():
                return self._merge(plan, table)
            case nodes.Aggregate():
                return self._aggregate(plan, table, values)
            case ChosenOptions():
                self._displayed |= table.facts
            case TopRows():
                pass
            case nodes.Filter(condition=Apply(args=(_, count)) as test) if test.detail == WITHIN_SLIDER:
                # The slider's last value shows every row, unless the build enumerates it or it also filters.
                if not (chosen_slider(count) and self._is_switch(count)):
                    self._withhold(table.facts, "a top-N")
                    return table.emptied()
            case nodes.Filter() if not all(map(tests_only_inputs, conjuncts(plan.condition))):
                hides_counts = count_tested_for_rows(plan.condition, True) is None
                self._withhold(table.facts, "a filter after the aggregate", counts_too=hides_counts)
                return table.emptied()
            case nodes.Slice() if not isinstance(plan, FirstRows):
                # Rows that no window has touched are not groups, so "all groups" does not cover them.
                plain_rows = {fact for fact in table.facts if fact.is_of_single_rows and fact not in self._causes}
                self._needing_rows |= plain_rows
                self._withhold(table.facts, "a top-N")
                return table.emptied()
            case nodes.Explode():
                return table._replace(columns={**table.columns, plan.name: values[plan.items]})
            case Lookup():
                self._looked_up.update(read for read in reads_in(plan) if not read.conditions)
            case nodes.Join():
                return self._join(plan, *sources)
            case nodes.Union():
                united = {name: _Value(_facts_of(each.columns[name] for each in sources)) for name in plan.refs}
                return table._replace(columns=united)
            case nodes.Values():
                return _Table(dict.fromkeys(plan.refs, _Value()))
        return table

    def _merge(self, plan: Merge, table: _Table) -> _Table:
        """Analyse a total of small groups, which displays the sums and counts that it is made of."""

        def merged(expr: Expr) -> _Value:
            if not isinstance(expr, Measure):
                return self._value(expr, table)
            operands = [self._value(each, table) for each in expr.args]
            return _Value(_facts_of(operands), operands[0].count_of if expr.op == "sum" and not expr.where else None)

        tested = column_names(*(each.where for _, each in plan.measures if each.where))
        row_facts = table.row_facts | _facts_of(table.columns[name] for name in tested)
        return _Table({name: merged(expr) for name, expr in plan.columns}, row_facts)

    def _aggregate(self, plan: nodes.Aggregate, table: _Table, values: Mapping[Expr, _Value]) -> _Table:
        """Analyse an aggregate of single rows or of groups. It displays its keys, but not what it summarises."""
        unsplit = [f"`{measure_label(each)}`" for _, each in plan.measures if not AGGREGATES[each.op].split]
        if not any(fact.is_of_single_rows for fact in table.row_facts):
            cause = "a second `Group` or a `for`" if _counts_rows(plan) else "a second `Group`"
        else:
            cause = unsplit[0] if unsplit else "an aggregate of values that the inputs change"
        self._conceal(_without_constants(table.facts), cause)
        # Facts that an earlier step withheld are no longer among those of the table.
        row_sets = {_row_set(read) for read in reads_in(plan.input)}
        self._needing_rows.update(fact for fact in self._causes if fact.rows in row_sets and fact.is_of_single_rows)
        return _Table({name: values[key] for name, key in plan.keys} | {name: _Value() for name, _ in plan.measures})

    def _join(self, plan: nodes.Join, left: _Table, right: _Table) -> _Table:
        """Analyse a join, which conceals a side unless it keeps that side's unmatched rows."""
        sides = []
        for name, side in (("left", left), ("right", right)):
            if plan.kind in (name, "full"):
                sides.append(side)
            else:
                self._conceal(_without_constants(side.facts), "a `Join`")
                sides.append(side.emptied())
        return _side_by_side(sides)

    def _value(self, expr: Expr, table: _Table) -> _Value:
        if isinstance(expr, Ref):
            return table.columns[expr.name]
        operands = [self._value(each, table) for each in expr.operands]
        match expr:
            case Cell():
                subquery = self._table(expr.table)
                [column] = subquery.columns.values()
                return column._replace(facts=subquery.facts)
            case InTable():
                self._table(expr.table)
            case Window():
                return self._window(expr, _facts_of(operands[: len(expr.args)]), table)
            case Apply() if expr.detail in (PADDING, EVERY_BRANCH):
                return _Value(_facts_of(operands))
            case Apply() if expr.type != BOOL:
                return self._operation(expr, operands, table)
        return _Value()

    def _window(self, window: Window, facts: _Facts, table: _Table) -> _Value:
        self._conceal((fact for fact in table.facts if fact.is_of_single_rows), "a window over single rows")
        # Each row can be worked out from a running total, but not from a window that many rows share.
        is_by_row = window.op in ("lag", "lead") or (window.op in ("sum", "mean") and window.frame != "all")
        if is_by_row and not isinstance(window.reach, tuple):
            return _Value(facts)
        return _Value(frozenset(fact for fact in facts if not fact.is_of_single_rows))

    def _operation(self, operation: Apply, operands: list[_Value], table: _Table) -> _Value:
        facts = _facts_of(operands)
        if operation.op == "cast":
            return operands[0]
        if operation.op == "case":
            return self._case(operation, operands, table)
        if any(each.masks & _MASKING_VALUES.get(operation.op, set()) for each in operands):
            self._withhold(facts, "an `If` that hides a value")
            return _Value()
        return _Value(facts) if operation.op in _REVERSIBLE_OPERATIONS else self._partly_displayed(facts)

    def _partly_displayed(self, facts: _Facts) -> _Value:
        """Analyse a formula that may not give its operands away for any option, as in `Floor(:pay / width)`.

        It conceals the values of rows and keys, so that the build enumerates the input and stores only the results.
        """
        if not self._has_value_input:
            return _Value(facts)
        exact = {fact for fact in _without_constants(facts) if not isinstance(fact.column, Measure)}
        self._conceal(exact, "a formula of an input and a column")
        return _Value(facts - exact)

    def _case(self, case: Apply, operands: list[_Value], table: _Table) -> _Value:
        conditions = case.args[:-1:2]
        if self._only_guards_empty(case, operands, table):
            return _Value(_facts_of(operands))
        if all(map(self._is_switch, conditions)):
            return self._partly_displayed(_facts_of(operands))
        hides_counts = not all(map(_tells_the_count, conditions))
        self._withhold(_facts_of(operands), "an `If` that hides a value", counts_too=hides_counts)
        constants = (each.value for each in case.args if isinstance(each, Literal) and not each.type.item)
        return _Value(masks=frozenset(constants))

    def _is_switch(self, condition: Expr) -> bool:
        """Whether the viewer can flip a condition without changing the rows, and so see both branches."""
        selecting = frozenset().union(*(read.parameters for read in self._reads))
        inputs_are_free = all(each.is_input and each not in selecting for each in condition.parameters)
        return inputs_are_free and not _reads_data(condition) and not condition.varies_by_row

    def _only_guards_empty(self, case: Apply, operands: list[_Value], table: _Table) -> bool:
        """Whether an `If` only guards against no data, as `If(Count() > 0, Sum(:a), null)` or `If(b > 0, a / b, 0)`."""
        if len(case.args) != 3:
            return False
        for holds, guarded, fallback in ((True, 1, 2), (False, 2, 1)):
            tested = count_tested_for_rows(case.args[0], holds)
            if tested is None or not isinstance(case.args[fallback], Literal):
                continue
            count = self._value(tested, table)
            is_of_those_rows = {fact.rows for fact in operands[guarded].facts} <= {fact.rows for fact in count.facts}
            is_empty_at_zero = all(_is_empty_without(count.count_of, fact) for fact in operands[guarded].facts)
            if is_of_those_rows and (is_empty_at_zero or _divides_by(case.args[guarded], tested)):
                return True
        return False


def _stored_facts(read: Read) -> Iterator[_Fact]:
    """Yield the facts of a stored table, apart from which options a row belongs to, which any filter reveals."""
    tested = column_names(*read.conditions)
    columns = [column for name, column in read.columns if name not in tested]
    for column in columns:
        is_flag = read.kind == "groups" and not isinstance(column.expr, Measure) and column.expr.type == BOOL
        if column.form == Form.VALUE and not is_flag:
            yield _fact(read, column.expr)
    if read.kind == "rows" or any(not isinstance(column.expr, Measure) for column in columns):
        yield _fact(read, None)


def _searched_facts(read: Read) -> set[_Fact]:
    """Return the columns that a search reads. Unlike a test of options, it needs their values."""
    searches = (part for each in read.conditions for part in subexpressions(each) if isinstance(part, HasText))
    searched = column_names(*searches)
    return {_fact(read, column.expr) for name, column in read.columns if name in searched}


def _row_set(read: Read) -> _RowSet:
    return _RowSet(read.base, read.kind, read.grain, read.reach)


def _fact(read: Read, column: Expr | None) -> _Fact:
    # A number says the same as a float.
    if isinstance(column, Apply) and column.op == "cast" and column.type == FLOAT:
        column = column.args[0]
    return _Fact(_row_set(read), column)


def _facts_of(values: Iterable[_Value]) -> _Facts:
    return frozenset().union(*(each.facts for each in values))


def _without_constants(facts: _Facts) -> Iterator[_Fact]:
    return (fact for fact in facts if fact.rows.kind != "constant")


def _side_by_side(tables: list[_Table]) -> _Table:
    columns = {name: column for table in tables for name, column in table.columns.items()}
    return _Table(columns, frozenset().union(*(table.row_facts for table in tables)))


def _reads_data(condition: Expr) -> bool:
    return any(not read.is_public for read in reads_in(condition))


def _counts_rows(plan: nodes.Aggregate) -> bool:
    """Whether it only counts a table's rows, as a `for` does to know when to stop."""
    return not plan.keys and [each for _, each in plan.measures] == [COUNT]


def _as_count(column: Expr | None) -> Measure | None:
    return column if isinstance(column, Measure) and column.op == "count" else None


def _is_empty_without(count: Measure | None, fact: _Fact) -> bool:
    """Whether a fact comes only from rows that a count includes, so that it says nothing where the count is 0."""
    if count is None or not isinstance(fact.column, Measure):
        return count == COUNT
    operands = [whole_float(each) for each in fact.column.args]
    return count.where in (None, fact.column.where) and all(each in operands for each in count.args)


def _tells_the_count(condition: Expr) -> bool:
    """Whether a branch of this test all but states the count, as in `If(n == 1, "one game", "{n} games")`."""
    match condition:
        case Apply(op="eq") | Apply(op="gt" | "le", args=(_, Literal(value=0 | 1))):
            return True
    return False


def _divides_by(value: Expr, divisor: Expr) -> bool:
    divisions = (part for part in subexpressions(value) if isinstance(part, Apply) and part.op == "divide")
    return any(each.args[1] in (divisor, cast(divisor, FLOAT)) for each in divisions)


def _live_inputs(query: Plan) -> set[Parameter]:
    return {each.parameter for each in walk(query) if isinstance(each, IsChosen)}


def _is_plain_value(parameter: Parameter) -> bool:
    """Whether an input is a `Choice` or the like. A `Toggle` is not, since it surely has both its values."""
    return parameter.kind == "one" and parameter.options.fields[0].type != BOOL
