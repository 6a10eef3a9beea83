"""Whom tables are read for."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple


class User(NamedTuple):
    """The anonymous reader has no ID and no group."""

    id: str | None = None
    groups: tuple[str, ...] = ()

    def is_allowed_by(self, names: Collection[str] | None) -> bool:
        """Whether a list of users and groups takes this user in. No list at all means everyone."""
        return names is None or any(name in names for name in (self.id, *self.groups))

    @property
    def description(self) -> str:
        return "an anonymous reader" if self.id is None else f"the user `{self.id}`"

    @property
    def sign_in_hint(self) -> str | None:
        """A hint for whatever is closed to this user."""
        return "sign in, or read as a user with `--as USER`" if self.id is None else None


ANONYMOUS = User()
