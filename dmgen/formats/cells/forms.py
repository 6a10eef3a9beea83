"""The forms that a value can take. No value has two, and one that has none is text."""

from __future__ import annotations

import re
from functools import cache
from typing import Literal

from dmgen.formats.cells.numbers import NUMBER_FORMS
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
ANY_FORM = "|".join(FORMS.values())

Kind = Literal["blank", "word", "number", "date", "bool"]

_PLAIN_WHOLE = re.compile("-?(?:0|[1-9][0-9]*)")
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}:[0-9]{2})?")
_DIGIT = re.compile("[0-9]")


def form_of(value: str) -> str:
    # The usual values are told apart first, as Python takes 25 ms to compile all the patterns.
    if _PLAIN_WHOLE.fullmatch(value):
        return "whole"
    if _ISO_DATE.fullmatch(value) and not value.startswith("0000"):
        return "iso"
    names = ("blank", "marker", "bool", "infinity") if not _DIGIT.search(value) else FORMS
    fitting = (name for name in names if _compiled(name).fullmatch(value))
    return next(fitting, "text")


def kind_of(value: str | None) -> Kind:
    """Enough to tell a header or a note from data."""
    form = form_of(value or "")
    if form in ("blank", "marker"):
        return "blank"
    if form in NUMBER_FORMS:
        return "number"
    return "word" if form == "text" else "bool" if form == "bool" else "date"


@cache
def _compiled(name: str) -> re.Pattern[str]:
    return re.compile(FORMS[name])
