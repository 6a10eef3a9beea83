"""Finds the options and defaults of inputs and loop variables. Their options are the results of queries too."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from dmgen.errors import DmError, ResultTooLarge, suggest
from dmgen.graph.result import ViewResult
from dmgen.graph.strategy import precomputed_strategy, require_enumerable
from dmgen.plan.nodes import Parameter, Plan, Slice
from dmgen.plan.passes.lifting.domain import UNLISTED, Domain, Domains, all_states, in_dependency_order
from dmgen.plan.types import Record
from dmgen.plan.value_format import as_text
from dmgen.threads import OnceCache

MAX_OPTIONS = 200_000


class ParameterDomains:
    """Computes and caches the domain of each parameter. `run_plan` takes a plan, its domains and a step name."""

    def __init__(self, run_plan: Callable[[Plan, Domains, str], ViewResult]) -> None:
        self._run_plan = run_plan
        self._resolved = OnceCache()

    def domains(self, plan: Plan, at_defaults: frozenset[Parameter] = frozenset()) -> dict[Parameter, Domain]:
        """Return the domain of each of the plan's parameters. The only state of an input in `at_defaults` is 0."""
        return {each: self._resolve(each, at_defaults)[0] for each in in_dependency_order(plan.parameters)}

    def domain(self, parameter: Parameter) -> Domain:
        return self._resolve(parameter)[0]

    def options(self, parameter: Parameter) -> ViewResult | None:
        """Return the options in each state of their parents, or None if those have too many states."""
        return self._resolve(parameter)[1]

    def _resolve(
        self, parameter: Parameter, at_defaults: frozenset[Parameter] = frozenset()
    ) -> tuple[Domain, ViewResult | None]:
        at_defaults &= parameter.parameters

        def compute() -> tuple[Domain, ViewResult | None]:
            if parameter in at_defaults:
                domain, found = self._resolve(parameter, at_defaults - {parameter})
                return fixed_at_default(domain), found
            parents = self.domains(parameter.options, at_defaults)
            if not at_defaults and parameter.is_input and not precomputed_strategy(parameter.options, parents):
                return Domain(parameter, UNLISTED), None
            if not at_defaults:
                require_enumerable(parameter.options, parents, f"The values of `{parameter.name}`")
            first_options = Slice(parameter.options, 0, MAX_OPTIONS + 1)
            result = self._run_plan(first_options, parents, f"options of {parameter.name}")
            options = {tuple(state.values()): result.rows(state) for state in all_states(result.parameters, parents)}
            if any(len(rows) > MAX_OPTIONS for rows in options.values()):
                raise ResultTooLarge(f"`{parameter.name}` has more than the limit of {MAX_OPTIONS:,} values.")
            return Domain(parameter, options), result

        return self._resolved.get((parameter, at_defaults), compute)


def default_choice(parameter: Parameter, options: Sequence[Record]) -> Sequence[int]:
    """Return the positions of the options that an input selects when the page opens.

    Options that differ between pages may lack the default. The input then starts at All or at its first option.
    """
    fallback = [0] if parameter.kind == "one" and options else []
    if not parameter.default or not options:
        return fallback
    is_fixed = not parameter.options.parameters
    type_ = parameter.options.fields[0].type
    if parameter.kind == "span" and len(parameter.default) == 1:
        preset = list(parameter.options.refs).index(parameter.default[0])
        return [index for index, option in enumerate(options) if option[preset]]
    if parameter.kind == "span":
        start, end = parameter.default
        chosen = [index for index, (low, high, *_) in enumerate(options) if start < high and low < end]
        if chosen and (options[chosen[0]][0] < start or end < options[chosen[-1]][1]):
            low, high = (as_text(bound, type_) for bound in (options[chosen[0]][0], options[chosen[-1]][1]))
            nearest = f"the nearest whole steps run from {low} up to {high}"
            raise DmError(f"The default of `{parameter.name}` cuts through a step.", hint=nearest)
        if not chosen and is_fixed:
            raise DmError(f"The default of `{parameter.name}` lies outside its values.")
        return chosen
    indexes = {option[0]: index for index, option in enumerate(options)}
    for value in parameter.default:
        if value not in indexes and is_fixed and parameter.step:
            nearest = as_text(min(indexes, key=lambda each: abs(each - value)), type_)
            raise DmError(
                f"The default of `{parameter.name}` is not one of its steps.", hint=f"the nearest is {nearest}"
            )
        if value not in indexes and is_fixed:
            hint = suggest(as_text(value, type_), (as_text(each, type_) for each in indexes), "options")
            raise DmError(f"The default `{as_text(value, type_)}` is not an option of `{parameter.name}`.", hint=hint)
    return sorted(indexes[value] for value in set(parameter.default) if value in indexes) or fallback


def fixed_at_default(domain: Domain) -> Domain:
    """Return the domain with a single state, which is the input's default."""
    return Domain(domain.parameter, domain.options, partial(default_choice, domain.parameter))
