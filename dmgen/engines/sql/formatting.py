"""SQL for `Format`. It writes the same text as `views/readable.py` and the page's script."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal

from dmgen.engines.sql.dialect import SqlDialect, field_names, string_literal
from dmgen.plan.locale import Locale
from dmgen.plan.number_format import COMPACT_UNITS, MAX_DECIMALS, NumberFormat
from dmgen.plan.types import FLOAT, MAX_DIGITS, MICROSECONDS, Type
from dmgen.plan.value_format import SIGNIFICANT_DIGITS

# MERGED: SQL that writes values as text. `plain` gives what `plan.display.as_text` does.


_PATTERNS = {"year": "%Y", "month": "%Y-%m", "hour": "%Y-%m-%d %H:%M"}


def to_text_sql(sql: str, type_: Type, depth: int = 0) -> str:
    if type_ == FLOAT:
        return rf"regexp_replace(CAST(CAST({_significant_digits(sql)} AS DOUBLE) + 0 AS VARCHAR), '\.0$', '')"
    if type_.kind == "decimal":
        return rf"regexp_replace(CAST({sql} AS VARCHAR), '^(-?)\.', '\10.')"
    if type_.is_temporal and type_.grain == "quarter":
        return f"(strftime({sql}, '%Y-Q') || quarter({sql}))"
    if type_.is_temporal and type_.grain:
        return f"strftime({sql}, '{_PATTERNS.get(type_.grain, '%Y-%m-%d')}')"
    if type_.is_temporal:
        return _without_trailing_zeros(f"strftime({sql}, '%Y-%m-%d %H:%M:%S.%f')")
    if type_.kind == "duration":
        return _duration_text(sql)
    if type_.item:
        item = f"coalesce({to_text_sql(f'item{depth}', type_.item, depth + 1)}, 'null')"
        return f"('[' || array_to_string(list_transform({sql}, lambda item{depth}: {item}), ', ') || ']')"
    if type_.kind == "row":
        names = field_names(type_)
        fields = " || ', ' || ".join(
            f"{string_literal(name + ': ')} || coalesce({to_text_sql(f'({sql}).{names[name]}', inner, depth)}, 'null')"
            for name, inner in type_.fields
        )
        return f"CASE WHEN {sql} IS NOT NULL THEN '{{' || {fields} || '}}' END"
    return f"CAST({sql} AS VARCHAR)"


def _significant_digits(sql: str) -> str:
    return f"printf('%.{SIGNIFICANT_DIGITS}g', {sql})"


def _without_trailing_zeros(sql: str) -> str:
    return f"rtrim(rtrim({sql}, '0'), '.')"


def _duration_text(sql: str) -> str:
    months = f"(date_part('year', {sql}) * 12 + date_part('month', {sql}))"
    clock = (
        f"epoch_us({sql} - to_months(CAST({months} AS INTEGER)) - to_days(CAST(date_part('day', {sql}) AS INTEGER)))"
    )
    day, hour, minute, second = MICROSECONDS.values()
    counts = {
        "y": f"{months} // 12",
        "mo": f"{months} % 12",
        "d": f"date_part('day', {sql}) + {clock} // {day}",
        "h": f"{clock} % {day} // {hour}",
        "min": f"{clock} % {hour} // {minute}",
    }
    parts = [f"nullif({count}, 0) || '{unit}'" for unit, count in counts.items()]
    seconds = f"printf('%.6f', nullif({clock} % {minute}, 0) / {second})"
    joined = f"concat_ws(' ', {', '.join(parts)}, {_without_trailing_zeros(seconds)} || 's')"
    return f"CASE WHEN {sql} IS NOT NULL THEN coalesce(nullif({joined}, ''), '0s') END"


# Dividing by the largest unit adds twelve decimals, and a decimal has 38 digits.
_MAX_SCALE = MAX_DIGITS - 12
_PADDED_CODES = "ygCmVUWdjHIMS"
_STRFTIME_CODES = "YyGmVUWdjuwHIpMSf%"


def format_number_sql(sql: str, type_: Type, format_: NumberFormat, locale: Locale) -> str:
    """A float is first cut to the digits that are published, so that it rounds as it reads."""
    if type_ != FLOAT:
        return f"coalesce({_format_decimal(sql, type_.scale, format_, locale)}, {to_text_sql(sql, type_)})"
    # A large float has no published digit after its point, and needs the room before it.
    small, large = (
        _format_decimal(_significant_digits(sql), scale, format_, locale, is_float=True)
        for scale in (MAX_DECIMALS + 4, 0)
    )
    return f"coalesce(CASE WHEN abs({sql}) < 1e{SIGNIFICANT_DIGITS} THEN {small} ELSE {large} END, {to_text_sql(sql, type_)})"


def _format_decimal(sql: str, scale: int, format_: NumberFormat, locale: Locale, *, is_float: bool = False) -> str:
    """Return SQL that formats a value as a decimal of this scale, or gives null if it does not fit one."""

    def section(own: NumberFormat, *, has_sign: bool) -> str:
        if own.decimals is None:
            own = own._replace(decimals=scale, trim=own.trim or is_float)
        return _section(own, scale, locale, has_sign=has_sign)

    text = section(format_, has_sign=True)
    for test, other in (("number < 0", format_.negative), ("number = 0", format_.zero)):
        if other:
            text = f"CASE WHEN {test} THEN {section(other, has_sign=False)} ELSE {text} END"
    return f"list_transform([TRY_CAST({sql} AS DECIMAL({MAX_DIGITS}, {scale}))], lambda number: {text})[1]"


def format_datetime_sql(sql: str, pattern: str, locale: Locale, dialect: SqlDialect) -> str:
    instant = f"CAST({sql} AS {dialect.timestamp_type})"
    computed = {
        "b": _name_at(locale["shortMonths"], f"month({sql})"),
        "B": _name_at(locale["months"], f"month({sql})"),
        "a": _name_at(locale["shortDays"], f"dayofweek({sql}) + 1"),
        "A": _name_at(locale["days"], f"dayofweek({sql}) + 1"),
        "q": f"CAST(quarter({sql}) AS VARCHAR)",
        "g": f"right(strftime({sql}, '%G'), 2)",
        "C": f"left(strftime({sql}, '%Y'), 2)",
        "P": f"lower(strftime({sql}, '%p'))",
        "s": f"CAST(CAST(floor(epoch({instant})) AS BIGINT) AS VARCHAR)",
        "z": f"rpad(replace(strftime({instant}, '%z'), ':', ''), 5, '0')",
        "Z": f"CASE WHEN {sql} IS NOT NULL THEN {string_literal(dialect.zone)} END",
    }
    pieces = []
    # One call of `strftime` writes each run of text and of the codes that it knows.
    for run, bare, code in re.findall(rf"((?:[^%]|%[{_STRFTIME_CODES}])+)|%(-?)(.)", pattern):
        piece = computed.get(code) or f"strftime({sql}, {string_literal(run or f'%{code}')})"
        pieces.append(rf"regexp_replace({piece}, '^0+(\d)', '\1')" if bare and code in _PADDED_CODES else piece)
    return f"({' || '.join(pieces)})"


def _name_at(names: Sequence[str], position: str) -> str:
    return f"[{', '.join(map(string_literal, names))}][{position}]"


def _section(format_: NumberFormat, scale: int, locale: Locale, *, has_sign: bool) -> str:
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
    # The least that does not round to zero. Rounding takes twenty times as long as comparing.
    places = format_.decimals + shift
    least = f"{Decimal(5).scaleb(-places - 1) if places < scale else Decimal(1).scaleb(-scale):f}"
    plus, minus = "+" * format_.signed, "-" if has_sign else "+" * format_.signed
    sign = f"CASE WHEN number <= -{least} THEN '{minus}' WHEN number >= {least} THEN '{plus}' ELSE '' END"
    return f"{sign} || {string_literal(format_.prefix)} || {digits} || {string_literal(format_.suffix)}"


def _shifted(power: int, scale: int) -> str:
    """Return SQL for the size of `number` times a power of ten. It multiplies, as dividing would give a float."""
    size = (
        f"CAST(abs(number) AS DECIMAL({MAX_DIGITS}, {_MAX_SCALE}))" if scale > _MAX_SCALE and power else "abs(number)"
    )
    return f"({size} * {Decimal(1).scaleb(power):f})" if power else size


def _digits(sql: str, format_: NumberFormat, locale: Locale) -> str:
    decimals = format_.decimals or 0
    text = f"CAST(CAST({sql} AS DECIMAL({MAX_DIGITS}, {decimals})) AS VARCHAR)"
    point = decimals + 1 if decimals else 0
    whole = f"left(digits, strlen(digits) - {point})"
    whole = f"(repeat('0', {format_.digits + point} - strlen(digits)) || {whole})"
    if format_.grouped:
        last, other = locale["grouping"]
        head = rf"regexp_replace(reverse(left({whole}, -{last})), '\d{{1,{other}}}', ',\0', 'g')"
        whole = f"replace(reverse({head}), ',', {string_literal(locale['group'])}) || right({whole}, {last})"
    fraction = f"right(digits, {decimals})"
    if format_.trim:
        fraction = rf"regexp_extract({fraction}, '^\d{{{format_.min_decimals}}}(?:\d*[1-9])?')"
    fraction = f"coalesce({string_literal(locale['decimal'])} || nullif({fraction}, ''), '')"
    return f"list_transform([{text}], lambda digits: {whole} || {fraction})[1]"
