"""Writes types, constants and a few common expressions in Spark SQL.

Spark can neither sort nor group intervals, so a duration is a struct: its total microseconds, counting a month as 30
days, then its months and its days. The fields of a nested row are named f0, f1 and so on.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

from dmgen.catalog.spark.errors import encode_error
from dmgen.engines.sql.dialect import SqlDialect
from dmgen.errors import DmError
from dmgen.plan.types import INT, MAX_DIGITS, MICROSECONDS, NULL, Duration, Type

DAY_MICROSECONDS = MICROSECONDS["d"]
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# The types whose names differ from DuckDB's.
_TYPES = {
    "int": f"DECIMAL({MAX_DIGITS}, 0)",
    "text": "STRING",
    "duration": "STRUCT<total: BIGINT, months: BIGINT, days: BIGINT>",
}
# No time zone has set its clocks back by more than this.
_MAX_CLOCK_SETBACK = 3 * MICROSECONDS["h"]


def spark_string(text: str) -> str:
    return "'" + re.sub(r"[\x00-\x1f'\\$]", lambda found: f"\\u{ord(found[0]):04x}", text) + "'"


def named_struct(fields: Iterable[str]) -> str:
    return "named_struct(" + ", ".join(f"'f{n}', {sql}" for n, sql in enumerate(fields)) + ")"


def duration_struct(total: str, months: str = "0", days: str = "0") -> str:
    parts = {"total": total, "months": months, "days": days}
    fields = ", ".join(f"'{name}', CAST({sql} AS BIGINT)" for name, sql in parts.items())
    return f"CASE WHEN {total} IS NOT NULL THEN named_struct({fields}) END"


class SparkDialect(SqlDialect):
    """Overrides the SQL that Spark spells differently, or that would give a different result from DuckDB's."""

    byte_length = "octet_length"

    def __init__(self, zone: str) -> None:
        super().__init__(zone)
        self.timestamp_type = "TIMESTAMP"

    def type(self, type_: Type) -> str:
        if type_.item:
            return f"ARRAY<{self.type(type_.item)}>"
        if type_.kind == "row":
            return f"STRUCT<{', '.join(f'f{n}: {self.type(each.type)}' for n, each in enumerate(type_.fields))}>"
        return _TYPES.get(type_.kind) or super().type(type_)

    def from_local_time(self, sql: str) -> str:
        """Convert a local time to an instant. If it occurs twice, take the later one as DuckDB does, unlike Spark."""
        first = f"CAST({sql} AS TIMESTAMP)"
        if self.zone == "UTC":
            return first
        local = f"CAST({sql} AS TIMESTAMP_NTZ)"
        later = f"CAST({local} + INTERVAL {_MAX_CLOCK_SETBACK} MICROSECONDS AS TIMESTAMP)"
        last = f"timestamp_micros(unix_micros({later}) - {_MAX_CLOCK_SETBACK})"
        return f"CASE WHEN CAST({last} AS TIMESTAMP_NTZ) = {local} THEN {last} ELSE {first} END"

    def error_if(self, condition: str, message: str, sql: str) -> str:
        return f"CASE WHEN {condition} THEN {self.raise_error(DmError(message))} ELSE {sql} END"

    def raise_error(self, error: DmError) -> str:
        return f"raise_error({spark_string(encode_error(error))})"

    def with_bindings(self, values: Mapping[str, str], sql: str) -> str:
        fields = ", ".join(f"'{name}', {value}" for name, value in values.items())
        return f"transform(array(named_struct({fields})), bound -> {sql})[0]"

    def rounded(self, sql: str, decimals: int) -> str:
        # Spark would round the float's shortest decimal form, rather than its exact value.
        scale = self.literal(10.0 ** min(abs(decimals), 308), NULL)
        if decimals < 0:
            return f"(round({sql} / {scale}) * {scale})"
        scaled = f"({sql} * {scale})"
        return f"CASE WHEN abs({scaled}) < CAST('inf' AS DOUBLE) THEN round({scaled}) / {scale} ELSE {sql} END"

    def floored(self, sql: str) -> str:
        return f"(rint({sql}) - CAST(rint({sql}) > {sql} AS INT))"

    def to_integer(self, sql: str) -> str:
        # A cast would keep only the shortest decimal form, so a large float is converted in two exact halves.
        exact = self.type(INT)
        low = f"({sql} % {2**64}D)"
        halves = f"CAST(CAST(({sql} - {low}) / {2**64}D AS BIGINT) AS {exact}) * {2**64}"
        halves += f" + CAST(CAST({low} / 2 AS BIGINT) AS {exact}) * 2"
        large = f"WHEN abs({sql}) < 1e{MAX_DIGITS} THEN {halves}"
        return f"CASE WHEN abs({sql}) < 9e18 THEN CAST({sql} AS BIGINT) {large} END"

    def literal(self, value: Any, type_: Type) -> str:
        match value:
            case None:
                return "NULL" if type_ == NULL else f"CAST(NULL AS {'INT' if type_ == INT else self.type(type_)})"
            case int() if abs(value) >= 2**63:
                return f"CAST('{value}' AS {self.type(INT)})"
            case bool() | int() | float() | Decimal():
                return super().literal(value, type_)
            case datetime() if value.tzinfo:
                return f"timestamp_micros({(value - _EPOCH) // timedelta(microseconds=1)})"
            case date() if type_.kind == "time":
                return self.from_local_time(f"TIMESTAMP_NTZ '{value.isoformat()}'")
            case date():
                return f"DATE '{value.isoformat()}'"
            case Duration():
                total = (value.months * 30 + value.days) * DAY_MICROSECONDS + value.microseconds
                return f"named_struct('total', {total}L, 'months', {value.months}L, 'days', {value.days}L)"
            case list():
                items = f"array({', '.join(self.literal(item, type_.item or NULL) for item in value)})"
                return items if value or type_.item == NULL else f"CAST(array() AS {self.type(type_)})"
            case dict():
                return named_struct(self.literal(value[name], inner) for name, inner in type_.fields)
        return spark_string(value)
