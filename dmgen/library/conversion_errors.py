"""The errors for a value that `ToNumber`, `ToDate` or `ToTime` cannot read.

A hint offers `otherwise = null` as the fix only when no failing value has a digit, as it would else drop real data.
"""

from __future__ import annotations

import json
import re

from dmgen.errors import DmError
from dmgen.language.argument import Argument
from dmgen.language.call import Call
from dmgen.plan.conversion_checks import StrictConversion
from dmgen.plan.nodes import Expr
from dmgen.plan.zone_names import AMBIGUOUS_ZONES

_MAX_QUOTE_LENGTH = 80
_NO_VALUE_HINT = (
    "if such a text stands for no value, add `otherwise = null`; or leave those rows out with `Where` first"
)


def _strict_number(call: Call, source: Expr) -> StrictConversion:
    name, span, doubt = call.name, call.span, source.type.ambiguity

    def error(first: str, with_digit: str | None) -> DmError:
        hint = _NO_VALUE_HINT
        if with_digit:
            hint = (
                f"`otherwise = null` would drop values such as {_quoted(with_digit)}, so rewrite them as in -1234.50; "
                "a source's `types` and `decimal` settings can read currencies, percentages and decimal commas"
            )
        found = DmError(f"`{name}` cannot read {_quoted(first)} as a number.", span, hint)
        found.context += [doubt.message] if doubt else []
        return found

    return StrictConversion(error)


def _strict_datetime(call: Call, source: Expr, format_: Argument | None) -> StrictConversion:
    name, span, pattern = call.name, call.span, format_ and format_.string()
    wanted = "a date" if name == "ToDate" else "a time"

    def error(first: str, with_digit: str | None) -> DmError:
        if source.type.is_number and not pattern:
            message = f"`{name}` cannot read {first} as seconds since 1970, as it lies outside the years 1 to 9999."
            return DmError(message, span, "divide milliseconds by 1000, and microseconds by 1000000")
        message = f"`{name}` cannot read {_quoted(first)} as {wanted}"
        if zone := next((word for word in re.findall(r"[A-Z]+", first.upper()) if word in AMBIGUOUS_ZONES), None):
            meanings = ", ".join(f'"UTC{offset}" for {place}' for place, offset in AMBIGUOUS_ZONES[zone].items())
            hint = f'`Replace` "{zone}" with the offset that is meant: {meanings}'
            return DmError(f"{message}: the zone {zone} is ambiguous.", span, hint)
        hint = _NO_VALUE_HINT
        if with_digit:
            fix = f'read another format with `otherwise = {name}(text, "...")`' if pattern else "give its format"
            hint = f"`otherwise = null` would drop values such as {_quoted(with_digit)}; correct them, or {fix}"
            hint += "" if pattern else ', such as "%d/%m/%Y" or "%m/%d/%Y"'
            if pattern and "%y" in pattern:
                hint += "; a year from 40 to 68 needs its century put into the text, and `%Y`"
        return DmError(message + (f' in the format "{pattern}".' if pattern else " in ISO form."), span, hint)

    return StrictConversion(error)


def _quoted(text: str) -> str:
    """Return the text in quotes, shortened, and with escapes for the characters that do not print."""
    shortened = text if len(text) <= _MAX_QUOTE_LENGTH else f"{text[:_MAX_QUOTE_LENGTH]}…"
    return json.dumps(shortened, ensure_ascii=not shortened.isprintable())
