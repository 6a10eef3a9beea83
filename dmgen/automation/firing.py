"""Decides whether a trigger fires, and formats its messages. Nothing here stores or sends anything."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from hashlib import blake2b
from typing import NamedTuple

from dmgen.automation.schedule import SCHEDULE_KIND, RoundClock
from dmgen.automation.store import AutomationStore, JobCheckpoint, TriggerMessage, TriggerRecord
from dmgen.engines.results import to_records
from dmgen.errors import DmError, Span, error_location
from dmgen.graph.checks_and_prints import PrintedValue, limit_rows, reached_statements
from dmgen.graph.view_results import ViewResults
from dmgen.language.document import Block, Every, OnNew, Print, Trigger, When
from dmgen.plan.exprs import integer, predicate
from dmgen.plan.nodes import Plan, Scan, Slice, Window
from dmgen.plan.steps import where
from dmgen.plan.tree import walk
from dmgen.plan.types import INT
from dmgen.plan.value_format import as_text
from dmgen.views.plain_text import escape_control_characters, row_count_summary, table_lines

_MAX_MESSAGES = 1_000
_MAX_DISPLAYED_ROWS = 100
_MAX_COUNTED_ROWS = 1_000
_MAX_CHARACTERS = 1_000_000
_BATCH_ROWS = 65_536


class TriggerOutcome(NamedTuple):
    """What to store and display after evaluating a trigger. `keys` are the digests of newly seen keys."""

    job: str
    checkpoint: JobCheckpoint
    keys: Collection[bytes] = ()
    messages: Sequence[TriggerMessage] = ()
    printed: Sequence[PrintedValue] = ()
    # Whether this is the first evaluation of an `on new` trigger, which only records the existing keys.
    is_baseline: bool = False


def evaluate_trigger(
    record: TriggerRecord,
    trigger: Trigger,
    results: ViewResults,
    store: AutomationStore,
    clock: RoundClock,
    overdue: Collection[str],
) -> TriggerOutcome | None:
    """Return the outcome, or None if nothing has changed. `overdue` has the tables whose scheduled fetch failed."""
    job, cause = record.job, trigger.cause

    def fired(checkpoint: JobCheckpoint, new: Plan | None = None, keys: Collection[bytes] = ()) -> TriggerOutcome:
        return TriggerOutcome(job, checkpoint, keys, *_run_blocks(record.sender, trigger.actions(new), results))

    with error_location(trigger.span):
        if isinstance(cause, Every):
            is_due, checkpoint = clock.check(store, job, cause.schedule, starts_at_once=False)
            return fired(checkpoint) if is_due else TriggerOutcome(job, checkpoint)
        if isinstance(cause, When):
            is_true = any(results.table_at_defaults(cause.condition, trigger.span).column(0).to_pylist())
            checkpoint = JobCheckpoint(checkpoint_kind(trigger), json.dumps(is_true))
            if store.checkpoint_value(job, checkpoint.kind) == checkpoint.value:
                return None
            return fired(checkpoint) if is_true else TriggerOutcome(job, checkpoint)
        # A plan's digest covers its tables' contents, so the keys are read only when they may differ.
        checkpoint = JobCheckpoint(checkpoint_kind(trigger), cause.keys.digest.hex())
        previous = store.checkpoint_value(job, checkpoint.kind)
        if previous == checkpoint.value and not cause.keys.parameters:
            return None
        if previous is None:
            keys = set(key_digests(cause, trigger.span, results))
            # With an empty baseline, the first successful fetch would make every row new.
            if not keys and any(isinstance(node, Scan) and node.table in overdue for node in walk(cause.keys)):
                return None
            return TriggerOutcome(job, checkpoint, keys, is_baseline=True)
        seen = store.seen_keys(job)
        new = {row: key for row, key in enumerate(key_digests(cause, trigger.span, results)) if key not in seen}
        if not new:
            return TriggerOutcome(job, checkpoint)
        return fired(checkpoint, _rows_at(cause.table, list(new)), set(new.values()))


def checkpoint_kind(trigger: Trigger) -> str:
    """Return the kind of checkpoint that a trigger stores. Changing the kind resets the trigger's state."""
    if isinstance(trigger.cause, OnNew):
        return f"on new by {trigger.cause.key_source}"
    return "when" if isinstance(trigger.cause, When) else SCHEDULE_KIND


def key_digests(cause: OnNew, span: Span, results: ViewResults) -> Iterator[bytes]:
    """Yield a digest of each row's key. Only digests are stored, so that the store holds none of the table's values."""
    table = results.table_at_defaults(cause.keys, span)
    for start in range(0, table.num_rows, _BATCH_ROWS):
        for row in to_records(table.slice(start, _BATCH_ROWS), cause.keys.fields):
            yield blake2b(ascii([*map(_canonical, row)]).encode(), digest_size=16).digest()


def _canonical(value: object) -> str | None:
    """Return a string that stays the same when a new row turns the column from integers into decimals or strings."""
    if isinstance(value, float | Decimal):
        digits = f"{Decimal(str(value)):f}"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()
    return None if value is None else str(value)


def _rows_at(table: Plan, positions: Sequence[int]) -> Plan:
    if positions[-1] - positions[0] == len(positions) - 1:
        return Slice(table, positions[0], positions[-1] + 1)
    return where(table, predicate("one_of", Window("row_number", (), INT), *(integer(each + 1) for each in positions)))


def _run_blocks(
    sender: str, blocks: Sequence[Block], results: ViewResults
) -> tuple[list[TriggerMessage], list[PrintedValue]]:
    """Run a trigger's body, and return the messages of its `Notify` calls and the values that it prints."""
    messages: list[TriggerMessage] = []
    printed = []
    for block, evaluate in reached_statements(blocks, results):
        if isinstance(block, Print):
            printed.append(evaluate(block))
            continue
        # A title becomes an email header, so it must be one line.
        title = " ".join(_message_text(block.title, evaluate).split())
        body = _message_text(block.body, evaluate).strip("\n")
        if len(title) + len(body) > _MAX_CHARACTERS:
            hint = "send fewer rows or columns"
            raise DmError(f"This message is over the limit of {_MAX_CHARACTERS:,} characters.", block.span, hint)
        messages += [TriggerMessage(sender, channel, title, body) for channel in block.channels]
        if len(messages) > _MAX_MESSAGES:
            hint = "send one message with a table in it, or loop over `Take(...)`"
            raise DmError(f"This would send more than the limit of {_MAX_MESSAGES:,} messages.", block.span, hint)
    return messages, printed


def _message_text(parts: Sequence[str | Print], evaluate: Callable[[Print], PrintedValue]) -> str:
    text = ""
    for part in parts:
        if isinstance(part, str):
            text += part
        else:
            text += _format_value(evaluate(limit_rows(part, _MAX_COUNTED_ROWS + 1)), is_inline=len(parts) > 1)
    return escape_control_characters(text.replace("\r\n", "\n"), keep="\n\t")


def _format_value(value: PrintedValue, *, is_inline: bool) -> str:
    """Format a value for a message. A single column inside a sentence is a comma-separated list."""
    rows = value.rows[:_MAX_DISPLAYED_ROWS]
    summary = row_count_summary(len(value.rows), _MAX_DISPLAYED_ROWS, _MAX_COUNTED_ROWS)
    if value.shape == "scalar" or (is_inline and len(value.fields) == 1):
        cells = ", ".join(as_text(cell, value.fields[0].type) for (cell,) in rows)
        return f"{cells} ({summary})" if rows and summary else cells
    return "\n".join(["", *table_lines(value.fields, rows), *([f"({summary})"] if summary else []), ""])
