"""Sends the requests of one fetch source, within its rate, size and time limits, and retries those that fail."""

from __future__ import annotations

import re
import time
from email.message import Message
from email.utils import parsedate_to_datetime

from dmgen.catalog.source import SourceContext
from dmgen.errors import DmError
from dmgen.formats.request import Progress
from dmgen.http.client import (
    DeadlineError,
    Download,
    HttpStatusError,
    ReadTimeoutError,
    ResponseTooLargeError,
    TransientError,
    download,
)
from dmgen.settings.fetchers import FetchSource

FIRST_WAIT = 0.5
_MAX_WAIT = 60
_TRANSIENT_STATUSES = (408, 425, 429, 500, 502, 503, 504)
# A rate-limit reset above this is a Unix time, and one below it is a number of seconds.
_MIN_UNIX_TIME = 10**9


class RetryingClient:
    """Downloads the URLs of one source during one fetch. Its limits apply to all the requests together."""

    def __init__(self, source: FetchSource, context: SourceContext) -> None:
        self._source = source
        self._settings = source.settings
        self._context = context
        self._deadline = time.monotonic() + source.settings.max_time
        self._not_before = 0.0
        self._bytes_left = source.settings.max_size

    def send(self, url: str, headers: dict[str, str]) -> Download | None:
        """Download a URL, retrying after transient errors. Return None for 304 Not Modified."""
        attempt = 0
        while True:
            attempt += 1
            self._wait()
            try:
                return self._download(url, headers)
            except ResponseTooLargeError:
                cause = f"it is over the limit of {self._settings.max_size:,} bytes"
                raise self._limit_error(cause, "max_size") from None
            except (DeadlineError, TransientError, HttpStatusError) as error:
                if isinstance(error, DeadlineError) or time.monotonic() >= self._deadline:
                    raise self._time_limit_error() from None
                self._back_off(error, attempt)

    def report_progress(self, text: str) -> None:
        if self._context.report_progress:
            self._context.report_progress(f"fetching {self._source.id}: {text}")

    def _download(self, url: str, headers: dict[str, str]) -> Download | None:
        store, progress = self._context.store, Progress(self._context.report_progress, f"fetching {self._source.id}")
        timeout = min(self._settings.timeout, max(self._deadline - time.monotonic(), 0.01))
        response = download(url, headers, store, progress, timeout, self._deadline, max_size=self._bytes_left)
        if response:
            self._bytes_left -= response.body.stat().st_size
            self._not_before = max(self._not_before, time.monotonic() + _quota_wait(response.headers))
        return response

    def _back_off(self, error: TransientError | HttpStatusError, attempt: int) -> None:
        """Set the time of the next attempt, or raise the error if there is to be none."""
        retries, requested_wait, cause = self._settings.retries, 0.0, "no complete response"
        if isinstance(error, ReadTimeoutError):
            # Each attempt costs a whole timeout.
            retries = min(1, retries)
        elif isinstance(error, HttpStatusError):
            requested_wait, cause = max(_retry_after(error.headers), _quota_wait(error.headers)), error.message
            # GitHub and others respond with 403 once a quota is used up.
            if not (error.status in _TRANSIENT_STATUSES or (error.status == 403 and requested_wait)):
                retries = 0
        if attempt > retries:
            error.message += f" ({attempt} tries)" if attempt > 1 else ""
            raise error
        wait = max(requested_wait, min(FIRST_WAIT * 2 ** min(attempt - 1, 20), _MAX_WAIT))
        self._not_before = max(self._not_before, time.monotonic() + wait)
        if self._not_before > self._deadline:
            cause = f"{error.message}, and a wait of {wait:,.0f} s would pass the time limit"
            raise self._limit_error(cause, "max_time")
        self.report_progress(f"{cause}; trying again in {wait:,.1f} s")

    def _wait(self) -> None:
        if max(self._not_before, time.monotonic()) > self._deadline:
            raise self._time_limit_error()
        if (wait := self._not_before - time.monotonic()) > 0:
            if wait > _MAX_WAIT / 10:
                self.report_progress(f"waiting {wait:,.0f} s for the rate limit")
            time.sleep(wait)
        self._not_before = time.monotonic() + self._settings.rate

    def _time_limit_error(self) -> DmError:
        return self._limit_error(f"it takes longer than the limit of {self._settings.max_time:,} s", "max_time")

    def _limit_error(self, cause: str, setting: str) -> DmError:
        return DmError(cause, hint=f"to allow more, set `{setting}` under {self._source.location}")


def _retry_after(headers: Message) -> float:
    if (seconds := _seconds(headers["Retry-After"])) is not None:
        return seconds
    try:
        return parsedate_to_datetime(headers["Retry-After"]).timestamp() - _server_clock(headers)
    except (TypeError, ValueError, OverflowError):
        return 0


def _quota_wait(headers: Message) -> float:
    """Return the seconds until an exhausted quota is renewed, or 0."""
    for prefix in ("RateLimit", "X-RateLimit"):
        if _seconds(headers[f"{prefix}-Remaining"]) == 0 and (reset := _seconds(headers[f"{prefix}-Reset"])):
            return reset - _server_clock(headers) if reset > _MIN_UNIX_TIME else reset
    return 0


def _seconds(header: object) -> float | None:
    return float(found[1]) if (found := re.fullmatch(r"\s*(\d{1,15}(?:\.\d+)?)\s*", str(header))) else None


def _server_clock(headers: Message) -> float:
    """Return the server's current time, since its clock may differ from ours."""
    try:
        return parsedate_to_datetime(headers["Date"]).timestamp()
    except (TypeError, ValueError, OverflowError):
        return time.time()
