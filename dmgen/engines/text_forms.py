"""SQL that writes values as text. `plain` gives what `plan.display.as_text` does."""

from __future__ import annotations

from decimal import Decimal

from dmgen.engines.dialect import field_names, quoted
from dmgen.plan.display import MICROSECONDS, SIGNIFICANT_DIGITS
from dmgen.plan.number_format import COMPACT_UNITS, MAX_DECIMALS, NumberFormat
from dmgen.plan.types import FLOAT, MAX_DIGITS, Type

_PATTERNS = {"year": "%Y", "month": "%Y-%m", "hour": "%Y-%m-%d %H:%M"}


def plain(sql: str, type_: Type, depth: int = 0) -> str:
    if type_ == FLOAT:
        return rf"regexp_replace(CAST(CAST({_significant(sql)} AS DOUBLE) + 0 AS VARCHAR), '\.0$', '')"
    if type_.kind == "decimal":
        return rf"regexp_replace(CAST({sql} AS VARCHAR), '^(-?)\.', '\10.')"
    if type_.is_moment and type_.grain == "quarter":
        return f"(strftime({sql}, '%Y-Q') || quarter({sql}))"
    if type_.is_moment and type_.grain:
        return f"strftime({sql}, '{_PATTERNS.get(type_.grain, '%Y-%m-%d')}')"
    if type_.is_moment:
        return _without_last_zeros(f"strftime({sql}, '%Y-%m-%d %H:%M:%S.%f')")
    if type_.kind == "duration":
        return _duration(sql)
    if type_.item:
        item = f"coalesce({plain(f'item{depth}', type_.item, depth + 1)}, 'null')"
        return f"('[' || array_to_string(list_transform({sql}, lambda item{depth}: {item}), ', ') || ']')"
    if type_.kind == "row":
        names = field_names(type_)
        fields = " || ', ' || ".join(
            f"{quoted(name + ': ')} || coalesce({plain(f'({sql}).{names[name]}', inner, depth)}, 'null')"
            for name, inner in type_.fields
        )
        return f"CASE WHEN {sql} IS NOT NULL THEN '{{' || {fields} || '}}' END"
    return f"CAST({sql} AS VARCHAR)"


def formatted(sql: str, type_: Type, format_: NumberFormat) -> str:
    """A float is first cut to the digits that are published, so that it rounds as it reads."""
    scale = MAX_DECIMALS + 4 if type_ == FLOAT else type_.scale
    exact = f"TRY_CAST({_significant(sql) if type_ == FLOAT else sql} AS DECIMAL({MAX_DIGITS}, {scale}))"
    if format_.style == "percent":
        exact = f"({exact} * 100)"
    decimals = format_.decimals if format_.decimals is not None else scale
    format_ = format_._replace(decimals=decimals, trim=format_.trim or (format_.decimals is None and type_ == FLOAT))
    digits = _digits("abs(number)", format_) + (" || '%'" if format_.style == "percent" else "")
    if format_.style == "compact":
        # The unit is chosen after rounding, so that 999,999 is 1M and not 1,000k.
        units = " ".join(
            f"WHEN round(abs(number) / {size // 1000}, {decimals}) >= 1000 "
            f"THEN {_digits(f'CAST(CAST(abs(number) / {size} AS VARCHAR) AS DECIMAL(38, 16))', format_)} || '{unit}'"
            for size, unit in COMPACT_UNITS
        )
        digits = f"CASE {units} ELSE {digits} END"
    plus = "+" if format_.signed else ""
    # The least that does not round to zero. Rounding takes twenty times as long as comparing.
    least = f"{Decimal(5).scaleb(-decimals - 1) if decimals < scale else Decimal(1).scaleb(-scale):f}"
    sign = f"CASE WHEN number <= -{least} THEN '-' WHEN number >= {least} THEN '{plus}' ELSE '' END"
    text = f"{sign} || {quoted(format_.prefix)} || {digits} || {quoted(format_.suffix)}"
    return f"coalesce(list_transform([{exact}], lambda number: {text})[1], {plain(sql, type_)})"


def _digits(sql: str, format_: NumberFormat) -> str:
    text = f"CAST(CAST({sql} AS DECIMAL({MAX_DIGITS}, {format_.decimals})) AS VARCHAR)"
    point = format_.decimals + 1 if format_.decimals else 0
    whole = f"left(digits, strlen(digits) - {point})"
    whole = f"(repeat('0', {format_.digits + point} - strlen(digits)) || {whole})"
    if format_.grouped:
        whole = rf"ltrim(reverse(regexp_replace(reverse({whole}), '\d{{3}}', '\0,', 'g')), ',')"
    fraction = f"right(digits, {point})"
    digits = f"{whole} || {_without_last_zeros(fraction) if format_.trim else fraction}"
    return f"list_transform([{text}], lambda digits: {digits})[1]"


def _significant(sql: str) -> str:
    return f"printf('%.{SIGNIFICANT_DIGITS}g', {sql})"


def _without_last_zeros(sql: str) -> str:
    return f"rtrim(rtrim({sql}, '0'), '.')"


def _duration(sql: str) -> str:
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
    joined = f"concat_ws(' ', {', '.join(parts)}, {_without_last_zeros(seconds)} || 's')"
    return f"CASE WHEN {sql} IS NOT NULL THEN coalesce(nullif({joined}, ''), '0s') END"
