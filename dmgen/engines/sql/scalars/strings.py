"""SQL for operations on strings."""

from __future__ import annotations

import json
from collections.abc import Sequence

from dmgen.engines.sql import formatting
from dmgen.engines.sql.dialect import SqlDialect
from dmgen.engines.sql.scalars.registry import WRITERS, writer_for
from dmgen.language import limits
from dmgen.plan.nodes import Apply, Expr, Literal
from dmgen.plan.types import MAX_DIGITS, TEXT, list_of

_SPACE = r"[\s\x0b\x85\p{{Z}}]"
TOO_LONG = f"A text value here grows past the limit of {limits.TEXT_BYTES:,} bytes."
_LONG_LITERAL = 1_000
_TEMPLATES = {
    "contains": "contains({0}, {1})",
    "starts_with": "starts_with({0}, {1})",
    "ends_with": "ends_with({0}, {1})",
    "matches": "regexp_matches({0}, {1})",
    "extract": "CASE WHEN regexp_matches({operands}) THEN regexp_extract({operands}, {detail}) END",
    "lower": "lower({0})",
    "upper": "upper({0})",
    "trim": f"regexp_replace({{0}}, '^{_SPACE}+|{_SPACE}+$', '', 'g')",
    "length": "length({0})",
    "split": "CASE WHEN {1} IS NOT NULL THEN string_split({0}, {1}) END",
    "substring": (
        "substring({0}, CAST(CASE WHEN {1} < 0 THEN greatest(length({0}) + {1}, 0) "
        "WHEN {1} > 2147483647 THEN 2147483647 ELSE {1} END AS BIGINT) + 1, "
        "CAST(CASE WHEN {2} < 0 THEN 0 WHEN {2} > 2147483647 THEN 2147483647 ELSE {2} END AS BIGINT))"
    ),
    # Commas are accepted only between thousands, so "1,5" is not a number. Nor is 1e999, which overflows a float.
    "number_text": (
        r"nullif(replace(regexp_extract({0}, "
        r"'^\s*\+?(-?(?:(?:[1-9]\d{{0,2}}(?:,\d{{3}})+|\d+)(?:\.\d*)?|\.\d+)"
        r"(?:[eE][-+]?0*(?:[12]?\d?\d|30[0-8]))?)\s*$', 1), ',', ''), '')"
    ),
    "decimals": f"CASE WHEN {{0}} ILIKE '%e%' THEN {MAX_DIGITS} ELSE length(split_part({{0}}, '.', 2)) END",
}
WRITERS.update(_TEMPLATES)


@writer_for("concatenate", "interpolate")
def _concatenate(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    sql = f"({' || '.join(args)})" if operation.op == "concatenate" else f"concat_ws('', {', '.join(args)})"
    long = [arg for arg, part in zip(args, operation.args, strict=True) if _may_be_long(part)]
    if len(long) < 2:
        return sql
    total = " + ".join(f"coalesce({dialect.byte_length}({arg}), 0)" for arg in long)
    return dialect.error_if(f"{total} > {limits.TEXT_BYTES}", TOO_LONG, sql)


def _may_be_long(part: Expr) -> bool:
    if isinstance(part, Apply) and part.op == "to_text":
        return part.args[0].type.kind in ("text", "list", "row") and _may_be_long(part.args[0])
    return not isinstance(part, Literal) or len(str(part.value)) > _LONG_LITERAL


@writer_for("replace")
def _replace(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    text, old, new = args
    sql = f"replace({text}, {old}, {new})"
    lengths = [len(part.value or "") for part in operation.args[1:] if isinstance(part, Literal)]
    if len(lengths) == 2 and lengths[1] <= lengths[0]:
        return sql
    size = dialect.byte_length
    found = f"({size}({text}) - {size}(replace({text}, {old}, ''))) / nullif({size}({old}), 0)"
    return dialect.error_if(f"{found} * ({size}({new}) - {size}({old})) > {limits.TEXT_BYTES}", TOO_LONG, sql)


@writer_for("to_text")
def _to_text(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    return formatting.to_text_sql(args[0], operation.args[0].type)


@writer_for("calendar_rank")
def _calendar_rank(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    """Write the place in the calendar of a formatted date, or null for other text. See plan/calendar_order.py."""
    regex, groups = json.loads(operation.detail)
    terms = []
    for number, (weight, names) in enumerate(groups):
        part = f"bound.parts.p{number}"
        position = f"(list_position({dialect.list_literal(names, TEXT)}, {part}) - 1)" if names else part
        terms.append(f"TRY_CAST({position} AS HUGEINT) * {weight}")
    fields = dialect.literal([f"p{number}" for number in range(len(groups))], list_of(TEXT))
    parts = f"regexp_extract({args[0]}, {dialect.literal(regex, TEXT)}, {fields})"
    return dialect.with_bindings({"parts": parts}, " + ".join(terms))


@writer_for("format_number")
def _format_number(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    return formatting.format_number_sql(args[0], operation.args[0].type, *operation.detail)


@writer_for("format_moment")
def _format_datetime(operation: Apply, args: Sequence[str], dialect: SqlDialect) -> str:
    return formatting.format_datetime_sql(args[0], operation.detail.pattern, operation.detail.locale, dialect)
