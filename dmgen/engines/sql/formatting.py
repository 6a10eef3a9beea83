"""The value formatter in SQL: it builds the expressions for `ToText`, `Format`, JSON values and CSV cells.

plan/value_format.py and the page script write the same text. tests/views/format_cases.json keeps the three equal.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal

from dmgen.engines.sql.dialect import SqlDialect, field_names, string_literal
from dmgen.plan.locale import Locale
from dmgen.plan.number_format import COMPACT_UNITS, MAX_DECIMALS, NumberFormat
from dmgen.plan.types import FLOAT, MAX_DIGITS, MICROSECONDS, Field, Type
from dmgen.plan.value_format import SIGNIFICANT_DIGITS, as_json

_GRAIN_PATTERNS = {"year": "%Y", "month": "%Y-%m", "hour": "%Y-%m-%d %H:%M"}
# Dividing by the largest compact unit adds twelve decimals, and the result must still fit a DECIMAL.
_MAX_SCALE = MAX_DIGITS - 12
_PADDED_CODES = "YGygCmVUWdjHIMS"
_STRFTIME_CODES = "YyGmVUWdjuwHIpMSf%"
# A spreadsheet would run a cell such as `=1+1`. The first class is JavaScript's `\s`, which the page script uses.
_FORMULA = r"(?s)^([\s\v\pZ\x{FEFF}]*[-=+@]|[\t\r])."
# Spreadsheets also split at semicolons and tabs, and quotes distinguish the empty string from null.
_NEEDS_QUOTES = r'[",;\t\r\n]|^$'


def to_text_sql(sql: str, type_: Type, depth: int = 0) -> str:
    """Return SQL for `ToText`, which matches `as_text`. `depth` keeps the variables of nested lambdas apart."""
    if type_ == FLOAT:
        return rf"regexp_replace({_float_text(sql)}, '\.0$', '')"
    if type_.kind == "decimal":
        return rf"regexp_replace(CAST({sql} AS VARCHAR), '^(-?)\.', '\10.')"
    if type_.is_temporal and type_.grain == "quarter":
        return f"(strftime({sql}, '%Y-Q') || quarter({sql}))"
    if type_.is_temporal and type_.grain:
        return f"strftime({sql}, '{_GRAIN_PATTERNS.get(type_.grain, '%Y-%m-%d')}')"
    if type_.is_temporal:
        return _without_trailing_zeros(f"strftime({sql}, '%Y-%m-%d %H:%M:%S.%f')")
    if type_.kind == "duration":
        parts = ", ".join(f"{count} || '{unit}'" for unit, count in _duration_counts(sql).items())
        return f"CASE WHEN {sql} IS NOT NULL THEN coalesce(nullif(concat_ws(' ', {parts}), ''), '0s') END"
    if type_.item:
        return _list_text(sql, to_text_sql(f"item{depth}", type_.item, depth + 1), depth)
    if type_.kind == "row":
        names = field_names(type_)
        return _row_text(sql, {name: to_text_sql(f"({sql}).{names[name]}", each, depth) for name, each in type_.fields})
    return f"CAST({sql} AS VARCHAR)"


def to_json_sql(sql: str, field: Field, dialect: SqlDialect, depth: int = 0) -> str:
    """Return SQL that matches `as_json`, but gives SQL's null for JSON's. Errors name the column `field`."""
    type_ = field.type
    if type_ == FLOAT:
        return f"CASE WHEN isfinite({sql}) THEN {_float_text(sql)} END"
    if type_.kind == "text":
        return f"CAST(to_json({sql}) AS VARCHAR)"
    if type_.is_temporal or type_.kind == "duration":
        return f"""('"' || {_iso_text(sql, field, dialect)} || '"')"""
    if type_.item:
        return _list_text(sql, to_json_sql(f"item{depth}", field._replace(type=type_.item), dialect, depth + 1), depth)
    if type_.kind == "row":
        members = {
            as_json(name): to_json_sql(f"struct_extract_at({sql}, {at})", field._replace(type=each), dialect, depth)
            for at, (name, each) in enumerate(type_.fields, 1)
        }
        return _row_text(sql, members)
    return to_text_sql(sql, type_)


def to_csv_sql(sql: str, field: Field, dialect: SqlDialect) -> str:
    """Return SQL for a CSV cell, which is null where the cell is empty. Errors name the column `field`."""
    type_ = field.type
    if type_ == FLOAT:
        return f"CASE WHEN isfinite({sql}) THEN {to_text_sql(sql, type_)} END"
    if type_.is_temporal or type_.kind == "duration":
        return _iso_text(sql, field, dialect)
    if type_.kind == "text":
        return _escaped_cell(sql)
    if type_.kind in ("list", "row"):
        return dialect.with_bindings({"text": to_json_sql(sql, field, dialect)}, _escaped_cell("bound.text"))
    return to_text_sql(sql, type_)


def format_number_sql(sql: str, type_: Type, format_: NumberFormat, locale: Locale) -> str:
    """Return SQL for `Format` on a number. One that is too large for a DECIMAL is written as by `ToText`."""
    fallback = to_text_sql(sql, type_)
    if type_ != FLOAT:
        return f"coalesce({_format_decimal(sql, type_.scale, format_, locale)}, {fallback})"
    # A float is first cut to its significant digits, so that it rounds as it does in a page. A large one then has no
    # decimals, and needs all of the DECIMAL's digits before the point.
    digits = _significant_digits(sql)
    small, large = (_format_decimal(digits, scale, format_, locale, is_float=True) for scale in (MAX_DECIMALS + 4, 0))
    return f"coalesce(CASE WHEN abs({sql}) < 1e{SIGNIFICANT_DIGITS} THEN {small} ELSE {large} END, {fallback})"


def format_datetime_sql(sql: str, pattern: str, locale: Locale, dialect: SqlDialect) -> str:
    """Return SQL for `Format` on a date or a time, with a strftime pattern and the locale's names."""
    timestamp = f"CAST({sql} AS {dialect.timestamp_type})"
    computed = {
        "b": _name_at(locale["shortMonths"], f"month({sql})"),
        "B": _name_at(locale["months"], f"month({sql})"),
        "a": _name_at(locale["shortDays"], f"dayofweek({sql}) + 1"),
        "A": _name_at(locale["days"], f"dayofweek({sql}) + 1"),
        "q": f"CAST(quarter({sql}) AS VARCHAR)",
        "g": f"right(strftime({sql}, '%G'), 2)",
        "C": f"left(strftime({sql}, '%Y'), 2)",
        "P": f"lower(strftime({sql}, '%p'))",
        "s": f"CAST(CAST(floor(epoch({timestamp})) AS BIGINT) AS VARCHAR)",
        "z": f"rpad(replace(strftime({timestamp}, '%z'), ':', ''), 5, '0')",
        "Z": f"CASE WHEN {sql} IS NOT NULL THEN {string_literal(dialect.zone)} END",
    }
    pieces = []
    # One call of `strftime` writes each run of literal text and of the codes that it supports.
    for run, unpadded, code in re.findall(rf"((?:[^%]|%[{_STRFTIME_CODES}])+)|%(-?)(.)", pattern):
        piece = computed.get(code) or f"strftime({sql}, {string_literal(run or f'%{code}')})"
        pieces.append(rf"regexp_replace({piece}, '^0+(\d)', '\1')" if unpadded and code in _PADDED_CODES else piece)
    return f"({' || '.join(pieces)})"


