"""The driver for MySQL and MariaDB. PyMySQL streams the values as bytes, and Arrow converts them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import pyarrow as pa
import pymysql
from pymysql.constants import ER, FIELD_TYPE, FLAG

from dmgen.catalog.databases.driver import (
    MAX_CONNECT_SECONDS,
    Batches,
    Connection,
    ConnectOptions,
    TableName,
    find_table,
)
from dmgen.errors import DmError
from dmgen.formats.arrays import matches, null_where
from dmgen.formats.database_rows import empty_batch, inferred_field
from dmgen.plan.types import MAX_DIGITS

_BATCH_ROWS = 10_000
_BINARY_CHARSET = 63
_TEXT_PARAMETERS = ("unix_socket", "ssl_ca", "ssl_cert", "ssl_key", "ssl_key_password")
_FLAG_PARAMETERS = ("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity")
_OVERRIDDEN_PARAMETERS = ("charset", "connect_timeout", "read_timeout", "write_timeout")
_SSL_MODES: dict[str, dict[str, Any]] = {
    "disabled": {"ssl_disabled": True},
    "preferred": {},
    "required": {"ssl": {"verify_mode": False}},
    "verify_ca": {"ssl_verify_cert": True},
    "verify_identity": {"ssl_verify_cert": True, "ssl_verify_identity": True},
}
_TABLES_QUERY = """
SELECT table_schema, table_name FROM information_schema.tables WHERE table_type <> 'SEQUENCE'
AND table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys') ORDER BY 1, 2
"""
_TYPES = {
    **dict.fromkeys((FIELD_TYPE.TINY, FIELD_TYPE.SHORT, FIELD_TYPE.INT24, FIELD_TYPE.LONG), pa.int64()),
    **dict.fromkeys((FIELD_TYPE.LONGLONG, FIELD_TYPE.YEAR), pa.int64()),
    **dict.fromkeys((FIELD_TYPE.TIME, FIELD_TYPE.JSON, FIELD_TYPE.NULL), pa.string()),
    FIELD_TYPE.FLOAT: pa.float32(),
    FIELD_TYPE.DOUBLE: pa.float64(),
    FIELD_TYPE.DATE: pa.date32(),
    FIELD_TYPE.DATETIME: pa.timestamp("us"),
    FIELD_TYPE.TIMESTAMP: pa.timestamp("us", "UTC"),
}


class MySqlConnection(Connection):
    """A read-only session in UTC, so that a TIMESTAMP is the same instant whatever the server's zone."""

    identifier_quote = "`"

    def __init__(self, address: str, options: ConnectOptions) -> None:
        arguments = _connect_arguments(address)
        self.default_schema = arguments["database"]
        self._connection = pymysql.connect(
            **arguments,
            charset="utf8mb4",
            use_unicode=False,
            # With no decoders, every value stays as the server wrote it.
            conv=pymysql.converters.encoders,
            cursorclass=pymysql.cursors.SSCursor,
            connect_timeout=min(options.timeout, MAX_CONNECT_SECONDS),
            # The server's own limit comes first, and gives the better message.
            read_timeout=options.timeout + 1,
        )
        is_mariadb = "mariadb" in self._connection.get_server_info().lower()
        limit = (
            f"max_statement_time = {options.timeout}" if is_mariadb else f"max_execution_time = {options.timeout}000"
        )
        # A server can be set to cut every result short.
        self._rows(f"SET time_zone = '+00:00', sql_select_limit = {2**64 - 1}, {limit}")
        self._rows("SET SESSION TRANSACTION READ ONLY")

    def close(self) -> None:
        # PyMySQL would otherwise read an unfinished result to its end.
        if result := self._connection._result:
            result.unbuffered_active = False
        with suppress(pymysql.Error):
            self._connection.close()

    def tables(self) -> list[TableName]:
        tables = [TableName(schema.decode(), name.decode()) for schema, name in self._rows(_TABLES_QUERY)]
        return sorted(tables, key=lambda table: table.schema != self.default_schema)

    def own_tables(self) -> list[TableName]:
        return [table for table in self.tables() if self.default_schema in (table.schema, None)]

    def table_sql(self, name: str) -> str:
        # A schema here is another database, so a name without one never means a table outside the URL's.
        return ".".join(map(self.quote, find_table(name, self.tables() if "." in name else self.own_tables())))

    def describe(self, table_sql: str) -> pa.Schema:
        try:
            return super().describe(table_sql)
        except pymysql.OperationalError as error:
            if error.args[0] not in (ER.TABLEACCESS_DENIED_ERROR, ER.COLUMNACCESS_DENIED_ERROR):
                raise
        readable = (self.quote(name.decode()) for name, *_ in self._rows(f"SHOW COLUMNS FROM {table_sql}"))
        return self.result_schema(f"SELECT {', '.join(readable)} FROM {table_sql} LIMIT 0")

    def primary_key(self, table_sql: str) -> list[str]:
        # An account that may read only some columns may not list the keys.
        with suppress(pymysql.OperationalError):
            return [row[4].decode() for row in self._rows(f"SHOW KEYS FROM {table_sql} WHERE Key_name = 'PRIMARY'")]
        return []

    def column_sql(self, field: pa.Field) -> str:
        # The server writes a FLOAT with only six digits.
        name = self.quote(field.name)
        return f"{name} + 0e0 AS {name}" if field.type == pa.float32() else name

    def batches(self, query: str) -> Batches:
        cursor = self._connection.cursor()
        cursor.execute(query)
        if not cursor.description:
            raise DmError("`sql` must be one query, which only reads")
        # The public description lacks the flags and the character set.
        columns = self._connection._result.fields
        yield empty_batch(schema := pa.schema(map(_field, columns)))
        while rows := cursor.fetchmany(_BATCH_ROWS):
            yield pa.RecordBatch.from_arrays(list(map(_array, zip(*rows, strict=True), columns, schema)), schema=schema)

    def _rows(self, query: str) -> list[Sequence[bytes]]:
        with self._connection.cursor() as cursor:
            cursor.execute(query)
            return list(cursor.fetchall())


