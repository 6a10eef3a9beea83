"""Which options an input chooses before the reader does."""

from __future__ import annotations

from collections.abc import Sequence

from dmgen.errors import DmError, suggest
from dmgen.plan.display import as_text
from dmgen.plan.nodes import Parameter
from dmgen.plan.types import Record


def default_choice(parameter: Parameter, options: Sequence[Record]) -> Sequence[int]:
    """Options that differ from page to page may lack the default, and it is then All or the first."""
    fallback = [0] if parameter.kind == "one" and options else []
    if not parameter.default or not options:
        return fallback
    is_fixed = not parameter.options.parameters
    type_ = parameter.options.fields[0].type
    if parameter.kind == "span":
        start, end = parameter.default
        chosen = [place for place, (low, high) in enumerate(options) if start < high and low < end]
        if chosen and (options[chosen[0]][0] < start or end < options[chosen[-1]][1]):
            low, high = (as_text(bound, type_) for bound in (options[chosen[0]][0], options[chosen[-1]][1]))
            nearest = f"the nearest whole steps run from {low} up to {high}"
            raise DmError(f"The default of `{parameter.name}` cuts through a step.", hint=nearest)
        if not chosen and is_fixed:
            raise DmError(f"The default of `{parameter.name}` lies outside its values.")
        return chosen
    places = {option[0]: place for place, option in enumerate(options)}
    for value in parameter.default:
        if value not in places and is_fixed:
            hint = suggest(as_text(value, type_), (as_text(each, type_) for each in places), "options")
            raise DmError(f"The default `{as_text(value, type_)}` is not an option of `{parameter.name}`.", hint=hint)
    return sorted(places[value] for value in set(parameter.default) if value in places) or fallback
