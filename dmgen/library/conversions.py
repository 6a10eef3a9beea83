"""Functions that convert between types, and the checks of their format arguments."""

from __future__ import annotations

import json
import re
from collections.abc import Callable

from dmgen.errors import DmError, error_location
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.values import Column, Scalar
from dmgen.plan import exprs, steps
from dmgen.plan.calendar_order import formatted_type
from dmgen.plan.checks.conversions import StrictConversion, conversion_failed, lenient
from dmgen.plan.checks.iso_weeks import mismatched_year
from dmgen.plan.date_parsing import AMBIGUOUS_ZONES, ZONE_OFFSETS, date_pattern_error
from dmgen.plan.locale import LocalDateFormat, LocalNumberFormat
from dmgen.plan.nodes import ONE_ROW, Apply, Expr, Literal, Measure
from dmgen.plan.number_format import NumberFormat, parse_number_format
from dmgen.plan.passes.pull_up import pull_up
from dmgen.plan.types import FLOAT, INT, MAX_DIGITS, TEXT, TIME, Type, common_type, decimal

FUNCTIONS = FunctionGroup("Conversions")

# More decimals than this come from a float that was printed, and not from an exact amount.
_MAX_EXACT_DECIMALS = 9
_MAX_QUOTE_LENGTH = 80
_NO_VALUE_HINT = "if such a text means no value, add `otherwise = null`; or leave those rows out with `Where` first"

# The `strftime` codes that a page can write, that `Format` can write, and that `ToDate` and `ToTime` can parse.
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
_UNITS = {"Yy": "year", "Gg": "iso year", "V": "week", "q": "quarter", "mbB": "month", "d": "day", "j": "dayofyear"}


@FUNCTIONS.add("ToNumber")
def to_number(call: Call, value: Argument, *, otherwise: Argument | None = None) -> Expr:
    """The number in a text such as `-1,234.50` or `1e6`, with its exact digits. True is 1, and an empty text is
    null. Any other text is an error, or gives `otherwise` if that is set.

        ToNumber("n/a", otherwise = null) ?? ToNumber("1,234.50")
    """
    source = value.expr("text", "number", "bool", allow_ambiguous=True)
    if source.type.is_number:
        return source
    if source.type.kind == "bool":
        return Apply("cast", (source,), INT)
    if (ambiguity := source.type.ambiguity) and ambiguity.is_unusable:
        raise value.error(ambiguity.message)
    digits = Apply("number_text", (source,), TEXT)
    type_ = _number_type(call, value, digits)
    strict = _strict_number(call, source)
    return _with_fallback(digits, lambda text: Apply("cast", (text,), type_), strict, otherwise, "number")


@FUNCTIONS.add("ToText")
def to_text(call: Call, value: Argument) -> Expr:
    """The value as text, as `print` shows it.

    ToText(@2017-07)
    """
    return Apply("to_text", (value.expr(allow_ambiguous=True),), TEXT)


@FUNCTIONS.add("ToDate")
def to_date(call: Call, value: Argument, format_: Argument | None = None, *, otherwise: Argument | None = None) -> Expr:
    """The day of a time, of an ISO text or of a text in this `strftime` format, with English names. A number needs a
    format too, as in `ToDate(2017, "%Y")`. An empty text is null. Any other text is an error, or gives `otherwise` if
    that is set. `%y` reads the years 1969 to 2039; the century of 40 to 68 is ambiguous.

        ToDate("04/07/2017", "%d/%m/%Y")
    """
    if not format_ and value.expr(allow_ambiguous=True).type.is_number:
        hint = (
            'write "%Y" or "%Y%m%d" for its digits, `ToTime` for seconds since 1970, '
            "or `@1899-12-30 + Floor(n) * 1d` for a spreadsheet's day number"
        )
        raise value.error("A number needs a format to be a date.", hint)
    return _to_datetime(call, value, format_, otherwise, lambda time: exprs.truncate(time, "day"))


