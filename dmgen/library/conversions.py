"""Functions that turn one type into another."""

from __future__ import annotations

import re

from dmgen.errors import located
from dmgen.language.argument import Argument
from dmgen.language.call import Call
from dmgen.language.values import Column, Scalar
from dmgen.library.registry import builtin
from dmgen.plan import exprs, steps
from dmgen.plan.lifting.pull_up import pull_up
from dmgen.plan.nodes import ONE_ROW, Apply, Expr, Measure, Uses
from dmgen.plan.number_format import parse_number_format
from dmgen.plan.types import FLOAT, INT, MAX_DIGITS, TEXT, TIME, decimal

GROUP = "Conversions"
# More decimals than this come from a float that was printed, and not from an exact amount.
_MOST_EXACT_DECIMALS = 9
_FORMATTED_NUMBER = r"^\PL*(\p{Sc}\PL*\d|\d\PL*[\p{Sc}%]|\d[,' ]\d)\PL*$"
_DATE_CODES = "YymdejHIMSfpaAbBzZuGV%"


@builtin("ToNumber", GROUP)
def to_number(call: Call, value: Argument) -> Expr:
    """The number that a text such as `-1,234.50` or `1e6` spells, with exact digits, or else null. True is 1.

    ToNumber("1,234.50")
    """
    source = value.expr("text", "number", "bool", doubtful=True)
    if source.type.is_number:
        return source
    if source.type.kind == "bool":
        return Apply("cast", (source,), INT)
    if (doubt := source.type.doubt) and doubt.ambiguous:
        raise value.error(doubt.message)
    digits = Apply("number_text", (source,), TEXT)
    assert isinstance(value.value, Scalar | Column)
    table = (value.value.table if isinstance(value.value, Column) else value.value.rows) or ONE_ROW
    if doubt and not source.uses & (Uses.AGGREGATE | Uses.WINDOW):
        # The reader understands currencies and decimal commas. This function does not, and would drop those values.
        missed = exprs.all_of([exprs.is_null(digits), exprs.test("matches", source, exprs.text(_FORMATTED_NUMBER))])
        if call.fetch_for_any_input(
            steps.summarise(steps.where(table, missed), {}, {"missed": exprs.COUNT}), value.span
        )[0][0]:
            raise value.error(doubt.message)
    # These hold the rows of every state, unless an input does more than choose among them.
    table = pull_up(table, lambda _: True).table
    if table.parameters or source.parameters or source.uses & (Uses.AGGREGATE | Uses.WINDOW):
        return Apply("cast", (digits,), FLOAT)
    # As for a file, the whole column settles the type.
    widths = {"decimals": Apply("decimals", (digits,), INT), "length": Apply("length", (digits,), INT)}
    widest = steps.summarise(table, {}, {name: Measure("max", (width,), INT) for name, width in widths.items()})
    decimals, length = (number or 0 for number in call.fetch(widest, value.span)[0])
    if decimals > _MOST_EXACT_DECIMALS or decimals + length > MAX_DIGITS:
        return Apply("cast", (digits,), FLOAT)
    return Apply("cast", (digits,), decimal(decimals) if decimals else INT)


@builtin("ToText", GROUP)
def to_text(call: Call, value: Argument) -> Expr:
    """The value as text, as `print` shows it.

    ToText(@2017-07)
    """
    return Apply("to_text", (value.expr(doubtful=True),), TEXT)


@builtin("ToDate", GROUP)
def to_date(call: Call, value: Argument, format_: Argument | None = None) -> Expr:
    """The day of a time, of an ISO text or of a text in this `strftime` format, or null if the text is no such date. A
    number needs a format too, as in `ToDate(2017, "%Y")`.

        ToDate("04/07/2017", "%d/%m/%Y")
    """
    if not format_ and value.expr(doubtful=True).type.is_number:
        raise value.error(
            "A number needs a format to be a date.", 'write `"%Y"` or `"%Y%m%d"`; `ToTime` reads Unix times'
        )
    return exprs.truncate(_moment(value, format_), "day")


@builtin("ToTime", GROUP)
def to_time(call: Call, value: Argument, format_: Argument | None = None) -> Expr:
    """The instant of a date, of an ISO text, of a text in this `strftime` format, or of a number of seconds since 1970;
    null if the text is no such time. A text with no offset is in the project's zone.

        ToTime("2017-07-04T14:30:00+02:00")
    """
    return exprs.cast(_moment(value, format_), TIME)


@builtin("Format", GROUP)
def format_value(call: Call, value: Argument, format_: Argument) -> Expr:
    """A number or date as text. A number takes a name (`"integer"`, `"percent"`, `"compact"`, `"usd"`, `"eur"`,
    `"gbp"`), d3's notation (`"$,.2f"`) or a spreadsheet's (`"#,##0.00"`). A date takes `strftime` codes, with
    English names.

        Format(1234.5, "$,.2f")
    """
    is_date_format = re.search("%-?[A-Za-z]", format_.string())
    source = value.expr("moment", "number") if is_date_format else value.expr("number", "moment")
    if source.type.is_moment:
        return Apply("format_moment", (source, _date_format(format_)), TEXT)
    with located(format_.span):
        return Apply("format_number", (source,), TEXT, parse_number_format(format_.string()))


def _moment(value: Argument, format_: Argument | None) -> Expr:
    source = value.expr("text", "moment", "number", doubtful=True)
    if source.type.is_moment:
        return source
    if format_:
        return Apply("parse_time_as", (Apply("to_text", (source,), TEXT), _date_format(format_)), TIME)
    if source.type.doubt:
        raise value.error(source.type.doubt.message)
    return Apply("from_unix_time" if source.type.is_number else "parse_time", (source,), TIME)


def date_pattern(argument: Argument, known: str) -> str:
    """A `strftime` pattern that uses only the `known` codes."""
    written = argument.string()
    codes = re.findall(r"%-?(.?)", written)
    if not codes or not all(code and code in known for code in codes):
        hint = f'write codes such as "%d/%m/%Y"; they are {" ".join(f"%{code}" for code in known)}'
        raise argument.error(f'"{written}" is not a date format.', hint)
    return written


def _date_format(argument: Argument) -> Expr:
    return exprs.text(date_pattern(argument, _DATE_CODES).replace("%e", "%-d"))
