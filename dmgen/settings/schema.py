"""Declares settings as dataclass fields, each with a parser that validates and converts its TOML value."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import MISSING, field, fields
from typing import Any, TypeVar

from dmgen.errors import DmError, suggest
from dmgen.language.cron import parse_schedule

T = TypeVar("T")
SettingParser = Callable[[Any], T]

SIZE_UNITS = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "tb": 10**12, "kib": 2**10, "mib": 2**20, "gib": 2**30}
TIME_UNITS = {"s": 1, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "mo": 30 * 86400, "y": 365 * 86400}


class InvalidSettingError(Exception):
    """A setting has an invalid value. The message continues a sentence that starts with the setting's key."""

    def __init__(self, message: str, hint: str | None = None, key: str | tuple[str, ...] = ()) -> None:
        self.message = message
        self.hint = hint
        # The path to the setting. Each enclosing table adds its own key at the front.
        self.keys = [key] if isinstance(key, str) else list(key)


def setting(parse: SettingParser[Any], default: Any = None) -> Any:
    """Declare a field as a setting. With `dataclasses.MISSING` as its default it is required."""
    if default is MISSING:
        return field(metadata={"parse": parse})
    return field(default_factory=lambda: default, metadata={"parse": parse})


def text(value: object) -> str:
    if not isinstance(value, str):
        raise InvalidSettingError("must be text in quotes")
    return value


def flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise InvalidSettingError("must be true or false, with no quotes")
    return value


def any_table(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InvalidSettingError("must be a table of `key = value` pairs")
    return value


def positive_int(value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < 1:
        raise InvalidSettingError("must be a whole number from 1 up, with no quotes")
    return value


def non_negative_int(value: object) -> int:
    return 0 if type(value) is int and value == 0 else positive_int(value)


def time_limit(value: object) -> int:
    """Parse a timeout as seconds. It must be at least a second, and is capped at a week."""
    if (seconds := quantity(TIME_UNITS, "60s")(value)) < 1:
        raise InvalidSettingError("must be at least a second")
    return min(seconds, TIME_UNITS["w"])


def cron(value: object) -> str:
    """Parse a schedule as the five fields of a cron expression."""
    try:
        return parse_schedule(text(value))
    except DmError as error:
        raise InvalidSettingError(f"is wrong: {error.message[0].lower()}{error.message[1:-1]}", error.hint) from None


def one_of(*choices: str) -> SettingParser[str]:
    def parse(value: object) -> str:
        if text(value).lower() not in choices:
            raise InvalidSettingError(f"cannot be `{value}`", suggest(text(value), choices, "choices"))
        return text(value).lower()

    return parse


def matching(pattern: str, expected: str) -> SettingParser[str]:
    """Return a parser for strings that match the pattern. `expected` describes them in the error."""

    def parse(value: object) -> str:
        if not isinstance(value, str) or not re.fullmatch(pattern, value):
            raise InvalidSettingError(f"must be {expected}")
        return value

    return parse


def quantity(units: Mapping[str, int], example: str) -> SettingParser[int]:
    """Return a parser for a number with a unit, such as "2GB". Its result is in the unit whose factor is 1."""

    def parse(value: object) -> int:
        found = re.fullmatch(r"(\d{1,12}(?:\.\d+)?) ?([a-z]+)", str(value).strip().lower())
        if not found or found[2] not in units:
            hint = f"the units are {', '.join(units)}"
            raise InvalidSettingError(f'must be a number and a unit, such as "{example}"', hint)
        return int(float(found[1]) * units[found[2]])

    return parse


def list_of(item: SettingParser[T]) -> SettingParser[tuple[T, ...]]:
    """Return a parser for a list. A single value counts as a list of one."""
    return lambda value: tuple(map(item, value if isinstance(value, list) else [value]))


def table_of(item: SettingParser[T]) -> SettingParser[dict[str, T]]:
    """Return a parser for a TOML table whose keys the user chooses."""
    return lambda value: {key: _parse_under_key(key, item, each) for key, each in any_table(value).items()}


def section(settings_class: type[T], shorthand: str | None = None) -> SettingParser[T]:
    """Return a parser for a TOML table with the settings of a dataclass. A bare value sets the `shorthand` field."""

    def parse(value: object) -> T:
        if shorthand and not isinstance(value, dict):
            return settings_class(**{shorthand: setting_parsers(settings_class)[shorthand](value)})
        given, known = any_table(value), setting_parsers(settings_class)
        for key in given:
            if key not in known:
                raise InvalidSettingError("is not a setting", suggest(key, list(known), "settings here"), key)
        for each in fields(settings_class):  # type: ignore[arg-type]
            if each.name not in given and each.default is each.default_factory is MISSING:
                raise InvalidSettingError(f"needs `{each.name}`")
        return settings_class(**{key: _parse_under_key(key, known[key], each) for key, each in given.items()})

    return parse


def setting_parsers(settings_class: Any) -> dict[str, SettingParser[Any]]:
    """Return the parser of each setting of a dataclass, by key."""
    return {each.name: each.metadata["parse"] for each in fields(settings_class) if "parse" in each.metadata}


def _parse_under_key(key: str, parse: SettingParser[T], value: object) -> T:
    try:
        return parse(value)
    except InvalidSettingError as invalid:
        invalid.keys.insert(0, key)
        raise
