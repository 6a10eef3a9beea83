"""Words that are keywords only where the grammar has a place for them, and names anywhere else."""

from __future__ import annotations

import re
from collections.abc import Sequence

from dmgen.language.lexer import Token

STATEMENT_KEYWORDS = ("check", "function", "import", "input", "page", "print", "program", "trigger")
# The statement that each belongs to.
_CLAUSE_KEYWORDS = {"at": "page"} | dict.fromkeys(("when", "on", "new", "by", "every"), "trigger")

_USED_AS_NAME = re.compile(r"[^\S\n]*(?:=(?!=)|\|>|\?\?|[*/%+<>!]|==)|:")
_VALUE_ENDS = ("NAME", "LITERAL", "SPECIAL", "TEXT_END", ")", "]")


def resolve_keyword(token: Token, statement: Sequence[Token]) -> Token:
    """`statement` has the tokens before this one."""
    if token.type != "NAME":
        return token
    if token.value in STATEMENT_KEYWORDS:
        is_keyword = not statement and not _USED_AS_NAME.match(token.span.source.text, token.span.end)
    elif statement and statement[0].type == _CLAUSE_KEYWORDS.get(token.value):
        follows = {"new": ("on",), "by": _VALUE_ENDS}.get(token.value, ("TEXT_END",))
        is_keyword = statement[-1].type in follows
    else:
        return token
    return token._replace(type=token.value) if is_keyword else token
