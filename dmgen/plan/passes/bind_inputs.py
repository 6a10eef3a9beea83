"""Replaces inputs with one choice each, so that a query for that state needs no table of states."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from dmgen.plan.exprs import FALSE, TRUE, all_of, any_of, conjuncts, is_null, predicate
from dmgen.plan.nodes import Chosen, Expr, Filter, IsAll, Literal, Parameter, Picked, Plan
from dmgen.plan.steps import where
from dmgen.plan.text_search import default_text, matches_default
from dmgen.plan.tree import Node, rewrite
from dmgen.plan.types import Record


def bind_inputs(plan: Plan, choices: Mapping[Parameter, Sequence[Record]]) -> Plan:
    """Return the plan with these options chosen. No options means All."""

    def replacement(part: Node) -> Node | None:
        if isinstance(part, Parameter) or part.parameters.isdisjoint(choices):
            return part
        match part:
            case Filter():
                terms = (rewrite(term, replacement) for term in conjuncts(part.condition))
                return where(rewrite(part.input, replacement), all_of(terms))
            case IsAll() if part.parameter in choices:
                return FALSE if choices[part.parameter] else TRUE
            case Picked() if part.parameter in choices and part.parameter.kind == "text":
                return default_text(part.parameter)
            case Picked() if part.parameter in choices:
                [option] = choices[part.parameter]
                return Literal(option[list(part.parameter.options.refs).index(part.column)], part.type)
            case Chosen() if part.parameter in choices:
                return _is_among(rewrite(part.value, replacement), part.parameter, choices[part.parameter])
        return None

    return rewrite(plan, replacement)


def _is_among(value: Expr, parameter: Parameter, options: Sequence[Record]) -> Expr:
    if not options:
        return TRUE
    if parameter.kind == "text":
        return matches_default(value, parameter)
    type_ = parameter.options.fields[0].type
    starts = [Literal(first, type_) for first, *_ in options if first is not None]
    if parameter.kind == "span":
        return all_of([predicate("ge", value, starts[0]), predicate("le", value, starts[-1])])
    return any_of(
        [
            predicate("one_of", value, *starts) if starts else FALSE,
            is_null(value) if len(starts) < len(options) else FALSE,
        ]
    )