def _significant_digits(sql: str) -> str:
    return f"printf('%.{SIGNIFICANT_DIGITS}g', {sql})"


def _float_text(sql: str) -> str:
    # Adding zero turns -0.0 into 0.0.
    return f"CAST(CAST({_significant_digits(sql)} AS DOUBLE) + 0 AS VARCHAR)"


def _without_trailing_zeros(sql: str) -> str:
    return f"rtrim(rtrim({sql}, '0'), '.')"


def _list_text(sql: str, item: str, depth: int) -> str:
    items = f"list_transform({sql}, lambda item{depth}: coalesce({item}, 'null'))"
    return f"('[' || array_to_string({items}, ', ') || ']')"


def _row_text(sql: str, members: dict[str, str]) -> str:
    pairs = (f"{string_literal(key + ': ')} || coalesce({value}, 'null')" for key, value in members.items())
    joined = " || ', ' || ".join(pairs)
    return f"CASE WHEN {sql} IS NOT NULL THEN '{{' || {joined} || '}}' END"


def _escaped_cell(text: str) -> str:
    """Return SQL that quotes a CSV cell where needed, and keeps a formula as text with a leading apostrophe."""
    safe = f"CASE WHEN regexp_matches({text}, '{_FORMULA}') THEN '''' || {text} ELSE {text} END"
    quoted = f"""'"' || replace({safe}, '"', '""') || '"'"""
    return f"CASE WHEN regexp_matches({text}, '{_NEEDS_QUOTES}') THEN {quoted} ELSE {safe} END"


