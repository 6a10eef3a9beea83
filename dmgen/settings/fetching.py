"""A service's fetchers with their shared templates read in, and the entity tables that they declare."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from dmgen.errors import DmError, Span, suggest
from dmgen.plan.types import matching_names
from dmgen.settings.fetcher import TAGS_TABLE, Category, FetcherSettings, FetchSourceSettings, Process
from dmgen.settings.schema import SettingParser, section, setting, setting_parsers, table_of, text
from dmgen.settings.toml_file import locate_key, read_toml

T = TypeVar("T")


class SettingLocation(NamedTuple):
    """Where a setting is written."""

    path: Path
    display_path: str
    keys: tuple[str, ...] = ()

    def at(self, *keys: str) -> SettingLocation:
        return self._replace(keys=(*self.keys, *keys))

    def span(self) -> Span:
        return locate_key(self.display_path, self.path.read_text(encoding="utf-8-sig"), list(self.keys))

    def error(self, message: str, hint: str | None = None) -> DmError:
        return DmError(message, self.span(), hint)

    def __str__(self) -> str:
        return f"[{'.'.join(self.keys)}] in {self.display_path}"


class FetchSource(NamedTuple):
    """One source of a fetcher. Its ID is what its tags have for their `source`."""

    id: str
    settings: FetchSourceSettings
    location: SettingLocation
    transform: Mapping[str, str]
    transform_location: SettingLocation


class FetcherDefinition(NamedTuple):
    """One fetcher."""

    id: str
    service: str
    settings: FetcherSettings
    location: SettingLocation
    process: Process
    process_location: SettingLocation
    sources: tuple[FetchSource, ...]

    def tables(self) -> list[str]:
        """The IDs of the tables that its records and their links fill."""
        linked = (link.category for link in self.settings.links.values())
        return [f"{self.service}.{name}" for name in (self.settings.category, *linked, TAGS_TABLE)]

    def template_locations(self) -> list[SettingLocation]:
        return [self.process_location, *(feed.transform_location for feed in self.sources)]

    def required_columns(self) -> list[tuple[str, SettingLocation]]:
        """The columns that its records must have."""
        return [
            (self.settings.key, self.location.at("key")),
            *((name, self.process_location.at("text")) for name in self.process.text),
            *((name, self.location.at("links", name)) for name in self.settings.links),
        ]


class ServiceFetchers(NamedTuple):
    """All that one service declares."""

    service: str
    fetchers: tuple[FetcherDefinition, ...]
    categories: Mapping[str, Category]

    def columns(self) -> dict[str, list[str]]:
        """Each category, with the known tags that the settings alone tell of."""
        found: dict[str, list[str]] = {}
        for each in self.fetchers:
            kept = [
                name for feed in each.sources for name in feed.transform if not matching_names(name, each.process.text)
            ]
            found.setdefault(each.settings.category, []).extend([*kept, *each.process.keywords])
        for each in self.fetchers:
            for link in each.settings.links.values():
                found.setdefault(link.category, []).append(link.tag or each.settings.category)
        for name in found.keys() & self.categories.keys():
            found[name] += self.categories[name].keywords
        return {name: list(dict.fromkeys(["key", *tags])) for name, tags in found.items()}


@dataclass(frozen=True)
class _FetcherSections:
    fetchers: Mapping[str, FetcherSettings] = setting(table_of(section(FetcherSettings)), {})
    categories: Mapping[str, Category] = setting(table_of(section(Category)), {})


def load_fetchers(folder: Path, service: str) -> ServiceFetchers:
    def parse(whole: dict[str, Any]) -> _FetcherSections:
        return section(_FetcherSections)(
            {key: value for key, value in whole.items() if key in setting_parsers(_FetcherSections)}
        )

    file = SettingLocation(folder / "service.toml", f"sources/{folder.name}/service.toml")
    own = read_toml(file.path, file.display_path, parse)
    fetchers = (_define_fetcher(service, name, each, file.at("fetchers", name)) for name, each in own.fetchers.items())
    fetching = ServiceFetchers(service, tuple(fetchers), own.categories)
    for name in sorted(own.categories.keys() - (known := fetching.columns())):
        message = f"No fetcher gives or links to the category `{name}`."
        raise file.at("categories", name).error(message, suggest(name, known, "categories"))
    return fetching


def _define_fetcher(
    service: str, own_name: str, settings: FetcherSettings, place: SettingLocation
) -> FetcherDefinition:
    fetcher_id = f"{service}.{own_name}"
    own = FetchSource(
        fetcher_id, settings, place, *_resolve_template(settings.transform, place, "transform", table_of(text))
    )
    feeds = [own] if settings.has_location else []
    for name, origin in settings.sources.items():
        inner = place.at("sources", name)
        transform = (
            _resolve_template(origin.transform, inner, "transform", table_of(text)) if origin.transform else own[3:]
        )
        feeds.append(FetchSource(f"{fetcher_id}.{name}", origin, inner, *transform))
    process, process_place = _resolve_template(settings.process, place, "process", section(Process))
    declared = FetcherDefinition(fetcher_id, service, settings, place, process, process_place, tuple(feeds))
    if process.keywords and not process.text:
        raise process_place.at("keywords").error("`keywords` needs `text`, the columns in which to look for them.")
    if all(feed.transform for feed in feeds):
        made = [name for feed in feeds for name in feed.transform]
        for name, where in declared.required_columns():
            if not matching_names(name, made):
                raise where.error(f"`transform` makes no column `{name}`.", suggest(name, made, "columns"))
    return declared


def _resolve_template(
    given: T | str, owner: SettingLocation, key: str, parse: SettingParser[T]
) -> tuple[T, SettingLocation]:
    """A shared file holds the template's keys, either alone or under `[transform]` or `[process]`."""
    if not isinstance(given, str):
        return given, owner.at(key)
    shown = Path(os.path.normpath(Path(owner.display_path).parent / given)).as_posix()
    place = SettingLocation(owner.path.parent / given, shown)
    if not os.path.isfile(place.path):  # noqa: PTH113
        raise owner.at(key).error(f"There is no template file {shown}.", "its path is relative to service.toml")

    def either(whole: dict[str, Any]) -> tuple[T, SettingLocation]:
        if isinstance(whole.get(key), dict):
            return table_of(parse)({key: whole[key]})[key], place.at(key)
        return parse(whole), place

    return read_toml(place.path, shown, either)
