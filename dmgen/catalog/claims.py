"""A file that a table with rules reads would otherwise be a table of its own as well, open to everyone."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from dmgen.catalog.finding import find_files, visible_entries
from dmgen.catalog.secrets import expand
from dmgen.errors import DmError
from dmgen.settings.service import ServiceSettings, TableSettings, load_service_settings

_MENTIONS_A_RULE = re.compile(rb"allow|rows|private")


class _Claim(NamedTuple):
    file: Path
    # The sheet or the table within the file, or None for all of it.
    part: str | None


class Claims:
    """Of all the services in a folder, since a `path` may lead from one into another."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def covers(self, found: Path, part: str | None) -> bool:
        """Whether such a table reads this file or folder, or this part of it."""
        return any(
            claim.file.is_relative_to(found.resolve()) and (None in (part, claim.part) or _same(part, claim.part))
            for claim in self._claims
        )

    @cached_property
    def _claims(self) -> list[_Claim]:
        claims: list[_Claim] = []
        for folder in (Path(entry.path) for entry in visible_entries(self._folder)):
            with suppress(DmError, OSError):
                if _MENTIONS_A_RULE.search((folder / "service.toml").read_bytes()):
                    claims += _claims_of(folder, load_service_settings(folder))
        return claims


def _same(one: str | None, other: str | None) -> bool:
    return str(one).strip().casefold() == str(other).strip().casefold()


def _claims_of(folder: Path, service: ServiceSettings) -> Iterator[_Claim]:
    for table in service.tables.values():
        if table.has_rules or service.allow is not None:
            with suppress(DmError, OSError):
                yield from (_Claim(file.resolve(), table.table or table.sheet) for file in _files(folder, table))
    if service.fetchers and any(table.has_rules for table in service.tables.values()):
        from dmgen.catalog.entities import fetched_files

        yield from (_Claim(file, None) for file in fetched_files(folder, folder.name))


def _files(folder: Path, table: TableSettings) -> Iterator[Path]:
    for path in table.path:
        yield from find_files(folder / Path(expand(path, "")).expanduser(), any_name=True)
    if table.database:
        path = re.sub(r"^(sqlite|file):/*", "", expand(table.database, ""))
        yield from (folder / path, Path("/", path))
