"""The `[navigation]` settings in dmgen.toml, which arrange the menu. A bare `navigation = "bar"` sets the style."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from dmgen.settings.schema import InvalidSettingError, list_of, one_of, setting, table_of, text

# Stands in `order` for the programs and folders that it does not name.
OTHERS = "*"


def _name(value: object) -> str:
    """Parse a path under sites/ as the name of a program or a folder."""
    return text(value).removesuffix(".dm").strip("/")


def _order(value: object) -> tuple[str, ...]:
    names = list_of(_name)(value)
    for position, name in enumerate(names):
        if name in names[:position]:
            raise InvalidSettingError(f"has `{name}` twice", "remove one")
    return names


def _titles(value: object) -> dict[str, str]:
    return {_name(folder): title for folder, title in table_of(text)(value).items()}


@dataclass(frozen=True)
class NavigationSettings:
    """The `[navigation]` settings. Programs and folders are named by their paths under sites/."""

    style: str = setting(one_of("auto", "bar", "sidebar"), "auto")
    order: tuple[str, ...] = setting(_order, ())
    # The titles of folders.
    titles: Mapping[str, str] = setting(_titles, {})
