"""The driver for PostgreSQL, which streams Arrow through ADBC."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

import adbc_driver_manager as adbc
import pyarrow as pa

from dmgen.catalog.databases.adbc import AdbcConnection
from dmgen.catalog.databases.driver import MAX_CONNECT_SECONDS, Batches, Connection, ConnectOptions, TableName
from dmgen.formats.database_rows import inferred_field
from dmgen.formats.sql_text import without_infinity

_TABLES_QUERY = """
SELECT nspname::text, relname::text FROM pg_class JOIN pg_namespace ON relnamespace = pg_namespace.oid
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname NOT IN ('pg_catalog', 'information_schema') AND {}
ORDER BY array_position(current_schemas(false), nspname), 1, 2
"""
_PRIMARY_KEY_QUERY = """
SELECT attname::text FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey)
WHERE indisprimary AND indrelid = {}::regclass ORDER BY array_position(indkey::int2[], attnum)
"""
_COLUMNS_QUERY = """
SELECT attname::text, has_column_privilege(attrelid, attnum, 'SELECT') FROM pg_attribute
WHERE attrelid = {}::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
_NATIVE_TYPES = re.compile(r"(?:smallint|integer|bigint|boolean|double precision|text|date|timestamp .*zone)(?:\[\])?")
# The server converts all other types, by default to text, because the driver returns money in cents and many types as
# raw bytes.
_CONVERSIONS = {
    "money": "{}::numeric::text",
    "real": "{}::text::float8",
    "interval": "(extract(epoch FROM {}) * 1000000)::int8",
    "inet": "abbrev({})",
    "bytea": r"E'\\x' || encode({}, 'hex')",
    "character varying[]": "{}::text[]",
    "numeric[]": "{}::text[]",
    "date": without_infinity("{0}", has_zone=False),
    "timestamp without time zone": without_infinity("{0}", has_zone=False),
    "timestamp with time zone": without_infinity("{0}", has_zone=True),
}


class PostgresConnection(AdbcConnection):
    """One read-only transaction that leaves nothing in the session, which a pooler shares with other clients."""

    def open_database(self, url: str, options: ConnectOptions) -> Any:
        import adbc_driver_postgresql  # noqa: PLC0415 (an optional dependency)

        # The server converts the text of a database that has another encoding.
        uri = f"postgresql://{url.partition('://')[2]}{'&' if '?' in url else '?'}client_encoding=UTF8"
        if "connect_timeout" not in uri:
            uri += f"&connect_timeout={min(options.timeout, MAX_CONNECT_SECONDS)}"
        return adbc_driver_postgresql.connect(uri)

    def begin(self, options: ConnectOptions) -> None:
        self._execute(f"BEGIN READ ONLY; SET LOCAL statement_timeout = '{options.timeout}s'")

    def close(self) -> None:
        # The rollback also undoes any setting that the query made. After an error, closing does the same.
        with suppress(adbc.Error):
            self._execute("ROLLBACK")
        super().close()

    def tables(self) -> list[TableName]:
        return self._tables_where("true")

    def own_tables(self) -> list[TableName]:
        # A partition's rows are in its parent too.
        return self._tables_where("NOT relispartition")

    def table_sql(self, name: str) -> str:
        return Connection.table_sql(self, name)

    def describe(self, table_sql: str) -> pa.Schema:
        columns = self._rows(_COLUMNS_QUERY.format(_string_literal(table_sql)))
        readable = [self.quote(name) for name, is_readable in columns if is_readable]
        listed = ", ".join(readable) if 0 < len(readable) < len(columns) else "*"
        return self.result_schema(f"SELECT {listed} FROM {table_sql} LIMIT 0")

    def primary_key(self, table_sql: str) -> list[str]:
        return [name for (name,) in self._rows(_PRIMARY_KEY_QUERY.format(_string_literal(table_sql)))]

    def batches(self, query: str) -> Batches:
        """Run the query, with every column converted to a type that the driver returns correctly."""
        (empty,) = self.run(f"SELECT * FROM ({query}\n) AS found LIMIT 0")
        aliases = [f"c{index}" for index in range(empty.num_columns)]
        subquery = f"({query}\n) AS found({', '.join(aliases)})"
        # `coalesce` with NULL resolves a domain to its base type.
        type_queries = ", ".join(f"pg_typeof(coalesce({each}, NULL))::text AS {each}" for each in aliases)
        row_of_nulls = f"(SELECT) AS one_row LEFT JOIN (SELECT * FROM {subquery} LIMIT 0) AS no_rows ON true"
        (kinds,) = self._rows(f"SELECT {type_queries} FROM {row_of_nulls}")
        for batch in self.run(f"SELECT {', '.join(map(_converted, aliases, kinds))} FROM {subquery}"):
            fields = list(map(_field, empty.schema.names, kinds, batch.schema.types))
            arrays = [array.view(field.type) for array, field in zip(batch.columns, fields, strict=True)]
            yield pa.RecordBatch.from_arrays(arrays, schema=pa.schema(fields))

    def _tables_where(self, condition: str) -> list[TableName]:
        [(self.default_schema,)] = self._rows("SELECT current_schema()::text")
        return [TableName(*row) for row in self._rows(_TABLES_QUERY.format(condition))]

    def _execute(self, sql: str) -> None:
        with adbc.AdbcStatement(self._connection) as statement:
            statement.set_sql_query(sql)
            statement.execute_update()

    def _rows(self, query: str) -> list[tuple[Any, ...]]:
        batches = self.run(query)
        return [row for batch in batches for row in zip(*(each.to_pylist() for each in batch.columns), strict=True)]


def _converted(column: str, kind: str) -> str:
    return _CONVERSIONS.get(kind, "{}" if _NATIVE_TYPES.fullmatch(kind) else "{}::text").format(column)


def _field(name: str, kind: str, received: pa.DataType) -> pa.Field:
    if kind.startswith(("numeric", "money")):
        return inferred_field(name, "exact", received)
    return pa.field(name, pa.duration("us") if kind == "interval" else received)


def _string_literal(text: str) -> str:
    """Quote a string in the form that means the same under every setting of the server."""
    return "E'" + re.sub(r"['\\]", r"\g<0>\g<0>", text) + "'"
