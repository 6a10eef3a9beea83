"""Sends the outbox's messages through Apprise. A message is removed once every URL of its channel has received it."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from hashlib import blake2b
from typing import Any, NamedTuple

from apprise import Apprise, OverflowMode

from dmgen.automation.store import AutomationStore, OutboxEntry, TriggerMessage
from dmgen.catalog.access.secrets import expand_variables
from dmgen.errors import DmError

# HTTP and SMTP statuses that reject one particular message. Others, such as 401 and 503, would apply to any message.
_REJECTION_STATUSES = {"400", "413", "414", "415", "422", "550", "552", "554"}
# By log level: how Apprise logs an HTTP status, and an SMTP status.
_STATUS_PATTERNS = {
    "WARNING": re.compile(r"\berror=([1-5]\d\d)\b"),
    "DEBUG": re.compile(r"^Socket Exception: \(([45]\d\d),"),
}
_MAX_CONSECUTIVE_FAILURES = 3


class DeliveryFailure(NamedTuple):
    reason: str
    # Whether the service is up, but rejected this message.
    is_rejection: bool


def deliver(
    channel: str, urls: str | None, entries: Sequence[OutboxEntry], store: AutomationStore, log: Callable[[str], None]
) -> None:
    """Send a channel's messages to each of its URLs, even if another URL is down. Raise if any message is left."""
    try:
        destinations = _destinations(channel, urls)
    except DmError as error:
        error.context.append(_pending_hint(len(entries)))
        raise
    for each in entries:
        # Format 1 of the store identified a URL by its position.
        each.delivered_to.extend([url.id for position, url in enumerate(destinations) if position in each.delivered_to])
    failures = [failure for destination in destinations for failure in _send_all(destination, entries, store)]
    done = [each for each in entries if all(destination.id in each.delivered_to for destination in destinations)]
    store.remove(*done)
    for each in done:
        log(f'Sent to "{channel}" for {each.message.sender}.')
    if failures:
        hint = _pending_hint(len(entries) - len(done))
        if failures[-1].is_rejection:
            hint += f"; `dmgen auto --discard {channel}` drops what the service will never take"
        raise DmError(f'Sending to "{channel}" failed: {failures[-1].reason}.', hint=hint)


def _send_all(
    destination: Destination, entries: Sequence[OutboxEntry], store: AutomationStore
) -> Iterator[DeliveryFailure]:
    """Send messages to one URL in order, and yield the failures. Give up when the service seems to be down."""
    queue, failure_streak = [each for each in entries if destination.id not in each.delivered_to], 0
    while queue and failure_streak <= _MAX_CONSECUTIVE_FAILURES:
        # The last attempt takes the message that has failed least, so that those that always fail block no others.
        entry = min(queue, key=lambda each: each.failures) if failure_streak == _MAX_CONSECUTIVE_FAILURES else queue[0]
        queue.remove(entry)
        progress = len(entry.delivered_to)
        if failure := destination.send(entry.message, entry.delivered_to, partial(store.record_sent, entry)):
            store.record_failure(entry, is_rejection=failure.is_rejection)
            yield failure
        # The service is up if it accepted a part of the message, or rejected it for the first time.
        is_up = not failure or len(entry.delivered_to) > progress or (failure.is_rejection and not entry.is_rejected)
        failure_streak = 0 if is_up else failure_streak + 1


def _pending_hint(count: int) -> str:
    return f"{count:,} message{' waits' if count == 1 else 's wait'} for the next try"


class Destination:
    """One URL of a channel. `service` is the Apprise plugin for that URL."""

    def __init__(self, service: Any) -> None:
        # By default Apprise sends a long message whole, and the service rejects it.
        if service.overflow_mode == OverflowMode.UPSTREAM:
            service.overflow_mode = OverflowMode.SPLIT
        self._service, self._apprise = service, Apprise(service)
        self.id = _digest(service.url())

    def send(
        self, message: TriggerMessage, sent: Collection[object], record: Callable[[str], None]
    ) -> DeliveryFailure | None:
        """Send the parts of a message that are not in `sent`, in order, and call `record` with the ID of each."""
        title, body = message.title, message.body if message.body.strip() else message.title or message.sender
        # Apprise truncates a title to the service's limit, so the body repeats it in full.
        if 0 < self._service.title_maxlen < len(title) and body != title:
            body = f"{title}\n{body}"
        self._service.send = _SendProgress(self._service, self.id, sent, record).send_part
        result = self._apprise.notify(body, title, body_format="text", interpret_escapes=False, log_level=logging.DEBUG)
        if result:
            return None
        for entry in result.logs():
            if entry.level in _STATUS_PATTERNS and (status := _STATUS_PATTERNS[entry.level].search(entry.message)):
                reason = f"the service responded with the status {status[1]}"
                return DeliveryFailure(reason, status[1] in _REJECTION_STATUSES)
        return DeliveryFailure("the connection failed, or the service refused it", is_rejection=False)


class _SendProgress:
    """Records which parts of a message have reached which recipients. Apprise tracks that only within one call."""

    def __init__(self, service: Any, url_id: str, sent: Collection[object], record: Callable[[str], None]) -> None:
        self._service, self._url_id, self._sent, self._record = service, url_id, sent, record
        self._next_part = 0

    def send_part(self, *, index: int, total: int, **content: Any) -> bool:
        """Replace the plugin's `send`. The last part is recorded under the URL's own ID, which marks it complete."""
        part = f"{self._url_id} {index + 1}/{total}" if index + 1 < total else self._url_id
        if part not in self._sent:
            # Apprise continues after a part fails, but the parts must arrive in order.
            if index > self._next_part or not self._send_to_missing(part, index=index, total=total, **content):
                return False
            self._record(part)
        self._next_part = max(self._next_part, index + 1)
        return True

    def _send_to_missing(self, part: str, **content: Any) -> bool:
        """Send one part to the recipients that have not received it."""

        def delivery_id(recipient: object, per_message: bool) -> str:
            return f"{self._url_id if per_message else part} to {_digest(repr(recipient))}"

        service = self._service
        service.is_delivered = lambda key, per_message=False: delivery_id(key, per_message) in self._sent
        service.mark_delivered = lambda key, per_message=False: self._record(delivery_id(key, per_message))
        try:
            return bool(type(service).send(service, **content))
        finally:
            del service.is_delivered, service.mark_delivered


def _digest(secret: str) -> str:
    """Return a short hash, so that no part of a URL, which may hold a password, is stored."""
    return blake2b(secret.encode(), digest_size=4).hexdigest()


def _destinations(channel: str, urls: str | None) -> list[Destination]:
    if urls is None:
        hint = f"name it again, or drop its messages with `dmgen auto --discard {channel}`"
        raise DmError(f'`[notify]` in dmgen.toml no longer has the channel "{channel}".', hint=hint)
    # Apprise's log may quote a URL, so it must not reach any log handler. Only status codes are read from it.
    logging.getLogger("apprise").propagate = False
    logging.getLogger("apprise").setLevel(logging.DEBUG)
    services = Apprise()
    if not services.add(expand_variables(urls, f"`notify.{channel}` in dmgen.toml")) or not len(services):
        hint = "write one such as `mailtos://user:password@example.org`, or `jsons://example.org/hook` for a webhook"
        raise DmError(f"`notify.{channel}` in dmgen.toml is not a URL that Apprise knows.", hint=hint)
    return [Destination(service) for service in services]
