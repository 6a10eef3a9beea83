"""The settings of dmgen.toml."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from dmgen.errors import suggest
from dmgen.settings.schema import Invalid, matching, named, quantity, section, setting, several, text
from dmgen.settings.theme import Theme
from dmgen.settings.toml_file import read_toml

_SIZE_UNITS = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "tb": 10**12, "kib": 2**10, "mib": 2**20, "gib": 2**30}


def _timezone(value: object) -> str:
    if (name := text(value)) == "UTC":
        return name
    # The package's list is the same on every machine, and has no "localtime".
    import tzdata

    zones = Path(tzdata.__file__).with_name("zones").read_text(encoding="utf-8").split()
    if name not in zones:
        cities = [zone for zone in zones if zone.lower().endswith("/" + name.lower().replace(" ", "_"))]
        hint = suggest(cities[0] if cities else name, zones) or 'write an IANA name, such as "Europe/Berlin"'
        raise Invalid(f"names no time zone: `{name}`", hint)
    return name


def _locale(value: object) -> str:
    tag = matching(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8})*", 'a language tag, such as "en-US" or "de"')(value)
    return tag.replace("_", "-")


@dataclass(frozen=True)
class User:
    groups: tuple[str, ...] = setting(several(text), ())


@dataclass(frozen=True)
class Settings:
    title: str | None = setting(text)
    timezone: str = setting(_timezone, "UTC")
    locale: str = setting(_locale, "en-US")
    theme: Theme = setting(section(Theme, shorthand="mode"), Theme())
    cache_size: int = setting(quantity(_SIZE_UNITS, "2GB"), 2 * 10**9)
    users: Mapping[str, User] = setting(named(section(User)), {})
    notify: Mapping[str, str] = setting(named(text), {})


def load_settings(root: Path) -> Settings:
    return read_toml(root / "dmgen.toml", "dmgen.toml", section(Settings))
