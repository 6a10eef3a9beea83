"""Sending the messages that wait. A message is removed only once every URL of its channel has it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from dmgen.automation.destination import DeliveryFailure, Destination, destinations_of
from dmgen.automation.state import AutomationStore, OutboxEntry
from dmgen.errors import DmError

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
