"""The requests of one source in one fetch: polite to its server, and within the source's limits."""

from __future__ import annotations

import re
import time
from email.message import Message
from email.utils import parsedate_to_datetime

from dmgen.catalog.source import SourceContext
from dmgen.errors import DmError
from dmgen.formats.request import Progress
from dmgen.http.client import DeadlineError, Download, ReadTimeoutError, RequestError, ResponseTooLargeError, download
from dmgen.settings.fetchers import FetchSource

FIRST_WAIT = 0.5
_MAX_WAIT = 60
_TRANSIENT_STATUSES = (0, 408, 425, 429, 500, 502, 503, 504)
# A number of seconds past this is a Unix time.
_MIN_UNIX_TIME = 10**9


class RetryingClient:
    """It sends a source's requests at the allowed rate, and tries again those that fail for a passing reason."""

    def __init__(self, feed: FetchSource, context: SourceContext) -> None:
        self._feed = feed
        self._origin = origin = feed.settings
        self._context = context
        self._deadline = time.monotonic() + origin.max_time
        self._not_before = 0.0
        self._size = 0

    def send(self, url: str, headers: dict[str, str]) -> Download | None:
        """Return None where the server says that nothing has changed."""
        if reply := self._send_with_retries(url, headers):
            self._size += reply.body.stat().st_size
            self._not_before = max(self._not_before, time.monotonic() + _quota_wait(reply.headers))
        return reply

    def _send_with_retries(self, url: str, headers: dict[str, str]) -> Download | None:
        origin, failures = self._origin, 0
        while True:
            self._wait()
            timeout = min(origin.timeout, max(self._deadline - time.monotonic(), 0.01))
            try:
                return download(
                    url,
                    headers,
                    timeout,
                    self._context.store,
                    Progress(self._context.report_progress, f"fetching {self._feed.id}"),
                    limit=origin.max_size - self._size,
                    deadline=self._deadline,
                )
            except ResponseTooLargeError:
                raise self._limit_error(f"it is over the limit of {origin.max_size:,} bytes", "max_size") from None
            except DeadlineError:
                raise self._time_limit_error() from None
            except RequestError as failure:
                failures += 1
                if time.monotonic() >= self._deadline:
                    raise self._time_limit_error() from None
                self._back_off(failure, failures)

    def _back_off(self, failure: RequestError, failures: int) -> None:
        asked = max(_retry_after(failure.headers), _quota_wait(failure.headers))
        # Silence has cost its time-out already. GitHub and others answer 403 once a quota is used up.
        retries = min(1, self._origin.retries) if isinstance(failure, ReadTimeoutError) else self._origin.retries
        if failures > retries or not (failure.status in _TRANSIENT_STATUSES or (failure.status == 403 and asked)):
            failure.message += f" ({failures} tries)" if failures > 1 else ""
            raise failure
        wait = max(asked, min(FIRST_WAIT * 2 ** min(failures - 1, 20), _MAX_WAIT))
        self._not_before = max(self._not_before, time.monotonic() + wait)
        if self._not_before > self._deadline:
            raise self._limit_error(
                f"{failure.message}, and a wait of {wait:,.0f} s would pass the time limit", "max_time"
            )
        if self._context.report_progress:
            cause = failure.message if failure.status else "no whole reply came"
            self._context.report_progress(f"fetching {self._feed.id}: {cause}; trying again in {wait:,.1f} s")

    def _wait(self) -> None:
        if max(self._not_before, time.monotonic()) > self._deadline:
            raise self._time_limit_error()
        if (wait := self._not_before - time.monotonic()) > 0:
            if self._context.report_progress and wait > _MAX_WAIT / 10:
                self._context.report_progress(f"fetching {self._feed.id}: waiting {wait:,.0f} s for the rate limit")
            time.sleep(wait)
        self._not_before = time.monotonic() + self._origin.rate

    def _time_limit_error(self) -> DmError:
        return self._limit_error(f"it takes longer than the limit of {self._origin.max_time:,} s", "max_time")

    def _limit_error(self, cause: str, setting: str) -> DmError:
        return DmError(cause, hint=f"to allow more, set `{setting}` under {self._feed.location}")


def _retry_after(headers: Message) -> float:
    if (seconds := _seconds(headers["Retry-After"])) is not None:
        return seconds
    try:
        return parsedate_to_datetime(headers["Retry-After"]).timestamp() - _server_clock(headers)
    except (TypeError, ValueError, OverflowError):
        return 0


def _quota_wait(headers: Message) -> float:
    """The time until a quota that is used up is renewed."""
    for prefix in ("RateLimit", "X-RateLimit"):
        if _seconds(headers[f"{prefix}-Remaining"]) == 0 and (reset := _seconds(headers[f"{prefix}-Reset"])):
            return reset - _server_clock(headers) if reset > _MIN_UNIX_TIME else reset
    return 0


def _seconds(header: object) -> float | None:
    return float(found[1]) if (found := re.fullmatch(r"\s*(\d{1,15}(?:\.\d+)?)\s*", str(header))) else None


def _server_clock(headers: Message) -> float:
    """The times in a reply go by its server's clock, which may differ from ours."""
    try:
        return parsedate_to_datetime(headers["Date"]).timestamp()
    except (TypeError, ValueError, OverflowError):
        return time.time()
