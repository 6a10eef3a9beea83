"""Finds where an entry ends, for a console that reads its input line by line."""

from __future__ import annotations

from dmgen.errors import DmError, SourceText
from dmgen.language.syntax.lexer import LINE_CONTINUATION, Lexer


def is_incomplete(text: str) -> bool:
    """Return whether a bracket, a block or a multi-line text is open, or the last line ends in an operator."""
    lexer = Lexer(SourceText("", f"{text}\n"), 0, 0)
    try:
        types = [token.type for token in lexer.tokens()]
    except DmError as error:
        return error.span is not None and error.span.text.endswith('"""')
    return types[-1] != "END" or types.count("{") > types.count("}") if types else False


def is_continuation(line: str) -> bool:
    """Return whether a line continues the one before, or is blank and so may lie between two that do."""
    line = line.strip()
    return not line or line.startswith("#") or bool(LINE_CONTINUATION.match(line))
