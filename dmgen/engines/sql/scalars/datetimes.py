"""SQL for operations on dates, times and durations, and for parsing them. A value that cannot be parsed gives null."""

from __future__ import annotations

import re
from collections.abc import Sequence

from dmgen.engines.sql.dialect import SqlDialect, string_literal
from dmgen.engines.sql.scalars.registry import WRITERS, writer_for
from dmgen.language import limits
from dmgen.plan.date_parsing import ZONE_OFFSETS
from dmgen.plan.nodes import Apply, Literal
from dmgen.plan.types import INT, NULL

_PARTS = {"weekday": "isodow", "iso year": "isoyear"}
_TEMPLATES = {
    "diff": "date_sub('{detail}', {0}, {1})",
    "days_between": "to_days(CAST({1} - {0} AS INTEGER))",
    "time_between": "to_microseconds(epoch_us({1}) - epoch_us({0}))",
    "repeat_duration": "({0} * CAST({1} AS BIGINT))",
    "microseconds": "epoch_us({0})",
    "from_microseconds": "to_microseconds(CAST({0} AS BIGINT))",
}
WRITERS.update(_TEMPLATES)

# The Unix times at which the years 1 and 10000 start.
_UNIX_TIMES = (-62_135_596_800, 253_402_300_800)
_ZONE = r"[A-Za-z][\w/]*(?:-[A-Za-z][\w-]*)?(?:[-+][\d:]+)?|[-+][\d:]+"
# What each `strptime` code matches. Any other code matches one or two digits.
_REGEX_BY_CODE = {
    **dict.fromkeys(("%a", "%A", "%b", "%B", "%p"), "[A-Za-z]+"),
    **dict.fromkeys(("%Y", "%G"), r"\s*\d{4}"),
    **dict.fromkeys(("%j", "%f"), r"\s*\d+"),
    "%z": r"\s*[-+][\d:]+",
    "%Z": rf"\s*(?:{_ZONE})",
    "%%": "%",
}
# Splits a time from its zone. DuckDB needs no help with a Z, or with an offset that has no space before it.
_ZONED_ISO = r"^(.*:\d\d(?:\.\d+)?)(\s+\S+|[A-Za-z]{2}\S*)$"


