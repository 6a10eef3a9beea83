"""`Notify`, which sends a message from a trigger."""

from __future__ import annotations

from dmgen.errors import error_location, suggest
from dmgen.language.document import Notification, Print
from dmgen.language.evaluation.argument import Argument
from dmgen.language.evaluation.builtin import FunctionGroup
from dmgen.language.evaluation.call import Call
from dmgen.language.evaluation.values import Tabular, TextWithTables, Visualization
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
    """Split a title or a body into parts. A text always has several, which tells it apart from a bare table."""
    return ("", *text.text_parts(_value)) if isinstance(text.value, TextWithTables) else (_value(text),)


def _value(part: Argument) -> Print:
    if isinstance(part.value, Tabular):
        value = Print("table", part.table(), part.span)
    else:
        value = Print("scalar", one_row({"value": part.single()}), part.span)
    with error_location(part.span):
        for private in part.call.host.flow(value.table).private_columns.values():
            raise private.error("send it")
    return value
