"""Matches triggers to their stored state, so that renaming a trigger or its program loses nothing."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from functools import cache
from hashlib import blake2b
from numbers import Number
from typing import NamedTuple
from uuid import uuid4

from dmgen.automation.firing import checkpoint_kind, key_digests
from dmgen.automation.schedule import RoundClock
from dmgen.automation.store import AutomationStore, TriggerKey, TriggerRecord
from dmgen.errors import DmError, collect_errors
from dmgen.graph.view_results import ViewResults
from dmgen.language.document import Every, OnNew, Trigger, When
from dmgen.plan.nodes import Scan
from dmgen.plan.tree import Node, walk

# A trigger that has been missing for longer counts as deleted, so its state goes to no new trigger.
_RENAME_WINDOW = timedelta(days=1)
# Stored digests include the class names of plan nodes, so a renamed class must keep its first name here.
_STORED_NODE_NAMES = {"Projection": "Project"}


class _MatchScore(NamedTuple):
    """The evidence that a stored record belongs to a trigger. Scores compare as tuples, so the strongest is first."""

    is_same_query: bool
    was_in_last_round: bool
    has_both_names: bool
    shared_keys: int
    is_same_name: bool
    is_same_program: bool


class TriggerMatcher:
    """Assigns each stored record to at most one trigger in a round.

    `is_declared` says whether a trigger of that name may still be in the project, even if it is broken.
    """

    def __init__(self, store: AutomationStore, clock: RoundClock, is_declared: Callable[[TriggerKey], bool]) -> None:
        self._now, self._is_declared = clock.now.timestamp(), is_declared
        self._kinds, self._seen = store.checkpoint_kinds(), cache(store.seen_keys)
        self._stored = {record.job: record for record in store.triggers()}
        self._unclaimed = dict(self._stored)

    def match(
        self, user: str | None, triggers: Mapping[TriggerKey, Trigger], results: ViewResults, errors: list[DmError]
    ) -> list[TriggerRecord]:
        """Return a record for each of one user's triggers, with the job ID of the best matching stored record.

        A trigger whose keys are needed and cannot be read adds to `errors`, and gets no record.
        """
        records = {key: _new_record(user, key, trigger) for key, trigger in triggers.items()}
        matched: dict[TriggerKey, TriggerRecord] = {}

        def claim(new: TriggerRecord, old: TriggerRecord) -> None:
            if new.key not in matched and old.job in self._unclaimed:
                matched[new.key] = new._replace(job=self._unclaimed.pop(old.job).job)

        for old in list(self._unclaimed.values()):
            if old.key in records and records[old.key]._replace(job=old.job) == old:
                claim(records[old.key], old)
        available = [old for old in self._unclaimed.values() if old.key in triggers or self._is_recently_gone(old)]
        pairs = []
        for key in [key for key in records if key not in matched]:
            new, known_errors = records[key], len(errors)
            with collect_errors(errors):
                scores = [(self._score(new, old, triggers[key], results), old) for old in available]
                pairs += [(score, new, old) for score, old in scores if score]
            if len(errors) > known_errors:
                del records[key]
        for _, new, old in sorted(pairs, key=lambda pair: pair[0], reverse=True):
            claim(new, old)
        return list((records | matched).values())

    def changed(self, records: Sequence[TriggerRecord]) -> list[TriggerRecord]:
        """Return the records that differ from the stored ones."""
        return [record for record in records if self._stored.get(record.job) != record]

    def newly_missing(self) -> list[TriggerRecord]:
        """Return the records whose triggers have disappeared since the last round. Call this after the last `match`."""
        return [
            record._replace(missing_since=self._now)
            for record in self._unclaimed.values()
            if record.missing_since is None and not self._is_declared(record.key)
        ]

    def _is_recently_gone(self, old: TriggerRecord) -> bool:
        is_recent = old.missing_since is None or self._now - old.missing_since <= _RENAME_WINDOW.total_seconds()
        return is_recent and not self._is_declared(old.key)

    def _score(
        self, new: TriggerRecord, old: TriggerRecord, trigger: Trigger, results: ViewResults
    ) -> _MatchScore | None:
        """Score a stored record as a match for a trigger, or return None if it belongs to another trigger."""
        is_same_query = (new.source, new.shape) == (old.source, old.shape)
        is_same_name, is_same_program = new.name == old.name, new.program == old.program
        was_in_last_round = old.missing_since is None
        score = _MatchScore(is_same_query, was_in_last_round, new.key == old.key, 0, is_same_name, is_same_program)
        if score.has_both_names:
            return score
        if self._kinds.get(old.job) != checkpoint_kind(trigger) or old.source not in (None, new.source):
            return None
        if is_same_query:
            return score
        seen = self._seen(old.job)
        if seen and isinstance(trigger.cause, OnNew):
            # The query was edited too, or is unknown. Shared keys show that it is about the same rows.
            shared_keys = seen.intersection(key_digests(trigger.cause, trigger.span, results))
            score = score._replace(shared_keys=len(shared_keys))
        # Format 1 of the store did not record what a trigger read, so only its names can be compared.
        has_similar_name = old.source is None and (is_same_name or (is_same_program and not seen))
        return score if score.shared_keys or has_similar_name else None


def _new_record(user: str | None, key: TriggerKey, trigger: Trigger) -> TriggerRecord:
    cause = trigger.cause
    if isinstance(cause, Every):
        return TriggerRecord(uuid4().hex, *key, json.dumps([user]), cause.schedule)
    nodes = list(walk(cause.condition if isinstance(cause, When) else cause.keys))
    tables = sorted({node.table for node in nodes if isinstance(node, Scan)})
    shape = blake2b(repr([*map(_outline, nodes)]).encode(), digest_size=16).hexdigest()
    return TriggerRecord(uuid4().hex, *key, json.dumps([user, *tables]), shape)


def _outline(node: Node) -> list[object]:
    """Return a node's kind, names and constants, without what varies between rounds: table contents and times."""
    if isinstance(node, Scan):
        return [node.table]
    values = (getattr(node, field) for field in node.content_fields)
    kind = _STORED_NODE_NAMES.get(type(node).__name__, type(node).__name__)
    return [kind, *(value for value in values if isinstance(value, str | Number))]