@writer_for("truncate")
def _truncate(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    if operation.detail == "hour":
        timestamp = f"CAST({args[0]} AS {dialect.timestamp_type})"
        if dialect.zone == "UTC":
            return f"date_trunc('hour', {timestamp})"
        # When daylight saving ends, two hours share a clock time. `date_trunc` would merge them, so subtract instead.
        return f"({timestamp} - to_microseconds(minute({timestamp}) * 60000000 + microsecond({timestamp})))"
    day = f"CAST({args[0]} AS DATE)"
    return day if operation.detail == "day" else f"CAST(date_trunc('{operation.detail}', {day}) AS DATE)"


@writer_for("shift")
def _shift(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    timestamp = args[0] if operation.type.kind == "date" else f"CAST({args[0]} AS {dialect.timestamp_type})"
    return f"CAST({timestamp} {operation.detail} {args[1]} AS {dialect.type(operation.type)})"


@writer_for("part")
def _part(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    return f"date_part('{_PARTS.get(operation.detail, operation.detail)}', {args[0]})"


@writer_for("series")
def _series(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    item = operation.type.item or NULL
    sql_type = {"int": "BIGINT", "date": "TIMESTAMP"}.get(item.kind, dialect.timestamp_type)
    first, end = (f"CAST({sql} AS {sql_type})" for sql in args[:2])
    count = f"{end} - {first}" if item == INT else f"(epoch({end}) - epoch({first})) / epoch({args[2]})"
    message = f"This series has more than the limit of {limits.SERIES_STEPS:,} steps."
    steps = f"range({first}, {end}, {args[2]})"
    typed = f"CAST({steps} AS DATE[])" if item.kind == "date" else steps
    return dialect.error_if(f"{count} > {limits.SERIES_STEPS}", message, typed)


@writer_for("from_unix_time")
def _from_unix_time(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    seconds, (first, end) = f"CAST({args[0]} AS DOUBLE)", _UNIX_TIMES
    in_range = f"CASE WHEN {seconds} >= {first} AND {seconds} < {end} THEN {seconds} END"
    return f"CAST(to_timestamp({in_range}) AS {dialect.timestamp_type})"


@writer_for("parse_time")
def _parse_iso(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    text = rf"regexp_replace(regexp_extract({args[0]}, '^\s*(\d{{4}}[-/].*?)\s*$', 1), '^\d+-\d+$', '\0-01')"
    parts = f"regexp_extract({text}, {string_literal(_ZONED_ISO)}, ['clock', 'zone'])"
    # DuckDB reads a zone's name only after the seconds.
    clock = r"regexp_replace(bound.parts.clock, '[T ]\d+:\d+$', '\0:00')"
    zoned = dialect.with_bindings({"parts": parts}, f"{clock} || ' ' || {_zone_id('trim(bound.parts.zone)')}")
    has_zone = rf"regexp_matches({args[0]}, ':\d\d(?:\.\d+)?(?:\s+\S|[A-Za-z]{{2}})')"
    parsed = f"TRY_CAST(CASE WHEN {has_zone} THEN {zoned} ELSE {text} END AS TIMESTAMPTZ)"
    return f"CAST({parsed} AS {dialect.timestamp_type})"


@writer_for("parse_time_as")
def _parse_with_pattern(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    assert isinstance(operation.args[1], Literal)
    tokens = [token.replace("%-", "%") for token in re.findall(r"(?s)%-?.|.", operation.args[1].value)]
    text = f"trim({args[0]})"
    # DuckDB would read "17" as the year 17, and "epoch" or "infinity" as a time in any format.
    year = next((index for index, token in enumerate(tokens) if token in ("%Y", "%G")), None)
    required = r"\d|^\s*(?i:[^ei\s-])" if year is None else rf"^\s*{_regex(tokens[: year + 1])}"
    week_53 = rf"^\s*{_regex(tokens[: tokens.index('%V')])}\s*53" if "%V" in tokens else None
    if "%z" in tokens:
        text = rf"regexp_replace({text}, '(\d\s*)Z$', '\1+00')"
    if "%Z" in tokens:
        index = tokens.index("%Z")
        regex = f"^({_regex(tokens[:index])})({_ZONE})({_regex(tokens[index + 1 :])})$"
        # Beside an offset, the zone's name adds nothing.
        zone = "'UTC'" if "%z" in tokens else _zone_id("bound.parts.zone")
        parts = f"regexp_extract({text}, {string_literal(regex)}, ['head', 'zone', 'tail'])"
        text = dialect.with_bindings({"parts": parts}, f"bound.parts.head || {zone} || bound.parts.tail")
        tokens[index] = "UTC" if "%z" in tokens else "%Z"
    parsed = f"CAST(try_strptime({text}, {string_literal(''.join(tokens))}) AS {dialect.timestamp_type})"
    if "%y" in tokens:
        # DuckDB reads 40 to 68 as future years, which is wrong for a date of birth.
        parsed = dialect.with_bindings({"read": parsed}, "CASE WHEN year(bound.read) < 2040 THEN bound.read END")
    if week_53:
        # In a year of 52 weeks, DuckDB reads week 53 as the first week of the next year.
        rolled_over = f"week(bound.read) = 1 AND regexp_matches({args[0]}, {string_literal(week_53)})"
        parsed = dialect.with_bindings({"read": parsed}, f"CASE WHEN NOT ({rolled_over}) THEN bound.read END")
    return f"CASE WHEN regexp_matches({args[0]}, {string_literal(required)}) THEN {parsed} END"


def _regex(tokens: Sequence[str]) -> str:
    """Return a regular expression for the text that these parts of a `strftime` pattern read."""
    return "".join(
        _REGEX_BY_CODE.get(token, r"\s*\d\d?") if token[0] == "%" else r"\s*" if token.isspace() else re.escape(token)
        for token in tokens
    )


def _zone_id(name: str) -> str:
    """Return SQL that maps a zone as written to DuckDB's ID for it, or to null.

    DuckDB reads an abbreviation as a place, so that BST would be Bangladesh, and CET would follow daylight saving.
    """
    names = ", ".join(map(string_literal, ZONE_OFFSETS))
    ids = ", ".join(string_literal(f"GMT{offset}") for offset in ZONE_OFFSETS.values())
    is_offset = rf"regexp_matches({name}, '^(UTC)?[-+]\d')"
    other = f"CASE WHEN {is_offset} THEN 'GMT' || ltrim({name}, 'UTC') WHEN length({name}) > 3 THEN {name} END"
    return f"coalesce([{ids}][list_position([{names}], upper({name}))], {other})"
