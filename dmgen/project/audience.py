"""Whom a program is `for`, from its first line alone."""

from __future__ import annotations

import re

from dmgen.catalog.users import User
from dmgen.errors import AccessDenied, DmError
from dmgen.language import syntax
from dmgen.language.host import Module

_HEADER_WITH_AUDIENCE = re.compile(r"program\b.*\bfor\b")


def header_of(module: Module) -> syntax.HeaderStmt | None:
    return next((each for each in module.statements if isinstance(each, syntax.HeaderStmt)), None)


def audience_of(module: Module) -> tuple[str, ...] | None:
    """None for everyone, and for a list that is not written out, which `require_audience` refuses to all."""
    header = header_of(module)
    if not header or not header.audience:
        return None
    items = header.audience.items if isinstance(header.audience, syntax.ListExpr) else [header.audience]
    names = [item.plain for item in items if isinstance(item, syntax.TextExpr) and item.plain is not None]
    return tuple(names) if len(names) == len(items) else None


def require_audience(module: Module, user: User) -> None:
    for each in module.statements:
        # Whom it is for cannot be read, so it is for nobody.
        if isinstance(each, syntax.InvalidStmt) and _HEADER_WITH_AUDIENCE.match(module.source.text, each.span.start):
            raise DmError(each.error.message, each.error.span, each.error.hint)
    header, audience = header_of(module), audience_of(module)
    if header and header.audience and audience is None:
        message = "`for` needs the names of users or groups, written out."
        raise DmError(message, header.audience.span, 'write `for ["staff"]`')
    if not user.is_allowed_by(audience):
        raise AccessDenied(f"{module.source.path} is not for {user.description}.", hint=user.sign_in_hint)