def _iso_text(sql: str, field: Field, dialect: SqlDialect) -> str:
    """Return SQL for a date, a time or a duration in ISO 8601, which matches `as_iso`."""
    if field.type.kind == "duration":
        return _iso_duration(sql)
    value = f"CAST({sql} AS {dialect.type(field.type)})"
    if field.type.kind == "date":
        text = f"CAST({value} AS VARCHAR)"
    elif dialect.zone == "UTC":
        text = f"replace(strftime({value}, '%Y-%m-%dT%H:%M:%S.%fZ'), '.000000', '')"
    else:
        text = f"replace(strftime({value}, '%Y-%m-%dT%H:%M:%S.%f%z'), '.000000', '')"
        # DuckDB leaves the minutes out of an offset of whole hours.
        text = rf"replace(regexp_replace({text}, '[+-]\d\d$', '\0:00'), '+00:00', 'Z')"
    is_out_of_range = f"{value} < '0001-01-01' OR {value} >= '10000-01-01'"
    # DuckDB quotes the message in its error, so an apostrophe would end it early.
    name = field.name.replace("'", "\u2019")
    return dialect.error_if(is_out_of_range, f"`{name}` holds a date outside the years 1 to 9999.", text)


def _iso_duration(sql: str) -> str:
    parts = [f"{count} || '{unit[0].upper()}'" for unit, count in _duration_counts(sql).items()]
    text = f"concat('P', {', '.join(parts[:3])}, 'T' || nullif(concat({', '.join(parts[3:])}), ''))"
    # Where no part is positive, one sign stands for them all.
    signed = r"CASE WHEN regexp_matches(iso, '[A-Z]\d') THEN iso ELSE '-' || replace(iso, '-', '') END"
    signed = f"list_transform([coalesce(nullif({text}, 'P'), 'PT0S')], lambda iso: {signed})[1]"
    return f"CASE WHEN {sql} IS NOT NULL THEN {signed} END"


def _duration_counts(sql: str) -> dict[str, str]:
    """Return SQL for the count of each unit in a duration, from years to seconds. A count of zero is null."""
    months = f"(date_part('year', {sql}) * 12 + date_part('month', {sql}))"
    days = f"date_part('day', {sql})"
    clock = f"epoch_us({sql} - to_months(CAST({months} AS INTEGER)) - to_days(CAST({days} AS INTEGER)))"
    day, hour, minute, second = MICROSECONDS.values()
    counts = {
        "y": f"{months} // 12",
        "mo": f"{months} % 12",
        "d": f"{days} + {clock} // {day}",
        "h": f"{clock} % {day} // {hour}",
        "min": f"{clock} % {hour} // {minute}",
    }
    seconds = _without_trailing_zeros(f"printf('%.6f', nullif({clock} % {minute}, 0) / {second})")
    return {unit: f"nullif({count}, 0)" for unit, count in counts.items()} | {"s": seconds}


def _name_at(names: Sequence[str], position: str) -> str:
    return f"[{', '.join(map(string_literal, names))}][{position}]"


