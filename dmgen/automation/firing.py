"""Whether a trigger fires now, and with which messages. Nothing here changes the state or sends."""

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

# MERGED: A trigger's blocks to the texts that it sends.


_MAX_MESSAGES = 1_000
_MAX_DISPLAYED_ROWS = 100
_MAX_COUNTED_ROWS = 1_000
_MAX_CHARACTERS = 1_000_000


def _run_blocks(
    sender: str, blocks: Sequence[Block], answers: ViewResults
) -> tuple[list[TriggerMessage], list[PrintedValue]]:
    messages: list[TriggerMessage] = []
    printed = []
    for block, value_of in reached_statements(blocks, answers):
        if isinstance(block, Print):
            printed.append(value_of(block))
            continue
        # A title becomes a mail's header, so it is one line.
        title = " ".join(_message_text(block.title, value_of).split())
        body = _message_text(block.body, value_of).strip("\n")
        if len(title) + len(body) > _MAX_CHARACTERS:
            hint = "send fewer rows or columns"
            raise DmError(f"This message is over the limit of {_MAX_CHARACTERS:,} characters.", block.span, hint)
        messages += [TriggerMessage(sender, channel, title, body) for channel in block.channels]
        if len(messages) > _MAX_MESSAGES:
            hint = "send one message with a table in it, or loop over `Take(...)`"
            raise DmError(f"This would send more than the limit of {_MAX_MESSAGES:,} messages.", block.span, hint)
    return messages, printed


def _message_text(parts: Sequence[str | Print], value_of: Callable[[Print], PrintedValue]) -> str:
    written = (
        part
        if isinstance(part, str)
        else _format_value(value_of(limit_rows(part, _MAX_COUNTED_ROWS + 1)), len(parts) > 1)
        for part in parts
    )
    return escape_control_characters("".join(written).replace("\r\n", "\n"), keep="\n\t")


def _format_value(value: PrintedValue, is_in_text: bool) -> str:
    rows, rest = (
        value.rows[:_MAX_DISPLAYED_ROWS],
        row_count_summary(len(value.rows), _MAX_DISPLAYED_ROWS, _MAX_COUNTED_ROWS),
    )
    if value.shape == "scalar" or (is_in_text and len(value.fields) == 1):
        cells = ", ".join(as_text(cell, value.fields[0].type) for (cell,) in rows)
        return f"{cells} ({rest})" if rows and rest else cells
    return "\n".join(["", *table_lines(value.fields, rows), *([f"({rest})"] if rest else []), ""])


_BATCH_ROWS = 65_536


class TriggerOutcome(NamedTuple):
    job: str
    checkpoint: JobCheckpoint
    keys: Collection[bytes] = ()
    messages: Sequence[TriggerMessage] = ()
    printed: Sequence[PrintedValue] = ()
    note: str | None = None


def evaluate_trigger(
    record: TriggerRecord,
    trigger: Trigger,
    answers: ViewResults,
    state: AutomationStore,
    clock: RoundClock,
    overdue: Collection[str],
) -> TriggerOutcome | None:
    """None where nothing has changed. `overdue` has the tables whose fetch is due, and has failed."""
    job, sender, cause = record.job, sender_of(record), trigger.cause

    def fired(mark: JobCheckpoint, new: Plan | None = None, keys: Collection[bytes] = ()) -> TriggerOutcome:
        return TriggerOutcome(job, mark, keys, *_run_blocks(sender, trigger.actions(new), answers))

    with error_location(trigger.span):
        if isinstance(cause, Every):
            is_due, mark = clock.check(state, job, cause.schedule, starts_at_once=False)
            return fired(mark) if is_due else TriggerOutcome(job, mark)
        if isinstance(cause, When):
            holds = any(answers.table_at_defaults(cause.condition, trigger.span).column(0).to_pylist())
            mark = JobCheckpoint(checkpoint_kind(trigger), json.dumps(holds))
            return (
                None
                if state.checkpoint_value(job, mark.kind) == mark.value
                else fired(mark)
                if holds
                else TriggerOutcome(job, mark)
            )
        # A plan's digest covers its tables' contents, so the keys are read only when they may differ.
        mark = JobCheckpoint(checkpoint_kind(trigger), cause.keys.digest.hex())
        if (before := state.checkpoint_value(job, mark.kind)) == mark.value and not cause.keys.parameters:
            return None
        if before is None:
            keys = set(key_digests(cause, trigger.span, answers))
            # Or else the first fetch to succeed would make every row new.
            if not keys and any(isinstance(node, Scan) and node.table in overdue for node in walk(cause.keys)):
                return None
            return TriggerOutcome(job, mark, keys, note=f"{sender} has recorded {len(keys):,} keys as its baseline.")
        seen = state.seen_keys(job)
        new = {
            position: key for position, key in enumerate(key_digests(cause, trigger.span, answers)) if key not in seen
        }
        return fired(mark, _rows_at(cause.table, list(new)), set(new.values())) if new else TriggerOutcome(job, mark)


def sender_of(record: TriggerRecord) -> str:
    """How messages name a trigger."""
    return f'{record.program}: "{record.name}"'


def checkpoint_kind(trigger: Trigger) -> str:
    """The kind of the marks that a trigger leaves."""
    if isinstance(trigger.cause, OnNew):
        return f"on new by {trigger.cause.key_source}"
    return "when" if isinstance(trigger.cause, When) else SCHEDULE_KIND


def key_digests(cause: OnNew, span: Span, answers: ViewResults) -> Iterator[bytes]:
    """Digests, so that the state holds no value of the table's."""
    table = answers.table_at_defaults(cause.keys, span)
    for start in range(0, table.num_rows, _BATCH_ROWS):
        for row in to_records(table.slice(start, _BATCH_ROWS), cause.keys.fields):
            yield blake2b(ascii([*map(_canonical, row)]).encode(), digest_size=16).digest()


def _canonical(value: object) -> str | None:
    """Alike for a value whose column a new row has turned from whole numbers into decimals, or into text."""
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
