"""What a trigger does."""

from __future__ import annotations

from dmgen.errors import error_location, suggest
from dmgen.language.document import Notification, Print
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.values import Column, Row, Table, TextWithTables, Visualization
from dmgen.plan.steps import one_row

FUNCTIONS = FunctionGroup("Triggers")


@FUNCTIONS.add("Notify")
def notify(call: Call, channel: Argument, title: Argument, body: Argument | None = None) -> Visualization:
    """Sends a plain text to a channel that `[notify]` in dmgen.toml names, or to a list of them. A table in `body` is
    written in columns, and a column in a text's braces as a list. Only `dmgen auto` sends anything.

        trigger "Record" when Max(games:score) > 1_000_000 { Notify("ops", "A new record", Top(games, 3, by = :score)) }
    """
    known = call.host.channels()
    channels = {each.string(): each for each in channel.items()}
    for name, argument in channels.items():
        if name not in known:
            hint = suggest(name, known, "channels") or f'write `{name} = "${{URL}}"` under `[notify]` in dmgen.toml'
            raise argument.error(f'There is no channel "{name}".', hint)
    if not channels:
        raise channel.error("`Notify` needs at least one channel.")
    return Visualization((Notification(tuple(channels), _parts(title), _parts(body) if body else (), call.span),))


def _parts(text: Argument) -> tuple[str | Print, ...]:
    """A text has more than one part, even where it is only a value in braces."""
    return ("", *text.text_parts(_value)) if isinstance(text.value, TextWithTables) else (_value(text),)


def _value(piece: Argument) -> Print:
    if isinstance(piece.value, Table | Column | Row):
        value = Print("table", piece.table(), piece.span)
    else:
        value = Print("scalar", one_row({"value": piece.single()}), piece.span)
    with error_location(piece.span):
        for secret in piece.call.host.flow(value.table).private_columns.values():
            raise secret.error("send it")
    return value
