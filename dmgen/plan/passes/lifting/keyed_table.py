"""Builds a lifted table, which has a key column with the state number of each parameter that it depends on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from dmgen.plan import nodes
from dmgen.plan.exprs import TRUE, all_of, coalesce, integer, is_not_null, predicate, replace_subexpressions
from dmgen.plan.nodes import ONE_ROW, Cell, Chosen, Expr, InTable, IsAll, JoinKind, OptionOf, Parameter, Picked, Plan
from dmgen.plan.passes.lifting.domain import (
    NO_OPTION,
    OPTION_COLUMN,
    STATE_PREFIX,
    Domains,
    in_dependency_order,
    key_column,
    option_column,
)
from dmgen.plan.steps import HIDDEN_PREFIX, derive, has_one_row, select, summarise, with_disjoint_names
from dmgen.plan.text_search import matches_default

# Builds an extra condition of a join, from the columns of its right side.
_JoinCondition = Callable[[Mapping[str, Expr]], Expr]


def key_names(table: Plan) -> list[str]:
    """Return the names of the table's key columns, which hold state numbers."""
    return sorted(name for name in table.refs if name.startswith(STATE_PREFIX))


def join_on_keys(
    left: Plan, right: Plan, kind: JoinKind, extra: _JoinCondition = lambda _: TRUE
) -> tuple[Plan, dict[str, Expr]]:
    """Join the rows that belong to the same state. Also return the right side's columns by their old names."""
    renamed, columns = with_disjoint_names(right, left)
    same_state = (predicate("match", left.refs[key], columns[key]) for key in key_names(right) if key in left.refs)
    condition = all_of([*same_state, extra(columns)])
    if left == ONE_ROW and kind == "inner" and condition == TRUE:
        nulls = {name: nodes.Literal(None, type_) for name, type_ in left.fields}
        return select(renamed, nulls | renamed.refs), columns
    return nodes.Join(left, renamed, kind, condition), columns


