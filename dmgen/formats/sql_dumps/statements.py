"""Splits a SQL dump into statements."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from dmgen.errors import DmError
from dmgen.formats.blocks import MAX_RECORD_SIZE, text_blocks
from dmgen.formats.request import InputFile, ReadRequest, quote_value

PLAIN_STRING = r"'(?:[^']++|'')*+'"
BACKSLASH_STRING = r"'(?:[^'\\]++|\\.|'')*+'"
IDENTIFIER = r'(?:"(?:[^"]++|"")++"|`(?:[^`]++|``)++`|\[[^\]]++\]|\'[^\']++\'|[\w$]++)'
COMMENT = r"--[^\n]*+|/\*.*?\*/"

_MAX_STATEMENT_SIZE = 4 * MAX_RECORD_SIZE
_MYSQL = re.compile(
    r"(?im)^(?:-- (?:MySQL|MariaDB|phpMyAdmin)|/\*M?!\d+)|\) ?ENGINE ?=|^(?:CREATE TABLE|INSERT INTO)[^(\n]*`"
)
_SQLITE = re.compile(r"(?i)^\s*(?:PRAGMA|BEGIN TRANSACTION)")
# Comments, psql's commands and SQL Server's separator.
_GAP = re.compile(rf"(?s)(?:[\s;]++|{COMMENT}|[#\\][^\n]*+|GO\b|```\w*)*+")
_DELIMITER = re.compile(r"(?i)DELIMITER +(\S+)")
_COPY = re.compile(r"(?is)COPY\b.*\bFROM\s+stdin\b")
_TRIGGER = re.compile(r"(?is)CREATE\s+(?:TEMP\w*\s+)?TRIGGER\b.*\bBEGIN\b")
_KNOWN_STATEMENT = re.compile(
    "(?i)(?:ALTER|ANALYZE|BEGIN|COMMENT|COMMIT|CREATE|DELETE|DO|DROP|END|FLUSH|GRANT|INSERT|LOCK|PRAGMA|REFRESH|REINDEX|"
    r"REPLACE|RESET|REVOKE|SELECT|SET|START|TRUNCATE|UNLOCK|UPDATE|USE|VACUUM)\b"
)
_MAY_QUOTE_SQL = re.compile(r"(?is)INSERT|REPLACE|COMMENT|CREATE\b[^(]*\b(?:FUNCTION|PROCEDURE|TRIGGER|RULE|EVENT)\b")
_HIDDEN_INSERT = re.compile(r"(?im)^[ \t]*INSERT\s+INTO\b")
_INSERT_HEAD = re.compile(r"""(?i)INSERT INTO [\w."`]++(?: ?\([\w"`, ]++\))? VALUES(?= ?\()""")
_DOLLAR_QUOTE = r"(?<![\w$])\$(?!\d)\w*+\$"
_COPY_END = re.compile(r"(?m)^\\\.\r?$")


class DumpStatement(NamedTuple):
    """One statement of a dump, without its delimiter."""

    text: str
    line: int
    # Whether the dump is MySQL's, in whose strings a backslash is an escape.
    mysql: bool
    # The data lines of a COPY. A long COPY arrives as several statements, and `line` is that of the first data line.
    copy_rows: str | None = None


def split_statements(source: InputFile, request: ReadRequest) -> Iterator[DumpStatement]:
    """Yield the statements of a dump, except for the definitions of triggers."""
    blocks = (block.decode() for block in text_blocks(source, request))
    text, position, line = next(blocks, ""), 0, 1
    mysql = bool(_MYSQL.search(text, 0, 1 << 16)) and not _SQLITE.match(text)
    delimiter, in_trigger, at_end = ";", False, False
    path = source.display_path

    def advance(end: int) -> str:
        nonlocal position, line
        taken, position = text[position:end], end
        line += taken.count("\n")
        return taken

    def read_more() -> bool:
        nonlocal text, position, at_end
        block = next(blocks, None)
        text, position, at_end = text[position:] + (block or ""), 0, block is None
        if len(text) > _MAX_STATEMENT_SIZE:
            raise DmError(f"{path}, line {line} starts a statement of over {_MAX_STATEMENT_SIZE >> 20} MB, the limit.")
        return not at_end

    while True:
        advance(_match_end(_GAP, text, position))
        if found := _DELIMITER.match(text, position):
            delimiter = found[1]
            advance(found.end())
            continue
        end = _match_end(_statement_pattern(mysql, delimiter), text, position)
        if not text.startswith(delimiter, end):
            if not at_end:
                read_more()
                continue
            if end < len(text):
                raise DmError(f"{path}, line {line} starts a statement that is cut short inside a quote.")
            if position == end:
                return
        merged, end = _merge_inserts(text, position, end, mysql) if delimiter == ";" else (text[position:end], end)
        statement = DumpStatement(merged, line, mysql)
        advance(min(end + len(delimiter), len(text)))
        if in_trigger or (delimiter == ";" and _TRIGGER.match(statement.text)):
            in_trigger = statement.text.strip().upper() != "END" and not statement.text.rstrip().endswith("$")
        elif _COPY.match(statement.text):
            advance(text.find("\n", position) + 1 or len(text))
            while not (found := _COPY_END.search(text, position)):
                yield statement._replace(line=line, copy_rows=advance(len(text)))
                if not read_more():
                    raise DmError(f"{path} is cut short in the rows of the COPY at line {statement.line}.")
            yield statement._replace(line=line, copy_rows=advance(found.start()))
        else:
            yield _check_statement(statement, source)


def _merge_inserts(text: str, start: int, end: int, mysql: bool) -> tuple[str, int]:
    """Return a statement and its end offset. Consecutive INSERTs with the same head are merged into one, for speed."""
    parts = [text[start:end]]
    if head := _INSERT_HEAD.match(parts[0]):
        line_end = "\r\n" if text.startswith(";\r", end) else "\n"
        separator, body = f";{line_end}{head[0]}", _statement_pattern(mysql, ";")
        while text.startswith(separator, end) and parts[-1].endswith(")") and "returning" not in parts[-1].lower():
            following = _match_end(body, text, end + len(separator))
            if not text.startswith(";", following):
                break
            parts.append(text[end + len(separator) : following])
            end = following
    return ",\n".join(parts), end


def _check_statement(statement: DumpStatement, source: InputFile) -> DumpStatement:
    """Reject stray text and missing semicolons, which could hide an INSERT inside a statement that is ignored."""
    text = statement.text
    if not _KNOWN_STATEMENT.match(text) or (not _MAY_QUOTE_SQL.match(text) and _HIDDEN_INSERT.search(text)):
        cause = f"{source.display_path}, line {statement.line} is not a statement of a dump: {quote_value(text)}."
        raise DmError(cause, hint="look for stray text or a missing semicolon; a dump is read, never run")
    return statement


def unquote_identifier(name: str) -> str:
    return name[1:-1].replace(name[-1] * 2, name[-1]) if name[0] in "\"`['" else name


def _match_end(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


@cache
def _statement_pattern(mysql: bool, delimiter: str) -> re.Pattern[str]:
    """Return a pattern for everything up to the delimiter, or up to a quote or a comment that is not closed."""
    standard_quotes = rf'(?<=\bE){BACKSLASH_STRING}|{PLAIN_STRING}|"[^"]*+"'
    quotes = rf'{BACKSLASH_STRING}|"(?:[^"\\]++|\\.)*+"' if mysql else standard_quotes
    dollars = "" if mysql else rf"|({_DOLLAR_QUOTE}).*?\1"
    lone = rf"(?!{re.escape(delimiter)}|/\*{'' if mysql else f'|{_DOLLAR_QUOTE}'})[^'\"`]"
    plain = rf"[^'\"`$/\-{re.escape(delimiter[0])}]++"
    return re.compile(rf"(?s)(?:{plain}|{quotes}|`[^`]*+`|{COMMENT}{dollars}|{lone})*+")
