"""The built-in service `Vega`: the tables that the vega-datasets package ships. Importing it would import pandas."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from dmgen.cache.fingerprints import file_content
from dmgen.catalog.files import InputSource
from dmgen.catalog.source import ServiceProvider, Source, SourceContext
from dmgen.formats.request import InputFile
from dmgen.settings.service import TableSettings

# Its years are in quotes.
_VEGA_SETTINGS = {"wheat": TableSettings(types={"year": "int"})}


@dataclass
class _VegaDataset(InputSource):
    path: Path

    def origin(self) -> str:
        return f"vega-datasets, {self.path.name}"

    def find_inputs(self) -> list[InputFile]:
        return [InputFile(self.path, self.path.name, file_content(self.path, self.context.store))]


class VegaService(ServiceProvider):
    def __init__(self, context: SourceContext) -> None:
        self._context = context

    def sources(self, table_id: str | None = None) -> dict[str, Source]:
        # Python spells `seattle-weather` with an underscore, and so do its users.
        if table_id and (source := self._datasets.get(table_id.replace("_", "-"))):
            return {table_id: source}
        return self._datasets

    @cached_property
    def _datasets(self) -> dict[str, Source]:
        spec = find_spec("vega_datasets")
        paths = sorted(Path(spec.origin).with_name("_data").iterdir()) if spec and spec.origin else []
        home = "a copy of the file under sources/"
        tables = ((f"Vega.{path.stem}", _VEGA_SETTINGS.get(path.stem, TableSettings()), path) for path in paths)
        return {name: _VegaDataset(name, settings, home, self._context, path) for name, settings, path in tables}
