"""Parses number formats: a name ("percent"), d3's notation ("$,.2f") or a spreadsheet's ("#,##0.00 €")."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from dmgen.errors import DmError, suggest

MAX_DECIMALS = 12
# A compact number is divided by the largest of these that it reaches.
COMPACT_UNITS = ((10**12, "T"), (10**9, "B"), (10**6, "M"), (10**3, "k"))


class NumberFormat(NamedTuple):
    """How to write a number. Numbers round half away from zero, and the sign comes before the prefix.

    The style "percent" multiplies by 100 and adds %. The style "literal" writes only the prefix.
    """

    style: Literal["plain", "percent", "compact", "literal"] = "plain"
    # The digits after the point; None keeps those that the value has.
    decimals: int | None = None
    # Whether zeros at the end of the decimals are dropped, down to `min_decimals`.
    trim: bool = False
    grouped: bool = True
    # Whether positive numbers get a plus.
    signed: bool = False
    # The minimum number of digits before the point, which is reached by padding with zeros.
    digits: int = 1
    prefix: str = ""
    suffix: str = ""
    min_decimals: int = 0
    # The power of ten that the number is multiplied by, such as -6 for millions.
    shift: int = 0
    # The formats for negative numbers, which then get no minus sign, and for zero.
    negative: NumberFormat | None = None
    zero: NumberFormat | None = None

    @property
    def is_percentage(self) -> bool:
        return self.style == "percent" or "%" in self.suffix

    def as_dict(self) -> dict[str, Any]:
        """Return the form that pages carry, in which the sections are dictionaries too."""
        return {
            name: value.as_dict() if isinstance(value, NumberFormat) else value
            for name, value in self._asdict().items()
        }


NAMED_FORMATS = {
    "number": NumberFormat(),
    "plain": NumberFormat(grouped=False),
    "integer": NumberFormat(decimals=0),
    "percent": NumberFormat("percent", 1, trim=True),
    "compact": NumberFormat("compact", 1, trim=True),
    "currency": NumberFormat(decimals=2, prefix="$"),
    "usd": NumberFormat(decimals=2, prefix="$"),
    "eur": NumberFormat(decimals=2, prefix="€"),
    "gbp": NumberFormat(decimals=2, prefix="£"),
    "jpy": NumberFormat(decimals=0, prefix="¥"),
}

_MAX_SCALING_COMMAS = 4
_D3 = (
    r"(?P<sign>[+(])?(?P<prefix>[$€£¥₹]?)(?:0(?P<width>[1-9])(?=d))?(?P<comma>,)?(?:\.(?P<decimals>[1-9]?\d))?"
    r"(?P<trim>~)?(?P<kind>[fd%s]?)(?P<suffix>(?<=[,\dfds%~]) .*|(?: [^#0]*)?)"
)
# In a spreadsheet's format: quoted text, an escaped character, a currency, padding, a fill, or a colour.
_SHEET_LITERAL = (
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^]-]*)[^]]*\]|[_*].'
    r"|\[(?i:black|blue|cyan|green|magenta|red|white|yellow|color ?\d+)\]"
)
_SHEET_TEXT = rf'(?:{re.sub(r"[?]P<[a-z]+>", "?:", _SHEET_LITERAL)}|[^#0-9;{{}}"\\\[\]_*])*'
_SHEET_SECTION = (
    rf"(?P<before>{_SHEET_TEXT}?)(?:(?=\.?[#0])(?P<whole>[#0]+(?:,[#0]{{2,3}})*(?:,[#0]{{3}})|[#0]*)"
    rf"(?:\.(?P<fraction>0*#*))?(?P<commas>,*)(?P<percent>%?)(?P<after>{_SHEET_TEXT}))?"
)
# Other tools' format names, such as "usd0m" and "N0", would pass for digits with text around them.
_FOREIGN_PREFIX = r"[a-z,]$|^[CDEFGNPX]$"
_MAGNITUDE_SUFFIX = r"(?i:[kmbta]|bn|mm|mn)\b"


def parse_number_format(text: str, currency: Sequence[str] = ("¤", "")) -> NumberFormat:
    """Parse a format, or raise an error with a hint.

    `currency` is the locale's text before and after an amount. A spreadsheet's format places its symbol itself.
    """
    named = NAMED_FORMATS.get(text.lower())
    parsed = _with_currency(named, currency) if named else _from_d3(text, currency) or _from_spreadsheet(text)
    if parsed is None:
        hint = 'write a name such as "percent", or a pattern such as "$,.2f", "#,##0.00" or, for millions, "0.0,,M"'
        # The nearest name to another currency's code would be the wrong currency.
        is_word = text.isalpha() and len(text) > len("usd")
        raise DmError(f'"{text}" is not a number format.', hint=(is_word and suggest(text, NAMED_FORMATS)) or hint)
    if any((section.decimals or 0) > MAX_DECIMALS for section in (parsed, parsed.negative, parsed.zero) if section):
        raise DmError(f"A number format has at most {MAX_DECIMALS} decimals.")
    return parsed


def _with_currency(format_: NumberFormat, currency: Sequence[str]) -> NumberFormat:
    """Move the currency symbol, which is the format's prefix, to where the locale puts it."""
    if not format_.prefix:
        return format_
    before, after = (text.replace("¤", format_.prefix) for text in currency)
    return format_._replace(prefix=before, suffix=after + format_.suffix)


