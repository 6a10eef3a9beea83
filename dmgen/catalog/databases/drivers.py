"""Chooses the driver for a `database` setting, and uses its connection within a time limit.

A driver's module is imported only when it connects, so listing tables loads no driver.
"""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from dmgen.cache.store import CacheStore
from dmgen.catalog.access.secrets import mask_text
from dmgen.catalog.source import UnavailableError
from dmgen.catalog.sources.discovery import is_duckdb_file
from dmgen.errors import DmError
from dmgen.formats.names import split_extension
from dmgen.threads import TaskThread

if TYPE_CHECKING:
    from dmgen.catalog.databases.driver import Connection, ConnectOptions

T = TypeVar("T")


class Driver(NamedTuple):
    """A kind of database."""

    # Its `Connection` class, as "module:class".
    connection: str
    # The extra of dmgen that installs its library.
    extra: str | None = None


DUCKDB = Driver("duckdb:DuckDbConnection")
SQLITE = Driver("sqlite:SqliteConnection")
_SQLALCHEMY = Driver("sqlalchemy_url:SqlAlchemyConnection", "sqlalchemy")
# By a URL's scheme, without the `+driver` that SQLAlchemy allows.
_SERVER_DRIVERS = {
    **dict.fromkeys(("postgresql", "postgres"), Driver("postgres:PostgresConnection", "postgres")),
    **dict.fromkeys(("mysql", "mariadb"), Driver("mysql:MySqlConnection", "mysql")),
    **dict.fromkeys(("flightsql", "grpc"), Driver("adbc:FlightSqlConnection", "flightsql")),
    "snowflake": Driver("adbc:SnowflakeConnection", "snowflake"),
    "bigquery": Driver("adbc:BigQueryConnection", "bigquery"),
}
_SERVER_URL = re.compile(r"(\w+)(?:\+\w+)?://")
# As in SQLAlchemy, a fourth slash starts an absolute path.
_FILE_URL = re.compile(r"(?:sqlite(?:\+pysqlite)?|duckdb):(?:/{2,3})?|file:(?://)?")
# The parts of the drivers' messages that repeat the query, or only name the library.
_NOISE = re.compile(
    r"(?s)^[A-Z_]+: |\[(?:libpq|FlightSQL|Snowflake|BigQuery)\] "
    r"|(?:Query was:|SQLSTATE|LINE \d+:|\[SQL: |\(Background on).*"
)
_TIMED_OUT = re.compile(r"statement timeout|max_statement_time|maximum statement execution time|DeadlineExceeded")
_GRACE_SECONDS = 2
_LISTING_SECONDS = 60


class Database(NamedTuple):
    """A database and its driver."""

    driver: Driver
    # A URL, which may hold secrets, or the path of a file.
    address: str
    # The setting as it was written, which shows what is secret.
    template: str

    @property
    def is_file(self) -> bool:
        return self.driver in (DUCKDB, SQLITE)

    def use(self, work: Callable[[Connection], T], options: ConnectOptions, subject: str) -> T:
        """Connect, and return the result of `work`. Errors start with `subject`, and quote no secret.

        It runs on another thread, so that the time limit holds even where a driver has none or a server hangs.
        """
        connections: list[Connection] = []

        def connect_and_work() -> T:
            module, _, name = self.driver.connection.partition(":")
            connect = getattr(import_module(f"{__package__}.{module}"), name)
            with closing(connect(self.address, options)) as connection:
                connections.append(connection)
                return work(connection)

        (thread := TaskThread(connect_and_work)).start()
        try:
            thread.join(options.timeout + (0 if self.is_file else _GRACE_SECONDS))
            if not thread.is_alive():
                return thread.result()
        except Exception as error:
            raise self._error(error, options, subject) from None
        finally:
            if connections and thread.is_alive():
                with suppress(Exception):
                    connections[0].cancel()
                thread.join(_GRACE_SECONDS)
        raise _time_limit_error(options, subject)

    def _error(self, error: Exception, options: ConnectOptions, subject: str) -> DmError:
        if isinstance(error, ImportError) and self.driver.extra:
            hint = f'pip install "dmgen[{self.driver.extra}]"'
            return UnavailableError(f"{subject} cannot be read: its driver is not installed.", hint=hint)
        if isinstance(error, DmError):
            # A driver's own errors are clauses, and those of type inference are sentences.
            message = f"{subject} cannot be read: {error.message}." if error.message[-1] != "." else error.message
            return DmError(self._masked(message), hint=error.hint)
        has_code = len(error.args) == 2 and isinstance(error.args[0], int)
        cause = " ".join(_NOISE.sub("", str(error.args[1] if has_code else error)).split()).rstrip(".")
        if _TIMED_OUT.search(cause):
            return _time_limit_error(options, subject)
        return DmError(f"{subject} cannot be read: {self._masked(cause) or type(error).__name__}.")

    def _masked(self, text: str) -> str:
        return mask_text(text, self.template)


def find_database(address: str, template: str, folder: Path, location: str) -> Database:
    """Return the database at an address. The path of a file is relative to `folder`."""
    if driver := _server_driver(address):
        return Database(driver, address, template)
    file_scheme = _FILE_URL.match(address)
    if not (file_scheme or (folder / address).is_file() or split_extension(address)[1]):
        hint = 'write a URL such as "postgresql://user:password@host/name" or "duckdb:///mart.duckdb"'
        raise DmError(f"`database` {location} is neither a URL nor a file.", hint=hint)
    path = address[file_scheme.end() :].partition("?")[0] if file_scheme else address
    candidates = [folder / Path(path).expanduser(), *([Path("/", path)] if ":///" in address else [])]
    if not (found := next((each for each in candidates if each.is_file()), None)):
        raise DmError(f"The file that `database` names {location} does not exist.")
    is_duckdb = address.startswith("duckdb:") or is_duckdb_file(found)
    return Database(DUCKDB if is_duckdb else SQLITE, str(found), template)


def required_extra(url: str) -> str | None:
    """Return the extra of dmgen that a database needs, if any."""
    return driver.extra if (driver := _server_driver(url)) else None


def list_tables(url: str, folder: Path) -> list[str]:
    """Return a database's tables and views, as the `table` setting names them."""
    from dmgen.catalog.databases.driver import ConnectOptions  # noqa: PLC0415 (it loads pyarrow)

    def names(connection: Connection) -> list[str]:
        tables = connection.own_tables()
        return [name if schema in (connection.default_schema, "") else f"{schema}.{name}" for schema, name in tables]

    with tempfile.TemporaryDirectory() as scratch:
        options = ConnectOptions(_LISTING_SECONDS, "UTC", CacheStore(Path(scratch), 0))
        return find_database(url, url, folder, "here").use(names, options, "The database")


def _server_driver(address: str) -> Driver | None:
    """Return the driver for the URL of a server, or None for any other address."""
    scheme = None if _FILE_URL.match(address) else _SERVER_URL.match(address)
    return _SERVER_DRIVERS.get(scheme[1].lower(), _SQLALCHEMY) if scheme else None


def _time_limit_error(options: ConnectOptions, subject: str) -> DmError:
    hint = f"to wait longer, set `timeout` under {options.settings_location}"
    return UnavailableError(f"{subject} did not answer within its time limit of {options.timeout} s.", hint=hint)
