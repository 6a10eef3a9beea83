"""The settings in a service.toml, apart from its fetchers."""

from __future__ import annotations

import codecs
import re
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

from dmgen.plan.date_parsing import date_pattern_error
from dmgen.settings.schema import (
    TIME_UNITS,
    InvalidSettingError,
    any_table,
    flag,
    list_of,
    matching,
    non_negative_int,
    one_of,
    positive_int,
    quantity,
    section,
    setting,
    table_of,
    text,
    time_limit,
)
from dmgen.settings.toml_file import read_toml

FORMATS = (
    *("csv", "tsv", "json", "jsonl", "geojson", "parquet", "arrow", "xlsx", "access-log", "xlog"),
    *("sqlite", "duckdb", "sql", "delta", "iceberg"),
)
TYPES = ("text", "int", "float", "decimal", "number", "bool", "date", "time", "duration")
PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")

_DATE_CODES = "YymdebBHIMSfpzZaAsFT%"


def _encoding(value: object) -> str:
    try:
        "".encode(text(value))
        return codecs.lookup(text(value)).name
    except (LookupError, ValueError):
        hint = 'try "utf-8", "windows-1252" or "shift_jis"'
        raise InvalidSettingError(f"is not a known encoding: `{value}`", hint) from None


def _character(value: object) -> str:
    character = {"tab": "\t", "\\t": "\t", "space": " "}.get(text(value), value)
    return matching(r"[\x01-\x09\x0b\x0c\x0e-\x7f]", 'one ASCII character, such as ";" or "\\t"')(character)


def _table(value: object) -> str:
    return str(positive_int(value)) if type(value) is int else text(value)


def _header(value: object) -> bool | int | tuple[str, ...] | tuple[int, ...]:
    if isinstance(value, list) and value and type(value[0]) is int:
        return tuple(sorted(list_of(positive_int)(value)))
    if isinstance(value, list) and value:
        return list_of(text)(value)
    if not isinstance(value, int) or value < 0:
        raise InvalidSettingError(
            "must be the number of the header's line, true, false, or a list of names or of lines"
        )
    return value or False


def _date_pattern(value: object) -> str:
    if (pattern := text(value)) == "excel":
        return pattern
    codes = re.findall(r"%-?(.?)", pattern)
    if not codes or not all(code and code in _DATE_CODES for code in codes):
        known = " ".join(f"%{code}" for code in _DATE_CODES)
        raise InvalidSettingError('must be a pattern such as "%d/%m/%Y", or "excel"', f"the codes are {known}")
    if problem := date_pattern_error(pattern):
        raise InvalidSettingError(*problem)
    return pattern


def _date_format(value: object) -> str | dict[str, str]:
    if value in ("%s", "excel"):
        hint = f'write {{ column = "{value}" }}'
        raise InvalidSettingError("would make dates of all numbers, so it is for one column", hint)
    return table_of(_date_pattern)(value) if isinstance(value, dict) else _date_pattern(value)


def _earliest_year(value: object) -> int:
    if type(value) is not int or not 1000 <= value <= 9900:
        raise InvalidSettingError("must be a year of four digits, such as 1950")
    return value


@dataclass(frozen=True)
class DefaultRange:
    """The `default_range` setting: the date column and the period that a table is limited to by default."""

    column: str = setting(text, MISSING)
    last: str = setting(matching(r"[1-9]\d{0,5}(min|h|d|w|mo|y)", 'a duration, such as "90d" or "6mo"'), MISSING)


@dataclass(frozen=True)
class ReadSettings:
    """The settings that control how a file is parsed. Their order is part of a digest that fetchers store in data/."""

    format: str | None = setting(one_of(*FORMATS))
    table: str | None = setting(_table)
    sheet: str | None = setting(text)
    records: str | None = setting(text)
    encoding: str | None = setting(_encoding)
    delimiter: str | None = setting(_character)
    quote: str | None = setting(one_of('"', "'", ""))
    header: bool | int | tuple[str, ...] | tuple[int, ...] | None = setting(_header)
    footer: int | None = setting(lambda value: 0 if value in (0, False) else positive_int(value))
    skip: tuple[int, ...] = setting(list_of(positive_int), ())
    short_rows: bool = setting(flag, False)
    decimal: str | None = setting(one_of(".", ","))
    date_format: str | Mapping[str, str] | None = setting(_date_format)
    earliest_year: int | None = setting(_earliest_year)
    null: tuple[str, ...] = setting(list_of(lambda value: str(value) if type(value) is int else text(value)), ())
    types: Mapping[str, str] = setting(table_of(one_of(*TYPES)), {})
    log_format: str | None = setting(text)

    def read_options(self) -> dict[str, Any]:
        """Return these settings by key, without those that a subclass adds."""
        return {each.name: getattr(self, each.name) for each in fields(ReadSettings)}


