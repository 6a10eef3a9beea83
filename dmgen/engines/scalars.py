"""The SQL of each scalar operation, given the SQL of its operands."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dmgen.engines import text_forms
from dmgen.engines.dialect import Dialect, field_names, quoted
from dmgen.plan.nodes import Apply, Literal
from dmgen.plan.types import FLOAT, INT, MAX_DIGITS, NULL, Type

# Starts the message of a fault that SQL raises on the language's behalf.
OWN_ERROR = "dmgen: "
MAX_SERIES = 10_000_000

_NAN = "CAST('nan' AS DOUBLE)"
_SPACE = r"[\s\x0b\x85\p{{Z}}]"
# {0}, {1} and {2} are the operands, and {time} is the type of times.
_TEMPLATES = {
    "match": "({0} = {1})",
    "lt": "({0} < {1})",
    "le": "({0} <= {1})",
    "gt": "({0} > {1})",
    "ge": "({0} >= {1})",
    "contains": "contains({0}, {1})",
    "starts_with": "starts_with({0}, {1})",
    "ends_with": "ends_with({0}, {1})",
    "matches": "regexp_matches({0}, {1})",
    "list_has": "(list_position({0}, {1}) > 0)",
    "coalesce": "coalesce({0}, {1})",
    "divide": "(CAST({0} AS DOUBLE) / nullif(CAST({1} AS DOUBLE), 0))",
    "floor": "TRY_CAST(floor({0}) AS HUGEINT)",
    "ceil": "TRY_CAST(ceil({0}) AS HUGEINT)",
    "sqrt": f"nullif(sqrt({{0}}), {_NAN})",
    "ln": f"nullif(ln(nullif({{0}}, 0)), {_NAN})",
    "log": f"nullif(log10(nullif({{0}}, 0)) / nullif(log10(nullif({{1}}, 0)), 0), {_NAN})",
    "exp": "exp({0})",
    "pow": f"nullif(pow({{0}}, {{1}}), {_NAN})",
    "lower": "lower({0})",
    "upper": "upper({0})",
    "trim": f"regexp_replace({{0}}, '^{_SPACE}+|{_SPACE}+$', '', 'g')",
    "length": "length({0})",
    "replace": "replace({0}, {1}, {2})",
    "split": "CASE WHEN {1} IS NOT NULL THEN string_split({0}, {1}) END",
    "concatenate": "({0} || {1})",
    "substring": (
        "substring({0}, CAST(CASE WHEN {1} < 0 THEN greatest(length({0}) + {1}, 0) ELSE least({1}, 2147483647) END "
        "AS BIGINT) + 1, CAST(CASE WHEN {2} < 0 THEN 0 WHEN {2} > 2147483647 THEN 2147483647 ELSE {2} END AS BIGINT))"
    ),
    "item": "list_extract({0}, CAST({1} AS BIGINT) + CAST({1} >= 0 AS INTEGER))",
    "sublist": "list_slice({0}, {1} + 1, {2})",
    "days_between": "to_days(CAST({1} - {0} AS INTEGER))",
    "time_between": "to_microseconds(epoch_us({1}) - epoch_us({0}))",
    "repeat_duration": "({0} * CAST({1} AS BIGINT))",
    "microseconds": "epoch_us({0})",
    "from_microseconds": "to_microseconds(CAST({0} AS BIGINT))",
    "format_moment": "strftime({0}, {1})",
    "parse_time_as": "CAST(try_strptime(trim({0}), {1}) AS {time})",
    "parse_time": (
        r"CAST(TRY_CAST(regexp_replace(regexp_extract({0}, '^\s*(\d{{4}}[-/].*?)\s*$', 1), '^\d+-\d+$', '\0-01') "
        "AS TIMESTAMPTZ) AS {time})"
    ),
    "from_unix_time": "CAST(TRY(to_timestamp(CAST({0} AS DOUBLE))) AS {time})",
    # Commas count only where they set thousands apart, so "1,5" is no number.
    "number_text": (
        r"nullif(replace(regexp_extract({0}, "
        r"'^\s*\+?(-?(?:(?:[1-9]\d{{0,2}}(?:,\d{{3}})+|\d+)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)\s*$', 1), ',', ''), '')"
    ),
    "decimals": f"CASE WHEN {{0}} ILIKE '%e%' THEN {MAX_DIGITS} ELSE length(split_part({{0}}, '.', 2)) END",
}
# These may be null where the language says false.
TESTS = frozenset(
    [
        "and",
        "or",
        "match",
        "one_of",
        "lt",
        "le",
        "gt",
        "ge",
        "contains",
        "starts_with",
        "ends_with",
        "matches",
        "list_has",
    ]
)
_SYMBOLS = {"add": "+", "subtract": "-", "multiply": "*"}
_PARTS = {"weekday": "isodow"}

Writer = Callable[[Apply, Sequence[str], Dialect], str]
_WRITERS: dict[str, Writer] = {}


def scalar_sql(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    if template := _TEMPLATES.get(operation.op):
        return template.format(*args, time=dialect.time)
    return _WRITERS[operation.op](operation, args, dialect)


def _writes(*ops: str) -> Callable[[Writer], Writer]:
    def register(writer: Writer) -> Writer:
        _WRITERS.update(dict.fromkeys(ops, writer))
        return writer

    return register


def _wide(sql: str, type_: Type, result: Type) -> str:
    """An exact number with room for all its digits, since the engine would overflow a narrower type."""
    if not result.is_exact:
        return sql
    return f"CAST({sql} AS {'HUGEINT' if result == INT else f'DECIMAL({MAX_DIGITS}, {type_.scale})'})"


@_writes("add", "subtract", "multiply")
def _arithmetic(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    result = operation.type
    first, second = (
        _wide(sql, arg.type if operation.op == "multiply" else result, result)
        for sql, arg in zip(args, operation.args, strict=True)
    )
    return f"({first} {_SYMBOLS[operation.op]} {second})"


@_writes("negate")
def _negate(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    return f"(- {_wide(args[0], operation.type, operation.type)})"


def _floor_modulo(number: str, divisor: str) -> str:
    return f"((({number} % nullif({divisor}, 0)) + {divisor}) % nullif({divisor}, 0))"


@_writes("modulo")
def _modulo(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    return _floor_modulo(*(_wide(sql, operation.type, operation.type) for sql in args))


@_writes("bin")
def _bin(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    number, width = (arg.type for arg in operation.args)
    if FLOAT in (number, width):
        # Rounded first, as 0.3 / 0.1 falls just short of 3.
        count = f"floor(round(CAST({args[0]} AS DOUBLE) / nullif(CAST({args[1]} AS DOUBLE), 0), 9))"
        whole = count if width == FLOAT else f"TRY_CAST({count} AS {'HUGEINT' if width == INT else 'DECIMAL(38, 0)'})"
        return f"({whole} * {_wide(args[1], width, width)})"
    finer = max(number, width, key=lambda type_: type_.scale)
    value, step = (_wide(sql, finer, finer) for sql in args)
    return f"CAST({value} - {_floor_modulo(value, step)} AS {dialect.type(width)})"


@_writes("round")
def _round(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    source = operation.args[0].type
    if source == FLOAT:
        # A float that reads 1.005 is a little less, and still rounds up, as on paper.
        nudge = f"CASE WHEN abs({args[0]}) < 1e{12 - operation.detail} THEN 1.0000000000000002e0 ELSE 1 END"
        rounded = f"round({args[0]} * {nudge}, {operation.detail})"
    else:
        rounded = f"round({_wide(args[0], source, source)}, {operation.detail})"
    return f"TRY_CAST({rounded} AS HUGEINT)" if operation.type == INT else rounded


@_writes("eq")
def _equal(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    if NULL in (arg.type for arg in operation.args):
        return f"({args[0]} IS NULL AND {args[1]} IS NULL)"
    return f"({args[0]} IS NOT DISTINCT FROM {args[1]})"


@_writes("and", "or")
def _connect(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    return f"({f' {operation.op.upper()} '.join(args)})"


@_writes("not")
def _not(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    return f"(NOT coalesce({args[0]}, FALSE))"


@_writes("one_of")
def _one_of(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    return f"({args[0]} IN ({', '.join(args[1:])}))"


@_writes("case")
def _case(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    branches = " ".join(f"WHEN {when} THEN {then}" for when, then in zip(args[:-1:2], args[1::2], strict=True))
    return f"CASE {branches} ELSE {args[-1]} END"


@_writes("cast", "null_like")
def _cast(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    source, target = operation.args[0].type, dialect.type(operation.type)
    if operation.op == "null_like" or source == NULL:
        return dialect.literal(None, operation.type)
    return args[0] if dialect.type(source) == target else f"CAST({args[0]} AS {target})"


@_writes("least", "greatest")
def _extreme(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    return f"{operation.op}({', '.join(args)})"


@_writes("list")
def _list(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    return f"[{', '.join(args)}]"


@_writes("field")
def _field(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    return f"({args[0]}).{field_names(operation.args[0].type)[operation.detail]}"


@_writes("extract")
def _extract(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    both = ", ".join(args)
    return f"CASE WHEN regexp_matches({both}) THEN regexp_extract({both}, {operation.detail}) END"


@_writes("interpolate")
def _interpolate(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    return f"concat({', '.join(args)})"


@_writes("to_text")
def _to_text(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    return text_forms.plain(args[0], operation.args[0].type)


@_writes("format_number")
def _format_number(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    return text_forms.formatted(args[0], operation.args[0].type, operation.detail)


@_writes("truncate")
def _truncate(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    if operation.detail == "hour":
        moment = f"CAST({args[0]} AS {dialect.time})"
        if dialect.zone == "UTC":
            return f"date_trunc('hour', {moment})"
        # By subtraction, so that the hour that repeats when daylight saving ends stays two hours.
        return f"({moment} - to_microseconds(minute({moment}) * 60000000 + microsecond({moment})))"
    day = f"CAST({args[0]} AS DATE)"
    return day if operation.detail == "day" else f"CAST(date_trunc('{operation.detail}', {day}) AS DATE)"


@_writes("shift")
def _shift(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    moment = args[0] if operation.type.kind == "date" else f"CAST({args[0]} AS {dialect.time})"
    return f"CAST({moment} {operation.detail} {args[1]} AS {dialect.type(operation.type)})"


@_writes("part")
def _part(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    return f"date_part('{_PARTS.get(operation.detail, operation.detail)}', {args[0]})"


@_writes("diff")
def _diff(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    return f"date_sub('{operation.detail}', {args[0]}, {args[1]})"


@_writes("series")
def _series(operation: Apply, args: Sequence[str], dialect: Dialect) -> str:
    item = operation.type.item or NULL
    bound = {"int": "BIGINT", "date": "TIMESTAMP"}.get(item.kind, dialect.time)
    first, end = (f"CAST({sql} AS {bound})" for sql in args[:2])
    count = f"{end} - {first}" if item == INT else f"(epoch({end}) - epoch({first})) / epoch({args[2]})"
    refusal = quoted(f"{OWN_ERROR}This series has more than the limit of {MAX_SERIES:,} steps.")
    steps = f"range({first}, {end}, {args[2]})"
    typed = f"CAST({steps} AS DATE[])" if item.kind == "date" else steps
    return f"CASE WHEN {count} > {MAX_SERIES} THEN error({refusal}) ELSE {typed} END"


def plain_equality(operation: Apply, args: Sequence[str]) -> str | None:
    """`=` for a test against a known value, where null may stand for false. Files can skip rows by it."""
    known = any(isinstance(arg, Literal) and arg.value is not None for arg in operation.args)
    return f"({args[0]} = {args[1]})" if operation.op == "eq" and known else None
