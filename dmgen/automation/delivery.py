"""Sending the messages that wait. A message is removed only once every URL of its channel has it."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from hashlib import blake2b
from typing import Any, NamedTuple

from dmgen.automation.store import AutomationStore, OutboxEntry, TriggerMessage
from dmgen.catalog.access.secrets import expand_variables
from dmgen.errors import DmError

# MERGED: One URL of a channel, to which Apprise sends messages.


# HTTP and SMTP statuses that object to one message. Others, such as 401 and 503, would meet any message.
_REJECTION_STATUSES = {"400", "413", "414", "415", "422", "550", "552", "554"}
# Where Apprise's log gives an HTTP status, and an SMTP one, by the level of the entry.
_STATUS_PATTERNS = {
    "WARNING": re.compile(r"\berror=([1-5]\d\d)\b"),
    "DEBUG": re.compile(r"^Socket Exception: \(([45]\d\d),"),
}


class DeliveryFailure(NamedTuple):
    reason: str
    # Whether the service works, and will not take this message.
    is_rejection: bool


class Destination:
    def __init__(self, service: Any) -> None:
        from apprise import Apprise, OverflowMode

        # By default Apprise leaves a long message for the service to refuse.
        if service.overflow_mode == OverflowMode.UPSTREAM:
            service.overflow_mode = OverflowMode.SPLIT
        self._service, self._apprise = service, Apprise(service)
        self.id = _digest(service.url())

    def send(
        self, message: TriggerMessage, sent: Collection[object], record: Callable[[str], None]
    ) -> DeliveryFailure | None:
        """Sends the parts of a message that are not in `sent`, in order, and calls `record` with the ID of each."""
        title, body = message.title, message.body if message.body.strip() else message.title or message.sender
        # Apprise cuts a title to the service's limit.
        if 0 < self._service.title_maxlen < len(title) and body != title:
            body = f"{title}\n{body}"
        self._service.send = _SendProgress(self._service, self.id, sent, record).send_part
        result = self._apprise.notify(body, title, body_format="text", interpret_escapes=False, log_level=logging.DEBUG)
        if result:
            return None
        for entry in result.logs():
            if entry.level in _STATUS_PATTERNS and (status := _STATUS_PATTERNS[entry.level].search(entry.message)):
                return DeliveryFailure(
                    f"the service answered with the status {status[1]}", status[1] in _REJECTION_STATUSES
                )
        return DeliveryFailure("the connection failed, or the service refused it", is_rejection=False)


class _SendProgress:
    """Which parts of one message have reached which of a URL's recipients. Apprise knows that only within one call."""

    def __init__(self, service: Any, url_id: str, sent: Collection[object], record: Callable[[str], None]) -> None:
        self._service, self._url_id, self._sent, self._record = service, url_id, sent, record
        self._next_part = 0

    def send_part(self, *, index: int, total: int, **content: Any) -> bool:
        """Stands in for the service's `send`. The last part has the URL's own ID, which says that it has all."""
        part = f"{self._url_id} {index + 1}/{total}" if index + 1 < total else self._url_id
        if part not in self._sent:
            # Apprise goes on after a part fails.
            if index > self._next_part or not self._send_to_missing(part, index=index, total=total, **content):
                return False
            self._record(part)
        self._next_part = max(self._next_part, index + 1)
        return True

    def _send_to_missing(self, part: str, **content: Any) -> bool:
        def copy_for(recipient: object, per_message: bool) -> str:
            return f"{self._url_id if per_message else part} to {_digest(repr(recipient))}"

        service = self._service
        service.is_delivered = lambda key, per_message=False: copy_for(key, per_message) in self._sent
        service.mark_delivered = lambda key, per_message=False: self._record(copy_for(key, per_message))
        try:
            return bool(type(service).send(service, **content))
        finally:
            del service.is_delivered, service.mark_delivered


def _digest(secret: str) -> str:
    """The state holds no part of a URL."""
    return blake2b(secret.encode(), digest_size=4).hexdigest()


def destinations_of(channel: str, urls: str | None) -> list[Destination]:
    from apprise import Apprise

    if urls is None:
        hint = f"name it again, or drop its messages with `dmgen auto --discard {channel}`"
        raise DmError(f'`[notify]` in dmgen.toml no longer has the channel "{channel}".', hint=hint)
    # Apprise's log may quote a URL, so it goes to no handler of the program's. Only statuses are taken from it.
    logging.getLogger("apprise").propagate = False
    logging.getLogger("apprise").setLevel(logging.DEBUG)
    services = Apprise()
    if not services.add(expand_variables(urls, f"`notify.{channel}` in dmgen.toml")) or not len(services):
        hint = "write one such as `mailtos://user:password@example.org`, or `jsons://example.org/hook` for a webhook"
        raise DmError(f"`notify.{channel}` in dmgen.toml is not a URL that Apprise knows.", hint=hint)
    return [Destination(service) for service in services]


_MAX_CONSECUTIVE_FAILURES = 3


def deliver(
    channel: str, urls: str | None, waiting: Sequence[OutboxEntry], state: AutomationStore, log: Callable[[str], None]
) -> None:
    """Sends to each URL in turn, so that one that is down holds up no other. Raises DmError if any message is left."""
    try:
        destinations = destinations_of(channel, urls)
    except DmError as error:
        error.context.append(_pending_hint(len(waiting)))
        raise
    for each in waiting:
        # Format 1 of the store named a URL by its position.
        each.delivered_to.extend([to.id for position, to in enumerate(destinations) if position in each.delivered_to])
    failures = [failure for destination in destinations for failure in _send_all(destination, waiting, state)]
    done = [each for each in waiting if all(destination.id in each.delivered_to for destination in destinations)]
    state.remove(*done)
    for each in done:
        log(f'Sent to "{channel}" for {each.message.sender}.')
    if failures:
        hint = _pending_hint(len(waiting) - len(done))
        if failures[-1].is_rejection:
            hint += f"; `dmgen auto --discard {channel}` drops what the service will never take"
        raise DmError(f'Sending to "{channel}" failed: {failures[-1].reason}.', hint=hint)


def _send_all(
    destination: Destination, waiting: Sequence[OutboxEntry], state: AutomationStore
) -> Iterator[DeliveryFailure]:
    """Sends in order, and gives up when the service seems to be down."""
    queue, in_a_row = [each for each in waiting if destination.id not in each.delivered_to], 0
    while queue and in_a_row <= _MAX_CONSECUTIVE_FAILURES:
        # The last try is the message that has failed least, so that some that always fail block no others.
        each = min(queue, key=lambda each: each.failures) if in_a_row == _MAX_CONSECUTIVE_FAILURES else queue[0]
        queue.remove(each)
        progress = len(each.delivered_to)
        if failure := destination.send(each.message, each.delivered_to, partial(state.record_sent, each)):
            state.record_failure(each, is_rejection=failure.is_rejection)
            yield failure
        # The service is up if it took a part of the message, or rejected it for the first time.
        is_up = not failure or len(each.delivered_to) > progress or (failure.is_rejection and not each.is_rejected)
        in_a_row = 0 if is_up else in_a_row + 1


def _pending_hint(count: int) -> str:
    return f"{count:,} message{' waits' if count == 1 else 's wait'} for the next try"
