"""The settings of `[fetchers.NAME]` and `[categories.NAME]` in a service.toml."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import MISSING, dataclass
from typing import Any

from dmgen.errors import suggest
from dmgen.settings.cron import cron
from dmgen.settings.schema import (
    InvalidSettingError,
    flag,
    list_of,
    matching,
    quantity,
    section,
    setting,
    table_of,
    text,
)
from dmgen.settings.server import SIZE_UNITS
from dmgen.settings.service import PLACEHOLDER, TIME_UNITS, PagingSettings, non_negative_int

TAGS_TABLE = "tags"
SEPARATE_SOURCES_HINT = "give each further source a table of its own: [fetchers.NAME.sources.OTHER]"
_PAGING_PLACEHOLDERS = ("page", "offset", "next")

Keywords = Mapping[str, tuple[str, ...]]


def _name(value: object) -> str:
    return matching(r"\S(.*\S)?", "a name in quotes")(value)


def _category(value: object) -> str:
    if _name(value).lower() == TAGS_TABLE:
        raise InvalidSettingError(f"cannot be `{TAGS_TABLE}`, which is the table of all the tags")
    return text(value)


def _rate(value: object) -> float:
    """The seconds from one request to the next."""
    written = matching(r"[1-9]\d{0,8} ?/ ?(s|min|h)", 'a number of requests, such as "10/s" or "60/min"')(value)
    requests, _, unit = written.partition("/")
    return TIME_UNITS[unit.strip()] / int(requests)


def _keywords(value: object) -> Keywords:
    """Each tag with its keywords. In a plain list, each keyword is its own tag."""
    return {each: (each,) for each in list_of(_name)(value)} if isinstance(value, list) else _BY_TAG(value)


_BY_TAG = table_of(list_of(_name))


@dataclass(frozen=True)
class LinkSettings:
    category: str = setting(_category, MISSING)
    # The setting `as`: the tag that the other entity gains. By default, it is the category that links to it.
    tag: str | None = None


def _link(value: Any) -> LinkSettings:
    tag = value.get("as") if isinstance(value, dict) else None
    rest = {key: each for key, each in value.items() if key != "as"} if tag is not None else value
    return LinkSettings(section(LinkSettings, shorthand="category")(rest).category, None if tag is None else _name(tag))


@dataclass(frozen=True)
class Process:
    text: tuple[str, ...] = setting(list_of(_name), ())
    keywords: Keywords = setting(_keywords, {})


@dataclass(frozen=True)
class Category:
    keywords: Keywords = setting(_keywords, {})


@dataclass(frozen=True)
class FetchSourceSettings(PagingSettings):
    """One place that a fetcher reads."""

    path: tuple[str, ...] = setting(list_of(text), ())
    url: tuple[str, ...] = setting(list_of(text), ())
    entity_url: str | None = setting(text)
    headers: Mapping[str, str] = setting(table_of(text), {})
    database: str | None = setting(text)
    sql: str | None = setting(text)
    cursor: str | None = setting(text)
    # A count for a cursor of numbers, or seconds.
    overlap: int | None = setting(
        lambda value: (non_negative_int if type(value) is int else quantity(TIME_UNITS, "1d"))(value)
    )
    rate: float = setting(_rate, 0.0)
    retries: int = setting(non_negative_int, 4)
    timeout: int = setting(quantity(TIME_UNITS, "30s"), 30)
    max_time: int = setting(quantity(TIME_UNITS, "1h"), 3600)
    max_size: int = setting(quantity(SIZE_UNITS, "1GB"), 10**9)
    # Each column with its expression, or the name of a file that holds them.
    transform: Mapping[str, str] | str = setting(
        lambda value: value if isinstance(value, str) else table_of(text)(value), {}
    )

    @property
    def has_location(self) -> bool:
        return self.lists_records or bool(self.entity_url)

    @property
    def lists_records(self) -> bool:
        """Whether it gives records without being asked for each by its key."""
        return bool(self.path or self.url or self.database)

    def __post_init__(self) -> None:
        places = [key for key in ("path", "url", "database") if getattr(self, key)]
        if len(places) > 1:
            raise InvalidSettingError(f"cannot stand beside `{places[0]}`", SEPARATE_SOURCES_HINT, places[1])
        if self.database and bool(self.table) == bool(self.sql):
            raise InvalidSettingError("needs either `table` or `sql`", key="database")
        for key, needed in (("sql", self.database), ("headers", self.url or self.entity_url)):
            if getattr(self, key) and not needed:
                raise InvalidSettingError(f"needs `{'database' if key == 'sql' else 'url'}`", key=key)
        if self.entity_url and set(PLACEHOLDER.findall(self.entity_url)) != {"key"}:
            raise InvalidSettingError("must hold `{key}`, and no other name in braces", key="entity_url")
        if self.overlap is not None and not self.cursor:
            raise InvalidSettingError("needs `cursor`", key="overlap")
        for key in ("timeout", "max_time"):
            if getattr(self, key) < 1:
                raise InvalidSettingError("must be at least a second", key=key)
        self.check_paging(self.url)
        for url in self.url:
            self._check_placeholders(set(PLACEHOLDER.findall(url)))

    def _check_placeholders(self, names: set[str]) -> None:
        for name in sorted(names - {*_PAGING_PLACEHOLDERS, "cursor"}):
            raise InvalidSettingError(
                f"cannot hold `{{{name}}}`", suggest(name, (*_PAGING_PLACEHOLDERS, "cursor"), "names in braces"), "url"
            )
        if "cursor" in names and not self.cursor:
            raise InvalidSettingError("holds `{cursor}`, so it needs `cursor`", key="url")
        if self.cursor and "cursor" not in names:
            raise InvalidSettingError("needs `{cursor}` in `url`", "as in ...?since={cursor}", "cursor")


@dataclass(frozen=True, kw_only=True)
class FetcherSettings(FetchSourceSettings):
    category: str = setting(_category, MISSING)
    key: str = setting(_name, MISSING)
    schedule: str | None = setting(cron)
    prune: bool = setting(flag, False)
    process: Process | str = setting(
        lambda value: value if isinstance(value, str) else section(Process)(value), Process()
    )
    links: Mapping[str, LinkSettings] = setting(table_of(_link), {})
    sources: Mapping[str, FetchSourceSettings] = setting(table_of(section(FetchSourceSettings)), {})

    def __post_init__(self) -> None:
        super().__post_init__()
        places = "needs a `url`, a `path` or a `database`"
        if not self.has_location and not self.sources:
            raise InvalidSettingError(places)
        for name, source in self.sources.items():
            if not source.has_location:
                invalid = InvalidSettingError(places, key=name)
                invalid.keys.insert(0, "sources")
                raise invalid
        if self.prune and any(each.cursor for each in (self, *self.sources.values())):
            raise InvalidSettingError(
                "cannot stand beside `cursor`, which fetches only some of the records", key="prune"
            )
