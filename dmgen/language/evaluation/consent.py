"""Reads the `publish` statements, which say what a site may hold beyond what its pages display."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from dmgen.errors import DmError
from dmgen.language.syntax import ast
from dmgen.plan.nodes import CONSENT_BY_PHRASE, Consent


def consent_of(statements: Iterable[ast.Statement]) -> Consent:
    """Return the highest level that a `publish` among these statements gives. Those in nested blocks do not count."""
    levels = (CONSENT_BY_PHRASE.get(each.level.plain or "") for each in statements if isinstance(each, ast.PublishStmt))
    return max(filter(None, levels), default=Consent.NONE)


def publish_errors(statements: Iterable[ast.Statement]) -> Iterator[DmError]:
    """Yield an error for each `publish` of a file that is misspelt or misplaced, even in a block that never runs."""
    # Each entry has the statements that remain in a block, and whether `publish` is allowed there.
    pending = [(iter(statements), True)]
    while pending:
        remaining, is_allowed = pending[-1]
        match statement := next(remaining, None):
            case None:
                pending.pop()
            case ast.PublishStmt() if not is_allowed:
                hint = 'move it to the top of the page or the program, or give one view `publish = "..."`'
                yield DmError("`publish` covers whole pages, so it cannot be inside this block.", statement.span, hint)
            case ast.PublishStmt(level=level) if level.plain not in CONSENT_BY_PHRASE:
                hint = 'write `publish "rows"` or `publish "all groups"`'
                yield DmError("`publish` does not know this level.", level.span, hint)
            case ast.IfStmt():
                pending.append((iter(statement.then + statement.otherwise), False))
            case _ if isinstance(body := getattr(statement, "body", None), list):
                pending.append((iter(body), is_allowed and isinstance(statement, ast.PageStmt)))
