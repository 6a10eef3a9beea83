"""What a column's name suggests about its numbers."""

from __future__ import annotations

import re

# Integers in a column with such a name are identifiers or years, so they get no digit groups.
_IDENTIFIER_NAME = re.compile(
    r"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:id|year|yr|zip|zipcode|postcode|fips|code|port|no|number|key|phone|sku|isbn)$"
)
_RATE_NAME = re.compile(
    r"%|(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))"
    r"(?i:avg|average|mean|median|rate|ratio|pct|percent|percentage|per|rank"
    r"|unit[ _]?price|age|lat|lon|latitude|longitude)"
    r"(?![a-z])"
    # A slash means "per", except in a date, in "w/ tax" and between opposites such as "profit/loss".
    r"|(?i:(?<!\bw)/ ?(?!\(?(?:loss|debit|credit|out|decrease)(?:e?s)?\b)[^\W\d_])"
)


def is_identifier_column(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.search(name))


def may_add_up(name: str) -> bool:
    """Return whether a name is neither that of an identifier nor that of a rate, an average or the like."""
    return not (is_identifier_column(name) or _RATE_NAME.search(name))
