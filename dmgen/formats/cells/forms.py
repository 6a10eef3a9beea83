"""The forms that a value can take. No value has two, and one that has none is text."""

from __future__ import annotations

import re
from functools import cache
from itertools import chain
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.formats.arrays import Mask, first_pairs, keep, lengths, matches, to_mask
from dmgen.formats.cells.numbers import LETTERED_CURRENCY, NUMBER_FORMS, PLAIN_FORMS
from dmgen.formats.cells.spellings import SHORT_DATE, SPELLINGS

# What stands for a missing number or date. In a column of text it is text.
MARKER = (
    r"(?i:na|n/a|n\.a\.|nan|-nan|null|none|nil|nat|<na>)|\\N|[-–—]|--|\.|\.\.|\*{3,}|[$£€] *-"
    r"|#(?:N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)|0000-00-00(?: 00:00:00)?"
)

FORMS = {
    "blank": "",
    "marker": MARKER,
    "bool": "(?i:true|false)",
    **NUMBER_FORMS,
    **{name: re.sub(r"\(\?P<\w+>", "(?:", pattern) for name, pattern in SPELLINGS.items()},
    "short date": SHORT_DATE,
}
_ANY_FORM = "|".join(FORMS.values())
# The full patterns take milliseconds to compile, and are slow to match. So most values are told by these: a part of
# a form that holds its usual values, and the ways in which anything but text can start.
_USUAL = {**PLAIN_FORMS, "iso": "[12][0-9]{3}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}:[0-9]{2}Z?)?"}
_CALENDAR = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun"
_WORDS = "n/a|n.a.|na|nan|nat|null|none|nil|true|false|inf|infinity"
_START = rf"[^A-Za-z]|$|{LETTERED_CURRENCY}|(?i:(?:{_WORDS})$|(?:{_CALENDAR})[a-z]*[-./, ]+(?:[a-z]+[-./ ]+)?[0-9])"

Kind = Literal["blank", "word", "number", "date", "bool"]


def form_of(value: str) -> str:
    if not _compiled(_START).match(value):
        return "text"
    patterns = chain(_USUAL.items(), FORMS.items())
    return next((name for name, pattern in patterns if _compiled(pattern).fullmatch(value)), "text")


def first_form(values: pa.Array) -> tuple[str, Mask]:
    """The form of the first value, and which values are quickly seen to share it. The first always does."""
    first = values[0].as_py()
    form = form_of(first)
    if form == "text":
        mask = _word_starts()[first_pairs(values)]
        for pattern in (f"^(?:{_START})", f"^(?:{_ANY_FORM})$"):
            if not mask.all():
                mask[~mask] = ~to_mask(pc.match_substring_regex(keep(values, ~mask), pattern))
    elif form == "whole" and first.isdigit():
        mask = to_mask(pc.ascii_is_decimal(values)) & (
            (first_pairs(values) & 0xFF != ord("0")) | (lengths(values) == 1)
        )
    else:
        mask = matches(values, _USUAL[form] if _compiled(_USUAL.get(form, "(?!)")).fullmatch(first) else FORMS[form])
    # Python and Arrow fold the case of a few letters differently.
    return (form, mask) if mask[0] else ("text", to_mask(pc.equal(values, values[0])))


def kind_of(value: str | None) -> Kind:
    """Enough to tell a header or a note from data."""
    form = form_of(value or "")
    if form in ("blank", "marker"):
        return "blank"
    if form in NUMBER_FORMS:
        return "number"
    return "word" if form == "text" else "bool" if form == "bool" else "date"


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


@cache
def _word_starts() -> Mask:
    """By a value's first two bytes, whether it can only be text."""
    folded = np.frombuffer(bytes(range(256)).lower(), np.uint8)
    table = np.tile((folded >= ord("a")) & (folded <= ord("z")), (256, 1))
    for start in f"{_CALENDAR}|{_WORDS}|{LETTERED_CURRENCY}".replace("\\", "").lower().split("|"):
        first, second = start.encode()[:2]
        table[np.ix_(folded == second, folded == first)] = False
    return table.ravel()
