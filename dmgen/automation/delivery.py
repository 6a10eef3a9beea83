"""Sending the messages that wait, through Apprise. One is forgotten only once it has been delivered."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

from dmgen.automation.state import Message, State, Waiting
from dmgen.catalog.secrets import expand
from dmgen.errors import DmError

_FAILURES_IN_A_ROW = 3


def deliver(
    channel: str, url: str | None, waiting: Sequence[Waiting], state: State, tell: Callable[[str], None]
) -> None:
    """In order. Raises DmError if any is left."""
    queue, left, failures, cause = list(waiting), len(waiting), 0, None
    try:
        senders = _senders(channel, url)
    except DmError as error:
        error.context.append(_still_waiting(left))
        raise
    while queue and failures <= _FAILURES_IN_A_ROW:
        # The last try is the message that has failed least, so that some that are always refused block no others.
        each = min(queue, key=lambda each: each.failures) if failures == _FAILURES_IN_A_ROW else queue[0]
        queue.remove(each)
        if failure := _send_to_all(each, senders, state):
            failures, cause = failures + 1, failure
        else:
            failures, left = 0, left - 1
            tell(f'Sent to "{channel}" for {each.message.sender}.')
    if left:
        raise DmError(f'Sending to "{channel}" failed: {cause}.', hint=_still_waiting(left))


def _still_waiting(count: int) -> str:
    return f"{count:,} message{' waits' if count == 1 else 's wait'} for the next try"


def _senders(channel: str, url: str | None) -> list[Any]:
    """One for each URL of the channel, so that a retry goes only to those that failed."""
    from apprise import Apprise

    if url is None:
        hint = f"name it again, or drop its messages with `dmgen auto --discard {channel}`"
        raise DmError(f'`[notify]` in dmgen.toml no longer has the channel "{channel}".', hint=hint)
    services = Apprise()
    if not services.add(expand(url, f"`notify.{channel}` in dmgen.toml")) or not len(services):
        hint = "write one such as `mailtos://user:password@example.org`, or `jsons://example.org/hook` for a webhook"
        raise DmError(f"`notify.{channel}` in dmgen.toml is not a URL that Apprise knows.", hint=hint)
    return [Apprise(service) for service in services]


def _send_to_all(waiting: Waiting, senders: Sequence[Any], state: State) -> str | None:
    cause = None
    for position, sender in enumerate(senders):
        if position not in waiting.reached:
            if failure := _send(waiting.message, sender):
                cause = failure
            elif len(senders) > 1:
                waiting.reached.append(position)
                state.keep_waiting(waiting)
    if cause:
        state.keep_waiting(waiting._replace(failures=waiting.failures + 1))
    else:
        state.remove(waiting)
    return cause


def _send(message: Message, sender: Any) -> str | None:
    """Why it failed. Apprise's own words may quote a URL, which is a secret, so only the kind of failure is taken."""
    body = message.body if message.body.strip() else message.title or message.sender
    result = sender.notify(body, message.title, body_format="text", interpret_escapes=False)
    if result:
        return None
    told = " ".join(entry.message for entry in result.logs())
    if status := re.search(r"\berror=([1-5]\d\d)\b", told):
        return f"the service answered with the status {status[1]}"
    return "the connection failed, or the service refused it"
