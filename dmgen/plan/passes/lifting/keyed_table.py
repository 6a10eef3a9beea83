"""A table with a key column for each of some parameters, and the joins that bring parameters into its rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from dmgen.plan.exprs import TRUE, all_of, coalesce, integer, is_null, predicate, replace_subexpressions
from dmgen.plan.nodes import (
    ONE_ROW,
    Aggregate,
    Cell,
    Chosen,
    Explode,
    Expr,
    InTable,
    IsAll,
    Join,
    JoinKind,
    Literal,
    OptionOf,
    Parameter,
    Picked,
    Plan,
    Project,
    Ref,
    Window,
)
from dmgen.plan.passes.lifting.domain import (
    NO_OPTION,
    OPTION_COLUMN,
    STATE_PREFIX,
    Domains,
    in_dependency_order,
    key_column,
    option_column,
)
from dmgen.plan.steps import HIDDEN_PREFIX, derive, select, summarise, with_disjoint_names


def key_names(table: Plan) -> list[str]:
    return sorted(name for name in table.refs if name.startswith(STATE_PREFIX))


def join_on_keys(
    left: Plan, right: Plan, kind: JoinKind, also: Callable[[Mapping[str, Expr]], Expr] = lambda _: TRUE
) -> tuple[Plan, dict[str, Expr]]:
    """Join rows of the same state. It gives the right side's columns by their old names."""
    apart, cells = with_disjoint_names(right, left)
    same_state = (predicate("match", left.refs[key], cells[key]) for key in key_names(right) if key in left.refs)
    condition = all_of([*same_state, also(cells)])
    if left == ONE_ROW and kind == "inner" and condition == TRUE:
        return select(apart, {name: Literal(None, type_) for name, type_ in left.fields} | apart.refs), cells
    return Join(left, apart, kind, condition), cells


def _has_one_row(table: Plan) -> bool:
    if isinstance(table, Project):
        return _has_one_row(table.input)
    return isinstance(table, Aggregate) and not table.keys


