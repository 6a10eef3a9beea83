"""Runs one fetcher through its three phases."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields

import pyarrow as pa

from dmgen import __version__
from dmgen.cache.digests import digest
from dmgen.catalog.source import SourceContext
from dmgen.errors import DmError, suggest
from dmgen.fetchers.fetch.cursor import FetchCursor
from dmgen.fetchers.fetch.partial_records import reject_erasure
from dmgen.fetchers.fetch.staging import FetchRequest, StagedRecords, fetch, stage
from dmgen.fetchers.fetch.transform import RecordTransform
from dmgen.fetchers.insert.entity_tables import SourceChange, apply_changes, store_version
from dmgen.fetchers.insert.merge import merge_keywords, merge_records
from dmgen.fetchers.insert.stored_source import SourceState, StoredSource, read_source, stored_states
from dmgen.fetchers.process.records import KEY, key_records, keys_of, require_columns
from dmgen.fetchers.process.text_columns import keyword_tags
from dmgen.fetchers.result import EntityNotFound, FetchResult
from dmgen.fetchers.workspace import Workspace, open_workspace
from dmgen.formats.parsed_table import schema_from_hex, schema_to_hex
from dmgen.formats.request import quote_value
from dmgen.settings.fetchers import FetcherDefinition, FetchSource, ServiceFetchers
from dmgen.settings.service import ReadSettings
from dmgen.state.entities import ENTITIES, EntityStore


class FetchJob:
    """One run of a fetcher. `key` limits it to one entity, and `full` ignores the cursor and the cached responses."""

    def __init__(
        self, context: SourceContext, fetchers: ServiceFetchers, fetcher: FetcherDefinition, key: str | None, full: bool
    ) -> None:
        self._context = context
        self._fetchers = fetchers
        self._fetcher = fetcher
        self._entity = key
        self._full = full
        self._warnings: list[str] = []
        self._transforms = {source.id: RecordTransform(source) for source in fetcher.sources}
        # By source ID and key: the fields present in each record that was requested by its key.
        self._fields: dict[str, dict[str | None, Sequence[str]]] = {}

    def run(self) -> FetchResult:
        root, service, sources = self._context.root, self._fetchers.service, self._fetcher.sources
        with ENTITIES.reading(root) as connection:
            requests = [self._request_for(source, EntityStore(connection, service)) for source in sources]
        staged = []
        for source, request in zip(sources, requests, strict=True):
            received, transform = fetch(source, request, self._context, self._warnings), self._transforms[source.id]
            staged.append(stage(received, transform, self._fetcher.settings.key, request, self._warnings))
        with open_workspace(self._context) as db:
            staged = [self._add_keys(db, *each) for each in zip(sources, requests, staged, strict=True)]
            if self._entity is not None and not any(each.records for each in staged):
                raise self._not_found(self._entity, staged)
            # Keyword extraction is slow, so it runs outside the write lock, and again only after a concurrent write.
            with ENTITIES.reading(root) as connection:
                store = EntityStore(connection, service)
                version, stored = store_version(store), self._stored_sources(store)
            result, changes = self._process(db, requests, staged, stored)
            with ENTITIES.writing(root) as connection:
                store = EntityStore(connection, service)
                if store_version(store) != version and (current := self._stored_sources(store)) != stored:
                    result, changes = self._process(db, requests, staged, current)
                result.changed = apply_changes(db, store, self._fetchers, changes)
                result.warnings = list(dict.fromkeys([*self._warnings, *self._undeclared_source_warnings(store)]))
        return result

    def _not_found(self, key: str, staged: list[StagedRecords]) -> DmError:
        entity = f"{self._fetcher.settings.category} {quote_value(key)}"
        if cause := next((each.uncertainty for each in staged if each.uncertainty), None):
            return DmError(f"{self._fetcher.id} gave no {entity}, but may have missed records: {cause}.")
        return EntityNotFound(f"{self._fetcher.id} has no {entity}.")

    def _request_for(self, source: FetchSource, store: EntityStore) -> FetchRequest:
        settings, state = self._fetcher.settings, stored_states(store).get(source.id)
        if state and state.key != settings.key and source.id in store.fingerprints("records"):
            message = f"The stored records of {source.id} are keyed by `{state.key}`, not by `{settings.key}`."
            hint = f"to start over, run `dmgen fetch --forget {self._fetcher.id}`"
            raise self._fetcher.location.at("key").error(message, hint)
        keys: Sequence[str] | None = None if self._entity is None else [self._entity]
        if keys is None and not source.settings.lists_records:
            known = store.read("table", settings.category)
            keys = [] if known is None else known[KEY].to_pylist()
        if not state or state.reading != self._source_digest(source):
            return FetchRequest(keys, use_cache=not self._full)
        cursor = FetchCursor(*state.cursor) if state.cursor and not (self._full and keys is None) else None
        schema = schema_from_hex(state.schema) if state.schema else None
        return FetchRequest(keys, cursor, schema, use_cache=not self._full)

    def _source_digest(self, source: FetchSource) -> str:
        """Return a digest of the settings that decide which records a source yields. A change resets its cursor."""
        settings = source.settings
        options = [getattr(settings, each.name) for each in fields(ReadSettings) if each.name != "earliest_year"]
        # Stored cursors carry this digest, so a setting that is newer than they are counts only when it is set.
        options += [settings.earliest_year] if settings.earliest_year else []
        location = (settings.url, settings.path, settings.database, settings.sql)
        return digest(*location, settings.cursor, options, source.transform)

    def _add_keys(
        self, db: Workspace, source: FetchSource, request: FetchRequest, staged: StagedRecords
    ) -> StagedRecords:
        if staged.records is None:
            return staged
        require_columns(staged.records, self._fetcher, only_key=not request.is_full or len(self._fetcher.sources) > 1)
        # A response from `entity_url` is accepted even if it spells the key differently.
        only = None if source.settings.entity_url else request.keys
        records = key_records(db, staged.records, self._fetcher, only, self._warnings)
        if staged.fields:
            self._fields[source.id] = dict(zip(keys_of(db, staged.records, self._fetcher), staged.fields, strict=True))
        return staged._replace(records=records)

    def _stored_sources(self, store: EntityStore) -> list[StoredSource | None]:
        return [read_source(store, source.id) for source in self._fetcher.sources]

    def _process(
        self,
        db: Workspace,
        requests: list[FetchRequest],
        staged: list[StagedRecords],
        before: list[StoredSource | None],
    ) -> tuple[FetchResult, dict[str, SourceChange]]:
        """Merge each source's new records with its stored ones, and update their keyword tags."""
        result, changes = FetchResult(self._fetcher.id), dict[str, SourceChange]()
        for source, request, new, old in zip(self._fetcher.sources, requests, staged, before, strict=True):
            state = self._state(source, new)
            records, keywords = (old.records, old.keywords) if old else (None, None)
            prune = self._fetcher.settings.prune and request.is_full and not new.uncertainty
            if prune and records and not new.records:
                self._warnings.append(f"{source.id} returned no records at all, so none is pruned")
            if new.uncertainty:
                result.is_complete = False
                self._warnings.append(self._incomplete_warning(source, new.uncertainty))
            if new.records:
                if records and source.id in self._fields and not self._full:
                    reject_erasure(records, new.records, self._fields[source.id], self._transforms[source.id])
                if self._entity is not None:
                    result.keys += [key for key in new.records[KEY].to_pylist() if key not in result.keys]
                merge = merge_records(db, records, new.records, prune=prune, only_new_columns=bool(source.transform))
                result.records += len(new.records)
                result.added += merge.added
                result.updated += len(merge.changed) - merge.added
                result.removed += merge.removed
                records = merge.records
            if records and (not old or old.state.tagging != state.tagging or keywords is None):
                keywords = self._keywords(db, records)
            elif new.records:
                keywords = merge_keywords(keywords, self._keywords(db, merge.changed), merge)
            changes[source.id] = (old, StoredSource(state, records, keywords))
        if self._entity is not None and self._entity not in result.keys:
            returned = quote_value(", ".join(result.keys))
            self._warnings.append(f"the source returned {returned} for the key {quote_value(self._entity)}")
        return result, changes

    def _incomplete_warning(self, source: FetchSource, cause: str) -> str:
        warning = f"{source.id} may have missed records: {cause}"
        if self._fetcher.settings.prune:
            return f"{warning}. So nothing is pruned"
        return f"{warning}. So the cursor stays where it was" if source.settings.cursor else warning

    def _keywords(self, db: Workspace, records: pa.Table) -> pa.Table:
        return keyword_tags(db, records, self._fetcher, self._fetchers, self._context)

    def _state(self, source: FetchSource, staged: StagedRecords) -> SourceState:
        settings, process = self._fetcher.settings, self._fetcher.process
        return SourceState(
            category=settings.category,
            key=settings.key,
            text=process.text,
            links={name: (link.category, link.tag or settings.category) for name, link in settings.links.items()},
            tagging=digest(__version__, process, self._fetchers.categories),
            reading=self._source_digest(source),
            cursor=staged.cursor,
            schema=schema_to_hex(staged.schema) if staged.schema else None,
        )

    def _undeclared_source_warnings(self, store: EntityStore) -> list[str]:
        declared = {source.id for fetcher in self._fetchers.fetchers for source in fetcher.sources}
        warning = "{0} is no longer declared; `dmgen fetch --forget {0}` removes its records"
        return [warning.format(name) for name in store.states() if name not in declared]


def forget(context: SourceContext, fetchers: ServiceFetchers, name: str) -> list[str]:
    """Remove the records of this fetcher or source, and return the IDs of the sources that were removed."""
    with ENTITIES.reading(context.root) as connection:
        stored = list(EntityStore(connection, fetchers.service).states())
    if not (sources := [each for each in stored if f"{each}.".startswith(f"{name}.")]):
        raise DmError(f"The store holds nothing from `{name}`.", hint=suggest(name, stored, "sources"))
    with open_workspace(context) as db, ENTITIES.writing(context.root) as connection:
        connection.execute("pragma secure_delete = on")
        apply_changes(db, EntityStore(connection, fetchers.service), fetchers, dict.fromkeys(sources, (None, None)))
    return sources
