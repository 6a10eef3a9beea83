"""Describes the stored table that the page reads in place of a static table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from dmgen.plan.checks.disclosure import reads_data
from dmgen.plan.exprs import column_names, substitute
from dmgen.plan.nodes import (
    ONE_ROW,
    Aggregate,
    Apply,
    Cell,
    Explode,
    Expr,
    Measure,
    OptionOf,
    Parameter,
    Plan,
    Projection,
    Ref,
    Sort,
    Step,
)
from dmgen.plan.passes.page.needs import Needs, merged_needs
from dmgen.plan.passes.page.nodes import ChosenOptions, FilteredRows, Form, IsChosen, Read, Statistics, StoredColumn
from dmgen.plan.passes.page.normalize import tests_only_inputs
from dmgen.plan.passes.page.pushdown import Pushdown
from dmgen.plan.passes.page.reach import is_step, reach_of, static_bound
from dmgen.plan.passes.page.sources import flatten, grain_of, has_option_for_every_row
from dmgen.plan.passes.page.static_parts import domain_of
from dmgen.plan.passes.page.thresholds import follow_from_totals, lone_thresholds
from dmgen.plan.steps import HIDDEN_PREFIX, has_one_row
from dmgen.plan.types import BOOL

_ROW_POSITION = HIDDEN_PREFIX + "row position"


class Reads:
    """Makes the reads of one query."""

    def __init__(self, live: frozenset[Parameter], statistics: Statistics) -> None:
        self._live = live
        self._statistics = statistics
        # The tables of small groups, each with the reason why it tells single rows apart, if it does.
        self._groups: dict[Plan, str] = {}

    def add_groups(self, groups: Aggregate, conditions: Iterable[Expr], *, has_counted_keys: bool) -> None:
        """Record that a table is the first stage of an aggregate, whose groups the page selects by these conditions."""
        reason = self._reveals_rows(groups.input, conditions, [measure for _, measure in groups.measures])
        self._groups[groups] = "`CountDistinct`" if has_counted_keys else reason

    def read(
        self, rows: FilteredRows, conditions: tuple[Expr, ...], matched: Mapping[str, Expr], needs: Needs, ordered: bool
    ) -> Plan:
        """Return a read of the columns `needs`.

        `conditions` are those of `rows` as the page evaluates them. They also read the columns `matched`.
        """
        source = rows.source
        needs = merged_needs(needs, dict.fromkeys(column_names(*conditions), Form.VALUE))
        kind: Literal["rows", "groups", "constant"]
        if isinstance(source, Aggregate) and source in self._groups:
            kind, flat, reveals_rows = "groups", flatten(source.input), self._groups[source]
            definitions = {name: flat.over_base(expr) for name, expr in source.columns}
            grain = grain_of(flat.base, (definitions[name] for name, _ in source.keys))
            # Every key is stored, so that the table has the same groups whichever of them the query reads.
            keys = [name for name, _ in source.keys if source.refs[name] not in matched.values()]
            needs = merged_needs(needs, dict.fromkeys(keys, Form.IDENTITY))
        else:
            kind, flat = "constant" if has_one_row(source) else "rows", flatten(source)
            reveals_rows = self._reveals_rows(source, rows.conditions)
            definitions, grain = flat.columns | {_ROW_POSITION: flat.position}, ()
        definitions |= {name: substitute(expr, definitions) for name, expr in matched.items()}
        if ordered := ordered and kind == "rows":
            needs[_ROW_POSITION] = Form.ORDER
        columns, private_reason = self._stored_columns(source, definitions, needs)
        read = Read(
            base=flat.base,
            columns=tuple(columns.items()),
            conditions=conditions,
            kind=kind,
            grain=grain,
            reach=substitute(reach_of(rows.conditions, self._live), definitions),
            is_public=not reads_data(source, inputs=self._live) or _is_series(flat.base, columns.values(), self._live),
            reveals_rows=reveals_rows or private_reason,
            source=source,
        )
        return Sort(read, ((read.refs[_ROW_POSITION], False),)) if ordered else read

    def _stored_columns(
        self, source: Plan, definitions: Mapping[str, Expr], needs: Needs
    ) -> tuple[dict[str, StoredColumn], str]:
        """Return the columns, and words that name the first private one among them, if there is one."""
        private = self._statistics.flow(source).private_columns
        columns, reason = {}, ""
        for name, form in needs.items():
            expr, domain = definitions[name], domain_of(name)
            is_private = name in private and (expr.type != BOOL or private[name].is_unmodified)
            if is_private:
                if form == Form.VALUE and not domain:
                    raise private[name].error("publish it")
                reason = reason or f"the private column `{private[name].column}`"
            # The privacy check has shown that no result depends on the order of a private column.
            columns[name] = StoredColumn(expr, Form.IDENTITY if domain or is_private else form, domain)
        return columns, reason

    def _reveals_rows(self, source: Plan, conditions: Iterable[Expr], measures: Sequence[Measure] = ()) -> str:
        """Return why the page could tell rows apart more finely than any state does, or the empty string."""
        definitions, live = flatten(source).columns, self._live

        def is_coarse_operand(operand: Expr) -> bool:
            if isinstance(operand, Ref):
                return is_step(definitions[operand.name])
            is_from_spans = all(each.kind == "span" for each in operand.parameters & live)
            return not operand.varies_by_row and is_from_spans and not reads_data(operand, inputs=live)

        def is_coarse(condition: Expr) -> bool:
            if isinstance(condition, Ref) or tests_only_inputs(condition):
                return True
            match condition:
                case Cell(table=Projection(input=ChosenOptions())):
                    # A `Toggle`, or another input that the viewer can flip.
                    return all(self._statistics.option_count(each) == 2 for each in condition.parameters & live)
                case Apply(op="and" | "or" | "not"):
                    return all(map(is_coarse, condition.args))
                case Apply(op="eq", args=(Ref(), Cell() as key) | (Cell() as key, Ref())) if self._is_group_key(key):
                    return static_bound(condition, live) is not None
                case Apply(op="in_span" | "eq" | "lt" | "le" | "gt" | "ge"):
                    is_bounded = condition.parameters.isdisjoint(live) or static_bound(condition, live) is not None
                    return is_bounded and all(map(is_coarse_operand, condition.args[:3]))
            return False

        conditions = list(conditions)
        thresholds = lone_thresholds(conditions, definitions) if follow_from_totals(measures) else set()
        are_coarse = all(each in thresholds or is_coarse(each) for each in conditions)
        is_safe = are_coarse and not _tests_beyond_options(source, conditions)
        return "" if is_safe else "a condition on single rows"

    def _is_group_key(self, subquery: Cell) -> bool:
        """Whether a value is the key of a group that the inputs select, as in `for a in Unique(shown:a)`."""
        table, pushdown = subquery.table, Pushdown(self._live)
        value: Expr = next(iter(table.refs.values()))
        while isinstance(table, Step) and not isinstance(table, Aggregate):
            if isinstance(table, Projection) and isinstance(value, Ref):
                value = dict(table.columns)[value.name]
            table = table.input
        if not isinstance(table, Aggregate) or not isinstance(value, Ref):
            return False
        return value.name in dict(table.keys) and pushdown.is_live(table) and pushdown.is_static(table, value)


def _tests_beyond_options(source: Plan, conditions: Sequence[Expr]) -> bool:
    """Whether some rows may be outside a span's options, and are also compared with that span in another test.

    Only All selects such rows, and there the other test fails, since the span has no ends. So no state shows them.
    """
    flat = flatten(source)
    compared = {each for test in conditions if not tests_only_inputs(test) for each in test.parameters}
    options = (flat.over_base(each.position) for each in conditions if isinstance(each, IsChosen))
    spans = (each for each in options if isinstance(each, OptionOf) and each.parameter.kind == "span")
    return any(each.parameter in compared and not has_option_for_every_row(flat.base, each) for each in spans)


def _is_series(base: Plan, columns: Iterable[StoredColumn], live: frozenset[Parameter]) -> bool:
    """Whether a table only lists the periods or numbers between two ends, as the one that `Complete` adds rows from."""
    match base:
        case Explode(input=source, items=Apply(op="series")) if source == ONE_ROW:
            return not any(reads_data(each, inputs=live) for each in columns)
    return False
