"""The tables that a service's fetchers fill: one for each category of entity, and one of all the tags."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from dmgen.cache.digests import digest
from dmgen.catalog.access.secrets import expand_variables
from dmgen.catalog.source import Source, SourceFields, SourceRows
from dmgen.catalog.sources.discovery import files_at
from dmgen.errors import DmError
from dmgen.language.syntax.quoting import text_literal
from dmgen.plan.types import matching_names
from dmgen.settings.fetchers import TAGS_TABLE, FetcherDefinition, ServiceFetchers, load_fetchers
from dmgen.state.entities import ENTITIES, EntityStore

if TYPE_CHECKING:
    import pyarrow as pa

TAG_COLUMNS = ("category", "entity", "group", "tag", "content", "score", "source")


def entity_sources(folder: Path, service: str, source_fields: SourceFields) -> dict[str, Source]:
    """Return the entity tables of a service, by name."""
    definitions = load_fetchers(folder, service)
    guarded = [fetcher for fetcher in definitions.fetchers if _is_guarded(fetcher, definitions, source_fields)]
    sources: dict[str, Source] = {}
    restricted = []
    for name, columns in {**definitions.columns(), TAGS_TABLE: TAG_COLUMNS}.items():
        table_id, settings, location, context = source_fields(name)
        hidden = [] if settings.has_rules else guarded
        sources[name] = EntitySource(table_id, settings, location, context, definitions, name, columns, hidden)
        if settings.hides_cells or not context.user.is_allowed_by(settings.allow):
            restricted.append(text_literal(name))
    # The tags repeat each category's cells, so without rules of their own they leave out the restricted categories.
    if restricted and not (tags := sources[TAGS_TABLE]).settings.has_rules:
        tags.settings = replace(tags.settings, rows=f":category not in [{', '.join(restricted)}]")
    return sources


def _is_guarded(fetcher: FetcherDefinition, definitions: ServiceFetchers, source_fields: SourceFields) -> bool:
    """Return whether the rules of a fetcher's category hide anything that it passes on to other categories."""
    _, rules, _, context = source_fields(fetcher.settings.category)
    passed_on = [fetcher.settings.key, "key", *fetcher.settings.links]
    passed_on += [tag for category in definitions.categories.values() for tag in category.keywords]
    is_private = any(matching_names(name, passed_on) for name in rules.private or ())
    return is_private or bool(rules.rows) or not context.user.is_allowed_by(rules.allow)


def fetched_files(folder: Path, service: str) -> set[Path]:
    """Return the files that the service's fetchers read, skipping those that cannot be found."""
    found: set[Path] = set()
    for source in (source for fetcher in load_fetchers(folder, service).fetchers for source in fetcher.sources):
        for template in filter(None, (*source.settings.path, source.settings.database)):
            with suppress(DmError, OSError):
                path = expand_variables(template, str(source.location))
                files = files_at(folder, path, is_database=bool(source.settings.database))
                found |= {each.resolve() for each in (folder / path, *files)}
    return found


