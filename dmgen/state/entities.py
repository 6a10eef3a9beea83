"""The store of fetched entities. Each part is a whole table in Parquet, which preserves types and loads in bulk."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from xxhash import xxh3_128_hexdigest

from dmgen.errors import DmError
from dmgen.state.database import StateDatabase

if TYPE_CHECKING:
    from sqlite3 import Connection

    import pyarrow as pa

# `records` and `keywords` come from one source. A `table` is derived from all sources, and is what programs read.
EntityPartKind = Literal["records", "keywords", "table"]

ENTITIES = StateDatabase(
    "entities",
    [
        """
        create table sources (service text, name text, state text not null, primary key (service, name));
        create table parts (service text, kind text, name text, fingerprint text, primary key (service, kind, name));
        create table pieces (service text, kind text, name text, number integer, bytes blob,
                             primary key (service, kind, name, number))
        """
    ],
)
# With a small dictionary limit, the writer soon falls back to plain encoding where values seldom repeat.
_PARQUET_OPTIONS = {"write_statistics": False, "store_schema": False, "dictionary_pagesize_limit": 1 << 16}
# SQLite limits a value to a gigabyte, so a part is stored in pieces.
_PIECE_SIZE = 64 << 20
_PART = "service = ? and kind = ? and name = ?"


class EntityStore:
    """Reads and writes one service's parts, within the transaction of the given connection.

    An unchanged build reads only fingerprints, so pyarrow is imported by the methods that need it.
    """

    def __init__(self, connection: Connection, service: str) -> None:
        self._connection = connection
        self._service = service

    def fingerprints(self, kind: EntityPartKind) -> dict[str, str]:
        query = "select name, fingerprint from parts where service = ? and kind = ? order by name"
        return dict(self._connection.execute(query, (self._service, kind)))

    def content(self, kind: EntityPartKind, name: str) -> bytes:
        query = f"select bytes from pieces where {_PART} order by number"
        return b"".join(piece for (piece,) in self._connection.execute(query, (self._service, kind, name)))

    def read(self, kind: EntityPartKind, name: str) -> pa.Table | None:
        import pyarrow.parquet  # noqa: PLC0415

        if not (fingerprint := self.fingerprints(kind).get(name)):
            return None
        if xxh3_128_hexdigest(content := self.content(kind, name)) != fingerprint:
            raise DmError(f"data/{ENTITIES.name}.sqlite is damaged.", hint="restore it from a backup")
        return pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content)).read()

    def write(self, kind: EntityPartKind, name: str, table: pa.Table) -> None:
        """Store a table as a part. Nothing is written if its content is unchanged."""
        import pyarrow.parquet  # noqa: PLC0415

        pyarrow.parquet.write_table(table.combine_chunks(), sink := pyarrow.BufferOutputStream(), **_PARQUET_OPTIONS)
        content, part = memoryview(sink.getvalue()), (self._service, kind, name)
        if (fingerprint := xxh3_128_hexdigest(content)) != self.fingerprints(kind).get(name):
            self.remove(kind, name)
            self._connection.execute("insert into parts values (?, ?, ?, ?)", (*part, fingerprint))
            for number, start in enumerate(range(0, len(content), _PIECE_SIZE)):
                piece = content[start : start + _PIECE_SIZE]
                self._connection.execute("insert into pieces values (?, ?, ?, ?, ?)", (*part, number, piece))

    def remove(self, kind: EntityPartKind, name: str) -> None:
        for table in ("parts", "pieces"):
            self._connection.execute(f"delete from {table} where {_PART}", (self._service, kind, name))

    def states(self) -> dict[str, str]:
        """Return the stored state of each source, as JSON."""
        query = "select name, state from sources where service = ? order by name"
        return dict(self._connection.execute(query, (self._service,)))

    def set_state(self, name: str, state: str | None) -> None:
        if state is None:
            self._connection.execute("delete from sources where service = ? and name = ?", (self._service, name))
        elif state != self.states().get(name):
            self._connection.execute("replace into sources values (?, ?, ?)", (self._service, name, state))
