"""Parses numbers as people write them: with thousands separators, currencies, percent signs or brackets."""

from __future__ import annotations

import sys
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

# A number with more decimal places than this is taken for a float, unless it is money.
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
# The Indian grouping, as in 12,34,567.
_LAKHS = "[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"


def _with_sign_and_unit(digits: str) -> str:
    """Extend a pattern of digits with an optional sign, currency, percent sign or accounting brackets."""
    gap = f"[{_SPACES}]*"
    before, after = f"{_CURRENCY}{gap}", f"{gap}(?:{_CURRENCY}|%)"
    signed = f"(?:{_SIGN}?|(?:{_SIGN}{gap})?{before}|{before}{_SIGN}{gap})(?:{digits})(?:{after})?"
    # Without a unit, a sign that stands apart may start a telephone number or an item of a list.
    return rf"{signed}|{_SIGN}{gap}(?:{digits}){after}|(?:{before})?\((?:{before})?(?:{digits})(?:{after})?\)"


def _fraction(separator: str, group: str) -> str:
    """Return a pattern for the numbers that can only be read with this decimal separator."""
    grouped = f"{_FIRST_GROUP}(?:{group}[0-9]{{3}})+"
    return (
        f"{_INTEGER}?{separator}(?:[0-9]{{1,2}}|[0-9]{{4,}})"
        f"|(?:0?|[1-9][0-9]{{3,}}){separator}[0-9]{{3}}"
        f"|(?:{grouped}|{_SPACE_GROUPED}){separator}[0-9]+"
        f"|{grouped}{group}[0-9]{{3}}"
        f"|{_INTEGER}{separator}[0-9]+{_EXPONENT}"
    )


# No value matches two of these. A `?` marks a number that is a fraction in one locale and thousands in another.
NUMBER_PATTERNS = {
    "whole": _with_sign_and_unit(f"{_INTEGER}{_EXPONENT}?|{_SPACE_GROUPED}"),
    "point": _with_sign_and_unit(_fraction(r"\.", ",") + rf"|{_LAKHS}(?:\.[0-9]+)?"),
    "comma": _with_sign_and_unit(_fraction(",", r"\.")),
    "point?": _with_sign_and_unit(rf"{_FIRST_GROUP}\.[0-9]{{3}}"),
    "comma?": _with_sign_and_unit(f"{_FIRST_GROUP},[0-9]{{3}}"),
    "code": r"-?0[0-9]+(?:\.[0-9]+)?",
    "infinity": "[-+]?(?i:inf|infinity)",
}
# The subsets of those patterns that use only digits, a point and a minus sign. They match much faster.
PLAIN_NUMBER_PATTERNS = {
    "whole": f"-?{_INTEGER}",
    "point": rf"-?(?:{_INTEGER}?\.(?:[0-9]{{1,2}}|[0-9]{{4,}})|(?:0?|[1-9][0-9]{{3,}})\.[0-9]{{3}})",
    "point?": rf"-?{_FIRST_GROUP}\.[0-9]{{3}}",
}


class NumberSize(NamedTuple):
    """The range and precision that a type needs to hold a set of numbers."""

    digits: int = 0
    scale: int = 0
    # Some value has an exponent, so its digits say nothing of its precision.
    scientific: bool = False
    # Some value has a fraction other than `.0`.
    fractional: bool = False
    # Some value does not fit in a 64-bit integer.
    exceeds_int64: bool = False
    # Some value has two or more decimal places, and ends in a zero.
    padded: bool = False
    # Among the values that have any.
    fewest_places: int = sys.maxsize

    def merged(self, other: NumberSize) -> NumberSize:
        largest = NumberSize._make(map(max, self, other))
        return largest._replace(fewest_places=min(self.fewest_places, other.fewest_places))


def are_plain_numbers(values: pa.Array) -> bool:
    """Return whether the strings consist only of digits, points and minus signs."""
    data = string_bytes(values)
    return not len(data) or bool(data.min() >= ord("-") and data.max() <= ord("9"))


def to_plain_numbers(values: pa.Array, separator: str) -> pa.Array:
    """Rewrite numbers as a program would: with a decimal point, and without grouping, currency or percent sign."""
    if separator == "." and are_plain_numbers(values):
        return values
    negative = from_numpy(matches(values, "[^0-9]*[-−(].*"))
    pattern = f"(?P<n>[.,]?[0-9](?:[0-9.,{_SPACES}'’]*[0-9])?{_EXPONENT}?|(?i:inf))"
    digits = pc.struct_field(pc.extract_regex(values, pattern), "n")
    digits = pc.replace_substring_regex(digits, f"[{_SPACES}'’{',' if separator == '.' else '.'}]", "")
    digits = pc.replace_substring(digits, ",", ".")
    return pc.if_else(negative, pc.binary_join_element_wise(string_scalar("-"), digits, string_scalar("")), digits)


def extract_units(values: pa.Array) -> pa.Array:
    """Return the currency or percent sign of each value, or "". A telephone number such as +4930123456 gets "+"."""
    found = pc.replace_substring_regex(values, f"[0-9]{_EXPONENT}|[-+−()0-9.,'’{_SPACES}]", "")
    return pc.if_else(from_numpy(matches(values, rf"\+[0-9{_SPACES}]{{10,}}")), string_scalar("+"), found)


def measure_numbers(numbers: pa.Array) -> NumberSize:
    """Return the size of plain numbers, none of which may be null."""
    data = string_bytes(numbers)
    if data.max() > ord("9"):
        return NumberSize(scientific=True, fractional=True)
    length = byte_lengths(numbers)
    scale, padded = np.zeros(1, np.int64), False
    if (data == ord(".")).any():
        point = to_ints(pc.find_substring(numbers, "."))
        ends_in_zero = data[np.cumsum(length) - 1] == ord("0")
        length, scale = np.where(point < 0, length, point), np.where(point < 0, 0, length - point - 1)
        padded = bool((ends_in_zero & (scale > 1)).any())
    places = int(scale.max())
    fractional = places > 1 or (places == 1 and bool(((scale == 1) & ~to_mask(pc.ends_with(numbers, ".0"))).any()))
    digits = int(length.max())
    exceeds_int64 = digits > 18 and (digits > 20 or places > 0 or not _fits_int64(numbers))
    fewest_places = int(scale.min(initial=sys.maxsize, where=scale > 0))
    return NumberSize(digits, places, False, fractional, exceeds_int64, padded, fewest_places)


def outside_float_range(numbers: pa.Array) -> Mask:
    """Return a mask of the plain numbers that a float would wrongly turn into zero or infinity."""
    extreme = matches(numbers, f"[^eE]*[1-9][^eE]*{_LARGE_EXPONENT}[0-9]*")
    if extreme.any():
        floats = filter_by(numbers, extreme).cast(pa.float64())
        extreme[extreme.copy()] = to_mask(pc.is_inf(floats)) | ~to_mask(floats.cast(pa.bool_()))
    return extreme


def convert_numbers(values: pa.Array, separator: str, percent: bool, target: pa.DataType) -> pa.Array:
    """Convert strings to the numeric type `target`. Percentages are divided by 100."""
    numbers = to_plain_numbers(values, separator)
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
