"""The store data/automation.sqlite, which holds each job's checkpoint and the outbox of undelivered messages."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from dmgen.errors import DmError
from dmgen.state.database import StateDatabase, data_folder

_STORE = StateDatabase(
    "automation",
    [
        """create table marks (job text primary key, kind text not null, value text not null);
        create table seen (job text, key blob, primary key (job, key)) without rowid;
        create table outbox (
            id integer primary key autoincrement, sender text not null, channel text not null, title text not null,
            body text not null, failures integer not null default 0, reached text not null default '[]'
        )""",
        """alter table outbox add column is_rejected integer not null default 0;
        create table triggers (
            job text primary key, program text not null, name text not null, source text, shape text, missing_since real
        );
        insert into triggers (job, program, name)
        select job, json_extract(job, '$[0]'), json_extract(job, '$[1]') from marks where json_valid(job)""",
    ],
)
_LOCK_TIMEOUT_SECONDS = 300

# A program's name and a trigger's name.
TriggerKey = tuple[str, str]


class JobCheckpoint(NamedTuple):
    """A job's state after its last run, in the table `marks`. A stored checkpoint of another kind is ignored."""

    kind: str
    value: str


class TriggerRecord(NamedTuple):
    """A trigger as it was last seen. Its checkpoint and keys are stored under `job`, which a rename preserves."""

    job: str
    program: str
    name: str
    # Its user and tables, as JSON. Format 1 stored neither this nor `shape`.
    source: str | None
    # A digest of its query, or else its schedule.
    shape: str | None
    # The Unix time of the first round that did not find it.
    missing_since: float | None = None

    @property
    def key(self) -> TriggerKey:
        return self.program, self.name

    @property
    def sender(self) -> str:
        """The trigger's name as it appears in messages, logs and errors."""
        return f'{self.program}: "{self.name}"'


class TriggerMessage(NamedTuple):
    """One notification for one channel. `sender` names the trigger."""

    sender: str
    channel: str
    title: str
    body: str


class OutboxEntry(NamedTuple):
    """A message that has not yet reached every URL of its channel."""

    id: int
    message: TriggerMessage
    failures: int
    # Whether a service that was up rejected it at the last attempt.
    is_rejected: bool
    # The IDs of the URLs that have received it, and of the parts of a long message that were sent.
    delivered_to: list[str | int]


class AutomationStore:
    """Reads and writes one project's checkpoints, trigger records and outbox."""

    def __init__(self, root: Path) -> None:
        self._root = root

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Hold the lock that allows one round at a time. The system releases it if the process is killed."""
        try:
            lock = FileLock(data_folder(self._root) / "automation.lock").acquire(timeout=_LOCK_TIMEOUT_SECONDS)
        except Timeout:
            minutes = _LOCK_TIMEOUT_SECONDS // 60
            raise DmError(f"Another `dmgen auto` has been running for over {minutes} minutes.") from None
        except OSError as error:
            raise DmError(f"data/ cannot be written: {error.strerror}.") from None
        with lock:
            yield

    def checkpoint_value(self, job: str, kind: str) -> str | None:
        found = _STORE.rows(self._root, "select value from marks where job = ? and kind = ?", job, kind)
        return found[0][0] if found else None

    def checkpoint_kinds(self) -> dict[str, str]:
        return dict(_STORE.rows(self._root, "select job, kind from marks"))

    def triggers(self) -> list[TriggerRecord]:
        query = "select job, program, name, source, shape, missing_since from triggers order by rowid"
        return [TriggerRecord(*row) for row in _STORE.rows(self._root, query)]

    def record_triggers(self, records: Sequence[TriggerRecord]) -> None:
        if records:
            with _STORE.writing(self._root) as connection:
                connection.executemany("insert or replace into triggers values (?, ?, ?, ?, ?, ?)", records)

    def seen_keys(self, job: str) -> set[bytes]:
        return {key for (key,) in _STORE.rows(self._root, "select key from seen where job = ?", job)}

    def advance(
        self, job: str, checkpoint: JobCheckpoint, keys: Collection[bytes] = (), messages: Sequence[TriggerMessage] = ()
    ) -> None:
        """Store a checkpoint with its keys and messages. One transaction ensures that no event loses its messages."""
        with _STORE.writing(self._root) as connection:
            if connection.execute("select 1 from marks where job = ? and kind != ?", (job, checkpoint.kind)).fetchone():
                connection.execute("delete from seen where job = ?", (job,))
            connection.execute("insert or replace into marks values (?, ?, ?)", (job, *checkpoint))
            connection.executemany("insert into seen values (?, ?)", ((job, key) for key in sorted(keys)))
            connection.executemany("insert into outbox (sender, channel, title, body) values (?, ?, ?, ?)", messages)

    def pending(self) -> list[OutboxEntry]:
        query = "select id, sender, channel, title, body, failures, is_rejected, reached from outbox order by id"
        rows = _STORE.rows(self._root, query)
        return [
            OutboxEntry(entry_id, TriggerMessage(*message), failures, bool(is_rejected), json.loads(delivered_to))
            for entry_id, *message, failures, is_rejected, delivered_to in rows
        ]

    def record_sent(self, entry: OutboxEntry, part: str) -> None:
        entry.delivered_to.append(part)
        with _STORE.writing(self._root) as connection:
            connection.execute("update outbox set reached = ? where id = ?", (json.dumps(entry.delivered_to), entry.id))

    def record_failure(self, entry: OutboxEntry, *, is_rejection: bool) -> None:
        with _STORE.writing(self._root) as connection:
            change = "update outbox set failures = failures + 1, is_rejected = ? where id = ?"
            connection.execute(change, (is_rejection, entry.id))

    def remove(self, *entries: OutboxEntry) -> None:
        with _STORE.writing(self._root) as connection:
            connection.executemany("delete from outbox where id = ?", [(each.id,) for each in entries])
