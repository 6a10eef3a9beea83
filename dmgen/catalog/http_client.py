"""One request to a service in another process, through any tickets to its reply."""

from __future__ import annotations

import http.client
import json
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from dmgen import __version__
from dmgen.catalog import wire
from dmgen.catalog.deadline import Deadline, DeadlineError, hold_to
from dmgen.catalog.secrets import expand_variables, mask_secrets, public_url
from dmgen.catalog.source import UnavailableError
from dmgen.catalog.users import User
from dmgen.errors import DmError
from dmgen.settings.service import ServiceSettings

if TYPE_CHECKING:
    import pyarrow as pa

_MIN_POLL_SECONDS = 0.2
_MAX_ERROR_LENGTH = 2_000


class _TooLarge(ValueError):
    pass


class _ServiceResponse:
    """A body that must arrive whole."""

    closed = False

    def __init__(self, response: http.client.HTTPResponse) -> None:
        self.status = response.status
        self.tag = response.headers["ETag"] or ""
        self.is_table = response.headers.get_content_type() == wire.ARROW_MEDIA_TYPE
        self._response = response

    def value(self) -> Any:
        content = bytearray()
        while block := self._response.read1(1 << 16):
            content += block
            if len(content) > wire.MAX_JSON_SIZE:
                raise _TooLarge
        if self._response.length:
            raise http.client.IncompleteRead(b"")
        return wire.loads(bytes(content))

    def batches(self) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        import pyarrow as pa

        reader = pa.ipc.open_stream(self)
        return reader.schema, iter(reader)

    def read(self, size: int) -> pa.Buffer:
        """Arrow reads no further than the stream's end mark, but would take a cut between batches for one too."""
        import pyarrow as pa

        buffer = pa.allocate_buffer(size)
        view, done = memoryview(buffer).cast("B"), 0
        while done < size:
            if not (count := self._fill(view[done:])):
                raise http.client.IncompleteRead(b"")
            done += count
        return buffer

    def _fill(self, view: memoryview) -> int:
        """A plain body needs no copy."""
        if self._response.chunked or self._response.length is not None:
            block = self._response.read1(min(len(view), 1 << 20))
            view[: len(block)] = block
            return len(block)
        return self._response.fp.readinto1(view)


class _ServiceClient:
    """It follows no redirect and uses no proxy, so the token goes only where `url` says."""

    def __init__(self, name: str, settings: ServiceSettings, user: User) -> None:
        self._name = name
        self._settings = settings
        self._user = user
        self._settings_file = f"sources/{name}/service.toml"

    @property
    def address(self) -> str:
        return expand_variables(self._settings.url or "", self._settings_file)

    @contextmanager
    def request(
        self, job: str, path: str, seconds: int, body: bytes | None = None, headers: Mapping[str, str] = {}
    ) -> Iterator[_ServiceResponse]:
        """`job` continues "did not". Whatever goes wrong while the reply is read is the service's fault too."""
        give_up = time.monotonic() + self._settings.job_timeout
        with self._faults(job, seconds):
            while True:
                start = time.monotonic()
                with self._exchange(path, seconds, body, headers) as reply:
                    if reply.status in (200, 304):
                        yield reply
                        return
                    if reply.status != 202:
                        raise self._refusal(job, reply)
                    path, body = f"tickets/{quote(str(reply.value()['ticket']), safe='')}", None
                if time.monotonic() > give_up:
                    limit = f"its time limit of {self._settings.job_timeout} s"
                    hint = f"if it needs longer, raise `job_timeout` in {self._settings_file}"
                    raise UnavailableError(f"The service {self._name} did not {job} within {limit}.", hint=hint)
                time.sleep(max(0, start + _MIN_POLL_SECONDS - time.monotonic()))

    @contextmanager
    def _exchange(
        self, path: str, seconds: int, body: bytes | None, headers: Mapping[str, str]
    ) -> Iterator[_ServiceResponse]:
        url, token = urlsplit(self.address), expand_variables(self._settings.token or "", self._settings_file)
        if url.scheme not in ("http", "https") or not url.hostname or url.username or url.query:
            hint = 'write "https://host:port", and give a secret as `token`'
            raise UnavailableError(f"`url` in {self._settings_file} is not the address of a service.", hint=hint)
        own = {
            "User-Agent": f"dmgen/{__version__}",
            wire.USER_HEADER: json.dumps(self._user._asdict()),
            "Prefer": f"wait={seconds // 2}",
            **({"Authorization": f"Bearer {token}"} if token else {}),
            **({"Content-Type": wire.JSON_MEDIA_TYPE} if body else {}),
        }
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        with closing(kind(url.hostname, url.port, timeout=seconds)) as connection:
            hold_to(Deadline(time.monotonic() + seconds), connection)
            connection.request("POST" if body else "GET", f"{url.path.rstrip('/')}/{path}", body, own | dict(headers))
            with connection.getresponse() as response:
                yield _ServiceResponse(response)

    def _refusal(self, job: str, reply: _ServiceResponse) -> DmError:
        start = f"The service {self._name} did not {job}"
        if reply.status == 401:
            return UnavailableError(
                f"{start}: it refused the token.", hint=f'set `token = "${{NAME}}"` in {self._settings_file}'
            )
        try:
            told = reply.value()
            cause, hint = (_printable(each) for each in (told["error"], told.get("hint") or ""))
        except (ValueError, LookupError, TypeError):
            status = f"{reply.status} {http.client.responses.get(reply.status, '')}".strip()
            return UnavailableError(f"{start}: it answered {status}.", hint=f"see `url` in {self._settings_file}")
        return DmError(f"{start}: {cause}", hint=hint or None)

    @contextmanager
    def _faults(self, job: str, seconds: int) -> Iterator[None]:
        start = f"The service {self._name} at {public_url(self._settings.url or '')} did not {job}"
        try:
            yield
        except UnavailableError:
            raise
        except (TimeoutError, DeadlineError):
            hint = f"if it needs longer, raise `timeout` in {self._settings_file}"
            raise UnavailableError(f"{start} within its time limit of {seconds} s.", hint=hint) from None
        except DmError:
            with mask_secrets(self._settings.url or "", self._settings.token or ""):
                raise
        except (http.client.IncompleteRead, ConnectionResetError, BrokenPipeError):
            raise UnavailableError(f"{start}: it stopped before its reply was whole.") from None
        except OSError as error:
            cause = error.strerror or "its reply is not a whole Arrow stream"
            raise UnavailableError(f"{start}: {cause}.", hint="is it running?" if error.strerror else None) from None
        except _TooLarge:
            raise UnavailableError(
                f"{start}: its reply is {wire.OVER_THE_LIMIT}.", hint="send an Arrow table"
            ) from None
        except (ValueError, LookupError, TypeError, MemoryError, NotImplementedError, http.client.HTTPException):
            hint = (
                f"see `url` and `token` in {self._settings_file}; "
                "to read a file from a URL, put `url` under [tables.NAME]"
            )
            raise UnavailableError(f"{start}: it does not follow dmgen's service protocol.", hint=hint) from None


def _printable(text: object) -> str:
    return "".join(each if each.isprintable() else " " for each in str(text)[:_MAX_ERROR_LENGTH])