@dataclass
class EntitySource(Source):
    """A category's table, or that of the tags. Before the first fetch, it is empty with the declared columns."""

    definitions: ServiceFetchers
    name: str
    columns: Sequence[str]
    # The fetchers whose links and keywords it leaves out, because rules hide their records from the user.
    hidden_fetchers: Sequence[FetcherDefinition]

    def origin(self) -> str:
        return f"entities fetched by {self.definitions.service}"

    def watched_paths(self) -> list[Path]:
        templates = (each.path for fetcher in self.definitions.fetchers for each in fetcher.template_locations())
        return [ENTITIES.path(self.context.root), *templates]

    def version(self) -> str:
        with ENTITIES.reading(self.context.root) as connection:
            return self._version(EntityStore(connection, self.definitions.service))

    def rows(self) -> SourceRows:
        # An unchanged build calls only `version`, and loads no pyarrow.
        import pyarrow as pa  # noqa: PLC0415

        from dmgen.formats import parsed_table  # noqa: PLC0415

        store = self.context.store
        with ENTITIES.reading(self.context.root) as connection:
            entity_store = EntityStore(connection, self.definitions.service)
            if parsed := parsed_table.load_cached_table(version := self._version(entity_store), store):
                return SourceRows(parsed, version, is_fresh=False)
            table = self._visible_rows(entity_store)
        columns = dict(zip(table.column_names, table.columns, strict=True)) if table is not None else {}
        types = dict.fromkeys(TAG_COLUMNS, pa.string()) | {"score": pa.float64()} if self.name == TAGS_TABLE else {}
        for name in self.columns:
            if name not in columns:
                type_ = pa.string() if name == "key" else types.get(name, pa.null())
                columns[name] = pa.nulls(0 if table is None else len(table), type_)
        complete = pa.Table.from_arrays(list(columns.values()), names=list(columns))
        notes = ("empty until `dmgen fetch` has run",) if table is None else ()
        # A tag that only hidden entities have must be hidden with them.
        sparse = tuple(name for name in columns if name not in self.columns)
        files = (parsed_table.write_part(complete, store),)
        parsed = parsed_table.ParsedTable(complete.schema, files, notes=notes, sparse_columns=sparse)
        parsed_table.cache_table(version, parsed, store)
        return SourceRows(parsed, version, is_fresh=True)

    def _version(self, entity_store: EntityStore) -> str:
        stored, contributors = entity_store.fingerprints("table"), self._hidden_contributors()
        content = [stored.get(self.name), stored.get(TAGS_TABLE) if contributors else None]
        hidden = [source.id for fetcher in contributors for source in fetcher.sources]
        categories = list(self.definitions.columns())
        return digest("entities", self.id, content, list(self.columns), categories, hidden, self._lookup_source_ids())

    def _hidden_contributors(self) -> list[FetcherDefinition]:
        """Return the hidden fetchers that may add rows or columns to this table."""
        if self.name == TAGS_TABLE:
            return list(self.hidden_fetchers)
        others = (each for each in self.hidden_fetchers if each.settings.category != self.name)
        return [each for each in others if self._columns_from(each)]

    def _lookup_source_ids(self) -> list[str]:
        """Return the IDs of the sources that only look up entities which other sources have named."""
        sources = (source for fetcher in self.definitions.fetchers for source in fetcher.sources)
        return [source.id for source in sources if not source.settings.lists_records]

    def _columns_from(self, fetcher: FetcherDefinition) -> list[str]:
        """Return the columns that a fetcher of another category adds to this table, through links and keywords."""
        settings, category = fetcher.settings, self.definitions.categories.get(self.name)
        linked = [link.tag or settings.category for link in settings.links.values() if link.category == self.name]
        return [*linked, *(category.keywords if category and fetcher.process.text else ())]

    def _visible_rows(self, entity_store: EntityStore) -> pa.Table | None:
        """Read the stored table, without what came from the hidden fetchers."""
        import pyarrow.compute as pc  # noqa: PLC0415

        from dmgen.formats.arrays import string_array, string_scalar  # noqa: PLC0415

        table, contributors = entity_store.read("table", self.name), self._hidden_contributors()
        if table is None or not (contributors or self.name == TAGS_TABLE):
            return table
        tags = table if self.name == TAGS_TABLE else entity_store.read("table", TAGS_TABLE)
        assert tags is not None
        # A category that is no longer declared has no rules either, so it must not show.
        categories = list(self.definitions.columns()) if self.name == TAGS_TABLE else [self.name]
        hidden_ids = [source.id for fetcher in contributors for source in fetcher.sources]
        is_hidden = pc.is_in(tags["source"], string_array(hidden_ids))
        if contributors and (lookups := self._lookup_source_ids()):
            # An entity that only a hidden link named must not show because a fetcher then looked it up.
            entities = pc.binary_join_element_wise(tags["category"].cast("string"), tags["entity"], string_scalar("\0"))
            is_listed = pc.invert(pc.or_(is_hidden, pc.is_in(tags["source"], string_array(lookups))))
            is_linked = pc.is_in(entities, entities.filter(is_hidden))
            is_hidden = pc.or_(is_hidden, pc.and_not(is_linked, pc.is_in(entities, entities.filter(is_listed))))
        tags = tags.filter(pc.and_not(pc.is_in(tags["category"], string_array(categories)), is_hidden))
        if self.name == TAGS_TABLE:
            return tags
        added = {name for fetcher in contributors for name in self._columns_from(fetcher)} & set(table.column_names)
        return table.filter(pc.is_in(table["key"], tags["entity"])).drop_columns(sorted(added - {"key"}))
