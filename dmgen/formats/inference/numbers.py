"""Numbers as people write them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dmgen.formats.arrays import (
    Mask,
    byte_lengths,
    filter_by,
    from_numpy,
    matches,
    string_bytes,
    string_scalar,
    to_ints,
    to_mask,
)

# More places than this are taken for the digits of a binary fraction, unless they are money.
MAX_SCALE = 9

_SPACES = " \u00a0\u202f\u2009"
_CURRENCY_CODES = "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF|ZAR|kr|zł|Kč"
LETTERED_CURRENCY = _CURRENCY_CODES + r"|US\$|R\$|C\$|CA\$|A\$|AU\$|NZ\$|HK\$|S\$|MX\$"
_CURRENCY = f"(?:[$£€¥₹₩₽₺₪₫₴₦₱฿￥]|{LETTERED_CURRENCY})"
_SIGN = "[-+−]"
# A number too large for a float is more likely a code, such as 5E1001.
_EXPONENT = r"(?:[eE](?:-[0-9]+|\+?0*(?:30[0-8]|[0-2]?[0-9]?[0-9])))"
# Only a number with an exponent this long can be too small or too large for a float.
_LARGE_EXPONENT = "[eE][-+]?0*[1-9][0-9]{2}"
_INTEGER = "(?:0|[1-9][0-9]*)"
_FIRST_GROUP = "[1-9][0-9]{0,2}"
_SPACE_GROUPED = f"{_FIRST_GROUP}(?:[{_SPACES}'’][0-9]{{3}})+"
_LAKHS = "[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"


def _with_sign_and_unit(digits: str) -> str:
    """With a sign, a currency, a percent sign or an accountant's brackets."""
    gap = f"[{_SPACES}]*"
    before, after = f"{_CURRENCY}{gap}", f"{gap}(?:{_CURRENCY}|%)"
    signed = f"(?:{_SIGN}?(?:{before})?|{before}{_SIGN})(?:{digits})(?:{after})?"
    return rf"{signed}|(?:{before})?\((?:{before})?(?:{digits})(?:{after})?\)"


def _fraction(point: str, group: str) -> str:
    """Digits that can only be read with this decimal sign."""
    grouped = f"{_FIRST_GROUP}(?:{group}[0-9]{{3}})+"
    return "|".join(
        [
            f"{_INTEGER}?{point}(?:[0-9]{{1,2}}|[0-9]{{4,}})",
            f"(?:0?|[1-9][0-9]{{3,}}){point}[0-9]{{3}}",
            f"(?:{grouped}|{_SPACE_GROUPED}){point}[0-9]+",
            f"{grouped}{group}[0-9]{{3}}",
            f"{_INTEGER}{point}[0-9]+{_EXPONENT}",
        ]
    )


# No value fits two of these. A `?` marks what reads as a fraction in one country and as thousands in another.
NUMBER_PATTERNS = {
    "whole": _with_sign_and_unit(f"{_INTEGER}{_EXPONENT}?|{_SPACE_GROUPED}"),
    "point": _with_sign_and_unit(_fraction(r"\.", ",") + rf"|{_LAKHS}(?:\.[0-9]+)?"),
    "comma": _with_sign_and_unit(_fraction(",", r"\.")),
    "point?": _with_sign_and_unit(rf"{_FIRST_GROUP}\.[0-9]{{3}}"),
    "comma?": _with_sign_and_unit(f"{_FIRST_GROUP},[0-9]{{3}}"),
    "code": r"-?0[0-9]+(?:\.[0-9]+)?",
    "infinity": "[-+]?(?i:inf|infinity)",
}
# The same forms, as far as digits, a point and a minus sign can spell them. These are much quicker to match.
PLAIN_NUMBER_PATTERNS = {
    "whole": f"-?{_INTEGER}",
    "point": rf"-?(?:{_INTEGER}?\.(?:[0-9]{{1,2}}|[0-9]{{4,}})|(?:0?|[1-9][0-9]{{3,}})\.[0-9]{{3}})",
    "point?": rf"-?{_FIRST_GROUP}\.[0-9]{{3}}",
}