def _connect_arguments(url: str) -> dict[str, Any]:
    parts = urlsplit(url)
    arguments: dict[str, Any] = {
        "host": parts.hostname,
        "port": parts.port or 3306,
        "user": unquote(parts.username or "") or None,
        # PyMySQL would encode a str as Latin-1.
        "password": unquote(parts.password or "").encode(),
        "database": unquote(parts.path.strip("/")) or None,
    }
    for given, value in parse_qsl(parts.query):
        name = given.replace("-", "_")
        if name in _TEXT_PARAMETERS:
            arguments[name] = value
        elif name in _FLAG_PARAMETERS:
            arguments[name] = value.lower() not in ("0", "false", "no", "off")
        elif name == "ssl_mode" and value.lower() in _SSL_MODES:
            arguments |= _SSL_MODES[value.lower()]
        elif name not in _OVERRIDDEN_PARAMETERS:
            # Ignoring it could leave a connection unencrypted that was meant to be encrypted.
            known = ", ".join(("ssl_mode", *_TEXT_PARAMETERS, *_FLAG_PARAMETERS))
            raise DmError("its URL has a parameter or a value that is not known", hint=f"the parameters are {known}")
    return arguments


def _field(column: Any) -> pa.Field:
    code, is_unsigned = column.type_code, bool(column.flags & FLAG.UNSIGNED)
    if code in (FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL):
        # The length counts the point and the sign.
        digits = column.length - (column.scale > 0) - (not is_unsigned)
        if digits > MAX_DIGITS:
            return inferred_field(column.name, "exact")
        return pa.field(column.name, pa.decimal128(18 if digits <= 18 else MAX_DIGITS, column.scale))
    if code == FIELD_TYPE.BIT and column.length > 1 and column.flags & FLAG.BINARY:
        raise DmError(
            f"the server does not say how it writes the bits of `{column.name}`", hint="add `+ 0` to it in SQL"
        )
    if code == FIELD_TYPE.BIT:
        return pa.field(column.name, pa.bool_() if column.length == 1 else pa.uint64())
    if code == FIELD_TYPE.LONGLONG and is_unsigned:
        return pa.field(column.name, pa.uint64())
    return pa.field(column.name, _TYPES.get(code, pa.binary() if column.charsetnr == _BINARY_CHARSET else pa.string()))


def _array(values: Sequence[bytes | None], column: Any, field: pa.Field) -> pa.Array:
    if column.type_code == FIELD_TYPE.BIT:
        # The server sends a stored value as bytes, and a computed one as bytes or as digits.
        numbers = [each and (each[-1] & 1 if column.length == 1 else int.from_bytes(each)) for each in values]
        return pa.array(numbers, pa.uint64()).cast(field.type)
    raw = pa.array(values, pa.binary())
    if field.type == pa.binary():
        return raw
    strings = raw.cast(pa.string())
    if pa.types.is_temporal(field.type):
        # A date with a zero month or day, such as 0000-00-00, stands for none.
        strings = null_where(strings, matches(strings, r"\d{4}-(?:00-\d\d|\d\d-00).*"))
    try:
        return (strings.cast(pa.timestamp("us")) if column.type_code == FIELD_TYPE.TIMESTAMP else strings).cast(
            field.type
        )
    except pa.ArrowInvalid as error:
        raise DmError(f"its column `{column.name}` has a value that is not valid ({error})") from None
