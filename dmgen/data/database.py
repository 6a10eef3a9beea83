"""A store in data/: one SQLite file that carries its format version, and changes only in whole transactions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from dmgen.errors import DmError

if TYPE_CHECKING:
    from sqlite3 import Connection

_WAIT_SECONDS = 60


def data_folder(root: Path) -> Path:
    """Made on first use, for its owner's eyes only, and ignored by git whatever the project's .gitignore says."""
    folder = root / "data"
    if not (folder / ".gitignore").exists():
        folder.mkdir(mode=0o700, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
    return folder


class Database(NamedTuple):
    """data/<name>.sqlite. Threads and processes may use it at once.

    Each of `formats` is the statements, parted by `;`, that bring the format before it up to date, and the version
    is their number. So a released one never changes: a new one is added.
    """

    name: str
    formats: Sequence[str]

    def path(self, root: Path) -> Path:
        return root / "data" / f"{self.name}.sqlite"

    def rows(self, root: Path, query: str, *values: object) -> list[Any]:
        """One query. A store that is not there has no rows, and costs no import."""
        if not self.path(root).exists():
            return []
        with self.reading(root) as connection:
            return connection.execute(query, values).fetchall()

    @contextmanager
    def reading(self, root: Path) -> Iterator[Connection]:
        """The store at one moment. One that is not there reads as empty, and is not made."""
        with self._opened(self.path(root) if self.path(root).exists() else ":memory:") as connection:
            connection.execute("begin")
            if self._version(connection) < len(self.formats):
                connection.execute("rollback")
                self._begin_writing(connection)
                connection.execute("commit")
                connection.execute("begin")
            yield connection

    @contextmanager
    def writing(self, root: Path) -> Iterator[Connection]:
        """One transaction, while other writers wait. An exception undoes it."""
        try:
            data_folder(root)
            if not self.path(root).exists():
                self.path(root).touch(mode=0o600)
        except OSError as error:
            raise DmError(f"data/{self.name}.sqlite cannot be written: {error.strerror}.") from None
        with self._opened(self.path(root)) as connection:
            self._begin_writing(connection)
            yield connection
            connection.execute("commit")

    @contextmanager
    def _opened(self, path: Path | str) -> Iterator[Connection]:
        import sqlite3

        try:
            with closing(sqlite3.connect(path, _WAIT_SECONDS, isolation_level=None)) as connection:
                yield connection
        except sqlite3.DatabaseError as error:
            # Its other subclasses are mistakes of the caller's.
            if type(error) not in (sqlite3.DatabaseError, sqlite3.OperationalError):
                raise
            raise DmError(f"data/{self.name}.sqlite cannot be used: {error}.") from None

    def _begin_writing(self, connection: Connection) -> None:
        connection.execute("begin immediate")
        if missing := self.formats[self._version(connection) :]:
            for statement in ";".join(missing).split(";"):
                connection.execute(statement)
            connection.execute(f"pragma user_version = {len(self.formats)}")

    def _version(self, connection: Connection) -> int:
        version: int = connection.execute("pragma user_version").fetchone()[0]
        if version > len(self.formats):
            message = f"data/{self.name}.sqlite has format {version}, and this dmgen reads up to {len(self.formats)}."
            raise DmError(message, hint="a newer dmgen wrote it; upgrade dmgen")
        return version
