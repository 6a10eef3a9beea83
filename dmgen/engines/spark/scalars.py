"""Spark SQL for the scalar operations that give the same results as on DuckDB. The others use duckdb_udfs.py."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from dmgen.engines.spark.dialect import DAY_MICROSECONDS, SparkDialect, duration_struct, named_struct, spark_string
from dmgen.engines.sql.dialect import SqlDialect
from dmgen.engines.sql.scalars import registry
from dmgen.engines.sql.scalars.registry import WRITERS, ScalarWriter
from dmgen.plan.nodes import Apply, Literal
from dmgen.plan.types import MICROSECONDS, NULL, Type

_SAME_AS_DUCKDB = (
    *("eq", "match", "lt", "le", "gt", "ge", "and", "or", "not", "one_of", "case", "coalesce", "least", "greatest"),
    *("add", "subtract", "multiply", "divide", "negate", "modulo", "sqrt", "bin", "round", "floor", "ceil"),
    *("concatenate", "interpolate", "replace", "contains", "in_span"),
)
_MAX_INDEX = 2**31 - 2
_SPACES = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
# Limits the index {0} to between {1} and `_MAX_INDEX`.
_CLAMPED = f"CAST(CASE WHEN {{0}} < {{1}} THEN {{1}} WHEN {{0}} > {_MAX_INDEX} THEN {_MAX_INDEX} ELSE {{0}} END AS INT)"
_START = "CASE WHEN {1} < 0 THEN length({0}) + {1} ELSE {1} END"
_SPARK_WRITERS: dict[str, ScalarWriter | str] = {
    "starts_with": "startswith({0}, {1})",
    "ends_with": "endswith({0}, {1})",
    "trim": f"btrim({{0}}, {spark_string(_SPACES)})",
    "substring": f"substring({{0}}, {_CLAMPED.format(_START, 0)} + 1, {_CLAMPED.format('{2}', 0)})",
    "list": "array({operands})",
    "item": f"try_element_at({{0}}, {_CLAMPED.format('{1}', -_MAX_INDEX)} + CAST({{1}} >= 0 AS INT))",
    "list_has": "CASE WHEN {1} IS NULL THEN size(array_compact({0})) < size({0}) ELSE array_contains({0}, {1}) END",
    "microseconds": "({0}).total",
    "from_microseconds": duration_struct("CAST(rint({0}) AS BIGINT)"),
    "time_between": duration_struct("(unix_micros({1}) - unix_micros({0}))"),
    "days_between": duration_struct(f"(datediff({{1}}, {{0}}) * {DAY_MICROSECONDS})", days="datediff({1}, {0})"),
}
_PARTS = {"week": "weekofyear({0})", "weekday": "(weekday({0}) + 1)", "iso year": "date_part('YEAROFWEEK', {0})"}
_CLOCK_UNITS = {"hour": MICROSECONDS["h"], "minute": MICROSECONDS["min"], "second": 10**6}
_spark_writer_for = partial(registry.writer_for, table=_SPARK_WRITERS)


def native_writer(operation: Apply, zone: str) -> ScalarWriter | str | None:
    """Return the writer for an operation, or None if Spark could give a different result from DuckDB."""
    op, result, kinds = operation.op, operation.type, [arg.type.kind for arg in operation.args]
    second = operation.args[1] if len(operation.args) > 1 else None
    constant = second.value if isinstance(second, Literal) else None
    if result.kind == "duration" and op in ("add", "subtract", "negate"):
        return _duration_arithmetic
    conditions: dict[str, Callable[[], bool]] = {
        "cast": lambda: _is_plain_cast(operation.args[0].type, result),
        "to_text": lambda: kinds[0] in ("text", "int", "bool"),
        "split": lambda: bool(constant),
        "list_has": lambda: kinds[1] not in ("null", "duration", "list", "row") and operation.args[0].type.item != NULL,
        # When clocks go back, the engines disagree on which of two equal local times is meant.
        "shift": lambda: zone == "UTC" or result.kind == "date" or (constant is not None and not any(constant[:2])),
        "diff": lambda: operation.detail in _CLOCK_UNITS or (zone == "UTC" and operation.detail in ("day", "week")),
    }
    is_native = conditions.get(op, lambda: True)
    return (WRITERS[op] if op in _SAME_AS_DUCKDB else _SPARK_WRITERS.get(op)) if is_native() else None


def ordered_as(sql: str, type_: Type, depth: int = 0) -> str:
    """Return a value that Spark sorts and groups as DuckDB does this one, with nulls last even when nested."""

    def part(inner: str, of: Type) -> str:
        return named_struct([f"{inner} IS NULL", ordered_as(inner, of, depth + 1)])

    if type_.item:
        return f"transform({sql}, item{depth} -> {part(f'item{depth}', type_.item)})"
    if type_.kind == "row":
        fields = named_struct(part(f"({sql}).f{n}", each.type) for n, each in enumerate(type_.fields))
        return f"CASE WHEN {sql} IS NOT NULL THEN {fields} END"
    return f"({sql}).total" if type_.kind == "duration" else sql


def _is_plain_cast(source: Type, target: Type) -> bool:
    if source.item and target.item:
        return source.item == NULL or (source.item.is_exact and target.item.is_number)
    return (
        source == NULL
        or (source.kind, target.kind) in (("bool", "int"), ("date", "time"))
        or (target.is_number if source.is_exact else source.kind == target.kind != "row")
    )


def _as_time(sql: str, type_: Type, dialect: SqlDialect) -> str:
    assert isinstance(dialect, SparkDialect)
    return dialect.from_local_time(sql) if type_.kind == "date" else sql


def _duration_arithmetic(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    form = {"add": "({0} + {1})", "subtract": "({0} - {1})", "negate": "(- {0})"}[operation.op]
    return duration_struct(*(form.format(*(f"({arg}).{part}" for arg in args)) for part in ("total", "months", "days")))


@_spark_writer_for("ordered_as")
def _ordered_as(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    return ordered_as(args[0], operation.args[0].type)


@_spark_writer_for("cast", "to_text")
def _cast(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    if operation.type.kind == "time" and operation.args[0].type != NULL:
        return _as_time(args[0], operation.args[0].type, dialect)
    return registry.apply_writer(WRITERS["cast"], operation, args, dialect)


@_spark_writer_for("field")
def _field(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    return f"({args[0]}).f{[name for name, _ in operation.args[0].type.fields].index(operation.detail)}"


@_spark_writer_for("length")
def _length(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    return f"{'size' if operation.args[0].type.item else 'length'}({args[0]})"


@_spark_writer_for("split")
def _split(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    separator = operation.args[1]
    assert isinstance(separator, Literal)
    pattern = "".join(f"\\x{{{ord(character):x}}}" for character in separator.value)
    return f"split({args[0]}, {spark_string(pattern)})"


@_spark_writer_for("truncate")
def _truncate(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    if operation.detail == "hour":
        timestamp = _as_time(args[0], operation.args[0].type, dialect)
        past = f"(minute({timestamp}) * 60L + second({timestamp})) * 1000000 + pmod(unix_micros({timestamp}), 1000000)"
        return f"timestamp_micros(unix_micros({timestamp}) - ({past}))"
    day = f"CAST({args[0]} AS DATE)"
    return day if operation.detail == "day" else f"trunc({day}, '{operation.detail}')"


@_spark_writer_for("shift")
def _shift(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    total, months, days = (f"({operation.detail} ({args[1]}).{part})" for part in ("total", "months", "days"))
    if operation.type.kind == "date":
        return f"date_add(add_months({args[0]}, CAST({months} AS INT)), CAST({days} AS INT))"
    timestamp = _as_time(args[0], operation.args[0].type, dialect)
    by_calendar = f"{timestamp} + make_interval(0, CAST({months} AS INT), 0, CAST({days} AS INT))"
    return f"timestamp_micros(unix_micros({by_calendar}) + {total} - ({months} * 30 + {days}) * {DAY_MICROSECONDS})"


@_spark_writer_for("part")
def _part(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    if operation.detail in _CLOCK_UNITS and operation.args[0].type.kind == "date":
        return f"CASE WHEN {args[0]} IS NOT NULL THEN 0 END"
    return _PARTS.get(operation.detail, f"{operation.detail}({{0}})").format(*args)


@_spark_writer_for("diff")
def _diff(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    unit = {**_CLOCK_UNITS, "day": DAY_MICROSECONDS, "week": 7 * DAY_MICROSECONDS}[operation.detail]
    return f"((unix_micros({args[1]}) - unix_micros({args[0]})) DIV {unit})"
