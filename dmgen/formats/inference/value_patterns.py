"""Classifies strings by the pattern that they match. No value matches two, and one that matches none is text."""

from __future__ import annotations

import re
from functools import cache
from itertools import chain
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.formats.arrays import Mask, byte_lengths, filter_by, first_two_bytes, matches, to_mask
from dmgen.formats.inference.annotations import ANNOTATED_PATTERNS, NOT_AVAILABLE
from dmgen.formats.inference.dates import DATE_PATTERNS, SHORT_DATE
from dmgen.formats.inference.numbers import LETTERED_CURRENCY, NUMBER_PATTERNS, PLAIN_NUMBER_PATTERNS

# MySQL's date for "none".
_ZERO_DATE = r"0000-00-00(?:[ T]00:00:00(?:\.0+)?)?"
# Markers for a missing number or date. In a column of text they are ordinary text.
NULL_MARKER = (
    r"(?i:na|n/a|n\.a\.|nan|-nan|null|none|nil|nat|<na>)|\\N|[-–—]|--|\.{1,3}|…|\*{3,}|[$£€] *-"
    r"|#(?:N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)"
    f"|{_ZERO_DATE}|{NOT_AVAILABLE}"
)

VALUE_PATTERNS = {
    "blank": "",
    "marker": NULL_MARKER,
    "bool": "(?i:true|false)",
    **NUMBER_PATTERNS,
    **{name: re.sub(r"\(\?P<\w+>", "(?:", pattern) for name, pattern in DATE_PATTERNS.items()},
    "short date": SHORT_DATE,
    **ANNOTATED_PATTERNS,
}
_ANY_PATTERN = "|".join(VALUE_PATTERNS.values())
# The full patterns take milliseconds to compile and are slow to match, so two shortcuts classify most values: subsets
# that cover the common values, and the ways in which anything other than text can start.
_QUICK_PATTERNS = {
    **PLAIN_NUMBER_PATTERNS,
    "iso": "[12][0-9]{3}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}:[0-9]{2}Z?)?",
}
_MONTHS_AND_WEEKDAYS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun"
_KEYWORDS = "n/a|n.a.|na|nan|nat|null|none|nil|true|false|inf|infinity"
_NAMED_DATE_START = rf"(?:{_MONTHS_AND_WEEKDAYS})[a-z]*[-./, ]+(?:[a-z]+[-./ ]+)?[0-9]"
_NON_TEXT_START = rf"[^A-Za-z]|[xX]?$|{LETTERED_CURRENCY}|(?i:(?:{_KEYWORDS})$|{_NAMED_DATE_START})"

CellKind = Literal["blank", "word", "number", "date", "bool"]


def pattern_of(value: str) -> str:
    """Return the name of the pattern that the value matches, or "text"."""
    if not _compiled(_NON_TEXT_START).match(value):
        return "text"
    patterns = chain(_QUICK_PATTERNS.items(), VALUE_PATTERNS.items())
    return next((name for name, pattern in patterns if _compiled(pattern).fullmatch(value)), "text")


def match_first_pattern(values: pa.Array) -> tuple[str, Mask]:
    """Return the name of the first value's pattern, and a mask of values that share it.

    The mask always includes the first value. It may miss values that only the full pattern matches.
    """
    first = values[0].as_py()
    name = pattern_of(first)
    if name == "text":
        mask = _word_starts()[first_two_bytes(values)]
        for pattern in (f"^(?:{_NON_TEXT_START})", f"^(?:{_ANY_PATTERN})$"):
            if not mask.all():
                mask[~mask] = ~to_mask(pc.match_substring_regex(filter_by(values, ~mask), pattern))
    elif name == "whole" and first.isdigit():
        is_unpadded = (first_two_bytes(values) & 0xFF != ord("0")) | (byte_lengths(values) == 1)
        mask = to_mask(pc.ascii_is_decimal(values)) & is_unpadded
    else:
        is_common = name in _QUICK_PATTERNS and _compiled(_QUICK_PATTERNS[name]).fullmatch(first)
        mask = matches(values, _QUICK_PATTERNS[name] if is_common else VALUE_PATTERNS[name])
        if name == "iso" and not is_common:
            mask = mask & ~matches(values, _ZERO_DATE)
    # Python and Arrow fold the case of a few letters differently.
    return (name, mask) if mask[0] else ("text", to_mask(pc.equal(values, values[0])))


def cell_kind(value: str | None) -> CellKind:
    """Classify a cell roughly, which is enough to distinguish a header or a footnote from data."""
    name = pattern_of(value or "")
    # A flagged figure looks like a name such as `5 m`, so it is evidence of neither.
    if name in ("blank", "marker", "flagged", "below one"):
        return "blank"
    if name in NUMBER_PATTERNS:
        return "number"
    return "word" if name in ("text", "withheld") else "bool" if name == "bool" else "date"


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


@cache
def _word_starts() -> Mask:
    """Return a lookup table that says, for a value's first two bytes, whether the value can only be text."""
    folded = np.frombuffer(bytes(range(256)).lower(), np.uint8)
    table = np.tile((folded >= ord("a")) & (folded <= ord("z")), (256, 1))
    for start in f"{_MONTHS_AND_WEEKDAYS}|{_KEYWORDS}|{LETTERED_CURRENCY}".replace("\\", "").lower().split("|"):
        first, second = start.encode()[:2]
        table[np.ix_(folded == second, folded == first)] = False
    table[0, folded == ord("x")] = False
    return table.ravel()
