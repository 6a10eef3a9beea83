"""The settings in dmgen.toml."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from dmgen.errors import DmError, suggest
from dmgen.settings.navigation import NavigationSettings
from dmgen.settings.schema import (
    SIZE_UNITS,
    InvalidSettingError,
    any_table,
    cron,
    list_of,
    matching,
    quantity,
    section,
    setting,
    table_of,
    text,
    time_limit,
)
from dmgen.settings.theme import Theme
from dmgen.settings.toml_file import read_toml
from dmgen.settings.words import built_in_translations, word_overrides

_SERVER_TIME_UNITS = {"s": 1, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_SHARED_NAMESPACE_HINT = "`allow` and `for` cannot tell a user from a group of the same name"
_MIN_MEMORY = 100 * 10**6
_ENGINE = re.compile(
    r"duckdb|yarn|(sc|spark|k8s)://\S+|local(\[(\*|[1-9]\d*)(, ?\d+)?\])?|local-cluster\[\d+, ?\d+, ?\d+\]"
)


def _timezone(value: object) -> str:
    if (name := text(value)) == "UTC":
        return name
    # The package's list is the same on every machine, and has no "localtime".
    import tzdata  # noqa: PLC0415 (only a project with a time zone needs it)

    zones = Path(tzdata.__file__).with_name("zones").read_text(encoding="utf-8").split()
    if name not in zones:
        cities = [zone for zone in zones if zone.lower().endswith("/" + name.lower().replace(" ", "_"))]
        hint = suggest(cities[0] if cities else name, zones) or 'write an IANA name, such as "Europe/Berlin"'
        raise InvalidSettingError(f"is not a known time zone: `{name}`", hint)
    return name


def _engine(value: object) -> str:
    if not _ENGINE.fullmatch(text(value)):
        hint = "write duckdb, a Spark Connect URL such as sc://host:15002, or a Spark master such as local[4]"
        raise InvalidSettingError("is not a known engine", hint)
    return text(value)


def _spark(value: object) -> dict[str, str]:
    """Flatten the `[spark]` settings, because TOML reads a key such as `executor.memory` as nested tables."""
    flat: dict[str, str] = {}
    for key, each in any_table(value).items():
        if isinstance(each, dict):
            flat |= _spark({f"{key}.{inner}": deeper for inner, deeper in each.items()})
        elif isinstance(each, str | int | float):
            flat[f"spark.{key.removeprefix('spark.')}"] = each if isinstance(each, str) else str(each).lower()
        else:
            raise InvalidSettingError("must be text, a number, true or false", key=key)
    return flat


def _memory(value: object) -> int:
    if (size := quantity(SIZE_UNITS, "2GB")(value)) < _MIN_MEMORY:
        raise InvalidSettingError(f"must be at least {_MIN_MEMORY // 10**6}MB")
    return size


def _locale(value: object) -> str:
    tag = matching(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8})*", 'a language tag, such as "en-US" or "de"')(value)
    return tag.replace("_", "-")


@dataclass(frozen=True)
class AutomationSettings:
    """The `[auto]` settings."""

    # A schedule, or whether `dmgen auto` builds the site each time that it runs.
    build: str | bool = setting(lambda value: value if isinstance(value, bool) else cron(value), True)
    # The user whose permissions apply to the triggers of a program that has no owner.
    user: str | None = setting(text)


@dataclass(frozen=True)
class ServerSettings:
    """The `[server]` settings. Times are in seconds, and sizes in bytes."""

    # The limits for one console entry or one build of a page.
    query_time: int = setting(quantity(_SERVER_TIME_UNITS, "30s"), 30)
    query_memory: int = setting(quantity(SIZE_UNITS, "1GB"), 10**9)
    upload_size: int = setting(quantity(SIZE_UNITS, "200MB"), 200 * 10**6)
    sign_in_time: int = setting(quantity(_SERVER_TIME_UNITS, "7d"), 7 * 86400)


@dataclass(frozen=True)
class UserSettings:
    """The `[users.NAME]` settings."""

    groups: tuple[str, ...] = setting(list_of(text), ())


@dataclass(frozen=True)
class ProjectSettings:
    """All the settings in dmgen.toml."""

    title: str | None = setting(text)
    timezone: str = setting(_timezone, "UTC")
    locale: str = setting(_locale, "en-US")
    words: Mapping[str, str] = setting(word_overrides, {})
    navigation: NavigationSettings = setting(section(NavigationSettings, shorthand="style"), NavigationSettings())
    theme: Theme = setting(section(Theme, shorthand="mode"), Theme())
    cache_size: int = setting(quantity(SIZE_UNITS, "2GB"), 2 * 10**9)
    engine: str = setting(_engine, "duckdb")
    engine_timeout: int = setting(time_limit, 120)
    memory: int | None = setting(_memory)
    spark: Mapping[str, str] = setting(_spark, {})
    users: Mapping[str, UserSettings] = setting(table_of(section(UserSettings)), {})
    notify: Mapping[str, str] = setting(table_of(text), {})
    auto: AutomationSettings = setting(section(AutomationSettings), AutomationSettings())
    server: ServerSettings = setting(section(ServerSettings), ServerSettings())

    def __post_init__(self) -> None:
        names = {name.casefold() for name in self.users}
        for name, user in self.users.items():
            for group in user.groups:
                if group.casefold() in names:
                    hint = f"rename one of them: {_SHARED_NAMESPACE_HINT}"
                    raise InvalidSettingError(f"has `{group}`, which is a user's name", hint, ("users", name, "groups"))

    @cached_property
    def translations(self) -> Mapping[str, str]:
        """The page's own words in the site's language, by their English text."""
        return built_in_translations(self.locale) | dict(self.words)

    @property
    def groups(self) -> set[str]:
        return {group for user in self.users.values() for group in user.groups}

    def check_not_a_group(self, user: str, hint: str) -> None:
        """Raise an error if a group has the same name as this user."""
        for group in self.groups:
            if group.casefold() == user.casefold():
                message = f"`{user}` cannot be a user's name, as dmgen.toml has a group `{group}`."
                raise DmError(message, hint=f"{hint}: {_SHARED_NAMESPACE_HINT}")


def load_settings(root: Path, engine: str | None = None) -> ProjectSettings:
    """Read dmgen.toml. `engine` is the `--engine` option, which overrides the file."""
    settings = read_toml(root / "dmgen.toml", "dmgen.toml", section(ProjectSettings))
    try:
        return settings if engine is None else replace(settings, engine=_engine(engine))
    except InvalidSettingError as invalid:
        raise DmError(f"`--engine` {invalid.message}.", hint=invalid.hint) from None
