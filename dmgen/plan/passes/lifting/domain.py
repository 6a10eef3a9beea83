"""The options and states of parameters, as small tables that plans can join."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

from dmgen.plan.exprs import case, predicate
from dmgen.plan.nodes import Expr, InlineRows, Literal, Parameter, Plan, Values
from dmgen.plan.states import state_choices, state_number
from dmgen.plan.steps import HIDDEN_PREFIX
from dmgen.plan.types import INT, Field, Record, list_of

StateNumbers = tuple[int, ...]
# The position of a value that is none of the options. Only All holds it.
NO_OPTION = -1
OPTION_COLUMN = HIDDEN_PREFIX + "option"
STATE_PREFIX = HIDDEN_PREFIX + "state "
_MAX_INLINE_OPTIONS = 12


def in_dependency_order(parameters: Iterable[Parameter]) -> tuple[Parameter, ...]:
    """Each after those that its options depend on, and otherwise in an order that no data changes."""
    return tuple(sorted(parameters, key=lambda each: (len(each.parameters), each.is_input, each.name, each.nesting)))


def key_column(parameter: Parameter) -> str:
    return STATE_PREFIX + parameter.digest.hex()


def option_column(parameter: Parameter, column: str) -> str:
    return f"{OPTION_COLUMN} {parameter.digest.hex()} {column}"


class Domain:
    """`options` has an entry for each state of the parameters that they depend on, its `parents`.

    With `held_at`, the parameter has a single state, 0, which chooses the options that it gives.
    """

    def __init__(
        self,
        parameter: Parameter,
        options: Mapping[StateNumbers, Sequence[Record]],
        held_at: Callable[[Sequence[Record]], Sequence[int]] | None = None,
    ) -> None:
        self.parameter = parameter
        self.parents = in_dependency_order(parameter.options.parameters)
        self.options = options
        self._fixed_choice = held_at

    def options_in(self, state: Mapping[Parameter, int]) -> Sequence[Record]:
        return self.options.get(tuple(state[parent] for parent in self.parents), ())

    def choices(self, options: Sequence[Record]) -> list[tuple[int, Sequence[int]]]:
        """Each state's number, and the options that it chooses."""
        if self._fixed_choice:
            return [(0, self._fixed_choice(options))]
        kind = self.parameter.kind
        return [(state_number(kind, chosen), chosen) for chosen in state_choices(kind, len(options))]

    def states_containing(self, value: Expr) -> Expr | None:
        """The list of the states that hold a value, where they are so few that this beats joining two tables."""
        options = self.options.get((), ())
        if (
            self.parents
            or len(options) > _MAX_INLINE_OPTIONS
            or len(states := self.choices(options)) > _MAX_INLINE_OPTIONS + 1
        ):
            return None

        def holding(option: int) -> Expr:
            return Literal([state for state, chosen in states if not chosen or option in chosen], list_of(INT))

        type_ = self.parameter.options.fields[0].type
        branches = [
            (predicate("eq", value, Literal(row[0], type_)), holding(place)) for place, row in enumerate(options)
        ]
        return case(branches, holding(NO_OPTION))

    @cached_property
    def option_table(self) -> Plan:
        """The parents' keys, OPTION, and each column of the options."""
        fields = [Field(option_column(self.parameter, name), type_) for name, type_ in self.parameter.options.fields]
        rows = (
            (*key, place, *row)
            for key, options in self.options.items()
            for place, row in enumerate(self._in_state_order(options))
        )
        return self._table([Field(OPTION_COLUMN, INT), *fields], rows)

    @cached_property
    def state_table(self) -> Plan:
        """The parents' keys and its own."""
        rows = ((*key, state) for key, options in self.options.items() for state, _ in self.choices(options))
        return self._table([Field(key_column(self.parameter), INT)], rows)

    @cached_property
    def member_table(self) -> Plan:
        """The parents' keys, its own, and each OPTION that the state holds."""
        rows = (
            (*key, state, option)
            for key, options in self.options.items()
            for state, chosen in self.choices(options)
            for option in chosen or range(NO_OPTION, len(options))
        )
        return self._table([Field(key_column(self.parameter), INT), Field(OPTION_COLUMN, INT)], rows)

    def _in_state_order(self, options: Sequence[Record]) -> Sequence[Record]:
        """A plain value is looked up by its state's number, so one that is held has only its chosen option."""
        if self._fixed_choice and self.parameter.kind == "one":
            return [options[place] for place in self._fixed_choice(options)]
        return options

    def _table(self, fields: Sequence[Field], rows: Iterable[Record]) -> Plan:
        return Values((*(Field(key_column(parent), INT) for parent in self.parents), *fields), InlineRows(rows))


Domains = Mapping[Parameter, Domain]


def all_states(parameters: Sequence[Parameter], domains: Domains) -> list[dict[Parameter, int]]:
    states: list[dict[Parameter, int]] = [{}]
    for parameter in parameters:
        domain = domains[parameter]
        states = [
            known | {parameter: state} for known in states for state, _ in domain.choices(domain.options_in(known))
        ]
    return states