def _format_decimal(sql: str, scale: int, format_: NumberFormat, locale: Locale, *, is_float: bool = False) -> str:
    """Return SQL that formats a value as a decimal of this scale, or gives null if it does not fit one."""

    def section_sql(section: NumberFormat, *, has_minus: bool) -> str:
        if section.decimals is None:
            section = section._replace(decimals=scale, trim=section.trim or is_float)
        return _format_section(section, scale, locale, has_minus=has_minus)

    text = section_sql(format_, has_minus=True)
    for condition, section in (("number < 0", format_.negative), ("number = 0", format_.zero)):
        if section:
            text = f"CASE WHEN {condition} THEN {section_sql(section, has_minus=False)} ELSE {text} END"
    return f"list_transform([TRY_CAST({sql} AS DECIMAL({MAX_DIGITS}, {scale}))], lambda number: {text})[1]"


def _format_section(format_: NumberFormat, scale: int, locale: Locale, *, has_minus: bool) -> str:
    """Return SQL that formats the lambda variable `number` with one section of a format."""
    if format_.style == "literal":
        return string_literal(format_.prefix)
    assert format_.decimals is not None
    shift = format_.shift + 2 * (format_.style == "percent")
    digits = _digits(_shifted(shift, scale), format_, locale)
    if format_.style == "percent":
        digits += f" || {string_literal(locale['percent'])}"
    if format_.style == "compact":
        # The unit is chosen after rounding, so that 999,999 is 1M and not 1,000k.
        powers = ((Decimal(size).adjusted(), unit) for size, unit in COMPACT_UNITS)
        units = " ".join(
            f"WHEN round({_shifted(3 - power, scale)}, {format_.decimals}) >= 1000 "
            f"THEN {_digits(_shifted(-power, scale), format_, locale)} || '{unit}'"
            for power, unit in powers
        )
        digits = f"CASE {units} ELSE {digits} END"
    # A number that rounds to zero has no sign. Comparing with a threshold is twenty times as fast as rounding.
    places = format_.decimals + shift
    threshold = f"{Decimal(5).scaleb(-places - 1) if places < scale else Decimal(1).scaleb(-scale):f}"
    plus, minus = "+" * format_.signed, "-" if has_minus else "+" * format_.signed
    sign = f"CASE WHEN number <= -{threshold} THEN '{minus}' WHEN number >= {threshold} THEN '{plus}' ELSE '' END"
    return f"{sign} || {string_literal(format_.prefix)} || {digits} || {string_literal(format_.suffix)}"


def _shifted(power: int, scale: int) -> str:
    """Return SQL for `abs(number)` times a power of ten. It multiplies, because dividing would give a float."""
    size = f"CAST(abs(number) AS DECIMAL({MAX_DIGITS}, {_MAX_SCALE}))" if scale > _MAX_SCALE else "abs(number)"
    return f"({size} * {Decimal(1).scaleb(power):f})" if power else "abs(number)"


def _digits(sql: str, format_: NumberFormat, locale: Locale) -> str:
    """Return SQL for the digits of a non-negative decimal: rounded, padded and with the locale's separators."""
    decimals = format_.decimals or 0
    text = f"CAST(CAST({sql} AS DECIMAL({MAX_DIGITS}, {decimals})) AS VARCHAR)"
    fraction_length = decimals + 1 if decimals else 0
    whole = f"left(digits, strlen(digits) - {fraction_length})"
    whole = f"(repeat('0', {format_.digits + fraction_length} - strlen(digits)) || {whole})"
    if format_.grouped:
        last, other = locale["grouping"]
        head = rf"regexp_replace(reverse(left({whole}, -{last})), '\d{{1,{other}}}', ',\0', 'g')"
        whole = f"replace(reverse({head}), ',', {string_literal(locale['group'])}) || right({whole}, {last})"
    fraction = f"right(digits, {decimals})"
    if format_.trim:
        fraction = rf"regexp_extract({fraction}, '^\d{{{format_.min_decimals}}}(?:\d*[1-9])?')"
    fraction = f"coalesce({string_literal(locale['decimal'])} || nullif({fraction}, ''), '')"
    return f"list_transform([{text}], lambda digits: {whole} || {fraction})[1]"
