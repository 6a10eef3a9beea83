"""The built-in services: `Vega` for sample tables, and `User` for uploads."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from dmgen.cache.fingerprints import file_content
from dmgen.catalog.source import ServiceProvider, Source, SourceContext
from dmgen.catalog.sources.files import InputSource
from dmgen.formats.request import InputFile
from dmgen.settings.schema import section
from dmgen.settings.service import TableSettings
from dmgen.state.uploads import Upload, uploads_for

# The years in wheat.json are quoted.
_VEGA_SETTINGS = {"wheat": TableSettings(types={"year": "int"})}


@dataclass
class _VegaDataset(InputSource):
    path: Path

    def origin(self) -> str:
        return f"vega-datasets, {self.path.name}"

    def find_inputs(self) -> list[InputFile]:
        return [InputFile(self.path, self.path.name, file_content(self.path, self.context.store))]


@dataclass
class VegaService(ServiceProvider):
    """The tables that the vega-datasets package ships. The package is not imported, as that would import pandas."""

    context: SourceContext

    def sources(self, table_id: str | None = None) -> dict[str, Source]:
        # Altair's users know `seattle-weather` as `seattle_weather`.
        if table_id and (source := self._datasets.get(table_id.replace("_", "-"))):
            return {table_id: source}
        return self._datasets

    @cached_property
    def _datasets(self) -> dict[str, Source]:
        spec = find_spec("vega_datasets")
        paths = sorted(Path(spec.origin).with_name("_data").iterdir()) if spec and spec.origin else []
        location = "a copy of the file under sources/"
        tables = ((f"Vega.{path.stem}", _VEGA_SETTINGS.get(path.stem, TableSettings()), path) for path in paths)
        return {name: _VegaDataset(name, table, location, self.context, path) for name, table, path in tables}


@dataclass
class UploadSource(InputSource):
    """A file that a user uploaded in the workbench."""

    upload: Upload

    @classmethod
    def of(cls, upload: Upload, context: SourceContext) -> UploadSource:
        settings = section(TableSettings)(upload.read_options | {"description": f"Uploaded by {upload.owner}."})
        return cls(upload.id, settings, "“How to read it” when you upload the file", context, upload)

    def origin(self) -> str:
        return self.upload.original

    def find_inputs(self) -> list[InputFile]:
        return [InputFile(self.upload.path, self.upload.original, file_content(self.upload.path, self.context.store))]


@dataclass
class UploadService(ServiceProvider):
    """The files that the user uploaded, and those that others shared with them."""

    context: SourceContext

    def sources(self, table_id: str | None = None) -> dict[str, Source]:
        return {table_id: self._sources[table_id]} if table_id in self._sources else self._sources

    @cached_property
    def _sources(self) -> dict[str, Source]:
        uploads = uploads_for(self.context.root, self.context.user.id, self.context.user.groups)
        return {upload.id: UploadSource.of(upload, self.context) for upload in uploads}
