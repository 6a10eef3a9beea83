"""Where an entry ends, for a console that reads it line by line."""

from __future__ import annotations

from dmgen.errors import DmError, SourceText
from dmgen.language.syntax.lexer import LINE_CONTINUATION, Lexer


def is_incomplete(text: str) -> bool:
    """Whether a bracket, a block or a text of many lines is open, or the last line ends in an operator."""
    lexer = Lexer(SourceText("", f"{text}\n"), 0, 0)
    try:
        types = [token.type for token in lexer.tokens()]
    except DmError as error:
        return error.span is not None and error.span.text.endswith('"""')
    return types[-1] != "END" or types.count("{") > types.count("}") if types else False


def is_continuation(line: str) -> bool:
    """Whether a line belongs with the one before it, or is blank and so may stand between two that do."""
    line = line.strip()
    return not line or line.startswith("#") or bool(LINE_CONTINUATION.match(line))
