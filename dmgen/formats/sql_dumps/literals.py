"""Parses the values of INSERT statements and COPY rows into strings, or into bytes where they are hexadecimal."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum
from functools import cache
from typing import cast

from dmgen.formats.sql_dumps.statements import BACKSLASH_STRING, COMMENT, PLAIN_STRING


class Keyword(Enum):
    """A word that stands in place of a value."""

    DEFAULT = "default"


Value = str | bytes | int | Keyword | None
RowValues = list[Value]

_GAP = rf"\s*+(?:(?:{COMMENT})\s*+)*+"
_OPEN = re.compile(rf"(?s){_GAP}(?:ROW{_GAP})?\(")
_NEXT = re.compile(rf"(?s){_GAP},")
_REST = re.compile(rf"(?is){_GAP}(?:\Z|ON\s+CONFLICT\b[^;]*?DO\s+NOTHING\s*\Z|RETURNING\b)")
_CAST = r"(?:::[\w \".]+(?:\([\d, ]+\))?[\w ]*(?:\[\])*)?"
_NUMBER = r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:e[-+]?[0-9]++)?"
# A wider row's pattern takes too long to compile.
_MAX_PLAIN_ROW_WIDTH = 500
_CONTROLS = {"0": "\0", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "Z": "\x1a"}
_BACKSLASH = re.compile(r"(?s)\\(?:([0-3][0-7]{2})|u([0-9A-Fa-f]{4})|(.))|('')")
_WORDS: dict[str, Value] = {"null": None, "true": "true", "false": "false", "default": Keyword.DEFAULT}


class NotLiteralError(Exception):
    """The statement has something other than a literal value at this offset."""

    def __init__(self, position: int) -> None:
        self.position = position


def parse_value_rows(text: str, position: int, mysql: bool, as_ints: bool) -> Iterator[tuple[int, RowValues]]:
    """Yield the rows after VALUES, each with its offset. With `as_ints`, which is slower, `1` differs from `'1'`."""
    while True:
        if not (opened := _OPEN.match(text, position)):
            raise NotLiteralError(position)
        cells, position = parse_values(text, opened.end(), mysql, as_ints)
        yield opened.end(), cells
        if len(cells) <= _MAX_PLAIN_ROW_WIDTH and not as_ints:
            plain = _plain_row_pattern(len(cells)).match
            while found := plain(text, position):
                yield found.end(1), [*found.groups()[1:]]
                position = found.end()
        if not (comma := _NEXT.match(text, position)):
            break
        position = comma.end()
    if not _REST.match(text, position):
        raise NotLiteralError(position)


def parse_values(text: str, position: int, mysql: bool, as_ints: bool = False, depth: int = 0) -> tuple[RowValues, int]:
    """Return the values up to a closing bracket, and the offset after it."""
    cells: RowValues = []
    match = _value_pattern(mysql).match
    while found := match(text, position):
        number, hexadecimal, prefix, string, word, function, mark = found.groups()
        if function:
            if depth > 4:
                break
            arguments, position = parse_values(text, found.end(), mysql, depth=depth + 1)
            cells.append(_evaluate_function(function.lower(), arguments, position))
            if not (found := re.compile(r"\s*([,)])").match(text, position)):
                break
            mark = found[1]
        elif string:
            cells.append(_decode_string(prefix.strip().lower(), string, mysql))
        elif number:
            cells.append(int(number) if as_ints and number.isdigit() and len(number) <= 20 else number)
        else:
            cells.append(_WORDS[word.lower()] if word else _from_hex(hexadecimal[2:].rstrip("'")))
        position = found.end()
        if mark == ")":
            return cells, position
    raise NotLiteralError(position)


def parse_copy_row(line: str) -> RowValues:
    cells = line.split("\t")
    if "\\" not in line:
        return cast("RowValues", cells)
    return [None if cell == "\\N" else cell and _BACKSLASH.sub(_copy_escape, cell) for cell in cells]


@cache
def _plain_row_pattern(width: int) -> re.Pattern[str]:
    """Return a pattern for a further row whose values need no decoding. One match a row is faster than one a value."""
    value = rf"(?:NULL|'?+((?<=')[^'\\]*+(?=')|(?<!'){_NUMBER}(?!'))'?+)"
    return re.compile(rf",\s*+(\(){', ?+'.join([value] * width)}\)")


@cache
def _value_pattern(mysql: bool) -> re.Pattern[str]:
    strings = rf'{BACKSLASH_STRING}|"(?:[^"\\]++|\\.|"")*+"' if mysql else f"(?<=[Ee]){BACKSLASH_STRING}|{PLAIN_STRING}"
    prefix = r"[neb]?|_\w+ ?|date |timestamp "
    hexadecimal = r"(?:_\w+ )?(0x[0-9a-f]*+|x'[0-9a-f]*+')"
    literal = rf"(?:({_NUMBER})|{hexadecimal}|({prefix})({strings})|(null|true|false|default)){_CAST}"
    functions = "replace|char|chr|unistr|unhex|decode"
    return re.compile(rf"(?is){_GAP}(?:{literal}{_GAP}(?=[,)])|({functions})\()(?(6)|([,)]))")


def _from_hex(digits: str) -> bytes:
    return bytes.fromhex("0" * (len(digits) % 2) + digits)


def _decode_string(prefix: str, quoted: str, mysql: bool) -> str | int:
    body = quoted[1:-1]
    if prefix == "b":
        return int(body, 2) if mysql and 0 < len(body) <= 64 and not body.strip("01") else body
    if (mysql or prefix == "e") and "\\" in body:
        return _BACKSLASH.sub(_mysql_escape if mysql else lambda found: "'" if found[4] else _copy_escape(found), body)
    return body.replace(quoted[0] * 2, quoted[0])


def _mysql_escape(found: re.Match[str]) -> str:
    if found[4]:
        return "'"
    first, rest = found[0][1], found[0][2:]
    return ("\\" + first if first in "%_" else first if first in "fv" else _CONTROLS.get(first, first)) + rest


def _copy_escape(found: re.Match[str]) -> str:
    octal, code, other, quotes = found.groups()
    return quotes or (chr(int(octal, 8)) if octal else chr(int(code, 16)) if code else _CONTROLS.get(other, other))


def _evaluate_function(function: str, arguments: RowValues, position: int) -> str | bytes:
    r"""Evaluate the functions with which dumps write bytes, or a line break: `replace('a\nb', '\n', char(10))`."""
    given = [argument for argument in arguments if isinstance(argument, str)]
    if len(given) < len(arguments):
        raise NotLiteralError(position)
    if (function, *given[1:]) in (("unhex",), ("decode", "hex")) and re.fullmatch("[0-9A-Fa-f]*", given[0]):
        return _from_hex(given[0])
    if function == "replace" and len(given) == 3 and given[1] and len(given[2]) <= len(given[1]):
        return given[0].replace(given[1], given[2])
    if function == "unistr" and len(given) == 1:
        return re.sub(r"\\(?:u?([0-9A-Fa-f]{4})|\\)", lambda found: chr(int(found[1] or "5c", 16)), given[0])
    if function in ("char", "chr") and all(code.isdigit() and len(code) < 6 for code in given):
        return "".join(chr(int(code)) for code in given)
    raise NotLiteralError(position)
