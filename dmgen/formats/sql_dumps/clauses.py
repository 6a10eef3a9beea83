"""Parses what one statement of a dump says about a table: its name, columns, keys and parents."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from dmgen.formats.sql_dumps.literals import Keyword, NotLiteralError, Value, parse_values
from dmgen.formats.sql_dumps.statements import (
    BACKSLASH_STRING,
    COMMENT,
    IDENTIFIER,
    PLAIN_STRING,
    DumpStatement,
    unquote_identifier,
)

TABLE_NAME = rf"(?:(?P<schema>{IDENTIFIER})\.)?(?P<table>{IDENTIFIER})\s*"
_VERBS = {
    "create": r"CREATE\s+(?:UNLOGGED\s+|OR\s+REPLACE\s+)?TABLE\s+(?:IF\s+NOT\s+EXISTS\s+)?",
    "insert": r"(?:INSERT|REPLACE)\s+(?:(?:OR\s+\w+|IGNORE|DELAYED|LOW_PRIORITY)\s+)*(?:INTO\s+)?",
    "copy": r"COPY\s+",
    "drop": r"DROP\s+TABLE\s+(?:IF\s+EXISTS\s+)?",
    "change": r"(?:UPDATE|DELETE\s+FROM|TRUNCATE(?:\s+TABLE)?)\s+(?:ONLY\s+)?",
    "alter": r"ALTER\s+TABLE\s+(?:IF\s+EXISTS\s+)?(?:ONLY\s+)?",
}
_STATEMENT_START = re.compile(
    f"(?i)(?:{'|'.join(f'(?P<{verb}>{pattern})' for verb, pattern in _VERBS.items())})" + TABLE_NAME
)
_CONSTRAINT = re.compile(
    r"(?i)(?:CONSTRAINT|PRIMARY\s+KEY|FOREIGN\s+KEY|UNIQUE|FULLTEXT|SPATIAL|EXCLUDE\s+USING)\b|CHECK\s*\("
    rf"|(?:KEY|INDEX)\s*(?:{IDENTIFIER}\s*)?\(\s*(?!\d)"
)
_AUTO_INCREMENT = re.compile(r"serial\b|auto_?increment|\bidentity\b|^integer\s+primary")
_GENERATED = re.compile(r"\bas\s*\(")
# A type's name may have a schema or quotes. `float8[]` and `numeric(8, 2) array` are arrays.
_TYPE = re.compile(rf"(?:{IDENTIFIER}\.)?({IDENTIFIER})((?:\s*\([^)]*\)|\s+(?:with|without|time|zone|varying)\b)*)")
_ARRAY = re.compile(r"(?: precision)?(?:\[\d*\]| array\b)")
_PLAIN_LIST = re.compile(r"""\(((?:(?:\w++|"\w++"|`\w++`)(?:, ?+(?!\))|(?=\))))++)\)""")
_STRINGS = re.compile(rf"(?s){BACKSLASH_STRING}")


class TableName(NamedTuple):
    """A table's name as a statement writes it, with any quotes."""

    schema: str | None
    table: str


class TableAction(NamedTuple):
    """What a statement does, and to which table."""

    verb: str
    name: TableName
    # The offset in the statement after the table's name.
    end: int


class ColumnDefinition(NamedTuple):
    """A column as CREATE TABLE declares it."""

    name: str
    # In lower case and without constraints, such as "bit(1)". Every array is "array".
    type: str = ""
    default: Value = None
    # Whether the database computes the value when an INSERT leaves it out.
    is_computed: bool = False
    is_auto_increment: bool = False
    # Whether it is always computed from other columns.
    is_generated: bool = False


def parse_action(statement: DumpStatement) -> TableAction | None:
    if not (found := _STATEMENT_START.match(statement.text)):
        return None
    return TableAction(next(filter(found.group, _VERBS)), TableName(found["schema"], found["table"]), found.end())


def parse_bracketed_list(statement: DumpStatement, position: int) -> tuple[list[str], int]:
    """Return the items of the bracketed list at this offset, if there is one, and the offset after it."""
    if not statement.text.startswith("(", position):
        return [], position
    if plain := _PLAIN_LIST.match(statement.text, position):
        return [item.strip() for item in plain[1].split(",")], plain.end()
    strings = BACKSLASH_STRING if statement.mysql else PLAIN_STRING
    items, depth = [""], 0
    for token in re.compile(rf"(?s)({COMMENT})|{strings}|{IDENTIFIER}|\s+|.").finditer(statement.text, position):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if not depth:
            return [item.strip() for item in items if item.strip()], token.end()
        if token[0] == "," and depth == 1:
            items.append("")
        elif token.start() > position:
            items[-1] += " " if token[1] else token[0]
    return [], position


def unique_keys(statement: DumpStatement, position: int) -> list[list[str]]:
    """Return the lower-case column names of each primary or unique key in a CREATE TABLE."""
    keys = []
    for item in parse_bracketed_list(statement, position)[0]:
        if not (found := re.search(r"(?i)\b(?:PRIMARY\s+KEY|UNIQUE)\b[^(]*", item)):
            continue
        parts = [item]
        if _CONSTRAINT.match(item):
            parts, _ = parse_bracketed_list(statement._replace(text=item), found.end())
        keys.append([unquote_identifier(name[0]).lower() for part in parts if (name := re.match(IDENTIFIER, part))])
    return keys


def column_definitions(statement: DumpStatement, position: int, types: Mapping[str, str]) -> list[ColumnDefinition]:
    """Return the columns of a CREATE TABLE. `types` has the type that each of the dump's own types stands for."""
    columns = []
    for item in parse_bracketed_list(statement, position)[0]:
        if not _CONSTRAINT.match(item) and (name := re.match(IDENTIFIER, item)):
            rest = item[name.end() :].strip()
            keywords = _STRINGS.sub("''", rest).lower()
            default = _default_value(rest, statement.mysql) if re.search(r"\bdefault\b", keywords) else None
            is_auto, is_generated = bool(_AUTO_INCREMENT.search(keywords)), bool(_GENERATED.search(keywords))
            is_computed = default is Keyword.DEFAULT or is_auto or is_generated
            value, type_ = None if is_computed else default, parse_type(keywords, types)
            columns.append(
                ColumnDefinition(unquote_identifier(name[0]), type_, value, is_computed, is_auto, is_generated)
            )
    return columns


def parse_type(text: str, types: Mapping[str, str]) -> str:
    """Return the type that lower-case text starts with, as `ColumnDefinition` has it."""
    if not (found := _TYPE.match(text)):
        return ""
    name = unquote_identifier(found[1])
    return "array" if _ARRAY.match(text, found.end()) else types.get(name, name + found[2])


def _default_value(definition: str, mysql: bool) -> Value:
    """Return the literal after DEFAULT, or that keyword itself if the database computes the value."""
    if found := re.search(r"(?is)\bDEFAULT\s+\(?([bx]?'(?:[^']|'')*'|[-+\w.]+)", definition):
        with suppress(NotLiteralError):
            return parse_values(f"{found[1]})", 0, mysql, as_ints=True)[0][0]
    return Keyword.DEFAULT