def _from_d3(text: str, currency: Sequence[str]) -> NumberFormat | None:
    match = re.fullmatch(_D3, text)
    if not match or not text:
        return None
    kind = match["kind"]
    parsed = NumberFormat(
        style="percent" if kind == "%" else "plain",
        decimals=int(match["decimals"]) if match["decimals"] else {"d": 0, "%": 0, "f": 2}.get(kind),
        trim=bool(match["trim"]),
        grouped=bool(match["comma"]),
        signed=match["sign"] == "+",
        digits=int(match["width"] or 1),
        prefix=match["prefix"],
        suffix=match["suffix"],
    )
    if kind == "s":
        # In d3 the precision of "s" counts the digit before the point too.
        parsed = parsed._replace(style="compact", decimals=max(0, (parsed.decimals or 2) - 1), trim=True)
    parsed = _with_currency(parsed, currency)
    if match["sign"] == "(":
        return parsed._replace(negative=parsed._replace(prefix=f"({parsed.prefix}", suffix=f"{parsed.suffix})"))
    return parsed


def _from_spreadsheet(text: str) -> NumberFormat | None:
    """Parse up to four sections: for positive numbers, negative numbers, zero and text. The last is never used."""
    sources = re.split(";", re.sub(_SHEET_LITERAL, lambda literal: literal[0].replace(";", "\0"), text))
    sections = [_section(section.replace("\0", ";")) for section in sources[:3]]
    positive, negative, zero = (*sections, None, None)[:3]
    if len(sources) > 4 or None in sections or positive is None or positive.style == "literal":
        return None
    # Text has no colour, so a section that differs only in its colour keeps the minus sign.
    if negative and "[" in sources[1] and (negative.prefix, negative.suffix) == (positive.prefix, positive.suffix):
        negative = negative._replace(prefix=f"-{negative.prefix}")
    return positive._replace(negative=negative, zero=zero)


def _section(text: str) -> NumberFormat | None:
    """Parse one section of a spreadsheet's format, or return None if it is not supported."""
    match = re.fullmatch(_SHEET_SECTION, text)
    if not match:
        return None
    if match["whole"] is None:
        return NumberFormat("literal", prefix=_literal_text(text))
    before, after = (re.sub(_SHEET_LITERAL, "\0", match[side]) for side in ("before", "after"))
    fraction, commas = match["fraction"] or "", len(match["commas"])
    if re.search(_FOREIGN_PREFIX, before) or (re.match(_MAGNITUDE_SUFFIX, after) and not commas):
        return None
    if not match["whole"] and after[:1].isalpha():
        # This is d3's notation with a type that is not supported, such as ".0e".
        return None
    if commas > _MAX_SCALING_COMMAS or re.match(r",|[Ee][-+]|.*\?", after) or (before + after).count("%") > 1:
        return None
    return NumberFormat(
        style="percent" if match["percent"] else "plain",
        decimals=len(fraction),
        trim="#" in fraction,
        grouped="," in match["whole"],
        signed=before.startswith("+"),
        digits=max(1, match["whole"].count("0")),
        prefix=_literal_text(match["before"].removeprefix("+")),
        suffix=_literal_text(match["after"]),
        min_decimals=fraction.count("0") if "#" in fraction else 0,
        shift=2 * ("%" in before + after) - 3 * commas,
    )


def _literal_text(text: str) -> str:
    """Return what a spreadsheet shows for the text around the digits, without the padding that aligns a column."""
    return re.sub(rf"{_SHEET_LITERAL}|\?", lambda part: "".join(filter(None, part.groups())), text)
