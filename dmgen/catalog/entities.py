"""The tables of what a service's fetchers have stored: one for each category, and one of all the tags."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dmgen.cache.digests import digest
from dmgen.catalog.finding import find_files
from dmgen.catalog.secrets import expand
from dmgen.catalog.source import Context, Rows, Source
from dmgen.data.entities import ENTITIES, Parts
from dmgen.errors import DmError
from dmgen.settings.fetcher import TAGS
from dmgen.settings.fetching import load_fetching
from dmgen.settings.service import TableSettings

TAG_COLUMNS = ("category", "entity", "group", "tag", "content", "score", "source")

# Gives a table's ID, settings, home and context from its name within the service.
Identity = Callable[[str], tuple[str, TableSettings, str, Context]]


def entity_sources(folder: Path, service: str, identity: Identity) -> Iterator[EntitySource]:
    fetching = load_fetching(folder, service)
    templates = [place.path for each in fetching.fetchers for place in each.template_places()]
    for name, columns in {**fetching.columns(), TAGS: TAG_COLUMNS}.items():
        yield EntitySource(*identity(name), service=service, name=name, columns=columns, templates=templates)


def fetched_files(folder: Path, service: str) -> set[Path]:
    """The files that the service's fetchers read, as far as they can be found now."""
    found: set[Path] = set()
    for feed in (feed for each in load_fetching(folder, service).fetchers for feed in each.feeds):
        for path in feed.origin.path:
            with suppress(DmError, OSError):
                pattern = folder / Path(expand(path, str(feed.place))).expanduser()
                found |= {each.resolve() for each in (pattern, *find_files(pattern, any_name=True))}
    return found


@dataclass
class EntitySource(Source):
    """Before the first fetch it has no rows, and the columns that the settings declare."""

    service: str
    name: str
    columns: Sequence[str]
    templates: Sequence[Path]

    def origin(self) -> str:
        return f"entities fetched by {self.service}"

    def watched_paths(self) -> list[Path]:
        return [ENTITIES.path(self.context.root), *self.templates]

    def version(self) -> str:
        with ENTITIES.reading(self.context.root) as connection:
            return self._version(Parts(connection, self.service))

    def rows(self) -> Rows:
        import pyarrow as pa

        from dmgen.formats.parsed import Parsed, recall, remember, write_part

        store = self.context.store
        with ENTITIES.reading(self.context.root) as connection:
            parts = Parts(connection, self.service)
            if parsed := recall(version := self._version(parts), store):
                return Rows(parsed, version, fresh=False)
            table = parts.read("table", self.name)
        columns = dict(zip(table.column_names, table.columns, strict=True)) if table is not None else {}
        types = dict.fromkeys(TAG_COLUMNS, pa.string()) | {"score": pa.float64()} if self.name == TAGS else {}
        for name in self.columns:
            if name not in columns:
                kind = pa.string() if name == "key" else types.get(name, pa.null())
                columns[name] = pa.nulls(0 if table is None else len(table), kind)
        whole = pa.Table.from_arrays(list(columns.values()), names=list(columns))
        notes = ("empty until `dmgen fetch` has run",) if table is None else ()
        remember(version, parsed := Parsed(whole.schema, (write_part(whole, store),), notes=notes), store)
        return Rows(parsed, version, fresh=True)

    def _version(self, parts: Parts) -> str:
        return digest("entities", self.id, parts.fingerprints("table").get(self.name), list(self.columns))
