"""Checks a program's `strftime` pattern, and spells out the codes that are short for others."""

from __future__ import annotations

import re

from dmgen.language.argument import Argument
from dmgen.plan.iso_weeks import mismatched_year

# The codes that a page can write, those that `Format` can, and those that `ToDate` and `ToTime` can read.
_PAGE_CODES = "YyGgqmbBVUWdjaAuwHIpMSf%"
_TEXT_CODES = _PAGE_CODES + "CPszZ"
_PARSED_CODES = "YyGmbBVdjaAuHIpMSfzZ%"

_CODE = r"%(-?)(.?)"
_SHORTHANDS = {
    "F": "%Y-%m-%d",
    "D": "%m/%d/%y",
    "T": "%H:%M:%S",
    "X": "%H:%M:%S",
    "R": "%H:%M",
    "r": "%I:%M:%S %p",
    "h": "%b",
    "e": "%-d",
    "k": "%-H",
    "l": "%-I",
    "n": "\n",
    "t": "\t",
}
_UNITS_BY_CODES = {
    "Yy": "year",
    "Gg": "iso year",
    "V": "week",
    "q": "quarter",
    "mbB": "month",
    "d": "day",
    "j": "dayofyear",
}


def _date_pattern(argument: Argument, known: str) -> str:
    """Return the argument's pattern in only the `known` codes."""
    written = argument.string()

    def spelled_out(code: re.Match[str]) -> str:
        if code[2] in ("x", "c") and known != _PARSED_CODES:
            return argument.call.host.locale()["patterns"]["day" if code[2] == "x" else "instant"]
        return _SHORTHANDS.get(code[2], code[0])

    pattern = re.sub(_CODE, spelled_out, written)
    codes = _codes_in(pattern)
    if not codes or not all(code and code in known for code in codes):
        hint = f'write codes such as "%F" or "%d/%m/%Y"; they are {" ".join(f"%{code}" for code in known)}'
        raise argument.error(f'"{written}" is not a date format.', hint)
    match mismatched_year(_units_in(pattern)):
        case "year":
            message = f'"{written}" pairs a calendar year with an ISO week, which is wrong around New Year.'
            raise argument.error(message, 'write `%G` for the "iso year", which the week belongs to')
        case "iso year":
            message = f'"{written}" pairs an ISO year with a calendar date, which is wrong around New Year.'
            raise argument.error(message, "write `%Y` for the calendar year")
    return pattern


def _codes_in(pattern: str) -> list[str]:
    return [code for _, code in re.findall(_CODE, pattern)]


def _units_in(pattern: str) -> set[str]:
    """Return the parts of the calendar that a pattern shows, by the names that `Part` gives them."""
    return {unit for codes, unit in _UNITS_BY_CODES.items() if set(codes) & set(_codes_in(pattern))}
