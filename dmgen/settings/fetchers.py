"""The `[fetchers.NAME]` and `[categories.NAME]` settings in a service.toml, and the template files that they name."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from dmgen.errors import DmError, Span, suggest
from dmgen.plan.types import matching_names
from dmgen.settings.schema import (
    SIZE_UNITS,
    TIME_UNITS,
    InvalidSettingError,
    SettingParser,
    cron,
    flag,
    list_of,
    matching,
    non_negative_int,
    quantity,
    section,
    setting,
    setting_parsers,
    table_of,
    text,
)
from dmgen.settings.service import PLACEHOLDER, SourceSettings
from dmgen.settings.toml_file import locate_key, read_toml

TAGS_TABLE = "tags"
SEPARATE_SOURCES_HINT = "give each further source a table of its own: [fetchers.NAME.sources.OTHER]"
_URL_PLACEHOLDERS = ("page", "offset", "next", "cursor")

T = TypeVar("T")
# The keywords of each tag.
Keywords = Mapping[str, tuple[str, ...]]

_name = matching(r"\S(.*\S)?", "a name in quotes")


def _category(value: object) -> str:
    if _name(value).lower() == TAGS_TABLE:
        raise InvalidSettingError(f"cannot be `{TAGS_TABLE}`, which is the table of all the tags")
    return text(value)


def _rate(value: object) -> float:
    """Parse a rate limit such as "10/s" as the number of seconds between requests."""
    written = matching(r"[1-9]\d{0,8} ?/ ?(s|min|h)", 'a number of requests, such as "10/s" or "60/min"')(value)
    requests, _, unit = written.partition("/")
    return TIME_UNITS[unit.strip()] / int(requests)


def _overlap(value: object) -> int:
    """Parse how far before its cursor a fetch starts: a count for a cursor of numbers, and otherwise seconds."""
    return non_negative_int(value) if type(value) is int else quantity(TIME_UNITS, "1d")(value)


def _or_file_name(parse: SettingParser[T]) -> SettingParser[T | str]:
    """Return a parser that also accepts the name of a template file, which is read later."""
    return lambda value: value if isinstance(value, str) else parse(value)


def _keywords(value: object) -> Keywords:
    """Parse the keywords of each tag. In a plain list, each keyword is its own tag."""
    if isinstance(value, list):
        return {each: (each,) for each in list_of(_name)(value)}
    return table_of(list_of(_name))(value)


@dataclass(frozen=True)
class LinkSettings:
    """One entry of a fetcher's `links`: the category of the entities that a column refers to."""

    category: str = setting(_category, MISSING)
    # The setting `as`: the tag that the other entity gains. By default, it is the category that links to it.
    tag: str | None = None


def _link(value: Any) -> LinkSettings:
    tag = value.get("as") if isinstance(value, dict) else None
    rest = {key: each for key, each in value.items() if key != "as"} if tag is not None else value
    return LinkSettings(section(LinkSettings, shorthand="category")(rest).category, None if tag is None else _name(tag))


@dataclass(frozen=True)
class Process:
    """A fetcher's `process` settings. The `repr` of this class is part of a digest that is stored in data/."""

    text: tuple[str, ...] = setting(list_of(_name), ())
    keywords: Keywords = setting(_keywords, {})


@dataclass(frozen=True)
class Category:
    """The `[categories.NAME]` settings. The `repr` of this class is part of a digest that is stored in data/."""

    keywords: Keywords = setting(_keywords, {})


