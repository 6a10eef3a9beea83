"""The options of inputs and loops, which are queries too."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from dmgen.errors import DmError
from dmgen.plan.lifting.domain import Domain, Domains, all_states, in_dependency_order
from dmgen.plan.nodes import Parameter, Plan, Slice
from dmgen.steering.answer import ViewResult
from dmgen.steering.defaults import default_choice
from dmgen.steering.once import OnceCache
from dmgen.steering.strategy import require_enumerable

MAX_OPTIONS = 200_000


class ParameterDomains:
    """`answer` runs a plan over the given domains, and is told the name of the step."""

    def __init__(self, answer: Callable[[Plan, Domains, str], ViewResult]) -> None:
        self._run_plan = answer
        self._resolved: OnceCache[tuple[Domain, ViewResult]] = OnceCache()

    def domains(self, plan: Plan, *, at_defaults: bool = False) -> dict[Parameter, Domain]:
        """With `at_defaults`, each input has just one state, 0, which is its default."""
        return {each: self._resolve(each, at_defaults)[0] for each in in_dependency_order(plan.parameters)}

    def domain(self, parameter: Parameter) -> Domain:
        return self._resolve(parameter, False)[0]

    def options(self, parameter: Parameter) -> ViewResult:
        return self._resolve(parameter, False)[1]

    def _resolve(self, parameter: Parameter, at_defaults: bool) -> tuple[Domain, ViewResult]:
        def find() -> tuple[Domain, ViewResult]:
            parents = self.domains(parameter.options, at_defaults=at_defaults)
            if not at_defaults:
                require_enumerable(parameter.options, parents, f"The values of `{parameter.name}`")
            answer = self._run_plan(
                Slice(parameter.options, 0, MAX_OPTIONS + 1), parents, f"options of {parameter.name}"
            )
            options = {tuple(state.values()): answer.rows(state) for state in all_states(answer.parameters, parents)}
            if any(len(rows) > MAX_OPTIONS for rows in options.values()):
                raise DmError(f"`{parameter.name}` has more than the limit of {MAX_OPTIONS:,} values.")
            domain = Domain(parameter, options)
            return (fixed_at_default(domain) if at_defaults and parameter.is_input else domain), answer

        return self._resolved.get((parameter, at_defaults), find)


def fixed_at_default(domain: Domain) -> Domain:
    return Domain(domain.parameter, domain.options, partial(default_choice, domain.parameter))
