"""How a setting is declared: a dataclass field that carries the parser of its TOML value."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import MISSING, field, fields
from typing import Any, TypeVar

from dmgen.errors import suggest

T = TypeVar("T")
Parser = Callable[[Any], T]


class Invalid(Exception):
    """A value that its setting does not take. The message continues a sentence that starts with the key."""

    def __init__(self, message: str, hint: str | None = None, key: str | None = None) -> None:
        self.message = message
        self.hint = hint
        self.keys = [] if key is None else [key]


def setting(parse: Parser[Any], default: Any = None) -> Any:
    """Declare a field as a setting. With `dataclasses.MISSING` as its default it is required."""
    if default is MISSING:
        return field(metadata={"parse": parse})
    return field(default_factory=lambda: default, metadata={"parse": parse})


def text(value: object) -> str:
    if not isinstance(value, str):
        raise Invalid("must be text in quotes")
    return value


def flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise Invalid("must be true or false, with no quotes")
    return value


def positive(value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < 1:
        raise Invalid("must be a whole number from 1 up, with no quotes")
    return value


def one_of(*choices: str) -> Parser[str]:
    def parse(value: object) -> str:
        if text(value).lower() not in choices:
            raise Invalid(f"cannot be `{value}`", suggest(text(value), choices, "choices"))
        return text(value).lower()

    return parse


def matching(pattern: str, expected: str) -> Parser[str]:
    def parse(value: object) -> str:
        if not isinstance(value, str) or not re.fullmatch(pattern, value):
            raise Invalid(f"must be {expected}")
        return value

    return parse


def quantity(units: Mapping[str, int], example: str) -> Parser[int]:
    """A number and a unit, as a count of the unit that is worth 1."""

    def parse(value: object) -> int:
        found = re.fullmatch(r"(\d{1,12}(?:\.\d+)?) ?([a-z]+)", str(value).strip().lower())
        if not found or found[2] not in units:
            raise Invalid(f'must be a number and a unit, such as "{example}"', f"the units are {', '.join(units)}")
        return int(float(found[1]) * units[found[2]])

    return parse


def several(item: Parser[T]) -> Parser[tuple[T, ...]]:
    """A list, or one value that stands for a list of one."""
    return lambda value: tuple(map(item, value if isinstance(value, list) else [value]))


def named(item: Parser[T]) -> Parser[dict[str, T]]:
    """A TOML table whose keys the user chooses."""
    return lambda value: {key: _under(key, item, each) for key, each in _table(value).items()}


def section(shape: type[T], shorthand: str | None = None, refused: Mapping[str, str] | None = None) -> Parser[T]:
    """A TOML table with the settings of a dataclass. A bare value in its place sets the `shorthand` field."""

    def parse(value: object) -> T:
        if shorthand and not isinstance(value, dict):
            return shape(**{shorthand: parsers(shape)[shorthand](value)})
        given, known = _table(value), parsers(shape)
        for key in given:
            if refused and key in refused:
                raise Invalid("is not supported by this version of dmgen", refused[key], key)
            if key not in known:
                raise Invalid("is not a setting", suggest(key, [*known, *(refused or ())], "settings here"), key)
        for each in fields(shape):  # type: ignore[arg-type]
            if each.name not in given and each.default is each.default_factory is MISSING:
                raise Invalid(f"needs `{each.name}`")
        return shape(**{key: _under(key, known[key], each) for key, each in given.items()})

    return parse


def parsers(shape: Any) -> dict[str, Parser[Any]]:
    """The settings of a dataclass, by name."""
    return {each.name: each.metadata["parse"] for each in fields(shape) if "parse" in each.metadata}


def _table(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Invalid("must be a table of `key = value` pairs")
    return value


def _under(key: str, parse: Parser[T], value: object) -> T:
    try:
        return parse(value)
    except Invalid as invalid:
        invalid.keys.insert(0, key)
        raise