class KeyedTable:
    """A lifted table under construction. As expressions are lowered, `table` gains the columns that they need."""

    def __init__(self, table: Plan, domains: Domains, lift: Callable[[Plan], Plan]) -> None:
        self.table = table
        self._domains = domains
        self._lift = lift
        self._lowered: dict[Expr, Expr] = {}

    @property
    def keys(self) -> dict[str, Expr]:
        return {name: self.table.refs[name] for name in key_names(self.table)}

    def add_states(self, parameters: Iterable[Parameter]) -> None:
        """Repeat each row for each state of the parameters that have no key column yet."""
        for parameter in in_dependency_order(parameters):
            if key_column(parameter) not in self.table.refs:
                self._add_key(parameter, self._join(self._domains[parameter].state_table, "inner"))

    def lower(self, expr: Expr, in_scope: Callable[[Expr], bool] = lambda _: True) -> Expr:
        """Rewrite the parts of an expression that are `in_scope` to read columns of `table` instead of parameters."""

        def replacement(part: Expr) -> Expr | None:
            if not part.needs_lifting:
                return part
            is_subquery = isinstance(part, Cell | InTable) and part.table.needs_lifting
            if (is_subquery or isinstance(part, Picked | Chosen | IsAll | OptionOf)) and in_scope(part):
                if part not in self._lowered:
                    self._lowered[part] = self._lower(part)
                return self._lowered[part]
            return None

        return replace_subexpressions(expr, replacement)

    def filter_chosen(self, condition: Chosen) -> None:
        """Repeat each row for only the states in which the condition is true."""
        domain, key = self._domains[condition.parameter], key_column(condition.parameter)
        if key not in self.table.refs and (states := domain.states_containing(self.lower(condition.value))):
            self.table = nodes.Explode(self.table, key, states)
        else:
            self._add_key(condition.parameter, self._join_members(condition, "inner"))

    def per_state(self, expr: Expr) -> Expr:
        """Partition the expression's windows by state, so that they do not mix the rows of different states."""

        def partitioned(part: Expr) -> Expr | None:
            return part.with_(per=(*self.keys.values(), *part.per)) if isinstance(part, nodes.Window) else None

        return replace_subexpressions(expr, partitioned)

    def result(self, names: Sequence[str]) -> Plan:
        """Return the table with only these columns and the key columns."""
        return select(self.table, {name: self.table.refs[name] for name in names} | self.keys)

    def _lower(self, part: Expr) -> Expr:
        match part:
            case Picked(parameter=parameter):
                self.add_states(parameter.options.parameters)
                key = self.table.refs.get(key_column(parameter))
                options = self._domains[parameter].option_table
                columns = self._join_on_option(options, "inner", key) if key else self._join(options, "inner")
                self._add_key(parameter, {key_column(parameter): columns[OPTION_COLUMN]})
                for name, type_ in parameter.options.fields:
                    self._lowered[Picked(parameter, name, type_)] = columns[option_column(parameter, name)]
                return self._lowered[part]
            case OptionOf():
                return self._option_position(part.value, part.parameter)
            case Chosen() if part.parameter.kind == "text":
                # A search is lifted only with its default as its one state.
                self.add_states([part.parameter])
                return matches_default(self.lower(part.value), part.parameter)
            case Chosen():
                self.add_states(part.parameter.parameters)
                return is_not_null(self._join_members(part, "left")[OPTION_COLUMN])
            case IsAll():
                self.add_states(part.parameter.parameters)
                members = self._domains[part.parameter].member_table
                columns = self._join_on_option(members, "left", integer(NO_OPTION))
                return is_not_null(columns[OPTION_COLUMN])
            case Cell() if self.table == ONE_ROW and has_one_row(part.table):
                # Once lifted, the subquery already has a row for each state.
                columns = self._join(self._lift(part.table), "inner")
                for parameter in in_dependency_order(part.table.parameters):
                    self._add_key(parameter, columns)
                return columns[part.table.fields[0].name]
            case Cell():
                self.add_states(part.table.parameters)
                return self._join(self._lift(part.table), "left")[part.table.fields[0].name]
        assert isinstance(part, InTable)
        value = self._as_column(part.value)
        self.add_states(part.table.parameters)
        candidates = self._lift(part.table)
        marked = derive(summarise(candidates, candidates.refs, {}), {OPTION_COLUMN: integer(0)})
        found = self._join(marked, "left", lambda columns: predicate("eq", value, columns[part.table.fields[0].name]))
        return is_not_null(found[OPTION_COLUMN])

    def _option_position(self, value: Expr, parameter: Parameter) -> Expr:
        column = self._as_column(value)
        self.add_states(parameter.options.parameters)
        first = option_column(parameter, parameter.options.fields[0].name)
        options = self._domains[parameter].option_table
        columns = self._join(options, "left", lambda columns: predicate("eq", column, columns[first]))
        return coalesce(columns[OPTION_COLUMN], integer(NO_OPTION))

    def _join_members(self, condition: Chosen, kind: JoinKind) -> dict[str, Expr]:
        option = self._option_position(condition.value, condition.parameter)
        return self._join_on_option(self._domains[condition.parameter].member_table, kind, option)

    def _join_on_option(self, other: Plan, kind: JoinKind, option: Expr) -> dict[str, Expr]:
        return self._join(other, kind, lambda columns: predicate("match", option, columns[OPTION_COLUMN]))

    def _as_column(self, value: Expr) -> Expr:
        lowered = self.lower(value)
        if isinstance(lowered, nodes.Ref):
            return lowered
        name = f"{HIDDEN_PREFIX}value {self.table.digest.hex()}"
        self.table = derive(self.table, {name: self.per_state(lowered)})
        return self.table.refs[name]

    def _join(self, other: Plan, kind: JoinKind, extra: _JoinCondition = lambda _: TRUE) -> dict[str, Expr]:
        self.table, columns = join_on_keys(self.table, other, kind, extra)
        return columns

    def _add_key(self, parameter: Parameter, columns: Mapping[str, Expr]) -> None:
        key = key_column(parameter)
        if key not in self.table.refs:
            self.table = derive(self.table, {key: columns[key]})