@dataclass(frozen=True)
class FetchSourceSettings(SourceSettings):
    """The settings of one source that a fetcher reads."""

    url: tuple[str, ...] = setting(list_of(text), ())
    entity_url: str | None = setting(text)
    cursor: str | None = setting(text)
    overlap: int | None = setting(_overlap)
    rate: float = setting(_rate, 0.0)
    retries: int = setting(non_negative_int, 4)
    timeout: int = setting(quantity(TIME_UNITS, "30s"), 30)
    max_time: int = setting(quantity(TIME_UNITS, "1h"), 3600)
    max_size: int = setting(quantity(SIZE_UNITS, "1GB"), 10**9)
    # Each column with its expression, or the name of a file that holds them.
    transform: Mapping[str, str] | str = setting(_or_file_name(table_of(text)), {})

    @property
    def has_location(self) -> bool:
        """Whether these settings say where the records come from."""
        return self.lists_records or bool(self.entity_url)

    @property
    def lists_records(self) -> bool:
        """Whether the source lists its records, rather than being asked for each one by key."""
        return bool(self.path or self.url or self.database)

    def __post_init__(self) -> None:
        self._check_source(self.url, bool(self.url or self.entity_url), SEPARATE_SOURCES_HINT)
        if self.entity_url and set(PLACEHOLDER.findall(self.entity_url)) != {"key"}:
            raise InvalidSettingError("must hold `{key}`, and no other name in braces", key="entity_url")
        if self.overlap is not None and not self.cursor:
            raise InvalidSettingError("needs `cursor`", key="overlap")
        for key in ("timeout", "max_time"):
            if getattr(self, key) < 1:
                raise InvalidSettingError("must be at least a second", key=key)
        for url in self.url:
            self._check_placeholders(set(PLACEHOLDER.findall(url)))

    def _check_placeholders(self, names: set[str]) -> None:
        for name in sorted(names.difference(_URL_PLACEHOLDERS)):
            hint = suggest(name, _URL_PLACEHOLDERS, "names in braces")
            raise InvalidSettingError(f"cannot hold `{{{name}}}`", hint, "url")
        if "cursor" in names and not self.cursor:
            raise InvalidSettingError("holds `{cursor}`, so it needs `cursor`", key="url")
        if self.cursor and "cursor" not in names:
            raise InvalidSettingError("needs `{cursor}` in `url`", "as in ...?since={cursor}", "cursor")


@dataclass(frozen=True, kw_only=True)
class FetcherSettings(FetchSourceSettings):
    """The `[fetchers.NAME]` settings, which may describe a source themselves and list further `sources`."""

    category: str = setting(_category, MISSING)
    key: str = setting(_name, MISSING)
    schedule: str | None = setting(cron)
    prune: bool = setting(flag, False)
    process: Process | str = setting(_or_file_name(section(Process)), Process())
    links: Mapping[str, LinkSettings] = setting(table_of(_link), {})
    sources: Mapping[str, FetchSourceSettings] = setting(table_of(section(FetchSourceSettings)), {})

    def __post_init__(self) -> None:
        super().__post_init__()
        message = "needs a `url`, a `path` or a `database`"
        if not self.has_location and not self.sources:
            raise InvalidSettingError(message)
        for name, source in self.sources.items():
            if not source.has_location:
                raise InvalidSettingError(message, key=("sources", name))
        if self.prune and any(each.cursor for each in (self, *self.sources.values())):
            message = "cannot be combined with `cursor`, which fetches only some of the records"
            raise InvalidSettingError(message, key="prune")


class SettingLocation(NamedTuple):
    """The file and the path of keys at which a setting is written."""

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
    """One source of a fetcher, with its template resolved. Its ID is the `source` of the tags that it produces."""

    id: str
    settings: FetchSourceSettings
    location: SettingLocation
    transform: Mapping[str, str]
    transform_location: SettingLocation


class FetcherDefinition(NamedTuple):
    """One fetcher, with its templates resolved."""

    id: str
    service: str
    settings: FetcherSettings
    location: SettingLocation
    process: Process
    process_location: SettingLocation
    sources: tuple[FetchSource, ...]

    def tables(self) -> list[str]:
        """Return the IDs of the tables that its records and their links fill."""
        linked = (link.category for link in self.settings.links.values())
        return [f"{self.service}.{name}" for name in (self.settings.category, *linked, TAGS_TABLE)]

    def template_locations(self) -> list[SettingLocation]:
        return [self.process_location, *(source.transform_location for source in self.sources)]

    def required_columns(self) -> list[tuple[str, SettingLocation]]:
        """Return the columns that its records must have, each with the setting that names it."""
        return [
            (self.settings.key, self.location.at("key")),
            *((name, self.process_location.at("text")) for name in self.process.text),
            *((name, self.location.at("links", name)) for name in self.settings.links),
        ]


