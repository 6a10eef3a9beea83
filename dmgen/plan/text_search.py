"""What the text of a `Search` matches. templates/scripts/query/expressions.js does the same for typed text."""

from __future__ import annotations

from dmgen.plan.exprs import TRUE, predicate, text
from dmgen.plan.nodes import Apply, Expr, Parameter
from dmgen.plan.types import TEXT

MAX_SEARCH_LENGTH = 200
# Implementations of lower case differ in the Greek final sigma, and in whether the Turkish capital I keeps its dot.
_EQUAL_LETTERS = {"\u03c2": "\u03c3", "i\u0307": "i"}


def default_text(search: Parameter) -> Expr:
    return text(search.default[0] if search.default else "")


def matches_default(value: Expr, search: Parameter) -> Expr:
    """Test whether a value contains a search's default, which is the only text that the build knows."""
    return predicate("contains", _folded(value), _folded(default_text(search))) if search.default else TRUE


def _folded(value: Expr) -> Expr:
    value = Apply("lower", (value,), TEXT)
    for old, new in _EQUAL_LETTERS.items():
        value = Apply("replace", (value, text(old), text(new)), TEXT)
    return value
