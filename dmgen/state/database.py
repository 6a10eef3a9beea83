"""Opens and migrates the SQLite stores in a project's data/ folder, which may also hold the project's own files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from dmgen.errors import DmError

if TYPE_CHECKING:
    from sqlite3 import Connection

STORES = ("accounts", "automation", "entities", "likes", "programs", "uploads")
# Glob patterns for all that dmgen writes in data/. The `*` covers the journal that SQLite keeps during a write.
STATE_FILE_PATTERNS = (*(f"{name}.sqlite*" for name in STORES), "automation.lock", "uploads")
_BUSY_TIMEOUT_SECONDS = 60


def data_folder(root: Path) -> Path:
    """Create data/ if needed, and make git ignore dmgen's files in it, whatever the project's .gitignore says.

    A new folder is private to its owner. An existing one keeps its permissions.
    """
    folder = root / "data"
    folder.mkdir(mode=0o700, exist_ok=True)
    gitignore = folder / ".gitignore"
    patterns = [f"/{pattern}" for pattern in STATE_FILE_PATTERNS]
    # A lone `*` comes from an earlier release, and is replaced because it hides the project's own files too.
    if not gitignore.exists() or gitignore.read_bytes().splitlines() == [b"*"]:
        gitignore.write_text("\n".join(["/.gitignore", *patterns, ""]), encoding="utf-8")
    else:
        add_to_gitignore(gitignore, patterns)
    return folder


def add_to_gitignore(path: Path, patterns: Iterable[str]) -> bool:
    """Append the patterns that the file lacks, and return whether there were any."""
    before = path.read_bytes() if path.exists() else b""
    listed = {line.strip(b"/ ") for line in before.splitlines()}
    missing = "".join(f"{pattern}\n" for pattern in patterns if pattern.strip("/").encode() not in listed)
    if missing:
        with path.open("ab") as file:
            file.write((b"\n" if before and not before.endswith(b"\n") else b"") + missing.encode())
    return bool(missing)


class StateDatabase(NamedTuple):
    """The store data/<name>.sqlite. Several threads and processes may use it at once.

    Each migration is a list of SQL statements separated by `;`. A file's format version is the number of migrations
    that it has had, so never edit a released migration: append a new one.
    """

    name: str
    migrations: Sequence[str]

    def path(self, root: Path) -> Path:
        return root / "data" / f"{self.name}.sqlite"

    def rows(self, root: Path, query: str, *values: object) -> list[Any]:
        """Run one query. A missing store has no rows, and sqlite3 is then not even imported."""
        if not self.path(root).exists():
            return []
        with self.reading(root) as connection:
            return connection.execute(query, values).fetchall()

    @contextmanager
    def reading(self, root: Path) -> Iterator[Connection]:
        """Open a read-only snapshot. It writes nothing, so a file watcher sees no change and a read-only folder works.

        A store that is missing or has an older format is migrated in memory. The next write migrates the file.
        """
        path = self.path(root).absolute()
        with ExitStack() as stack:
            connection = stack.enter_context(self._snapshot(path) if path.exists() else self._connect(":memory:"))
            if (version := self._version(connection)) < len(self.migrations):
                copy = stack.enter_context(self._connect(":memory:"))
                # Version 0 is an empty file, or a database of the project's own.
                if version:
                    connection.backup(copy)
                self._begin_writing(connection := copy)
            yield connection

    @contextmanager
    def writing(self, root: Path) -> Iterator[Connection]:
        """Open a write transaction, for which other writers wait. An exception rolls it back."""
        try:
            data_folder(root)
            if not self.path(root).exists():
                self.path(root).touch(mode=0o600)
        except OSError as error:
            raise DmError(f"data/{self.name}.sqlite cannot be written: {error.strerror}.") from None
        with self._connect(self.path(root).absolute().as_uri()) as connection:
            self._begin_writing(connection)
            yield connection
            connection.execute("commit")

    @contextmanager
    def _snapshot(self, path: Path) -> Iterator[Connection]:
        with self._connect(f"{path.as_uri()}?mode=ro") as connection:
            connection.execute("begin")
            try:
                self._version(connection)
            except connection.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_READONLY_ROLLBACK":
                    raise
                # A writer was killed in mid-transaction. Only a writable connection can roll its journal back.
                with self._connect(path.as_uri()) as recovering:
                    self._version(recovering)
            yield connection

    @contextmanager
    def _connect(self, uri: str) -> Iterator[Connection]:
        import sqlite3  # noqa: PLC0415 - a project with no stores does not need it

        try:
            with closing(sqlite3.connect(uri, _BUSY_TIMEOUT_SECONDS, isolation_level=None, uri=True)) as connection:
                yield connection
        except sqlite3.DatabaseError as error:
            # The other subclasses indicate a bug in the caller.
            if type(error) not in (sqlite3.DatabaseError, sqlite3.OperationalError):
                raise
            raise DmError(f"data/{self.name}.sqlite cannot be used: {error}.") from None

    def _begin_writing(self, connection: Connection) -> None:
        """Begin a write transaction, and apply the migrations that the store has not had."""
        connection.execute("begin immediate")
        version = self._version(connection)
        if not version and connection.execute("select 1 from sqlite_schema").fetchone():
            message = f"data/{self.name}.sqlite is not dmgen's, and dmgen needs that name for a store."
            raise DmError(message, hint="rename the file")
        if missing := self.migrations[version:]:
            for statement in ";".join(missing).split(";"):
                connection.execute(statement)
            connection.execute(f"pragma user_version = {len(self.migrations)}")

    def _version(self, connection: Connection) -> int:
        version: int = connection.execute("pragma user_version").fetchone()[0]
        if version > (newest := len(self.migrations)):
            message = f"data/{self.name}.sqlite has format {version}, and this dmgen reads up to {newest}."
            raise DmError(message, hint="a newer dmgen wrote it; upgrade dmgen")
        return version
