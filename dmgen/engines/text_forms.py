"""SQL that writes values as text. `plain` gives what `plan.display.as_text` does."""

from __future__ import annotations

from dmgen.engines.dialect import field_names, string_literal
from dmgen.plan.display import MICROSECONDS, SIGNIFICANT_DIGITS
from dmgen.plan.types import FLOAT, Type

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
