"""A trigger's blocks to the texts that it sends."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dmgen.automation.state import TriggerMessage
from dmgen.errors import DmError
from dmgen.language.document import Block, Print
from dmgen.plan.display import as_text
from dmgen.steering.answers import ViewResults
from dmgen.steering.statements import PrintedValue, limit_rows, reached_statements
from dmgen.views.plain_text import escape_control_characters, row_count_summary, table_lines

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
