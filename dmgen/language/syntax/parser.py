"""Parses source text into statements. After an error it resumes at the next statement, to report all errors at once."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

import lark

from dmgen.errors import DmError, SourceText, Span
from dmgen.language import limits
from dmgen.language.syntax import ast
from dmgen.language.syntax.errors import (
    CONTINUE_LINE_HINT,
    explain_foreign_syntax,
    indentation,
    unclosed_bracket_error,
    unexpected_token_error,
)
from dmgen.language.syntax.lexer import Lexer, Token, resolve_keyword
from dmgen.language.syntax.tree_builder import TreeBuilder

_LINE_START = re.compile(r"\n([^\S\n]*)(?=[^\s#])")
_CONTINUATION = re.compile(r"\|>|else\b|[)\]}{]|\"\"\"\s*\)?\s*\n")
_DEFINITION = r"(?:(?P<function>function|def) +|(?:input|let|var|const) +)?(?P<name>[^\W\d]\w*)(?(function)| *=(?!=))"
_STRAY_MINUS = re.compile(r"--?\s")
_INVALID_CHARACTER = re.compile(r"[\x00\ud800-\udfff]")
_TOO_LARGE_HINT = "keep data in a file under sources/"


class Parser:
    """Parses programs. `cache_file` stores the parse tables, which take longer to generate than a small build."""

    def __init__(self, cache_file: str | None = None) -> None:
        self._lark = _load_grammar(cache_file)
        self._terminals = {terminal.pattern.value: terminal.name for terminal in self._lark.terminals} | {"EOF": "$END"}

    def parse(self, source: SourceText) -> tuple[list[ast.Statement], list[DmError]]:
        """Return the statements and the syntax errors. A statement with an error becomes an `InvalidStmt`."""
        if len(source.text) > limits.PROGRAM_CHARACTERS:
            message = f"A program has at most {limits.PROGRAM_CHARACTERS:,} characters."
            return [], [DmError(message, Span(source, 0, 1), _TOO_LARGE_HINT)]
        if found := _INVALID_CHARACTER.search(source.text):
            return [], [DmError("This file is not UTF-8 text.", Span(source, *found.span()))]
        parser = _FileParser(source, self._lark.parse_interactive(""), self._terminals)
        return parser.statements(), parser.errors


@cache
def _load_grammar(cache_file: str | None) -> lark.Lark:
    return lark.Lark.open_from_package(
        __package__,
        "grammar.lark",
        parser="lalr",
        lexer="basic",
        keep_all_tokens=True,
        transformer=_TokenUnwrapper(),
        cache=cache_file or False,
    )


class _TokenUnwrapper:
    """Calls the methods of TreeBuilder with the lexer's tokens, which `_FileParser._feed` wraps in Lark's."""

    def __getattr__(self, rule: str) -> Any:
        build = getattr(TreeBuilder(), rule)
        return lambda parts: build([part.value if isinstance(part, lark.Token) else part for part in parts])


class _FileParser:
    """Feeds the tokens of one source to Lark's interactive parser, and rolls that parser back after an error."""

    def __init__(self, source: SourceText, parser: Any, terminals: dict[str, str]) -> None:
        self.errors: list[DmError] = []
        self._source = source
        self._parser = parser
        self._terminals = terminals
        self._open_blocks: list[Token] = []
        # The tokens of the current statement so far.
        self._statement: list[Token] = []
        self._checkpoint()
        self._token_count = 0

    def statements(self) -> list[ast.Statement]:
        position = 0
        while len(self.errors) < limits.ERRORS and self._token_count <= limits.PROGRAM_TOKENS:
            try:
                return self._read(Lexer(self._source, position, len(self._open_blocks)))
            except _UnexpectedToken as failure:
                position = self._recover(failure.error, failure.position)
            except DmError as error:
                position = self._recover(error, error.span.start if error.span else position)
        return []

    def _read(self, lexer: Lexer) -> list[ast.Statement]:
        opener = None
        for token in lexer.tokens():
            self._accept(resolve_keyword(token, self._statement), opener)
            opener = lexer.open_brackets[-1] if lexer.open_brackets else None
        end = Span(self._source, len(self._source.text), len(self._source.text))
        if self._statement or opener:
            self._accept(Token("EOF" if opener else "END", "", end), opener)
        if self._open_blocks and not self.errors:
            self.errors.append(unclosed_bracket_error(self._open_blocks[-1]))
        for _ in self._open_blocks:
            self._feed("}", Token("}", "}", end))
        statements: list[ast.Statement] = self._feed("EOF", None)
        return statements

    def _accept(self, token: Token, opener: Token | None) -> None:
        self._token_count += token.type != "TEXT_PART"
        if self._token_count > limits.PROGRAM_TOKENS:
            message = f"A program has at most {limits.PROGRAM_TOKENS:,} names, numbers and symbols."
            raise DmError(message, token.span, _TOO_LARGE_HINT)
        follows_a_statement = self._token_count > 1 and not self._statement
        if token.type == "-" and follows_a_statement and _STRAY_MINUS.match(self._source.text, token.span.start):
            # It would be a statement of its own, and the line above would silently lose its last term.
            raise DmError("A statement cannot start with `-` and a space.", token.span, CONTINUE_LINE_HINT)
        expected = self._parser.choices()
        try:
            if token.type == "EOF" or (token.type == "}" and not self._open_blocks):
                raise lark.UnexpectedInput
            self._feed(token.type, token)
        except lark.UnexpectedInput:
            names = {name: lexeme for lexeme, name in self._terminals.items()}
            error = unexpected_token_error(token, self._statement, opener, {names.get(name, name) for name in expected})
            starts_line = token.span.column - 1 == indentation(token.span)
            raise _UnexpectedToken(error, token.span.start - token.span.column * starts_line) from None
        self._statement.append(token)
        if token.type == "{":
            self._open_blocks.append(token)
        elif token.type == "}":
            self._open_blocks.pop()
        if token.type in ("END", "{", "}"):
            self._checkpoint()

    def _feed(self, type_: str, value: object) -> Any:
        carrier = lark.Token(self._terminals.get(type_, type_), "")
        carrier.value = value
        return self._parser.feed_token(carrier)

    def _checkpoint(self) -> None:
        """Save the parser's state at the start of a statement, for `_recover`."""
        state = self._parser.parser_state
        self._saved = (list(state.state_stack), list(state.value_stack))
        # Lark adds to these lists in place when it next meets a token.
        self._lengths = [(tree.children, len(tree.children)) for tree in state.value_stack if type(tree) is lark.Tree]
        self._statement = []

    def _recover(self, error: DmError, position: int) -> int:
        """Replace the current statement with an `InvalidStmt`, and return the position of the next statement."""
        error = explain_foreign_syntax(error)
        assert error.span
        # After one error, a brace that seems unmatched most likely belongs to the part that was skipped.
        if not (self.errors and error.span.text == "}"):
            self.errors.append(error)
        first = self._statement[0].span if self._statement else error.span
        state = self._parser.parser_state
        state.state_stack[:], state.value_stack[:] = self._saved
        for children, length in self._lengths:
            del children[length:]
        following = self._next_statement(first, position)
        for name in [None, *self._defined_names(first, following)]:
            self._feed("INVALID", ast.InvalidStmt(first, name, error))
            self._feed("END", Token("END", "", first))
        closers = self._source.text[error.span.start :].partition("\n")[0].count("}")
        while closers and self._open_blocks and self._open_blocks[-1].span.line == error.span.line:
            self._feed("}", self._open_blocks.pop())
            closers -= 1
        self._checkpoint()
        return following

    def _next_statement(self, first: Span, position: int) -> int:
        """Guess from the indentation where the statement after the one at `first` starts."""
        level = indentation(first)
        for line in _LINE_START.finditer(self._source.text, max(position, first.start)):
            depth = len(line[1])
            if depth < level or (depth == level and not _CONTINUATION.match(self._source.text, line.end())):
                return line.end()
        return len(self._source.text)

    def _defined_names(self, first: Span, end: int) -> list[ast.NameExpr]:
        """Return the names that the skipped text would have defined, so that their uses raise no more errors."""
        skipped = self._source.text[first.start : end]
        found = re.finditer(rf"(?:^|; *|\n[^\S\n]{{{indentation(first)}}}){_DEFINITION}", skipped)
        names = {match["name"]: first.start + match.start("name") for match in found}
        return [ast.NameExpr(Span(self._source, at, at + len(name)), name) for name, at in names.items()]


class _UnexpectedToken(Exception):
    """Carries a syntax error, and the position after which to look for the next statement."""

    def __init__(self, error: DmError, position: int) -> None:
        self.error = error
        self.position = position
