"""The source of a table in PostgreSQL or in a live SQLite file."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from dmgen.cache.digests import FileContent
from dmgen.catalog.access.secrets import expand_variables, mask_secrets
from dmgen.catalog.sources.polled import PolledSource
from dmgen.errors import DmError
from dmgen.formats.names import split_extension
from dmgen.formats.readers import check_read_settings
from dmgen.formats.request import InputFile
from dmgen.formats.sql_text import quote_identifier

if TYPE_CHECKING:
    from dmgen.formats.parsed_table import ParsedTable

_POSTGRES = re.compile(r"postgres(?:ql)?(?:\+\w+)?://")
# As in SQLAlchemy, a fourth slash starts an absolute path.
_SQLITE = re.compile(r"sqlite:(?:/{2,3})?|file:(?://)?")


@dataclass
class DatabaseSource(PolledSource):
    """A table with a `database` setting, which is queried again for each build."""

    # The folder that the path of a SQLite file is relative to.
    folder: Path
    # A fetcher's cursor, as a column and a number or a date. Rows before it are not read.
    since: tuple[str, int | date] | None = None

    def origin(self) -> str:
        return f"database table {self.settings.table}" if self.settings.table else "database query"

    def cache_key_parts(self) -> object:
        return self._address(), self.settings.sql, list(self.settings.read_options().values()), self.since

    def is_remote(self) -> bool:
        return bool(_POSTGRES.match(self._address()))

    def fetch(self, etag: str) -> tuple[ParsedTable, str]:
        check_read_settings("database", self.settings, self.settings_location)
        address, request, where = self._address(), self.read_request(self.settings), self._since_condition()
        if scheme := _POSTGRES.match(address):
            from dmgen.formats.postgres import query_postgres  # noqa: PLC0415 (listing tables needs no driver)

            uri = f"postgresql://{address[scheme.end() :]}"
            with mask_secrets(self.settings.database or ""):
                return query_postgres(uri, request, self.settings.sql, where, self.settings.timeout), ""

        from dmgen.formats.sqlite import query_sqlite  # noqa: PLC0415 (listing tables needs no driver)

        source = InputFile(self._sqlite_path(address), f"the database of {self.id}", FileContent(0, b""))
        return query_sqlite(source, request, self.settings.sql, where), ""

    def _since_condition(self) -> str | None:
        if not self.since:
            return None
        column, start = quote_identifier(self.since[0]), self.since[1]
        if isinstance(start, int):
            return f"{column} IS NULL OR {column} >= {start}"
        # SQLite holds dates as text, which sorts by time only in ISO form.
        unsortable = "" if self.is_remote() else f" OR {column} NOT LIKE '____-__-__%'"
        return f"{column} IS NULL OR {column} >= '{start.isoformat()}'{unsortable}"

    def _address(self) -> str:
        return expand_variables(self.settings.database or "", self.settings_location)

    def _sqlite_path(self, address: str) -> Path:
        scheme = _SQLITE.match(address)
        if not scheme and ("://" in address or not ((self.folder / address).is_file() or split_extension(address)[1])):
            hint = 'write "postgresql://user:password@host/name" or "sqlite:///file.sqlite"'
            raise DmError(f"`database` under {self.settings_location} is neither PostgreSQL nor SQLite.", hint=hint)
        path = address[scheme.end() if scheme else 0 :]
        candidates = [self.folder / path, *([Path("/", path)] if address.startswith("sqlite:///") else [])]
        if not (found := next((each for each in candidates if each.is_file()), None)):
            raise DmError(f"The SQLite file that `database` names under {self.settings_location} does not exist.")
        return found
