"""Whom a program is `for`, from its first line alone."""

from __future__ import annotations

import re

from dmgen.catalog.access.users import User
from dmgen.errors import AccessDenied, DmError
from dmgen.language.syntax import ast
from dmgen.language.syntax.ast import Module
from dmgen.state.accounts import TOKEN_USER

_HEADER_WITH_AUDIENCE = re.compile(r"program\b.*\bfor\b")


def header_of(module: Module) -> ast.HeaderStmt | None:
    return next((each for each in module.statements if isinstance(each, ast.HeaderStmt)), None)


def audience_of(module: Module) -> tuple[str, ...] | None:
    """None for everyone, and for a list that is not written out, which `require_audience` refuses to all."""
    header = header_of(module)
    if not header or not header.audience:
        return None
    items = header.audience.items if isinstance(header.audience, ast.ListExpr) else [header.audience]
    names = [item.plain for item in items if isinstance(item, ast.TextExpr) and item.plain is not None]
    return tuple(names) if len(names) == len(items) else None


def require_audience(module: Module, user: User) -> None:
    for each in module.statements:
        # Whom it is for cannot be read, so it is for nobody.
        if isinstance(each, ast.InvalidStmt) and _HEADER_WITH_AUDIENCE.match(module.source.text, each.span.start):
            raise DmError(each.error.message, each.error.span, each.error.hint)
    header, audience = header_of(module), audience_of(module)
    if header and header.audience and audience is None:
        message = "`for` needs the names of users or groups, written out."
        raise DmError(message, header.audience.span, 'write `for ["staff"]`')
    if not user.is_allowed_by(audience):
        raise AccessDenied(f"{module.source.path} is not for {user.description}.", hint=user.sign_in_hint)


# MERGED: The line that says whose a program is, and if it is private. It is a comment, so it holds in a broken file too.


_OWNER_LINE = re.compile(
    rb"(?:\r?\n|\A(?:\xef\xbb\xbf)?)# dmgen: (private to|shared by) (\S+)[ \t]*(?:\r?\n\Z|(?=[\r\n])|\Z)"
)


def private_to(content: bytes) -> str | None:
    return _user_in_owner_line(content, b"private to")


def named_owner(content: bytes) -> str | None:
    """The server writes the line itself and strips any other, so no user's text can name another owner."""
    return private_to(content) or _user_in_owner_line(content, b"shared by")


def with_owner_line(content: bytes, user: str, *, private: bool) -> bytes:
    """The line comes last, so that it moves no other. The project's own public programs have none."""
    line = f"\n# dmgen: {'private to' if private else 'shared by'} {user}\n" if private or user != TOKEN_USER else ""
    return without_owner_line(content) + line.encode()


def without_owner_line(content: bytes) -> bytes:
    while _OWNER_LINE.search(content):
        content = _OWNER_LINE.sub(b"", content)
    return content


def _user_in_owner_line(content: bytes, words: bytes) -> str | None:
    lines = _OWNER_LINE.finditer(content) if b"# dmgen: " in content else ()
    return next((line[2].decode(errors="replace") for line in lines if line[1] == words), None)
