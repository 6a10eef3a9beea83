"""Represents the options and states of parameters as small tables that plans can join."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

from dmgen.plan.exprs import case, predicate
from dmgen.plan.nodes import Expr, InlineRows, Literal, Parameter, Plan, Values
from dmgen.plan.states import state_choices, state_number
from dmgen.plan.steps import HIDDEN_PREFIX
from dmgen.plan.types import INT, Field, Record, list_of

StateNumbers = tuple[int, ...]
# The position of a value that is not among the options. Only All matches it.
NO_OPTION = -1
OPTION_COLUMN = HIDDEN_PREFIX + "option"
STATE_PREFIX = HIDDEN_PREFIX + "state "
UNLISTED: Mapping[StateNumbers, Sequence[Record]] = {}
_MAX_INLINE_OPTIONS = 12


def in_dependency_order(parameters: Iterable[Parameter]) -> tuple[Parameter, ...]:
    """Sort parameters so that each follows those that its options depend on. No data affects the order."""
    return tuple(sorted(parameters, key=lambda each: (len(each.parameters), each.is_input, each.name, each.nesting)))


def key_projection(
    parameters: Sequence[Parameter], wanted: Sequence[Parameter]
) -> Callable[[StateNumbers], StateNumbers]:
    """Return a function that reduces a key over `parameters` to one over `wanted`."""
    positions = [parameters.index(each) for each in wanted]
    return lambda key: tuple([key[position] for position in positions])


def key_column(parameter: Parameter) -> str:
    """Return the name of the column that holds the parameter's state number in a lifted plan."""
    return STATE_PREFIX + parameter.digest.hex()


def option_column(parameter: Parameter, column: str) -> str:
    return f"{OPTION_COLUMN} {parameter.digest.hex()} {column}"


class Domain:
    """The options and states of one parameter.

    `options` has an entry for each combination of states of the `parents`, the parameters that the options depend on.
    With `fixed_choice`, the parameter has a single state, 0, which chooses the options that this function returns.
    """

    def __init__(
        self,
        parameter: Parameter,
        options: Mapping[StateNumbers, Sequence[Record]],
        fixed_choice: Callable[[Sequence[Record]], Sequence[int]] | None = None,
    ) -> None:
        self.parameter = parameter
        self.parents = in_dependency_order(parameter.options.parameters)
        self.options = options
        self._fixed_choice = fixed_choice

    @property
    def is_listed(self) -> bool:
        """Whether the build has the options. If their parents have too many states, only the page computes them."""
        return self.options is not UNLISTED

    @cached_property
    def max_options(self) -> int:
        return max(map(len, self.options.values()), default=0)

    def options_in(self, state: Mapping[Parameter, int]) -> Sequence[Record]:
        return self.options.get(tuple(state[parent] for parent in self.parents), ())

    def choices(self, options: Sequence[Record]) -> list[tuple[int, Sequence[int]]]:
        """Return each state's number, and the options that it chooses."""
        if self._fixed_choice:
            return [(0, self._fixed_choice(options))]
        kind = self.parameter.kind
        return [(state_number(kind, chosen), chosen) for chosen in state_choices(kind, len(options))]

    def states_containing(self, value: Expr) -> Expr | None:
        """Return an expression that lists the states that match a value, if they are so few that it beats a join."""
        options = self.options.get((), ())
        if self.parents or len(options) > _MAX_INLINE_OPTIONS:
            return None
        if len(states := self.choices(options)) > _MAX_INLINE_OPTIONS + 1:
            return None

        def states_of(option: int) -> Expr:
            return Literal([state for state, chosen in states if not chosen or option in chosen], list_of(INT))

        type_ = self.parameter.options.fields[0].type
        branches = [(predicate("eq", value, Literal(row[0], type_)), states_of(n)) for n, row in enumerate(options)]
        return case(branches, states_of(NO_OPTION))

    @cached_property
    def option_table(self) -> Plan:
        """A row for each option: the parents' states, the option's position, and its columns."""
        fields = [Field(option_column(self.parameter, name), type_) for name, type_ in self.parameter.options.fields]
        rows = (
            (*key, index, *row)
            for key, options in self.options.items()
            for index, row in enumerate(self._in_state_order(options))
        )
        return self._table([Field(OPTION_COLUMN, INT), *fields], rows)

    @cached_property
    def state_table(self) -> Plan:
        """A row for each state: the parents' states, and the state itself."""
        rows = ((*key, state) for key, options in self.options.items() for state, _ in self.choices(options))
        return self._table([Field(key_column(self.parameter), INT)], rows)

    @cached_property
    def member_table(self) -> Plan:
        """A row for each option that each state matches: the parents' states, the state, and the option's position."""
        rows = (
            (*key, state, option)
            for key, options in self.options.items()
            for state, chosen in self.choices(options)
            for option in chosen or range(NO_OPTION, len(options))
        )
        return self._table([Field(key_column(self.parameter), INT), Field(OPTION_COLUMN, INT)], rows)

    def _in_state_order(self, options: Sequence[Record]) -> Sequence[Record]:
        """Return the options so that a single choice's state number is its position, even if the choice is fixed."""
        if self._fixed_choice and self.parameter.kind == "one":
            return [options[index] for index in self._fixed_choice(options)]
        return options

    def _table(self, fields: Sequence[Field], rows: Iterable[Record]) -> Plan:
        return Values((*(Field(key_column(parent), INT) for parent in self.parents), *fields), InlineRows(rows))


Domains = Mapping[Parameter, Domain]


def all_states(parameters: Sequence[Parameter], domains: Domains) -> list[dict[Parameter, int]]:
    """Return every combination of states of the parameters, which must be in dependency order."""
    states: list[dict[Parameter, int]] = [{}]
    for parameter in parameters:
        domain = domains[parameter]
        states = [
            known | {parameter: state} for known in states for state, _ in domain.choices(domain.options_in(known))
        ]
    return states
