"""The settings of `[fetchers.NAME]` and `[categories.NAME]` in a service.toml."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import MISSING, dataclass
from typing import Any

from dmgen.errors import suggest
from dmgen.settings.cron import cron
from dmgen.settings.schema import Invalid, flag, matching, named, quantity, section, setting, several, text
from dmgen.settings.server import SIZE_UNITS
from dmgen.settings.service import PLACEHOLDER, SECONDS, Paged, count

TAGS = "tags"
OWN_TABLE = "give each further source a table of its own: [fetchers.NAME.sources.OTHER]"
_PAGING = ("page", "offset", "next")

Keywords = Mapping[str, tuple[str, ...]]


def _name(value: object) -> str:
    return matching(r"\S(.*\S)?", "a name in quotes")(value)


def _category(value: object) -> str:
    if _name(value).lower() == TAGS:
        raise Invalid(f"cannot be `{TAGS}`, which is the table of all the tags")
    return text(value)


def _rate(value: object) -> float:
    """The seconds from one request to the next."""
    written = matching(r"[1-9]\d{0,8} ?/ ?(s|min|h)", 'a number of requests, such as "10/s" or "60/min"')(value)
    requests, _, unit = written.partition("/")
    return SECONDS[unit.strip()] / int(requests)


def _keywords(value: object) -> Keywords:
    """Each tag with its keywords. In a plain list, each keyword is its own tag."""
    return {each: (each,) for each in several(_name)(value)} if isinstance(value, list) else _BY_TAG(value)


_BY_TAG = named(several(_name))


@dataclass(frozen=True)
class Link:
    category: str = setting(_category, MISSING)
    # The setting `as`: the tag that the other entity gains. By default, it is the category that links to it.
    tag: str | None = None


def _link(value: Any) -> Link:
    tag = value.get("as") if isinstance(value, dict) else None
    rest = {key: each for key, each in value.items() if key != "as"} if tag is not None else value
    return Link(section(Link, shorthand="category")(rest).category, None if tag is None else _name(tag))


@dataclass(frozen=True)
class Process:
    text: tuple[str, ...] = setting(several(_name), ())
    keywords: Keywords = setting(_keywords, {})


@dataclass(frozen=True)
class Category:
    keywords: Keywords = setting(_keywords, {})


@dataclass(frozen=True)
class Origin(Paged):
    """One place that a fetcher reads."""

    path: tuple[str, ...] = setting(several(text), ())
    url: tuple[str, ...] = setting(several(text), ())
    entity_url: str | None = setting(text)
    headers: Mapping[str, str] = setting(named(text), {})
    database: str | None = setting(text)
    sql: str | None = setting(text)
    cursor: str | None = setting(text)
    # A count for a cursor of numbers, or seconds.
    overlap: int | None = setting(lambda value: (count if type(value) is int else quantity(SECONDS, "1d"))(value))
    rate: float = setting(_rate, 0.0)
    retries: int = setting(count, 4)
    timeout: int = setting(quantity(SECONDS, "30s"), 30)
    max_time: int = setting(quantity(SECONDS, "1h"), 3600)
    max_size: int = setting(quantity(SIZE_UNITS, "1GB"), 10**9)
    # Each column with its expression, or the name of a file that holds them.
    transform: Mapping[str, str] | str = setting(
        lambda value: value if isinstance(value, str) else named(text)(value), {}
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
            raise Invalid(f"cannot stand beside `{places[0]}`", OWN_TABLE, places[1])
        if self.database and bool(self.table) == bool(self.sql):
            raise Invalid("needs either `table` or `sql`", key="database")
        for key, needed in (("sql", self.database), ("headers", self.url or self.entity_url)):
            if getattr(self, key) and not needed:
                raise Invalid(f"needs `{'database' if key == 'sql' else 'url'}`", key=key)
        if self.entity_url and set(PLACEHOLDER.findall(self.entity_url)) != {"key"}:
            raise Invalid("must hold `{key}`, and no other name in braces", key="entity_url")
        if self.overlap is not None and not self.cursor:
            raise Invalid("needs `cursor`", key="overlap")
        for key in ("timeout", "max_time"):
            if getattr(self, key) < 1:
                raise Invalid("must be at least a second", key=key)
        self.check_paging(self.url)
        for url in self.url:
            self._check_placeholders(set(PLACEHOLDER.findall(url)))

    def _check_placeholders(self, names: set[str]) -> None:
        for name in sorted(names - {*_PAGING, "cursor"}):
            raise Invalid(f"cannot hold `{{{name}}}`", suggest(name, (*_PAGING, "cursor"), "names in braces"), "url")
        if "cursor" in names and not self.cursor:
            raise Invalid("holds `{cursor}`, so it needs `cursor`", key="url")
        if self.cursor and "cursor" not in names:
            raise Invalid("needs `{cursor}` in `url`", "as in ...?since={cursor}", "cursor")


@dataclass(frozen=True, kw_only=True)
class Fetcher(Origin):
    category: str = setting(_category, MISSING)
    key: str = setting(_name, MISSING)
    schedule: str | None = setting(cron)
    prune: bool = setting(flag, False)
    process: Process | str = setting(
        lambda value: value if isinstance(value, str) else section(Process)(value), Process()
    )
    links: Mapping[str, Link] = setting(named(_link), {})
    sources: Mapping[str, Origin] = setting(named(section(Origin)), {})

    def __post_init__(self) -> None:
        super().__post_init__()
        places = "needs a `url`, a `path` or a `database`"
        if not self.has_location and not self.sources:
            raise Invalid(places)
        for name, source in self.sources.items():
            if not source.has_location:
                invalid = Invalid(places, key=name)
                invalid.keys.insert(0, "sources")
                raise invalid
        if self.prune and any(each.cursor for each in (self, *self.sources.values())):
            raise Invalid("cannot stand beside `cursor`, which fetches only some of the records", key="prune")
