"""A minimal Flight SQL server on loopback, which runs its queries on DuckDB."""

import duckdb
import pyarrow as pa
from google.protobuf.any_pb2 import Any
from google.protobuf.wrappers_pb2 import StringValue
from pyarrow import flight

TOKEN = "open-sesame"
_LISTINGS = {
    "CommandGetCatalogs": "SELECT 'memory' AS catalog_name",
    "CommandGetDbSchemas": "SELECT 'memory' AS catalog_name, 'main' AS db_schema_name",
    "CommandGetTables": "SELECT 'memory' AS catalog_name, 'main' AS db_schema_name, table_name, 'TABLE' AS table_type "
    "FROM duckdb_tables()",
}
_NOT_NULL = {
    "CommandGetCatalogs": ["catalog_name"],
    "CommandGetDbSchemas": ["db_schema_name"],
    "CommandGetTables": ["table_name", "table_type"],
}


class _RequireToken(flight.ServerMiddlewareFactory):
    def start_call(self, info, headers):
        if headers.get("authorization") != [f"Bearer {TOKEN}"]:
            raise flight.FlightUnauthenticatedError(f"unknown token in {headers.get('authorization')}")


class FlightSqlServer(flight.FlightServerBase):
    def __init__(self):
        super().__init__("grpc://127.0.0.1:0", middleware={"token": _RequireToken()})
        self.database = duckdb.connect()
        self.url = f"flightsql://127.0.0.1:{self.port}?transport=tcp&token={TOKEN}"
        self._results = []

    def execute(self, sql):
        self.database.execute(sql)

    def get_flight_info(self, context, descriptor):
        command = Any.FromString(descriptor.command)
        kind = command.type_url.rpartition(".")[2]
        if kind != "CommandStatementQuery" and kind not in _LISTINGS:
            raise NotImplementedError(kind)
        # The query is the first field of its message, as the value is of a StringValue.
        sql = _LISTINGS.get(kind) or StringValue.FromString(command.value).value
        rows = self.database.cursor().sql(sql).to_arrow_table()
        fields = [each.with_nullable(each.name not in _NOT_NULL.get(kind, ())) for each in rows.schema]
        self._results.append(rows.cast(pa.schema(fields)))
        endpoint = flight.FlightEndpoint(str(len(self._results) - 1), [])
        return flight.FlightInfo(self._results[-1].schema, descriptor, [endpoint], -1, -1)

    def do_get(self, context, ticket):
        return flight.RecordBatchStream(self._results[int(ticket.ticket)])
