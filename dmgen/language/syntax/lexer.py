"""Splits source text into tokens.

Lark's lexer is not used, because text literals nest, and because whether a line break ends a statement depends on the
tokens around it.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dmgen.errors import DmError, SourceText, Span
from dmgen.language import limits
from dmgen.language.syntax.literals import LITERAL_WORDS

RESERVED_WORDS = frozenset(["and", "else", "for", "if", "in", "not", "or"])
# These words are keywords only where the grammar has a place for them, and are names anywhere else.
STATEMENT_KEYWORDS = ("check", "function", "import", "input", "page", "print", "program", "publish", "trigger")
# Each is mapped to the statement that it belongs to.
_CLAUSE_KEYWORDS = {"at": "page", "slug": "page"} | dict.fromkeys(("when", "on", "new", "by", "every"), "trigger")
CLOSING_BRACKETS = {"(": ")", "[": "]", "{": "}"}

_TOKEN = re.compile(
    r"""(?P<space>[^\S\n]+|\#[^\n]*)
      | (?P<newline>\n)
      | (?P<quote>r?(?:\"\"\"|"))
      | (?P<word>[^\W\d]\w*)
      | (?P<LITERAL>[0-9]\w*(?:\.[0-9]\w*)?(?:(?<=\d[eE])[+-]\d+)?
          | @\w*(?:-(?:Q\d|\d{1,2}(?![a-z\d]))){0,2}(?:T\d[\d:]*(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?)?)
      | (?P<SPECIAL>\$\w*(?:\.\w+)?)
      | (?P<colon>:)
      | (?P<symbol>\|>|\?\?|\.\.|[=!<>]=|[-+*/%<>=,;()\[\]{}])""",
    re.VERBOSE,
)
_BLANK = re.compile(r"(?:\s+|\#[^\n]*)*+")
LINE_CONTINUATION = re.compile(r"\|>|else\b")
_ARGUMENT_EQUALS = re.compile(r"[^\S\n]*=(?!=)")
_COLUMN_NAME = re.compile(r'[^\W\d]|"')
_ESCAPES = re.compile(r'(?:\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})+')
_TEXT_CHUNK = re.compile(r'[^"\\{}\n]+|\}\}?|\{\{|.', re.DOTALL)
_USED_AS_NAME = re.compile(r"[^\S\n]*(?:=(?!=)|\|>|\?\?|[*/%+<>!]|==)|:")
# Released programs may start a statement with `publish` as a name, so it is a keyword only where a name is an error.
_PUBLISH_LEVEL = re.compile(r'[^\S\n]*(?!(?:and|or|in|not)\b)["\w]')
_OPERATORS = frozenset("+ - * / % ?? .. == != < <= > >= = |> and or not in else".split())  # noqa: SIM905
_OPERAND_ENDS = frozenset(["NAME", "SPECIAL", "TEXT_END", ")", "]"])


class Token(NamedTuple):
    """A token. Its `type` is a terminal that the grammar declares, or else the keyword or symbol itself."""

    type: str
    value: str
    span: Span


class Lexer:
    """Tokenizes a source from `position`, which must be the start of a statement."""

    def __init__(self, source: SourceText, position: int, open_blocks: int) -> None:
        self._source = source
        self._text = source.text
        self._position = position
        self._open_blocks = open_blocks
        self._last = Token("END", "", self._span(position, position))
        # The open brackets and interpolation braces, outermost first.
        self.open_brackets: list[Token] = []

    def tokens(self, inside_text: bool = False) -> Iterator[Token]:
        """Yield tokens to the end of the source or, if `inside_text`, to the `}` that ends an interpolation."""
        depth = len(self.open_brackets)
        while self._position < len(self._text):
            match = _TOKEN.match(self._text, self._position)
            if not match:
                character = self._text[self._position]
                label = character if character.isprintable() else f"U+{ord(character):04X}"
                raise self._error(f"`{label}` has no meaning here.", 1)
            lexeme = match[0]
            if inside_text and lexeme == "}" and len(self.open_brackets) == depth:
                return
            if match.lastgroup == "space":
                self._position = match.end()
            elif match.lastgroup == "newline":
                yield from self._line_end()
            elif match.lastgroup == "quote":
                yield from self._text_tokens(lexeme)
            elif match.lastgroup == "word":
                yield self._consume(self._word_type(lexeme, match.end()), lexeme)
            elif match.lastgroup == "colon":
                yield self._colon()
            elif match.lastgroup == "symbol":
                yield self._symbol(lexeme)
            else:
                yield self._consume(str(match.lastgroup), lexeme)

    def _line_end(self) -> Iterator[Token]:
        blank = _BLANK.match(self._text, self._position)
        assert blank
        continues = self._last.type in _OPERATORS or LINE_CONTINUATION.match(self._text, blank.end())
        if not (self.open_brackets or continues):
            yield self._consume("END", "\n")
        self._position = blank.end()

    def _word_type(self, word: str, end: int) -> str:
        names_argument = self.open_brackets and _ARGUMENT_EQUALS.match(self._text, end)
        if names_argument or self._last.type in ("COLUMN", "COLUMN_OF"):
            return "NAME"
        return "LITERAL" if word in LITERAL_WORDS else word if word in RESERVED_WORDS else "NAME"

    def _colon(self) -> Token:
        if not _COLUMN_NAME.match(self._text, self._position + 1):
            if self.open_brackets and self.open_brackets[-1].type == "VALUE_START" and self._last.type == "TEXT_END":
                hint = 'write JSON as a raw text: r"""{...}"""'
                raise DmError("In a text, `{` starts a value.", self.open_brackets[-1].span, hint)
            hint = 'write `:name` or `:"Any name"` with no space; a named argument is `name = value`'
            raise self._error("A column's name must follow `:`.", 1, hint)
        attached = self._last.type in _OPERAND_ENDS and self._last.span.end == self._position
        return self._consume("COLUMN_OF" if attached else "COLUMN", ":")

    def _symbol(self, symbol: str) -> Token:
        token = self._consume("END" if symbol == ";" else symbol, symbol)
        if symbol in "([":
            self.open_brackets.append(token)
        elif symbol in ")]" and self.open_brackets and CLOSING_BRACKETS[self.open_brackets[-1].value] == symbol:
            self.open_brackets.pop()
        elif symbol in "{}":
            self._open_blocks += 1 if symbol == "{" else -1
        self._check_depth(token)
        return token

    def _check_depth(self, token: Token) -> None:
        if len(self.open_brackets) + self._open_blocks > limits.BRACKET_DEPTH:
            raise DmError(f"Brackets nest more than the limit of {limits.BRACKET_DEPTH} deep.", token.span)

    def _text_tokens(self, opener: str) -> Iterator[Token]:
        start = self._consume("TEXT_START", opener)
        yield start
        raw, closer = opener.startswith("r"), opener.removeprefix("r")
        while not self._text.startswith(closer, self._position):
            match = _TEXT_CHUNK.match(self._text, self._position)
            if not match or (match[0] == "\n" and closer == '"'):
                hint = 'put multi-line text between `"""`' if closer == '"' else None
                raise DmError("This text is never closed.", start.span, hint)
            lexeme = match[0]
            if lexeme == "\\" and not raw:
                yield self._escapes()
            elif lexeme == "{" and not raw:
                yield from self._interpolation_tokens()
            else:
                doubled = lexeme in ("{{", "}}") and not raw
                yield self._consume("TEXT_PART", lexeme)._replace(value=lexeme[0] if doubled else lexeme)
        yield self._consume("TEXT_END", closer)

    def _interpolation_tokens(self) -> Iterator[Token]:
        start = self._consume("VALUE_START", "{")
        self.open_brackets.append(start)
        self._check_depth(start)
        yield start
        yield from self.tokens(inside_text=True)
        if self._position >= len(self._text):
            raise DmError("This `{` is never closed.", start.span, "write `{{` for a brace in a text")
        self.open_brackets.pop()
        yield self._consume("VALUE_END", "}")

    def _escapes(self) -> Token:
        match = _ESCAPES.match(self._text, self._position)
        if not match:
            hint = 'write `\\\\` for a backslash, or a raw text such as r"\\d+"'
            raise self._error(f"`{self._text[self._position : self._position + 2].strip()}` is not an escape.", 2, hint)
        value = json.loads(f'"{match[0]}"')
        if re.search("[\0\ud800-\udfff]", value):
            raise self._error("This escape is not a valid character in a text.", len(match[0]))
        return self._consume("TEXT_PART", match[0])._replace(value=value)

    def _consume(self, type_: str, lexeme: str) -> Token:
        start, self._position = self._position, self._position + len(lexeme)
        self._last = Token(type_, lexeme, self._span(start, self._position))
        return self._last

    def _span(self, start: int, end: int) -> Span:
        return Span(self._source, start, end)

    def _error(self, message: str, length: int, hint: str | None = None) -> DmError:
        return DmError(message, self._span(self._position, self._position + length), hint)


def resolve_keyword(token: Token, statement: Sequence[Token]) -> Token:
    """Return a name as a keyword token if it acts as one after `statement`, the statement's earlier tokens."""
    if token.type != "NAME":
        return token
    if token.value == "publish":
        is_keyword = not statement and bool(_PUBLISH_LEVEL.match(token.span.source.text, token.span.end))
    elif token.value in STATEMENT_KEYWORDS:
        is_keyword = not statement and not _USED_AS_NAME.match(token.span.source.text, token.span.end)
    elif statement and statement[0].type == _CLAUSE_KEYWORDS.get(token.value):
        follows = {"new": ("on",), "by": (*_OPERAND_ENDS, "LITERAL")}.get(token.value, ("TEXT_END",))
        is_keyword = statement[-1].type in follows
    else:
        return token
    return token._replace(type=token.value) if is_keyword else token
