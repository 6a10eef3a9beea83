"""Spark's SQL for the scalar operations that it answers just as DuckDB does. The others are borrowed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from dmgen.engines.dialect import Dialect
from dmgen.engines.scalars import writers
from dmgen.engines.scalars.writers import WRITERS, Writer
from dmgen.engines.spark.dialect import DAY, SparkDialect, duration, quoted, row
from dmgen.plan.display import MICROSECONDS
from dmgen.plan.nodes import Apply, Literal
from dmgen.plan.types import NULL, Type

_SAME = (
    *("eq", "match", "lt", "le", "gt", "ge", "and", "or", "not", "one_of", "case", "coalesce", "least", "greatest"),
    *("add", "subtract", "multiply", "divide", "negate", "modulo", "sqrt", "bin", "round", "floor", "ceil"),
    *("concatenate", "interpolate", "replace", "contains"),
)
_MOST = 2**31 - 2
_SPACES = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_CLAMPED = f"CAST(CASE WHEN {{0}} < {{1}} THEN {{1}} WHEN {{0}} > {_MOST} THEN {_MOST} ELSE {{0}} END AS INT)"
_OWN: dict[str, Writer | str] = {
    "starts_with": "startswith({0}, {1})",
    "ends_with": "endswith({0}, {1})",
    "trim": f"btrim({{0}}, {quoted(_SPACES)})",
    "substring": "substring({0}, %s + 1, %s)"  # noqa: UP031
    % (_CLAMPED.format("CASE WHEN {1} < 0 THEN length({0}) + {1} ELSE {1} END", 0), _CLAMPED.format("{2}", 0)),
    "item": f"try_element_at({{0}}, {_CLAMPED.format('{1}', -_MOST)} + CAST({{1}} >= 0 AS INT))",
    "list_has": "CASE WHEN {1} IS NULL THEN size(array_compact({0})) < size({0}) ELSE array_contains({0}, {1}) END",
    "microseconds": "({0}).total",
    "from_microseconds": duration("CAST(rint({0}) AS BIGINT)"),
    "time_between": duration("(unix_micros({1}) - unix_micros({0}))"),
    "days_between": duration(f"(datediff({{1}}, {{0}}) * {DAY})", days="datediff({1}, {0})"),
}
_PARTS = {"week": "weekofyear({0})", "weekday": "(weekday({0}) + 1)", "iso year": "date_part('YEAROFWEEK', {0})"}
_CLOCK_UNITS = {"hour": MICROSECONDS["h"], "minute": MICROSECONDS["min"], "second": 10**6}
writes = partial(writers.writes, table=_OWN)


def native_writer(operation: Apply, zone: str) -> Writer | str | None:
    op, result, kinds = operation.op, operation.type, [arg.type.kind for arg in operation.args]
    second = operation.args[1] if len(operation.args) > 1 else None
    constant = second.value if isinstance(second, Literal) else None
    if result.kind == "duration" and op in ("add", "subtract", "negate"):
        return _on_durations
    conditions: dict[str, Callable[[], bool]] = {
        "cast": lambda: _is_plain_cast(operation.args[0].type, result),
        "to_text": lambda: kinds[0] in ("text", "int", "bool"),
        "split": lambda: bool(constant),
        "list_has": lambda: kinds[1] not in ("null", "duration", "list", "row") and operation.args[0].type.item != NULL,
        # Where clocks change, the two calendars differ on which of two equal readings is meant.
        "shift": lambda: zone == "UTC" or result.kind == "date" or (constant is not None and not any(constant[:2])),
        "diff": lambda: operation.detail in _CLOCK_UNITS or (zone == "UTC" and operation.detail in ("day", "week")),
    }
    is_native = conditions.get(op, lambda: True)
    return (WRITERS[op] if op in _SAME else _OWN.get(op)) if is_native() else None


def ordered_as(sql: str, type_: Type, depth: int = 0) -> str:
    """A value that Spark sorts and groups as DuckDB does this one. Inside lists and rows too, nulls come last."""

    def part(inner: str, of: Type) -> str:
        return row([f"{inner} IS NULL", ordered_as(inner, of, depth + 1)])

    if type_.item:
        return f"transform({sql}, item{depth} -> {part(f'item{depth}', type_.item)})"
    if type_.kind == "row":
        fields = row(part(f"({sql}).f{place}", each.type) for place, each in enumerate(type_.fields))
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


def _as_time(sql: str, type_: Type, dialect: Dialect) -> str:
    assert isinstance(dialect, SparkDialect)
    return dialect.from_local_time(sql) if type_.kind == "date" else sql


def _on_durations(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    form = {
        "add": "(({0}).{part} + ({1}).{part})",
        "subtract": "(({0}).{part} - ({1}).{part})",
        "negate": "(- ({0}).{part})",
    }
    return duration(*(form[operation.op].format(*args, part=part) for part in ("total", "months", "days")))


@writes("ordered_as")
def _ordered_as(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    return ordered_as(args[0], operation.args[0].type)


@writes("cast", "to_text")
def _cast(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    if operation.type.kind == "time" and operation.args[0].type != NULL:
        return _as_time(args[0], operation.args[0].type, dialect)
    return writers.written(WRITERS["cast"], operation, args, dialect)


@writes("list")
def _list(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    return f"array({', '.join(args)})"


@writes("field")
def _field(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    return f"({args[0]}).f{[name for name, _ in operation.args[0].type.fields].index(operation.detail)}"


@writes("length")
def _length(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    return f"{'size' if operation.args[0].type.item else 'length'}({args[0]})"


@writes("split")
def _split(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    separator = operation.args[1]
    assert isinstance(separator, Literal)
    pattern = "".join(f"\\x{{{ord(character):x}}}" for character in separator.value)
    return f"split({args[0]}, {quoted(pattern)})"


@writes("truncate")
def _truncate(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    if operation.detail == "hour":
        moment = _as_time(args[0], operation.args[0].type, dialect)
        past = f"(minute({moment}) * 60L + second({moment})) * 1000000 + pmod(unix_micros({moment}), 1000000)"
        return f"timestamp_micros(unix_micros({moment}) - ({past}))"
    day = f"CAST({args[0]} AS DATE)"
    return day if operation.detail == "day" else f"trunc({day}, '{operation.detail}')"


@writes("shift")
def _shift(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    total, months, days = (f"({operation.detail} ({args[1]}).{part})" for part in ("total", "months", "days"))
    if operation.type.kind == "date":
        return f"date_add(add_months({args[0]}, CAST({months} AS INT)), CAST({days} AS INT))"
    moment = _as_time(args[0], operation.args[0].type, dialect)
    by_calendar = f"{moment} + make_interval(0, CAST({months} AS INT), 0, CAST({days} AS INT))"
    return f"timestamp_micros(unix_micros({by_calendar}) + {total} - ({months} * 30 + {days}) * {DAY})"


@writes("part")
def _part(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    if operation.detail in _CLOCK_UNITS and operation.args[0].type.kind == "date":
        return f"CASE WHEN {args[0]} IS NOT NULL THEN 0 END"
    return _PARTS.get(operation.detail, f"{operation.detail}({{0}})").format(*args)


@writes("diff")
def _diff(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    unit = {**_CLOCK_UNITS, "day": DAY, "week": 7 * DAY}[operation.detail]
    return f"((unix_micros({args[1]}) - unix_micros({args[0]})) DIV {unit})"
