"""Rejects keys that would merge different values: 3.1 and 3.10 are one number, but may be two versions."""

from __future__ import annotations

from collections.abc import Iterable

from dmgen.errors import DmError
from dmgen.plan.nodes import Apply, Expr, Ref


def require_distinct_keys(keys: Iterable[Expr]) -> None:
    """Raise if a key is a column whose file writes one number in two ways. A number computed from it is allowed."""
    for key in keys:
        if isinstance(key, Ref) and key.type.key_error:
            raise DmError(key.type.key_error)
        if isinstance(key, Apply) and key.op in ("cast", "to_text", "coalesce"):
            require_distinct_keys(key.args)
