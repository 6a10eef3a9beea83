"""The tables of what a service's fetchers have stored: one for each category, and one of all the tags."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from dmgen.cache.digests import digest
from dmgen.catalog.access.secrets import expand_variables
from dmgen.catalog.source import Source, SourceFields, SourceRows
from dmgen.catalog.sources.discovery import files_at
from dmgen.errors import DmError
from dmgen.plan.types import matching_names
from dmgen.settings.fetchers import TAGS_TABLE, FetcherDefinition, ServiceFetchers, load_fetchers
from dmgen.state.entities import ENTITIES, EntityStore

if TYPE_CHECKING:
    import pyarrow as pa

TAG_COLUMNS = ("category", "entity", "group", "tag", "content", "score", "source")


def entity_sources(folder: Path, service: str, identity: SourceFields) -> Iterator[EntitySource]:
    fetching = load_fetchers(folder, service)
    guarded = [each for each in fetching.fetchers if _is_guarded(each, fetching, identity)]
    for name, columns in {**fetching.columns(), TAGS_TABLE: TAG_COLUMNS}.items():
        table_id, settings, home, context = identity(name)
        withheld = [] if settings.has_rules else guarded
        yield EntitySource(table_id, settings, home, context, fetching, name, columns, withheld)


def _is_guarded(fetcher: FetcherDefinition, fetching: ServiceFetchers, identity: SourceFields) -> bool:
    """Whether its category's rules hide from the viewer any of what it passes on to other categories."""
    _, rules, _, context = identity(fetcher.settings.category)
    passed_on = [fetcher.settings.key, "key", *fetcher.settings.links]
    passed_on += [tag for category in fetching.categories.values() for tag in category.keywords]
    is_private = any(matching_names(name, passed_on) for name in rules.private or ())
    return is_private or bool(rules.rows) or not context.user.is_allowed_by(rules.allow)


def fetched_files(folder: Path, service: str) -> set[Path]:
    """The files that the service's fetchers read, as far as they can be found now."""
    found: set[Path] = set()
    for feed in (feed for each in load_fetchers(folder, service).fetchers for feed in each.sources):
        for written in filter(None, (*feed.settings.path, feed.settings.database)):
            with suppress(DmError, OSError):
                place = expand_variables(written, str(feed.location))
                files = files_at(folder, place, is_database=bool(feed.settings.database))
                found |= {each.resolve() for each in (folder / place, *files)}
    return found


@dataclass
class EntitySource(Source):
    """Before the first fetch it has no rows, and the columns that the settings declare."""

    fetching: ServiceFetchers
    name: str
    columns: Sequence[str]
    # The fetchers whose links and routed keywords it leaves out.
    hidden_fetchers: Sequence[FetcherDefinition]

    def origin(self) -> str:
        return f"entities fetched by {self.fetching.service}"

    def watched_paths(self) -> list[Path]:
        templates = (place.path for each in self.fetching.fetchers for place in each.template_locations())
        return [ENTITIES.path(self.context.root), *templates]

    def version(self) -> str:
        with ENTITIES.reading(self.context.root) as connection:
            return self._version(EntityStore(connection, self.fetching.service))

    def rows(self) -> SourceRows:
        import pyarrow as pa

        from dmgen.formats.parsed_table import ParsedTable, cache_table, load_cached_table, write_part

        store = self.context.store
        with ENTITIES.reading(self.context.root) as connection:
            parts = EntityStore(connection, self.fetching.service)
            if parsed := load_cached_table(version := self._version(parts), store):
                return SourceRows(parsed, version, is_fresh=False)
            table = self._visible_rows(parts)
        columns = dict(zip(table.column_names, table.columns, strict=True)) if table is not None else {}
        types = dict.fromkeys(TAG_COLUMNS, pa.string()) | {"score": pa.float64()} if self.name == TAGS_TABLE else {}
        for name in self.columns:
            if name not in columns:
                kind = pa.string() if name == "key" else types.get(name, pa.null())
                columns[name] = pa.nulls(0 if table is None else len(table), kind)
        whole = pa.Table.from_arrays(list(columns.values()), names=list(columns))
        notes = ("empty until `dmgen fetch` has run",) if table is None else ()
        # A tag that only hidden entities have must be hidden with them.
        sparse = tuple(name for name in columns if name not in self.columns)
        parsed = ParsedTable(whole.schema, (write_part(whole, store),), notes=notes, sparse_columns=sparse)
        cache_table(version, parsed, store)
        return SourceRows(parsed, version, is_fresh=True)

    def _version(self, parts: EntityStore) -> str:
        stored = parts.fingerprints("table")
        content = [stored.get(self.name), stored.get(TAGS_TABLE) if self._hidden_contributors() else None]
        hidden = [feed.id for each in self._hidden_contributors() for feed in each.sources]
        return digest(
            "entities",
            self.id,
            content,
            list(self.columns),
            list(self.fetching.columns()),
            hidden,
            self._lookup_source_ids(),
        )

    def _hidden_contributors(self) -> list[FetcherDefinition]:
        """Those of the withheld fetchers that may give this table anything."""
        if self.name == TAGS_TABLE:
            return list(self.hidden_fetchers)
        others = (each for each in self.hidden_fetchers if each.settings.category != self.name)
        return [each for each in others if self._columns_from(each)]

    def _lookup_source_ids(self) -> list[str]:
        """Return the IDs of the sources that only look up entities which other sources have named."""
        return [feed.id for each in self.fetching.fetchers for feed in each.sources if not feed.settings.lists_records]

    def _columns_from(self, fetcher: FetcherDefinition) -> list[str]:
        settings, own = fetcher.settings, self.fetching.categories.get(self.name)
        linked = [link.tag or settings.category for link in settings.links.values() if link.category == self.name]
        return [*linked, *(own.keywords if own and fetcher.process.text else ())]

    def _visible_rows(self, parts: EntityStore) -> pa.Table | None:
        import pyarrow.compute as pc

        from dmgen.formats.arrays import string_array, string_scalar

        table, givers = parts.read("table", self.name), self._hidden_contributors()
        if table is None or not (givers or self.name == TAGS_TABLE):
            return table
        tags = table if self.name == TAGS_TABLE else parts.read("table", TAGS_TABLE)
        assert tags is not None
        # A category that is no longer declared has no rules either, so it must not show.
        categories = list(self.fetching.columns()) if self.name == TAGS_TABLE else [self.name]
        is_hidden = pc.is_in(tags["source"], string_array([feed.id for each in givers for feed in each.sources]))
        if givers and (lookups := self._lookup_source_ids()):
            # An entity that only a hidden link named must not show because a fetcher then looked it up.
            entities = pc.binary_join_element_wise(tags["category"].cast("string"), tags["entity"], string_scalar("\0"))
            is_listed = pc.invert(pc.or_(is_hidden, pc.is_in(tags["source"], string_array(lookups))))
            is_linked = pc.is_in(entities, entities.filter(is_hidden))
            is_hidden = pc.or_(is_hidden, pc.and_not(is_linked, pc.is_in(entities, entities.filter(is_listed))))
        tags = tags.filter(pc.and_not(pc.is_in(tags["category"], string_array(categories)), is_hidden))
        if self.name == TAGS_TABLE:
            return tags
        gained = {name for each in givers for name in self._columns_from(each)}.intersection(table.column_names)
        return table.filter(pc.is_in(table["key"], tags["entity"])).drop_columns(sorted(gained - {"key"}))
