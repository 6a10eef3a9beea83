"""Splits a SQL dump into statements."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from dmgen.errors import DmError
from dmgen.formats.blocks import MAX_RECORD_SIZE
from dmgen.formats.request import InputFile, ReadRequest, quote_value
from dmgen.formats.sql_dumps.decoding import HEAD_SIZE, dump_text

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
_CONNECT = re.compile(r"""(?m)^\\c(?:onnect)? +(?:-reuse-previous=on "dbname='(.+)'"|"(.+)"|([^\s;]+))""")
# mysqldump writes it in a comment that only MySQL runs.
_SET_TIME_ZONE = re.compile(
    r"""(?im)^[ \t]*(?:/\*!\d+ )?SET\s+(?:SESSION\s+|@@(?:SESSION\.)?)?TIME_ZONE\s*=\s*(?:['"]([-+:/\w]+))?"""
)
_ROUTINE = re.compile(r"(?i)CREATE\s+(?:OR\s+REPLACE\s+|TEMP\w*\s+)?(TRIGGER|RULE|FUNCTION|PROCEDURE)\b")
_OPENS_BODY = {
    "trigger": re.compile(r"(?is)(?!.*\bEXECUTE\s+(?:FUNCTION|PROCEDURE)\b).*\bBEGIN\b"),
    **dict.fromkeys(("function", "procedure"), re.compile(r"(?is).*\bBEGIN\s+ATOMIC\b(?!\s+END\b)")),
}
_KNOWN_STATEMENT = re.compile(
    "(?i)(?:ALTER|ANALYZE|BEGIN|COMMENT|COMMIT|CREATE|DELETE|DO|DROP|END|FLUSH|GRANT|INSERT|LOCK|PRAGMA|REFRESH|REINDEX|"
    r"REPLACE|RESET|REVOKE|SELECT|SET|START|TRUNCATE|UNLOCK|UPDATE|USE|VACUUM|"
    r"CHANGE\s+(?:MASTER|REPLICATION)|STOP\s+(?:ALL|SLAVE|REPLICA)|SECURITY\s+LABEL|SAVEPOINT|RELEASE)\b"
)
_MAY_QUOTE_SQL = re.compile(r"(?is)INSERT|REPLACE|COMMENT|CREATE\b[^(]*\b(?:FUNCTION|PROCEDURE|TRIGGER|RULE|EVENT)\b")
_HIDDEN_INSERT = re.compile(r"(?im)^[ \t]*INSERT\s+INTO\b")
_INSERT_HEAD = r"""(?i:INSERT INTO [\w."`]++(?: ?\([\w"`, ]++\))?(?: OVERRIDING SYSTEM VALUE)? VALUES)(?= ?\()"""
_FIRST_INSERT = re.compile(_INSERT_HEAD)
_NEXT_INSERT = re.compile(rf";(\r?\n\s*+)({_INSERT_HEAD})")
# A row with no line break cannot hold the text that parts two INSERTs.
_PLAIN_ROW = r"(?:[0-9(),. e+]++|'[^'\\\n]*+'|NULL|-(?!-)|true|false)++(?<=\))(?=;)"
_PLAIN_INSERTS = re.compile(rf"(;\s++{_INSERT_HEAD}){_PLAIN_ROW}(?:\1{_PLAIN_ROW})*+")
_DOLLAR_QUOTE = r"(?<![\w$])\$(?!\d)\w*+\$"
_QUOTED = re.compile(rf"""(?s)(?<=\bE){BACKSLASH_STRING}|{PLAIN_STRING}|"[^"]*+"|{COMMENT}|({_DOLLAR_QUOTE}).*?\1""")
# It starts with a literal, which is many times faster to search for than a line start.
_COPY_END = re.compile(r"(?m)\\\.(?<=^..)\r?$")


class DumpStatement(NamedTuple):
    """One statement of a dump, without its delimiter."""

    text: str
    line: int
    # Whether the dump is MySQL's, in whose strings a backslash is an escape.
    mysql: bool
    # The database of psql's last `\connect`.
    database: str = ""
    # The zone in which MySQL's TIMESTAMP values are written, if the dump has set one.
    time_zone: str | None = None
    # The data lines of a COPY. A long COPY arrives as several statements, and `line` is that of the first data line.
    copy_rows: str | None = None


def split_statements(source: InputFile, request: ReadRequest) -> Iterator[DumpStatement]:
    """Yield the statements of a dump, except for the definitions of triggers, rules and functions."""
    statements = _split_at_delimiters(source, request)
    for statement in statements:
        if not (routine := _ROUTINE.match(statement.text)):
            yield statement if statement.copy_rows is not None else _check_statement(statement, source)
        elif not _skip_body(routine[1].lower(), statement, statements):
            raise DmError(f"{source.display_path} is cut short in the {routine[1].lower()} at line {statement.line}.")


def _skip_body(kind: str, first: DumpStatement, rest: Iterator[DumpStatement]) -> bool:
    """Consume the statements inside a routine's definition, and return whether it ends."""
    code = without_quotes(first.text)
    if kind == "rule":
        depth = code.count("(") - code.count(")")
        while depth > 0 and (action := next(rest, None)):
            code = without_quotes(action.text)
            depth += code.count("(") - code.count(")")
        return depth <= 0
    if not _OPENS_BODY[kind].match(code):
        return True
    return any(without_quotes(each.text).strip().upper() == "END" for each in rest)


def _split_at_delimiters(source: InputFile, request: ReadRequest) -> Iterator[DumpStatement]:
    blocks = dump_text(source, request)
    text, position, line = next(blocks, ""), 0, 1
    mysql = bool(_MYSQL.search(text, 0, HEAD_SIZE)) and not _SQLITE.match(text)
    delimiter, at_end, database = ";", False, ""
    # mysqldump's `--compact` writes times in UTC too, but leaves out the header that says so.
    head = text[:HEAD_SIZE]
    time_zone = "+00:00" if "SET @saved_cs_client" in head and "SET @OLD_" not in head else None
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
        if len(gap := advance(_match_end(_GAP, text, position))) > 2:
            for connect in _CONNECT.finditer(gap):
                database = next(filter(None, connect.groups()))
            for setting in _SET_TIME_ZONE.finditer(gap):
                time_zone = setting[1] if "/*!" in setting[0] else time_zone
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
        if found := _SET_TIME_ZONE.match(merged):
            time_zone = found[1]
        statement = DumpStatement(merged, line, mysql, database, time_zone)
        advance(min(end + len(delimiter), len(text)))
        if _COPY.match(statement.text):
            advance(text.find("\n", position) + 1 or len(text))
            while not (found := _COPY_END.search(text, position)):
                yield statement._replace(line=line, copy_rows=advance(len(text)))
                if not read_more():
                    raise DmError(f"{path} is cut short in the rows of the COPY at line {statement.line}.")
            yield statement._replace(line=line, copy_rows=advance(found.start()))
        elif delimiter == ";" or not _ROUTINE.match(merged):
            yield statement


def _merge_inserts(text: str, start: int, end: int, mysql: bool) -> tuple[str, int]:
    """Return a statement and its end offset. Consecutive INSERTs with the same head are merged into one, for speed."""
    parts = [text[start:end]]
    head, after = _FIRST_INSERT.match(parts[0]), _NEXT_INSERT.match(text, end)
    if not (head and after and after[2] == head[0]):
        return parts[0], end
    separator, comma, body = after[0], f",{after[1]}", _statement_pattern(mysql, ";")
    while text.startswith(separator, end) and parts[-1].endswith(")") and "returning" not in parts[-1].lower():
        if run := _PLAIN_INSERTS.match(text, end):
            parts += run[0].split(separator)[1:]
            end = run.end()
            continue
        following = _match_end(body, text, end + len(separator))
        if not text.startswith(";", following):
            break
        parts.append(text[end + len(separator) : following])
        end = following
    return comma.join(parts), end


def _check_statement(statement: DumpStatement, source: InputFile) -> DumpStatement:
    """Reject stray text and missing semicolons, which could hide an INSERT inside a statement that is ignored."""
    text = statement.text
    if not _KNOWN_STATEMENT.match(text) or (not _MAY_QUOTE_SQL.match(text) and _HIDDEN_INSERT.search(text)):
        cause = f"{source.display_path}, line {statement.line} is not a statement of a dump: {quote_value(text)}."
        raise DmError(cause, hint="look for stray text or a missing semicolon; a dump is read, never run")
    return statement


def without_quotes(text: str) -> str:
    """Blank out strings, quoted names and comments, so that a search finds only keywords."""
    return _QUOTED.sub(" ", text)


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
