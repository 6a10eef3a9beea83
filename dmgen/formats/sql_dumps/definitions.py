"""Parses what the statements of a dump say about its tables: their names, columns and keys."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import NamedTuple

from dmgen.formats.request import InputFile, ReadRequest
from dmgen.formats.sql_dumps.literals import NotLiteralError, parse_values
from dmgen.formats.sql_dumps.statements import (
    BACKSLASH_STRING,
    COMMENT,
    IDENTIFIER,
    PLAIN_STRING,
    DumpStatement,
    split_statements,
    unquote_identifier,
)

_VERBS = {
    "create": r"CREATE\s+(?:UNLOGGED\s+|OR\s+REPLACE\s+)?TABLE\s+(?:IF\s+NOT\s+EXISTS\s+)?",
    "insert": r"(?:INSERT|REPLACE)\s+(?:(?:OR\s+\w+|IGNORE|DELAYED|LOW_PRIORITY)\s+)*(?:INTO\s+)?",
    "copy": r"COPY\s+",
    "drop": r"DROP\s+TABLE\s+(?:IF\s+EXISTS\s+)?",
    "change": r"(?:UPDATE|DELETE\s+FROM|TRUNCATE(?:\s+TABLE)?)\s+(?:ONLY\s+)?",
    "alter": r"ALTER\s+TABLE\s+(?:IF\s+EXISTS\s+)?(?:ONLY\s+)?",
}
_STATEMENT_START = re.compile(
    f"(?i)(?:{'|'.join(f'(?P<{verb}>{pattern})' for verb, pattern in _VERBS.items())})"
    rf"(?:(?P<schema>{IDENTIFIER})\.)?(?P<table>{IDENTIFIER})\s*"
)
_CONSTRAINT = re.compile(
    r"(?i)(?:CONSTRAINT|PRIMARY\s+KEY|FOREIGN\s+KEY|UNIQUE|FULLTEXT|SPATIAL|EXCLUDE\s+USING)\b|CHECK\s*\("
    rf"|(?:KEY|INDEX)\s*(?:{IDENTIFIER}\s*)?\(\s*(?!\d)"
)
_AUTO_INCREMENT = re.compile(r"serial\b|auto_?increment|\bidentity\b|^integer\s+primary")
_DEFAULT_SCHEMAS = ("public", "main", "dbo")


class TableAction(NamedTuple):
    """What a statement does, and to which table."""

    verb: str
    table: str
    # The offset in the statement after the table's name.
    end: int


class ColumnDefinition(NamedTuple):
    """A column as CREATE TABLE declares it."""

    name: str
    # All that follows the name, in lower case.
    type: str = ""
    default: str | None = None
    # Whether the database computes the value when an INSERT leaves it out.
    is_computed: bool = False
    is_auto_increment: bool = False


def parse_action(statement: DumpStatement) -> TableAction | None:
    if not (found := _STATEMENT_START.match(statement.text)):
        return None
    verb = next(filter(found.group, _VERBS))
    schema, table = unquote_identifier(found["schema"] or "main"), unquote_identifier(found["table"])
    name = table if schema in _DEFAULT_SCHEMAS or statement.mysql else f"{schema}.{table}"
    return TableAction(verb, name, found.end())


def dump_table_names(source: InputFile, request: ReadRequest) -> list[str]:
    """Return the tables that exist at the end of the dump."""
    names: dict[str, str] = {}
    for action in filter(None, map(parse_action, split_statements(source, request))):
        if action.verb == "drop":
            names.pop(action.table.lower(), None)
        elif action.verb in ("create", "insert", "copy") and not action.table.startswith("sqlite_"):
            names.setdefault(action.table.lower(), action.table)
    return list(names.values())


def parse_bracketed_list(statement: DumpStatement, position: int) -> tuple[list[str], int]:
    """Return the items of the bracketed list at this offset, if there is one, and the offset after it."""
    if not statement.text.startswith("(", position):
        return [], position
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


def column_definitions(statement: DumpStatement, position: int) -> list[ColumnDefinition]:
    """Return the columns of a CREATE TABLE."""
    columns = []
    for item in parse_bracketed_list(statement, position)[0]:
        if not _CONSTRAINT.match(item) and (name := re.match(IDENTIFIER, item)):
            rest, default = item[name.end() :].strip(), None
            if expression := re.search(r"(?is)\bDEFAULT\s+\(?('(?:[^']|'')*'|[-+\w.]+)", rest):
                with suppress(NotLiteralError):
                    default, expression = parse_values(f"{expression[1]})", 0, statement.mysql)[0][0], None
            is_auto = bool(_AUTO_INCREMENT.search(type_ := rest.lower()))
            is_computed = bool(expression or is_auto or re.search(r"\bgenerated\b", type_))
            columns.append(ColumnDefinition(unquote_identifier(name[0]), type_, default, is_computed, is_auto))
    return columns
