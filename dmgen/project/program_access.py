"""Reads who may see a program, without evaluating it: the audience in its header, and its owner line.

The owner line, such as `# dmgen: private to alice`, is a comment, so it also holds in a file with syntax errors.
"""

from __future__ import annotations

import re

from dmgen.catalog.access.users import User
from dmgen.errors import AccessDenied, DmError
from dmgen.language.syntax import ast
from dmgen.language.syntax.ast import Module
from dmgen.state.accounts import TOKEN_USER

_HEADER_WITH_AUDIENCE = re.compile(r"program\b.*\bfor\b")
_OWNER_LINE = re.compile(
    rb"(?:\r?\n|\A(?:\xef\xbb\xbf)?)# dmgen: (private to|shared by) (\S+)[ \t]*(?:\r?\n\Z|(?=[\r\n])|\Z)"
)


def header_of(module: Module) -> ast.HeaderStmt | None:
    return next((each for each in module.statements if isinstance(each, ast.HeaderStmt)), None)


def audience_of(module: Module) -> tuple[str, ...] | None:
    """Return the users and groups after `for` in the header, or None if the program is for everyone.

    It is None for a list that is not literal too. `require_audience` rejects such a program for every user.
    """
    header = header_of(module)
    if not header or not header.audience:
        return None
    items = header.audience.items if isinstance(header.audience, ast.ListExpr) else [header.audience]
    names = [item.plain for item in items if isinstance(item, ast.TextExpr) and item.plain is not None]
    return tuple(names) if len(names) == len(items) else None


def require_audience(module: Module, user: User) -> None:
    """Raise an error unless the user is in the program's audience."""
    for each in module.statements:
        # The audience cannot be parsed, so nobody is admitted.
        if isinstance(each, ast.InvalidStmt) and _HEADER_WITH_AUDIENCE.match(module.source.text, each.span.start):
            raise DmError(each.error.message, each.error.span, each.error.hint)
    header, audience = header_of(module), audience_of(module)
    if header and header.audience and audience is None:
        message = "`for` needs the names of users or groups, written out."
        raise DmError(message, header.audience.span, 'write `for ["staff"]`')
    if not user.is_allowed_by(audience):
        raise AccessDenied(f"{module.source.path} is not for {user.description}.", hint=user.sign_in_hint)


def private_to(content: bytes) -> str | None:
    return _user_in_owner_line(content, b"private to")


def named_owner(content: bytes) -> str | None:
    """Return the user in the owner line. The server writes that line and strips any other, so it cannot be forged."""
    return private_to(content) or _user_in_owner_line(content, b"shared by")


def with_owner_line(content: bytes, user: str, *, private: bool) -> bytes:
    """Append the owner line, where it shifts no line numbers. The token holder's public programs have none."""
    line = f"\n# dmgen: {'private to' if private else 'shared by'} {user}\n" if private or user != TOKEN_USER else ""
    return without_owner_line(content) + line.encode()


def without_owner_line(content: bytes) -> bytes:
    while _OWNER_LINE.search(content):
        content = _OWNER_LINE.sub(b"", content)
    return content


def _user_in_owner_line(content: bytes, words: bytes) -> str | None:
    lines = _OWNER_LINE.finditer(content) if b"# dmgen: " in content else ()
    return next((line[2].decode(errors="replace") for line in lines if line[1] == words), None)
