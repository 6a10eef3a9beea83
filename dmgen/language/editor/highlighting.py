"""Classifies source text for syntax highlighting, using the lexer. The text may be invalid or unfinished."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from dmgen.errors import DmError, SourceText, Span
from dmgen.language import limits
from dmgen.language.syntax.lexer import Lexer, Token, resolve_keyword

_KINDS = {
    **dict.fromkeys(("COLUMN", "COLUMN_OF"), "column"),
    **dict.fromkeys(("TEXT_START", "TEXT_PART", "TEXT_END"), "text"),
    **dict.fromkeys(("SPECIAL", "VALUE_START", "VALUE_END"), "special"),
    "LITERAL": "literal",
    "ERROR": "error",
    "END": "",
}
_CALLED = re.compile(r"[^\S\n]*\(")
_OPENS_BLOCK = re.compile(r"[^\S\n]*\{")
_GAP = re.compile(r"(#[^\n]*)|[^#]+")


class Highlight(NamedTuple):
    """A run of text. `kind` is keyword, function, column, text, literal, special, operator, comment, error or ""."""

    kind: str
    text: str


class ScannedToken(NamedTuple):
    token: Token
    # The tokens of its statement so far, and the brackets that are open after it. Both change with the next token.
    statement: list[Token]
    open_brackets: list[Token]


def scan_tokens(text: str) -> Iterator[ScannedToken]:
    """Yield all tokens of a text. What the lexer rejects becomes an ERROR token, which ends its statement."""
    source, position = SourceText("", text), 0
    while position < len(text):
        lexer = Lexer(source, position, 0)
        statement: list[Token] = []
        try:
            for token in lexer.tokens():
                statement.append(resolve_keyword(token, statement))
                yield ScannedToken(statement[-1], statement, lexer.open_brackets)
                position = token.span.end
                if token.type in ("END", "{", "}"):
                    statement = []
            return
        except DmError as error:
            assert error.span
            if error.span.end > position:
                span = Span(source, max(position, error.span.start), min(error.span.end, len(text)))
                yield ScannedToken(Token("ERROR", span.text, span), statement, lexer.open_brackets)
                position = span.end


def highlight(text: str) -> list[Highlight]:
    """Split a text into runs that join up to the text again. Tokens beyond a program's limit are left plain."""
    runs: list[tuple[str, list[str]]] = []

    def add(kind: str, chunk: str) -> None:
        if runs and runs[-1][0] == kind:
            runs[-1][1].append(chunk)
        elif chunk:
            runs.append((kind, [chunk]))

    def add_gap(start: int, end: int) -> None:
        for gap in _GAP.finditer(text, start, end):
            add("comment" if gap[1] else "", gap[0])

    position, kind = 0, ""
    for count, (token, statement, _) in enumerate(scan_tokens(text)):
        if count > limits.PROGRAM_TOKENS:
            add("", text[position:])
            break
        add_gap(position, token.span.start)
        kind = _kind(token, statement, kind)
        add(kind, token.span.text)
        position = token.span.end
    else:
        add_gap(position, len(text))
    return [Highlight(kind, "".join(parts)) for kind, parts in runs]


def _kind(token: Token, statement: list[Token], last_kind: str) -> str:
    names_column = [each.type for each in statement[-2:-1]] in (["COLUMN"], ["COLUMN_OF"])
    if token.type in ("NAME", "TEXT_START") and names_column:
        return "column"
    if token.type in ("TEXT_PART", "TEXT_END") and last_kind == "column":
        return "column"
    if token.type == "NAME":
        text, end = token.span.source.text, token.span.end
        return "function" if _CALLED.match(text, end) or (len(statement) == 1 and _OPENS_BLOCK.match(text, end)) else ""
    if token.value == ":" and token.type == "ERROR":
        # The column's name is most likely about to be typed.
        return "column"
    if token.type in _KINDS:
        return _KINDS[token.type]
    return "keyword" if token.type.isalpha() else "" if token.type in "()[]{}," else "operator"
