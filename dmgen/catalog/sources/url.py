"""The source of a table with a `url`, which is revalidated at each build."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from dmgen.cache.digests import digest
from dmgen.cache.fingerprints import file_content
from dmgen.catalog.access.secrets import expand_variables, public_url
from dmgen.catalog.sources.files import InputSource
from dmgen.catalog.sources.polled import is_within_max_age, offline_error
from dmgen.formats.request import InputFile

# The cached file of a page, and the charset that its server stated.
_Body = tuple[Path, str | None]


@dataclass
class UrlSource(InputSource):
    """A table of all the pages at a URL. `max_age` and `--offline` use the pages in the cache."""

    _bodies: list[_Body] = field(default_factory=list, init=False)

    is_polled = True
    # Following the pages parses them.
    version_reads_rows = True

    def cheap_version(self) -> str | None:
        return self.version()

    def origin(self) -> str:
        # The rest of a URL can be a secret in itself, as the link to a shared sheet is.
        host = public_url(self.settings.url or "").partition("://")[2].partition("/")[0]
        return host if host and "$" not in host else "a URL"

    def find_inputs(self) -> list[InputFile]:
        self._bodies = self._bodies or self._cached_or_fetched()
        url, store = public_url(self.settings.url or ""), self.context.store
        names = [url, *(f"{url} (part {number + 1})" for number in range(1, len(self._bodies)))]
        return [
            InputFile(body, name, file_content(body, store), public_name=self.origin(), charset=charset)
            for (body, charset), name in zip(self._bodies, names, strict=True)
        ]

    def _cached_or_fetched(self) -> list[_Body]:
        settings, location, store = self.settings, self.settings_location, self.context.store
        url = expand_variables(settings.url or "", location)
        headers = {name: expand_variables(value, location) for name, value in settings.headers.items()}
        key = digest("bodies", url, headers, settings.next, settings.first_page, settings.format, settings.log_format)
        names, format_, fetched_at = json.loads(store.get(key) or "[[], null, 0]")
        bodies = [(body, charset) for name, charset in names if (body := store.file(name))]
        is_cached = 0 < len(bodies) == len(names)
        if self.context.offline and not is_cached:
            raise offline_error(self.id)
        if not is_cached or not (self.context.offline or is_within_max_age(fetched_at, settings.max_age)):
            # Only a build that sends a request loads urllib3.
            from dmgen.catalog.paging.listing import fetch_table_pages  # noqa: PLC0415

            fetched_at = time.time()
            hint = "--offline builds with the copy in the cache" if is_cached else None
            files, format_ = fetch_table_pages(self, default_hint=hint)
            bodies = [(file.path, file.charset) for file in files]
            names = [(body.name, charset) for body, charset in bodies]
            store.put(key, json.dumps([names, format_, fetched_at]).encode())
        if not settings.format and not settings.log_format:
            self.settings = replace(settings, format=format_)
        return bodies
