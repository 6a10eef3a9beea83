"""The built-in service `User`: the files that the viewer uploaded, and those that others shared with them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from dmgen.cache.fingerprints import file_content
from dmgen.catalog.files import InputSource
from dmgen.catalog.source import ServiceProvider, Source, SourceContext
from dmgen.data.uploads import Upload, uploads_for
from dmgen.formats.request import InputFile
from dmgen.settings.schema import section
from dmgen.settings.service import TableSettings


@dataclass
class UploadSource(InputSource):
    upload: Upload

    @classmethod
    def of(cls, upload: Upload, context: SourceContext) -> UploadSource:
        settings = section(TableSettings)(upload.read_options | {"description": f"Uploaded by {upload.owner}."})
        return cls(upload.id, settings, "“How to read it” when you upload the file", context, upload)

    def origin(self) -> str:
        return self.upload.original

    def find_inputs(self) -> list[InputFile]:
        return [InputFile(self.upload.path, self.upload.original, file_content(self.upload.path, self.context.store))]


class UploadService(ServiceProvider):
    def __init__(self, context: SourceContext, user: str | None, groups: Collection[str]) -> None:
        self._context = context
        self._user = user
        self._groups = groups

    def sources(self, table_id: str | None = None) -> dict[str, Source]:
        return {table_id: self._sources[table_id]} if table_id in self._sources else self._sources

    @cached_property
    def _sources(self) -> dict[str, Source]:
        uploads = uploads_for(self._context.root, self._user, self._groups)
        return {upload.id: UploadSource.of(upload, self._context) for upload in uploads}