@FUNCTIONS.add("ToTime")
def to_time(call: Call, value: Argument, format_: Argument | None = None, *, otherwise: Argument | None = None) -> Expr:
    """The instant of a date, of an ISO text, of a text in this `strftime` format, or of a number of seconds since 1970.
    An empty text is null. Any other value is an error, or gives `otherwise` if that is set.

    A text with no zone is in the project's. A zone is an offset, a name such as `Europe/Berlin`, or an abbreviation,
    which stands for a fixed offset: `BST` is British, and `PST` and `CDT` are North American. `CST`, `IST`, `AST`,
    `GST`, `SST` and `AMT` are ambiguous, and do not convert.

        ToTime("2017-07-04 14:30:00 CEST")
    """
    return _to_datetime(call, value, format_, otherwise, lambda time: exprs.cast(time, TIME))


@FUNCTIONS.add("Format")
def format_value(call: Call, value: Argument, format_: Argument) -> Expr:
    """A number or date as text, in the project's locale. A number takes a name (`"integer"`, `"percent"`, `"compact"`,
    `"usd"`, `"eur"`, `"gbp"`), d3's notation (`"$,.2f"`) or a spreadsheet's (`"#,##0.00;(#,##0.00)"`). A date takes
    `strftime` codes, and its text then sorts and groups in calendar order, with Monday first.

        Format(1234.5, "$,.2f")
    """
    is_date_format = re.search("%-?[A-Za-z]", format_.string())
    source = value.expr("temporal", "number") if is_date_format else value.expr("number", "temporal")
    locale = call.host.locale()
    if source.type.is_temporal:
        pattern = date_pattern(format_, _TEXT_CODES)
        detail = LocalDateFormat(pattern, sorted(_units_in(pattern)), locale)
        return Apply("format_moment", (source,), formatted_type(pattern, locale), detail)
    return Apply("format_number", (source,), TEXT, LocalNumberFormat(number_format(format_), locale))


def number_format(argument: Argument) -> NumberFormat:
    """Parse an argument as a number format, with any currency symbol where the locale puts it."""
    with error_location(argument.span):
        return parse_number_format(argument.string(), argument.call.host.locale()["currency"])


def _number_type(call: Call, value: Argument, digits: Expr) -> Type:
    """Choose between integer, decimal and float from all the values in the column, as a file's reader does."""
    assert isinstance(value.value, Scalar | Column)
    table = value.value.table or ONE_ROW
    rows_depend_on_inputs = bool(pull_up(table, lambda _: True).table.parameters)
    if rows_depend_on_inputs or digits.parameters or digits.reads_other_rows:
        return FLOAT
    # The guards around this call are not known yet, so a conversion inside its argument must not fail here.
    widths = {name: Measure("max", (Apply(name, (lenient(digits),), INT),), INT) for name in ("decimals", "length")}
    found = call.fetch_in_any_state(steps.summarise(table, {}, widths), value.span)
    decimals, length = (max((row[index] or 0 for row in found), default=0) for index in (0, 1))
    if decimals > _MAX_EXACT_DECIMALS or decimals + length > MAX_DIGITS:
        return FLOAT
    return decimal(decimals) if decimals else INT


def _to_datetime(
    call: Call, value: Argument, format_: Argument | None, otherwise: Argument | None, to_result: Callable[[Expr], Expr]
) -> Expr:
    source = value.expr("text", "temporal", "number", allow_ambiguous=True)
    if source.type.is_temporal:
        return to_result(source)
    if format_:
        parsed = Apply("parse_time_as", (Apply("to_text", (source,), TEXT), _parsing_pattern(format_)), TIME)
    elif (ambiguity := source.type.ambiguity) and (ambiguity.is_unusable or not otherwise):
        raise value.error(ambiguity.message)
    else:
        parsed = Apply("from_unix_time" if source.type.is_number else "parse_time", (source,), TIME)
    return _with_fallback(parsed, to_result, _strict_datetime(call, source, format_), otherwise, "temporal")


