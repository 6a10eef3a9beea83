"""Writes types, constants and a few common expressions in DuckDB's SQL."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from dmgen.plan.types import MAX_DIGITS, NULL, Duration, Type, list_of

# Marks the message of an error that the generated SQL raises on purpose.
ERROR_PREFIX = "dmgen: "

_LONG_LIST = 20
_SIMPLE_TYPES = {
    "null": "BOOLEAN",
    "bool": "BOOLEAN",
    "int": "HUGEINT",
    "float": "DOUBLE",
    "text": "VARCHAR",
    "date": "DATE",
    "duration": "INTERVAL",
}


def string_literal(text: str) -> str:
    literal = "'" + text.replace("'", "''") + "'"
    return "(" + literal.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else literal


def distinct_identifiers(names: Iterable[str]) -> dict[str, str]:
    """Quote each name. DuckDB ignores letter case in names, so one that would clash gains an underscore."""
    found: dict[str, str] = {}
    taken: set[str] = set()
    for name in names:
        unique = name or "_"
        while unique.lower() in taken:
            unique += "_"
        taken.add(unique.lower())
        found[name] = '"' + unique.replace('"', '""').replace("\0", " ") + '"'
    return found


def field_names(row: Type) -> dict[str, str]:
    return distinct_identifiers(name for name, _ in row.fields)


def nullable_struct(sql: str, names: Iterable[str], values: Iterable[str]) -> str:
    """Return a struct with these fields, which is null where `sql` is."""
    fields = ", ".join(f"{name}: {value}" for name, value in zip(names, values, strict=True))
    return f"CASE WHEN {sql} IS NOT NULL THEN {{{fields}}} END"


class SqlDialect:
    """The SQL that differs between engines. This base class writes DuckDB's, for a project in this time zone."""

    byte_length = "strlen"

    def __init__(self, zone: str) -> None:
        self.zone = zone
        # The session uses the project's zone, so the same SQL works for both types. TIMESTAMP is ten times as fast.
        self.timestamp_type = "TIMESTAMP" if zone == "UTC" else "TIMESTAMPTZ"

    def type(self, type_: Type) -> str:
        if type_.item:
            return f"{self.type(type_.item)}[]"
        if type_.kind == "row":
            names = field_names(type_)
            return f"STRUCT({', '.join(f'{names[name]} {self.type(inner)}' for name, inner in type_.fields)})"
        if type_.kind == "decimal":
            return f"DECIMAL({MAX_DIGITS}, {type_.scale})"
        return self.timestamp_type if type_.kind == "time" else _SIMPLE_TYPES[type_.kind]

    def from_timestamptz(self, sql: str) -> str:
        """Convert a TIMESTAMPTZ to `timestamp_type`."""
        return f"make_timestamp(epoch_us({sql}))" if self.zone == "UTC" else sql

    def error_if(self, condition: str, message: str, sql: str) -> str:
        """Return SQL that raises an error where the condition is true, and otherwise has the value of `sql`."""
        # DuckDB's `error` function would block filter pushdown, and is not allowed in a window.
        failing_cast = f"CAST(CASE WHEN {condition} THEN {string_literal(ERROR_PREFIX + message)} END AS BOOLEAN)"
        return f"CASE WHEN {failing_cast} THEN NULL ELSE {sql} END"

    def with_bindings(self, values: Mapping[str, str], sql: str) -> str:
        """Return SQL that evaluates each of the values once, and then `sql`, which reads them as `bound.name`."""
        fields = ", ".join(f"'{name}': {value}" for name, value in values.items())
        return f"list_transform([{{{fields}}}], lambda bound: {sql})[1]"

    def rounded(self, sql: str, decimals: int) -> str:
        """Round a float, with halves away from zero."""
        return f"round({sql}, {decimals})"

    def floored(self, sql: str) -> str:
        """Round a float down. The result is still a float."""
        return f"floor({sql})"

    def to_integer(self, sql: str) -> str:
        """Convert a float that has no fraction to an integer, or to null if it is too large."""
        return f"TRY_CAST({sql} AS HUGEINT)"

    def list_literal(self, values: Sequence[Any], type_: Type) -> str:
        """Write a list of constants. A long one is written as JSON, which DuckDB parses far faster than literals."""
        is_small = type_.kind == "int" and all(value is None or abs(value) < 2**63 for value in values)
        if len(values) < _LONG_LIST or not (is_small or type_.kind in ("text", "date")):
            return self.literal(list(values), list_of(type_))
        items = json.dumps(values, default=str, separators=(",", ":"))
        structure = json.dumps(["BIGINT" if is_small else self.type(type_)])
        return f"from_json({string_literal(items)}, {string_literal(structure)})"

    def literal(self, value: Any, type_: Type) -> str:
        match value:
            case None:
                return "NULL" if type_ == NULL else f"CAST(NULL AS {self.type(type_).replace('HUGEINT', 'INTEGER')})"
            case bool():
                return str(value).upper()
            case int():
                return f"({value})" if abs(value) < 2**63 else f"CAST('{value}' AS HUGEINT)"
            case float():
                return f"CAST('{value!r}' AS DOUBLE)"
            case Decimal():
                # The type is as narrow as possible, or a column that is compared with it would be widened too.
                digits = min(MAX_DIGITS, max(1, value.adjusted() + 1) + type_.scale)
                return f"CAST('{value:f}' AS DECIMAL({digits}, {type_.scale}))"
            case datetime() if value.tzinfo:
                return self.from_timestamptz(f"TIMESTAMPTZ '{value.isoformat()}'")
            case date():
                return f"{self.type(type_)} '{value.isoformat()}'"
            case Duration():
                return f"INTERVAL '{value.months} months {value.days} days {value.microseconds} microseconds'"
            case list():
                items = f"[{', '.join(self.literal(item, type_.item or NULL) for item in value)}]"
                return items if value or type_.item == NULL else f"CAST([] AS {self.type(type_)})"
            case dict():
                names = field_names(type_)
                fields = (f"{names[name]}: {self.literal(value[name], inner)}" for name, inner in type_.fields)
                return f"{{{', '.join(fields)}}}"
        return string_literal(value)