class ServiceFetchers(NamedTuple):
    """All the fetchers and categories that one service declares."""

    service: str
    fetchers: tuple[FetcherDefinition, ...]
    categories: Mapping[str, Category]

    def columns(self) -> dict[str, list[str]]:
        """Return the columns of each category that are known from the settings alone."""
        found: dict[str, list[str]] = {}
        for each in self.fetchers:
            produced = (name for source in each.sources for name in source.transform)
            tags = [name for name in produced if not matching_names(name, each.process.text)]
            found.setdefault(each.settings.category, []).extend([*tags, *each.process.keywords])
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
    """Read and validate the fetchers in a service's folder."""

    def parse(document: dict[str, Any]) -> _FetcherSections:
        keys = setting_parsers(_FetcherSections)
        return section(_FetcherSections)({key: value for key, value in document.items() if key in keys})

    file = SettingLocation(folder / "service.toml", f"sources/{folder.name}/service.toml")
    sections = read_toml(file.path, file.display_path, parse)
    fetchers = (_define_fetcher(service, name, settings, file) for name, settings in sections.fetchers.items())
    result = ServiceFetchers(service, tuple(fetchers), sections.categories)
    for name in sorted(sections.categories.keys() - (known := result.columns())):
        message = f"No fetcher gives or links to the category `{name}`."
        raise file.at("categories", name).error(message, suggest(name, known, "categories"))
    return result


def _define_fetcher(service: str, key: str, settings: FetcherSettings, file: SettingLocation) -> FetcherDefinition:
    fetcher_id, location = f"{service}.{key}", file.at("fetchers", key)
    default = _resolve_template(settings.transform, location, "transform", table_of(text))
    sources = [FetchSource(fetcher_id, settings, location, *default)] if settings.has_location else []
    for name, each in settings.sources.items():
        inner = location.at("sources", name)
        transform = _resolve_template(each.transform, inner, "transform", table_of(text)) if each.transform else default
        sources.append(FetchSource(f"{fetcher_id}.{name}", each, inner, *transform))
    process, process_location = _resolve_template(settings.process, location, "process", section(Process))
    fetcher = FetcherDefinition(fetcher_id, service, settings, location, process, process_location, tuple(sources))
    if process.keywords and not process.text:
        raise process_location.at("keywords").error("`keywords` needs `text`, the columns in which to look for them.")
    if all(source.transform for source in sources):
        produced = [name for source in sources for name in source.transform]
        for name, setting_location in fetcher.required_columns():
            if not matching_names(name, produced):
                hint = suggest(name, produced, "columns")
                raise setting_location.error(f"`transform` makes no column `{name}`.", hint)
    return fetcher


def _resolve_template(
    given: T | str, owner: SettingLocation, key: str, parse: SettingParser[T]
) -> tuple[T, SettingLocation]:
    """Return a `transform` or `process` and its location. A string names a file, which may nest it under `key`."""
    if not isinstance(given, str):
        return given, owner.at(key)
    display_path = Path(os.path.normpath(Path(owner.display_path).parent / given)).as_posix()
    location = SettingLocation(owner.path.parent / given, display_path)
    if not os.path.isfile(location.path):  # noqa: PTH113
        raise owner.at(key).error(f"There is no template file {display_path}.", "its path is relative to service.toml")

    def parse_template(document: dict[str, Any]) -> tuple[T, SettingLocation]:
        if isinstance(document.get(key), dict):
            return table_of(parse)({key: document[key]})[key], location.at(key)
        return parse(document), location

    return read_toml(location.path, display_path, parse_template)