def _parsing_pattern(argument: Argument) -> Expr:
    pattern = date_pattern(argument, _PARSED_CODES)
    codes = set(_codes_in(pattern))
    # A pattern with no year, such as a time of day or a lap time, is read as in 1900.
    implied = [f"%{part[0]}" for part in ("Y", "mbBj", "dj") if not codes & {*part, *"YyG"}]
    if codes - {"f"} == {"M", "S"}:
        implied.append("%H")
    if error := date_pattern_error("".join(implied) + (pattern.replace("%Z", "") if "z" in codes else pattern)):
        raise argument.error(f'The date format "{argument.string()}" {error.message}.', error.hint)
    if not codes & {"z", "Z"}:
        # Taken as plain text, these would leave the time in the project's zone.
        pattern = re.sub(rf"(%[HMSfp]\s*)(?:{'|'.join(ZONE_OFFSETS)})\b", r"\1%Z", pattern, count=1)
    return exprs.text(pattern)


def _with_fallback(
    parsed: Apply, to_result: Callable[[Expr], Expr], strict: StrictConversion, otherwise: Argument | None, kind: str
) -> Expr:
    """Return a conversion that fails, or gives `otherwise`, where `parsed` is null. `to_result` is applied last."""
    if otherwise is None:
        return to_result(parsed.with_(detail=strict))
    result, fallback = to_result(parsed), otherwise.expr(kind)
    fallback = to_result(fallback) if kind == "temporal" else fallback
    type_ = common_type(result.type, fallback.type) or result.type
    result, fallback = exprs.cast(result, type_), exprs.cast(fallback, type_)
    return result if fallback == Literal(None, type_) else exprs.case([(conversion_failed(parsed), fallback)], result)


def date_pattern(argument: Argument, known: str = _PAGE_CODES) -> str:
    """Return an argument's `strftime` pattern with its shorthands expanded. It may use only the `known` codes."""
    source = argument.string()

    def expand(code: re.Match[str]) -> str:
        if code[2] in ("x", "c") and known != _PARSED_CODES:
            return argument.call.host.locale()["patterns"]["day" if code[2] == "x" else "instant"]
        return _SHORTHANDS.get(code[2], code[0])

    pattern = re.sub(_CODE, expand, source)
    codes = _codes_in(pattern)
    if not codes or not all(code and code in known for code in codes):
        hint = f'write codes such as "%F" or "%d/%m/%Y"; they are {" ".join(f"%{code}" for code in known)}'
        raise argument.error(f'"{source}" is not a date format.', hint)
    match mismatched_year(_units_in(pattern)):
        case "year":
            message = f'"{source}" pairs a calendar year with an ISO week, which is wrong around New Year.'
            raise argument.error(message, 'write `%G` for the "iso year", which the week belongs to')
        case "iso year":
            message = f'"{source}" pairs an ISO year with a calendar date, which is wrong around New Year.'
            raise argument.error(message, "write `%Y` for the calendar year")
    return pattern


def _codes_in(pattern: str) -> list[str]:
    return [code for _, code in re.findall(_CODE, pattern)]


def _units_in(pattern: str) -> set[str]:
    """Return the parts of the calendar that a pattern shows, by the names that `Part` gives them."""
    return {unit for codes, unit in _UNITS.items() if set(codes) & set(_codes_in(pattern))}


def _strict_number(call: Call, source: Expr) -> StrictConversion:
    """Return how to report a value that `ToNumber` cannot parse.

    The hint offers `otherwise = null` only if no failing value has a digit, as that would drop real data.
    """
    name, span, ambiguity = call.name, call.span, source.type.ambiguity

    def error(first: str, with_digit: str | None) -> DmError:
        hint = _NO_VALUE_HINT
        if with_digit:
            hint = (
                f"`otherwise = null` would drop values such as {_quoted(with_digit)}, so rewrite them as in -1234.50; "
                "a source's `types` and `decimal` settings can read currencies, percentages and decimal commas"
            )
        found = DmError(f"`{name}` cannot read {_quoted(first)} as a number.", span, hint)
        found.context += [ambiguity.message] if ambiguity else []
        return found

    return StrictConversion(error)


def _strict_datetime(call: Call, source: Expr, format_: Argument | None) -> StrictConversion:
    """Return how to report a value that `ToDate` or `ToTime` cannot parse, with hints as in `_strict_number`."""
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
