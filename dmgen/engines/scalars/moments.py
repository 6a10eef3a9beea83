"""SQL for operations on dates, times and durations."""

from __future__ import annotations

from collections.abc import Sequence

from dmgen.engines.dialect import SqlDialect
from dmgen.engines.scalars.writers import WRITERS, writer_for
from dmgen.language import limits
from dmgen.plan.nodes import Apply
from dmgen.plan.types import INT, NULL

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
