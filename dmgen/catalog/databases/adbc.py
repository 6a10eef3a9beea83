"""The drivers for Snowflake, BigQuery and Flight SQL, which return Arrow through ADBC."""

from __future__ import annotations

import re
from abc import abstractmethod
from contextlib import ExitStack, suppress
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import adbc_driver_manager as adbc
import pyarrow as pa

from dmgen.catalog.databases.driver import (
    MAX_CONNECT_SECONDS,
    Batches,
    Connection,
    ConnectOptions,
    TableName,
    require_only_reads,
)
from dmgen.formats.database_rows import empty_batch

_PLAIN_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)


class AdbcConnection(Connection):
    """A connection through an ADBC driver. A subclass opens the database."""

    def __init__(self, address: str, options: ConnectOptions) -> None:
        self._statement: adbc.AdbcStatement | None = None
        with ExitStack() as opened:
            database = opened.enter_context(self.open_database(address, options))
            self._connection = opened.enter_context(adbc.AdbcConnection(database))
            self.begin(options)
            self._opened = opened.pop_all()

    @abstractmethod
    def open_database(self, url: str, options: ConnectOptions) -> Any:
        """Return the driver's `AdbcDatabase`."""

    def begin(self, options: ConnectOptions) -> None:
        """Make the connection read-only, if its driver can."""
        with suppress(adbc.Error):
            self._connection.set_options(**{"adbc.connection.readonly": "true"})

    def tables(self) -> list[TableName]:
        objects = self._connection.get_objects(adbc.GetObjectsDepth.TABLES, self._catalog(), self.default_schema)
        with pa.RecordBatchReader.from_stream(objects) as reader:
            catalogs = reader.read_all().to_pylist()
        return [
            TableName(schema["db_schema_name"] or "", table["table_name"])
            for catalog in catalogs
            for schema in catalog["catalog_db_schemas"] or ()
            if (schema["db_schema_name"] or "").lower() != "information_schema"
            for table in schema["db_schema_tables"] or ()
        ]

    def table_sql(self, name: str) -> str:
        # Listing a warehouse is slow. A plain name stays unquoted, so that the server's rules for letter case apply.
        return ".".join(part if _PLAIN_NAME.fullmatch(part) else self.quote(part) for part in name.split("."))

    def batches(self, query: str) -> Batches:
        require_only_reads(query)
        yield from self.run(query)

    def run(self, query: str) -> Batches:
        """Yield a query's result as the driver returns it, after a batch that has no rows."""
        with adbc.AdbcStatement(self._connection) as statement:
            self._statement = statement
            statement.set_options(**self.statement_options())
            statement.set_sql_query(query)
            with pa.RecordBatchReader.from_stream(statement.execute_query()[0]) as reader:
                yield empty_batch(reader.schema)
                yield from filter(len, reader)

    def statement_options(self) -> dict[str, str]:
        return {}

    def cancel(self) -> None:
        if self._statement:
            self._statement.cancel()

    def close(self) -> None:
        self._opened.close()

    def _catalog(self) -> str | None:
        with suppress(adbc.Error):
            return self._connection.get_option("adbc.connection.catalog") or None
        return None


class SnowflakeConnection(AdbcConnection):
    """A connection to `snowflake://user:password@account/database/schema?warehouse=name`."""

    def open_database(self, url: str, options: ConnectOptions) -> Any:
        import adbc_driver_snowflake  # noqa: PLC0415 (an optional dependency)

        parts = urlsplit(url)
        parameters, driver_options = _split_query(parts.query)
        # The driver passes a parameter that it does not know on to the session.
        defaults = {"STATEMENT_TIMEOUT_IN_SECONDS": options.timeout, "loginTimeout": MAX_CONNECT_SECONDS}
        # In nanoseconds, which are the default, a time after the year 2262 overflows.
        precision = {"adbc.snowflake.sql.client_option.max_timestamp_precision": "microseconds"}
        uri = f"{parts.netloc}{parts.path}?{urlencode(defaults | parameters)}"
        return adbc_driver_snowflake.connect(uri, precision | driver_options)

    def statement_options(self) -> dict[str, str]:
        # By default, each of ten downloads buffers 200 batches.
        return {"adbc.rpc.result_queue_size": "4"}


class BigQueryConnection(AdbcConnection):
    """A connection to `bigquery://project/dataset`, with the parameters `location` and `credentials_path`."""

    identifier_quote = "`"

    def open_database(self, url: str, options: ConnectOptions) -> Any:
        import adbc_driver_bigquery  # noqa: PLC0415 (an optional dependency)

        parts = urlsplit(url)
        parameters, driver_options = _split_query(parts.query)
        self.default_schema, self._timeout = unquote(parts.path.strip("/")) or None, options.timeout
        key_file = parameters.pop("credentials_path", None)
        named = {
            "project_id": parts.netloc,
            "dataset_id": self.default_schema,
            "auth_type": key_file and "adbc.bigquery.sql.auth_type.json_credential_file",
            "auth_credentials": key_file,
            **parameters,
        }
        given = {f"adbc.bigquery.sql.{name}": value for name, value in named.items() if value}
        return adbc_driver_bigquery.connect(given | driver_options)

    def quote(self, name: str) -> str:
        return "`" + re.sub(r"[\\`]", r"\\\g<0>", name) + "`"

    def statement_options(self) -> dict[str, str]:
        prefix = "adbc.bigquery.sql.query"
        return {f"{prefix}.job_timeout": str(self._timeout * 1000), f"{prefix}.result_buffer_size": "4"}


class FlightSqlConnection(AdbcConnection):
    """A connection to `flightsql://user:password@host:port`, or to a `grpc` URL, with an optional `token`."""

    def open_database(self, url: str, options: ConnectOptions) -> Any:
        import adbc_driver_flightsql  # noqa: PLC0415 (an optional dependency)

        parts = urlsplit(url)
        parameters, driver_options = _split_query(parts.query)
        token = parameters.pop("token", None)
        named = {
            "username": unquote(parts.username or ""),
            "password": unquote(parts.password or ""),
            "adbc.flight.sql.authorization_header": token and f"Bearer {token}",
            "adbc.flight.sql.rpc.timeout_seconds.connect": str(min(options.timeout, MAX_CONNECT_SECONDS)),
            "adbc.flight.sql.rpc.timeout_seconds.query": str(options.timeout),
            "adbc.flight.sql.rpc.timeout_seconds.fetch": str(options.timeout),
        }
        uri = parts._replace(netloc=parts.netloc.rpartition("@")[2], query=urlencode(parameters)).geturl()
        return adbc_driver_flightsql.connect(uri, {name: each for name, each in named.items() if each} | driver_options)


def _split_query(query: str) -> tuple[dict[str, str], dict[str, str]]:
    """Return the ordinary parameters of a URL, and those that are ADBC options."""
    parameters = dict(parse_qsl(query))
    options = {name: parameters.pop(name) for name in list(parameters) if name.startswith("adbc.")}
    return parameters, options