class KeyedTable:
    """It grows as expressions are lowered: `table` gains the columns that they now read in place of parameters."""

    def __init__(self, table: Plan, domains: Domains, lift: Callable[[Plan], Plan]) -> None:
        self.table = table
        self._domains = domains
        self._lift = lift
        self._lowered: dict[Expr, Expr] = {}

    @property
    def keys(self) -> dict[str, Expr]:
        return {name: self.table.refs[name] for name in key_names(self.table)}

    def add_states(self, parameters: Iterable[Parameter]) -> None:
        """Repeat each row for each state of the parameters that have no key here yet."""
        for parameter in in_dependency_order(parameters):
            if key_column(parameter) not in self.table.refs:
                self._add_key(parameter, self._join(self._domains[parameter].state_table, "inner"))

    def lower(self, expr: Expr, reachable: Callable[[Expr], bool] = lambda _: True) -> Expr:
        def replacement(part: Expr) -> Expr | None:
            if not part.needs_lifting:
                return part
            is_asking = isinstance(part, Cell | InTable) and part.table.parameters
            if (is_asking or isinstance(part, Picked | Chosen | IsAll | OptionOf)) and reachable(part):
                if part not in self._lowered:
                    self._lowered[part] = self._lower(part)
                return self._lowered[part]
            return None

        return replace_subexpressions(expr, replacement)

    def filter_chosen(self, condition: Chosen) -> None:
        """Repeat each row for just the states that hold it."""
        domain, key = self._domains[condition.parameter], key_column(condition.parameter)
        if key not in self.table.refs and (states := domain.states_containing(self.lower(condition.value))):
            self.table = Explode(self.table, key, states)
        else:
            self._add_key(condition.parameter, self._members(condition, "inner"))

    def per_state(self, expr: Expr) -> Expr:
        """Windows must not reach across states."""

        def partitioned(part: Expr) -> Expr | None:
            return part.with_(per=(*self.keys.values(), *part.per)) if isinstance(part, Window) else None

        return replace_subexpressions(expr, partitioned)

    def result(self, names: Sequence[str]) -> Plan:
        return select(self.table, {name: self.table.refs[name] for name in names} | self.keys)

    def _lower(self, part: Expr) -> Expr:
        match part:
            case Picked(parameter=parameter):
                self.add_states(parameter.options.parameters)
                key = self.table.refs.get(key_column(parameter))
                options = self._domains[parameter].option_table
                cells = self._join(
                    options, "inner", lambda cells: predicate("match", key, cells[OPTION_COLUMN]) if key else TRUE
                )
                self._add_key(parameter, {key_column(parameter): cells[OPTION_COLUMN]})
                for name, type_ in parameter.options.fields:
                    self._lowered[Picked(parameter, name, type_)] = cells[option_column(parameter, name)]
                return self._lowered[part]
            case OptionOf():
                return self._option(part.value, part.parameter)
            case Chosen():
                self.add_states(part.parameter.parameters)
                return predicate("not", is_null(self._members(part, "left")[OPTION_COLUMN]))
            case IsAll():
                self.add_states(part.parameter.parameters)
                members = self._domains[part.parameter].member_table
                cells = self._join(
                    members, "left", lambda cells: predicate("match", integer(NO_OPTION), cells[OPTION_COLUMN])
                )
                return predicate("not", is_null(cells[OPTION_COLUMN]))
            case Cell() if self.table == ONE_ROW and _has_one_row(part.table):
                # Lifted, it has a row for each state already.
                cells = self._join(self._lift(part.table), "inner")
                for parameter in in_dependency_order(part.table.parameters):
                    self._add_key(parameter, cells)
                return cells[part.table.fields[0].name]
            case Cell():
                self.add_states(part.table.parameters)
                return self._join(self._lift(part.table), "left")[part.table.fields[0].name]
        assert isinstance(part, InTable)
        value = self._as_column(part.value)
        self.add_states(part.table.parameters)
        candidates = self._lift(part.table)
        marked = derive(summarise(candidates, candidates.refs, {}), {OPTION_COLUMN: integer(0)})
        found = self._join(marked, "left", lambda cells: predicate("eq", value, cells[part.table.fields[0].name]))
        return predicate("not", is_null(found[OPTION_COLUMN]))

    def _option(self, value: Expr, parameter: Parameter) -> Expr:
        column = self._as_column(value)
        self.add_states(parameter.options.parameters)
        first = option_column(parameter, parameter.options.fields[0].name)
        cells = self._join(
            self._domains[parameter].option_table, "left", lambda cells: predicate("eq", column, cells[first])
        )
        return coalesce(cells[OPTION_COLUMN], integer(NO_OPTION))

    def _members(self, condition: Chosen, kind: JoinKind) -> dict[str, Expr]:
        option = self._option(condition.value, condition.parameter)
        members = self._domains[condition.parameter].member_table
        return self._join(members, kind, lambda cells: predicate("match", option, cells[OPTION_COLUMN]))

    def _as_column(self, value: Expr) -> Expr:
        lowered = self.lower(value)
        if isinstance(lowered, Ref):
            return lowered
        name = f"{HIDDEN_PREFIX}value {self.table.digest.hex()}"
        self.table = derive(self.table, {name: self.per_state(lowered)})
        return self.table.refs[name]

    def _join(
        self, other: Plan, kind: JoinKind, also: Callable[[Mapping[str, Expr]], Expr] = lambda _: TRUE
    ) -> dict[str, Expr]:
        self.table, cells = join_on_keys(self.table, other, kind, also)
        return cells

    def _add_key(self, parameter: Parameter, cells: Mapping[str, Expr]) -> None:
        key = key_column(parameter)
        if key not in self.table.refs:
            self.table = derive(self.table, {key: cells[key]})
