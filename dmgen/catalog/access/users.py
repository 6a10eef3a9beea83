"""The identity that access rules are checked against."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple


class User(NamedTuple):
    """A user and their groups. The anonymous viewer has neither an ID nor a group."""

    id: str | None = None
    groups: tuple[str, ...] = ()

    def is_allowed_by(self, names: Collection[str] | None) -> bool:
        """Return whether an `allow` list of users and groups includes this user. None allows everyone."""
        return names is None or any(name in names for name in (self.id, *self.groups))

    @property
    def description(self) -> str:
        return "an anonymous viewer" if self.id is None else f"the user `{self.id}`"

    @property
    def sign_in_hint(self) -> str | None:
        """The hint for an error about something that this user may not read."""
        return "sign in, or read as a user with `--as USER`" if self.id is None else None


ANONYMOUS = User()
