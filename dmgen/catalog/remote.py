"""Tables at a URL, revalidated at each build."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from dmgen.cache.digests import digest
from dmgen.cache.fingerprints import content_of
from dmgen.catalog.files import InputSource
from dmgen.catalog.finding import format_of
from dmgen.catalog.kept import is_recent, no_copy
from dmgen.catalog.secrets import expand, public_url, secrets_hidden
from dmgen.errors import DmError
from dmgen.formats.request import Input, Progress

if TYPE_CHECKING:
    from dmgen.catalog.download import Reply

_BY_MEDIA_TYPE = {
    "text/csv": "csv",
    "text/tab-separated-values": "tsv",
    "application/json": "json",
    "application/geo+json": "json",
    "application/jsonl": "jsonl",
    "application/x-ndjson": "jsonl",
    "application/vnd.apache.parquet": "parquet",
    "application/vnd.apache.arrow.file": "arrow",
    "application/vnd.apache.arrow.stream": "arrow",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "xlsx",
}


def format_at(url: str, media_type: str) -> str | None:
    return format_of(Path(public_url(url))) or _BY_MEDIA_TYPE.get(media_type)


@dataclass
class UrlSource(InputSource):
    _body: Path | None = field(default=None, init=False)

    polled = True

    def origin(self) -> str:
        # The rest of a URL can be a secret in itself, as the link to a shared sheet is.
        host = public_url(self.settings.url or "").partition("://")[2].partition("/")[0]
        return host if host and "$" not in host else "a URL"

    def find_inputs(self) -> list[Input]:
        self._body = self._body or self._fetch()
        return [Input(self._body, self._shown(), content_of(self._body, self.context.store), published=self.origin())]

    def _shown(self) -> str:
        return public_url(self.settings.url or "")

    def _fetch(self) -> Path:
        settings, store = self.settings, self.context.store
        url = expand(settings.url or "", self.home)
        headers = {name: expand(value, self.home) for name, value in settings.headers.items()}
        key = digest("reply", url, headers)
        name, media_type, conditions, asked = json.loads(store.get(key) or '["", "", {}, 0]')
        body = store.file(name) if name else None
        if self.context.offline and not body:
            raise no_copy(self)
        if not body or not (self.context.offline or is_recent(asked, self)):
            asked = time.time()
            try:
                with secrets_hidden(settings.url or "", *settings.headers.values()):
                    reply = self._download(url, headers | (conditions if body else {}))
                if reply:
                    body, media_type, conditions = reply[:3]
                if not body:
                    raise DmError("the server sent nothing")
            except DmError as error:
                hint = error.hint or ("--offline builds with the copy in the cache" if body else None)
                raise DmError(
                    f"Cannot fetch {self.id} from {self._shown()}: {error.message.rstrip('.')}.", hint=hint
                ) from None
            store.put(key, json.dumps([body.name, media_type, conditions, asked]).encode())
        if not settings.format and not settings.log_format:
            self.settings = replace(settings, format=format_at(url, media_type))
        return body

    def _download(self, url: str, headers: dict[str, str]) -> Reply | None:
        from dmgen.catalog.deadline import TooLate
        from dmgen.catalog.download import download

        timeout, end = self.settings.timeout, time.monotonic() + self.settings.max_time
        store, progress = self.context.store, Progress(self.context.tell, f"downloading {self.id}")
        try:
            return download(url, headers, timeout, store, progress, deadline=end, seconds_a_megabyte=timeout)
        except TooLate:
            cause, key = f"less than a megabyte came in {timeout:,} s", "timeout"
            if time.monotonic() >= end:
                cause, key = f"it takes longer than the limit of {self.settings.max_time:,} s", "max_time"
            raise DmError(cause, hint=f"to wait longer, set `{key}` under {self.home}") from None
