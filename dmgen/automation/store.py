"""What automation remembers, in data/automation.sqlite: where each job stands, and the messages not yet delivered."""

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


class JobCheckpoint(NamedTuple):
    """Where a job stands. A mark of another kind was left by an earlier form of the job, and says nothing."""

    kind: str
    value: str


class TriggerRecord(NamedTuple):
    """A trigger as it was last seen. Its mark and its keys are stored under `job`, which a rename does not change."""

    job: str
    program: str
    name: str
    # Its user and its tables, and a digest of its query or else its schedule. Format 1 stored neither.
    source: str | None
    shape: str | None
    # The Unix time of the first round that did not find it.
    missing_since: float | None = None

    @property
    def key(self) -> tuple[str, str]:
        return self.program, self.name


class TriggerMessage(NamedTuple):
    # The trigger, as messages name it.
    sender: str
    channel: str
    title: str
    body: str


class OutboxEntry(NamedTuple):
    id: int
    message: TriggerMessage
    failures: int
    # Whether a service that was working refused it at the last try.
    is_rejected: bool
    # The IDs of the URLs that have it already, and of the parts that were sent of a long one.
    delivered_to: list[str | int]


class AutomationStore:
    def __init__(self, root: Path) -> None:
        self._root = root

    @contextmanager
    def lock(self) -> Iterator[None]:
        """One round at a time in a project. The system frees the lock of a process that is killed."""
        try:
            held = FileLock(data_folder(self._root) / "automation.lock").acquire(timeout=_LOCK_TIMEOUT_SECONDS)
        except Timeout:
            raise DmError(
                f"Another `dmgen auto` has been at work for over {_LOCK_TIMEOUT_SECONDS // 60} minutes."
            ) from None
        except OSError as error:
            raise DmError(f"data/ cannot be written: {error.strerror}.") from None
        with held:
            yield

    def checkpoint_value(self, job: str, kind: str) -> str | None:
        found = _STORE.rows(self._root, "select value from marks where job = ? and kind = ?", job, kind)
        return found[0][0] if found else None

    def checkpoint_kinds(self) -> dict[str, str]:
        """The kind of each job's mark."""
        return dict(_STORE.rows(self._root, "select job, kind from marks"))

    def triggers(self) -> list[TriggerRecord]:
        query = "select job, program, name, source, shape, missing_since from triggers order by rowid"
        return [TriggerRecord(*row) for row in _STORE.rows(self._root, query)]

    def record_triggers(self, records: Sequence[TriggerRecord]) -> None:
        if records:
            with _STORE.writing(self._root) as store:
                store.executemany("insert or replace into triggers values (?, ?, ?, ?, ?, ?)", records)

    def seen_keys(self, job: str) -> set[bytes]:
        return {key for (key,) in _STORE.rows(self._root, "select key from seen where job = ?", job)}

    def advance(
        self, job: str, mark: JobCheckpoint, keys: Collection[bytes] = (), messages: Sequence[TriggerMessage] = ()
    ) -> None:
        """In one transaction, so that an event is never marked as past without its messages waiting."""
        with _STORE.writing(self._root) as store:
            if store.execute("select 1 from marks where job = ? and kind != ?", (job, mark.kind)).fetchone():
                store.execute("delete from seen where job = ?", (job,))
            store.execute("insert or replace into marks values (?, ?, ?)", (job, *mark))
            store.executemany("insert into seen values (?, ?)", ((job, key) for key in sorted(keys)))
            store.executemany("insert into outbox (sender, channel, title, body) values (?, ?, ?, ?)", messages)

    def pending(self) -> list[OutboxEntry]:
        query = "select id, sender, channel, title, body, failures, is_rejected, reached from outbox order by id"
        rows = _STORE.rows(self._root, query)
        return [
            OutboxEntry(row[0], TriggerMessage(*row[1:5]), row[5], bool(row[6]), json.loads(row[7])) for row in rows
        ]

    def record_sent(self, waiting: OutboxEntry, part: str) -> None:
        waiting.delivered_to.append(part)
        with _STORE.writing(self._root) as store:
            store.execute("update outbox set reached = ? where id = ?", (json.dumps(waiting.delivered_to), waiting.id))

    def record_failure(self, waiting: OutboxEntry, *, is_rejection: bool) -> None:
        with _STORE.writing(self._root) as store:
            change = "update outbox set failures = failures + 1, is_rejected = ? where id = ?"
            store.execute(change, (is_rejection, waiting.id))

    def remove(self, *done: OutboxEntry) -> None:
        with _STORE.writing(self._root) as store:
            store.executemany("delete from outbox where id = ?", [(each.id,) for each in done])