class NumberSize(NamedTuple):
    """What a type must hold."""

    digits: int = 0
    scale: int = 0
    # Some value has an exponent, so its digits say nothing of its precision.
    scientific: bool = False
    # Some value has a fraction other than `.0`.
    fractional: bool = False
    # Some whole number is past 64 bits.
    exceeds_int64: bool = False

    def merged(self, other: NumberSize) -> NumberSize:
        return NumberSize._make(map(max, self, other))


def are_plain_numbers(values: pa.Array) -> bool:
    """Whether there are only digits, points and minus signs."""
    data = string_bytes(values)
    return not len(data) or bool(data.min() >= ord("-") and data.max() <= ord("9"))


def to_plain_numbers(values: pa.Array, point: str) -> pa.Array:
    """Numbers as a program writes them, without their currency or percent sign."""
    if point == "." and are_plain_numbers(values):
        return values
    negative = from_numpy(matches(values, "[^0-9]*[-−(].*"))
    pattern = f"(?P<n>[.,]?[0-9](?:[0-9.,{_SPACES}'’]*[0-9])?{_EXPONENT}?|(?i:inf))"
    digits = pc.struct_field(pc.extract_regex(values, pattern), "n")
    digits = pc.replace_substring_regex(digits, f"[{_SPACES}'’{',' if point == '.' else '.'}]", "")
    digits = pc.replace_substring(digits, ",", ".")
    return pc.if_else(negative, pc.binary_join_element_wise(string_scalar("-"), digits, string_scalar("")), digits)


def extract_units(values: pa.Array) -> pa.Array:
    """The currency or percent sign of each, or empty text. A plus before many digits marks a telephone number."""
    found = pc.replace_substring_regex(values, f"[0-9]{_EXPONENT}|[-+−()0-9.,'’{_SPACES}]", "")
    return pc.if_else(from_numpy(matches(values, rf"\+[0-9{_SPACES}]{{10,}}")), string_scalar("+"), found)


def measure_numbers(numbers: pa.Array) -> NumberSize:
    """Of plain numbers, none of them null."""
    data = string_bytes(numbers)
    if data.max() > ord("9"):
        return NumberSize(scientific=True, fractional=True)
    length = byte_lengths(numbers)
    scale = np.zeros(1, np.int64)
    if (data == ord(".")).any():
        point = to_ints(pc.find_substring(numbers, "."))
        length, scale = np.where(point < 0, length, point), np.where(point < 0, 0, length - point - 1)
    places = int(scale.max())
    fractional = places > 1 or (places == 1 and bool(((scale == 1) & ~to_mask(pc.ends_with(numbers, ".0"))).any()))
    digits = int(length.max())
    huge = digits > 18 and (digits > 20 or places > 0 or not _fits_int64(numbers))
    return NumberSize(digits, places, False, fractional, huge)


def outside_float_range(numbers: pa.Array) -> Mask:
    """Which of these plain numbers a float would turn into zero or infinity, though they are neither."""
    extreme = matches(numbers, f"[^eE]*[1-9][^eE]*{_LARGE_EXPONENT}[0-9]*")
    if extreme.any():
        floats = filter_by(numbers, extreme).cast(pa.float64())
        extreme[extreme.copy()] = to_mask(pc.is_inf(floats)) | ~to_mask(floats.cast(pa.bool_()))
    return extreme


def convert_numbers(values: pa.Array, point: str, percent: bool, target: pa.DataType) -> pa.Array:
    numbers = to_plain_numbers(values, point)
    if percent and pa.types.is_decimal(target):
        return numbers.cast(pa.decimal128(target.precision, target.scale - 2)).view(target)
    if pa.types.is_integer(target) and (string_bytes(numbers) == ord(".")).any():
        numbers = numbers.cast(pa.decimal128(38, 0))
    if percent:
        return pc.divide(numbers.cast(target), string_scalar("100").cast(target))
    return numbers.cast(target)


def _fits_int64(numbers: pa.Array) -> bool:
    try:
        numbers.cast(pa.int64())
    except pa.ArrowInvalid:
        return False
    return True
