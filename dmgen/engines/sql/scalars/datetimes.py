"""SQL that reads a time from a text or a number, or gives null."""

from __future__ import annotations

import re
from collections.abc import Sequence

from dmgen.engines.sql.dialect import SqlDialect, string_literal
from dmgen.engines.sql.scalars.registry import WRITERS, writer_for
from dmgen.language import limits
from dmgen.plan.date_parsing import ZONE_OFFSETS
from dmgen.plan.nodes import Apply, Literal
from dmgen.plan.types import INT, NULL

# MERGED: SQL for operations on dates, times and durations.


_PARTS = {"weekday": "isodow", "iso year": "isoyear"}
_TEMPLATES = {
    "days_between": "to_days(CAST({1} - {0} AS INTEGER))",
    "time_between": "to_microseconds(epoch_us({1}) - epoch_us({0}))",
    "repeat_duration": "({0} * CAST({1} AS BIGINT))",
    "microseconds": "epoch_us({0})",
    "from_microseconds": "to_microseconds(CAST({0} AS BIGINT))",
}
WRITERS.update(_TEMPLATES)


@writer_for("truncate")
def _truncate(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    if operation.detail == "hour":
        moment = f"CAST({args[0]} AS {dialect.timestamp_type})"
        if dialect.zone == "UTC":
            return f"date_trunc('hour', {moment})"
        # By subtraction, so that the hour that repeats when daylight saving ends stays two hours.
        return f"({moment} - to_microseconds(minute({moment}) * 60000000 + microsecond({moment})))"
    day = f"CAST({args[0]} AS DATE)"
    return day if operation.detail == "day" else f"CAST(date_trunc('{operation.detail}', {day}) AS DATE)"


@writer_for("shift")
def _shift(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    moment = args[0] if operation.type.kind == "date" else f"CAST({args[0]} AS {dialect.timestamp_type})"
    return f"CAST({moment} {operation.detail} {args[1]} AS {dialect.type(operation.type)})"


@writer_for("part")
def _part(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    return f"date_part('{_PARTS.get(operation.detail, operation.detail)}', {args[0]})"


@writer_for("diff")
def _diff(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    return f"date_sub('{operation.detail}', {args[0]}, {args[1]})"


@writer_for("series")
def _series(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    item = operation.type.item or NULL
    bound = {"int": "BIGINT", "date": "TIMESTAMP"}.get(item.kind, dialect.timestamp_type)
    first, end = (f"CAST({sql} AS {bound})" for sql in args[:2])
    count = f"{end} - {first}" if item == INT else f"(epoch({end}) - epoch({first})) / epoch({args[2]})"
    refusal = f"This series has more than the limit of {limits.SERIES_STEPS:,} steps."
    steps = f"range({first}, {end}, {args[2]})"
    typed = f"CAST({steps} AS DATE[])" if item.kind == "date" else steps
    return dialect.error_if(f"{count} > {limits.SERIES_STEPS}", refusal, typed)


# The seconds from 1970 to the years 1 and 10000.
_UNIX_TIMES = (-62_135_596_800, 253_402_300_800)
_ZONE = r"[A-Za-z][\w/]*(?:-[A-Za-z][\w-]*)?(?:[-+][\d:]+)?|[-+][\d:]+"
# What each code reads, other than those of one or two digits.
_REGEX_BY_CODE = {
    **dict.fromkeys(("%a", "%A", "%b", "%B", "%p"), "[A-Za-z]+"),
    **dict.fromkeys(("%Y", "%G"), r"\s*\d{4}"),
    **dict.fromkeys(("%j", "%f"), r"\s*\d+"),
    "%z": r"\s*[-+][\d:]+",
    "%Z": rf"\s*(?:{_ZONE})",
    "%%": "%",
}
# DuckDB reads a Z, and an offset with no space before it, by itself.
_ZONED_ISO = r"^(.*:\d\d(?:\.\d+)?)(\s+\S+|[A-Za-z]{2}\S*)$"


@writer_for("from_unix_time")
def _from_unix_time(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    seconds, (first, end) = f"CAST({args[0]} AS DOUBLE)", _UNIX_TIMES
    return f"CAST(to_timestamp(CASE WHEN {seconds} >= {first} AND {seconds} < {end} THEN {seconds} END) AS {dialect.timestamp_type})"


@writer_for("parse_time")
def _parse_iso(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    text = rf"regexp_replace(regexp_extract({args[0]}, '^\s*(\d{{4}}[-/].*?)\s*$', 1), '^\d+-\d+$', '\0-01')"
    parts = f"regexp_extract({text}, {string_literal(_ZONED_ISO)}, ['clock', 'zone'])"
    # DuckDB reads a zone's name only after the seconds.
    clock = r"regexp_replace(bound.parts.clock, '[T ]\d+:\d+$', '\0:00')"
    zoned = dialect.with_bindings({"parts": parts}, f"{clock} || ' ' || {_zone_id('trim(bound.parts.zone)')}")
    has_zone = rf"regexp_matches({args[0]}, ':\d\d(?:\.\d+)?(?:\s+\S|[A-Za-z]{{2}})')"
    return (
        f"CAST(TRY_CAST(CASE WHEN {has_zone} THEN {zoned} ELSE {text} END AS TIMESTAMPTZ) AS {dialect.timestamp_type})"
    )


@writer_for("parse_time_as")
def _parse_with_pattern(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    assert isinstance(operation.args[1], Literal)
    tokens = [token.replace("%-", "%") for token in re.findall(r"(?s)%-?.|.", operation.args[1].value)]
    text = f"trim({args[0]})"
    # DuckDB would read "17" as the year 17, and "epoch" or "infinity" as a time in any format.
    year = next((place for place, token in enumerate(tokens) if token in ("%Y", "%G")), None)
    required = r"\d|^\s*(?i:[^ei\s-])" if year is None else rf"^\s*{_regex(tokens[: year + 1])}"
    week_53 = rf"^\s*{_regex(tokens[: tokens.index('%V')])}\s*53" if "%V" in tokens else None
    if "%z" in tokens:
        text = rf"regexp_replace({text}, '(\d\s*)Z$', '\1+00')"
    if "%Z" in tokens:
        place = tokens.index("%Z")
        regex = f"^({_regex(tokens[:place])})({_ZONE})({_regex(tokens[place + 1 :])})$"
        # Beside an offset, the zone's name adds nothing.
        zone = "'UTC'" if "%z" in tokens else _zone_id("bound.parts.zone")
        parts = f"regexp_extract({text}, {string_literal(regex)}, ['head', 'zone', 'tail'])"
        text = dialect.with_bindings({"parts": parts}, f"bound.parts.head || {zone} || bound.parts.tail")
        tokens[place] = "UTC" if "%z" in tokens else "%Z"
    parsed = f"CAST(try_strptime({text}, {string_literal(''.join(tokens))}) AS {dialect.timestamp_type})"
    if "%y" in tokens:
        # DuckDB reads 40 to 68 as years to come, but in a date of birth they are past.
        parsed = dialect.with_bindings({"read": parsed}, "CASE WHEN year(bound.read) < 2040 THEN bound.read END")
    if week_53:
        # In a year of 52 weeks, DuckDB reads week 53 as the first week of the next year.
        rolled_over = f"week(bound.read) = 1 AND regexp_matches({args[0]}, {string_literal(week_53)})"
        parsed = dialect.with_bindings({"read": parsed}, f"CASE WHEN NOT ({rolled_over}) THEN bound.read END")
    return f"CASE WHEN regexp_matches({args[0]}, {string_literal(required)}) THEN {parsed} END"


def _regex(tokens: Sequence[str]) -> str:
    """Return a regular expression for the text that these parts of a `strftime` pattern read."""
    return "".join(
        _REGEX_BY_CODE.get(token)
        or (r"\s*\d\d?" if token[0] == "%" else r"\s*" if token.isspace() else re.escape(token))
        for token in tokens
    )


def _zone_id(name: str) -> str:
    """Return SQL for the ID that DuckDB knows a written zone by, or for null.

    DuckDB takes an abbreviation for a place, so that BST would be Bangladesh, and CET would follow daylight saving.
    """
    names, ids = (
        ", ".join(map(string_literal, each))
        for each in (ZONE_OFFSETS, (f"GMT{offset}" for offset in ZONE_OFFSETS.values()))
    )
    is_offset = rf"regexp_matches({name}, '^(UTC)?[-+]\d')"
    other = f"CASE WHEN {is_offset} THEN 'GMT' || ltrim({name}, 'UTC') WHEN length({name}) > 3 THEN {name} END"
    return f"coalesce([{ids}][list_position([{names}], upper({name}))], {other})"
