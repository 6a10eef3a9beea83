"""Number formats: a name ("percent"), d3's notation ("$,.2f") or a spreadsheet's ("#,##0.00 €")."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from dmgen.errors import DmError, suggest

MAX_DECIMALS = 12
# A compact number is divided by the largest of these that it reaches.
COMPACT_UNITS = ((10**12, "T"), (10**9, "B"), (10**6, "M"), (10**3, "k"))


class NumberFormat(NamedTuple):
    """Numbers round half away from zero. The sign comes before the prefix. "percent" multiplies by 100 and adds %."""

    style: Literal["plain", "percent", "compact"] = "plain"
    # The digits after the point; None keeps those that the value has.
    decimals: int | None = None
    # Whether zeros at the end of the decimals are dropped.
    trim: bool = False
    grouped: bool = True
    # Whether positive numbers get a plus.
    signed: bool = False
    # The least number of digits before the point, reached with zeros.
    digits: int = 1
    prefix: str = ""
    suffix: str = ""


NAMED = {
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

_D3 = r"(?P<plus>\+)?(?P<prefix>[$€£¥₹]?)(?:0(?P<width>[1-9])(?=d))?(?P<comma>,)?(?:\.(?P<decimals>\d\d?))?(?P<trim>~)?"
_D3 += r"(?P<kind>[fd%s]?)(?P<suffix>(?: .*)?)"
_SHEET = (
    r"(?P<plus>\+)?(?P<prefix>[^#0]*)(?P<whole>[#0][#0,]*)(?:\.(?P<fraction>[#0]+))?(?P<percent>%)?(?P<suffix>[^#0]*)"
)


def parse_number_format(text: str) -> NumberFormat:
    parsed = NAMED.get(text.lower()) or _from_d3(text) or _from_spreadsheet(text)
    if parsed is None:
        hint = suggest(text, NAMED) or 'write a name such as "percent", or a pattern such as "$,.2f" or "#,##0.00"'
        raise DmError(f'"{text}" is not a number format.', hint=hint)
    if (parsed.decimals or 0) > MAX_DECIMALS:
        raise DmError(f"A number format has at most {MAX_DECIMALS} decimals.")
    return parsed


def _from_d3(text: str) -> NumberFormat | None:
    match = re.fullmatch(_D3, text)
    if not match or not text:
        return None
    kind = match["kind"]
    common = NumberFormat(
        decimals=int(match["decimals"]) if match["decimals"] else {"d": 0, "%": 0, "f": 2}.get(kind),
        trim=bool(match["trim"]),
        grouped=bool(match["comma"]),
        signed=bool(match["plus"]),
        digits=int(match["width"] or 1),
        prefix=match["prefix"],
        suffix=match["suffix"],
    )
    if kind == "s":
        # In d3 the precision of "s" counts the digit before the point too.
        return common._replace(style="compact", decimals=max(0, (common.decimals or 2) - 1), trim=True)
    return common._replace(style="percent") if kind == "%" else common


def _from_spreadsheet(text: str) -> NumberFormat | None:
    match = re.fullmatch(_SHEET, text)
    # A comma at the end would scale by a thousand, and a semicolon would start a second format.
    if not match or match["whole"].endswith(",") or set(match["prefix"] + match["suffix"]) & set("%;{}123456789"):
        return None
    fraction = match["fraction"] or ""
    return NumberFormat(
        style="percent" if match["percent"] else "plain",
        decimals=len(fraction),
        trim="#" in fraction,
        grouped="," in match["whole"],
        signed=bool(match["plus"]),
        digits=max(1, match["whole"].count("0")),
        prefix=match["prefix"].replace('"', ""),
        suffix=match["suffix"].replace('"', ""),
    )