@dataclass(frozen=True)
class SourceSettings(ReadSettings):
    """The settings that tables and fetchers share: where the rows come from, and how one page leads to the next."""

    path: tuple[str, ...] = setting(list_of(text), ())
    headers: Mapping[str, str] = setting(table_of(text), {})
    database: str | None = setting(text)
    sql: str | None = setting(text)
    # The path of the next link or token in a response, or False to read only the first page.
    next: str | Literal[False] | None = setting(lambda value: value if value is False else text(value))
    first_page: int = setting(non_negative_int, 1)
    max_pages: int = setting(positive_int, 10_000)

    def _check_source(self, urls: Sequence[str], sends_requests: bool, one_source_hint: str) -> None:
        """Raise an error unless these settings fit each other and `urls`, which is the subclass's `url` setting."""
        given = [key for key, value in {"path": self.path, "url": urls, "database": self.database}.items() if value]
        if len(given) > 1:
            raise InvalidSettingError(f"cannot be combined with `{given[0]}`", one_source_hint, given[1])
        if self.database and bool(self.table) == bool(self.sql):
            raise InvalidSettingError("needs either `table` or `sql`", key="database")
        if self.sql and not self.database:
            hint = 'for a SQLite file, write database = "sqlite:///file.sqlite"'
            raise InvalidSettingError("needs `database`", hint, "sql")
        if self.headers and not sends_requests:
            raise InvalidSettingError("needs `url`", key="headers")
        if self.next is not None and not urls:
            raise InvalidSettingError("needs `url`", key="next")
        for names in (set(PLACEHOLDER.findall(url)) for url in urls):
            if "next" in names and not self.next:
                hint = 'such as "meta.token" or "data[-1].id"'
                raise InvalidSettingError("holds `{next}`, so it needs `next`", hint, "url")
            if self.next is not None and names & {"page", "offset"}:
                message = "cannot be combined with `{page}` or `{offset}` in `url`"
                raise InvalidSettingError(message, "keep one way of paging", "next")


@dataclass(frozen=True)
class TableSettings(SourceSettings):
    """The `[tables.NAME]` settings: where a table comes from, how it is parsed, and who may read it."""

    url: str | None = setting(text)
    max_age: int = setting(quantity(TIME_UNITS, "1h"), 0)
    timeout: int = setting(time_limit, 60)
    max_time: int = setting(time_limit, TIME_UNITS["h"])
    # The files and folders that the views or the `sql` of a DuckDB file may read.
    reads: tuple[str, ...] = setting(list_of(text), ())
    default_range: DefaultRange | None = setting(section(DefaultRange))
    description: str = setting(text, "")
    allow: tuple[str, ...] | None = setting(list_of(text))
    rows: str | None = setting(text)
    private: tuple[str, ...] | None = setting(list_of(text))

    def __post_init__(self) -> None:
        self._check_source([self.url] if self.url else [], bool(self.url), "a table has one source")

    @property
    def hides_cells(self) -> bool:
        """Whether some rows or columns may be hidden from a user who can read the table."""
        return self.rows is not None or bool(self.private)

    @property
    def has_rules(self) -> bool:
        return self.allow is not None or self.hides_cells

    def inherit_rules(self, other: TableSettings) -> TableSettings:
        """Return these settings, with the access rules of `other` in place of any that are not set here."""
        unset = (key for key in ("allow", "rows", "private") if getattr(self, key) is None)
        return replace(self, **{key: getattr(other, key) for key in unset})


def table_settings(read_settings: ReadSettings, **changes: Any) -> TableSettings:
    """Return table settings that have these read settings, and any further `changes`."""
    return TableSettings(**read_settings.read_options() | changes)


@dataclass(frozen=True)
class ServiceSettings:
    """All the settings in a service.toml."""

    tables: Mapping[str, TableSettings] = setting(table_of(section(TableSettings)), {})
    # `settings/fetchers.py` parses these two, only for a service that has any.
    fetchers: Mapping[str, object] = setting(any_table, {})
    categories: Mapping[str, object] = setting(any_table, {})
    url: str | None = setting(text)
    token: str | None = setting(text)
    allow: tuple[str, ...] | None = setting(list_of(text))
    max_age: int = setting(quantity(TIME_UNITS, "1h"), 0)
    timeout: int = setting(time_limit, 30)
    job_timeout: int = setting(time_limit, 600)
    # The settings of a table that has no section of its own.
    defaults: TableSettings = TableSettings()

    def __post_init__(self) -> None:
        if self.token and not self.url:
            raise InvalidSettingError("needs `url`", key="token")


def load_service_settings(folder: Path) -> ServiceSettings:
    return read_toml(folder / "service.toml", f"sources/{folder.name}/service.toml", _parse_service)


def _parse_service(document: dict[str, Any]) -> ServiceSettings:
    """Parse a service.toml. Tables inherit the service's `max_age` and `timeout`."""
    service = section(ServiceSettings)(document)
    shared = {key: getattr(service, key) for key in ("max_age", "timeout") if key in document}
    tables = {
        name: replace(table, **{key: value for key, value in shared.items() if key not in document["tables"][name]})
        for name, table in service.tables.items()
    }
    return replace(service, tables=tables, defaults=TableSettings(**shared))
