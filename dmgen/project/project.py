"""A project's settings, cache and catalog. An unchanged build needs only these, so this module's imports are light."""

from __future__ import annotations

from collections.abc import Callable, MutableMapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from dmgen.cache.store import CacheStore
from dmgen.catalog.access.users import ANONYMOUS, User
from dmgen.catalog.catalog import Catalog
from dmgen.errors import DmError, suggest
from dmgen.formats.request import toml_key
from dmgen.settings.project import load_settings
from dmgen.state.accounts import TOKEN_USER, account_names


class ProjectOptions(NamedTuple):
    """The options of a command. The command line sets each field from its argument of the same name."""

    now: datetime | None = None
    offline: bool = False
    single_file: bool = False
    watch: bool = False
    progress: Callable[[str], None] | None = None
    # The user whose permissions apply. None is the anonymous viewer.
    user: str | None = None
    engine: str | None = None
    # Whether to show errors and warnings in full, though they may quote data that a table's rules hide.
    causes: bool = False
    # Whether errors are shown to viewers over the network, and not only to whoever ran the command.
    serving: bool = False


class Project:
    """A snapshot of the project for one viewer. Create a new one to see later changes.

    `viewer` overrides `options.user`, for a user who was authenticated elsewhere and may be unknown to the project.
    """

    def __init__(self, root: Path, options: ProjectOptions | None = None, viewer: User | None = None) -> None:
        if not root.is_dir():
            raise DmError(f"There is no folder {root}.", hint="`dmgen init DIR` starts a project")
        self.root = root.resolve()
        self.options = options = options or ProjectOptions()
        self.settings = load_settings(self.root, options.engine)
        self.store = CacheStore(self.root / ".dmgen", self.settings.cache_size)
        self.now = _build_time(options.now, self.settings.timezone)
        self.viewer = viewer or self.user(options.user)
        self.catalog = self.catalog_for(self.viewer)

    def catalog_for(self, user: User, running: MutableMapping[str, Any] | None = None) -> Catalog:
        options = self.options
        return Catalog(
            self.root,
            self.settings,
            self.store,
            offline=options.offline,
            progress=options.progress,
            user=user,
            shows_causes=options.causes,
            hides_exceptions=options.serving and not self._is_author(user),
            running=running,
            now=self.now,
        )

    def _is_author(self, user: User) -> bool:
        """Return whether the user is the token holder, or is editing under `--watch` without signing in."""
        return user.id == TOKEN_USER or (self.options.watch and user.id is None)

    def users(self) -> dict[str, User]:
        """Return the users in dmgen.toml, those with a password, and the token holder. Only the first have groups."""
        declared = {name: User(name, user.groups) for name, user in self.settings.users.items()}
        return declared | {name: User(name) for name in (*account_names(self.root), TOKEN_USER) if name not in declared}

    def user(self, name: str | None) -> User:
        if name is None:
            return ANONYMOUS
        if name not in (users := self.users()):
            hint = suggest(name, users) or f"add `[users.{toml_key(name)}]` to dmgen.toml"
            raise DmError(f"There is no user `{name}`.", hint=hint)
        # A group of the same name may have been added to dmgen.toml after the user got a password.
        self.settings.check_not_a_group(name, "rename the group, or remove the user with `dmgen user remove`")
        return users[name]


def _build_time(given: datetime | None, timezone: str) -> datetime:
    """Return the time of a build. A `--now` without a time zone is local time in the project's zone."""
    if given is None:
        return datetime.now(UTC).replace(microsecond=0)
    from zoneinfo import ZoneInfo  # noqa: PLC0415 (an unchanged build does without it)

    return given if given.tzinfo else given.replace(tzinfo=ZoneInfo(timezone))
